//! The solver on the CPU. Each nonce has a thread and a workspace to itself, so its outcome does not depend on timing.
//!
//! A table is cut into buckets by the start of a digit, and a bucket fits the cache. A round lists the pairs in each
//! bucket that agree on the rest of the digit, and files their XORs in the next table. Rows shrink as digits are used
//! up, and only two tables exist at a time. Each row carries an id: a string's index, or the place of its parents' ids
//! in a list of links that is written in order and read only to recover solutions.

mod generate;
mod pairs;
mod recover;
mod table;
mod workspace;

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};

use sysinfo::{MemoryRefreshKind, ProcessRefreshKind, ProcessesToUpdate, System};

use self::table::Table;
use self::workspace::Workspace;
use crate::solver::Backend;
use crate::{Error, Outcome, Params, Result};

pub(crate) struct CpuSolver {
    bytes_per_nonce: usize,
    idle: Vec<Workspace>,
    busy: VecDeque<JoinHandle<(Workspace, Outcome)>>,
    /// Asks the busy threads to give up.
    stop: Arc<AtomicBool>,
}

impl CpuSolver {
    pub fn new(params: Params) -> Result<Self> {
        Self::within(params, free_memory(), rayon::current_num_threads())
    }

    fn within(params: Params, free: u64, cores: usize) -> Result<Self> {
        let tables = Table::plan(params);
        let needed = Workspace::bytes(&tables);
        // Nonces after the first leave half of the memory to other programs.
        let wanted = if needed > free { 0 } else { (free / 2 / needed).clamp(1, cores as u64) };
        // A workspace takes only addresses until it is used.
        let idle: Vec<_> = (0..wanted).map_while(|_| Workspace::new(params, tables.clone()).ok()).collect();
        if idle.is_empty() {
            return Err(Error::TooLittleMemory { needed, free });
        }
        Ok(Self { bytes_per_nonce: needed as usize, idle, busy: VecDeque::new(), stop: Arc::default() })
    }

    fn join_oldest(&mut self) -> Option<Outcome> {
        let (workspace, outcome) =
            self.busy.pop_front()?.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        self.idle.push(workspace);
        Some(outcome)
    }
}

impl Backend for CpuSolver {
    fn bytes_per_nonce(&self) -> usize {
        self.bytes_per_nonce
    }

    fn nonces_in_flight(&self) -> usize {
        self.idle.len() + self.busy.len()
    }

    fn start(&mut self, message: Vec<u8>) -> Result<()> {
        let (mut workspace, stop) = (self.idle.pop().expect("a workspace is idle"), Arc::clone(&self.stop));
        self.busy.push_back(thread::spawn(move || {
            let outcome = workspace.solve(&message, &stop);
            (workspace, outcome)
        }));
        Ok(())
    }

    fn finish(&mut self) -> Result<Outcome> {
        Ok(self.join_oldest().expect("a nonce was started"))
    }

    fn abandon(&mut self) {
        self.stop.store(true, Ordering::Relaxed);
        while self.join_oldest().is_some() {}
        self.stop.store(false, Ordering::Relaxed);
    }
}

impl Drop for CpuSolver {
    fn drop(&mut self) {
        self.abandon();
    }
}

/// The bytes that both the machine and this process's cgroup can spare. Where that is unknown, allocation decides.
fn free_memory() -> u64 {
    let Ok(mut system) = System::new() else { return u64::MAX };
    system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
    let cgroup = sysinfo::get_current_pid().ok().and_then(|pid| {
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, ProcessRefreshKind::nothing());
        system.process(pid)?.cgroup_limits()
    });
    // A cgroup's own figure for free memory counts cached files as used.
    cgroup.map_or(u64::MAX, |limits| limits.total_memory.saturating_sub(limits.rss)).min(system.available_memory())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn memory_and_cores_limit_the_nonces_in_flight() {
        let params = Params::new(96, 5).unwrap();
        let needed = Workspace::bytes(&Table::plan(params));
        let in_flight = |free| CpuSolver::within(params, free, 8).map(|solver| solver.nonces_in_flight());
        assert_eq!(in_flight(needed - 1), Err(Error::TooLittleMemory { needed, free: needed - 1 }));
        assert_eq!([needed, 6 * needed, 100 * needed].map(in_flight), [Ok(1), Ok(3), Ok(8)]);
    }

    #[test]
    fn full_buckets_drop_rows_and_count_them() {
        let (params, stop) = (Params::new(96, 5).unwrap(), AtomicBool::new(false));
        let solve = |tables, nonce| Workspace::new(params, tables).unwrap().solve(&[nonce], &stop);
        let mut tight = Table::plan(params);
        tight.iter_mut().for_each(|table| table.slots = 2 << table.key_bits);
        for nonce in 0..4 {
            let (all, some) = (solve(Table::plan(params), nonce), solve(tight.clone(), nonce));
            assert!(all.dropped_rows == 0 && some.dropped_rows > 0);
            assert!(some.solutions.iter().all(|solution| all.solutions.contains(solution)));
        }
    }
}
