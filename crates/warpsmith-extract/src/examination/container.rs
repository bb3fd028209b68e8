//! What counts as a finding in bytes that are not samples, which depends on what they are allowed to hold.

use std::ops::Range;

use super::{Examination, Origin, Part};
use crate::carrier::Role;
use crate::formats::Format;
use crate::layout::{Depth, Layout, Reading, Source};
use crate::search::{Content, Suspect};
use crate::writing::{self, Encoding};
use crate::{Error, flag, formats, limits};

impl Examination<'_> {
    pub(super) fn region(&mut self, part: Part, role: Role, origin: &Origin) -> Result<(), Error> {
        let mut suspects = self.search(part, Depth::WholeBytes, &[], origin)?;
        match role {
            Role::Stray => suspects = with_the_rest(part.source.bytes, suspects),
            Role::Unknown => {}
            Role::Metadata | Role::MetadataWithFiles => suspects.retain(|suspect| match suspect.content {
                Content::File { format, .. } => role == Role::Metadata || !is_preview_or_stream(format),
                // Flags in plain view are looked for below.
                _ => !is_plain(suspect) && self.reads_as_flag(part, suspect),
            }),
        }
        suspects.into_iter().try_for_each(|suspect| self.add(part, suspect, origin))?;
        if role == Role::Stray { Ok(()) } else { self.flags(part, role != Role::MetadataWithFiles, origin) }
    }

    /// A file of `length` bytes in a format that has no samples: an archive, a document or a program.
    pub(super) fn other_format(
        &mut self,
        whole: Part,
        format: Format,
        length: usize,
        origin: &Origin,
    ) -> Result<(), Error> {
        let (own, trailer) = whole.source.bytes.split_at(length);
        self.unpack(format, own, origin)?;
        let own = Source::of_bytes(own);
        if matches!(format, Format::Elf | Format::Pe) {
            let mut files = self.search(Part { source: &own, ..whole }, Depth::WholeBytes, &[], origin)?;
            files.retain(|suspect| matches!(suspect.content, Content::File { .. }) && suspect.start > 0);
            files.into_iter().try_for_each(|suspect| self.add(whole, suspect, origin))?;
        }
        self.flags(Part { source: &own, ..whole }, false, origin)?;

        let place = format!("after the end of the {} file", format.name());
        let mut suspects = Vec::new();
        if !is_filler(trailer) {
            let source = Source::of_bytes(trailer);
            suspects = self.search(Part { source: &source, ..whole }, Depth::WholeBytes, &[], origin)?;
        }
        for mut suspect in with_the_rest(trailer, suspects) {
            // A backward layout counts from the end, which the trailer shares with the file.
            suspect.start += if suspect.layout.order.right_to_left { 0 } else { 8 * length as u64 };
            self.add(Part { place: Some(&place), ..whole }, suspect, origin)?;
        }
        Ok(())
    }

    /// Reports the flags in ordinary bytes, in the clear or armoured, and armoured files if those are `suspect` here.
    pub(super) fn flags(&mut self, part: Part, files_are_suspect: bool, origin: &Origin) -> Result<(), Error> {
        let bytes = part.source.bytes;
        let mut found: Vec<(Range<usize>, Encoding)> =
            self.flags_in(bytes).map(|range| (range, Encoding::Utf8)).collect();

        // Latin UTF-16 has a zero beside every letter, whichever its byte order.
        for parity in (0..2).filter(|_| memchr::memchr(0, bytes).is_some()) {
            let units = bytes[parity.min(bytes.len())..].chunks(2);
            let letters: Vec<u8> =
                units.map(|unit| if unit.get(1).is_none_or(|high| *high == 0) { unit[0] } else { 0 }).collect();
            let widen = |range: Range<usize>| parity + 2 * range.start..bytes.len().min(parity + 2 * range.end);
            found.extend(self.flags_in(&letters).map(|range| (widen(range), Encoding::Utf16Le)));
        }
        let wraps = |armoured: &writing::Armoured| {
            self.holds_flag(&armoured.decoded, limits::NESTING)
                || files_are_suspect && formats::identify(&armoured.decoded).is_some()
        };
        found.extend(writing::armoured(bytes).filter(wraps).map(|armoured| (armoured.range, Encoding::Utf8)));

        if found.len() > limits::FINDINGS {
            self.refuse(origin, &format!("only the first {} flags are reported", limits::FINDINGS));
        }
        for (range, encoding) in found.into_iter().take(limits::FINDINGS) {
            let text = encoding.lossy(&bytes[range.clone()]);
            // A member that is stored as it is shows in its archive's bytes too, with its name run into the flag's.
            if self.report.findings.iter().flat_map(|finding| &finding.flags).any(|flag| text.ends_with(flag)) {
                continue;
            }
            let evidence = writing::legibility(text.as_bytes());
            let suspect =
                Suspect::new(Layout::plain(), 8 * range.start as u64, range.len(), Content::Text(encoding), evidence);
            self.add(part, suspect, origin)?;
        }
        Ok(())
    }

    pub(super) fn flags_in<'b>(&'b self, bytes: &'b [u8]) -> impl Iterator<Item = Range<usize>> + 'b {
        let matches: Vec<_> = self
            .extractor
            .wanted
            .pattern
            .iter()
            .flat_map(|pattern| pattern.find(bytes))
            .take(limits::FINDINGS + 1)
            .collect();
        let is_matched = {
            let matches = matches.clone();
            move |flag: &Range<usize>| matches.iter().any(|found| found.start < flag.end && flag.start < found.end)
        };
        matches.into_iter().chain(flag::find(bytes).filter(move |flag| !is_matched(flag))).take(limits::FINDINGS + 1)
    }

    fn reads_as_flag(&self, part: Part, suspect: &Suspect) -> bool {
        let bytes = Reading::new(part.source, suspect.layout.clone())
            .map(|reading| reading.read(suspect.start, suspect.length));
        bytes.is_ok_and(|bytes| self.holds_flag(&bytes, limits::NESTING))
    }

    fn holds_flag(&self, bytes: &[u8], layers: usize) -> bool {
        self.flags_in(bytes).next().is_some()
            || layers > 0 && writing::armoured(bytes).any(|armoured| self.holds_flag(&armoured.decoded, layers - 1))
    }
}

fn is_plain(suspect: &Suspect) -> bool {
    suspect.layout == Layout::plain() && suspect.start.is_multiple_of(8)
}

fn is_preview_or_stream(format: Format) -> bool {
    use Format::{Bmp, Gif, Jpeg, Mp3, Mp4, Png, Wav, Webp, Zlib};
    matches!(format, Jpeg | Png | Gif | Bmp | Webp | Mp3 | Mp4 | Wav | Zlib)
}

/// Padding to a round size, or a line end.
fn is_filler(bytes: &[u8]) -> bool {
    bytes.iter().all(|byte| b"\0\xFF\r\n".contains(byte))
}

/// Bytes where the format allows none are a finding whatever they are, so this adds what the suspects leave over.
fn with_the_rest(bytes: &[u8], mut suspects: Vec<Suspect>) -> Vec<Suspect> {
    let span = |suspect: &Suspect| {
        let span = (suspect.start / 8) as usize..suspect.end().div_ceil(8) as usize;
        if suspect.layout.order.right_to_left { bytes.len() - span.end..bytes.len() - span.start } else { span }
    };
    let is_most = |suspect: &&Suspect| {
        matches!(suspect.content, Content::File { .. }) || !is_plain(suspect) && suspect.length + 2 >= bytes.len()
    };
    let mut taken: Vec<_> = suspects.iter().filter(is_most).map(span).collect();
    taken.sort_by_key(|span| span.start);
    let mut position = 0;
    taken.push(bytes.len()..bytes.len());
    for span in taken {
        let (start, gap) = (position, &bytes[position..span.start.max(position)]);
        position = position.max(span.end);
        // A file that is shifted by some bits, or text that is, leaves a byte over at either end.
        if is_filler(gap) || gap.len() <= 2 && gap.len() < bytes.len() {
            continue;
        }
        let content = Content::of_text_or_data(gap);
        if content != Content::Data {
            suspects
                .retain(|suspect| !(start..span.start).contains(&((suspect.start / 8) as usize)) || !is_plain(suspect));
        }
        suspects.push(Suspect::new(
            Layout::plain(),
            8 * start as u64,
            gap.len(),
            content,
            8.0 * gap.len().min(16) as f64,
        ));
    }
    suspects
}

impl Content {
    pub(super) fn of_text_or_data(bytes: &[u8]) -> Self {
        // A C string's final zero is still text.
        let text = writing::leading_text(bytes);
        if !text.is_empty() && bytes[text.len()..].iter().all(|byte| *byte == 0) {
            Self::Text(Encoding::Utf8)
        } else {
            Self::Data
        }
    }
}
