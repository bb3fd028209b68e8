//! Who contributes, and where the secret comes from.

use std::fmt;
use std::io;
use std::ops::RangeInclusive;

use data_encoding::{HEXLOWER, HEXLOWER_PERMISSIVE};
use sha2::{Digest, Sha256};
use zeroize::Zeroizing;

use super::draws::Draws;
use super::worker::Worker;
use super::{Contribution, Hash};
use crate::container::Section;
use crate::error::invalid;
use crate::{Error, Result};

/// snarkjs keeps no more, counted in units of UTF-16.
const MAX_NAME_LEN: usize = 64;

/// snarkjs takes up to 63. The largest here takes a quarter of an hour, and each further one would double that.
const ITERATION_BITS: RangeInclusive<u8> = 10..=34;

/// The tags of a contribution's parameters.
const NAME: u8 = 1;
const BITS: u8 = 2;
const VALUE: u8 = 3;

/// The maker of a contribution.
pub struct Contributor {
    pub(super) label: Label,
    entropy: Zeroizing<Vec<u8>>,
}

/// What a file says of a contribution beside its points.
#[derive(Clone)]
pub(super) struct Label {
    pub name: String,
    pub beacon: Option<Beacon>,
}

/// A public value that nobody could know beforehand, and how long it is hashed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Beacon {
    value: Vec<u8>,
    iteration_bits: u8,
}

impl Contributor {
    /// One whose secret is fresh from the operating system for each contribution. `entropy` is mixed in, and may be empty.
    ///
    /// # Errors
    /// If the name has more than 64 characters.
    pub fn secret(name: &str, entropy: &[u8]) -> Result<Self> {
        if name.encode_utf16().count() > MAX_NAME_LEN {
            return Err(invalid!("a contribution's name may have at most {MAX_NAME_LEN} characters"));
        }
        Ok(Self { label: Label { name: name.into(), beacon: None }, entropy: entropy.to_vec().into() })
    }

    /// One whose secret anyone can work out from `beacon`. It ends a ceremony, and adds no secrecy.
    ///
    /// # Errors
    /// If the name has more than 64 characters.
    pub fn beacon(name: &str, beacon: Beacon) -> Result<Self> {
        let mut contributor = Self::secret(name, &[])?;
        contributor.label.beacon = Some(beacon);
        Ok(contributor)
    }

    pub(super) fn draws(&self, worker: &Worker) -> Result<Draws> {
        self.label.beacon.as_ref().map_or_else(|| Draws::fresh(&self.entropy), |beacon| beacon.draws(worker))
    }
}

impl fmt::Debug for Contributor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Contributor").field("name", &self.label.name).finish_non_exhaustive()
    }
}

impl Beacon {
    /// The value is hashed 2 to the power of `iteration_bits` times.
    ///
    /// # Errors
    /// Unless `hex` gives 1 to 255 bytes, and `iteration_bits` is from 10 to 34.
    pub fn new(hex: &str, iteration_bits: u8) -> Result<Self> {
        let value = HEXLOWER_PERMISSIVE.decode(hex.strip_prefix("0x").unwrap_or(hex).as_bytes()).ok();
        let value = value.filter(|value| (1..=u8::MAX.into()).contains(&value.len()));
        let value = value.ok_or_else(|| invalid!("a beacon is 1 to 255 bytes, each as two hexadecimal digits"))?;
        let (least, most) = ITERATION_BITS.into_inner();
        let refusal =
            || invalid!("a beacon's exponent must be from {least} to {most}, and this one is {iteration_bits}");
        ITERATION_BITS.contains(&iteration_bits).then_some(Self { value, iteration_bits }).ok_or_else(refusal)
    }

    /// Its value in hexadecimal.
    pub fn hex(&self) -> String {
        HEXLOWER.encode(&self.value)
    }

    /// The value is hashed 2 to the power of this many times.
    pub fn iteration_bits(&self) -> u8 {
        self.iteration_bits
    }

    pub(super) fn draws(&self, worker: &Worker) -> Result<Draws> {
        if self.iteration_bits > *ITERATION_BITS.end() {
            let (bits, most) = (self.iteration_bits, ITERATION_BITS.end());
            return Err(Error::OverLimit(format!("a beacon's exponent is {bits}, and the limit is {most}")));
        }
        const STRETCH: u64 = 1 << 20;
        let (stage, mut hash) =
            (worker.stage("hashing the beacon", 1 << self.iteration_bits), Sha256::digest(&self.value));
        for done in 1..1u64 << self.iteration_bits {
            hash = Sha256::digest(hash);
            if done % STRETCH == 0 {
                stage.advance(STRETCH as f64);
            }
        }
        Ok(Draws::seeded(&hash))
    }
}

impl Label {
    /// A type, and then tagged parameters after their length.
    pub fn read(section: &mut Section) -> Result<Self> {
        fn counted<'a>(rest: &mut &'a [u8]) -> Option<&'a [u8]> {
            let len = usize::from(*rest.split_off_first()?);
            rest.split_off(..len)
        }
        let (kind, len) = (section.u32()?, section.u32()?);
        let parameters: Vec<u8> = section.items(len as usize)?;
        let parse = |mut rest: &[u8]| {
            let mut has = |tag| rest.strip_prefix(&[tag]).map(|after| rest = after).is_some();
            let name = if has(NAME) { String::from_utf8_lossy(counted(&mut rest)?).into() } else { String::new() };
            let beacon = match (kind, rest) {
                (0, []) => None,
                (1, &[BITS, iteration_bits, VALUE, len, ref value @ ..]) if value.len() == usize::from(len) => {
                    Some(Beacon { value: value.into(), iteration_bits })
                }
                _ => return None,
            };
            Some(Self { name, beacon })
        };
        parse(&parameters).ok_or_else(|| invalid!("a contribution's type or parameters break the format"))
    }

    pub fn bytes(&self) -> Vec<u8> {
        let mut parameters = Vec::new();
        if !self.name.is_empty() {
            parameters.extend([NAME, self.name.len() as u8].iter().chain(self.name.as_bytes()));
        }
        if let Some(Beacon { value, iteration_bits }) = &self.beacon {
            parameters.extend([BITS, *iteration_bits, VALUE, value.len() as u8].iter().chain(value));
        }
        [[u32::from(self.beacon.is_some()), parameters.len() as u32].map(u32::to_le_bytes).concat(), parameters]
            .concat()
    }

    pub fn with_hash(&self, hash: Hash) -> Contribution {
        Contribution { name: self.name.clone(), hash, beacon: self.beacon.clone() }
    }
}

/// Runs `work` on threads of its own, and then overwrites their stacks, where the compiler leaves copies of a secret.
pub fn in_private<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    const WIPED_BYTES: usize = 1 << 21;
    #[inline(never)]
    fn serve(thread: rayon::ThreadBuilder) {
        thread.run();
    }
    let pool = rayon::ThreadPoolBuilder::new().num_threads(rayon::current_num_threads()).stack_size(2 * WIPED_BYTES);
    let serve_and_wipe = |thread| {
        serve(thread);
        zeroize::zeroize_stack::<WIPED_BYTES>();
    };
    pool.build_scoped(serve_and_wipe, |pool| pool.install(work)).map_err(io::Error::other)?
}
