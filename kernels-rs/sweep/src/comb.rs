//! The wide sweep: bits that are picked from a plane at regular places, from every start at once.
//!
//! It compares each bit with the one a character later, so it sees the same under any XOR of one byte.

use core::ops::{BitAnd, BitOr, BitXor, Not};

use bytemuck::{Pod, Zeroable};
use warpsmith_simt::{SharedMemory, Slice, SliceMut, kernel, opaque, thread, unrolled};

use crate::last_at_most;
use crate::probe::set_bits;

/// How many comparisons rule out nearly all starts.
pub const FIRST: usize = 16;
/// Text is suspected where so many more bytes have the same highest bit as the first three.
const SUSPECTED: usize = 17;
/// How many of a comb's bits [`first_look`] asks for.
pub const LOOKED_AT: usize = FIRST + 8 + SUSPECTED;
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
    /// How far the bit of this number lies from the first.
    #[inline(always)]
    pub fn offset(self, number: u32) -> u32 {
        let (rounds, tooth) = ((number + self.phase) / self.teeth, (number + self.phase) % self.teeth);
        let offset = u64::from(rounds) * u64::from(self.period) + u64::from(tooth * self.step)
            - u64::from(self.phase * self.step);
        offset.min(u32::MAX.into()) as u32
    }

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

/// The number of the bit that [`first_look`] means by `index`: the first ones, and then the first of each later byte.
#[inline(always)]
pub fn looked_at(index: usize) -> usize {
    if index < FIRST + 8 { index } else { 8 * (index - FIRST - 5) }
}

/// How many of the `words` of starts that are wanted leave room in a plane of `plane_words` for a probe's first test, and
/// for text.
#[inline(always)]
pub fn words_with_room(offset: impl Fn(usize) -> u32, words: u32, plane_words: u32) -> [u32; 2] {
    let up_to = |number: usize| plane_words.saturating_sub(offset(number).div_ceil(64)).min(words);
    [up_to(FIRST + 7), up_to(REACH - 1)]
}

/// Some combs on one plane, among those of a launch.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Pass {
    pub first_block: u32,
    pub first_comb: u32,
    /// In words, as the next two are. Two words of zeros follow the plane.
    pub plane_start: u32,
    pub plane_words: u32,
    /// Of starts.
    pub words: u32,
}

impl Pass {
    pub const THREADS: u32 = 128;
    pub const SHARED_BYTES: u32 = 4 * REACH as u32;
    /// The halves of words that one block takes.
    const STRETCH: u32 = 32 * Self::THREADS;

    /// The blocks that each of its combs needs.
    #[inline(always)]
    pub fn stretches(self) -> u32 {
        (2 * self.words).div_ceil(Self::STRETCH)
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

/// Takes the first 24 bits from each of `N` words of starts, and gives the starts that may be those of text. `bits` gives the plane at the
/// offset of that number from each start.
#[inline(always)]
pub fn first_look<W, const N: usize>(bits: impl Fn(usize) -> [W; N], taken: &mut [[W; N]; FIRST + 8]) -> [W; N]
where
    W: Pod + PartialEq + Not<Output = W> + BitAnd<Output = W> + BitOr<Output = W> + BitXor<Output = W>,
{
    let none = [W::zeroed(); N];
    let mut text = none;
    // The host's compiler would leave a closure out of the function that it makes for each width of vector.
    #[cfg(target_arch = "nvptx64")]
    unrolled::<{ FIRST + 8 }>(|index| taken[index] = bits(index));
    #[cfg(not(target_arch = "nvptx64"))]
    for (index, own) in taken.iter_mut().enumerate() {
        *own = bits(index);
    }
    for (lane, own) in text.iter_mut().enumerate() {
        let change = |index: usize| taken[index][lane] ^ taken[index + 8][lane];
        let varies = |first: usize| change(first + 3) | change(first + 4) | change(first + 5);
        *own = !(change(0) | change(8)) & varies(0) & varies(8);
    }
    for index in FIRST + 8..LOOKED_AT {
        // Half of them mostly leave no start.
        if index == FIRST + 8 + SUSPECTED / 2 + 1 && text == none {
            break;
        }
        for (lane, later) in bits(index).into_iter().enumerate() {
            text[lane] = text[lane] & !(later ^ taken[0][lane]);
        }
    }
    text
}

/// Those of the starts that [`first_look`] suspects which are text. `bits` gives the plane at the offset of a number below
/// [`REACH`] from each.
#[inline(always)]
pub fn confirm_text<W>(mut text: W, bits: impl Fn(u32) -> W) -> W
where
    W: Pod + PartialEq + Not<Output = W> + BitAnd<Output = W> + BitOr<Output = W> + BitXor<Output = W>,
{
    let (first, none) = (bits(0), W::zeroed());
    // Unrolled, these rare loops would take twice the registers of all the rest.
    for byte in 3 + SUSPECTED as u32..opaque(CONFIRMED) {
        text = text & !(bits(8 * byte) ^ first);
    }
    // In writing, about two in five of the other bits differ from one letter to the next. Each start counts its changes in
    // one bit of each of these words, and the carry out of the last says that it has two for each byte.
    let (mut counts, mut enough) = ([none; (2 * CONFIRMED).ilog2() as usize], none);
    for column in (0..opaque(CONFIRMED)).map(|index| index / 8 * 64 + index % 8) {
        if text & !enough == none {
            break;
        }
        let mut last = bits(column);
        for byte in 1..opaque(8) {
            let own = bits(column + 8 * byte);
            let mut carry = own ^ core::mem::replace(&mut last, own);
            unrolled::<6>(|place| (counts[place], carry) = (counts[place] ^ carry, counts[place] & carry));
            enough = enough | carry;
        }
    }
    text & enough
}

/// Tests one start in full, and reports the number of each probe that fits. `bit` gives the comb's bit of a number below
/// [`REACH`].
#[inline(always)]
pub fn check(
    width: u32,
    bit: impl Fn(u32) -> u64,
    probes: impl Iterator<Item = Probe> + Clone,
    mut report: impl FnMut(u32),
) {
    let bits = |first: u32, count: u32| (0..opaque(count)).fold(0, |word, place| word | bit(first + place) << place);
    let start = bits(0, 32 + width);
    if probes.clone().any(|own| (start ^ start >> width ^ own.changes) & own.mask & u64::from(u32::MAX) == 0) {
        let changes = bits(0, 64) ^ bits(width, 64);
        (0..)
            .zip(probes)
            .filter(|(_, own)| (changes ^ own.changes) & own.mask == 0)
            .for_each(|(number, _)| report(number));
    }
}

kernel! {
    /// Each block takes one comb over a stretch of starts, and each thread half a word of them at a time. Every hit is counted
    /// in `found`, and stored if `hits` has room for it.
    pub fn comb_through(
        planes: Slice<u32>,
        passes: Slice<Pass>,
        combs: Slice<Comb>,
        probes: Slice<Probe>,
        unchanged: Slice<Unchanged>,
        hits: SliceMut<CombHit>,
        found: SliceMut<u64>,
    ) [max_threads = Pass::THREADS, min_blocks = 2] {
        let pass = passes.load(last_at_most(passes.len(), thread::block_idx_x(), |index| passes.load(index).first_block));
        let block = thread::block_idx_x() - pass.first_block;
        let (number, first_half) = (pass.first_comb + block / pass.stretches(), block % pass.stretches() * Pass::STRETCH);
        let (comb, offsets) = (combs.load(number as usize), SharedMemory::start().take::<u32>(REACH));
        thread::for_each_in_block::<{ Pass::THREADS }>(REACH, |index| offsets.store(index, comb.offset(index as u32)));
        thread::sync_threads();

        let [words, text_words] = words_with_room(|number| offsets.load(number), pass.words, pass.plane_words);
        let (start, last) = (2 * pass.plane_start as usize, 2 * pass.plane_words);
        let plane = planes.range(start..start + last as usize + 2);
        let all = || (0..probes.len()).map(|index| probes.load(index));
        let mut half = first_half + thread::thread_idx_x();
        while half < (2 * words).min(first_half + Pass::STRETCH) {
            let bits = |number: u32| {
                let offset = offsets.load(number as usize);
                let unit = (half + offset / 32).min(last) as usize;
                // SAFETY: the plane was cut to two items more than `last`.
                let [low, high] = unsafe { [plane.load_unchecked(unit), plane.load_unchecked(unit + 1)] };
                ((u64::from(high) << 32 | u64::from(low)) >> (offset % 32)) as u32
            };
            let report = |place: u32, probe: u32| {
                let index = found.atomic_add(0, 1) as usize;
                if index < hits.len() {
                    hits.store(index, CombHit { comb: number, start: 32 * half + place, probe });
                }
            };
            let mut taken = [[0]; FIRST + 8];
            let [text] = first_look(|index| [bits(looked_at(index) as u32)], &mut taken);
            // Left to itself, the compiler keeps both sides of each comparison, and runs out of registers.
            let (mut changed, mut known) = ([0; FIRST], 0);
            unrolled::<FIRST>(|index| changed[index] = opaque(taken[index][0] ^ taken[index + 8][0]));
            for Unchanged(own) in (0..unchanged.len()).map(|index| unchanged.load(index)) {
                let mut fitting = u32::MAX;
                unrolled::<FIRST>(|index| fitting &= changed[index] ^ own[index]);
                known |= fitting;
            }
            for place in set_bits(known.into()) {
                check(8, |number| u64::from(bits(number) >> place & 1), all(), |probe| report(place, probe));
            }
            if text != 0 && half / 2 < text_words {
                set_bits(confirm_text(text, bits).into()).for_each(|place| report(place, TEXT));
            }
            half += Pass::THREADS;
        }
    }
}
