//! What one tile tells the next. Indices are below 2⁴⁰, so each takes one slot.

use bytemuck::{Pod, Zeroable};
use warpsmith_collectives::{Operator, Postable, Sum};

/// A number of kept items.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Kept(pub u64);

impl Operator<Kept> for Sum {
    const IDENTITY: Kept = Kept(0);

    #[inline(always)]
    fn combine(self, earlier: Kept, later: Kept) -> Kept {
        Kept(earlier.0 + later.0)
    }
}

impl Postable for Kept {
    const SLOTS: usize = 1;

    #[inline(always)]
    fn payload(self, _: usize) -> u64 {
        self.0
    }

    #[inline(always)]
    fn from_payloads(mut payload: impl FnMut(usize) -> u64) -> Self {
        Self(payload(0))
    }
}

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
