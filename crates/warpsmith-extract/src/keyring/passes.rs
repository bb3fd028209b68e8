//! Passes over the user's lists, masks and seeds, and what they have shown.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use warpsmith_keys::{Fit, Host, Lock, Progress, Sieve, Source, search};
use warpsmith_runtime::Stream;

use super::{KeyProgress, Keys};
use crate::{Error, Extractor};

/// A tool that leaves no sign and has no kernel would take days over a mask that steghide's sieve ends in a minute.
const KEYS_FOR_SLOW_TOOLS: u64 = 1 << 24;

/// A lock, for the user's passwords or for the seeds.
#[derive(Clone)]
pub(crate) struct Errand {
    pub lock: Lock,
    pub is_for_seeds: bool,
    /// Whether nothing speaks for the tool, and the user has not named it.
    pub is_long_shot: bool,
}

/// What the passes said of one lock.
#[derive(Clone, Default)]
pub(super) struct Verdict {
    pub fits: Vec<Fit>,
    pub warnings: Vec<String>,
    pub is_incomplete: bool,
    pub used_gpu: bool,
}

/// What an extractor keeps from file to file.
#[derive(Default)]
pub(crate) struct Passes {
    pub keys: Keys,
    /// From [`Extractor::prepare`].
    prepared: Mutex<HashMap<(u128, &'static str, bool), Verdict>>,
    /// Where the watcher stopped the search.
    stopped: OnceLock<String>,
}

impl Errand {
    fn name(&self) -> (u128, &'static str, bool) {
        (self.lock.carrier, self.lock.tool, self.is_for_seeds)
    }
}

impl Passes {
    pub fn new(keys: Keys) -> Self {
        Self { keys, ..Self::default() }
    }

    pub fn are_wanted(&self) -> bool {
        self.keys.has_seeds || !self.keys.sources.is_empty()
    }

    fn prepared(&self) -> MutexGuard<'_, HashMap<(u128, &'static str, bool), Verdict>> {
        self.prepared.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Runs the errands of many files, keeps the verdicts, and says of each whether a key was found.
    pub fn prepare(&self, errands: &[Errand], extractor: &Extractor) -> Result<Vec<bool>, Error> {
        let verdicts = self.run(errands, extractor)?;
        let has_key = verdicts.iter().map(|verdict| !verdict.fits.is_empty()).collect();
        self.prepared().extend(errands.iter().map(Errand::name).zip(verdicts));
        Ok(has_key)
    }

    /// Passwords come first, since a seed alone opens nothing that is encrypted.
    pub(super) fn run(&self, errands: &[Errand], extractor: &Extractor) -> Result<Vec<Verdict>, Error> {
        let mut verdicts: Vec<_> = errands.iter().map(|errand| self.prepared().get(&errand.name()).cloned()).collect();
        for (is_for_seeds, sources) in [(false, &self.keys.sources[..]), (true, &[Source::Seeds])] {
            let is_sure =
                |verdict: &Option<Verdict>| verdict.iter().flat_map(|verdict| &verdict.fits).any(Fit::is_sure);
            let opened = errands.iter().zip(&verdicts).filter(|(_, verdict)| is_sure(verdict));
            let opened: Vec<_> = opened.map(|(errand, _)| errand.lock.carrier).collect();
            let is_due =
                |errand: &Errand| errand.is_for_seeds == is_for_seeds && !opened.contains(&errand.lock.carrier);
            let due: Vec<_> =
                (0..errands.len()).filter(|&index| verdicts[index].is_none() && is_due(&errands[index])).collect();
            let locks: Vec<_> = due.iter().map(|&index| &errands[index].lock).collect();
            let sources = if self.stopped.get().is_some() { &[] } else { sources };
            let outcome = search(&locks, sources, self.keys.shard, &Pass { extractor, errands })?;
            if let Some(progress) = outcome.stopped.as_ref().map(KeyProgress::of) {
                let KeyProgress { task, keys, share, .. } = progress;
                _ = self.stopped.set(format!(
                    "the search for keys was stopped after {keys} keys, at {:.0}% of {task}",
                    100.0 * share
                ));
            }
            for (number, fits) in outcome.fits.into_iter().enumerate() {
                let mut warnings: Vec<_> = outcome.problems.iter().chain(self.stopped.get()).cloned().collect();
                let (is_incomplete, tool) = (!warnings.is_empty(), locks[number].tool);
                warnings.extend(outcome.is_cut_short[number].then(|| {
                    format!("{tool} is tried with only {KEYS_FOR_SLOW_TOOLS} keys of masks, unless --only names it")
                }));
                verdicts[due[number]] = Some(Verdict { fits, warnings, is_incomplete, used_gpu: outcome.used_gpu });
            }
        }
        Ok(verdicts.into_iter().map(Option::unwrap_or_default).collect())
    }
}

struct Pass<'a> {
    extractor: &'a Extractor,
    errands: &'a [Errand],
}

impl Host for Pass<'_> {
    fn streams(&self, on_cpu: Duration) -> Vec<Stream> {
        self.extractor.gpus.for_keys(on_cpu)
    }

    fn falls_back(&self, error: &warpsmith_runtime::Error) -> bool {
        self.extractor.gpus.falls_back(None, error)
    }

    fn most_keys(&self, lock: &Lock) -> u64 {
        let is_long_shot = || self.errands.iter().any(|errand| errand.is_long_shot && errand.lock.tool == lock.tool);
        if matches!(lock.sieve, Sieve::JpHide(_)) && is_long_shot() { KEYS_FOR_SLOW_TOOLS } else { u64::MAX }
    }

    fn progress(&self, progress: &Progress) -> ControlFlow<()> {
        if self.extractor.is_stopped() {
            return ControlFlow::Break(());
        }
        let watcher = self.extractor.passes.keys.watcher.as_ref();
        watcher.map_or(ControlFlow::Continue(()), |watcher| watcher(&KeyProgress::of(progress)))
    }
}
