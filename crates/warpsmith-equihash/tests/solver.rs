//! The device's solver against the oracle.

use std::collections::BTreeSet;

use rayon::prelude::*;
use warpsmith_equihash::{Error, Outcome, Params, Solver};
use warpsmith_runtime::Device;
use warpsmith_tests::{devices, for_each_seed, gpu};

fn nonces(count: u32) -> Vec<[u8; 32]> {
    (0..count).map(|number| bytemuck::cast([number, 0, 0, 0, 0, 0, 0, 0].map(u32::to_le))).collect()
}

fn solve(device: &Device, params: Params, input: &[u8], count: u32) -> Vec<Outcome> {
    let mut solver = Solver::on_device(params, device).unwrap();
    let (order, outcomes): (Vec<_>, _) = solver.solve_each(input, nonces(count)).map(Result::unwrap).unzip();
    assert_eq!(order, nonces(count));
    outcomes
}

#[derive(Debug, Default)]
struct Score {
    found: usize,
    wanted: usize,
    dropped_rows: u64,
}

/// Fails at a solution that the oracle does not have, or that comes twice.
fn score(device: &Device, params: Params, input: &[u8], count: u32) -> Score {
    let oracle =
        |nonce: [u8; 32]| warpsmith_reference::equihash::solve(params.n(), params.k(), &[input, &nonce].concat());
    let wanted: Vec<_> = nonces(count).into_par_iter().map(oracle).collect();
    let mut score = Score::default();
    for (nonce, (outcome, wanted)) in solve(device, params, input, count).into_iter().zip(wanted).enumerate() {
        let mut left = BTreeSet::from_iter(wanted.iter().map(Vec::as_slice));
        for solution in &outcome.solutions {
            assert!(left.remove(solution.indices()), "{params}, nonce {nonce} on {device:?}: {solution:?}");
        }
        score.found += outcome.solutions.len();
        score.wanted += wanted.len();
        score.dropped_rows += outcome.dropped_rows;
    }
    score
}

#[test]
fn small_parameters_give_the_oracles_solutions() {
    for_each_seed(1, |seed| {
        for (n, k, count) in [(32, 3, 20), (40, 4, 20), (48, 5, 40), (56, 3, 3), (72, 5, 6), (96, 7, 8), (96, 5, 2)] {
            for device in devices(seed) {
                let score = score(&device, Params::new(n, k).unwrap(), &seed.to_le_bytes(), count);
                assert!(score.wanted > 0 && score.found == score.wanted, "{n},{k} on {device:?}: {score:?}");
            }
        }
    });
}

#[test]
fn the_counter_may_stand_anywhere_in_a_block() {
    let (params, mut random) = (Params::new(40, 4).unwrap(), fastrand::Rng::with_seed(1));
    for device in devices(1) {
        // With a nonce of 32 bytes, these put the counter at each place in a word, and over the end of a block.
        for len in (0..8).chain(91..111).chain([223, 224, 1000]) {
            let input: Vec<_> = (0..len).map(|_| random.u8(..)).collect();
            let score = score(&device, params, &input, 5);
            assert!(score.wanted > 0 && score.found == score.wanted, "{len} bytes on {device:?}: {score:?}");
        }
    }
}

#[test]
fn with_less_memory_nonces_take_turns_or_are_refused() {
    let params = Params::new(48, 5).unwrap();
    for device in devices(1) {
        let expected = solve(&device, params, b"turns", 9);
        let needed = Solver::on_device(params, &device).unwrap().bytes_per_nonce();
        device.trim_memory().unwrap();
        device.set_memory_budget(Some(needed / 2));
        let refused = Solver::on_device(params, &device).unwrap_err();
        assert!(matches!(refused, Error::TooLittleMemory { needed: told, .. } if told == needed as u64), "{refused}");
        for lanes in [1, 2] {
            device.set_memory_budget(Some(lanes * needed + needed / 2));
            assert_eq!(solve(&device, params, b"turns", 9), expected);
        }
    }
}

#[test]
fn a_run_that_is_left_early_does_not_reach_into_the_next() {
    let params = Params::new(48, 5).unwrap();
    for device in devices(1) {
        let expected = solve(&device, params, b"second", 6);
        let mut solver = Solver::on_device(params, &device).unwrap();
        solver.solve_each(b"first", nonces(6)).next().unwrap().unwrap();
        let again: Vec<_> = nonces(6).iter().map(|nonce| solver.solve(b"second", nonce).unwrap()).collect();
        assert_eq!(again, expected);
    }
}

fn nearly_all_zcash_solutions_are_found(nonces: u32) {
    let Some(device) = gpu() else { return };
    let score = score(&device, Params::ZCASH, &[7; 108], nonces);
    assert!(score.wanted >= nonces as usize && 100 * score.found >= 99 * score.wanted, "{score:?}");
}

#[test]
fn a_few_zcash_nonces_on_a_gpu() {
    nearly_all_zcash_solutions_are_found(4);
}

#[test]
#[ignore = "the oracle needs a quarter of an hour of a core"]
fn two_hundred_zcash_nonces_on_a_gpu() {
    nearly_all_zcash_solutions_are_found(200);
}
