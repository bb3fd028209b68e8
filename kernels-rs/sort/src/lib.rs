//! The kernels of the radix sort.

#![no_std]
#![doc(hidden)]
