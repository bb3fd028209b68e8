//! Barriers in shared memory, at which threads and copies arrive without waiting. They are PTX's `mbarrier`.

#[cfg(target_arch = "nvptx64")]
use core::arch::asm;

use crate::bounds::{Memory, check_index};
#[cfg(target_arch = "nvptx64")]
use crate::chip::is_from_hopper;
#[cfg(not(target_arch = "nvptx64"))]
use crate::emulator::current;
use crate::{InShared, Shared, SharedMemory, cluster, thread};

/// Before Hopper, a barrier is a word that counts. An arrival is worth this many bytes, and the word's highest bits say how
/// many arrivals end a phase.
#[cfg(target_arch = "nvptx64")]
const ARRIVAL: u64 = 1 << 21;
#[cfg(target_arch = "nvptx64")]
const COUNT_BITS: u32 = 50;

/// `N` barriers. Declare them among a kernel's shared memory, and [`init`](Self::init) them first.
#[derive(Clone, Copy, Debug)]
pub struct Barriers<const N: usize>(Shared<u64>);

impl<const N: usize> InShared for Barriers<N> {
    type Handle = Self;
    const BYTES: u32 = SharedMemory::bytes::<u64>(N) as u32;

    #[inline(always)]
    fn take(memory: &mut SharedMemory) -> Self {
        Self(memory.take(N).checked())
    }
}

impl<const N: usize> Barriers<N> {
    /// Has each phase of each barrier end with so many arrivals. Every thread of the cluster calls it, and it is a barrier.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn init(self, arrivals: u32) {
        assert!((1..=1024 * cluster::MOST_BLOCKS).contains(&arrivals), "a phase ends with 1 to 8192 arrivals");
        for index in (0..N).filter(|_| thread::index_in_block() == 0) {
            twin! {
                device => match is_from_hopper() {
                    // SAFETY: the word is in shared memory.
                    true => unsafe {
                        asm!("mbarrier.init.shared::cta.b64 [{}], {};", "fence.proxy.async.shared::cta;", in(reg32) self.0.address(index), in(reg32) arrivals, options(nostack))
                    },
                    false => self.0.store(index, u64::from(arrivals) << COUNT_BITS),
                },
                host => current::init_barrier(self.0.address(index), arrivals),
            }
        }
        if cluster::blocks() > 1 { cluster::sync() } else { thread::sync_threads() }
    }

    /// One of them.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn get(self, index: usize) -> Barrier {
        check_index(Memory::Shared, index, N);
        Barrier(self.0.range(index..index + 1))
    }
}

/// A phase of a barrier ends when all its arrivals have come, and all the bytes that they expect. The next then begins.
///
/// What a thread did before it arrived, and what a copy wrote, is ordered before what follows a wait for that phase.
#[derive(Clone, Copy, Debug)]
pub struct Barrier(Shared<u64>);

impl Barrier {
    /// The most bytes that one phase can expect.
    pub const MOST_BYTES: u32 = (1 << 20) - 1;

    #[inline(always)]
    pub(crate) fn address(self) -> u32 {
        self.0.address(0)
    }

    #[cfg(target_arch = "nvptx64")]
    #[inline(always)]
    pub(crate) fn count(self, amount: u64) {
        // SAFETY: a fence has no operands.
        unsafe { asm!("fence.acq_rel.cta;", options(nostack)) };
        self.0.atomic_add(0, amount);
    }

    /// Counts this thread as arrived.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn arrive(self) {
        twin! {
            device => match is_from_hopper() {
                // SAFETY: the word is in shared memory.
                true => unsafe { asm!("mbarrier.arrive.shared::cta.b64 _, [{}];", in(reg32) self.address(), options(nostack)) },
                false => self.count(ARRIVAL),
            },
            host => current::arrive(cluster::rank(), self.address(), 0),
        }
    }

    /// Arrives, and has the phase go on until copies of so many `bytes` have come.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn arrive_expecting(self, bytes: u32) {
        assert!(bytes <= Self::MOST_BYTES, "a phase expects less than 1 MiB");
        twin! {
            device => match is_from_hopper() {
                // SAFETY: the word is in shared memory.
                true => unsafe {
                    asm!("mbarrier.arrive.expect_tx.shared::cta.b64 _, [{}], {};", in(reg32) self.address(), in(reg32) bytes, options(nostack))
                },
                false => self.count(ARRIVAL - u64::from(bytes)),
            },
            host => current::arrive(cluster::rank(), self.address(), bytes),
        }
    }

    /// Arrives at the same barrier in the cluster's block of this `rank`, to say that this thread is done reading. What it has
    /// written reaches another block through [`cluster::sync`].
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn arrive_in_block(self, rank: u32) {
        check_index(Memory::Shared, rank as usize, cluster::blocks() as usize);
        twin! {
            device => match is_from_hopper() {
                // SAFETY: the word is in shared memory, and the rank is checked.
                true => unsafe {
                    asm!("mbarrier.arrive.shared::cluster.b64 _, [{}];", in(reg32) cluster::mapped(self.address(), rank), options(nostack))
                },
                false => self.arrive(),
            },
            host => current::arrive(rank, self.address(), 0),
        }
    }

    /// Waits until the phase of this number has ended. The first is 0. Only odd or even is kept of it, so the barrier must be in
    /// that phase or the next.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn wait(self, phase: u32) {
        // SAFETY: the word is in shared memory.
        #[cfg(target_arch = "nvptx64")]
        unsafe {
            if is_from_hopper() {
                #[expect(named_asm_labels, reason = "in PTX a label belongs to its braces")]
                return asm!(
                    "{{ .reg .pred has_ended; again: mbarrier.try_wait.parity.shared::cta.b64 has_ended, [{}], {};",
                    "@!has_ended bra again; }}",
                    in(reg32) self.address(), in(reg32) phase % 2, options(nostack)
                );
            }
            loop {
                let word: u64;
                asm!("ld.acquire.cta.shared.u64 {}, [{}];", out(reg64) word, in(reg32) self.address(), options(nostack));
                let arrivals = (word % (1 << COUNT_BITS) / ARRIVAL) as u32;
                if (arrivals / ((word >> COUNT_BITS) as u32).max(1)) % 2 != phase % 2 {
                    return;
                }
                thread::sleep(20);
            }
        }
        #[cfg(not(target_arch = "nvptx64"))]
        current::wait_at(self.address(), phase);
    }
}
