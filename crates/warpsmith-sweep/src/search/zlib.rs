//! Rules out false zlib streams by a few of their bytes. Samples can pass for one over a long way, which is costly to read.

use warpsmith_formats::{ZLIB, breaks_as_zlib, inflate_zlib};

use crate::layout::{Layout, Reading};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Outlook {
    Open,
    Hopeless,
    /// It does not end within the stream.
    RunsOff,
    /// It has just so many bytes, if it is one.
    Spans(usize),
}

pub(super) fn outlook(reading: &Reading, start: u64) -> Outlook {
    match array(reading, start + 16).map(|[header]| header >> 1 & 3) {
        Some(0) => of_stored_blocks(reading, start),
        Some(1) if reading.layout != Layout::plain() && is_mere_samples(reading, start) => Outlook::Hopeless,
        _ => Outlook::Open,
    }
}

fn array<const N: usize>(reading: &Reading, start: u64) -> Option<[u8; N]> {
    let mut bytes = [0; N];
    (reading.bytes_from(start) >= N).then(|| reading.fill(start, &mut bytes)).map(|()| bytes)
}

/// Such a stream counts only with its checksum, so every header on the way there must be sound.
fn of_stored_blocks(reading: &Reading, start: u64) -> Outlook {
    const ADLER_MODULUS: u16 = 65521;
    /// Past these the parser takes over, since it knows when to give up.
    const MOST_BLOCKS: usize = 64;
    let mut position = start + 16;
    for _ in 0..MOST_BLOCKS {
        let Some([header, a, b, c, d]) = array(reading, position) else { return Outlook::RunsOff };
        match header >> 1 & 3 {
            0 if [a, b] == [!c, !d] => position += 8 * (5 + u64::from(u16::from_le_bytes([a, b]))),
            1 | 2 if is_hopeless_later(reading, position) => return Outlook::Hopeless,
            1 | 2 => break,
            _ => return Outlook::Hopeless,
        }
        if header & 1 == 1 {
            let Some([a, b, c, d]) = array(reading, position) else { return Outlook::RunsOff };
            let highest = u16::from_be_bytes([a, b]).max(u16::from_be_bytes([c, d]));
            let length = (position - start) as usize / 8 + 4;
            return if (1..ADLER_MODULUS).contains(&highest) { Outlook::Spans(length) } else { Outlook::Hopeless };
        }
    }
    Outlook::Open
}

const SAMPLE_BYTES: usize = 2048;

fn is_mere_samples(reading: &Reading, start: u64) -> bool {
    if reading.bytes_from(start) <= SAMPLE_BYTES {
        return false;
    }
    let mut tape = reading.short_tape(start, SAMPLE_BYTES);
    let parsed = ZLIB.measure(&mut tape);
    if parsed.is_some() || tape.reach() <= SAMPLE_BYTES {
        return parsed.is_none();
    }
    is_too_plain(tape.up_to(0, SAMPLE_BYTES), 0)
}

/// Whether a later block is broken, or is mere samples. It is decoded after a window of zeros.
fn is_hopeless_later(reading: &Reading, start: u64) -> bool {
    const WINDOW: usize = 1 << 15;
    let sample = reading.read(start, SAMPLE_BYTES);
    let stream = [&[0x78, 0x01, 0, 0, 0x80, 0xFF, 0x7F][..], &[0; WINDOW], &sample].concat();
    let produced_by = |length: usize| inflate_zlib(&stream[..length], WINDOW + MOST_PRODUCED).len();
    let goes_on = || produced_by(stream.len()) > produced_by(stream.len() - SAMPLE_BYTES / 16);
    breaks_as_zlib(&stream, WINDOW + MOST_PRODUCED)
        || sample.len() == SAMPLE_BYTES && sample[0] >> 1 & 3 == 1 && goes_on() && is_too_plain(&stream, WINDOW)
}

/// More than this comes of a sample only by a row of long matches.
const MOST_PRODUCED: usize = 16 * SAMPLE_BYTES;

/// Samples that stay in a narrow range decode as the fixed code without end. A compressor's output is more varied than
/// they are. `stream` ends with the sample, and produces `before` bytes up to there.
fn is_too_plain(stream: &[u8], before: usize) -> bool {
    let mut shares = [0.0f64; 256];
    stream[stream.len() - SAMPLE_BYTES..]
        .iter()
        .for_each(|&byte| shares[usize::from(byte)] += 1.0 / SAMPLE_BYTES as f64);
    let entropy: f64 = shares.iter().filter(|&&share| share > 0.0).map(|share| -share * share.log2()).sum();
    let produced = inflate_zlib(stream, before + MOST_PRODUCED).len() - before;
    // What a compressor cannot shorten at all is close to random.
    let least_entropy = if produced < SAMPLE_BYTES * 11 / 10 { 7.0 } else { 6.3 };
    entropy < least_entropy && produced < MOST_PRODUCED
}

#[cfg(test)]
mod tests {
    use warpsmith_tests::payloads::{noise, sentence, zlib};

    use super::*;
    use crate::layout::Source;

    fn outlook_of(bytes: &[u8]) -> Outlook {
        let inverted: Vec<u8> = bytes.iter().map(|byte| !byte).collect();
        outlook(&Reading::new(&Source::of_bytes(&inverted), Layout { inverted: true, ..Layout::plain() }).unwrap(), 0)
    }

    #[test]
    fn real_streams_stay_open() {
        let runs = (0..3000).flat_map(|run| vec![7 * u8::from(run % 3 == 0); 300 + run]).collect();
        for contents in [sentence(200_000, 1), noise(200_000, 1), runs, sentence(9, 2)] {
            for level in [0, 1, 6] {
                let stream = zlib(&contents, level);
                let outlook = outlook_of(&[&stream[..], &[0x73; 3000]].concat());
                assert!([Outlook::Open, Outlook::Spans(stream.len())].contains(&outlook), "level {level}: {outlook:?}");
            }
        }
    }

    #[test]
    fn flat_and_narrow_samples_are_ruled_out() {
        let stored = |filling, count| [&[0x78, 1, 0, 0, 0x10, 0xFF, 0xEF][..], &vec![filling; count]].concat();
        assert_eq!([stored(0, 9000), stored(255, 9000)].map(|bytes| outlook_of(&bytes)), [Outlook::Hopeless; 2]);
        assert_eq!(outlook_of(&stored(0, 4000)), Outlook::RunsOff);
        let bad_code = [stored(1, 4096), vec![0x04], vec![0xFF; 99]].concat();
        assert_eq!(outlook_of(&bad_code), Outlook::Hopeless);
        // Each of these bytes ends one literal and starts the next.
        let narrow = noise(9000, 1).into_iter().map(|byte| 0x73 | byte & 0x88);
        for before in [vec![0x78, 0x9C], stored(1, 4096)] {
            assert_eq!(outlook_of(&before.into_iter().chain(narrow.clone()).collect::<Vec<_>>()), Outlook::Hopeless);
        }
        // A short last block may stand before such samples.
        let ending = [stored(1, 4096), vec![0x03, 0x00], narrow.collect()].concat();
        assert_eq!(outlook_of(&ending), Outlook::Open);
    }
}
