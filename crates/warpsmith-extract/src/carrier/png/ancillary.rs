//! Turns the chunks that hold no samples into regions.

use super::chunks::{Chunk, IHDR_BYTES};
use super::zlib::Streams;
use crate::carrier::bytes::tail;
use crate::carrier::collect::name_part;
use crate::carrier::{Carrier, Role};

const LONGEST_KEYWORD: usize = 79;

pub(super) fn add(number: usize, chunk: &Chunk, streams: &mut Streams, carrier: &mut Carrier) {
    let name = format!("chunk{number}-{}", name_part(&chunk.kind));
    let kind = chunk.kind.escape_ascii();
    if let Some(longest) = longest(&chunk.kind) {
        let place = format!("in the {kind} chunk, past the {longest} bytes it may hold");
        return carrier.add_stray(name, &place, tail(chunk.data, longest));
    }
    let Some(Keyed { keyword, labels, value, compressed }) = Keyed::parse(chunk) else {
        return carrier.add(name, format!("in the {kind} chunk"), chunk.data, role(&chunk.kind));
    };
    let embeds_files = keyword.starts_with(b"Raw profile type") || keyword == b"XML:com.adobe.xmp";
    let role = if embeds_files { Role::MetadataWithFiles } else { Role::Metadata };
    // No ordinary keyword has a brace, and every flag does.
    if labels.contains(&b'{') {
        carrier.add(format!("{name}-keyword"), format!("in the keyword of a {kind} chunk"), labels, role);
    }
    let place = format!("in the {kind} chunk \"{}\"", keyword.escape_ascii());
    if compressed {
        let value = streams.inflate(&[value], 0, &name, carrier);
        carrier.add(name, place, &value, role);
    } else {
        carrier.add(name, place, value, role);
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
    fn parse(chunk: &Chunk<'a>) -> Option<Self> {
        let after_nul = |bytes: &'a [u8]| Some(&bytes[memchr::memchr(0, bytes)? + 1..]);
        let keyword = &chunk.data[..memchr::memchr(0, chunk.data).filter(|&length| length <= LONGEST_KEYWORD)?];
        let (value, compressed) = match (&chunk.kind, after_nul(chunk.data)?) {
            (b"tEXt", value) => (value, false),
            (b"zTXt" | b"iCCP", [_method, value @ ..]) => (value, true),
            (b"iTXt", [flag, _method, rest @ ..]) => (after_nul(after_nul(rest)?)?, *flag != 0),
            _ => return None,
        };
        Some(Self { keyword, labels: &chunk.data[..chunk.data.len() - value.len()], value, compressed })
    }
}
