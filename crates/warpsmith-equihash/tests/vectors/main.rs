//! The verifier and the solvers against the test vectors of Zcash's own `equihash` crate.

mod source;

use source::Vector;
use warpsmith_equihash::{Header, Params, Solution, Solver, Violation};
use warpsmith_runtime::Device;

const MAIN_NET: (&str, &[u8]) = ("MAINNET_415000", &[0xfd, 0x40, 0x05]);
const REGTEST: (&str, &[u8]) = ("REGTEST_GENESIS", &[36]);

fn is_accepted_by_zcash(vector: &Vector, solution: &Solution) -> bool {
    let Vector { params, input, nonce, .. } = vector;
    equihash::is_valid_solution(params.n(), params.k(), input, nonce, &solution.encode(*params).unwrap()).is_ok()
}

#[test]
fn the_verifier_gives_each_listed_verdict() {
    for vector in [source::valid(), source::invalid(), source::random()].iter().flatten() {
        for solution in &vector.solutions {
            let error = solution.verify(vector.params, &vector.input, &vector.nonce).err().map(|rule| match rule {
                Violation::Collision { .. } => "Collision",
                Violation::Order { .. } => "OutOfOrder",
                Violation::Repeat { .. } => "DuplicateIdxs",
                Violation::NonzeroXor { .. } => "NonZeroRootHash",
                other => panic!("{other}"),
            });
            assert_eq!(error, vector.error.as_deref(), "{solution:?}");
            assert_eq!(is_accepted_by_zcash(vector, solution), error.is_none());
        }
    }
}

#[test]
fn real_headers_are_valid_until_any_byte_changes() {
    for ((block, compact_size), params) in [(MAIN_NET, Params::ZCASH), (REGTEST, Params::REGTEST)] {
        let bytes = source::header(block, compact_size);
        let header = Header::parse(&bytes).unwrap();
        assert_eq!((header.params(), header.verify(), header.transactions()), (params, Ok(()), None));
        assert_eq!(
            [header.input(), header.nonce(), compact_size, &header.solution().encode(params).unwrap()].concat(),
            bytes
        );
        for at in 0..bytes.len() {
            let mut changed = bytes.clone();
            changed[at] ^= 1 << (at % 8);
            assert!(!Header::parse(&changed).is_ok_and(|header| header.verify().is_ok()), "byte {at}");
            assert!(Header::parse(&bytes[..at]).is_err());
        }
    }
}

/// Solves the first `most` of the vectors that have these parameters.
fn finds_the_listed_solutions(
    params: &str,
    most: usize,
    solver: impl Fn(Params) -> warpsmith_equihash::Result<Solver>,
) {
    let params = params.parse().unwrap();
    let mut solver = solver(params).unwrap();
    let listed = source::valid().into_iter().map(|vector| (vector, true));
    let random = source::random().into_iter().filter(|vector| vector.error.is_none()).map(|vector| (vector, false));
    let vectors: Vec<_> = listed.chain(random).filter(|(vector, _)| vector.params == params).take(most).collect();
    assert!(!vectors.is_empty());
    for (vector, lists_all) in vectors {
        let found = solver.solve(&vector.input, &vector.nonce).unwrap().solutions;
        assert!(vector.solutions.iter().all(|solution| found.contains(solution)), "{params}, {:?}", vector.nonce);
        assert!(!lists_all || found.len() == vector.solutions.len(), "{params}, {:?}", vector.nonce);
        assert!(found.iter().all(|solution| is_accepted_by_zcash(&vector, solution)));
    }
}

#[test]
fn the_cpu_finds_the_listed_solutions() {
    for params in ["48,5", "96,5", "200,9"] {
        finds_the_listed_solutions(params, usize::MAX, Solver::on_cpu);
    }
}

#[test]
#[ignore = "takes gigabytes"]
fn the_cpu_finds_the_listed_solutions_of_the_largest_puzzle() {
    finds_the_listed_solutions("144,5", usize::MAX, Solver::on_cpu);
}

#[test]
fn each_device_finds_the_listed_solutions() {
    if std::env::var_os("WARPSMITH_ONLY_GPU").is_none() {
        for (params, most) in [("48,5", 8), ("96,5", 1)] {
            finds_the_listed_solutions(params, most, |params| Solver::on_device(params, &Device::emulated(0)));
        }
    }
    let Some(gpu) = warpsmith_tests::gpu() else { return };
    for params in ["48,5", "96,5", "144,5", "200,9"] {
        finds_the_listed_solutions(params, usize::MAX, |params| Solver::on_device(params, &gpu));
    }
}

fn oracle_finds_the_listed_solutions(is_wanted: impl Fn(u32) -> bool) {
    for Vector { params, input, nonce, mut solutions, .. } in source::valid() {
        if is_wanted(params.n()) {
            let found = warpsmith_reference::equihash::solve(params.n(), params.k(), &[input, nonce].concat());
            solutions.sort();
            assert_eq!(found.into_iter().map(Solution::new).collect::<Vec<_>>(), solutions);
        }
    }
}

#[test]
fn the_oracle_finds_the_listed_solutions() {
    oracle_finds_the_listed_solutions(|n| n == 96);
}

#[test]
#[ignore = "takes minutes and gigabytes"]
fn the_oracle_finds_the_listed_solutions_of_the_large_puzzles() {
    oracle_finds_the_listed_solutions(|n| n > 96);
}
