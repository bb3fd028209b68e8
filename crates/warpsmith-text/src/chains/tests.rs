//! Each cipher by itself. Chains of them are tested through the whole search, since they pass through archives.

use data_encoding::{BASE64, HEXLOWER};
use warpsmith_tests::payloads::{noise, sentence, small_png};

use super::{Goal, Task, solve};
use crate::transform::Transform::{self, *};

const FLAG: &[u8] = b"flag{ledger_moved_to_the_north_gate_5e1}";

fn solved(bytes: &[u8]) -> Option<Vec<u8>> {
    let accepts = |goal, evidence: f64, cost: f64| evidence - cost >= if goal == Goal::KnownFlag { 2.0 } else { 32.0 };
    let solution =
        solve(bytes, Task { work: 100_000_000, pattern: None, keys: &[], accepts: &accepts, is_stopped: &|| false })
            .solution?;
    Some(solution.chain.iter().fold(bytes.to_vec(), |bytes, next| next.apply(&bytes)))
}

/// What a reordering undoes.
fn before(order: &Transform, plain: &[u8]) -> Vec<u8> {
    let places = order.apply(&Vec::from_iter(0..plain.len() as u8));
    (0..plain.len() as u8).map(|at| plain[places.iter().position(|&own| own == at).unwrap()]).collect()
}

#[test]
fn ciphers_of_flags_and_of_sentences_are_undone() {
    let ciphers = [
        Shift(7),
        Atbash,
        Rot47,
        Reverse,
        Affine(5, 8),
        Add(77),
        Xor(vec![0x9C]),
        Xor(b"\x13k3y!".into()),
        Vigenere(b"tide".into()),
    ];
    for plain in [FLAG.to_vec(), b"flag{stone_river_gate_keeper}".into(), sentence(240, 1)] {
        for cipher in &ciphers {
            assert_eq!(solved(&cipher.apply(&plain)), Some(plain.clone()), "{cipher:?}");
        }
        for order in [RailFence(3), RailFence(5), Columns(6), Rows(7)] {
            assert_eq!(solved(&before(&order, &plain)), Some(plain.clone()), "{order:?}");
        }
    }
}

#[test]
fn so_are_those_of_files_and_of_codes() {
    for cipher in [Xor(b"a key of 13 b".into()), Add(77), Swap(4), Nibbles, Reverse, Rot47] {
        assert_eq!(solved(&cipher.apply(&small_png(1))), Some(small_png(1)), "{cipher:?}");
    }
    let long = [FLAG, b" ", &sentence(300, 2)].concat();
    assert_eq!(solved(&Xor(b"\x81\x07k".into()).apply(BASE64.encode(&long).as_bytes())), Some(long));
    assert_eq!(solved(&before(&RailFence(3), HEXLOWER.encode(FLAG).as_bytes())), Some(FLAG.into()));
    assert_eq!(solved(BASE64.encode(&Vigenere(b"key".into()).apply(FLAG)).as_bytes()), Some(FLAG.into()));
}

#[test]
fn noise_has_no_solution_however_it_is_written() {
    for seed in 0..6 {
        let noise = noise(12 + 9 * seed as usize, seed);
        for text in [BASE64.encode(&noise).into(), HEXLOWER.encode(&noise).into(), noise] {
            assert_eq!(solved(&text), None, "{seed}");
        }
    }
}
