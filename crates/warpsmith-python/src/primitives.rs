//! The primitives on borrowed arrays. Indices and counts have 64 bits.

use dlpark::ffi::DLDataType;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use warpsmith_kernels_arrays::{Canonical, Widen};
use warpsmith_primitives::{self as primitives, Keep, Key, Op, Order, Sample};
use warpsmith_runtime::Stream;
use warpsmith_simt::{Slice, SliceMut};

use crate::arrays::Arrays;
use crate::error::{Failure, Result};

/// A key with the order that NumPy and PyTorch give it, in which every NaN is last.
trait Element: Key {
    /// Copies items so that their bits have that order.
    fn copy_as_keys(stream: &Stream, from: Slice<Self>, to: SliceMut<Self>, _merges_zeros: bool) -> Result<()> {
        Ok(stream.copy(from, to)?)
    }

    fn top(stream: &Stream, from: Slice<Self>, order: Order, to: SliceMut<Self>, at: SliceMut<u64>) -> Result<()> {
        Ok(primitives::top_k(stream, from, order, to, Some(at))?)
    }
}

impl Element for u32 {}
impl Element for i32 {}
impl Element for u64 {}
impl Element for i64 {}

macro_rules! floats {
    ($($float:ty),+) => {$(
        impl Element for $float {
            fn copy_as_keys(stream: &Stream, from: Slice<Self>, to: SliceMut<Self>, merges_zeros: bool) -> Result<()> {
                Ok(primitives::transform(stream, from, Canonical { merges_zeros: merges_zeros.into() }, to)?)
            }

            fn top(stream: &Stream, from: Slice<Self>, order: Order, to: SliceMut<Self>, at: SliceMut<u64>) -> Result<()> {
                primitives::top_k_by_key(stream, from, Canonical { merges_zeros: 1 }, order, to, Some(at))?;
                Self::copy_as_keys(stream, to.read_only(), to, false)
            }
        }
    )+};
}

floats!(f32, f64);

/// Evaluates an expression with `$element` as the type of the first array's items.
macro_rules! with_element {
    ($arrays:expr, $element:ident => $body:expr) => {
        with_element!(@ $arrays, $element, $body, U32 u32, I32 i32, F32 f32, U64 u64, I64 i64, F64 f64)
    };
    (@ $arrays:expr, $element:ident, $body:expr, $($dtype:ident $type:ty),+) => {
        match $arrays.dtype {
            $(dtype if dtype.matches(DLDataType::$dtype) => {
                type $element = $type;
                $body
            })+
            _ => Err(PyTypeError::new_err("the items must be integers or floats of 32 or 64 bits").into()),
        }
    };
}

fn input<'a, T: bytemuck::Pod>(views: &[SliceMut<'a, u8>]) -> Slice<'a, T> {
    views[0].read_only().cast()
}

fn order(descending: bool) -> Order {
    if descending { Order::DESCENDING } else { Order::ASCENDING }
}

fn operation(name: &str) -> Result<Op> {
    match name {
        "sum" => Ok(Op::Sum),
        "min" => Ok(Op::Min),
        "max" => Ok(Op::Max),
        _ => Err(Failure::option(format!("the operation is 'sum', 'min' or 'max', not {name:?}"))),
    }
}

/// The comment on each names the arrays that follow the items.
#[pymethods]
impl Arrays {
    #[new]
    fn new(inputs: Vec<Bound<PyAny>>, outputs: Vec<Bound<PyAny>>, stream: Option<usize>) -> Result<Self> {
        Self::import(&inputs, &outputs, stream)
    }

    /// The sorted items.
    fn sort(&self, py: Python, descending: bool) -> Result<()> {
        with_element!(self, T => self.lend(py, |stream, views| {
            T::copy_as_keys(stream, input(views), views[1].cast(), false)?;
            Ok(primitives::sort::<T>(stream, views[1].cast(), order(descending))?)
        }))
    }

    /// The indices.
    fn argsort(&self, py: Python, descending: bool) -> Result<()> {
        with_element!(self, T => self.lend(py, |stream, views| {
            let indices = views[1].cast::<u64>();
            let mut keys = stream.alloc(indices.len())?;
            T::copy_as_keys(stream, input(views), keys.view_mut(), true)?;
            if u32::try_from(indices.len()).is_err() {
                primitives::sequence(stream, 0, 1, indices)?;
                return Ok(primitives::sort_pairs(stream, &mut keys, indices, order(descending))?);
            }
            // Every pass moves the indices, so they are kept narrow until the end.
            let mut narrow = stream.alloc::<u32>(indices.len())?;
            primitives::sequence(stream, 0, 1, narrow.view_mut())?;
            primitives::sort_pairs(stream, &mut keys, narrow.view_mut(), order(descending))?;
            Ok(primitives::transform(stream, narrow.view(), Widen, indices)?)
        }))
    }

    /// The running totals.
    fn scan(&self, py: Python, op: &str, exclusive: bool) -> Result<()> {
        let op = operation(op)?;
        with_element!(self, T => self.lend(py, |stream, views| Ok(match exclusive {
            true => primitives::exclusive_scan::<T>(stream, input(views), op, views[1].cast()),
            false => primitives::inclusive_scan::<T>(stream, input(views), op, views[1].cast()),
        }?)))
    }

    /// The total.
    fn reduce(&self, py: Python, op: &str) -> Result<()> {
        let op = operation(op)?;
        with_element!(self, T => self.lend(py, |stream, views| {
            Ok(stream.copy(primitives::reduce::<T>(stream, input(views), op)?.view(), views[1].cast())?)
        }))
    }

    /// A byte of the mask for each item, and room for the items. It gives the count.
    fn select(&self, py: Python) -> Result<u64> {
        with_element!(self, T => self.lend(py, |stream, views| {
            let keep = Keep::flagged(views[1].read_only());
            Ok(primitives::select::<T>(stream, input(views), keep, views[2].cast())?.get()?)
        }))
    }

    /// Room for the items, and perhaps for their counts. It gives the number of different items.
    fn unique(&self, py: Python, consecutive: bool) -> Result<u64> {
        with_element!(self, T => self.lend(py, |stream, views| {
            let mut keys = stream.alloc::<T>(input::<T>(views).len())?;
            T::copy_as_keys(stream, input(views), keys.view_mut(), true)?;
            if !consecutive {
                primitives::sort(stream, &mut keys, Order::ASCENDING)?;
            }
            let count = match views.get(2) {
                Some(counts) => primitives::run_length_encode(stream, &keys, views[1].cast(), counts.cast()),
                None => primitives::unique(stream, &keys, views[1].cast()),
            };
            Ok(count?.get()?)
        }))
    }

    /// The best items, and their indices.
    fn top_k(&self, py: Python, largest: bool) -> Result<()> {
        with_element!(self, T => self.lend(py, |stream, views| {
            let (best, indices) = (views[1].cast::<T>(), views[2].cast());
            T::top(stream, input(views), order(largest), best, indices)?;
            Ok(primitives::sort_pairs(stream, best, indices, order(largest))?)
        }))
    }

    /// The counts. Both `first` and `last` are counted.
    fn histogram(&self, first: &Bound<PyAny>, last: &Bound<PyAny>) -> Result<()> {
        if self.dtype.matches(DLDataType::U8) {
            return self.count::<u8>(first, last);
        }
        with_element!(self, T => self.count::<T>(first, last))
    }
}

impl Arrays {
    fn count<'py, T: Sample + FromPyObjectOwned<'py>>(
        &self,
        first: &Bound<'py, PyAny>,
        last: &Bound<'py, PyAny>,
    ) -> Result<()> {
        let end = |end: &Bound<'py, PyAny>| {
            end.extract::<T>().map_err(|_| Failure::option("the range does not fit the type of the items"))
        };
        let (py, range) = (first.py(), end(first)?..=end(last)?);
        self.lend(py, |stream, views| Ok(primitives::histogram(stream, input(views), range.clone(), views[1].cast())?))
    }
}
