//! Turns a file into its samples, exactly as stored, and the regions of its container.

mod bmp;
mod bytes;
mod collect;
mod error;
mod gif;
mod jpeg;
mod model;
mod png;
mod pnm;
mod raster;
mod riff;
#[cfg(test)]
mod tests;
mod tiff;
mod unpack;
mod wav;
mod webp;

pub(crate) use error::DecodeError;
pub(crate) use model::{Carrier, Colour, Grid, Picture, Region, Role, Samples, Surface};

/// Decodes a file, telling its type by content. `None` means that it is of no carrier type.
pub(crate) fn decode(file: &[u8]) -> Result<Option<Carrier>, DecodeError> {
    // PNG comes last because it is recognised even without its signature.
    let decoders =
        [jpeg::decode, gif::decode, bmp::decode, tiff::decode, webp::decode, wav::decode, pnm::decode, png::decode];
    decoders.iter().find_map(|decode| decode(file).transpose()).transpose()
}
