//! Finds lines of writing in a picture and reads them. This crate serves warpsmith and may change in any release.
//!
//! Three small networks do the work. The finder marks where lines run, the skimmer reads each of them quickly, and the
//! reader goes again over those that matter. `docs/contributing/reader.md` says how they are trained.

mod finder;
mod line;
mod networks;
mod page;
mod pyramid;
mod spelling;
mod strip;
mod words;

pub use line::{Doubt, Line};
pub use networks::{Gpu, Weights};
pub use page::{Page, read, read_where};
