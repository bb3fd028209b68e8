//! Each refusal has its own error, writes nothing out of bounds, and leaves the device working.

use std::fmt::Debug;
use std::ops::Range;

use warpsmith_primitives::{
    Error, Items, ItemsMut, Keep, Offset, Op, Order, Result, Value, exclusive_scan, histogram, inclusive_scan,
    partition, reduce, run_length_encode, segmented_reduce, select, sort, sort_pairs, unique,
};
use warpsmith_runtime::Error::{OtherDevice, OutOfMemory};
use warpsmith_runtime::{Device, Stream};
use warpsmith_simt::{Slice, SliceMut};

use crate::harness::{Guarded, Note, is_gpu, on_each_device};

/// Several tiles of any operation.
const LEN: usize = 40_000;

/// Arrays of `LEN` items that no refused call may change.
#[derive(Clone, Copy)]
struct Arrays<'a> {
    input: Slice<'a, u32>,
    first: SliceMut<'a, u32>,
    second: SliceMut<'a, u32>,
    wide: SliceMut<'a, u64>,
    flags: Slice<'a, u8>,
}

fn with_arrays(stream: &Stream, refusals: impl FnOnce(Arrays)) {
    let [input, mut first, mut second] = [(); 3].map(|()| Guarded::junk(stream, LEN, 0));
    let (mut wide, flags) = (Guarded::junk(stream, LEN, 0), Guarded::junk(stream, LEN, 0));
    refusals(Arrays {
        input: input.view(),
        first: first.view_mut(),
        second: second.view_mut(),
        wide: wide.view_mut(),
        flags: flags.view(),
    });
    [input, first, second].iter().for_each(Guarded::expect_untouched);
    wide.expect_untouched();
    assert_still_works(stream);
}

fn assert_still_works(stream: &Stream) {
    let (mut keys, mut distinct) = (stream.upload(&[5, 1, 5, 3, 1]).unwrap(), Guarded::junk(stream, 5, 0));
    sort(stream, &mut keys, Order::ASCENDING).unwrap();
    let count = unique(stream, &keys, distinct.view_mut()).unwrap();
    assert_eq!(reduce(stream, Items::from(distinct.view()).take(&count), Op::Sum).unwrap().get(), Ok(9));
    distinct.expect(&[1, 3, 5]);
}

/// Asserts that each call fails with an error that matches the pattern.
macro_rules! refused {
    ($pattern:pat $(if $guard:expr)?, $calls:tt) => {
        for (call, error) in refused!(@errors $calls) {
            assert!(matches!(error, Some($pattern) $(if $guard)?), "{call} gave {error:?}");
        }
    };
    (@errors [$($call:expr),+ $(,)?]) => {
        [$((stringify!($call), $call.err())),+]
    };
}

fn all() -> Keep<'static, u32> {
    Keep::within(..)
}

#[test]
fn too_little_capacity() {
    on_each_device(|stream, _| {
        with_arrays(stream, |Arrays { input, first, second, wide, .. }| {
            let (short, wide_short) = (first.range(1..LEN), wide.range(1..LEN));
            refused!(Error::TooLittleCapacity { needed, capacity, .. } if (needed, capacity + 1) == (LEN as u64, needed), [
                select(stream, input, all(), short),
                partition(stream, input, all(), short, second),
                partition(stream, input, all(), second, short),
                unique(stream, input, short),
                run_length_encode(stream, input, short, wide),
                run_length_encode(stream, input, first, wide_short),
            ]);
        });
    });
}

#[test]
fn lengths_that_differ() {
    on_each_device(|stream, _| {
        let offsets = stream.upload(&[0u32, 1, 2]).unwrap();
        with_arrays(stream, |Arrays { input, first, second, flags, .. }| {
            let short = first.range(1..LEN);
            refused!(Error::LengthMismatch { expected, found, .. } if expected != found, [
                inclusive_scan(stream, input, Op::Sum, short),
                exclusive_scan(stream, input.range(1..LEN), Op::Sum, first),
                sort_pairs(stream, second, short, Order::ASCENDING),
                sort_pairs(stream, short, second, Order::ASCENDING),
                select(stream, input, Keep::flagged(flags.range(1..LEN)), first),
                partition(stream, input.range(1..LEN), Keep::flagged(flags), first, second),
                segmented_reduce(stream, input, &offsets, Op::Sum, first.range(0..1)),
                segmented_reduce(stream, input, &offsets, Op::Sum, first.range(0..3)),
                segmented_reduce(stream, input, offsets.view().range(0..0), Op::Sum, first.range(0..1)),
            ]);
        });
    });
}

#[test]
fn overlap() {
    on_each_device(|stream, _| {
        with_arrays(stream, |Arrays { input, first, second, wide, .. }| {
            // These two share one item.
            let half = LEN / 2;
            let (low, high, input) = (first.range(0..half), first.range(half - 1..LEN - 1), input.range(0..half));
            let wide_as_words = wide.cast::<u32>().range(0..half);
            refused!(
                Error::Overlap,
                [
                    inclusive_scan(stream, low.read_only(), Op::Sum, high),
                    exclusive_scan(stream, high.read_only(), Op::Sum, low),
                    sort_pairs(stream, low, high, Order::ASCENDING),
                    sort_pairs(stream, low, low, Order::ASCENDING),
                    select(stream, low.read_only(), all(), high),
                    select(stream, input, Keep::flagged(low.read_only().cast().range(0..half)), low),
                    partition(stream, input, all(), low, high),
                    partition(stream, low.read_only(), all(), second, high),
                    unique(stream, high.read_only(), low),
                    run_length_encode(stream, low.read_only(), high, wide),
                    run_length_encode(stream, input, wide_as_words, wide),
                    run_length_encode(stream, wide_as_words.read_only(), first, wide),
                    histogram(stream, wide_as_words.read_only(), .., wide),
                    segmented_reduce(stream, low.read_only(), input, Op::Sum, low.range(1..half)),
                    segmented_reduce(stream, input, low.read_only(), Op::Sum, low.range(1..half)),
                ]
            );
        });
    });
}

#[test]
fn neighbours_do_not_overlap() {
    on_each_device(|stream, _| {
        let mut items = Guarded::holding(stream, &[1, 2, 3, 0, 0, 0], 0);
        let view = items.view_mut();
        inclusive_scan(stream, view.read_only().range(0..3), Op::Sum, view.range(3..6)).unwrap();
        items.expect(&[1, 2, 3, 1, 3, 6]);
    });
}

#[test]
fn bad_bit_ranges_and_bins() {
    on_each_device(|stream, _| {
        with_arrays(stream, |Arrays { input, first, second, wide, .. }| {
            let bits = |start, end| Order::ASCENDING.bits(start..end);
            refused!(
                Error::BadBitRange { bits: 32, .. },
                [
                    sort(stream, first, bits(0, 33)),
                    sort(stream, first, bits(9, 8)),
                    sort(stream, first.range(0..0), bits(0, u32::MAX)),
                    sort_pairs(stream, first, second, bits(40, 48)),
                ]
            );
            refused!(Error::BadBitRange { start: 1, end: 65, bits: 64 }, [sort(stream, wide, bits(1, 65))]);

            let floats = input.cast::<f32>();
            refused!(
                Error::BadBins { .. },
                [
                    histogram(stream, input, .., wide.range(0..0)),
                    histogram(stream, input, 5..5, wide),
                    histogram(stream, input, ..0, wide),
                    histogram(stream, input, Range { start: 6, end: 5 }, wide),
                    histogram(stream, floats, 1.0..1.0, wide),
                    histogram(stream, floats, .., wide),
                    histogram(stream, floats, 0.0..f32::INFINITY, wide),
                    histogram(stream, floats, f32::NAN..1.0, wide),
                ]
            );
        });
    });
}

#[test]
fn bad_offsets() {
    fn check<O: Offset + Debug>(stream: &Stream, offsets: &[O], bad_segments: &[u64]) {
        let _note = Note(format!("{} offsets that end {:?}", offsets.len(), offsets.last()));
        let (input, ends) = (Guarded::<u32>::junk(stream, LEN, 0), stream.upload(offsets).unwrap());
        let mut output = Guarded::junk(stream, offsets.len() - 1, 0);
        let check = segmented_reduce(stream, input.view(), &ends, Op::Max, output.view_mut()).unwrap();
        let outcome = check.wait();
        assert!(
            matches!(outcome, Err(Error::BadOffsets { segment, len: LEN }) if bad_segments.contains(&segment)),
            "{outcome:?}"
        );
        output.expect_guards();
        assert_still_works(stream);
    }
    on_each_device(|stream, _| {
        check(stream, &[0u32, 10, 9, 20], &[1]);
        check(stream, &[0, 10, LEN as u32 + 1], &[1]);
        check(stream, &[u32::MAX, u32::MAX], &[0]);
        check(stream, &[0u64, 5, (1 << 32) + 6], &[1]);
        check(stream, &[0, u64::MAX], &[0]);
        let falling = (0..3000u32).map(|index| if index % 1000 == 999 { 0 } else { index });
        check(stream, &Vec::from_iter(falling), &[998, 1998, 2998]);
    });
}

#[test]
fn another_devices_buffer() {
    on_each_device(|stream, seed| {
        let device = stream.device();
        let other = if is_gpu(device) { Device::open(device.info().ordinal).unwrap() } else { Device::emulated(seed) };
        let (offsets, far_len) = (stream.upload(&[0u32, 9]).unwrap(), Value::new(&other.stream(), 9).unwrap());
        with_arrays(&other.stream(), |far| {
            with_arrays(stream, |Arrays { input, first, second, .. }| {
                refused!(
                    Error::Runtime(OtherDevice),
                    [
                        reduce(stream, far.input, Op::Sum),
                        reduce(stream, Items::from(input).take(&far_len), Op::Sum),
                        inclusive_scan(stream, far.input, Op::Sum, first),
                        exclusive_scan(stream, input, Op::Sum, far.first),
                        segmented_reduce(stream, far.input, &offsets, Op::Sum, first.range(0..1)),
                        segmented_reduce(stream, input, &offsets, Op::Sum, far.first.range(0..1)),
                        sort(stream, far.first, Order::ASCENDING),
                        sort(stream, ItemsMut::from(first).take(&far_len), Order::ASCENDING),
                        sort_pairs(stream, first, far.second, Order::ASCENDING),
                        select(stream, input, Keep::flagged(far.flags), first),
                        partition(stream, input, all(), second, far.second),
                        unique(stream, far.input, first),
                        run_length_encode(stream, input, first, far.wide),
                        histogram(stream, far.input, .., stream.alloc(256).unwrap().view_mut()),
                        histogram(stream, input, .., far.wide),
                    ]
                );
            });
        });
    });
}

/// Runs `work` with only `spare` bytes to allocate.
fn under_budget<R>(stream: &Stream, spare: usize, work: impl FnOnce() -> Result<R>) -> Result<R> {
    let device = stream.device();
    device.trim_memory().unwrap();
    let before = device.memory_stats();
    device.set_memory_budget(Some(before.reserved + spare));
    let outcome = work();
    device.set_memory_budget(None);
    outcome
}

#[test]
fn out_of_memory() {
    on_each_device(|stream, _| {
        let offsets = stream.upload(&[0u32, 9]).unwrap();
        with_arrays(stream, |Arrays { input, first, second, wide, .. }| {
            // Room for a second copy of the keys, but not of the values too.
            let keys_only = size_of::<u32>() * LEN * 3 / 2;
            refused!(Error::Runtime(OutOfMemory { asked, free }) if asked > free as u128, [
                under_budget(stream, 0, || reduce(stream, input, Op::Sum)),
                under_budget(stream, 0, || inclusive_scan(stream, input, Op::Sum, first)),
                under_budget(stream, 0, || segmented_reduce(stream, input, &offsets, Op::Sum, first.range(0..1))),
                under_budget(stream, 0, || select(stream, input, all(), first)),
                under_budget(stream, 0, || partition(stream, input, all(), first, second)),
                under_budget(stream, 0, || unique(stream, input, first)),
                under_budget(stream, 0, || run_length_encode(stream, input, first, wide)),
                under_budget(stream, 0, || sort(stream, first, Order::ASCENDING)),
                under_budget(stream, keys_only, || sort_pairs(stream, first, second, Order::ASCENDING)),
            ]);
        });
    });
}
