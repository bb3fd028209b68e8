//! The sieves on the CPU's threads.

use std::cell::LazyCell;
use std::ops::Range;

use rayon::prelude::*;
use warpsmith_kernels_keys::batch::{Block, ends_line};
use warpsmith_kernels_keys::{openstego, outguess, steghide, zipcrypto};

use super::{Survivors, lanes};
use crate::source::{BYTES_A_WORD, Batch};
use crate::tools::{jphide, zip};
use crate::{Lock, Sieve, wordlist};

/// How many keys the batch has, and those that pass.
pub(super) fn sieve(batch: Batch, locks: &[(usize, &Lock)]) -> (u64, Survivors) {
    let cost = locks.iter().map(|(_, lock)| lock.sieve.nanoseconds()).max().unwrap_or(1);
    let keys = (200_000 / cost).clamp(1, 2048);
    let piece = (if matches!(batch, Batch::Lines(_)) { keys * BYTES_A_WORD } else { keys }) as usize;
    let pieces = (0..batch.places()).into_par_iter().step_by(piece);
    pieces.map(|start| sieve_piece(batch, start..batch.places().min(start + piece), locks)).reduce(
        Default::default,
        |(keys, mut survivors), (more_keys, more)| {
            survivors.extend(more);
            (keys + more_keys, survivors)
        },
    )
}

fn sieve_piece(batch: Batch, piece: Range<usize>, locks: &[(usize, &Lock)]) -> (u64, Survivors) {
    let spelt;
    let (places, keys): (Vec<usize>, Vec<&[u8]>) = match batch {
        Batch::Words(words) => piece.map(|place| (place, &words[place][..])).unzip(),
        Batch::Lines(text) => {
            // A line belongs to the piece in which it starts.
            let line_start = |at: usize| (at..text.len()).find(|&at| at == 0 || ends_line(text[at - 1]));
            let [start, end] = [piece.start, piece.end].map(|at| line_start(at).unwrap_or(text.len()));
            wordlist::lines(&text[start..end]).map(|(at, line)| (start + at, line)).unzip()
        }
        Batch::Mask { mask, first, .. } => {
            spelt = mask.keys(first + piece.start as u64, piece.len());
            piece.zip(spelt.chunks(mask.places.len())).unzip()
        }
        Batch::Seeds { first, .. } => {
            let seeds = piece.clone().map(|place| (first + place as u32).wrapping_mul(steghide::SEED_STRIDE));
            let (seeds, mut survivors) = (seeds.collect::<Vec<_>>(), Vec::new());
            for &(index, lock) in locks {
                let Sieve::Steghide(samples) = &lock.sieve else { continue };
                survivors.extend(lanes::steghide(samples, &seeds).into_iter().map(|key| (piece.start + key, index)));
            }
            return (seeds.len() as u64, survivors);
        }
    };
    let survivors = sieve_keys(&keys, locks).into_iter().map(|(key, index)| (places[key], index));
    (keys.len() as u64, survivors.collect())
}

/// What depends on the key alone is worked out once, when the first lock asks for it.
fn sieve_keys(keys: &[&[u8]], locks: &[(usize, &Lock)]) -> Survivors {
    static CRC: [u32; 256] = {
        let (mut table, mut byte) = ([0; 256], 0);
        while byte < 256 {
            (table[byte], byte) = (zipcrypto::crc_step(byte as u32), byte + 1);
        }
        table
    };
    let digests = LazyCell::new(|| lanes::md5(keys));
    let seeds = LazyCell::new(|| Vec::from_iter(digests.iter().map(|&digest| steghide::seed_of(digest))));
    let locate = |is_old: bool| {
        let one = move |key: &&[u8]| {
            let (block, mut places) = ((key.len() <= Block::LONGEST).then(|| Block::of(key))?, [0; outguess::PLACES]);
            Some((outguess::locate(&block, is_old, [0; 256], |number, place| places[number] = place as u16), places))
        };
        LazyCell::new(move || Vec::from_iter(keys.iter().map(one)))
    };
    let located = [locate(false), locate(true)];
    let blowfish = LazyCell::new(|| Vec::from_iter(keys.iter().map(|key| jphide::Key::new(key))));

    let mut survivors = Vec::new();
    for &(index, lock) in locks {
        let mut keep = |passes: &dyn Fn(usize) -> bool| {
            survivors.extend((0..keys.len()).filter(|&key| passes(key)).map(|key| (key, index)));
        };
        match &lock.sieve {
            Sieve::Steghide(samples) => {
                survivors.extend(lanes::steghide(samples, &seeds).into_iter().map(|key| (key, index)));
            }
            Sieve::OpenStego(plane) => keep(&|key| {
                let (seed, word) = (openstego::seed_of(digests[key]), |word: usize| plane.bits.words[word]);
                // A short test takes far less to set up, and leaves one key in sixteen.
                openstego::may_select_stamp::<4>(seed, plane.size, word)
                    && openstego::may_select_stamp::<{ openstego::TESTED_BITS }>(seed, plane.size, word)
            }),
            Sieve::OutGuess(carrier) => {
                for (is_old, head) in carrier.heads(index as u32) {
                    keep(&|key| {
                        located[usize::from(is_old)][key].is_none_or(|(mask, places)| {
                            let bit = |place: u16| head.bits[usize::from(place / 32)] >> (place % 32) & 1;
                            outguess::may_be_header(mask, head.longest, |number| bit(places[number]))
                        })
                    });
                }
            }
            Sieve::ZipCrypto(member) => {
                let (stored, expected) = zip::known(member);
                keep(&|key| {
                    let mut cipher = zipcrypto::Cipher::new(|byte| CRC[byte as usize % 256]);
                    keys[key].iter().for_each(|&byte| cipher.absorb(byte.into()));
                    cipher.may_open(expected, stored.len(), |at| stored[at])
                });
            }
            Sieve::JpHide(head) => keep(&|key| blowfish[key].as_ref().is_some_and(|key| head.length(key).is_some())),
            Sieve::None { .. } => keep(&|_| true),
        }
    }
    survivors
}
