//! Follows hits further than the probe can see, so that the host is left with the few that may be something.
//!
//! Both tests err on one side only: they keep whatever the host's own reading could make a finding of.

use warpsmith_simt::{Slice, SliceMut, kernel, thread, unrolled};
use warpsmith_types::sweep::{CutSequence, Hit, Stream, TextCosts, View, kind};

use crate::line_up::{gather, pack};
use crate::probe::{deflate, oriented};

/// How many bytes before a question and after it may be read.
pub const BEFORE: u64 = 40;
pub const AFTER: u64 = deflate::FOLLOWED_BYTES as u64 + 32;

/// A passage that gains less is not weighed, nor tried for what it may decode to.
const LEAST_GAIN: i32 = 14 * TextCosts::PER_BIT as i32;

/// Whether a zlib stream may start at a question's position, or text may pass through it. `word(n)` gives the eight bytes that
/// start `8 * n` bytes after that position.
#[inline(always)]
pub fn answer(question: Hit, cell_bits: u32, costs: impl Fn(usize) -> u64, word: impl Fn(i32) -> u64) -> bool {
    if question.kind() == kind::UTF8 {
        return may_be_text(word, cell_bits, costs);
    }
    // Symbols are read in rising order, so two words at a time are enough.
    let (mut first, mut held) = (0, [word(0), word(1)]);
    deflate::goes_on(|skip| {
        let (index, shift) = ((skip + 2) / 8, (skip + 2) % 8 * 8);
        while first < index {
            (first, held) = (first + 1, [held[1], word(first as i32 + 2)]);
        }
        held[0] >> shift | held[1] << 1 << (63 - shift)
    })
}

/// Whether any stretch of the bytes around a point is cheaper as UTF-8 text than as carrier by [`LEAST_GAIN`].
#[inline(always)]
fn may_be_text(word: impl Fn(i32) -> u64, cell_bits: u32, costs: impl Fn(usize) -> u64) -> bool {
    const FIRST: i32 = -(BEFORE as i32) / 8;
    let (mut history, mut gain, mut writing) = (u128::from(word(FIRST).swap_bytes()), 0, Writing::default());
    // The character so far, how many bytes it lacks, and what those that it has cost as carrier.
    let (mut character, mut lacking, mut as_carrier) = (0, 0, 0);
    for index in FIRST + 1..-FIRST {
        let mut bytes = word(index);
        for _ in 0..8 {
            let byte = bytes as u8;
            (bytes, history) = (bytes >> 8, history << 8 | u128::from(byte));
            let own = carrier_cost(history, cell_bits);
            if byte >> 6 == 2 && lacking > 0 {
                (character, lacking, as_carrier) =
                    (character << 6 | u32::from(byte & 0x3F), lacking - 1, as_carrier + own);
            } else {
                gain = if lacking > 0 { 0 } else { gain };
                let ones = byte.leading_ones();
                (character, lacking, as_carrier) = (u32::from(byte) & 0x7F >> ones, ones.saturating_sub(1), own);
                if ones == 1 || ones > 4 {
                    (character, lacking) = (0, 0);
                }
            }
            if lacking == 0 {
                gain = writing.cost(character, &costs).map_or(0, |as_text| (gain + as_carrier - as_text).max(0));
                if gain >= LEAST_GAIN {
                    return true;
                }
            }
        }
    }
    false
}

/// No less than the host's own rough cost of the lowest byte of `history`, which has the earlier ones above it.
#[inline(always)]
fn carrier_cost(history: u128, cell_bits: u32) -> i32 {
    /// By the distance from the same byte of the cell before.
    const NEAR: u64 = u64::from_le_bytes([24, 28, 36, 44, 50, 55, 59, 62]);
    const _: () = assert!(TextCosts::PER_BIT == 8);
    let repeats = |lag: u32, count: u32| (history ^ history >> (8 * lag)) as u64 & !(u64::MAX << (8 * count)) == 0;
    let period = cell_bits >> cell_bits.trailing_zeros().min(3);
    if repeats(1, 3) || repeats(3, 5) || period <= 4 && repeats(period, period + 1) {
        return 8;
    }
    let (byte, last) = (history as u8, (history as u64 >> (cell_bits % 64)) as u8);
    let distance = byte.abs_diff(last).min(byte.reverse_bits().abs_diff(last.reverse_bits()));
    if cell_bits.is_multiple_of(8) && distance < 8 { i32::from((NEAR >> (8 * distance)) as u8) } else { 64 }
}

/// What the cost of the next character depends on.
#[derive(Default)]
struct Writing {
    /// How much dearer than the cheapest it is to have come here in each style.
    behind: [u16; 8],
    /// The last three characters, with 0 for any outside ASCII.
    recent: u32,
    last_foreign: u32,
}

impl Writing {
    /// No more than the host's model asks, or nothing for what is not found in writing.
    #[inline(always)]
    fn cost(&mut self, character: u32, costs: impl Fn(usize) -> u64) -> Option<i32> {
        if character < 0x20 && !matches!(character, 9 | 10 | 13) || (0x7F..0xA0).contains(&character) {
            (self.behind, self.recent) = ([0; 8], b' '.into());
            return None;
        }
        let recent = self.recent;
        if character >= 0x80 {
            let apart = character ^ core::mem::replace(&mut self.last_foreign, character);
            let closeness = u32::from(apart < 128) + u32::from(apart < 32);
            self.recent = 0;
            return Some(i32::from((costs(TextCosts::of_block(character)) >> (8 * closeness)) as u8));
        }
        self.recent = (recent << 8 | character) & 0xFF_FFFF;
        let own = costs(match recent == character * 0x01_0101 {
            true => TextCosts::RULER,
            false => TextCosts::of_pair(recent as u8, character as u8),
        });
        let (changes, mut cheapest) = (if recent as u8 == b'{' { 0 } else { costs(TextCosts::CHANGES) }, u16::MAX);
        let (own, changes) = (own.to_le_bytes(), changes.to_le_bytes());
        unrolled::<8>(|style| {
            self.behind[style] = self.behind[style].min(changes[style].into()) + u16::from(own[style])
        });
        unrolled::<8>(|style| cheapest = cheapest.min(self.behind[style]));
        unrolled::<8>(|style| self.behind[style] -= cheapest);
        Some(cheapest.into())
    }
}

kernel! {
    /// Answers each question from the carrier itself. A question's position counts along its view, and its stream is an
    /// index into `sequences` and `streams`.
    pub fn sift(
        carrier: Slice<u8>,
        primes: Slice<u32>,
        sequences: Slice<CutSequence>,
        streams: Slice<Stream>,
        costs: Slice<u64>,
        questions: Slice<Hit>,
        answers: SliceMut<u8>,
    ) [max_threads = 64] {
        thread::for_each_index(questions.len(), |index| {
            let question = questions.load(index);
            let (sequence, stream) = (sequences.load(question.stream()), streams.load(question.stream()));
            let word = |number: i32| {
                let along = question.position().wrapping_add_signed(64 * i64::from(number));
                let start = if question.view().has(View::BACKWARD) { stream.bits - along - 64 } else { along };
                let (first_byte, slot_bytes) = ((start / 8) as u32, stream.packing.bytes);
                let (mut slot, skipped) = (first_byte / slot_bytes, first_byte % slot_bytes * 8 + start as u32 % 8);
                let (mut bits, mut filled) = (0u128, 0);
                while filled < skipped + 64 {
                    bits |= u128::from(pack(&stream.packing, gather(carrier, primes, &sequence, slot))) << filled;
                    (slot, filled) = (slot + 1, filled + 8 * slot_bytes);
                }
                oriented((bits >> skipped) as u64, question.view())
            };
            answers.store(index, answer(question, stream.rhythm.lags[1], |entry| costs.load(entry), word).into());
        });
    }
}
