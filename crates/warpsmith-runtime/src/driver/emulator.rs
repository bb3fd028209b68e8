//! A device made of host memory and `warpsmith-simt`'s emulator. Its work is done as soon as it is queued.

use std::collections::HashMap;
use std::ptr;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use warpsmith_simt::emulator::{self, Fitted};
use warpsmith_simt::{Call, Chip, Kernel};

use super::{Driver, EventId, Pinned, StreamId};
use crate::memory::ALIGNMENT;
use crate::{Error, Result};

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(256))]
struct Line([u8; ALIGNMENT]);

pub(crate) struct Emulator {
    memory_bytes: usize,
    chip: Chip,
    seed: u64,
    state: Mutex<State>,
}

struct State {
    junk: fastrand::Rng,
    allocations: HashMap<u64, Vec<Line>>,
    allocated: usize,
    pinned: Vec<Vec<u8>>,
    events: HashMap<EventId, Instant>,
    events_made: usize,
}

impl Emulator {
    pub fn new(memory_bytes: usize, chip: Chip, seed: u64) -> Self {
        let state = State {
            junk: fastrand::Rng::with_seed(seed),
            allocations: HashMap::new(),
            allocated: 0,
            pinned: Vec::new(),
            events: HashMap::new(),
            events_made: 0,
        };
        Self { memory_bytes, chip, seed, state: Mutex::new(state) }
    }
}

impl Driver for Emulator {
    fn alloc(&self, bytes: usize) -> Result<Option<u64>> {
        let mut state = self.state.lock();
        if bytes > self.memory_bytes - state.allocated {
            return Ok(None);
        }
        let mut lines = vec![Line([0; ALIGNMENT]); bytes.div_ceil(ALIGNMENT)];
        let address = lines.as_mut_ptr() as u64;
        state.allocated += lines.len() * ALIGNMENT;
        state.allocations.insert(address, lines);
        Ok(Some(address))
    }

    unsafe fn free(&self, address: u64) -> Result<()> {
        let mut state = self.state.lock();
        state.allocated -= state.allocations.remove(&address).map_or(0, |lines| lines.len() * ALIGNMENT);
        Ok(())
    }

    fn free_bytes(&self) -> Result<usize> {
        Ok(self.memory_bytes - self.state.lock().allocated)
    }

    fn alloc_pinned(&self, bytes: usize) -> Result<Pinned> {
        let mut memory = vec![0; bytes];
        let pinned = Pinned(memory.as_mut_ptr());
        self.state.lock().pinned.push(memory);
        Ok(pinned)
    }

    fn mark_fresh(&self, address: u64) {
        let State { junk, allocations, .. } = &mut *self.state.lock();
        if let Some(lines) = allocations.get_mut(&address) {
            junk.fill(bytemuck::cast_slice_mut(lines));
        }
    }

    unsafe fn copy_to_device(&self, stream: StreamId, from: Pinned, to: u64, bytes: usize) -> Result<()> {
        // SAFETY: the caller's duty is the same.
        unsafe { self.copy(stream, from.0 as u64, to, bytes) }
    }

    unsafe fn copy_to_host(&self, stream: StreamId, from: u64, to: Pinned, bytes: usize) -> Result<()> {
        // SAFETY: the caller's duty is the same.
        unsafe { self.copy(stream, from, to.0 as u64, bytes) }
    }

    unsafe fn copy(&self, _: StreamId, from: u64, to: u64, bytes: usize) -> Result<()> {
        // SAFETY: the caller vouches for both ranges, and this device's addresses are the host's.
        unsafe { ptr::copy(from as *const u8, to as *mut u8, bytes) };
        Ok(())
    }

    unsafe fn zero(&self, _: StreamId, address: u64, bytes: usize) -> Result<()> {
        // SAFETY: the caller vouches for the range, and this device's addresses are the host's.
        unsafe { ptr::write_bytes(address as *mut u8, 0, bytes) };
        Ok(())
    }

    fn blocks_per_multiprocessor(&self, _: Kernel, _: u32, _: u32) -> Result<u32> {
        Ok(1)
    }

    unsafe fn launch(&self, _: StreamId, launch: Fitted, call: &dyn Call) -> Result<()> {
        emulator::run_dyn(call, launch, self.chip, self.seed).map_err(|fault| Error::Fault(Box::new(fault)))
    }

    fn synchronize(&self, _: StreamId) -> Result<()> {
        Ok(())
    }

    fn new_event(&self) -> Result<EventId> {
        let mut state = self.state.lock();
        state.events_made += 1;
        Ok(EventId(state.events_made))
    }

    fn free_event(&self, event: EventId) {
        self.state.lock().events.remove(&event);
    }

    fn record(&self, _: StreamId, event: EventId) -> Result<()> {
        self.state.lock().events.insert(event, Instant::now());
        Ok(())
    }

    fn wait(&self, _: StreamId, _: EventId) -> Result<()> {
        Ok(())
    }

    fn synchronize_event(&self, _: EventId) -> Result<()> {
        Ok(())
    }

    fn elapsed(&self, start: EventId, end: EventId) -> Result<Duration> {
        let events = &self.state.lock().events;
        Ok(events[&end].saturating_duration_since(events[&start]))
    }
}
