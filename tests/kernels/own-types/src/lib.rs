//! Every algorithm, compiled for types and functions such as a user would write, for the tests and the benchmark.

#![no_std]

use bytemuck::{Pod, Zeroable};
use warpsmith_algorithms::{Function, Operator, instances};

warpsmith_simt::module!(include_str!("../kernels.ptx"));

/// The map `x ↦ x · self[0] + self[1..]` on vectors, with wrapping arithmetic. The last number is also its key.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
pub struct Affine<A>(pub A);

/// An item of 3 bytes.
pub type Tiny = Affine<[u8; 3]>;
/// An item of 8 bytes, which moves in packs.
pub type Small = Affine<[u32; 2]>;
/// An item of 12 bytes.
pub type Odd = Affine<[u32; 3]>;
/// An item of 64 bytes.
pub type Large = Affine<[u32; 16]>;

macro_rules! functions {
    ($($(#[$doc:meta])* $name:ident $(($field:ty))?;)+) => {$(
        $(#[$doc])*
        #[repr(C)]
        #[derive(Clone, Copy, Pod, Zeroable)]
        pub struct $name $((pub $field))?;
    )+};
}

functions! {
    /// One map and then another, which does not commute.
    Compose;
    /// An item's key. As an operator it adds keys up.
    KeyOf;
    /// Whether a key is below this one, or the first key of two is the lesser.
    Below(u32);
    /// Whether two keys are equal.
    SameKey;
    /// The remainder of a key, as a bin.
    Remainder(u32);
    /// The map whose numbers are all an index, or one item with its numbers backwards.
    Rearrange;
}

impl Operator<u32> for KeyOf {
    const IDENTITY: u32 = 0;
    const COMMUTES: bool = true;

    fn combine(self, earlier: u32, later: u32) -> u32 {
        earlier.wrapping_add(later)
    }
}

macro_rules! function {
    ($function:ident: |$own:pat, $input:pat_param| $from:ty => $to:ty, $body:expr) => {
        impl Function<$from> for $function {
            type Output = $to;

            fn call(self, $input: $from) -> $to {
                let $own = self;
                $body
            }
        }
    };
}

macro_rules! items {
    ($($item:ident: $number:ty, $len:literal;)+) => {$(
        impl Operator<$item> for Compose {
            const IDENTITY: $item = {
                let mut numbers = [0; $len];
                numbers[0] = 1;
                Affine(numbers)
            };

            fn combine(self, Affine(first): $item, Affine(then): $item) -> $item {
                Affine(core::array::from_fn(|at| first[at].wrapping_mul(then[0]).wrapping_add(if at == 0 { 0 } else { then[at] })))
            }
        }

        function!(KeyOf: |_, Affine(numbers)| $item => u32, numbers[$len - 1].into());
        function!(Below: |Below(limit), item| $item => bool, KeyOf.call(item) < limit);
        function!(Below: |_, (a, b)| ($item, $item) => bool, KeyOf.call(a) < KeyOf.call(b));
        function!(SameKey: |_, (a, b)| ($item, $item) => bool, KeyOf.call(a) == KeyOf.call(b));
        function!(Remainder: |Remainder(divisor), item| $item => Option<u32>, KeyOf.call(item).checked_rem(divisor));
        function!(Compose: |_, (a, b)| ($item, $item) => $item, Compose.combine(a, b));
        function!(Rearrange: |_, Affine(numbers)| $item => $item, Affine(core::array::from_fn(|at| numbers[$len - 1 - at])));

        instances!(Compose: Reduce<$item>, SegmentedReduce<$item>, Scan<$item>, ByKey<$item>);
        instances!(Compose: Zip<$item, $item, $item>, AdjacentDifference<$item>);
        instances!(KeyOf: TransformReduce<$item, u32>, Transform<$item, u32>, SortByKey<$item>, TopK<$item>);
        instances!(Below: Select<$item>, ArgMin<$item>, Sort<$item>, Search<$item>);
        instances!(SameKey: Unique<$item>);
        instances!(Remainder: Histogram<$item>);
        instances!(Rearrange: Transform<$item, $item>);
    )+};
}

items! {
    Tiny: u8, 3;
    Small: u32, 2;
    Odd: u32, 3;
    Large: u32, 16;
}

function!(Rearrange: |_, index| u64 => Odd, Affine([index as u32; 3]));
instances!(Rearrange: Generate<Odd>);
