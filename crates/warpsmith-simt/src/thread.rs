//! Where a thread is in its block and grid, and the block's barrier.

#[cfg(not(target_arch = "nvptx64"))]
use crate::emulator::current;
#[cfg(target_arch = "nvptx64")]
use crate::nvvm;

/// This thread's index in its block.
#[inline(always)]
pub fn thread_idx_x() -> u32 {
    twin!(device => nvvm::thread_index(), host => current::place().thread)
}

/// The number of threads in a block.
#[inline(always)]
pub fn block_dim_x() -> u32 {
    twin!(device => nvvm::block_size(), host => current::place().shape.threads)
}

/// This block's index in the grid. Blocks start in no promised order.
#[inline(always)]
pub fn block_idx_x() -> u32 {
    twin!(device => nvvm::block_index(), host => current::place().block)
}

/// The number of blocks in the grid.
#[inline(always)]
pub fn grid_dim_x() -> u32 {
    twin!(device => nvvm::grid_size(), host => current::place().shape.blocks)
}

/// This thread's index in the whole grid.
#[inline(always)]
pub fn index_1d() -> usize {
    block_idx_x() as usize * block_dim_x() as usize + thread_idx_x() as usize
}

/// The number of threads in the whole grid.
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
        host => current::give_way(),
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
