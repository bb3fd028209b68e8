//! Orders the accesses in a cluster that a block's own barrier does not: by barriers in shared memory, by the cluster's barrier,
//! and by waits for work that runs beside the threads. They are vector clocks, which only a kernel that needs them pays for.

use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;

use super::races::Moment;

/// Work that goes on beside the threads.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Engine {
    /// The copies that come to the barrier at this address of this block.
    Loads(u32, u32),
    /// Of a thread, counted through the cluster.
    Stores(usize),
    /// Of the warp that starts with this thread.
    Products(usize),
}

/// For each thread and then each engine, the last of its ticks that is known to be past.
#[derive(Clone, Default)]
pub(super) struct Known(Rc<Vec<u32>>);

impl Known {
    fn of(&self, agent: usize) -> u32 {
        self.0.get(agent).copied().unwrap_or(0)
    }

    fn learn(&mut self, agent: usize, tick: u32) {
        let own = Rc::make_mut(&mut self.0);
        own.resize(own.len().max(agent + 1), 0);
        own[agent] = own[agent].max(tick);
    }

    fn join(&mut self, other: &Self) {
        if !Rc::ptr_eq(&self.0, &other.0) {
            let own = Rc::make_mut(&mut self.0);
            own.resize(own.len().max(other.0.len()), 0);
            own.iter_mut().zip(other.0.iter()).for_each(|(own, other)| *own = (*own).max(*other));
        }
    }
}

/// A barrier in shared memory, or the cluster's own.
#[derive(Default)]
pub(super) struct Gate {
    arrivals: u32,
    arrived: u32,
    /// Expected, less those that have come.
    bytes: i64,
    /// How many have ended.
    pub phases: u32,
    gathering: Known,
    ended: Known,
}

impl Gate {
    fn end_phase_if_due(&mut self) {
        if self.arrived >= self.arrivals && self.bytes == 0 {
            (self.arrived, self.phases, self.ended) =
                (self.arrived - self.arrivals, self.phases + 1, self.gathering.clone());
        }
    }
}

#[derive(Default)]
pub(super) struct Clocks {
    block_threads: usize,
    /// These two are empty until a kernel needs them.
    known: Vec<Known>,
    /// The present tick of each thread and engine. An engine's is that of the work which it was last given.
    ticks: Vec<u32>,
    engines: HashMap<Engine, usize>,
    /// By rank and address.
    gates: HashMap<(u32, u32), Gate>,
}

impl Clocks {
    /// The key of the cluster's own barrier.
    pub const CLUSTER: (u32, u32) = (u32::MAX, 0);

    pub fn are_running(&self) -> bool {
        !self.known.is_empty()
    }

    pub fn start(&mut self, block_threads: u32, blocks: usize) {
        if !self.are_running() {
            let threads = block_threads as usize * blocks;
            (self.block_threads, self.known, self.ticks) =
                (block_threads as usize, vec![Known::default(); threads], vec![1; threads]);
            self.init(Self::CLUSTER, threads as u32);
        }
    }

    pub fn tick(&self, thread: usize) -> u32 {
        self.ticks.get(thread).copied().unwrap_or(1)
    }

    pub fn knows(&self, thread: usize, earlier: Moment) -> bool {
        let first = if earlier.block == Moment::ENGINE { 0 } else { earlier.block as usize * self.block_threads };
        self.known.get(thread).is_some_and(|own| own.of(first + earlier.thread as usize) >= earlier.time)
    }

    /// These threads have met, so each knows what any did.
    pub fn meet(&mut self, threads: Range<usize>) {
        if self.are_running() {
            let mut all = self.known[threads.start].clone();
            for thread in threads.clone() {
                if thread == threads.start || !Rc::ptr_eq(&self.known[thread].0, &self.known[thread - 1].0) {
                    all.join(&self.known[thread]);
                }
                all.learn(thread, self.ticks[thread]);
                self.ticks[thread] += 1;
            }
            self.known[threads].fill(all);
        }
    }

    pub fn init(&mut self, key: (u32, u32), arrivals: u32) {
        self.gates.insert(key, Gate { arrivals, ..Gate::default() });
    }

    pub fn gate(&self, key: (u32, u32)) -> Option<&Gate> {
        self.gates.get(&key)
    }

    /// These three give nothing for a barrier that has not been set up.
    pub fn arrive(&mut self, thread: usize, key: (u32, u32), bytes: u32) -> Option<()> {
        let gate = self.gates.get_mut(&key)?;
        gate.gathering.join(&self.known[thread]);
        gate.gathering.learn(thread, self.ticks[thread]);
        (gate.arrived, gate.bytes, self.ticks[thread]) =
            (gate.arrived + 1, gate.bytes + i64::from(bytes), self.ticks[thread] + 1);
        gate.end_phase_if_due();
        Some(())
    }

    pub fn deliver(&mut self, key: (u32, u32), bytes: usize) -> Option<Moment> {
        let moment = self.give_work(Engine::Loads(key.0, key.1));
        let gate = self.gates.get_mut(&key)?;
        gate.gathering.learn(moment.thread as usize, moment.time);
        gate.bytes -= bytes as i64;
        gate.end_phase_if_due();
        Some(moment)
    }

    pub fn pass(&mut self, thread: usize, key: (u32, u32)) -> Option<()> {
        self.known[thread].join(&self.gates.get(&key)?.ended);
        Some(())
    }

    /// The moment of a further piece of an engine's work. No barrier orders it by itself.
    pub fn give_work(&mut self, engine: Engine) -> Moment {
        let agent = *self.engines.entry(engine).or_insert_with(|| {
            self.ticks.push(0);
            self.ticks.len() - 1
        });
        self.ticks[agent] += 1;
        Moment {
            block: Moment::ENGINE,
            thread: agent as u32,
            block_phase: u32::MAX,
            warp_phase: u32::MAX,
            time: self.ticks[agent],
        }
    }

    /// A thread has waited for all but the last few pieces of an engine's work.
    pub fn wait_for(&mut self, thread: usize, engine: Engine, pending: u32) {
        if let Some(&agent) = self.engines.get(&engine) {
            self.known[thread].learn(agent, self.ticks[agent].saturating_sub(pending));
        }
    }

    /// Whether there is a copy to or from a block's memory that none of its threads has waited for.
    pub fn has_copy_pending(&self, rank: u32) -> bool {
        let threads = rank as usize * self.block_threads..(rank as usize + 1) * self.block_threads;
        let is_own = |engine: &Engine| match *engine {
            Engine::Loads(own, _) => own == rank,
            Engine::Stores(thread) => threads.contains(&thread),
            Engine::Products(_) => false,
        };
        let is_pending = |agent: usize| self.known[threads.clone()].iter().all(|own| own.of(agent) < self.ticks[agent]);
        self.engines.iter().any(|(engine, &agent)| is_own(engine) && is_pending(agent))
    }
}
