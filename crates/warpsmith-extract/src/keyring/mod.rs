//! Tries passwords on what detectors cannot open without one.
//!
//! Detectors propose their locks as they meet them. When nothing else is left to do, the locks are tried together: with
//! the passwords that the user gave, with guesses, and then with lists, masks and seeds. Whatever opens is examined before
//! the next of these, since it may hold a further password.

mod guesses;
mod keys;
mod passes;
mod payload;
mod round;

use std::sync::Arc;

use warpsmith_keys::{Fit, Lock};

use self::guesses::Guesses;
pub use self::keys::{KeyProgress, Keys};
pub(crate) use self::passes::{Passes, PendingLock};
pub(crate) use self::payload::{NO_PAYLOAD, Payload, is_promising, meaning, named, shown, varies};
pub(crate) use self::round::{name_locked, try_keys, try_keys_if_full};
use crate::Error;
use crate::judge::Case;
use crate::search::{Origin, Proposals};

type Open = dyn Fn(&Fit, &Origin, &mut Proposals) -> Result<(), Error> + Send + Sync;

/// Which keys a lock is tried with. Each includes those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Reach {
    /// Those that the user gave one by one.
    Given,
    /// The tool's default.
    Default,
    All,
}

/// How much speaks for a payload, and so how many guesses it is worth.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Odds {
    Blind,
    /// The file is written just as the tool writes one, but so are many others.
    Fitting,
    Signed,
}

/// A payload that may be there, under a password.
#[derive(Clone)]
pub(crate) struct Locked {
    pub lock: Lock,
    pub reach: Reach,
    pub default: Option<&'static [u8]>,
    /// What is known of a payload that is plainly there.
    pub sign: Option<String>,
    /// Whether the sign leaves no doubt. An encoder that a tool uses, or blanks at line ends, may hide nothing.
    pub is_certain: bool,
    /// Whether a file with no sign is at least written as the tool would write it.
    pub is_fitting: bool,
    /// The memory that `open` holds.
    pub bytes: usize,
    /// For steghide, the same with a seed as the key.
    pub by_seed: Option<(Lock, Arc<Open>)>,
    /// The detector that proposed it, and whether the user named that.
    pub detector: &'static str,
    pub is_named: bool,
    origin: Origin,
    open: Arc<Open>,
    stage: Stage,
    opened_with: Vec<Vec<u8>>,
    /// The best key so far that is not sure, and whether it is a seed.
    likeliest: Option<(Fit, bool)>,
}

/// What a lock is to be tried with next.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Given,
    Guesses,
    Lists,
    /// Only words that have yet to turn up.
    Late,
}

impl Locked {
    /// `open` reports the payload under a key that the lock has confirmed.
    pub fn new(
        lock: Lock,
        origin: &Origin,
        open: impl Fn(&Fit, &Origin, &mut Proposals) -> Result<(), Error> + Send + Sync + 'static,
    ) -> Self {
        Self {
            lock,
            reach: Reach::All,
            default: None,
            sign: None,
            is_certain: true,
            is_fitting: false,
            bytes: 0,
            by_seed: None,
            detector: "",
            is_named: false,
            origin: origin.clone(),
            open: Arc::new(open),
            stage: Stage::Given,
            opened_with: Vec::new(),
            likeliest: None,
        }
    }

    fn odds(&self) -> Odds {
        match (&self.sign, self.is_fitting) {
            (Some(_), _) => Odds::Signed,
            (None, true) => Odds::Fitting,
            (None, false) => Odds::Blind,
        }
    }

    /// The memory that it holds.
    pub fn size(&self) -> usize {
        self.bytes + self.lock.sieve.bytes()
    }
}

/// The locks of one file that are not open yet.
#[derive(Default)]
pub(crate) struct Keyring {
    pub guesses: Guesses,
    /// If the file is only being prepared, the locks that are to wait for a pass over the lists.
    pub pending: Vec<PendingLock>,
    locks: Vec<Locked>,
    /// The memory that they hold.
    held: usize,
    /// How many locks the file has had, by their odds. Each kind shares one budget.
    counts: [u32; 3],
}

impl Keyring {
    pub fn add(&mut self, mut locked: Locked) {
        locked.reach = if locked.is_named { Reach::All } else { locked.reach };
        if locked.sign.is_some() {
            locked.lock.least_evidence = Case::BestKey.margin();
        }
        self.counts[locked.odds() as usize] += 1;
        self.held += locked.size();
        self.locks.push(locked);
    }
}

/// The passwords that the user gave one by one.
pub(crate) fn given<'a>(out: &Proposals<'a>) -> &'a [Vec<u8>] {
    &out.scene.extractor.passes.keys.passwords
}

/// Whether a lock with this reach would be tried at all, and so is worth making.
pub(crate) fn would_try(out: &Proposals, reach: Reach) -> bool {
    reach > Reach::Given || out.is_named() || !given(out).is_empty()
}

/// What to try next on a payload that stays locked.
pub(crate) fn advice(out: &Proposals) -> &'static str {
    match out.scene.extractor {
        own if !own.passes.keys.sources.is_empty() => {
            "none of the passwords opens it, so try another --wordlist or --mask"
        }
        own if own.is_deep() => "try --password, --wordlist or --mask",
        _ => "try --deep, --password, --wordlist or --mask",
    }
}
