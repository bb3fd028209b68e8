//! The pull of every body on every other.

#![no_std]

use bytemuck::{Pod, Zeroable};
use warpsmith_simt::{Float, SharedMemory, Slice, SliceMut, kernel, module, thread, unrolled};

module!(include_str!("../kernels.ptx"));

/// The size of a block, and of the tile of bodies that it keeps in shared memory.
pub const THREADS: u32 = 256;
const TILE: usize = THREADS as usize;

/// The shared memory for a block.
pub const SHARED_BYTES: u32 = SharedMemory::bytes::<Body>(TILE) as u32;

/// Added to each squared distance, so that a body does not pull on itself, nor infinitely on a near one.
pub const SOFTENING: f32 = 0.01;

/// A point with a mass. It is aligned so that it moves in one access.
#[repr(C, align(16))]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Body {
    /// Where it is.
    pub position: [f32; 3],
    /// Its mass, times the constant of gravity.
    pub mass: f32,
}

kernel! {
    /// Each thread takes a body. The launch has whole blocks of [`THREADS`].
    pub fn accelerate(bodies: Slice<Body>, accelerations: SliceMut<[f32; 3]>) [max_threads = THREADS] {
        let tile = SharedMemory::start().take::<Body>(TILE);
        let body = |index| if index < bodies.len() { bodies.load(index) } else { Body::zeroed() };
        let (own, mut sum) = (body(thread::index_1d()).position, [0.0; 3]);

        for first in (0..bodies.len()).step_by(TILE) {
            tile.store(thread::thread_idx_x() as usize, body(first + thread::thread_idx_x() as usize));
            thread::sync_threads();
            for part in 0..TILE / 32 {
                unrolled::<32>(|other| {
                    let Body { position, mass } = tile.load(part * 32 + other);
                    let [x, y, z] = [0, 1, 2].map(|axis| position[axis] - own[axis]);
                    let inverse = z.mul_add(z, y.mul_add(y, x.mul_add(x, SOFTENING))).fast_rsqrt();
                    let pull = mass * inverse * inverse * inverse;
                    sum = [x.mul_add(pull, sum[0]), y.mul_add(pull, sum[1]), z.mul_add(pull, sum[2])];
                });
            }
            thread::sync_threads();
        }
        if thread::index_1d() < bodies.len() {
            accelerations.store(thread::index_1d(), sum);
        }
    }
}
