//! Text files, with the data URLs in them and, for XML and HTML, the text between the tags.

use super::html;
use super::markup::Text;
use crate::archive::Unpacker;
use crate::bytes::clip;
use crate::format::Opened;
use crate::{Body, Class, Format, Items, Options, Role, metadata};

pub(crate) static TEXT: Format =
    Format { extensions: &["txt", "svg", "html", "xml", "json", "csv"], ..Format::new("text", Class::Text, open) };

/// Whether anyone can read these bytes: UTF-8, or an old code page, with a stray control byte at most. Raw samples that
/// happen to be printable are no text: they have no spaces or line ends, and each is near the one before it.
pub fn is_text(bytes: &[u8]) -> bool {
    let has_spaces =
        || bytes.iter().filter(|byte| byte.is_ascii_whitespace()).nth(bytes.len().div_ceil(200) - 1).is_some();
    let is_control = |byte: &u8| byte.is_ascii_control() && !byte.is_ascii_whitespace() && *byte != 0x1B;
    let is_smooth = || {
        let head = clip(bytes, 0, 1 << 16);
        let step = |lag: usize| head.iter().zip(&head[lag..]).map(|(a, b)| usize::from(a.abs_diff(*b))).sum::<usize>();
        let values = (0..=u8::MAX).filter(|value| head.contains(value)).count();
        // Base64 of bytes that are mostly zero is smooth too, but has both cases and none of the signs between them.
        let is_base64 =
            head.contains(&b'A') && head.contains(&b'g') && !head.iter().any(|byte| b"[\\]^`".contains(byte));
        !is_base64
            && head.is_ascii()
            && head.len() >= 256
            && values > 16
            && (1..=4).any(|lag| step(lag) < 6 * head.len())
    };
    let mut controls = bytes.chunks(4096).scan(0, |count, chunk| {
        *count += chunk.iter().filter(|byte| is_control(byte)).count();
        Some(*count)
    });
    controls.all(|count| 50 * count <= bytes.len())
        && !bytes.is_empty()
        && (has_spaces() || str::from_utf8(bytes).is_ok() && !is_smooth())
}

fn open(file: &[u8], options: &Options) -> Opened {
    let wide = encoding_rs::Encoding::for_bom(file).filter(|(encoding, _)| *encoding != encoding_rs::UTF_8);
    let decoded = wide.map(|(encoding, _)| encoding.decode(file)).filter(|(.., is_broken)| !is_broken);
    let bytes = decoded.as_ref().map_or(file, |(text, ..)| text.as_bytes());
    if !is_text(bytes) {
        return Ok(None);
    }
    let mut unpacker = Unpacker::for_library("text", file.len(), options);
    if decoded.is_some() {
        unpacker.contents.add("utf8", "in the text", bytes, Role::Text);
    } else {
        unpacker.contents.body = Body::Text;
    }
    let text = metadata::text(bytes);
    _ = (1..)
        .zip(data_urls(&text))
        .all(|(number, bytes)| unpacker.read(Some(format!("data URL {number}")), &bytes[..]));
    if text.trim_start_matches('\u{FEFF}').trim_start().starts_with('<') {
        let mut joined = Text::default();
        joined.add(&text);
        joined.add_to(&mut unpacker.contents, "in the text between the tags");
        if html::is_page(&text) {
            html::read(&text).add_to(&mut unpacker.contents);
        }
    }
    unpacker.contents.add_channel(|| "subtitles".into(), Items::Pieces(cues(&text)));
    unpacker.finish(&[])
}

/// The text of each cue of SubRip or WebVTT, which follows a line with its times.
fn cues(text: &str) -> Vec<Vec<u8>> {
    let is_times = |line: &str| line.contains(" --> ") && line.starts_with(|first: char| first.is_ascii_digit());
    let (mut lines, mut cues) = (text.lines(), Vec::new());
    let has_cues = lines.clone().take(16).any(is_times);
    while has_cues && lines.any(is_times) {
        cues.push(Vec::from_iter(lines.by_ref().take_while(|line| !line.trim().is_empty())).join("\n").into());
    }
    cues
}

fn data_urls(text: &str) -> impl Iterator<Item = Vec<u8>> {
    /// A media type with its parameters is shorter than this.
    const LONGEST_TYPE: usize = 128;
    let mut after_last = 0;
    text.match_indices("data:").filter_map(move |(start, _)| {
        let head = clip(text.as_bytes(), start, LONGEST_TYPE);
        let media_type = &head[..head.iter().position(|&byte| byte == b',')?];
        (start >= after_last && media_type.contains(&b'/') && !media_type.contains(&b' ')).then_some(())?;
        // Only a quoted URL may go on over several lines, which is how drawing programs write them.
        let length = match text[..start].chars().next_back() {
            Some(quote @ ('"' | '\'')) => text[start..].find(quote),
            _ => text[start..].find(|character: char| character.is_whitespace() || ")\"'<>".contains(character)),
        };
        after_last = length.map_or(text.len(), |length| start + length);
        let url = text[start..after_last].replace("&#10;", "").replace("&#xA;", "");
        Some(data_url::DataUrl::process(&url).ok()?.decode_to_vec().ok()?.0)
    })
}
