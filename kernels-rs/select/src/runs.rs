//! Run-length encoding. The warp that sees a run start writes its item, and the length of the run before it.

use warpsmith_algorithms::kernels::select::{Filter, Tile, holds_the_end, write_lines};
use warpsmith_collectives::tile::{prefetch, take};
use warpsmith_collectives::word::Word;
use warpsmith_collectives::{LookBack, Operator, Sum, block};
use warpsmith_simt::{SharedMemory, SliceMut, warp};

use crate::criteria::run_starts;
use crate::progress::Runs;

#[inline(always)]
pub fn encode<W: Word>(
    Filter { input, limit, ahead, kept: values, count, signals, .. }: Filter<W>,
    lengths: SliceMut<u64>,
) {
    // SAFETY: every write to main memory is checked, and no read depends on what shared memory holds.
    let (input, mut memory) = (take(input, limit), unsafe { SharedMemory::start_unchecked() });
    let (tiles, scan) = (LookBack::claim(signals, &mut memory), block::Scan::new(&mut memory));
    let items = block::take_for_warp::<W>(&mut memory, Tile::<W>::ITEMS);
    let positions = block::take_for_warp::<u16>(&mut memory, Tile::<W>::ITEMS);
    let Some(warp_start) = tiles.warp_start(Tile::<W>::ITEMS, input.len()) else { return };
    let start = warp_start.min(input.len());

    // Pack the item and position of each run's start.
    let tile = Tile::load(input, start, W::zeroed());
    prefetch(input, start + ahead, Tile::<W>::ITEMS);
    let marks = Tile::<W>::rank(run_starts(&tile, input, start, input.len() - start));
    tile.for_each_marked(marks, |index, item, rank| {
        items.store(rank as usize, item);
        positions.store(rank as usize, index as u16);
    });
    warp::sync_warp();
    let (runs, start_of) = (marks.count(), |run: u32| start as u64 + u64::from(positions.load(run as usize)));
    let own = Runs { count: runs.into(), last_start: runs.checked_sub(1).map_or(0, start_of) };

    let before = scan.of_warps(Sum, own, |total| tiles.prefix(Sum, total)).before;
    write_lines(values, before.count as usize, runs, |run| items.load(run as usize));
    if runs > 0 {
        let length = |run: u32| u64::from(positions.load(run as usize + 1) - positions.load(run as usize));
        write_lines(lengths, before.count as usize, runs - 1, length);
        if warp::lane_id() == 0 && before.count > 0 {
            lengths.store(before.count as usize - 1, start_of(0) - before.last_start);
        }
    }
    if holds_the_end(warp_start, Tile::<W>::ITEMS, input.len()) {
        let all = Sum.combine(before, own);
        count.store(0, all.count);
        if all.count > 0 {
            lengths.store(all.count as usize - 1, input.len() as u64 - all.last_start);
        }
    }
}
