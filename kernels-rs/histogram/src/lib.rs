//! The kernels of the histograms.

#![no_std]
#![doc(hidden)]
