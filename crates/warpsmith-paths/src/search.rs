//! The search, level by level, on either back end.

use std::cmp::Reverse;
use std::time::{Duration, Instant};

use warpsmith_kernels_paths::key;
use warpsmith_runtime::Device;
use warpsmith_types::paths::{FAN, Level, MAX_INPUT, MAX_WIDTH, Node, counter};

use crate::cpu::CpuTrie;
use crate::gpu::GpuTrie;
use crate::input::Input;
use crate::rules::Rules;
use crate::{Assessment, Candidate, Error, Limit, Metrics, Outcome, Result, Settings, Signatures, count};

/// A search that is set up, and can be run on any number of inputs.
#[derive(Clone, Debug)]
pub struct Search {
    rules: Rules,
    device: Option<Device>,
}

/// A trie of prefixes that starts as its root.
pub(crate) trait Trie {
    /// Judges the children of the deepest level, and makes a new level of the `width` best that can go on.
    fn deepen(&mut self, level: &Level, width: usize, top: usize) -> Result<Growth>;

    /// The [`Node::link`] of each node, for each level under the root.
    fn links(&self) -> Result<Vec<Vec<u32>>>;

    /// For how long a GPU has had work.
    fn busy(&self) -> Option<Duration>;
}

/// What came of one level's children.
pub(crate) struct Growth {
    pub counters: [u64; counter::COUNT],
    /// The keys of the `top` best candidates, in any order.
    pub candidates: Vec<u64>,
}

/// How far a search has come.
#[derive(Default)]
struct Progress {
    /// The rules of each level so far.
    levels: Vec<Level>,
    /// The best candidates, each as its length and key.
    best: Vec<(usize, u64)>,
    tightest: Option<(usize, u64)>,
    cut_short: Vec<Limit>,
    /// The length at which a prefix was first dropped.
    first_loss: Option<usize>,
    metrics: Metrics,
}

impl Search {
    /// A search on the CPU.
    ///
    /// # Errors
    /// If a setting is out of its range.
    pub fn new(settings: Settings, signatures: Signatures) -> Result<Self> {
        settings.check()?;
        Ok(Self { rules: Rules::new(settings, signatures), device: None })
    }

    /// The same search on a GPU.
    #[must_use]
    pub fn on(self, device: Device) -> Self {
        Self { device: Some(device), ..self }
    }

    /// Scores one string as the search would, if its length is from 1 to `limits.max_bytes`.
    pub fn assess(&self, bytes: &[u8]) -> Option<Assessment> {
        let is_spellable = (1..=self.rules.settings.limits.max_bytes).contains(&bytes.len());
        is_spellable.then(|| self.rules.assess(&self.rules.level(bytes.len(), 0), bytes).0)
    }

    /// Searches the paths through `input`.
    ///
    /// # Errors
    /// If the input is too long, or the GPU fails.
    pub fn run(&self, input: &[u8]) -> Result<Outcome> {
        if input.len() > MAX_INPUT {
            return Err(Error::InputTooLong(input.len()));
        }
        let started = Instant::now();
        let input = Input::new(input, self.rules.settings.bit_pruning.mask());
        let mut trie: Box<dyn Trie> = match &self.device {
            Some(device) => Box::new(GpuTrie::new(device, &self.rules, &input)?),
            None => Box::new(CpuTrie::new(&self.rules, &input)?),
        };
        let mut progress = self.descend(&mut *trie, input.bytes.len(), started)?;

        let links = trie.links()?;
        progress.count_paths(&input, &links);
        let Progress { levels, best, tightest, cut_short, mut metrics, .. } = progress;
        let describe = |(length, key): (usize, u64)| {
            self.describe(&input, &levels[length - 1], spell(&links[..length - 1], key::index(key)))
        };
        let (candidates, tightest) = (best.into_iter().map(describe).collect(), tightest.map(describe));
        metrics.wall_seconds = started.elapsed().as_secs_f64();
        metrics.gpu_busy_share = trie.busy().map(|busy| busy.as_secs_f64() / metrics.wall_seconds);
        Ok(Outcome { candidates, tightest, cut_short, metrics })
    }

    fn descend(&self, trie: &mut dyn Trie, input_bytes: usize, started: Instant) -> Result<Progress> {
        let Settings { limits, memoization, output, .. } = &self.rules.settings;
        let (depth, top) = (limits.max_bytes.min(input_bytes.div_ceil(8)), output.top_n_results);
        let mut room = memoization.max_entries.min(memoization.max_cache_size_mb * ((1 << 20) / size_of::<Node>()));
        let (mut progress, mut best_score) = (Progress::default(), 0);
        for length in 1..=depth {
            let least_key = progress.best.get(top - 1).map_or(0, |(_, key)| key::merit(*key));
            let level = Level { least_key, input_bytes: input_bytes as u32, ..self.rules.level(length, best_score) };
            // The room that is left is shared evenly between the levels that are left.
            let (width, limit) = if length == depth {
                (0, Limit::Length)
            } else if limits.seconds.is_some_and(|seconds| started.elapsed().as_secs_f64() >= seconds) {
                (0, Limit::Time)
            } else {
                (room.div_ceil(depth - length).min(MAX_WIDTH), Limit::Nodes)
            };
            let growth = trie.deepen(&level, width, top)?;
            let kept = width.min(growth.counters[counter::LIVE] as usize);
            best_score = best_score.max(growth.counters[counter::BEST_SCORE] as u32);
            progress.record(level, &growth, kept, limit);
            progress.best.truncate(top);
            room -= kept;
            if kept == 0 {
                break;
            }
        }
        Ok(progress)
    }

    fn describe(&self, input: &Input, level: &Level, bytes: Vec<u8>) -> Candidate {
        let (assessment, verdict) = self.rules.assess(level, &bytes);
        let path = input.first_path(&bytes);
        let chance_log10 = count::log10_chance(input.bytes.len(), input.mask.count_ones(), path.len());
        let path = if self.rules.settings.output.include_paths { path } else { Vec::new() };
        let (partial, chance) = (verdict.is_partial(level), 10f64.powf(chance_log10));
        Candidate { bytes, assessment, partial, chance, chance_log10, path }
    }
}

impl Progress {
    /// Adds a level of which `kept` children go on. Any other that could have is lost to `limit`.
    fn record(&mut self, level: Level, growth: &Growth, kept: usize, limit: Limit) {
        let (length, count) = (level.length as usize, |counter: usize| growth.counters[counter]);
        self.levels.push(level);
        self.best.extend(growth.candidates.iter().map(|key| (length, *key)));
        let rank = |&(length, key): &(usize, u64)| Reverse((key::merit(key), length, key));
        self.best.sort_unstable_by_key(rank);
        let tightest = Some((length, count(counter::TIGHTEST))).filter(|(_, key)| *key != 0);
        self.tightest = self.tightest.into_iter().chain(tightest).min_by_key(rank);

        let (metrics, dropped) = (&mut self.metrics, count(counter::LIVE) - kept as u64);
        metrics.prefixes_evaluated += count(counter::EVALUATED);
        for (stage, stopped) in metrics.prefixes_stopped.iter_mut().enumerate() {
            *stopped += count(counter::STOPPED + stage);
        }
        metrics.prefixes_dropped += dropped;
        metrics.trie_nodes += kept as u64;
        metrics.depth_bytes = length;
        metrics.effective_branching_factor =
            (metrics.trie_nodes + metrics.prefixes_dropped) as f64 / (metrics.trie_nodes + 1) as f64;
        if dropped > 0 {
            self.first_loss.get_or_insert(length);
            if !self.cut_short.contains(&limit) {
                self.cut_short.push(limit);
            }
        }
    }

    fn count_paths(&mut self, input: &Input, links: &[Vec<u32>]) {
        let (metrics, paths) =
            (&mut self.metrics, |bits| count::paths(input.bytes.len(), input.mask.count_ones(), bits));
        metrics.paths_total = paths(usize::MAX);
        metrics.paths_covered = paths(self.first_loss.map_or(usize::MAX, |length| 8 * length));
        if let Some(total) = metrics.paths_total.exact {
            let evaluated = count::evaluated(input, links);
            metrics.paths_evaluated = Some(evaluated.into());
            metrics.paths_pruned = self.first_loss.is_none().then(|| (total - evaluated).into());
            metrics.paths_covered = evaluated.max(metrics.paths_covered.exact.unwrap_or(0)).into();
        }
    }
}

/// The bytes of a child of the last level in `links`.
fn spell(links: &[Vec<u32>], mut link: u32) -> Vec<u8> {
    let mut bytes = vec![link as u8];
    for level in links.iter().rev() {
        link = level[link as usize / FAN];
        bytes.push(link as u8);
    }
    bytes.reverse();
    bytes
}
