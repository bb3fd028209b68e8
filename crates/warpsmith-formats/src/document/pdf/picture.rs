//! Makes a file of each picture in a PDF document: a JPEG as it is, and any other as a PAM file of its samples.

use lopdf::{Dictionary, Document, Object, Stream};

use crate::{Contents, DecodeError};

/// The filters that only pictures have.
#[derive(Clone, Copy)]
pub(super) enum Codec {
    Jpeg,
    Jpeg2000,
    Fax,
    Jbig2,
}

impl Codec {
    pub fn named(filter: &[u8]) -> Option<Self> {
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

/// The file and its extension. `data` is the stream's, with all filters undone but `codec`.
pub(super) fn as_file(
    document: &Document,
    stream: &Stream,
    data: Vec<u8>,
    codec: Option<Codec>,
    limit: u64,
) -> Result<(&'static str, Vec<u8>), DecodeError> {
    let number = |of: &Dictionary, key: &[u8]| of.get_deref(key, document).and_then(Object::as_i64).ok();
    let side = |key| number(&stream.dict, key).and_then(|side| u32::try_from(side).ok()).filter(|&side| side > 0);
    let (Some(width), Some(height)) = (side(b"Width"), side(b"Height")) else { return Ok(("bin", data)) };
    let check = |width: u32, height: u32| {
        Contents::default().check_size(width, height)?;
        if u64::from(width) * u64::from(height) > limit { Err(DecodeError::Bomb { limit }) } else { Ok(()) }
    };
    let parameters = stream.dict.get_deref(b"DecodeParms", document).ok();
    let parameters = parameters.and_then(|all| all.as_array().map_or(Some(all), |each| each.last()));
    let parameters =
        parameters.and_then(|own| document.dereference(own).ok()?.1.as_dict().ok().cloned()).unwrap_or_default();
    let raster = match codec {
        Some(Codec::Jpeg) => return Ok(("jpg", data)),
        None => {
            let bits = number(&stream.dict, b"BitsPerComponent").unwrap_or(1) as usize;
            match unpacked(&data, width, height, bits) {
                Some(samples) => Raster { width, height, bits, samples },
                None => return Ok(("bin", data)),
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
    let header = format!("P7\nWIDTH {width}\nHEIGHT {height}\nDEPTH {channels}\nMAXVAL {}\nENDHDR\n", (1 << bits) - 1);
    Ok(if (1..=4).contains(&channels) { ("pam", [header.into_bytes(), samples].concat()) } else { ("bin", samples) })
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
