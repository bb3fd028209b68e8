//! Pieces of a matrix in shared memory, laid out as the tensor cores read them.

#[cfg(target_arch = "nvptx64")]
use core::arch::asm;
use core::marker::PhantomData;

use bytemuck::Zeroable;

use super::Half;
use crate::bounds::{Memory, check_range};
use crate::bulk::Unit;
#[cfg(target_arch = "nvptx64")]
use crate::chip::is_from_hopper;
#[cfg(not(target_arch = "nvptx64"))]
use crate::emulator::current;
use crate::{Barrier, InShared, Shared, SharedMemory, Slice, cluster};

/// The columns of a panel.
pub const DEPTH: usize = 64;

/// A row has eight units. They change places by the row's number among eight, so that a column lies in all banks.
const ROW_UNITS: usize = 8;
const ALIGNMENT: u32 = 1024;

/// A matrix in main memory, row after row, from which panels of `ROWS` rows are copied. `Stream::tile` makes one.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Tiled<'a, T, const ROWS: usize> {
    items: Slice<'a, T>,
    columns: usize,
    /// CUDA's tensor map, on a GPU that has the copy engine.
    map: Slice<'a, u64>,
}

// SAFETY: the struct is `#[repr(C)]`, and has these two views.
#[cfg(not(target_arch = "nvptx64"))]
unsafe impl<T: Half, const ROWS: usize> crate::Argument for Tiled<'_, T, ROWS> {
    fn spans(&self, report: &mut dyn FnMut(crate::Span)) {
        self.items.spans(report);
        self.map.spans(report);
    }
}

impl<'a, T: Half, const ROWS: usize> Tiled<'a, T, ROWS> {
    /// # Safety
    /// The rows are whole, and start at multiples of 16 bytes. If the GPU has the copy engine, `map` describes just these items,
    /// in boxes of `ROWS` × [`DEPTH`] with the swizzle of 128 bytes.
    #[doc(hidden)]
    pub unsafe fn new(items: Slice<'a, T>, columns: usize, map: Slice<'a, u64>) -> Self {
        Self { items, columns, map }
    }

    /// The matrix's rows and columns.
    #[inline(always)]
    pub fn size(self) -> [usize; 2] {
        [self.items.len() / self.columns.max(1), self.columns]
    }

    /// Each thread that copies from the matrix calls this once before, since its description may be where another's was.
    #[inline(always)]
    pub fn prepare(self) -> Self {
        #[cfg(target_arch = "nvptx64")]
        if is_from_hopper() {
            // SAFETY: a fence changes no value.
            unsafe {
                asm!("fence.proxy.tensormap::generic.acquire.sys [{}], 128;", in(reg64) self.map.address(), options(nostack))
            };
        }
        self
    }

    /// What a panel with this corner has at a place. Past the matrix's edges are zeros.
    #[inline(always)]
    fn unit(self, [top, left]: [u32; 2], place: usize) -> Unit {
        let (row, [rows, columns]) = (place / ROW_UNITS, self.size());
        let (y, x) = (top as usize + row, left as usize + (place ^ row) % ROW_UNITS * 8);
        if y < rows && x < columns { self.items.cast().load((y * columns + x) / 8) } else { Unit::zeroed() }
    }
}

/// `COUNT` panels, to be declared among a kernel's shared memory.
#[derive(Clone, Copy, Debug)]
pub struct Panels<T, const ROWS: usize, const COUNT: usize>(Shared<[u32; 4]>, PhantomData<T>);

impl<T: Half, const ROWS: usize, const COUNT: usize> InShared for Panels<T, ROWS, COUNT> {
    type Handle = Self;
    const BYTES: u32 = ALIGNMENT + COUNT as u32 * Panel::<T, ROWS>::BYTES;

    #[inline(always)]
    fn take(memory: &mut SharedMemory) -> Self {
        let room = memory.take(Self::BYTES as usize / size_of::<Unit>()).checked();
        let skipped = (room.start().wrapping_neg() % ALIGNMENT) as usize / size_of::<Unit>();
        Self(room.range(skipped..skipped + COUNT * ROWS * ROW_UNITS), PhantomData)
    }
}

impl<T: Half, const ROWS: usize, const COUNT: usize> Panels<T, ROWS, COUNT> {
    /// One of them.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn get(self, index: usize) -> Panel<T, ROWS> {
        crate::bounds::check_index(Memory::Shared, index, COUNT);
        Panel { start: self.0.start() + index as u32 * Panel::<T, ROWS>::BYTES, item: PhantomData }
    }
}

/// `ROWS` × [`DEPTH`] items in shared memory. `ROWS` is a multiple of 8, up to 256.
#[derive(Clone, Copy, Debug)]
pub struct Panel<T, const ROWS: usize> {
    pub(super) start: u32,
    item: PhantomData<T>,
}

impl<T: Half, const ROWS: usize> Panel<T, ROWS> {
    /// What a copy of it brings to a barrier.
    pub const BYTES: u32 = {
        assert!(ROWS.is_multiple_of(8) && ROWS >= 8 && ROWS <= 256, "a panel has a multiple of 8 rows, up to 256");
        (ROWS * ROW_UNITS * size_of::<Unit>()) as u32
    };

    #[inline(always)]
    fn words(self) -> Shared<u32> {
        Shared::at(self.start, Self::BYTES / 4)
    }

    /// Which of a panel's words holds the items at an even `column` and the next.
    #[inline(always)]
    pub(super) fn word_at(row: usize, column: usize) -> usize {
        4 * (row * ROW_UNITS + ((column / 8) ^ row) % ROW_UNITS) + column % 8 / 2
    }

    /// The items at an even `column` and the next.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn pair(self, row: usize, column: usize) -> [T; 2] {
        bytemuck::cast(self.words().load(Self::word_at(row, column)))
    }

    /// The `index`th panel of `PART` rows in it.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn part<const PART: usize>(self, index: usize) -> Panel<T, PART> {
        check_range(Memory::Shared, &(index..index + 1), ROWS / PART);
        Panel { start: self.start + index as u32 * Panel::<T, PART>::BYTES, item: PhantomData }
    }

    /// Starts to fill it from a row and a column of a matrix on, with zeros past its edges. The column is a multiple of 8. As
    /// with [`Shared::start_load`], its [`BYTES`](Self::BYTES) count as come at `barrier`.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn start_load(self, matrix: Tiled<T, ROWS>, corner: [u32; 2], barrier: Barrier) {
        self.load::<false>(matrix, corner, barrier);
    }

    /// The same for every block of the cluster at once: each gets the panel, and its bytes at its own barrier.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn start_load_for_cluster(self, matrix: Tiled<T, ROWS>, corner: [u32; 2], barrier: Barrier) {
        if cluster::blocks() > 1 {
            self.load::<true>(matrix, corner, barrier)
        } else {
            self.start_load(matrix, corner, barrier)
        }
    }

    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    fn load<const FOR_ALL: bool>(self, matrix: Tiled<T, ROWS>, corner: [u32; 2], barrier: Barrier) {
        assert!(corner[1].is_multiple_of(8), "a panel starts at a multiple of 8 columns");
        let places = 0..Self::BYTES as usize / size_of::<Unit>();
        twin! {
            device => if is_from_hopper() {
                macro_rules! copy {
                    ($kind:literal, $last:literal $(, $blocks:expr)?) => {
                        asm!(
                            concat!("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes", $kind, " [{}], [{}, {{{}, {}}}], [{}]", $last, ";"),
                            in(reg32) self.start, in(reg64) matrix.map.address(), in(reg32) corner[1], in(reg32) corner[0], in(reg32) barrier.address(),
                            $(in(reg16) $blocks,)? options(nostack)
                        )
                    };
                }
                // SAFETY: the map describes the matrix, in boxes of this panel's size, and the engine keeps within its edges.
                unsafe { if FOR_ALL { copy!(".multicast::cluster", ", {}", ((1u32 << cluster::blocks()) - 1) as u16) } else { copy!("", "") } }
            } else {
                places.for_each(|place| self.words().cast().store(place, matrix.unit(corner, place)));
                barrier.count(Self::BYTES.into());
            },
            host => {
                let units = Vec::from_iter(places.map(|place| matrix.unit(corner, place)));
                for rank in (0..cluster::blocks()).filter(|&rank| FOR_ALL || rank == cluster::rank()) {
                    current::deliver(rank, self.start, bytemuck::cast_slice(&units), barrier.address());
                }
            },
        }
    }
}
