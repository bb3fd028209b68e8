//! Reduce, of whole arrays and of segments.

use std::fmt::Debug;

use fastrand::Rng;
use warpsmith_primitives::{Items, Offset, Op, Value, reduce, segmented_reduce};
use warpsmith_reference::primitives::{self as oracle, Fold};

use crate::harness::{Case, Distribution, Guarded, Item, Note, Shape, is_fast, on_each_device, suite};

suite!(whole, check_whole, reduce);
suite!(segments, check_segments, reduce);

fn check_whole<T: Item>(case: Case<T>) {
    for (op, fold, items) in case.operators() {
        let input = case.input(&items);
        let found = reduce(case.stream, case.limit(input.view()), op).unwrap().get().unwrap();
        let expected = oracle::reduce(&items[..case.used().len()], fold);
        let same = found.with_plain_nan().total_order(&expected.with_plain_nan()).is_eq();
        assert!(same, "the {op:?} is {found:?}, not {expected:?}");
        input.expect_untouched();
    }
}

fn check_segments<T: Item>(mut case: Case<T>) {
    let longest = [3, 40, 1000, case.items.len()][case.rng.usize(..4)];
    let lengths = |rng: &mut Rng| rng.usize(..=longest.max(1));
    let offsets = cut(case.items.len(), &mut case.rng, lengths);
    if case.rng.bool() { compare::<T, u32>(&case, &offsets) } else { compare::<T, u64>(&case, &offsets) }
}

/// Offsets from 0 to `len`.
fn cut(len: usize, rng: &mut Rng, mut length: impl FnMut(&mut Rng) -> usize) -> Vec<usize> {
    let (mut offsets, mut end) = (vec![0], 0);
    while end < len {
        end = len.min(end + length(rng));
        offsets.push(end);
    }
    offsets
}

fn compare<T: Item, O: Offset + TryFrom<usize, Error: Debug> + Debug>(case: &Case<T>, offsets: &[usize]) {
    let narrow: Vec<O> = offsets.iter().map(|&offset| offset.try_into().unwrap()).collect();
    for (op, fold, items) in case.operators() {
        let _note = Note(format!("the {op:?} of {} segments, with {}-byte offsets", offsets.len() - 1, size_of::<O>()));
        let (input, ends, mut output) = (case.input(&items), case.input(&narrow), case.output(offsets.len() - 1));
        segmented_reduce(case.stream, input.view(), ends.view(), op, output.view_mut()).unwrap().wait().unwrap();
        output.expect_numbers(&oracle::segmented_reduce(&items, offsets, fold));
    }
}

#[test]
fn segments_may_be_skewed_or_empty_and_need_not_cover_the_input() {
    on_each_device(|stream, seed| {
        let len = if is_fast(stream.device()) { 1_000_003 } else { 30_011 };
        let mut rng = Rng::with_seed(seed);
        let layouts = [
            ("none", vec![0]),
            ("all empty", vec![7; 3000]),
            ("one", vec![0, len]),
            ("a part of the input", vec![5, 6, 6, 1000, len - 9]),
            ("a giant among empty ones", [vec![0; 700], vec![len; 700]].concat()),
            ("a giant among single items", (0..700).chain(len - 700..=len).collect()),
            ("giants among empty ones", (0..=900).map(|index| index / 300 * (len / 3)).collect()),
            ("lengths of every order", cut(len, &mut rng, |rng| rng.usize(..1 << 13) >> rng.u32(..14))),
        ];
        for (number, (name, offsets)) in layouts.iter().enumerate() {
            let _note = Note(format!("segments: {name}"));
            let shape = Shape::plain(len, Distribution::Uniform);
            compare::<i32, u32>(&Case::new(stream, shape, seed, number), offsets);
            compare::<f64, u64>(&Case::new(stream, shape, seed, number + 1), offsets);
        }
    });
}

#[test]
fn the_number_of_offsets_may_be_on_the_device() {
    on_each_device(|stream, _| {
        let (items, offsets): (Vec<u32>, Vec<usize>) = ((0..900).collect(), (0..=900).step_by(3).collect());
        let input = stream.upload(&items).unwrap();
        for taken in [0, 1, 2, 130, 301, 302] {
            // What lies past the length must not be looked at.
            let mut narrow: Vec<_> = offsets.iter().take(taken).map(|&offset| offset as u32).collect();
            narrow.resize(offsets.len(), u32::MAX);
            let (ends, len) = (stream.upload(&narrow).unwrap(), Value::new(stream, taken as u64).unwrap());
            let mut output = Guarded::junk(stream, offsets.len() - 1, 0);
            let check =
                segmented_reduce(stream, input.view(), Items::from(&ends).take(&len), Op::Sum, output.view_mut());
            check.unwrap().wait().unwrap();
            output.expect(&oracle::segmented_reduce(&items, &offsets[..taken.min(offsets.len())], Fold::Sum));
        }
    });
}
