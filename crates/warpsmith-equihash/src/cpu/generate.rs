//! Hashes many counters side by side, and files the strings in the first table.

use std::array::from_fn;

use warpsmith_kernels_equihash::Message;
use warpsmith_kernels_equihash::blake2b::{BLOCK_BYTES, IV, SCHEDULE};

use super::table::Filing;
use crate::Params;

const LANES: usize = 16;
const WORD_BYTES: usize = size_of::<u64>();
const BLOCK_WORDS: usize = BLOCK_BYTES / WORD_BYTES;
const STATE_WORDS: usize = 8;

/// One word of each hash.
type Lanes = [u64; LANES];

#[inline(always)]
pub fn generate<const WORDS: usize>(params: Params, message: &Message, filing: &mut Filing<WORDS>) {
    let (strings, per_hash, bytes) = (2u32 << params.digit_bits(), params.strings_per_hash(), params.n() as usize / 8);
    let masks: [u64; WORDS] = from_fn(|word| !u64::MAX.unbounded_shr(params.n().saturating_sub(64 * word as u32)));
    let mut hasher = Hasher::new(message);
    // Twice a digest's length, since whole rows are read from wherever a string starts.
    let mut digests = [[[0; WORD_BYTES]; 2 * STATE_WORDS]; LANES];
    let mut index = 0;
    for first in (0..strings.div_ceil(per_hash)).step_by(LANES) {
        let states = hasher.hash(first);
        for (lane, digest) in digests.iter_mut().enumerate() {
            digest.iter_mut().zip(&states).for_each(|(bytes, word)| *bytes = word[lane].to_le_bytes());
        }
        for digest in &digests {
            for string in 0..per_hash.min(strings - index) as usize {
                let words = &digest.as_flattened()[string * bytes..].as_chunks().0[..WORDS];
                filing.file::<WORDS>(from_fn(|word| u64::from_be_bytes(words[word]) & masks[word]), 0, index);
                index += 1;
            }
        }
    }
}

struct Hasher<'a> {
    message: &'a Message,
    /// The end of the message and the counter, which may reach into a second block.
    blocks: [[Lanes; BLOCK_WORDS]; 2],
}

impl<'a> Hasher<'a> {
    fn new(message: &'a Message) -> Self {
        Self { message, blocks: [message.tail.map(|word| [word; LANES]), [[0; LANES]; BLOCK_WORDS]] }
    }

    /// The digests for the counters from `first` on.
    #[inline(always)]
    fn hash(&mut self, first: u32) -> [Lanes; STATE_WORDS] {
        let Message { state, tail, len } = self.message;
        let tail_bytes = (len % BLOCK_BYTES as u64) as usize;
        let (word, shift) = (tail_bytes / WORD_BYTES, tail_bytes % WORD_BYTES * 8);
        let counter = |lane| u64::from(first) + lane as u64;
        let words = self.blocks.as_flattened_mut();
        words[word] = from_fn(|lane| tail[word] | counter(lane) << shift);
        words[word + 1] = from_fn(|lane| counter(lane).unbounded_shr(u64::BITS - shift as u32));

        let (mut states, end) = (state.map(|word| [word; LANES]), len + size_of::<u32>() as u64);
        let straddles = tail_bytes + size_of::<u32>() > BLOCK_BYTES;
        if straddles {
            compress_each(&mut states, &self.blocks[0], len.next_multiple_of(BLOCK_BYTES as u64), false);
        }
        compress_each(&mut states, &self.blocks[usize::from(straddles)], end, true);
        states
    }
}

/// BLAKE2b's compression function, arranged so that the compiler turns the loop over lanes into vector code.
#[multiversion::multiversion(targets("x86_64+avx512f+avx512vl+avx2", "x86_64+avx2"))]
fn compress_each(states: &mut [Lanes; STATE_WORDS], blocks: &[Lanes; BLOCK_WORDS], bytes: u64, last: bool) {
    const ROUNDS: usize = 12;
    let mut lower = IV;
    lower[4] ^= bytes;
    lower[6] ^= if last { u64::MAX } else { 0 };
    let mut both = [*states, lower.map(|word| [word; LANES])];
    let v = both.as_flattened_mut();
    for order in SCHEDULE.iter().cycle().take(ROUNDS) {
        let words = |step: usize| {
            let pair = usize::from(order.to_be_bytes()[step]);
            [&blocks[pair >> 4], &blocks[pair & 15]]
        };
        for lane in 0..LANES {
            mix(v, lane, [0, 4, 8, 12], words(0));
            mix(v, lane, [1, 5, 9, 13], words(1));
            mix(v, lane, [2, 6, 10, 14], words(2));
            mix(v, lane, [3, 7, 11, 15], words(3));
            mix(v, lane, [0, 5, 10, 15], words(4));
            mix(v, lane, [1, 6, 11, 12], words(5));
            mix(v, lane, [2, 7, 8, 13], words(6));
            mix(v, lane, [3, 4, 9, 14], words(7));
        }
    }
    for (word, state) in states.iter_mut().enumerate() {
        for lane in 0..LANES {
            state[lane] ^= v[word][lane] ^ v[word + STATE_WORDS][lane];
        }
    }
}

#[inline(always)]
fn mix(v: &mut [Lanes], lane: usize, [a, b, c, d]: [usize; 4], words: [&Lanes; 2]) {
    for (word, [first_turn, second_turn]) in words.into_iter().zip([[32, 24], [16, 63]]) {
        v[a][lane] = v[a][lane].wrapping_add(word[lane]).wrapping_add(v[b][lane]);
        v[d][lane] = (v[d][lane] ^ v[a][lane]).rotate_right(first_turn);
        v[c][lane] = v[c][lane].wrapping_add(v[d][lane]);
        v[b][lane] = (v[b][lane] ^ v[c][lane]).rotate_right(second_turn);
    }
}
