//! The file formats that warpsmith's extractor knows. This crate serves warpsmith and may change in any release.
//!
//! Each format is one [`Format`] value, and [`FORMATS`] lists them all. One parser for each format serves three jobs:
//! [`identify`] measures a file that starts somewhere in a stream, [`open`] takes a whole file apart, and [`repair`]
//! repairs one that was corrupted.

mod archive;
mod blob;
mod bytes;
mod capture;
mod codec;
pub mod coefficients;
mod contents;
mod database;
mod disk;
mod document;
mod error;
mod evidence;
pub mod film;
mod format;
mod iff;
pub mod limits;
mod locked;
mod member;
mod metadata;
mod other;
mod picture;
mod program;
mod samples;
mod signature;
mod sound;
mod tape;
#[cfg(test)]
mod tests;
pub mod together;
mod trailer;

pub use archive::compressed::{ZLIB, breaks_as_zlib, inflate_zlib};
pub use blob::{Blob, BlobReader, is_blank};
pub use contents::{Body, Channel, Contents, Field, Gap, Items, Region, Role, Unseen, is_padding};
pub use document::manuscript::{Manuscript, Span, Veil};
pub use document::text::is_text;
pub use error::DecodeError;
pub use format::{
    Class, FORMATS, Format, Options, Parsed, Repaired, guess_format, identify, identify_on, may_begin_file, open,
    open_by, repair,
};
pub use locked::{PasswordTest, ZipCrypto, unlock};
pub use member::{Member, Standing, Unpacked};
pub use picture::{jpeg::thumbnail, zsteg_part};
pub use samples::{Coding, Colour, Grid, Picture, Samples, Showing, Sound, Surface};
pub use signature::{Signature, find_signatures};
pub use sound::mp3::MP3;
pub use tape::Tape;

#[cfg(test)]
#[global_allocator]
static ALLOCATOR: warpsmith_tests::mutation::Counting = warpsmith_tests::mutation::Counting;
