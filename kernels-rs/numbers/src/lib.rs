//! `warpsmith-primitives`' arithmetic on the six types of number. This crate is a part of that one.

#![no_std]
#![doc(hidden)]

use bytemuck::{Pod, Zeroable};
use warpsmith_algorithms::{Function, Operator, instances};

warpsmith_simt::module!(include_str!("../kernels.ptx"));

/// A crate can compile only functions of its own, so these stand for those of `warpsmith-collectives`.
macro_rules! operators {
    ($($name:ident),+) => {$(
        #[repr(C)]
        #[derive(Clone, Copy, Pod, Zeroable)]
        pub struct $name;

        impl<T: Pod> Operator<T> for $name
        where
            warpsmith_collectives::$name: Operator<T>,
        {
            const IDENTITY: T = warpsmith_collectives::$name::IDENTITY;
            const ROUNDS: bool = warpsmith_collectives::$name::ROUNDS;
            const COMMUTES: bool = true;

            #[inline(always)]
            fn combine(self, earlier: T, later: T) -> T {
                warpsmith_collectives::$name.combine(earlier, later)
            }
        }
    )+};
}

operators!(Sum, Min, Max);

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Difference;

/// A first number, and the step from each to the next.
#[repr(transparent)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Ramp<T>(pub [T; 2]);

macro_rules! numbers {
    ($($type:ty),+: $minus:expr, $times:expr) => {$(
        impl Function<($type, $type)> for Difference {
            type Output = $type;

            #[inline(always)]
            fn call(self, (item, before): ($type, $type)) -> $type {
                ($minus as fn($type, $type) -> $type)(item, before)
            }
        }

        impl Function<u64> for Ramp<$type> {
            type Output = $type;

            #[inline(always)]
            fn call(self, index: u64) -> $type {
                Sum.combine(self.0[0], ($times as fn($type, $type) -> $type)(index as $type, self.0[1]))
            }
        }

        instances!(Sum: Reduce<$type>, SegmentedReduce<$type>, Scan<$type>, ByKey<$type>);
        instances!(Min: Reduce<$type>, SegmentedReduce<$type>, Scan<$type>, ByKey<$type>);
        instances!(Max: Reduce<$type>, SegmentedReduce<$type>, Scan<$type>, ByKey<$type>);
        instances!(Difference: AdjacentDifference<$type>);
        instances!(Ramp<$type>: Generate<$type>);
    )+};
}

numbers!(u32, i32, u64, i64: |a, b| a.wrapping_sub(b), |a, b| a.wrapping_mul(b));
numbers!(f32, f64: |a, b| a - b, |a, b| a * b);
