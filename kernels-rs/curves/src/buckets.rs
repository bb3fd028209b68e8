//! Adds up the sorted points, until one sum is left for each bit of a scalar.
//!
//! A *worker* is a thread in G1 and a pair of threads in G2. Each takes a *run* of equally many entries, whichever
//! buckets they are in, so the load is even for any scalars. Its sum for a bucket goes to the slot whose number is that
//! of the run plus that of the bucket. So no two sums share a slot, and those of one bucket are neighbours.
//!
//! Bucket b of a window counts b + 1 times. With the buckets set out as a grid, the low bits of b name a column and the
//! high bits a row. So the sums of the rows and columns give, for each bit, the sum of the buckets that have it.

use bytemuck::{Pod, Zeroable};
use warpsmith_simt::{Slice, SliceMut, argument, kernel, thread, warp};

use crate::coordinate::{Chunk, Coordinate};
use crate::digits::{Entry, Windows};
use crate::point::Point;

pub const THREADS: u32 = 128;

/// How many sums of a long bucket one worker merges in a round.
pub const MERGED: u32 = 4;

argument! {
    pub struct Buckets<'a> {
        pub entries: Slice<'a, Entry>,
        /// Where each bucket's entries start, and where the last one's end.
        pub bounds: Slice<'a, u32>,
        pub slots: SliceMut<'a, Chunk>,
        pub run_len: u32,
        pub windows: Windows,
    }
}

impl Windows {
    /// The bits of a bucket's number that name its column.
    #[inline(always)]
    pub fn column_bits(self) -> u32 {
        (self.bits - 1) / 2
    }

    #[inline(always)]
    pub fn columns(self) -> u32 {
        1 << self.column_bits()
    }

    #[inline(always)]
    pub fn rows(self) -> u32 {
        self.buckets() >> self.column_bits()
    }

    /// The columns and then the rows of one window.
    #[inline(always)]
    pub fn lines(self) -> u32 {
        self.columns() + self.rows()
    }
}

impl Buckets<'_> {
    #[inline(always)]
    fn entry_count(self) -> u32 {
        self.bounds.load(self.bounds.len() - 1)
    }

    /// The first and last runs that hold entries of a bucket, if any does.
    #[inline(always)]
    fn runs(self, bucket: u32) -> Option<(u32, u32)> {
        let (start, end) = (self.bounds.load(bucket as usize), self.bounds.load(bucket as usize + 1));
        (start < end).then(|| (start / self.run_len, (end - 1) / self.run_len))
    }
}

#[inline(always)]
pub(crate) fn worker<const LANES: usize>() -> u32 {
    (thread::index_1d() / LANES) as u32
}

/// The sum of `count` points, of which `place` gives the index or says that it is at infinity. Each `team` of
/// neighbouring workers, a power of two, works out one sum and all its members get it.
#[inline(always)]
pub(crate) fn sum<const N: usize, const LANES: usize>(
    points: Slice<Chunk>,
    team: u32,
    count: u32,
    place: impl Fn(u32) -> Option<u32>,
) -> Point<N, LANES> {
    let load = |item| match if item < count { place(item) } else { None } {
        Some(index) => Point::load(points, index as usize),
        None => Point::INFINITY,
    };
    let (mut item, mut flip) = (worker::<LANES>() % team, LANES as u32);
    let mut sum = load(item);
    // One loop takes both steps, so that the code of an addition stands once.
    loop {
        item += team;
        let other = if warp::any(item < count) {
            load(item)
        } else if flip < team * LANES as u32 {
            flip *= 2;
            sum.shuffle_xor(flip / 2)
        } else {
            return sum;
        };
        sum = sum.add(other);
    }
}

/// A step after the runs have been added up.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Step {
    kind: u32,
    /// The workers that share a sum.
    team: u32,
    stride: u32,
}

impl Step {
    const MERGE: u32 = 0;
    const LINES: u32 = 1;
    const BITS: u32 = 2;

    /// One round of merging, from slots to slots, the sums of buckets that go on beyond their first run. Rounds with a
    /// `stride` of 1, `MERGED`, its square and so on gather those in the bucket's second slot. A last round with a stride
    /// of 0 adds that to the first.
    pub fn merge(stride: u32) -> Self {
        Self { kind: Self::MERGE, team: 1, stride }
    }

    /// Adds up each column and row of each window, from the slots.
    pub fn lines(team: u32) -> Self {
        Self { kind: Self::LINES, team, stride: 0 }
    }

    /// For each window, gives from its lines the sum of the buckets that have each bit of a bucket's number, and then
    /// that of all buckets.
    pub fn bits(team: u32) -> Self {
        Self { kind: Self::BITS, team, stride: 0 }
    }
}

/// The terms of one sum: `count` of them, from `first` on and `spacing` apart.
#[derive(Clone, Copy)]
struct Terms {
    first: u32,
    spacing: u32,
    count: u32,
    /// These bits of a term's number move up by one, which leaves out every other stretch of terms.
    above_gap: u32,
}

impl Terms {
    const NONE: Self = Self::new(0, 0, 0);

    #[inline(always)]
    const fn new(first: u32, spacing: u32, count: u32) -> Self {
        Self { first, spacing, count, above_gap: 0 }
    }

    #[inline(always)]
    fn of_runs(buckets: Buckets, run: u32, stride: u32) -> Self {
        if run * buckets.run_len >= buckets.entry_count() {
            return Self::NONE;
        }
        let bucket = buckets.entries.load((run * buckets.run_len) as usize).bucket;
        match buckets.runs(bucket) {
            Some((first, _)) if stride == 0 && run == first + 1 => Self::new(first + bucket, 1, 2),
            Some((first, last))
                if stride > 0
                    && run > first
                    && last - run >= stride
                    && (run - first - 1).is_multiple_of(stride * MERGED) =>
            {
                Self::new(run + bucket, stride, MERGED.min((last - run) / stride + 1))
            }
            _ => Self::NONE,
        }
    }

    /// These are buckets, whose slots are still to be looked up.
    #[inline(always)]
    fn of_line(windows: Windows, output: u32) -> Self {
        let (window, line, columns) = (output / windows.lines(), output % windows.lines(), windows.columns());
        match line.checked_sub(columns) {
            _ if window >= windows.count => Self::NONE,
            Some(row) => Self::new(window * windows.buckets() + row * columns, 1, columns),
            None => Self::new(window * windows.buckets() + line, columns, windows.rows()),
        }
    }

    #[inline(always)]
    fn of_bit(windows: Windows, output: u32) -> Self {
        let (window, bit, columns) = (output / windows.bits, output % windows.bits, windows.columns());
        let (first, mask, count) = match bit.checked_sub(windows.column_bits()) {
            _ if window >= windows.count => (0, 0, 0),
            _ if bit == windows.bits - 1 => (0, 0, columns),
            Some(row_bit) => (columns, 1u32 << row_bit, windows.rows() / 2),
            None => (0, 1 << bit, columns / 2),
        };
        Self { above_gap: mask.wrapping_neg(), ..Self::new(window * windows.lines() + first + mask, 1, count) }
    }
}

kernel! {
    /// Adds up each run's points, bucket by bucket.
    pub fn accumulate<const N: usize, const LANES: usize>(points: Slice<Chunk>, buckets: Buckets) [
        max_threads = THREADS,
        min_blocks = if N == 8 { 5 - LANES } else { 2 },
        instances = [<8, 1>, <8, 2>, <12, 1>, <12, 2>]
    ] {
        let (run, entries) = (worker::<LANES>(), buckets.entry_count());
        let start = run * buckets.run_len;
        if warp::all(start >= entries) {
            return;
        }
        let entry = |index: u32| buckets.entries.load(index.min(entries - 1) as usize);
        let (mut sum, mut next) = (Point::<N, LANES>::INFINITY, entry(start));
        for index in start..start + buckets.run_len {
            let Entry { point, bucket } = core::mem::replace(&mut next, entry(index + 1));
            let load = |coordinate| Coordinate::load(points, 2 * point.magnitude() as usize + coordinate);
            let (x, y) = (load(0), load(1));
            sum = sum.add_affine(x, Coordinate::choose(point.is_negative(), Coordinate::ZERO - y, y), index >= entries);
            if next.bucket != bucket || (index + 1 == start + buckets.run_len && start < entries) {
                sum.store(buckets.slots, (run + bucket) as usize);
                sum = Point::INFINITY;
            }
        }
    }

    /// Does one of the later steps. They share a kernel, since compiling an addition is most of a first run's time.
    pub fn add_up<const N: usize, const LANES: usize>(step: Step, buckets: Buckets, from: Slice<Chunk>, to: SliceMut<Chunk>)
        [max_threads = THREADS, min_blocks = if N == 8 { 5 - LANES } else { 2 }, instances = [<8, 1>, <8, 2>, <12, 1>, <12, 2>]]
    {
        let own = worker::<LANES>() / step.team;
        let terms = match step.kind {
            Step::MERGE => Terms::of_runs(buckets, own, step.stride),
            Step::LINES => Terms::of_line(buckets.windows, own),
            _ => Terms::of_bit(buckets.windows, own),
        };
        if warp::any(terms.count > 0) {
            let sum = sum::<N, LANES>(from, step.team, terms.count, |item| {
                let index = terms.first + (item + (item & terms.above_gap)) * terms.spacing;
                if step.kind == Step::LINES { buckets.runs(index).map(|(first_run, _)| first_run + index) } else { Some(index) }
            });
            if terms.count > 0 && worker::<LANES>().is_multiple_of(step.team) {
                sum.store(to, if step.kind == Step::MERGE { terms.first } else { own } as usize);
            }
        }
    }
}
