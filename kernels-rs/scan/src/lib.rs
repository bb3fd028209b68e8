//! The kernels of the scan.

#![no_std]
#![doc(hidden)]
