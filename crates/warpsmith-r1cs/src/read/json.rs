//! A witness as a JSON array, the way `snarkjs wtns export json` writes it.

use std::fmt;
use std::io::{BufReader, Read};

use num_bigint::BigUint;
use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::error::Category;

use super::element;
use crate::error::invalid;
use crate::{Element, Error, Result};

/// The digits of 2²⁵⁶.
const MAX_DIGITS: usize = 78;

pub(super) fn read(text: BufReader<impl Read>) -> Result<Vec<Element>> {
    let mut json = serde_json::Deserializer::from_reader(text);
    let values = json.deserialize_any(Values).and_then(|values| json.end().map(|()| values));
    values.map_err(|error| match error.classify() {
        Category::Io => Error::Io(error.into()),
        Category::Eof => invalid!("the JSON witness is cut off: {error}"),
        Category::Syntax => invalid!("this is neither a .wtns file nor valid JSON: {error}"),
        Category::Data => invalid!("{error}"),
    })
}

struct Values;

impl<'de> Visitor<'de> for Values {
    type Value = Vec<Element>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a witness, which is a .wtns file or a JSON array of decimal strings")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self::Value, A::Error> {
        let mut values = Vec::new();
        while let Some(Value(value)) = items.next_element()? {
            let wire = values.len();
            values.push(value.map_err(|fault| de::Error::custom(format!("the value of wire {wire} {fault}")))?);
        }
        Ok(values)
    }

    fn visit_u64<E: de::Error>(self, _: u64) -> Result<Self::Value, E> {
        Err(E::custom("this is neither a .wtns file nor a JSON array: it starts with a number, like a .sym file,"))
    }

    fn visit_map<A: MapAccess<'de>>(self, _: A) -> Result<Self::Value, A::Error> {
        Err(de::Error::custom(
            "a witness is an array of all wires' values, and this is an object, like an input file, which needs --wasm,",
        ))
    }
}

/// An item of the array, or what is wrong with it.
struct Value(Result<Element, &'static str>);

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Number)
    }
}

struct Number;

impl Number {
    const NEGATIVE: &str = "is negative, and must be from 0 to below the prime,";
    const TOO_LARGE: &str = "is not below the prime";

    fn parse(text: &str) -> Result<Element, &'static str> {
        if text.is_empty() || !text.bytes().all(|byte| byte.is_ascii_digit()) {
            return Err(if text.starts_with('-') { Self::NEGATIVE } else { "is not a string of decimal digits" });
        }
        if let Ok(small) = text.parse::<u64>() {
            return Ok(small.into());
        }
        // Parsing takes quadratic time, so the length is looked at first.
        let digits = Some(text.trim_start_matches('0')).filter(|digits| digits.len() <= MAX_DIGITS);
        let bytes = digits.and_then(|digits| digits.parse::<BigUint>().ok()).map(|number| number.to_bytes_le());
        bytes.filter(|bytes| bytes.len() <= size_of::<Element>()).map(|bytes| element(&bytes)).ok_or(Self::TOO_LARGE)
    }
}

impl Visitor<'_> for Number {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a decimal string")
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(Value(Self::parse(text)))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Value, E> {
        Ok(Value(Ok(number.into())))
    }

    fn visit_i64<E>(self, _: i64) -> Result<Value, E> {
        Ok(Value(Err(Self::NEGATIVE)))
    }

    fn visit_f64<E>(self, _: f64) -> Result<Value, E> {
        Ok(Value(Err("is a JSON number that may have been rounded; write it as a decimal string,")))
    }
}
