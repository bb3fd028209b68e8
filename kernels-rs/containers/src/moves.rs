//! Gather and scatter, for items of any size. A thread moves pieces, of which an item has one or more.

use bytemuck::Pod;
use warpsmith_algorithms::kernels::segmented::Complaint;
use warpsmith_collectives::tile::{Pack, take};
use warpsmith_simt::{Slice, SliceMut, argument, kernel, thread, unrolled};

pub const THREADS: u32 = 256;
const PER_THREAD: usize = 4;

/// The pieces that a block moves.
pub const BLOCK_PIECES: usize = THREADS as usize * PER_THREAD;

/// The widest piece.
pub type Wide = Pack<u32>;

argument! {
    pub struct Moves<'a, P, I> {
        pub from: Slice<'a, P>,
        pub to: SliceMut<'a, P>,
        pub pieces: usize,
        pub indices: Slice<'a, I>,
        pub limit: Slice<'a, u64>,
        /// Not zero if the indices say where items go, and zero if they say where items come from.
        pub scatters: u32,
        /// The number of items that the indices point among.
        pub bound: u64,
        pub complaint: Complaint<'a>,
    }
}

kernel! {
    pub fn move_pieces<P: Pod, I: Pod + Into<u64>>(moves: Moves<P, I>) [
        max_threads = THREADS,
        instances = [<u8, u32>, <u8, u64>, <u32, u32>, <u32, u64>, <u64, u32>, <u64, u64>, <Wide, u32>, <Wide, u64>],
    ] {
        let (indices, pieces) = (take(moves.indices, moves.limit), moves.pieces);
        let own = |turn: usize| thread::block_idx_x() as usize * BLOCK_PIECES + turn * THREADS as usize + thread::thread_idx_x() as usize;
        let item_of = |piece: usize| if pieces == 1 { piece } else { piece / pieces };

        // Each step is taken for all turns before the next, so that their loads overlap.
        let (mut targets, mut routes, mut loaded) = ([None; PER_THREAD], [None; PER_THREAD], [P::zeroed(); PER_THREAD]);
        unrolled::<PER_THREAD>(|turn| {
            let item = item_of(own(turn));
            targets[turn] = (item < indices.len()).then(|| (item, indices.load(item)));
        });
        unrolled::<PER_THREAD>(|turn| match targets[turn].map(|(item, index)| (item, index.into())) {
            Some((item, index)) if index < moves.bound => {
                let other = index as usize * pieces + (own(turn) - item * pieces);
                let (from, to) = if moves.scatters == 0 { (other, own(turn)) } else { (own(turn), other) };
                (routes[turn], loaded[turn]) = (Some(to), moves.from.load(from));
            }
            Some((item, _)) => moves.complaint.about(item),
            None => {}
        });
        unrolled::<PER_THREAD>(|turn| {
            if let Some(to) = routes[turn] {
                moves.to.store(to, loaded[turn]);
            }
        });
    }
}
