//! Batches against `num-bigint` and `ark-ff`, on the CPU back end, the emulator and the GPU.

mod arithmetic;
mod errors;

use fastrand::Rng;
use num_bigint::BigUint;
use warpsmith_field::{Backend, Batch, Element, Field, Result};
use warpsmith_tests::devices;

const BN254: &str = "30644e72e131a029b85045b68181585d2833e84879b9709143e1f593f0000001";

/// BN254's scalars; primes with one spare bit and with none; Goldilocks; the least; and composites, up to the greatest.
const MODULI: [&str; 9] = [
    BN254,
    "73eda753299d7d483339d80809a1d80553bda402fffe5bfeffffffff00000001",
    "ffffffff00000001000000000000000000000000ffffffffffffffffffffffff",
    "fffffffffffffffffffffffffffffffffffffffffffffffffffffffefffffc2f",
    "ffffffff00000001",
    "3",
    "100000000000000000000000000000001",
    "8000000000000000000000000000000000000000000000000000000000000001",
    "ffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff",
];

fn number(hex: &str) -> BigUint {
    BigUint::parse_bytes(hex.as_bytes(), 16).unwrap()
}

fn element(number: &BigUint) -> Element {
    let mut limbs = number.to_u64_digits();
    assert!(limbs.len() <= 4);
    limbs.resize(4, 0);
    Element(limbs.try_into().unwrap())
}

fn elements(numbers: &[BigUint]) -> Vec<Element> {
    numbers.iter().map(element).collect()
}

fn field(modulus: &BigUint) -> Field {
    Field::new(element(modulus)).unwrap()
}

/// Many words are all zeros or all ones, since uniform ones hardly ever make a carry run.
fn random(random: &mut Rng) -> BigUint {
    let extreme_share = random.u8(..5);
    let mut word =
        || if random.u8(..4) < extreme_share { [0, 1, u32::MAX, u32::MAX][random.usize(..4)] } else { random.u32(..) };
    BigUint::new((0..8).map(|_| word()).collect())
}

fn on_each_backend(seed: u64, test: impl Fn(Backend)) {
    test(Backend::Cpu);
    devices(seed).iter().for_each(|device| test(Backend::Device(device)));
}

fn run(field: &Field, backend: Backend, batch: Batch<&[Element]>) -> Result<Vec<Element>> {
    let mut len = 0;
    batch.map(|operands| len = operands.len());
    let mut output = vec![Element([u64::MAX; 4]); len];
    field.run(backend, batch, &mut output).map(|()| output)
}

#[track_caller]
fn assert_same(found: &[Element], expected: &[Element], what: &str) {
    assert_eq!(found.len(), expected.len());
    for (index, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert_eq!(found, expected, "{what}, at index {index}");
    }
}
