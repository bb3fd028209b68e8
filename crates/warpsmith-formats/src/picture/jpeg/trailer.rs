//! What cameras and phones put after a JPEG's end marker: further pictures, a video, and data of their own.

use memchr::memmem;

use super::EXIF;
use super::segments::{APP0, APP15, Outline};
use crate::bytes::tail;
use crate::picture::tiff::Tiff;
use crate::{Contents, Role, Tape, film, is_padding};

pub(super) const MPF: &[u8] = b"MPF\0";
const START: &[u8] = b"\xFF\xD8\xFF";

/// What the segments say about the rest of the file.
#[derive(Default)]
pub(super) struct Announced {
    pub has_exif: bool,
    /// A camera wrote the file, as against an editor that only kept some of its EXIF.
    is_from_camera: bool,
    /// XMP lists a depth map, a gain map or a video that follows.
    has_items: bool,
    has_video: bool,
    /// Where the last picture of a multi-picture file begins.
    last_picture: usize,
    size: Option<(u16, u16)>,
}

impl Announced {
    pub fn by(outline: &Outline, file: &[u8]) -> Self {
        let mut announced = Self { size: outline.size(file), ..Self::default() };
        for segment in outline.segments.iter().filter(|segment| (APP0..=APP15).contains(&segment.marker)) {
            let data = segment.data(file);
            announced.has_exif |= data.starts_with(EXIF);
            announced.is_from_camera |= data.starts_with(EXIF) && names_a_maker(tail(data, 6)).is_some();
            let names = |names: [&[u8]; 2]| names.iter().any(|name| memmem::find(data, name).is_some());
            announced.has_items |= names([b"Container:Directory", b"Container_1_:Directory"]);
            announced.has_video |= names([b"MicroVideo", b"MotionPhoto"]);
            if let Some(offset) = data.strip_prefix(MPF).and_then(last_picture) {
                announced.last_picture = segment.extent.start + MPF.len() + offset;
            }
        }
        announced
    }

    pub fn add_trailer(&self, file: &[u8], start: usize, contents: &mut Contents) {
        const PLACE: &str = "after the JPEG's end marker";
        let role = if self.is_from_camera { Role::Vendor } else { Role::Stray };
        let mut rest = tail(file, start);
        // An editor may drop the pictures and keep their index.
        if let Some(pictures) = picture_end(file, self.last_picture).and_then(|end| file.get(start..end)) {
            contents.add(
                "pictures",
                "in the further pictures of a multi-picture file",
                pictures,
                Role::MetadataWithFiles,
            );
            rest = &rest[pictures.len()..];
        }
        while let Some(length) = self.companion_end(rest) {
            let place = "in a preview, a map or a video that the camera appended";
            contents.add("video", place, &rest[..length], Role::MetadataWithFiles);
            rest = &rest[length..];
        }
        contents.add_trailer_as(role, PLACE, rest);
    }

    /// The end of the picture or video that starts `rest`, after any padding, if it belongs to this one.
    fn companion_end(&self, rest: &[u8]) -> Option<usize> {
        let after_padding = |magic: &[u8], back: usize| {
            memmem::find(rest, magic)?
                .checked_sub(back)
                .filter(|&at| self.has_items || self.has_video || is_padding(&rest[..at]))
        };
        let picture = after_padding(START, 0).and_then(|at| {
            let outline = Outline::read(rest, at);
            outline.end.filter(|_| self.has_items || self.is_from_camera && self.is_shaped_like(outline.size(rest)))
        });
        let video = after_padding(b"ftyp", 4).filter(|_| self.has_video || self.is_from_camera);
        let video = video.map(|at| at + film::boxes::end(&mut Tape::of(&rest[at..]))).filter(|&end| end > 0);
        picture.into_iter().chain(video).min()
    }

    /// A preview has the picture's shape or that of a screen.
    fn is_shaped_like(&self, size: Option<(u16, u16)>) -> bool {
        let shape = |(width, height): (u16, u16)| f64::from(width.max(height)) / f64::from(width.min(height).max(1));
        let is_near = |(own, other)| (shape(own) / shape(other) - 1.0f64).abs() < 0.02;
        self.size.zip(size).is_some_and(is_near) || matches!(size, Some((640, 480) | (1920, 1080) | (320, 240)))
    }
}

fn names_a_maker(exif: &[u8]) -> Option<()> {
    const MAKE: u16 = 271;
    let tiff = Tiff::new(exif)?;
    tiff.directory(tiff.first_directory()?)?.entry(MAKE).map(drop)
}

/// Where the picture that begins at `at` ends.
fn picture_end(file: &[u8], at: usize) -> Option<usize> {
    tail(file, at).starts_with(&START[..2]).then(|| Outline::read(file, at).end)?
}

/// Where the last picture that a multi-picture index lists begins, counted from the start of the index.
fn last_picture(index: &[u8]) -> Option<usize> {
    /// 16 bytes a picture: attributes, size, offset and dependants. Some writers get the size wrong.
    const ENTRIES: u16 = 0xB002;
    let tiff = Tiff::new(index)?;
    let entries = tiff.directory(tiff.first_directory()?)?.entry(ENTRIES)?.extent.clone();
    entries.step_by(16).filter_map(|at| tiff.number(at + 8, 4)).max()
}
