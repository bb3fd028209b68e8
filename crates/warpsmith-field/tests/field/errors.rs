//! What is refused.

use warpsmith_field::{Backend, Batch, Element, Error, Field, Gates};
use warpsmith_runtime::{Device, Error as RuntimeError};
use warpsmith_tests::devices;

use crate::{BN254, element, field, number, on_each_backend, run};

#[test]
fn a_modulus_is_odd_and_at_least_three() {
    for modulus in [0.into(), 1.into(), 2.into(), Element([0, 1, 1, 1])] {
        assert_eq!(Field::new(modulus), Err(Error::BadModulus));
    }
}

#[test]
fn the_first_element_that_is_too_large_is_named() {
    let p = number(BN254);
    for (len, index) in [(1, 0), (3000, 1500), (200_000, 70_000)] {
        let good = &vec![Element::ONE; len][..];
        let mut bad = good.to_vec();
        (bad[len - 1], bad[index]) = (Element([u64::MAX; 4]), element(&p));
        let bad = &bad[..];
        let batches = [
            Batch::Add(good, bad),
            Batch::Subtract(bad, good),
            Batch::Negate(bad),
            Batch::Multiply(good, bad),
            Batch::Square(bad),
            Batch::Power(bad, Element::ZERO),
            Batch::Invert(bad),
            Batch::ToMontgomery(bad),
            Batch::FromMontgomery(bad),
            Batch::MontgomeryMultiply(bad, good),
        ];
        for batch in batches.into_iter().take(if len > 3000 { 1 } else { usize::MAX }) {
            on_each_backend(1, |backend| {
                assert_eq!(run(&field(&p), backend, batch), Err(Error::NotBelowModulus { index }))
            });
        }
    }
}

#[test]
fn zero_and_factors_of_the_modulus_have_no_inverse() {
    let field = Field::new(15.into()).unwrap();
    on_each_backend(1, |backend| {
        let invert = |values: [u64; 3]| run(&field, backend, Batch::Invert(&values.map(Element::from)));
        assert_eq!(invert([2, 7, 14]).unwrap(), [8, 13, 14].map(Element::from));
        assert_eq!(invert([2, 0, 15]), Err(Error::NotInvertible { index: 1 }));
        assert_eq!(invert([2, 7, 6]), Err(Error::NotInvertible { index: 2 }));
    });
}

#[test]
fn bad_gates_and_lengths_are_refused() {
    let (field, ones) = (Field::new(7.into()).unwrap(), &[Element::ONE; 3][..]);
    on_each_backend(1, |backend| {
        let check = |c, operations| field.check_gates(backend, Gates { a: ones, b: ones, c, operations }, &mut [0; 3]);
        assert_eq!(check(ones, &[0, 1, 2]), Err(Error::BadGate { index: 2 }));
        assert_eq!(check(ones, &[0, 1]), Err(Error::LengthMismatch { expected: 3, found: 2 }));
        let large = [1, 7, 1].map(Element::from);
        assert_eq!(check(&large, &[0, 1, 2]), Err(Error::NotBelowModulus { index: 1 }));
        assert_eq!(
            run(&field, backend, Batch::Add(&ones[1..], ones)),
            Err(Error::LengthMismatch { expected: 3, found: 2 })
        );
    });
}

#[test]
fn verdicts_may_replace_the_operations_and_overlap_nothing_else() {
    let field = Field::new(7.into()).unwrap();
    for device in devices(1) {
        let stream = device.stream();
        let (mut zeros, mut bytes) = (stream.zeros::<Element>(3).unwrap(), stream.zeros::<u8>(4).unwrap());
        let (zeros, all) = (zeros.view_mut(), bytes.view_mut());
        let a = zeros.read_only();
        let gates = Gates { a, b: a, c: a, operations: all.range(0..3).read_only() };
        let check = |verdicts| field.queue_gates(&stream, gates, verdicts).and_then(|check| check.wait());
        assert_eq!(check(all.range(1..4)), Err(Error::Overlap));
        assert_eq!(check(zeros.cast().range(0..3)), Err(Error::Overlap));
        assert_eq!(check(zeros.cast().range(93..96)), Err(Error::Overlap));
        assert_eq!(check(all.range(0..3)), Ok(()));
        assert_eq!(bytes.to_vec().unwrap(), [1, 1, 1, 0]);
    }
}

#[test]
fn bad_views_and_too_little_memory_leave_the_device_usable() {
    let field = Field::new(7.into()).unwrap();
    for device in devices(1) {
        let stream = device.stream();
        let (mut items, foreign) =
            (stream.zeros::<Element>(4).unwrap(), Device::emulated(2).stream().zeros(3).unwrap());
        let all = items.view_mut();
        let negate = |input| field.queue(&stream, Batch::Negate(input), all.range(0..3)).and_then(|check| check.wait());
        assert_eq!(negate(all.range(1..4).read_only()), Err(Error::Overlap));
        assert_eq!(negate(all.cast::<u64>().range(1..13).cast().read_only()), Err(Error::Misaligned));
        assert_eq!(negate(foreign.view()), Err(Error::Runtime(RuntimeError::OtherDevice)));

        let ones = vec![Element::ONE; 1000];
        device.set_memory_budget(Some(4096));
        let refused = run(&field, Backend::Device(&device), Batch::Negate(&ones));
        assert!(matches!(refused, Err(Error::Runtime(RuntimeError::OutOfMemory { .. }))), "{refused:?}");
        device.set_memory_budget(None);
        assert_eq!(run(&field, Backend::Device(&device), Batch::Negate(&ones)), Ok(vec![6.into(); 1000]));
    }
}
