//! Records findings, and searches each in turn within the limits on nesting.

use sha2::{Digest, Sha256};

use super::{Examination, Origin, Part, describe};
use crate::formats::{self, Format};
use crate::layout::{Layout, Reading, Source};
use crate::search::tools::{self, Decoded};
use crate::search::{Content, Suspect};
use crate::writing::{self, Armoured};
use crate::{Error, Finding, carrier, limits};

impl Examination<'_> {
    pub(super) fn add(&mut self, part: Part, suspect: Suspect, origin: &Origin) -> Result<(), Error> {
        let reading = Reading::new(part.source, suspect.layout.clone())?;
        let bytes = reading.read(suspect.start, suspect.length);
        let finding = Finding {
            bit_offset: suspect.start,
            tool: suspect
                .frame
                .as_ref()
                .and_then(|frame| frame.tool)
                .or(tools::frameless_tool(part.source.samples, &suspect)),
            place: part.place.map(str::to_owned),
            area: describe::area(&reading, &suspect),
            ..describe::finding(part.name_in(suspect.layout), bytes, &suspect.content, suspect.evidence)
        };
        self.record(finding, &suspect.content, origin)
    }

    pub(super) fn add_decoded(&mut self, decoded: Decoded, origin: &Origin) -> Result<(), Error> {
        let (layout, content) =
            (Layout { part: Some(decoded.part.to_owned()), ..Layout::plain() }, content_of(&decoded.bytes));
        let finding = describe::finding(layout, decoded.bytes, &content, decoded.evidence);
        self.record(Finding { tool: Some(decoded.tool), place: decoded.note, ..finding }, &content, origin)
    }

    fn record(&mut self, mut finding: Finding, content: &Content, origin: &Origin) -> Result<(), Error> {
        if !self.payloads.insert(finding.sha256.clone()) {
            return Ok(());
        }
        (finding.parent, finding.member) = (origin.parent, origin.member.clone());
        let mut armoured = Vec::new();
        if let Some(text) = describe::text(&finding.bytes, content) {
            finding.flags = self
                .flags_in(text.as_bytes())
                .map(|range| String::from_utf8_lossy(&text.as_bytes()[range]).into())
                .collect();
            armoured = writing::armoured(text.as_bytes()).take(limits::FINDINGS).collect();
            describe::name_text(&mut finding, &text, armoured.first());
        }

        // The bytes are lent to the nested search, which adds findings of its own.
        let (bytes, index) = (std::mem::take(&mut finding.bytes), self.report.findings.len());
        self.report.findings.push(finding);
        let inside = Origin { depth: origin.depth + 1, parent: Some(index), member: None };
        match content {
            Content::File { format, .. } => self.nested(&bytes, Some(*format), &inside)?,
            Content::Data if matches!(carrier::decode(&bytes), Ok(Some(_))) => self.nested(&bytes, None, &inside)?,
            _ => armoured.into_iter().try_for_each(|armoured| self.add_unarmoured(armoured, &inside))?,
        }
        self.report.findings[index].bytes = bytes;
        Ok(())
    }

    fn add_unarmoured(
        &mut self,
        Armoured { armour, range, decoded, evidence }: Armoured,
        origin: &Origin,
    ) -> Result<(), Error> {
        if !self.afford_file(decoded.len(), origin) {
            return Ok(());
        }
        let content = content_of(&decoded);
        // It is known no better than the text that it came from, and is listed after that.
        let evidence = origin.parent.map_or(evidence, |parent| self.report.findings[parent].evidence_bits);
        let finding = describe::finding(Layout::plain(), decoded, &content, evidence);
        let place = Some(format!("decoded from {}", armour.name()));
        self.record(Finding { bit_offset: 8 * range.start as u64, place, ..finding }, &content, origin)
    }

    fn nested(&mut self, file: &[u8], format: Option<Format>, origin: &Origin) -> Result<(), Error> {
        let hash = Sha256::digest(file).into();
        if self.searched.get(&hash) == Some(&false) {
            self.refuse(origin, "endless nesting: the file contains itself");
        }
        if self.searched.contains_key(&hash) || !self.afford_file(file.len(), origin) {
            return Ok(());
        }
        self.searched.insert(hash, false);
        match self.file(file, carrier::decode(file), format, origin) {
            Err(error @ Error::OverLimit(_)) => self.refuse(origin, &error.to_string()),
            Err(error @ Error::Damaged(_)) => self.warn(origin, &error.to_string()),
            other => drop(other?),
        }
        self.searched.insert(hash, true);
        Ok(())
    }

    /// Searches the members of an archive, or the contents of a compressed file.
    pub(super) fn unpack(&mut self, format: Format, file: &[u8], origin: &Origin) -> Result<(), Error> {
        let unpacked = formats::unpack(format, file, self.bytes_left);
        if let Some(refusal) = unpacked.refusal {
            return Err(Error::OverLimit(refusal));
        }
        unpacked.warnings.iter().for_each(|warning| self.warn(origin, warning));
        self.report.complete &= !unpacked.over_limit;
        if let (Some(parent), None, false) =
            (origin.parent, &origin.member, unpacked.members.is_empty() || format == Format::Pdf)
        {
            self.report.findings[parent].preview = describe::members(&unpacked.members);
        }
        for member in unpacked.members {
            let name = member.name.unwrap_or_else(|| format!("({} contents)", format.name()));
            let path = origin.member.as_ref().map_or_else(|| name.clone(), |outer| describe::member_path(outer, &name));
            // A hidden archive has been counted as a level already.
            let depth = origin.depth + usize::from(origin.parent.is_none() || origin.member.is_some());
            self.nested(&member.bytes, None, &Origin { depth, parent: origin.parent, member: Some(path) })?;
        }
        Ok(())
    }

    fn afford_file(&mut self, size: usize, origin: &Origin) -> bool {
        let problem = match (self.files_left.checked_sub(1), self.bytes_left.checked_sub(size as u64)) {
            _ if origin.depth > limits::NESTING => {
                format!("nesting deeper than the limit of {} levels", limits::NESTING)
            }
            (None, _) => format!("more nested files than the limit of {}", limits::NESTED_FILES),
            (_, None) => "more nested bytes than the limit for a file of this size".to_owned(),
            (Some(files), Some(bytes)) => {
                (self.files_left, self.bytes_left) = (files, bytes);
                return true;
            }
        };
        self.refuse(&Origin::default(), &format!("{problem}; the rest is not searched"));
        false
    }

    pub(super) fn afford_pixels(&mut self, source: &Source, origin: &Origin) -> bool {
        let pixels =
            source.picture().map_or(0, |picture| u64::from(picture.pixels.width) * u64::from(picture.pixels.height));
        let left = self.pixels_left.checked_sub(pixels);
        match left {
            Some(left) => self.pixels_left = left,
            None => {
                self.refuse(origin, &format!("nested pictures have more pixels than the limit of {}", limits::PIXELS))
            }
        }
        left.is_some()
    }
}

/// What bytes of a known length are.
fn content_of(bytes: &[u8]) -> Content {
    match formats::identify(bytes) {
        Some((format, parsed)) => Content::File { format, damage: parsed.damage },
        None => Content::of_text_or_data(bytes),
    }
}
