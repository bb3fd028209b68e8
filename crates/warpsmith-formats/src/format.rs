//! What a format consists of, and the list of all formats.

use std::fmt;

use crate::archive::{ar, cab, compressed, cpio, git, packers, rar, seven_zip, tar, zip};
use crate::database::sqlite;
use crate::disk::{exfat, ext, fat, iso, ntfs, partitions, squashfs};
use crate::document::{compound, mail, pdf, rtf, text};
use crate::film::{avi, matroska, mp4};
use crate::picture::{bmp, gif, ico, jpeg, jpeg_2000, jpeg_xl, pcx, png, pnm, psd, qoi, tga, tiff, webp};
use crate::program::{elf, pe, woff};
use crate::sound::{aiff, au, flac, midi, mp3, ogg, wav};
use crate::{Blob, Body, Contents, DecodeError, Signature, Tape, capture, evidence, other};

/// Every format, in the order in which a file is offered to them. Those with little or no magic come last.
pub static FORMATS: &[&Format] = &[
    &jpeg::JPEG,
    &gif::GIF,
    &bmp::BMP,
    &tiff::TIFF,
    &webp::WEBP,
    &wav::WAV,
    &pnm::PNM,
    &png::PNG,
    &qoi::QOI,
    &aiff::AIFF,
    &au::AU,
    &flac::FLAC,
    &ogg::OGG,
    &tar::TAR,
    &pdf::PDF,
    &compound::COMPOUND,
    &rtf::RTF,
    &zip::ZIP,
    &compressed::GZIP,
    &compressed::BZIP2,
    &compressed::XZ,
    &compressed::ZSTD,
    &seven_zip::SEVEN_ZIP,
    &rar::RAR,
    &ar::AR,
    &elf::ELF,
    &pe::PE,
    &woff::WOFF,
    &mp4::MP4,
    &matroska::MATROSKA,
    &avi::AVI,
    &jpeg_xl::JPEG_XL,
    &jpeg_2000::JPEG_2000,
    &psd::PSD,
    &midi::MIDI,
    &capture::PCAP,
    &capture::PCAPNG,
    &capture::BTSNOOP,
    &sqlite::SQLITE,
    &sqlite::WAL,
    &git::PACK,
    &git::OBJECT,
    &cab::CAB,
    &cpio::CPIO,
    &packers::LZIP,
    &packers::LZ4,
    &packers::PPMD,
    &packers::COMPRESS,
    &squashfs::SQUASHFS,
    &iso::ISO,
    &ntfs::NTFS,
    &exfat::EXFAT,
    &fat::FAT,
    &ext::EXT,
    &partitions::GPT,
    &partitions::MBR,
    &mp3::MP3,
    &compressed::ZLIB,
    &compressed::LZMA,
    &ico::ICO,
    &pcx::PCX,
    &tga::TGA,
    &mail::MAIL,
    &text::TEXT,
    &packers::BROTLI,
    &other::OTHER,
];

/// One format: how it is recognised, measured, opened and repaired.
pub struct Format {
    /// In lower case, such as `png`.
    pub name: &'static str,
    /// What such files hold.
    pub class: Class,
    /// The endings of a file's name that stand for it, without the dot and with the usual one first. If there are none,
    /// its name serves.
    pub(crate) extensions: &'static [&'static str],
    /// What shows that such a file starts somewhere in a stream.
    pub signatures: &'static [Signature],
    /// Checks the cheapest fields first, and gives nothing unless structure beyond the magic holds.
    pub(crate) measure: fn(&mut Tape) -> Option<Parsed>,
    pub(crate) open: Open,
    /// Gives nothing for a file that is sound, or is of another format.
    pub(crate) repair: fn(&[u8]) -> Option<Repaired>,
}

/// What the files of a format hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names say it all")]
pub enum Class {
    Picture,
    Sound,
    /// Pictures, sound or both.
    Film,
    /// Named members, as disks and captures have too.
    Archive,
    /// One stream.
    Compressed,
    Document,
    Program,
    Text,
    Other,
}

/// How a format's parser takes a file.
pub(crate) enum Open {
    /// All of it in memory.
    Whole(fn(&[u8], &Options) -> Opened),
    /// As far as it needs.
    Lazily(fn(&Blob, &Options) -> Opened),
}

/// `None` means that the file is of another format.
pub(crate) type Opened = Result<Option<Contents>, DecodeError>;

/// How a file is to be opened.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// How many bytes its members may have together.
    pub budget: u64,
    /// Whether its channels are wanted, which take time to gather.
    pub wants_channels: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { budget: crate::limits::UNPACKED_BYTES, wants_channels: true }
    }
}

impl Format {
    /// A format that is not looked for inside other bytes, and not repaired.
    pub(crate) const fn new(name: &'static str, class: Class, open: fn(&[u8], &Options) -> Opened) -> Self {
        let open = Open::Whole(open);
        Self { name, class, extensions: &[], signatures: &[], measure: |_| None, open, repair: |_| None }
    }

    /// The same, for a parser that leaves the members where they lie.
    pub(crate) const fn lazy(name: &'static str, class: Class, open: fn(&Blob, &Options) -> Opened) -> Self {
        Self { open: Open::Lazily(open), ..Self::new(name, class, |_, _| Ok(None)) }
    }

    /// The format of ours that has this name.
    pub fn named(name: &str) -> Option<&'static Self> {
        FORMATS.iter().copied().find(|format| format.name == name)
    }

    /// The format of ours that a file with this extension is expected to be in.
    pub fn for_extension(extension: &str) -> Option<&'static Self> {
        let is_it = |own: &str| own.eq_ignore_ascii_case(extension);
        // Many programs use these for files of their own.
        let is_telling =
            !["a", "au", "bin", "br", "eml", "img", "iso", "lzma", "msg", "pack", "wal", "z"].into_iter().any(is_it);
        let fits = |format: &&Self| is_it(format.extension()) || format.extensions.iter().copied().any(is_it);
        FORMATS.iter().copied().find(fits).filter(|format| is_telling && format.class != Class::Program)
    }

    /// The usual ending of a file's name, without the dot.
    pub fn extension(&self) -> &'static str {
        self.extensions.first().copied().unwrap_or(self.name)
    }

    /// `head` is the start of a file that does not lie in memory.
    pub(crate) fn open(&self, file: &Blob, head: &[u8], options: &Options) -> Opened {
        match (&self.open, file.in_memory()) {
            (Open::Lazily(open), _) => open(file, options),
            (Open::Whole(open), Some(bytes)) => open(bytes, options),
            // A parser tells its own files by their start, even if it finds them cut off.
            (Open::Whole(open), None) => match (open(head, options), self.class) {
                (Ok(None), _) => Ok(None),
                (Ok(Some(Contents { format, gaps, .. })), Class::Text | Class::Other) => {
                    Ok(Some(Contents { gaps, body: Body::Large, ..Contents::new(format) }))
                }
                _ if file.fits_in_memory() => open(&file.read()?, options),
                _ => {
                    let mut contents = Contents { body: Body::Large, ..Contents::new(self.name) };
                    contents
                        .leave_out(format!("the {} file is too large to open; only its bytes are searched", self.name));
                    Ok(Some(contents))
                }
            },
        }
    }

    /// Measures the file of this format that starts the tape, if one does.
    pub fn measure(&self, tape: &mut Tape) -> Option<Parsed> {
        let mut parsed = (self.measure)(tape)?;
        // Asking for the end shows in the tape's reach, and reads nothing if the tape is too short.
        if parsed.length > tape.len() && tape.get(parsed.length, 0).is_none() {
            parsed.length = tape.len();
            parsed.flaw(CUT_OFF);
        }
        Some(parsed)
    }
}

impl PartialEq for Format {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl fmt::Debug for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

/// What a parser learnt about the file at the start of a tape.
#[derive(Clone, Debug, PartialEq)]
pub struct Parsed {
    /// Exact for a sound file; for a damaged one, as far as it plausibly goes. Never more than the tape holds.
    pub length: usize,
    /// How unlikely the verified structure is by chance, in bits.
    pub evidence: f64,
    /// The first thing found wrong.
    pub damage: Option<String>,
}

pub(crate) const CUT_OFF: &str = "cut off";

impl Parsed {
    pub(crate) fn new(length: usize, evidence: f64) -> Self {
        Self { length, evidence, damage: None }
    }

    pub(crate) fn flaw(&mut self, reason: impl Into<String>) {
        self.damage.get_or_insert_with(|| reason.into());
    }

    /// Ends a file that broke off somewhere before `length`, leaving out the flat stretch that followed it.
    pub(crate) fn broken_off(mut self, tape: &mut Tape, reason: &str) -> Self {
        self.length = evidence::without_flat_end(tape.up_to(0, self.length)).len();
        self.flaw(reason);
        self
    }

    /// Where the file ends, if it is what all `length` bytes should be taken for. A small file before a long tail is
    /// rather a payload in raw bytes.
    pub(crate) fn end_among(&self, length: usize) -> Option<usize> {
        match self.damage {
            Some(_) => Some(length),
            None => (2 * self.length >= length).then_some(self.length.min(length)),
        }
    }
}

/// A corrupt file, made whole.
#[derive(Debug)]
pub struct Repaired {
    /// The file as a viewer accepts it.
    pub bytes: Vec<u8>,
    /// What was changed, such as `the signature`.
    pub changes: Vec<String>,
}

impl Repaired {
    /// Starts from a copy of the file, with nothing changed.
    pub(crate) fn of(file: &[u8]) -> Self {
        Self { bytes: file.to_vec(), changes: Vec::new() }
    }

    /// Starts from the file with `magic` in place of its first `replaced` bytes.
    pub(crate) fn with_magic(file: &[u8], replaced: usize, magic: &[u8]) -> Self {
        let changes = if file[..replaced] == *magic { Vec::new() } else { vec!["the signature".to_owned()] };
        Self { bytes: [magic, &file[replaced..]].concat(), changes }
    }

    /// Puts `right` at `at`, and names the change if it is one.
    pub(crate) fn set(&mut self, at: usize, right: &[u8], what: impl Into<String>) {
        let Some(place) = self.bytes.get_mut(at..at + right.len()).filter(|place| *place != right) else { return };
        place.copy_from_slice(right);
        let what = what.into();
        if self.changes.len() < 16 && !self.changes.contains(&what) {
            self.changes.push(what);
        }
    }

    pub(crate) fn if_changed(self) -> Option<Self> {
        (!self.changes.is_empty()).then_some(self)
    }
}

/// The file that starts at byte 0, if any.
pub fn identify(bytes: &[u8]) -> Option<(&'static Format, Parsed)> {
    identify_on(&mut Tape::of(bytes))
}

/// The file that starts the tape, if any. This also tries starts that are too weak to sweep for.
pub fn identify_on(tape: &mut Tape) -> Option<(&'static Format, Parsed)> {
    tape.get(0, 9)?;
    FORMATS.iter().find_map(|&format| Some((format, format.measure(tape)?)))
}

/// Takes a file apart, telling its type by content. `None` means that it is of no known type.
///
/// # Errors
/// If it is over a limit, or too damaged to give anything.
pub fn open(file: &Blob, options: &Options) -> Result<Option<Contents>, DecodeError> {
    let head = if file.in_memory().is_some() { Vec::new() } else { file.slice(0..1 << 20).read()?.into_owned() };
    open_by(file, &head, options)
}

/// As [`open`], where a file that is not in memory is told by `head`, which is its start.
///
/// # Errors
/// As for [`open`].
pub fn open_by(file: &Blob, head: &[u8], options: &Options) -> Result<Option<Contents>, DecodeError> {
    let opened = FORMATS.iter().find_map(|format| Some((format.class, format.open(file, head, options).transpose()?)));
    let Some((class, contents)) = opened else { return Ok(None) };
    let mut contents = contents?;
    contents.join_pieces();
    // Whatever a parser has forgotten to say, a picture that gave no samples was not examined.
    let has_samples = !contents.surfaces.is_empty() || contents.coefficients.is_some() || !contents.members.is_empty();
    if class == Class::Picture && !has_samples && contents.gaps.is_empty() {
        contents.lose(format!("no samples of the {} picture are read", contents.format));
    }
    Ok(Some(contents))
}

/// Whether a file that begins with these 40 bytes or more may be of a known format. It costs next to nothing.
pub fn may_begin_file(head: &[u8]) -> bool {
    const UNSIGNED: [&[u8]; 6] = [b"II*\0", b"MM\0*", b"fLaC", b"qoif", b".snd", b"\xFF\xD8\xFF"];
    UNSIGNED.iter().any(|magic| head.starts_with(magic))
        || FORMATS.iter().flat_map(|format| format.signatures).any(|signature| signature.matches(head))
}

/// The name of the format that a file with these first bytes is likely to be in, or `data`.
pub fn guess_format(head: &[u8]) -> &'static str {
    let signed = FORMATS.iter().find(|format| format.signatures.iter().any(|signature| signature.matches(head)));
    if crate::is_text(head) && !head.starts_with(b"%PDF") {
        "text"
    } else {
        signed.map_or("data", |format| format.name)
    }
}

/// Repairs a file whose magic, names or sizes were corrupted. Gives nothing unless the result is a sound file.
pub fn repair(file: &[u8]) -> Option<(&'static Format, Repaired, Parsed)> {
    /// A repair has choices, so its result must show more structure than they could have put there.
    const LEAST_EVIDENCE: f64 = 56.0;
    if let Some(bytes) = narrowed(file)
        && let Some((format, parsed)) = identify(&bytes).filter(|(_, parsed)| parsed.evidence >= LEAST_EVIDENCE)
    {
        return Some((format, Repaired { bytes, changes: vec!["a conversion from Latin-1 to UTF-8".into()] }, parsed));
    }
    let checked = |format: &'static Format, repaired: Repaired| {
        let parsed = format.measure(&mut Tape::of(&repaired.bytes))?;
        (parsed.evidence >= LEAST_EVIDENCE && decodes(format, &repaired.bytes)).then_some((format, repaired, parsed))
    };
    // What the signature itself is worth was put there.
    let is_whole = |(_, repaired, parsed): &(_, Repaired, Parsed)| {
        parsed.damage.is_none() && parsed.length == repaired.bytes.len() && parsed.evidence >= LEAST_EVIDENCE + 16.0
    };
    FORMATS.iter().find_map(|&format| checked(format, (format.repair)(file)?)).or_else(|| {
        identify(file).is_none().then_some(())?;
        FORMATS
            .iter()
            .find_map(|&format| with_first_bytes(format, file).filter_map(|own| checked(format, own)).find(is_whole))
    })
}

/// The file with the first byte or two of a signature put back, where the rest of that stands at its start.
fn with_first_bytes<'a>(format: &'static Format, file: &'a [u8]) -> impl Iterator<Item = Repaired> + 'a {
    let ways = format
        .signatures
        .iter()
        .filter(|own| own.offset == 0)
        .flat_map(|own| [(1, 0), (1, 1), (2, 0), (2, 2)].map(|way| (own, way)));
    ways.filter_map(move |(own, (lost, replaced))| {
        let head = [&own.bytes[..lost], file.get(replaced..replaced + 8)?].concat();
        let left: u32 = own.mask[lost..].iter().map(|mask| mask.count_ones()).sum();
        (left >= 8 && own.matches(&head)).then(|| Repaired::with_magic(file, replaced, &own.bytes[..lost]))
    })
}

/// A repair writes the checksums that it is then measured by, so a picture must also give pixels.
fn decodes(format: &Format, file: &[u8]) -> bool {
    let has_pixels = |contents: Contents| !contents.surfaces.is_empty() || contents.coefficients.is_some();
    format.class != Class::Picture
        || crate::open(&file.to_vec().into(), &Options::default()).is_ok_and(|own| own.is_some_and(has_pixels))
}

/// The bytes that a file had before it was taken for Latin-1 text and saved as UTF-8.
fn narrowed(file: &[u8]) -> Option<Vec<u8>> {
    str::from_utf8(file).ok().filter(|text| !text.is_ascii())?.chars().map(|letter| letter.try_into().ok()).collect()
}
