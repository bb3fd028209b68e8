//! Recovers data hidden in the bits of images, recordings and other files.
//!
//! An [`Extractor`] opens a file and everything inside it, and hands each part to its [`detectors`]. One of them reads
//! samples in every layout at every bit offset, on a GPU or on the CPU. Only what is too unlikely to be chance is
//! reported.
//!
//! ```
//! use warpsmith_extract::{Backend, Extractor, read_stream, replay};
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
//! // Its steps lead to the same bytes again.
//! assert_eq!(replay(&file, &finding.steps.join(" | "))?, message);
//!
//! // A layout can also be read with no search.
//! assert_eq!(read_stream(&file, &finding.layout, 0, Some(4))?, b"Meet");
//! # Ok::<(), warpsmith_extract::Error>(())
//! ```

mod detectors;
mod error;
mod extractor;
mod gpus;
mod html;
mod judge;
mod keyring;
mod layout;
mod limits;
mod media;
mod pattern;
mod report;
mod search;
mod step;
mod together;
mod unpack;
mod value;

pub use detectors::{Detector, detectors};
pub use error::Error;
pub use extractor::Extractor;
pub use gpus::Backend;
pub use html::Page;
pub use keyring::{KeyProgress, Keys};
pub use layout::{Layout, LayoutError, read_stream};
pub use limits::{FILE_BYTES as MAX_FILE_BYTES, NESTING as DEFAULT_DEPTH};
pub use pattern::{Pattern, PatternError};
pub use report::{Area, EmbeddingRate, Finding, Hint, Metadata, NestedFile, Report, Stats, inert};
pub use search::Event;
pub use step::{StepManual, replay, replay_path, steps};
pub use unpack::{UnpackError, Unpacked, Unpacker};
#[cfg(feature = "internals")]
#[doc(hidden)]
pub use warpsmith_sweep::internals;
