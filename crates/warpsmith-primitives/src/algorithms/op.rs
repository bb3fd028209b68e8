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

/// Evaluates an expression with `$operator` as the function that is compiled for an operation and a key type.
macro_rules! with_operator {
    ($op:expr, $key:ty, $operator:ident => $body:expr) => {
        with_operator!(@ $op, $key, $operator, $body, Sum Min Max)
    };
    (@ $op:expr, $key:ty, $operator:ident, $body:expr, $($name:ident)+) => {
        match $op {$(
            $crate::Op::$name => {
                let $operator: <$key as $crate::key::Functions>::$name = bytemuck::Zeroable::zeroed();
                $body
            }
        )+}
    };
}

pub(super) use with_operator;
