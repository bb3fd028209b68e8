//! Every algorithm on structs of several sizes, with an operator that does not commute.

use std::cmp::Reverse;
use std::fmt::Debug;
use std::slice::from_ref;

use bytemuck::Pod;
use fastrand::Rng;
use warpsmith_algorithms::{self as algorithms, Function, Operator};
use warpsmith_kernels_own_types::{
    Affine, Below, Compose, KeyOf, Large, Odd, Rearrange, Remainder, SameKey, Small, Tiny,
};
use warpsmith_primitives::*;
use warpsmith_reference::primitives::generic::{Monoid, between, firsts, runs, sort_each};
use warpsmith_runtime::Stream;

use crate::harness::{Guarded, Note, is_fast, on_each_device};

/// Some items, of which neighbours often have the same key.
struct Case<'a, T> {
    stream: &'a Stream,
    items: Vec<T>,
    /// By how many items each array misses an aligned address.
    shift: usize,
    rng: Rng,
}

impl<T: Pod + Debug> Case<'_, T> {
    fn holding<U: Pod + Debug>(&self, items: &[U]) -> Guarded<U> {
        Guarded::holding(self.stream, items, self.shift)
    }

    fn junk<U: Pod + Debug>(&self, len: usize) -> Guarded<U> {
        Guarded::junk(self.stream, len, self.shift)
    }

    /// Offsets from 0 to the end, with segments that are empty, short and long.
    fn offsets(&mut self) -> Vec<usize> {
        let (len, mut offsets) = (self.items.len(), vec![0]);
        let longest = [8, 40, 600, len + 1][self.rng.usize(..4)];
        while let Some(&end) = offsets.last().filter(|&&end| end < len) {
            offsets.push(len.min(end + (self.rng.usize(..=longest) >> self.rng.u32(..3))));
        }
        offsets
    }
}

fn for_each_case<T: Pod + Debug>(check: impl Fn(Case<T>)) {
    on_each_device(|stream, seed| {
        let size = size_of::<T>().max(8);
        let large = is_fast(stream.device()).then_some([1_600_003 / size, 24_000_011 / size]);
        for (number, len) in
            [0, 1, 33, 9_001 / size, 100_003 / size].into_iter().chain(large.into_iter().flatten()).enumerate()
        {
            let (mut rng, _note) = (Rng::with_seed(seed << 8 | number as u64), Note(format!("{len} items")));
            let mut items = vec![T::zeroed(); len];
            let bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut items);
            rng.fill(bytes);
            for first in (0..bytes.len()).step_by(size_of::<T>()) {
                // With an odd factor, no item is forgotten.
                bytes[first] |= 1;
                let key_bytes = if size_of::<T>() < 4 { 1 } else { 4 };
                if first > 0 && rng.u32(..4) > 0 {
                    let kept = if rng.bool() { key_bytes } else { size_of::<T>() };
                    bytes.copy_within(first - kept..first, first + size_of::<T>() - kept);
                }
            }
            check(Case { stream, items, shift: (number + seed as usize) % 2, rng });
        }
    });
}

fn key<T>(item: &T) -> u32
where
    T: Copy,
    KeyOf: Function<T, Output = u32>,
{
    KeyOf.call(*item)
}

fn composition<T: Pod>() -> Monoid<T, fn(T, T) -> T>
where
    Compose: Operator<T>,
{
    Monoid(Compose::IDENTITY, |first, then| Compose.combine(first, then))
}

fn narrow(offsets: &[usize]) -> Vec<u32> {
    offsets.iter().map(|&offset| offset as u32).collect()
}

macro_rules! for_each_type {
    ($($test:ident),+) => {
        for_each_type!(@ tiny Tiny: $($test)+);
        for_each_type!(@ small Small: $($test)+);
        for_each_type!(@ odd Odd: $($test)+);
        for_each_type!(@ large Large: $($test)+);
    };
    (@ $module:ident $type:ident: $($test:ident)+) => {
        mod $module {$(
            #[test]
            fn $test() {
                super::for_each_case::<super::$type>(super::$test);
            }
        )+}
    };
}

for_each_type!(reductions, scans, by_key, selections, radix_sorts, merge_sorts, searches, maps, moves);

fn reductions<T: Pod + Debug + PartialEq>(mut case: Case<T>)
where
    Compose: Operator<T> + algorithms::Reduce<T> + algorithms::SegmentedReduce<T>,
    KeyOf: Function<T, Output = u32> + algorithms::TransformReduce<T, u32>,
{
    let (stream, input, offsets) = (case.stream, case.holding(&case.items), case.offsets());
    assert_eq!(reduce_with(stream, input.view(), Compose).unwrap().get().unwrap(), composition().reduce(&case.items));
    let keys = case.items.iter().map(key).fold(0, u32::wrapping_add);
    assert_eq!(transform_reduce(stream, input.view(), KeyOf).unwrap().get(), Ok(keys));

    let (ends, mut totals) = (case.holding(&narrow(&offsets)), case.junk(offsets.len() - 1));
    segmented_reduce_with(stream, input.view(), ends.view(), Compose, totals.view_mut()).unwrap().wait().unwrap();
    totals.expect(&composition().reduce_each(&case.items, &between(&offsets)));
}

#[test]
fn huge_segments_are_shared_among_blocks_in_order() {
    on_each_device(|stream, seed| {
        let (len, mut rng) = (if is_fast(stream.device()) { 30_000_001 } else { 150_001 }, Rng::with_seed(seed));
        let items: Vec<Small> = (0..len).map(|_| Affine([rng.u32(..) | 1, rng.u32(..)])).collect();
        let input = stream.upload(&items).unwrap();
        for offsets in [vec![0, len], vec![3, 3, 10, len / 2, len / 2, len - 5], vec![0, 32_768, 98_304, 131_073]] {
            let (ends, mut totals) =
                (stream.upload(&narrow(&offsets)).unwrap(), Guarded::junk(stream, offsets.len() - 1, 0));
            segmented_reduce_with(stream, input.view(), &ends, Compose, totals.view_mut()).unwrap().wait().unwrap();
            totals.expect(&composition().reduce_each(&items, &between(&offsets)));
        }
    });
}

fn scans<T: Pod + Debug>(mut case: Case<T>)
where
    Compose: Operator<T> + algorithms::Scan<T> + algorithms::ByKey<T>,
{
    let (stream, len, offsets) = (case.stream, case.items.len(), case.offsets());
    let (mut input, mut output) = (case.holding(&case.items), case.junk(len));
    exclusive_scan_with(stream, input.view(), Compose, output.view_mut()).unwrap();
    output.expect(&composition().scan_each(&case.items, from_ref(&(0..len)), false));

    let ends = case.holding(&narrow(&offsets));
    let check =
        segmented_scan_with(stream, input.view(), ends.view(), Compose, Inclusion::Inclusive, output.view_mut());
    check.unwrap().wait().unwrap();
    output.expect(&composition().scan_each(&case.items, &between(&offsets), true));

    let view = input.view_mut();
    inclusive_scan_with(stream, view, Compose, view).unwrap();
    input.expect(&composition().scan_each(&case.items, from_ref(&(0..len)), true));
}

fn by_key<T: Pod + Debug + PartialEq>(case: Case<T>)
where
    Compose: Operator<T> + algorithms::ByKey<T>,
    KeyOf: Function<T, Output = u32>,
{
    let (stream, len, keys) = (case.stream, case.items.len(), Vec::from_iter(case.items.iter().map(key)));
    let (input, words, parts) = (case.holding(&case.items), case.holding(&keys), runs(&keys));
    let (mut run_keys, mut totals) = (case.junk(len), case.junk(len));
    let count = reduce_by_key_with(stream, words.view(), input.view(), Compose, run_keys.view_mut(), totals.view_mut());
    assert_eq!(count.unwrap().get(), Ok(parts.len() as u64));
    run_keys.expect(&firsts(&keys, &parts));
    totals.expect(&composition().reduce_each(&case.items, &parts));

    // The items are their own keys here.
    scan_by_key_with(stream, input.view(), input.view(), Compose, Inclusion::Exclusive, totals.view_mut()).unwrap();
    totals.expect(&composition().scan_each(&case.items, &runs(&case.items), false));

    let mut kept = case.junk(len);
    let count = unique_by_key(stream, words.view(), input.view(), run_keys.view_mut(), kept.view_mut());
    assert_eq!(count.unwrap().get(), Ok(parts.len() as u64));
    kept.expect(&firsts(&case.items, &parts));
}

fn selections<T: Pod + Debug + PartialEq>(case: Case<T>)
where
    Below: algorithms::Select<T>,
    SameKey: algorithms::Unique<T>,
    KeyOf: Function<T, Output = u32>,
{
    let (stream, len, input) = (case.stream, case.items.len(), case.holding(&case.items));
    let limit = case.items.first().map_or(0, key);
    let (below, others): (Vec<T>, Vec<T>) = case.items.iter().partition(|item| key(*item) < limit);
    let (mut kept, mut rejected) = (case.junk(len), case.junk(len));
    assert_eq!(select_if(stream, input.view(), Below(limit), kept.view_mut()).unwrap().get(), Ok(below.len() as u64));
    kept.expect(&below);
    partition_if(stream, input.view(), Below(limit), kept.view_mut(), rejected.view_mut()).unwrap();
    rejected.expect(&others);

    let (mut kept, parts) = (case.junk(len), runs(&Vec::from_iter(case.items.iter().map(key))));
    assert_eq!(unique_by(stream, input.view(), SameKey, kept.view_mut()).unwrap().get(), Ok(parts.len() as u64));
    kept.expect(&firsts(&case.items, &parts));

    let (mut kept, mut values, mut lengths, parts) =
        (case.junk(len), case.junk(len), case.junk(len), runs(&case.items));
    assert_eq!(unique(stream, input.view(), kept.view_mut()).unwrap().get(), Ok(parts.len() as u64));
    run_length_encode(stream, input.view(), values.view_mut(), lengths.view_mut()).unwrap();
    [kept, values].iter().for_each(|output| output.expect(&firsts(&case.items, &parts)));
    lengths.expect(&Vec::from_iter(parts.iter().map(|part| part.len() as u64)));
}

fn radix_sorts<T: Pod + Debug + PartialEq>(mut case: Case<T>)
where
    KeyOf: Function<T, Output = u32> + algorithms::SortByKey<T> + algorithms::TopK<T>,
{
    let (stream, len, mut items) = (case.stream, case.items.len(), case.holding(&case.items));
    let falling = sort_each(&case.items, from_ref(&(0..len)), |item| Reverse(key(item)));

    let k = case.rng.usize(..=len);
    let (mut best, mut indices) = (stream.alloc(k).unwrap(), stream.alloc(k).unwrap());
    top_k_by_key(stream, items.view(), KeyOf, Order::DESCENDING, best.view_mut(), Some(indices.view_mut())).unwrap();
    let (best, mut indices) = (best.to_vec().unwrap(), indices.to_vec().unwrap());
    assert!(indices.iter().map(|&index| &case.items[index as usize]).eq(&best));
    assert!(
        sort_each(&best, from_ref(&(0..k)), |item| Reverse(key(item))).iter().map(key).eq(falling[..k].iter().map(key))
    );
    indices.sort_unstable();
    assert!(indices.is_sorted_by(|a, b| a < b), "an item is taken twice");

    sort_by_key(stream, items.view_mut(), KeyOf, Order::DESCENDING).unwrap();
    items.expect(&falling);

    let (mut keys, mut values) = (case.holding(&Vec::from_iter(case.items.iter().map(key))), case.holding(&case.items));
    sort_pairs(stream, keys.view_mut(), values.view_mut(), Order::DESCENDING).unwrap();
    values.expect(&falling);
}

fn merge_sorts<T: Pod + Debug>(mut case: Case<T>)
where
    Below: algorithms::Sort<T>,
    KeyOf: Function<T, Output = u32>,
{
    let (stream, len, offsets) = (case.stream, case.items.len(), case.offsets());
    let (sorted, mut items) = (sort_each(&case.items, from_ref(&(0..len)), key), case.holding(&case.items));
    sort_by(stream, items.view_mut(), Below(0)).unwrap();
    items.expect(&sorted);

    let (mut items, ends) = (case.holding(&case.items), case.holding(&narrow(&offsets)));
    segmented_sort_by(stream, items.view_mut(), ends.view(), Below(0)).unwrap().wait().unwrap();
    items.expect(&sort_each(&case.items, &between(&offsets), key));

    let middle = case.rng.usize(..=len);
    let (halves, mut merged) = (case.holding(&sort_each(&case.items, &[0..middle, middle..len], key)), case.junk(len));
    merge_by(stream, halves.view().range(0..middle), halves.view().skip(middle), Below(0), merged.view_mut()).unwrap();
    merged.expect(&sorted);
}

fn searches<T: Pod + Debug + PartialEq>(case: Case<T>)
where
    Below: algorithms::ArgMin<T> + algorithms::Search<T>,
    Remainder: algorithms::Histogram<T>,
    KeyOf: Function<T, Output = u32>,
{
    let (stream, len, input) = (case.stream, case.items.len(), case.holding(&case.items));
    let least = case.items.iter().copied().enumerate().min_by_key(|(_, item)| key(item));
    assert_eq!(arg_min_by(stream, input.view(), Below(0)).unwrap().get(), Ok(least));

    let sorted = sort_each(&case.items[..len / 2], from_ref(&(0..len / 2)), key);
    let (haystack, mut places) = (case.holding(&sorted), case.junk(len));
    let expected = |before: fn(&u32, &u32) -> bool| {
        Vec::from_iter(
            case.items.iter().map(|needle| sorted.partition_point(|item| before(&key(item), &key(needle))) as u64),
        )
    };
    lower_bound_by(stream, haystack.view(), input.view(), Below(0), places.view_mut()).unwrap();
    places.expect(&expected(u32::lt));
    upper_bound_by(stream, haystack.view(), input.view(), Below(0), places.view_mut()).unwrap();
    places.expect(&expected(u32::le));

    let mut counts = case.junk(5);
    histogram_by(stream, input.view(), Remainder(7), counts.view_mut()).unwrap();
    counts.expect(&[0, 1, 2, 3, 4].map(|bin| case.items.iter().filter(|item| key(*item) % 7 == bin).count() as u64));
}

fn maps<T: Pod + Debug>(case: Case<T>)
where
    Compose: Operator<T> + algorithms::Zip<T, T, T> + algorithms::AdjacentDifference<T>,
    KeyOf: Function<T, Output = u32> + algorithms::Transform<T, u32>,
    Rearrange: Function<T, Output = T> + algorithms::Transform<T, T>,
{
    let (stream, items, len) = (case.stream, &case.items, case.items.len());
    let (mut input, mut keys, mut output) = (case.holding(items), case.junk(len), case.junk(len));
    transform(stream, input.view(), KeyOf, keys.view_mut()).unwrap();
    keys.expect(&Vec::from_iter(items.iter().map(key)));

    adjacent_difference_with(stream, input.view(), Compose, output.view_mut()).unwrap();
    let steps = items.windows(2).map(|pair| Compose.combine(pair[1], pair[0]));
    output.expect(&Vec::from_iter(items.first().copied().into_iter().chain(steps)));

    let (view, first) = (input.view_mut(), case.holding(items));
    transform(stream, view, Rearrange, view).unwrap();
    zip(stream, first.view(), input.view(), Compose, output.view_mut()).unwrap();
    output.expect(&Vec::from_iter(items.iter().map(|&item| Compose.combine(item, Rearrange.call(item)))));

    let mut made = case.junk(len);
    generate(stream, Rearrange, made.view_mut()).unwrap();
    made.expect(&Vec::from_iter((0..len as u32).map(|index| Affine([index; 3]))));
}

fn moves<T: Pod + Debug>(mut case: Case<T>) {
    let (stream, len, input) = (case.stream, case.items.len(), case.holding(&case.items));
    let mut order = Vec::from_iter(0..len);
    case.rng.shuffle(&mut order);
    let (narrow, wide) =
        (case.holding(&narrow(&order)), case.holding(&Vec::from_iter(order.iter().map(|&index| index as u64))));
    let (mut gathered, mut back) = (case.junk(len), case.junk(len));
    gather(stream, input.view(), narrow.view(), gathered.view_mut()).unwrap().wait().unwrap();
    gathered.expect(&Vec::from_iter(order.iter().map(|&index| case.items[index])));
    scatter(stream, gathered.view(), wide.view(), back.view_mut()).unwrap().wait().unwrap();
    back.expect(&case.items);
}
