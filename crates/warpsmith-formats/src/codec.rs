//! Runs the decompressors over a tape, and stops them at a compression bomb.

use std::io::Read;
use std::ops::Range;

use flate2::{Decompress, FlushDecompress, Status};
use ruzstd::decoding::StreamingDecoder;

use crate::blob::{Spool, is_blank};
use crate::format::CUT_OFF;
use crate::tape::Cursor;
use crate::{Blob, DecodeError, Gap, Tape, Unpacked, evidence, limits};

const LARGEST_STEP: usize = 1 << 16;

/// The largest window that the `zstd` command takes without being told to.
pub(crate) const ZSTD_WINDOW: u64 = 128 << 20;

/// Why a decompressor stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stop {
    End,
    CutOff,
    Broken,
    WrongChecksum,
    Bomb { limit: u64 },
}

impl Stop {
    pub fn damage(self) -> Option<String> {
        match self {
            Self::End => None,
            Self::CutOff => Some(CUT_OFF.into()),
            Self::Broken => Some("broken compressed data".into()),
            Self::WrongChecksum => Some("wrong checksum".into()),
            Self::Bomb { limit } => Some(DecodeError::Bomb { limit }.to_string()),
        }
    }

    pub fn is_bomb(self) -> bool {
        matches!(self, Self::Bomb { .. })
    }
}

/// How far a decompressor came.
pub(crate) struct Decoded {
    /// The position on the tape after the last byte consumed.
    pub end: usize,
    pub produced: usize,
    pub stop: Stop,
}

/// So many zeros weigh as much as one other byte. Sparse files are ordinary, and cost little to keep and to search.
pub(crate) const ZEROS_A_BYTE: u64 = 8;

/// Weighs what all the streams of one file expand to, and keeps as much of it as there is room for.
pub(crate) struct Output {
    file_length: u64,
    packed: u64,
    /// Of the streams that were kept, of those that were not, and of the present one.
    kept_weight: u64,
    wasted_weight: u64,
    weight: u64,
    budget: u64,
    /// There is none if the bytes are only counted.
    spool: Option<Spool>,
    failure: Option<String>,
    /// Where the file states how much there should be, this takes the place of the ratio that marks a bomb.
    stated_limit: Option<u64>,
}

impl Output {
    pub fn keeping(file_length: usize, budget: u64) -> Self {
        Self { budget, spool: Some(Spool::new(limits::IN_MEMORY, 0)), ..Self::discarding(file_length) }
    }

    /// With a limit in place of the ratio that marks a bomb.
    pub fn limited_to(self, limit: u64) -> Self {
        Self { stated_limit: Some(limit), ..self }
    }

    pub fn discarding(file_length: usize) -> Self {
        Self {
            file_length: file_length as u64,
            packed: 0,
            kept_weight: 0,
            wasted_weight: 0,
            weight: 0,
            budget: u64::MAX,
            spool: None,
            failure: None,
            stated_limit: None,
        }
    }

    /// Takes `bytes`, which came from `packed` more bytes of the file.
    pub fn push(&mut self, packed: usize, bytes: &[u8]) -> Result<(), Stop> {
        /// How much may be read twice, as overlapping entries of an archive make happen.
        const OVERLAP: u64 = 16 << 20;
        self.packed += packed as u64;
        if self.packed > self.file_length + OVERLAP {
            return Err(Stop::Bomb { limit: OVERLAP });
        }
        let is_light = self.stated_limit.is_none() && bytes.len() >= 4096 && is_blank(bytes);
        self.weight += bytes.len() as u64 / if is_light { ZEROS_A_BYTE } else { 1 };
        if self.kept_weight + self.weight > self.budget {
            self.failure.get_or_insert_with(|| format!("left out: past the budget of {} bytes", self.budget));
        }
        if let Some(Err(error)) = self.spool.as_mut().filter(|_| self.failure.is_none()).map(|own| own.push(bytes)) {
            self.failure = Some(format!("left out: a temporary file cannot be written: {error}"));
        }
        if self.kept_weight + self.weight > self.limit() { Err(Stop::Bomb { limit: self.limit() }) } else { Ok(()) }
    }

    /// Counts bytes that are kept elsewhere.
    pub fn charge(&mut self, weight: u64) -> Result<(), Stop> {
        self.kept_weight += weight;
        let limit = self.limit().min(self.budget);
        if self.kept_weight > limit { Err(Stop::Bomb { limit }) } else { Ok(()) }
    }

    /// How much more may be kept.
    pub fn room(&self) -> u64 {
        self.limit().min(self.budget).saturating_sub(self.kept_weight)
    }

    /// The most that the bytes read so far may expand to.
    pub fn limit(&self) -> u64 {
        self.stated_limit.unwrap_or_else(|| limits::unpacked_bytes(self.packed.min(self.file_length)))
    }

    /// Whether so many streams were too large that no more are worth decoding.
    pub fn is_spent(&self) -> bool {
        self.wasted_weight > 3 * self.limit()
    }

    /// All that was pushed since the last call, for a stream that ended with `stop`.
    pub fn finish(&mut self, stop: Stop) -> Unpacked {
        /// So much of a bomb is searched, in case it is a large file with something at its start.
        const HEAD: usize = 1 << 20;
        let taken = self.spool.as_mut().map_or_else(|| Ok(Blob::default()), Spool::take);
        let failure = self.failure.take().or_else(|| taken.as_ref().err().map(|error| format!("left out: {error}")));
        let (bytes, weight) = (taken.unwrap_or_default(), std::mem::take(&mut self.weight));
        *if failure.is_some() || stop.is_bomb() { &mut self.wasted_weight } else { &mut self.kept_weight } += weight;
        let (bytes, warning, gap) = match (stop, failure) {
            // The members of a tar archive before the one that is too large are whole.
            (Stop::Bomb { .. }, _) if bytes.slice(257..262).head(5) == b"ustar" => {
                (bytes, None, stop.damage().map(Gap::left_out))
            }
            (Stop::Bomb { .. }, _) => (bytes.head(HEAD).into(), None, stop.damage().map(Gap::left_out)),
            (_, Some(failure)) => (Blob::default(), None, Some(Gap::left_out(failure))),
            (Stop::End | Stop::WrongChecksum, None) => (bytes, stop.damage(), None),
            (Stop::CutOff | Stop::Broken, None) => (bytes, None, stop.damage().map(Gap::lost)),
        };
        Unpacked { bytes, weight, warning, gap }
    }
}

/// Whether anything but the deflate data itself speaks for a candidate.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Trust {
    Vouched,
    /// Flat and repeating bits decode as fixed codes without end, so an early run of them counts as broken.
    Doubtful,
}

/// Decodes the raw deflate stream that starts `input`, showing each piece of the result to `checksum`.
pub(crate) fn inflate(
    tape: &mut Tape,
    input: Range<usize>,
    trust: Trust,
    output: &mut Output,
    mut checksum: impl FnMut(&[u8]),
) -> Decoded {
    /// Chance data that does not repeat is broken long before this many bytes.
    const DOUBT_ENDS: usize = 2048;
    const SAMPLE: usize = 256;
    /// A real run of one byte is a row of longest matches of 13 bits each, which repeats every 13 bytes.
    const RUN_PERIOD: usize = 13;
    const RUN_RATIO: usize = 100;

    let mut decoder = Decompress::new(false);
    let mut buffer = Vec::new();
    let (mut end, mut produced) = (input.start, 0);
    let stop = loop {
        let gone = end - input.start;
        let doubtful = trust == Trust::Doubtful && gone < DOUBT_ENDS;
        let ahead = gone.clamp(32, if doubtful { SAMPLE } else { LARGEST_STEP });
        buffer.resize(produced.clamp(512, LARGEST_STEP), 0);
        let packed = tape.up_to(end, ahead.min(input.end - end));
        let status = decoder.decompress(packed, &mut buffer, FlushDecompress::None);
        let (read, written) = (decoder.total_in() as usize - gone, decoder.total_out() as usize - produced);
        end += read;
        produced += written;
        checksum(&buffer[..written]);
        match (output.push(read, &buffer[..written]), status) {
            (Err(bomb), _) => break bomb,
            (_, Err(_)) => break Stop::Broken,
            (_, Ok(Status::StreamEnd)) => break Stop::End,
            _ if read + written == 0 => break Stop::CutOff,
            _ => {}
        }
        if doubtful
            && gone >= SAMPLE
            && let Some(period) = evidence::period(tape.up_to(end - SAMPLE, SAMPLE))
            && (period != RUN_PERIOD || written < RUN_RATIO * read)
        {
            break Stop::Broken;
        }
    };
    Decoded { end, produced, stop }
}

/// The first `limit` bytes of the raw deflate stream in `packed`, and how far it came. `expected` is only a hint for
/// the allocation.
pub(crate) fn inflate_up_to(packed: &[u8], expected: usize, limit: usize) -> (Vec<u8>, Decoded) {
    /// Deflate cannot expand a byte to more than this many.
    const RATIO: usize = 1032;
    let mut bytes = Vec::with_capacity(expected.min(packed.len().saturating_mul(RATIO)));
    let mut output = Output::discarding(packed.len()).limited_to(limit as u64);
    let keep = |piece: &[u8]| bytes.extend_from_slice(piece);
    let decoded = inflate(&mut Tape::of(packed), 0..packed.len(), Trust::Vouched, &mut output, keep);
    bytes.truncate(limit);
    (bytes, decoded)
}

/// Up to `limit` bytes of what a library's decoder gives before it ends or fails.
pub(crate) fn read_up_to(decoder: impl Read, limit: usize) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut output = Output::discarding(0).limited_to(limit as u64);
    drain(decoder, |_| 0, 0..usize::MAX, &mut output, |piece| bytes.extend_from_slice(piece));
    bytes.truncate(limit);
    bytes
}

/// Decodes one bzip2 stream.
pub(crate) fn bunzip2(tape: &mut Tape, start: usize, output: &mut Output) -> Decoded {
    let length = tape.len();
    let decoder = bzip2::bufread::BzDecoder::new(tape.cursor(start));
    drain(decoder, |decoder| decoder.get_ref().position(), start..length, output, |_| {})
}

/// Decodes one xz stream. The decoder's dictionary grows with its output, whatever size the header asks for, so the
/// limit on the output caps it too.
pub(crate) fn unxz(tape: &mut Tape, start: usize, output: &mut Output) -> Decoded {
    let length = tape.len();
    let decoder = lzma_rust2::XzReader::new(tape.cursor(start), false);
    drain(decoder, |decoder| decoder.inner().position(), start..length, output, |_| {})
}

/// Decodes one zstd frame, and says whether it has a checksum.
pub(crate) fn unzstd(tape: &mut Tape, start: usize, output: &mut Output) -> Option<(Decoded, bool)> {
    let length = tape.len();
    let mut decoder = StreamingDecoder::new_with_max_window_size(tape.cursor(start), ZSTD_WINDOW).ok()?;
    let position = |decoder: &&mut StreamingDecoder<Cursor, _>| decoder.get_ref().position();
    let mut decoded = drain(&mut decoder, position, start..length, output, |_| {});
    let stated = decoder.decoder.get_checksum_from_data();
    if decoded.stop == Stop::End && stated.is_some() && stated != decoder.decoder.get_calculated_checksum() {
        decoded.stop = Stop::WrongChecksum;
    }
    Some((decoded, stated.is_some()))
}

/// Reads a library's decoder to its end. `position` tells how far into `input` it has come.
pub(crate) fn drain<D: Read>(
    mut decoder: D,
    position: impl Fn(&D) -> usize,
    input: Range<usize>,
    output: &mut Output,
    mut checksum: impl FnMut(&[u8]),
) -> Decoded {
    let mut buffer = Vec::new();
    let (mut end, mut produced) = (input.start, 0);
    let stop = loop {
        // Small first steps, because what a failing call had decoded is lost.
        buffer.resize((produced / 4).clamp(64, LARGEST_STEP), 0);
        let result = decoder.read(&mut buffer);
        let read = position(&decoder) - end;
        end += read;
        match result {
            Ok(0) => break Stop::End,
            Ok(written) => {
                produced += written;
                checksum(&buffer[..written]);
                if let Err(bomb) = output.push(read, &buffer[..written]) {
                    break bomb;
                }
            }
            Err(_) if end == input.end => break Stop::CutOff,
            Err(_) => break Stop::Broken,
        }
    };
    Decoded { end, produced, stop }
}
