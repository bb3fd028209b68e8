//! Puts findings and metadata into words.

use data_encoding::HEXLOWER;
use sha2::{Digest, Sha256};

use crate::carrier::Region;
use crate::formats::Member;
use crate::layout::{Channel, Layout, Reading};
use crate::search::{Content, Suspect};
use crate::writing::{self, Armoured, Encoding};
use crate::{Area, Finding, Metadata};

const PREVIEW_CHARACTERS: usize = 240;
const PREVIEW_BYTES: usize = 24;

/// A finding at the start of its stream, found in nothing.
pub(super) fn finding(layout: Layout, bytes: Vec<u8>, content: &Content, evidence: f64) -> Finding {
    let (format, extension, damage) = match content {
        Content::File { format, damage } => (format.name(), format.extension(), damage.clone()),
        Content::Text(Encoding::Utf16Le | Encoding::Utf16Be) => ("utf-16", "txt", None),
        Content::Text(_) | Content::Match => ("text", "txt", None),
        Content::Data => ("data", "bin", None),
    };
    Finding {
        layout,
        bit_offset: 0,
        length: bytes.len(),
        format,
        evidence_bits: (10.0 * evidence).round() / 10.0,
        sha256: HEXLOWER.encode(&Sha256::digest(&bytes)),
        preview: text(&bytes[..bytes.len().min(8 * PREVIEW_CHARACTERS)], content)
            .map_or_else(|| hex(&bytes), |text| shortened(&text)),
        flags: Vec::new(),
        tool: None,
        damage,
        place: None,
        parent: None,
        member: None,
        area: None,
        extension,
        bytes,
    }
}

pub(super) fn text(bytes: &[u8], content: &Content) -> Option<String> {
    match content {
        Content::Text(Encoding::Utf8) | Content::Match => {
            Some(String::from_utf8_lossy(bytes).trim_end_matches('\0').to_owned())
        }
        // Big-endian text that was matched as little-endian may lack its last zero.
        Content::Text(encoding) => Some(
            encoding.lossy(&[bytes, &[0][..bytes.len() % 2 * usize::from(*encoding == Encoding::Utf16Le)]].concat()),
        ),
        Content::File { .. } | Content::Data => None,
    }
}

/// Calls text a flag, or by the name of its armour, if it is little else.
pub(super) fn name_text(finding: &mut Finding, text: &str, armoured: Option<&Armoured>) {
    let is_nearly_all = |length: usize| length + 16 >= text.len();
    if finding.flags.first().is_some_and(|flag| is_nearly_all(flag.len())) {
        finding.format = "flag";
    } else if let Some(armoured) = armoured.filter(|armoured| is_nearly_all(armoured.range.len())) {
        finding.format = armoured.armour.name();
    }
}

fn shortened(text: &str) -> String {
    text.char_indices().nth(PREVIEW_CHARACTERS).map_or_else(|| text.to_owned(), |(end, _)| format!("{}…", &text[..end]))
}

fn hex(bytes: &[u8]) -> String {
    let shown: Vec<_> = bytes.iter().take(PREVIEW_BYTES).map(|byte| format!("{byte:02x}")).collect();
    shown.join(" ") + if bytes.len() > PREVIEW_BYTES { " …" } else { "" }
}

/// The text that bytes start with, if that is more than a few letters or all of them.
fn text_start(bytes: &[u8]) -> Option<String> {
    let text = writing::leading_text(&bytes[..bytes.len().min(8 * PREVIEW_CHARACTERS)]);
    (text.len() >= bytes.len().min(16)).then(|| shortened(text))
}

/// The names of an archive's members, and the start of the only one.
pub(super) fn members(members: &[Member]) -> String {
    let names: Vec<_> = members.iter().take(PREVIEW_CHARACTERS).filter_map(|member| member.name.as_deref()).collect();
    let start =
        if let [only] = members { Some(text_start(&only.bytes).unwrap_or_else(|| hex(&only.bytes))) } else { None };
    let parts = [Some(names.join(", ")).filter(|names| !names.is_empty()), start];
    shortened(&parts.into_iter().flatten().collect::<Vec<_>>().join(": "))
}

/// A member of a member. Only the end of a very long chain is kept.
pub(super) fn member_path(outer: &str, name: &str) -> String {
    let cut = outer.ceil_char_boundary(outer.len().saturating_sub(PREVIEW_CHARACTERS));
    format!("{}{} > {name}", if cut > 0 { "…" } else { "" }, &outer[cut..])
}

pub(super) fn metadata(region: &Region) -> Metadata {
    Metadata {
        layout: Layout { part: Some(region.name.clone()), ..Layout::plain() },
        place: region.place.clone(),
        length: region.bytes.len(),
        preview: text_start(&region.bytes).unwrap_or_default(),
    }
}

/// The smallest rectangle of pixels around a suspect.
pub(super) fn area(reading: &Reading, suspect: &Suspect) -> Option<Area> {
    let picture = reading.source.picture()?;
    let grid = match reading.layout.picks[0].channel {
        Channel::Every => picture.stored,
        Channel::Index => picture.indices?,
        _ => picture.pixels,
    };
    let lowest = grid.address(0, 0).min(grid.address(0, grid.height - 1));
    let (mut least, mut most) = ((u32::MAX, u32::MAX), (0, 0));
    reading.visit(suspect.start, suspect.end() - suspect.start, |sample| {
        let Some(offset) = sample.address.and_then(|address| address.checked_sub(lowest)) else { return };
        let (row, cell) =
            (offset / grid.row_step.unsigned_abs(), offset % grid.row_step.unsigned_abs() / grid.cell_step);
        let x = (cell as u64 * u64::from(picture.pixels.width) / u64::from(grid.width)) as u32;
        let y = if grid.row_step < 0 { grid.height - 1 - row as u32 } else { row as u32 };
        (least, most) = ((least.0.min(x), least.1.min(y)), (most.0.max(x), most.1.max(y)));
    });
    Some(Area { x: least.0, y: least.1, width: most.0.checked_sub(least.0)? + 1, height: most.1 - least.1 + 1 })
}
