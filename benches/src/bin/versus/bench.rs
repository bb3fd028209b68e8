//! What a case works with: inputs made on the device, the timing of both sides, and the comparison of results.

use std::time::Duration;

use anyhow::{Result, ensure};
use bytemuck::Pod;
use warpsmith_kernels_harness as harness;
use warpsmith_runtime::{Buffer, Device, Launch, Stream};
use warpsmith_simt::{Call, Slice, SliceMut};

use crate::peer::{Peer, Peers};

const WARM_UP_RUNS: u32 = 2;
const LEAST_RUNS: u32 = 3;
const ENOUGH_TIME: Duration = Duration::from_millis(500);

/// A freshly opened device, for one measurement.
pub struct Bench<'a> {
    pub stream: Stream,
    peers: &'a Peers,
    runs: u32,
}

/// How one side did.
#[derive(Clone, Copy)]
pub struct Side {
    pub time: Duration,
    pub scratch_bytes: usize,
}

pub struct Outcome {
    pub ours: Side,
    pub peer: Side,
    /// With each input read once and each output written once; `None` where bandwidth is not the limit.
    pub bytes_moved: Option<usize>,
    /// The most scratch that we may use, where the peer's is no measure of that.
    pub scratch_limit: Option<usize>,
    /// Sentences to go under the table, if any.
    pub remark: String,
}

impl Outcome {
    pub fn moving(self, bytes: usize) -> Self {
        Self { bytes_moved: Some(bytes), ..self }
    }
}

impl<'a> Bench<'a> {
    pub fn open(ordinal: usize, peers: &'a Peers, runs: u32) -> Result<Self> {
        Ok(Self { stream: Device::open(ordinal)?.stream(), peers, runs })
    }

    /// The peer that a `.cu` file exports as `name`, with device addresses and integers for its parameters.
    ///
    /// # Safety
    /// `arguments` are what those parameters ask for, and the buffers among them outlive the peer's runs.
    pub unsafe fn peer(&self, name: &str, arguments: &[u64]) -> Result<Peer<'a>> {
        // SAFETY: the caller's duty is the same.
        unsafe { Peer::bind(self.peers, &self.stream, name, arguments) }
    }

    /// Runs a kernel of the harness over `len` items.
    pub fn launch(&self, len: usize, call: impl Call) -> Result<()> {
        Ok(self.stream.launch(Launch::resident(len, harness::THREADS), call)?)
    }

    /// Items whose bits are uniformly random. They must fill whole 32-bit words.
    pub fn random<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        let mut items = self.stream.alloc(len)?;
        self.launch(len, harness::fill_random(items.view_mut().cast()))?;
        Ok(items)
    }

    /// Whole numbers that are uniform in `-largest..=largest`.
    pub fn whole_floats(&self, len: usize, largest: u32) -> Result<Buffer<f32>> {
        let mut items = self.stream.alloc(len)?;
        self.launch(len, harness::fill_whole_floats(items.view_mut(), largest))?;
        Ok(items)
    }

    /// Times both sides in turn, the peer last. `ours` must not have run yet, or scratch that it keeps goes uncounted.
    pub fn race<R>(&self, ours: impl FnMut() -> warpsmith_primitives::Result<R>, peer: &Peer) -> Result<Outcome> {
        self.race_after(|| Ok(()), ours, peer)
    }

    /// The same, with `restore` run outside the timing before each run of either side.
    pub fn race_after<R>(
        &self,
        restore: impl Fn() -> Result<()>,
        mut ours: impl FnMut() -> warpsmith_primitives::Result<R>,
        peer: &Peer,
    ) -> Result<Outcome> {
        restore()?;
        let scratch_bytes = self.scratch_of(&mut ours)?;
        let mut outcome = self.race_in_turn(restore, || Ok(ours()?), peer)?;
        outcome.ours.scratch_bytes = scratch_bytes;
        Ok(outcome)
    }

    /// Only the timing; the caller fills in our scratch.
    pub fn race_in_turn<R>(
        &self,
        restore: impl Fn() -> Result<()>,
        mut ours: impl FnMut() -> Result<R>,
        peer: &Peer,
    ) -> Result<Outcome> {
        let (mut our_times, mut peer_times) = (Vec::new(), Vec::new());
        for run in 0..WARM_UP_RUNS + self.runs {
            // A slow case is steady, and need not run as often.
            if run >= WARM_UP_RUNS + LEAST_RUNS
                && our_times[1..].iter().chain(&peer_times[1..]).sum::<Duration>() > ENOUGH_TIME
            {
                break;
            }
            restore()?;
            our_times.push(self.time(&mut ours)?);
            restore()?;
            peer_times.push(self.time(|| peer.run())?);
        }
        Ok(Outcome {
            ours: Side { time: warm_median(our_times), scratch_bytes: 0 },
            peer: Side { time: warm_median(peer_times), scratch_bytes: peer.scratch_bytes },
            bytes_moved: None,
            scratch_limit: None,
            remark: String::new(),
        })
    }

    /// The device starts idle, so the time includes what the host takes to queue the work.
    fn time<R>(&self, work: impl FnOnce() -> Result<R>) -> Result<Duration> {
        self.stream.synchronize()?;
        let start = self.stream.record()?;
        let _result = work()?;
        Ok(self.stream.record()?.since(&start)?)
    }

    /// How far `work` raises the pool's peak, less what its result holds.
    fn scratch_of<R>(&self, work: impl FnOnce() -> warpsmith_primitives::Result<R>) -> Result<usize> {
        let stats = || self.stream.device().memory_stats();
        // Fills the gap below an earlier peak, in which scratch could hide.
        let _ballast = self.stream.alloc::<u8>(stats().peak - stats().in_use)?;
        let before = stats().peak;
        let result = work()?;
        let with_result = stats().in_use;
        drop(result);
        Ok(stats().peak - before - (with_result - stats().in_use))
    }

    /// Races two sides that write the same `outputs`, and compares those whole. Each starts as zeros.
    pub fn race_and_compare<R>(
        &self,
        mut ours: impl FnMut() -> warpsmith_primitives::Result<R>,
        peer: &Peer,
        outputs: &[SliceMut<u32>],
    ) -> Result<Outcome> {
        let clear = || outputs.iter().try_for_each(|&output| self.stream.zero(output));
        let outcome = self.race(&mut ours, peer)?;
        clear()?;
        peer.run()?;
        let expected = outputs.iter().map(|&output| self.take(output)).collect::<Result<Vec<_>>>()?;
        clear()?;
        ours()?;
        outputs
            .iter()
            .zip(&expected)
            .try_for_each(|(output, expected)| self.compare("outputs", output.read_only(), expected.view()))?;
        Ok(outcome)
    }

    /// Races two sorts of `unsorted`, which is copied to `keys` before each run. The peer leaves its result in `theirs`.
    pub fn race_sorts<T: Pod, R>(
        &self,
        unsorted: Slice<T>,
        keys: SliceMut<T>,
        mut ours: impl FnMut() -> warpsmith_primitives::Result<R>,
        peer: &Peer,
        theirs: SliceMut<T>,
    ) -> Result<Outcome> {
        let restore = || Ok(self.stream.copy(unsorted, keys)?);
        let outcome = self.race_after(restore, &mut ours, peer)?;
        let expected = self.take(theirs)?;
        restore()?;
        ours()?;
        self.compare("keys", keys.read_only(), expected.view())?;
        Ok(outcome.moving(2 * keys.len() * size_of::<T>()))
    }

    /// The offsets of segments of random lengths that cover `len` items.
    pub fn offsets(&self, len: usize, mean_length: usize) -> Result<Buffer<u32>> {
        let mut offsets = self.stream.alloc(len / mean_length + 1)?;
        self.launch(offsets.len(), harness::fill_offsets(offsets.view_mut(), mean_length as u32))?;
        Ok(offsets)
    }

    /// Runs of equal words, four on average.
    pub fn short_runs(&self, len: usize) -> Result<Buffer<u32>> {
        let mut items = self.stream.alloc(len)?;
        self.launch(len, harness::fill_short_runs(items.view_mut()))?;
        Ok(items)
    }

    /// Returns a copy of one side's output and overwrites the output with junk, ready for the other side.
    pub fn take<T: Pod>(&self, output: SliceMut<T>) -> Result<Buffer<T>> {
        let mut copy = self.stream.alloc(output.len())?;
        self.stream.copy(output.read_only(), copy.view_mut())?;
        self.launch(output.len(), harness::fill_random(output.cast()))?;
        Ok(copy)
    }

    /// Fails unless every bit is the same.
    pub fn compare<T: Pod>(&self, what: &str, ours: Slice<T>, peer: Slice<T>) -> Result<()> {
        ensure!(ours.len() == peer.len(), "we have {} {what}, and the peer has {}", ours.len(), peer.len());
        let (ours, peer, mut count) = (ours.cast::<u32>(), peer.cast::<u32>(), self.stream.zeros(1)?);
        self.launch(ours.len(), harness::count_differences(ours, peer, count.view_mut()))?;
        let count = count.to_vec()?[0];
        ensure!(count == 0, "the {what} differ from the peer's in {count} of {} words", ours.len());
        Ok(())
    }

    /// The peer's 32-bit counts, as the 64-bit ones that we give.
    pub fn widen(&self, narrow: Slice<u32>) -> Result<Buffer<u64>> {
        let mut wide = self.stream.alloc(narrow.len())?;
        self.launch(narrow.len(), harness::widen(narrow, wide.view_mut()))?;
        Ok(wide)
    }
}

fn warm_median(mut times: Vec<Duration>) -> Duration {
    let warm = &mut times[WARM_UP_RUNS as usize..];
    warm.sort();
    warm[warm.len() / 2]
}
