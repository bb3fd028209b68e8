//! GIF: each frame as it is stored, not composed onto the frames before it.

use super::bytes::{array, clip, le16, tail};
use super::collect::FRAMES;
use super::raster::{Palette, Rows};
use super::{Carrier, DecodeError, Role, unpack};
use crate::limits;

const EXTENSION: u8 = 0x21;
const IMAGE: u8 = 0x2C;
const END: u8 = 0x3B;
const PLAIN_TEXT: u8 = 0x01;
const GRAPHIC_CONTROL: u8 = 0xF9;
const COMMENT: u8 = 0xFE;
const APPLICATION: u8 = 0xFF;
const HAS_PALETTE: u8 = 0x80;
const INTERLACED: u8 = 0x40;
/// The first row and the row step of each pass.
const PASSES: [(usize, usize); 4] = [(0, 8), (4, 8), (2, 4), (1, 2)];
/// Encoders flush a word or so after the end code.
const LZW_SLACK: usize = 4;

pub(super) fn decode(file: &[u8]) -> Result<Option<Carrier>, DecodeError> {
    if !file.starts_with(b"GIF87a") && !file.starts_with(b"GIF89a") {
        return Ok(None);
    }
    let Some([.., flags, _background, _aspect]) = array::<13>(file, 0) else {
        return Err(DecodeError::damaged("GIF", "it is cut off inside the header"));
    };
    let mut reader = Reader { file, at: 13, carrier: Carrier::new("gif"), full: false, frames: 0 };
    let palette = reader.palette(flags);
    reader.carrier.add("palette", "in the palette", palette, Role::Metadata);
    reader.blocks(palette)?;
    if !reader.carrier.surfaces.is_empty() {
        Ok(Some(reader.carrier))
    } else if file.contains(&0) {
        Err(DecodeError::damaged("GIF", "it has no readable frame"))
    } else {
        // Every block ends in a zero byte, so this is text that begins like a GIF.
        Ok(None)
    }
}

struct Reader<'a> {
    file: &'a [u8],
    at: usize,
    carrier: Carrier,
    /// A frame was over a limit, so the rest are skipped.
    full: bool,
    /// Counts the unreadable frames too, which cost time and give no surface.
    frames: usize,
}

impl<'a> Reader<'a> {
    fn take(&mut self, length: usize) -> &'a [u8] {
        let bytes = clip(self.file, self.at, length);
        self.at += length;
        bytes
    }

    fn palette(&mut self, flags: u8) -> &'a [u8] {
        self.take(if flags & HAS_PALETTE == 0 { 0 } else { 3 * (2 << (flags & 7)) })
    }

    /// Joins a chain of sub-blocks, each led by its length.
    fn chain(&mut self) -> Vec<u8> {
        let mut bytes = Vec::new();
        while let &[length @ 1..=u8::MAX] = self.take(1) {
            bytes.extend_from_slice(self.take(length.into()));
        }
        bytes
    }

    fn blocks(&mut self, palette: &'a [u8]) -> Result<(), DecodeError> {
        for number in 0.. {
            match self.take(1) {
                [EXTENSION] => self.extension(number),
                [IMAGE] => self.frame(number, palette)?,
                // Some encoders end a chain twice.
                [0] => {}
                [END] => {
                    self.carrier.add_stray("trailer", "after the GIF's end marker", tail(self.file, self.at));
                    break;
                }
                [] => {
                    self.carrier.warn("the end marker is missing; the file may be cut off");
                    break;
                }
                _ => {
                    let start = self.at - 1;
                    self.carrier.warn(format!("byte {start} begins no GIF block"));
                    let next = memchr::memmem::find(&self.file[start..], &[EXTENSION, GRAPHIC_CONTROL, 4]);
                    let Some(length) = next else {
                        self.carrier.add_stray("trailer", "after the last readable block", &self.file[start..]);
                        break;
                    };
                    self.at = start + length;
                    self.carrier.add_stray(format!("gap{number}"), "between two blocks", &self.file[start..self.at]);
                }
            }
        }
        Ok(())
    }

    fn extension(&mut self, number: usize) {
        let &[label] = self.take(1) else { return };
        let start = self.at;
        let data = self.chain();
        let name = format!("block{number}");
        match label {
            GRAPHIC_CONTROL => self.carrier.add_stray(name, "in a graphic control block", tail(&data, 4)),
            COMMENT => self.carrier.add(name + "-comment", "in a comment", &data, Role::Metadata),
            PLAIN_TEXT => self.carrier.add(name + "-text", "in a plain text block", tail(&data, 12), Role::Metadata),
            APPLICATION => {
                const ID: usize = 11;
                let id = clip(&data, 0, ID);
                let place = format!("in the application block \"{}\"", id.escape_ascii());
                let (bytes, role) = match id {
                    b"NETSCAPE2.0" | b"ANIMEXTS1.0" if data.len() <= ID + 5 => return,
                    // XMP is not split up; its own bytes serve as the lengths.
                    b"XMP DataXMP" => (tail(clip(self.file, start, self.at - start), 1 + ID), Role::MetadataWithFiles),
                    b"MGK8BIM0000" | b"MGKIPTC0000" | b"C2PA_GIF\x01\0\0" => (&data[ID..], Role::MetadataWithFiles),
                    b"ICCRGBG1012" | b"ImageMagick" | b"ADOBE:IR1.0" => (&data[ID..], Role::Metadata),
                    _ if id.starts_with(b"GIFCON") => (&data[..], Role::Metadata),
                    _ => (&data[..], Role::Unknown),
                };
                self.carrier.add(name + "-application", place, bytes, role);
            }
            _ => self.carrier.add(name, format!("in an extension of type {label:#04x}"), &data, Role::Unknown),
        }
    }

    fn frame(&mut self, number: usize, global: &'a [u8]) -> Result<(), DecodeError> {
        let descriptor = self.take(9);
        let (Some(width), Some(height), Some(&flags)) = (le16(descriptor, 4), le16(descriptor, 6), descriptor.get(8))
        else {
            return Ok(());
        };
        let local = self.palette(flags);
        let &[code_bits] = self.take(1) else { return Ok(()) };
        let data = self.chain();
        let carrier = &mut self.carrier;
        if !(1..=11).contains(&code_bits) {
            carrier.warn(format!("a frame with the invalid LZW code size {code_bits} is not examined"));
            return Ok(());
        }
        if width == 0 {
            carrier.add(format!("block{number}"), "in a frame without pixels", &data, Role::Unknown);
            return Ok(());
        }
        self.frames += 1;
        self.full = self.full || !carrier.admit_frame(width.into(), height.into())?;
        if !self.full && self.frames > FRAMES {
            carrier.over_limit = true;
            carrier.warn(format!("frames past the limit of {FRAMES} frames are not examined"));
            self.full = true;
        }
        if self.full {
            return Ok(());
        }
        let (columns, declared) = (usize::from(width), usize::from(width) * usize::from(height));
        // The first frame may have a false height, so it is decoded as far as its data goes.
        let spare =
            if carrier.surfaces.is_empty() { limits::unpacked_bytes(data.len() as u64) as usize } else { columns };
        let limit = (declared + spare).min(limits::PIXELS as usize);
        let decoder = weezl::decode::Decoder::new(weezl::BitOrder::Lsb, code_bits.max(2));
        let (mut indices, rest) = unpack::lzw(decoder, &data, limit);
        if rest.len() > LZW_SLACK {
            carrier.add_stray(format!("block{number}-after-lzw"), "after the end code of a frame", rest);
        }
        let excess = tail(&indices, declared);
        if indices.len() < declared {
            carrier.warn(format!("a frame is cut off or corrupt after {} of {declared} pixels", indices.len()));
        } else if indices.len() == limit && !excess.is_empty() {
            carrier.warn("a frame's data runs on past its size and the limit; the excess is not examined");
            indices.truncate(declared);
        } else if excess.len() >= columns && flags & INTERLACED == 0 {
            carrier.warn(format!("more rows follow the first frame's stated height of {height}, and are read"));
        } else {
            carrier.add(format!("block{number}-after-rows"), "after the last row of a frame", excess, Role::Unknown);
            indices.truncate(declared);
        }
        if flags & INTERLACED != 0 && !indices.is_empty() {
            indices = weave(&indices, columns, height.into());
        }
        if let Some(rows) = Rows::top_down(indices, width.into(), columns, 8) {
            carrier.surfaces.push(rows.indexed(8, &Palette::from_rgb(if local.is_empty() { global } else { local })));
        }
        Ok(())
    }
}

/// Puts interlaced rows in their places, down to the lowest that is present.
fn weave(stored: &[u8], width: usize, height: usize) -> Vec<u8> {
    let mut woven = Vec::new();
    let order = PASSES.into_iter().flat_map(|(first, step)| (first..height).step_by(step));
    for (y, row) in order.zip(stored.chunks(width)) {
        woven.resize(woven.len().max((y + 1) * width), 0);
        woven[y * width..][..row.len()].copy_from_slice(row);
    }
    woven
}
