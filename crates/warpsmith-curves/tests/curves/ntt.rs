//! Transforms against polynomials that are evaluated term by term.

use fastrand::Rng;
use num_bigint::BigUint;
use warpsmith_curves::device::Ntt;
use warpsmith_curves::{Bls12_381, Bn254, Curve, Error, Montgomery, Plain, cpu};
use warpsmith_runtime::Device;
use warpsmith_tests::circuits::edgy;
use warpsmith_tests::{devices, gpu};

use crate::{big, order, plain};

/// The values at the roots of unity, and those between.
fn transformed_on_cpu<C: Curve>(coefficients: &[Plain<C>]) -> [Vec<Plain<C>>; 2] {
    let mut values = coefficients.to_vec();
    cpu::ntt(&mut values).unwrap();
    let (mut back, mut between) = (values.clone(), values.clone());
    cpu::inverse_ntt(&mut back).unwrap();
    assert!(back == coefficients);
    cpu::extend(&mut between).unwrap();
    [values, between]
}

fn check_device<C: Curve>(device: &Device, coefficients: &[Plain<C>], [values, between]: &[Vec<Plain<C>>; 2]) {
    let (stream, len) = (device.stream(), coefficients.len());
    let (ntt, mut items) = (Ntt::new(&stream, len).unwrap(), stream.upload(coefficients).unwrap());
    ntt.forward(items.view_mut()).unwrap();
    assert!(items.to_vec().unwrap() == *values, "forward, {len} items");
    ntt.inverse(items.view_mut()).unwrap();
    assert!(items.to_vec().unwrap() == coefficients, "inverse, {len} items");

    let mut items = stream.upload(&values.iter().map(|&value| Montgomery::from(value)).collect::<Vec<_>>()).unwrap();
    ntt.extend(items.view_mut()).unwrap();
    assert!(items.to_vec().unwrap().into_iter().map(Plain::from).eq(between.iter().copied()), "extend, {len} items");
}

fn transforms<C: Curve>() {
    let (mut rng, order) = (Rng::with_seed(0), order::<C>());
    for bits in [0, 1, 2, 3, 6, 10, 11, 12] {
        let coefficients: Vec<_> = (0..1 << bits).map(|_| plain::<C>(&edgy(&mut rng, &order))).collect();
        let results = transformed_on_cpu(&coefficients);
        let half_step = BigUint::from(5u8).modpow(&((&order - 1u8) >> (bits + 1)), &order);
        for place in (0..8).map(|_| rng.usize(..2 << bits)) {
            let x = half_step.modpow(&place.into(), &order);
            let value = coefficients
                .iter()
                .rev()
                .fold(BigUint::ZERO, |sum, &coefficient| (sum * &x + big(coefficient)) % &order);
            assert_eq!(big(results[place % 2][place / 2]), value, "place {place} of 2^{bits}");
        }
        devices(bits).iter().for_each(|device| check_device(device, &coefficients, &results));
    }
}

#[test]
fn transforms_of_bn254_are_right() {
    transforms::<Bn254>();
}

#[test]
fn transforms_of_bls12_381_are_right() {
    transforms::<Bls12_381>();
}

#[test]
fn long_transforms_equal_those_of_the_cpu() {
    let (Some(gpu), mut rng) = (gpu(), Rng::with_seed(1)) else { return };
    let most = if std::env::var_os("WARPSMITH_SMALL").is_some() { 13 } else { 21 };
    for bits in [13, 17, 20, 21].into_iter().filter(|&bits| bits <= most) {
        let coefficients: Vec<Plain<Bls12_381>> = (0..1 << bits).map(|_| rng.u64(..).into()).collect();
        check_device(&gpu, &coefficients, &transformed_on_cpu(&coefficients));
    }
}

#[test]
fn other_lengths_are_refused() {
    let stream = Device::emulated(0).stream();
    assert!(matches!(cpu::ntt(&mut [Plain::<Bn254>::from(1); 3]), Err(Error::NotPowerOfTwo { len: 3 })));
    assert!(matches!(Ntt::<Bn254>::new(&stream, 0), Err(Error::NotPowerOfTwo { len: 0 })));
    assert!(matches!(Ntt::<Bn254>::new(&stream, 1 << 28), Err(Error::TooLong { .. })));
    let mut items = stream.upload(&[Plain::<Bn254>::from(1); 2]).unwrap();
    assert!(matches!(
        Ntt::new(&stream, 4).unwrap().forward(items.view_mut()),
        Err(Error::Length { expected: 4, found: 2 })
    ));
}
