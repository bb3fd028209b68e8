//! IPTC's records, and the Photoshop resources that hold them.

use crate::Contents;
use crate::bytes::{be16, be32, clip, tail};

const TAG_MARKER: u8 = 0x1C;

/// The datasets of the application record that hold text.
const DATASETS: [(u8, &str); 22] = [
    (5, "ObjectName"),
    (7, "EditStatus"),
    (15, "Category"),
    (20, "SupplementalCategories"),
    (25, "Keywords"),
    (40, "SpecialInstructions"),
    (55, "DateCreated"),
    (60, "TimeCreated"),
    (65, "OriginatingProgram"),
    (80, "By-line"),
    (85, "By-lineTitle"),
    (90, "City"),
    (92, "Sub-location"),
    (95, "Province-State"),
    (101, "Country"),
    (103, "OriginalTransmissionReference"),
    (105, "Headline"),
    (110, "Credit"),
    (115, "Source"),
    (116, "CopyrightNotice"),
    (118, "Contact"),
    (120, "Caption-Abstract"),
];

/// Reads Photoshop's resources, or bare records.
pub(crate) fn read_resources(mut bytes: &[u8], region: Option<usize>, contents: &mut Contents) {
    const IPTC: u16 = 0x0404;
    read_records(bytes, region, contents);
    while bytes.starts_with(b"8BIM")
        && let Some(&name) = bytes.get(6)
        && let size_at = 6 + (1 + usize::from(name)).next_multiple_of(2)
        && let Some(size) = be32(bytes, size_at).map(|size| size as usize)
    {
        if be16(bytes, 4) == Some(IPTC) {
            read_records(clip(bytes, size_at + 4, size), region, contents);
        }
        bytes = tail(bytes, size_at + 4 + size.next_multiple_of(2));
    }
}

fn read_records(mut bytes: &[u8], region: Option<usize>, contents: &mut Contents) {
    while let [TAG_MARKER, record, dataset, high @ ..0x80, low, rest @ ..] = bytes {
        let value = clip(rest, 0, u16::from_be_bytes([*high, *low]).into());
        if let Some((_, name)) = DATASETS.iter().find(|(number, _)| *record == 2 && number == dataset) {
            contents.add_field(region, *name, &super::text(value), !(55..=65).contains(dataset));
        }
        bytes = &rest[value.len()..];
    }
}
