//! Rows of different lengths, with their offsets on the device only.

use bytemuck::Pod;
use warpsmith_kernels_containers::{THREADS, widen};
use warpsmith_runtime::{Buffer, Launch, Stream};
use warpsmith_simt::{Slice, SliceMut};
use warpsmith_views::{TableView, TableViewMut};

use super::MirroredTable;
use crate::{Op, Result, exclusive_scan};

/// Rows of different lengths in device memory: row `r` is `values[offsets[r]..offsets[r + 1]]`.
///
/// Only kernels can find a row, through a [`TableView`]. For the host to do so too, see [`MirroredTable`].
///
/// ```
/// use warpsmith_primitives::{Op, Table, segmented_reduce};
///
/// let stream = warpsmith_runtime::Device::emulated(1).stream();
/// let table = Table::from_rows(&stream, [vec![1u32, 2, 3], vec![], vec![4]])?;
/// let mut sums = stream.alloc(table.rows())?;
/// segmented_reduce(&stream, table.values(), table.offsets(), Op::Sum, sums.view_mut())?.wait()?;
/// assert_eq!(sums.to_vec()?, [6, 0, 4]);
/// # Ok::<(), warpsmith_primitives::Error>(())
/// ```
#[derive(Debug)]
pub struct Table<T> {
    /// They start at zero, never fall, and end at the number of values.
    pub(super) offsets: Buffer<u64>,
    pub(super) values: Buffer<T>,
}

impl<T: Pod> Table<T> {
    /// A copy of the host's rows.
    pub fn from_rows(stream: &Stream, rows: impl IntoIterator<Item: AsRef<[T]>>) -> Result<Self> {
        MirroredTable::from_rows(stream, rows).map(Self::from)
    }

    /// A copy of a table that the host keeps as offsets and values.
    ///
    /// # Errors
    /// As [`MirroredTable::from_offsets`].
    pub fn from_offsets(stream: &Stream, offsets: &[u64], values: &[T]) -> Result<Self> {
        MirroredTable::from_offsets(stream, offsets, values).map(Self::from)
    }

    /// Rows of these sizes, whose values are all zero.
    pub fn from_sizes(stream: &Stream, sizes: impl IntoIterator<Item = usize>) -> Result<Self> {
        MirroredTable::from_sizes(stream, sizes).map(Self::from)
    }

    /// Rows of sizes that are on the device, whose values are all zero. It waits for the sizes' total, and no more
    /// than that reaches the host.
    pub fn from_device_sizes(stream: &Stream, sizes: Slice<u32>) -> Result<Self> {
        let rows = sizes.len();
        let mut offsets = stream.alloc(rows + 1)?;
        let wide = offsets.view_mut();
        stream.launch(Launch::resident(wide.len(), THREADS), widen(sizes, wide))?;
        exclusive_scan(stream, wide.read_only(), Op::Sum, wide)?;
        let total = stream.download(offsets.view().range(rows..rows + 1))?[0];
        Ok(Self { values: stream.zeros(total as usize)?, offsets })
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.offsets.len() - 1
    }

    /// Where each row starts among the values, and then where the last one ends.
    pub fn offsets(&self) -> Slice<'_, u64> {
        self.offsets.view()
    }

    /// The values of all rows, one after another, to read.
    pub fn values(&self) -> Slice<'_, T> {
        self.values.view()
    }

    /// The values of all rows, one after another, to write.
    pub fn values_mut(&mut self) -> SliceMut<'_, T> {
        self.values.view_mut()
    }

    /// The table, for a kernel to read.
    pub fn view(&self) -> TableView<'_, T> {
        TableView::new(self.offsets.view(), self.values.view())
    }

    /// The table, for a kernel to write its values.
    pub fn view_mut(&mut self) -> TableViewMut<'_, T> {
        TableViewMut::new(self.offsets.view(), self.values.view_mut())
    }

    /// Waits for work on the table, and returns a copy of its rows.
    pub fn to_rows(&self) -> Result<Vec<Vec<T>>> {
        let (offsets, values) = (self.offsets.to_vec()?, self.values.to_vec()?);
        Ok(offsets.array_windows().map(|&[start, end]| values[start as usize..end as usize].to_vec()).collect())
    }
}
