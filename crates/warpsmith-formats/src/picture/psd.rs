//! Photoshop's PSD and PSB, after Adobe's specification: the merged picture, and each layer as a member.

use std::ops::Range;

use super::pack_bits::unpack_bits;
use super::pnm::pam;
use super::raster::{PixelFormat, Rows};
use crate::bytes::{be, clip, tail};
use crate::format::Opened;
use crate::{
    Class, Contents, DecodeError, Format, Member, Options, Parsed, Repaired, Signature, Tape, limits, metadata,
};

pub(crate) static PSD: Format = Format {
    signatures: &[Signature::new(0, b"8BPS\0\x01\0\0").rare()],
    measure: |tape| Document::read(tape).map(|own| Parsed::new(own.merged.end, 80.0)),
    repair: |file| {
        (clip(file, 4, 8) == b"\0\x01\0\0\0\0\0\0").then(|| Repaired::with_magic(file, 4, b"8BPS"))?.if_changed()
    },
    extensions: &["psd", "psb"],
    ..Format::new("psd", Class::Picture, open)
};

const RUN_LENGTHS: usize = 1;
const RGB: usize = 3;

#[derive(Clone)]
struct Document {
    /// PSB has lengths of twice the width.
    is_large: bool,
    channels: usize,
    size: [usize; 2],
    depth: usize,
    mode: usize,
    layers: Range<usize>,
    merged: Range<usize>,
}

impl Document {
    fn read(tape: &mut Tape) -> Option<Self> {
        let [b'8', b'B', b'P', b'S', 0, version @ (1 | 2), 0, 0] = tape.array(0)? else { return None };
        let (is_large, channels) = (version == 2, tape.be::<2>(12).filter(|channels| (1..=56).contains(channels))?);
        let side = |own: &usize| (1..=300_000).contains(own);
        let (height, width) = (tape.be::<4>(14).filter(side)?, tape.be::<4>(18).filter(side)?);
        let depth = tape.be::<2>(22).filter(|depth| matches!(depth, 1 | 8 | 16 | 32))?;
        let resources = 30 + tape.be::<4>(26)?;
        let at = resources + 4 + tape.be::<4>(resources)?;
        let layers = if is_large { at + 8..at + 8 + tape.be::<8>(at)? } else { at + 4..at + 4 + tape.be::<4>(at)? };
        let (rows, count) = (channels * height, if is_large { 4 } else { 2 });
        let length = match tape.be::<2>(layers.end)? {
            RUN_LENGTHS => {
                rows * count
                    + tape.up_to(layers.end + 2, rows * count).chunks(count).map(|own| be(own, 0, count)).sum::<usize>()
            }
            _ => rows * (width * depth).div_ceil(8),
        };
        let merged = layers.end..layers.end + 2 + length;
        Some(Self { is_large, channels, size: [width, height], depth, mode: tape.be::<2>(24)?, layers, merged })
    }

    fn colours(&self) -> usize {
        // The inks of CMYK are stored inverted, so the first three look as red, green and blue do.
        if matches!(self.mode, RGB | 4 | 9) { 3 } else { 1 }
    }

    /// The rows of one channel, or of all that the merged picture has. `data` starts with the method of compression.
    fn decode(&self, data: &[u8], width: usize, rows: usize) -> Vec<u8> {
        let (row, packed) = (width * self.depth / 8, tail(data, 2));
        match be(data, 0, 2) {
            RUN_LENGTHS => unpack_bits(tail(packed, rows * if self.is_large { 4 } else { 2 }), row * rows),
            method @ (2 | 3) => {
                let (mut bytes, step) = (crate::inflate_zlib(packed, row * rows), self.depth / 8);
                // With prediction, each sample is the difference from the one before it.
                for row in bytes.chunks_exact_mut(row).filter(|_| method == 3) {
                    for at in (step..row.len()).step_by(step) {
                        let sum = be(row, at - step, step) + be(row, at, step);
                        row[at..at + step].copy_from_slice(&sum.to_be_bytes()[8 - step..]);
                    }
                }
                bytes
            }
            _ => clip(packed, 0, row * rows).to_vec(),
        }
    }

    /// As far as all planes go.
    fn interleave(&self, planes: &[&[u8]]) -> Vec<u8> {
        let (step, length) = (self.depth / 8, planes.iter().map(|plane| plane.len()).min().unwrap_or(0));
        let pixel = |index: usize| planes.iter().flat_map(move |plane| &plane[index * step..][..step]);
        (0..length / step).flat_map(pixel).copied().collect()
    }
}

fn open(file: &[u8], _: &Options) -> Opened {
    let Some(document) = Document::read(&mut Tape::of(file)) else { return Ok(None) };
    let (Document { size: [width, height], depth, channels, .. }, end) =
        (document.clone(), document.merged.end.min(file.len()));
    let mut contents = Contents::opaque("psd", end);
    contents.check_size(width as u32, height as u32)?;
    metadata::find_packets(&file[..end], &mut contents);
    contents.add_trailer("after the merged picture", tail(file, end));
    if !matches!(depth, 8 | 16) {
        contents.leave_out(format!("samples of {depth} bits are not read"));
        return Ok(Some(contents));
    }
    if channels * width * height > 4 * limits::PIXELS as usize {
        return Err(DecodeError::OverLimit { pixels: (channels * width * height / 4) as u64 });
    }
    let merged = document.decode(&file[document.merged.start..end], width, channels * height);
    let planes: Vec<_> = merged.chunks(width * height * depth / 8).collect();
    let (shown, extra) = planes.split_at(planes.len().min(document.colours() + 1));
    let format = PixelFormat::plain(shown.len().max(1), depth as u8);
    let rows =
        Rows::top_down(document.interleave(shown), width as u32, format.row_bytes(width as u32), format.pixel_bits());
    contents.surfaces.extend(rows.map(|rows| rows.direct(format)));
    for (number, plane) in (shown.len() + 1..).zip(extra) {
        contents
            .members
            .push(Member::new(Some(format!("channel {number}.pam")), pam([width, height], 1, depth, plane)));
    }
    if add_layers(&document, clip(file, document.layers.start, document.layers.len()), &mut contents).is_none() {
        contents.lose("the layers are damaged or too large, and are not all read");
    }
    Ok(Some(contents))
}

struct Layer {
    name: String,
    size: [usize; 2],
    is_hidden: bool,
    /// Each with its number, which is -1 for transparency, and its length.
    channels: Vec<(i16, usize)>,
}

fn add_layers(document: &Document, section: &[u8], contents: &mut Contents) -> Option<()> {
    let wide = if document.is_large { 8 } else { 4 };
    let mut rest = match be(section, 0, wide) {
        // With 16 bits, the layers lie in a block of their own.
        0 => memchr::memmem::find(section, b"8BIMLr16").map_or(&[][..], |at| tail(section, at + 8 + wide)),
        _ => tail(section, wide),
    };
    let Some(count) = rest.split_off(..2).map(|own| (be(own, 0, 2) as i16).unsigned_abs()) else { return Some(()) };
    let layers: Vec<_> = (0..count).map(|_| read_layer(&mut rest, wide)).collect::<Option<_>>()?;
    let mut pixels_left = limits::PIXELS as usize;
    for Layer { name, size: [width, height], is_hidden, channels } in layers {
        let stored: Vec<_> =
            channels.iter().map(|&(id, length)| Some((id, rest.split_off(..length)?))).collect::<Option<_>>()?;
        pixels_left = pixels_left.checked_sub(width * height)?;
        let ids = (0..document.colours() as i16).chain([-1]).filter(|_| width * height > 0);
        let planes = Vec::from_iter(
            ids.filter_map(|id| stored.iter().find(|own| own.0 == id)).map(|own| document.decode(own.1, width, height)),
        );
        contents.add_field(None, "Layer", &name, true);
        if !planes.is_empty() {
            let samples = document.interleave(&Vec::from_iter(planes.iter().map(Vec::as_slice)));
            let picture = pam([width, height], planes.len(), document.depth, &samples);
            contents.members.push(Member::new(Some(format!("layers/{name}.pam")), picture));
            if is_hidden {
                contents.hint(format!("the layer {name:?} is hidden"));
            }
        }
    }
    Some(())
}

fn read_layer(rest: &mut &[u8], wide: usize) -> Option<Layer> {
    let head = rest.split_off(..18)?;
    let [top, left, bottom, right] = [0, 4, 8, 12].map(|at| i64::from(be(head, at, 4) as i32));
    let channels = rest.split_off(..(2 + wide) * be(head, 16, 2))?.chunks(2 + wide);
    let channels = channels.map(|own| (be(own, 0, 2) as i16, be(own, 2, wide))).collect();
    let blending = rest.split_off(..16)?;
    let extra = rest.split_off(..be(blending, 12, 4))?;
    // The mask and the ranges for blending come before the name.
    let name = (0..2).fold(extra, |own, _| tail(own, 4 + be(own, 0, 4)));
    let name = metadata::text(clip(name, 1, be(name, 0, 1))).into();
    let size = [right - left, bottom - top].map(|side| side.clamp(0, 1 << 28) as usize);
    Some(Layer { name, size, is_hidden: blending[10] & 2 != 0, channels })
}
