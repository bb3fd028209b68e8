//! What an algorithm calls for each item.

use bytemuck::Pod;
use warpsmith_collectives::word::Word;

/// A transform, predicate or key of one item, or a comparison or combination of a pair.
///
/// It may be called more than once for an item. If its answers differ, the result is wrong or the launch fails, but no
/// other memory is touched.
pub trait Function<Input>: Copy {
    /// What it gives.
    type Output;

    /// Whether the input is its own key, bit for bit. A sort then never calls the function.
    #[doc(hidden)]
    const IS_IDENTITY: bool = false;

    /// Applies it.
    fn call(self, input: Input) -> Self::Output;
}

mod sealed {
    pub trait Sealed {}
}

/// What a key function gives: `u32`, `i32`, `f32`, `u64`, `i64` or `f64`.
pub trait SortKey: sealed::Sealed + Pod {
    /// The unsigned integer of its size.
    #[doc(hidden)]
    type Word: Word;
}

macro_rules! keys {
    ($word:ty: $($key:ty),+) => {$(
        impl SortKey for $key {
            type Word = $word;
        }

        impl sealed::Sealed for $key {}
    )+};
}

keys!(u32: u32, i32, f32);
keys!(u64: u64, i64, f64);
