//! Gives floats the order, and indices the width, that NumPy and PyTorch give them. This crate is a part of the Python
//! package.

#![no_std]

use bytemuck::{Pod, Zeroable};
use warpsmith_algorithms::{Function, instances};

warpsmith_simt::module!(include_str!("../kernels.ptx"));

/// Makes every NaN the one that `total_cmp` puts last.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Canonical {
    /// Unless this is 0, −0.0 becomes +0.0 too.
    pub merges_zeros: u32,
}

macro_rules! floats {
    ($($float:ty),+) => {$(
        impl Function<$float> for Canonical {
            type Output = $float;

            #[inline(always)]
            fn call(self, item: $float) -> $float {
                // As bits, since a compiler may put any NaN in the place of another.
                let (bits, magnitude) = (item.to_bits(), item.to_bits() << 1 >> 1);
                <$float>::from_bits(match magnitude {
                    0 if self.merges_zeros != 0 => 0,
                    _ if magnitude > <$float>::INFINITY.to_bits() => <$float>::NAN.abs().to_bits(),
                    _ => bits,
                })
            }
        }

        instances!(Canonical: Transform<$float, $float>, TopK<$float>);
    )+};
}

floats!(f32, f64);

/// Makes an index one of 64 bits.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Widen;

impl Function<u32> for Widen {
    type Output = u64;

    #[inline(always)]
    fn call(self, index: u32) -> u64 {
        index.into()
    }
}

instances!(Widen: Transform<u32, u64>);
