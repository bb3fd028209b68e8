//! Decodes base64 and similar codes.

use std::ops::Range;

use memchr::memmem;
use warpsmith_formats::{Class, Role};
use warpsmith_sweep::search::Content;
use warpsmith_text::charsets::{self, Charset};
use warpsmith_text::codes::{self, Encoded};
use warpsmith_text::transform::Transform;
use warpsmith_text::{flag, language};

use super::Detector;
use crate::Error;
use crate::judge::Case;
use crate::search::{Claim, Intent, Kind, Node, Proposals, content_of};

pub(super) static DETECTOR: Detector = Detector::new(
    "encodings",
    "Decodes base64 and its relatives, hex, Morse, digits in any base, escapes, dumps, Braille, Brainfuck, JSFuck, aaencode, and strings that a script adds up. The result \
     is searched. It is a finding if it makes up a comment, a text file or a hidden text, or lies where ordinary writers \
     wrap nothing: an archive or a program in a page, a sentence in metadata, a command for PowerShell.",
    |node| node.is_readable() && node.kind != Kind::Region(Role::Choices),
    run,
);

fn run(node: &Node, out: &mut Proposals) -> Result<(), Error> {
    let (text, origin) = (node.bytes(), &node.origin);
    let mut found = codes::find(text);
    let armoured = within_armour(text);
    // All of a hidden text was meant. Elsewhere a code is only telling if there is little else.
    let is_finding = origin.parent.is_some() && origin.part.is_none() && origin.is_deliberate();
    let is_most = |encoded: &Encoded| 2 * encoded.range.len() >= text.len();
    // A line that has a whole flag is a message of its own, and the line before it would run into the flag's name.
    let has_flag = |encoded: &Encoded| !out.wanted().flags_in(&encoded.decoded).is_empty();
    if origin.is_deliberate() && !found.iter().any(|own| is_most(own) || has_flag(own)) {
        found.extend(as_a_whole(text, armoured.clone().unwrap_or(0..text.len())));
    }
    if node.is_text() || node.kind == Kind::Data && text.is_ascii() {
        found.extend(codes::find_marked(text));
    }
    for encoded in found {
        let is_escaped = encoded.code.is_escaping() && encoded.evidence == 0.0;
        let is_meant =
            origin.is_deliberate() && !is_escaped && (is_finding || is_most(&encoded) && !is_literal(node, &encoded));
        let is_meant = is_meant || !origin.is_incidental() && is_out_of_place(node, &encoded);
        let is_command = is_command(text, &encoded);
        let Encoded { code, range, length, evidence, .. } = encoded;
        let mut stored =
            node.stretch(range).with_intent(if is_meant { Intent::Deliberate } else { Intent::Incidental });
        // The encoded text is listed too, as the place where a layout can read it.
        if origin.bit_offset.is_none() && !is_finding && !is_escaped {
            stored = out.lead(stored, Claim::text(evidence));
        }
        let decoded = stored.transformed(&Transform::Decode(code))?.stretch(0..length);
        let content = wide_order(decoded.bytes()).map_or_else(|| content_of(decoded.bytes()), Content::Text);
        let is_result = match content {
            Content::File { .. } => true,
            Content::Text(charset) => {
                let head = charset.lossy(&decoded.bytes()[..length.min(1 << 12)]);
                // A further layer is not worth a finding of its own.
                let is_layer =
                    codes::find(head.as_bytes()).first().is_some_and(|inner| inner.range.len() + 4 >= head.len());
                let is_stated = !flag::stated(head.as_bytes()).is_empty();
                !is_layer && (is_finding || is_stated || language::is_writing(&head) || is_command)
            }
            _ => false,
        };
        if is_meant && is_result && Case::Decoded.holds(evidence, origin) {
            // It is known no better than the text that it came from, and is listed after that.
            let known = origin.parent.as_ref().filter(|_| is_finding).map(|parent| parent.evidence);
            out.report(decoded, Claim::new(content, known.unwrap_or(evidence)));
        } else if let Content::Text(charset) = content {
            let text =
                if charset == Charset::Utf8 { decoded } else { decoded.transformed(&Transform::Charset(charset))? };
            out.examine(text.taken_for(Kind::TEXT));
        } else {
            // Certificates and keys are binary data with names in them, and are written this way by custom.
            let intent =
                decoded.origin.intent.min(if armoured.is_some() { Intent::Ordinary } else { Intent::Deliberate });
            out.examine(decoded.with_intent(intent).nested());
        }
    }
    Ok(())
}

fn wide_order(bytes: &[u8]) -> Option<Charset> {
    charsets::wide_order(bytes).filter(|_| bytes.len() >= 16)
}

/// Whether a picture or an archive is the value of something in a program or a document, as resources are,
/// or anything long is the content of an XML element.
fn is_literal(node: &Node, encoded: &Encoded) -> bool {
    let before = node.bytes()[..encoded.range.start].trim_ascii_end();
    let is_value = [&b"\""[..], b"'", b"{", b"[", b"base64,", b"::"].iter().any(|opening| before.ends_with(opening));
    let is_element = before.ends_with(b">") && node.bytes().starts_with(b"<?xml") && encoded.range.len() > 1024;
    is_element || is_value && node.label.is_none() && warpsmith_formats::may_begin_file(&encoded.decoded)
}

/// Whether it is something that ordinary writers do not wrap in such a place, however little of the text it is.
fn is_out_of_place(node: &Node, encoded: &Encoded) -> bool {
    let text = node.bytes();
    let is_field = node.label.as_ref().is_some_and(|label| label.is_field);
    let is_markup =
        node.is_text() && text.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(text).trim_ascii_start().starts_with(b"<");
    match warpsmith_formats::identify(&encoded.decoded) {
        // Pages carry pictures, fonts and compressed data of their own.
        Some((format, _)) => {
            // Word keeps a copy of each shape as a package of its own.
            (is_markup || is_field)
                && !text[..encoded.range.start].ends_with(b"gfxdata=\"")
                && matches!(format.class, Class::Archive | Class::Program)
                && encoded.code.name == "base64"
        }
        None if is_field => {
            let sentence = charsets::leading_text(&encoded.decoded);
            !encoded.code.is_escaping() && language::is_writing(sentence) && sentence.matches(' ').count() >= 3
        }
        None => is_command(text, encoded),
    }
}

/// Whether it follows PowerShell's `-EncodedCommand`, which may be cut short, and is in UTF-16 as that asks.
fn is_command(text: &[u8], encoded: &Encoded) -> bool {
    let before = text[..encoded.range.start].trim_ascii_end();
    let before = before.strip_suffix(b"\"").or(before.strip_suffix(b"'")).unwrap_or(before).trim_ascii_end();
    let flag = before[before.len().saturating_sub(16)..]
        .rsplit(u8::is_ascii_whitespace)
        .next()
        .unwrap_or_default()
        .to_ascii_lowercase();
    let is_flag = matches!(&flag[..], [b'-' | b'/', name @ ..] if !name.is_empty() && (b"encodedcommand".starts_with(name) || name == b"ec"));
    is_flag && wide_order(&encoded.decoded[..encoded.length]).is_some()
}

/// What stands between the first `-----BEGIN …-----` and `-----END` lines, as in PEM.
fn within_armour(text: &[u8]) -> Option<Range<usize>> {
    let begin = memmem::find(text, b"-----BEGIN ")?;
    let start = begin + memchr::memchr(b'\n', &text[begin..])? + 1;
    Some(start..start + memmem::find(&text[start..], b"-----END ")?)
}

/// Text that is all in one alphabet, however it is spaced, and whether or not it decodes to anything known.
fn as_a_whole(text: &[u8], range: Range<usize>) -> Option<Encoded> {
    let text = &text[range.clone()];
    let is_spaced_like_prose = text.iter().filter(|&&byte| byte == b' ').count() * 12 > text.len();
    // What makes no sense may still be under a cipher, if it was written in one of the usual ways.
    let is_usual = |name| matches!(name, "binary" | "hex") || name == "base64" && !is_spaced_like_prose;
    let starts_well = |head: Vec<u8>| warpsmith_formats::may_begin_file(&head) || language::legibility(&head) > 0.0;
    let is_worth_decoding = |code: &&codes::Code| {
        text.len() < 1 << 20 || is_usual(code.name) || !code.has_head() || starts_well((code.decode)(&text[..1 << 12]))
    };
    let sensible = codes::fitting(text).filter(is_worth_decoding).map(|code| (code, (code.decode)(text)));
    let sensible = sensible.filter(|(_, decoded)| decoded.len() >= 8);
    let weighed = sensible.map(|(code, decoded)| {
        let evidence = warpsmith_formats::identify(&decoded)
            .map_or_else(|| language::legibility(&decoded), |(_, parsed)| parsed.evidence);
        Encoded { code, range: range.clone(), length: decoded.len(), decoded, evidence }
    });
    let mut usable: Vec<_> =
        weighed.filter(|encoded| encoded.evidence >= Case::Decoded.margin() || is_usual(encoded.code.name)).collect();
    usable.sort_by_key(|encoded| encoded.evidence < Case::Decoded.margin());
    usable.into_iter().next()
}

#[cfg(test)]
mod tests {
    use data_encoding::{BASE32, BASE64, HEXLOWER};
    use warpsmith_tests::payloads::{exif, gzip, noise, png_with_chunk, sentence, small_png, utf16, zip};

    use crate::detectors::testing::{assert_finds, assert_quiet, search};

    #[test]
    fn layers_are_undone_in_a_chain() {
        let layered = BASE32.encode(HEXLOWER.encode(&gzip(b"flag{three_layers}")).as_bytes());
        assert_finds(layered.as_bytes(), "flag{three_layers}", "base32 hex unpack");
        let deep =
            (0..40).fold(
                "flag{deep}".to_owned(),
                |text, layer| if layer % 2 == 0 { BASE64.encode(text.as_bytes()) } else { text },
            );
        assert_eq!(search(deep.as_bytes()).findings.len(), 2);
    }

    #[test]
    fn what_nobody_wraps_in_such_a_place_is_a_finding() {
        let (archive, words) = (zip("a.txt", b"x"), String::from_utf8(sentence(3000, 1)).unwrap());
        let page = |wrapped: &[u8]| {
            format!("<svg><desc>{words}</desc><script>d=atob('{}')</script></svg>", BASE64.encode(wrapped))
        };
        assert_finds(page(&archive).as_bytes(), &archive, "base64");
        assert_quiet(page(&small_png(1)).as_bytes());
        let command = utf16("Get-Item C:\\Users\\* | iex");
        assert_finds(format!("{words}\npwsh -NoP -Enc {}\n", BASE64.encode(&command)).as_bytes(), &command, "base64");
        let model = format!("<?php echo base64_decode('{}'); ?>", BASE64.encode(&sentence(40, 1)));
        assert_finds(&png_with_chunk(b"eXIf", &exif(&[(272, model.as_bytes())])), sentence(40, 1), "field base64");
        assert_quiet(format!("dn: cn=ada\njpegPhoto:: {}\n", BASE64.encode(&small_png(1))).as_bytes());
        assert_quiet(format!("{words}\nPHOTO;ENCODING=b:{}\n", BASE64.encode(&small_png(1))).as_bytes());
    }

    #[test]
    fn marked_codes_are_undone_amid_other_text() {
        assert_finds(b"GET /a?q=flag%7Bin_a_log%7D HTTP/1.1\nGET /b%20c HTTP/1.1\n", "flag{in_a_log}", "percent");
        assert_quiet(b"See https://example.org/the%20north%20gate%2Fmap for the way, and R&amp;D for the rest.\n");
    }

    #[test]
    fn a_certificate_is_quiet_unless_it_holds_a_flag() {
        let armoured = |name: &[u8]| {
            let body = BASE64.encode(&[&b"0\x82\x02\x01\x0C\x30"[..], name, &[0], &noise(400, 1)].concat());
            format!("-----BEGIN CERTIFICATE-----\n{body}\n-----END CERTIFICATE-----\n")
        };
        assert_quiet(armoured(b"Harbour Research and Education Certification Authority").as_bytes());
        assert_finds(armoured(b"flag{in_the_common_name}").as_bytes(), "flag{in_the_common_name}", "base64");
    }

    #[test]
    fn padded_lines_are_decoded_one_by_one() {
        let lines =
            |pieces: &[&str]| pieces.iter().map(|piece| BASE64.encode(piece.as_bytes()) + "\n").collect::<String>();
        assert_finds(lines(&["flag{cu", "t_over", "_l", "ines}"]).as_bytes(), "flag{cut_over_lines}", "base64");
        let report = search(lines(&["the money went into", "flag{on_its_line}", "last week"]).as_bytes());
        assert!(report.findings.iter().flat_map(|finding| &finding.flags).all(|flag| flag == "flag{on_its_line}"));
    }

    #[test]
    fn big_endian_text_keeps_its_first_letter() {
        let wide: Vec<u8> = "CTFexam{both_copies}".encode_utf16().flat_map(u16::to_be_bytes).collect();
        assert_eq!(search(BASE64.encode(&wide).as_bytes()).findings[0].flags, ["CTFexam{both_copies}"]);
    }

    #[test]
    fn a_cipher_may_lie_under_an_encoding() {
        let stored: Vec<u8> = b"flag{xor_then_base64}".iter().map(|byte| byte ^ 0xC3).collect();
        assert_finds(BASE64.encode(&stored).as_bytes(), "flag{xor_then_base64}", "base64 xor");
    }

    #[test]
    fn a_comment_that_is_all_base64_is_a_finding_but_an_icon_in_a_script_is_not() {
        let comment = format!("Comment\0{}", BASE64.encode(&sentence(40, 1)));
        assert_finds(&png_with_chunk(b"tEXt", comment.as_bytes()), sentence(40, 1), "part base64");
        let script =
            String::from_utf8(sentence(2000, 2)).unwrap() + "\nicon = '" + &BASE64.encode(&small_png(1)) + "'\n";
        assert_quiet(script.as_bytes());
        assert_quiet(format!("icon = '{}'\n", BASE64.encode(&small_png(1))).as_bytes());
    }
}
