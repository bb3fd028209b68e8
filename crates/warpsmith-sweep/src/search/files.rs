//! Follows up signatures by parsing the files that they may start.

use std::collections::{HashMap, HashSet};

use warpsmith_formats::{Format, MP3, Parsed, Signature, ZLIB};
use warpsmith_text::language;

use super::zlib::{self, Outlook};
use super::{Candidate, Content, MOST_FINDINGS, framing};
use crate::evidence::Threshold;
use crate::layout::Reading;

/// Reading this much of a candidate is free: a flood of quick failures is never a reason to give up.
const FREE_BYTES: usize = 256;

/// There are many more ways to be a broken file than a sound one, so that takes this much more evidence.
const DOUBT_OF_DAMAGE: f64 = 8.0;

/// An MP3 has no checksum, and a picture's rows can repeat a frame's header at just the right distance.
const DOUBT_OF_MP3: f64 = 40.0;

/// Candidates that agree in this many bytes begin alike.
const HEAD_BYTES: usize = 128;

/// Parses the candidates of one layout, in rising order.
pub(super) struct Parser<'a> {
    reading: &'a Reading<'a>,
    threshold: Threshold,
    sound: Vec<Candidate>,
    damaged: Vec<Candidate>,
    /// The furthest that a damaged file has run.
    damaged_end: u64,
    /// Kept apart, so that a flood of one format costs no other its turn.
    waste: HashMap<&'static str, Waste>,
    complete: bool,
}

/// The parses that read far and did not end in a sound file.
#[derive(Default)]
struct Waste {
    bytes: usize,
    /// The furthest that any of them ran.
    end: u64,
    /// How they began.
    heads: HashSet<Vec<u8>>,
}

impl<'a> Parser<'a> {
    pub fn new(reading: &'a Reading<'a>, threshold: Threshold) -> Self {
        Self {
            reading,
            threshold,
            sound: Vec::new(),
            damaged: Vec::new(),
            damaged_end: 0,
            waste: HashMap::new(),
            complete: true,
        }
    }

    pub fn try_at(&mut self, position: u64, format: &'static Format, signature: &Signature) {
        let Some(start) = position.checked_sub(8 * signature.offset as u64) else { return };
        let is_part_of_earlier = self.sound.last().is_some_and(|file| position < file.end())
            || *format == ZLIB && position < self.damaged_end;
        if is_part_of_earlier || self.is_hopeless(start, format) {
            return;
        }

        let (candidate, read) = parse(self.reading, start, format);
        let is_sound = candidate.as_ref().is_some_and(|candidate| !candidate.is_damaged());
        if !is_sound && read > FREE_BYTES {
            let waste = self.waste.entry(format.name).or_default();
            waste.bytes += read;
            waste.end = waste.end.max(start + 8 * read as u64);
            waste.heads.insert(self.reading.read(start, HEAD_BYTES));
        }
        let Some(candidate) = candidate.and_then(|candidate| confirm(self.reading, candidate, self.threshold)) else {
            return;
        };
        if is_sound {
            self.sound.push(candidate);
            return;
        }
        self.damaged_end = self.damaged_end.max(candidate.end());
        self.damaged.push(candidate);
        if self.damaged.len() > 2 * MOST_FINDINGS {
            self.damaged.sort_by(|a, b| b.evidence.total_cmp(&a.evidence));
            self.damaged.truncate(MOST_FINDINGS + 1);
        }
    }

    /// In a repeating area every candidate may parse on to the stream's end, which would take quadratic time. So after
    /// a while those that begin like an earlier failure are passed over, and after a long while all inside one are.
    fn is_hopeless(&mut self, start: u64, format: &'static Format) -> bool {
        let Some(waste) = self.waste.get(format.name).filter(|waste| start < waste.end) else { return false };
        let stream_bytes = self.reading.bytes_from(0);
        if waste.bytes > stream_bytes && waste.heads.contains(&self.reading.read(start, HEAD_BYTES)) {
            return true;
        }
        let is_spent = waste.bytes > 16 * stream_bytes.max(1 << 20);
        self.complete &= !is_spent;
        is_spent
    }

    /// Hands over the candidates, and says whether every hit was followed up.
    pub fn finish(self, candidates: &mut Vec<Candidate>) -> bool {
        candidates.extend(self.sound.into_iter().chain(self.damaged));
        self.complete
    }
}

impl Candidate {
    pub(super) fn file(reading: &Reading, start: u64, format: &'static Format, parsed: Parsed) -> Self {
        let content = Content::File { format, damage: parsed.damage };
        Self::new(reading.layout.clone(), start, parsed.length, content, parsed.evidence)
    }
}

/// The file at `start`, and how many bytes were read to find out. One that runs off its plane may go on in another.
fn parse(reading: &Reading, start: u64, format: &'static Format) -> (Option<Candidate>, usize) {
    let (mut best, mut read, runs_off) = measure(reading, start, format);
    if runs_off && best.as_ref().is_none_or(Candidate::is_damaged) {
        for (planar, before) in
            reading.planar_relatives().filter(|(planar, before)| before + reading.bits() < planar.bits())
        {
            let (found, produced, _) = measure(&planar, before + start, format);
            read += produced;
            if found.as_ref().map(Candidate::merit) > best.as_ref().map(Candidate::merit) {
                best = found;
            }
        }
    }
    (best, read)
}

/// The file at `start`, how many bytes were read, and whether the parser wanted more than the stream has.
fn measure(reading: &Reading, start: u64, format: &'static Format) -> (Option<Candidate>, usize, bool) {
    let (mut tape, is_bounded) = match if *format == ZLIB { zlib::outlook(reading, start) } else { Outlook::Open } {
        Outlook::Open => (reading.tape(start), false),
        Outlook::Spans(length) => (reading.short_tape(start, length), true),
        outlook => return (None, 0, outlook == Outlook::RunsOff),
    };
    let found = format.measure(&mut tape).map(|parsed| Candidate::file(reading, start, format, parsed));
    (found, tape.produced(), !is_bounded && tape.reach() > tape.len())
}

/// Adds what a frame or legible contents are worth, and keeps the file if it then clears the threshold.
pub(super) fn confirm(reading: &Reading, mut candidate: Candidate, threshold: Threshold) -> Option<Candidate> {
    if candidate.layout == reading.layout {
        framing::frame_file(reading, &mut candidate);
    }
    let doubt = match candidate.content {
        Content::File { format, .. } if *format == MP3 => DOUBT_OF_MP3,
        Content::File { damage: Some(_), .. } => DOUBT_OF_DAMAGE,
        _ => 0.0,
    };
    let needed = threshold.needed(&candidate.layout, candidate.outer_start(), reading.bits()) + doubt;
    // A short zlib stream has only its two header bytes and its checksum to show.
    if candidate.evidence < needed && candidate.content == (Content::File { format: &ZLIB, damage: None }) {
        let contents = warpsmith_formats::inflate_zlib(&reading.read(candidate.start, candidate.length), 1 << 16);
        candidate.evidence += language::legibility(&contents);
    }
    (candidate.evidence >= needed).then_some(candidate)
}
