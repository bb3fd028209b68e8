//! The verifier and the encoding, on solutions from the oracle and on indices at random.

use fastrand::Rng;
use warpsmith_equihash::{Error, Params, Solution, Violation};
use warpsmith_tests::for_each_seed;

/// The first nonce of one byte that has a solution for the input `in`, and that solution.
fn solved(params: Params) -> ([u8; 1], Vec<u32>) {
    let solve = |nonce| warpsmith_reference::equihash::solve(params.n(), params.k(), &[b'i', b'n', nonce]).pop();
    (0..=u8::MAX).find_map(|nonce| Some(([nonce], solve(nonce)?))).unwrap()
}

#[test]
fn each_rule_is_named_with_its_place() {
    let params = Params::new(72, 5).unwrap();
    let (nonce, valid) = solved(params);
    let after = |change: fn(&mut Vec<u32>)| {
        let mut indices = valid.clone();
        change(&mut indices);
        Solution::new(indices).verify(params, b"in", &nonce).unwrap_err()
    };
    assert_eq!(after(|indices| indices.truncate(31)), Violation::Length { expected: 32, found: 31 });
    assert_eq!(after(|indices| indices[7] = 8192), Violation::Range { position: 7, index: 8192, strings: 8192 });
    assert_eq!(after(|indices| indices[30] = indices[3]), Violation::Repeat { index: valid[3], first: 3, second: 30 });
    assert_eq!(
        after(|indices| indices[8..16].rotate_left(4)),
        Violation::Order { height: 3, position: 8, left: valid[12], right: valid[8] }
    );
    let pairs_exchanged = after(|indices| indices[18..22].rotate_left(2));
    assert!(matches!(pairs_exchanged, Violation::Collision { height: 2, position: 16, needed: 24, found: 12..24 }));
}

#[test]
fn zcash_agrees_for_digits_that_are_not_whole_bytes() {
    for (n, k) in [(32, 3), (40, 3), (40, 4), (56, 3), (72, 5), (96, 7)] {
        let params = Params::new(n, k).unwrap();
        let (nonce, valid) = solved(params);
        let encoded = Solution::new(valid).encode(params).unwrap();
        let verdicts = |bytes: &[u8]| {
            let ours = Solution::decode(params, bytes).unwrap().verify(params, b"in", &nonce);
            (ours.is_ok(), equihash::is_valid_solution(n, k, b"in", &nonce, bytes).is_ok())
        };
        assert_eq!(verdicts(&encoded), (true, true), "{params}");
        for bit in 0..encoded.len() * 8 {
            let mut changed = encoded.clone();
            changed[bit / 8] ^= 1 << (bit % 8);
            let (ours, theirs) = verdicts(&changed);
            assert_eq!(ours, theirs, "{params}, bit {bit}");
        }
    }
}

#[test]
fn any_bytes_decode_and_encode_again_and_solve_nothing() {
    let all = (8..=512).flat_map(|n| (3..12).filter_map(move |k| Params::new(n, k).ok()));
    for params in all.filter(|params| params.n() > 16) {
        for_each_seed(2, |seed| {
            let mut bytes = vec![0; params.solution_bytes()];
            Rng::with_seed(seed).fill(&mut bytes);
            let solution = Solution::decode(params, &bytes).unwrap();
            assert_eq!(solution.encode(params).unwrap(), bytes, "{params}");
            assert!(solution.verify(params, b"", b"").is_err(), "{params}");
        });
    }
}

#[test]
fn only_the_exact_length_decodes() {
    let params = Params::ZCASH;
    let decode = |prefix: &[u8]| Solution::decode(params, &[prefix, &[0; 1344]].concat());
    assert_eq!(decode(&[0xfd, 0x40, 0x05]), Err(Error::SizePrefix { bytes: 3 }));
    assert_eq!(decode(&[0xfd, 0x41, 0x05]), Err(Error::SolutionLength { params, found: 1347 }));
    assert_eq!(Solution::decode(params, &[]), Err(Error::SolutionLength { params, found: 0 }));
}
