//! Indices and sums have 64 bits.

use bytemuck::{Pod, Zeroable};
use warpsmith_algorithms::{Function, Operator, instances};

/// Makes an integer of 32 bits one of 64, and adds those.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Widen;

macro_rules! integers {
    ($($narrow:ty => $wide:ty),+) => {$(
        impl Function<$narrow> for Widen {
            type Output = $wide;

            #[inline(always)]
            fn call(self, item: $narrow) -> $wide {
                item.into()
            }
        }

        impl Operator<$wide> for Widen {
            const IDENTITY: $wide = 0;
            const COMMUTES: bool = true;

            #[inline(always)]
            fn combine(self, earlier: $wide, later: $wide) -> $wide {
                earlier.wrapping_add(later)
            }
        }

        instances!(Widen: Transform<$narrow, $wide>, TransformReduce<$narrow, $wide>);
    )+};
}

integers!(u32 => u64, i32 => i64);
