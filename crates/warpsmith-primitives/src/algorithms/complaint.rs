//! Mistakes in an input that only the device can see.

use warpsmith_algorithms::kernels::segmented::Complaint;
use warpsmith_runtime::{Buffer, Stream};

use crate::{Error, Result};

#[derive(Debug)]
pub(super) struct Inbox {
    word: Buffer<u64>,
    /// The number of items that offsets or indices point among.
    len: usize,
}

impl Inbox {
    pub fn new(stream: &Stream, len: usize) -> Result<Self> {
        Ok(Self { word: stream.zeros(1)?, len })
    }

    pub fn complaint(&mut self) -> Complaint<'_> {
        Complaint { word: self.word.view_mut() }
    }

    fn wait(&self, error: impl FnOnce(u64, usize) -> Error) -> Result<()> {
        self.word.to_vec()?[0].checked_sub(1).map_or(Ok(()), |subject| Err(error(subject, self.len)))
    }
}

/// Whether an algorithm on segments met bad offsets, which only the device can see.
#[derive(Debug)]
#[must_use = "only this tells whether the offsets were bad"]
pub struct OffsetCheck(pub(super) Inbox);

impl OffsetCheck {
    /// Waits for the algorithm.
    ///
    /// # Errors
    /// [`Error::BadOffsets`] names one of the bad segments. A reduction takes each of those as empty, and may leave out
    /// segments of more than 32,768 items. A scan or a sort may go wrong anywhere in its output.
    pub fn wait(&self) -> Result<()> {
        self.0.wait(|segment, len| Error::BadOffsets { segment, len })
    }
}

/// Whether a [`gather`](crate::gather) or [`scatter`](crate::scatter) met an index out of range.
#[derive(Debug)]
#[must_use = "an item with a bad index is not moved, and only this tells"]
pub struct IndexCheck(pub(super) Inbox);

impl IndexCheck {
    /// Waits for the move.
    ///
    /// # Errors
    /// [`Error::BadIndex`] names one of the bad indices. All other items have been moved.
    pub fn wait(&self) -> Result<()> {
        self.0.wait(|position, len| Error::BadIndex { position, len })
    }
}
