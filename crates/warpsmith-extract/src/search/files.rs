//! Follows up signatures by parsing the files that they may start.

use std::collections::{HashMap, HashSet};

use super::{Content, Suspect, framing};
use crate::evidence::Bar;
use crate::formats::{self, Format, Parsed, Signature};
use crate::layout::Reading;
use crate::{limits, writing};

/// Reading this much of a suspect is free: a flood of quick failures is never a reason to give up.
const FREE_BYTES: usize = 256;

/// There are many more ways to be a broken file than a sound one, so that takes this much more evidence.
const DOUBT_OF_DAMAGE: f64 = 8.0;

/// An MP3 has no checksum, and a picture's rows can repeat a frame's header at just the right distance.
const DOUBT_OF_MP3: f64 = 40.0;

/// Suspects that agree in this many bytes begin alike.
const HEAD_BYTES: usize = 128;

/// Parses the suspects of one layout, in rising order.
pub(super) struct Parser<'a> {
    reading: &'a Reading<'a>,
    bar: Bar,
    sound: Vec<Suspect>,
    damaged: Vec<Suspect>,
    /// The furthest that a damaged file has run.
    damaged_end: u64,
    /// Kept apart, so that a flood of one format costs no other its turn.
    waste: HashMap<Format, Waste>,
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
    pub fn new(reading: &'a Reading<'a>, bar: Bar) -> Self {
        Self {
            reading,
            bar,
            sound: Vec::new(),
            damaged: Vec::new(),
            damaged_end: 0,
            waste: HashMap::new(),
            complete: true,
        }
    }

    pub fn try_at(&mut self, position: u64, signature: &Signature) {
        let Some(start) = position.checked_sub(8 * signature.offset as u64) else { return };
        let is_part_of_earlier = self.sound.last().is_some_and(|file| position < file.end())
            || signature.format == Format::Zlib && position < self.damaged_end;
        if is_part_of_earlier || self.is_hopeless(start, signature.format) {
            return;
        }

        let (suspect, read) = parse(self.reading, start, signature.format);
        let is_sound = suspect.as_ref().is_some_and(|suspect| !suspect.is_damaged());
        if !is_sound && read > FREE_BYTES {
            let waste = self.waste.entry(signature.format).or_default();
            waste.bytes += read;
            waste.end = waste.end.max(start + 8 * read as u64);
            waste.heads.insert(self.reading.read(start, HEAD_BYTES));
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

    /// In a repeating area every suspect may parse on to the stream's end, which would take quadratic time. So after
    /// a while those that begin like an earlier failure are passed over, and after a long while all inside one are.
    fn is_hopeless(&mut self, start: u64, format: Format) -> bool {
        let Some(waste) = self.waste.get(&format).filter(|waste| start < waste.end) else { return false };
        let stream_bytes = self.reading.bytes_from(0);
        if waste.bytes > stream_bytes && waste.heads.contains(&self.reading.read(start, HEAD_BYTES)) {
            return true;
        }
        let is_spent = waste.bytes > 16 * stream_bytes.max(1 << 20);
        self.complete &= !is_spent;
        is_spent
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
    let doubt = match suspect.content {
        Content::File { format: Format::Mp3, .. } => DOUBT_OF_MP3,
        Content::File { damage: Some(_), .. } => DOUBT_OF_DAMAGE,
        _ => 0.0,
    };
    let needed = bar.needed(&suspect.layout, suspect.outer_start(), reading.bits()) + doubt;
    // A short zlib stream has only its two header bytes and its checksum to show.
    if suspect.evidence < needed && suspect.content == (Content::File { format: Format::Zlib, damage: None }) {
        let contents = formats::unpack(Format::Zlib, &reading.read(suspect.start, suspect.length), 1 << 16).members;
        suspect.evidence += contents.first().map_or(0.0, |member| writing::legibility(&member.bytes));
    }
    (suspect.evidence >= needed).then_some(suspect)
}
