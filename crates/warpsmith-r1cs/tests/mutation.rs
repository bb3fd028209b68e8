//! Damaged files give a result or an error, with no panic and no allocation that their size does not back.

use fastrand::Rng;
use warpsmith_r1cs::{Checker, Circuit, Element, Names, Result, Witness};
use warpsmith_tests::circuits::{self, Case, Container, edgy, prime};
use warpsmith_tests::mutation::{Counting, for_each_mutant};

/// Room for the readers' fixed buffers; the files have a few kilobytes.
const MAX_BYTES: usize = 1 << 20;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn survive(files: &[Vec<u8>], read: impl Fn(&[u8]) -> Result<()> + Sync) {
    files.iter().for_each(|file| read(file).unwrap());
    for_each_mutant(files, MAX_BYTES, |file| {
        if let Err(error) = read(file) {
            assert!(!error.to_string().is_empty());
        }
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
