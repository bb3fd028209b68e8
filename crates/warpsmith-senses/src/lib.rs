//! Finds what is drawn in a picture or sounded in a recording. This crate serves warpsmith and may change in any release.
//!
//! [`sight`] draws views of a picture and judges them. [`hearing`] does the same for spectrograms, and decodes Morse,
//! DTMF and SSTV.

pub mod hearing;
pub mod sight;
