//! Scans or reduces runs of items, whose first items are marked in an array of bits.

use bytemuck::{Pod, Zeroable};
use warpsmith_collectives::{LookBack, Operator, Postable, Sum, block, tile};
use warpsmith_simt::warp::{lane_id, sync_warp};
use warpsmith_simt::{Generic, Signals, Slice, SliceMut, argument};

use super::posted::{self, Posted};
use super::scan::scan_lanes;
use super::select::write_lines;
use super::stage::{Stage, bits_from, low_bits};
use super::{shared_memory, unrolled_to};

/// What is written: for each item its run before it or up to it, or for each run its total.
pub const EXCLUSIVE: u32 = 0;
pub const INCLUSIVE: u32 = 1;
pub const TOTALS: u32 = 2;

argument! {
    /// The launch has [`slots`] for each block.
    pub struct Runs<'a, T> {
        pub input: Slice<'a, T>,
        pub limit: Slice<'a, u64>,
        /// A bit for each item.
        pub heads: Slice<'a, u32>,
        pub output: SliceMut<'a, T>,
        pub wanted: u32,
        pub ahead: usize,
        pub signals: Signals<'a>,
    }
}

/// The largest block. The look-back passes some 50 tiles a microsecond, so tiles must be large.
pub const fn threads<T>() -> u32 {
    match size_of::<T>() {
        4 => 512,
        ..=32 => 384,
        _ => 256,
    }
}

pub const fn warp_items<T: Pod>() -> usize {
    Stage::<T>::ITEMS
}

pub const fn slots<T: Pod>() -> usize {
    Stretch::<T>::SLOTS
}

/// The borders between runs in a stretch of items, and the total since the last of them.
#[repr(C, packed)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Stretch<T> {
    borders: u64,
    total: T,
}

impl<T: Pod> Postable for Stretch<T> {
    const SLOTS: usize = posted::slots::<T>() + 1;

    #[inline(always)]
    fn payload(self, slot: usize) -> u64 {
        if slot == 0 { self.borders } else { Posted(self.total).payload(slot - 1) }
    }

    #[inline(always)]
    fn from_payloads(mut payload: impl FnMut(usize) -> u64) -> Self {
        Self { borders: payload(0), total: Posted::from_payloads(|slot| payload(slot + 1)).0 }
    }
}

#[derive(Clone, Copy)]
struct InRuns<O>(O);

impl<T: Pod, O: Operator<T>> Operator<Stretch<T>> for InRuns<O> {
    const IDENTITY: Stretch<T> = Stretch { borders: 0, total: O::IDENTITY };
    const ROUNDS: bool = O::ROUNDS;

    #[inline(always)]
    fn combine(self, earlier: Stretch<T>, later: Stretch<T>) -> Stretch<T> {
        let total = if later.borders > 0 { later.total } else { self.0.combine(earlier.total, later.total) };
        Stretch { borders: earlier.borders + later.borders, total }
    }
}

impl<T: Pod, O: Operator<T>> Generic<O> for Runs<'_, T> {
    const MAX_THREADS: u32 = threads::<T>();
    const MIN_BLOCKS: u32 = if size_of::<T>() == 4 { 2 } else { 1 + (size_of::<T>() == 8) as u32 };

    fn shared_bytes(warps: u32) -> u32 {
        LookBack::BYTES + block::Scan::<Stretch<T>>::BYTES + warps * Stage::<T>::BYTES
    }

    #[inline(always)]
    fn run(self, operator: O) {
        let (input, in_runs, mut memory) = (tile::take(self.input, self.limit), InRuns(operator), shared_memory());
        let (tiles, scan) = (LookBack::claim(self.signals, &mut memory), block::Scan::new(&mut memory));
        let Some(start) = tiles.warp_start(Stage::<T>::ITEMS, input.len()) else { return };
        let (stage, first) = (Stage::new(&mut memory), lane_id() as usize * Stage::<T>::PER_LANE);
        // A run's total stands at its last item, which comes before a head or at the very end.
        let very_last = input.len().wrapping_sub(start + first + 1);
        let marks = match self.wanted {
            TOTALS => bits_from(self.heads, start + first + 1) | if very_last < 32 { 1 << very_last } else { 0 },
            _ => bits_from(self.heads, start + first),
        };
        tile::prefetch(input, start + self.ahead, Stage::<T>::ITEMS);
        let len = stage.load(input.skip(start));
        let marks = marks & low_bits(len.saturating_sub(first).min(Stage::<T>::PER_LANE));
        let before = |own: Stretch<T>| {
            let (before_lane, in_warp) = scan_lanes(in_runs, own);
            (scan.of_warps(in_runs, in_warp, |total| tiles.prefix(in_runs, total)).before, before_lane)
        };
        if self.wanted == TOTALS {
            return self.write_totals(operator, stage, len, marks, before);
        }
        let since_head = |total: T, place: usize| if marks & 1 << place == 0 { total } else { O::IDENTITY };

        let mut total = O::IDENTITY;
        Stage::<T>::for_each_in_lane(len, |place, index| {
            total = operator.combine(since_head(total, place), stage.items.load(index))
        });
        let (before_warp, before_lane) = before(Stretch { borders: marks.count_ones().into(), total });

        let mut total = in_runs.combine(before_warp, before_lane).total;
        Stage::<T>::for_each_in_lane(len, |place, index| {
            let before = since_head(total, place);
            total = operator.combine(before, stage.items.load(index));
            stage.items.store(index, if self.wanted == EXCLUSIVE { before } else { total });
        });
        sync_warp();
        stage.store(self.output.range(0..input.len()).skip(start));
    }
}

impl<T: Pod> Runs<'_, T> {
    /// `tails` marks this lane's items that end a run. `before` gives what comes before the warp, and in it before the lane.
    #[inline(always)]
    fn write_totals<O: Operator<T>>(
        self,
        operator: O,
        stage: Stage<T>,
        len: usize,
        tails: u32,
        before: impl FnOnce(Stretch<T>) -> (Stretch<T>, Stretch<T>),
    ) {
        // The totals are packed where the items lay, so those move to registers first.
        let (first, mut items) = (lane_id() as usize * Stage::<T>::PER_LANE, [O::IDENTITY; 31]);
        unrolled_to(Stage::<T>::PER_LANE, |place| items[place] = stage.items.load(first + place));
        let (first_rank, count) = scan_lanes(Sum, tails.count_ones());
        sync_warp();
        let (mut total, mut rank, own_len) = (O::IDENTITY, first_rank, len.saturating_sub(first) as u32);
        unrolled_to(Stage::<T>::PER_LANE, |place| {
            if (place as u32) < own_len {
                total = operator.combine(total, items[place]);
            }
            if tails & 1 << place != 0 {
                stage.items.store(rank as usize, total);
                (total, rank) = (O::IDENTITY, rank + 1);
            }
        });

        // A lane's first run may have begun before it.
        let (before_warp, before_lane) = before(Stretch { borders: tails.count_ones().into(), total });
        if tails != 0 {
            let earlier = InRuns(operator).combine(before_warp, before_lane).total;
            stage.items.store(first_rank as usize, operator.combine(earlier, stage.items.load(first_rank as usize)));
        }
        sync_warp();
        write_lines(self.output, before_warp.borders as usize, count, |rank| stage.items.load(rank as usize));
    }
}
