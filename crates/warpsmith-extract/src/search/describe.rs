//! Puts findings into words.

use data_encoding::HEXLOWER;
use sha2::{Digest, Sha256};
use warpsmith_formats::{Class, Member};
use warpsmith_sweep::search::{Content, Wanted};
use warpsmith_text::charsets::{self, Charset};
use warpsmith_text::{codes, flag, language};

use super::Claim;
use crate::{Finding, Layout};

const PREVIEW_CHARACTERS: usize = 240;
const PREVIEW_BYTES: usize = 24;

/// What a finding calls this content, and the extension that it is saved under.
pub(super) fn names(content: &Content) -> (&'static str, &'static str) {
    match content {
        Content::File { format, .. } => (format.name, format.extension()),
        Content::Text(Charset::Utf16Le | Charset::Utf16Be) => ("utf-16", "txt"),
        Content::Text(_) | Content::Match => ("text", "txt"),
        Content::Data => ("data", "bin"),
    }
}

/// Whether it only holds other files.
pub(super) fn is_container(claim: &Claim) -> bool {
    matches!(claim.content, Content::File { format, .. } if matches!(format.class, Class::Archive | Class::Compressed))
}

/// The flags in a text, or else the answer that a short one states.
pub(super) fn flags(text: &str, wanted: &Wanted) -> Vec<String> {
    let bytes = text.as_bytes();
    let mut ranges: Vec<_> = wanted.flags_in(bytes).into_iter().map(|flag| flag.start..flag.range.end).collect();
    if ranges.is_empty() && bytes.len() <= flag::LONGEST_STATEMENT {
        ranges = flag::stated(bytes);
    }
    ranges.into_iter().map(|range| String::from_utf8_lossy(&bytes[range]).into_owned()).collect()
}

/// A finding at the start of its stream, found in nothing.
pub(super) fn finding(layout: Layout, bytes: Vec<u8>, content: &Content, evidence: f64) -> Finding {
    let (format, extension) = names(content);
    let damage = if let Content::File { damage, .. } = content { damage.clone() } else { None };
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
        password: None,
        damage,
        place: None,
        parent: None,
        member: None,
        area: None,
        steps: Vec::new(),
        folded: None,
        guess: None,
        detector: "",
        extension,
        bytes,
    }
}

pub(super) fn text(bytes: &[u8], content: &Content) -> Option<String> {
    match content {
        Content::Text(Charset::Utf8) | Content::Match => {
            Some(String::from_utf8_lossy(bytes).trim_end_matches('\0').to_owned())
        }
        Content::Text(encoding) => Some(encoding.lossy(bytes)),
        Content::File { .. } | Content::Data => None,
    }
}

/// Calls text a flag, or by the name of its encoding, if it is little else.
pub(super) fn name_text(finding: &mut Finding, text: &str) {
    let is_nearly_all = |length: usize| length + 16 >= text.len();
    let head = &text.as_bytes()[..text.len().min(1 << 12)];
    if finding.flags.first().is_some_and(|flag| is_nearly_all(flag.len())) {
        finding.format = "flag";
    } else if let Some(encoded) = codes::find(head).first().filter(|encoded| encoded.range.len() + 16 >= head.len()) {
        finding.format = encoded.code.name;
    } else if let Some(start) = language::sentence_in_junk(text) {
        finding.preview = format!("…{}", shortened(&text[start..]));
    }
}

pub(crate) fn shortened(text: &str) -> String {
    text.char_indices().nth(PREVIEW_CHARACTERS).map_or_else(|| text.to_owned(), |(end, _)| format!("{}…", &text[..end]))
}

fn hex(bytes: &[u8]) -> String {
    let shown: Vec<_> = bytes.iter().take(PREVIEW_BYTES).map(|byte| format!("{byte:02x}")).collect();
    shown.join(" ") + if bytes.len() > PREVIEW_BYTES { " …" } else { "" }
}

/// The text that bytes start with, if that is more than a few letters or all of them.
pub(crate) fn text_start(bytes: &[u8]) -> Option<String> {
    let text = charsets::leading_text(&bytes[..bytes.len().min(8 * PREVIEW_CHARACTERS)]);
    (text.len() >= bytes.len().min(16)).then(|| shortened(text))
}

/// The names of an archive's members, and the start of the only one.
pub(super) fn members(members: &[Member]) -> String {
    let names: Vec<_> = members.iter().take(PREVIEW_CHARACTERS).filter_map(|member| member.name.as_deref()).collect();
    let start = if let [only] = members {
        Some(only.to_vec()).map(|bytes| text_start(&bytes).unwrap_or_else(|| hex(&bytes)))
    } else {
        None
    };
    let parts = [Some(names.join(", ")).filter(|names| !names.is_empty()), start];
    shortened(&parts.into_iter().flatten().collect::<Vec<_>>().join(": "))
}

/// What bytes of a known length are.
pub(crate) fn content_of(bytes: &[u8]) -> Content {
    if let Some((format, parsed)) = warpsmith_formats::identify(bytes) {
        return Content::File { format, damage: parsed.damage };
    }
    // A C string's final zero is still text.
    let text = charsets::leading_text(bytes);
    let is_text = !text.is_empty() && bytes[text.len()..].iter().all(|byte| *byte == 0);
    if is_text { Content::Text(Charset::Utf8) } else { Content::Data }
}
