//! The operations that are reduced and scanned with.

/// How two items are combined.
///
/// A float sum has the same bits on every run with the same device, view and items: no timing decides its grouping.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Op {
    /// Starts from 0. Integers wrap.
    Sum,
    /// Starts from the type's greatest value, or infinity. NaN is skipped, and −0.0 is less than +0.0.
    Min,
    /// Starts from the type's least value, or minus infinity. NaN is skipped, and +0.0 is greater than −0.0.
    Max,
}

/// Expands `$launch!(kernel)` with the name of the kernel for an operation and a key type.
macro_rules! for_op_and_key {
    ($op:expr, $key:ty, $launch:ident) => {{
        use $crate::Op::{Max, Min, Sum};
        use $crate::key::Kind::{Float, Signed, Unsigned};
        match ($op, <$key>::KIND, <$key>::BITS == 64) {
            (Sum, Unsigned | Signed, false) => $launch!(sum_u32),
            (Sum, Unsigned | Signed, true) => $launch!(sum_u64),
            (Sum, Float, false) => $launch!(sum_f32),
            (Sum, Float, true) => $launch!(sum_f64),
            (Min, Unsigned, false) => $launch!(min_u32),
            (Min, Unsigned, true) => $launch!(min_u64),
            (Min, Signed, false) => $launch!(min_i32),
            (Min, Signed, true) => $launch!(min_i64),
            (Min, Float, false) => $launch!(min_f32),
            (Min, Float, true) => $launch!(min_f64),
            (Max, Unsigned, false) => $launch!(max_u32),
            (Max, Unsigned, true) => $launch!(max_u64),
            (Max, Signed, false) => $launch!(max_i32),
            (Max, Signed, true) => $launch!(max_i64),
            (Max, Float, false) => $launch!(max_f32),
            (Max, Float, true) => $launch!(max_f64),
        }
    }};
}

pub(super) use for_op_and_key;
