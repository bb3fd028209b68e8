//! The `.zkey` format.

use std::path::Path;

use ark_ff::Field;
use bytemuck::bytes_of;
use rayon::prelude::*;
use warpsmith_curves::{Curve, G1, G2, MAX_LEN, Point};
use warpsmith_kernels_curves::quotient::Coefficient;

use crate::container::{Container, Format, Kind, Section, base_prime, finite_point, prime_bytes, read_prime};
use crate::curve_name::with_curve;
use crate::error::invalid;
use crate::key::{Header, Key, Matrices};
use crate::verifier::Verifier;
use crate::{CurveName, Result, TestKeys};

pub const GROTH16: u32 = 1;

pub const PROTOCOL: Kind = Kind(1, "protocol section");
pub const HEADER: Kind = Kind(2, "header section");
pub const PUBLIC: Kind = Kind(3, "section of public points");
pub const COEFFICIENTS: Kind = Kind(4, "coefficient section");
pub const A: Kind = Kind(5, "section of points for A");
pub const B1: Kind = Kind(6, "section of points for B in G1");
pub const B2: Kind = Kind(7, "section of points for B in G2");
pub const C: Kind = Kind(8, "section of points for C");
pub const H: Kind = Kind(9, "section of points for H");
pub const CONTRIBUTIONS: Kind = Kind(10, "section of contributions");

pub const FORMAT: Format = Format {
    magic: b"zkey",
    name: "a proving key",
    kinds: &[PROTOCOL, HEADER, PUBLIC, COEFFICIENTS, A, B1, B2, C, H, CONTRIBUTIONS],
};

/// A `.zkey` file that has the right form. Its points stay on the disk until they are needed.
#[derive(Clone, Debug)]
pub struct KeyFile {
    pub(crate) file: Container,
    curve: CurveName,
    pub(crate) counts: Counts,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Counts {
    pub wires: usize,
    pub public: usize,
    /// The rows of each matrix, a power of two.
    pub domain: usize,
}

/// The points of the header.
#[derive(Clone, Copy)]
pub(crate) struct Secrets<E: Curve> {
    pub alpha: G1<E>,
    pub beta: (G1<E>, G2<E>),
    pub gamma: G2<E>,
    pub delta: (G1<E>, G2<E>),
}

impl Counts {
    pub fn private(self) -> usize {
        self.wires - self.public - 1
    }

    pub fn check(self) -> Result<Self> {
        let Self { wires, public, domain } = self;
        if public >= wires || !domain.is_power_of_two() {
            return Err(invalid!(
                "the header's counts cannot be right: {wires} wires, {public} public, and {domain} rows"
            ));
        }
        if wires.max(domain) > MAX_LEN {
            return Err(invalid!("the key has {wires} wires and {domain} rows, and the limit of each is {MAX_LEN}"));
        }
        Ok(self)
    }
}

/// The contents of the header section.
pub(crate) fn header_bytes<E: Curve>(counts: Counts, secrets: &Secrets<E>) -> Vec<u8> {
    let (counts, Secrets { alpha, beta, gamma, delta }) = ([counts.wires, counts.public, counts.domain], secrets);
    let points = [
        bytes_of(alpha),
        bytes_of(&beta.0),
        bytes_of(&beta.1),
        bytes_of(gamma),
        bytes_of(&delta.0),
        bytes_of(&delta.1),
    ];
    let counts = counts.map(|count| (count as u32).to_le_bytes()).concat();
    [prime_bytes(base_prime::<E>()), prime_bytes(E::Fr::characteristic()), counts, points.concat()].concat()
}

fn read_start(header: &mut Section) -> Result<(CurveName, Counts)> {
    let (base, scalar) = (read_prime(header)?, read_prime(header)?);
    let curve = CurveName::with_base_prime(&base).filter(|name| with_curve!(name, |E| E::order().value().0) == *scalar);
    let curve = curve.ok_or_else(|| invalid!("the key's primes are those of neither BN254 nor BLS12-381"))?;
    let [wires, public, domain] = [header.u32()?, header.u32()?, header.u32()?].map(|count| count as usize);
    Ok((curve, Counts { wires, public, domain }.check()?))
}

impl KeyFile {
    /// Reads a Groth16 key's header, and checks that its counts match its sections.
    ///
    /// # Errors
    /// If it cannot be read, or breaks the format.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let file = Container::open(path.as_ref(), &FORMAT)?;
        match file.read(PROTOCOL, |section| Ok(section.u32()?))? {
            GROTH16 => {}
            2 => return Err(invalid!("this key is for PLONK, not Groth16")),
            10 => return Err(invalid!("this key is for FFLONK, not Groth16")),
            other => return Err(invalid!("this key is for protocol {other}, not Groth16")),
        }
        let (curve, counts) = read_start(&mut file.index()?.required(HEADER)?)?;
        let in_g1 = [
            (PUBLIC, counts.public + 1),
            (A, counts.wires),
            (B1, counts.wires),
            (C, counts.private()),
            (H, counts.domain),
        ];
        with_curve!(curve, |E| {
            in_g1.into_iter().try_for_each(|(kind, count)| file.check_count::<G1<E>>(kind, count))?;
            file.check_count::<G2<E>>(B2, counts.wires)
        })?;
        Ok(Self { file, curve, counts })
    }

    /// The curve of its points.
    pub fn curve(&self) -> CurveName {
        self.curve
    }

    /// The number of wires in its circuit.
    pub fn wires(&self) -> usize {
        self.counts.wires
    }

    pub(crate) fn secrets<E: Curve>(&self) -> Result<Secrets<E>> {
        fn point<P: Point>(header: &mut Section, name: &str) -> Result<P> {
            finite_point(header, &format!("the header's {name}"))
        }
        self.file.read(HEADER, |header| {
            read_start(header)?;
            Ok(Secrets {
                alpha: point(header, "alpha")?,
                beta: (point(header, "beta")?, point(header, "beta")?),
                gamma: point(header, "gamma")?,
                delta: (point(header, "delta")?, point(header, "delta")?),
            })
        })
    }

    pub(crate) fn header<E: Curve>(&self, test_keys: TestKeys) -> Result<Header<E>> {
        let (Secrets { alpha, beta, gamma, delta }, Counts { wires, public, domain }) = (self.secrets()?, self.counts);
        let verifier =
            Verifier::new(alpha, [beta.1, gamma, delta.1], self.file.points(PUBLIC, 0..public + 1)?, test_keys)?;
        Ok(Header { wires, domain, beta: beta.0, delta: delta.0, verifier: verifier.into() })
    }

    pub(crate) fn read<E: Curve>(&self, test_keys: TestKeys) -> Result<Key<E>> {
        let (header, Self { file, counts, .. }) = (self.header(test_keys)?, self);
        let in_g1 = [(A, counts.wires), (B1, counts.wires), (C, counts.private()), (H, counts.domain)].into_par_iter();
        let in_g1 = || in_g1.map(|(kind, count)| file.points(kind, 0..count)).collect::<Vec<_>>();
        let matrices = || self.coefficients::<E>().map(|coefficients| Matrices::new(coefficients, counts.domain));
        let (matrices, (b2, in_g1)) = rayon::join(matrices, || rayon::join(|| file.points(B2, 0..counts.wires), in_g1));
        let [a, b1, c, h] = <[_; 4]>::try_from(in_g1).expect("four were read");
        Ok(Key { header, h: h?, matrices: matrices?, a: a?, b1: b1?, b2: b2?, c: c? })
    }

    fn coefficients<E: Curve>(&self) -> Result<Vec<Coefficient>> {
        let coefficients: Vec<Coefficient> = self.file.read(COEFFICIENTS, |section| {
            let count = section.u32()?;
            Ok(section.items(count as usize)?)
        })?;
        let order = E::order();
        let fault = |entry: &Coefficient| match () {
            () if entry.matrix > 1 => Some("is in neither A nor B"),
            () if entry.constraint as usize >= self.counts.domain => Some("is in a row that the key does not have"),
            () if entry.wire as usize >= self.counts.wires => Some("is for a wire that the key does not have"),
            () => (!order.contains(bytemuck::cast(entry.value))).then_some("is not below the prime"),
        };
        match coefficients.par_iter().enumerate().find_map_first(|(index, entry)| Some((index, fault(entry)?))) {
            Some((index, fault)) => Err(invalid!("coefficient {index} {fault}")),
            None => Ok(coefficients),
        }
    }
}
