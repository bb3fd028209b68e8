//! The puzzle's two parameters, and what follows from them.

use std::fmt;
use std::str::FromStr;

use warpsmith_kernels_equihash::Message;

use crate::{Error, Result};

const DIGEST_BITS: u32 = 512;

/// A solution is 2ᵏ strings of n bits whose XOR is zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Params {
    n: u32,
    k: u32,
}

impl Params {
    /// Those of Zcash's main and test networks.
    pub const ZCASH: Self = Self { n: 200, k: 9 };

    /// Those of Zcash's local network for regression tests.
    pub const REGTEST: Self = Self { n: 48, k: 5 };

    /// # Errors
    /// If no Equihash puzzle has these parameters.
    pub fn new(n: u32, k: u32) -> Result<Self> {
        let reason = match () {
            () if !n.is_multiple_of(8) || !(8..=DIGEST_BITS).contains(&n) => "n must be a multiple of 8, from 8 to 512",
            () if k < 3 => "k must be at least 3",
            () if k >= n || !n.is_multiple_of(k + 1) => "n must be a multiple of k + 1",
            () if n / (k + 1) >= u32::BITS => "an index would have more than 32 bits",
            () if k > n / (k + 1) + 1 => "a solution would have more indices than there are strings",
            () => return Ok(Self { n, k }),
        };
        Err(Error::BadParams { n, k, reason })
    }

    /// The bits in a string.
    pub fn n(self) -> u32 {
        self.n
    }

    /// The number of rounds.
    pub fn k(self) -> u32 {
        self.k
    }

    /// The bits that collide in each round: n / (k + 1). An index has one more.
    pub fn digit_bits(self) -> u32 {
        self.n / (self.k + 1)
    }

    /// The number of indices in a solution.
    pub fn solution_indices(self) -> usize {
        1 << self.k
    }

    /// The length of an encoded solution.
    pub fn solution_bytes(self) -> usize {
        self.solution_indices() / 8 * (self.digit_bits() as usize + 1)
    }

    pub(crate) fn strings_per_hash(self) -> u32 {
        DIGEST_BITS / self.n
    }

    pub(crate) fn digest_bytes(self) -> usize {
        (self.strings_per_hash() * self.n / 8) as usize
    }

    pub(crate) fn personalisation(self) -> [u8; 16] {
        bytemuck::cast([*b"Zcas", *b"hPoW", self.n.to_le_bytes(), self.k.to_le_bytes()])
    }

    /// Hashes the whole blocks of what comes before the counter.
    pub(crate) fn absorb(self, message: &[u8]) -> Message {
        Message::absorb(self.digest_bytes(), self.personalisation(), message)
    }

    /// Refuses what no back end solves.
    pub(crate) fn check_solvable(self) -> Result<()> {
        // About 2 · exp(−4ᵏ / 2ᵈⁱᵍⁱᵗ⁺²) of a nonce's trees have distinct indices.
        let reason = match () {
            () if self.digit_bits() > 30 => "the solver takes digits of up to 30 bits",
            () if 2 * self.k > self.digit_bits() + 3 => "there are so few strings that hardly any nonce has a solution",
            () if self.k > 12 => "the solver takes k up to 12",
            () => return Ok(()),
        };
        Err(Error::Unsolvable { params: self, reason })
    }
}

impl fmt::Display for Params {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{},{}", self.n, self.k)
    }
}

impl FromStr for Params {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let number = |text: &str| text.trim().parse().map_err(|_| Error::ParamsSyntax);
        let (n, k) = text.split_once(',').ok_or(Error::ParamsSyntax)?;
        Self::new(number(n)?, number(k)?)
    }
}
