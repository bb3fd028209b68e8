//! What a decoded file consists of: samples to sweep, and the other bytes of its container.

/// A decoded file.
#[derive(Debug, Default)]
pub(crate) struct Carrier {
    /// Lower-case name of the file's type, such as `png`.
    pub format: &'static str,
    /// One for a still picture or a recording, one a frame or page otherwise, none for JPEG.
    pub surfaces: Vec<Surface>,
    pub regions: Vec<Region>,
    /// Damage that was read past, and what was not examined.
    pub warnings: Vec<String>,
    /// Whether a limit kept some of the file from being read.
    pub over_limit: bool,
}

/// A buffer of samples and how to find each of them in it.
#[derive(Debug)]
pub(crate) struct Surface {
    pub bytes: Vec<u8>,
    pub samples: Samples,
}

#[derive(Debug)]
pub(crate) enum Samples {
    Picture(Picture),
    /// Interleaved little-endian samples that fill the buffer with whole frames.
    Sound {
        channels: u16,
        sample_bytes: u8,
    },
    /// No structure is known.
    Bytes,
}

/// Every sample of a picture has a byte (or two) to itself, holding the stored value unscaled.
#[derive(Debug)]
pub(crate) struct Picture {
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
    /// The rows as the file stores them, unfiltered and with their padding, one cell a byte.
    pub stored: Grid,
}

/// Where in a pixel the low byte of each colour sample lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Colour {
    Grey(usize),
    Rgb([usize; 3]),
}

/// A rectangle of equal cells in a buffer, never empty. Row 0 is the top of the picture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Grid {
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

    pub fn address(&self, x: u32, y: u32) -> usize {
        (self.origin + x as usize * self.cell_step).wrapping_add_signed(y as isize * self.row_step)
    }
}

/// Bytes of the container that are not samples.
#[derive(Debug)]
pub(crate) struct Region {
    /// Unique in its carrier, of ASCII letters, digits and `-`: `trailer`, `chunk4-tEXt`. A layout name selects it by
    /// this.
    pub name: String,
    /// Where it lies, in words that follow "found": `after the IEND chunk`, `in the tEXt chunk "Comment"`.
    pub place: String,
    /// Decompressed, where the container compresses it.
    pub bytes: Vec<u8>,
    pub role: Role,
}

/// What a region may hold without being suspect.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// The format allows no bytes here, so any are a finding.
    Stray,
    /// The format allows bytes here but we do not know these; a file or text in them is a finding.
    Unknown,
    /// Ordinary metadata; only a flag or a file in it is a finding.
    Metadata,
    /// Metadata in which previews and compressed streams are at home too, such as EXIF.
    MetadataWithFiles,
}

#[cfg(any(test, feature = "internals"))]
impl Surface {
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
            stored: Grid::packed(0, width * channels as u32, height, 1),
        };
        Self { bytes, samples: Samples::Picture(picture) }
    }
}
