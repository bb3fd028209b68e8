//! Values, vectors, scratch arrays, tables and bit arrays against the standard library, on each device at hand.

use std::fmt::Debug;
use std::iter::repeat_with;
use std::ops::Bound;

use bytemuck::Pod;
use fastrand::Rng;
use warpsmith_kernels_selftest::THREADS;
use warpsmith_kernels_selftest::containers::{change_bits, reverse_rows};
use warpsmith_primitives::{
    Arena, BitArray, Error, MirroredTable, Op, Result, Table, Value, Vector, fill, reduce, segmented_reduce,
};
use warpsmith_runtime::{Device, Error as RuntimeError, Launch, Stream};
use warpsmith_tests::{devices, for_each_seed};

/// Either side of a byte, a word or warp, a block, and a block's worth of words.
const SIZES: [usize; 13] = [0, 1, 7, 8, 9, 31, 32, 33, 255, 256, 257, 8191, 8193];

const OTHER_DEVICE: Error = Error::Runtime(RuntimeError::OtherDevice);

fn on_each_device(seeds: u64, case: impl Fn(&Stream, &mut Rng) -> Result<()>) {
    for_each_seed(seeds, |seed| {
        devices(seed).iter().for_each(|device| case(&device.stream(), &mut Rng::with_seed(seed)).unwrap());
    });
}

fn at_each_size(case: impl Fn(&Stream, usize, &mut Rng) -> Result<()>) {
    on_each_device(1, |stream, rng| SIZES.into_iter().try_for_each(|len| case(stream, len, rng)));
}

fn numbers(len: usize, rng: &mut Rng) -> Vec<u32> {
    repeat_with(|| rng.u32(..)).take(len).collect()
}

fn bools(len: usize, rng: &mut Rng) -> Vec<bool> {
    repeat_with(|| rng.bool()).take(len).collect()
}

/// Mostly short rows, some empty, and a few longer than a block.
fn rows(count: usize, rng: &mut Rng) -> Vec<Vec<u32>> {
    (0..count).map(|_| numbers(if rng.u8(..) == 0 { 300 } else { rng.usize(..4) }, rng)).collect()
}

fn a_thread_each(items: usize) -> Launch {
    Launch::exact(items.div_ceil(THREADS as usize), THREADS)
}

fn is_out_of_memory<T>(outcome: Result<T>) -> bool {
    matches!(outcome, Err(Error::Runtime(RuntimeError::OutOfMemory { .. })))
}

#[test]
fn a_value_is_set_and_read_and_kernels_see_it() {
    on_each_device(1, |stream, _| {
        let mut value = Value::new(stream, 5u64)?;
        let before = reduce(stream, value.view(), Op::Sum)?;
        value.set(6)?;
        assert_eq!((before.get()?, value.get()?), (5, 6));
        fill(stream, value.view_mut(), 7)?;
        assert_eq!(value.get()?, 7);
        Ok(())
    });
}

#[test]
fn a_vector_copies_both_ways_and_is_an_input() {
    at_each_size(|stream, len, rng| {
        let (first, second, mut read) = (numbers(len, rng), numbers(len, rng), vec![0; len]);
        let (mut vector, mut copy) = (Vector::from_slice(stream, &first)?, Vector::filled(stream, len, 1)?);
        copy.copy_from(vector.view())?;
        vector.write(&second)?;
        vector.read(&mut read)?;
        assert_eq!(reduce(stream, &copy, Op::Max)?.get()?, first.iter().copied().max().unwrap_or(0));
        assert_eq!((copy.to_vec()?, read), (first, second));
        Ok(())
    });
}

#[test]
fn fill_sets_a_range_of_any_type_and_no_more() {
    fn check<T: Pod + PartialEq + Debug>(stream: &Stream, len: usize, around: T, value: T) -> Result<()> {
        let (mut vector, mut expected) = (Vector::filled(stream, len + 2, around)?, vec![around; len + 2]);
        fill(stream, vector.range_mut(1..=len)?, value)?;
        expected[1..=len].fill(value);
        assert_eq!(vector.to_vec()?, expected);
        Ok(())
    }
    at_each_size(|stream, len, _| {
        check(stream, len, 1u8, 2)?;
        check(stream, len, -1i32, 0)?;
        check(stream, len, 0.0f32, 2.5)?;
        check(stream, len, 1.5f64, -2.5)?;
        check(stream, len, [1u16, 2, 3], [4, 5, 6])?;
        // Eight bytes that are aligned only to four, and a zero that is not all zero bits.
        let mut halves = Vector::filled(stream, 2 * len + 1, 9.0f32)?;
        fill(stream, halves.range_mut(1..)?.cast(), [0.0f32, -0.0])?;
        let bits: Vec<u32> = bytemuck::cast_slice(&halves.to_vec()?).to_vec();
        assert_eq!(bits, [vec![9f32.to_bits()], [0, 1 << 31].repeat(len)].concat());
        Ok(())
    });
}

#[test]
fn resizing_keeps_contents_as_a_vec_does() {
    on_each_device(3, |stream, rng| {
        let (mut vector, mut expected) = (Vector::from_slice(stream, &[])?, Vec::new());
        for _ in 0..30 {
            let (len, value, capacity) = (rng.choice(SIZES).unwrap(), rng.u64(..), vector.capacity());
            vector.resize(len, value)?;
            expected.resize(len, value);
            assert_eq!((vector.len(), vector.capacity()), (len, capacity.max(len)));
            assert_eq!(vector.to_vec()?, expected);
            rng.shuffle(&mut expected);
            vector.write(&expected)?;
        }
        Ok(())
    });
}

#[test]
fn scratch_arrays_serve_primitives_and_overflow_is_an_error() {
    at_each_size(|stream, len, _| {
        let mut arena = stream.arena(2 * Arena::bytes::<u64>(len))?;
        let mut frame = arena.frame();
        let kept = frame.take::<u64>(len)?;
        fill(stream, kept, 1)?;
        for value in [2, 3] {
            let mut inner = frame.frame();
            let brief = inner.take::<u64>(len)?;
            assert_eq!(inner.take::<u8>(1).unwrap_err(), RuntimeError::ScratchOverflow { asked: 1, free: 0 });
            fill(stream, brief, value)?;
            assert_eq!(reduce(stream, brief.read_only(), Op::Sum)?.get()?, value * len as u64);
        }
        assert_eq!(stream.download(kept.read_only())?, vec![1; len]);
        Ok(())
    });
}

#[test]
fn every_way_to_make_a_table_gives_the_same_rows() {
    at_each_size(|stream, count, rng| {
        let rows = rows(count, rng);
        let mut offsets = vec![0];
        rows.iter().for_each(|row| offsets.push(offsets[offsets.len() - 1] + row.len() as u64));
        assert_eq!(Table::from_rows(stream, &rows)?.to_rows()?, rows);
        assert_eq!(Table::from_offsets(stream, &offsets, &rows.concat())?.to_rows()?, rows);

        let sizes = stream.upload(&rows.iter().map(|row| row.len() as u32).collect::<Vec<_>>())?;
        for table in
            [Table::from_sizes(stream, rows.iter().map(Vec::len))?, Table::from_device_sizes(stream, sizes.view())?]
        {
            assert_eq!((table.rows(), &stream.download(table.offsets())?), (count, &offsets));
            assert_eq!(stream.download(table.values())?, vec![0; offsets[count] as usize]);
            let mut table = MirroredTable::from_table(table)?;
            assert_eq!(table.host_offsets(), offsets);
            for (index, row) in rows.iter().enumerate() {
                stream.write(row, table.row_mut(index)?)?;
            }
            assert_eq!(table.to_rows()?, rows);
            if let Some(last) = rows.last() {
                assert_eq!(&stream.download(table.row(count - 1)?)?, last);
            }
        }
        Ok(())
    });
}

#[test]
fn kernels_and_segmented_reduce_see_a_tables_rows() {
    at_each_size(|stream, count, rng| {
        let (rows, chosen) = (rows(count, rng), bools(count, rng));
        let (from, mask) = (Table::from_rows(stream, &rows)?, BitArray::from_bools(stream, chosen.clone())?);
        let mut to = MirroredTable::from_rows(stream, &rows)?;
        stream.launch(a_thread_each(count), reverse_rows(from.view(), mask.view(), to.view_mut()))?;
        let mut expected = rows.clone();
        expected.iter_mut().zip(chosen).filter(|(_, chosen)| *chosen).for_each(|(row, _)| row.reverse());
        assert_eq!(to.to_rows()?, expected);

        let mut largest = stream.alloc(count)?;
        segmented_reduce(stream, to.values(), to.offsets(), Op::Max, largest.view_mut())?.wait()?;
        assert!(largest.to_vec()?.into_iter().eq(rows.iter().map(|row| row.iter().copied().max().unwrap_or(0))));
        Ok(())
    });
}

#[test]
fn bits_come_from_the_host_and_spare_ones_are_not_counted() {
    let check = |bits: &BitArray, expected: &[bool]| -> Result<()> {
        assert_eq!((bits.len(), &*bits.to_vec()?), (expected.len(), expected));
        assert_eq!(bits.count()?.get()?, expected.iter().filter(|&&bit| bit).count() as u64);
        Ok(())
    };
    at_each_size(|stream, len, rng| {
        let expected = bools(len, rng);
        check(&BitArray::from_bools(stream, expected.clone())?, &expected)?;
        let pack = |bits: &[bool]| bits.iter().rev().fold(u8::MAX, |byte, &bit| byte << 1 | u8::from(bit));
        let mut bits = BitArray::from_packed(stream, &expected.chunks(8).map(pack).collect::<Vec<_>>(), len)?;
        check(&bits, &expected)?;
        bits.fill(false)?;
        check(&bits, &vec![false; len])?;
        check(&BitArray::filled(stream, len, true)?, &vec![true; len])
    });
}

#[test]
fn of_the_threads_that_change_one_bit_just_one_sees_it_change() {
    at_each_size(|stream, len, rng| {
        let mut expected = bools(len, rng);
        let mut bits = BitArray::from_bools(stream, expected.clone())?;
        for value in [true, false] {
            let places: Vec<u32> = repeat_with(|| rng.u32(..len as u32)).take(len).collect();
            let (on_device, mut seen) = (stream.upload(&places)?, stream.alloc(len)?);
            let call = change_bits(bits.view_mut(), on_device.view(), value.into(), seen.view_mut());
            stream.launch(a_thread_each(len), call)?;
            for (&place, [before, after]) in places.iter().zip(seen.to_vec()?) {
                assert_eq!(after, u8::from(value));
                if before != after {
                    assert_ne!(std::mem::replace(&mut expected[place as usize], value), value, "bit {place}");
                }
            }
            assert!(places.iter().all(|&place| expected[place as usize] == value));
            assert_eq!(bits.to_vec()?, expected);
        }
        Ok(())
    });
}

#[test]
fn the_emulator_catches_a_spare_bit() -> Result<()> {
    let stream = Device::emulated(0).stream();
    let (mut bits, places, mut seen) = (BitArray::filled(&stream, 5, false)?, stream.upload(&[5])?, stream.alloc(1)?);
    let fault = stream.launch(a_thread_each(1), change_bits(bits.view_mut(), places.view(), 1, seen.view_mut()));
    assert!(fault.unwrap_err().to_string().contains("bit 5 is outside 0..5"));
    Ok(())
}

#[test]
fn bad_ranges_lengths_and_offsets_are_typed_errors() {
    on_each_device(1, |stream, _| {
        let mut vector = Vector::from_slice(stream, &[1, 2, 3, 4])?;
        vector.resize(3, 0)?;
        let bad_range = |start, end| Error::BadRange { start, end, len: 3 };
        assert_eq!(vector.range(..4).unwrap_err(), bad_range(0, 4));
        assert_eq!(vector.range_mut(4..).unwrap_err(), bad_range(4, 3));
        assert_eq!(vector.range(1..=usize::MAX).unwrap_err(), bad_range(1, usize::MAX));
        assert_eq!(
            vector.range((Bound::Excluded(usize::MAX), Bound::Unbounded)).unwrap_err(),
            bad_range(usize::MAX, 3)
        );
        assert!(vector.range(3..)?.is_empty());

        let mismatch = |what, expected, found| Error::LengthMismatch { what, expected, found };
        assert_eq!(vector.write(&[0; 4]), Err(mismatch("items", 3, 4)));
        assert_eq!(vector.read(&mut [0; 2]), Err(mismatch("items", 3, 2)));
        assert_eq!(vector.copy_from(stream.zeros(0)?.view()), Err(mismatch("items", 3, 0)));
        assert_eq!(BitArray::from_packed(stream, &[0], 9).unwrap_err(), mismatch("bytes of bits", 2, 1));

        let refusal = |offsets: &[u64]| Table::from_offsets(stream, offsets, &[1, 2, 3]).unwrap_err();
        assert_eq!(refusal(&[0, 2, 1, 3]), Error::BadOffsets { segment: 1, len: 3 });
        assert_eq!(refusal(&[0, u64::MAX]), Error::BadOffsets { segment: 0, len: 3 });
        assert_eq!(refusal(&[1, 3]), mismatch("values", 2, 3));
        assert_eq!(refusal(&[0, 1]), mismatch("values", 1, 3));
        assert_eq!(refusal(&[]), mismatch("or more offsets", 1, 0));
        let mut table = MirroredTable::<u8>::from_sizes(stream, [1, 2])?;
        assert_eq!(table.row(2).unwrap_err(), Error::RowOutOfRange { row: 2, rows: 2 });
        assert_eq!(table.row_mut(usize::MAX).unwrap_err(), Error::RowOutOfRange { row: usize::MAX, rows: 2 });
        assert_eq!(vector.to_vec()?, [1, 2, 3]);
        Ok(())
    });
}

#[test]
fn another_devices_container_and_too_little_memory_are_typed_errors() {
    on_each_device(1, |stream, _| {
        let other = Device::emulated(0).stream();
        let (mut vector, mut foreign) = (Vector::filled(stream, 2, u32::MAX)?, Vector::filled(&other, 2, 1)?);
        assert_eq!(vector.copy_from(foreign.view()), Err(OTHER_DEVICE));
        assert_eq!(fill(stream, foreign.view_mut(), 2), Err(OTHER_DEVICE));
        assert_eq!(Table::<u8>::from_device_sizes(stream, foreign.view()).unwrap_err(), OTHER_DEVICE);
        let (from, mut to) = (Table::from_sizes(stream, [1])?, Table::from_sizes(&other, [1])?);
        let chosen = BitArray::filled(stream, 1, true)?;
        let call = reverse_rows(from.view(), chosen.view(), to.view_mut());
        assert_eq!(stream.launch(a_thread_each(1), call), Err(RuntimeError::OtherDevice));

        stream.device().set_memory_budget(Some(1 << 26));
        assert!(is_out_of_memory(vector.resize(1 << 26, 0)) && is_out_of_memory(vector.resize(usize::MAX, 0)));
        assert!(is_out_of_memory(BitArray::filled(stream, usize::MAX, true)));
        assert!(is_out_of_memory(Table::<u8>::from_sizes(stream, [usize::MAX, 2])));
        assert!(is_out_of_memory(Table::<u8>::from_device_sizes(stream, vector.view())));
        vector.resize(3, 1)?;
        assert_eq!((vector.to_vec()?, foreign.to_vec()?), (vec![u32::MAX, u32::MAX, 1], vec![1, 1]));
        Ok(())
    });
}
