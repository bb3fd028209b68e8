//! The one-to-many map in main memory against the oracle, however it is filled.

mod rows;

use fastrand::Rng;
use rows::{assert_rows, copied_rows, rows_of};
use warpsmith_kernels_grouping_tests as user;
use warpsmith_primitives::{Error, Items, OneToMany, Result, RowOrder, Value};
use warpsmith_reference::grouping::group;
use warpsmith_runtime::{self as runtime, Device, Launch, Stream};
use warpsmith_tests::{devices, for_each_seed};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Way {
    Call(RowOrder),
    /// One call, with junk after the pairs and their number on the device.
    Taken(RowOrder),
    /// The size of the blocks.
    Steps(u32),
}

use RowOrder::{Any, Stable};
const WAYS: [Way; 5] = [Way::Call(Any), Way::Call(Stable), Way::Taken(Any), Way::Taken(Stable), Way::Steps(64)];

/// Values that differ from each other and from their indices.
fn values_for(keys: &[u32]) -> Vec<u32> {
    (0..keys.len() as u32).map(|index| !index.rotate_left(7)).collect()
}

fn fill(stream: &Stream, map: &mut OneToMany, keys: &[u32], way: Way) -> Result<()> {
    let padded = [keys, &[0, u32::MAX].repeat(50)].concat();
    let (padded_keys, padded_values) = (stream.upload(&padded)?, stream.upload(&values_for(&padded))?);
    let (keys, values) = (padded_keys.view().range(0..keys.len()), padded_values.view().range(0..keys.len()));
    match way {
        Way::Call(order) => map.build(stream, keys, values, order),
        Way::Taken(order) => {
            let len = Value::new(stream, keys.len() as u64)?;
            map.build(stream, Items::from(&padded_keys).take(&len), padded_values.view(), order)
        }
        Way::Steps(threads) => map.build_in_steps(
            stream,
            |map| stream.launch(Launch::exact(3, threads), user::count(keys, map)),
            |map| stream.launch(Launch::exact(3, threads), user::fill(keys, values, map)),
        ),
    }
}

#[track_caller]
fn assert_holds(stream: &Stream, map: &mut OneToMany, keys: &[u32], way: Way) {
    let order = if let Way::Call(order) | Way::Taken(order) = way { order } else { Any };
    assert_rows(rows_of(&map.to_host(stream).unwrap()), group(map.keys(), keys, &values_for(keys)), order);
}

/// Fills a map that has no room to spare.
#[track_caller]
fn check(seed: u64, key_count: u32, keys: &[u32], ways: &[Way]) {
    for stream in devices(seed).iter().map(Device::stream) {
        for &way in ways {
            let mut map = OneToMany::new(&stream, key_count, keys.len() as u32).unwrap();
            fill(&stream, &mut map, keys, way).unwrap();
            assert_holds(&stream, &mut map, keys, way);
        }
    }
}

/// Uniform, all equal, sorted, few distinct, and falling off steeply.
fn distributions(rng: &mut Rng, key_count: u32, len: usize) -> [Vec<u32>; 5] {
    let uniform: Vec<_> = (0..len).map(|_| rng.u32(..key_count)).collect();
    let mut sorted = uniform.clone();
    sorted.sort();
    let few = (0..len).map(|_| uniform[rng.usize(..len.min(3))]).collect();
    let steep = uniform.iter().map(|key| key >> rng.u32(..12)).collect();
    [uniform, vec![key_count - 1; len], sorted, few, steep]
}

#[test]
fn every_way_groups_as_the_oracle_does() {
    let sizes = [(1, 1), (2, 31), (33, 33), (129, 2047), (100, 2048), (1000, 2049), (4097, 9000)];
    for_each_seed(sizes.len() as u64, |seed| {
        let (key_count, len) = sizes[seed as usize % sizes.len()];
        for keys in distributions(&mut Rng::with_seed(seed), key_count, len) {
            check(seed, key_count, &keys, &WAYS);
        }
    });
}

#[test]
fn crowded_keys_are_shared_among_blocks() {
    for keys in distributions(&mut Rng::with_seed(1), 5000, 300_000) {
        check(1, 5000, &keys, &[Way::Taken(Any)]);
    }
}

#[test]
fn production_sizes_on_a_gpu() {
    let Some(stream) = warpsmith_tests::gpu().as_ref().map(Device::stream) else { return };
    for (key_count, len) in [(32 << 10, 160_000), (64 << 10, 1_000_000), (256 << 10, 6_000_000)] {
        let mut map = OneToMany::new(&stream, key_count, len).unwrap();
        for keys in distributions(&mut Rng::with_seed(2), key_count, len as usize) {
            fill(&stream, &mut map, &keys, Way::Call(Any)).unwrap();
            assert_holds(&stream, &mut map, &keys, Way::Call(Any));
        }
    }
}

/// cms-sw/cmssw#45834
#[test]
fn no_keys_or_no_values() {
    check(1, 0, &[], &WAYS);
    check(2, 70, &[], &WAYS);
}

/// cms-sw/cmssw#50376. The second size is also past what buckets can cover.
#[test]
fn the_number_of_keys_has_no_hidden_limit() {
    check(1, 2_200_000, &[2_199_999, 0, 1 << 20, 5, 0], &[Way::Call(Any), Way::Steps(64)]);
    let last = 1 << 24;
    for stream in devices(1).iter().map(Device::stream) {
        let mut map = OneToMany::new(&stream, last + 1, 3).unwrap();
        fill(&stream, &mut map, &[last, 7, 9], Way::Call(Any)).unwrap();
        let (map, values) = (map.to_host(&stream).unwrap(), values_for(&[0; 3]));
        assert_eq!([map.row(last), map.row(7), map.rows(8..last)], [&values[..1], &values[1..2], &values[2..]]);
    }
}

/// cms-sw/cmssw#43811
#[test]
fn partial_warps_do_not_hang() {
    let [keys, ..] = distributions(&mut Rng::with_seed(3), user::BLOCK_KEYS, 777);
    for threads in [1, 31, 33, 100] {
        check(3, user::BLOCK_KEYS, &keys, &[Way::Steps(threads)]);
        for stream in devices(3).iter().map(Device::stream) {
            let mut map = count_by_block(&stream, user::BLOCK_KEYS, &keys, threads).unwrap();
            assert_holds(&stream, &mut map, &keys, Way::Steps(threads));
        }
    }
}

fn count_by_block(stream: &Stream, key_count: u32, keys: &[u32], threads: u32) -> Result<OneToMany> {
    let mut map = OneToMany::new(stream, key_count, keys.len() as u32)?;
    let (keys, values) = (stream.upload(keys)?, stream.upload(&values_for(keys))?);
    let launch = Launch::exact(5, threads).shared_bytes(user::BlockCounters::BYTES);
    map.build_in_steps(
        stream,
        |map| stream.launch(launch, user::count_by_block(keys.view(), map)),
        |map| stream.launch(launch, user::fill(keys.view(), values.view(), map)),
    )?;
    Ok(map)
}

/// The rows that a kernel sees for `keys`.
fn read_on_device(stream: &Stream, map: &OneToMany, keys: &[u32]) -> Vec<Vec<u32>> {
    let mut output = stream.zeros(keys.len() * (map.capacity() as usize + 1)).unwrap();
    let wanted = stream.upload(keys).unwrap();
    stream.launch(Launch::exact(2, 32), user::read_rows(map.view(), wanted.view(), output.view_mut())).unwrap();
    copied_rows(&output.to_vec().unwrap(), keys.len())
}

fn too_little(what: &'static str, needed: u64, capacity: u64) -> Result<()> {
    Err(Error::TooLittleCapacity { what, needed, capacity })
}

/// cms-sw/cmssw#49282
#[test]
fn too_many_values_give_the_size_needed() {
    let keys: Vec<_> = (0..3000).map(|index| index % 3).collect();
    for stream in devices(4).iter().map(Device::stream) {
        for (way, capacity) in WAYS.into_iter().flat_map(|way| [(way, 0), (way, 1500), (way, 2999)]) {
            let mut map = OneToMany::new(&stream, 3, capacity).unwrap();
            let outcome = fill(&stream, &mut map, &keys, way).and_then(|()| map.check(&stream));
            assert_eq!(outcome, too_little("values", 3000, capacity.into()), "{way:?}");

            // Rows that fit are whole, and the others are empty.
            let mut expected = group(3, &keys, &values_for(&keys));
            let fitting = if let Way::Call(_) = way { 0 } else { capacity as usize / 1000 };
            expected[fitting..].iter_mut().for_each(Vec::clear);
            assert_rows(read_on_device(&stream, &map, &[0, 1, 2]), expected, Any);

            fill(&stream, &mut map, &keys[..capacity as usize], way).unwrap();
            assert_holds(&stream, &mut map, &keys[..capacity as usize], way);
        }
        for len in [20_000, 300_000] {
            let mut map = OneToMany::new(&stream, 3, 1000).unwrap();
            fill(&stream, &mut map, &vec![1; len], Way::Taken(Any)).unwrap();
            assert_eq!(map.check(&stream), too_little("values", len as u64, 1000));
        }
    }
}

#[test]
fn keys_out_of_range_are_left_out_and_the_largest_is_named() {
    for stream in devices(5).iter().map(Device::stream) {
        for way in WAYS {
            for (key_count, keys) in [(0, [0; 4]), (5, [1, 5, 4, 1]), (5, [9, 0, u32::MAX, 8])] {
                let mut map = OneToMany::new(&stream, key_count, 4).unwrap();
                fill(&stream, &mut map, &keys, way).unwrap();
                let key = keys.into_iter().max().unwrap().into();
                assert_eq!(map.check(&stream), Err(Error::KeyOutOfRange { key, keys: key_count.into() }), "{way:?}");
                assert_holds(&stream, &mut map, &keys, way);
                assert_eq!(read_on_device(&stream, &map, &[key_count, u32::MAX]), [[], []]);
            }
        }
        let refusal = count_by_block(&stream, 10, &[3, 50], 32).unwrap().check(&stream);
        assert_eq!(refusal, Err(Error::KeyOutOfRange { key: 50, keys: 10 }));
    }
}

#[test]
fn one_check_covers_every_fill_before_it() {
    for stream in devices(6).iter().map(Device::stream) {
        let mut map = OneToMany::new(&stream, 4, 10).unwrap();
        for (len, way) in [(12, Way::Steps(32)), (15, Way::Taken(Any)), (11, Way::Taken(Stable)), (9, Way::Call(Any))] {
            fill(&stream, &mut map, &vec![2; len], way).unwrap();
        }
        assert_eq!(map.check(&stream), too_little("values", 15, 10));
        assert_holds(&stream, &mut map, &[2; 9], Way::Call(Any));
    }
}

#[test]
fn wrong_arguments_are_refused() {
    let (stream, other) = (Device::emulated(1).stream(), Device::emulated(2).stream());
    let (mut map, keys) = (OneToMany::new(&stream, 4, 10).unwrap(), stream.upload(&[1, 2]).unwrap());
    let mismatch = Error::LengthMismatch { what: "values", expected: 2, found: 1 };
    assert_eq!(map.build(&stream, &keys, keys.view().range(0..1), Any), Err(mismatch));
    let foreign = other.upload(&[1, 2]).unwrap();
    assert_eq!(map.build(&stream, &keys, foreign.view(), Any), Err(runtime::Error::OtherDevice.into()));
    assert!(matches!(OneToMany::new(&stream, u32::MAX, 1), Err(Error::TooLittleCapacity { what: "keys", .. })));
    assert_holds(&stream, &mut map, &[], Way::Call(Any));
}

/// Pushes rows of these lengths, compares the map with what the kernel was given, and returns the rows kept.
fn push(stream: &Stream, map: &mut OneToMany, lens: &[u32]) -> (usize, Result<()>) {
    const REFUSED: u32 = u32::MAX;
    let (wanted, mut keys) = (stream.upload(lens).unwrap(), stream.upload(&vec![REFUSED; lens.len()]).unwrap());
    let launch = Launch::exact(3, 40);
    map.build_in_bulk(stream, |map| stream.launch(launch, user::push(wanted.view(), keys.view_mut(), map))).unwrap();
    let (outcome, mut keys) = (map.check(stream), keys.to_vec().unwrap());

    let mut expected = vec![Vec::new(); map.keys() as usize];
    for (input, &key) in keys.iter().enumerate().filter(|&(_, &key)| key != REFUSED) {
        expected[key as usize] = (0..lens[input] as usize).map(|place| user::bulk_value(input, place)).collect();
    }
    assert_rows(rows_of(&map.to_host(stream).unwrap()), expected, Stable);
    keys.retain(|&key| key != REFUSED);
    keys.sort();
    assert!(keys.iter().copied().eq(0..keys.len() as u32), "rows take the first keys");
    (keys.len(), outcome)
}

#[test]
fn a_bulk_fill_that_fits_exactly_keeps_its_last_row() {
    for_each_seed(3, |seed| {
        let mut rng = Rng::with_seed(seed);
        let lens: Vec<_> = (0..300).map(|_| rng.u32(1..9)).collect();
        for stream in devices(seed).iter().map(Device::stream) {
            let mut map = OneToMany::new(&stream, 300, lens.iter().sum()).unwrap();
            for lens in [&lens[..], &lens[..299], &[0, 3, 0], &[]] {
                assert_eq!(push(&stream, &mut map, lens), (lens.len(), Ok(())));
            }
            assert_eq!(push(&stream, &mut OneToMany::new(&stream, 0, 0).unwrap(), &[]), (0, Ok(())));
        }
    });
}

#[test]
fn a_bulk_fill_that_overflows_keeps_whole_rows() {
    for stream in devices(7).iter().map(Device::stream) {
        let mut map = OneToMany::new(&stream, 50, 200).unwrap();
        assert_eq!(push(&stream, &mut map, &[3; 51]), (50, too_little("rows", 51, 50)));
        assert_eq!(push(&stream, &mut map, &[7; 40]), (28, too_little("values", 280, 200)));
        assert_eq!(push(&stream, &mut map, &[u32::MAX; 3]), (0, too_little("values", u32::MAX.into(), 200)));
    }
}
