//! Standard MIDI files: their texts, and the notes of each track as numbers.

use std::ops::Range;

use crate::bytes::{clip, tail};
use crate::format::Opened;
use crate::{Class, Contents, Format, Items, Options, Parsed, Role, Signature, Tape, metadata};

pub(crate) static MIDI: Format = Format {
    extensions: &["mid", "midi"],
    signatures: &[Signature::new(0, HEADER).rare()],
    measure: |tape| tracks(tape).last().map(|last| Parsed::new(last.end, 80.0)),
    ..Format::new("midi", Class::Document, open)
};

const HEADER: &[u8] = b"MThd\0\0\0\x06";
const MOST_TRACKS: usize = 1 << 16;
const META: u8 = 0xFF;

fn tracks(tape: &mut Tape) -> Vec<Range<usize>> {
    let after = |last: &Range<usize>| {
        (tape.has(0, HEADER) && tape.has(last.end, b"MTrk")).then_some(())?;
        Some(last.end + 8..last.end + 8 + tape.be::<4>(last.end + 4)?)
    };
    std::iter::successors(Some(0..14), after).skip(1).take(MOST_TRACKS).collect()
}

fn number(rest: &mut &[u8]) -> Option<usize> {
    let length = 1 + rest.iter().take(4).position(|&byte| byte < 0x80)?;
    Some(rest.split_off(..length)?.iter().fold(0, |own, byte| own << 7 | usize::from(byte & 0x7F)))
}

/// Each event's time, its status, the type of a meta event, and its data.
fn events(mut rest: &[u8]) -> impl Iterator<Item = (i64, u8, u8, &[u8])> {
    let (mut time, mut running) = (0, 0x90);
    std::iter::from_fn(move || {
        time += number(&mut rest)? as i64;
        // A status that is the same as the last may be left out.
        let status = if *rest.first()? >= 0x80 { *rest.split_off_first()? } else { running };
        let kind = if status == META { *rest.split_off_first()? } else { 0 };
        let length = match status {
            0xF0.. => number(&mut rest)?,
            0xC0..0xE0 => 1,
            _ => 2,
        };
        running = if status < 0xF0 { status } else { running };
        Some((time, status, kind, rest.split_off(..length)?))
    })
}

const ROWS: [&str; 6] = ["pitches", "velocities", "waits", "controls", "programs", "bends"];

fn open(file: &[u8], _: &Options) -> Opened {
    const LYRIC: u8 = 5;
    let tracks = tracks(&mut Tape::of(file));
    let Some(end) = tracks.last().map(|last| last.end) else { return Ok(None) };
    let (mut contents, mut all) = (Contents::opaque("midi", end), Vec::new());
    for (number, track) in (1..).zip(tracks) {
        let (mut rows, mut lyrics, mut last_note) = (ROWS.map(|_| Vec::new()), Vec::new(), 0);
        let (mut notes, mut sounding) = (Vec::<[i64; 3]>::new(), [None; 256]);
        for (time, status, kind, data) in events(clip(file, track.start, track.len())) {
            if let (0x8 | 0x9, &[key, velocity]) = (status >> 4, data) {
                let started = (status >> 4 == 0x9 && velocity > 0).then_some(notes.len());
                if let Some(ended) = std::mem::replace(&mut sounding[usize::from(key)], started) {
                    notes[ended][1] = time;
                }
                notes.extend(started.map(|_| [time, time, key.into()]));
            }
            match (status >> 4, kind, data) {
                (0x9, _, &[key, velocity @ 1..=127]) => {
                    let values = [key.into(), velocity.into(), time - std::mem::replace(&mut last_note, time)];
                    rows.iter_mut().zip(values).for_each(|(row, value)| row.push(value));
                    all.push((time, values[0]));
                }
                (0xB, _, &[_, value]) => rows[3].push(value.into()),
                (0xC, _, &[program]) => rows[4].push(program.into()),
                (0xE, _, &[low, high]) => rows[5].push((i64::from(high) << 7 | i64::from(low)) - 0x2000),
                (_, LYRIC, _) => lyrics.extend(data),
                (_, 1..=7, _) => {
                    let name =
                        ["Text", "Copyright", "TrackName", "Instrument", "", "Marker", "Cue"][usize::from(kind) - 1];
                    contents.add_field(None, name, &metadata::text(data), true);
                }
                _ => {}
            }
        }
        contents.add(format!("lyrics{number}"), "in the lyrics", metadata::text(&lyrics).as_bytes(), Role::Text);
        contents.add_channel(|| format!("piano roll of track {number}"), Items::Notes(notes));
        for (name, row) in ROWS.into_iter().zip(rows) {
            contents.add_channel(|| format!("{name} of track {number}"), Items::Numbers(row));
        }
    }
    if !all.is_sorted_by_key(|(time, _)| *time) {
        all.sort_by_key(|(time, _)| *time);
        contents.add_channel(
            || "pitches of all tracks".into(),
            Items::Numbers(all.into_iter().map(|(_, key)| key).collect()),
        );
    }
    contents.add_trailer("after the last track", tail(file, end));
    Ok(Some(contents))
}
