//! The wide sweep: bits that are picked from a plane at regular places, from every start at once.
//!
//! It compares each bit with the one a character later, so it sees the same under any XOR of one byte.

use core::ops::{BitAnd, BitOr, BitXor, Not};

use bytemuck::{Pod, Zeroable};
use warpsmith_simt::{Slice, SliceMut, kernel, opaque, thread, unrolled};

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

/// For each of a probe's first comparisons, a word of ones if the two bits are the same.
#[repr(C, align(16))]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Unchanged([u32; FIRST]);

impl From<&Probe> for Unchanged {
    fn from(probe: &Probe) -> Self {
        Self(core::array::from_fn(|index| (probe.changes as u32 >> index & 1).wrapping_sub(1)))
    }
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
pub fn first_look<W, const N: usize>(bits: impl Fn(usize) -> [W; N]) -> ([[W; N]; FIRST + 8], [W; N])
where
    W: Pod + PartialEq + Not<Output = W> + BitAnd<Output = W> + BitOr<Output = W> + BitXor<Output = W>,
{
    let none = [W::zeroed(); N];
    let (mut taken, mut text) = ([none; FIRST + 8], none);
    unrolled::<{ FIRST + 8 }>(|index| taken[index] = bits(index));
    for (lane, own) in text.iter_mut().enumerate() {
        let change = |index: usize| taken[index][lane] ^ taken[index + 8][lane];
        let varies = |first: usize| change(first + 3) | change(first + 4) | change(first + 5);
        *own = !(change(0) | change(8)) & varies(0) & varies(8);
    }
    for index in FIRST + 8..FIRST + 8 + SUSPECTED {
        // Half of them mostly leave no start.
        if index == FIRST + 8 + SUSPECTED / 2 + 1 && text == none {
            break;
        }
        for (lane, later) in bits(index).into_iter().enumerate() {
            text[lane] = text[lane] & !(later ^ taken[0][lane]);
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
    // Unrolled, these rare loops would take twice the registers of all the rest.
    let bits = |first: u32, count: u32| (0..opaque(count)).fold(0, |word, place| word | bit(first + place) << place);
    if !is_text {
        let start = bits(0, 32 + width);
        if probes.clone().any(|own| (start ^ start >> width ^ own.changes) & own.mask & u64::from(u32::MAX) == 0) {
            let changes = bits(0, 64) ^ bits(width, 64);
            (0..)
                .zip(probes)
                .filter(|(_, own)| (changes ^ own.changes) & own.mask == 0)
                .for_each(|(number, _)| report(number));
        }
    } else if (3 + SUSPECTED as u32..opaque(CONFIRMED)).all(|byte| bit(8 * byte) == bit(0)) {
        let changed = (0..opaque(CONFIRMED / 8))
            .map(|index| bits(64 * index, 64))
            .map(|word| ((word ^ word >> 8) << 8).count_ones());
        // In writing, about two in five of the other bits differ from one letter to the next.
        if changed.sum::<u32>() >= 2 * CONFIRMED {
            report(TEXT);
        }
    }
}

kernel! {
    /// Runs the first `words` words of starts through each of `combs`, which are `Laid`. Each block takes a stretch of
    /// starts and one comb, and each thread half a word. Every hit is counted in `found`, and stored if `hits` has room for it.
    pub fn comb_through(
        plane: Slice<u32>,
        words: u32,
        combs: Slice<u32>,
        probes: Slice<Probe>,
        unchanged: Slice<Unchanged>,
        hits: SliceMut<CombHit>,
        found: SliceMut<u64>,
    ) [max_threads = 256] {
        let stretches = (2 * words).div_ceil(thread::block_dim_x());
        let (number, half) = (thread::block_idx_x() / stretches, thread::block_idx_x() % stretches * thread::block_dim_x() + thread::thread_idx_x());
        let laid = combs.range(number as usize * Laid::SIZE..(number as usize + 1) * Laid::SIZE);
        let field = |index: usize| laid.load(index);
        if half / 2 >= field(Laid::SIZE - 2) || plane.len() < 2 {
            return;
        }
        // The plane ends with zeros.
        let last = (plane.len() - 2) as u32;
        let from = |unit: u32, bit: u32| {
            let unit = unit.min(last) as usize;
            // SAFETY: `last` is at most the index before the plane's last.
            let [low, high] = unsafe { [plane.load_unchecked(unit), plane.load_unchecked(unit + 1)] };
            ((u64::from(high) << 32 | u64::from(low)) >> (bit % 32)) as u32
        };
        let bits = |index: usize| {
            let offset = field(4 + index);
            [from(half + offset / 32, offset)]
        };
        let all = || (0..probes.len()).map(|index| probes.load(index));
        let (taken, [text]) = first_look(bits);
        let text = if half / 2 < field(Laid::SIZE - 1) { text } else { 0 };
        // Left to itself, the compiler keeps both sides of each comparison, and runs out of registers.
        let (mut changed, mut known) = ([0; FIRST], 0);
        unrolled::<FIRST>(|index| changed[index] = opaque(taken[index][0] ^ taken[index + 8][0]));
        for Unchanged(own) in (0..unchanged.len()).map(|index| unchanged.load(index)) {
            let mut fitting = u32::MAX;
            unrolled::<FIRST>(|index| fitting &= changed[index] ^ own[index]);
            known |= fitting;
        }
        let (mut left, mut is_text) = (known, false);
        while left != 0 || !is_text && text != 0 {
            if left == 0 {
                (left, is_text) = (text, true);
            }
            let (start, [period, teeth, step, phase]) = (32 * half + left.trailing_zeros(), [field(0), field(1), field(2), field(3)]);
            left &= left - 1;
            let bit = |number: u32| {
                let (rounds, tooth) = ((number + phase) / teeth, (number + phase) % teeth);
                let at = u64::from(start) + u64::from(rounds) * u64::from(period) + u64::from(tooth * step) - u64::from(phase * step);
                u64::from(from((at / 32) as u32, at as u32) & 1)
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
