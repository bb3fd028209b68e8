//! What comes of checking a ceremony's file.

use super::contributor::Label;
use super::{Beacon, Hash};
use crate::{Error, Result, TestKeys, Verdict};

/// Whether a file holds, and who has contributed to it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[must_use]
pub struct Audit {
    /// Whether it holds.
    pub verdict: Verdict,
    /// Whether its only fault is one that [`TestKeys::Allow`] takes.
    pub is_for_tests: bool,
    /// The contributions that were found to hold, oldest first.
    pub contributions: Vec<Contribution>,
}

/// One step of a ceremony.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Contribution {
    /// What its maker called it. No hash covers this, so anyone can have changed it.
    pub name: String,
    /// What its maker was told, and can look for here.
    pub hash: Hash,
    /// Its beacon, if it is public.
    pub beacon: Option<Beacon>,
}

impl Audit {
    /// `check` lists each contribution that holds, and ends at the first fault.
    pub(super) fn of(check: impl FnOnce(&mut Vec<Contribution>) -> Result<()>) -> Result<Self> {
        let mut contributions = Vec::new();
        let (verdict, is_for_tests) = match check(&mut contributions) {
            Ok(()) => (Verdict::Valid, false),
            Err(Error::Invalid(reason)) => (Verdict::Invalid(reason), false),
            Err(weakness @ Error::TestKey(_)) => (Verdict::Invalid(weakness.to_string()), true),
            Err(error) => return Err(error),
        };
        Ok(Self { verdict, is_for_tests, contributions })
    }
}

/// A beacon's secret is public, so beacons alone leave none.
pub(super) fn judge<'a>(test_keys: TestKeys, labels: impl Iterator<Item = &'a Label>) -> Result<()> {
    let mut labels = labels.peekable();
    match test_keys == TestKeys::Refuse && labels.peek().is_some() && labels.all(|label| label.beacon.is_some()) {
        true => Err(Error::TestKey("each of its contributions is a beacon, whose secret is public".into())),
        false => Ok(()),
    }
}

/// Says which contribution a fault is in, counted from 1.
pub(super) fn in_contribution(number: usize, error: Error) -> Error {
    match error {
        Error::Invalid(fault) => Error::Invalid(format!("contribution {number} is wrong: {fault}")),
        error => error,
    }
}
