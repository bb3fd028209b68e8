//! Moves the marked items together, in their order.
//!
//! Each warp marks and counts its items. While look-back finds where they belong, it packs the marked ones in shared memory,
//! and then writes them in whole lines.

use bytemuck::{Pod, Zeroable};
use warpsmith_collectives::tile::{WarpTile, prefetch, take};
use warpsmith_collectives::{LookBack, Operator, Postable, Sum, block};
use warpsmith_simt::{
    Chip, Generic, Shared, SharedMemory, Signals, Slice, SliceMut, argument, opaque, thread, unrolled, warp,
};

use super::stage::{Stage, low_bits};
use super::{fewer_if_large, is_packed, shared_memory};
use crate::Function;

pub const MAX_THREADS: u32 = 384;
/// How many blocks that keep words fit in a multiprocessor's shared memory.
pub const MIN_BLOCKS: u32 = Chip::Hopper.blocks_before_and_from(3, 4);
pub const ROWS: usize = 8;
pub type Tile<T> = WarpTile<T, ROWS>;
/// What a warp has in its registers at a time. Few registers leave room for many blocks, which wait less for each other.
pub type Part<T> = WarpTile<T, { ROWS / PARTS as usize }>;
const PARTS: u32 = 4;

/// Where a [`Part`] lies.
pub struct Place<T> {
    pub start: usize,
    /// How many items it has. The rest of it repeats the input's first item.
    pub len: usize,
    /// The item before it, if there is one and that was asked for.
    pub before: Option<T>,
}

/// What a kernel needs beside the marked items.
#[derive(Clone, Copy, PartialEq)]
pub enum Needs {
    Nothing,
    TheItemBefore,
    TheRejected,
}

argument! {
    /// The launch has a slot for each block.
    pub struct Filter<'a, T> {
        pub input: Slice<'a, T>,
        pub limit: Slice<'a, u64>,
        /// How many items ahead of its own a warp prefetches.
        pub ahead: usize,
        pub kept: SliceMut<'a, T>,
        /// Empty if the others are not wanted.
        pub rejected: SliceMut<'a, T>,
        pub count: SliceMut<'a, u64>,
        pub signals: Signals<'a>,
    }
}

argument! {
    pub struct Distinct<'a, T> {
        pub filter: Filter<'a, T>,
    }
}

/// The items that each warp of a [`Filter`] takes.
pub const fn warp_items<T: Pod>() -> usize {
    if is_packed::<T>() { Tile::<T>::ITEMS } else { Stage::<T>::ITEMS }
}

/// The items that each warp of a [`Distinct`] takes.
pub const fn staged_items<T: Pod>() -> usize {
    Stage::<T>::ITEMS
}

pub const fn shared_bytes<T>(warps: u32, warp_items: usize) -> u32 {
    LookBack::BYTES + block::Scan::<Kept>::BYTES + warps * (warp_items * size_of::<T>()) as u32
}

impl<T: Pod, F: Function<T, Output = bool>> Generic<F> for Filter<'_, T> {
    const MAX_THREADS: u32 = MAX_THREADS;
    const MIN_BLOCKS: u32 = fewer_if_large::<T>(if matches!(size_of::<T>(), 4 | 8) { MIN_BLOCKS } else { 2 });

    fn shared_bytes(warps: u32) -> u32 {
        shared_bytes::<T>(warps, warp_items::<T>())
    }

    #[inline(always)]
    fn run(self, keep: F) {
        match const { is_packed::<T>() } {
            true => self.in_packs(Needs::TheRejected, SliceMut::default(), |part, place| {
                part.bits_where(place.len, |_, item| keep.call(item))
            }),
            false => self.in_stages(|stage, _, index| keep.call(stage.load(index))),
        }
    }
}

impl<T: Pod, F: Function<(T, T), Output = bool>> Generic<F> for Distinct<'_, T> {
    const MAX_THREADS: u32 = MAX_THREADS;
    const MIN_BLOCKS: u32 = fewer_if_large::<T>(3);

    fn shared_bytes(warps: u32) -> u32 {
        shared_bytes::<T>(warps, staged_items::<T>())
    }

    #[inline(always)]
    fn run(self, equal: F) {
        self.filter.in_stages(|stage, start, index| {
            let before = match index {
                0 if start == 0 => return true,
                0 => self.filter.input.load(start - 1),
                _ => stage.load(index - 1),
            };
            !equal.call((before, stage.load(index)))
        });
    }
}

impl<T: Pod> Filter<'_, T> {
    /// `mark` gives a bit for each of a lane's items in a part. They are written to `marked_bits`, unless that is empty.
    #[inline(always)]
    pub fn in_packs(self, needs: Needs, marked_bits: SliceMut<u32>, mark: impl Fn(&Part<T>, Place<T>) -> u32) {
        let (input, mut memory) = (take(self.input, self.limit), shared_memory());
        let (tiles, counts) = (LookBack::claim(self.signals, &mut memory), Counts::new(&mut memory));
        let packed = block::take_for_warp::<T>(&mut memory, Tile::<T>::ITEMS).wide();
        let Some(warp_start) = tiles.warp_start(Tile::<T>::ITEMS, input.len()) else { return };
        if input.is_empty() {
            return self.count.store(0, 0);
        }
        let start = warp_start.min(input.len());
        let len = (input.len() - start).min(Tile::<T>::ITEMS);

        let mut before = (needs == Needs::TheItemBefore && start > 0).then(|| input.load(start - 1));
        prefetch(input, start + self.ahead, Tile::<T>::ITEMS);
        Tile::park(input, start, if len < Tile::<T>::ITEMS { input.load(0) } else { T::zeroed() }, packed);

        // Later tiles wait for the count, so it is posted first.
        let (part_items, mut bits) = (Part::<T>::ITEMS as u32, 0);
        // Hidden, or the loops are unrolled and run out of registers.
        let (parts, part_bits) = (opaque((len as u32).div_ceil(part_items)), part_items / warp::SIZE);
        let from = |first: u32| packed.range(first as usize..packed.len());
        let len_of = |part: u32| (len as u32).saturating_sub(part * part_items).min(part_items);
        for part in 0..parts {
            let (first, items) = (part * part_items, Part::load_shared(from(part * part_items)));
            let own = mark(&items, Place { start: start + first as usize, len: len_of(part) as usize, before });
            bits |= own << (part_bits * part);
            before = (needs == Needs::TheItemBefore).then(|| from(first).load(Part::<T>::ITEMS - 1));
        }
        counts.post(tiles, warp::sum(bits.count_ones()));
        if !marked_bits.is_empty() {
            Tile::<T>::store_bits(bits, marked_bits.skip(start / 32), len);
        }

        // Pack the marked items at the warp's start. If the others are wanted too, each part is packed in its own place.
        let rejects = needs == Needs::TheRejected && !self.rejected.is_empty();
        let (mut marked, mut marked_in_lanes_part) = (0, 0);
        for part in 0..parts {
            let (first, items) = (part * part_items, Part::load_shared(from(part * part_items)));
            let marks = Part::<T>::rank(bits >> (part_bits * part));
            warp::sync_warp();
            let pack =
                |marks, to: Shared<T>| items.for_each_marked(marks, |_, item, rank| to.store(rank as usize, item));
            pack(marks, from(if rejects { first } else { marked }));
            if rejects {
                pack(items.invert(marks), from(first + marks.count()));
            }
            marked += marks.count();
            marked_in_lanes_part = if warp::lane_id() == part { marks.count() } else { marked_in_lanes_part };
        }

        let before = counts.before_warp(tiles);
        // It is worked out again, since there is no register to keep it in.
        let (mut written, start) = (
            before as usize,
            (tiles.tile() * block::warps() as usize + opaque(warp::warp_id()) as usize) * Tile::<T>::ITEMS,
        );
        for part in 0..if rejects { PARTS } else { 1 } {
            let (first, kept) =
                (part * part_items, if rejects { warp::shuffle_idx(marked_in_lanes_part, part) } else { marked });
            write_lines(self.kept, written, kept, |index| from(first).load(index as usize));
            if rejects && len_of(part) > 0 {
                let others = |index: u32| from(first + kept).load(index as usize);
                write_lines(self.rejected, start + first as usize - written, len_of(part) - kept, others);
            }
            written += kept as usize;
        }
        if len > 0 && holds_the_end(start, Tile::<T>::ITEMS, input.len()) {
            self.count.store(0, written as u64);
        }
    }

    /// `keep` is given a warp's items, their first index, and an index among them.
    #[inline(always)]
    fn in_stages(self, keep: impl Fn(Shared<T>, usize, usize) -> bool) {
        let (input, mut memory) = (take(self.input, self.limit), shared_memory());
        let (tiles, scan) = (LookBack::claim(self.signals, &mut memory), block::Scan::new(&mut memory));
        let Some(start) = tiles.warp_start(Stage::<T>::ITEMS, input.len()) else { return };
        let stage = Stage::new(&mut memory);
        prefetch(input, start + self.ahead, Stage::<T>::ITEMS);
        let (len, mut marks) = (stage.load(input.skip(start)), 0);
        for row in 0..Stage::<T>::PER_LANE as u32 {
            let index = (row * warp::SIZE + warp::lane_id()) as usize;
            let in_row = warp::ballot(index < len && keep(stage.items, start, index));
            marks = if warp::lane_id() == row { in_row } else { marks };
        }

        let marked = u64::from(warp::sum(marks.count_ones()));
        let Kept(before) = scan.of_warps(Sum, Kept(marked), |total| tiles.prefix(Sum, total)).before;
        stage.store_marked(marks, self.kept.skip(before as usize));
        if !self.rejected.is_empty() {
            let others = !marks & low_bits(len.saturating_sub((warp::lane_id() * warp::SIZE) as usize));
            stage.store_marked(others, self.rejected.skip(start - before as usize));
        }
        if holds_the_end(start, Stage::<T>::ITEMS, input.len()) {
            self.count.store(0, before + marked);
        }
    }
}

/// A scan of the warps' counts in two halves, with room for other work between them. It takes less room than a [`block::Scan`].
#[derive(Clone, Copy)]
struct Counts {
    of_warps: Shared<u32>,
    before_block: Shared<u64>,
}

impl Counts {
    #[inline(always)]
    fn new(memory: &mut SharedMemory) -> Self {
        Self { of_warps: memory.take(warp::SIZE as usize), before_block: memory.take(1) }
    }

    #[inline(always)]
    fn of_first(self, warps: u32) -> u64 {
        warp::sum(if warp::lane_id() < warps { self.of_warps.load(warp::lane_id() as usize) } else { 0 }).into()
    }

    #[inline(always)]
    fn post(self, tiles: LookBack, in_warp: u32) {
        if warp::lane_id() == 0 {
            self.of_warps.store(warp::warp_id() as usize, in_warp);
        }
        thread::sync_threads();
        if warp::warp_id() == 0 {
            tiles.post_total(Kept(self.of_first(block::warps())));
        }
    }

    #[inline(always)]
    fn before_warp(self, tiles: LookBack) -> u64 {
        if warp::warp_id() == 0 {
            let Kept(before) = tiles.prefix_after(0, Sum, Kept(self.of_first(block::warps())));
            if warp::lane_id() == 0 {
                self.before_block.store(0, before);
            }
        }
        thread::sync_threads();
        self.before_block.load(0) + self.of_first(warp::warp_id())
    }
}

/// True in one thread of the grid: the first of the warp that has the last item.
#[inline(always)]
pub fn holds_the_end(warp_start: usize, warp_items: usize, len: usize) -> bool {
    warp::lane_id() == 0 && len.saturating_sub(1).wrapping_sub(warp_start) < warp_items
}

/// The warp writes `len` items from `start` on. Its first turn is short, so that the rest fill whole cache lines.
#[inline(always)]
pub fn write_lines<T: Pod>(output: SliceMut<T>, start: usize, len: u32, item: impl Fn(u32) -> T) {
    const TURNS: u32 = 4;
    let len = len.min(1 << 30);
    let output = output.range(start..start + len as usize);
    let skew = (output.address() / size_of::<T>() as u64) as u32 % warp::SIZE;
    let write = |index: u32| {
        if index < len {
            // SAFETY: the index is below the length of the range.
            unsafe { output.store_unchecked(index as usize, item(index)) };
        }
    };
    write(warp::lane_id().wrapping_sub(skew));
    let mut index = warp::lane_id() + warp::SIZE - skew;
    while index + (TURNS - 1) * warp::SIZE < len {
        let (items, own): ([T; TURNS as usize], _) =
            (core::array::from_fn(|turn| item(index + turn as u32 * warp::SIZE)), output.skip(index as usize));
        // SAFETY: the last of these indices is below the length of the range.
        unrolled::<{ TURNS as usize }>(|turn| unsafe { own.store_unchecked(turn * warp::SIZE as usize, items[turn]) });
        index += TURNS * warp::SIZE;
    }
    (0..TURNS - 1).for_each(|turn| write(index + turn * warp::SIZE));
}

/// A number of kept items. It is below 2⁴⁰, so it takes one slot.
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
