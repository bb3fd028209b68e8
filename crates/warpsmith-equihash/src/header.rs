//! Zcash's block headers.

use crate::{Error, Params, Result, Solution, Violation, compact_size};

/// The version, three hashes, the time and the target.
const INPUT_BYTES: usize = 108;
const NONCE_BYTES: usize = 32;

/// A version, two counts, a lock time and one input with no script.
const SMALLEST_TRANSACTION_BYTES: usize = 51;

/// A serialised Zcash block header.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Header {
    input: [u8; INPUT_BYTES],
    nonce: [u8; NONCE_BYTES],
    params: Params,
    solution: Solution,
    transactions: Option<u64>,
}

impl Header {
    /// Reads a header, or the header of a whole block. The length of its solution tells the parameters.
    ///
    /// # Errors
    /// If it is cut short, has a solution of a length that no Zcash network uses, or is followed by anything that does
    /// not begin as a block's transactions do.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let too_short = || Error::BadHeader(format!("{} bytes end before the solution", bytes.len()));
        let (&input, rest) = bytes.split_first_chunk().ok_or_else(too_short)?;
        let (&nonce, rest) = rest.split_first_chunk().filter(|(_, rest)| !rest.is_empty()).ok_or_else(too_short)?;
        let (params, rest) = split_params(rest).map_err(Error::BadHeader)?;
        let length = params.solution_bytes();
        let (encoded, rest) = rest.split_at_checked(length).ok_or_else(|| {
            Error::BadHeader(format!("it is cut short, after {} of the solution's {length} bytes", rest.len()))
        })?;
        let transactions = transaction_count(rest);
        if transactions.is_none() && !rest.is_empty() {
            let (found, expected) = (bytes.len(), bytes.len() - rest.len());
            let reason =
                format!("its length is {found} bytes and not {expected}, and the rest is not a block's transactions");
            return Err(Error::BadHeader(reason));
        }
        Ok(Self { input, nonce, params, solution: Solution::decode(params, encoded)?, transactions })
    }

    /// 200,9 on the main and test networks, and 48,5 on regtest.
    pub fn params(&self) -> Params {
        self.params
    }

    /// All that stands before the nonce.
    pub fn input(&self) -> &[u8] {
        &self.input
    }

    /// The nonce as it is hashed. Nodes and block explorers show its bytes in reverse.
    pub fn nonce(&self) -> &[u8] {
        &self.nonce
    }

    /// The solution, valid or not.
    pub fn solution(&self) -> &Solution {
        &self.solution
    }

    /// If a whole block was given, how many transactions it says that it has. They are not read.
    pub fn transactions(&self) -> Option<u64> {
        self.transactions
    }

    /// Checks the Equihash solution. It does not check that the header's hash meets the difficulty target.
    ///
    /// # Errors
    /// The first rule that is broken.
    pub fn verify(&self) -> Result<(), Violation> {
        self.solution.verify(self.params, &self.input, &self.nonce)
    }
}

/// Reads the solution's size, which follows the nonce.
fn split_params(bytes: &[u8]) -> Result<(Params, &[u8]), String> {
    let network =
        |size| [Params::ZCASH, Params::REGTEST].into_iter().find(|params| params.solution_bytes() as u64 == size);
    let split = compact_size::split(bytes);
    if let Some((size, rest)) = split
        && let Some(params) = network(size)
    {
        return Ok((params, rest));
    }
    Err(match split {
        _ if network(bytes.len() as u64).is_some() => {
            "the compact size between the nonce and the solution is missing".into()
        }
        Some((size, _)) => {
            format!("it gives its solution a length of {size} bytes, where Zcash has 1344, or 36 on regtest")
        }
        None => "the compact size after the nonce is cut short or not in its shortest form".into(),
    })
}

/// The count at the start of `body`, if that many transactions fit and the first has a likely version.
fn transaction_count(body: &[u8]) -> Option<u64> {
    let (count, transactions) = compact_size::split(body)?;
    let fits = (1..=(transactions.len() / SMALLEST_TRANSACTION_BYTES) as u64).contains(&count);
    // A small little-endian number, whose top bit is a flag.
    (fits && matches!(transactions, [1..=0xff, 0, 0, 0 | 0x80, ..])).then_some(count)
}
