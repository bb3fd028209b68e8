//! What all file systems share: files made of runs, the space that is left, and a bound on the work.

use std::ops::Range;

use crate::archive::Unpacker;
use crate::bytes::gaps;
use crate::format::Opened;
use crate::{Blob, Contents, Format, Member, Options, Standing, is_blank};

/// No directory that people make is larger.
const LONGEST_DIRECTORY: usize = 64 << 20;
const LONGEST_PATH: usize = 8192;

/// A stretch of a file. One that lies nowhere is a hole.
#[derive(Clone, Copy)]
pub(super) struct Run {
    pub at: Option<usize>,
    pub length: usize,
}

#[derive(Clone, Default)]
pub(super) struct Runs(pub Vec<Run>);

impl Runs {
    /// `length` bytes at `at`.
    pub fn one(at: usize, length: usize) -> Self {
        Self(vec![Run { at: Some(at), length }])
    }

    pub fn push(&mut self, at: Option<usize>, length: usize) {
        match self.0.last_mut() {
            Some(last) if last.at.map(|own| own.saturating_add(last.length)) == at => {
                last.length = last.length.saturating_add(length);
            }
            _ => self.0.push(Run { at, length }),
        }
    }

    pub fn len(&self) -> usize {
        self.0.iter().fold(0, |sum, run| sum.saturating_add(run.length))
    }

    /// For a file of `size` bytes of which only the first were ever written. The rest reads as zeros.
    pub fn with_zeros_from(self, mut written: usize, size: usize) -> Self {
        if written >= size {
            return self;
        }
        let (mut own, rest) = (Self::default(), size.min(self.len()).saturating_sub(written));
        for Run { at, length } in self.0 {
            own.push(at, length.min(written));
            written -= length.min(written);
        }
        own.push(None, rest);
        own
    }

    /// They end where the image does.
    pub fn bytes(&self, image: &Blob) -> Blob {
        let mut is_whole = true;
        let pieces = self.0.iter().map_while(|&Run { at, length }| {
            let piece = at.map_or_else(|| Blob::zeros(length), |at| image.slice(at..at.saturating_add(length)));
            std::mem::replace(&mut is_whole, piece.len() == length).then_some(piece)
        });
        Blob::joined(pieces)
    }
}

/// Where a file or a directory stands in the tree.
#[derive(Clone, Default)]
pub(super) struct Path {
    pub name: String,
    /// Whether it or a directory above it is deleted.
    pub is_deleted: bool,
}

impl Path {
    pub fn child(&self, name: &str, is_deleted: bool) -> Self {
        // The end of a path that is too long still tells its files apart.
        let above = &self.name[self.name.ceil_char_boundary(self.name.len().saturating_sub(LONGEST_PATH))..];
        let name = if above.is_empty() { name.into() } else { format!("{above}/{name}") };
        Self { name, is_deleted: self.is_deleted || is_deleted }
    }
}

/// The file system asks for more work than a sound one of its size can.
pub(super) struct Endless;

pub(super) struct Volume<'a> {
    pub image: &'a Blob,
    unpacker: Unpacker,
    /// The stretches that files take, and those between the end of a file and that of its last cluster.
    used: Vec<Range<usize>>,
    slack: Vec<Range<usize>>,
    /// In bytes of tables and directories.
    work_left: usize,
}

impl<'a> Volume<'a> {
    /// `read` adds the files of a file system that takes the first `length` bytes of `image`.
    pub fn open(
        format: &'static str,
        image: &'a Blob,
        length: usize,
        options: &Options,
        read: impl FnOnce(&mut Self) -> Result<(), Endless>,
    ) -> Opened {
        let unpacker = Unpacker::for_library(format, image.len(), options);
        let work_left = (4 << 20) + 4 * image.filled_len();
        let mut volume = Self { image, unpacker, used: Vec::new(), slack: Vec::new(), work_left };
        if length > image.len() {
            volume.contents().warn(format!("the image is cut off: it has {} of its {length} bytes", image.len()));
        }
        if read(&mut volume).is_err() {
            volume.contents().lose("the file system is not read to its end, since it loops or has too many files");
        }
        let Self { mut unpacker, mut used, slack, .. } = volume;
        // With its own signature, the free space would be carved as the same file system again.
        let signatures = Format::named(format).into_iter().flat_map(|own| own.signatures);
        used.extend(signatures.map(|own| own.offset..own.offset + 2).chain(slack.iter().cloned()));
        let joined = |stretches: Vec<Range<usize>>| Blob::joined(stretches.into_iter().map(|own| image.slice(own)));
        let (slack, after_end) = (joined(slack), image.slice(length..usize::MAX));
        // What follows a file system that fills only a part of its partition is free space too.
        let is_appended = after_end.len() <= crate::limits::IN_MEMORY && !is_blank(&after_end.head(1 << 12));
        let end = if is_appended { length } else { image.len() };
        unpacker.add_remains("[slack]", slack);
        unpacker.add_remains("[free space]", joined(gaps(used, end)));
        unpacker.finish_at(image, end)
    }

    pub fn contents(&mut self) -> &mut Contents {
        &mut self.unpacker.contents
    }

    /// Counts so many bytes of a table as read.
    pub fn spend(&mut self, bytes: usize) -> Result<(), Endless> {
        self.work_left = self.work_left.checked_sub(bytes).ok_or(Endless)?;
        Ok(())
    }

    /// A directory's entries.
    pub fn read(&mut self, runs: &Runs) -> Result<Vec<u8>, Endless> {
        let bytes = runs.bytes(self.image).slice(0..LONGEST_DIRECTORY);
        self.spend(bytes.len().max(64)).map(|()| bytes.head(LONGEST_DIRECTORY))
    }

    pub fn add_folder(&mut self, path: &Path) -> Result<(), Endless> {
        self.unpacker.add_folder(path.name.clone());
        self.spend(path.name.len() / 16)
    }

    /// Adds a file of the first `size` bytes of its runs. The space of one that is deleted stays free.
    pub fn add_file(&mut self, path: &Path, runs: &Runs, size: usize) -> Result<(), Endless> {
        let bytes = runs.bytes(self.image).slice(0..size);
        if !path.is_deleted {
            self.occupy(runs, size);
            if bytes.len() < size {
                self.contents().warn(format!("{:?} has {} of its {size} bytes", path.name, bytes.len()));
            }
        }
        self.add(path, Member::new(None, bytes))
    }

    /// Takes the first `size` bytes of these runs out of the free space, and the rest of them as slack.
    pub fn occupy(&mut self, runs: &Runs, mut size: usize) {
        for &Run { at, length } in &runs.0 {
            let own = length.min(size);
            size -= own;
            if let Some(at) = at.filter(|&at| at < self.image.len()) {
                self.used.push(at..at.saturating_add(own));
                self.slack.extend((own < length && own > 0).then(|| at.saturating_add(own)..at.saturating_add(length)));
            }
        }
    }

    /// Adds a file that takes no runs as they stand.
    pub fn add(&mut self, path: &Path, mut member: Member) -> Result<(), Endless> {
        member.name = Some(if path.is_deleted { format!("[deleted]/{}", path.name) } else { path.name.clone() });
        let standing = if path.is_deleted { Standing::Deleted } else { Standing::Listed };
        self.spend(path.name.len() / 16)?;
        if self.unpacker.add(member.taken_as(standing)) { Ok(()) } else { Err(Endless) }
    }
}

/// A name in UTF-16, up to its first zero.
pub(super) fn wide_name(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> String {
    let units = bytes.as_chunks().0.iter().map(|&pair| unit(pair)).take_while(|&own| own != 0);
    char::decode_utf16(units).map(|own| own.unwrap_or(char::REPLACEMENT_CHARACTER)).collect()
}
