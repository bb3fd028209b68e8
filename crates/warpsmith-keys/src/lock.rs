//! What a key may open.

use std::sync::Arc;

use warpsmith_formats::ZipCrypto;

use crate::tools::{jphide, openstego, outguess, steghide};

/// A test that most wrong keys fail at once, and no right one.
#[derive(Clone)]
pub enum Sieve {
    Steghide(Arc<steghide::Samples>),
    OpenStego(Arc<openstego::Plane>),
    OutGuess(Arc<outguess::Carrier>),
    ZipCrypto(Arc<ZipCrypto>),
    JpHide(Arc<jphide::Head>),
    /// Every key is confirmed in full, which takes about so much of a core's time and holds so much memory.
    None {
        nanoseconds: u64,
        bytes: usize,
    },
}

impl Sieve {
    /// About what a key costs one core.
    pub fn nanoseconds(&self) -> u64 {
        match self {
            Self::Steghide(_) => 40,
            Self::OpenStego(_) | Self::ZipCrypto(_) => 80,
            Self::OutGuess(_) => 5_000,
            Self::JpHide(_) => 30_000,
            Self::None { nanoseconds, .. } => *nanoseconds,
        }
    }

    /// About the memory that it holds.
    pub fn bytes(&self) -> usize {
        match self {
            Self::Steghide(samples) => samples.values.len / 8,
            Self::OpenStego(plane) => plane.bits.len / 8,
            Self::OutGuess(carrier) => carrier.samples() / 4,
            Self::ZipCrypto(member) => member.stored.len(),
            Self::JpHide(_) => jphide::Head::BYTES,
            Self::None { bytes, .. } => *bytes,
        }
    }

    pub(crate) fn has_kernel(&self) -> bool {
        !matches!(self, Self::JpHide(_) | Self::None { .. })
    }
}

type Confirm = dyn Fn(&[u8]) -> Option<f64> + Send + Sync;

/// One tool's possible payload in one carrier.
#[derive(Clone)]
pub struct Lock {
    pub tool: &'static str,
    /// Locks of the same carrier have the same number. Once one is open, the others are given up.
    pub carrier: u128,
    pub sieve: Sieve,
    /// The evidence in bits that a key is right, if there is any.
    pub confirm: Arc<Confirm>,
    /// What must be left of that evidence after paying for the keys that came before.
    pub least_evidence: f64,
    /// How many keys it may have.
    pub payloads: usize,
}

impl Lock {
    /// The evidence of a key that a checksum or a long magic number confirms, however many were tried.
    pub const PROOF: f64 = 128.0;
    /// With this much evidence, a key is not worth improving on.
    pub const SURE: f64 = 24.0;

    pub fn new(
        tool: &'static str,
        carrier: u128,
        sieve: Sieve,
        confirm: impl Fn(&[u8]) -> Option<f64> + Send + Sync + 'static,
    ) -> Self {
        Self { tool, carrier, sieve, confirm: Arc::new(confirm), least_evidence: Self::SURE, payloads: 1 }
    }
}

/// A key that a lock has confirmed.
#[derive(Clone, Debug, PartialEq)]
pub struct Fit {
    pub key: Vec<u8>,
    /// After paying for the keys before it.
    pub evidence: f64,
}

impl Fit {
    pub fn is_sure(&self) -> bool {
        self.evidence >= Lock::SURE
    }
}
