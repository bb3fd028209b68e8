//! The primitives on borrowed arrays. Indices and counts have 64 bits.

use dlpark::ffi::DLDataType;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use warpsmith_kernels_arrays::{BinRule, BinsOfBytes, EqualBins, Widen};
use warpsmith_primitives::{self as primitives, Inclusion, Keep, Op, Order};
use warpsmith_runtime::{Buffer, Stream};
use warpsmith_simt::{Slice, SliceMut};

use crate::arrays::Arrays;
use crate::element::{Element, Totals};
use crate::error::{Failure, Result};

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
            _ => Err(PyTypeError::new_err("the items must be integers or floats of 32 or 64 bits, or floats of 16").into()),
        }
    };
}

fn input<'a, T: bytemuck::Pod>(views: &[SliceMut<'a, u8>]) -> Slice<'a, T> {
    views[0].read_only().cast()
}

/// The offsets that cut `len` items into so many equal `rows`, if those are several.
fn offsets(stream: &Stream, len: usize, rows: usize) -> Result<Option<Buffer<u64>>> {
    if rows == 1 {
        return Ok(None);
    }
    let mut offsets = stream.alloc(rows + 1)?;
    primitives::sequence(stream, 0, (len / rows.max(1)) as u64, offsets.view_mut())?;
    Ok(Some(offsets))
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

    /// The items, with each of so many equal `rows` sorted.
    fn sort(&self, py: Python, descending: bool, rows: usize) -> Result<()> {
        with_element!(self, T => self.lend(py, |stream, views| {
            T::copy_as_keys(stream, input(views), views[1].cast(), false)?;
            let keys = views[1].cast::<T>();
            Ok(match offsets(stream, keys.len(), rows)? {
                Some(offsets) => primitives::segmented_sort(stream, keys, &offsets, order(descending)).map(drop),
                None => primitives::sort(stream, keys, order(descending)),
            }?)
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

    /// The running totals of each row. With `widens`, sums of integers have 64 bits.
    fn scan(&self, py: Python, op: &str, exclusive: bool, widens: bool, rows: usize) -> Result<()> {
        self.totals(py, op, Some(if exclusive { Inclusion::Exclusive } else { Inclusion::Inclusive }), widens, rows)
    }

    /// The total of each row.
    fn reduce(&self, py: Python, op: &str, widens: bool, rows: usize) -> Result<()> {
        self.totals(py, op, None, widens, rows)
    }

    /// A byte of the mask for each item, and room for the items. It gives the count.
    fn select(&self, py: Python) -> Result<u64> {
        with_element!(self, T => self.lend(py, |stream, views| {
            let keep = Keep::flagged(views[1].read_only());
            Ok(primitives::select::<T>(stream, input(views), keep, views[2].cast())?.get()?)
        }))
    }

    /// Room for the items, and perhaps for their counts. It gives the number of different items.
    fn unique(&self, py: Python, consecutive: bool, merges_nan: bool) -> Result<u64> {
        with_element!(self, T => self.lend(py, |stream, views| {
            let mut keys = stream.alloc::<T>(input::<T>(views).len())?;
            T::copy_as_keys(stream, input(views), keys.view_mut(), true)?;
            if !consecutive {
                primitives::sort(stream, &mut keys, Order::ASCENDING)?;
            }
            if !merges_nan {
                T::set_nan_apart(stream, keys.view_mut())?;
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

    /// So many counts. Both `low` and `high` are counted.
    fn histogram(&self, py: Python, bins: u32, low: f64, high: f64, rule: &str) -> Result<()> {
        let rule = match rule {
            "edges" => BinRule::Edges,
            "fused edges" => BinRule::FusedEdges,
            "quotient" => BinRule::Quotient,
            _ => return Err(Failure::defect(format!("there is no rule {rule:?} for bins"))),
        };
        let equal = EqualBins::new(low, high, bins, rule)
            .ok_or_else(|| Failure::option(format!("the range from {low} to {high} must rise, and be finite")))?;
        if !self.dtype.matches(DLDataType::U8) {
            return with_element!(self, T => self.lend(py, |stream, views| {
                Ok(primitives::histogram_by::<T>(stream, input(views), equal, views[1].cast())?)
            }));
        }
        self.lend(py, |stream, views| {
            let mut each_value = stream.alloc(1 << u8::BITS)?;
            primitives::histogram::<u8>(stream, input(views), .., each_value.view_mut())?;
            Ok(primitives::generate(stream, BinsOfBytes { bins: equal, counts: each_value.view() }, views[1].cast())?)
        })
    }
}

impl Arrays {
    fn totals(&self, py: Python, op: &str, running: Option<Inclusion>, widens: bool, rows: usize) -> Result<()> {
        let op = operation(op)?;
        with_element!(self, T => self.lend(py, |stream, views| {
            let offsets = offsets(stream, input::<T>(views).len(), rows)?;
            let which = Totals { running, rows: offsets.as_ref().map(Buffer::view) };
            Ok(match op {
                Op::Sum if widens => T::wide_sums(stream, input(views), which, views[1]),
                _ => T::totals(stream, input(views), op, which, views[1].cast()),
            }?)
        }))
    }
}
