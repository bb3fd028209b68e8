//! Archives and compressed files, and the accounting that all of them share.

pub(crate) mod ar;
pub(crate) mod cab;
pub(crate) mod compressed;
pub(crate) mod cpio;
pub(crate) mod git;
mod lzc;
pub(crate) mod packers;
pub(crate) mod rar;
mod rar_streams;
pub(crate) mod seven_zip;
pub(crate) mod tar;
pub(crate) mod zip;

use std::io::Read;

use crate::codec::{self, Output, Stop};
use crate::format::Opened;
use crate::{Blob, Contents, DecodeError, Gap, Member, Options, Role, Standing, limits};

/// Collects a file's members within the budget. A damaged one is given as far as it decodes. One that is too large is
/// named as a gap, and costs the others nothing.
pub(crate) struct Unpacker {
    pub contents: Contents,
    pub output: Output,
    folders: Vec<String>,
    most_members: usize,
}

impl Unpacker {
    pub fn new(format: &'static str, file_length: usize, options: &Options) -> Self {
        let output = Output::keeping(file_length, options.budget);
        Self {
            contents: Contents::new(format),
            output,
            folders: Vec::new(),
            most_members: limits::members(file_length),
        }
    }

    /// For contents that have been gathered already.
    pub fn around(contents: Contents, file_length: usize) -> Self {
        Self { contents, ..Self::new("", file_length, &Options::default()) }
    }

    /// For a library that does not tell how much of the file it has read, so that all of it counts as read.
    pub fn for_library(format: &'static str, file_length: usize, options: &Options) -> Self {
        let mut unpacker = Self::new(format, file_length, options);
        _ = unpacker.output.push(file_length, &[]);
        unpacker
    }

    /// Makes a member of what `reader` gives, and says whether to go on.
    pub fn read(&mut self, name: Option<String>, reader: impl Read) -> bool {
        let stop = codec::drain(reader, |_| 0, 0..usize::MAX, &mut self.output, |_| {}).stop;
        self.add_decoded(name, stop)
    }

    /// Makes a member of what was just decoded into the output, and says whether to go on.
    pub fn add_decoded(&mut self, name: Option<String>, stop: Stop) -> bool {
        let unpacked = self.output.finish(stop);
        let about = |problem: &str| name.as_ref().map_or_else(|| problem.into(), |name| format!("{name:?}: {problem}"));
        unpacked.warning.iter().for_each(|warning| self.contents.warn(about(warning)));
        let is_whole = unpacked.gap.is_none();
        if let Some(gap) = unpacked.gap {
            self.contents.add_gap(Gap { reason: about(&gap.reason), ..gap });
        }
        let is_kept = !unpacked.bytes.is_empty() || is_whole && name.is_some();
        if self.output.is_spent() {
            self.contents.leave_out("any further members are left out: too much was unpacked in vain");
        }
        (!is_kept || self.add(Member::new(name, unpacked.bytes))) && !self.output.is_spent()
    }

    /// Says whether there is room for more.
    pub fn add(&mut self, member: Member) -> bool {
        match member.name {
            Some(name) if member.size == 0 && name.ends_with('/') => self.add_folder(name),
            _ if self.contents.members.len() == self.most_members => {
                self.contents.leave_out(format!("members after the first {} are left out", self.most_members));
                return false;
            }
            _ => self.contents.members.push(member),
        }
        true
    }

    /// Adds bytes that no other member has, if there are any. They are added whatever the limit on members.
    pub fn add_remains(&mut self, name: &str, bytes: Blob) {
        let remains = Some(bytes).filter(|bytes| !bytes.is_empty());
        self.contents
            .members
            .extend(remains.map(|own| Member::new(Some(name.into()), own).taken_as(Standing::Remains)));
    }

    pub fn add_folder(&mut self, name: String) {
        self.folders.push(name);
    }

    /// Names a member whose stated `size` is past what may be unpacked, and says whether it is.
    pub fn refuses(&mut self, name: &str, size: u64) -> bool {
        let limit = self.output.limit();
        let is_too_large = size / codec::ZEROS_A_BYTE > limit;
        if is_too_large {
            self.contents.leave_out(format!("{name:?}: {}", DecodeError::Bomb { limit }));
        }
        is_too_large
    }

    /// Ends an archive that takes the first `end` bytes of `file`.
    pub fn finish_at(mut self, file: &Blob, end: usize) -> Opened {
        let mut trailer = file.slice(end..usize::MAX);
        if !trailer.fits_in_memory() {
            self.add_remains("[after the end]", std::mem::take(&mut trailer));
        }
        self.finish(&trailer.read()?)
    }

    /// Ends the archive, with what followed it in the file.
    pub fn finish(mut self, trailer: &[u8]) -> Opened {
        self.contents.add("folders", "in the folders' names", self.folders.join("\n").as_bytes(), Role::Text);
        self.contents.add_trailer(&format!("after the end of the {} file", self.contents.format), trailer);
        Ok(Some(self.contents))
    }
}
