//! The Netpbm formats P1 to P7. A file may hold several pictures in a row.

use super::raster::{PixelFormat, Rows};
use crate::bytes::{clip, tail};
use crate::format::Opened;
use crate::{Class, Contents, DecodeError, Format, Options, Samples};

pub(crate) static PNM: Format = Format::new("pnm", Class::Picture, open);

fn open(file: &[u8], _: &Options) -> Opened {
    let mut reader = Reader { rest: file, comments: Vec::new() };
    let mut contents = Contents::new("pnm");
    let mut trailer = file;
    while let Some(header) = reader.header() {
        if !contents.admit_frame(header.width, header.height)? {
            trailer = &[];
            break;
        }
        // Text that merely begins like a header has words where the samples should be.
        let Some(bytes) = reader.raster(&header) else { break };
        let (format, row_bytes) = (header.format(), header.row_bytes());
        if bytes.len() < header.raster_bytes() {
            contents.warn(format!("the file is cut off after {} of {} rows", bytes.len() / row_bytes, header.height));
        }
        match Rows::top_down(bytes, header.width, row_bytes, format.pixel_bits()) {
            Some(rows) => {
                let mut surface = rows.direct(format);
                if let Samples::Picture(picture) = &mut surface.samples {
                    picture.depth = header.largest.ilog2() as u8 + 1;
                }
                contents.surfaces.push(surface);
            }
            None if contents.surfaces.is_empty() => {
                return Err(DecodeError::damaged("PNM", "it ends after its header"));
            }
            None => {}
        }
        trailer = reader.rest;
        reader.rest = reader.rest.trim_ascii_start();
    }
    if contents.surfaces.is_empty() {
        return Ok(None);
    }
    contents.add_comment("comments", "in a comment", &reader.comments);
    contents.add_trailer("after the last row", trailer);
    Ok(Some(contents))
}

struct Header {
    /// The digit after the `P`.
    kind: u8,
    width: u32,
    height: u32,
    channels: u32,
    largest: u32,
}

impl Header {
    fn is_text(&self) -> bool {
        self.kind <= 3
    }

    fn format(&self) -> PixelFormat {
        let depth = match self.largest {
            _ if self.kind == 4 => 1,
            ..=0xFF => 8,
            _ => 16,
        };
        PixelFormat::plain(self.channels as usize, depth)
    }

    fn row_bytes(&self) -> usize {
        self.format().row_bytes(self.width)
    }

    fn raster_bytes(&self) -> usize {
        self.row_bytes() * self.height as usize
    }
}

struct Reader<'a> {
    rest: &'a [u8],
    comments: Vec<u8>,
}

impl<'a> Reader<'a> {
    fn take_while(&mut self, keep: impl Fn(&u8) -> bool) -> &'a [u8] {
        let (taken, rest) = self.rest.split_at(self.rest.iter().take_while(|byte| keep(byte)).count());
        self.rest = rest;
        taken
    }

    fn comment(&mut self) -> bool {
        let Some(rest) = self.rest.strip_prefix(b"#") else { return false };
        self.rest = rest;
        let text = self.take_while(|byte| !b"\r\n".contains(byte));
        self.comments.extend(text.trim_ascii().iter().chain(b"\n"));
        true
    }

    fn skip_blanks(&mut self) {
        self.rest = self.rest.trim_ascii_start();
        while self.comment() {
            self.rest = self.rest.trim_ascii_start();
        }
    }

    fn number(&mut self) -> Option<u32> {
        self.skip_blanks();
        str::from_utf8(self.take_while(u8::is_ascii_digit)).ok()?.parse().ok()
    }

    /// In P1 nothing need separate the digits.
    fn bit(&mut self) -> Option<u32> {
        self.skip_blanks();
        let bit = char::from(*self.rest.first()?).to_digit(2)?;
        self.rest = &self.rest[1..];
        Some(bit)
    }

    fn header(&mut self) -> Option<Header> {
        // An editor may have put a byte order mark before one of the text forms.
        let start = self.rest.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(self.rest);
        let [b'P', digit @ b'1'..=b'7', b' ' | b'\t' | b'\r' | b'\n' | b'#', ..] = start else { return None };
        self.rest = &start[2..];
        let kind = digit - b'0';
        let channels = if matches!(kind, 3 | 6) { 3 } else { 1 };
        let mut header = Header { kind, width: 0, height: 0, channels, largest: 1 };
        if kind == 7 {
            self.named_fields(&mut header)?;
        } else {
            (header.width, header.height) = (self.number()?, self.number()?);
            if !matches!(kind, 1 | 4) {
                header.largest = self.number()?;
            }
        }
        self.comment();
        let sane = (1..=0xFFFF).contains(&header.largest) && (1..=0xFF).contains(&header.channels);
        let ended = self.rest.first().is_none_or(u8::is_ascii_whitespace);
        (sane && ended && header.width > 0 && header.height > 0).then_some(header)
    }

    fn named_fields(&mut self, header: &mut Header) -> Option<()> {
        loop {
            self.skip_blanks();
            match self.take_while(u8::is_ascii_uppercase) {
                b"WIDTH" => header.width = self.number()?,
                b"HEIGHT" => header.height = self.number()?,
                b"DEPTH" => header.channels = self.number()?,
                b"MAXVAL" => header.largest = self.number()?,
                b"TUPLTYPE" => _ = self.take_while(|&byte| byte != b'\n'),
                b"ENDHDR" => return Some(()),
                _ => return None,
            }
        }
    }

    /// The rows in their binary form, as many as there are.
    fn raster(&mut self, header: &Header) -> Option<Vec<u8>> {
        let length = header.raster_bytes();
        if !header.is_text() {
            // One blank ends the header. The LF of a CR LF is a sample only if the picture needs it to be complete.
            let blanks = if self.rest.starts_with(b"\r\n") && self.rest.len() != 1 + length { 2 } else { 1 };
            let bytes = clip(self.rest, blanks, length).to_vec();
            self.rest = tail(self.rest, blanks + length);
            return Some(bytes);
        }
        let size = usize::from(header.format().depth / 8);
        let mut bytes = Vec::new();
        while bytes.len() < length {
            let Some(sample) = (if header.kind == 1 { self.bit() } else { self.number() }) else {
                return (self.rest.is_empty() && !bytes.is_empty()).then_some(bytes);
            };
            bytes.extend_from_slice(&sample.to_be_bytes()[4 - size..]);
        }
        self.skip_blanks();
        Some(bytes)
    }
}

/// A PAM file of interleaved big-endian samples of so many bits.
pub(crate) fn pam([width, height]: [usize; 2], channels: usize, bits: usize, samples: &[u8]) -> Vec<u8> {
    let header = format!("P7\nWIDTH {width}\nHEIGHT {height}\nDEPTH {channels}\nMAXVAL {}\nENDHDR\n", (1 << bits) - 1);
    [header.as_bytes(), samples].concat()
}
