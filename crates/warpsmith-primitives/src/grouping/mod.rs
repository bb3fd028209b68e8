//! The one-to-many map, and the binned container that is made of one.

mod binned;
mod build;
mod one_to_many;
mod plan;

pub use binned::Binned;
pub use build::RowOrder;
pub use one_to_many::OneToMany;
pub use warpsmith_views::{Binnable, Bins, BuildError, FixedStorage, HostOneToMany, Misfit};

use crate::Error;

impl From<BuildError> for Error {
    fn from(error: BuildError) -> Self {
        let too_little = |what, needed: u32, room: u32| Self::TooLittleCapacity {
            what,
            needed: needed.into(),
            capacity: room.into(),
        };
        match error {
            BuildError::Key { key, keys } => Self::KeyOutOfRange { key: key.into(), keys: keys.into() },
            BuildError::Rows { needed, keys } => too_little("rows", needed, keys),
            BuildError::Values { needed, capacity } => too_little("values", needed, capacity),
        }
    }
}
