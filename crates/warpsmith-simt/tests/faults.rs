//! Deliberately wrong kernels, and what the emulator says of each.

use warpsmith_simt::emulator::{self, Fault, FaultKind, Shape};
use warpsmith_simt::{Call, SharedMemory, SliceMut, kernel, module, thread, warp};

module!("");

const SHAPE: Shape = Shape { blocks: 3, threads: 64, shared_bytes: 256 };

/// The fault under each of several seeds: none of these mistakes may depend on a lucky order.
fn faults<C: Call>(call: impl Fn() -> C) -> impl Iterator<Item = Fault> {
    (0..8).map(move |seed| emulator::run(call(), SHAPE, seed).expect_err("the kernel is wrong"))
}

kernel! {
    fn unguarded(output: SliceMut<u32>) [max_threads = 64] {
        output.store(thread::index_1d(), 1);
    }
}

#[test]
fn global_access_out_of_bounds_names_kernel_and_thread() {
    let mut output = [0; 191];
    let view = SliceMut::of(&mut output);
    for fault in faults(|| unguarded(view)) {
        assert_eq!((fault.kernel, fault.block, fault.thread), ("unguarded", 2, 63));
        assert!(matches!(fault.kind, FaultKind::OutOfBounds { memory: "global", index: 191, len: 191, .. }));
        assert!(fault.to_string().contains("faults.rs"), "{fault}");
    }
}

kernel! {
    fn fill_shared(len: u32, shift: u32) [max_threads = 64] {
        SharedMemory::start().take::<u32>(len as usize).store((thread::thread_idx_x() + shift) as usize, 1);
    }
}

#[test]
fn shared_access_out_of_bounds() {
    for fault in faults(|| fill_shared(63, 0)) {
        assert!(matches!(fault.kind, FaultKind::OutOfBounds { memory: "shared", index: 63, .. }), "{fault}");
    }
    for fault in faults(|| fill_shared(65, 1)) {
        assert!(matches!(fault.kind, FaultKind::SharedMemoryTooSmall { used: 260, asked: 256, .. }), "{fault}");
    }
}

kernel! {
    fn early_return() [max_threads = 64] {
        if thread::thread_idx_x() != 40 {
            thread::sync_threads();
        }
    }
}

kernel! {
    #[allow(clippy::if_same_then_else)]
    fn two_barriers() [max_threads = 64] {
        if warp::warp_id() == 0 { thread::sync_threads() } else { thread::sync_threads() }
    }
}

#[test]
fn barrier_that_not_all_threads_reach() {
    for fault in faults(early_return) {
        assert_eq!(fault.thread, 40);
        assert!(matches!(fault.kind, FaultKind::Divergence { operation: "barrier", .. }), "{fault}");
    }
    for fault in faults(two_barriers) {
        assert!(fault.to_string().contains("it waits at the barrier at"), "{fault}");
    }
}

kernel! {
    fn partial_shuffle() [max_threads = 64] {
        if thread::thread_idx_x() != 37 {
            warp::shuffle_down(1u32, 1);
        }
        thread::sync_threads();
    }
}

#[test]
fn shuffle_that_not_all_lanes_reach() {
    for fault in faults(partial_shuffle) {
        assert_eq!(fault.thread, 37);
        assert!(matches!(fault.kind, FaultKind::Divergence { operation: "shuffle", .. }), "{fault}");
    }
}

const NOTHING: u32 = 0;
const SHUFFLE: u32 = 1;
const WARP_BARRIER: u32 = 2;
const BLOCK_BARRIER: u32 = 3;

kernel! {
    /// Each thread reads the item of the thread whose index differs by `flip`, then writes its own again.
    fn swap(flip: u32, before_read: u32, after_read: u32) [max_threads = 64] {
        let wait = |how| match how {
            SHUFFLE => drop(warp::shuffle_xor(0u32, 1)),
            WARP_BARRIER => warp::sync_warp(),
            BLOCK_BARRIER => thread::sync_threads(),
            _ => {}
        };
        let (items, own) = (SharedMemory::start().take::<u32>(64), thread::thread_idx_x());
        items.store(own as usize, own);
        wait(before_read);
        let other = items.load((own ^ flip) as usize);
        wait(after_read);
        items.store(own as usize, other);
    }
}

#[test]
fn shared_memory_race() {
    let wrong = [
        (1, NOTHING, BLOCK_BARRIER),
        (1, BLOCK_BARRIER, NOTHING),
        (1, SHUFFLE, SHUFFLE),
        (32, WARP_BARRIER, BLOCK_BARRIER),
        (32, BLOCK_BARRIER, WARP_BARRIER),
    ];
    for (flip, before, after) in wrong {
        for fault in faults(|| swap(flip, before, after)) {
            assert!(matches!(fault.kind, FaultKind::Race { other, .. } if other == fault.thread ^ flip), "{fault}");
        }
    }
    assert_eq!(emulator::run(swap(1, WARP_BARRIER, WARP_BARRIER), SHAPE, 0), Ok(()));
    assert_eq!(emulator::run(swap(32, BLOCK_BARRIER, BLOCK_BARRIER), SHAPE, 0), Ok(()));
}

kernel! {
    /// Waits for the block before this one, which need not have started.
    fn chain(done: SliceMut<u32>) [max_threads = 1] {
        let block = thread::block_idx_x() as usize;
        while block > 0 && done.load_acquire(block - 1) == 0 {}
        done.store_release(block, 1);
    }
}

#[test]
fn deadlock_when_a_block_waits_for_one_that_has_not_started() {
    let run = |blocks| {
        let mut done = vec![0; blocks as usize];
        emulator::run(chain(SliceMut::of(&mut done)), Shape { blocks, threads: 1, shared_bytes: 0 }, 1)
    };
    assert_eq!(run(4), Ok(()), "these all run at once");
    let fault = run(64).expect_err("only a few of these run at once");
    assert_eq!((fault.kernel, fault.kind), ("chain", FaultKind::Deadlock));
}

kernel! {
    fn asserting() [max_threads = 64] {
        assert!(thread::index_1d() != 70, "seventy");
    }
}

#[test]
fn panic_names_its_thread() {
    let fault = emulator::run(asserting(), SHAPE, 0).expect_err("one thread panics");
    assert_eq!((fault.block, fault.thread, fault.kind), (1, 6, FaultKind::Panic { message: "seventy".into() }));
}

kernel! {
    fn take_tickets(order: SliceMut<u32>) [max_threads = 64] {
        let junk = SharedMemory::start().take::<u32>(1).load(0);
        order.store(2 + order.atomic_add(0, 1) as usize, thread::index_1d() as u32);
        if thread::index_1d() == 0 {
            order.store(1, junk);
        }
    }
}

#[test]
fn seed_decides_the_order_of_threads_and_the_junk() {
    let order = |seed| {
        let mut order = vec![0; 2 + 192];
        emulator::run(take_tickets(SliceMut::of(&mut order)), SHAPE, seed).unwrap();
        order
    };
    assert_eq!(order(1), order(1));
    assert_ne!(order(1)[1], order(2)[1]);
    assert_ne!(order(1)[2..], order(2)[2..]);
}

const PLAIN_COUNT: u32 = 0;
const ATOMIC_COUNT: u32 = 1;
const ONE_FLAG: u32 = 2;
const OWN_BYTES: u32 = 3;
const NEIGHBOURS_ITEM: u32 = 4;
const NEIGHBOURS_ITEM_AFTER_BARRIER: u32 = 5;
const OTHER_BLOCKS_ITEM_AFTER_BARRIER: u32 = 6;
const BYTE_OF_NEIGHBOURS_ITEM: u32 = 7;

kernel! {
    fn share(way: u32, items: SliceMut<u32>) [max_threads = 64] {
        let own = thread::index_1d();
        match way {
            PLAIN_COUNT => items.store(own % 4, items.load(own % 4) + 1),
            ATOMIC_COUNT => _ = items.atomic_add(own % 4, 1),
            ONE_FLAG => items.store(0, 1),
            OWN_BYTES => items.cast::<u8>().store(own, 1),
            _ => items.store(own, 1),
        }
        if matches!(way, NEIGHBOURS_ITEM_AFTER_BARRIER | OTHER_BLOCKS_ITEM_AFTER_BARRIER) {
            thread::sync_threads();
        }
        match way {
            NEIGHBOURS_ITEM | NEIGHBOURS_ITEM_AFTER_BARRIER => _ = items.read_only().load(own ^ 1),
            OTHER_BLOCKS_ITEM_AFTER_BARRIER => _ = items.load((own + 64) % 192),
            BYTE_OF_NEIGHBOURS_ITEM => _ = items.cast::<u8>().load(4 * (own ^ 1) + 3),
            _ => {}
        }
    }

    /// The first block hands an item to the second.
    fn hand_over(releases: u32, acquires: u32, items: SliceMut<u32>) [max_threads = 1] {
        if thread::block_idx_x() == 0 {
            items.store(1, 7);
            if releases == 1 { items.store_release(0, 1) } else { items.store_relaxed(0, 1) }
        } else {
            while if acquires == 1 { items.load_acquire(0) } else { items.load_relaxed(0) } == 0 {}
            assert_eq!(items.load(1), 7);
        }
    }
}

#[test]
fn global_memory_race() {
    let races = |outcome: Result<(), Fault>| match outcome {
        Err(Fault { kind: FaultKind::GlobalRace { site, .. }, .. }) => site.file().ends_with("faults.rs"),
        outcome => outcome.map(|()| false).unwrap(),
    };
    for seed in 0..8 {
        for way in 0..8 {
            let is_wrong = matches!(
                way,
                PLAIN_COUNT | NEIGHBOURS_ITEM | OTHER_BLOCKS_ITEM_AFTER_BARRIER | BYTE_OF_NEIGHBOURS_ITEM
            );
            assert_eq!(
                races(emulator::run(share(way, SliceMut::of(&mut [0; 192])), SHAPE, seed)),
                is_wrong,
                "way {way}"
            );
        }
        for (releases, acquires) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
            let shape = Shape { blocks: 2, threads: 1, shared_bytes: 0 };
            assert_eq!(
                races(emulator::run(hand_over(releases, acquires, SliceMut::of(&mut [0; 192])), shape, seed)),
                releases & acquires == 0
            );
        }
    }
}

#[test]
fn a_view_of_another_device_is_refused() {
    let mut items = [0; 192];
    let view = SliceMut::of(&mut items);
    let on_a_gpu = emulator::foreign::Foreign::new(view.address(), 4 * view.len());
    assert_eq!(emulator::run(unguarded(view), SHAPE, 0).unwrap_err().kind, FaultKind::NotHostMemory);
    drop(on_a_gpu);
    assert_eq!(emulator::run(unguarded(view), SHAPE, 0), Ok(()));
}

kernel! {
    fn hoard<const BYTES: usize>() [max_threads = 1, instances = [<500_000>, <9_000_000>]] {
        std::hint::black_box(&mut [0u8; BYTES]);
    }
}

#[cfg(unix)]
#[test]
fn a_local_array_fits_if_it_would_on_a_gpu_and_is_named_if_not() {
    let shape = Shape { blocks: 1, threads: 1, shared_bytes: 0 };
    assert_eq!(emulator::run(hoard::<500_000>(), shape, 0), Ok(()));
    if std::env::var_os("WARPSMITH_TEST_CHILD").is_some() {
        emulator::run(hoard::<9_000_000>(), shape, 0).unwrap();
    }
    let mut child = std::process::Command::new(std::env::current_exe().unwrap());
    let output = child.arg("a_local_array").env("WARPSMITH_TEST_CHILD", "1").output().unwrap();
    assert!(
        String::from_utf8_lossy(&output.stderr).contains("the kernel `hoard_9_000_000` has overflowed its stack"),
        "{output:?}"
    );
}
