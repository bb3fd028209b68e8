//! A witness in memory.

use std::io::Read;
use std::path::Path;

use crate::read::{self, Input};
use crate::{Element, Prime, Result};

/// A value for each wire. Whether it suits a circuit is found out when it is checked.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Witness {
    /// Only a `.wtns` file names one.
    pub(crate) prime: Option<Prime>,
    pub(crate) values: Vec<Element>,
}

impl Witness {
    /// Reads a `.wtns` file or a JSON array of decimal strings, whichever the content is.
    ///
    /// # Errors
    /// If it cannot be read, or is neither.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        read::witness(Input::open(path.as_ref())?)
    }

    /// The same from a stream.
    ///
    /// # Errors
    /// If it cannot be read, or is neither.
    pub fn read(reader: impl Read) -> Result<Self> {
        read::witness(Input::stream(reader)?)
    }

    /// The values, from wire 0 on.
    pub fn values(&self) -> &[Element] {
        &self.values
    }
}

impl From<Vec<Element>> for Witness {
    fn from(values: Vec<Element>) -> Self {
        Self { prime: None, values }
    }
}
