//! Gives the primitives the results that NumPy, PyTorch and their like give. This crate is a part of the Python package.

#![no_std]

mod bins;
mod nan;
mod widen;

pub use bins::{BinRule, BinsOfBytes, EqualBins};
pub use nan::{Canonical, Greatest, Least, NanApart};
pub use widen::Widen;

warpsmith_simt::module!(include_str!("../kernels.ptx"));
