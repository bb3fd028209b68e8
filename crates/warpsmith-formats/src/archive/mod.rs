//! Archives and compressed files, and the accounting that all of them share.

pub(crate) mod ar;
pub(crate) mod compressed;
pub(crate) mod rar;
pub(crate) mod seven_zip;
pub(crate) mod tar;
pub(crate) mod zip;

use std::io::Read;

use crate::codec::{self, Output, Stop};
use crate::format::Opened;
use crate::limits::MEMBERS;
use crate::{Contents, DecodeError, Member, Options};

/// Collects a file's members within the budget. A member that does not fit is left out whole, and a damaged one is given
/// as far as it decodes, each with a warning. A compression bomb gives nothing but an error.
pub(crate) struct Unpacker {
    pub contents: Contents,
    pub output: Output,
    budget: u64,
    bomb: Option<u64>,
}

impl Unpacker {
    pub fn new(format: &'static str, file: &[u8], options: &Options) -> Self {
        let output = Output::keeping(file.len(), options.budget);
        Self { contents: Contents::new(format), output, budget: options.budget, bomb: None }
    }

    /// For a library that does not tell how much of the file it has read, so that all of it counts as read.
    pub fn for_library(format: &'static str, file: &[u8], options: &Options) -> Self {
        let mut unpacker = Self::new(format, file, options);
        _ = unpacker.output.push(file.len(), &[]);
        unpacker
    }

    /// Refuses at once an archive that admits to being a bomb.
    pub fn check_stated(&self, sizes: impl Iterator<Item = u64>) -> Result<(), DecodeError> {
        let limit = self.output.limit();
        if sizes.fold(0, u64::saturating_add) > limit { Err(DecodeError::Bomb { limit }) } else { Ok(()) }
    }

    /// Makes a member of what `reader` gives, and says whether to go on.
    pub fn read(&mut self, name: Option<String>, reader: impl Read) -> bool {
        let stop = codec::drain(reader, |_| 0, 0..usize::MAX, &mut self.output, |_| {}).stop;
        self.add(name, stop)
    }

    /// Makes a member of what was just decoded into the output, and says whether to go on.
    pub fn add(&mut self, name: Option<String>, stop: Stop) -> bool {
        let bytes = self.output.take();
        if let Stop::Bomb { limit } = stop {
            self.bomb = Some(limit);
            return false;
        }
        let about =
            |problem: &str| name.as_ref().map_or_else(|| problem.to_owned(), |name| format!("{name:?}: {problem}"));
        if let Some(damage) = stop.damage() {
            self.contents.warn(about(&damage));
        }
        match bytes {
            None => self.contents.leave_out(about(&format!("left out: past the budget of {} bytes", self.budget))),
            Some(_) if self.contents.members.len() == MEMBERS => {
                self.contents.leave_out(format!("members after the first {MEMBERS} are left out"));
                return false;
            }
            Some(bytes) if bytes.is_empty() && name.as_ref().is_none_or(|name| name.ends_with('/')) => {}
            Some(bytes) => self.contents.members.push(Member { name, bytes }),
        }
        true
    }

    /// Ends the archive, with what followed it in the file.
    pub fn finish(mut self, trailer: &[u8]) -> Opened {
        if let Some(limit) = self.bomb {
            return Err(DecodeError::Bomb { limit });
        }
        self.contents.add_trailer(&format!("after the end of the {} file", self.contents.format), trailer);
        Ok(Some(self.contents))
    }
}
