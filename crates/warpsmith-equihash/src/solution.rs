//! A solution, and its minimal encoding.

use crate::{Error, Params, Result, Violation, compact_size};

/// The indices of a solution's strings, in order.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Solution {
    indices: Vec<u32>,
}

impl Solution {
    /// These indices, valid or not.
    pub fn new(indices: Vec<u32>) -> Self {
        Self { indices }
    }

    /// The indices.
    pub fn indices(&self) -> &[u32] {
        &self.indices
    }

    /// Unpacks the minimal encoding, whether or not it holds a valid solution.
    ///
    /// # Errors
    /// If it has the wrong length.
    pub fn decode(params: Params, bytes: &[u8]) -> Result<Self> {
        let expected = params.solution_bytes();
        if bytes.len() != expected {
            return Err(match compact_size::split(bytes) {
                Some((size, rest)) if size == expected as u64 && rest.len() == expected => {
                    Error::SizePrefix { bytes: bytes.len() - expected }
                }
                _ => Error::SolutionLength { params, found: bytes.len() },
            });
        }
        let indices = regroup(bytes.iter().map(|&byte| byte.into()), u8::BITS, index_bits(params));
        Ok(Self { indices: indices.collect() })
    }

    /// The minimal encoding: the indices packed big-endian, at n / (k + 1) + 1 bits each.
    ///
    /// # Errors
    /// If the indices are not 2ᵏ, or one is out of range.
    pub fn encode(&self, params: Params) -> Result<Vec<u8>, Violation> {
        self.check_shape(params)?;
        Ok(regroup(self.indices.iter().copied(), index_bits(params), u8::BITS).map(|byte| byte as u8).collect())
    }

    /// Checks the rules that an encoded solution cannot break.
    pub(crate) fn check_shape(&self, params: Params) -> Result<(), Violation> {
        let (expected, found, strings) = (params.solution_indices(), self.indices.len(), 1 << index_bits(params));
        if found != expected {
            return Err(Violation::Length { expected, found });
        }
        match self.indices.iter().position(|&index| u64::from(index) >= strings) {
            Some(position) => Err(Violation::Range { position, index: self.indices[position], strings }),
            None => Ok(()),
        }
    }
}

fn index_bits(params: Params) -> u32 {
    params.digit_bits() + 1
}

/// Cuts a big-endian run of numbers of `from` bits into numbers of `to` bits.
fn regroup(mut numbers: impl Iterator<Item = u32>, from: u32, to: u32) -> impl Iterator<Item = u32> {
    let (mut window, mut bits) = (0u64, 0);
    std::iter::from_fn(move || {
        while bits < to {
            window = window << from | u64::from(numbers.next()?);
            bits += from;
        }
        bits -= to;
        Some((window >> bits & ((1 << to) - 1)) as u32)
    })
}
