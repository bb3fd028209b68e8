//! Select, partition, unique and run-length encode.

use std::ops::Bound::{self, Excluded, Included, Unbounded};

use warpsmith_primitives::{Keep, partition, run_length_encode, select, unique};
use warpsmith_reference::primitives as oracle;

use crate::harness::{Case, Distribution, Item, Note, Shape, on_each_device, suite, tiles};

suite!(kept, check_select, select);
suite!(both_sides, check_partition, select);
suite!(unique_items, check_unique, select);
suite!(run_lengths, check_run_lengths, select);

#[derive(Clone, Copy, Debug)]
enum Rule<T> {
    Within((Bound<T>, Bound<T>)),
    Outside((Bound<T>, Bound<T>)),
    Flagged,
}

/// Rules whose bounds are among the items, so that it matters which are included.
fn rules<T: Item>(case: &mut Case<T>) -> Vec<Rule<T>> {
    let mut ends = [(); 2].map(|()| case.rng.choice(&case.items).copied().unwrap_or(T::ZERO));
    ends.sort_by(T::total_order);
    let [start, end] = ends.map(|end| [Included(end), Included(end), Excluded(end), Unbounded][case.rng.usize(..4)]);
    case.variants(&[Rule::Within((start, end)), Rule::Outside((start, end)), Rule::Flagged])
}

/// Gives `check` the rule as the library takes it, and the items that it should keep and reject.
fn apply<T: Item>(case: &Case<T>, rule: Rule<T>, check: impl FnOnce(Keep<T>, Vec<T>, Vec<T>)) {
    let _note = Note(format!("{rule:?}"));
    let mut rng = case.rng.clone();
    let bytes: Vec<u8> = case.items.iter().map(|_| [0, 0, 0, 1, 2, 0x80][rng.usize(..6)]).collect();
    let flags = case.input(&bytes);
    let within = |range| case.used().iter().map(move |&item| oracle::is_within(item, range));
    let (keep, verdicts): (_, Vec<_>) = match rule {
        Rule::Within(range) => (Keep::within(range), within(range).collect()),
        Rule::Outside(range) => (Keep::outside(range), within(range).map(|is_within| !is_within).collect()),
        Rule::Flagged => (Keep::flagged(flags.view()), bytes.iter().map(|&byte| byte != 0).collect()),
    };
    let (kept, rejected) = oracle::partition(case.used(), &verdicts);
    check(keep, kept, rejected);
}

fn check_select<T: Item>(mut case: Case<T>) {
    rules(&mut case).into_iter().for_each(|rule| select_by(&case, rule));
}

fn select_by<T: Item>(case: &Case<T>, rule: Rule<T>) {
    let (input, mut output) = (case.input(&case.items), case.output(case.items.len()));
    apply(case, rule, |keep, kept, _| {
        let count = select(case.stream, case.limit(input.view()), keep, output.view_mut()).unwrap();
        assert_eq!(count.get().unwrap(), kept.len() as u64);
        output.expect(&kept);
        input.expect_untouched();
    });
}

fn check_partition<T: Item>(mut case: Case<T>) {
    for rule in rules(&mut case) {
        let (input, len) = (case.input(&case.items), case.items.len());
        // An output may have room to spare.
        let (mut left, mut right) = (case.output(len), case.output(len + 1));
        apply(&case, rule, |keep, kept, rejected| {
            let count = partition(case.stream, case.limit(input.view()), keep, left.view_mut(), right.view_mut());
            assert_eq!(count.unwrap().get().unwrap(), kept.len() as u64);
            left.expect(&kept);
            right.expect(&rejected);
        });
    }
}

fn check_unique<T: Item>(case: Case<T>) {
    let (input, mut output) = (case.input(&case.items), case.output(case.items.len()));
    let count = unique(case.stream, case.limit(input.view()), output.view_mut()).unwrap();
    let (values, _) = oracle::runs(case.used());
    assert_eq!(count.get().unwrap(), values.len() as u64);
    output.expect(&values);
}

fn check_run_lengths<T: Item>(case: Case<T>) {
    let (input, len) = (case.input(&case.items), case.items.len());
    let (mut values, mut lengths) = (case.output(len), case.output(len));
    let count =
        run_length_encode(case.stream, case.limit(input.view()), values.view_mut(), lengths.view_mut()).unwrap();
    let (expected_values, expected_lengths) = oracle::runs(case.used());
    assert_eq!(count.get().unwrap(), expected_values.len() as u64);
    values.expect(&expected_values);
    lengths.expect(&expected_lengths);
}

#[test]
fn every_kind_of_bound_at_every_extreme() {
    fn check<T: Item>(case: Case<T>) {
        let bounds = T::EXTREMES.iter().flat_map(|&extreme| [Included(extreme), Excluded(extreme)]);
        let ranges = bounds.flat_map(|bound| [(bound, Unbounded), (Unbounded, bound), (bound, bound)]);
        for range in ranges.chain([(Unbounded, Unbounded), (Included(T::TOP), Included(T::BOTTOM))]) {
            select_by(&case, Rule::Within(range));
            select_by(&case, Rule::Outside(range));
        }
    }
    on_each_device(|stream, seed| {
        let shape = Shape::plain(200, Distribution::Extremes);
        check::<u32>(Case::new(stream, shape, seed, 0));
        check::<i64>(Case::new(stream, shape, seed, 0));
        check::<f32>(Case::new(stream, shape, seed, 0));
        check::<f64>(Case::new(stream, shape, seed, 0));
    });
}

#[test]
fn runs_that_end_at_the_edge_of_a_tile_or_span_many() {
    on_each_device(|stream, seed| {
        let tile = tiles::select::<u32>(stream.device()).tile;
        let lengths = [tile, 1, tile - 2, 1, 1, 40 * tile, 3, tile - 4, 2 * tile];
        let items: Vec<u32> = lengths.iter().zip(0..).flat_map(|(&length, value)| vec![value % 2; length]).collect();
        for check in [check_unique, check_run_lengths] {
            let mut case = Case::new(stream, Shape::plain(items.len(), Distribution::AllEqual), seed, 0);
            case.items.clone_from(&items);
            check(case);
        }
    });
}
