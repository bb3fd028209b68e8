//! What one tile tells the next. Indices are below 2⁴⁰, so each takes one slot.

use bytemuck::{Pod, Zeroable};
use warpsmith_collectives::{Operator, Postable, Sum};

/// The runs that start in a stretch of items.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Runs {
    pub count: u64,
    /// The index at which the last of them starts, or 0.
    pub last_start: u64,
}

impl Operator<Runs> for Sum {
    const IDENTITY: Runs = Runs { count: 0, last_start: 0 };

    #[inline(always)]
    fn combine(self, earlier: Runs, later: Runs) -> Runs {
        Runs { count: earlier.count + later.count, last_start: earlier.last_start.max(later.last_start) }
    }
}

impl Postable for Runs {
    const SLOTS: usize = 2;

    #[inline(always)]
    fn payload(self, slot: usize) -> u64 {
        if slot == 0 { self.count } else { self.last_start }
    }

    #[inline(always)]
    fn from_payloads(mut payload: impl FnMut(usize) -> u64) -> Self {
        Self { count: payload(0), last_start: payload(1) }
    }
}
