//! The kernels of the one-to-many map and binned container.

#![no_std]
#![doc(hidden)]
