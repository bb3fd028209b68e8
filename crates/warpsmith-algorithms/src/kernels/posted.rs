//! Handing any item from block to block.

use bytemuck::{Pod, Zeroable};
use warpsmith_collectives::{LookBack, Operator, Postable};

/// An item as 32-bit words, one for each slot. As an operator, it is the same operator on those.
#[repr(transparent)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Posted<T>(pub T);

/// The slots that an item takes.
pub const fn slots<T>() -> usize {
    size_of::<T>().div_ceil(4)
}

impl<T: Pod> Postable for Posted<T> {
    const SLOTS: usize = slots::<T>();

    #[inline(always)]
    fn payload(self, slot: usize) -> u64 {
        let (mut word, len) = ([0; 4], (size_of::<T>() - 4 * slot).min(4));
        word[..len].copy_from_slice(&bytemuck::bytes_of(&self)[4 * slot..][..len]);
        u32::from_le_bytes(word).into()
    }

    #[inline(always)]
    fn from_payloads(mut payload: impl FnMut(usize) -> u64) -> Self {
        let mut item = Self::zeroed();
        super::unrolled_to(Self::SLOTS, |slot| {
            let (word, len) = ((payload(slot) as u32).to_le_bytes(), (size_of::<T>() - 4 * slot).min(4));
            bytemuck::bytes_of_mut(&mut item)[4 * slot..][..len].copy_from_slice(&word[..len]);
        });
        item
    }
}

impl<T: Pod, O: Operator<T>> Operator<Posted<T>> for Posted<O> {
    const IDENTITY: Posted<T> = Posted(O::IDENTITY);
    const ROUNDS: bool = O::ROUNDS;

    #[inline(always)]
    fn combine(self, earlier: Posted<T>, later: Posted<T>) -> Posted<T> {
        Posted(self.0.combine(earlier.0, later.0))
    }
}

/// [`LookBack::prefix`] for any item.
#[inline(always)]
pub fn prefix<T: Pod>(tiles: LookBack, operator: impl Operator<T>, total: T) -> T {
    tiles.prefix(Posted(operator), Posted(total)).0
}
