//! Damaged files give a result or an error, with no panic and no allocation that their size does not back.
//!
//! `WARPSMITH_MUTATIONS` sets how many each parser is given.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use fastrand::Rng;
use warpsmith_r1cs::{Checker, Circuit, Element, Names, Result, Witness};
use warpsmith_tests::circuits::{self, Case, Container, edgy, prime};
use warpsmith_tests::for_each_seed;

/// Room for the readers' fixed buffers; the files have a few kilobytes.
const MAX_ALLOCATION: usize = 1 << 19;

thread_local!(static LARGEST: Cell<usize> = const { Cell::new(0) });

struct Watched;

// SAFETY: all the work is the system allocator's.
unsafe impl GlobalAlloc for Watched {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        LARGEST.set(LARGEST.get().max(layout.size()));
        // SAFETY: the caller's duties are the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller's duties are the same.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Watched = Watched;

fn mutate(rng: &mut Rng, bytes: &mut Vec<u8>) {
    // Counts lie near either end of a file.
    let near = rng.usize(..bytes.len().min(160));
    let at = [near, bytes.len() - 1 - near, rng.usize(..bytes.len())][rng.usize(..3)];
    let end = bytes.len().min(at + rng.usize(1..40));
    match rng.u8(..8) {
        0 => bytes.truncate(at + 1),
        1 => drop(bytes.drain(at + 1..end)),
        2 => drop(bytes.splice(at..at, bytes[at..end].to_vec())),
        3 => bytes[at] ^= 1 << rng.u8(..8),
        4 => bytes[at] = rng.choice(*b"0159-,.\"[]{e\r\n\0\xff").unwrap(),
        5 => bytes[at..end].fill(rng.choice([0, b'9', 0xff]).unwrap()),
        _ => {
            let word = rng.choice([0, 1, 8, 1 << 20, 1 << 31, u32::MAX]).unwrap();
            bytes[at & !3..].iter_mut().zip(word.to_le_bytes()).for_each(|(byte, new)| *byte = new);
        }
    }
}

fn survive(files: &[Vec<u8>], read: impl Fn(&[u8]) -> Result<()>) {
    files.iter().for_each(|file| read(file).unwrap());
    let count = std::env::var("WARPSMITH_MUTATIONS").map_or(3000, |count| count.parse().expect("a number"));
    for_each_seed(count, |seed| {
        let mut rng = Rng::with_seed(seed);
        let mut bytes = rng.choice(files).unwrap().clone();
        (0..rng.usize(1..4)).for_each(|_| mutate(&mut rng, &mut bytes));
        LARGEST.set(0);
        if let Err(error) = read(&bytes) {
            assert!(!error.to_string().is_empty());
        }
        assert!(LARGEST.get() <= MAX_ALLOCATION, "{} bytes were allocated at once", LARGEST.get());
    });
}

fn case(name: &str) -> Case {
    Case::new(&mut Rng::with_seed(0), prime(name), 5, &[[1, 2, 1], [0, 0, 3], [2, 1, 2]], edgy)
}

fn circuit(case: &Case) -> Circuit {
    Circuit::read(&Container::r1cs(&case.system).bytes()[..]).unwrap()
}

#[test]
fn r1cs() {
    let [wide, narrow] = ["bn128", "goldilocks"].map(|name| Container::r1cs(&case(name).system));
    let files = [wide.bytes(), narrow.bytes(), wide.without(3).bytes(), narrow.with_section(4, &[0; 4]).bytes()];
    survive(&files, |file| {
        let circuit = Circuit::read(file)?;
        let (header, ones) = (circuit.header(), vec![Element::ONE; circuit.header().wires as usize]);
        assert!(circuit.unconstrained_wires().count() < ones.len());
        for index in Checker::on_cpu(&circuit)?.check(&ones.clone().into())?.violated() {
            for side in circuit.constraint(index) {
                assert!(header.prime.signed(side.value(&ones)).magnitude < header.prime.value());
            }
        }
        Ok(())
    });
}

fn survive_as_witness(write: impl Fn(&Case) -> Vec<u8>) {
    for case in ["bn128", "goldilocks"].map(case) {
        let circuit = circuit(&case);
        survive(&[write(&case)], |file| Checker::on_cpu(&circuit)?.check(&Witness::read(file)?).map(drop));
    }
}

#[test]
fn wtns() {
    survive_as_witness(|case| Container::wtns(&case.system.prime, &case.witness).bytes());
}

#[test]
fn json() {
    survive_as_witness(|case| circuits::json(&case.witness).into());
}

#[test]
fn sym() {
    let (circuit, text) = (circuit(&case("bn128")), circuits::sym(&["main.out", "main.é[0]", "main.x", "main.y"]));
    let utf16 = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    survive(&[text.into(), utf16], |file| {
        let names = Names::read(file, &circuit)?;
        assert!((0..=5).filter_map(|wire| names.get(wire)).all(|name| !name.contains(['\r', '\n'])));
        Ok(())
    });
}
