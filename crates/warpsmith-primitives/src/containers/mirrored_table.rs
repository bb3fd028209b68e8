//! Rows of different lengths, with their offsets on the host as well.

use std::iter;
use std::ops::{Deref, Range};

use bytemuck::Pod;
use warpsmith_runtime::{Buffer, Stream};
use warpsmith_simt::{Slice, SliceMut};
use warpsmith_views::TableViewMut;

use super::Table;
use crate::{Error, Result, checks};

/// A [`Table`] whose offsets the host keeps as well, so that it can pick out a row without waiting for the device.
///
/// ```
/// use warpsmith_primitives::{MirroredTable, fill};
///
/// let stream = warpsmith_runtime::Device::emulated(1).stream();
/// let mut table = MirroredTable::from_sizes(&stream, [2, 0, 3])?;
/// fill(&stream, table.row_mut(2)?, 1.5)?;
/// assert_eq!(table.to_rows()?, [vec![0.0; 2], vec![], vec![1.5; 3]]);
/// # Ok::<(), warpsmith_primitives::Error>(())
/// ```
#[derive(Debug)]
pub struct MirroredTable<T> {
    table: Table<T>,
    offsets: Vec<u64>,
}

impl<T: Pod> MirroredTable<T> {
    /// A copy of the host's rows.
    pub fn from_rows(stream: &Stream, rows: impl IntoIterator<Item: AsRef<[T]>>) -> Result<Self> {
        let (mut offsets, mut values) = (vec![0], Vec::new());
        for row in rows {
            values.extend_from_slice(row.as_ref());
            offsets.push(values.len() as u64);
        }
        Self::new(offsets, stream.upload(&values)?)
    }

    /// A copy of a table that the host keeps as offsets and values.
    ///
    /// # Errors
    /// [`Error::BadOffsets`] if the offsets fall or pass the end of the values, and [`Error::LengthMismatch`] if there
    /// is no offset or some values are in no row.
    pub fn from_offsets(stream: &Stream, offsets: &[u64], values: &[T]) -> Result<Self> {
        let len = values.len();
        let (Some(first), Some(last)) = (offsets.first(), offsets.last()) else {
            return Err(Error::LengthMismatch { what: "or more offsets", expected: 1, found: 0 });
        };
        let bad_row = offsets.array_windows().position(|&[start, end]| start > end || end > len as u64);
        if let Some(row) = bad_row.or((*first > len as u64).then_some(0)) {
            return Err(Error::BadOffsets { segment: row as u64, len });
        }
        checks::same_length("values", (last - first) as usize, len)?;
        Self::new(offsets.to_vec(), stream.upload(values)?)
    }

    /// Rows of these sizes, whose values are all zero.
    pub fn from_sizes(stream: &Stream, sizes: impl IntoIterator<Item = usize>) -> Result<Self> {
        let mut total = 0usize;
        let ends = sizes.into_iter().map(|size| {
            // A total that saturates is more than any device holds, so the allocation refuses it.
            total = total.saturating_add(size);
            total as u64
        });
        let offsets = iter::once(0).chain(ends).collect();
        Self::new(offsets, stream.zeros(total)?)
    }

    /// Waits for a table's offsets, and keeps a copy. The values stay where they are.
    pub fn from_table(table: Table<T>) -> Result<Self> {
        Ok(Self { offsets: table.offsets.to_vec()?, table })
    }

    fn new(offsets: Vec<u64>, values: Buffer<T>) -> Result<Self> {
        Ok(Self { table: Table { offsets: values.stream().upload(&offsets)?, values }, offsets })
    }

    /// The host's copy of the [`offsets`](Table::offsets).
    pub fn host_offsets(&self) -> &[u64] {
        &self.offsets
    }

    /// The values of one row, to read.
    ///
    /// # Errors
    /// [`Error::RowOutOfRange`] if there is no such row.
    pub fn row(&self, row: usize) -> Result<Slice<'_, T>> {
        Ok(self.table.values().range(self.span(row)?))
    }

    /// The values of one row, to write.
    ///
    /// # Errors
    /// [`Error::RowOutOfRange`] if there is no such row.
    pub fn row_mut(&mut self, row: usize) -> Result<SliceMut<'_, T>> {
        let span = self.span(row)?;
        Ok(self.table.values_mut().range(span))
    }

    /// The values of all rows, one after another, to write.
    pub fn values_mut(&mut self) -> SliceMut<'_, T> {
        self.table.values_mut()
    }

    /// The table, for a kernel to write its values.
    pub fn view_mut(&mut self) -> TableViewMut<'_, T> {
        self.table.view_mut()
    }

    fn span(&self, row: usize) -> Result<Range<usize>> {
        match self.offsets.get(row..) {
            Some(&[start, end, ..]) => Ok(start as usize..end as usize),
            _ => Err(Error::RowOutOfRange { row, rows: self.rows() }),
        }
    }
}

/// There is no `DerefMut`, which would let the table be replaced under the host's offsets.
impl<T> Deref for MirroredTable<T> {
    type Target = Table<T>;

    fn deref(&self) -> &Table<T> {
        &self.table
    }
}

/// Drops the host's copy of the offsets.
impl<T> From<MirroredTable<T>> for Table<T> {
    fn from(mirrored: MirroredTable<T>) -> Self {
        mirrored.table
    }
}
