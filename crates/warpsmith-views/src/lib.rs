//! What kernels see of the containers.

#![no_std]
