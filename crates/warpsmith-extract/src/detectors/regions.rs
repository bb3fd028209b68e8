//! Searches the parts of a file that are not samples. What counts there depends on what they may hold.

use warpsmith_formats::{Role, ZLIB, is_padding};
use warpsmith_sweep::layout::{Depth, Layout, Reading};
use warpsmith_sweep::search::{self, Candidate, Content};
use warpsmith_text::charsets::Charset;
use warpsmith_text::language;

use super::{Detector, sweep};
use crate::Error;
use crate::layout::layout_error;
use crate::search::{Intent, Kind, Node, Proposals, content_of};

pub(super) static DETECTOR: Detector = Detector::new(
    "regions",
    "Reports bytes that a format does not account for, such as a trailer, and the files and text in unknown chunks. In \
     metadata it reports files that do not belong there. Reads at every bit offset, backwards and inverted too.",
    |node| role(node).is_some(),
    run,
);

/// Fewer bytes than this that are no text are a writer's slip more often than a message.
const LEAST_DATA: usize = 16;
const LEAST_TEXT: usize = 4;

fn role(node: &Node) -> Option<Role> {
    use Role::{Metadata, MetadataWithFiles, Stray, Unknown, Vendor};
    if let Kind::Region(role @ (Stray | Unknown | Vendor | Metadata | MetadataWithFiles)) = node.kind {
        Some(role)
    } else {
        None
    }
}

fn run(region: &Node, out: &mut Proposals) -> Result<(), Error> {
    let (Some(role), source) = (role(region), region.source()) else { return Ok(()) };
    let mut candidates = sweep::candidates(region, &source, Depth::WholeBytes, &[], out)?;
    if role == Role::Stray || role == Role::Vendor && is_sentence(region.bytes()) {
        candidates = with_the_rest(region.bytes(), candidates);
    }
    let is_leftover = role == Role::Vendor && is_leftover(region.bytes(), &candidates);
    let place = region.origin.place.as_deref().unwrap_or_default();
    let is_explained =
        role != Role::Vendor || !candidates.is_empty() && !is_leftover || region.bytes().len() < LEAST_DATA;
    if !is_explained && !place.ends_with("like it") {
        out.hint(&region.origin, format!("{} bytes of no known kind lie {place}", region.bytes().len()));
    }
    for candidate in candidates {
        let reading = Reading::new(&source, candidate.layout.clone()).map_err(layout_error)?;
        // Flags in plain view are another detector's.
        let hides_flag = || !candidate.is_plain() && search::holds_flag(&reading, &candidate, out.wanted());
        let is_finding = match (&candidate.content, role) {
            (Content::Data, _) => {
                candidate.length >= LEAST_DATA && !region.origin.is_incidental() && !region.origin.is_in_document
            }
            (Content::Text(_), _) if candidate.length < LEAST_TEXT => false,
            (Content::File { format, .. }, _) if is_leftover => matches!(format.name, "zip" | "7z" | "rar"),
            (Content::Text(_), _) if is_leftover => hides_flag(),
            (Content::Text(_), _) if region.origin.is_incidental() => hides_flag(),
            (_, Role::Stray | Role::Unknown) | (Content::File { .. }, Role::Metadata) => true,
            (Content::File { format, .. }, _) => !sweep::is_preview_or_stream(format),
            (_, Role::Vendor) => is_sentence(&reading.read(candidate.start, candidate.length)) || hides_flag(),
            _ => hides_flag(),
        };
        if is_finding {
            sweep::report(region, &source, candidate, out)?;
        } else if role == Role::Stray || !matches!(candidate.content, Content::Text(_) | Content::Match) {
            let own = sweep::take(region, &candidate)?;
            if candidate.content == Content::Data && !own.origin.is_incidental() {
                out.hint(&own.origin, format!("{} bytes lie {place}", candidate.length));
            }
            // A checksum vouches for a compressed stream.
            let is_stream = matches!(candidate.content, Content::File { format, damage: None } if *format == ZLIB);
            let own =
                own.with_intent(if is_stream { region.origin.intent_of_part(false) } else { region.origin.intent });
            out.examine(
                if role == Role::Stray || is_stream { own } else { own.with_intent(Intent::Incidental) }.nested(),
            );
        }
    }
    Ok(())
}

/// Cameras and card readers fill a file's last cluster with whatever was in memory. What a person appends reaches an end.
fn is_leftover(region: &[u8], candidates: &[Candidate]) -> bool {
    const NEAR: u64 = 8 * 64;
    let reaches_an_end = |one: &Candidate| one.start < NEAR || one.end() + NEAR > 8 * region.len() as u64;
    region.len() >= 4096 && !candidates.iter().any(reaches_an_end)
}

/// Whether these are words as people write them, and not the names and settings that devices store.
fn is_sentence(bytes: &[u8]) -> bool {
    Charset::Utf8.text(bytes).is_some_and(|text| {
        let words = text
            .split_whitespace()
            .filter(|word| word.trim_end_matches(['.', ',', '!', '?']).chars().all(char::is_alphabetic));
        let letters: Vec<_> = words.map(str::len).collect();
        letters.len() >= 3
            && 3 * letters.iter().sum::<usize>() >= 2 * text.len()
            && language::bits_a_character(&text) < language::WORDS
    })
}

/// Bytes that the format does not account for are a finding whatever they are, so this adds what the candidates leave.
fn with_the_rest(bytes: &[u8], mut candidates: Vec<Candidate>) -> Vec<Candidate> {
    let span = |candidate: &Candidate| {
        let span = (candidate.start / 8) as usize..candidate.end().div_ceil(8) as usize;
        if candidate.layout.order.right_to_left { bytes.len() - span.end..bytes.len() - span.start } else { span }
    };
    let is_most = |candidate: &&Candidate| {
        matches!(candidate.content, Content::File { .. })
            || !candidate.is_plain() && candidate.length + 2 >= bytes.len()
    };
    let mut taken: Vec<_> = candidates.iter().filter(is_most).map(span).collect();
    taken.sort_by_key(|span| span.start);
    let mut position = 0;
    taken.push(bytes.len()..bytes.len());
    for span in taken {
        let (start, gap) = (position, &bytes[position..span.start.max(position)]);
        position = position.max(span.end);
        if is_padding(gap) {
            continue;
        }
        let content = content_of(gap);
        if content != Content::Data {
            candidates.retain(|candidate| {
                !(start..span.start).contains(&((candidate.start / 8) as usize)) || !candidate.is_plain()
            });
        }
        candidates.push(Candidate::new(
            Layout::plain(),
            8 * start as u64,
            gap.len(),
            content,
            8.0 * gap.len().min(16) as f64,
        ));
    }
    candidates
}

#[cfg(test)]
mod tests {
    use warpsmith_tests::payloads::{exif, jpeg, noise, small_png, zip};

    use crate::detectors::testing::{assert_finds, assert_quiet, search};

    const SENTENCE: &[u8] = b"Leave the parcel at the north gate.";
    const SAMSUNG: &[u8] =
        b"\0\0Q\x0c\x04\0\0\0NameData SEFHk\0\0\0\x01\0\0\0\0\0Q\x0c\x11\0\0\0\x11\0\0\0\x18\0\0\0SEFT";

    #[test]
    fn a_phones_trailer_is_quiet_and_hides_nothing_beside_it() {
        assert_quiet(&[&small_png(1), SAMSUNG].concat());
        for trailer in [[SENTENCE, SAMSUNG], [SAMSUNG, SENTENCE]] {
            let report = search(&[small_png(1), trailer.concat()].concat());
            assert_eq!(report.findings.iter().map(|finding| &finding.bytes).collect::<Vec<_>>(), [SENTENCE]);
        }
    }

    #[test]
    fn the_comment_in_what_is_left_of_a_longer_gif_is_quiet() {
        let gif = b"GIF89a\x01\0\x01\0\x80\0\0\0\0\0\xFF\xFF\xFF,\0\0\0\0\x01\0\x01\0\0\x02\x02D\x01\0;";
        let saved_over =
            |text: &[u8]| [gif, &noise(200, 1)[..], b"\0!\xFE", &[text.len() as u8], text, b"\0;"].concat();
        assert_quiet(&saved_over(SENTENCE));
        assert_finds(&saved_over(b"flag{left_behind}"), b"flag{left_behind}", "part");
    }

    #[test]
    fn a_documents_instructions_for_the_printer_are_quiet() {
        let document = b"%PDF-1.4\n1 0 obj\n<</Type/Catalog>>\nendobj\ntrailer\n<</Root 1 0 R>>\n%%EOF\n";
        assert_quiet(&[&document[..], b"%%Banner\n%%Show job-name job-id\n"].concat());
        assert_finds(&[&document[..], SENTENCE].concat(), SENTENCE, "part");
    }

    #[test]
    fn a_camera_may_append_a_preview_or_data_but_no_message() {
        let photo = jpeg(&[&b"Exif\0\0"[..], &exif(&[(271, b"Acme Cameras")])].concat());
        let data: Vec<u8> = (0..200).map(|index: u8| index.wrapping_mul(index)).collect();
        assert_quiet(&[&photo[..], &jpeg(b""), b"\x01\x02\x03\x04\x05"].concat());
        assert_quiet(&[&photo[..], &data].concat());
        assert_finds(&[&photo[..], &data, SENTENCE].concat(), SENTENCE, "part");
        assert_finds(&[&photo[..], &zip("a", b"b")].concat(), zip("a", b"b"), "part");
        assert_quiet(&[&photo[..], &noise(3000, 1), b"\0", SENTENCE, b"\0", &noise(3000, 2)].concat());
        assert_finds(&[jpeg(b""), data.clone()].concat(), data, "part");
    }
}
