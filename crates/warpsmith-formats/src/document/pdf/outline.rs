//! Where a PDF document and each of its revisions end, which no library tells of one that lies inside a stream.
//!
//! A document is numbered objects up to `%%EOF`, and again for each incremental update or linearised part.

use crate::{Parsed, Tape};

const MAGIC_BITS: f64 = 48.0;
/// A keyword of five letters or more, wherever it stands.
const KEYWORD_BITS: f64 = 24.0;

/// ExifTool ends its update with this and the place where that began.
const EXIFTOOL: &[u8] = b"%EndExifToolUpdate ";

/// How many bytes may pass, outside streams, without a keyword or a line of a cross-reference table.
const LONGEST_SILENCE: usize = 1 << 20;
/// How much white space and comment may stand before the first object of a part.
const LONGEST_PREAMBLE: usize = 4096;

pub(super) fn measure(tape: &mut Tape) -> Option<Parsed> {
    walk(tape, |_| {})
}

/// Measures the document, and shows `on_revision` where each revision before the last one ends.
pub(super) fn walk(tape: &mut Tape, mut on_revision: impl FnMut(usize)) -> Option<Parsed> {
    let [b'%', b'P', b'D', b'F', b'-', b'1' | b'2', b'.'] = tape.array(0)? else { return None };
    let mut at = first_object(tape)?;
    let mut parsed = Parsed::new(at, MAGIC_BITS);
    let mut stated_length = None;
    let (mut last_visible, mut keywords, mut table_offset) = (0, 0, 0);
    // A second header starts either another document or, as Pillow writes it, an update. Its offsets tell which.
    let mut before_second_header: Option<Parsed> = None;
    while at < parsed.length + LONGEST_SILENCE
        && let Some(byte) = tape.byte(at)
    {
        let mut keyword_end = None;
        match byte {
            b'/' if tape.has(at, b"/Length ") => stated_length = integer(tape, at + 8).map(|(length, _)| length),
            b's' if last_visible == b'>' && matches!(tape.get(at, 7), Some(b"stream\n" | b"stream\r")) => {
                let start = after_line_end(tape, at + 6);
                let stated_end = stated_length.map(|length| start + length);
                let Some(end) = stream_end(tape, start, stated_end) else {
                    parsed.length = stated_end.unwrap_or(0).max(start);
                    keywords += 1;
                    break;
                };
                stated_length = None;
                keyword_end = Some(end);
            }
            b's' if tape.has(at, b"startxref") => table_offset = integer(tape, at + 9).map_or(0, |(offset, _)| offset),
            b'e' if tape.has(at, b"endobj") => {
                stated_length = None;
                keyword_end = Some(at + 6);
            }
            b'0' if tape.has(at, b"00000 n") => keyword_end = Some(at + 7),
            b't' if tape.has(at, b"trailer") => keyword_end = Some(at + 7),
            b'%' if tape.has(at, b"%%EOF") && !is_quoted(tape, at) => {
                if let Some(before) = before_second_header.take()
                    && !(table_offset > before.length && table_offset < at && tape.has(table_offset, b"xref"))
                {
                    return Some(before);
                }
                let mut end = after_line_end(tape, at + 5);
                if tape.has(end, EXIFTOOL) {
                    let number_end = skip(tape, end + EXIFTOOL.len(), |byte| byte.is_ascii_digit());
                    end = after_line_end(tape, number_end);
                }
                let whole = Parsed::new(end, parsed.evidence + KEYWORD_BITS);
                if tape.has(end, b"%PDF-") {
                    before_second_header = Some(whole);
                } else if !continues(tape, end) {
                    return Some(whole);
                }
                // The first part of a linearised document points to no table.
                if table_offset > 0 {
                    on_revision(end);
                }
                keyword_end = Some(end);
            }
            _ => {}
        }
        if !byte.is_ascii_whitespace() {
            last_visible = byte;
        }
        at = keyword_end.unwrap_or(at + 1);
        if keyword_end.is_some() {
            parsed.length = at;
            parsed.evidence += KEYWORD_BITS;
            keywords += 1;
        }
    }
    before_second_header.or_else(|| (keywords > 0).then(|| parsed.broken_off(tape, "cut off before %%EOF")))
}

/// The position of the first `obj` that follows a generation number.
fn first_object(tape: &mut Tape) -> Option<usize> {
    let mut at = 0;
    loop {
        at = tape.find(at + 1..LONGEST_PREAMBLE, b"obj")?;
        if let [.., b'0'..=b'9'] = tape.get(0, at)?.trim_ascii_end() {
            return Some(at);
        }
    }
}

/// Whether the `%%EOF` at `at` is quoted in a string or the like, as it neither starts a line nor follows an offset.
fn is_quoted(tape: &mut Tape, at: usize) -> bool {
    !matches!(
        tape.up_to(at.saturating_sub(2), 2),
        [_, b'\r' | b'\n' | b'0'..=b'9' | b'>'] | [b'0'..=b'9' | b'>' | b'\n', b' ']
    )
}

/// Where a stream's data ends. The stated length is wrong in some files, and in others is an object's number.
fn stream_end(tape: &mut Tape, start: usize, stated_end: Option<usize>) -> Option<usize> {
    const KEYWORD: &[u8] = b"endstream";
    stated_end.and_then(|end| tape.find(end..end + 4, KEYWORD)).or_else(|| tape.find(start..usize::MAX, KEYWORD))
}

/// Whether more of the same document follows a `%%EOF`.
fn continues(tape: &mut Tape, start: usize) -> bool {
    let mut at = skip(tape, start, |byte| byte.is_ascii_whitespace());
    while at < start + LONGEST_PREAMBLE && tape.has(at, b"%") && !tape.has(at, b"%PDF-") {
        at = skip(tape, at, |byte| !matches!(byte, b'\r' | b'\n'));
        at = skip(tape, at, |byte| byte.is_ascii_whitespace());
    }
    // "endstream" follows the end of a document that is attached, uncompressed, to this one.
    tape.has(at, b"xref") || tape.has(at, b"endstream") || starts_object(tape, at).is_some()
}

fn starts_object(tape: &mut Tape, at: usize) -> Option<()> {
    let (_, after_number) = integer(tape, at)?;
    let (_, after_generation) = integer(tape, after_number)?;
    let keyword = skip(tape, after_generation, |byte| byte.is_ascii_whitespace());
    tape.has(keyword, b"obj").then_some(())
}

/// The unsigned integer that follows any white space at `at`, and the position after it.
fn integer(tape: &mut Tape, at: usize) -> Option<(usize, usize)> {
    let start = skip(tape, at, |byte| byte.is_ascii_whitespace());
    let end = skip(tape, start, |byte| byte.is_ascii_digit());
    let value: u32 = str::from_utf8(tape.get(start, end - start)?).ok()?.parse().ok()?;
    Some((value as usize, end))
}

/// The position of the first byte from `at` on that is not `skipped`, within reason.
fn skip(tape: &mut Tape, at: usize, skipped: impl Fn(u8) -> bool) -> usize {
    let limit = at + LONGEST_PREAMBLE;
    (at..limit).find(|&at| !tape.byte(at).is_some_and(&skipped)).unwrap_or(limit)
}

fn after_line_end(tape: &mut Tape, at: usize) -> usize {
    match tape.up_to(at, 2) {
        b"\r\n" => at + 2,
        [b'\r' | b'\n', ..] => at + 1,
        _ => at,
    }
}
