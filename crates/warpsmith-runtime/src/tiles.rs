//! Matrices from which a kernel copies panels for the tensor cores.

use warpsmith_simt::Slice;
use warpsmith_simt::tensor::{DEPTH, Half, Panel, Tiled};

use crate::{Buffer, Error, Result, Stream};

/// A matrix with its description for the copy engine. It borrows the items.
#[derive(Debug)]
pub struct Tiles<'a, T, const ROWS: usize> {
    items: Slice<'a, T>,
    columns: usize,
    map: Buffer<u64>,
}

impl<T: Half, const ROWS: usize> Tiles<'_, T, ROWS> {
    /// The matrix, for a kernel.
    pub fn view(&self) -> Tiled<'_, T, ROWS> {
        // SAFETY: `Stream::tile` has checked the rows and has had the map made, which nothing else can reach.
        unsafe { Tiled::new(self.items, self.columns, self.map.view()) }
    }
}

impl Stream {
    /// Takes `items` as rows of so many `columns`, from which kernels copy panels of `ROWS` rows.
    ///
    /// # Errors
    /// Unless the rows are whole and start at multiples of 16 bytes, and there are 1 to 2³¹ − 1 of them and of columns.
    pub fn tile<'a, T: Half, const ROWS: usize>(
        &self,
        items: Slice<'a, T>,
        columns: usize,
    ) -> Result<Tiles<'a, T, ROWS>> {
        const { assert!(Panel::<T, ROWS>::BYTES > 0) };
        let size = [columns, items.len() / columns.max(1)];
        let is_aligned = items.address().is_multiple_of(16) && columns.is_multiple_of(16 / size_of::<T>());
        if !is_aligned || size[0] * size[1] != items.len() || size.iter().any(|side| !(1..1 << 31).contains(side)) {
            return Err(Error::MatrixShape { items: items.len(), columns });
        }
        let map = self.device.driver().map_tensor(
            items.address(),
            size.map(|own| own as u64),
            [DEPTH as u32, ROWS as u32],
        )?;
        // The copy engine keeps maps in a cache, so a graph does not write this one again and again.
        Ok(Tiles { items, columns, map: Self { capture: None, ..self.clone() }.upload(&map)? })
    }
}
