//! The forms in which points are hashed, and BLAKE2b on a thread of its own.

use std::fmt;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::thread::{self, JoinHandle};

use ark_ec::AffineRepr;
use ark_ff::{Field, PrimeField};
use blake2b_simd::State;
use rayon::prelude::*;
use warpsmith_curves::Point;

use crate::Result;

/// The points that go to the thread at a time, and how many such pieces may wait there.
const PIECE_LEN: usize = 1 << 16;
const WAITING_PIECES: usize = 32;

/// A BLAKE2b hash. It displays in hexadecimal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Hash(pub [u8; 64]);

impl Hash {
    pub(super) fn of(bytes: &[u8]) -> Self {
        Self(*blake2b_simd::blake2b(bytes).as_array())
    }
}

impl fmt::Display for Hash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&data_encoding::HEXLOWER.encode(&self.0))
    }
}

/// Big-endian, and in G2 with c₁ first.
fn write_coordinate<F: Field>(coordinate: F, bytes: &mut [u8]) {
    let mut limbs = bytes.as_chunks_mut::<8>().0.iter_mut().rev();
    for part in coordinate.to_base_prime_field_elements() {
        part.into_bigint().as_ref().iter().zip(&mut limbs).for_each(|(limb, bytes)| *bytes = limb.to_be_bytes());
    }
}

/// x and then y, or zeros for infinity.
pub fn uncompressed<P: Point>(points: &[P]) -> Vec<u8> {
    let mut bytes = vec![0; size_of_val(points)];
    bytes.par_chunks_mut(size_of::<P>()).zip(points).with_min_len(1 << 10).for_each(|(bytes, point)| {
        let ((x, y), (x_bytes, y_bytes)) =
            (point.to_affine().xy().unwrap_or_default(), bytes.split_at_mut(size_of::<P>() / 2));
        write_coordinate(x, x_bytes);
        write_coordinate(y, y_bytes);
    });
    bytes
}

/// x alone, with a top bit for the larger of its two y, and the next bit for infinity.
pub fn compressed<P: Point>(points: &[P]) -> Vec<u8> {
    let mut bytes = vec![0; size_of_val(points) / 2];
    bytes.par_chunks_mut(size_of::<P>() / 2).zip(points).for_each(|(bytes, point)| match point.to_affine().xy() {
        Some((x, y)) => {
            write_coordinate(x, bytes);
            bytes[0] |= u8::from(y > -y) << 7;
        }
        None => bytes[0] = 1 << 6,
    });
    bytes
}

/// Hashes while the next points are worked out.
pub struct Hasher {
    pieces: SyncSender<Vec<u8>>,
    thread: JoinHandle<Hash>,
}

impl Hasher {
    pub fn start() -> Result<Self> {
        let (pieces, waiting) = sync_channel::<Vec<u8>>(WAITING_PIECES);
        let thread = thread::Builder::new().spawn(|| {
            let mut state = State::new();
            waiting.into_iter().for_each(|piece| _ = state.update(&piece));
            Hash(*state.finalize().as_array())
        })?;
        Ok(Self { pieces, thread })
    }

    pub fn bytes(&self, bytes: impl Into<Vec<u8>>) {
        self.pieces.send(bytes.into()).expect("the thread goes on until it is told to finish");
    }

    pub fn points<P: Point>(&self, points: &[P]) {
        points.chunks(PIECE_LEN).for_each(|piece| self.bytes(uncompressed(piece)));
    }

    pub fn finish(self) -> Hash {
        drop(self.pieces);
        self.thread.join().expect("hashing does not panic")
    }
}
