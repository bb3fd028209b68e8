//! The runtime's promises, on each driver at hand.

use warpsmith_kernels_selftest::{THREADS, add};
use warpsmith_runtime::{Arena, Device, Error, Launch};
use warpsmith_tests::devices;

#[test]
fn items_survive_the_round_trip_at_any_size() {
    // The largest takes several turns of the pinned staging.
    for (device, len) in
        devices(0).into_iter().flat_map(|device| [0, 1, 255, 262_144, 900_001].map(|len| (device.clone(), len)))
    {
        let (stream, items) = (device.stream(), (0..len).map(|n: u32| n.wrapping_mul(0x9E37_79B9)).collect::<Vec<_>>());
        let (uploaded, mut copied) = (stream.upload(&items).unwrap(), stream.zeros::<u32>(items.len()).unwrap());
        assert!(copied.to_vec().unwrap().iter().all(|&item| item == 0));
        stream.copy(uploaded.view(), copied.view_mut()).unwrap();
        assert!(copied.to_vec().unwrap() == items, "{device:?}, {len} items");
    }
}

#[test]
fn a_resident_launch_covers_sizes_either_side_of_a_warp_and_a_block() {
    for device in devices(1) {
        for len in [0, 1, 31, 32, 33, 255, 256, 257, 5000] {
            let stream = device.stream();
            let (input, mut output) =
                (stream.upload(&(0..len).collect::<Vec<u32>>()).unwrap(), stream.alloc(len as usize).unwrap());
            stream.launch(Launch::resident(len as usize, THREADS), add(input.view(), 7, output.view_mut())).unwrap();
            assert_eq!(output.to_vec().unwrap(), (7..len + 7).collect::<Vec<_>>());
        }
    }
}

#[test]
fn work_that_moves_between_streams_stays_in_order() {
    for device in devices(2) {
        let len = if device.info().name == "emulator" { 1000 } else { 1 << 24 };
        let start = device.stream().record().unwrap();
        let mut items = device.stream().zeros::<u32>(len).unwrap();
        // Each round's input is dropped while its kernel may still run, and its memory is reused on another stream.
        for stream in device.streams().collect::<Vec<_>>().iter().cycle().take(10) {
            let mut next = stream.alloc(len).unwrap();
            stream.launch(Launch::resident(len, THREADS), add(items.view(), 1, next.view_mut())).unwrap();
            items = next;
        }
        assert!(device.stream().download(items.view()).unwrap().iter().all(|&item| item == 10));
        let end = device.stream().record().unwrap();
        device.streams().try_for_each(|stream| stream.wait(&end).and_then(|()| stream.synchronize())).unwrap();
        assert!(!end.since(&start).unwrap().is_zero());
        assert_eq!(device.memory_stats().driver_allocations, 2);
    }
}

#[test]
fn the_pool_reuses_counts_and_hands_back() {
    for device in devices(3) {
        let stream = device.stream();
        let (first, second) = (stream.alloc::<u8>(1000).unwrap(), stream.alloc::<u64>(512).unwrap());
        drop(first);
        let third = stream.alloc::<u8>(900).unwrap();
        drop(second);
        let stats = device.memory_stats();
        assert_eq!((stats.in_use, stats.peak, stats.reserved), (1024, 5120, 5120));
        assert_eq!((stats.allocations, stats.driver_allocations), (3, 2));
        device.trim_memory().unwrap();
        assert_eq!(device.memory_stats().reserved, 1024);
        assert_eq!(third.view().address() % 256, 0);
    }
}

#[test]
fn running_out_says_how_much_and_leaves_the_device_usable() {
    for device in devices(4) {
        let stream = device.stream();
        for len in [device.info().memory_bytes, usize::MAX] {
            let error = stream.alloc::<u64>(len).unwrap_err();
            assert!(
                matches!(error, Error::OutOfMemory { asked, free } if asked == 8 * len as u128 && free > 0),
                "{error}"
            );
        }
        device.set_memory_budget(Some(4096));
        let held = stream.alloc::<u8>(3072).unwrap();
        assert_eq!(stream.alloc::<u8>(2048).unwrap_err(), Error::OutOfMemory { asked: 2048, free: 1024 });
        // What is only kept for reuse is handed back before a request is refused.
        drop(held);
        assert_eq!(stream.upload(&[5u8; 2048]).unwrap().to_vec().unwrap(), [5; 2048]);
    }
}

#[test]
fn the_arena_is_an_aligned_stack_that_refuses_to_overflow() {
    for device in devices(5) {
        let stream = device.stream();
        let mut arena = stream.arena(Arena::bytes::<u32>(3) + Arena::bytes::<u32>(100)).unwrap();
        let mut frame = arena.frame();
        let kept = frame.take::<u32>(3).unwrap();
        stream.write(&[1, 2, 3], kept).unwrap();
        let released = frame.frame().take::<u32>(100).unwrap().address();
        assert_eq!(released, kept.address() + 256);
        assert_eq!(frame.take::<u32>(129).unwrap_err(), Error::ScratchOverflow { asked: 516, free: 512 });
        let reused = frame.take::<u32>(3).unwrap();
        assert_eq!(reused.address(), released);
        stream.launch(Launch::exact(1, 32), add(kept.read_only(), 1, reused)).unwrap();
        assert_eq!(stream.download(reused.read_only()).unwrap(), [2, 3, 4]);
    }
}

#[test]
fn misuse_is_a_typed_error() {
    for device in devices(6) {
        let (stream, other) = (device.stream(), Device::emulated(0).stream());
        let (input, foreign) = (stream.zeros::<u32>(4).unwrap(), other.zeros::<u32>(4).unwrap());
        let mut output = stream.zeros::<u32>(4).unwrap();
        assert_eq!(stream.write(&[1, 2], output.view_mut()), Err(Error::LengthMismatch { from: 2, to: 4 }));
        assert_eq!(
            stream.launch(Launch::exact(1, 32), add(foreign.view(), 1, output.view_mut())),
            Err(Error::OtherDevice)
        );
        assert_eq!(stream.wait(&other.record().unwrap()), Err(Error::OtherDevice));
        for launch in
            [Launch::exact(1, THREADS + 1), Launch::exact(1 << 31, 32), Launch::exact(1, 32).shared_bytes(1 << 20)]
        {
            let error = stream.launch(launch, add(input.view(), 1, output.view_mut())).unwrap_err();
            assert!(matches!(error, Error::LaunchShape { kernel: "add", .. }), "{error}");
        }
        assert_eq!(output.to_vec().unwrap(), [0; 4]);
    }
}

#[test]
fn a_copy_between_views_that_overlap_in_part_is_refused() {
    for device in devices(6) {
        let stream = device.stream();
        let mut items = stream.upload(&[1u32, 2, 3, 4]).unwrap();
        let all = items.view_mut();
        let copy = |from, to| stream.copy(all.range(from).read_only(), all.range(to));
        assert_eq!([copy(0..2, 1..3), copy(1..3, 0..2)], [Err(Error::Overlap), Err(Error::Overlap)]);
        assert_eq!([copy(0..4, 0..4), copy(0..2, 2..4)], [Ok(()), Ok(())]);
        assert_eq!(items.to_vec().unwrap(), [1, 2, 1, 2]);
    }
}

#[test]
fn the_emulator_gives_junk_and_reports_faults_through_the_runtime() {
    let stream = Device::emulated(7).stream();
    drop(stream.zeros::<u32>(64).unwrap());
    let (input, mut output) = (stream.alloc::<u32>(64).unwrap(), stream.alloc(63).unwrap());
    assert!(input.to_vec().unwrap().iter().all(|&item| item != 0));
    let error = stream.launch(Launch::exact(1, 64), add(input.view(), 1, output.view_mut())).unwrap_err();
    assert!(error.to_string().starts_with("kernel `add`, block 0, thread 63: index 63 is out of bounds"), "{error}");
}
