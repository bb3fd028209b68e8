//! The wide sweep: bits that are picked from a plane at regular places, from every start at once.
//!
//! It compares each bit with the one a character later, so it sees the same under any XOR of one byte.

use bytemuck::{Pod, Zeroable};
use warpsmith_simt::{Slice, SliceMut, kernel, thread};

/// How many comparisons rule out nearly all starts.
const FIRST: usize = 16;
/// Text is suspected where so many more bytes have the same highest bit as the first three.
const SUSPECTED: usize = 17;
/// It is a hit where so many have.
const CONFIRMED: u32 = 32;
/// The `probe` of a hit that is text.
pub const TEXT: u32 = u32::MAX;

/// Takes `teeth` bits that lie `step` apart, and the same again after each `period`.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
pub struct Comb {
    pub period: u32,
    pub teeth: u32,
    pub step: u32,
    /// The tooth that comes first.
    pub phase: u32,
}

impl Comb {
    /// How far each of its bits lies from the first.
    #[inline(always)]
    pub fn offsets(self) -> impl Iterator<Item = u32> {
        let (mut tooth, mut offset) = (self.phase, 0u32);
        core::iter::from_fn(move || {
            let own = offset;
            tooth = if tooth + 1 == self.teeth { 0 } else { tooth + 1 };
            offset =
                offset.saturating_add(if tooth == 0 { self.period - (self.teeth - 1) * self.step } else { self.step });
            Some(own)
        })
    }
}

/// A comb with the offsets that the first test needs.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Laid {
    pub comb: Comb,
    /// Of its first bits, and then of the first bit of each later byte.
    pub offsets: [u32; FIRST + 8 + SUSPECTED],
}

impl Laid {
    /// In words of four bytes.
    const SIZE: usize = size_of::<Self>() / 4;

    pub fn new(comb: Comb) -> Self {
        let (mut offsets, mut all) = ([0; FIRST + 8 + SUSPECTED], comb.offsets());
        for (index, own) in offsets.iter_mut().enumerate() {
            *own = all.nth(if index <= FIRST + 8 { 0 } else { 7 }).unwrap_or(0);
        }
        Self { comb, offsets }
    }
}

/// Where `mask` has bit k, that of `changes` says whether bit k of a payload differs from the one a character later. The
/// lowest sixteen always count.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Probe {
    pub changes: u64,
    pub mask: u64,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
pub struct CombHit {
    pub comb: u32,
    pub start: u32,
    pub probe: u32,
}

/// For `N` words of starts, those that may be the start of some probe, and those that may be that of text. `bits` gives
/// the plane at the offset of that number from each start.
#[inline(always)]
pub fn leads<const N: usize, const WIDTH: usize>(
    bits: impl Fn(usize) -> [u64; N],
    probes: impl Iterator<Item = u64>,
) -> [[u64; N]; 2] {
    let mut taken = [[0; N]; FIRST + 8];
    #[allow(clippy::needless_range_loop, reason = "the loop must be unrolled, so that the array stays in registers")]
    for index in 0..FIRST + 8 {
        taken[index] = bits(index);
    }
    let change = |index: usize, lane: usize| taken[index][lane] ^ taken[index + WIDTH][lane];
    let (mut known, mut text) = ([0; N], [0; N]);
    for changes in probes {
        let mut fitting = [u64::MAX; N];
        for index in 0..FIRST {
            let unless = (changes >> index & 1).wrapping_sub(1);
            for (lane, own) in fitting.iter_mut().enumerate() {
                *own &= change(index, lane) ^ unless;
            }
        }
        for (own, more) in known.iter_mut().zip(fitting) {
            *own |= more;
        }
    }
    if WIDTH == 8 {
        for (lane, own) in text.iter_mut().enumerate() {
            let varies = |first: usize| change(first + 3, lane) | change(first + 4, lane) | change(first + 5, lane);
            *own = !(change(0, lane) | change(8, lane)) & varies(0) & varies(8);
        }
        for index in FIRST + 8..FIRST + 8 + SUSPECTED {
            for (lane, later) in bits(index).into_iter().enumerate() {
                text[lane] &= !(later ^ taken[0][lane]);
            }
        }
    }
    [known, text]
}

/// Tests one lead in full, and reports the number of each probe that fits. `bit` reads the plane.
#[inline(always)]
pub fn check(
    comb: Comb,
    width: u32,
    is_text: bool,
    bit: impl Fn(u32) -> u64,
    probes: impl Iterator<Item = Probe>,
    mut report: impl FnMut(u32),
) {
    let mut offsets = comb.offsets();
    let mut next = |count: u32| (0..count).fold(0, |word, place| word | bit(offsets.next().unwrap_or(0)) << place);
    if !is_text {
        let first = next(64);
        let changes = first ^ (first >> width | next(width) << (64 - width));
        return (0..)
            .zip(probes)
            .filter(|(_, own)| (changes ^ own.changes) & own.mask == 0)
            .for_each(|(number, _)| report(number));
    }
    const HIGHEST: u64 = 0x0101_0101_0101_0101;
    let (mut level, mut changed) = (None, 0);
    for _ in 0..CONFIRMED / 8 {
        let word = next(64);
        if word & HIGHEST != *level.get_or_insert((word & 1) * HIGHEST) {
            return;
        }
        changed += ((word ^ word >> 8) << 8).count_ones();
    }
    // In writing, about two in five of the other bits differ from one letter to the next.
    if changed >= 2 * CONFIRMED {
        report(TEXT);
    }
}

kernel! {
    /// Runs the first `words` words of starts through each of `combs`, which are `Laid`. Each block takes a stretch of
    /// starts and one comb. Every hit is counted in `found`, and stored if `hits` has room for it.
    pub fn comb_through(
        plane: Slice<u64>,
        words: u32,
        combs: Slice<u32>,
        probes: Slice<Probe>,
        hits: SliceMut<CombHit>,
        found: SliceMut<u64>,
    ) [max_threads = 256] {
        let stretches = words.div_ceil(thread::block_dim_x());
        let (number, word) = (thread::block_idx_x() / stretches, thread::block_idx_x() % stretches * thread::block_dim_x() + thread::thread_idx_x());
        if word >= words {
            return;
        }
        let field = |index: usize| combs.load(number as usize * Laid::SIZE + index);
        // The plane ends with zeros.
        let unit = |index: u32| plane.load((index as usize).min(plane.len() - 1));
        let bits = |index: usize| {
            let offset = field(4 + index);
            [unit(word + offset / 64) >> (offset % 64) | unit(word + offset / 64 + 1) << 1 << (63 - offset % 64)]
        };
        let all = || (0..probes.len()).map(|index| probes.load(index));
        let [[known], [text]] = leads::<1, 8>(bits, all().map(|own| own.changes));
        let (mut left, mut is_text) = (known, false);
        while left != 0 || !is_text && text != 0 {
            if left == 0 {
                (left, is_text) = (text, true);
            }
            let (start, comb) = (64 * word + left.trailing_zeros(), Comb { period: field(0), teeth: field(1), step: field(2), phase: field(3) });
            left &= left - 1;
            let bit = |offset: u32| unit(start.saturating_add(offset) / 64) >> (start.wrapping_add(offset) % 64) & 1;
            check(comb, 8, is_text, bit, all(), |probe| {
                let place = found.atomic_add(0, 1) as usize;
                if place < hits.len() {
                    hits.store(place, CombHit { comb: number, start, probe });
                }
            });
        }
    }
}
