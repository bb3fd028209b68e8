//! The addresses that belong to a GPU, which the emulator must not touch. The runtime keeps this list.

use std::ops::Range;
use std::sync::{PoisonError, RwLock};

static RANGES: RwLock<Vec<Range<u64>>> = RwLock::new(Vec::new());

/// Keeps some addresses on the list for as long as it lives.
#[derive(Debug)]
pub struct Foreign(Range<u64>);

impl Foreign {
    /// Puts `bytes` from `address` on the list.
    pub fn new(address: u64, bytes: usize) -> Self {
        let range = address..address.saturating_add(bytes as u64);
        RANGES.write().unwrap_or_else(PoisonError::into_inner).push(range.clone());
        Self(range)
    }
}

impl Drop for Foreign {
    fn drop(&mut self) {
        let mut ranges = RANGES.write().unwrap_or_else(PoisonError::into_inner);
        if let Some(index) = ranges.iter().rposition(|range| *range == self.0) {
            ranges.swap_remove(index);
        }
    }
}

/// Null counts too, since spent signals are reported there.
pub(super) fn contains(address: u64) -> bool {
    address == 0 || RANGES.read().unwrap_or_else(PoisonError::into_inner).iter().any(|range| range.contains(&address))
}
