//! Arrays of more than 2³² items, on a GPU with room for them. They are made and checked on the device.
//!
//! Each input is a ramp through every `u32`, then a tail unlike the ramp's start, so an index cut to 32 bits shows.

use std::io::Write;
use std::sync::{Mutex, PoisonError};

use warpsmith_kernels_harness as harness;
use warpsmith_primitives::{
    Keep, Op, Order, histogram, inclusive_scan, reduce, run_length_encode, segmented_reduce, select, sort,
};
use warpsmith_runtime::{Buffer, Error, Launch, Stream};
use warpsmith_simt::{Call, Slice, SliceMut};

const HEAD: usize = 1 << 32;
const TAIL: usize = 100_003;
const LEN: usize = HEAD + TAIL;

/// Any odd step visits every `u32` once, and this one shuffles them well.
const SHUFFLE: u32 = 0x9e37_79b1;

/// The sum of the head, or of the tail, is that of `0..len`.
fn sum_below(len: usize) -> u32 {
    (len as u128 * (len as u128 - 1) / 2) as u32
}

/// Runs `test` if the GPU has room for this many arrays of `LEN` words.
fn with_room_for(arrays: usize, test: impl FnOnce(&Stream)) {
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _turn = ONE_AT_A_TIME.lock().unwrap_or_else(PoisonError::into_inner);
    let Some(device) = warpsmith_tests::gpu() else { return };
    let stream = device.stream();
    // The pool keeps these for the test.
    let room: Result<Vec<_>, _> = (0..arrays).map(|_| stream.alloc::<u32>(LEN)).collect();
    match room.map(drop) {
        Ok(()) => test(&stream),
        Err(error @ Error::OutOfMemory { .. }) => {
            // Written past the test harness, which would hide it.
            writeln!(std::io::stderr(), "SKIPPED {}: {error}", std::thread::current().name().unwrap_or("a test")).ok();
        }
        Err(error) => panic!("{error}"),
    }
}

fn launch(stream: &Stream, call: impl Call) {
    stream.launch(Launch::resident(LEN, harness::THREADS), call).unwrap();
}

/// The head rises by `step`, and the tail counts down to zero.
fn ramp_and_tail(stream: &Stream, step: u32) -> Buffer<u32> {
    let mut items = stream.alloc(LEN).unwrap();
    launch(stream, harness::fill_ramp(items.view_mut().range(0..HEAD), 0, step));
    launch(stream, harness::fill_ramp(items.view_mut().range(HEAD..LEN), TAIL as u32 - 1, u32::MAX));
    items
}

/// Asserts that `found` counts up from `first`, using `spare` as scratch.
fn assert_counts_up(stream: &Stream, found: Slice<u32>, first: usize, spare: SliceMut<u32>) {
    let (expected, mut wrong) = (spare.range(0..found.len()), stream.zeros(1).unwrap());
    launch(stream, harness::fill_ramp(expected, first as u32, 1));
    launch(stream, harness::count_differences(found, expected.read_only(), wrong.view_mut()));
    assert_eq!(wrong.to_vec().unwrap(), [0], "this many items are wrong");
}

#[test]
fn reduces() {
    with_room_for(1, |stream| {
        let input = ramp_and_tail(stream, SHUFFLE);
        assert_eq!(reduce(stream, &input, Op::Sum).unwrap().get(), Ok(sum_below(HEAD).wrapping_add(sum_below(TAIL))));

        let offsets = stream.upload(&[LEN - TAIL, LEN - 3, LEN].map(|offset| offset as u64)).unwrap();
        let mut sums = stream.alloc(2).unwrap();
        segmented_reduce(stream, input.view(), &offsets, Op::Sum, sums.view_mut()).unwrap().wait().unwrap();
        assert_eq!(sums.to_vec().unwrap(), [sum_below(TAIL) - sum_below(3), sum_below(3)]);
    });
}

#[test]
fn scans() {
    with_room_for(2, |stream| {
        let (input, mut sums) = (ramp_and_tail(stream, SHUFFLE), stream.zeros(LEN).unwrap());
        inclusive_scan(stream, &input, Op::Sum, sums.view_mut()).unwrap();
        let mut wrong = stream.zeros(1).unwrap();
        launch(stream, harness::count_wrong_sums(input.view(), sums.view(), wrong.view_mut()));
        assert_eq!(wrong.to_vec().unwrap(), [0], "this many sums are wrong");
    });
}

#[test]
fn selects_more_than_a_word_counts() {
    const LEAST: usize = 1000;
    with_room_for(2, |stream| {
        let (mut input, mut kept) = (ramp_and_tail(stream, 1), stream.zeros(LEN).unwrap());
        let count = select(stream, &input, Keep::within(LEAST as u32..), kept.view_mut()).unwrap();
        assert_eq!(count.get(), Ok((LEN - 2 * LEAST) as u64));
        assert_counts_up(stream, kept.view().range(0..HEAD - LEAST), LEAST, input.view_mut());
        let tail_then_untouched = (LEAST as u32..TAIL as u32).rev().chain([0; 2 * LEAST]);
        assert!(stream.download(kept.view().range(HEAD - LEAST..LEN)).unwrap().into_iter().eq(tail_then_untouched));
    });
}

#[test]
fn counts_more_than_a_word_holds_in_one_bin() {
    with_room_for(1, |stream| {
        let mut input = ramp_and_tail(stream, SHUFFLE);
        let mut counts = stream.alloc(256).unwrap();
        histogram(stream, &input, .., counts.view_mut()).unwrap();
        let mut expected = vec![HEAD as u64 / 256; 256];
        expected[0] += TAIL as u64;
        assert_eq!(counts.to_vec().unwrap(), expected);

        stream.zero(input.view_mut()).unwrap();
        histogram(stream, input.view().cast::<u8>(), .., counts.view_mut()).unwrap();
        expected.fill(0);
        expected[0] = (LEN * size_of::<u32>()) as u64;
        assert_eq!(counts.to_vec().unwrap(), expected);
    });
}

#[test]
fn encodes_a_run_longer_than_a_word_counts() {
    with_room_for(4, |stream| {
        let mut input = stream.zeros::<u32>(LEN).unwrap();
        stream.write(&[7, 7, 9], input.view_mut().range(LEN - 3..LEN)).unwrap();
        let (mut values, mut lengths) = (stream.alloc(LEN).unwrap(), stream.alloc(LEN).unwrap());
        assert_eq!(run_length_encode(stream, &input, values.view_mut(), lengths.view_mut()).unwrap().get(), Ok(3));
        assert_eq!(stream.download(values.view().range(0..3)).unwrap(), [0, 7, 9]);
        assert_eq!(stream.download(lengths.view().range(0..3)).unwrap(), [LEN as u64 - 3, 2, 1]);
    });
}

#[test]
fn sorts() {
    with_room_for(3, |stream| {
        let mut keys = ramp_and_tail(stream, SHUFFLE);
        sort(stream, &mut keys, Order::ASCENDING).unwrap();
        // The numbers below `TAIL` occur twice, and all others once.
        let doubled = stream.download(keys.view().range(0..2 * TAIL)).unwrap();
        assert!(doubled.into_iter().eq((0..2 * TAIL as u32).map(|index| index / 2)));
        assert_counts_up(stream, keys.view().range(2 * TAIL..LEN), TAIL, stream.alloc(LEN).unwrap().view_mut());
    });
}
