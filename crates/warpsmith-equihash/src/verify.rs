//! The rules that a solution must keep.

use std::array;

use blake2b_simd::{OUTBYTES, State};

use crate::{Params, Solution};

/// The rule that a solution breaks. Positions count its indices from 0; a subtree of height r spans 2ʳ of them.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say what the variants and fields are")]
pub enum Violation {
    #[error("wrong length: there are {found} indices, and there must be {expected}")]
    Length { expected: usize, found: usize },

    #[error("index out of range: {index} at position {position} is not below {strings}")]
    Range { position: usize, index: u32, strings: u64 },

    #[error("repeated index: {index} is at positions {first} and {second}, and indices must be distinct")]
    Repeat { index: u32, first: usize, second: usize },

    #[error(
        "wrong order: in the subtree of height {height} at position {position}, the left half starts with {left} and \
         the right half with the smaller {right}"
    )]
    Order { height: u32, position: usize, left: u32, right: u32 },

    #[error(
        "no collision: the XOR of the subtree of height {height} at position {position} must start with {needed} zero \
         bits, and has {found}"
    )]
    Collision { height: u32, position: usize, needed: u32, found: u32 },

    #[error("nonzero XOR: the strings cancel in only the first {found} of their {needed} bits")]
    NonzeroXor { needed: u32, found: u32 },
}

/// A string or an XOR of strings, with zeros after its n bits.
type Row = [u8; OUTBYTES];

impl Solution {
    /// Checks that this solves the puzzle for `input` and `nonce`.
    ///
    /// # Errors
    /// The first rule that is broken: those on the indices alone, and then those on subtrees from the lowest up.
    pub fn verify(&self, params: Params, input: &[u8], nonce: &[u8]) -> Result<(), Violation> {
        self.check_shape(params)?;
        let indices = self.indices();
        check_distinct(indices)?;

        let mut state = blake2b_simd::Params::new()
            .hash_length(params.digest_bytes())
            .personal(&params.personalisation())
            .to_state();
        state.update(input).update(nonce);
        let mut rows: Vec<Row> = indices.iter().map(|&index| string(params, &state, index)).collect();
        for height in 1..=params.k() {
            rows = rows.chunks_exact(2).map(|pair| array::from_fn(|at| pair[0][at] ^ pair[1][at])).collect();
            for (number, (row, subtree)) in rows.iter().zip(indices.chunks_exact(1 << height)).enumerate() {
                let (position, needed, found) = (number << height, height * params.digit_bits(), leading_zeros(row));
                if found < needed {
                    return Err(Violation::Collision { height, position, needed, found });
                }
                let (left, right) = (subtree[0], subtree[subtree.len() / 2]);
                if left > right {
                    return Err(Violation::Order { height, position, left, right });
                }
            }
        }
        let (needed, found) = (params.n(), leading_zeros(&rows[0]));
        if found < needed { Err(Violation::NonzeroXor { needed, found }) } else { Ok(()) }
    }
}

fn check_distinct(indices: &[u32]) -> Result<(), Violation> {
    let mut sorted: Vec<(u32, usize)> = indices.iter().copied().zip(0..).collect();
    sorted.sort_unstable();
    match sorted.array_windows().find(|[a, b]| a.0 == b.0) {
        Some(&[(index, first), (_, second)]) => Err(Violation::Repeat { index, first, second }),
        None => Ok(()),
    }
}

/// `state` has taken in the input and the nonce.
fn string(params: Params, state: &State, index: u32) -> Row {
    let (counter, place) = (index / params.strings_per_hash(), index % params.strings_per_hash());
    let hash = state.clone().update(&counter.to_le_bytes()).finalize();
    let (length, mut row) = (params.n() as usize / 8, [0; OUTBYTES]);
    row[..length].copy_from_slice(&hash.as_bytes()[place as usize * length..][..length]);
    row
}

fn leading_zeros(row: &Row) -> u32 {
    let zero_bytes = row.iter().take_while(|&&byte| byte == 0).count();
    zero_bytes as u32 * u8::BITS + row.get(zero_bytes).map_or(0, |byte| byte.leading_zeros())
}
