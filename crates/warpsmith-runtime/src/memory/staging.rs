//! Moves bytes between ordinary host memory and the device through pinned memory, which the device copies by itself.

use std::slice;

use crate::Result;
use crate::driver::{Driver, EventId, Pinned, StreamId};

const CHUNK_BYTES: usize = 1 << 20;

/// While the device copies one chunk, the host fills or empties the other.
const CHUNKS: usize = 2;

#[derive(Clone, Copy)]
struct Chunk {
    memory: Pinned,
    /// Reached when the device has finished with the memory.
    idle: EventId,
}

/// One stream's pinned memory, made on first use.
#[derive(Default)]
pub(crate) struct Staging {
    chunks: [Option<Chunk>; CHUNKS],
    turn: usize,
}

impl Staging {
    fn next_idle(&mut self, driver: &dyn Driver) -> Result<Chunk> {
        self.turn = (self.turn + 1) % CHUNKS;
        let chunk = match self.chunks[self.turn] {
            Some(chunk) => chunk,
            None => Chunk { memory: driver.alloc_pinned(CHUNK_BYTES)?, idle: driver.new_event()? },
        };
        self.chunks[self.turn] = Some(chunk);
        driver.synchronize_event(chunk.idle)?;
        Ok(chunk)
    }

    /// Overwrites what the last copies left here.
    pub fn wipe(&mut self, driver: &dyn Driver) -> Result<()> {
        for chunk in self.chunks.iter().flatten() {
            driver.synchronize_event(chunk.idle)?;
            // SAFETY: the chunk is idle, and has this many bytes.
            unsafe { chunk.memory.0.write_bytes(0, CHUNK_BYTES) };
        }
        Ok(())
    }

    /// `to` has room for `from`, as the stream has checked.
    pub fn upload(&mut self, driver: &dyn Driver, stream: StreamId, from: &[u8], to: u64) -> Result<()> {
        for (piece, to) in from.chunks(CHUNK_BYTES).zip((to..).step_by(CHUNK_BYTES)) {
            let chunk = self.next_idle(driver)?;
            // SAFETY: the chunk is idle and has room for the piece, and is not touched again before its event.
            unsafe {
                chunk.memory.0.copy_from_nonoverlapping(piece.as_ptr(), piece.len());
                driver.copy_to_device(stream, chunk.memory, to, piece.len())?;
            }
            driver.record(stream, chunk.idle)?;
        }
        Ok(())
    }

    /// `from` holds as many bytes as `to`, as the stream has checked.
    pub fn download(&mut self, driver: &dyn Driver, stream: StreamId, from: u64, to: &mut [u8]) -> Result<()> {
        let finish = |(chunk, piece): (Chunk, &mut [u8])| {
            driver.synchronize_event(chunk.idle)?;
            // SAFETY: the device has written this many bytes to the chunk and is done with it.
            piece.copy_from_slice(unsafe { slice::from_raw_parts(chunk.memory.0, piece.len()) });
            Ok(())
        };
        let mut in_flight = None;
        for (piece, from) in to.chunks_mut(CHUNK_BYTES).zip((from..).step_by(CHUNK_BYTES)) {
            let chunk = self.next_idle(driver)?;
            // SAFETY: the chunk is idle and has room for the piece, and is not touched again before its event.
            unsafe { driver.copy_to_host(stream, from, chunk.memory, piece.len())? };
            driver.record(stream, chunk.idle)?;
            in_flight.replace((chunk, piece)).map_or(Ok(()), finish)?;
        }
        in_flight.map_or(Ok(()), finish)
    }
}
