//! Finds the cells and samples that a layout speaks of in a decoded buffer.

use std::sync::{Arc, OnceLock};

use warpsmith_types::sweep::Walk;

use super::{Channel, Layout, LayoutError, Order};
use warpsmith_formats::{Colour, Grid, Picture, Samples, Sound, Surface};

/// One picture, recording or run of bytes, ready to be read.
pub struct Source<'a> {
    pub bytes: &'a [u8],
    pub samples: &'a Samples,
    primes: OnceLock<Arc<[u32]>>,
}

impl<'a> Source<'a> {
    pub fn of(surface: &'a Surface) -> Self {
        Self { bytes: &surface.bytes, samples: &surface.samples, primes: OnceLock::new() }
    }

    pub fn of_bytes(bytes: &'a [u8]) -> Self {
        Self { bytes, samples: &Samples::Bytes, primes: OnceLock::new() }
    }

    pub fn picture(&self) -> Option<&'a Picture> {
        match self.samples {
            Samples::Picture(picture) => Some(picture),
            _ => None,
        }
    }

    /// Saves working out the primes, if these are those of a source of the same shape.
    pub(crate) fn offer_primes(&self, primes: &Arc<[u32]>) {
        if !primes.is_empty() {
            _ = self.primes.set(primes.clone());
        }
    }

    /// The primes below the number of cells in the source's largest grid.
    pub fn primes(&self) -> &Arc<[u32]> {
        self.primes.get_or_init(|| {
            let cells = |grid: &Grid| grid.width as usize * grid.height as usize;
            let limit =
                self.picture().map_or(self.bytes.len(), |picture| cells(&picture.pixels).max(cells(&picture.stored)));
            primal_sieve::Primes::all().take_while(|&prime| prime < limit).map(|prime| prime as u32).collect()
        })
    }

    /// The cells that `layout` visits, in its order.
    pub(super) fn walk(&self, layout: &Layout) -> Result<Walk, LayoutError> {
        let line = |cell_bytes: usize| Grid::packed(0, (self.bytes.len() / cell_bytes) as u32, 1, cell_bytes);
        let grid = match (self.samples, layout.picks[0].channel) {
            (Samples::Picture(picture), _) if layout.order.stored => picture.stored,
            (Samples::Picture(picture), Channel::Index) => picture.indices.ok_or_else(|| absent("palette"))?,
            (Samples::Picture(picture), _) => picture.pixels,
            (Samples::Sound(_), _) if layout.order.stored => line(1),
            (&Samples::Sound(Sound { channels, sample_bytes, .. }), Channel::Track(_)) => {
                line(usize::from(channels) * usize::from(sample_bytes))
            }
            (&Samples::Sound(Sound { sample_bytes, .. }), _) => line(sample_bytes.into()),
            (Samples::Bytes, _) => line(1),
        };
        let mut walk = walk(grid, layout.order);
        if layout.prime {
            walk.cells = self.primes().partition_point(|&prime| prime < walk.cells) as u32;
        }
        Ok(walk)
    }

    /// Where in one of `layout`'s cells the channel's byte lies. `None` is the alpha of an opaque picture.
    pub(super) fn lane(&self, layout: &Layout, channel: Channel) -> Result<Option<usize>, LayoutError> {
        let of_indices = layout.picks[0].channel == Channel::Index;
        let (low_byte, sample_bytes, byte_step) = match (self.samples, channel) {
            _ if layout.order.stored => (Some(0), 1, 0),
            (Samples::Picture(_), Channel::Index) if of_indices => (Some(0), 1, 0),
            (Samples::Picture(picture), Channel::Red | Channel::Green | Channel::Blue | Channel::Alpha)
                if !of_indices =>
            {
                let low_byte = match (channel, picture.colour) {
                    (Channel::Alpha, _) => picture.alpha,
                    (_, Colour::Grey(lane))
                    | (Channel::Red, Colour::Rgb([lane, _, _]))
                    | (Channel::Green, Colour::Rgb([_, lane, _]))
                    | (_, Colour::Rgb([_, _, lane])) => Some(lane),
                };
                (low_byte, 1 + u8::from(picture.high_byte.is_some()), picture.high_byte.unwrap_or(0))
            }
            (&Samples::Sound(Sound { channels, sample_bytes, .. }), Channel::Track(number)) if number <= channels => {
                (Some(usize::from(number - 1) * usize::from(sample_bytes)), sample_bytes, 1)
            }
            (&Samples::Sound(Sound { sample_bytes, .. }), Channel::Every) => (Some(0), sample_bytes, 1),
            (Samples::Bytes, Channel::Every) => (Some(0), 1, 0),
            (Samples::Picture(_), Channel::Every) => return Err(absent("default channel; name some, such as rgb")),
            _ => return Err(absent(&format!("channel {channel} to go with this layout"))),
        };
        if layout.byte >= sample_bytes {
            return Err(absent(&format!("byte {} in its samples, counting from 0", layout.byte)));
        }
        Ok(low_byte.map(|lane| lane.wrapping_add_signed(isize::from(layout.byte) * byte_step)))
    }

    /// How many of `layout`'s cells make one pixel, or one moment of a recording. More than one where channels take
    /// turns.
    pub fn interleaved(&self, layout: &Layout) -> u32 {
        const MOST: u32 = 16;
        let cells = match (self.samples, layout.picks[0].channel) {
            (Samples::Picture(picture), _) if layout.order.stored => picture.stored.width / picture.pixels.width,
            (&Samples::Sound(Sound { channels, sample_bytes, .. }), Channel::Every) => {
                u32::from(channels) * if layout.order.stored { sample_bytes.into() } else { 1 }
            }
            _ => 1,
        };
        cells.clamp(1, MOST)
    }
}

fn absent(what: &str) -> LayoutError {
    LayoutError::Absent(what.to_owned())
}

fn walk(grid: Grid, order: Order) -> Walk {
    let axis = |length: u32, step: i64, backwards: bool| {
        if backwards { (length.saturating_sub(1), length, -step) } else { (0, length, step) }
    };
    let (x, width, across) = axis(grid.width, grid.cell_step as i64, order.right_to_left);
    let (y, height, down) = axis(grid.height, grid.row_step as i64, order.bottom_up);
    let (line_cells, cell_step, line_step) =
        if order.columns_first { (height, down, across) } else { (width, across, down) };
    Walk {
        origin: grid.address(x, y) as i64,
        cell_step,
        line_step,
        line_cells: line_cells.max(1),
        cells: width * height,
    }
}
