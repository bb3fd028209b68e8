//! Every point is a known multiple of the generator, so a sum can be worked out on the numbers alone.

use ark_ec::short_weierstrass::Projective;
use fastrand::Rng;
use num_bigint::BigUint;
use warpsmith_curves::device::{Plan, msm, msm_by};
use warpsmith_curves::{Bls12_381, Bn254, Error, G1, G2, Montgomery, Plain, Point, cpu};
use warpsmith_runtime::Device;
use warpsmith_tests::circuits::{edgy, uniform};
use warpsmith_tests::keys::Multiples;
use warpsmith_tests::{devices, for_each_seed, gpu};

use crate::{order, plain};

type Draw = fn(&mut Rng, &BigUint) -> BigUint;

fn bit(rng: &mut Rng, order: &BigUint) -> BigUint {
    if rng.u8(..50) == 0 { uniform(rng, order) } else { rng.u8(..2).into() }
}

/// As factors of the generator these give infinity, equal points and opposite ones.
fn tiny(rng: &mut Rng, order: &BigUint) -> BigUint {
    (order + rng.u8(..5) - 2u8) % order
}

fn same(_: &mut Rng, order: &BigUint) -> BigUint {
    order / 3u8 + 12345u32
}

/// Factors of the generator, and scalars.
const MIXES: [(Draw, Draw); 6] =
    [(uniform, uniform), (tiny, edgy), (uniform, bit), (same, same), (tiny, tiny), (tiny, same)];

struct Case<P: Point> {
    points: Vec<P>,
    scalars: Vec<Plain<P::Curve>>,
    sum: P,
}

impl<P: Point> Case<P> {
    fn new(rng: &mut Rng, len: usize, (factor, scalar): (Draw, Draw)) -> Self {
        // A long case takes its points in turn.
        let (order, distinct) = (order::<P::Curve>(), len.min(1021));
        let mut factors: Vec<_> = (0..distinct).map(|_| factor(rng, &order)).collect();
        let scalars: Vec<_> = (0..len).map(|_| scalar(rng, &order)).collect();
        factors.push(
            factors.iter().cycle().zip(&scalars).map(|(factor, scalar)| factor * scalar).sum::<BigUint>() % &order,
        );
        let factors: Vec<_> = factors.into_iter().map(Into::into).collect();
        let mut points: Vec<P> =
            bytemuck::pod_collect_to_vec(&Multiples::<Projective<P::Group>>::new(distinct).bytes(&factors));
        let sum = points.pop().unwrap();
        Self {
            points: points.into_iter().cycle().take(len).collect(),
            scalars: scalars.iter().map(plain).collect(),
            sum,
        }
    }

    fn montgomery(&self) -> Vec<Montgomery<P::Curve>> {
        self.scalars.iter().map(|&scalar| scalar.into()).collect()
    }

    fn check_cpu(&self) {
        assert_eq!(cpu::msm(&self.points, &self.scalars).unwrap(), self.sum);
    }

    fn check(&self, device: &Device, plan: Option<Plan>) {
        let stream = device.stream();
        let points = stream.upload(&self.points).unwrap();
        let sum = match plan {
            Some(plan) => msm_by(plan, &stream, points.view(), stream.upload(&self.scalars).unwrap().view()),
            None => msm(&stream, points.view(), stream.upload(&self.montgomery()).unwrap().view()),
        };
        assert_eq!(sum.unwrap(), self.sum, "{} points by {plan:?} on {}", points.len(), device.info().name);
    }
}

fn small_sums<P: Point>() {
    for_each_seed(MIXES.len() as u64, |seed| {
        let mut rng = Rng::with_seed(seed);
        let (len, window_bits, run_len) = (rng.usize(20..40), rng.u32(3..=4), rng.u32(1..=9));
        let case = Case::<P>::new(&mut rng, len, MIXES[seed as usize % MIXES.len()]);
        case.check_cpu();
        let plan = (seed > 0).then_some(Plan { window_bits, run_len, line_team: 8 });
        devices(seed).iter().for_each(|device| case.check(device, plan));
    });
}

fn large_sums<P: Point>() {
    let (mut rng, gpu) = (Rng::with_seed(1), gpu());
    let is_small = gpu.is_none() || std::env::var_os("WARPSMITH_SMALL").is_some();
    for mix in MIXES {
        let case = Case::<P>::new(&mut rng, if is_small { 300 } else { 70_001 }, mix);
        case.check_cpu();
        let plans =
            [None, Some(Plan { window_bits: rng.u32(5..=17), run_len: rng.u32(1..300), line_team: 1 << rng.u32(..6) })];
        gpu.iter().for_each(|gpu| plans.into_iter().for_each(|plan| case.check(gpu, plan)));
    }
}

macro_rules! groups {
    ($($group:ident: $point:ty),+) => {$(
        mod $group {
            use super::*;

            #[test]
            fn small_sums_are_right() {
                small_sums::<$point>();
            }

            #[test]
            fn large_sums_are_right() {
                large_sums::<$point>();
            }
        }
    )+};
}

groups!(bn254_g1: G1<Bn254>, bn254_g2: G2<Bn254>, bls12_381_g1: G1<Bls12_381>, bls12_381_g2: G2<Bls12_381>);

#[test]
fn wide_windows_are_summed_by_teams() {
    let case = Case::<G1<Bn254>>::new(&mut Rng::with_seed(2), 50, (uniform, uniform));
    devices(2).iter().for_each(|device| case.check(device, Some(Plan { window_bits: 8, run_len: 16, line_team: 2 })));
}

#[test]
fn the_cpu_takes_buckets_in_batches() {
    for mix in MIXES {
        let case = Case::<G1<Bn254>>::new(&mut Rng::with_seed(3), 9000, mix);
        assert_eq!(cpu::msm(&case.points, &case.montgomery()).unwrap(), case.sum);
    }
}

#[test]
fn sums_of_nothing_are_at_infinity() {
    let zero: Draw = |_, _| 0u8.into();
    for (len, mix) in [(0, MIXES[0]), (3, (uniform as Draw, zero)), (3, (zero, uniform))] {
        let case = Case::<G1<Bn254>>::new(&mut Rng::with_seed(4), len, mix);
        assert_eq!(case.sum, G1::infinity());
        case.check_cpu();
        devices(4).iter().for_each(|device| case.check(device, None));
    }
}

#[test]
fn lengths_must_match() {
    let (points, stream) = ([G1::<Bn254>::generator(); 2], Device::emulated(0).stream());
    assert!(matches!(cpu::msm(&points, &[Plain::from(1)]), Err(Error::Length { expected: 2, found: 1 })));
    let sum = msm(&stream, stream.upload(&points).unwrap().view(), stream.upload(&[Plain::from(1)]).unwrap().view());
    assert!(matches!(sum, Err(Error::Length { expected: 2, found: 1 })));
}
