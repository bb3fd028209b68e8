//! Decodes base64 and similar encodings.

use std::ops::Range;

use memchr::memmem;
use warpsmith_formats::Role;
use warpsmith_text::codes::{self, CODES, Encoded};
use warpsmith_text::language;
use warpsmith_sweep::search::Content;

use super::Detector;
use crate::Error;
use crate::pipeline::{Artifact, Claim, Context, Kind, Origin, Step, content_of};

pub(super) static DETECTOR: Detector = Detector::new(
    "encodings",
    "Decodes base64, base32, base58, base85, hex, Morse, and binary, octal and decimal digits, with spaces between them \
     too. The result is searched, and is a finding if it makes up a comment, a text file or a hidden text.",
    |artifact| artifact.is_readable() && artifact.kind != Kind::Region(Role::Choices) || artifact.kind == Kind::Guess,
    run,
)
.replaying(replay);

/// What a result must show, beyond the choices that led to it.
const LEAST_EVIDENCE: f64 = 22.0;

fn run(artifact: &Artifact, context: &mut Context) -> Result<(), Error> {
    let origin = &artifact.origin;
    let mut found = codes::find(artifact);
    let armoured = within_armour(artifact);
    // All of a hidden text was meant. Elsewhere an encoding is only telling if there is little else.
    let is_finding = origin.parent.is_some() && origin.part.is_none() && origin.is_deliberate;
    let is_most = |encoded: &Encoded| 2 * encoded.range.len() >= artifact.len();
    // A line that has a whole flag is a message of its own, and the line before it would run into the flag's name.
    let has_flag = |encoded: &Encoded| !context.wanted().flags_in(&encoded.decoded).is_empty();
    if origin.is_deliberate && artifact.kind != Kind::Guess && !found.iter().any(|own| is_most(own) || has_flag(own)) {
        found.extend(as_a_whole(artifact, armoured.clone().unwrap_or(0..artifact.len())));
    }
    for encoded in found {
        let is_deliberate =
            origin.is_deliberate && (is_finding || is_most(&encoded) && !is_literal(artifact, &encoded));
        let Encoded { code, range, mut decoded, length, evidence } = encoded;
        let is_incidental = !is_deliberate || evidence < LEAST_EVIDENCE && artifact.kind == Kind::Guess;
        let mut next = Origin { is_deliberate, is_incidental, ..origin.stretch(range.clone(), artifact.len()) };
        // The encoded text is listed too, as the place where a layout can read it.
        if origin.bit_offset.is_none() && !is_finding {
            next = context.lead(artifact[range].to_vec(), &next, Claim::text(evidence));
        }
        next = next
            .derived(Step::new(code.name), 1, &format!("decoded from {}", code.name))
            .stretch(0..length, decoded.len());
        decoded.truncate(length);
        let content = content_of(&decoded);
        let is_result = match content {
            Content::File { .. } => true,
            // A further layer is not worth a finding of its own.
            Content::Text(_) => {
                let text = String::from_utf8_lossy(&decoded);
                let is_layer = codes::find(&decoded[..length.min(1 << 12)])
                    .first()
                    .is_some_and(|inner| inner.range.len() + 4 >= length.min(1 << 12));
                !is_layer && (is_finding && artifact.kind != Kind::Guess || language::is_writing(&text))
            }
            _ => false,
        };
        if is_deliberate && is_result && evidence >= LEAST_EVIDENCE + origin.cost {
            // It is known no better than the text that it came from, and is listed after that.
            let known =
                origin.parent.filter(|_| is_finding).map(|parent| context.report.findings[parent].evidence_bits);
            context.report(decoded, &next, Claim::new(content, known.unwrap_or(evidence)));
        } else if matches!(content, Content::Text(_)) {
            context.examine(Artifact::new(decoded, Kind::Region(Role::Text), next));
        } else {
            // Certificates and keys are binary data with names in them, and are written this way by custom.
            next.is_deliberate &= armoured.is_none();
            context.examine(Artifact::new(decoded, Kind::File, Origin { depth: next.depth + 1, ..next }));
        }
    }
    Ok(())
}

/// Whether a picture or an archive is the value of something in a program or a document, as resources are,
/// or anything long is the content of an XML element.
fn is_literal(text: &Artifact, encoded: &Encoded) -> bool {
    let before = text[..encoded.range.start].trim_ascii_end();
    let is_value = [&b"\""[..], b"'", b"{", b"[", b"base64,"].iter().any(|opening| before.ends_with(opening));
    let is_element = before.ends_with(b">") && text.starts_with(b"<?xml") && encoded.range.len() > 1024;
    is_element || is_value && text.label.is_none() && warpsmith_formats::may_begin_file(&encoded.decoded)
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
    let sensible =
        codes::fitting(text).map(|code| (code, (code.decode)(text))).filter(|(_, decoded)| decoded.len() >= 8);
    let weighed = sensible.map(|(code, decoded)| {
        let evidence = warpsmith_formats::identify(&decoded)
            .map_or_else(|| language::legibility(&decoded), |(_, parsed)| parsed.evidence);
        Encoded { code, range: range.clone(), length: decoded.len(), decoded, evidence }
    });
    // What makes no sense may still be under a cipher, if it was written in one of the usual ways.
    let is_usual = |name| matches!(name, "binary" | "hex") || name == "base64" && !is_spaced_like_prose;
    let mut usable: Vec<_> =
        weighed.filter(|encoded| encoded.evidence >= LEAST_EVIDENCE || is_usual(encoded.code.name)).collect();
    usable.sort_by_key(|encoded| encoded.evidence < LEAST_EVIDENCE);
    usable.into_iter().next()
}

fn replay(step: &Step, text: &[u8]) -> Option<Result<Vec<u8>, Error>> {
    CODES.iter().find(|code| code.name == step.name).map(|code| Ok((code.decode)(text)))
}

#[cfg(test)]
mod tests {
    use data_encoding::{BASE32, BASE64, HEXLOWER};
    use warpsmith_tests::payloads::{gzip, noise, png_with_chunk, sentence, small_png};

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
        let lines = |pieces: &[&str]| pieces.iter().map(|piece| BASE64.encode(piece.as_bytes()) + "\n").collect::<String>();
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
