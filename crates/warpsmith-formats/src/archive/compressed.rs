//! zlib, gzip, bzip2, xz, zstd and LZMA: one compressed stream, or several in a row.

use std::io;

use ruzstd::decoding::StreamingDecoder;

use super::Unpacker;
use crate::bytes::tail;
use crate::codec::{self, Decoded, Output, Stop, Trust};
use crate::format::Opened;
use crate::{Blob, Class, DecodeError, Format, Member, Options, Parsed, Signature, Tape, evidence, limits, metadata};

/// A deflate stream between two bytes of header and an Adler-32.
pub static ZLIB: Format = Format {
    signatures: &[
        Signature::new(0, b"\x78\x01"),
        Signature::new(0, b"\x78\x5E"),
        Signature::new(0, b"\x78\x9C"),
        Signature::new(0, b"\x78\xDA"),
    ],
    measure: |tape| Codec::Zlib.measure(tape),
    ..Format::lazy("zlib", Class::Compressed, |file, options| Codec::Zlib.open("zlib", file, options))
};

pub(crate) static GZIP: Format = Format {
    extensions: &["gz", "tgz"],
    signatures: &[Signature::new(0, b"\x1F\x8B\x08\0").masked(0xFFFF_FFE0_0000_0000)],
    measure: |tape| Codec::Gzip.measure(tape),
    ..Format::lazy("gzip", Class::Compressed, |file, options| Codec::Gzip.open("gzip", file, options))
};

pub(crate) static BZIP2: Format = Format {
    extensions: &["bz2"],
    signatures: &[Signature::new(0, b"BZh91AY&").masked(0xFFFF_FFF0_FFFF_FFFF)],
    measure: |tape| Codec::Bzip2.measure(tape),
    ..Format::lazy("bzip2", Class::Compressed, |file, options| Codec::Bzip2.open("bzip2", file, options))
};

pub(crate) static XZ: Format = Format {
    signatures: &[Signature::new(0, b"\xFD7zXZ\0\0")],
    measure: |tape| Codec::Xz.measure(tape),
    ..Format::lazy("xz", Class::Compressed, |file, options| Codec::Xz.open("xz", file, options))
};

pub(crate) static ZSTD: Format = Format {
    extensions: &["zst"],
    signatures: &[Signature::new(0, ZSTD_MAGIC).rare()],
    measure: |tape| Codec::Zstd.measure(tape),
    ..Format::lazy("zstd", Class::Compressed, |file, options| Codec::Zstd.open("zstd", file, options))
};

/// It has neither magic nor checksum, so it is not looked for in streams.
pub(crate) static LZMA: Format =
    Format::lazy("lzma", Class::Compressed, |file, options| Codec::Lzma.open("lzma", file, options));

const XZ_FOOTER: usize = 12;
const ZSTD_MAGIC: &[u8] = b"\x28\xB5\x2F\xFD";

#[derive(Clone, Copy, PartialEq)]
enum Codec {
    Zlib,
    Gzip,
    Bzip2,
    Xz,
    Zstd,
    Lzma,
}

/// A stream, or a row of them, that is more than chance.
struct Stream {
    decoded: Decoded,
    evidence: f64,
}

impl Stream {
    fn parsed(&self, tape: &mut Tape) -> Option<Parsed> {
        let mut parsed = Parsed::new(self.decoded.end, self.evidence);
        match (self.decoded.stop, self.decoded.stop.damage()) {
            (Stop::CutOff | Stop::Broken, Some(reason)) => parsed = parsed.broken_off(tape, &reason),
            (_, damage) => parsed.damage = damage,
        }
        // An empty stream is mostly zeros, and hides nothing.
        (self.decoded.produced > 0 || self.decoded.stop != Stop::End).then_some(parsed)
    }
}

impl Codec {
    fn measure(self, tape: &mut Tape) -> Option<Parsed> {
        self.read(tape, &mut Output::discarding(tape.len()))?.parsed(tape)
    }

    fn open(self, name: &'static str, file: &Blob, options: &Options) -> Opened {
        let (tape, mut unpacker) = (&mut file.tape(), Unpacker::new(name, file.len(), options));
        let Some(stream) = self.read(tape, &mut unpacker.output) else { return Ok(None) };
        let Some(end) = stream.parsed(tape).and_then(|parsed| parsed.end_among(file.len())) else { return Ok(None) };
        unpacker.add_decoded(None, stream.decoded.stop);
        let (limit, members) = (unpacker.output.limit() as usize, &mut unpacker.contents.members);
        match (stream.decoded.stop, file.in_memory()) {
            // A stream that only repeats itself is a bomb and nothing else.
            (Stop::Bomb { limit }, _) if members.iter().all(|own| evidence::period(&own.to_vec()).is_some()) => {
                return Err(DecodeError::Bomb { limit });
            }
            (Stop::CutOff, Some(file)) => {
                let start = self.start_of_cut(file, limit);
                if start.len() > stream.decoded.produced {
                    *members = vec![Member::new(None, start)];
                }
            }
            _ => {}
        }
        if self == Self::Gzip {
            let header = flate2::bufread::GzDecoder::new(tape.up_to(0, 1 << 17)).header().cloned().unwrap_or_default();
            for (name, value) in [("FileName", header.filename()), ("Comment", header.comment())] {
                let value = metadata::text(value.unwrap_or_default());
                unpacker.contents.add_field(None, name, &value, name == "Comment");
            }
        }
        unpacker.finish_at(file, end)
    }

    /// These decoders hold back what they have until a chunk or a window is full, so a cut stream is first completed.
    fn start_of_cut(self, file: &[u8], limit: usize) -> Vec<u8> {
        match self {
            Self::Xz | Self::Lzma => {
                // What comes out the same whatever follows the cut does not depend on it.
                let [mut zeros, ones] = [0, 0xFF].map(|filler| {
                    let completed = io::Read::chain(file, io::Read::take(io::repeat(filler), 1 << 16));
                    match self {
                        Self::Xz => codec::read_up_to(lzma_rust2::XzReader::new(completed, true), limit),
                        _ => lzma_reader(completed).map_or(Vec::new(), |own| codec::read_up_to(own, limit)),
                    }
                });
                zeros.truncate(zeros.iter().zip(ones).take_while(|(zero, one)| *zero == one).count());
                zeros
            }
            Self::Zstd => {
                /// An empty last block, and room for a checksum.
                const END: [u8; 7] = [1, 0, 0, 0, 0, 0, 0];
                let completed = io::Read::chain(&file[..whole_zstd_blocks(file).unwrap_or(0)], &END[..]);
                let decoder = StreamingDecoder::new_with_max_window_size(completed, codec::ZSTD_WINDOW);
                decoder.map_or(Vec::new(), |decoder| codec::read_up_to(decoder, limit))
            }
            Self::Zlib | Self::Gzip | Self::Bzip2 => Vec::new(),
        }
    }

    /// Decodes all the streams of the file that starts the tape.
    fn read(self, tape: &mut Tape, output: &mut Output) -> Option<Stream> {
        let member = match self {
            Self::Zlib => return zlib(tape, output),
            Self::Lzma => return lzma(tape, output),
            Self::Gzip => gzip,
            Self::Bzip2 => bzip2,
            Self::Xz => xz,
            Self::Zstd => zstd,
        };
        let mut whole = member(tape, 0, output)?;
        while whole.decoded.stop == Stop::End {
            let start = whole.decoded.end + if self == Self::Xz { xz_padding(tape, whole.decoded.end) } else { 0 };
            let Some(next) = member(tape, start, output) else { break };
            whole.decoded = Decoded { produced: whole.decoded.produced + next.decoded.produced, ..next.decoded };
            whole.evidence += next.evidence;
        }
        Some(whole)
    }
}

/// What the zlib stream that starts `bytes` holds, as far as it decodes and up to `limit` bytes.
pub fn inflate_zlib(bytes: &[u8], limit: usize) -> Vec<u8> {
    codec::inflate_up_to(tail(bytes, 2), 0, limit).0
}

/// Whether no zlib stream starts with these bytes, as far as their first `limit` bytes of output show.
pub fn breaks_as_zlib(bytes: &[u8], limit: usize) -> bool {
    codec::inflate_up_to(tail(bytes, 2), 0, limit).1.stop == Stop::Broken
}

/// The kind of a deflate stream's first block.
#[derive(Clone, Copy, PartialEq)]
enum Opening {
    Stored,
    Fixed,
    Dynamic,
}

impl Opening {
    fn at(tape: &mut Tape, start: usize) -> Option<Self> {
        match tape.byte(start)? >> 1 & 3 {
            0 => (tape.le::<2>(start + 1)? ^ tape.le::<2>(start + 3)? == 0xFFFF).then_some(Self::Stored),
            1 => Some(Self::Fixed),
            2 => Some(Self::Dynamic),
            _ => None,
        }
    }

    /// The evidence in the block's header, once the decoder has got past it.
    fn evidence(self, tape: &mut Tape, start: usize, decoded: &Decoded) -> f64 {
        /// About one in 2^29 random dynamic headers describes complete codes; smooth bits do so more often.
        const DYNAMIC_BITS: f64 = 24.0;
        const LEAST_OUTPUT: usize = 16;
        if decoded.produced < LEAST_OUTPUT || evidence::period(tape.up_to(start + 4, 32)).is_some() {
            return 0.0;
        }
        match self {
            Self::Stored => evidence::of_bytes(tape.up_to(start + 3, 2)),
            Self::Fixed => 0.0,
            Self::Dynamic => (evidence::of_bytes(tape.up_to(start, 16)) / 4.0).min(DYNAMIC_BITS),
        }
    }
}

/// A little for each doubling of the data decoded, so that the reading that gets furthest ranks first.
fn progress(start: usize, decoded: &Decoded) -> f64 {
    ((decoded.end - start).max(1) as f64).log2()
}

/// Deflate with a window of at most 32 KiB, no preset dictionary, and the right check bits.
pub(crate) fn is_zlib_header(method: u8, flags: u8) -> bool {
    method & 0x8F == 8 && flags & 0x20 == 0 && u16::from_be_bytes([method, flags]).is_multiple_of(31)
}

fn zlib(tape: &mut Tape, output: &mut Output) -> Option<Stream> {
    /// What a header is worth at most, as several are looked for.
    const HEADER_BITS: f64 = 14.0;
    /// What a dynamic block's header must be worth to stand in for the checksum.
    const CONVINCING_BITS: f64 = 16.0;

    let header = tape.array(0).filter(|&[method, flags]| is_zlib_header(method, flags))?;
    let data = header.len();
    // A flat colour such as FE FF 01 00 reads as one stored block after another.
    if tape.array::<8>(data).is_some_and(|bytes| bytes[..4] == bytes[4..]) {
        return None;
    }
    let opening = Opening::at(tape, data)?;
    let trust = if opening == Opening::Fixed { Trust::Doubtful } else { Trust::Vouched };
    let mut adler = simd_adler32::Adler32::new();
    let mut decoded = codec::inflate(tape, data..usize::MAX, trust, output, |bytes| adler.write(bytes));
    let opening_bits = opening.evidence(tape, data, &decoded);
    let mut evidence = evidence::of_bytes(&header).min(HEADER_BITS) + opening_bits;
    if decoded.stop == Stop::End {
        match tape.be::<4>(decoded.end) {
            Some(stated) if stated == adler.finish() as usize => evidence += evidence::of_value(stated),
            Some(_) => decoded.stop = Stop::WrongChecksum,
            None => decoded.stop = Stop::CutOff,
        }
        decoded.end += 4;
    }
    if decoded.stop == Stop::End || (opening == Opening::Dynamic && opening_bits >= CONVINCING_BITS) {
        evidence += progress(data, &decoded);
    } else if !decoded.stop.is_bomb() {
        return None;
    }
    Some(Stream { decoded, evidence })
}

/// The position after a gzip member's header.
fn gzip_header_end(tape: &mut Tape, start: usize) -> Option<usize> {
    const HEADER_CRC: u8 = 2;
    const EXTRA: u8 = 4;
    const NAME: u8 = 8;
    const COMMENT: u8 = 16;
    const LONGEST_TEXT: usize = 4096;

    let [0x1F, 0x8B, 8, flags @ 0..32, ..] = tape.array::<10>(start)? else { return None };
    let mut at = start + 10;
    if flags & EXTRA != 0 {
        // A chance length would send the parser far ahead.
        let length = tape.le::<2>(at).filter(|&length| length < 256 || has_usual_gzip_fields(tape, start))?;
        at += 2 + length;
    }
    for _ in [NAME, COMMENT].into_iter().filter(|text| flags & text != 0) {
        at = tape.find(at..at + LONGEST_TEXT, &[0])? + 1;
    }
    if flags & HEADER_CRC != 0 {
        (tape.le::<2>(at)? == tape.crc32(start, at - start)? & 0xFFFF).then_some(())?;
        at += 2;
    }
    Some(at)
}

/// Whether the header names a defined compression level and operating system.
fn has_usual_gzip_fields(tape: &mut Tape, start: usize) -> bool {
    matches!(tape.array(start + 8), Some([0 | 2 | 4, 0..=19 | 255]))
}

fn gzip(tape: &mut Tape, start: usize, output: &mut Output) -> Option<Stream> {
    const MAGIC_BITS: f64 = 24.0;
    /// Varied bits seldom decode as fixed codes for this many bytes.
    const GOOD_WAY: usize = 128;
    const CONVINCING_BITS: f64 = 12.0;

    let data = gzip_header_end(tape, start)?;
    let opening = Opening::at(tape, data)?;
    let trust = if opening == Opening::Fixed { Trust::Doubtful } else { Trust::Vouched };
    let mut crc = crc32fast::Hasher::new();
    let mut decoded = codec::inflate(tape, data..usize::MAX, trust, output, |bytes| crc.update(bytes));
    let mut structure = opening.evidence(tape, data, &decoded);
    if opening == Opening::Fixed && decoded.end - data >= GOOD_WAY && evidence::is_varied(tape.up_to(data, GOOD_WAY)) {
        structure += CONVINCING_BITS;
    }
    let mut convincing = structure >= CONVINCING_BITS && has_usual_gzip_fields(tape, start);
    if decoded.stop == Stop::End {
        let trailer = [(decoded.end, crc.finalize() as usize), (decoded.end + 4, decoded.produced as u32 as usize)];
        for (at, expected) in trailer {
            match tape.le::<4>(at) {
                Some(stated) if stated == expected => {
                    structure += evidence::of_value(stated);
                    convincing |= evidence::period(tape.up_to(at.saturating_sub(8), 16)).is_none() && stated > 8;
                }
                Some(_) => decoded.stop = Stop::WrongChecksum,
                None => decoded.stop = Stop::CutOff,
            }
        }
        decoded.end += 8;
    }
    if decoded.stop == Stop::End || convincing {
        structure += progress(data, &decoded);
    } else if !decoded.stop.is_bomb() {
        return None;
    }
    Some(Stream { decoded, evidence: MAGIC_BITS + structure })
}

fn bzip2(tape: &mut Tape, start: usize, output: &mut Output) -> Option<Stream> {
    const BLOCK_MAGIC: &[u8] = b"1AY&SY";
    const END_MAGIC: &[u8] = b"\x17\x72\x45\x38\x50\x90";
    const MAGIC_BITS: f64 = 72.0;
    /// Chance bits fail in the first block's tables, before this many bytes.
    const GOOD_WAY: usize = 64;

    let [b'B', b'Z', b'h', b'1'..=b'9'] = tape.array(start)? else { return None };
    (tape.has(start + 4, BLOCK_MAGIC) || tape.has(start + 4, END_MAGIC)).then_some(())?;
    let decoded = codec::bunzip2(tape, start, output);
    let checksums = match decoded.stop {
        Stop::End => 8.0 * END_MAGIC.len() as f64 + evidence::of_bytes(tape.up_to(start + 10, 4)),
        _ if decoded.produced > 0 => 0.0,
        _ if decoded.end - start >= GOOD_WAY && evidence::period(tape.up_to(start + 10, GOOD_WAY)).is_none() => 0.0,
        _ => return None,
    };
    Some(Stream { evidence: MAGIC_BITS + checksums + progress(start, &decoded), decoded })
}

fn xz(tape: &mut Tape, start: usize, output: &mut Output) -> Option<Stream> {
    const MAGIC: &[u8] = b"\xFD7zXZ\0";
    /// The CRCs of the first block's header, the index and the footer. The data's own check is optional.
    const CHECKSUM_BITS: f64 = 96.0;

    (tape.has(start, MAGIC) && tape.crc32(start + 6, 2)? == tape.le::<4>(start + 8)?).then_some(())?;
    // The stream header has only a few forms, so it is no more than magic until a block header or the index follows.
    let block = start + 12;
    let size = 4 * usize::from(tape.byte(block)?).max(1);
    (tape.crc32(block, size)? == tape.le::<4>(block + size)?).then_some(())?;
    let mut decoded = codec::unxz(tape, start, output);
    if decoded.stop == Stop::Broken {
        decoded.end = xz_footer_end(tape, decoded.end - XZ_FOOTER).unwrap_or(decoded.end);
    }
    let checksums = if decoded.stop == Stop::End { CHECKSUM_BITS } else { 24.0 };
    Some(Stream {
        evidence: evidence::of_bytes(tape.up_to(start, 12)) + checksums + progress(start, &decoded),
        decoded,
    })
}

/// The position after the first footer from `from` on, which still ends a stream whose data is broken.
fn xz_footer_end(tape: &mut Tape, from: usize) -> Option<usize> {
    const FURTHEST: usize = 1 << 20;
    let mut at = from + XZ_FOOTER - 2;
    loop {
        at = tape.find(at..from + FURTHEST, b"YZ")? + 2;
        // A footer that the decoder had reached is itself what is broken.
        let footer = at - XZ_FOOTER;
        if tape.crc32(footer + 4, 6) == tape.le::<4>(footer) || footer < from + XZ_FOOTER {
            return Some(at);
        }
    }
}

/// The zeros, in fours, that may stand between two xz streams.
fn xz_padding(tape: &mut Tape, start: usize) -> usize {
    const LONGEST: usize = 4096;
    (0..LONGEST).step_by(4).find(|&gone| !tape.has(start + gone, &[0; 4])).unwrap_or(0)
}

fn zstd(tape: &mut Tape, mut start: usize, output: &mut Output) -> Option<Stream> {
    const MAGIC_BITS: f64 = 28.0;
    /// A chance frame is often one raw or repeated block, which any bytes make.
    const LEAST_RATIO: f64 = 1.05;

    // A frame of this kind holds an index or the like, and decoders skip it.
    if let [0x50..=0x5F, 0x2A, 0x4D, 0x18] = tape.array(start)? {
        start += 8 + tape.le::<4>(start + 4)?;
    }
    tape.has(start, ZSTD_MAGIC).then_some(())?;
    let (decoded, has_checksum) = codec::unzstd(tape, start, output)?;
    let packed = decoded.end - start;
    let is_compressed = decoded.produced as f64 > LEAST_RATIO * packed as f64
        && packed > if decoded.stop == Stop::End { 16 } else { 32 }
        && evidence::is_varied(tape.up_to(start, 32));
    let structure = match decoded.stop {
        Stop::End if has_checksum => 24.0 + evidence::of_bytes(tape.up_to(decoded.end - 4, 4)),
        Stop::Bomb { .. } => 0.0,
        _ if is_compressed => 24.0,
        // Nothing but the file's end vouches for it.
        Stop::End | Stop::CutOff if decoded.end == tape.len() => return Some(Stream { evidence: MAGIC_BITS, decoded }),
        _ => return None,
    };
    Some(Stream { evidence: MAGIC_BITS + structure + progress(start, &decoded), decoded })
}

/// The header of `xz --format=lzma` and of 7-Zip: any properties, a round dictionary, and a size or none.
fn lzma(tape: &mut Tape, output: &mut Output) -> Option<Stream> {
    const USUAL: u8 = 0x5D;
    let [properties @ ..225, 0, _, _, _, _, _, _, _, _, 0 | 0xFF, 0 | 0xFF, 0 | 0xFF, 0] = tape.array(0)? else {
        return None;
    };
    tape.le::<4>(1).filter(|size| {
        (1..=2).contains(&size.count_ones()) && *size >= 1 << 12 || properties == USUAL && size % (1 << 16) == 0
    })?;
    let length = tape.len();
    let decoder = lzma_reader(tape.cursor(0))?;
    let mut decoded = codec::drain(decoder, |decoder| decoder.inner().position(), 0..length, output, |_| {});
    // The decoder reads ahead, so where the stream ends is not known.
    decoded.end = length;
    // Zeros decode under any properties.
    let is_likely = properties == USUAL || evidence::is_varied(tape.up_to(13, 32)) && decoded.produced >= length / 2;
    let is_believed = is_likely
        && (decoded.stop == Stop::End || decoded.stop.is_bomb() || decoded.stop == Stop::CutOff && length > 64);
    is_believed.then_some(Stream { decoded, evidence: 0.0 })
}

fn lzma_reader<R: io::Read>(stream: R) -> Option<lzma_rust2::LzmaReader<R>> {
    lzma_rust2::LzmaReader::new_mem_limit(stream, (limits::DECODER_BYTES >> 10) as u32, None).ok()
}

/// The position after the last whole block of a frame that is cut off (RFC 8878, section 3.1.1).
fn whole_zstd_blocks(file: &[u8]) -> Option<usize> {
    const REPEATS_ONE_BYTE: usize = 1;
    let descriptor = usize::from(*file.get(4)?);
    let is_one_segment = descriptor >> 5 & 1;
    let mut end = 6 - is_one_segment + [0, 1, 2, 4][descriptor & 3] + [is_one_segment, 2, 4, 8][descriptor >> 6];
    while let Some(header) = Tape::of(file).le::<3>(end) {
        let next = end + 3 + if header >> 1 & 3 == REPEATS_ONE_BYTE { 1 } else { header >> 3 };
        if next > file.len() {
            break;
        }
        end = next;
    }
    (end <= file.len()).then_some(end)
}
