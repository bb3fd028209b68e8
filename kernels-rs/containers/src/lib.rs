//! The kernels of the vectors, tables and bit arrays.

#![no_std]
#![doc(hidden)]
