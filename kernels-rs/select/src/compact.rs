//! Moves the marked items together, in their order.

use bytemuck::Pod;
use warpsmith_collectives::tile::{Marks, prefetch, take};
use warpsmith_collectives::word::Word;
use warpsmith_collectives::{LookBack, Sum, block};
use warpsmith_simt::{Shared, SharedMemory, Signals, SliceMut, unrolled, warp};

use crate::progress::Kept;
use crate::{Input, Tile};

#[inline(always)]
pub fn compact<W: Word>(
    Input { view, limit, ahead }: Input<W>,
    mark: impl FnOnce(&Tile<W>, usize, usize) -> Marks,
    kept: SliceMut<W>,
    rejected: SliceMut<W>,
    count: SliceMut<u64>,
    signals: Signals,
) {
    let (input, mut memory) = (take(view, limit), SharedMemory::start());
    let (tiles, scan) = (LookBack::claim(signals, &mut memory), block::Scan::new(&mut memory));
    let packed = block::take_for_warp::<W>(&mut memory, Tile::<W>::ITEMS);
    let Some(warp_start) = tiles.warp_start(Tile::<W>::ITEMS, input.len()) else { return };
    let start = warp_start.min(input.len());
    let len = (input.len() - start).min(Tile::<W>::ITEMS);

    // Pack the marked items, and behind them the others if they are wanted.
    let tile = Tile::load(input, start, W::zeroed());
    prefetch(input, start + ahead, Tile::<W>::ITEMS);
    let marks = mark(&tile, start, len);
    let marked = marks.count();
    pack(&tile, marks, packed);
    if !rejected.is_empty() {
        pack(&tile, tile.invert(marks), packed.range(marked as usize..packed.len()));
    }

    let Kept(before) = scan.of_warps(Sum, Kept(marked.into()), |total| tiles.prefix(Sum, total)).before;
    write_lines(kept, before as usize, marked, |index| packed.load(index as usize));
    if !rejected.is_empty() {
        write_lines(rejected, start - before as usize, len as u32 - marked, |index| {
            packed.load((marked + index) as usize)
        });
    }
    if holds_the_end::<W>(warp_start, input.len()) {
        count.store(0, before + u64::from(marked));
    }
}

#[inline(always)]
fn pack<W: Word>(tile: &Tile<W>, marks: Marks, packed: Shared<W>) {
    tile.for_each_marked(marks, |_, item, rank| packed.store(rank as usize, item));
}

/// True in one thread of the grid: the first of the warp that has the last item.
#[inline(always)]
pub fn holds_the_end<W: Word>(warp_start: usize, len: usize) -> bool {
    warp::lane_id() == 0 && len.saturating_sub(1).wrapping_sub(warp_start) < Tile::<W>::ITEMS
}

/// The warp writes `len` items from `start` on. Its first turn is short, so that the rest fill whole cache lines.
#[inline(always)]
pub fn write_lines<T: Pod>(output: SliceMut<T>, start: usize, len: u32, item: impl Fn(u32) -> T) {
    const TURNS: u32 = 4;
    let output = output.range(start..start + len as usize);
    let skew = (output.address() / size_of::<T>() as u64) as u32 % warp::SIZE;
    let write = |index: u32| {
        if index < len {
            output.store(index as usize, item(index));
        }
    };
    write(warp::lane_id().wrapping_sub(skew));
    let mut index = warp::lane_id() + warp::SIZE - skew;
    while index + (TURNS - 1) * warp::SIZE < len {
        let (items, own): ([T; TURNS as usize], _) =
            (core::array::from_fn(|turn| item(index + turn as u32 * warp::SIZE)), output.skip(index as usize));
        unrolled::<{ TURNS as usize }>(|turn| own.store(turn * warp::SIZE as usize, items[turn]));
        index += TURNS * warp::SIZE;
    }
    (0..TURNS - 1).for_each(|turn| write(index + turn * warp::SIZE));
}
