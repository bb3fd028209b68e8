//! Exchanges between the 32 threads of a warp.
//!
//! Every thread of the warp must reach the same call, and each gets a valid result. In a block's last, partial warp
//! that means the threads there are; a value shuffled from a lane that does not exist is arbitrary.

use bytemuck::Pod;

#[cfg(not(target_arch = "nvptx64"))]
use crate::emulator::current;
#[cfg(target_arch = "nvptx64")]
use crate::nvvm;
use crate::thread;

/// Threads in a warp.
pub const SIZE: u32 = 32;

#[cfg(target_arch = "nvptx64")]
const ALL_LANES: u32 = u32::MAX;

/// This thread's index in its warp.
#[inline(always)]
pub fn lane_id() -> u32 {
    thread::index_in_block() % SIZE
}

/// One bit for each lane before this one.
#[inline(always)]
pub fn lanes_below() -> u32 {
    (1 << lane_id()) - 1
}

/// This warp's index in its block.
#[inline(always)]
pub fn warp_id() -> u32 {
    thread::index_in_block() / SIZE
}

/// Waits for the warp, and orders its memory accesses. Shuffles and votes wait too, but order nothing.
#[inline(always)]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub fn sync_warp() {
    twin!(device => nvvm::sync_warp(ALL_LANES), host => current::sync_warp())
}

macro_rules! shuffle {
    ($(#[$doc:meta])* $name:ident($operand:ident), clamp $clamp:literal, |$own:ident| $source:expr) => {
        $(#[$doc])*
        #[inline(always)]
        #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
        pub fn $name<T: Pod>(mut value: T, $operand: u32) -> T {
            let $operand = $operand % SIZE;
            for index in 0..size_of::<T>().div_ceil(4) {
                let (mut word, bytes) = (0u32, (size_of::<T>() - 4 * index).min(4));
                let part = (&raw mut value).cast::<u8>().wrapping_add(4 * index);
                // SAFETY: the bytes lie inside `value`, and a `Pod` may be read and written as any bytes.
                unsafe { part.copy_to_nonoverlapping((&raw mut word).cast(), bytes) };
                let word = twin! {
                    device => nvvm::$name(ALL_LANES, word, $operand, $clamp),
                    host => {
                        let $own = lane_id();
                        current::exchange("shuffle", word).of($source)
                    },
                };
                // SAFETY: as above.
                unsafe { part.copy_from_nonoverlapping((&raw const word).cast(), bytes) };
            }
            value
        }
    };
}

shuffle! {
    /// The value held by `lane`.
    shuffle_idx(lane), clamp 31, |_own| lane
}
shuffle! {
    /// The value held `delta` lanes lower, or this lane's own where there is none.
    shuffle_up(delta), clamp 0, |own| own.checked_sub(delta).unwrap_or(own)
}
shuffle! {
    /// The value held `delta` lanes higher, or this lane's own where there is none.
    shuffle_down(delta), clamp 31, |own| if own + delta < SIZE { own + delta } else { own }
}
shuffle! {
    /// The value held by the lane whose index differs from this one's in the bits of `flip`.
    shuffle_xor(flip), clamp 31, |own| own ^ flip
}

/// One bit for each lane, set where that lane voted yes.
#[inline(always)]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub fn ballot(vote: bool) -> u32 {
    twin! {
        device => nvvm::ballot(ALL_LANES, vote),
        host => current::exchange("vote", u32::from(vote) << lane_id()).sum(),
    }
}

/// Whether any lane voted yes.
#[inline(always)]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub fn any(vote: bool) -> bool {
    ballot(vote) != 0
}

/// Whether every lane voted yes.
#[inline(always)]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub fn all(vote: bool) -> bool {
    !any(!vote)
}

/// The wrapping sum of all lanes' values.
#[inline(always)]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub fn sum(value: u32) -> u32 {
    twin! {
        device => {
            let total;
            // SAFETY: it only computes. As one piece of text, Turing's form leaves the rest of a kernel as it is on other chips.
            unsafe {
                if crate::chip::COMPILED >= crate::Chip::Ampere {
                    core::arch::asm!("redux.sync.add.s32 {}, {}, -1; // by chip", out(reg32) total, in(reg32) value, options(nomem, nostack));
                } else {
                    macro_rules! steps {
                        ($($by:literal)+) => { concat!($("shfl.sync.bfly.b32 other, total, ", $by, ", 31, -1; add.s32 total, total, other; "),+) };
                    }
                    core::arch::asm!(
                        concat!("{{ .reg .b32 total, other; mov.b32 total, {1}; ", steps!(1 2 4 8 16), "mov.b32 {0}, total; }}"),
                        out(reg32) total, in(reg32) value, options(nomem, nostack)
                    );
                }
            }
            total
        },
        host => current::exchange("sum", value).sum(),
    }
}

/// One bit for each lane whose `value` has the same low `BITS` bits as this lane's. The warp must be whole.
///
/// It takes a vote on each bit, which beats the `match` instruction when the lanes hold many different values.
#[inline(always)]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub fn match_any<const BITS: usize>(value: u32) -> u32 {
    const { assert!(BITS >= 1 && BITS <= 32) };
    twin! {
        device => {
            // This is −1, which the assembler must not know: multiplying by it is a `not` that runs beside the votes, on
            // another unit.
            let minus_one: u32;
            // SAFETY: it only computes, from a number that is at least 1.
            unsafe {
                core::arch::asm!(
                    "mov.u32 {0}, %nctaid.y;", "neg.s32 {0}, {0};", "shr.s32 {0}, {0}, 31;",
                    out(reg32) minus_one, options(pure, nomem, nostack),
                );
            }
            let alike = |bit: usize| {
                let alike: u32;
                // SAFETY: it only votes.
                unsafe {
                    core::arch::asm!(
                        "{{ .reg .pred set;",
                        "setp.ne.u32 set, {masked}, 0;",
                        "vote.sync.ballot.b32 {alike}, set, 0xffffffff;",
                        "@!set mad.lo.s32 {alike}, {alike}, {minus_one}, {minus_one}; }}",
                        minus_one = in(reg32) minus_one,
                        masked = in(reg32) value & 1 << bit, alike = out(reg32) alike, options(nomem, nostack),
                    );
                }
                alike
            };
            let mut peers = u32::MAX;
            crate::unrolled::<BITS>(|bit| match bit % 2 {
                0 if bit + 1 == BITS => peers &= alike(bit),
                // SAFETY: this is the `and` of three values, which the assembler does not merge by itself here.
                0 => unsafe {
                    core::arch::asm!(
                        "lop3.b32 {0}, {0}, {1}, {2}, 0x80;",
                        inout(reg32) peers, in(reg32) alike(bit), in(reg32) alike(bit + 1), options(pure, nomem, nostack),
                    );
                },
                _ => {}
            });
            peers
        },
        host => current::exchange("match", value << (32 - BITS)).lanes_with(value << (32 - BITS)),
    }
}
