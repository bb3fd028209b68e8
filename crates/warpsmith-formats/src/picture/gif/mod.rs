//! GIF: each frame as it is stored, not composed onto the frames before it.

mod blocks;
mod repair;

use super::lzw;
use super::raster::{Palette, Rows};
use crate::bytes::{clip, le16, tail};
use crate::format::Opened;
use crate::limits::{self, FRAMES};
use crate::{Class, Contents, DecodeError, Format, Options, Role, Showing, Signature, Tape, metadata};
use blocks::{APPLICATION, Block, COMMENT, EXTENSION, Frame, GRAPHIC_CONTROL, PLAIN_TEXT, Screen};

pub(crate) static GIF: Format = Format {
    signatures: &[Signature::new(0, b"GIF89a").masked(0xFFFF_FFFF_F1FF_0000)],
    measure: blocks::measure,
    repair: repair::repair,
    ..Format::new("gif", Class::Picture, open)
};

/// The first row and the row step of each pass.
const PASSES: [(usize, usize); 4] = [(0, 8), (4, 8), (2, 4), (1, 2)];
/// Encoders flush a word or so after the end code.
const LZW_SLACK: usize = 4;

fn open(file: &[u8], _: &Options) -> Opened {
    let tape = &mut Tape::of(file);
    if !blocks::has_magic(tape) {
        return Ok(None);
    }
    let screen = Screen::read(tape).ok_or_else(|| DecodeError::damaged("GIF", "it is cut off inside the header"))?;
    let palette = clip(file, screen.palette.start, screen.palette.len());
    let mut reader =
        Reader { file, contents: Contents::new("gif"), full: false, frames: 0, delays: Vec::new(), control: None };
    reader.contents.add("palette", "in the palette", palette, Role::Metadata);
    reader.blocks(&screen, palette)?;
    reader.contents.add_choices("delays", "in the frames' delays", &reader.delays);
    if !reader.contents.surfaces.is_empty() {
        Ok(Some(reader.contents))
    } else if file.contains(&0) {
        Err(DecodeError::damaged("GIF", "it has no readable frame"))
    } else {
        // Every block ends in a zero byte, so this is text that begins like a GIF.
        Ok(None)
    }
}

/// Up to `limit` of a frame's indices, and what follows its end code. `None` if the size of the codes is invalid.
fn decode_indices(code_bits: u8, data: &[u8], limit: usize) -> Option<(Vec<u8>, &[u8])> {
    let decode = || lzw::decode(weezl::decode::Decoder::new(weezl::BitOrder::Lsb, code_bits.max(2)), data, limit);
    (1..=11).contains(&code_bits).then(decode)
}

struct Reader<'a> {
    file: &'a [u8],
    contents: Contents,
    /// A frame was over a limit, so the rest are skipped.
    full: bool,
    /// Counts the unreadable frames too, which cost time and give no surface.
    frames: usize,
    delays: Vec<char>,
    /// The graphic control block of the next frame.
    control: Option<[u8; 4]>,
}

impl Reader<'_> {
    fn blocks(&mut self, screen: &Screen, palette: &[u8]) -> Result<(), DecodeError> {
        let (file, mut at) = (self.file, screen.palette.end);
        for number in 0.. {
            match Block::at(&mut Tape::of(file), at) {
                Some(Block::Extension { label, chain }) => at = self.extension(number, label, chain),
                Some(Block::Frame(frame)) => {
                    if self.frames == 0 && (0..2).any(|axis| frame.corner[axis] + frame.size[axis] > screen.size[axis])
                    {
                        self.contents.warn("the first frame is larger than the screen that the header states");
                    }
                    let data;
                    (data, at) = blocks::chain(file, frame.chain);
                    self.frame(number, &frame, &data, palette)?;
                }
                // Some encoders end a chain twice.
                Some(Block::Unknown(0)) => at += 1,
                Some(Block::End) => {
                    self.contents.add_trailer("after the GIF's end marker", tail(file, at + 1));
                    break;
                }
                None => {
                    self.contents.warn("the end marker is missing; the file may be cut off");
                    break;
                }
                Some(Block::Unknown(_)) => {
                    self.contents.warn(format!("byte {at} begins no GIF block"));
                    let Some(length) = memchr::memmem::find(&file[at..], &[EXTENSION, GRAPHIC_CONTROL, 4]) else {
                        self.contents.add_trailer("after the last readable block", &file[at..]);
                        break;
                    };
                    self.contents.add_stray(format!("gap{number}"), "between two blocks", &file[at..at + length]);
                    at += length;
                }
            }
        }
        Ok(())
    }

    /// Adds the extension whose chain is at `start`, and gives the position after it.
    fn extension(&mut self, number: usize, label: u8, start: usize) -> usize {
        const ID: usize = 11;
        let (data, end) = blocks::chain(self.file, start);
        let (name, contents) = (format!("block{number}"), &mut self.contents);
        match label {
            GRAPHIC_CONTROL => {
                self.control = data.first_chunk().copied();
                self.delays.extend(le16(&data, 1).and_then(|delay| char::from_u32(delay.into())));
                contents.add_stray(name, "in a graphic control block", tail(&data, 4));
            }
            COMMENT => contents.add_comment(name + "-comment", "in a comment", &data),
            PLAIN_TEXT => contents.add_comment(name + "-text", "in a plain text block", tail(&data, 12)),
            APPLICATION => {
                let id = clip(&data, 0, ID);
                let place = format!("in the application block \"{}\"", id.escape_ascii());
                let (bytes, role) = match id {
                    b"NETSCAPE2.0" | b"ANIMEXTS1.0" if data.len() <= ID + 5 => return end,
                    // XMP is not split up; its own bytes serve as the lengths.
                    b"XMP DataXMP" => (tail(&self.file[..end], start + 1 + ID), Role::MetadataWithFiles),
                    b"MGK8BIM0000" | b"MGKIPTC0000" | b"C2PA_GIF\x01\0\0" => (&data[ID..], Role::MetadataWithFiles),
                    b"ICCRGBG1012" | b"ImageMagick" | b"ADOBE:IR1.0" => (&data[ID..], Role::Metadata),
                    _ if id.starts_with(b"GIFCON") => (&data[..], Role::Metadata),
                    _ => (&data[..], Role::Unknown),
                };
                let region = contents.add(name + "-application", place, bytes, role);
                if id == b"XMP DataXMP" {
                    metadata::xml::read(bytes, region, contents);
                }
            }
            _ => _ = contents.add(name, format!("in an extension of type {label:#04x}"), &data, Role::Unknown),
        }
        end
    }

    fn frame(&mut self, number: usize, frame: &Frame, data: &[u8], global: &[u8]) -> Result<(), DecodeError> {
        let ([width, height], contents) = (frame.size.map(|side| side as u16), &mut self.contents);
        let local = clip(self.file, frame.palette.start, frame.palette.len());
        if width == 0 {
            contents.add(format!("block{number}"), "in a frame without pixels", data, Role::Unknown);
            return Ok(());
        }
        self.frames += 1;
        self.full = self.full || !contents.admit_frame(width.into(), height.into())?;
        if !self.full && self.frames > FRAMES {
            contents.leave_out(format!("frames past the limit of {FRAMES} frames are not examined"));
            self.full = true;
        }
        if self.full {
            return Ok(());
        }
        let (columns, declared) = (usize::from(width), usize::from(width) * usize::from(height));
        // The first frame may have a false height, so it is decoded as far as its data goes.
        let spare =
            if contents.surfaces.is_empty() { limits::unpacked_bytes(data.len() as u64) as usize } else { columns };
        let limit = (declared + spare).min(limits::PIXELS as usize);
        let Some((mut indices, rest)) = decode_indices(frame.code_bits, data, limit) else {
            contents.lose(format!("a frame with the invalid LZW code size {} is not examined", frame.code_bits));
            return Ok(());
        };
        if rest.len() > LZW_SLACK {
            contents.add_stray(format!("block{number}-after-lzw"), "after the end code of a frame", rest);
        }
        let excess = tail(&indices, declared);
        if indices.len() < declared {
            contents.lose(format!("a frame is cut off or corrupt after {} of {declared} pixels", indices.len()));
        } else if indices.len() == limit && !excess.is_empty() {
            contents.leave_out("a frame's data runs on past its size and the limit; the excess is not examined");
            indices.truncate(declared);
        } else if excess.len() >= columns && !frame.is_interlaced {
            contents.warn(format!("more rows follow the first frame's stated height of {height}, and are read"));
        } else {
            contents.add(format!("block{number}-after-rows"), "after the last row of a frame", excess, Role::Unknown);
            indices.truncate(declared);
        }
        if frame.is_interlaced && !indices.is_empty() {
            indices = weave(&indices, columns, height.into());
        }
        if let Some(rows) = Rows::top_down(indices, width.into(), columns, 8) {
            let surface = rows.indexed(8, &Palette::from_rgb(if local.is_empty() { global } else { local }));
            let [flags, low, high, index] = self.control.take().unwrap_or_default();
            contents.surfaces.push(surface.shown(Showing {
                corner: frame.corner.map(|at| at as u32),
                delay_ms: 10 * u32::from(u16::from_le_bytes([low, high])),
                transparent_index: (flags & 1 == 1).then_some(index),
                stays: flags >> 2 & 7 < 2,
            }));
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
