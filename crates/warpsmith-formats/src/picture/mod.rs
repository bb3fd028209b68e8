//! Pictures, with their samples exactly as stored.

pub(crate) mod bmp;
pub(crate) mod gif;
pub(crate) mod ico;
pub(crate) mod jpeg;
pub(crate) mod jpeg_2000;
pub(crate) mod jpeg_xl;
mod lzw;
mod pack_bits;
pub(crate) mod pcx;
pub(crate) mod png;
pub(crate) mod pnm;
pub(crate) mod psd;
pub(crate) mod qoi;
mod raster;
pub(crate) mod tga;
pub(crate) mod tiff;
pub(crate) mod webp;

/// The part of a PNG or BMP file that zsteg calls `name`: `imagedata`, `extradata:N`, `extradata:imagedata`, `chunk:N`
/// or `chunk:N:TYPE`.
pub fn zsteg_part(file: &[u8], name: &str) -> Option<Vec<u8>> {
    png::zsteg_part(file, name).or_else(|| bmp::zsteg_part(file, name))
}
