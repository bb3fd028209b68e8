//! The one-to-many map in shared memory and on the host.

#[allow(dead_code, reason = "other tests use the rest")]
mod rows;

use fastrand::Rng;
use rows::{assert_rows, rows_of};
use warpsmith_kernels_grouping_tests::{self as user, BLOCK_CAPACITY, BLOCK_KEYS};
use warpsmith_primitives::{BuildError, Error, FixedStorage, HostOneToMany, OneToMany, Result, RowOrder};
use warpsmith_reference::grouping::group;
use warpsmith_runtime::{Device, Launch, Stream};
use warpsmith_tests::devices;

enum Fill<'a> {
    /// The key of each index.
    Steps(&'a [u32]),
    /// The length of each row.
    Bulk(&'a [u32]),
}

fn in_block(stream: &Stream, threads: u32, fill: Fill) -> Result<Vec<Vec<u32>>> {
    let (Fill::Steps(input) | Fill::Bulk(input)) = fill;
    let (input, mut reports) = (stream.upload(input)?, OneToMany::new(stream, 0, 0)?);
    let (mut lens, mut values) = (stream.zeros(BLOCK_KEYS as usize)?, stream.zeros(BLOCK_CAPACITY as usize)?);
    let launch = Launch::exact(1, threads).shared_bytes(user::BlockMap::BYTES);
    reports.build_in_bulk(stream, |reports| match fill {
        Fill::Steps(_) => {
            stream.launch(launch, user::group_in_block(input.view(), lens.view_mut(), values.view_mut(), reports))
        }
        Fill::Bulk(_) => {
            stream.launch(launch, user::push_in_block(input.view(), lens.view_mut(), values.view_mut(), reports))
        }
    })?;
    reports.check(stream)?;
    let mut values = values.to_vec()?.into_iter();
    Ok(lens.to_vec()?.iter().map(|&len| values.by_ref().take(len as usize).collect()).collect())
}

fn random_pairs(len: u32) -> (Vec<u32>, Vec<u32>) {
    let mut rng = Rng::with_seed(len.into());
    (0..len).map(|index| (rng.u32(..BLOCK_KEYS), index)).unzip()
}

/// Partial warps are cms-sw/cmssw#43811.
#[test]
fn a_block_of_any_size_groups_in_shared_memory() {
    for stream in devices(1).iter().map(Device::stream) {
        for threads in [1, 31, 32, 33, 101, 1024] {
            for (keys, indices) in [0, 1, BLOCK_CAPACITY].map(random_pairs) {
                let rows = in_block(&stream, threads, Fill::Steps(&keys)).unwrap();
                assert_rows(rows, group(BLOCK_KEYS, &keys, &indices), RowOrder::Any);
            }
            for pushed in [0, 60, BLOCK_KEYS as usize] {
                let len = BLOCK_CAPACITY / BLOCK_KEYS;
                let mut rows = in_block(&stream, threads, Fill::Bulk(&vec![len; pushed])).unwrap();
                rows[..pushed].sort();
                let row = |input| (0..len as usize).map(|place| user::bulk_value(input, place)).collect();
                let mut expected: Vec<_> = (0..pushed).map(row).collect();
                expected.resize(BLOCK_KEYS as usize, Vec::new());
                assert_rows(rows, expected, RowOrder::Stable);
            }
        }
    }
}

#[test]
fn a_blocks_errors_reach_the_host() {
    for stream in devices(2).iter().map(Device::stream) {
        let refusal = |fill| in_block(&stream, 70, fill).unwrap_err();
        let too_little =
            |what, needed, capacity: u32| Error::TooLittleCapacity { what, needed, capacity: capacity.into() };
        assert_eq!(refusal(Fill::Steps(&[1, 100])), Error::KeyOutOfRange { key: 100, keys: BLOCK_KEYS.into() });
        assert_eq!(refusal(Fill::Steps(&[9; 501])), too_little("values", 501, BLOCK_CAPACITY));
        assert_eq!(refusal(Fill::Bulk(&[1; 130])), too_little("rows", 130, BLOCK_KEYS));
        assert_eq!(refusal(Fill::Bulk(&[300; 2])), too_little("values", 600, BLOCK_CAPACITY));
    }
}

fn check_host_map(mut map: HostOneToMany<impl AsRef<[u32]> + AsMut<[u32]>>) {
    let mut build = |keys: &[u32]| map.build(keys.iter().copied().zip(0..keys.len() as u32));
    assert_eq!(build(&[0, 100]), Err(BuildError::Key { key: 100, keys: BLOCK_KEYS }));
    assert_eq!(build(&[4; 501]), Err(BuildError::Values { needed: 501, capacity: BLOCK_CAPACITY }));
    let (keys, indices) = random_pairs(BLOCK_CAPACITY);
    assert_eq!(build(&keys), Ok(()));
    assert_rows(rows_of(&map), group(BLOCK_KEYS, &keys, &indices), RowOrder::Stable);
    for stream in devices(3).iter().map(Device::stream) {
        let copy = OneToMany::from_host(&stream, &map).unwrap().to_host(&stream).unwrap();
        assert_rows(rows_of(&copy), rows_of(&map), RowOrder::Stable);
    }

    map.clear();
    for expected_key in 0..BLOCK_KEYS {
        let (key, row) = map.push_row(5).unwrap();
        assert_eq!(key, expected_key);
        row.fill(key);
    }
    map.close();
    assert_eq!(map.check(), Ok(()));
    assert_rows(rows_of(&map), (0..BLOCK_KEYS).map(|key| vec![key; 5]).collect(), RowOrder::Stable);
    assert_eq!(map.push_row(0), None);
    assert_eq!(map.check(), Err(BuildError::Rows { needed: BLOCK_KEYS + 1, keys: BLOCK_KEYS }));
}

#[test]
fn the_host_has_both_kinds_of_capacity() {
    check_host_map(HostOneToMany::new(BLOCK_KEYS, BLOCK_CAPACITY));
    check_host_map(HostOneToMany::<FixedStorage<{ BLOCK_KEYS as usize }, { BLOCK_CAPACITY as usize }>>::fixed());
}
