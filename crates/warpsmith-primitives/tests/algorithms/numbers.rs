//! The algorithms that compare or combine numbers by an [`Order`] or an [`Op`], with lengths on the device too.

use std::slice::from_ref;

use warpsmith_primitives::*;
use warpsmith_reference::primitives::Number;
use warpsmith_reference::primitives::generic::{Monoid, between, firsts, runs, sort_each};

use crate::harness::{Case, Distribution, Guarded, Item, Shape, is_fast, on_each_device};

fn for_each_case<T: Item>(check: fn(Case<T>)) {
    on_each_device(|stream, seed| {
        let long = if is_fast(stream.device()) { 1_000_003 } else { 5_003 };
        let shapes = [
            Shape::plain(0, Distribution::Uniform),
            Shape::plain(long, Distribution::Uniform),
            Shape::plain(1_025, Distribution::AllEqual),
            Shape { shifts: (1, 3), ..Shape::plain(700, Distribution::Extremes) },
            Shape { taken: Some(long as u64 - 600), ..Shape::plain(long, Distribution::FewDistinct) },
            Shape { taken: Some(0), ..Shape::plain(40, Distribution::Sorted) },
        ];
        shapes.into_iter().enumerate().for_each(|(number, shape)| check(Case::new(stream, shape, seed, number)));
    });
}

macro_rules! for_each_type {
    ($($test:ident),+) => {$(
        mod $test {
            for_each_type!(@ $test: u32 i32 f32 u64 i64 f64);
        }
    )+};
    (@ $test:ident: $($type:ident)+) => {$(
        #[test]
        fn $type() {
            super::for_each_case::<$type>(super::$test);
        }
    )+};
}

for_each_type!(by_key, extremes, merges, histograms);

fn by_key<T: Item>(case: Case<T>) {
    let (stream, len) = (case.stream, case.items.len());
    let (keys, parts) = (case.input(&case.items), runs(&Vec::from_iter(case.used().iter().map(|key| key.rank()))));
    for (op, fold, items) in case.operators() {
        let (values, monoid) =
            (case.second_input(&items), Monoid(fold.start(), |so_far, item| fold.step(so_far, item)));
        let (mut run_keys, mut totals, mut scanned) = (case.output(len), case.output(len), case.output(len));
        let count =
            reduce_by_key(stream, case.limit(keys.view()), values.view(), op, run_keys.view_mut(), totals.view_mut());
        assert_eq!(count.unwrap().get(), Ok(parts.len() as u64));
        run_keys.expect(&firsts(&case.items, &parts));
        totals.expect_numbers(&monoid.reduce_each(&items, &parts));

        scan_by_key(stream, case.limit(keys.view()), values.view(), op, Inclusion::Inclusive, scanned.view_mut())
            .unwrap();
        scanned.expect_numbers(&monoid.scan_each(&items, &parts, true));

        let offsets = case.input(&[len as u64 / 3, len as u64 / 2]);
        segmented_scan(stream, values.view(), offsets.view(), op, Inclusion::Exclusive, scanned.view_mut())
            .unwrap()
            .wait()
            .unwrap();
        scanned.expect_numbers(&monoid.scan_each(&items, &between(&[0, len / 3, len / 2, len]), false));
    }
    let (places, mut run_keys, mut kept) = (Vec::from_iter(0..len as u32), case.output(len), case.output(len));
    unique_by_key(stream, case.limit(keys.view()), case.input(&places).view(), run_keys.view_mut(), kept.view_mut())
        .unwrap();
    kept.expect(&firsts(&places, &parts));
}

fn extremes<T: Item>(mut case: Case<T>) {
    let (stream, input, k) =
        (case.stream, case.input(&case.items), case.rng.usize(..=case.items.len()) >> case.rng.u32(..8));
    let ranks = Vec::from_iter(case.used().iter().map(|item| item.rank()));
    let ranked = |found: Result<Found<T>>| found.unwrap().get().unwrap().map(|(index, item)| (index, item.rank()));
    let places = || ranks.iter().copied().enumerate();
    assert_eq!(ranked(arg_min(stream, case.limit(input.view()))), places().min_by_key(|&(_, rank)| rank));
    assert_eq!(ranked(arg_max(stream, case.limit(input.view()))), places().min_by_key(|&(_, rank)| !rank));

    let (mut best, taken) = (case.output(k), k.min(ranks.len()));
    top_k(stream, case.limit(input.view()), Order::ASCENDING, best.view_mut(), None).unwrap();
    sort(stream, best.view_mut().range(0..taken), Order::ASCENDING).unwrap();
    best.expect(&sort_each(case.used(), from_ref(&(0..ranks.len())), |item| item.rank())[..taken]);
}

fn merges<T: Item>(case: Case<T>) {
    let (stream, len, used, falling) = (case.stream, case.items.len(), case.used().len(), |item: &T| !item.rank());
    let (mut items, offsets) = (case.input(&case.items), case.input(&[0, used as u32]));
    segmented_sort(stream, items.view_mut(), offsets.view(), Order::DESCENDING).unwrap().wait().unwrap();
    let sorted = sort_each(&case.items, &[0..used, used..len], falling);
    items.expect(&sorted);

    let mut merged = case.output(2 * len - used);
    merge(stream, case.limit(items.view()), items.view().skip(used), Order::DESCENDING, merged.view_mut()).unwrap();
    merged.expect(&sort_each(&sorted, from_ref(&(0..len)), falling));

    let (needles, mut places) = (case.input(&case.items), case.output(len));
    let expected = |slack: u128| {
        let place = |needle| {
            sorted[..used].partition_point(|item| u128::from(falling(item)) < u128::from(falling(needle)) + slack)
        };
        Vec::from_iter(case.items.iter().map(|needle| place(needle) as u64))
    };
    lower_bound(stream, case.limit(items.view()), needles.view(), Order::DESCENDING, places.view_mut()).unwrap();
    places.expect(&expected(0));
    upper_bound(stream, case.limit(items.view()), needles.view(), Order::DESCENDING, places.view_mut()).unwrap();
    places.expect(&expected(1));
}

fn histograms<T: Item>(mut case: Case<T>) {
    let mut edges = Distribution::Sorted.draw::<T>(12, &mut case.rng);
    edges.extend(case.items.first().filter(|item| !item.is_nan()));
    edges.sort_by(Number::total_order);
    let (input, mut counts) = (case.input(&case.items), case.output(edges.len() - 1));
    histogram_by_edges(case.stream, case.limit(input.view()), case.input(&edges).view(), counts.view_mut()).unwrap();
    let count = |ends: &[T]| case.used().iter().filter(|&&item| ends[0] <= item && item < ends[1]).count() as u64;
    counts.expect(&Vec::from_iter(edges.windows(2).map(count)));
}

#[test]
fn a_sequence_has_equal_differences() {
    on_each_device(|stream, _| {
        for (len, shift) in [(0, 0), (4_099, 0), (2_050, 1)] {
            let (mut ramp, mut steps) = (Guarded::junk(stream, len, shift), Guarded::junk(stream, len, shift));
            sequence(stream, i32::MIN + 9, -3, ramp.view_mut()).unwrap();
            ramp.expect(&Vec::from_iter((0..len as i32).map(|index| (i32::MIN + 9).wrapping_sub(3 * index))));
            adjacent_difference(stream, ramp.view(), steps.view_mut()).unwrap();
            steps.expect(&Vec::from_iter((0..len).map(|index| if index == 0 { i32::MIN + 9 } else { -3 })));

            let (mut ramp, mut steps) = (Guarded::junk(stream, len, shift), Guarded::junk(stream, len, shift));
            sequence(stream, 0.5, 0.5, ramp.view_mut()).unwrap();
            adjacent_difference(stream, ramp.view(), steps.view_mut()).unwrap();
            steps.expect(&vec![0.5f64; len]);
        }
    });
}

#[test]
fn a_sort_is_right_whichever_digits_all_keys_share() {
    on_each_device(|stream, seed| {
        let mut rng = fastrand::Rng::with_seed(seed);
        for varying in 0..16 {
            let mask = u32::from_le_bytes([0, 1, 2, 3].map(|digit| (varying >> digit & 1) * 0xFF));
            let keys = Vec::from_iter((0..300).map(|_| (rng.u32(..) & mask | 0x8765_4321 & !mask).cast_signed()));
            let (pairs, bits) =
                (Vec::from_iter(keys.iter().copied().zip(0u32..)), if varying % 3 == 0 { 24 } else { 32 });
            let (mut sorted, mut values) =
                (Guarded::holding(stream, &keys, 0), Guarded::holding(stream, &Vec::from_iter(0..300u32), 0));
            sort_pairs(stream, sorted.view_mut(), values.view_mut(), Order::DESCENDING.bits(0..bits)).unwrap();
            let expected = sort_each(&pairs, from_ref(&(0..300)), |&(key, _)| !(key.rank() as u32) << (32 - bits));
            let (keys, places): (Vec<_>, Vec<_>) = expected.into_iter().unzip();
            sorted.expect(&keys);
            values.expect(&places);
        }
    });
}

#[test]
fn bad_indices_and_offsets_are_errors_and_touch_nothing_else() {
    on_each_device(|stream, _| {
        let (mut items, mut output) = (Guarded::holding(stream, &[7, 8, 9], 0), Guarded::junk(stream, 3, 0));
        let bad = stream.upload(&[0u32, 1, 4]).unwrap();
        for moved in [
            gather(stream, items.view(), &bad, output.view_mut()),
            scatter(stream, items.view(), &bad, output.view_mut()),
        ] {
            assert_eq!(moved.unwrap().wait(), Err(Error::BadIndex { position: 2, len: 3 }));
        }
        output.expect(&[7, 8]);
        let scanned = segmented_scan(stream, items.view(), &bad, Op::Sum, Inclusion::Inclusive, output.view_mut());
        for check in [scanned, segmented_sort(stream, items.view_mut(), &bad, Order::ASCENDING)] {
            assert_eq!(check.unwrap().wait(), Err(Error::BadOffsets { segment: 1, len: 3 }));
        }
        [items, output].iter().for_each(Guarded::expect_guards);
    });
}

#[test]
fn segments_of_any_length_are_sorted_across_many_tiles() {
    on_each_device(|stream, seed| {
        let (mut rng, len) = (fastrand::Rng::with_seed(seed), 40_000);
        for longest in [20, 70, 4_320, 9_000] {
            let keys: Vec<u32> = (0..len).map(|_| rng.u32(..)).collect();
            let ends = std::iter::successors(Some(0), |end| Some(end + rng.usize(longest / 2..=longest)));
            let ends: Vec<usize> = ends.take_while(|&end| end < len).chain([len]).collect();
            let offsets = stream.upload(&Vec::from_iter(ends.iter().map(|&end| end as u32))).unwrap();
            let mut items = Guarded::holding(stream, &keys, 0);
            segmented_sort(stream, items.view_mut(), &offsets, Order::ASCENDING).unwrap().wait().unwrap();
            items.expect(&sort_each(&keys, &between(&ends), |&key| key));
        }
    });
}
