//! Rows of different lengths.

use core::ops::Range;

use bytemuck::Pod;
use warpsmith_simt::{Slice, SliceMut, argument};

argument! {
    /// A table whose values a kernel reads.
    #[derive(Debug)]
    pub struct TableView<'a, T> {
        offsets: Slice<'a, u64>,
        values: Slice<'a, T>,
    }
}

argument! {
    /// A table whose values a kernel reads and writes. The rows keep their lengths.
    #[derive(Debug)]
    pub struct TableViewMut<'a, T> {
        offsets: Slice<'a, u64>,
        values: SliceMut<'a, T>,
    }
}

macro_rules! table {
    ($table:ident, $slice:ident) => {
        impl<'a, T: Pod> $table<'a, T> {
            /// A table whose row `r` is `values[offsets[r]..offsets[r + 1]]`.
            ///
            /// As with any index, the emulator checks the offsets of each row that is used, and the GPU does not.
            #[inline(always)]
            pub fn new(offsets: Slice<'a, u64>, values: $slice<'a, T>) -> Self {
                Self { offsets, values }
            }

            /// The number of rows.
            #[inline(always)]
            pub fn rows(self) -> usize {
                self.offsets.len().saturating_sub(1)
            }

            /// The values of one row. Only kernels call this.
            #[inline(always)]
            #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
            pub fn row(self, row: usize) -> $slice<'a, T> {
                self.values.range(self.span(row))
            }

            /// Where a row lies among the [`values`](Self::values). Only kernels call this.
            #[inline(always)]
            #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
            pub fn span(self, row: usize) -> Range<usize> {
                self.offsets.load(row) as usize..self.offsets.load(row + 1) as usize
            }

            /// The values of all rows, one after another.
            #[inline(always)]
            pub fn values(self) -> $slice<'a, T> {
                self.values
            }
        }
    };
}

table!(TableView, Slice);
table!(TableViewMut, SliceMut);
