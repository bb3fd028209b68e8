//! Decides, from the seed, which emulated thread runs next.

use std::cell::{Cell, RefCell};
use std::panic::{self, AssertUnwindSafe};

use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, CoroutineResult};

use super::block::{Block, Status};
use super::current::{self, Context, Pause, Place};
use super::{Fault, FaultKind, Shape};
use crate::Call;

/// Room for a panic's backtrace as well as for the kernel.
const STACK_BYTES: usize = 256 << 10;

/// A thread that has touched atomics this often while nothing changed is taken to be waiting.
const POLLS_BEFORE_SLEEP: u32 = 10_000;

thread_local! {
    /// Mapping a stack costs more than running most threads, so they are kept from launch to launch.
    static SPARE_STACKS: RefCell<Vec<DefaultStack>> = const { RefCell::new(Vec::new()) };
}

#[derive(Default)]
struct Thread {
    coroutine: Option<Coroutine<(), Pause, ()>>,
    polls: u32,
    progress_seen: u64,
}

/// Threads are numbered through all the blocks in flight: `seat * threads in a block + thread`.
struct Scheduler<'a> {
    call: &'a dyn Call,
    shape: Shape,
    seed: u64,
    random: fastrand::Rng,
    seats: &'a [RefCell<Block>],
    progress: &'a Cell<u64>,
    unstarted: Vec<u32>,
    unfinished: Vec<u32>,
    threads: Vec<Thread>,
    ready: Vec<usize>,
    asleep: Vec<usize>,
}

pub(super) fn run(call: &dyn Call, shape: Shape, seed: u64) -> Result<(), Fault> {
    // Several blocks are in flight, but few enough that their stacks fit the system's limit on mappings.
    let in_flight = (1024 / shape.threads.max(1)).clamp(2, 4).min(shape.blocks) as usize;
    let seats: Vec<_> = (0..in_flight).map(|_| RefCell::new(Block::new(shape))).collect();
    let mut random = fastrand::Rng::with_seed(seed);
    let mut unstarted: Vec<u32> = (0..shape.blocks).collect();
    random.shuffle(&mut unstarted);
    let progress = Cell::new(0);
    let mut scheduler = Scheduler {
        call,
        shape,
        seed,
        random,
        seats: &seats,
        progress: &progress,
        unstarted,
        unfinished: vec![0; in_flight],
        threads: (0..in_flight * shape.threads as usize).map(|_| Thread::default()).collect(),
        ready: Vec::new(),
        asleep: Vec::new(),
    };
    (0..in_flight).for_each(|seat| scheduler.start_block(seat));
    scheduler.run()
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
        Fault { kernel: self.call.kernel().name, block, thread: thread as u32, seed: self.seed, kind }
    }

    fn start_block(&mut self, seat: usize) {
        let Some(index) = self.unstarted.pop() else { return };
        let (call, shape, progress, block) = (self.call, self.shape, self.progress, &self.seats[seat]);
        block.borrow_mut().restart(index, &mut self.random);
        self.unfinished[seat] = shape.threads;
        for thread in 0..shape.threads {
            let spare = SPARE_STACKS.with_borrow_mut(Vec::pop);
            let stack =
                spare.unwrap_or_else(|| DefaultStack::new(STACK_BYTES).expect("no memory for a thread's stack"));
            let place = Place { shape, block: index, thread };
            // SAFETY: the coroutine borrows only what outlives the scheduler, which drops it at the latest.
            let coroutine = unsafe {
                Coroutine::with_stack_unchecked(stack, move |yielder, ()| {
                    Context { place, block, progress, yielder }.run(|| call.run_twin());
                })
            };
            let id = seat * shape.threads as usize + thread as usize;
            self.threads[id] = Thread { coroutine: Some(coroutine), ..Thread::default() };
            self.ready.push(id);
        }
    }

    /// Runs one thread up to its next pause.
    fn step(&mut self, id: usize) -> Result<(), FaultKind> {
        let (seat, thread) = self.locate(id);
        let coroutine = self.threads[id].coroutine.as_mut().expect("a ready thread has not finished");
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| coroutine.resume(())));
        current::leave();
        match outcome {
            Ok(CoroutineResult::Yield(Pause::Meet(meeting, value))) => {
                let released = self.seats[seat].borrow_mut().arrive(thread, meeting, value);
                self.ready.extend(released.into_iter().flatten().map(|member| id - thread + member));
            }
            Ok(CoroutineResult::Yield(Pause::GiveWay)) => self.count_poll(id),
            Ok(CoroutineResult::Yield(Pause::Fail(kind))) => return Err(*kind),
            Ok(CoroutineResult::Return(())) => self.finish(id),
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

    fn finish(&mut self, id: usize) {
        let (seat, thread) = self.locate(id);
        if let Some(coroutine) = self.threads[id].coroutine.take() {
            SPARE_STACKS.with_borrow_mut(|stacks| stacks.push(coroutine.into_stack()));
        }
        self.seats[seat].borrow_mut().statuses[thread] = Status::Finished;
        self.unfinished[seat] -= 1;
        if self.unfinished[seat] == 0 {
            self.start_block(seat);
        }
    }
}
