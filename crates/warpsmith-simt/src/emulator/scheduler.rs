//! Decides, from the seed, which emulated thread runs next.

use std::cell::{Cell, RefCell};
use std::panic::{self, AssertUnwindSafe};

use corosensei::{Coroutine, CoroutineResult};

use super::block::{Block, Scope, Status};
use super::clocks::Clocks;
use super::current::{self, Context, Pause, Place};
use super::main_memory::MainMemory;
use super::{Fault, FaultKind, Fitted, Grid, Shape, stack};
use crate::{Call, Chip};

/// A thread that has touched atomics this often while nothing changed is taken to be waiting.
const POLLS_BEFORE_SLEEP: u32 = 10_000;

#[derive(Default)]
struct Thread {
    coroutine: Option<Coroutine<(), Pause, ()>>,
    stack_limit: usize,
    polls: u32,
    progress_seen: u64,
}

/// Threads are numbered through all the blocks in flight: `seat * threads in a block + thread`.
struct Scheduler<'a> {
    call: &'a dyn Call,
    name: &'static str,
    grid: Grid,
    /// The grid, with each of its lengths counted along x first.
    shape: Shape,
    memory: &'a RefCell<MainMemory>,
    seed: u64,
    random: fastrand::Rng,
    seats: &'a [RefCell<Block>],
    chip: Chip,
    /// A cluster has so many seats in a row, and one set of clocks.
    cluster_blocks: usize,
    clocks: &'a [RefCell<Clocks>],
    progress: &'a Cell<u64>,
    /// Clusters.
    unstarted: Vec<u32>,
    unfinished: Vec<u32>,
    threads: Vec<Thread>,
    ready: Vec<usize>,
    asleep: Vec<usize>,
}

pub(super) fn run(
    call: &dyn Call,
    Fitted { grid, cluster_blocks }: Fitted,
    chip: Chip,
    seed: u64,
) -> Result<(), Fault> {
    let count = |lengths: [u32; 3]| {
        lengths.into_iter().try_fold(1, u32::checked_mul).expect("the grid is too large to emulate")
    };
    let shape = Shape { blocks: count(grid.blocks), threads: count(grid.threads), shared_bytes: grid.shared_bytes };
    let refusal = |kind| Fault { kernel: call.kernel().name, block: 0, thread: 0, seed, kind };
    let memory = RefCell::new(MainMemory::of(call).map_err(refusal)?);
    // Several blocks are in flight, but few enough that their stacks fit the system's limit on mappings.
    let in_flight =
        (1024 / shape.threads.max(1)).clamp(2, 4).next_multiple_of(cluster_blocks).min(shape.blocks) as usize;
    let clocks: Vec<_> = (0..in_flight / cluster_blocks as usize).map(|_| RefCell::default()).collect();
    let seats: Vec<_> = (0..in_flight).map(|_| RefCell::new(Block::new(shape))).collect();
    let mut random = fastrand::Rng::with_seed(seed);
    let mut unstarted: Vec<u32> = (0..shape.blocks / cluster_blocks).collect();
    random.shuffle(&mut unstarted);
    let progress = Cell::new(0);
    let mut scheduler = Scheduler {
        call,
        name: call.kernel().name,
        grid,
        shape,
        memory: &memory,
        seed,
        random,
        seats: &seats,
        chip,
        cluster_blocks: cluster_blocks as usize,
        clocks: &clocks,
        progress: &progress,
        unstarted,
        unfinished: vec![0; in_flight],
        threads: (0..in_flight * shape.threads as usize).map(|_| Thread::default()).collect(),
        ready: Vec::new(),
        asleep: Vec::new(),
    };
    (0..clocks.len()).for_each(|place| scheduler.start_cluster(place));
    scheduler.run()
}

fn coordinates(index: u32, [width, height, _]: [u32; 3]) -> [u32; 3] {
    [index % width, index / width % height, index / width / height]
}

impl Scheduler<'_> {
    fn run(&mut self) -> Result<(), Fault> {
        let mut progress_seen = 0;
        while !self.ready.is_empty() {
            let id = self.ready.swap_remove(self.random.usize(..self.ready.len()));
            self.step(id).map_err(|kind| self.fault(id, kind))?;
            if progress_seen != self.progress.get() {
                progress_seen = self.progress.get();
                self.ready.append(&mut self.asleep);
            }
        }
        if let Some(&id) = self.asleep.iter().min() {
            return Err(self.fault(id, FaultKind::Deadlock));
        }
        for (seat, block) in self.seats.iter().enumerate() {
            if let Some((thread, kind)) = block.borrow().divergence() {
                return Err(self.fault(seat * self.shape.threads as usize + thread as usize, kind));
            }
        }
        Ok(())
    }

    fn locate(&self, id: usize) -> (usize, usize) {
        (id / self.shape.threads as usize, id % self.shape.threads as usize)
    }

    fn fault(&self, id: usize, kind: FaultKind) -> Fault {
        let (seat, thread) = self.locate(id);
        let block = self.seats[seat].borrow().index;
        Fault { kernel: self.name, block, thread: thread as u32, seed: self.seed, kind }
    }

    fn start_cluster(&mut self, place: usize) {
        let Some(cluster) = self.unstarted.pop() else { return };
        let (seats, mut clocks) =
            (place * self.cluster_blocks..(place + 1) * self.cluster_blocks, self.clocks[place].borrow_mut());
        if clocks.are_running() {
            *clocks = Clocks::default();
            self.seats[seats.clone()].iter().for_each(|own| own.borrow_mut().forget());
        }
        if self.cluster_blocks > 1 {
            clocks.start(self.shape.threads, self.cluster_blocks);
        }
        seats.zip(cluster * self.cluster_blocks as u32..).for_each(|(seat, index)| self.start_block(seat, index));
    }

    fn start_block(&mut self, seat: usize, index: u32) {
        let (rank, clocks) = (seat % self.cluster_blocks, &self.clocks[seat / self.cluster_blocks]);
        let cluster = &self.seats[seat - rank..][..self.cluster_blocks];
        let (call, shape, progress, block) = (self.call, self.shape, self.progress, &self.seats[seat]);
        block.borrow_mut().restart(index, &mut self.random);
        self.unfinished[seat] = shape.threads;
        for thread in 0..shape.threads {
            let (stack, grid, memory) = (stack::take(), self.grid, self.memory);
            let place = Place {
                grid,
                block: coordinates(index, grid.blocks),
                thread: coordinates(thread, grid.threads),
                chip: self.chip,
                rank: rank as u32,
                cluster_blocks: cluster.len() as u32,
            };
            let stack_limit = stack::limit(&stack);
            // SAFETY: the coroutine borrows only what outlives the scheduler, which drops it at the latest.
            let coroutine = unsafe {
                Coroutine::with_stack_unchecked(stack, move |yielder, ()| {
                    Context {
                        place,
                        thread,
                        caller: Cell::new(None),
                        memory,
                        block,
                        cluster,
                        clocks,
                        has_touched_main_memory: Cell::new(false),
                        progress,
                        yielder,
                    }
                    .run(|| call.run_twin());
                })
            };
            let id = seat * shape.threads as usize + thread as usize;
            self.threads[id] = Thread { coroutine: Some(coroutine), stack_limit, ..Thread::default() };
            self.ready.push(id);
        }
    }

    /// Runs one thread up to its next pause.
    fn step(&mut self, id: usize) -> Result<(), FaultKind> {
        let (seat, thread) = self.locate(id);
        let Thread { coroutine, stack_limit, .. } = &mut self.threads[id];
        let coroutine = coroutine.as_mut().expect("a ready thread has not finished");
        let resume = || panic::catch_unwind(AssertUnwindSafe(|| coroutine.resume(())));
        let outcome = stack::running(self.name, *stack_limit, || current::resuming(resume));
        match outcome {
            Ok(CoroutineResult::Yield(Pause::Meet(meeting, value))) => {
                let released = self.seats[seat].borrow_mut().arrive(thread, meeting, value);
                if let Some(members) = released.as_ref().filter(|_| meeting.scope != Scope::Exchange) {
                    let first = seat % self.cluster_blocks * self.shape.threads as usize;
                    self.clocks[seat / self.cluster_blocks]
                        .borrow_mut()
                        .meet(first + members.start..first + members.end);
                }
                self.ready.extend(released.into_iter().flatten().map(|member| id - thread + member));
            }
            Ok(CoroutineResult::Yield(Pause::GiveWay)) => self.count_poll(id),
            Ok(CoroutineResult::Yield(Pause::Sleep)) => self.asleep.push(id),
            Ok(CoroutineResult::Yield(Pause::Fail(kind))) => return Err(*kind),
            Ok(CoroutineResult::Return(())) => self.finish(id)?,
            Err(payload) => {
                let message = payload.downcast_ref::<&str>().map(|text| (*text).to_owned());
                let message = message.or_else(|| payload.downcast_ref::<String>().cloned()).unwrap_or_default();
                return Err(FaultKind::Panic { message });
            }
        }
        Ok(())
    }

    fn count_poll(&mut self, id: usize) {
        let thread = &mut self.threads[id];
        if thread.progress_seen != self.progress.get() {
            (thread.progress_seen, thread.polls) = (self.progress.get(), 0);
        }
        thread.polls += 1;
        if thread.polls < POLLS_BEFORE_SLEEP { &mut self.ready } else { &mut self.asleep }.push(id);
    }

    fn finish(&mut self, id: usize) -> Result<(), FaultKind> {
        let (seat, thread) = self.locate(id);
        if let Some(coroutine) = self.threads[id].coroutine.take() {
            stack::give_back(coroutine.into_stack());
        }
        self.seats[seat].borrow_mut().statuses[thread] = Status::Finished;
        self.unfinished[seat] -= 1;
        let (place, rank) = (seat / self.cluster_blocks, seat % self.cluster_blocks);
        if self.unfinished[seat] == 0 && self.clocks[place].borrow().has_copy_pending(rank as u32) {
            return Err(FaultKind::CopyPending);
        }
        if self.unfinished[seat - rank..][..self.cluster_blocks].iter().all(|&own| own == 0) {
            self.start_cluster(place);
        }
        Ok(())
    }
}
