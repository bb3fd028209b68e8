//! The differential suite of the wide sweep: the CPU back end, the emulated kernel and the GPU, against the oracle.

use std::ops::ControlFlow::Continue;

use fastrand::Rng;
use warpsmith_extract::internals::wide::{Comb, CombHit, Pass, Plane, TEXT, hits, sought};
use warpsmith_reference::combs;
use warpsmith_tests::payloads::high_bits;
use warpsmith_tests::{devices, for_each_seed};

const PAYLOADS: [&[u8]; 3] =
    [b"a flag{of some kind}", b"PK\x03\x04\x14\0\0\0\0", b"Writing that goes on for long enough to be taken for it."];

#[test]
fn every_back_end_gives_the_oracles_hits() {
    for_each_seed(6, |seed| {
        let random = &mut Rng::with_seed(seed);
        let mut bits =
            Vec::from_iter((0..8 * random.usize(1500..2600)).map(|at| u8::from(at % 9000 < 7000) & random.u8(..2)));
        let any = |random: &mut Rng| {
            let (teeth, step) = (random.u32(1..5), random.u32(1..4));
            Comb { period: teeth * step + random.u32(0..9), teeth, step, phase: random.u32(..teeth) }
        };
        let mut all = Vec::from_iter((0..5).map(|_| any(random)));
        all.push(Comb { period: 4000, teeth: 3, step: 1, phase: 2 });
        let places = |comb: &Comb| {
            combs::places(comb.period as usize, comb.teeth as usize, comb.step as usize, comb.phase as usize)
        };
        for (comb, payload) in all.iter().zip(PAYLOADS) {
            let start = random.usize(..4000);
            places(comb).into_iter().zip(high_bits(payload)).for_each(|(place, bit)| bits[start + place] = bit);
        }
        let plane =
            Plane::new(&Vec::from_iter(bits.chunks(8).map(|own| own.iter().fold(0, |byte, bit| byte << 1 | bit))));
        let blank = Plane::new(&[0; 100]);
        for width in [8, 7] {
            let probes = Vec::from_iter(sought(None, width).iter().map(|own| own.probe));
            let as_numbers = Vec::from_iter(probes.iter().map(|own| (own.changes, own.mask)));
            let of_comb = |(comb, own): (u32, &Comb)| {
                let hits = combs::hits(&bits, &places(own), width, &as_numbers).into_iter();
                hits.map(move |(start, probe)| CombHit {
                    comb,
                    start: start as u32,
                    probe: probe.map_or(TEXT, |own| own as u32),
                })
            };
            let expected = Vec::from_iter((0..).zip(&all).flat_map(of_comb));
            assert!(width == 7 || !expected.is_empty());
            let streams = Vec::from_iter(devices(seed).iter().map(|device| device.stream()));
            for gpu in streams.iter().map(Some).chain([None]) {
                let own = Pass { plane: &plane, combs: &all, starts: usize::MAX };
                let passes = [Pass { plane: &blank, combs: &all[..2], ..own }, Pass { starts: 0, ..own }, own];
                assert_eq!(hits(&passes, (&probes, width), gpu, &|_| Continue(())).unwrap(), [&[], &[], &expected[..]]);
            }
        }
    });
}
