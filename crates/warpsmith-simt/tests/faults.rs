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
        order.store(1, junk);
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
