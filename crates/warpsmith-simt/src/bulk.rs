//! Bulk copies between main and shared memory. One thread starts a copy, and from Hopper on the copy engine does it.
//!
//! Before Hopper the thread copies it all by itself, which is right but slow.

#[cfg(target_arch = "nvptx64")]
use core::arch::asm;

use bytemuck::{Pod, Zeroable};

use crate::bounds::{Memory, check_range};
#[cfg(target_arch = "nvptx64")]
use crate::chip::is_from_hopper;
#[cfg(not(target_arch = "nvptx64"))]
use crate::emulator::current;
use crate::{Barrier, Shared, Slice, SliceMut};

/// What a bulk copy moves at a time.
#[repr(C, align(16))]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(crate) struct Unit(pub [u32; 4]);

impl<T: Pod> Shared<T> {
    /// The bytes of a copy between the start of this array and `items`.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    fn bulk_bytes(self, items: Slice<T>) -> u32 {
        check_range(Memory::Shared, &(0..items.len()), self.len());
        let bytes = (items.len() * size_of::<T>()) as u32;
        assert!(
            (bytes | self.start() | items.address() as u32).is_multiple_of(16) || bytes == 0,
            "a bulk copy moves aligned units of 16 bytes"
        );
        bytes
    }

    /// Starts to copy `items` to the start of the array. Their bytes count as come at `barrier`, so some thread
    /// [expects](Barrier::arrive_expecting) them there, and whoever reads them [waits](Barrier::wait) first.
    ///
    /// # Panics
    /// Unless both places and the length are multiples of 16 bytes.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn start_load(self, items: Slice<T>, barrier: Barrier) {
        let bytes = self.bulk_bytes(items);
        if bytes == 0 {
            return;
        }
        let (from, to) = (items.cast::<Unit>(), self.cast::<Unit>());
        twin! {
            device => if is_from_hopper() {
                // SAFETY: both ranges are checked.
                unsafe {
                    asm!(
                        "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [{}], [{}], {}, [{}];",
                        in(reg32) self.start(), in(reg64) items.address(), in(reg32) bytes, in(reg32) barrier.address(), options(nostack)
                    )
                }
            } else {
                (0..from.len()).for_each(|unit| to.store(unit, from.load(unit)));
                barrier.count(bytes.into());
            },
            host => {
                let mut units = Vec::with_capacity(from.len());
                for unit in 0..from.len() {
                    units.push(from.load(unit));
                }
                current::deliver(crate::cluster::rank(), to.start(), bytemuck::cast_slice(&units), barrier.address());
            },
        }
    }

    /// Starts to copy the start of the array to all of `items`. A barrier stands between other threads' writes and this. The
    /// array must then stay as it is until this thread has called [`finish_stores`].
    ///
    /// # Panics
    /// Unless both places and the length are multiples of 16 bytes.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn start_store(self, items: SliceMut<T>) {
        let bytes = self.bulk_bytes(items.read_only());
        if bytes == 0 {
            return;
        }
        let (from, to) = (self.cast::<Unit>(), items.cast::<Unit>());
        twin! {
            device => if is_from_hopper() {
                // SAFETY: both ranges are checked.
                unsafe {
                    asm!(
                        "fence.proxy.async.shared::cta;",
                        "cp.async.bulk.global.shared::cta.bulk_group [{}], [{}], {};",
                        "cp.async.bulk.commit_group;",
                        in(reg64) items.address(), in(reg32) self.start(), in(reg32) bytes, options(nostack)
                    )
                }
            } else {
                (0..to.len()).for_each(|unit| to.store(unit, from.load(unit)));
            },
            host => for (unit, own) in current::start_store(from.start(), bytes).chunks(size_of::<Unit>()).enumerate() {
                to.store(unit, bytemuck::pod_read_unaligned(own));
            },
        }
    }
}

/// Waits until this thread's bulk stores have read their arrays. It comes before the thread ends. What they write is there for
/// later launches.
#[inline(always)]
pub fn finish_stores() {
    twin! {
        device => if is_from_hopper() {
            // SAFETY: it only waits.
            unsafe { asm!("cp.async.bulk.wait_group.read 0;", options(nostack)) }
        },
        host => current::finish_stores(),
    }
}

impl<T: Pod> Slice<'_, T> {
    /// Has the copy engine bring these items into the device's cache. Before Hopper it does nothing.
    #[inline(always)]
    pub fn start_prefetch(self) {
        #[cfg(target_arch = "nvptx64")]
        if is_from_hopper() {
            let skipped = self.address().wrapping_neg() % 16;
            let bytes = ((self.len() * size_of::<T>()).min(1 << 20) as u32).saturating_sub(skipped as u32) / 16 * 16;
            if bytes > 0 {
                // SAFETY: it changes no value, and the bytes lie within the view.
                unsafe {
                    asm!("cp.async.bulk.prefetch.L2.global [{}], {};", in(reg64) self.address() + skipped, in(reg32) bytes, options(nostack))
                };
            }
        }
    }
}
