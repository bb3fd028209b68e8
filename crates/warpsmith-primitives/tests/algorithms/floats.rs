//! Float sums that round: they stay near the true sum, and give the same bits on every run.

use fastrand::Rng;
use warpsmith_primitives::{Op, exclusive_scan, inclusive_scan, reduce, segmented_reduce};
use warpsmith_reference::primitives::{self as oracle, Fold};
use warpsmith_runtime::{Device, Stream};

use crate::harness::{Guarded, Item, Note, is_fast, is_gpu, on_each_device, tiles};

/// Every item is a whole number of these, so integers give the true sums.
const UNIT: f64 = 1.0 / (1u64 << 36) as f64;

/// How many roundings of the sum of magnitudes a result may be off by. A sum in one chain would stray much further.
const ROUNDINGS: f64 = 32.0;

trait Float: Item + Into<f64> {
    const ROUNDING: f64;

    fn near(number: f64) -> Self;
}

impl Float for f32 {
    const ROUNDING: f64 = Self::EPSILON as f64;

    fn near(number: f64) -> Self {
        number as Self
    }
}

impl Float for f64 {
    const ROUNDING: f64 = Self::EPSILON;

    fn near(number: f64) -> Self {
        number
    }
}

/// Numbers of both signs and many sizes, most of them positive so that the sums grow and must round.
fn summands<T: Float>(len: usize, seed: u64) -> Vec<T> {
    let mut rng = Rng::with_seed(seed);
    (0..len).map(|_| T::near((rng.i64(-(1 << 42)..1 << 44) >> rng.u32(..16)) as f64 * UNIT)).collect()
}

fn offsets(len: usize) -> Vec<usize> {
    [0, 3, 40, 41, 1000, len / 3, len].into()
}

/// The total, both scans and the segments' sums, one after another.
fn device_sums<T: Float>(stream: &Stream, items: &[T]) -> Vec<T> {
    let ends: Vec<_> = offsets(items.len()).iter().map(|&offset| offset as u64).collect();
    let (input, ends) = (stream.upload(items).unwrap(), stream.upload(&ends).unwrap());
    let [mut inclusive, mut exclusive, mut segments] =
        [items.len(), items.len(), ends.len() - 1].map(|len| stream.alloc(len).unwrap());
    let total = reduce(stream, &input, Op::Sum).unwrap();
    inclusive_scan(stream, &input, Op::Sum, inclusive.view_mut()).unwrap();
    exclusive_scan(stream, &input, Op::Sum, exclusive.view_mut()).unwrap();
    segmented_reduce(stream, input.view(), &ends, Op::Sum, segments.view_mut()).unwrap().wait().unwrap();
    let parts = [total.view(), inclusive.view(), exclusive.view(), segments.view()];
    parts.map(|part| stream.download(part).unwrap()).concat()
}

/// The same list, in whole units.
fn true_sums(units: &[i64]) -> Vec<i64> {
    let total = vec![oracle::reduce(units, Fold::Sum)];
    let segments = oracle::segmented_reduce(units, &offsets(units.len()), Fold::Sum);
    [total, oracle::inclusive_scan(units, Fold::Sum), oracle::exclusive_scan(units, Fold::Sum), segments].concat()
}

fn check<T: Float>(stream: &Stream, seed: u64) {
    let is_fast = is_fast(stream.device());
    let items = summands::<T>(if is_fast { 4_000_037 } else { 35 * tiles::scan::<T>(stream.device()).tile + 11 }, seed);
    let _note = Note(format!("{} of {}", items.len(), std::any::type_name::<T>()));
    let first = device_sums(stream, &items);

    let units: Vec<_> = items.iter().map(|&item| (item.into() / UNIT) as i64).collect();
    let magnitudes = true_sums(&units.iter().map(|unit| unit.abs()).collect::<Vec<_>>());
    let errors: Vec<_> =
        first.iter().zip(true_sums(&units)).map(|(&sum, exact)| (sum.into() / UNIT) as i64 - exact).collect();
    assert!(first.iter().all(|&sum| sum.into().is_finite()));
    assert!(errors.iter().any(|&error| error != 0), "nothing was rounded, so the order of the sums is not tested");
    for (index, (error, magnitude)) in errors.into_iter().zip(magnitudes).enumerate() {
        let bound = ROUNDINGS * T::ROUNDING * magnitude as f64;
        assert!(error.abs() as f64 <= bound, "sum {index} is off by {error} units, more than {bound}");
    }

    // The GPU orders blocks differently from run to run, and the emulator from seed to seed.
    for run in 1..=if is_fast { 8 } else { 2 } {
        let stream = if is_gpu(stream.device()) { stream.clone() } else { Device::emulated(seed + run).stream() };
        let again = device_sums(&stream, &items);
        let change = first.iter().zip(&again).position(|(first, again)| first.total_order(again).is_ne());
        assert_eq!(change, None, "a sum has other bits in run {run}");
    }
}

#[test]
fn f32_sums_are_close_and_repeatable() {
    on_each_device(check::<f32>);
}

#[test]
fn f64_sums_are_close_and_repeatable() {
    on_each_device(check::<f64>);
}

#[test]
fn where_an_array_lies_does_not_change_its_sums() {
    on_each_device(|stream, seed| {
        let items = summands::<f32>(2 * tiles::scan::<f32>(stream.device()).tile + 77, seed);
        let [aligned, shifted] = [0, 1].map(|shift| {
            let (input, mut sums) = (Guarded::holding(stream, &items, shift), stream.alloc(items.len()).unwrap());
            inclusive_scan(stream, input.view(), Op::Sum, sums.view_mut()).unwrap();
            (reduce(stream, input.view(), Op::Sum).unwrap().get().unwrap(), sums.to_vec().unwrap())
        });
        assert_eq!(aligned.0, shifted.0);
        // Large terms that cancel make every other grouping show.
        let uneven =
            Vec::from_iter(items.iter().zip([1e6, 1.0, -1e6].iter().cycle()).map(|(item, scale)| item + scale));
        let sum =
            |shift| reduce(stream, Guarded::holding(stream, &uneven, shift).view(), Op::Sum).unwrap().get().unwrap();
        assert_eq!([1, 2, 3].map(sum), [sum(0); 3]);
        assert!(aligned.1 == shifted.1, "the scans differ");
    });
}

#[test]
fn negative_zeros_add_up_to_positive_zero() {
    on_each_device(|stream, _| {
        let sums = device_sums(stream, &vec![-0.0f32; 2 * tiles::scan::<f32>(stream.device()).tile]);
        assert_eq!(sums.iter().position(|sum| sum.to_bits() != 0), None);
    });
}
