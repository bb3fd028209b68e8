//! TIFF and BigTIFF. The structure is walked here because the `tiff` crate refuses palette pictures, inverts
//! white-is-zero ones, and does not tell which bytes of a file nothing refers to.

mod directory;
mod page;
mod tag;

use std::collections::HashSet;
use std::ops::Range;

use crate::bytes::gaps;
use crate::format::Opened;
use crate::limits::{self, FRAMES};
use crate::{Class, Contents, DecodeError, Format, Options, Role, Surface, is_padding, metadata};
use directory::Directory;
pub(crate) use directory::Tiff;
use page::Page;

pub(crate) static TIFF: Format = Format { extensions: &["tif", "tiff"], ..Format::new("tiff", Class::Picture, open) };

/// A value no longer than this is a version number or the like.
const INLINE_BYTES: usize = 4;
/// The most directories that one tag may point to.
const SUBDIRECTORIES: usize = 256;

/// How many more bytes may be handled. Offsets can name the same bytes any number of times.
struct Allowance {
    left: usize,
}

impl Allowance {
    fn spend(&mut self, bytes: usize, contents: &mut Contents) -> bool {
        let Some(left) = self.left.checked_sub(bytes) else {
            contents.leave_out("the directories claim far more data than the file holds; the excess is not examined");
            return false;
        };
        self.left = left;
        true
    }
}

fn open(file: &[u8], _: &Options) -> Opened {
    let Some(tiff) = Tiff::new(file) else { return Ok(None) };
    let first =
        tiff.first_directory().ok_or_else(|| DecodeError::damaged("TIFF", "it is cut off inside the header"))?;
    let mut walk = Walk {
        contents: Contents::new("tiff"),
        allowance: Allowance { left: file.len() + limits::unpacked_bytes(0) as usize },
        used: vec![tiff.header()],
        listed: HashSet::new(),
        other_readings: Vec::new(),
    };
    let mut pending = vec![first];
    let mut seen = HashSet::from([0]);
    let mut number = 0;
    while let Some(at) = pending.pop() {
        if !seen.insert(at) {
            continue;
        }
        let Some(directory) = tiff.directory(at).filter(|directory| !directory.entries.is_empty()) else {
            walk.contents.warn(format!("the directory at byte {at} is empty or lies past the end of the file"));
            continue;
        };
        if number == FRAMES || !walk.allowance.spend(directory.extent.len(), &mut walk.contents) {
            walk.contents.leave_out(format!("directories after the first {number} are not examined"));
            return Ok(Some(walk.contents));
        }
        walk.add_regions(&directory, number);
        walk.add_page(&directory)?;
        pending.push(directory.next);
        pending.extend(tag::SUBDIRECTORIES.iter().flat_map(|&tag| directory.numbers(tag).take(SUBDIRECTORIES)));
        number += 1;
    }
    if number == 0 {
        return Err(DecodeError::damaged("TIFF", "its first directory is missing; it may be cut off"));
    }
    walk.contents.surfaces.append(&mut walk.other_readings);
    metadata::exif::read(file, None, &mut walk.contents);
    for (number, gap) in gaps(walk.used, file.len()).into_iter().enumerate() {
        let bytes = &file[gap.clone()];
        if gap.end == file.len() {
            walk.contents.add_trailer("after all that the directories refer to", bytes);
        } else if !is_leftover(bytes, &tiff) {
            // Editors leave superseded directories behind.
            walk.contents.add(format!("gap{number}"), "in bytes that no directory refers to", bytes, Role::Unknown);
        }
    }
    Ok(Some(walk.contents))
}

/// Whether a gap is alignment, or the header that a page had before it was appended to this file.
fn is_leftover(gap: &[u8], tiff: &Tiff) -> bool {
    let used = gap.iter().filter(|&&byte| byte != 0).count();
    is_padding(gap) || used <= tiff.header().len()
}

struct Walk {
    contents: Contents,
    allowance: Allowance,
    used: Vec<Range<usize>>,
    /// The values that are regions already; pages may share one.
    listed: HashSet<Range<usize>>,
    /// Of pages that readers disagree on. They come after all pages, so that those keep their numbers.
    other_readings: Vec<Surface>,
}

impl Walk {
    fn add_regions(&mut self, directory: &Directory, number: usize) {
        self.used.push(directory.extent.clone());
        self.used.extend(directory.entries.iter().map(|entry| entry.extent.clone()));
        for extent in [tag::STRIPS, tag::TILES, tag::THUMBNAIL].into_iter().flat_map(|tags| directory.extents(tags)) {
            if !self.allowance.spend(size_of_val(&extent), &mut self.contents) {
                break;
            }
            self.used.push(extent);
        }
        let thumbnail = directory.extents(tag::THUMBNAIL).take(1).map(|extent| (tag::THUMBNAIL[0], extent));
        let strings = directory.entries.iter().filter(|entry| entry.size == 1 && entry.extent.len() > INLINE_BYTES);
        let mut tags = HashSet::new();
        for (tag, extent) in strings.map(|entry| (entry.tag, entry.extent.clone())).chain(thumbnail) {
            if tags.insert(tag)
                && self.listed.insert(extent.clone())
                && self.allowance.spend(extent.len(), &mut self.contents)
            {
                let with_files = tag == tag::THUMBNAIL[0] || tag::WITH_FILES.contains(&tag);
                let role = if with_files { Role::MetadataWithFiles } else { Role::Metadata };
                let place = format!("in tag {tag} of directory {number}");
                let bytes = &directory.tiff.file[extent];
                let region = self.contents.add(format!("ifd{number}-tag{tag}"), place, bytes, role);
                match tag {
                    tag::XMP => metadata::xml::read(bytes, region, &mut self.contents),
                    tag::PHOTOSHOP => metadata::iptc::read_resources(bytes, region, &mut self.contents),
                    _ => {}
                }
            }
        }
    }

    fn add_page(&mut self, directory: &Directory) -> Result<(), DecodeError> {
        if directory.entry(tag::STRIPS[0]).or(directory.entry(tag::TILES[0])).is_none() {
            return Ok(());
        }
        let side = |tag| u32::try_from(directory.number(tag)?).ok().filter(|&side| side > 0);
        let (Some(width), Some(height)) = (side(tag::WIDTH), side(tag::HEIGHT)) else {
            self.contents.lose("a page without a width or height is not examined");
            return Ok(());
        };
        match Page::new(directory, width, height) {
            Err(feature) => self.contents.leave_out(format!("the samples of a page with {feature} are not examined")),
            Ok(page) if self.contents.admit_frame(width, height)? => {
                let surface = page.read(&mut self.allowance, &mut self.contents);
                self.contents.surfaces.extend(surface);
                if let Some(other) = page.other_reading() {
                    self.other_readings.extend(other.read(&mut self.allowance, &mut self.contents));
                }
            }
            Ok(_) => {}
        }
        Ok(())
    }
}
