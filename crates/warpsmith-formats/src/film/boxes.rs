//! The boxes of MP4, HEIF, JPEG 2000 and JPEG XL (ISO 14496-12): a size, a name, and contents.

use std::ops::Range;

use crate::Tape;

/// A box's name, and where its contents lie.
pub(crate) type Placed = ([u8; 4], Range<usize>);

pub(super) const TOP_LEVEL: [&[u8; 4]; 18] = [
    b"moov", b"mdat", b"free", b"skip", b"wide", b"meta", b"moof", b"mfra", b"uuid", b"pdin", b"styp", b"sidx",
    b"ssix", b"prft", b"emsg", b"udta", b"pnot", b"junk",
];

pub(super) fn at(tape: &mut Tape, at: usize) -> Option<Placed> {
    let name = tape.array(at + 4)?;
    let (header, size) = match tape.be::<4>(at)? {
        // The box runs to the end of the file.
        0 => (8, tape.len() - at),
        1 => (16, tape.be::<8>(at + 8)?),
        size => (8, size),
    };
    (size >= header).then_some((name, at + header..at + size))
}

/// The boxes that follow each other from the start of `extent`, as far as their names are printable and they fit.
pub(crate) fn within(tape: &mut Tape, extent: Range<usize>) -> Vec<Placed> {
    let (mut boxes, mut start) = (Vec::new(), extent.start);
    while start < extent.end
        && let Some((name, contents)) = at(tape, start)
        && name.iter().all(|byte| matches!(byte, b' '..=b'~' | 0xA9))
        && (contents.end <= extent.end || TOP_LEVEL.contains(&&name) || matches!(&name, b"jp2c" | b"jxlc" | b"jxlp"))
    {
        start = contents.end;
        boxes.push((name, contents));
    }
    boxes
}

/// The contents of all boxes at the end of a path of names.
pub(super) fn under(tape: &mut Tape, extent: Range<usize>, path: &[&[u8; 4]]) -> Vec<Range<usize>> {
    path.iter().fold(Vec::from([extent; 1]), |extents, wanted| {
        let inner = extents.into_iter().flat_map(|extent| within(tape, extent));
        inner.filter(|(name, _)| name == *wanted).map(|(_, contents)| contents).collect()
    })
}

/// The position after the last box of a file, whatever its vendor calls it.
pub(crate) fn end(tape: &mut Tape) -> usize {
    within(tape, 0..tape.len()).last().map_or(0, |(_, contents)| contents.end.min(tape.len()))
}
