//! A one-to-many map in a block's shared memory.

use core::ops::Range;

use warpsmith_collectives::Sum;
use warpsmith_collectives::block::Scan;
use warpsmith_simt::{Caller, Shared, SharedMemory, thread};

use super::BuildError;
use super::map::{self, Map, STATE_WORDS};

/// A block's own one-to-many map, of a size fixed at compile time. With a `CAPACITY` of 0 it only counts.
///
/// Fill it in steps (`count`, `finalize`, `fill`) or in bulk (`push_row`, `close`), and `check` it before reading. The
/// methods that the whole block calls bring their own barriers. The block may have any size.
///
/// ```
/// use warpsmith_simt::{SharedMemory, Slice, SliceMut, emulator, kernel, module, thread};
/// use warpsmith_views::SharedOneToMany;
///
/// module!("PTX from warpsmith-build goes here");
///
/// type ByLastDigit = SharedOneToMany<10, 64>;
///
/// kernel! {
///     /// Finds how many of the numbers end as each one does.
///     fn company(numbers: Slice<u32>, output: SliceMut<u32>) [max_threads = 64] {
///         let map = ByLastDigit::new(&mut SharedMemory::start());
///         let number = numbers.load(thread::index_1d());
///         map.count(number % 10);
///         map.finalize();
///         map.fill(number % 10, number);
///         if map.check().is_ok() {
///             output.store(thread::index_1d(), map.row(number % 10).len() as u32);
///         }
///     }
/// }
///
/// # fn main() -> Result<(), emulator::Fault> {
/// let mut output = [0; 3];
/// let shape = emulator::Shape { blocks: 1, threads: 3, shared_bytes: ByLastDigit::BYTES };
/// emulator::run(company(Slice::of(&[17, 42, 7]), SliceMut::of(&mut output)), shape, 1)?;
/// assert_eq!(output, [2, 1, 2]);
/// # Ok(()) }
/// ```
#[derive(Clone, Copy)]
pub struct SharedOneToMany<const KEYS: usize, const CAPACITY: usize> {
    pub(super) map: Map<Shared<u32>, Shared<u64>>,
    scan: Scan<u32>,
}

impl<const KEYS: usize, const CAPACITY: usize> SharedOneToMany<KEYS, CAPACITY> {
    /// The shared memory that it takes.
    pub const BYTES: u32 = (SharedMemory::bytes::<u32>(KEYS + 1)
        + SharedMemory::bytes::<u32>(CAPACITY)
        + SharedMemory::bytes::<u64>(STATE_WORDS)) as u32
        + Scan::<u32>::BYTES;

    /// An empty map. Every thread of the block must call this.
    #[inline(always)]
    pub fn new(memory: &mut SharedMemory) -> Self {
        let map =
            Map { offsets: memory.take(KEYS + 1), contents: memory.take(CAPACITY), state: memory.take(STATE_WORDS) };
        let new = Self { map, scan: Scan::new(memory) };
        new.clear();
        new
    }

    /// Empties the map and forgets its errors. Every thread of the block must call this.
    #[inline(always)]
    #[track_caller]
    pub fn clear(self) {
        let _caller = Caller::cite();
        thread::sync_threads();
        let mut index = thread::index_in_block() as usize;
        while index < STATE_WORDS.max(KEYS + 1) {
            if index <= KEYS {
                self.map.offsets.store(index, 0);
            }
            if index < STATE_WORDS {
                self.map.state.store(index, 0);
            }
            index += thread::block_threads() as usize;
        }
        thread::sync_threads();
    }

    /// Announces one value of `key`.
    #[inline(always)]
    pub fn count(self, key: u32) {
        self.map.count(key, 1);
    }

    /// Ends the counting. Every thread of the block must call this.
    #[inline(always)]
    #[track_caller]
    pub fn finalize(self) {
        let _caller = Caller::cite();
        thread::sync_threads();
        let (mut first, mut earlier) = (0, 0u32);
        while first <= KEYS {
            let key = first + thread::index_in_block() as usize;
            let values = if key <= KEYS { self.map.offsets.load(key) } else { 0 };
            let scanned = self.scan.exclusive(Sum, values);
            if key <= KEYS {
                self.map.offsets.store(key, earlier.wrapping_add(scanned.before).wrapping_add(values));
            }
            earlier = earlier.wrapping_add(scanned.total);
            first += thread::block_threads() as usize;
        }
        thread::sync_threads();
    }

    /// Files `value` under `key`. Each key must be filled as often as it was counted.
    #[inline(always)]
    pub fn fill(self, key: u32, value: u32) {
        self.map.fill(key, value);
    }

    /// Takes the next free key and room for `len` values, which the caller then stores.
    ///
    /// Returns `None` if the keys or the room have run out.
    #[inline(always)]
    #[track_caller]
    pub fn push_row(self, len: u32) -> Option<(u32, Shared<u32>)> {
        let _caller = Caller::cite();
        self.map.push_row(len).map(|(key, span)| (key, self.map.contents.range(span)))
    }

    /// Ends a bulk fill; the keys that were not taken get empty rows. Every thread of the block must call this.
    #[inline(always)]
    #[track_caller]
    pub fn close(self) {
        let _caller = Caller::cite();
        thread::sync_threads();
        self.map.close(thread::index_in_block() as usize, thread::block_threads() as usize);
        thread::sync_threads();
    }

    /// Waits for the block's counting and filling. Every thread of the block must call this, and gets the same answer.
    ///
    /// # Errors
    /// If something was left out since the map was last empty.
    #[inline(always)]
    #[track_caller]
    pub fn check(self) -> Result<(), BuildError> {
        let _caller = Caller::cite();
        thread::sync_threads();
        let outcome = self.map.check();
        thread::sync_threads();
        outcome
    }

    /// The values of `key`. There are none if the key is out of range, or if its row did not wholly fit.
    #[inline(always)]
    pub fn row(self, key: u32) -> Shared<u32> {
        self.rows(key..key.saturating_add(1))
    }

    /// The values of neighbouring keys, row after row. There are none if the rows did not all fit.
    #[inline(always)]
    #[track_caller]
    pub fn rows(self, keys: Range<u32>) -> Shared<u32> {
        let _caller = Caller::cite();
        self.map.contents.range(map::span(keys, KEYS as u32, CAPACITY, |key| self.map.offsets.load(key)))
    }
}
