//! The wide sweep: bits that are picked from a plane at regular places, from every start at once.
//!
//! It compares each bit with the one a character later, so it sees the same under any XOR of one byte.

use bytemuck::{Pod, Zeroable};
use warpsmith_simt::{Slice, SliceMut, kernel, thread, unrolled};

/// How many comparisons rule out nearly all starts.
pub const FIRST: usize = 16;
/// Text is suspected where so many more bytes have the same highest bit as the first three.
const SUSPECTED: usize = 17;
/// It is a hit where so many have.
const CONFIRMED: u32 = 32;
/// How many of a comb's bits decide on a hit.
pub const REACH: usize = 8 * CONFIRMED as usize;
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
    /// How many words of starts leave room in the plane for a probe's first test, and for text.
    pub words: [u32; 2],
}

impl Laid {
    /// In words of four bytes.
    const SIZE: usize = size_of::<Self>() / 4;

    /// Of the `words` of starts that are wanted, in a plane of `plane_words`.
    pub fn new(comb: Comb, words: u32, plane_words: u32) -> Self {
        let (mut offsets, mut all) = ([0; FIRST + 8 + SUSPECTED], comb.offsets());
        for (index, own) in offsets.iter_mut().enumerate() {
            *own = all.nth(if index <= FIRST + 8 { 0 } else { 7 }).unwrap_or(0);
        }
        // The last offset above was that of the first bit of a byte.
        let last = all.nth(REACH - 2 - 8 * (2 + SUSPECTED)).unwrap_or(0);
        let words = [offsets[FIRST + 7], last].map(|offset| plane_words.saturating_sub(offset.div_ceil(64)).min(words));
        Self { comb, offsets, words }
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

/// The first 24 bits from each of `N` words of starts, and the starts that may be those of text. `bits` gives the plane at the
/// offset of that number from each start.
#[inline(always)]
pub fn first_look<const N: usize>(bits: impl Fn(usize) -> [u64; N]) -> ([[u64; N]; FIRST + 8], [u64; N]) {
    let (mut taken, mut text) = ([[0; N]; FIRST + 8], [0; N]);
    unrolled::<{ FIRST + 8 }>(|index| taken[index] = bits(index));
    for (lane, own) in text.iter_mut().enumerate() {
        let change = |index: usize| taken[index][lane] ^ taken[index + 8][lane];
        let varies = |first: usize| change(first + 3) | change(first + 4) | change(first + 5);
        *own = !(change(0) | change(8)) & varies(0) & varies(8);
    }
    for index in FIRST + 8..FIRST + 8 + SUSPECTED {
        // Half of them mostly leave no start.
        if N > 1 && index == FIRST + 8 + SUSPECTED / 2 + 1 && text == [0; N] {
            break;
        }
        for (lane, later) in bits(index).into_iter().enumerate() {
            text[lane] &= !(later ^ taken[0][lane]);
        }
    }
    (taken, text)
}

/// Tests one lead in full, and reports the number of each probe that fits. `bit` gives the comb's bit of a number below
/// [`REACH`].
#[inline(always)]
pub fn check(
    width: u32,
    is_text: bool,
    bit: impl Fn(u32) -> u64,
    probes: impl Iterator<Item = Probe> + Clone,
    mut report: impl FnMut(u32),
) {
    let bits = |first: u32, count: u32| (0..count).fold(0, |word, place| word | bit(first + place) << place);
    if !is_text {
        let start = bits(0, 32 + width);
        if probes.clone().any(|own| (start ^ start >> width ^ own.changes) & own.mask & u64::from(u32::MAX) == 0) {
            let changes = bits(0, 64) ^ bits(width, 64);
            (0..)
                .zip(probes)
                .filter(|(_, own)| (changes ^ own.changes) & own.mask == 0)
                .for_each(|(number, _)| report(number));
        }
    } else if (3 + SUSPECTED as u32..CONFIRMED).all(|byte| bit(8 * byte) == bit(0)) {
        let changed =
            (0..CONFIRMED / 8).map(|index| bits(64 * index, 64)).map(|word| ((word ^ word >> 8) << 8).count_ones());
        // In writing, about two in five of the other bits differ from one letter to the next.
        if changed.sum::<u32>() >= 2 * CONFIRMED {
            report(TEXT);
        }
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
        let laid = combs.range(number as usize * Laid::SIZE..(number as usize + 1) * Laid::SIZE);
        let field = |index: usize| laid.load(index);
        if word >= field(Laid::SIZE - 2) {
            return;
        }
        // The plane ends with zeros.
        let last = (plane.len() - 1) as u32;
        let unit = |index: u32| plane.load(index.min(last) as usize);
        let bits = |index: usize| {
            let offset = field(4 + index);
            [unit(word + offset / 64) >> (offset % 64) | unit(word + offset / 64 + 1) << 1 << (63 - offset % 64)]
        };
        let all = || (0..probes.len()).map(|index| probes.load(index));
        let (taken, [text]) = first_look(bits);
        let (mut known, text) = (0, if word < field(Laid::SIZE - 1) { text } else { 0 });
        for Probe { changes, .. } in all() {
            let mut fitting = u64::MAX;
            unrolled::<FIRST>(|index| {
                // One mask serves both halves of the word.
                let unchanged = u64::from((changes as u32 >> index & 1).wrapping_sub(1));
                fitting &= taken[index][0] ^ taken[index + 8][0] ^ (unchanged << 32 | unchanged);
            });
            known |= fitting;
        }
        let (mut left, mut is_text) = (known, false);
        while left != 0 || !is_text && text != 0 {
            if left == 0 {
                (left, is_text) = (text, true);
            }
            let (start, [period, teeth, step, phase]) = (64 * word + left.trailing_zeros(), [field(0), field(1), field(2), field(3)]);
            left &= left - 1;
            let bit = |number: u32| {
                let (rounds, tooth) = ((number + phase) / teeth, (number + phase) % teeth);
                let at = u64::from(start) + u64::from(rounds) * u64::from(period) + u64::from(tooth * step) - u64::from(phase * step);
                unit((at / 64) as u32) >> (at % 64) & 1
            };
            check(8, is_text, bit, all(), |probe| {
                let place = found.atomic_add(0, 1) as usize;
                if place < hits.len() {
                    hits.store(place, CombHit { comb: number, start, probe });
                }
            });
        }
    }
}
