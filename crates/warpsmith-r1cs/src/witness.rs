//! A witness in memory.

use std::io::{BufWriter, Read, Write};
use std::path::Path;

use crate::error::invalid;
use crate::read::{self, Input};
use crate::{Element, Prime, Result};

/// A value for each wire. Whether it suits a circuit is found out when it is checked.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Witness {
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

    /// Writes it as a `.wtns` file.
    ///
    /// # Errors
    /// If it names no prime, or cannot be written.
    pub fn write(&self, writer: impl Write) -> Result<()> {
        let prime = self.prime.ok_or_else(|| invalid!("a .wtns file needs a prime, and this witness names none"))?;
        Ok(read::wtns::write(prime, &self.values, BufWriter::new(writer))?)
    }

    /// Its prime, if it came from a `.wtns` file or a generator.
    pub fn prime(&self) -> Option<Prime> {
        self.prime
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
