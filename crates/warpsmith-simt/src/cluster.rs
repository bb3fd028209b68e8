//! Clusters: from Hopper on, a few blocks can run side by side and reach each other's shared memory.
//!
//! `Launch::clusters_of` makes them. In any other launch, each block is a cluster of one.

#[cfg(target_arch = "nvptx64")]
use core::arch::asm;

use bytemuck::Pod;

use crate::Shared;
use crate::bounds::{Memory, check_index};
#[cfg(target_arch = "nvptx64")]
use crate::chip::is_from_hopper;
#[cfg(not(target_arch = "nvptx64"))]
use crate::emulator::{Access, current};

/// The most blocks in a cluster.
pub const MOST_BLOCKS: u32 = 8;

#[cfg(target_arch = "nvptx64")]
macro_rules! register {
    ($name:literal, $otherwise:literal) => {{
        let mut value = $otherwise;
        if is_from_hopper() {
            // SAFETY: it only reads a register.
            unsafe { asm!(concat!("mov.u32 {}, %", $name, ";"), out(reg32) value, options(pure, nomem, nostack)) };
        }
        value
    }};
}

/// This block's number in its cluster.
#[inline(always)]
pub fn rank() -> u32 {
    twin!(device => register!("cluster_ctarank", 0), host => current::place().rank)
}

/// The number of blocks in a cluster.
#[inline(always)]
pub fn blocks() -> u32 {
    twin!(device => register!("cluster_nctarank", 1), host => current::place().cluster_blocks)
}

/// Waits for every thread of the cluster, and orders their memory accesses.
///
/// One stands before the first access to another block's memory, since that block may not have started. Another stands
/// after the last, since it must not have ended.
#[inline(always)]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub fn sync() {
    twin! {
        device => match is_from_hopper() {
            // SAFETY: it only waits.
            true => unsafe { asm!("barrier.cluster.arrive; barrier.cluster.wait;", options(nostack)) },
            false => crate::thread::sync_threads(),
        },
        host => current::sync_cluster(),
    }
}

/// Where an address of this block's shared memory lies in the block of this rank.
#[cfg(target_arch = "nvptx64")]
#[inline(always)]
pub(crate) fn mapped(mut address: u32, rank: u32) -> u32 {
    if is_from_hopper() {
        // SAFETY: it only computes.
        unsafe {
            asm!("mapa.shared::cluster.u32 {0}, {0}, {1};", inout(reg32) address, in(reg32) rank, options(pure, nomem, nostack))
        };
    }
    address
}

/// An array in the shared memory of some block of the cluster.
#[derive(Clone, Copy, Debug)]
pub struct Distributed<T> {
    array: Shared<T>,
    rank: u32,
}

impl<T: Pod> Shared<T> {
    /// The same array in the block of this `rank`.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn in_block(self, rank: u32) -> Distributed<T> {
        check_index(Memory::Shared, rank as usize, blocks() as usize);
        Distributed { array: self.checked(), rank }
    }
}

impl<T: Pod> Distributed<T> {
    /// The item at `index`.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn load(self, index: usize) -> T {
        twin! {
            device => match is_from_hopper() {
                // SAFETY: the index and the rank are checked.
                true => unsafe { crate::access::load_cluster(mapped(self.array.address(index), self.rank), self.array.piece_bytes()) },
                false => self.array.load(index),
            },
            host => current::with_shared_of(self.rank, self.array.address(index), size_of::<T>(), Access::Read, |bytes| {
                bytemuck::pod_read_unaligned(bytes)
            }),
        }
    }

    /// Writes the item at `index`.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn store(self, index: usize, value: T) {
        twin! {
            device => match is_from_hopper() {
                // SAFETY: the index and the rank are checked.
                true => unsafe { crate::access::store_cluster(mapped(self.array.address(index), self.rank), self.array.piece_bytes(), value) },
                false => self.array.store(index, value),
            },
            host => current::with_shared_of(self.rank, self.array.address(index), size_of::<T>(), Access::Write, |bytes| {
                bytes.copy_from_slice(bytemuck::bytes_of(&value));
            }),
        }
    }
}

impl Distributed<u32> {
    /// Adds to the item at `index`, wrapping, and gives what was there.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn atomic_add(self, index: usize, value: u32) -> u32 {
        twin! {
            device => if is_from_hopper() {
                let address = mapped(self.array.address(index), self.rank);
                let old;
                // SAFETY: the index and the rank are checked.
                unsafe { asm!("atom.relaxed.cluster.shared::cluster.add.u32 {}, [{}], {};", out(reg32) old, in(reg32) address, in(reg32) value, options(nostack)) };
                old
            } else {
                self.array.atomic_add(index, value)
            },
            host => current::with_shared_of(self.rank, self.array.address(index), 4, Access::Atomic, |bytes| {
                let old: u32 = bytemuck::pod_read_unaligned(bytes);
                bytes.copy_from_slice(&old.wrapping_add(value).to_ne_bytes());
                old
            }),
        }
    }
}
