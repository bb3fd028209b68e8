//! The product of two matrices of `bf16`, on the tensor cores.
//!
//! One warp keeps a ring of panels filled through the copy engine, and two groups of four warps multiply them. The blocks of a
//! cluster take tiles that lie one under the other, so each loads a share of the right matrix for all.

#![no_std]
#![forbid(unsafe_code)]

use warpsmith_simt::tensor::{DEPTH, GROUP_THREADS, Panel, Panels, Sums, Tiled};
use warpsmith_simt::{Barriers, Bf16, SliceMut, cluster, kernel, module, thread, warp};

module!(include_str!("../kernels.ptx"));

/// The rows of the tile that a block works out at a time. Each group takes 64 of them.
pub const ROWS: usize = 128;
/// Its columns.
pub const COLUMNS: usize = 256;
/// The columns for which one copy brings the right matrix.
pub const SHARE: usize = COLUMNS / 2;
/// The size of a block.
pub const THREADS: u32 = MULTIPLYING + warp::SIZE;

const MULTIPLYING: u32 = 2 * GROUP_THREADS;
const STAGES: usize = 4;
/// Clusters go down so many rows of their tiles before they go right, so that those which run at once share the cache.
const BAND: u32 = 8;

/// Shows the top left corner of each of this block's tiles.
#[inline(always)]
fn for_each_tile([rows, columns]: [usize; 2], mut visit: impl FnMut(u32, u32)) {
    let blocks = cluster::blocks();
    let (down, across) = ((rows as u32).div_ceil(ROWS as u32 * blocks), columns.div_ceil(COLUMNS) as u32);
    let mut tile = thread::block_idx_x() / blocks;
    while tile < down * across {
        let (top, place) = (tile / (BAND * across) * BAND, tile % (BAND * across));
        let height = BAND.min(down - top);
        visit(((top + place % height) * blocks + cluster::rank()) * ROWS as u32, place / height * COLUMNS as u32);
        tile += thread::grid_dim_x() / blocks;
    }
}

kernel! {
    /// Each item of `product` is the dot product of a row of `left` and a row of `right`, of which there is an even number.
    /// A cluster has one block or two.
    pub fn multiply(left: Tiled<Bf16, ROWS>, right: Tiled<Bf16, SHARE>, product: SliceMut<Bf16>) [
        max_threads = THREADS,
        min_blocks = 1,
        shared = {
            lefts: Panels<Bf16, ROWS, STAGES>,
            rights: Panels<Bf16, COLUMNS, STAGES>,
            filled: Barriers<STAGES>,
            emptied: Barriers<STAGES>,
        },
    ] {
        let ([rows, depth], [columns, _], blocks) = (left.size(), right.size(), cluster::blocks());
        let steps = depth.div_ceil(DEPTH) as u32;
        filled.init(1);
        emptied.init(MULTIPLYING / warp::SIZE * blocks);
        // Panels are counted through all tiles. Each lap of the ring is one phase of its barriers.
        let (own, mut count) = (thread::index_in_block(), 0);
        let place = |count: u32| (count as usize % STAGES, count / STAGES as u32);

        if own < MULTIPLYING {
            let group = (own / GROUP_THREADS) as usize;
            let hand_back = |count: u32| {
                if warp::lane_id() < blocks {
                    emptied.get(place(count).0).arrive_in_block(warp::lane_id());
                }
            };
            for_each_tile([rows, columns], |top, first_column| {
                let mut sums = Sums::<COLUMNS>::default();
                for step in 0..steps {
                    let (stage, lap) = place(count);
                    filled.get(stage).wait(lap);
                    sums.start_product(lefts.get(stage).part(group % 2), rights.get(stage));
                    // The tensor cores go on with this product while the panels of the last are handed back.
                    sums.wait::<1>();
                    if step > 0 {
                        hand_back(count - 1);
                    }
                    count += 1;
                }
                sums.wait::<0>();
                hand_back(count - 1);
                let (top, first_column) = (top as usize + 64 * group, first_column as usize);
                sums.finish(|row, column, [first, second]| {
                    if top + row < rows && first_column + column < columns {
                        let pair = Pair([Bf16::from_f32(first), Bf16::from_f32(second)]);
                        product.cast().store(((top + row) * columns + first_column + column) / 2, pair);
                    }
                });
            });
        } else if own == MULTIPLYING {
            let (left, right) = (left.prepare(), right.prepare());
            for_each_tile([rows, columns], |top, first_column| {
                for start in (0..steps).map(|step| step * DEPTH as u32) {
                    let (stage, lap) = place(count);
                    if lap > 0 {
                        emptied.get(stage).wait(lap - 1);
                    }
                    let barrier = filled.get(stage);
                    barrier.arrive_expecting(Panel::<Bf16, ROWS>::BYTES + Panel::<Bf16, COLUMNS>::BYTES);
                    lefts.get(stage).start_load(left, [top, start], barrier);
                    for share in (cluster::rank()..2).step_by(blocks as usize) {
                        let corner = [first_column + share * SHARE as u32, start];
                        rights.get(stage).part(share as usize).start_load_for_cluster(right, corner, barrier);
                    }
                    count += 1;
                }
            });
        }
        cluster::sync();
    }
}

/// Two items that are stored at once.
#[repr(C, align(4))]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
struct Pair([Bf16; 2]);
