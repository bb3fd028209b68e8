//! One value of an input file. It is taken only if snarkjs takes it too, and reads the very number that is written.

use num_bigint::{BigInt, BigUint, Sign};
use serde_json::value::RawValue;

/// JavaScript rounds larger numbers, so snarkjs would read another value than the one written.
const MAX_EXACT_NUMBER: u64 = (1 << f64::MANTISSA_DIGITS) - 1;

/// Far more than any prime has. Parsing takes quadratic time.
const MAX_DIGITS: usize = 10_000;

/// What is wrong with a value, in words that follow its name.
type Fault = &'static str;

const NOT_WHOLE: Fault = "is not a whole number";
const TOO_LARGE: Fault = "is too large for a JSON number, which snarkjs would round; write it in quotes";

/// `value` is neither an array nor an object.
pub(super) fn read(value: &RawValue) -> Result<BigInt, Fault> {
    match value.get() {
        "null" => Err("is null"),
        "false" => Ok(0.into()),
        "true" => Ok(1.into()),
        text if text.starts_with('"') => quoted(&serde_json::from_str::<String>(text).map_err(|_| NOT_WHOLE)?),
        text => bare(text),
    }
}

fn split_sign(text: &str) -> (Sign, &str) {
    match text.strip_prefix('-') {
        Some(rest) => (Sign::Minus, rest),
        None => (Sign::Plus, text.strip_prefix('+').unwrap_or(text)),
    }
}

/// A JSON number, worked out from its digits.
fn bare(text: &str) -> Result<BigInt, Fault> {
    let (sign, text) = split_sign(text);
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let all_digits = [whole, fraction].concat();
    let digits = all_digits.trim_end_matches('0');
    if digits.is_empty() {
        return Ok(0.into());
    }
    let exponent = exponent.parse().unwrap_or(if exponent.starts_with('-') { i64::MIN } else { i64::MAX });
    let zeros = exponent.saturating_add(whole.len() as i64 - digits.len() as i64);
    if zeros < 0 {
        return Err(NOT_WHOLE);
    }
    let magnitude = || digits.parse::<u64>().ok()?.checked_mul(10u64.checked_pow(zeros.try_into().ok()?)?);
    let magnitude = magnitude().filter(|&magnitude| magnitude <= MAX_EXACT_NUMBER).ok_or(TOO_LARGE)?;
    Ok(BigInt::from_biguint(sign, magnitude.into()))
}

/// A string as `BigInt` reads it, except that an empty one is not 0.
fn quoted(text: &str) -> Result<BigInt, Fault> {
    if text.len() > MAX_DIGITS {
        return Err("has more than 10,000 digits");
    }
    // JavaScript's white space differs from Unicode's in these two.
    let text = text.trim_matches(|letter: char| letter == '\u{feff}' || (letter.is_whitespace() && letter != '\u{85}'));
    let (sign, unsigned) = split_sign(text);
    let (radix, digits) = match unsigned.split_at_checked(2) {
        Some(("0x" | "0X", digits)) => (16, digits),
        Some(("0o" | "0O", digits)) => (8, digits),
        Some(("0b" | "0B", digits)) => (2, digits),
        _ => (10, unsigned),
    };
    if radix != 10 && unsigned != text {
        return Err("has a sign, which snarkjs takes only before decimal digits");
    }
    // The parser itself would pass over a further sign and underscores.
    let digits = Some(digits).filter(|digits| digits.chars().all(|digit| digit.is_digit(radix)));
    let magnitude = digits.and_then(|digits| BigUint::parse_bytes(digits.as_bytes(), radix)).ok_or(NOT_WHOLE)?;
    Ok(BigInt::from_biguint(sign, magnitude))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn value_of(json: &str) -> Result<BigInt, Fault> {
        read(serde_json::from_str(json).unwrap())
    }

    #[test]
    fn numbers_are_read_as_they_are_written() {
        for (json, expected) in [
            ("7569688914421425.0", 7_569_688_914_421_425_i64),
            ("-9007199254740991.000", -9_007_199_254_740_991),
            ("9.007199254740991e15", 9_007_199_254_740_991),
            ("0.0000000000000000000000025E+25", 25),
            ("1200e-2", 12),
            ("-0.0", 0),
            ("0e99999999999999999999", 0),
            ("true", 1),
            (r#""+007""#, 7),
            (r#""\ufeff\u00a0-12\n""#, -12),
            (r#""0XfF""#, 255),
        ] {
            assert_eq!(value_of(json), Ok(expected.into()), "{json}");
        }
    }

    #[test]
    fn what_snarkjs_would_round_is_refused() {
        for json in ["1.0000000000000001", "4503599627370497.5", "1e-400", "1e-99999999999999999999", "125e-2"] {
            assert_eq!(value_of(json), Err(NOT_WHOLE), "{json}");
        }
        for json in ["9007199254740992", "-1e16", "1e400", "1e99999999999999999999", "18446744073709551617.0"] {
            assert_eq!(value_of(json), Err(TOO_LARGE), "{json}");
        }
    }

    #[test]
    fn strings_that_snarkjs_refuses_are_refused() {
        for text in
            ["1_000", "0x_1", "-0x4", "+0b1", "-+4", "++4", "0x+4", "0x", "-", "1.0", "1e3", "5n", "- 4", "\u{85}4"]
        {
            assert!(value_of(&format!("\"{text}\"")).is_err(), "{text}");
        }
    }
}
