//! The sums of products of panels, in the registers of four warps.

use super::{DEPTH, Half, Panel};
#[cfg(not(target_arch = "nvptx64"))]
use crate::emulator::current;
use crate::{thread, unrolled, warp};

/// The threads that share one [`Sums`]. They are four warps in a row, from a multiple of four on.
pub const GROUP_THREADS: u32 = 128;

/// 64 rows of `COLUMNS` sums, where that is 64, 128 or 256. All threads of a group make each call.
#[derive(Debug)]
pub struct Sums<const COLUMNS: usize>([[f32; 4]; 32]);

/// Has `$instruction!` expanded with the numbers of the groups of eight columns.
#[cfg(target_arch = "nvptx64")]
macro_rules! by_columns {
    ($instruction:ident $(, $more:literal)*) => {
        match COLUMNS {
            64 => $instruction!($($more,)* "64"; 0 1 2 3 4 5 6; 7),
            128 => $instruction!($($more,)* "128"; 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14; 15),
            _ => $instruction!($($more,)* "256"; 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30; 31),
        }
    };
}

/// An instruction whose first operands are the sums, between two texts.
#[cfg(target_arch = "nvptx64")]
macro_rules! on_sums {
    ($sums:expr; $($group:literal)+; $last:literal; $before:expr, $after:expr; $($operands:tt)*) => {
        core::arch::asm!(
            concat!($before, $(on_sums!(@ $group),)+ "{}, {}, {}, {}", $after),
            $(inout(reg32) $sums[$group][0], inout(reg32) $sums[$group][1], inout(reg32) $sums[$group][2], inout(reg32) $sums[$group][3],)+
            inout(reg32) $sums[$last][0], inout(reg32) $sums[$last][1], inout(reg32) $sums[$last][2], inout(reg32) $sums[$last][3],
            $($operands)* options(nostack)
        )
    };
    (@ $group:literal) => { "{}, {}, {}, {}, " };
}

#[cfg(target_arch = "nvptx64")]
#[inline(always)]
fn has_wgmma() -> bool {
    crate::Chip::current() == crate::Chip::Hopper
}

impl<const COLUMNS: usize> Default for Sums<COLUMNS> {
    /// All zero.
    #[inline(always)]
    fn default() -> Self {
        const { assert!(matches!(COLUMNS, 64 | 128 | 256), "sums have 64, 128 or 256 columns") };
        Self([[0.0; 4]; 32])
    }
}

impl<const COLUMNS: usize> Sums<COLUMNS> {
    /// The first of this thread's two rows, which lie 8 apart, and the first of its two columns among each eight.
    #[inline(always)]
    fn corner() -> [usize; 2] {
        let (warp, lane) = (thread::index_in_block() % GROUP_THREADS / warp::SIZE, warp::lane_id());
        [(16 * warp + lane / 4) as usize, (lane % 4 * 2) as usize]
    }

    /// Starts to add, to each sum, the dot product of its row of `left` with the row of `right` that has its column's number.
    ///
    /// The panels must stay as they are until a [`wait`](Self::wait) says that this product is done.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn start_product<T: Half>(&mut self, left: Panel<T, 64>, right: Panel<T, COLUMNS>) {
        let [row, pair] = Self::corner();
        twin! {
            device => if has_wgmma() {
                // The start, then 1024 bytes from eight rows to the next eight, and the swizzle of 128 bytes.
                let described = |start: u32| u64::from(start >> 4 & 0x3FFF) | 1 << 16 | 64 << 32 | 1 << 62;
                let (left, right, sums) = (described(left.start), described(right.start), &mut self.0);
                // SAFETY: both panels lie in shared memory, and the rest is registers.
                unsafe {
                    core::arch::asm!("wgmma.fence.sync.aligned;", options(nostack));
                    unrolled::<{ DEPTH / 16 }>(|step| {
                        let (left, right) = (left + 2 * step as u64, right + 2 * step as u64);
                        macro_rules! product {
                            ($type:literal, $columns:literal; $($group:literal)+; $last:literal) => {
                                on_sums!(
                                    sums; $($group)+; $last;
                                    concat!("wgmma.mma_async.sync.aligned.m64n", $columns, "k16.f32.", $type, ".", $type, " {{"),
                                    "}}, {}, {}, 1, 1, 1, 0, 0;"; in(reg64) left, in(reg64) right,
                                )
                            };
                        }
                        if T::IS_BRAIN { by_columns!(product, "bf16") } else { by_columns!(product, "f16") }
                    });
                    core::arch::asm!("wgmma.commit_group.sync.aligned;", options(nostack));
                }
            } else if crate::Chip::current() == crate::Chip::Turing {
                for column in (0..crate::opaque(DEPTH as u32) as usize).step_by(2) {
                    let rows: [u32; 2] = bytemuck::cast([left.pair(row, column), left.pair(row + 8, column)]);
                    unrolled::<32>(|group| unrolled::<4>(|at| {
                        if group < COLUMNS / 8 {
                            let other = bytemuck::cast(right.part::<8>(group).pair(pair + at % 2, column));
                            self.0[group][at] = super::add_pair::<T>(rows[at / 2], other, self.0[group][at]);
                        }
                    }));
                }
            } else {
                for column in (0..crate::opaque(DEPTH as u32) as usize).step_by(16).map(|first| first + pair) {
                    let rows = [[0, 0], [8, 0], [0, 8], [8, 8]].map(|[down, across]| left.pair(row + down, column + across));
                    unrolled::<32>(|group| {
                        if group < COLUMNS / 8 {
                            let columns = [0, 8].map(|across| right.part::<8>(group).pair(row % 8, column + across));
                            self.0[group] = super::multiply_add(rows, columns, self.0[group]);
                        }
                    });
                }
            },
            host => {
                let panels = [(left.start, Panel::<T, 64>::BYTES), (right.start, Panel::<T, COLUMNS>::BYTES)];
                current::start_product(panels, |[left, right]| {
                    let word = |panel: &[u8], row, column| bytemuck::pod_read_unaligned(&panel[4 * Panel::<T, 8>::word_at(row, column)..][..4]);
                    for (index, sum) in self.0.as_flattened_mut().iter_mut().take(COLUMNS / 2).enumerate() {
                        let (row, other) = (row + index / 2 % 2 * 8, index / 4 * 8 + pair + index % 2);
                        let add = |sum, column| super::add_pair::<T>(word(left, row, column), word(right, other, column), sum);
                        *sum = (0..DEPTH).step_by(2).fold(*sum, add);
                    }
                });
            },
        }
    }

    /// Waits until at most `PENDING` of the products that this warp has started are still going on.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn wait<const PENDING: u32>(&mut self) {
        twin! {
            device => match has_wgmma() {
                // SAFETY: it only waits.
                true => unsafe { core::arch::asm!("wgmma.wait_group.sync.aligned {};", const PENDING, options(nostack)) },
                false => warp::sync_warp(),
            },
            host => current::wait_for_products(PENDING),
        }
    }

    /// Waits for all products, and shows this thread its sums: a row, an even column, and the sums there and in the next column.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn finish(mut self, mut visit: impl FnMut(usize, usize, [f32; 2])) {
        self.wait::<0>();
        #[cfg(target_arch = "nvptx64")]
        if has_wgmma() {
            let sums = &mut self.0;
            macro_rules! hold {
                ($columns:literal; $($group:literal)+; $last:literal) => { on_sums!(sums; $($group)+; $last; "// ", "";) };
            }
            // SAFETY: it is a comment, which keeps the compiler from reading the sums before the wait.
            unsafe { by_columns!(hold) };
        }
        let [row, pair] = Self::corner();
        unrolled::<32>(|group| {
            if group < COLUMNS / 8 {
                let [a, b, c, d] = self.0[group];
                visit(row, 8 * group + pair, [a, b]);
                visit(row + 8, 8 * group + pair, [c, d]);
            }
        });
    }
}
