//! Keeps freed device memory for reuse, and keeps work on each block in order across streams.

use std::collections::BTreeMap;

use serde::Serialize;
use warpsmith_simt::Span;

use super::ALIGNMENT;
use crate::driver::{Driver, StreamId};
use crate::{Error, Result};

/// What a device's memory manager holds. Sizes are in bytes, as rounded up by the pool.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct MemoryStats {
    /// Held by live buffers.
    pub in_use: usize,
    /// The most that was ever in use.
    pub peak: usize,
    /// Taken from the driver: what is in use, and what is kept for reuse.
    pub reserved: usize,
    /// Buffers handed out so far.
    pub allocations: u64,
    /// How many of those had to ask the driver.
    pub driver_allocations: u64,
}

/// A set of streams, one bit each.
type Streams = u32;

/// One allocation of the driver's. Its history outlives each buffer, so reuse is ordered like any other use.
struct Block {
    bytes: usize,
    writer: Option<StreamId>,
    /// Streams that are known to run after the last write.
    after_write: Streams,
    /// Streams that have used the block since the last write, that one included.
    users: Streams,
}

#[derive(Default)]
pub(crate) struct Pool {
    pub budget: Option<usize>,
    pub stats: MemoryStats,
    blocks: BTreeMap<u64, Block>,
    /// Addresses of unused blocks, by size.
    spare: BTreeMap<usize, Vec<u64>>,
    /// The blocks that graphs use: how many times, and whether their buffers are gone.
    held: BTreeMap<u64, (usize, bool)>,
    /// Memory of other owners. Loans may overlap each other, and blocks too.
    loans: BTreeMap<LoanId, (u64, Block)>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct LoanId(u64);

/// Sizes are rounded up by at most a sixteenth, so that nearly equal requests share blocks.
fn size_class(bytes: u128) -> u128 {
    let step = (1 << bytes.max(1).ilog2().saturating_sub(4)).max(ALIGNMENT as u128);
    bytes.max(1).next_multiple_of(step)
}

impl Pool {
    pub fn take(&mut self, driver: &dyn Driver, stream: StreamId, asked: u128) -> Result<u64> {
        let bytes = usize::try_from(size_class(asked)).unwrap_or(usize::MAX);
        let address = match self.take_spare(stream, bytes) {
            Some(address) => address,
            None => self.reserve(driver, bytes, asked)?,
        };
        self.stats.allocations += 1;
        self.stats.in_use += bytes;
        self.stats.peak = self.stats.peak.max(self.stats.in_use);
        driver.mark_fresh(address);
        Ok(address)
    }

    /// Prefers a block that no other stream has used, since that one needs no waiting.
    fn take_spare(&mut self, stream: StreamId, bytes: usize) -> Option<u64> {
        let spare = self.spare.get_mut(&bytes)?;
        let own = spare.iter().rposition(|address| self.blocks[address].users & !stream.bit() == 0);
        Some(spare.swap_remove(own.or(spare.len().checked_sub(1))?))
    }

    fn reserve(&mut self, driver: &dyn Driver, bytes: usize, asked: u128) -> Result<u64> {
        let mut address = self.ask_driver(driver, bytes)?;
        if address.is_none() {
            self.trim(driver)?;
            address = self.ask_driver(driver, bytes)?;
        }
        let Some(address) = address else {
            return Err(Error::OutOfMemory { asked, free: driver.free_bytes()?.min(self.budget_left()) });
        };
        self.blocks.insert(address, Block { bytes, writer: None, after_write: 0, users: 0 });
        self.stats.reserved += bytes;
        self.stats.driver_allocations += 1;
        Ok(address)
    }

    fn ask_driver(&self, driver: &dyn Driver, bytes: usize) -> Result<Option<u64>> {
        if bytes > self.budget_left() { Ok(None) } else { driver.alloc(bytes) }
    }

    fn budget_left(&self) -> usize {
        self.budget.unwrap_or(isize::MAX as usize).saturating_sub(self.stats.reserved)
    }

    /// Keeps the block that `span` lies in from being reused or freed, until it is [let go](Self::let_go).
    pub fn hold(&mut self, span: Span) -> Result<()> {
        let own = self.blocks.range(..=span.address).next_back().filter(|(start, block)| block.holds(**start, span));
        let is_borrowed = || self.loans.values().any(|(start, block)| block.holds(*start, span));
        let (&start, _) = own.ok_or_else(|| if is_borrowed() { Error::Capture } else { Error::OtherDevice })?;
        self.held.entry(start).or_default().0 += 1;
        Ok(())
    }

    pub fn let_go(&mut self, span: Span) {
        let Some((&start, (count, _))) = self.held.range_mut(..=span.address).next_back() else { return };
        *count -= 1;
        if *count == 0 && self.held.remove(&start).is_some_and(|(_, is_given_back)| is_given_back) {
            self.give_back(start);
        }
    }

    pub fn give_back(&mut self, address: u64) {
        if let Some((_, is_given_back)) = self.held.get_mut(&address) {
            *is_given_back = true;
            return;
        }
        let bytes = self.blocks[&address].bytes;
        self.stats.in_use -= bytes;
        self.spare.entry(bytes).or_default().push(address);
    }

    pub fn trim(&mut self, driver: &dyn Driver) -> Result<()> {
        for address in std::mem::take(&mut self.spare).into_values().flatten() {
            let Some(block) = self.blocks.remove(&address) else { continue };
            self.stats.reserved -= block.bytes;
            members(block.users).try_for_each(|stream| driver.synchronize(stream))?;
            // SAFETY: no buffer holds the block, and the work that used it is done.
            unsafe { driver.free(address)? };
        }
        Ok(())
    }

    /// Accepts spans inside another owner's memory, whose contents are ready for work on `stream`.
    pub fn begin_loan(&mut self, stream: StreamId, address: u64, bytes: usize) -> LoanId {
        let id = LoanId(self.loans.last_key_value().map_or(0, |(last, _)| last.0 + 1));
        let block = Block { bytes, writer: Some(stream), after_write: stream.bit(), users: stream.bit() };
        self.loans.insert(id, (address, block));
        id
    }

    /// Forgets a loan, and makes `stream` wait for all work on it.
    pub fn end_loan(&mut self, driver: &dyn Driver, stream: StreamId, id: LoanId) -> Result<()> {
        let users = self.loans.remove(&id).map_or(0, |(_, block)| block.users);
        members(users & !stream.bit()).try_for_each(|earlier| driver.order(earlier, stream))
    }

    /// Notes that `stream` is about to use `span`, and makes it wait for work elsewhere that must come first.
    pub fn claim(&mut self, driver: &dyn Driver, stream: StreamId, span: Span) -> Result<()> {
        let own = self.blocks.range_mut(..=span.address).next_back().map(|(&start, block)| (start, block));
        let borrowed = self.loans.values_mut().map(|(start, block)| (*start, block));
        let holders = own.into_iter().chain(borrowed).filter(|(start, block)| block.holds(*start, span));
        let earlier = holders.map(|(_, block)| block.use_on(stream, span.written)).reduce(|a, b| a | b);
        members(earlier.ok_or(Error::OtherDevice)?).try_for_each(|earlier| driver.order(earlier, stream))
    }
}

impl Block {
    fn holds(&self, start: u64, span: Span) -> bool {
        span.address.checked_sub(start).is_some_and(|offset| offset + span.bytes as u64 <= self.bytes as u64)
    }

    /// Records a use, and returns the other streams whose queued work it must follow.
    fn use_on(&mut self, stream: StreamId, written: bool) -> Streams {
        let earlier = match self.writer {
            _ if written => self.users,
            Some(writer) if self.after_write & stream.bit() == 0 => writer.bit(),
            _ => 0,
        };
        if written {
            (self.writer, self.after_write, self.users) = (Some(stream), 0, 0);
        }
        self.after_write |= stream.bit();
        self.users |= stream.bit();
        earlier & !stream.bit()
    }
}

fn members(streams: Streams) -> impl Iterator<Item = StreamId> {
    (0..crate::Device::STREAMS).map(StreamId).filter(move |stream| streams & stream.bit() != 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn size_classes_are_aligned_and_waste_little() {
        for bytes in (0..40).flat_map(|power| [(1u128 << power) - 1, 1 << power, (1 << power) + 1, 3 << power]) {
            let class = size_class(bytes);
            assert!(class.is_multiple_of(256) && class >= bytes.max(1) && class - bytes <= (bytes / 16).max(256));
        }
    }

    #[test]
    fn borrowed_memory_is_accepted_for_as_long_as_a_loan_holds_it() {
        let (driver, stream, mut pool) =
            (crate::driver::Emulator::new(0, warpsmith_simt::Chip::Ampere, 0), StreamId(0), Pool::default());
        let accepts = |pool: &mut Pool, address, bytes| {
            pool.claim(&driver, stream, Span { address, bytes, written: false }).is_ok()
        };
        let (whole, part) = (pool.begin_loan(stream, 1000, 100), pool.begin_loan(stream, 1010, 10));
        assert!(accepts(&mut pool, 1000, 100) && accepts(&mut pool, 1015, 50));
        assert!(!accepts(&mut pool, 999, 2) && !accepts(&mut pool, 1001, 100));
        pool.end_loan(&driver, stream, whole).unwrap();
        assert!(accepts(&mut pool, 1010, 10) && !accepts(&mut pool, 1015, 50));
        pool.end_loan(&driver, stream, part).unwrap();
        assert!(!accepts(&mut pool, 1010, 10));
    }

    #[test]
    fn reads_wait_for_the_writer_once_and_writes_wait_for_everyone() {
        let mut block = Block { bytes: 256, writer: None, after_write: 0, users: 0 };
        let steps = [
            (0, true, 0),
            (0, false, 0),
            (1, false, 0b1),
            (1, false, 0),
            (2, false, 0b1),
            (1, true, 0b101),
            (0, false, 0b10),
        ];
        for (stream, written, waits_for) in steps {
            assert_eq!(block.use_on(StreamId(stream), written), waits_for, "stream {stream}, written {written}");
        }
    }
}
