//! A file inside a file, which is decoded only when it is asked for.

use std::fmt;
use std::sync::Arc;

use crate::{Blob, Gap};

type Decode = dyn Fn(u64) -> Unpacked + Send + Sync;

/// A file inside a file.
#[derive(Clone)]
pub struct Member {
    /// As the archive gives it: not safe to use as a path or to print raw.
    pub name: Option<String>,
    /// About how many bytes it has. The archive states this, and may be wrong.
    pub size: u64,
    /// How it comes to be there.
    pub standing: Standing,
    source: Source,
}

/// How a member comes to be in its file, which decides how it is searched.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// A file that somebody put there.
    Listed,
    /// One that was deleted, as far as it can be recovered.
    Deleted,
    /// One of which a capture lacks some bytes, so that its being broken means nothing.
    Partial,
    /// A picture or a sound out of a lossy codec, whose low bits hold nothing.
    Lossy,
    /// What programs say to each other or keep for themselves, in which only a flag is a finding.
    Working,
    /// Bytes with no structure as a whole, such as free space, out of which files are carved.
    Remains,
    /// All that it holds is in other members, so it is not searched.
    Explained,
}

#[derive(Clone)]
enum Source {
    Ready(Blob),
    Packed(Arc<Decode>),
}

/// What decoding a member gave.
#[derive(Debug, Default)]
pub struct Unpacked {
    /// As much as could be decoded.
    pub bytes: Blob,
    /// What it counts for against a budget. Zeros count for less, and what was thrown away counts too.
    pub weight: u64,
    /// Damage that cost no bytes.
    pub warning: Option<String>,
    /// Why some of it is missing.
    pub gap: Option<Gap>,
}

impl Unpacked {
    pub(crate) fn missing(gap: Gap) -> Self {
        Self { gap: Some(gap), ..Self::default() }
    }
}

impl Member {
    /// One that needs no decoding.
    pub fn new(name: Option<String>, bytes: impl Into<Blob>) -> Self {
        let bytes = bytes.into();
        Self { name, size: bytes.len() as u64, standing: Standing::Listed, source: Source::Ready(bytes) }
    }

    /// `decode` is given the most weight that the result may have.
    pub(crate) fn packed(name: String, size: u64, decode: impl Fn(u64) -> Unpacked + Send + Sync + 'static) -> Self {
        Self { name: Some(name), size, standing: Standing::Listed, source: Source::Packed(Arc::new(decode)) }
    }

    pub(crate) fn taken_as(self, standing: Standing) -> Self {
        Self { standing, ..self }
    }

    /// Its bytes, if they need no decoding.
    pub fn ready(&self) -> Option<&Blob> {
        if let Source::Ready(bytes) = &self.source { Some(bytes) } else { None }
    }

    /// Decodes it, unless it weighs more than `budget`.
    pub fn unpack(&self, budget: u64) -> Unpacked {
        match &self.source {
            Source::Ready(bytes) => Unpacked { bytes: bytes.clone(), ..Unpacked::default() },
            Source::Packed(decode) => decode(budget),
        }
    }

    /// Its bytes as far as they decode, for a member that is expected to be small.
    pub fn to_vec(&self) -> Vec<u8> {
        self.unpack(crate::limits::IN_MEMORY as u64).bytes.head(crate::limits::IN_MEMORY)
    }
}

impl fmt::Debug for Member {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} of {} bytes", self.name, self.size)
    }
}
