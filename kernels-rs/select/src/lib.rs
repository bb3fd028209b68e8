//! The kernels of the select, partition, unique and run-length encode.

#![no_std]
#![doc(hidden)]
