//! The kinds of file that are recognised inside a stream, and parsed to their end.
//!
//! Each parser checks its cheapest fields first, and gives nothing unless structure beyond the magic holds.

mod bmp;
mod codec;
mod compressed;
mod elf;
mod evidence;
mod gif;
mod jpeg;
mod mp3;
mod mp4;
mod pdf;
mod pe;
mod png;
mod rar;
mod riff;
mod seven_zip;
mod signatures;
mod tape;
#[cfg(test)]
mod tests;
mod unpack;
mod zip;

pub(crate) use signatures::{SIGNATURES, Signature};
pub(crate) use tape::Tape;
pub(crate) use unpack::{Member, unpack};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Format {
    Png,
    Jpeg,
    Gif,
    Bmp,
    Pdf,
    Zip,
    Gzip,
    Zlib,
    Bzip2,
    Xz,
    SevenZip,
    Rar,
    Elf,
    Pe,
    Mp3,
    Mp4,
    Wav,
    Webp,
}

impl Format {
    pub fn name(self) -> &'static str {
        match self {
            Self::Png => "png",
            Self::Jpeg => "jpeg",
            Self::Gif => "gif",
            Self::Bmp => "bmp",
            Self::Pdf => "pdf",
            Self::Zip => "zip",
            Self::Gzip => "gzip",
            Self::Zlib => "zlib",
            Self::Bzip2 => "bzip2",
            Self::Xz => "xz",
            Self::SevenZip => "7z",
            Self::Rar => "rar",
            Self::Elf => "elf",
            Self::Pe => "pe",
            Self::Mp3 => "mp3",
            Self::Mp4 => "mp4",
            Self::Wav => "wav",
            Self::Webp => "webp",
        }
    }

    /// The usual ending of a file's name, without the dot.
    pub fn extension(self) -> &'static str {
        match self {
            Self::Jpeg => "jpg",
            Self::Gzip => "gz",
            Self::Bzip2 => "bz2",
            Self::Pe => "exe",
            _ => self.name(),
        }
    }
}

/// What a parser learnt about the file at the start of a tape.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Parsed {
    /// Exact for a sound file; for a damaged one, as far as it plausibly goes. Never more than the tape holds.
    pub length: usize,
    /// How unlikely the verified structure is by chance, in bits.
    pub evidence: f64,
    /// The first thing found wrong.
    pub damage: Option<String>,
}

const CUT_OFF: &str = "cut off";

impl Parsed {
    fn new(length: usize, evidence: f64) -> Self {
        Self { length, evidence, damage: None }
    }

    fn flaw(&mut self, reason: impl Into<String>) {
        self.damage.get_or_insert_with(|| reason.into());
    }

    /// Ends a file that broke off somewhere before `length`, leaving out the filler that followed it.
    fn broken_off(mut self, tape: &mut Tape, reason: &str) -> Self {
        self.length = evidence::without_filler(tape.up_to(0, self.length)).len();
        self.flaw(reason);
        self
    }
}

/// Parses the file of this format that starts the tape, if one does.
pub(crate) fn parse(format: Format, tape: &mut Tape) -> Option<Parsed> {
    let mut parsed = match format {
        Format::Png => png::parse(tape),
        Format::Jpeg => jpeg::parse(tape),
        Format::Gif => gif::parse(tape),
        Format::Bmp => bmp::parse(tape),
        Format::Pdf => pdf::parse(tape),
        Format::Zip => zip::parse(tape),
        Format::Gzip | Format::Zlib | Format::Bzip2 | Format::Xz => compressed::parse(format, tape),
        Format::SevenZip => seven_zip::parse(tape),
        Format::Rar => rar::parse(tape),
        Format::Elf => elf::parse(tape),
        Format::Pe => pe::parse(tape),
        Format::Mp3 => mp3::parse(tape),
        Format::Mp4 => mp4::parse(tape),
        Format::Wav => riff::parse_wav(tape),
        Format::Webp => riff::parse_webp(tape),
    }?;
    // Asking for the end shows in the tape's reach, and reads nothing if the tape is too short.
    if parsed.length > tape.len() && tape.get(parsed.length, 0).is_none() {
        parsed.length = tape.len();
        parsed.flaw(CUT_OFF);
    }
    Some(parsed)
}

/// The file that starts at byte 0, if any.
pub(crate) fn identify(bytes: &[u8]) -> Option<(Format, Parsed)> {
    identify_on(&mut Tape::of(bytes))
}

/// The file that starts the tape, if any. This also tries starts that are too weak to sweep for.
pub(crate) fn identify_on(tape: &mut Tape) -> Option<(Format, Parsed)> {
    let format = match tape.array::<9>(0)? {
        [0x89, b'P', b'N', b'G', ..] => Format::Png,
        [0xFF, 0xD8, 0xFF, ..] => Format::Jpeg,
        [b'G', b'I', b'F', ..] => Format::Gif,
        [b'B', b'M', ..] => Format::Bmp,
        [b'%', b'P', b'D', b'F', ..] => Format::Pdf,
        [b'P', b'K', ..] => Format::Zip,
        [0x1F, 0x8B, ..] => Format::Gzip,
        [b'B', b'Z', b'h', ..] => Format::Bzip2,
        [0xFD, b'7', b'z', ..] => Format::Xz,
        [b'7', b'z', ..] => Format::SevenZip,
        [b'R', b'a', b'r', ..] => Format::Rar,
        [0x7F, b'E', b'L', b'F', ..] => Format::Elf,
        [b'M', b'Z', ..] => Format::Pe,
        [b'I', b'D', b'3', ..] | [0xFF, 0xE0..=0xFD, ..] => Format::Mp3,
        [0, 0, _, _, b'f', b't', b'y', b'p', _] => Format::Mp4,
        [b'R', b'I', b'F', b'F', ..] if tape.has(8, b"WEBP") => Format::Webp,
        [b'R', b'I', b'F', b'F', ..] => Format::Wav,
        [method, flags, ..] if compressed::is_zlib_header(method, flags) => Format::Zlib,
        _ => return None,
    };
    Some((format, parse(format, tape)?))
}
