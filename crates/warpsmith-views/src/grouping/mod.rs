//! The one-to-many map and the binned container, wherever they lie.

mod binned;
mod bins;
mod error;
mod global;
#[cfg(not(target_arch = "nvptx64"))]
mod host;
mod map;
mod shared;

pub use binned::{BinnedView, BinnedViewMut};
pub use bins::{Binnable, Bins};
pub use error::BuildError;
/// The earlier name of [`BuildError`].
pub use error::BuildError as Misfit;
pub use global::{OneToManyView, OneToManyViewMut};
#[cfg(not(target_arch = "nvptx64"))]
pub use host::{FixedStorage, HostOneToMany};
pub use shared::SharedOneToMany;
