//! A verifier for Ethereum, and the arguments to call it with.

use data_encoding::HEXLOWER;
use num_bigint::BigUint;
use warpsmith_curves::{Bn254, Curve, G1, G2, Plain, Point};

use crate::curve_name::with_curve;
use crate::error::invalid;
use crate::verifier::Verifier;
use crate::{CurveName, Proof, PublicValues, Result};

const TEMPLATE: &str = include_str!("verifier.sol");
const WORD_BYTES: usize = 32;

/// A point's words in hexadecimal, as the precompiled contracts take them.
fn words<P: Point>(point: P) -> Vec<String> {
    let (bytes, part_bytes) = (point.to_bytes(), size_of::<G1<P::Curve>>() / 2);
    let mut parts: Vec<_> = bytes.chunks(part_bytes).collect();
    if P::Curve::NAME == Bn254::NAME && parts.len() == 4 {
        parts.chunks_mut(2).for_each(<[_]>::reverse);
    }
    parts.into_iter().flat_map(|part| part.chunks(WORD_BYTES).rev().map(word)).collect()
}

fn word(little_endian: &[u8]) -> String {
    format!("{:0>64}", HEXLOWER.encode(&Vec::from_iter(little_endian.iter().rev().copied())))
}

pub fn contract<C: Curve>(key: &Verifier<C>) -> String {
    let literal = |words: Vec<String>| words.iter().map(|word| format!("\n        hex\"{word}\"")).collect();
    let negated = |point: G2<C>| literal(words(G2::<C>::from_affine(-point.to_affine())));
    let (standard, addresses) =
        if C::NAME == Bn254::NAME { ("EIP-196 and EIP-197", [6, 7, 8]) } else { ("EIP-2537", [11, 12, 15]) };
    let mut text = TEMPLATE.replace("\r\n", "\n");
    if key.public_count() == 0 {
        // Solidity has no array of length 0.
        let place = |mark| text.find(mark).expect("the template has it");
        text.replace_range(place("// Each value.")..place("// All pairs."), "");
        text = text.replace(",\n        uint256[$VALUES] calldata values", "");
    }
    let fillings = [
        ("$CURVE", C::NAME.into()),
        ("$STANDARD", standard.into()),
        ("$ADD", addresses[0].to_string()),
        ("$MULTIPLY", addresses[1].to_string()),
        ("$PAIRING", addresses[2].to_string()),
        ("$ORDER", BigUint::from_bytes_le(bytemuck::bytes_of(&C::order().value())).to_string()),
        ("$ALPHA", literal(words(key.alpha))),
        ("$MINUS_BETA", negated(key.beta)),
        ("$MINUS_GAMMA", negated(key.gamma)),
        ("$MINUS_DELTA", negated(key.delta)),
        ("$POINTS", literal(key.public_points.iter().copied().flat_map(words).collect())),
        ("$WORDS", words(key.alpha).len().to_string()),
        ("$VALUES", key.public_count().to_string()),
    ];
    fillings.iter().fold(text, |text, (gap, filling): &(_, String)| text.replace(gap, filling))
}

impl Proof {
    /// The arguments of the contract's `verifyProof`: lists of words in JSON, with commas between them.
    ///
    /// # Errors
    /// If a point is not in its group, or a public value is not below the prime.
    pub fn to_call_data(&self, public: &PublicValues) -> Result<String> {
        with_curve!(self.curve.as_deref().map_or(Ok(CurveName::Bn254), str::parse)?, |C| call_data::<C>(self, public))
    }
}

fn call_data<C: Curve>(proof: &Proof, public: &PublicValues) -> Result<String> {
    let wrong = |name| move |fault| invalid!("{name} is wrong: {fault}");
    let (a, c) = (proof.a.point::<G1<C>>().map_err(wrong("pi_a"))?, proof.c.point::<G1<C>>().map_err(wrong("pi_c"))?);
    let b = words(proof.b.point::<G2<C>>().map_err(wrong("pi_b"))?);
    let values = public.0.iter().map(|value| Some(word(bytemuck::bytes_of(&Plain::<C>::new(value.element()?)?))));
    let values: Vec<_> =
        values.collect::<Option<_>>().ok_or_else(|| invalid!("a public value is not below the prime"))?;

    // The spaces stand where snarkjs has them.
    let list = |words: &[String], comma| {
        format!("[{}]", Vec::from_iter(words.iter().map(|word| format!("\"0x{word}\""))).join(comma))
    };
    let (x, y) = b.split_at(b.len() / 2);
    let points = format!("{},[{},{}],{}", list(&words(a), ", "), list(x, ", "), list(y, ", "), list(&words(c), ", "));
    Ok(if values.is_empty() { points } else { format!("{points},{}", list(&values, ",")) })
}
