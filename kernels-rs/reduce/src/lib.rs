//! The kernels of the reduce and segmented reduce.

#![no_std]
#![doc(hidden)]
