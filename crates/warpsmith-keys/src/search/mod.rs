//! Tries keys on many locks at once.
//!
//! Locks whose keys cost about the same share a pass over the keys, and the cheapest go first, so a slow tool never
//! holds up a quick one. The result is the same on every back end and for every size of batch.

mod cpu;
mod gpu;
mod lanes;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashSet};
use std::ops::ControlFlow;
use std::path::Path;
use std::time::{Duration, Instant};

use rayon::prelude::*;
use warpsmith_runtime::Stream;

use crate::source::{Batch, Feed};
use crate::{Fit, Lock, Shard, Source};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    List(String),
    #[error(transparent)]
    Device(#[from] warpsmith_runtime::Error),
}

impl Error {
    pub(crate) fn list(path: &Path, error: &std::io::Error) -> Self {
        Self::List(format!("cannot read the wordlist {}: {error}", path.display()))
    }
}

/// What a search asks of its caller.
pub trait Host {
    /// A stream on each GPU that is to share a pass which would take the CPU this long, or none if the CPU is to do it.
    fn streams(&self, on_cpu: Duration) -> Vec<Stream>;

    /// Whether the CPU takes over from a GPU that has failed.
    fn falls_back(&self, _error: &warpsmith_runtime::Error) -> bool {
        false
    }

    /// The most keys of masks and of given words that a lock is tried with.
    fn most_keys(&self, _lock: &Lock) -> u64 {
        u64::MAX
    }

    /// Whether the keys of lists count against that too.
    fn limits_lists(&self) -> bool {
        false
    }

    /// Hears of each batch, and may stop the search.
    fn progress(&self, _progress: &Progress) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }
}

/// How far one pass over one source has come.
#[derive(Clone, Debug)]
pub struct Progress<'a> {
    pub tools: Vec<&'static str>,
    pub source: &'a Source,
    pub keys: u64,
    /// From 0 to 1.
    pub share: f64,
    pub elapsed: Duration,
}

#[derive(Clone, Debug, Default)]
pub struct Outcome<'a> {
    /// For each lock: the sure keys in the order in which they came, or else the best of the others.
    pub fits: Vec<Vec<Fit>>,
    /// For each lock, whether [`Host::most_keys`] kept keys from it.
    pub is_cut_short: Vec<bool>,
    /// Where the host stopped the search.
    pub stopped: Option<Progress<'a>>,
    /// Why a list could not be read to its end.
    pub problems: Vec<String>,
    pub keys: u64,
    pub used_gpu: bool,
}

/// A key's place in its batch, and the lock that it may open.
type Survivors = Vec<(usize, usize)>;

/// # Errors
/// If the GPU fails.
pub fn search<'a>(locks: &[&Lock], sources: &'a [Source], shard: Shard, host: &dyn Host) -> Result<Outcome<'a>, Error> {
    let mut stages: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    for (index, lock) in locks.iter().enumerate() {
        stages.entry((lock.sieve.nanoseconds().max(1).ilog10(), !lock.sieve.has_kernel())).or_default().push(index);
    }
    let (fits, is_cut_short) = (vec![Vec::new(); locks.len()], vec![false; locks.len()]);
    let outcome = Outcome { fits, is_cut_short, ..Outcome::default() };
    let mut search = Search { locks, shard, host, outcome, opened: HashSet::new() };
    for stage in stages.into_values() {
        let mut tried = Tried::default();
        for source in sources {
            match search.outcome.stopped.is_none().then(|| search.pass(stage.clone(), source, &mut tried)) {
                Some(Err(Error::List(problem))) => search.outcome.problems.push(problem),
                outcome => outcome.unwrap_or(Ok(()))?,
            }
        }
    }
    Ok(search.outcome)
}

struct Search<'a, 's> {
    locks: &'s [&'s Lock],
    shard: Shard,
    host: &'s dyn Host,
    outcome: Outcome<'a>,
    /// The carriers in which something has been found.
    opened: HashSet<u128>,
}

/// What a stage has been through.
#[derive(Default)]
struct Tried {
    places: u64,
    /// Those that [`Host::most_keys`] counts.
    limited: u64,
}

impl<'a> Search<'a, '_> {
    /// Batches take about this long, which keeps a GPU busy and still answers Ctrl-C at once.
    const BATCH: Duration = Duration::from_millis(100);

    fn is_shut(&self, index: usize) -> bool {
        let (lock, sure) = (self.locks[index], self.outcome.fits[index].iter().filter(|fit| fit.is_sure()).count());
        if sure == 0 { !self.opened.contains(&lock.carrier) } else { sure < lock.payloads }
    }

    fn pass(&mut self, mut shut: Vec<usize>, source: &'a Source, tried: &mut Tried) -> Result<(), Error> {
        shut.retain(|&index| self.is_shut(index));
        let Some(&first) = shut.first() else { return Ok(()) };
        let (mut feed, started) = (Feed::open(source, self.shard)?, Instant::now());
        let cost: u64 = shut.iter().map(|&index| self.locks[index].sieve.nanoseconds()).sum();
        let threads = rayon::current_num_threads() as u64;
        let suits_gpu = self.locks[first].sieve.has_kernel() && gpu::takes(source);
        let on_cpu = Duration::from_nanos((feed.keys() / threads).saturating_mul(cost));
        let streams = if suits_gpu { self.host.streams(on_cpu) } else { Vec::new() };
        let mut gpus: Vec<_> = streams.into_iter().map(gpu::Sieves::new).collect();
        let mut size = if gpus.is_empty() { threads * (1_000_000 / cost).max(1) } else { 1 << 14 };
        let mut progress = Progress { tools: Vec::new(), source, keys: 0, share: 0.0, elapsed: Duration::ZERO };
        let is_limited = match source.base() {
            Source::List(_) => self.host.limits_lists(),
            base => !matches!(base, Source::Seeds),
        };
        loop {
            let left = |index: usize| match is_limited {
                true => self.host.most_keys(self.locks[index]).saturating_sub(tried.limited),
                false => u64::MAX,
            };
            let (going_on, spent): (Vec<_>, Vec<_>) =
                shut.iter().filter(|&&index| self.is_shut(index)).partition(|&&index| left(index) > 0);
            let most = going_on.iter().map(|&index| left(index)).min();
            spent.iter().for_each(|&index| self.outcome.is_cut_short[index] |= feed.position() < feed.keys());
            shut = going_on;
            let (Some(most), batch_started) = (most, Instant::now()) else { return Ok(()) };
            let Some(batch) = feed.next(size.min(most))? else { return Ok(()) };

            let locks: Vec<_> = shut.iter().map(|&index| (index, self.locks[index])).collect();
            let by_gpu = match (!gpus.is_empty()).then(|| gpu::sieve(&mut gpus, batch, &locks)).transpose() {
                Err(error) if self.host.falls_back(&error) => {
                    gpus.clear();
                    None
                }
                by_gpu => by_gpu?,
            };
            self.outcome.used_gpu |= by_gpu.is_some();
            let (keys, survivors) = by_gpu.unwrap_or_else(|| cpu::sieve(batch, &locks));
            self.confirm(batch, survivors, tried.places);
            tried.places += batch.places() as u64;
            tried.limited += if is_limited { keys } else { 0 };
            self.outcome.keys += keys;

            size = match batch_started.elapsed() {
                time if time < Self::BATCH / 4 => size.saturating_mul(4).min(1 << 30),
                time if time > Self::BATCH * 2 => (size / 2).max(threads),
                _ => size,
            };
            let mut tools: Vec<_> = locks.iter().map(|(_, lock)| lock.tool).collect();
            tools.sort_unstable();
            tools.dedup();
            let share = feed.share().max(if is_limited {
                1.0 / (1.0 + most.saturating_sub(keys) as f64 / feed.position() as f64)
            } else {
                0.0
            });
            progress = Progress { tools, keys: progress.keys + keys, share, elapsed: started.elapsed(), source };
            if self.host.progress(&progress).is_break() {
                self.outcome.stopped = Some(progress);
                return Ok(());
            }
        }
    }

    /// The nth key pays log₂ n bits, so all of them together are hardly likelier to pass by chance than the first.
    fn confirm(&mut self, batch: Batch, mut survivors: Survivors, before: u64) {
        survivors.sort_unstable();
        survivors.dedup();
        let (locks, shards) = (self.locks, f64::from(self.shard.count));
        let weigh = |(place, index): (usize, usize)| {
            let key = batch.key(place);
            let evidence = (locks[index].confirm)(&key)? - ((before + place as u64 + 1) as f64 * shards).log2();
            (evidence >= locks[index].least_evidence).then_some((index, Fit { key, evidence }))
        };
        for (index, fit) in survivors.into_par_iter().filter_map(weigh).collect::<Vec<_>>() {
            let fits = &self.outcome.fits[index];
            let is_better = fit.is_sure() || fits.iter().all(|other| other.evidence < fit.evidence);
            if self.is_shut(index) && is_better && fits.iter().all(|other| other.key != fit.key) {
                self.opened.extend(fit.is_sure().then_some(locks[index].carrier));
                self.outcome.fits[index].retain(Fit::is_sure);
                self.outcome.fits[index].push(fit);
            }
        }
    }
}
