//! Recovers data hidden in the bits of images, recordings and other files.
//!
//! An [`Extractor`] reads a file in every layout at every bit offset, on a GPU or on the CPU, and reports only what is
//! too unlikely to be chance.
//!
//! ```
//! use warpsmith_extract::{Backend, Extractor, read_stream};
//!
//! // A grey picture with a message in the lowest bit of each pixel.
//! let message = b"Meet me behind the old mill.";
//! let bit = |index: usize| message.get(index / 8).map_or(0, |byte| byte >> (7 - index % 8) & 1);
//! let mut file = b"P5 40 30 255\n".to_vec();
//! file.extend((0..40 * 30).map(|index| 200 | bit(index)));
//!
//! let report = Extractor::new(Backend::Auto).extract(&file)?;
//! let finding = &report.findings[0];
//! assert_eq!(finding.bytes, message);
//! assert_eq!(finding.layout.to_string(), "b1,r,lsb,xy");
//!
//! // A layout can also be read with no search.
//! assert_eq!(read_stream(&file, &finding.layout, 0, Some(4))?, b"Meet");
//! # Ok::<(), warpsmith_extract::Error>(())
//! ```

mod carrier;
mod error;
mod evidence;
mod examination;
mod extractor;
mod flag;
mod formats;
mod html;
#[cfg(feature = "internals")]
#[doc(hidden)]
#[allow(missing_docs)]
pub mod internals;
mod layout;
mod limits;
mod parts;
mod rate;
mod report;
mod search;
mod sweep;
mod writing;

pub use error::Error;
pub use extractor::{Backend, Extractor};
pub use flag::{Pattern, PatternError};
pub use html::Page;
pub use layout::{Layout, LayoutError};
pub use limits::FILE_BYTES as MAX_FILE_BYTES;
pub use parts::read_stream;
pub use report::{Area, EmbeddingRate, Finding, Metadata, Report, Stats};

#[cfg(test)]
#[global_allocator]
static ALLOCATOR: warpsmith_tests::mutation::Counting = warpsmith_tests::mutation::Counting;
