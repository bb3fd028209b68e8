//! The rarer compressors: lzip, LZ4, compress, Brotli and PPMd.

use std::io::Read;

use super::{Unpacker, lzc};
use crate::codec::{self, Decoded, Output, Stop};
use crate::format::Opened;
use crate::{Blob, Class, Format, Options, Parsed, Signature, Tape, limits};

pub(crate) static LZIP: Format = Format {
    extensions: &["lz"],
    signatures: &[Signature::new(0, b"LZIP\x01").rare()],
    measure: |tape| measure(lzip, tape),
    ..Format::lazy("lzip", Class::Compressed, |file, options| open("lzip", lzip, file, options))
};

pub(crate) static LZ4: Format = Format {
    signatures: &[Signature::new(0, LZ4_MAGIC).rare()],
    measure: |tape| measure(lz4, tape),
    ..Format::lazy("lz4", Class::Compressed, |file, options| open("lz4", lz4, file, options))
};

/// It has no end but the file's, so it is not looked for in streams.
pub(crate) static COMPRESS: Format = Format {
    extensions: &["Z"],
    ..Format::lazy("compress", Class::Compressed, |file, options| open("compress", compress, file, options))
};

/// It has no magic, so only a file that decodes to its very end is taken for one.
pub(crate) static BROTLI: Format = Format {
    extensions: &["br"],
    ..Format::lazy("brotli", Class::Compressed, |file, options| open("brotli", brotli, file, options))
};

/// The file of Dmitry Shkarin's own program, in the variants H and I.
pub(crate) static PPMD: Format = Format {
    extensions: &["pmd"],
    ..Format::lazy("ppmd", Class::Compressed, |file, options| open("ppmd", ppmd, file, options))
};

const LZ4_MAGIC: &[u8] = b"\x04\x22\x4D\x18";
const LZ4_LEGACY_MAGIC: &[u8] = b"\x02\x21\x4C\x18";

/// Decodes the stream at a position, if one of its kind starts there.
type Stream = fn(&mut Tape, usize, &mut Output) -> Option<Decoded>;

/// Decodes all the streams that follow each other from the tape's start.
fn read(stream: Stream, tape: &mut Tape, output: &mut Output) -> Option<Decoded> {
    let mut whole = stream(tape, 0, output)?;
    while whole.stop == Stop::End
        && whole.end < tape.len()
        && let Some(next) = stream(tape, whole.end, output)
    {
        whole = Decoded { produced: whole.produced + next.produced, ..next };
    }
    Some(whole).filter(|whole| whole.produced > 0 || whole.stop == Stop::End)
}

fn measure(stream: Stream, tape: &mut Tape) -> Option<Parsed> {
    let Decoded { end, stop, produced } = read(stream, tape, &mut Output::discarding(tape.len()))?;
    // Any bytes decode a little way, and flat ones decode for ever.
    let is_convincing = stop == Stop::End || end >= 256 && crate::evidence::is_varied(tape.up_to(end - 128, 128));
    let evidence = if is_convincing { 64.0 } else { 24.0 };
    (produced > 0).then(|| Parsed { damage: stop.damage(), ..Parsed::new(end, evidence) })
}

fn open(name: &'static str, stream: Stream, file: &Blob, options: &Options) -> Opened {
    let mut unpacker = Unpacker::new(name, file.len(), options);
    let Some(Decoded { end, stop, .. }) = read(stream, &mut file.tape(), &mut unpacker.output) else { return Ok(None) };
    unpacker.add_decoded(None, stop);
    if stop != Stop::End {
        unpacker.add_remains("[not decoded]", file.slice(end..usize::MAX));
    }
    unpacker.finish_at(file, if stop == Stop::End { end } else { file.len() })
}

/// A member is a header, an LZMA stream with an end mark, a checksum and two sizes.
fn lzip(tape: &mut Tape, start: usize, output: &mut Output) -> Option<Decoded> {
    let [b'L', b'Z', b'I', b'P', 1, size @ 12..=255] = tape.array(start)? else { return None };
    let (length, mut crc) = (tape.len(), crc32fast::Hasher::new());
    let dictionary = Some(1u32 << (size & 31)).filter(|&size| u64::from(size) <= limits::DECODER_BYTES)?;
    let decoder = lzma_rust2::LzmaReader::new(tape.cursor(start + 6), u64::MAX, 3, 0, 2, dictionary, None).ok()?;
    let mut decoded = codec::drain(decoder, |own| own.inner().position(), start..length, output, |own| crc.update(own));
    if decoded.stop == Stop::End {
        // The decoder reads ahead, so the end is found by what the trailer must say.
        let trailer = [&crc.finalize().to_le_bytes()[..], &(decoded.produced as u64).to_le_bytes()].concat();
        match tape.find(start.max(decoded.end.saturating_sub(1 << 17))..decoded.end + 32, &trailer) {
            Some(at) => decoded.end = length.min(at + 20),
            None => decoded.stop = Stop::WrongChecksum,
        }
    }
    Some(decoded)
}

fn lz4(tape: &mut Tape, mut start: usize, output: &mut Output) -> Option<Decoded> {
    // A frame of this kind holds an index or the like, and decoders skip it.
    if let [0x50..=0x5F, 0x2A, 0x4D, 0x18] = tape.array(start)? {
        start += 8 + tape.le::<4>(start + 4)?;
    }
    (tape.has(start, LZ4_MAGIC) || tape.has(start, LZ4_LEGACY_MAGIC)).then_some(())?;
    let (length, decoder) = (tape.len(), lz4_flex::frame::FrameDecoder::new(tape.cursor(start)));
    Some(codec::drain(decoder, |decoder| decoder.get_ref().position(), start..length, output, |_| {}))
}

fn compress(tape: &mut Tape, start: usize, output: &mut Output) -> Option<Decoded> {
    let [0x1F, 0x9D, flags @ (9..=16 | 0x89..=0x90)] = tape.array(start)? else { return None };
    let (length, decoder) = (tape.len(), lzc::Decoder::new(tape.cursor(start + 3), flags));
    Some(codec::drain(decoder, |decoder| decoder.input.position(), start..length, output, |_| {}))
}

fn brotli(tape: &mut Tape, start: usize, output: &mut Output) -> Option<Decoded> {
    /// Other bytes are not decoded this far.
    const BELIEVED: usize = 1 << 16;
    const WINDOW_OF_256_KIB: u8 = 0b0011;
    let (length, first) = (tape.len(), tape.byte(start)?);
    // Any bytes may ask for a window of 16 MiB, and the start of a stream reads the same with a small one.
    let narrowed = [if first & 1 == 1 && first & 0b1110 != 0 { first & 0xF0 | WINDOW_OF_256_KIB } else { first }];
    let mut trial = brotli_decompressor::Decompressor::new(narrowed.chain(tape.cursor(start + 1)), 1 << 10);
    trial.set_parameter(brotli_decompressor::BrotliDecoderParameter::BROTLI_DECODER_PARAM_LARGE_WINDOW, 0);
    std::io::copy(&mut trial.take(BELIEVED as u64), &mut std::io::sink()).ok()?;
    // The start of another format may pass that trial.
    (!crate::other::has_magic(tape.up_to(start, 1 << 10))).then_some(())?;
    let mut decoder = brotli_decompressor::Decompressor::new(tape.cursor(start), 1 << 10);
    let decoded = codec::drain(&mut decoder, |own| own.get_ref().position(), start..length, output, |_| {});
    // Reading on fails if any bytes follow the stream.
    let is_whole = decoded.stop == Stop::End && decoded.end == length && decoder.read(&mut [0]).is_ok();
    (is_whole && decoded.produced >= 16 && length >= 12 || decoded.stop.is_bomb() && decoded.end > BELIEVED)
        .then_some(decoded)
}

fn ppmd(tape: &mut Tape, start: usize, output: &mut Output) -> Option<Decoded> {
    tape.has(start, b"\x8F\xAF\xAC\x84").then_some(())?;
    let (settings, name) = (tape.le::<2>(start + 8)? as u32, tape.le::<2>(start + 10)?);
    let (order, memory, length) = ((settings & 15) + 1, ((settings >> 4 & 0xFF) + 1) << 20, tape.len());
    let data = tape.cursor(start + 16 + (name & 0x1FF));
    Some(match settings >> 12 {
        7 => {
            let decoder = ppmd_rust::Ppmd7aDecoder::new(data, order, memory).ok()?;
            codec::drain(decoder, |own| own.get_ref().position(), start..length, output, |_| {})
        }
        8 => {
            let decoder = ppmd_rust::Ppmd8Decoder::new(data, order, memory, (name as u16 >> 14).into()).ok()?;
            codec::drain(decoder, |own| own.get_ref().position(), start..length, output, |_| {})
        }
        _ => return None,
    })
}
