//! Inclusive and exclusive scans.

use warpsmith_primitives::{Items, Op, Result, exclusive_scan, inclusive_scan};
use warpsmith_reference::primitives::{self as oracle, Fold};
use warpsmith_runtime::Stream;
use warpsmith_simt::SliceMut;

use crate::harness::{Case, Distribution, Item, Note, Shape, on_each_device, suite, tiles};

type Scan<T> = fn(&Stream, Items<T>, Op, SliceMut<T>) -> Result<()>;

suite!(inclusive, check_inclusive, scan);
suite!(exclusive, check_exclusive, scan);

fn check_inclusive<T: Item>(case: Case<T>) {
    check(case, |stream, input, op, output| inclusive_scan(stream, input, op, output), oracle::inclusive_scan);
}

fn check_exclusive<T: Item>(case: Case<T>) {
    check(case, |stream, input, op, output| exclusive_scan(stream, input, op, output), oracle::exclusive_scan);
}

fn check<T: Item>(case: Case<T>, scan: Scan<T>, oracle: fn(&[T], Fold) -> Vec<T>) {
    for (op, fold, items) in case.operators() {
        let expected = oracle(&items[..case.used().len()], fold);
        for in_place in case.variants(&[false, true]) {
            let _note = Note(format!("{op:?}, {}", if in_place { "in place" } else { "to another buffer" }));
            let (mut input, mut output) = (case.input(&items), case.output(items.len()));
            if in_place {
                let view = input.view_mut();
                scan(case.stream, case.limit(view.read_only()), op, view).unwrap();
                input.expect_numbers(&expected);
            } else {
                scan(case.stream, case.limit(input.view()), op, output.view_mut()).unwrap();
                output.expect_numbers(&expected);
                input.expect_untouched();
            }
        }
    }
}

/// A warp looks back over 32 tiles at a time, so this takes it further than one look.
#[test]
fn more_tiles_than_one_look_back_covers() {
    on_each_device(|stream, seed| {
        let shape = |tiling: tiles::Tiling| Shape::plain(70 * tiling.tile + 1, Distribution::Uniform);
        let (narrow, wide) = (shape(tiles::scan::<u32>(stream.device())), shape(tiles::scan::<u64>(stream.device())));
        check_inclusive::<u32>(Case::new(stream, narrow, seed, 0));
        check_exclusive::<f32>(Case::new(stream, narrow, seed, 1));
        check_exclusive::<i64>(Case::new(stream, wide, seed, 2));
        check_inclusive::<f64>(Case::new(stream, wide, seed, 3));
    });
}
