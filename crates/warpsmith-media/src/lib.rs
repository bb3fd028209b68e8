//! Finds what is drawn in a picture or sounded in a recording. This crate serves warpsmith and may change in any release.
//!
//! [`image`] draws views of a picture and judges them. [`audio`] does the same for spectrograms, and decodes Morse,
//! DTMF, SSTV, modems and rows of tones.

pub mod audio;
pub mod image;
