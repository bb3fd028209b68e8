//! Passes over the user's lists, masks and seeds, and what they have shown.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use warpsmith_keys::{Fit, Host, Lock, Progress, Sieve, Source, search};
use warpsmith_runtime::Stream;

use super::{KeyProgress, Keys};
use crate::Error;
use crate::search::Scene;

/// A tool that leaves no sign and has no kernel would take days over a mask that steghide's sieve ends in a minute.
const KEYS_FOR_SLOW_TOOLS: u64 = 1 << 24;

/// A lock, for the user's passwords or for the seeds.
#[derive(Clone)]
pub(crate) struct PendingLock {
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

impl PendingLock {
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

    /// Tries the locks of many files, keeps the verdicts, and says of each whether a key was found.
    pub fn prepare(&self, pending: &[PendingLock], scene: Scene) -> Result<Vec<bool>, Error> {
        let verdicts = self.run(pending, scene)?;
        let has_key = verdicts.iter().map(|verdict| !verdict.fits.is_empty()).collect();
        self.prepared().extend(pending.iter().map(PendingLock::name).zip(verdicts));
        Ok(has_key)
    }

    /// Passwords come first, since a seed alone opens nothing that is encrypted.
    pub(super) fn run(&self, pending: &[PendingLock], scene: Scene) -> Result<Vec<Verdict>, Error> {
        let mut verdicts: Vec<_> = pending.iter().map(|own| self.prepared().get(&own.name()).cloned()).collect();
        let ruled = self.keys.ruled_sources();
        for (is_for_seeds, sources) in [(false, &ruled[..]), (true, &[Source::Seeds])] {
            let is_sure =
                |verdict: &Option<Verdict>| verdict.iter().flat_map(|verdict| &verdict.fits).any(Fit::is_sure);
            let opened = pending.iter().zip(&verdicts).filter(|(_, verdict)| is_sure(verdict));
            let opened: Vec<_> = opened.map(|(own, _)| own.lock.carrier).collect();
            let is_due = |own: &PendingLock| own.is_for_seeds == is_for_seeds && !opened.contains(&own.lock.carrier);
            let due: Vec<_> =
                (0..pending.len()).filter(|&index| verdicts[index].is_none() && is_due(&pending[index])).collect();
            let locks: Vec<_> = due.iter().map(|&index| &pending[index].lock).collect();
            let sources = if self.stopped.get().is_some() { &[] } else { sources };
            let outcome = search(&locks, sources, self.keys.shard, &Pass { scene, pending })?;
            let stopped =
                outcome.stopped.as_ref().map(KeyProgress::of).map(|KeyProgress { task, keys, share, .. }| {
                    format!("the search for keys was stopped after {keys} keys, at {:.0}% of {task}", 100.0 * share)
                });
            // The next file has its own time.
            stopped.iter().filter(|_| !scene.is_out_of_time()).for_each(|own| _ = self.stopped.set(own.clone()));
            let stopped = stopped.as_ref().or(self.stopped.get());
            for (number, fits) in outcome.fits.into_iter().enumerate() {
                let mut warnings: Vec<_> = outcome.problems.iter().chain(stopped).cloned().collect();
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
    scene: Scene<'a>,
    pending: &'a [PendingLock],
}

impl Host for Pass<'_> {
    fn streams(&self, on_cpu: Duration) -> Vec<Stream> {
        self.scene.extractor.gpus.for_keys(on_cpu)
    }

    fn falls_back(&self, error: &warpsmith_runtime::Error) -> bool {
        self.scene.extractor.gpus.falls_back(None, error)
    }

    fn most_keys(&self, lock: &Lock) -> u64 {
        let is_long_shot = || self.pending.iter().any(|own| own.is_long_shot && own.lock.tool == lock.tool);
        if matches!(lock.sieve, Sieve::JpHide(_)) && is_long_shot() { KEYS_FOR_SLOW_TOOLS } else { u64::MAX }
    }

    fn progress(&self, progress: &Progress) -> ControlFlow<()> {
        if self.scene.is_stopped() {
            return ControlFlow::Break(());
        }
        let watcher = self.scene.extractor.passes.keys.watcher.as_ref();
        watcher.map_or(ControlFlow::Continue(()), |watcher| watcher(&KeyProgress::of(progress)))
    }
}
