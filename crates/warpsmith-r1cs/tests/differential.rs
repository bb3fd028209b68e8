//! The CPU back end, the emulator and the GPU against the oracle.

use fastrand::Rng;
use num_bigint::BigUint;
use warpsmith_kernels_r1cs::{PIECE_TERMS, SHORT_TERMS};
use warpsmith_r1cs::{Checker, Circuit, Decimal, Element, Error, Witness};
use warpsmith_runtime::Device;
use warpsmith_tests::circuits::{Case, Container, PRIMES, edgy, prime, uniform};
use warpsmith_tests::{devices, for_each_seed, gpu};

const SHORT: usize = SHORT_TERMS as usize;
const PIECE: usize = PIECE_TERMS as usize;

fn circuit(case: &Case) -> Circuit {
    Circuit::read(&Container::r1cs(&case.system).bytes()[..]).unwrap()
}

fn witness(case: &Case, values: &[BigUint]) -> Witness {
    Witness::read(&Container::wtns(&case.system.prime, values).bytes()[..]).unwrap()
}

fn checkers<'a>(circuit: &'a Circuit, devices: &[Device]) -> Vec<Checker<'a>> {
    let on_devices = devices.iter().map(|device| Checker::on_device(circuit, &device.stream()));
    on_devices.chain([Checker::on_cpu(circuit)]).map(Result::unwrap).collect()
}

/// Gives the same checkers a witness with all values changed, one with one changed, and the right one. Returns how many
/// constraints the first violates.
fn compare(case: &Case, rng: &mut Rng, devices: &[Device]) -> usize {
    let (system, circuit) = (&case.system, circuit(case));
    let checkers = checkers(&circuit, devices);
    assert_eq!(system.violated(&case.witness), [0; 0]);
    let (mut all_changed, mut one_changed) = (case.witness.clone(), case.witness.clone());
    all_changed[1..].fill_with(|| edgy(rng, &system.prime));
    one_changed[1..].iter_mut().take(1).for_each(|value| *value = (&*value + 1u8) % &system.prime);

    let counts = [&all_changed, &one_changed, &case.witness].map(|values| {
        let (expected, witness) = (system.violated(values), witness(case, values));
        for (index, checker) in checkers.iter().enumerate() {
            let verdict = checker.check(&witness).unwrap();
            assert_eq!(verdict.violated().collect::<Vec<_>>(), expected, "on {:?}", devices.get(index));
            assert_eq!((verdict.violated_count(), verdict.is_satisfied()), (expected.len(), expected.is_empty()));
        }
        expected.len()
    });
    counts[0]
}

fn short_shapes(rng: &mut Rng, count: usize) -> Vec<[usize; 3]> {
    (0..count).map(|_| [rng.usize(..4), rng.usize(..4), rng.usize(1..6)]).collect()
}

#[test]
fn every_prime_and_shape_of_row_agrees_with_the_oracle() {
    for_each_seed(2 * PRIMES.len() as u64, |seed| {
        let (mut rng, (name, _)) = (Rng::with_seed(seed), PRIMES[seed as usize % PRIMES.len()]);
        let mut shapes = short_shapes(&mut rng, 150);
        shapes.extend([
            [0, 0, 0],
            [0, 3, 0],
            [2, 0, 0],
            [0, 0, 1],
            [0, PIECE, 0],
            [1, 1, SHORT - 2],
            [1, 1, SHORT - 1],
        ]);
        shapes.extend([[0, 0, SHORT + 1], [PIECE - 1, PIECE, PIECE + 1], [2 * PIECE + 1, 1, 1], [1, 3 * PIECE, 31]]);
        rng.shuffle(&mut shapes);
        // With so few wires, most rows repeat some.
        let case = Case::new(&mut rng, prime(name), 40, &shapes, edgy);
        assert_eq!(circuit(&case).header().prime.name(), Some(name));
        assert!(compare(&case, &mut rng, &devices(seed)) > 100);
    });
}

#[test]
fn any_odd_modulus_of_any_size_will_do() {
    let one = BigUint::from(1u8);
    for modulus in [3u8.into(), 101u8.into(), (&one << 127) - 1u8, (&one << 192) - 237u8, (&one << 256) - 189u8] {
        let mut rng = Rng::with_seed(1);
        let shapes = [short_shapes(&mut rng, 60), vec![[70, 70, 70]]].concat();
        compare(&Case::new(&mut rng, modulus, 20, &shapes, edgy), &mut rng, &devices(1));
    }
}

#[test]
fn small_circuits_from_no_constraints_up_agree() {
    let (mut rng, devices) = (Rng::with_seed(2), devices(2));
    for (wires, constraints) in [(1, 0), (9, 0), (1, 1), (5, 31), (5, 32), (5, 33), (200, 128), (5, 129)] {
        let mut shapes = short_shapes(&mut rng, constraints);
        shapes.iter_mut().rev().take(1).for_each(|last| *last = [SHORT, 1, PIECE + 1]);
        compare(&Case::new(&mut rng, prime("secq256r1"), wires, &shapes, edgy), &mut rng, &devices);
    }
}

#[test]
fn very_long_rows_with_coefficients_that_all_differ_agree() {
    let mut rng = Rng::with_seed(3);
    let shapes = [[1, 1, 1], [33 * PIECE + 5, 2, 1], [1, 1, 130 * PIECE], [2, 2, 2]];
    let case = Case::new(&mut rng, prime("bn128"), 3000, &shapes, uniform);
    assert_eq!(compare(&case, &mut rng, &devices(3)), shapes.len());
}

#[test]
fn a_large_circuit_with_many_violations_agrees() {
    let mut rng = Rng::with_seed(4);
    let mut shapes = [short_shapes(&mut rng, 60_000), vec![[0, 0, 200]; 500]].concat();
    rng.shuffle(&mut shapes);
    let case = Case::new(&mut rng, prime("bls12381"), 50_000, &shapes, edgy);
    assert!(compare(&case, &mut rng, gpu().as_slice()) > 40_000);
}

#[test]
fn terms_values_and_unconstrained_wires_are_the_oracles() {
    for_each_seed(PRIMES.len() as u64, |seed| {
        let mut rng = Rng::with_seed(seed);
        let shapes = short_shapes(&mut rng, 40);
        let case = Case::new(&mut rng, prime(PRIMES[seed as usize].0), 300, &shapes, edgy);
        let (circuit, witness) = (circuit(&case), witness(&case, &case.witness));
        let big = |element| Decimal::from(element).to_string().parse::<BigUint>().unwrap();
        for (index, expected) in case.system.constraints.iter().enumerate() {
            for (side, expected) in circuit.constraint(index).into_iter().zip(expected) {
                assert_eq!(&side.terms().map(|(wire, factor)| (wire, big(factor))).collect::<Vec<_>>(), expected);
                assert_eq!(big(side.value(witness.values())), case.system.value(expected, &case.witness));
            }
        }
        assert_eq!(circuit.unconstrained_wires().collect::<Vec<_>>(), case.system.unconstrained());
    });
}

#[test]
fn every_back_end_names_the_first_value_that_is_not_allowed() {
    let case = Case::new(&mut Rng::with_seed(5), prime("secq256r1"), 700, &[[3, 3, 3], [9, 9, 900]], edgy);
    let circuit = circuit(&case);
    let (modulus, largest) = (circuit.header().prime.value(), Element([u64::MAX; 4]));
    for checker in checkers(&circuit, &devices(5)) {
        let refusal = |changes: &[(usize, Element)]| {
            let mut values = witness(&case, &case.witness).values().to_vec();
            changes.iter().for_each(|&(wire, value)| values[wire] = value);
            checker.check(&values.into()).unwrap_err()
        };
        assert!(matches!(refusal(&[(699, modulus)]), Error::NotBelowPrime { wire: 699 }));
        assert!(matches!(refusal(&[(650, modulus), (7, largest)]), Error::NotBelowPrime { wire: 7 }));
        assert!(matches!(refusal(&[(0, Element::ZERO), (7, largest)]), Error::WireZeroNotOne));
        assert!(matches!(refusal(&[(0, Element([1, 0, 0, 1]))]), Error::WireZeroNotOne));
    }
}

#[test]
fn a_witness_in_a_device_buffer_is_checked_where_it_lies() {
    let mut rng = Rng::with_seed(6);
    let shapes = short_shapes(&mut rng, 50);
    let mut case = Case::new(&mut rng, prime("vesta"), 10, &shapes, uniform);
    case.witness[3] = 5u8.into();
    let (circuit, witness) = (circuit(&case), witness(&case, &case.witness));
    for device in devices(6) {
        let checker = Checker::on_device(&circuit, &device.stream()).unwrap();
        let other_stream = device.streams().last().unwrap();
        let two = other_stream.upload(&witness.values().repeat(2)).unwrap();
        let second = two.view().range(10..20);
        let violated: Vec<_> = checker.check_buffer(second).unwrap().violated().collect();
        assert_eq!(violated, case.system.violated(&case.witness));

        assert!(matches!(checker.check_buffer(two.view()), Err(Error::ValueCount { values: 20, wires: 10 })));
        let shifted = two.view().cast::<u64>().range(1..41).cast();
        assert!(matches!(checker.check_buffer(shifted), Err(Error::Misaligned)));
        let foreign = Device::emulated(0).stream().upload(witness.values()).unwrap();
        assert!(matches!(checker.check_buffer(foreign.view()), Err(Error::Device(_))));
        assert!(matches!(Checker::on_cpu(&circuit).unwrap().check_buffer(second), Err(Error::NotOnDevice)));
    }
}
