//! Steps that feed each other on the device, with no wait between them.

use fastrand::Rng;
use warpsmith_primitives::{
    Items, ItemsMut, Keep, Op, Order, exclusive_scan, histogram, inclusive_scan, reduce, run_length_encode, select,
    sort, unique,
};
use warpsmith_reference::primitives::{self as oracle, Fold};
use warpsmith_runtime::Stream;

use crate::harness::{Guarded, is_fast, on_each_device};

/// Numbers of which most occur a few times.
fn numbers(stream: &Stream, seed: u64) -> Vec<u32> {
    let (len, mut rng) = (if is_fast(stream.device()) { 1_000_003 } else { 20_011 }, Rng::with_seed(seed));
    (0..len).map(|_| rng.u32(..len / 2)).collect()
}

#[test]
fn sort_unique_reduce() {
    on_each_device(|stream, seed| {
        let mut numbers = numbers(stream, seed);
        let (mut keys, mut distinct) = (stream.upload(&numbers).unwrap(), Guarded::junk(stream, numbers.len(), 0));
        sort(stream, &mut keys, Order::ASCENDING).unwrap();
        let count = unique(stream, &keys, distinct.view_mut()).unwrap();
        let total = reduce(stream, Items::from(distinct.view()).take(&count), Op::Sum).unwrap();

        numbers.sort_unstable();
        numbers.dedup();
        assert_eq!(total.get().unwrap(), oracle::reduce(&numbers, Fold::Sum));
        distinct.expect(&numbers);
    });
}

#[test]
fn select_sort_encode_scan_histogram_each_on_its_own_stream() {
    on_each_device(|stream, seed| {
        let (mut numbers, streams) = (numbers(stream, seed), Vec::from_iter(stream.device().streams()));
        let (len, limit) = (numbers.len(), numbers.len() as u32 / 3);
        let (input, mut kept) = (stream.upload(&numbers).unwrap(), stream.alloc(len).unwrap());
        let (mut values, mut lengths) = (Guarded::junk(stream, len, 0), stream.alloc(len).unwrap());
        let (mut starts, mut counts) = (Guarded::junk(stream, len, 0), Guarded::junk(stream, 8, 0));

        let count = select(&streams[1], &input, Keep::within(..limit), kept.view_mut()).unwrap();
        sort(&streams[2], ItemsMut::from(&mut kept).take(&count), Order::DESCENDING).unwrap();
        let sorted = Items::from(&kept).take(&count);
        let runs = run_length_encode(&streams[3], sorted, values.view_mut(), lengths.view_mut()).unwrap();
        exclusive_scan(&streams[0], Items::from(&lengths).take(&runs), Op::Sum, starts.view_mut()).unwrap();
        histogram(&streams[1], Items::from(&lengths).take(&runs), 0..8, counts.view_mut()).unwrap();

        numbers.retain(|&number| number < limit);
        numbers.sort_unstable_by(|left, right| right.cmp(left));
        let (expected_values, expected_lengths) = oracle::runs(&numbers);
        values.expect(&expected_values);
        starts.expect(&oracle::exclusive_scan(&expected_lengths, Fold::Sum));
        counts.expect(&oracle::histogram(&expected_lengths, 0, 8, false, 8));
    });
}

/// Threads that share a stream share its scratch, and those on different streams compete for the device.
#[test]
fn host_threads_scan_at_once() {
    on_each_device(|stream, seed| {
        let streams = Vec::from_iter(stream.device().streams().take(2));
        std::thread::scope(|scope| {
            for (stream, seed) in streams.iter().cycle().zip(seed..seed + 4) {
                scope.spawn(move || {
                    let mut expected = numbers(stream, seed);
                    let mut items = Guarded::holding(stream, &expected, 0);
                    for _ in 0..3 {
                        let view = items.view_mut();
                        inclusive_scan(stream, view.read_only(), Op::Sum, view).unwrap();
                        expected = oracle::inclusive_scan(&expected, Fold::Sum);
                    }
                    items.expect(&expected);
                });
            }
        });
    });
}
