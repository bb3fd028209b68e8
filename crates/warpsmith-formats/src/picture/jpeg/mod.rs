//! JPEG: its coefficients, its comments, its application segments, and whatever follows the picture.

mod decode;
mod huffman;
mod repair;
mod scan;
mod segments;
mod trailer;

use crate::bytes::tail;
use crate::format::Opened;
use crate::{Class, Contents, Format, Options, Role, Signature, Tape, is_padding, metadata};
use segments::{APP0, APP15, COMMENT, Outline, START_OF_SCAN};
use trailer::Announced;

pub(crate) static JPEG: Format = Format {
    extensions: &["jpg", "jpeg", "jfif"],
    // FF D8 FF alone is common in smooth streams, so each entry runs on into the first segment:
    // JFIF or AVI1, Exif, XMP, a colour profile, Adobe's, a comment, one or two quantisation tables, the frame.
    signatures: &[
        Signature::new(0, b"\xFF\xD8\xFF\xE0\0\x10JF").masked(0xFFFF_FFFF_FFF0_F4EF),
        Signature::new(0, b"\xFF\xD8\xFF\xE1..Ex").masked(0xFFFF_FFFF_0000_FFFF),
        Signature::new(0, b"\xFF\xD8\xFF\xE1..ht").masked(0xFFFF_FFFF_0000_FFFF),
        Signature::new(0, b"\xFF\xD8\xFF\xE2..IC").masked(0xFFFF_FFFF_0000_FFFF),
        Signature::new(0, b"\xFF\xD8\xFF\xEE\0.Ad").masked(0xFFFF_FFFF_FF00_FFFF),
        Signature::new(0, b"\xFF\xD8\xFF\xFE\0.AA").masked(0xFFFF_FFFF_FF00_C0C0),
        Signature::new(0, b"\xFF\xD8\xFF\xDB\0\x43\0"),
        Signature::new(0, b"\xFF\xD8\xFF\xDB\0\x84\0"),
        Signature::new(0, b"\xFF\xD8\xFF\xC0\0\x11\x08"),
    ],
    measure: segments::measure,
    repair: repair::repair,
    ..Format::new("jpeg", Class::Picture, open)
};

const EXIF: &[u8] = b"Exif\0";
const XMP: &[u8] = b"http://ns.adobe.com/xap/1.0/\0";
const PHOTOSHOP: &[u8] = b"Photoshop 3.0\0";

/// How the application segments of standards and common editors begin.
const APPLICATIONS: [(&[u8], Role); 21] = [
    (b"JFIF\0", Role::Metadata),
    (b"ICC_PROFILE\0", Role::Metadata),
    (b"Adobe", Role::Metadata),
    (b"Ducky", Role::Metadata),
    (b"MSO Palette", Role::Metadata),
    (b"AROT", Role::Metadata),
    (b"AVI1", Role::Metadata),
    (b"urn:iso:", Role::Metadata),
    (b"XMP\0", Role::Metadata),
    (b"II\x1A\0\0\0HEAPJPGM", Role::MetadataWithFiles),
    (b"OLYMPUS ", Role::Metadata),
    (b"Agfa ", Role::Metadata),
    (b"SEIKO EPSON", Role::Metadata),
    (b"JFXX\0", Role::MetadataWithFiles),
    (EXIF, Role::MetadataWithFiles),
    (b"Meta\0", Role::MetadataWithFiles),
    (b"FPXR\0", Role::MetadataWithFiles),
    (b"http://ns.adobe.com/", Role::MetadataWithFiles),
    (PHOTOSHOP, Role::MetadataWithFiles),
    (b"JP", Role::MetadataWithFiles),
    (trailer::MPF, Role::MetadataWithFiles),
];

fn open(file: &[u8], _: &Options) -> Opened {
    if !file.starts_with(b"\xFF\xD8\xFF") {
        return Ok(None);
    }
    let mut contents = Contents::new("jpeg");
    let outline = Outline::read(file, 0);
    let announced = Announced::by(&outline, file);
    let has_gap = outline.gaps.iter().any(|(_, gap)| !is_padding(&file[gap.clone()]));
    if has_gap || outline.segments.iter().any(|segment| segment.check(&mut Tape::of(file)) == Some(false)) {
        contents.warn("a segment's marker or length does not fit its contents");
    }
    for (number, gap) in &outline.gaps {
        let (name, bytes) = (format!("gap{number}"), &file[gap.clone()]);
        // A tool that edits XMP as text leaves the length of its segment wrong.
        if memchr::memmem::find(bytes, b"<?xpacket ").is_some() {
            contents.add(name, "between two segments", bytes, Role::MetadataWithFiles);
        } else {
            contents.add_stray(name, "between two segments", bytes);
        }
    }
    for (number, segment) in outline.segments.iter().enumerate() {
        let data = segment.data(file);
        match segment.marker {
            COMMENT => contents.add_comment(format!("segment{number}-COM"), "in a comment", data),
            APP0..=APP15 => {
                // A device may add segments of its own.
                let unlisted = if announced.has_exif { Role::MetadataWithFiles } else { Role::Unknown };
                let role =
                    APPLICATIONS.iter().find(|(start, _)| data.starts_with(start)).map_or(unlisted, |(_, role)| *role);
                let kind = format!("APP{}", segment.marker - APP0);
                let region =
                    contents.add(format!("segment{number}-{kind}"), format!("in an {kind} segment"), data, role);
                if data.starts_with(EXIF) {
                    metadata::exif::read(data, region, &mut contents);
                } else if let Some(packet) = data.strip_prefix(XMP) {
                    metadata::xml::read(packet, region, &mut contents);
                } else if let Some(resources) = data.strip_prefix(PHOTOSHOP) {
                    metadata::iptc::read_resources(resources, region, &mut contents);
                }
            }
            _ => {}
        }
    }
    contents.coefficients = decode::decode(file, &outline, &mut contents)?.map(|decoded| decoded.coefficients);
    if let Some(end) = outline.end {
        announced.add_trailer(file, end, &mut contents);
    } else {
        contents.warn("the end marker is missing; the file may be cut off");
        // Nothing now tells the picture from what may have been appended to it.
        let scan = outline.segments.iter().find(|segment| segment.marker == START_OF_SCAN).or(outline.segments.last());
        let rest = tail(file, scan.map_or(2, |segment| segment.extent.end));
        contents.add("unended", "in or after a picture that has no end", rest, Role::Unknown);
    }
    Ok(Some(contents))
}

/// The small JPEG picture in a JPEG file's EXIF data.
pub fn thumbnail(file: &[u8]) -> Option<Vec<u8>> {
    file.starts_with(b"\xFF\xD8\xFF").then_some(())?;
    let outline = Outline::read(file, 0);
    metadata::exif::thumbnail(
        outline.segments.iter().map(|segment| segment.data(file)).find(|data| data.starts_with(EXIF))?,
    )
}
