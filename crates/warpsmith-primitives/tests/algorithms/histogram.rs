//! Histograms with equal bins.

use std::ops::Bound::{Excluded, Included};

use fastrand::Rng;
use warpsmith_primitives::{Items, Value, histogram};
use warpsmith_reference::primitives as oracle;
use warpsmith_runtime::Stream;

use crate::harness::{
    Case, Distribution, Guarded, Item, Note, Shape, either_side, is_fast, on_each_device, suite, tiles,
};

suite!(keys, check, histogram);

fn check<T: Item>(case: Case<T>) {
    for (has_end, bins) in case.variants(&[(false, 256), (true, 1), (true, 64)]) {
        compare(&case, T::EXACT_RANGE, has_end, bins);
    }
}

fn compare<T: Item>(case: &Case<T>, (first, end): (T, T), has_end: bool, bins: usize) {
    let range = (Included(first), if has_end { Included(end) } else { Excluded(end) });
    let _note = Note(format!("{bins} bins over {range:?}"));
    let (input, mut counts) = (case.input(&case.items), case.output(bins));
    histogram(case.stream, case.limit(input.view()), range, counts.view_mut()).unwrap();
    counts.expect(&oracle::histogram(case.used(), first, end, has_end, bins));
}

fn case_of<T: Item>(stream: &Stream, items: Vec<T>) -> Case<'_, T> {
    let mut case = Case::new(stream, Shape::plain(items.len(), Distribution::AllEqual), 0, 0);
    case.items = items;
    case
}

#[test]
fn bytes() {
    on_each_device(|stream, seed| {
        let (mut rng, tiling) = (Rng::with_seed(seed), tiles::histogram::<u8>(stream.device()));
        let edges = either_side([1, 16, 32, tiling.least_threads, tiling.tile]);
        for len in edges.chain([3 * tiling.tile + 7]).chain(is_fast(stream.device()).then_some(20_000_003)) {
            for (first, last, bins, largest) in [(0, 255, 256, 255), (0, 255, 256, 0), (3, 200, 7, 255), (1, 2, 300, 3)]
            {
                let (shift, taken) = (rng.usize(..16), rng.usize(len / 2..=2 * len));
                let _note = Note(format!("{len} bytes to {largest}, shifted {shift}, {taken} taken, in {bins} bins"));
                let samples: Vec<_> = (0..len).map(|_| rng.u8(..=largest)).collect();
                let (input, mut counts) = (Guarded::holding(stream, &samples, shift), Guarded::junk(stream, bins, 0));
                let limit = Value::new(stream, taken as u64).unwrap();
                histogram(stream, Items::from(input.view()).take(&limit), first..=last, counts.view_mut()).unwrap();
                counts.expect(&oracle::histogram(&samples[..taken.min(len)], first, last, true, bins));
            }
        }
    });
}

#[test]
fn integers_on_either_side_of_every_edge() {
    fn check<T: Item + Into<i128> + TryFrom<i128>>(stream: &Stream) {
        let (least, greatest): (i128, i128) = (T::BOTTOM.into(), T::TOP.into());
        let number = |wide: i128| T::try_from(wide).ok();
        let ranges = [(least, greatest), (least + 1, greatest), (least / 3, greatest / 7), (10, 1009), (4, 6), (9, 9)];
        for ((first, last), bins) in ranges.into_iter().flat_map(|range| [1, 3, 256, 1000].map(|bins| (range, bins))) {
            let edges = (0..=bins).map(|bin| first + (last - first + 1) * bin / bins);
            let case = case_of(stream, edges.flat_map(|edge| edge - 1..=edge + 1).filter_map(number).collect());
            compare(&case, (number(first).unwrap(), number(last).unwrap()), true, bins as usize);
        }
    }
    on_each_device(|stream, _| {
        [check::<u32>, check::<i32>, check::<u64>, check::<i64>].iter().for_each(|check| check(stream))
    });
}

#[test]
fn an_open_range_is_the_whole_integer_type() {
    on_each_device(|stream, _| {
        let (input, mut counts) =
            (stream.upload(&[i64::MIN, -1, 0, 1, i64::MAX]).unwrap(), Guarded::junk(stream, 4, 0));
        histogram(stream, &input, .., counts.view_mut()).unwrap();
        counts.expect(&[1, 1, 2, 1]);
    });
}

#[test]
fn floats_at_the_edges() {
    on_each_device(|stream, _| {
        let near = |edge: i16| [f32::from(edge).next_down(), edge.into(), f32::from(edge).next_up()];
        let samples = (-1..=17).flat_map(near).chain(f32::EXTREMES.iter().copied());
        for has_end in [false, true] {
            compare(&case_of(stream, samples.clone().collect()), (0.0, 16.0), has_end, 16);
            compare(&case_of(stream, samples.clone().map(f64::from).collect()), (0.0, 16.0), has_end, 8);
        }

        // A whole number that starts a bin is in that bin, even if the width's reciprocal is not exact.
        for width in [3, 7, 49, 103] {
            let samples: Vec<_> = (0..100).map(|bin| f64::from(bin * width)).collect();
            let (input, mut counts) = (stream.upload(&samples).unwrap(), Guarded::junk(stream, samples.len(), 0));
            histogram(stream, &input, 0.0..f64::from(100 * width), counts.view_mut()).unwrap();
            counts.expect(&[1; 100]);
        }
    });
}

#[test]
fn more_bins_than_shared_memory_holds() {
    on_each_device(|stream, seed| {
        let len = if is_fast(stream.device()) { 2_000_003 } else { 20_011 };
        for distribution in [Distribution::Uniform, Distribution::AllEqual] {
            let shape = Shape::plain(len, distribution);
            for bins in (10..=17).flat_map(|power| [1 << power, (1 << power) + 1]).chain([1_000_003]) {
                compare(&Case::new(stream, shape, seed, bins), (u32::MIN, u32::MAX), true, bins);
            }
            compare(&Case::new(stream, shape, seed, 0), i64::EXACT_RANGE, false, 300_007);
            compare(&Case::new(stream, shape, seed, 0), f32::EXACT_RANGE, false, 1 << 18);
        }
    });
}
