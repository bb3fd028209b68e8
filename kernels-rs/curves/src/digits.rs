//! Cuts scalars into signed digits, and sorts the points into buckets by them: a count, a scan and a scatter.
//!
//! A digit of 0 and a point at infinity are dropped here, and so cost nothing later.

use core::ops::Range;

use bytemuck::{Pod, Zeroable};
use warpsmith_collectives::Sum;
use warpsmith_collectives::block::Scan;
use warpsmith_modular::{Element, Modulus};
use warpsmith_simt::{SharedMemory, Slice, SliceMut, argument, kernel, thread, warp};

use crate::Chunk;

pub const THREADS: u32 = 256;

/// The counts that a block scans, and that each of its threads does.
pub const SCAN_TILE: usize = THREADS as usize * SCAN_STRETCH;
const SCAN_STRETCH: usize = 8;

pub const SCAN_SHARED_BYTES: u32 = Scan::<u32>::BYTES;

/// How scalars are cut. A digit lies from −2^(bits − 1) to 2^(bits − 1), and each magnitude but 0 has a bucket.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Windows {
    pub count: u32,
    pub bits: u32,
}

/// A digit's magnitude, or a point's index, above a bit that is set if it is subtracted.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Signed(u32);

/// A point in a bucket.
#[repr(C, align(8))]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Entry {
    pub point: Signed,
    pub bucket: u32,
}

argument! {
    /// The terms of a sum.
    pub struct Terms<'a> {
        pub scalars: Slice<'a, Element>,
        /// For each scalar an x and a y, which is 0 only at infinity.
        pub points: Slice<'a, Chunk>,
        pub coordinate_chunks: u32,
        /// 1 if the scalars are in Montgomery form, or else 0.
        pub is_montgomery: u32,
    }
}

impl Signed {
    #[inline(always)]
    pub fn new(magnitude: u32, is_negative: bool) -> Self {
        Self(magnitude << 1 | u32::from(is_negative))
    }

    #[inline(always)]
    pub fn magnitude(self) -> u32 {
        self.0 >> 1
    }

    #[inline(always)]
    pub fn is_negative(self) -> bool {
        self.0 & 1 == 1
    }
}

impl Windows {
    /// The buckets of one window.
    #[inline(always)]
    pub fn buckets(self) -> u32 {
        1 << (self.bits - 1)
    }

    #[inline(always)]
    fn bucket(self, window: u32, digit: Signed) -> Option<u32> {
        digit.magnitude().checked_sub(1).map(|index| window * self.buckets() + index)
    }
}

/// The digits of a scalar, lowest first. One above half the modulus is taken as negative, which saves a bit, and makes
/// −1 as cheap as 1.
pub struct Digits {
    rest: Element,
    is_negative: bool,
    carry: bool,
}

impl Digits {
    #[inline(always)]
    pub fn new<const HOST: bool>(modulus: &Modulus<HOST>, scalar: Element) -> Self {
        let negated = modulus.negate(scalar);
        let is_negative = negated < scalar;
        let limb = |index: usize| core::hint::select_unpredictable(is_negative, negated.0[index], scalar.0[index]);
        Self { rest: Element([limb(0), limb(1), limb(2), limb(3)]), is_negative, carry: false }
    }

    /// Whether what is left has more than 64 bits.
    pub fn is_long(&self) -> bool {
        self.rest.0[1..] != [0; 3]
    }

    #[inline(always)]
    pub fn take(&mut self, windows: Windows) -> Signed {
        let (Element([a, b, c, d]), bits) = (self.rest, windows.bits);
        let join = |low: u64, high: u64| low >> bits | high << (u64::BITS - bits);
        self.rest = Element([join(a, b), join(b, c), join(c, d), d >> bits]);
        let digit = (a as u32 & ((1 << bits) - 1)) + u32::from(self.carry);
        self.carry = digit > windows.buckets();
        Signed::new(if self.carry { (1 << bits) - digit } else { digit }, self.carry != self.is_negative)
    }
}

impl Terms<'_> {
    /// The plain scalar, or 0 if the term adds nothing.
    #[inline(always)]
    fn scalar(self, modulus: &Modulus, index: usize) -> Element {
        let chunks = self.coordinate_chunks as usize;
        let is_zero = |chunk| {
            let Chunk([a, b, c, d]) = self.points.load((2 * index + 1) * chunks + chunk);
            a | b | c | d == 0
        };
        if index >= self.scalars.len() || (0..chunks).all(is_zero) {
            return Element::ZERO;
        }
        let scalar = Element::load(self.scalars, index);
        if self.is_montgomery == 1 { modulus.from_montgomery(scalar) } else { scalar }
    }
}

/// The lanes that have the same bucket as the first lane that has one. They share one atomic, since with scalars that
/// are mostly 1 all would queue at the same counter.
struct Crowd(u32);

impl Crowd {
    #[inline(always)]
    fn gather(bucket: Option<u32>) -> Self {
        let first = warp::shuffle_idx(bucket.unwrap_or(0), warp::ballot(bucket.is_some()).trailing_zeros());
        Self(warp::ballot(bucket == Some(first)))
    }

    #[inline(always)]
    fn has_this_lane(&self) -> bool {
        self.0 >> warp::lane_id() & 1 == 1
    }

    /// Counts this lane in its bucket. The count before that comes back to the crowd's first lane, and to lanes outside
    /// it.
    #[inline(always)]
    fn count(&self, bounds: SliceMut<u32>, bucket: Option<u32>) -> u32 {
        let is_leader = self.0.trailing_zeros() == warp::lane_id();
        match bucket {
            Some(bucket) if is_leader || !self.has_this_lane() => {
                bounds.atomic_add(bucket as usize + 1, if is_leader { self.0.count_ones() } else { 1 })
            }
            _ => 0,
        }
    }
}

/// The indices of the counts that this thread scans, and their sum.
#[inline(always)]
fn stretch(counts: Slice<u32>) -> (Range<usize>, u32) {
    let start = thread::index_1d() * SCAN_STRETCH;
    let indices = start..counts.len().min(start + SCAN_STRETCH);
    (indices.clone(), indices.map(|index| counts.load(index)).sum())
}

kernel! {
    /// Writes the digits window by window, and counts bucket b's points in `bounds[b + 1]`.
    pub fn count_digits(
        modulus: Modulus,
        windows: Windows,
        terms: Terms,
        digits: SliceMut<Signed>,
        bounds: SliceMut<u32>,
    ) [max_threads = THREADS] {
        let (index, len) = (thread::index_1d(), terms.scalars.len());
        let mut scalar = Digits::new(&modulus, terms.scalar(&modulus, index));
        for window in 0..windows.count {
            let digit = scalar.take(windows);
            if index < len {
                digits.store(window as usize * len + index, digit);
            }
            let bucket = windows.bucket(window, digit);
            Crowd::gather(bucket).count(bounds, bucket);
        }
    }

    /// Gives the sum of each tile's counts.
    pub fn total_tiles(counts: Slice<u32>, totals: SliceMut<u32>) [max_threads = THREADS] {
        let total = Scan::new(&mut SharedMemory::start()).reduce(Sum, stretch(counts).1);
        if thread::thread_idx_x() == 0 {
            totals.store(thread::block_idx_x() as usize, total);
        }
    }

    /// Replaces each count by the sum of those before it.
    pub fn scan_tiles(counts: SliceMut<u32>, totals: Slice<u32>) [max_threads = THREADS] {
        let (scan, (indices, own)) = (Scan::new(&mut SharedMemory::start()), stretch(counts.read_only()));
        let mut earlier_tiles = 0;
        thread::for_each_in_block::<THREADS>(thread::block_idx_x() as usize, |tile| earlier_tiles += totals.load(tile));
        let mut before = scan.reduce(Sum, earlier_tiles) + scan.exclusive(Sum, own).before;
        for index in indices {
            let count = counts.load(index);
            counts.store(index, before);
            before += count;
        }
    }

    /// Puts each point in its bucket, with a row of the grid for each window. `bounds[b + 1]` moves from the start of
    /// bucket b to its end.
    pub fn fill_buckets(
        windows: Windows,
        len: u32,
        digits: Slice<Signed>,
        bounds: SliceMut<u32>,
        entries: SliceMut<Entry>,
    ) [max_threads = THREADS] {
        let (point, window) = (thread::block_idx_x() * THREADS + thread::thread_idx_x(), thread::block_idx_y());
        let digit = if point < len { digits.load((window * len + point) as usize) } else { Signed(0) };
        let bucket = windows.bucket(window, digit);
        let crowd = Crowd::gather(bucket);
        let own = crowd.count(bounds, bucket);
        let in_crowd = warp::shuffle_idx(own, crowd.0.trailing_zeros()) + (crowd.0 & warp::lanes_below()).count_ones();
        if let Some(bucket) = bucket {
            let place = if crowd.has_this_lane() { in_crowd } else { own };
            entries.store(place as usize, Entry { point: Signed::new(point, digit.is_negative()), bucket });
        }
    }
}
