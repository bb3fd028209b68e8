//! Radix sort, by the onesweep method of Adinets and Merrill.
//!
//! One kernel counts every digit of every key. Then one pass for each digit, from the lowest, reads and writes each
//! item once. A digit that all keys share gets no pass.

mod count;
mod pass;
mod permit;

pub use count::Count;
pub use pass::{Pass, Side, items_per_thread};
pub use permit::Permit;
use warpsmith_collectives::block::RadixRank;
use warpsmith_collectives::word::Word;

/// Some bits of a key, at most eight.
#[repr(C)]
#[derive(Clone, Copy, Debug, bytemuck::Pod, bytemuck::Zeroable)]
pub struct Digit {
    shift: u32,
    mask: u32,
}

impl Digit {
    /// The digit that starts at bit `start`, when the sort stops before bit `end`.
    #[inline(always)]
    pub fn new(start: u32, end: u32) -> Self {
        Self { shift: start, mask: (1 << end.saturating_sub(start).min(RadixRank::BITS as u32)) - 1 }
    }

    #[inline(always)]
    fn of(self, key: impl Word) -> u32 {
        key.bits_from(self.shift) & self.mask
    }
}
