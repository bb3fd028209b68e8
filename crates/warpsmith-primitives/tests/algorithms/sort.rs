//! Sorts of keys and of pairs.

use std::ops::Range;

use warpsmith_primitives::{Order, sort, sort_pairs};
use warpsmith_reference::primitives::sorted_indices;
use warpsmith_runtime::Stream;

use crate::harness::{Case, Distribution, Item, Note, Shape, on_each_device, suite, tiles};

suite!(keys, check_keys, sort);
suite!(pairs, check_pairs, sort_with_words);

fn check_keys<T: Item>(case: Case<T>) {
    for descending in case.variants(&[false, true]) {
        sort_keys_by(&case, descending, None);
    }
}

fn check_pairs<T: Item>(case: Case<T>) {
    for descending in case.variants(&[false, true]) {
        sort_pairs_by::<T, u32>(&case, descending, None);
    }
}

fn order(descending: bool, bits: Option<Range<u32>>) -> Order {
    bits.into_iter().fold(if descending { Order::DESCENDING } else { Order::ASCENDING }, Order::bits)
}

fn gather<T: Copy>(items: &[T], indices: &[usize]) -> Vec<T> {
    indices.iter().map(|&index| items[index]).collect()
}

fn sort_keys_by<K: Item>(case: &Case<K>, descending: bool, bits: Option<Range<u32>>) {
    let _note = Note(format!("keys, descending: {descending}, bits: {bits:?}"));
    let mut keys = case.input(&case.items);
    sort(case.stream, case.limit_mut(keys.view_mut()), order(descending, bits.clone())).unwrap();
    keys.expect(&gather(&case.items, &sorted_indices(case.used(), descending, bits)));
}

/// The values are random, so they show whether equal keys have kept their order.
fn sort_pairs_by<K: Item, V: Item>(case: &Case<K>, descending: bool, bits: Option<Range<u32>>) {
    let _note = Note(format!("pairs with {}-byte values, descending: {descending}, bits: {bits:?}", size_of::<V>()));
    let labels = Distribution::Uniform.draw::<V>(case.items.len(), &mut case.rng.clone());
    let (mut keys, mut values) = (case.input(&case.items), case.second_input(&labels));
    sort_pairs(case.stream, case.limit_mut(keys.view_mut()), values.view_mut(), order(descending, bits.clone()))
        .unwrap();
    let indices = sorted_indices(case.used(), descending, bits);
    keys.expect(&gather(&case.items, &indices));
    values.expect(&gather(&labels, &indices));
}

#[test]
fn values_of_eight_bytes() {
    fn check<K: Item, V: Item>(stream: &Stream, seed: u64) {
        let tile = tiles::sort_with::<K, V>(stream.device()).small_tile;
        for (number, len) in [0, 1, 33, tile - 1, tile, tile + 1, 2 * tile + 9].into_iter().enumerate() {
            let shape = Shape::plain(len, Distribution::ALL[number % Distribution::ALL.len()]);
            let _note = Note(format!("{}-byte keys, {shape:?}", size_of::<K>()));
            sort_pairs_by::<K, V>(&Case::new(stream, shape, seed, number), number % 2 == 1, None);
        }
    }
    on_each_device(|stream, seed| {
        check::<f32, u64>(stream, seed);
        check::<i64, f64>(stream, seed);
    });
}

#[test]
fn bit_ranges_with_odd_and_even_numbers_of_passes() {
    fn check<K: Item>(stream: &Stream, seed: u64) {
        let (top, tile) = (8 * size_of::<K>() as u32, tiles::sort::<K>(stream.device()).small_tile);
        let ranges = [0..0, 5..5, 0..1, 0..8, 0..9, 3..20, top - 1..top, top - 13..top, 1..top - 1, top..top];
        for (number, bits) in ranges.into_iter().enumerate() {
            // An odd number of passes ends in the scratch array, from which only the items in use may come back.
            let long = Shape { taken: Some(tile as u64 + 3), ..Shape::plain(tile + 40, Distribution::Uniform) };
            for shape in [Shape::plain(100, Distribution::Uniform), long] {
                let _note = Note(format!("{}, {shape:?}", std::any::type_name::<K>()));
                let case = Case::<K>::new(stream, shape, seed, number);
                for (descending, with_values) in
                    case.variants(&[(false, false), (true, true), (true, false), (false, true)])
                {
                    let sort_by = if with_values { sort_pairs_by::<K, i32> } else { sort_keys_by };
                    sort_by(&case, descending, Some(bits.clone()));
                }
            }
        }
    }
    on_each_device(|stream, seed| {
        check::<u32>(stream, seed);
        check::<f32>(stream, seed);
        check::<i64>(stream, seed);
    });
}
