//! The trie on the CPU. Threads share a level's nodes, and each keeps only the keys that can still be chosen.

use std::cmp::Reverse;
use std::num::NonZero;
use std::time::Duration;

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use warpsmith_kernels_paths::heuristics::append;
use warpsmith_kernels_paths::judge::{Parent, judge};
use warpsmith_kernels_paths::{bits_needed, key, step};
use warpsmith_types::paths::{FAN, Level, NOWHERE, Node, Offers, counter};

use crate::input::Input;
use crate::rules::Rules;
use crate::search::{Growth, Trie};
use crate::{Error, Result};

/// Fewer nodes than this are not worth handing to another thread.
const LEAST_SHARE: usize = 16;

pub(crate) struct CpuTrie<'a> {
    /// `None` for rayon's current pool.
    pool: Option<ThreadPool>,
    rules: &'a Rules,
    offers: &'a [Offers],
    /// The deepest level, and its bytes.
    nodes: Vec<Node>,
    texts: Vec<u8>,
    links: Vec<Vec<u32>>,
}

impl<'a> CpuTrie<'a> {
    pub fn new(rules: &'a Rules, input: &'a Input) -> Result<Self> {
        let workers = NonZero::new(rules.settings.performance.max_parallel_workers).map(NonZero::get);
        let pool = workers
            .filter(|workers| *workers < rayon::current_num_threads())
            .map(|workers| ThreadPoolBuilder::new().num_threads(workers).build())
            .transpose()
            .map_err(|error| Error::Threads(error.to_string()))?;
        Ok(Self { pool, rules, offers: &input.offers, nodes: vec![Node::default()], texts: vec![], links: vec![] })
    }

    fn text(&self, level: &Level, node: usize) -> &[u8] {
        let length = level.length as usize - 1;
        &self.texts[node * length..][..length]
    }

    fn expand_all(&self, level: &Level, width: usize, top: usize) -> Harvest {
        let empty = || Harvest::new(level, width, top);
        let share = (self.nodes.len() / (4 * rayon::current_num_threads())).max(LEAST_SHARE);
        let expand = |mut harvest, node| {
            self.expand(level, node, &mut harvest);
            harvest
        };
        let harvests = (0..self.nodes.len()).into_par_iter().with_min_len(share).fold(empty, expand);
        harvests.reduce_with(Harvest::merge).unwrap_or_else(empty)
    }

    fn expand(&self, level: &Level, parent_index: usize, harvest: &mut Harvest) {
        let (node, text) = (self.nodes[parent_index], self.text(level, parent_index));
        let mut seen = [0u16; FAN];
        text.iter().for_each(|byte| seen[usize::from(*byte)] += 1);
        let leads: Vec<_> = self.rules.leads(text).collect();
        let parent = Parent { node, text, leads: &leads[..], lead_count: leads.len() as u32 };

        // Where each string of up to eight more bits ends, as a binary heap.
        let mut ends = [node.end; 2 * FAN];
        for place in 2..2 * FAN {
            ends[place] = step(self.offers, ends[place / 2], place as u32 % 2);
        }

        let (dictionary, by_count) = (self.rules.signatures.dictionary(), &self.rules.by_count[..]);
        for byte in 0..=u8::MAX {
            let leaf = FAN + usize::from(byte);
            let padded_end = ends[leaf >> (8 - bits_needed(byte))];
            if padded_end == NOWHERE {
                continue;
            }
            let index = (parent_index * FAN) as u32 + u32::from(byte);
            let verdict = judge(level, dictionary, by_count, &parent, byte, seen[usize::from(byte)].into());
            let counters = &mut harvest.counters;
            counters[counter::EVALUATED] += 1;
            counters[counter::BEST_SCORE] = counters[counter::BEST_SCORE].max(verdict.score.into());
            counters[counter::TIGHTEST] =
                counters[counter::TIGHTEST].max(verdict.tightness_key(level, index, padded_end));
            if verdict.stopped != 0 {
                counters[counter::STOPPED + verdict.stopped as usize - 1] += 1;
            }
            harvest.candidates.offer(verdict.candidate_key(level, index, padded_end));
            let node_key = verdict.node_key(level, index, ends[leaf]);
            if node_key != 0 {
                counters[counter::LIVE] += 1;
                harvest.nodes.offer(node_key);
                let leader = &mut harvest.leaders[verdict.matched.lane as usize];
                *leader = (key::bid(node_key), node_key).max(*leader);
            }
        }
    }

    fn grow(&mut self, level: &Level, chosen: &[u64]) {
        let (mut nodes, mut texts) = (Vec::with_capacity(chosen.len()), Vec::new());
        for &child in chosen {
            let link = key::index(child);
            let (parent, byte) = (link as usize / FAN, link as u8);
            let text = self.text(level, parent);
            let seen = text.iter().map(|earlier| u32::from(*earlier == byte)).sum();
            let sums = append(self.nodes[parent], byte, seen, &self.rules.by_count[..]);
            nodes.push(Node { link, end: key::end(child), ..sums });
            texts.extend_from_slice(text);
            texts.push(byte);
        }
        self.links.push(nodes.iter().map(|node| node.link).collect());
        (self.nodes, self.texts) = (nodes, texts);
    }
}

impl Trie for CpuTrie<'_> {
    fn deepen(&mut self, level: &Level, width: usize, top: usize) -> Result<Growth> {
        let expand = || self.expand_all(level, width, top);
        let Harvest { counters, nodes, candidates, leaders } =
            self.pool.as_ref().map_or_else(expand, |pool| pool.install(expand));

        // A leader may be among the best as well, and then its higher key is the one that stays.
        let mut keys = nodes.finish();
        keys.extend(leaders.iter().filter(|(_, key)| *key != 0).map(|(_, key)| key::leader(*key)));
        keys.sort_unstable_by_key(|key| (key::index(*key), Reverse(*key)));
        keys.dedup_by_key(|key| key::index(*key));
        let mut chosen = Highest { keys, wanted: width, floor: 0 }.finish();
        chosen.sort_unstable_by_key(|key| key::index(*key));
        self.grow(level, &chosen);
        Ok(Growth { counters, candidates: candidates.finish() })
    }

    fn links(&self) -> Result<Vec<Vec<u32>>> {
        Ok(self.links.clone())
    }

    fn busy(&self) -> Option<Duration> {
        None
    }
}

/// What came of the children of some nodes.
struct Harvest {
    counters: [u64; counter::COUNT],
    nodes: Highest,
    candidates: Highest,
    /// The highest bid in each lane, with the bidder's key.
    leaders: Vec<(u64, u64)>,
}

impl Harvest {
    fn new(level: &Level, width: usize, top: usize) -> Self {
        let highest = |wanted| Highest { keys: Vec::new(), wanted, floor: if wanted == 0 { u64::MAX } else { 0 } };
        let leaders = vec![(0, 0); level.signatures as usize + 1];
        Self { counters: [0; counter::COUNT], nodes: highest(width), candidates: highest(top), leaders }
    }

    fn merge(mut self, other: Self) -> Self {
        for (index, (own, other)) in self.counters.iter_mut().zip(other.counters).enumerate() {
            *own = if index >= counter::BEST_SCORE { other.max(*own) } else { *own + other };
        }
        other.nodes.keys.into_iter().for_each(|key| self.nodes.offer(key));
        other.candidates.keys.into_iter().for_each(|key| self.candidates.offer(key));
        self.leaders.iter_mut().zip(other.leaders).for_each(|(own, other)| *own = other.max(*own));
        self
    }
}

/// The `wanted` highest keys on offer.
struct Highest {
    keys: Vec<u64>,
    wanted: usize,
    /// A key that is no higher than this is out.
    floor: u64,
}

impl Highest {
    #[inline]
    fn offer(&mut self, key: u64) {
        if key > self.floor {
            self.keys.push(key);
            if self.keys.len() > 2 * self.wanted {
                self.trim();
            }
        }
    }

    fn trim(&mut self) {
        if self.keys.len() > self.wanted {
            self.floor = *self.keys.select_nth_unstable_by_key(self.wanted, |key| Reverse(*key)).1;
            self.keys.truncate(self.wanted);
        }
    }

    fn finish(mut self) -> Vec<u64> {
        self.trim();
        self.keys
    }
}
