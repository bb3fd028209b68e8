//! The sweep on a GPU: the source is uploaded once and stays for the sift, and only hits come back.

use warpsmith_kernels_sweep::{Tiling, line_up, scan};
use warpsmith_runtime::{Buffer, Launch, Result, Stream, Workload};
use warpsmith_types::sweep::{self, Hit, Pattern};

use super::plan::Lineup;
use super::{Gpu, Plan, Progress, Rules, Sink};

/// How much is held on the device at once.
#[derive(Clone, Copy, Debug)]
pub struct Capacity {
    /// Slots of lined-up samples, unless one sequence has more.
    pub slots: u32,
    /// Room for hits at first.
    pub hits: usize,
    /// What that room may grow to, unless one stream has more. Beyond it, fewer streams are scanned at once.
    pub most_hits: usize,
}

impl Default for Capacity {
    fn default() -> Self {
        Self { slots: 1 << 25, hits: 1 << 17, most_hits: 1 << 23 }
    }
}

/// A source in a GPU's memory.
pub(crate) struct Resident<'a> {
    pub(super) gpu: Gpu<'a>,
    pub(super) carrier: Buffer<u8>,
    pub(super) primes: Buffer<u32>,
}

impl<'a> Resident<'a> {
    pub(super) fn new(gpu: Gpu<'a>, plan: &Plan) -> Result<Self> {
        Self::of_bytes(gpu, plan.source.bytes, &plan.outline.primes)
    }

    pub(super) fn of_bytes(gpu: Gpu<'a>, carrier: &[u8], primes: &[u32]) -> Result<Self> {
        Ok(Self { gpu, carrier: gpu.stream.upload_roomy(carrier)?, primes: gpu.stream.upload_roomy(primes)? })
    }

    pub(super) fn sweep(&self, sequences: &[Lineup], rules: &Rules, progress: Progress, sink: Sink) -> Result<()> {
        let Gpu { stream, capacity, sharing } = self.gpu;
        let lane = sharing.map(|sharing| sharing.lane(stream.device()));
        let (stream, batches) = (lane.as_ref().map_or(stream, |(own, _)| own), batches(sequences, capacity.slots));
        let most_slots = batches.iter().map(|batch| batch.iter().map(Lineup::slots).sum::<u32>()).max().unwrap_or(0);
        let mut sweep = Sweep {
            stream,
            capacity,
            carrier: &self.carrier,
            primes: &self.primes,
            tables: stream.upload(bytemuck::cast_slice(std::slice::from_ref(&*rules.tables)))?,
            patterns: stream.upload(&rules.patterns)?,
            // Few sizes, so that the pool reuses them from file to file.
            slots: stream.alloc(most_slots.next_power_of_two().min(capacity.slots).max(most_slots) as usize)?,
            hits: stream.alloc(capacity.hits)?,
            downloaded: Vec::new(),
        };
        for batch in batches {
            let mut streams = sweep.line_up(batch)?;
            sweep.scan(&mut streams, sink)?;
            if progress(batch.iter().map(Lineup::bits).sum()).is_break() {
                break;
            }
        }
        // The next sweep may have the lane, and this one's memory, while the last hits are sorted.
        let mut last = std::mem::take(&mut sweep.downloaded);
        drop(sweep);
        drop(lane);
        last.sort_unstable();
        sink(last);
        Ok(())
    }
}

/// Runs of sequences that together have at most `slots` slots, or that are one sequence.
fn batches(sequences: &[Lineup], slots: u32) -> Vec<&[Lineup]> {
    let mut total = None;
    let fits = |last: &Lineup, next: &Lineup| {
        total = Some(total.unwrap_or(last.slots()) + next.slots()).filter(|total| *total <= slots);
        total.is_some()
    };
    sequences.chunk_by(fits).collect()
}

struct Sweep<'a> {
    stream: &'a Stream,
    capacity: Capacity,
    carrier: &'a Buffer<u8>,
    primes: &'a Buffer<u32>,
    tables: Buffer<u64>,
    patterns: Buffer<Pattern>,
    slots: Buffer<u64>,
    hits: Buffer<Hit>,
    /// The last scan's hits, which are handed over while the next one runs.
    downloaded: Vec<Hit>,
}

impl Sweep<'_> {
    /// Fills the slots with a batch's samples, and returns the streams that can now be scanned.
    fn line_up(&mut self, batch: &[Lineup]) -> Result<Vec<sweep::Stream>> {
        let (mut sequences, mut streams, mut first_slot) = (Vec::new(), Vec::new(), 0);
        for lineup in batch {
            sequences.push(sweep::CutSequence {
                sequence: sweep::Sequence { first_slot, ..lineup.cut.sequence },
                ..lineup.cut
            });
            streams.extend(lineup.streams.iter().map(|stream| sweep::Stream { first_slot, ..*stream }));
            first_slot += lineup.slots();
        }
        let tuning = self.stream.device().tuning(Workload::Streaming);
        let blocks = first_slot.div_ceil(tuning.block_threads * tuning.items_per_thread);
        let (sequences, slots) =
            (self.stream.upload_roomy(&sequences)?, self.slots.view_mut().range(0..first_slot as usize));
        let call = line_up(self.carrier.view(), self.primes.view(), sequences.view(), tuning.items_per_thread, slots);
        self.stream.launch(Launch::exact(blocks as usize, tuning.block_threads), call)?;
        Ok(streams)
    }

    /// Hands every hit to the sink. A queue that turns out too small is never a loss, only a second run.
    fn scan(&mut self, streams: &mut [sweep::Stream], sink: Sink) -> Result<()> {
        let found = self.count_hits(streams, sink)?;
        if found > self.hits.len() {
            if found > self.capacity.most_hits && streams.len() > 1 {
                let (first, second) = streams.split_at_mut(streams.len() / 2);
                return self.scan(first, sink).and_then(|()| self.scan(second, sink));
            }
            self.hits = self.stream.alloc(found.next_power_of_two())?;
            self.count_hits(streams, sink)?;
        }
        self.downloaded = self.stream.download(self.hits.view().range(0..found))?;
        Ok(())
    }

    fn hand_over(&mut self, sink: Sink) {
        self.downloaded.sort_unstable();
        sink(std::mem::take(&mut self.downloaded));
    }

    /// Scans the streams, storing as many hits as there is room for.
    fn count_hits(&mut self, streams: &mut [sweep::Stream], sink: Sink) -> Result<usize> {
        let tuning = self.stream.device().tuning(Workload::SharedTable);
        let threads = tuning.block_threads;
        let tilings = (1..=tuning.items_per_thread.min(Tiling::MOST_STEPS)).rev().map(|steps| Tiling { steps });
        let tiling = { tilings }
            .find(|tiling| tiling.shared_bytes(threads) <= tuning.shared_bytes)
            .unwrap_or(Tiling { steps: 1 });

        let mut tiles = 0;
        for stream in &mut *streams {
            stream.first_tile = tiles;
            tiles += tiling.tiles(stream.bits);
        }
        let (streams, mut found) = (self.stream.upload_roomy(streams)?, self.stream.zeros(1)?);
        let (tables, patterns, hits) = (self.tables.view(), self.patterns.view(), self.hits.view_mut());
        let call = scan(self.slots.view(), streams.view(), tiling, tiles, tables, patterns, hits, found.view_mut());
        let launch = Launch::resident(32 * tiles as usize, threads).shared_bytes(tiling.shared_bytes(threads));
        self.stream.launch(launch, call)?;
        self.hand_over(sink);
        Ok(found.to_vec()?[0] as usize)
    }
}
