//! Turns the chunks that hold no samples into regions.

use super::chunks::IHDR_BYTES;
use super::zlib::Streams;
use crate::bytes::tail;
use crate::contents::name_part;
use crate::{Contents, Role, metadata};

const LONGEST_KEYWORD: usize = 79;

pub(super) fn add(number: usize, kind: &[u8; 4], data: &[u8], streams: &mut Streams, contents: &mut Contents) {
    let (name, shown) = (format!("chunk{number}-{}", name_part(kind)), kind.escape_ascii());
    if let Some(longest) = longest(kind) {
        let place = format!("in the {shown} chunk, past the {longest} bytes it may hold");
        return contents.add_stray(name, &place, tail(data, longest));
    }
    let Some(Keyed { keyword, labels, value, compressed }) = Keyed::parse(kind, data) else {
        let region = contents.add(name, format!("in the {shown} chunk"), data, role(kind));
        if kind.eq_ignore_ascii_case(b"eXIf") {
            metadata::exif::read(data, region, contents);
        }
        return;
    };
    let (is_profile, is_xmp) = (keyword.starts_with(b"Raw profile type"), keyword == b"XML:com.adobe.xmp");
    let role = if is_profile || is_xmp { Role::MetadataWithFiles } else { Role::Metadata };
    // No ordinary keyword has a brace, and every flag does.
    if labels.contains(&b'{') {
        contents.add(format!("{name}-keyword"), format!("in the keyword of a {shown} chunk"), labels, role);
    }
    let place = format!("in the {shown} chunk \"{}\"", keyword.escape_ascii());
    let value = if compressed { &streams.inflate(value, 0, &name, contents) } else { value };
    let region = contents.add(name, place, value, role);
    if is_xmp {
        metadata::xml::read(value, region, contents);
    } else if is_profile {
        read_profile(value, region, contents);
    } else if kind != b"iCCP" {
        let keyword = metadata::text(keyword);
        let is_by_program = ["Software", "Creation Time", "date:", "exif:", "Thumb::", "icc:", "xmp:", "png:"];
        let is_written = !is_by_program.iter().any(|start| keyword.starts_with(start));
        contents.add_field(region, keyword, &metadata::text(value), is_written);
    }
}

/// ImageMagick writes a line with the profile's type, a line with its length, and then lines of hex.
fn read_profile(text: &[u8], region: Option<usize>, contents: &mut Contents) {
    let mut lines = text.trim_ascii_start().splitn(3, |&byte| byte == b'\n');
    let kind = lines.next().unwrap_or_default().trim_ascii().to_ascii_lowercase();
    let digits: Vec<u8> = lines.skip(1).flatten().copied().filter(u8::is_ascii_hexdigit).collect();
    let profile = data_encoding::HEXLOWER_PERMISSIVE.decode(&digits).unwrap_or_default();
    match &kind[..] {
        b"exif" | b"app1" | b"generic profile" => metadata::exif::read(&profile, region, contents),
        b"xmp" => metadata::xml::read(&profile, region, contents),
        b"iptc" | b"8bim" => metadata::iptc::read_resources(&profile, region, contents),
        _ => {}
    }
}

/// The most bytes that a chunk of a few fixed fields may have.
fn longest(kind: &[u8; 4]) -> Option<usize> {
    Some(match kind {
        b"IEND" => 0,
        b"sRGB" | b"sTER" => 1,
        b"gAMA" | b"sBIT" | b"cICP" | b"gIFg" | b"CgBI" => 4,
        b"bKGD" => 6,
        b"tIME" => 7,
        b"acTL" | b"cLLI" | b"cLLi" => 8,
        b"pHYs" | b"oFFs" => 9,
        b"IHDR" => IHDR_BYTES,
        b"mDCV" | b"mDCv" => 24,
        b"fcTL" => 26,
        b"cHRM" => 32,
        _ => return None,
    })
}

fn role(kind: &[u8; 4]) -> Role {
    match kind {
        // The standard and its registered extensions.
        b"PLTE" | b"tRNS" | b"hIST" | b"sPLT" | b"pCAL" | b"sCAL" | b"gIFx" | b"gIFt" | b"dSIG" | b"tEXt" => {
            Role::Metadata
        }
        // Apple, Android, ImageMagick, Microsoft Office and GLDPNG.
        b"iDOT" | b"npTc" | b"npLb" | b"npOl" | b"vpAg" | b"caNv" | b"orNT" | b"cmOD" | b"cpIp" | b"tpNG" | b"tpNg" => {
            Role::Metadata
        }
        // EXIF under its present and earlier names, content credentials, gain maps, and Office's embedded GIF.
        b"eXIf" | b"exIf" | b"zxIf" | b"caBX" | b"gmAP" | b"gdAT" | b"msOG" | b"meTa" => Role::MetadataWithFiles,
        // Fireworks keeps its whole document.
        b"mkBF" | b"mkTS" | b"mkBT" | b"mkBS" | b"prVW" => Role::MetadataWithFiles,
        _ => Role::Unknown,
    }
}

/// A text or profile chunk.
struct Keyed<'a> {
    keyword: &'a [u8],
    /// All that precedes the value: the keyword, and for iTXt its language and translation.
    labels: &'a [u8],
    value: &'a [u8],
    compressed: bool,
}

impl<'a> Keyed<'a> {
    fn parse(kind: &[u8; 4], data: &'a [u8]) -> Option<Self> {
        let after_nul = |bytes: &'a [u8]| Some(&bytes[memchr::memchr(0, bytes)? + 1..]);
        let keyword = &data[..memchr::memchr(0, data).filter(|&length| length <= LONGEST_KEYWORD)?];
        let (value, compressed) = match (kind, after_nul(data)?) {
            (b"tEXt", value) => (value, false),
            (b"zTXt" | b"iCCP", [_method, value @ ..]) => (value, true),
            (b"iTXt", [flag, _method, rest @ ..]) => (after_nul(after_nul(rest)?)?, *flag != 0),
            _ => return None,
        };
        Some(Self { keyword, labels: &data[..data.len() - value.len()], value, compressed })
    }
}
