//! Sieves for keys. Each throws out nearly all wrong keys and never a right one, and the host confirms what is left.
//!
//! The functions that are no kernels serve the CPU back end and the tools' readers too. This crate serves warpsmith and
//! may change in any release.
#![no_std]
#![allow(missing_docs, reason = "fields with plain names need no more words")]

pub mod batch;
pub mod md5;
pub mod openstego;
pub mod outguess;
pub mod steghide;
pub mod zipcrypto;

warpsmith_simt::module!(include_str!("../kernels.ptx"));

/// The size of every kernel's blocks.
pub const THREADS: u32 = 128;
