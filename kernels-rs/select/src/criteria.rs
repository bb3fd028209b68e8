//! What decides whether an item is kept. `start` is a tile's first index, and `len` how many items there are from it on.

use bytemuck::{Pod, Zeroable};
use warpsmith_algorithms::Function;
use warpsmith_algorithms::kernels::select::{Part, Place, Tile};
use warpsmith_collectives::tile::{Pack, prefetch};
use warpsmith_collectives::word::Word;
use warpsmith_simt::{Slice, warp};

/// The words from `first` to `first + span`, going round at the top, once a float's magnitude is put in order.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Interval<W> {
    pub if_negative: W,
    pub first: W,
    pub span: W,
    /// Not zero if it holds no word at all, which no span can say.
    pub empty: W,
}

// SAFETY: fields of one `Pod` type leave no padding.
unsafe impl<W: Pod> Zeroable for Interval<W> {}
// SAFETY: as above.
unsafe impl<W: Pod> Pod for Interval<W> {}

impl<W: Word> Function<W> for Interval<W> {
    type Output = bool;

    #[inline(always)]
    fn call(self, item: W) -> bool {
        ((item ^ (item.spread_sign() & self.if_negative)).above(self.first) <= self.span) & (self.empty == W::zeroed())
    }
}

#[inline(always)]
pub fn flagged<W: Word>(tile: &Part<W>, flags: Slice<u8>, Place { start, len, .. }: Place<W>) -> u32 {
    let first = warp::lane_id() as usize * Pack::<W>::ITEMS;
    // The later parts' flags come into the cache meanwhile.
    prefetch(flags, start, Tile::<W>::ITEMS);
    let own = flags.skip(start).range(0..len).skip(first);
    let loaded = own.len() as u32;
    tile.bits_where(len, |index, _| {
        // SAFETY: the index is below the length.
        ((index - first) as u32) < loaded && unsafe { own.load_unchecked(index - first) } != 0
    })
}

#[inline(always)]
pub fn run_starts<W: Word>(tile: &Tile<W>, input: Slice<W>, start: usize, len: usize) -> u32 {
    let before = input.skip(start.wrapping_sub(1));
    tile.bits_of_run_starts(len, (!before.is_empty()).then(|| before.load(0)))
}
