//! What a step takes and gives. Any value can be had as bytes, and bytes as whichever value they stand for, so steps follow
//! each other in any order.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, OnceLock};

use warpsmith_formats::{Blob, Contents, DecodeError, Options};
use warpsmith_media::audio::{Recording, Spectrogram, Track};
use warpsmith_media::image::Raster;

use crate::step::{Budget, Problem};

/// A clone shares what it holds.
#[derive(Clone)]
pub(crate) enum Value {
    Bytes(Blob),
    File(Arc<Opened>),
    /// As bytes, a PNG file.
    Picture(Arc<Raster>),
    /// As bytes, decimal numbers with spaces between them.
    Numbers(Arc<[i64]>),
    Group(Arc<[Value]>, Joint),
}

/// How the items of a group make one row of bytes.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Joint {
    EndToEnd,
    Lines,
    Tar,
}

/// A file that has been taken apart.
pub(crate) struct Opened {
    pub bytes: Blob,
    /// Its regions have given their bytes to `regions`.
    pub contents: Contents,
    pub regions: Vec<Blob>,
    /// These are worked out for the first that asks.
    member_places: OnceLock<HashMap<String, usize>>,
    field_places: OnceLock<HashMap<String, usize>>,
    picture: OnceLock<Option<Arc<Raster>>>,
    recording: OnceLock<Option<Recording>>,
    spectrograms: OnceLock<Vec<(Track, Spectrogram)>>,
}

impl Opened {
    pub fn new(bytes: Blob, mut contents: Contents) -> Self {
        let regions = contents.regions.iter_mut().map(|region| std::mem::take(&mut region.bytes).into()).collect();
        Self {
            bytes,
            contents,
            regions,
            member_places: OnceLock::new(),
            field_places: OnceLock::new(),
            picture: OnceLock::new(),
            recording: OnceLock::new(),
            spectrograms: OnceLock::new(),
        }
    }

    /// What steps call the members. One with no name has the empty one.
    pub fn member_keys(&self) -> impl Iterator<Item = String> {
        unique(self.contents.members.iter().map(|member| member.name.as_deref().unwrap_or_default()))
    }

    pub fn field_keys(&self) -> impl Iterator<Item = String> {
        unique(self.contents.fields.iter().map(|field| field.name.as_str()))
    }

    pub fn member_place(&self, key: &str) -> Option<usize> {
        self.member_places.get_or_init(|| self.member_keys().zip(0..).collect()).get(key).copied()
    }

    pub fn field_place(&self, key: &str) -> Option<usize> {
        self.field_places.get_or_init(|| self.field_keys().zip(0..).collect()).get(key).copied()
    }

    /// Decodes a member, and notes in the budget what that took and what was wrong.
    pub fn member(&self, place: usize, budget: &mut Budget) -> Blob {
        let unpacked = self.contents.members[place].unpack(budget.left());
        budget.spent += unpacked.weight.max(unpacked.bytes.filled_len() as u64 / 8);
        budget.warnings.extend(unpacked.warning);
        budget.gaps.extend(unpacked.gap);
        unpacked.bytes
    }

    pub fn region(&self, name: &str) -> Option<&Blob> {
        self.contents.regions.iter().position(|region| region.name == name).map(|place| &self.regions[place])
    }

    /// Its first frame.
    pub fn picture(&self) -> Option<&Arc<Raster>> {
        let decode = || Raster::of_file(&self.bytes.read().ok()?, &self.contents, 0).map(Arc::new);
        self.picture.get_or_init(decode).as_ref()
    }

    pub fn recording(&self) -> Option<&Recording> {
        self.recording.get_or_init(|| Recording::of_file(&self.bytes.read().ok()?, &self.contents)).as_ref()
    }

    /// One for each track of its recording.
    pub fn spectrograms(&self) -> &[(Track, Spectrogram)] {
        self.spectrograms.get_or_init(|| {
            let Some(recording) = self.recording() else { return Vec::new() };
            let drawn = |track| Some((track, Spectrogram::of(&recording.signal(track)?)));
            recording.tracks().into_iter().filter_map(drawn).collect()
        })
    }
}

/// Each name, with `#2`, `#3` and so on after one that has come before.
fn unique<'a>(names: impl Iterator<Item = &'a str>) -> impl Iterator<Item = String> {
    let (mut taken, mut counts) = (HashSet::new(), HashMap::<&str, usize>::new());
    names.map(move |name| {
        loop {
            let count = *counts.entry(name).and_modify(|count| *count += 1).or_insert(1);
            let key = if count == 1 { name.to_owned() } else { format!("{name}#{count}") };
            if taken.insert(key.clone()) {
                return key;
            }
        }
    })
}

impl Value {
    pub fn blob(&self) -> Blob {
        match self {
            Self::Bytes(bytes) => bytes.clone(),
            Self::File(file) => file.bytes.clone(),
            Self::Picture(picture) => picture.png().into(),
            Self::Numbers(numbers) => Vec::from_iter(numbers.iter().map(i64::to_string)).join(" ").into_bytes().into(),
            Self::Group(items, joint) => joint.join(items.iter().map(|item| item.blob().head(usize::MAX))).into(),
        }
    }

    /// Shows its bytes in memory.
    pub fn with_bytes<T>(&self, read: impl FnOnce(&[u8]) -> T) -> Result<T, Problem> {
        let bytes = self.blob();
        if bytes.len() as u64 > crate::MAX_FILE_BYTES {
            return Err(Problem::Unfit(format!("takes at most {} GiB", crate::MAX_FILE_BYTES >> 30)));
        }
        Ok(read(&bytes.read().map_err(DecodeError::from)?))
    }

    /// Bytes of no known format open as a file with nothing in it.
    pub fn opened(&self) -> Result<Arc<Opened>, Problem> {
        if let Self::File(file) = self {
            return Ok(file.clone());
        }
        let bytes = self.blob();
        let contents = warpsmith_formats::open(&bytes, &Options::default())?.unwrap_or_default();
        Ok(Opened::new(bytes, contents).into())
    }

    pub fn picture(&self) -> Result<Arc<Raster>, Problem> {
        match self {
            Self::Picture(picture) => Ok(picture.clone()),
            _ => Ok(self.opened()?.picture().ok_or("finds no picture")?.clone()),
        }
    }

    /// Bytes stand for the whole numbers that are written in them.
    pub fn numbers(&self) -> Result<Arc<[i64]>, Problem> {
        match self {
            Self::Numbers(numbers) => Ok(numbers.clone()),
            _ => self.with_bytes(|text| warpsmith_text::numbers::written_in(text).into()),
        }
    }

    /// An archive stands for the group of its members.
    pub fn items(&self, budget: &mut Budget) -> Result<Arc<[Self]>, Problem> {
        if let Self::Group(items, _) = self {
            return Ok(items.clone());
        }
        let file = self.opened()?;
        Ok((0..file.contents.members.len()).map(|place| Self::Bytes(file.member(place, budget))).collect())
    }

    /// About how many bytes of memory it holds, apart from what a file was taken apart into.
    pub fn size(&self) -> usize {
        match self {
            Self::Bytes(bytes) => bytes.in_memory().map_or(0, <[u8]>::len),
            Self::File(file) => file.bytes.in_memory().map_or(0, <[u8]>::len),
            Self::Picture(picture) => picture.bounds().area() * picture.colours.len(),
            Self::Numbers(numbers) => size_of_val(&**numbers),
            Self::Group(items, _) => items.iter().map(Self::size).sum(),
        }
    }
}

impl From<Vec<u8>> for Value {
    fn from(bytes: Vec<u8>) -> Self {
        Self::Bytes(bytes.into())
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        text.into_bytes().into()
    }
}

impl From<Raster> for Value {
    fn from(picture: Raster) -> Self {
        Self::Picture(picture.into())
    }
}

impl From<Vec<i64>> for Value {
    fn from(numbers: Vec<i64>) -> Self {
        Self::Numbers(numbers.into())
    }
}

impl Joint {
    pub fn join(self, pieces: impl Iterator<Item = impl AsRef<[u8]>>) -> Vec<u8> {
        const WRITABLE: &str = "memory takes any write";
        if self != Self::Tar {
            let pieces: Vec<_> = pieces.collect();
            return Vec::from_iter(pieces.iter().map(AsRef::as_ref)).join(if self == Self::Lines {
                &b"\n"[..]
            } else {
                b""
            });
        }
        let mut archive = tar::Builder::new(Vec::new());
        for (number, piece) in (1..).zip(pieces) {
            let piece = piece.as_ref();
            let extension = warpsmith_formats::identify(piece).map_or("bin", |(format, _)| format.extension());
            let mut header = tar::Header::new_ustar();
            header.set_size(piece.len() as u64);
            header.set_mode(0o644);
            archive.append_data(&mut header, format!("{number:05}.{extension}"), piece).expect(WRITABLE);
        }
        archive.into_inner().expect(WRITABLE)
    }
}
