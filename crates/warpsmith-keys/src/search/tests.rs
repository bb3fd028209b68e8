//! Keys that the oracle plants must get through every sieve, on the CPU, the emulator and a GPU, and few others may.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use fastrand::Rng;
use warpsmith_formats::{Surface, ZipCrypto};
use warpsmith_kernels_keys::steghide::{MULTIPLIER, SEED_STRIDE};
use warpsmith_reference::keyed;
use warpsmith_runtime::{Device, Stream};
use warpsmith_tests::payloads::{noise, sentence, zlib};
use warpsmith_tests::{devices, for_each_seed};

use crate::tools::{openstego, outguess, steghide};
use crate::{Host, Lock, Mask, Progress, Shard, Sieve, Source, search};

/// The CPU, or some devices.
struct On(Vec<Stream>);

impl Host for On {
    fn streams(&self, _: Duration) -> Vec<Stream> {
        self.0.clone()
    }
}

/// Checks that each sieve passes its own key, and returns the most keys that any back end had to confirm.
#[track_caller]
fn assert_found(planted: &[(Sieve, Vec<u8>)], source: Source, shard: Shard, seed: u64) -> u64 {
    // Half of the searches share their batches between two handles on each device.
    let handles = 1 + (seed + planted[0].1.iter().map(|&byte| u64::from(byte)).sum::<u64>()) as usize % 2;
    let streams = |(first, second): (Device, Device)| [first.stream(), second.stream()][..handles].to_vec();
    let hosts: Vec<_> =
        [Vec::new()].into_iter().chain(devices(seed).into_iter().zip(devices(seed)).map(streams)).map(On).collect();
    let confirmations = |host: &On| {
        let count = Arc::new(AtomicU64::new(0));
        let lock = |(carrier, (sieve, key)): (u128, (Sieve, Vec<u8>))| {
            let count = count.clone();
            let confirm = move |tried: &[u8]| (count.fetch_add(1, Relaxed), tried == key).1.then_some(Lock::PROOF);
            // With room for a second key, the search goes on to the end.
            Lock { payloads: 2, ..Lock::new("test", carrier, sieve, confirm) }
        };
        let locks: Vec<_> = (0..).zip(planted.iter().cloned()).map(lock).collect();
        let outcome = search(&Vec::from_iter(&locks), std::slice::from_ref(&source), shard, host).unwrap();
        assert_eq!(outcome.used_gpu, !host.0.is_empty());
        for (number, (fits, (_, key))) in outcome.fits.iter().zip(planted).enumerate() {
            assert_eq!(Vec::from_iter(fits.iter().map(|fit| &fit.key)), [key], "lock {number} on {:?}", host.0);
        }
        count.load(Relaxed)
    };
    hosts.iter().map(confirmations).max().unwrap()
}

const SHAPES: [[usize; 2]; 4] = [[3, 1], [2, 1], [2, 2], [3, 2]];

fn steghide(mut values: Vec<u8>, shape: [usize; 2], seed: u32) -> Sieve {
    keyed::steghide(&mut values, shape, seed, &[]);
    Sieve::Steghide(Arc::new(steghide::Samples::new(values.into_iter(), shape[0] as u32, shape[1] as u32).unwrap()))
}

fn openstego([width, height]: [u32; 2], key: &[u8], rng: &mut Rng) -> Sieve {
    let mut pixels = noise((3 * width * height) as usize, rng.u64(..));
    keyed::openstego(&mut pixels, [width.into(), height.into()], key, b"OPENSTEGO");
    let picture = Surface::picture(width, height, 3, pixels);
    Sieve::OpenStego(Arc::new(openstego::Plane::new(openstego::Pixels::of(&picture).unwrap())))
}

fn outguess(variant: outguess::Variant, key: &[u8], rng: &mut Rng) -> Sieve {
    let mut samples = noise(4000, rng.u64(..));
    keyed::outguess(&mut samples, key, variant.is_old, variant.is_corrected, [rng.u8(..), 0, rng.u8(1..=250), 0]);
    Sieve::OutGuess(Arc::new(outguess::Carrier::new(samples.into_iter())))
}

/// Stored, or deflated at a level, so that every kind of block comes up.
fn zipcrypto(level: Option<u32>, key: &[u8], rng: &mut Rng) -> Sieve {
    let plain = sentence(1 << rng.u32(2..12), rng.u64(..)).repeat(rng.usize(1..30));
    let (crc, time) = (crc32fast::hash(&plain), rng.u16(..));
    let packed = level.map(|level| zlib(&plain, level)).map_or(plain, |stream| stream[2..stream.len() - 4].to_vec());
    let check = if rng.bool() { (crc >> 24) as u8 } else { (time >> 8) as u8 };
    let stored = keyed::zipcrypto(key, &[noise(11, rng.u64(..)), vec![check], packed].concat());
    let method = if level.is_some() { ZipCrypto::DEFLATED } else { ZipCrypto::STORED };
    Sieve::ZipCrypto(Arc::new(ZipCrypto { stored, method, crc, time }))
}

/// A lock of every kind, each under a key of its own.
fn every_kind(mut key: impl FnMut(&mut Rng) -> Vec<u8>, rng: &mut Rng) -> Vec<(Sieve, Vec<u8>)> {
    let one = |kind: usize| {
        let (key, number) = (key(rng), kind % 4);
        let sieve = match kind / 4 {
            0 => steghide(noise(rng.usize(5000..20_000), rng.u64(..)), SHAPES[number], keyed::steghide_seed(&key)),
            1 => openstego([[64, 50], [51, 32], [1, 4000], [77, 33]][number], &key, rng),
            2 => outguess(outguess::Variant::ALL[number], &key, rng),
            _ => zipcrypto([None, Some(0), Some(1), Some(9)][number], &key, rng),
        };
        (sieve, key)
    };
    (0..16).map(one).collect()
}

fn list(words: &[Vec<u8>]) -> tempfile::NamedTempFile {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, words.join(&b"\r\n"[..])).unwrap();
    file
}

#[test]
fn one_pass_over_a_list_serves_locks_of_every_kind() {
    for_each_seed(4, |seed| {
        let rng = &mut Rng::with_seed(seed);
        // Short words overflow the room that is first made for them.
        let lengths = (1..=60).chain([2; 500]);
        let words: Vec<Vec<u8>> = lengths.map(|length| (0..length).map(|_| rng.u8(14..)).collect()).collect();
        let (file, planted) = (list(&words), every_kind(|rng| words[rng.usize(..60)].clone(), rng));
        let confirmed = assert_found(&planted, Source::List(file.path().into()), Shard::WHOLE, seed);
        // Each of the fifteen longest goes to every lock.
        assert!(confirmed < 16 * 16 + 30, "{confirmed}");
    });
}

#[test]
fn a_mask_is_searched_from_any_start_to_its_last_key() {
    for_each_seed(3, |seed| {
        let rng = &mut Rng::with_seed(seed);
        let mask: Mask =
            ["?d?h", "?a-?a?d?h?h", "?l a mask of forty-five places, at most ?l?d?b?d"][seed as usize].parse().unwrap();
        let count = (mask.count() / 400).max(1);
        let index = [0, rng.u64(..count), count - 1][seed as usize];
        let (first, last) = (mask.count() * index / count, mask.count() * (index + 1) / count - 1);
        let planted = every_kind(|rng| mask.key([first, last, rng.u64(first..last)][rng.usize(..3)]), rng);
        let confirmed =
            assert_found(&planted, Source::Mask(mask), Shard { index: index as u32, count: count as u32 }, seed);
        assert!(confirmed < 16 + 30, "{confirmed}");
    });
}

/// In carriers this small most keys draw some place twice, and so many pass that the queue overflows.
#[test]
fn repeated_draws_and_a_full_queue_lose_no_key() {
    for_each_seed(2, |seed| {
        let (rng, mask) = (&mut Rng::with_seed(seed), "?h?h?d".parse::<Mask>().unwrap());
        let one = |number: usize| {
            let key = mask.key(rng.u64(..mask.count()));
            let sieve = match SHAPES.get(number % 5) {
                Some(&shape) => steghide(noise(rng.usize(200..260), rng.u64(..)), shape, keyed::steghide_seed(&key)),
                None => openstego([5, 6], &key, rng),
            };
            (sieve, key)
        };
        let planted: Vec<_> = (0..60).map(one).collect();
        assert!(assert_found(&planted, Source::Mask(mask), Shard::WHOLE, seed) > 200);
    });
}

fn inverse(odd: u32) -> u32 {
    (0..5).fold(odd, |inverse: u32, _| inverse.wrapping_mul(2u32.wrapping_sub(odd.wrapping_mul(inverse))))
}

/// Searches the 4,096 seeds around this one.
#[track_caller]
fn assert_seed_found(sieve: Sieve, seed: u32) -> u64 {
    let shard = Shard { index: seed.wrapping_mul(inverse(SEED_STRIDE)) >> 12, count: 1 << 20 };
    assert_found(&[(sieve, seed.to_le_bytes().into())], Source::Seeds, shard, seed.into())
}

#[test]
fn any_seed_is_found_in_its_shard() {
    for_each_seed(24, |case| {
        let mut rng = Rng::with_seed(case);
        let seed = [0, SEED_STRIDE.wrapping_neg()].get(case as usize).copied().unwrap_or(rng.u32(..));
        let samples = if case % 3 == 0 { 100_000 } else { rng.usize(200..2000) };
        let confirmed = assert_seed_found(steghide(noise(samples, case), SHAPES[case as usize % 4], seed), seed);
        assert!(samples < 2000 || confirmed <= 2, "{confirmed}");
    });
}

/// Each pair of draws is compared somewhere in the kernel, and this many locks meet a repeat in every one.
#[test]
fn a_repeat_between_any_two_draws_loses_no_seed() {
    let mut rng = Rng::with_seed(1);
    let one = |number: u32| {
        let seed = (number % 32).wrapping_mul(SEED_STRIDE);
        (steghide(noise(rng.usize(200..900), number.into()), SHAPES[rng.usize(..4)], seed), seed.to_le_bytes().into())
    };
    assert_found(&Vec::from_iter((0..2000).map(one)), Source::Seeds, Shard { index: 0, count: 1 << 27 }, 1);
}

#[test]
fn a_draw_that_the_tool_rounds_up_is_not_lost() {
    const SAMPLES: u32 = 12_345_679;
    let state = inverse(SAMPLES).wrapping_neg();
    let states = (1..64).map(|short| state.wrapping_mul(short));
    let exact = |state: u32| ((u64::from(state) * u64::from(SAMPLES)) >> 32) as usize;
    let state = { states }
        .find(|&state| (f64::from(state) * f64::from(SAMPLES) / 2f64.powi(32)) as usize > exact(state))
        .unwrap();
    let seed = state.wrapping_sub(1).wrapping_mul(inverse(MULTIPLIER));
    // Neighbours differ, so reading the place before gives the wrong symbol.
    assert_seed_found(steghide((0..SAMPLES).map(|place| place as u8).collect(), SHAPES[0], seed), seed);
}

fn weighing(evidence: impl Fn(&[u8]) -> Option<f64> + Send + Sync + 'static, carrier: u128, nanoseconds: u64) -> Lock {
    Lock { least_evidence: 5.0, ..Lock::new("test", carrier, Sieve::None { nanoseconds, bytes: 0 }, evidence) }
}

#[test]
fn a_key_pays_for_those_before_it_and_the_best_is_kept() {
    let scores = |scores: &'static [(&str, f64)]| {
        move |key: &[u8]| scores.iter().find(|(own, _)| own.as_bytes() == key).map(|score| score.1)
    };
    let locks = [
        weighing(scores(&[("001", 12.0), ("007", 20.0), ("999", 21.0)]), 0, 100),
        weighing(scores(&[("999", 14.0)]), 1, 100),
        weighing(scores(&[("003", 26.0), ("500", 99.0)]), 2, 100),
        // The quicker lock of the same carrier opens first.
        weighing(scores(&[("000", 99.0)]), 2, 10_000),
    ];
    let sources = [Source::Mask(Mask::digits(3))];
    let fits = search(&Vec::from_iter(&locks), &sources, Shard::WHOLE, &On(Vec::new())).unwrap().fits;
    let fits: Vec<Vec<_>> =
        fits.iter().map(|fits| fits.iter().map(|fit| (&fit.key[..], fit.evidence)).collect()).collect();
    assert_eq!(fits, [vec![(&b"007"[..], 17.0)], vec![], vec![(b"003", 24.0)], vec![]]);
}

#[test]
fn a_host_limits_and_stops_a_search() {
    struct Strict(u64, bool);
    impl Host for Strict {
        fn streams(&self, _: Duration) -> Vec<Stream> {
            Vec::new()
        }
        fn most_keys(&self, _: &Lock) -> u64 {
            self.0
        }
        fn progress(&self, _: &Progress) -> ControlFlow<()> {
            if self.1 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        }
    }
    let (lock, sources) = (weighing(|_| None, 0, 1000), [2, 18].map(|digits| Source::Mask(Mask::digits(digits))));
    let limited = search(&[&lock], &sources, Shard::WHOLE, &Strict(1234, false)).unwrap();
    assert_eq!((limited.keys, limited.is_cut_short[0], limited.stopped.is_some()), (1234, true, false));
    let stopped = search(&[&lock], &sources[1..], Shard::WHOLE, &Strict(u64::MAX, true)).unwrap();
    assert_eq!(stopped.stopped.map(|progress| progress.keys), Some(stopped.keys));
}
