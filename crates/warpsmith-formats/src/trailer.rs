//! What follows a file's end: the trailers of cameras, phones and editors, and whatever else is there.
//!
//! A known trailer is cut off at its exact size, so that anything placed before or after it still shows.

use memchr::memmem;

use crate::bytes::{be32, le32};
use crate::{Contents, Role};

/// A trailer is told by how it ends.
struct Trailer {
    writer: &'static str,
    ending: &'static [u8],
    /// The bytes that follow `ending`.
    after: usize,
    /// Takes bytes that end with the trailer, and gives where it starts in them.
    start: fn(&[u8]) -> Option<usize>,
}

const fn trailer(
    writer: &'static str,
    ending: &'static [u8],
    after: usize,
    start: fn(&[u8]) -> Option<usize>,
) -> Trailer {
    Trailer { writer, ending, after, start }
}

/// The layouts are those that ExifTool reads.
const TRAILERS: [Trailer; 15] = [
    trailer("Samsung", b"\0\0SEFT", 0, samsung),
    trailer("Samsung", b"\0\0QDIOBS", 0, |bytes| memmem::rfind(bytes, b"\0\0SEFT").map(|at| at + 6)),
    trailer("Photo Mechanic", b"cbipcbbl", 0, |bytes| sized(bytes, be32, 12, 12)),
    trailer("FotoStation", b"\xA1\xB2\xC3\xD4", 0, |bytes| sized(bytes, be32, 8, 0)),
    trailer("Canon", b"CANON OPTIONAL DATA\0", 44, |bytes| sized(bytes, be32, 44, 92)),
    trailer("Nikon", b"\0\0\0\0\0\0/NIKON APP", 0, |bytes| sized(bytes, be32, 20, 0)),
    trailer("Insta360", b"8db42d694ccc418790edff439fe026bf", 0, |bytes| sized(bytes, le32, 40, 0)),
    trailer("AFCP", b"AXS!", 8, |bytes| first_of(&bytes[..bytes.len() - 12], &[b"AXS!"])),
    trailer("AFCP", b"AXS*", 8, |bytes| first_of(&bytes[..bytes.len() - 12], &[b"AXS*"])),
    trailer("MIE", b"~\0\x04\0zmie~\0\0\x06", 6, mie),
    trailer("MIE", b"~\0\x04\0zmie~\0\0\x0A", 10, mie),
    trailer("Vivo", b"\xFF\xFF\xFF\xFF\x1B*9HWfu\x84\x93\xA2\xB1", 0, |bytes| {
        first_of(bytes, &[b"streamdata", b"vivo{\""])
    }),
    trailer("OnePlus", b"jxrs", 4, one_plus),
    trailer("APE", b"APETAGEX", 24, ape),
    trailer("Lyrics3", b"LYRICS200", 0, |bytes| memmem::rfind(bytes, b"LYRICSBEGIN")),
];

/// Trailers follow each other, but not this many times.
const MOST_TRAILERS: usize = 32;

/// The start of a trailer whose size, less `uncounted` bytes, stands `back` bytes before its end.
fn sized(bytes: &[u8], read: fn(&[u8], usize) -> Option<u32>, back: usize, uncounted: usize) -> Option<usize> {
    bytes.len().checked_sub(read(bytes, bytes.len().checked_sub(back)?)? as usize + uncounted)
}

fn first_of(bytes: &[u8], starts: &[&[u8]]) -> Option<usize> {
    starts.iter().filter_map(|start| memmem::find(bytes, start)).min()
}

/// A directory of 12-byte entries, each with the distance back to its data.
fn samsung(bytes: &[u8]) -> Option<usize> {
    let directory = sized(bytes, le32, 8, 8).filter(|&at| bytes[at..].starts_with(b"SEFH"))?;
    let entries = (0..le32(bytes, directory + 8)? as usize).map_while(|index| le32(bytes, directory + 16 + 12 * index));
    // An editor may drop the first entries' data and keep the directory.
    Some(directory.saturating_sub(entries.max().unwrap_or(0) as usize))
}

fn mie(bytes: &[u8]) -> Option<usize> {
    memmem::find(bytes, b"0MIE")?.checked_sub(4)
}

/// A list in JSON, whose entries give the distance back to their data.
fn one_plus(bytes: &[u8]) -> Option<usize> {
    let list = sized(bytes, le32, 4, 0)?;
    let json = String::from_utf8_lossy(&bytes[list..]);
    let offsets = json
        .split("\"offset\":")
        .skip(1)
        .filter_map(|rest| rest.trim_start().split(|character: char| !character.is_ascii_digit()).next()?.parse().ok());
    Some(list.saturating_sub(offsets.max().unwrap_or(0)))
}

fn ape(bytes: &[u8]) -> Option<usize> {
    const HEADER: usize = 32;
    let items = sized(bytes, le32, 20, 0)?;
    Some(items.checked_sub(HEADER).filter(|&at| bytes[at..].starts_with(b"APETAGEX")).unwrap_or(items))
}

/// The last known trailer in `bytes`: its writer, its start and its end.
fn last_known(bytes: &[u8]) -> Option<(&'static str, usize, usize)> {
    let found = TRAILERS.iter().filter_map(|trailer| {
        let end = memmem::rfind(bytes, trailer.ending)? + trailer.ending.len() + trailer.after;
        let start = (trailer.start)(bytes.get(..end)?).filter(|&start| start < end)?;
        Some((trailer.writer, start, end))
    });
    found.max_by_key(|&(.., end)| end)
}

/// A file that is saved over a longer one may keep that one's end, and some writers of GIF or of sound end a
/// little too soon. Print systems put their instructions behind a PDF document, in lines that start with `%%`.
fn is_writers_remains(format: &str, bytes: &[u8]) -> bool {
    let is_end = match format {
        "gif" => bytes.ends_with(b"\0;") || bytes.starts_with(b"!\xFE") && bytes.ends_with(b"\0"),
        "jpeg" => bytes.ends_with(b"\xFF\xD9") && memmem::find(bytes, b"\xFF\xDA").is_none(),
        "png" => bytes.ends_with(b"IEND\xAE\x42\x60\x82") && memmem::find(bytes, b"IHDR").is_none(),
        "wav" | "aiff" | "au" => {
            let is_text = bytes.iter().all(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace());
            bytes.len() <= 64 && !is_text && !crate::may_begin_file(bytes)
        }
        "pdf" => bytes.trim_ascii().split(|&byte| byte == b'\n').all(|line| line.starts_with(b"%%")),
        _ => false,
    };
    is_end && memmem::find(bytes, b"GIF8").is_none()
}

/// Where a comment of one block starts that is the last thing in what is left of a GIF.
fn gif_comment_at_end(bytes: &[u8]) -> Option<usize> {
    let before_end = bytes.strip_suffix(b"\0;")?;
    let start = memmem::rfind(before_end, b"!\xFE").filter(|&start| start > 0)?;
    let (&length, text) = before_end[start + 2..].split_first()?;
    (usize::from(length) == text.len()).then_some(start)
}

impl Contents {
    /// Adds the bytes that follow a file's end, which lie `place`.
    pub(crate) fn add_trailer(&mut self, place: &str, bytes: &[u8]) {
        self.add_trailer_as(Role::Stray, place, bytes);
    }

    /// As [`add_trailer`](Self::add_trailer), with `role` for what belongs to no known trailer.
    pub(crate) fn add_trailer_as(&mut self, role: Role, place: &str, mut bytes: &[u8]) {
        let mut pieces = Vec::new();
        while pieces.len() < 2 * MOST_TRAILERS
            && let Some((writer, start, end)) = last_known(bytes)
        {
            pieces.extend([(None, &bytes[end..]), (Some(writer), &bytes[start..end])]);
            bytes = &bytes[..start];
        }
        pieces.push((None, bytes));
        for (writer, bytes) in pieces.into_iter().rev() {
            if let Some(writer) = writer {
                self.add("trailer", format!("in a trailer of {writer}'s format"), bytes, Role::MetadataWithFiles);
            } else if role == Role::Stray && is_writers_remains(self.format, bytes) {
                let (data, comment) = bytes.split_at(gif_comment_at_end(bytes).unwrap_or(bytes.len()));
                self.add("trailer", place, data, Role::Vendor);
                self.add("trailer", place, comment, Role::Metadata);
            } else if !crate::is_padding(bytes) {
                self.add("trailer", place, bytes, role);
            }
        }
    }
}
