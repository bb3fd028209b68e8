//! Work on whole lists. Every point is a known multiple of the generator, so each result is worked out on numbers alone.

use ark_ec::short_weierstrass::Projective;
use fastrand::Rng;
use num_bigint::BigUint;
use warpsmith_curves::{Bls12_381, Bn254, Error, G1, G2, Montgomery, Plain, Point, Processor};
use warpsmith_tests::circuits::{edgy, uniform};
use warpsmith_tests::keys::Multiples;
use warpsmith_tests::{devices, gpu};

use crate::{order, plain};

fn processors() -> Vec<Processor> {
    devices(0).into_iter().map(|device| Processor::Device(device.stream())).chain([Processor::Cpu]).collect()
}

fn points<P: Point>(factors: &[BigUint]) -> Vec<P> {
    let factors: Vec<_> = factors.iter().cloned().map(Into::into).collect();
    bytemuck::pod_collect_to_vec(&Multiples::<Projective<P::Group>>::new(factors.len()).bytes(&factors))
}

/// Among them are 0, equal numbers, opposite ones, powers of two, and both cube roots of 1 with their neighbours.
fn draw(rng: &mut Rng, order: &BigUint) -> BigUint {
    let cube_root = BigUint::from(7u8).modpow(&(order / 3u8 * rng.u8(1..3)), order);
    match rng.u8(..6) {
        0 => (order + rng.u8(..5) - 2u8) % order,
        1 => (cube_root * rng.u8(1..4) + order + rng.u8(..5) - 2u8) % order,
        2 => (BigUint::from(1u8) << rng.u8(..)) % order,
        3 => edgy(rng, order),
        _ => uniform(rng, order),
    }
}

fn check_sums<P: Point>(processors: &[Processor], lens: &[u32]) {
    let (mut rng, order) = (Rng::with_seed(1), order::<P::Curve>());
    let bounds: Vec<_> = (0..=lens.len())
        .scan(0, |end, index| Some(std::mem::replace(end, *end + lens.get(index).unwrap_or(&0))))
        .collect();
    let [factors, scalars]: [Vec<_>; 2] =
        [(); 2].map(|()| (0..bounds[lens.len()]).map(|_| draw(&mut rng, &order)).collect());
    let sum = |ends: &[u32]| {
        (ends[0]..ends[1]).map(|term| &factors[term as usize] * &scalars[term as usize]).sum::<BigUint>() % &order
    };
    let (expected, given) = (points::<P>(&bounds.windows(2).map(sum).collect::<Vec<_>>()), points::<P>(&factors));
    let scalars: Vec<_> = scalars.iter().map(plain::<P::Curve>).collect();
    for processor in processors {
        assert!(processor.sums(&given, &scalars, &bounds).unwrap() == expected, "{processor:?}");
    }
}

fn check_transform<P: Point>(processors: &[Processor], bits: u32, tau: BigUint) {
    let (order, len) = (order::<P::Curve>(), 1u32 << bits);
    let inverse = |number: BigUint| number.modinv(&order).unwrap();
    let root = BigUint::from(5u8).modpow(&((&order - 1u8) >> bits), &order);
    let vanishing = (tau.modpow(&len.into(), &order) + &order - 1u8) % &order;
    let lagrange = |index: u32| match root.modpow(&index.into(), &order) {
        node if node == tau => 1u8.into(),
        node => &vanishing * &node * inverse((&tau + &order - &node) * len % &order) % &order,
    };
    let expected = points::<P>(&(0..len).map(lagrange).collect::<Vec<_>>());
    let powers = points::<P>(&(0..len).map(|power| tau.modpow(&power.into(), &order)).collect::<Vec<_>>());
    for processor in processors {
        assert!(processor.inverse_ntt(&powers, &|_| ()).unwrap() == expected, "{len} points on {processor:?}");
    }
}

fn check_group<P: Point>() {
    let (all, tau) = (processors(), uniform(&mut Rng::with_seed(2), &order::<P::Curve>()));
    check_sums::<P>(&all, &[0, 1, 1, 2, 0, 0, 19, 1, 1, 1, 5, 0]);
    check_sums::<P>(&all, &[0, 0]);
    for (bits, tau) in [(0, tau.clone()), (1, tau.clone()), (2, 1u8.into()), (3, tau.clone())] {
        check_transform::<P>(&all, bits, tau);
    }
    // The emulator is too slow for these.
    let quick: Vec<_> = gpu().map(|gpu| Processor::Device(gpu.stream())).into_iter().chain([Processor::Cpu]).collect();
    check_sums::<P>(&quick, &[&[1; 700][..], &[600, 3, 0, 300], &[4; 50]].concat());
    check_transform::<P>(&quick, 9, tau);
}

#[test]
fn bn254_g1() {
    check_group::<G1<Bn254>>();
}

#[test]
fn bn254_g2() {
    check_group::<G2<Bn254>>();
}

#[test]
fn bls12_381_g1() {
    check_group::<G1<Bls12_381>>();
}

#[test]
fn bls12_381_g2() {
    check_group::<G2<Bls12_381>>();
}

#[test]
fn both_forms_of_scalar_give_the_same_multiples() {
    let (given, scalars) = (points::<G1<Bn254>>(&[2u8, 3].map(Into::into)), [5, 7].map(Plain::from));
    let expected = points(&[10u8, 21].map(Into::into));
    for processor in processors() {
        assert_eq!(processor.multiples(&given, &scalars).unwrap(), expected);
        assert_eq!(processor.multiples(&given, &scalars.map(Montgomery::from)).unwrap(), expected);
    }
}

#[test]
fn wrong_bounds_and_lengths_are_refused() {
    let (points, scalars) = ([G1::<Bn254>::generator(); 3], [Plain::from(1); 3]);
    for bounds in [&[][..], &[1, 3], &[0, 2], &[0, 2, 1, 3], &[0, 4]] {
        assert!(matches!(Processor::Cpu.sums(&points, &scalars, bounds), Err(Error::Bounds)), "{bounds:?}");
    }
    assert!(matches!(Processor::Cpu.multiples(&points, &scalars[1..]), Err(Error::Length { .. })));
    assert!(matches!(Processor::Cpu.inverse_ntt(&points, &|_| ()), Err(Error::NotPowerOfTwo { len: 3 })));
}
