//! Makes a picture of stored rows. Samples that do not have bytes to themselves are unpacked behind the rows.

use crate::{Colour, Grid, Picture, Samples, Surface};

/// Rows as a file stores them.
pub(crate) struct Rows {
    pub bytes: Vec<u8>,
    pub stored: Grid,
    /// Pixels in a row.
    pub width: u32,
}

/// How a stored pixel is made up. `colour` and `alpha` count samples, not bytes.
#[derive(Clone, Copy)]
pub(crate) struct PixelFormat {
    pub depth: u8,
    pub channels: usize,
    pub colour: Colour,
    pub alpha: Option<usize>,
    pub little_endian: bool,
}

impl PixelFormat {
    /// Grey, grey and alpha, RGB or RGBA by the number of channels, big-endian.
    pub fn plain(channels: usize, depth: u8) -> Self {
        let (colour, colours) = if channels < 3 { (Colour::Grey(0), 1) } else { (Colour::Rgb([0, 1, 2]), 3) };
        Self { depth, channels, colour, alpha: (channels > colours).then_some(colours), little_endian: false }
    }

    pub fn pixel_bits(&self) -> usize {
        self.channels * usize::from(self.depth)
    }

    pub fn row_bytes(&self, width: u32) -> usize {
        (width as usize * self.pixel_bits()).div_ceil(8)
    }
}

/// The colours of all 256 indices as RGBA; those that the file does not give are opaque black.
pub(crate) struct Palette {
    colours: [[u8; 4]; 256],
    has_alpha: bool,
}

impl Palette {
    pub fn new(rgb: impl IntoIterator<Item = [u8; 3]>) -> Self {
        let mut colours = [[0, 0, 0, u8::MAX]; 256];
        for (colour, rgb) in colours.iter_mut().zip(rgb) {
            colour[..3].copy_from_slice(&rgb);
        }
        Self { colours, has_alpha: false }
    }

    pub fn from_rgb(table: &[u8]) -> Self {
        Self::new(table.as_chunks().0.iter().copied())
    }

    pub fn with_alpha(mut self, alphas: &[u8]) -> Self {
        for (colour, &alpha) in self.colours.iter_mut().zip(alphas) {
            colour[3] = alpha;
        }
        Self { has_alpha: !alphas.is_empty(), ..self }
    }
}

impl Rows {
    /// Rows of `row_bytes` each, top first. A partial last row is filled with zeros, and a picture that ends inside
    /// its first row is narrowed, so that a header's claim allocates nothing. `None` if there is not one pixel.
    pub fn top_down(mut bytes: Vec<u8>, mut width: u32, mut row_bytes: usize, pixel_bits: usize) -> Option<Self> {
        if bytes.len() < row_bytes {
            row_bytes = bytes.len();
            width = (row_bytes * 8 / pixel_bits).min(width as usize) as u32;
        }
        if width == 0 {
            return None;
        }
        let height = bytes.len().div_ceil(row_bytes);
        bytes.resize(height * row_bytes, 0);
        Some(Self { bytes, stored: Grid::packed(0, u32::try_from(row_bytes).ok()?, height as u32, 1), width })
    }

    pub fn upside_down(self) -> Self {
        let origin = self.stored.address(0, self.stored.height - 1);
        Self { stored: Grid { origin, row_step: -self.stored.row_step, ..self.stored }, ..self }
    }

    /// A picture whose rows hold its samples.
    pub fn direct(mut self, format: PixelFormat) -> Surface {
        let grid = self.samples(format);
        self.picture(grid, format, None)
    }

    /// A picture whose rows hold indices of `depth` bits, at most 8.
    pub fn indexed(mut self, depth: u8, palette: &Palette) -> Surface {
        let indices = self.samples(PixelFormat::plain(1, depth));
        let channels = if palette.has_alpha { 4 } else { 3 };
        let pixels = self.derive(indices, channels, |indices, row| {
            for (pixel, &index) in row.chunks_exact_mut(channels).zip(indices) {
                pixel.copy_from_slice(&palette.colours[usize::from(index)][..channels]);
            }
        });
        self.picture(pixels, PixelFormat::plain(channels, 8), Some((indices, depth)))
    }

    /// A picture of little-endian words, from which masks select red, green, blue and perhaps alpha.
    pub fn masked(mut self, word_bytes: usize, masks: &[u32]) -> Surface {
        let depth = masks.iter().map(|mask| mask.count_ones()).max().unwrap_or(0).clamp(1, 16) as u8;
        let size = sample_bytes(depth);
        let pixels = self.derive(self.stored, masks.len() * size, |words, row| {
            for (pixel, word) in row.chunks_exact_mut(masks.len() * size).zip(words.chunks_exact(word_bytes)) {
                let word = word.iter().rfold(0, |word, &byte| word << 8 | u32::from(byte));
                for (sample, mask) in pixel.chunks_exact_mut(size).zip(masks) {
                    let value = (word & mask).unbounded_shr(mask.trailing_zeros());
                    sample.copy_from_slice(&value.to_be_bytes()[4 - size..]);
                }
            }
        });
        self.picture(pixels, PixelFormat::plain(masks.len(), depth), None)
    }

    /// Finds or makes a grid in which every sample has one or two whole bytes.
    fn samples(&mut self, format: PixelFormat) -> Grid {
        let (depth, size) = (usize::from(format.depth), sample_bytes(format.depth));
        if depth == size * 8 {
            return Grid { width: self.width, cell_step: format.channels * size, ..self.stored };
        }
        self.derive(self.stored, format.channels * size, |packed, row| {
            let (mut window, mut held, mut next) = (0u32, 0, 0);
            for sample in row.chunks_exact_mut(size) {
                while held < depth {
                    window = window << 8 | u32::from(packed[next]);
                    (held, next) = (held + 8, next + 1);
                }
                held -= depth;
                let value = window >> held & ((1 << depth) - 1);
                sample.copy_from_slice(&value.to_be_bytes()[4 - size..]);
            }
        })
    }

    /// Appends a grid of `cell`-byte pixels, each row made by `convert` from that row of `source`, a grid of bytes.
    fn derive(&mut self, source: Grid, cell: usize, convert: impl Fn(&[u8], &mut [u8])) -> Grid {
        let grid = Grid::packed(self.bytes.len(), self.width, source.height, cell);
        let row_bytes = self.width as usize * cell;
        let added = row_bytes * grid.height as usize;
        self.bytes.reserve_exact(added);
        self.bytes.resize(grid.origin + added, 0);
        let (old, new) = self.bytes.split_at_mut(grid.origin);
        for (y, row) in (0..).zip(new.chunks_exact_mut(row_bytes)) {
            convert(&old[source.address(0, y)..][..source.width as usize], row);
        }
        grid
    }

    fn picture(self, pixels: Grid, format: PixelFormat, indices: Option<(Grid, u8)>) -> Surface {
        let size = sample_bytes(format.depth);
        let low_first = format.little_endian && format.depth == 16;
        let low_byte = |sample: usize| sample * size + if low_first { 0 } else { size - 1 };
        let picture = Picture {
            pixels,
            colour: match format.colour {
                Colour::Grey(sample) => Colour::Grey(low_byte(sample)),
                Colour::Rgb(samples) => Colour::Rgb(samples.map(low_byte)),
            },
            alpha: format.alpha.map(low_byte),
            depth: format.depth,
            high_byte: (size == 2).then_some(if low_first { 1 } else { -1 }),
            indices: indices.map(|(grid, _)| grid),
            index_depth: indices.map_or(0, |(_, depth)| depth),
            stored: self.stored,
            is_lossy: false,
            showing: None,
        };
        Surface { bytes: self.bytes, samples: Samples::Picture(picture) }
    }
}

fn sample_bytes(depth: u8) -> usize {
    usize::from(depth).div_ceil(8)
}
