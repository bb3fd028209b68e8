//! The named parts of a file, and reading one stream out of one of them.

use crate::carrier::{self, Carrier};
use crate::layout::{Reading, Source};
use crate::search::tools;
use crate::{Error, Layout, LayoutError};

/// The file itself, container and all.
pub(crate) const FILE: &str = "file";

/// The name of a frame or page. The first needs none.
pub(crate) fn frame_name(index: usize) -> Option<String> {
    (index > 0).then(|| format!("frame{}", index + 1))
}

/// Reads one layout's stream out of a file, from `bit_offset` on: `length` bytes, or as many whole bytes as there are.
///
/// # Errors
/// If the file cannot be decoded, lacks what the layout names, or the offset is past the stream's end.
pub fn read_stream(file: &[u8], layout: &Layout, bit_offset: u64, length: Option<usize>) -> Result<Vec<u8>, Error> {
    Error::check_size(file)?;
    let read = |source: &Source| {
        let reading = Reading::new(source, layout.clone())?;
        if bit_offset > reading.bits() {
            return Err(Error::Offset { offset: bit_offset, bits: reading.bits() });
        }
        Ok(reading.read(bit_offset, length.unwrap_or(usize::MAX)))
    };
    let part = layout.part.as_deref();
    let carrier = if part == Some(FILE) { None } else { carrier::decode(file)? };
    let Some(Carrier { surfaces, regions, .. }) = carrier else {
        return if part.is_none_or(|part| part == FILE) { read(&Source::of_bytes(file)) } else { Err(absent(part)) };
    };

    let is_named = |index: &usize| frame_name(*index).as_deref() == part || *index == 0 && part == Some("frame1");
    if let Some(index) = (0..surfaces.len()).find(is_named) {
        return read(&Source::of(&surfaces[index]));
    }
    if let Some(region) = regions.iter().find(|region| Some(&*region.name) == part) {
        return read(&Source::of_bytes(&region.bytes));
    }
    let by_tool = |surface| tools::decode(&Source::of(surface)).find(|decoded| Some(decoded.part) == part);
    read(&Source::of_bytes(&surfaces.first().and_then(by_tool).ok_or_else(|| absent(part))?.bytes))
}

fn absent(part: Option<&str>) -> Error {
    LayoutError::Absent(part.map_or_else(|| "samples that can be read".to_owned(), |part| format!("part {part:?}")))
        .into()
}
