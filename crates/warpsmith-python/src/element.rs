//! What differs between the types of item, so that each gives what the array libraries give.

use warpsmith_kernels_arrays::{Canonical, Greatest, Least, NanApart, Widen};
use warpsmith_primitives::{self as primitives, Inclusion, Key, Op, Order, Result};
use warpsmith_runtime::Stream;
use warpsmith_simt::{Slice, SliceMut};

/// Which totals are wanted.
#[derive(Clone, Copy)]
pub struct Totals<'a> {
    /// With none, only the last total is.
    pub running: Option<Inclusion>,
    /// The offsets of the rows, if there are several.
    pub rows: Option<Slice<'a, u64>>,
}

/// A key with the order that NumPy and PyTorch give it, in which every NaN is last.
pub trait Element: Key {
    /// Copies items so that their bits have that order.
    fn copy_as_keys(stream: &Stream, from: Slice<Self>, to: SliceMut<Self>, _merges_zeros: bool) -> Result<()> {
        Ok(stream.copy(from, to)?)
    }

    /// Makes each NaN among the keys differ from its neighbours.
    fn set_nan_apart(_: &Stream, _keys: SliceMut<Self>) -> Result<()> {
        Ok(())
    }

    fn top(stream: &Stream, from: Slice<Self>, order: Order, to: SliceMut<Self>, at: SliceMut<u64>) -> Result<()> {
        primitives::top_k(stream, from, order, to, Some(at))
    }

    /// Writes totals in the type of the items.
    fn totals(stream: &Stream, from: Slice<Self>, op: Op, which: Totals, to: SliceMut<Self>) -> Result<()> {
        plain_totals(stream, from, op, which, to)
    }

    /// Writes sums, which have 64 bits for any integers.
    fn wide_sums(stream: &Stream, from: Slice<Self>, which: Totals, to: SliceMut<u8>) -> Result<()> {
        plain_totals(stream, from, Op::Sum, which, to.cast())
    }
}

fn plain_totals<T: Key>(stream: &Stream, from: Slice<T>, op: Op, which: Totals, to: SliceMut<T>) -> Result<()> {
    match (which.running, which.rows) {
        (Some(Inclusion::Inclusive), None) => primitives::inclusive_scan(stream, from, op, to),
        (Some(Inclusion::Exclusive), None) => primitives::exclusive_scan(stream, from, op, to),
        (Some(own), Some(rows)) => primitives::segmented_scan(stream, from, rows, op, own, to).map(drop),
        (None, Some(rows)) => primitives::segmented_reduce(stream, from, rows, op, to).map(drop),
        (None, None) => Ok(stream.copy(primitives::reduce(stream, from, op)?.view(), to)?),
    }
}

impl Element for u64 {}
impl Element for i64 {}

macro_rules! narrow_integers {
    ($($narrow:ty => $wide:ty),+) => {$(
        impl Element for $narrow {
            fn wide_sums(stream: &Stream, from: Slice<Self>, which: Totals, to: SliceMut<u8>) -> Result<()> {
                let to = to.cast::<$wide>();
                if let Totals { running: None, rows: None } = which {
                    return Ok(stream.copy(primitives::transform_reduce(stream, from, Widen)?.view(), to)?);
                }
                let mut room = which.running.is_none().then(|| stream.alloc(from.len())).transpose()?;
                let wide = room.as_mut().map_or(to, |own| own.view_mut());
                primitives::transform(stream, from, Widen, wide)?;
                plain_totals(stream, wide.read_only(), Op::Sum, which, to)
            }
        }
    )+};
}

narrow_integers!(u32 => u64, i32 => i64);

macro_rules! totals_with {
    ($operator:ident, $stream:ident, $from:ident, $which:ident, $to:ident) => {
        match ($which.running, $which.rows) {
            (Some(Inclusion::Inclusive), None) => primitives::inclusive_scan_with($stream, $from, $operator, $to),
            (Some(Inclusion::Exclusive), None) => primitives::exclusive_scan_with($stream, $from, $operator, $to),
            (Some(own), Some(rows)) => {
                primitives::segmented_scan_with($stream, $from, rows, $operator, own, $to).map(drop)
            }
            (None, Some(rows)) => primitives::segmented_reduce_with($stream, $from, rows, $operator, $to).map(drop),
            (None, None) => Ok($stream.copy(primitives::reduce_with($stream, $from, $operator)?.view(), $to)?),
        }
    };
}

macro_rules! floats {
    ($($float:ty),+) => {$(
        impl Element for $float {
            fn copy_as_keys(stream: &Stream, from: Slice<Self>, to: SliceMut<Self>, merges_zeros: bool) -> Result<()> {
                primitives::transform(stream, from, Canonical { merges_zeros: merges_zeros.into() }, to)
            }

            fn set_nan_apart(stream: &Stream, keys: SliceMut<Self>) -> Result<()> {
                primitives::generate(stream, NanApart { keys: keys.read_only() }, keys)
            }

            fn top(stream: &Stream, from: Slice<Self>, order: Order, to: SliceMut<Self>, at: SliceMut<u64>) -> Result<()> {
                primitives::top_k_by_key(stream, from, Canonical { merges_zeros: 1 }, order, to, Some(at))?;
                Self::copy_as_keys(stream, to.read_only(), to, false)
            }

            fn totals(stream: &Stream, from: Slice<Self>, op: Op, which: Totals, to: SliceMut<Self>) -> Result<()> {
                match op {
                    Op::Min => totals_with!(Least, stream, from, which, to),
                    Op::Max => totals_with!(Greatest, stream, from, which, to),
                    _ => plain_totals(stream, from, op, which, to),
                }
            }
        }
    )+};
}

floats!(f32, f64);
