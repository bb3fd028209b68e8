//! The one-to-many map, and the binned container that is made of one.

mod binned;
mod build;
mod one_to_many;
mod plan;

pub use binned::Binned;
pub use build::RowOrder;
pub use one_to_many::OneToMany;
pub use warpsmith_views::{Binnable, Bins, FixedStorage, HostOneToMany, Misfit};

use crate::Error;

impl From<Misfit> for Error {
    fn from(misfit: Misfit) -> Self {
        let too_little = |what, needed: u32, room: u32| Self::TooLittleCapacity {
            what,
            needed: needed.into(),
            capacity: room.into(),
        };
        match misfit {
            Misfit::Key { key, keys } => Self::KeyOutOfRange { key: key.into(), keys: keys.into() },
            Misfit::Rows { needed, keys } => too_little("rows", needed, keys),
            Misfit::Values { needed, capacity } => too_little("values", needed, capacity),
        }
    }
}
