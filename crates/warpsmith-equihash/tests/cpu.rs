//! The CPU's solver against the oracle, and against the `equihash` crate's.

use rayon::prelude::*;
use warpsmith_equihash::{Error, Outcome, Params, Solver};
use warpsmith_reference::equihash::solve as oracle;
use warpsmith_tests::for_each_seed;

fn solve(solver: &mut Solver, input: &[u8], nonces: u8) -> Vec<Outcome> {
    solver.solve_each(input, (0..nonces).map(|nonce| [nonce])).map(|result| result.unwrap().1).collect()
}

/// Every nonce must give just what the oracle does.
fn check(n: u32, k: u32, input: &[u8], nonces: u8) {
    let outcomes = solve(&mut Solver::on_cpu(Params::new(n, k).unwrap()).unwrap(), input, nonces);
    assert!(outcomes.iter().any(|outcome| !outcome.solutions.is_empty()), "{n},{k} had nothing to compare");
    outcomes.par_iter().enumerate().for_each(|(nonce, outcome)| {
        let found: Vec<_> = outcome.solutions.iter().map(|solution| solution.indices()).collect();
        let wanted = oracle(n, k, &[input, &[nonce as u8]].concat());
        assert_eq!(found, wanted, "{n},{k}, nonce {nonce} after {} bytes", input.len());
    });
}

#[test]
fn small_parameters_give_the_oracles_solutions() {
    for_each_seed(1, |seed| {
        for (n, k, nonces) in [(32, 3, 20), (40, 4, 20), (48, 5, 40), (56, 3, 6), (72, 5, 9), (96, 7, 20), (96, 5, 6)] {
            check(n, k, &seed.to_le_bytes(), nonces);
        }
    });
}

#[test]
fn the_counter_may_stand_anywhere_in_a_block() {
    let mut random = fastrand::Rng::with_seed(1);
    for len in (0..=136).chain([254, 255, 1000]) {
        check(40, 4, &Vec::from_iter((0..len).map(|_| random.u8(..))), 8);
    }
}

#[test]
fn zcash_solutions_include_those_of_the_equihash_crate() {
    let (input, mut compared) = ([7; 139], 0);
    for (nonce, outcome) in (0..).zip(solve(&mut Solver::on_cpu(Params::ZCASH).unwrap(), &input, 2)) {
        let ours: Vec<_> = outcome.solutions.iter().map(|solution| solution.encode(Params::ZCASH).unwrap()).collect();
        ours.iter().for_each(|solution| equihash::is_valid_solution(200, 9, &input, &[nonce], solution).unwrap());
        let mut once = Some([nonce]);
        let theirs = equihash::tromp::solve_200_9(&input, || once.take());
        assert!(theirs.iter().all(|solution| ours.contains(solution)), "nonce {nonce}");
        compared += theirs.len();
    }
    assert!(compared > 0);
}

#[test]
fn a_nonce_gives_the_same_whatever_came_before() {
    let mut solver = Solver::on_cpu(Params::new(96, 5).unwrap()).unwrap();
    let expected = solve(&mut solver, b"second", 5);
    solver.solve_each(b"first", [[0], [1], [2], [3]]).next().unwrap().unwrap();
    assert_eq!(Vec::from_iter((0..5).map(|nonce| solver.solve(b"second", &[nonce]).unwrap())), expected);
}

#[test]
fn all_parameters_are_taken_or_refused_with_a_reason() {
    for params in (0..=512).flat_map(|n| (0..32).filter_map(move |k| Params::new(n, k).ok())) {
        match Solver::on_cpu(params) {
            Ok(solver) => assert!(solver.nonces_in_flight() > 0, "{params}"),
            Err(error) => assert!(matches!(error, Error::Unsolvable { .. } | Error::TooLittleMemory { .. }), "{error}"),
        }
    }
}
