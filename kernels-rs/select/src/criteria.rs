//! What decides whether an item is kept. `start` is a tile's first index, and `len` how many items there are from it on.

use bytemuck::{Pod, Zeroable};
use warpsmith_collectives::tile::Marks;
use warpsmith_collectives::word::Word;
use warpsmith_simt::{Slice, warp};

use crate::{ROWS, Tile};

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

impl<W: Word> Interval<W> {
    #[inline(always)]
    pub(crate) fn mark(self, tile: &Tile<W>, len: usize) -> Marks {
        let holds = |_, item: W| (item ^ (item.spread_sign() & self.if_negative)).above(self.first) <= self.span;
        tile.mark(if self.empty == W::zeroed() { len } else { 0 }, holds)
    }
}

#[inline(always)]
pub fn flagged<W: Word>(tile: &Tile<W>, flags: Slice<u8>, start: usize, len: usize) -> Marks {
    let first = warp::lane_id() as usize * Tile::<W>::ITEMS / ROWS / warp::SIZE as usize;
    let own = flags.range(start..start + len).skip(first);
    let loaded = own.len() as u32;
    tile.mark(
        len,
        #[inline(always)]
        |index, _| ((index - first) as u32) < loaded && own.load(index - first) != 0,
    )
}

#[inline(always)]
pub fn run_starts<W: Word>(tile: &Tile<W>, input: Slice<W>, start: usize, len: usize) -> Marks {
    tile.mark_run_starts(len, start.checked_sub(1).map(|before| input.load(before)))
}
