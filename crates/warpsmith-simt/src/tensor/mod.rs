//! Tensor cores: products of small matrices of 16-bit floats, summed in `f32`.
//!
//! [`multiply_add`] is one warp's `mma`, on registers. [`Sums`] is four warps' `wgmma`, on [`Panel`]s that the copy engine
//! has put in shared memory. Only Hopper has that, so on other chips it is made of `mma`, and on Turing both are made of plain
//! arithmetic.

mod panel;
mod sums;

#[cfg(target_arch = "nvptx64")]
use core::arch::asm;

use bytemuck::Pod;
pub use panel::{DEPTH, Panel, Panels, Tiled};
pub use sums::{GROUP_THREADS, Sums};

use crate::{Bf16, F16, unrolled, warp};

mod sealed {
    pub trait Half {
        #[cfg(target_arch = "nvptx64")]
        const IS_BRAIN: bool;
        fn widened(self) -> f32;
    }
}

/// [`F16`] or [`Bf16`].
pub trait Half: sealed::Half + Pod {}

macro_rules! halves {
    ($($type:ident $is_brain:literal),+) => {$(
        impl Half for $type {}

        impl sealed::Half for $type {
            #[cfg(target_arch = "nvptx64")]
            const IS_BRAIN: bool = $is_brain;

            #[inline(always)]
            fn widened(self) -> f32 {
                self.to_f32()
            }
        }
    )+};
}

halves!(F16 false, Bf16 true);

/// Adds the product of a 16 × 16 matrix and a 16 × 8 one to a 16 × 8 one. Every lane of a whole warp calls it.
///
/// With `row = lane / 4` and `pair = lane % 4 * 2`, a lane holds these:
///
/// | matrix | its items |
/// | --- | --- |
/// | `left` | two from column `pair` on, in rows `row` and `row + 8`; then the same from column `pair + 8` |
/// | `right` | two from row `pair` down and two from row `pair + 8` down, in column `row` |
/// | `sums` | two from column `pair` on, in rows `row` and `row + 8` |
#[inline(always)]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub fn multiply_add<T: Half>(left: [[T; 2]; 4], right: [[T; 2]; 2], mut sums: [f32; 4]) -> [f32; 4] {
    let (left, right): ([u32; 4], [u32; 2]) = (bytemuck::cast(left), bytemuck::cast(right));
    #[cfg(target_arch = "nvptx64")]
    if crate::Chip::current() >= crate::Chip::Ampere {
        let [a, b, c, d] = &mut sums;
        macro_rules! of {
            ($type:literal) => {
                asm!(
                    concat!("mma.sync.aligned.m16n8k16.row.col.f32.", $type, ".", $type, ".f32 {{{0}, {1}, {2}, {3}}}, {{{4}, {5}, {6}, {7}}}, {{{8}, {9}}}, {{{0}, {1}, {2}, {3}}};"),
                    inout(reg32) *a, inout(reg32) *b, inout(reg32) *c, inout(reg32) *d,
                    in(reg32) left[0], in(reg32) left[1], in(reg32) left[2], in(reg32) left[3], in(reg32) right[0], in(reg32) right[1],
                    options(nomem, nostack)
                )
            };
        }
        // SAFETY: it only computes.
        unsafe { if T::IS_BRAIN { of!("bf16") } else { of!("f16") } };
        return sums;
    }
    let (row, pair) = (warp::lane_id() / 4, warp::lane_id() % 4 * 2);
    // Hidden, since an unrolled loop would take all registers.
    for turn in 0..crate::opaque(8) {
        let (holder, [upper, lower, across]) =
            (turn % 4, if turn < 4 { [left[0], left[1], right[0]] } else { [left[2], left[3], right[1]] });
        let rows = warp::shuffle_idx([upper, lower], 4 * row + holder);
        let columns = [warp::shuffle_idx(across, 4 * pair + holder), warp::shuffle_idx(across, 4 * pair + 4 + holder)];
        unrolled::<4>(|at| sums[at] = add_pair::<T>(rows[at / 2], columns[at % 2], sums[at]));
    }
    sums
}

/// Adds the products of two pairs.
#[inline(always)]
fn add_pair<T: Half>(left: u32, right: u32, sum: f32) -> f32 {
    let ([a, b], [c, d]): ([T; 2], [T; 2]) = (bytemuck::cast(left), bytemuck::cast(right));
    sum + (a.widened() * c.widened() + b.widened() * d.widened())
}
