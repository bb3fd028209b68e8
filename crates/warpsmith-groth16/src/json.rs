//! snarkjs's JSON files: a proof, its public values, and a verification key.

use std::io::Read;

use num_bigint::BigUint;
use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;
use serde_json::ser::PrettyFormatter;
use warpsmith_curves::{Curve, Element, Error as PointError, G1, G2, Point};

use crate::error::invalid;
use crate::{Error, Result};

pub(crate) const PROTOCOL: &str = "groth16";

/// Far more than any prime has. Parsing takes quadratic time.
const MAX_DIGITS: usize = 1000;

/// A proof as its file has it. Whether its points are in their groups is found out when it is verified.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Proof {
    #[serde(rename = "pi_a")]
    pub(crate) a: Coordinates,
    #[serde(rename = "pi_b")]
    pub(crate) b: Coordinates,
    #[serde(rename = "pi_c")]
    pub(crate) c: Coordinates,
    #[serde(skip_serializing_if = "Option::is_none")]
    protocol: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) curve: Option<String>,
}

/// The outputs and then the public inputs that a proof is about.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct PublicValues(pub(crate) Vec<Number>);

#[derive(Serialize, Deserialize)]
pub(crate) struct KeyJson {
    #[serde(skip_deserializing)]
    pub protocol: &'static str,
    pub curve: Option<String>,
    #[serde(rename = "nPublic")]
    pub public_count: usize,
    #[serde(rename = "vk_alpha_1")]
    pub alpha: Coordinates,
    #[serde(rename = "vk_beta_2")]
    pub beta: Coordinates,
    #[serde(rename = "vk_gamma_2")]
    pub gamma: Coordinates,
    #[serde(rename = "vk_delta_2")]
    pub delta: Coordinates,
    /// snarkjs writes it, and no verifier reads it.
    #[serde(rename = "vk_alphabeta_12", skip_deserializing)]
    pub alpha_beta: Vec<Vec<Vec<String>>>,
    #[serde(rename = "IC")]
    pub public_points: Vec<Coordinates>,
}

impl Proof {
    pub(crate) fn new<C: Curve>(a: G1<C>, b: G2<C>, c: G1<C>) -> Self {
        let (a, b, c) = (Coordinates::new(a), Coordinates::new(b), Coordinates::new(c));
        Self { a, b, c, protocol: Some(PROTOCOL.into()), curve: Some(C::NAME.into()) }
    }

    /// Reads a `proof.json`.
    ///
    /// # Errors
    /// If it cannot be read, or has another form.
    pub fn read(reader: impl Read) -> Result<Self> {
        read(reader, PROOF)
    }

    /// The text of its `proof.json`.
    pub fn to_json(&self) -> String {
        write(self)
    }
}

impl PublicValues {
    pub(crate) fn new(values: &[Element]) -> Self {
        Self(values.iter().map(|value| Number(BigUint::from_bytes_le(bytemuck::bytes_of(value)))).collect())
    }

    /// Reads a `public.json`.
    ///
    /// # Errors
    /// If it cannot be read, or has another form.
    pub fn read(reader: impl Read) -> Result<Self> {
        read(reader, PUBLIC_VALUES)
    }

    /// The text of their `public.json`.
    pub fn to_json(&self) -> String {
        write(self)
    }
}

impl KeyJson {
    pub fn read(reader: impl Read) -> Result<Self> {
        read(reader, KEY)
    }
}

const PROOF: &str = "a proof";
const PUBLIC_VALUES: &str = "a list of public values";
const KEY: &str = "a verification key";

fn read<T: DeserializeOwned>(reader: impl Read, expected: &str) -> Result<T> {
    let json: Value =
        serde_json::from_reader(warpsmith_r1cs::internals::text(reader)).map_err(|error| match error.is_io() {
            true => Error::Io(error.into()),
            false if expected == KEY => {
                invalid!("this is not JSON, as `zkey export verificationkey` writes from a .zkey file: {error}")
            }
            false => invalid!("{expected} is JSON, and this is not: {error}"),
        })?;
    if let Some(protocol) = json["protocol"].as_str().filter(|protocol| !protocol.eq_ignore_ascii_case(PROTOCOL)) {
        return Err(invalid!("this is for the protocol `{protocol}`, not Groth16"));
    }
    let kinds =
        [(json.is_array(), PUBLIC_VALUES), (json.get("pi_a").is_some(), PROOF), (json.get("IC").is_some(), KEY)];
    match kinds.into_iter().find(|(is_it, _)| *is_it) {
        Some((_, found)) if found != expected => {
            Err(invalid!("this is {found}, where {expected} is expected; are the files swapped?"))
        }
        _ => serde_json::from_value(json).map_err(|error| invalid!("this is not {expected}: {error}")),
    }
}

/// Indented as snarkjs does it.
pub(crate) fn write(value: &impl Serialize) -> String {
    let mut json = serde_json::Serializer::with_formatter(Vec::new(), PrettyFormatter::with_indent(b" "));
    value.serialize(&mut json).expect("these types have a JSON form");
    String::from_utf8(json.into_inner()).expect("JSON is UTF-8")
}

/// Whether snarkjs takes `name` for this curve.
pub(crate) fn is_curve<C: Curve>(name: &str) -> bool {
    let name = name.to_ascii_lowercase().replace(['-', '_', ' '], "");
    C::NAME == if matches!(&*name, "bn254" | "altbn128") { "bn128" } else { &name }
}

/// A whole number of any size that is not negative.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Number(BigUint);

impl Number {
    /// `None` if it needs more than `len` bytes.
    fn bytes(&self, len: usize) -> Option<Vec<u8>> {
        let mut bytes = Some(self.0.to_bytes_le()).filter(|bytes| bytes.len() <= len)?;
        bytes.resize(len, 0);
        Some(bytes)
    }

    pub fn element(&self) -> Option<Element> {
        self.bytes(size_of::<Element>()).map(|bytes| bytemuck::pod_read_unaligned(&bytes))
    }
}

impl Serialize for Number {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&self.0)
    }
}

impl<'de> Deserialize<'de> for Number {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let parse = |digits: &str, radix| {
            let is_plain = digits.len() <= MAX_DIGITS && digits.chars().all(|digit| digit.is_digit(radix));
            is_plain.then(|| BigUint::parse_bytes(digits.as_bytes(), radix)).flatten()
        };
        let number = match Value::deserialize(deserializer)? {
            Value::String(text) => text.strip_prefix("0x").map_or_else(|| parse(&text, 10), |digits| parse(digits, 16)),
            // JavaScript would round a larger one, and so take the proof to be about another value.
            other => other.as_u64().filter(|number| number >> f64::MANTISSA_DIGITS == 0).map(BigUint::from),
        };
        number
            .map(Self)
            .ok_or_else(|| D::Error::custom("a number must be a string of at most 1,000 digits, with no sign"))
    }
}

/// x, y and z, where z is 1, or 0 at infinity.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged, expecting = "a point must be three strings of digits, or three pairs of them")]
pub(crate) enum Coordinates {
    G1([Number; 3]),
    G2([[Number; 2]; 3]),
}

impl Coordinates {
    pub fn new<P: Point>(point: P) -> Self {
        let (bytes, part_bytes) = (point.to_bytes(), part_bytes::<P>());
        let is_infinity = point == P::infinity();
        let mut numbers = bytes.chunks(part_bytes).map(|bytes| Number(BigUint::from_bytes_le(bytes)));
        let mut next = || numbers.next().expect("a point has two coordinates");
        let [zero, one] = [0u8, 1].map(|value| Number(value.into()));
        match (bytes.len() / part_bytes, is_infinity) {
            (2, false) => Self::G1([next(), next(), one]),
            (2, true) => Self::G1([next(), one, zero]),
            (_, false) => Self::G2([[next(), next()], [next(), next()], [one, zero]]),
            (_, true) => Self::G2([[next(), next()], [one, zero], [next(), next()]]),
        }
    }

    /// Only the one way in which snarkjs writes a point is taken.
    pub fn point<P: Point>(&self) -> Result<P, String> {
        if *self == Self::new(P::infinity()) {
            return Ok(P::infinity());
        }
        let parts = match self {
            Self::G1(numbers) => &numbers[..2],
            Self::G2(pairs) => pairs[..2].as_flattened(),
        };
        let bytes: Option<Vec<_>> = parts.iter().map(|part| part.bytes(part_bytes::<P>())).collect();
        match bytes.ok_or(PointError::NotReduced).and_then(|bytes| P::from_bytes(&bytes.concat())) {
            Ok(point) if *self == Self::new(point) => Ok(point),
            Ok(point) if point == P::infinity() => Err(PointError::NotOnCurve.to_string()),
            Ok(_) => Err("its z is not 1".into()),
            Err(PointError::Length { .. }) => Err("it is a point of the other group".into()),
            Err(error) => Err(error.to_string()),
        }
    }
}

fn part_bytes<P: Point>() -> usize {
    size_of::<G1<P::Curve>>() / 2
}
