//! Where a thread is in its block and grid, and the block's barrier.

use bytemuck::Pod;

use crate::SliceMut;
#[cfg(not(target_arch = "nvptx64"))]
use crate::emulator::current;
#[cfg(target_arch = "nvptx64")]
use crate::nvvm;

macro_rules! coordinates {
    ($($doc:literal $x:ident $y:ident $z:ident = |$place:ident| $host:expr;)+) => {$(
        coordinates!(@ $doc ", along x." $x |$place| $host[0]);
        coordinates!(@ $doc ", along y." $y |$place| $host[1]);
        coordinates!(@ $doc ", along z." $z |$place| $host[2]);
    )+};
    (@ $doc:literal $axis:literal $name:ident |$place:ident| $host:expr) => {
        #[doc = concat!($doc, $axis)]
        #[inline(always)]
        pub fn $name() -> u32 {
            twin! {
                device => nvvm::$name(),
                host => {
                    let $place = current::place();
                    $host
                },
            }
        }
    };
}

coordinates! {
    "This thread's index in its block" thread_idx_x thread_idx_y thread_idx_z = |place| place.thread;
    "The number of threads in a block" block_dim_x block_dim_y block_dim_z = |place| place.grid.threads;
    "This block's index in the grid" block_idx_x block_idx_y block_idx_z = |place| place.block;
    "The number of blocks in the grid" grid_dim_x grid_dim_y grid_dim_z = |place| place.grid.blocks;
}

/// This thread's index in its block, counting along x first. Warps are formed in this order.
#[inline(always)]
pub fn index_in_block() -> u32 {
    below::<1024>(thread_idx_x() + block_dim_x() * (thread_idx_y() + block_dim_y() * thread_idx_z()))
}

/// The number of threads in a block, in all its dimensions.
#[inline(always)]
pub fn block_threads() -> u32 {
    below::<1025>(block_dim_x() * block_dim_y() * block_dim_z())
}

/// Tells the optimiser of the hardware's limit, so that it can drop checks of bounds.
#[inline(always)]
fn below<const LIMIT: u32>(threads: u32) -> u32 {
    // SAFETY: no GPU has blocks of more than 1024 threads.
    #[cfg(target_arch = "nvptx64")]
    unsafe {
        core::hint::assert_unchecked(threads < LIMIT);
    }
    threads
}

/// This thread's x and y in the whole grid.
#[inline(always)]
pub fn index_2d() -> [usize; 2] {
    [index_1d(), block_idx_y() as usize * block_dim_y() as usize + thread_idx_y() as usize]
}

/// This thread's x, y and z in the whole grid.
#[inline(always)]
pub fn index_3d() -> [usize; 3] {
    let [x, y] = index_2d();
    [x, y, block_idx_z() as usize * block_dim_z() as usize + thread_idx_z() as usize]
}

/// This thread's index in the whole grid, along x. Blocks start in no promised order.
#[inline(always)]
pub fn index_1d() -> usize {
    block_idx_x() as usize * block_dim_x() as usize + thread_idx_x() as usize
}

/// The number of threads in the whole grid, along x.
#[inline(always)]
pub fn num_threads_1d() -> usize {
    grid_dim_x() as usize * block_dim_x() as usize
}

/// Visits this thread's share of the indices below `len`, whatever the grid's size.
#[inline(always)]
pub fn for_each_index(len: usize, mut visit: impl FnMut(usize)) {
    let mut index = index_1d();
    while index < len {
        visit(index);
        index += num_threads_1d();
    }
}

/// Visits this thread's share of the indices below `len`, when its block of `THREADS` alone takes them all.
///
/// The size is a constant so that neighbouring turns share their address arithmetic.
#[inline(always)]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub fn for_each_in_block<const THREADS: u32>(len: usize, visit: impl FnMut(usize)) {
    in_turns::<THREADS, ()>(len, (), visit, |_, ()| {});
}

/// Fills `output` with the item that is given for each index, when this thread's block of `THREADS` alone takes them all.
///
/// Views may overlap, so no load is moved above a store. This works out several items before it stores any, and so is
/// faster than a store in [`for_each_in_block`].
#[inline(always)]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub fn fill_in_block<const THREADS: u32, T: Pod>(output: SliceMut<T>, item: impl FnMut(usize) -> T) {
    in_turns::<THREADS, T>(output.len(), T::zeroed(), item, |index, item| output.store(index, item));
}

/// Takes several turns at a time, so that their loads overlap.
#[inline(always)]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
fn in_turns<const THREADS: u32, T: Copy>(
    len: usize,
    blank: T,
    mut begin: impl FnMut(usize) -> T,
    mut finish: impl FnMut(usize, T),
) {
    const TURNS: usize = 4;
    assert!(block_threads() == THREADS, "the block has another number of threads");
    let (mut index, step) = (index_in_block() as usize, THREADS as usize);
    while index < len.saturating_sub((TURNS - 1) * step) {
        let mut begun = [blank; TURNS];
        crate::unrolled::<TURNS>(|turn| {
            // SAFETY: the last of these indices is below `len`. Told so, the compiler drops checks against it.
            unsafe { core::hint::assert_unchecked(index + turn * step < len) };
            begun[turn] = begin(index + turn * step);
        });
        crate::unrolled::<TURNS>(|turn| finish(index + turn * step, begun[turn]));
        index += TURNS * step;
    }
    while index < len {
        finish(index, begin(index));
        index += step;
    }
}

/// Waits for the whole block, and orders its memory accesses. Every thread of the block must reach this same call.
#[inline(always)]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub fn sync_threads() {
    twin!(device => nvvm::sync_block(0), host => current::sync_block())
}

/// Orders this thread's earlier memory accesses before its later ones, as every block sees them.
///
/// To hand data to another block: write it, fence, and post a signal; the other sees the signal, fences, and reads.
#[inline(always)]
pub fn fence() {
    twin! {
        // SAFETY: a fence has no operands.
        device => unsafe { core::arch::asm!("fence.acq_rel.gpu;", options(nostack)) },
        host => {
            current::release();
            current::give_way();
            current::acquire();
        },
    }
}

/// Steps aside for about this long, as a thread that polls should. Kernels must not count on the time.
#[inline(always)]
pub fn sleep(_nanoseconds: u32) {
    twin! {
        // SAFETY: it only waits.
        device => unsafe { core::arch::asm!("nanosleep.u32 {};", in(reg32) _nanoseconds, options(nostack)) },
        host => current::give_way(),
    }
}
