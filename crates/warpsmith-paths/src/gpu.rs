//! The trie on a GPU. It stays there until the search ends; a level sends back only its counts and its candidates.

use std::time::Duration;

use warpsmith_kernels_paths as kernels;
use warpsmith_kernels_paths::{DIGITS, SELECT_SHARED_BYTES, SELECT_WORDS, THREADS};
use warpsmith_runtime::{Buffer, Device, Event, Launch, Stream};
use warpsmith_types::paths::{ByCount, FAN, Level, Node, Offers, Signature, counter};

use crate::Result;
use crate::input::Input;
use crate::rules::Rules;
use crate::search::{Growth, Trie};

/// Each block of a selection begins by reading a histogram, which this many keys for each thread repay.
const KEYS_PER_THREAD: usize = 4;

pub(crate) struct GpuTrie {
    stream: Stream,
    /// Picks the candidates while the first stream picks the nodes.
    side_stream: Stream,
    nodes_per_launch: usize,
    offers: Buffer<Offers>,
    signatures: Buffer<Signature>,
    signature_bytes: Buffer<u8>,
    by_count: Buffer<ByCount>,
    /// From the root down.
    levels: Vec<Buffer<Node>>,
    /// The bytes of the deepest level.
    texts: Buffer<u8>,
    busy: Duration,
}

/// The keys of a level's children.
struct Children {
    node_keys: Buffer<u64>,
    candidate_keys: Buffer<u64>,
    counters: [u64; counter::COUNT],
}

impl GpuTrie {
    pub fn new(device: &Device, rules: &Rules, input: &Input) -> Result<Self> {
        let (stream, performance) = (device.stream(), &rules.settings.performance);
        Ok(Self {
            side_stream: device.streams().take(performance.cuda_streams).nth(1).unwrap_or_else(|| stream.clone()),
            nodes_per_launch: performance.batch_size.div_ceil(FAN),
            offers: stream.upload(&input.offers)?,
            signatures: stream.upload(&rules.signatures.table)?,
            signature_bytes: stream.upload(&rules.signatures.bytes)?,
            by_count: stream.upload(&rules.by_count)?,
            levels: vec![stream.zeros(1)?],
            texts: stream.alloc(0)?,
            busy: Duration::ZERO,
            stream,
        })
    }

    fn expand(&mut self, level: &Level) -> Result<Children> {
        let (stream, nodes) = (&self.stream, &self.levels[level.length as usize - 1]);
        let (mut node_keys, mut candidate_keys) = (stream.alloc(nodes.len() * FAN)?, stream.alloc(nodes.len() * FAN)?);
        let (mut bids, mut counts) = (stream.zeros(level.signatures as usize + 1)?, stream.zeros(counter::COUNT)?);
        let start = stream.record()?;
        for first in (0..nodes.len()).step_by(self.nodes_per_launch) {
            let launch = Launch::exact(self.nodes_per_launch.min(nodes.len() - first), THREADS);
            let call = kernels::expand(
                *level,
                self.offers.view(),
                self.signatures.view(),
                self.signature_bytes.view(),
                self.by_count.view(),
                first as u32,
                nodes.view(),
                self.texts.view(),
                node_keys.view_mut(),
                candidate_keys.view_mut(),
                bids.view_mut(),
                counts.view_mut(),
            );
            stream.launch(launch.shared_bytes(kernels::expand_shared_bytes(level)), call)?;
        }
        stream.launch(each(bids.len()), kernels::promote(bids.view(), node_keys.view_mut()))?;
        let (end, mut counters) = (stream.record()?, [0; counter::COUNT]);
        stream.read(counts.view(), &mut counters)?;
        self.busy += end.since(&start)?;
        Ok(Children { node_keys, candidate_keys, counters })
    }

    fn grow(&mut self, level: &Level, chosen: &Buffer<u64>) -> Result<()> {
        let (stream, length) = (&self.stream, level.length as usize);
        let (mut nodes, mut texts) = (stream.alloc(chosen.len())?, stream.alloc(chosen.len() * length)?);
        let call = kernels::grow(
            chosen.view(),
            level.length - 1,
            self.by_count.view(),
            self.levels[length - 1].view(),
            self.texts.view(),
            nodes.view_mut(),
            texts.view_mut(),
        );
        stream.launch(each(chosen.len() * kernels::THREADS_PER_NODE), call)?;
        self.levels.push(nodes);
        self.texts = texts;
        Ok(())
    }

    /// The point at which both streams have done what they have been given.
    fn join(&self) -> Result<Event> {
        self.stream.wait(&self.side_stream.record()?)?;
        Ok(self.stream.record()?)
    }
}

impl Trie for GpuTrie {
    fn deepen(&mut self, level: &Level, width: usize, top: usize) -> Result<Growth> {
        let Children { node_keys, candidate_keys, counters } = self.expand(level)?;
        let start = self.stream.record()?;
        let chosen = highest(&self.stream, &node_keys, counters[counter::LIVE], width)?;
        self.grow(level, &chosen)?;
        let candidates = highest(&self.side_stream, &candidate_keys, counters[counter::CANDIDATES], top)?;
        let (end, candidates) = (self.join()?, candidates.to_vec()?);
        self.busy += end.since(&start)?;
        Ok(Growth { counters, candidates })
    }

    fn links(&self) -> Result<Vec<Vec<u32>>> {
        self.levels[1..].iter().map(|nodes| Ok(nodes.to_vec()?.iter().map(|node| node.link).collect())).collect()
    }

    fn busy(&self) -> Option<Duration> {
        Some(self.busy)
    }
}

fn each(threads: usize) -> Launch {
    Launch::exact(threads.div_ceil(THREADS as usize), THREADS)
}

/// The `wanted` highest of the `present` keys that are not 0, in any order.
fn highest(stream: &Stream, keys: &Buffer<u64>, present: u64, wanted: usize) -> Result<Buffer<u64>> {
    let mut chosen = stream.alloc(wanted.min(present as usize))?;
    if chosen.is_empty() {
        return Ok(chosen);
    }
    let launch = Launch::resident(keys.len() / KEYS_PER_THREAD, THREADS).shared_bytes(SELECT_SHARED_BYTES);
    let (mut state, must_choose) = (stream.zeros(SELECT_WORDS)?, present as usize > wanted);
    if must_choose {
        for pass in 0..DIGITS {
            stream.launch(launch, kernels::count_digits(keys.view(), wanted as u32, pass, state.view_mut()))?;
        }
    }
    stream.launch(launch, kernels::gather(keys.view(), must_choose.into(), state.view_mut(), chosen.view_mut()))?;
    Ok(chosen)
}
