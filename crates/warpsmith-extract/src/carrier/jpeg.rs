//! The container of a JPEG file: its comments, application segments and whatever follows the picture.

use memchr::memmem;

use super::bytes::{be16, be32, clip, tail};
use super::collect::is_filler;
use super::tiff::Tiff;
use super::{Carrier, DecodeError, Role};

const SOI: u8 = 0xD8;
const EOI: u8 = 0xD9;
const SOS: u8 = 0xDA;
const APP0: u8 = 0xE0;
const APP15: u8 = 0xEF;
const COM: u8 = 0xFE;
const MPF: &[u8] = b"MPF\0";

/// How the application segments of standards and common editors begin.
const APPLICATIONS: [(&[u8], Role); 15] = [
    (b"JFIF\0", Role::Metadata),
    (b"ICC_PROFILE\0", Role::Metadata),
    (b"Adobe", Role::Metadata),
    (b"Ducky", Role::Metadata),
    (b"AROT", Role::Metadata),
    (b"AVI1", Role::Metadata),
    (b"urn:iso:", Role::Metadata),
    (b"JFXX\0", Role::MetadataWithFiles),
    (b"Exif\0", Role::MetadataWithFiles),
    (b"Meta\0", Role::MetadataWithFiles),
    (b"FPXR\0", Role::MetadataWithFiles),
    (b"http://ns.adobe.com/", Role::MetadataWithFiles),
    (b"Photoshop 3.0\0", Role::MetadataWithFiles),
    (b"JP", Role::MetadataWithFiles),
    (MPF, Role::MetadataWithFiles),
];

/// How the trailers of Samsung, Photo Mechanic and FotoStation end. Anything appended to one hides its ending.
const TRAILER_ENDINGS: [&[u8]; 3] = [b"SEFT", b"cbipcbbl", b"\xA1\xB2\xC3\xD4"];

/// What the segments say about the rest of the file.
#[derive(Default)]
struct Announced {
    /// The file has EXIF, and so comes from a device that may add segments of its own.
    camera: bool,
    video: bool,
    /// Where the last picture of a multi-picture file begins.
    last_picture: usize,
}

pub(super) fn decode(file: &[u8]) -> Result<Option<Carrier>, DecodeError> {
    if !file.starts_with(&[0xFF, SOI, 0xFF]) {
        return Ok(None);
    }
    let mut carrier = Carrier::new("jpeg");
    carrier.warn("only the JPEG's container is searched; methods that hide data in its coefficients are not examined");
    let mut announced = Announced::default();
    let (mut at, mut in_scan, mut first_scan) = (2, false, None);
    for number in 0.. {
        let Some(found) = next_marker(file, at) else { break };
        if !in_scan && !is_filler(&file[at..found]) {
            carrier.add_stray(format!("gap{number}"), "between two segments", &file[at..found]);
        }
        let marker = file[found + 1];
        at = found + 2;
        if marker == EOI {
            add_trailer(file, at, &announced, &mut carrier);
            return Ok(Some(carrier));
        }
        if marker == SOI {
            continue;
        }
        // The length counts its own two bytes.
        let length = usize::from(be16(file, at).unwrap_or(0)).max(2);
        let data = clip(file, at + 2, length - 2);
        match marker {
            COM => carrier.add(format!("segment{number}-COM"), "in a comment", data, Role::Metadata),
            APP0..=APP15 => {
                let role = announced.note(data, at + 2);
                let kind = format!("APP{}", marker - APP0);
                carrier.add(format!("segment{number}-{kind}"), format!("in an {kind} segment"), data, role);
            }
            SOS => _ = first_scan.get_or_insert(at),
            _ => {}
        }
        (at, in_scan) = (at + length, marker == SOS);
    }
    carrier.warn("the end marker is missing; the file may be cut off");
    // Nothing now tells the picture from what may have been appended to it.
    carrier.add(
        "unended",
        "in or after a picture that has no end",
        tail(file, first_scan.unwrap_or(at)),
        Role::Unknown,
    );
    Ok(Some(carrier))
}

/// The next marker that is not a stuffed byte, a restart or a reserved code, all of which may occur inside a scan.
fn next_marker(file: &[u8], from: usize) -> Option<usize> {
    let mut candidates = memchr::memchr_iter(0xFF, tail(file, from)).map(|at| from + at);
    candidates.find(|at| matches!(file.get(at + 1), Some(0xC0..=0xCF | SOI..=COM)))
}

impl Announced {
    /// Takes note of the application segment whose data lies at `at`, and returns its role.
    fn note(&mut self, data: &[u8], at: usize) -> Role {
        self.camera |= data.starts_with(b"Exif\0");
        self.video |= [&b"MicroVideo"[..], b"MotionPhoto"].iter().any(|name| memmem::find(data, name).is_some());
        if let Some(offset) = data.strip_prefix(MPF).and_then(last_picture) {
            self.last_picture = at + MPF.len() + offset;
        }
        let unlisted = if self.camera { Role::Metadata } else { Role::Unknown };
        APPLICATIONS.iter().find(|(prefix, _)| data.starts_with(prefix)).map_or(unlisted, |&(_, role)| role)
    }
}

/// Where the picture that begins at `at` ends.
fn picture_end(file: &[u8], mut at: usize) -> Option<usize> {
    if !tail(file, at).starts_with(&[0xFF, SOI]) {
        return None;
    }
    loop {
        at = next_marker(file, at)? + 2;
        match file[at - 1] {
            EOI => return Some(at),
            SOI => {}
            _ => at += usize::from(be16(file, at)?),
        }
    }
}

/// Where the last picture that a multi-picture index lists begins, counted from the start of the index.
fn last_picture(index: &[u8]) -> Option<usize> {
    /// 16 bytes a picture: attributes, size, offset and dependants. Some writers get the size wrong.
    const ENTRIES: u16 = 0xB002;
    let tiff = Tiff::new(index)?;
    let entries = tiff.directory(tiff.first_directory()?)?.entry(ENTRIES)?.extent.clone();
    entries.step_by(16).filter_map(|at| tiff.number(at + 8, 4)).max()
}

fn add_trailer(file: &[u8], start: usize, announced: &Announced, carrier: &mut Carrier) {
    let mut rest = tail(file, start);
    // An editor may drop the pictures and keep their index.
    if let Some(pictures) = picture_end(file, announced.last_picture).and_then(|end| file.get(start..end)) {
        carrier.add("pictures", "in the further pictures of a multi-picture file", pictures, Role::MetadataWithFiles);
        rest = &rest[pictures.len()..];
    }
    if announced.video {
        let video;
        (video, rest) = rest.split_at(video_length(rest));
        carrier.add("video", "in the video of a motion photo", video, Role::MetadataWithFiles);
    }
    if TRAILER_ENDINGS.iter().any(|ending| rest.ends_with(ending)) || rest.starts_with(b"CANON OPTIONAL DATA\0") {
        carrier.add("trailer", "in a camera's or editor's trailer", rest, Role::MetadataWithFiles);
    } else {
        carrier.add_stray("trailer", "after the JPEG's end marker", rest);
    }
}

/// The length of `bytes` up to the end of the MP4 file in them; 0 if there is none.
fn video_length(bytes: &[u8]) -> usize {
    let Some(mut at) = memmem::find(bytes, b"ftyp").and_then(|kind| kind.checked_sub(4)) else { return 0 };
    loop {
        // A length of 1 announces a 64-bit one, whose low half is enough here.
        let length = be32(bytes, at).and_then(|length| if length == 1 { be32(bytes, at + 12) } else { Some(length) });
        match length.map(|length| length as usize) {
            Some(length @ 8..) if length <= bytes.len() - at => at += length,
            _ => return at,
        }
    }
}
