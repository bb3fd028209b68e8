//! The solver on a device. Each stream has the memory for one nonce, and only solutions come back.

mod plan;

use std::collections::VecDeque;

use warpsmith_kernels_equihash::{
    self as kernels, LEAST_THREADS, MOST_THREADS, Memory, Message, RECOVER_THREADS, Table, tally,
};
use warpsmith_runtime::{Buffer, Device, Launch, Stream, Workload};

use self::plan::Plan;
use crate::solver::Backend;
use crate::{Error, Outcome, Params, Result, Solution};

/// Nearly all candidates repeat an index. Any past these limits are counted as dropped rows.
const MOST_CANDIDATES: usize = 1 << 16;
const MOST_SOLUTIONS: usize = 256;

pub(crate) struct GpuSolver {
    params: Params,
    plan: Plan,
    tables: Buffer<Table>,
    /// Streams that have no memory yet. A single nonce should not pay for four.
    unused: Vec<Stream>,
    idle: Vec<Lane>,
    busy: VecDeque<Lane>,
    waiting: VecDeque<Message>,
}

/// A stream with the memory for one nonce.
struct Lane {
    stream: Stream,
    pieces: Buffer<u64>,
    counters: Buffer<u32>,
    candidates: Buffer<u64>,
    solutions: Buffer<u32>,
}

impl GpuSolver {
    pub fn new(params: Params, device: &Device) -> Result<Self> {
        let too_wide = Error::Unsolvable { params, reason: "its buckets do not fit this device's shared memory" };
        let plan = Plan::new(params, device.tuning(Workload::Bucket).shared_bytes).ok_or(too_wide)?;
        let tables = device.stream().upload(&plan.tables)?;
        let mut solver = Self {
            params,
            plan,
            tables,
            unused: device.streams().collect(),
            idle: Vec::new(),
            busy: VecDeque::new(),
            waiting: VecDeque::new(),
        };
        solver.unused.reverse();
        solver.add_lane()?;
        Ok(solver)
    }

    fn add_lane(&mut self) -> Result<()> {
        let Some(stream) = self.unused.pop() else { return Ok(()) };
        let lane = || {
            Ok(Lane {
                pieces: stream.alloc(self.plan.pieces)?,
                counters: stream.alloc(self.plan.counters)?,
                candidates: stream.alloc(MOST_CANDIDATES)?,
                solutions: stream.alloc(MOST_SOLUTIONS * self.params.solution_indices())?,
                stream: stream.clone(),
            })
        };
        self.idle.push(lane().map_err(|error| match error {
            warpsmith_runtime::Error::OutOfMemory { free, .. } => {
                Error::TooLittleMemory { needed: self.bytes_per_nonce() as u64, free: free as u64 }
            }
            error => Error::Runtime(error),
        })?);
        Ok(())
    }

    /// Gives the oldest waiting nonce a lane, if one is idle.
    fn start_waiting(&mut self) -> Result<()> {
        let Some(&message) = self.waiting.front() else { return Ok(()) };
        let Some(mut lane) = self.idle.pop() else { return Ok(()) };
        self.waiting.pop_front();
        let queued = self.queue(&mut lane, message);
        if queued.is_ok() {
            self.busy.push_back(lane)
        } else {
            self.idle.push(lane)
        }
        queued
    }

    fn queue(&self, lane: &mut Lane, message: Message) -> Result<()> {
        let Lane { stream, pieces, counters, candidates, solutions } = lane;
        let (params, tables) = (self.params, &self.plan.tables);
        let (first, last) = (tables[0], tables[tables.len() - 1]);
        let memory = Memory { pieces: pieces.view_mut(), counters: counters.view_mut() };
        stream.zero(memory.counters)?;

        let blocks = (2usize << params.digit_bits()).div_ceil(first.batch as usize);
        let launch = Launch::exact(blocks, LEAST_THREADS)
            .shared_bytes(kernels::generate_shared_bytes(params.strings_per_hash(), first));
        match message.is_short() {
            true => stream.launch(launch, kernels::generate_short(message, params.n(), first, memory)),
            false => stream.launch(launch, kernels::generate(message, params.n(), first, memory)),
        }?;

        let threads = stream.device().tuning(Workload::Bucket).block_threads.max(LEAST_THREADS);
        let round = |from, to| {
            Launch::exact(first.buckets() as usize, threads).shared_bytes(kernels::collide_shared_bytes(from, to))
        };
        for (rounds, &[from, to]) in tables.array_windows().enumerate() {
            match threads == MOST_THREADS && from.is_zcash(rounds) && to.is_zcash(rounds + 1) {
                true => stream.launch(round(from, Some(to)), kernels::collide_zcash(from, to, memory)),
                false => stream.launch(round(from, Some(to)), kernels::collide(from, to, memory)),
            }?;
        }
        stream.launch(round(last, None), kernels::finish(last, memory, candidates.view_mut()))?;

        let launch = Launch::resident(MOST_CANDIDATES * RECOVER_THREADS as usize, RECOVER_THREADS);
        let call = kernels::recover(self.tables.view(), memory, candidates.view(), solutions.view_mut());
        Ok(stream.launch(launch.shared_bytes(kernels::recover_shared_bytes(params.k())), call)?)
    }

    fn collect(&self, Lane { stream, counters, solutions, .. }: &Lane) -> Result<Outcome> {
        let (tallies, indices) =
            (stream.download(counters.view().range(0..tally::LEN))?, self.params.solution_indices());
        let [found, candidates, dropped] =
            [tally::SOLUTIONS, tally::CANDIDATES, tally::DROPPED_ROWS].map(|kind| tallies[kind] as usize);
        let kept = stream.download(solutions.view().range(0..found.min(MOST_SOLUTIONS) * indices))?;
        let mut solutions: Vec<_> = kept.chunks(indices).map(|indices| Solution::new(indices.to_vec())).collect();
        solutions.sort();
        let dropped_rows = dropped + candidates.saturating_sub(MOST_CANDIDATES) + found.saturating_sub(MOST_SOLUTIONS);
        Ok(Outcome { solutions, dropped_rows: dropped_rows as u64 })
    }
}

impl Backend for GpuSolver {
    fn bytes_per_nonce(&self) -> usize {
        let words = self.plan.counters + MOST_SOLUTIONS * self.params.solution_indices();
        (self.plan.pieces + MOST_CANDIDATES) * size_of::<u64>() + words * size_of::<u32>()
    }

    fn nonces_in_flight(&self) -> usize {
        Device::STREAMS
    }

    fn bytes_moved_per_nonce(&self) -> Option<usize> {
        Some(self.plan.bytes_moved())
    }

    fn start(&mut self, message: Vec<u8>) -> Result<()> {
        if self.idle.is_empty() && self.add_lane().is_err() {
            // The memory is used up, so nonces take turns in the lanes that there are.
            self.unused.clear();
        }
        self.waiting.push_back(self.params.absorb(&message));
        self.start_waiting()
    }

    fn finish(&mut self) -> Result<Outcome> {
        self.start_waiting()?;
        let lane = self.busy.pop_front().expect("a nonce was started");
        let outcome = self.collect(&lane);
        self.idle.push(lane);
        outcome
    }

    fn abandon(&mut self) {
        self.idle.extend(self.busy.drain(..));
        self.waiting.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_that_find_no_room_are_counted_and_corrupt_nothing() {
        let (params, all) = (Params::new(56, 3).unwrap(), warpsmith_reference::equihash::solve(56, 3, b"crowded"));
        // Large buckets are filed in groups, and tiny ones singly.
        for (shared_bytes, short_of) in [(99 << 10, "bucket"), (99 << 10, "list"), (1 << 10, "bucket")] {
            let finds_any = |seed| {
                let device = Device::emulated(seed);
                let mut solver = GpuSolver::new(params, &device).unwrap();
                solver.plan = Plan::new(params, shared_bytes).unwrap();
                let table = &mut solver.plan.tables[1];
                *(if short_of == "bucket" { &mut table.capacity } else { &mut table.batch }) = 2 << table.rest_bits;
                solver.tables = device.stream().upload(&solver.plan.tables).unwrap();
                solver.idle[0].pieces = device.stream().alloc(solver.plan.pieces).unwrap();
                solver.idle[0].counters = device.stream().alloc(solver.plan.counters).unwrap();

                solver.start(b"crowded".to_vec()).unwrap();
                let Outcome { solutions, dropped_rows } = solver.finish().unwrap();
                assert!(dropped_rows > 0, "{short_of}");
                assert!(solutions.iter().all(|solution| all.contains(&solution.indices().to_vec())));
                !solutions.is_empty()
            };
            // The order of the blocks decides which rows are dropped, and so whether a solution is left.
            assert!((1..=8).any(finds_any), "{short_of}");
        }
    }
}
