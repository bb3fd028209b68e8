//! From a pair of the last table back to its indices, in their canonical order.

use warpsmith_simt::{Shared, SharedMemory, Slice, SliceMut, kernel, thread};

use crate::bucket::{fill, for_each_own};
use crate::table::tally;
use crate::{Memory, Table};

pub const RECOVER_THREADS: u32 = 128;

/// No row has this number.
const EMPTY: u32 = u32::MAX;

pub fn recover_shared_bytes(k: u32) -> u32 {
    (SharedMemory::bytes::<u32>(4 << k) + SharedMemory::bytes::<u32>(2)) as u32
}

kernel! {
    /// A block takes one candidate after another, and appends those whose indices are distinct to `solutions`.
    pub fn recover(tables: Slice<Table>, memory: Memory, candidates: Slice<u64>, solutions: SliceMut<u32>)
    [max_threads = RECOVER_THREADS] {
        let (leaves, mut shared) = (1 << tables.len(), SharedMemory::start());
        let tree = Tree { nodes: shared.take(leaves), spare: shared.take(leaves), seen: shared.take(2 * leaves), note: shared.take(2) };
        let count = candidates.len().min(memory.counters.load(tally::CANDIDATES) as usize);
        for candidate in (thread::block_idx_x() as usize..count).step_by(thread::grid_dim_x() as usize) {
            if let Some(tree) = tree.expand(tables, memory, candidates.load(candidate)) {
                tree.ordered().append(memory, solutions);
            }
            thread::sync_threads();
        }
    }
}

#[derive(Clone, Copy)]
struct Tree {
    /// One level: rows of a table, or at last the indices.
    nodes: Shared<u32>,
    spare: Shared<u32>,
    /// A hash set of the level's nodes.
    seen: Shared<u32>,
    /// Whether a node came twice, and the solution's number.
    note: Shared<u32>,
}

#[inline(always)]
fn each(len: u32, mut visit: impl FnMut(usize)) {
    for_each_own(len, |index| visit(index as usize));
}

impl Tree {
    #[inline(always)]
    fn swapped(self) -> Self {
        Self { nodes: self.spare, spare: self.nodes, ..self }
    }

    /// `None` at the first level that holds a row twice. Most candidates end so, near the top.
    #[inline(always)]
    fn expand(mut self, tables: Slice<Table>, memory: Memory, link: u64) -> Option<Self> {
        if thread::thread_idx_x() == 0 {
            self.nodes.cast().store(0, tables.load(tables.len() - 1).parents(link));
            self.note.store(0, 0);
        }
        thread::sync_threads();
        for round in (0..tables.len()).rev() {
            let (table, width) = (tables.load(round), 1 << (tables.len() - round));
            each(width, |node| {
                let link = table.link_of(memory.pieces.load(table.piece_index(self.nodes.load(node))));
                match round.checked_sub(1) {
                    Some(earlier) => self.spare.cast().store(node, tables.load(earlier).parents(link)),
                    None => self.spare.store(node, link as u32),
                }
            });
            self = self.swapped();
            // Distinct rows of the first table have distinct indices.
            if round > 0 && self.repeats(2 * width) {
                return None;
            }
        }
        Some(self)
    }

    #[inline(always)]
    fn repeats(self, width: u32) -> bool {
        const GOLDEN_RATIO: u32 = 0x9E37_79B9;
        let seen = self.seen.range(0..2 * width as usize);
        fill(seen, EMPTY);
        thread::sync_threads();
        each(width, |node| {
            let row = self.nodes.load(node);
            let mut place = row.wrapping_mul(GOLDEN_RATIO) >> 16;
            loop {
                match seen.compare_and_swap((place & (2 * width - 1)) as usize, EMPTY, row) {
                    EMPTY => break,
                    other if other == row => {
                        self.note.atomic_or(0, 1);
                        break;
                    }
                    _ => place += 1,
                }
            }
        });
        thread::sync_threads();
        self.note.load(0) != 0
    }

    /// From the leaves up, puts the subtree with the lower first index on the left.
    #[inline(always)]
    fn ordered(mut self) -> Self {
        for level in 0..self.nodes.len().ilog2() {
            thread::sync_threads();
            let half = 1 << level;
            each(self.nodes.len() as u32, |node| {
                let left = node & !(2 * half - 1);
                let swap = self.nodes.load(left) > self.nodes.load(left + half);
                self.spare.store(node, self.nodes.load(if swap { node ^ half } else { node }));
            });
            self = self.swapped();
        }
        self
    }

    #[inline(always)]
    fn append(self, memory: Memory, solutions: SliceMut<u32>) {
        if thread::thread_idx_x() == 0 {
            self.note.store(1, memory.counters.atomic_add(tally::SOLUTIONS, 1));
        }
        thread::sync_threads();
        let place = solutions.skip(self.note.load(1) as usize * self.nodes.len());
        if !place.is_empty() {
            each(self.nodes.len() as u32, |node| place.store(node, self.nodes.load(node)));
        }
    }
}
