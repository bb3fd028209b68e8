//! Warp- and block-level parts.

#![no_std]
