//! JPEG XL, in its container of boxes or as a bare codestream.

use jxl_oxide::{AllocTracker, JpegReconstructionStatus, JxlImage, JxlThreadPool};

use super::raster::{PixelFormat, Rows};
use crate::bytes::{clip, tail};
use crate::contents::name_part;
use crate::film::boxes;
use crate::format::Opened;
use crate::{
    Class, Contents, DecodeError, Format, Member, Options, Parsed, Role, Showing, Signature, Tape, codec, limits,
    metadata,
};

pub(crate) static JPEG_XL: Format = Format {
    signatures: &[Signature::new(4, b"JXL \r\n\x87\n").rare()],
    measure: |tape| (tape.has(0, CONTAINER) && tape.has(16, b"ftyp")).then(|| Parsed::new(boxes::end(tape), 96.0)),
    ..Format::new("jxl", Class::Picture, open)
};

const CONTAINER: &[u8] = b"\0\0\0\x0CJXL \r\n\x87\n";

fn open(file: &[u8], _: &Options) -> Opened {
    let (mut contents, is_boxed) = (Contents::new("jxl"), file.starts_with(CONTAINER));
    if !is_boxed && !file.starts_with(b"\xFF\x0A") {
        return Ok(None);
    }
    let mut end = if is_boxed { add_boxes(file, &mut contents) } else { file.len() };
    let memory = AllocTracker::with_limit(8 * limits::DECODER_BYTES as usize);
    let image = match JxlImage::builder().pool(JxlThreadPool::none()).alloc_tracker(memory).read(&file[..end]) {
        Ok(image) if is_boxed || image.num_loaded_keyframes() > 0 => image,
        // Two bytes of magic alone are chance.
        _ if !is_boxed => return Ok(None),
        failed => {
            return Err(DecodeError::damaged("JPEG XL", failed.err().map(|own| own.to_string()).unwrap_or_default()));
        }
    };
    let mut jpeg = Vec::new();
    contents.check_size(image.width(), image.height())?;
    if image.jpeg_reconstruction_status() == JpegReconstructionStatus::Available
        && image.reconstruct_jpeg(&mut jpeg).is_ok()
    {
        // The file that it was made from comes back whole, with whatever its coefficients hold.
        contents.members.push(Member::new(Some("original.jpg".into()), jpeg));
    } else {
        add_frames(&image, &mut contents)?;
    }
    if !image.is_loading_done() {
        contents.lose("the picture is cut off");
    } else if let Some(last) = image.num_loaded_frames().checked_sub(1).filter(|_| !is_boxed)
        && let Some((frame, start)) = image.frame(last).zip(image.frame_offset(last))
    {
        let sections = frame.toc().iter_bitstream_order().map(|own| own.offset + own.size as usize);
        end = sections.max().map_or(end, |length| start + length);
    }
    contents.add_trailer("after the end of the picture", tail(file, end));
    Ok(Some(contents))
}

/// Gives the position after the last.
fn add_boxes(file: &[u8], contents: &mut Contents) -> usize {
    let (all, mut room) = (boxes::within(&mut Tape::of(file), 0..file.len()), limits::IN_MEMORY);
    for (number, (kind, extent)) in all.iter().enumerate() {
        let (mut kind, mut data, unpacked) = (&kind[..], clip(file, extent.start, extent.len()), &mut Vec::new());
        if kind == b"brob" {
            *unpacked = codec::read_up_to(brotli_decompressor::Decompressor::new(tail(data, 4), 1 << 12), room);
            room -= unpacked.len();
            if room == 0 {
                contents.leave_out(DecodeError::Bomb { limit: limits::IN_MEMORY as u64 }.to_string());
            }
            (kind, data) = (clip(data, 0, 4), unpacked);
        }
        let role = match kind {
            b"JXL " | b"ftyp" | b"jxll" | b"jxli" | b"jxlc" | b"jxlp" | b"jbrd" => continue,
            b"Exif" | b"xml " | b"jumb" | b"jhgm" => Role::MetadataWithFiles,
            _ => Role::Unknown,
        };
        let place = format!("in the box \"{}\"", kind.escape_ascii());
        let region = contents.add(format!("box{number}-{}", name_part(kind)), place, data, role);
        match kind {
            b"Exif" => metadata::exif::read(tail(data, 4 + crate::bytes::be(data, 0, 4)), region, contents),
            b"xml " => metadata::xml::read(data, region, contents),
            _ => {}
        }
    }
    all.last().map_or(0, |(_, extent)| extent.end.min(file.len()))
}

fn add_frames(image: &JxlImage, contents: &mut Contents) -> Result<(), DecodeError> {
    let header = &image.image_header().metadata;
    for index in 0..image.num_loaded_keyframes() {
        if !contents.admit_frame(image.width(), image.height())? {
            break;
        }
        let frame = match image.render_frame(index) {
            Ok(frame) => frame,
            Err(error) => {
                contents.lose(format!("frame {} is damaged, and no later one is read: {error}", index + 1));
                break;
            }
        };
        let mut stream = frame.stream();
        let (width, channels) = (stream.width(), stream.channels() as usize);
        let count = width as usize * stream.height() as usize * channels;
        let (depth, bytes) = if header.bit_depth.bits_per_sample() <= 8 {
            let mut samples = vec![0u8; count];
            stream.write_to_buffer(&mut samples);
            (8, samples)
        } else {
            let mut samples = vec![0u16; count];
            stream.write_to_buffer(&mut samples);
            (16, samples.into_iter().flat_map(u16::to_be_bytes).collect())
        };
        let format = PixelFormat::plain(channels, depth);
        let Some(rows) = Rows::top_down(bytes, width, format.row_bytes(width), format.pixel_bits()) else { break };
        let surface = rows.direct(format).lossy_if(header.xyb_encoded);
        contents.surfaces.push(match &header.animation {
            Some(clock) => {
                let delay = 1000.0 * f64::from(frame.duration()) * f64::from(clock.tps_denominator)
                    / f64::from(clock.tps_numerator);
                surface.shown(Showing { delay_ms: delay as u32, ..Showing::default() })
            }
            None => surface,
        });
    }
    Ok(())
}
