//! The samples of pictures and recordings, exactly as they are stored.
#![allow(missing_docs, reason = "fields with plain names need no more words")]

/// A buffer of samples and how to find each of them in it.
#[derive(Debug)]
pub struct Surface {
    pub bytes: Vec<u8>,
    pub samples: Samples,
}

#[derive(Debug)]
pub enum Samples {
    Picture(Picture),
    Sound(Sound),
    /// No structure is known.
    Bytes,
}

/// Interleaved little-endian samples that fill the buffer with whole frames.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sound {
    pub channels: u16,
    pub sample_bytes: u8,
    /// Frames a second.
    pub rate: u32,
    pub coding: Coding,
}

/// How a sample's bytes stand for a loudness.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Coding {
    Signed,
    Unsigned,
    Float,
    ALaw,
    MuLaw,
}

/// Every sample of a picture has a byte (or two) to itself, holding the stored value unscaled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Picture {
    /// For a palette picture, the colours that its indices stand for.
    pub pixels: Grid,
    pub colour: Colour,
    /// Where in a pixel the low byte of alpha lies.
    pub alpha: Option<usize>,
    /// Significant bits of a sample, 1 to 16; the widest channel's where they differ.
    pub depth: u8,
    /// For two-byte samples, the step from the low byte to the high one.
    pub high_byte: Option<isize>,
    /// Palette indices, one byte each.
    pub indices: Option<Grid>,
    /// The bits that the file gives each index, or 0 with no palette.
    pub index_depth: u8,
    /// The rows as the file stores them, unfiltered and with their padding, one cell a byte.
    pub stored: Grid,
    /// The colours went through lossy compression, so their low bits hold nothing. Alpha is still exact.
    pub is_lossy: bool,
    /// For a frame of an animation.
    pub showing: Option<Showing>,
}

/// How a viewer shows a frame.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Showing {
    /// Where its top left pixel goes.
    pub corner: [u32; 2],
    pub delay_ms: u32,
    /// The palette index that a GIF frame leaves undrawn.
    pub transparent_index: Option<u8>,
    /// Whether it stays under the next frame.
    pub stays: bool,
}

/// Where in a pixel the low byte of each colour sample lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Colour {
    Grey(usize),
    Rgb([usize; 3]),
}

/// A rectangle of equal cells in a buffer, never empty. Row 0 is the top of the picture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grid {
    pub width: u32,
    pub height: u32,
    /// Address of the top left cell.
    pub origin: usize,
    pub cell_step: usize,
    /// Negative where rows are stored bottom first.
    pub row_step: isize,
}

impl Grid {
    /// Rows that follow each other from `origin` with no padding.
    pub fn packed(origin: usize, width: u32, height: u32, cell_step: usize) -> Self {
        Self { width, height, origin, cell_step, row_step: (width as usize * cell_step) as isize }
    }

    pub fn cells(&self) -> u64 {
        u64::from(self.width) * u64::from(self.height)
    }

    pub fn address(&self, x: u32, y: u32) -> usize {
        (self.origin + x as usize * self.cell_step).wrapping_add_signed(y as isize * self.row_step)
    }
}

impl Surface {
    /// As a frame of an animation.
    pub(crate) fn shown(mut self, showing: Showing) -> Self {
        if let Samples::Picture(picture) = &mut self.samples {
            picture.showing = Some(showing);
        }
        self
    }

    /// As a picture that went through lossy compression, if it did.
    #[must_use]
    pub fn lossy_if(mut self, is_lossy: bool) -> Self {
        if let Samples::Picture(picture) = &mut self.samples {
            picture.is_lossy |= is_lossy;
        }
        self
    }

    /// A picture of 8-bit grey, grey and alpha, RGB or RGBA pixels, by the number of `channels`.
    pub fn picture(width: u32, height: u32, channels: usize, bytes: Vec<u8>) -> Self {
        assert_eq!(bytes.len(), width as usize * height as usize * channels);
        let picture = Picture {
            pixels: Grid::packed(0, width, height, channels),
            colour: if channels < 3 { Colour::Grey(0) } else { Colour::Rgb([0, 1, 2]) },
            alpha: channels.is_multiple_of(2).then_some(channels - 1),
            depth: 8,
            high_byte: None,
            indices: None,
            index_depth: 0,
            stored: Grid::packed(0, width * channels as u32, height, 1),
            is_lossy: false,
            showing: None,
        };
        Self { bytes, samples: Samples::Picture(picture) }
    }
}
