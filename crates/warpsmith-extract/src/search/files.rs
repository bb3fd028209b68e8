//! Follows up signatures by parsing the files that they may start.

use std::collections::HashSet;

use super::{Content, Suspect, framing};
use crate::evidence::Bar;
use crate::formats::{self, Format, Parsed, Signature};
use crate::layout::Reading;
use crate::{limits, writing};

/// Reading this much of a suspect is free: a flood of quick failures is never a reason to give up.
const FREE_BYTES: usize = 256;

/// Parses the suspects of one layout, in rising order.
pub(super) struct Parser<'a> {
    reading: &'a Reading<'a>,
    bar: Bar,
    sound: Vec<Suspect>,
    damaged: Vec<Suspect>,
    /// The furthest that a damaged file, and that any failed parse, has run.
    damaged_end: u64,
    failed_end: u64,
    /// Bytes read by parses that did not end in a sound file, and how those that read far began.
    wasted: usize,
    wasteful_heads: HashSet<Vec<u8>>,
    complete: bool,
}

impl<'a> Parser<'a> {
    pub fn new(reading: &'a Reading<'a>, bar: Bar) -> Self {
        let (sound, damaged, wasteful_heads) = Default::default();
        Self { reading, bar, sound, damaged, damaged_end: 0, failed_end: 0, wasted: 0, wasteful_heads, complete: true }
    }

    pub fn try_at(&mut self, position: u64, signature: &Signature) {
        let Some(start) = position.checked_sub(8 * signature.offset as u64) else { return };
        let is_part_of_earlier = self.sound.last().is_some_and(|file| position < file.end())
            || signature.format == Format::Zlib && position < self.damaged_end;
        if is_part_of_earlier || start < self.failed_end && self.is_hopeless(start) {
            return;
        }

        let (suspect, read) = parse(self.reading, start, signature.format);
        let is_sound = suspect.as_ref().is_some_and(|suspect| !suspect.is_damaged());
        if !is_sound && read > FREE_BYTES {
            self.wasted += read;
            self.failed_end = self.failed_end.max(start + 8 * read as u64);
            self.wasteful_heads.insert(self.head(start));
        }
        let Some(suspect) = suspect.and_then(|suspect| confirm(self.reading, suspect, self.bar)) else { return };
        if is_sound {
            self.sound.push(suspect);
            return;
        }
        self.damaged_end = self.damaged_end.max(suspect.end());
        self.damaged.push(suspect);
        if self.damaged.len() > 2 * limits::FINDINGS {
            self.damaged.sort_by(|a, b| b.evidence.total_cmp(&a.evidence));
            self.damaged.truncate(limits::FINDINGS + 1);
        }
    }

    fn head(&self, start: u64) -> Vec<u8> {
        self.reading.read(start, FREE_BYTES)
    }

    /// In a repeating area every suspect may parse on to the stream's end, which would take quadratic time. So after
    /// a while those that begin like an earlier failure are passed over, and after a long while all inside one are.
    fn is_hopeless(&mut self, start: u64) -> bool {
        let times_over = self.wasted / self.reading.bytes_from(0).max(1 << 16);
        if times_over >= 1 && self.wasteful_heads.contains(&self.head(start)) {
            return true;
        }
        self.complete &= times_over < 16;
        !self.complete
    }

    /// Hands over the suspects, and says whether every hit was followed up.
    pub fn finish(self, suspects: &mut Vec<Suspect>) -> bool {
        suspects.extend(self.sound.into_iter().chain(self.damaged));
        self.complete
    }
}

impl Suspect {
    pub(super) fn file(reading: &Reading, start: u64, format: Format, parsed: Parsed) -> Self {
        let content = Content::File { format, damage: parsed.damage };
        Self::new(reading.layout.clone(), start, parsed.length, content, parsed.evidence)
    }
}

/// The file at `start`, and how many bytes were read to find out. One that runs off its plane may go on in another.
fn parse(reading: &Reading, start: u64, format: Format) -> (Option<Suspect>, usize) {
    let mut tape = reading.tape(start);
    let mut best = formats::parse(format, &mut tape).map(|parsed| Suspect::file(reading, start, format, parsed));
    let mut read = tape.produced();
    if tape.reach() > tape.len() && best.as_ref().is_none_or(Suspect::is_damaged) {
        for (planar, before) in
            reading.planar_relatives().filter(|(planar, before)| before + reading.bits() < planar.bits())
        {
            let mut tape = planar.tape(before + start);
            let found =
                formats::parse(format, &mut tape).map(|parsed| Suspect::file(&planar, before + start, format, parsed));
            read += tape.produced();
            if found.as_ref().map(Suspect::merit) > best.as_ref().map(Suspect::merit) {
                best = found;
            }
        }
    }
    (best, read)
}

/// Adds what a frame or legible contents are worth, and keeps the file if it then clears the bar.
pub(super) fn confirm(reading: &Reading, mut suspect: Suspect, bar: Bar) -> Option<Suspect> {
    if suspect.layout == reading.layout {
        framing::frame_file(reading, &mut suspect);
    }
    let needed = bar.needed(&suspect.layout, suspect.outer_start(), reading.bits());
    // A short zlib stream has only its two header bytes and its checksum to show.
    if suspect.evidence < needed && suspect.content == (Content::File { format: Format::Zlib, damage: None }) {
        let contents = formats::unpack(Format::Zlib, &reading.read(suspect.start, suspect.length), 1 << 16).members;
        suspect.evidence += contents.first().map_or(0.0, |member| writing::legibility(&member.bytes));
    }
    (suspect.evidence >= needed).then_some(suspect)
}
