//! Makes a file of each picture in a PDF document: a JPEG as it is, and any other as a PAM file of its samples.

use std::sync::Arc;

use lopdf::{Dictionary, Document, Object, ObjectId, Stream};

use crate::{Contents, DecodeError, Gap, Member, Unpacked, limits};

/// The filters that only pictures have.
#[derive(Clone, Copy)]
enum Codec {
    Jpeg,
    Jpeg2000,
    Fax,
    Jbig2,
}

impl Codec {
    fn named(filter: &[u8]) -> Option<Self> {
        match filter {
            b"DCTDecode" | b"DCT" => Some(Self::Jpeg),
            b"JPXDecode" => Some(Self::Jpeg2000),
            b"CCITTFaxDecode" | b"CCF" => Some(Self::Fax),
            b"JBIG2Decode" => Some(Self::Jbig2),
            _ => None,
        }
    }
}

/// Samples with whole bytes to themselves. Indices into a palette count as grey.
struct Raster {
    width: u32,
    height: u32,
    bits: usize,
    samples: Vec<u8>,
}

fn damaged(cause: impl ToString) -> DecodeError {
    DecodeError::damaged("picture's", cause.to_string())
}

/// The picture that a stream is, if it is one. A scan of many pages is far larger than its file, so none is decoded yet.
pub(super) fn as_member(document: &Arc<Document>, id: ObjectId, stream: &Stream, stem: &str) -> Option<Member> {
    let codec = stream.filters().unwrap_or_default().last().and_then(|filter| Codec::named(filter));
    let is_picture = stream.dict.get(b"Subtype").and_then(Object::as_name).is_ok_and(|kind| kind == b"Image");
    (is_picture || codec.is_some()).then_some(())?;
    let side = |key: &[u8]| u64::try_from(stream.dict.get_deref(key, document).and_then(Object::as_i64).ok()?).ok();
    let pixels = side(b"Width").zip(side(b"Height")).map_or(0, |(width, height)| width.saturating_mul(height));
    let (extension, size) = match codec {
        _ if pixels == 0 => ("bin", stream.content.len() as u64),
        Some(Codec::Jpeg) => ("jpg", stream.content.len() as u64),
        _ => ("pam", pixels),
    };
    let document = document.clone();
    Some(Member::packed(format!("{stem}.{extension}"), size, move |budget| {
        let stream = document.get_object(id).and_then(Object::as_stream).expect("it was a stream before");
        // Four channels of 16 bits, or what any stream of this size may expand to.
        let limit = limits::unpacked_bytes(stream.content.len() as u64).max(8 * pixels.min(limits::PIXELS)).min(budget);
        let file = unfiltered(stream, codec, limit).and_then(|data| as_file(&document, stream, data, codec, limit));
        match file {
            // Its pixels are counted when it is opened.
            Ok(file) => Unpacked {
                weight: (file.len() as u64).saturating_sub(4 * pixels),
                bytes: file.into(),
                ..Unpacked::default()
            },
            Err(error) => {
                let gap = Some(Gap::left_out(format!("the picture is not opened: {error}")));
                Unpacked {
                    weight: if matches!(error, DecodeError::Bomb { .. }) { limit } else { 0 },
                    gap,
                    ..Unpacked::default()
                }
            }
        }
    }))
}

/// A stream's data with all filters undone but the last, if that is a `codec`.
fn unfiltered(stream: &Stream, codec: Option<Codec>, limit: u64) -> Result<Vec<u8>, DecodeError> {
    let mut inner = stream.clone();
    if let (Some(_), Some((_, before))) = (codec, stream.filters().unwrap_or_default().split_last()) {
        inner.dict.set("Filter", Vec::from_iter(before.iter().map(|name| Object::Name(name.to_vec()))));
    }
    let data = inner.get_plain_content_with_limit(limit as usize);
    data.map_err(|error| if super::is_bomb(&error) { DecodeError::Bomb { limit } } else { damaged(error) })
}

/// `data` is the stream's, with all filters undone but `codec`. If it is no picture after all, it is given as it is.
fn as_file(
    document: &Document,
    stream: &Stream,
    data: Vec<u8>,
    codec: Option<Codec>,
    limit: u64,
) -> Result<Vec<u8>, DecodeError> {
    let number = |of: &Dictionary, key: &[u8]| of.get_deref(key, document).and_then(Object::as_i64).ok();
    let side = |key| number(&stream.dict, key).and_then(|side| u32::try_from(side).ok()).filter(|&side| side > 0);
    let (Some(width), Some(height)) = (side(b"Width"), side(b"Height")) else { return Ok(data) };
    let check = |width: u32, height: u32| {
        Contents::default().check_size(width, height)?;
        if u64::from(width) * u64::from(height) > limit { Err(DecodeError::Bomb { limit }) } else { Ok(()) }
    };
    let parameters = stream.dict.get_deref(b"DecodeParms", document).ok();
    let parameters = parameters.and_then(|all| all.as_array().map_or(Some(all), |each| each.last()));
    let parameters =
        parameters.and_then(|own| document.dereference(own).ok()?.1.as_dict().ok().cloned()).unwrap_or_default();
    let raster = match codec {
        Some(Codec::Jpeg) => return Ok(data),
        None => {
            let bits = number(&stream.dict, b"BitsPerComponent").unwrap_or(1) as usize;
            match unpacked(&data, width, height, bits) {
                Some(samples) => Raster { width, height, bits, samples },
                None => return Ok(data),
            }
        }
        Some(Codec::Fax) => {
            let width = number(&parameters, b"Columns").map_or(1728, |columns| columns as u32);
            check(width, height)?;
            fax(&data, width, height, number(&parameters, b"K").unwrap_or(0), &parameters)
        }
        Some(Codec::Jbig2) => {
            let settings = hayro_jbig2::DecodeSettings { memory_limit: Some(limit as usize), ..Default::default() };
            let shared = parameters.get_deref(b"JBIG2Globals", document).and_then(Object::as_stream);
            let shared = shared.and_then(|shared| shared.get_plain_content_with_limit(limit as usize)).ok();
            let shared = shared.and_then(|shared| hayro_jbig2::Globals::new(&shared, &settings).ok());
            let page = hayro_jbig2::Page::new_embedded(&data, shared.as_ref(), &settings).map_err(damaged)?;
            check(page.width(), page.height())?;
            let samples = page.decode().map_err(damaged)?.data_u8().unwrap_or_default();
            Raster {
                width: page.width(),
                height: page.height(),
                bits: 1,
                samples: samples.iter().map(|grey| grey & 1).collect(),
            }
        }
        Some(Codec::Jpeg2000) => {
            let image = hayro_jpeg2000::Image::new(&data, &Default::default()).map_err(damaged)?;
            check(image.width(), image.height())?;
            let samples = image.decode(&mut Default::default()).map_err(damaged)?.data_u8().unwrap_or_default();
            Raster { width: image.width(), height: image.height(), bits: 8, samples }
        }
    };
    let Raster { width, height, bits, samples } = raster;
    let channels = samples.len().checked_div(width as usize * height as usize * bits.div_ceil(8)).unwrap_or(0);
    let size = [width as usize, height as usize];
    Ok(if (1..=4).contains(&channels) { crate::picture::pnm::pam(size, channels, bits, &samples) } else { samples })
}

/// The samples of rows that each start at a whole byte, and any bytes after them. The data's length tells the channels.
fn unpacked(data: &[u8], width: u32, height: u32, bits: usize) -> Option<Vec<u8>> {
    if bits == 8 || bits == 16 {
        return Some(data.to_vec());
    }
    matches!(bits, 1 | 2 | 4).then_some(())?;
    let row_bytes = |channels: usize| (width as usize * channels * bits).div_ceil(8);
    let channels = (1..=4).find(|&channels| row_bytes(channels).checked_mul(height as usize) == Some(data.len()))?;
    let sample = |row: &[u8], index: usize| row[index * bits / 8] >> (8 - bits - index * bits % 8) & ((1 << bits) - 1);
    let rows = data.chunks_exact(row_bytes(channels));
    Some(rows.flat_map(|row| (0..width as usize * channels).map(move |index| sample(row, index))).collect())
}

impl hayro_ccitt::Decoder for Raster {
    /// A row starts white, and changes colour at each of these columns.
    fn push_row(&mut self, changes: &[u32]) {
        let start = self.samples.len();
        for (index, &column) in changes.iter().chain([&self.width]).enumerate() {
            let end = self.samples.len().max(start + column.min(self.width) as usize);
            self.samples.resize(end, u8::from(index % 2 == 0));
        }
    }
}

fn fax(data: &[u8], width: u32, height: u32, k: i64, parameters: &Dictionary) -> Raster {
    use hayro_ccitt::EncodingMode::{Group3_1D, Group3_2D, Group4};
    let is = |key: &[u8], usual: bool| parameters.get(key).and_then(Object::as_bool).unwrap_or(usual);
    let settings = hayro_ccitt::DecodeSettings {
        columns: width,
        rows: height,
        end_of_block: is(b"EndOfBlock", true),
        end_of_line: is(b"EndOfLine", false),
        rows_are_byte_aligned: is(b"EncodedByteAlign", false),
        encoding: [Group4, Group3_1D, Group3_2D][(k.signum() + 1) as usize],
        strict: false,
        cancel: None,
    };
    let mut raster = Raster { width, height, bits: 1, samples: Vec::new() };
    // The rows before any damage are kept, and the rest is white.
    _ = hayro_ccitt::decode(data, &mut raster, &settings);
    raster.samples.resize(width as usize * height as usize, 1);
    raster
}
