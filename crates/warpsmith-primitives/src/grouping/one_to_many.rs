//! The owner of a one-to-many map on the device.

use warpsmith_kernels_grouping::{Pairs, plain};
use warpsmith_runtime::{self as runtime, Buffer, Stream};
use warpsmith_simt::Slice;
use warpsmith_views::{BuildError, HostOneToMany, OneToManyView, OneToManyViewMut};

use super::build::{RowOrder, build, looping};
use crate::{Error, Items, Op, Result, checks, inclusive_scan};

/// A map from each key below some number to its row of values, made to be refilled again and again.
///
/// Each way of filling replaces the contents, and only queues work. What a kernel finds no place for is left out and
/// noted on the device, where the note stays through later fills until [`check`](Self::check) reads it. So a loop need
/// not wait for the device to learn that all went well.
///
/// ```
/// use warpsmith_primitives::{OneToMany, RowOrder};
/// use warpsmith_runtime::Device;
///
/// let stream = Device::emulated(1).stream(); // or `Device::best()?`
/// let (tracks, hits) = (stream.upload(&[2, 0, 2, 2])?, stream.upload(&[10, 11, 12, 13])?);
/// let mut map = OneToMany::new(&stream, 3, 100)?;
/// map.build(&stream, &tracks, hits.view(), RowOrder::Stable)?;
/// assert_eq!(map.to_host(&stream)?.row(2), [10, 12, 13]);
/// # Ok::<(), warpsmith_primitives::Error>(())
/// ```
#[derive(Debug)]
pub struct OneToMany {
    offsets: Buffer<u32>,
    contents: Buffer<u32>,
    state: Buffer<u64>,
}

impl OneToMany {
    /// An empty map with room for `capacity` values under `keys` keys.
    ///
    /// # Errors
    /// If there is too little memory, or either number is `u32::MAX`, which stands for "too many".
    pub fn new(stream: &Stream, keys: u32, capacity: u32) -> Result<Self> {
        for (what, needed) in [("keys", keys), ("values", capacity)] {
            if needed == u32::MAX {
                return Err(Error::TooLittleCapacity { what, needed: needed.into(), capacity: (u32::MAX - 1).into() });
            }
        }
        Ok(Self {
            offsets: stream.zeros(keys as usize + 1)?,
            contents: stream.zeros(capacity as usize)?,
            state: stream.zeros(OneToManyViewMut::STATE_WORDS)?,
        })
    }

    /// A copy of a finished map on the host, with the same capacity.
    ///
    /// # Errors
    /// If something did not fit that map, or as [`new`](Self::new).
    pub fn from_host(stream: &Stream, map: &HostOneToMany<impl AsRef<[u32]> + AsMut<[u32]>>) -> Result<Self> {
        map.check()?;
        let (offsets, contents) = map.words().split_at(map.keys() as usize + 1);
        let mut copy = Self::new(stream, map.keys(), contents.len() as u32)?;
        stream.write(offsets, copy.offsets.view_mut())?;
        stream.write(contents, copy.contents.view_mut())?;
        Ok(copy)
    }

    /// The number of keys.
    pub fn keys(&self) -> u32 {
        self.offsets.len() as u32 - 1
    }

    /// The most values that it holds.
    pub fn capacity(&self) -> u32 {
        self.contents.len() as u32
    }

    /// Fills the map with each of `values` under the key at the same index.
    ///
    /// # Errors
    /// If the two views differ in length, or the host can already tell that there are too many pairs. The map is then
    /// unchanged.
    pub fn build<'a>(
        &mut self,
        stream: &Stream,
        keys: impl Into<Items<'a, u32>>,
        values: Slice<u32>,
        order: RowOrder,
    ) -> Result<()> {
        let Items { view: keys, limit } = keys.into();
        checks::same_length("values", keys.len(), values.len())?;
        let pairs = Pairs { keys, values, limit, vetted: 0 };
        self.admit(pairs)?;
        build(stream, pairs, self.view_mut(), order)
    }

    /// Refuses pairs that the host knows to be too many.
    pub(super) fn admit(&self, pairs: Pairs) -> Result<()> {
        let (needed, capacity) = (pairs.keys.len() as u64, self.capacity().into());
        if pairs.limit.is_empty() && needed > capacity {
            return Err(Error::TooLittleCapacity { what: "values", needed, capacity });
        }
        Ok(())
    }

    /// Fills the map from your own kernels: zeroes it, calls `count`, finalizes the counts, and calls `fill`.
    ///
    /// `count` launches kernels that call the view's `count` or `add_counts`, and `fill` ones that call its `fill`,
    /// as often for each key. The order within a row is unspecified.
    ///
    /// # Errors
    /// If a launch fails.
    pub fn build_in_steps(
        &mut self,
        stream: &Stream,
        count: impl FnOnce(OneToManyViewMut) -> runtime::Result<()>,
        fill: impl FnOnce(OneToManyViewMut) -> runtime::Result<()>,
    ) -> Result<()> {
        let map = self.view_mut();
        stream.zero(map.offsets())?;
        count(map)?;
        inclusive_scan(stream, map.offsets(), Op::Sum, map.offsets())?;
        Ok(fill(map)?)
    }

    /// Fills the map a row at a time: `push` launches kernels that call the view's `push_row`.
    ///
    /// Rows get their keys in the order in which they are pushed, and the keys that are left get empty rows.
    ///
    /// # Errors
    /// If a launch fails.
    pub fn build_in_bulk(
        &mut self,
        stream: &Stream,
        push: impl FnOnce(OneToManyViewMut) -> runtime::Result<()>,
    ) -> Result<()> {
        stream.zero(self.state.view_mut().range(BuildError::NOTES..OneToManyViewMut::STATE_WORDS))?;
        let map = self.view_mut();
        push(map)?;
        Ok(stream.launch(looping(stream, map.offsets().len()), plain::close(map))?)
    }

    /// Waits for the device, and tells whether everything has fitted since the last check.
    ///
    /// # Errors
    /// [`Error::KeyOutOfRange`] with the largest such key, or else [`Error::TooLittleCapacity`] with the most rows or
    /// values that any one fill needed.
    pub fn check(&mut self, stream: &Stream) -> Result<()> {
        let (mut notes, on_device) = ([0; BuildError::NOTES], self.state.view_mut().range(0..BuildError::NOTES));
        stream.read(on_device.read_only(), &mut notes)?;
        let outcome = BuildError::check(notes);
        if outcome.is_err() {
            stream.zero(on_device)?;
        }
        Ok(outcome?)
    }

    /// Checks the map, and returns a copy of it.
    ///
    /// # Errors
    /// As [`check`](Self::check).
    pub fn to_host(&mut self, stream: &Stream) -> Result<HostOneToMany> {
        self.check(stream)?;
        let mut words = vec![0; self.offsets.len() + self.contents.len()];
        let (offsets, contents) = words.split_at_mut(self.offsets.len());
        stream.read(self.offsets.view(), offsets)?;
        let used = contents.len().min(offsets[self.keys() as usize] as usize);
        stream.read(self.contents.view().range(0..used), &mut contents[..used])?;
        Ok(HostOneToMany::from_words(self.keys(), words))
    }

    /// The map, for a kernel to read.
    pub fn view(&self) -> OneToManyView<'_> {
        OneToManyView::new(self.offsets.view(), self.contents.view())
    }

    pub(super) fn view_mut(&mut self) -> OneToManyViewMut<'_> {
        OneToManyViewMut::new(self.offsets.view_mut(), self.contents.view_mut(), self.state.view_mut())
    }
}
