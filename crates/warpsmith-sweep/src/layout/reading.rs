//! Reads any stretch of one layout's stream.

use std::borrow::Cow;
use std::ops::Deref;

use warpsmith_types::sweep::{Rhythm, View, Walk};

use super::filling::Field;
use super::{Layout, LayoutError, Source, low_bits};
use warpsmith_formats::Tape;

/// A layout applied to a source.
pub struct Reading<'a> {
    pub source: &'a Source<'a>,
    route: Cow<'a, Route>,
}

impl Deref for Reading<'_> {
    type Target = Route;

    fn deref(&self) -> &Route {
        &self.route
    }
}

/// Where a layout's bits lie in any source of one shape.
#[derive(Clone)]
pub struct Route {
    pub layout: Layout,
    pub walk: Walk,
    /// One for each channel of a planar layout, otherwise one.
    pub(super) passes: Vec<Pass>,
}

/// One walk over all the cells.
#[derive(Clone)]
pub struct Pass {
    /// Where each of a cell's samples lies in it. `None` is the alpha of a picture that has none.
    pub lanes: Vec<Option<usize>>,
    /// The bits taken of each sample of some cells, after which the pattern repeats.
    pub masks: Vec<u8>,
    /// One for each mask.
    pub(super) fields: Vec<Field>,
    period_bits: u64,
    pub(super) bits: u64,
}

/// Some bits of one byte of the source.
#[derive(Clone, Copy, Debug)]
pub struct Sample {
    pub address: Option<usize>,
    pub mask: u8,
    /// How many bits the mask has.
    pub width: u32,
}

impl Pass {
    /// The bits that a cell gives on average, if every even number of cells in a line gives just so many for each.
    pub fn cell_bits(&self, line_cells: u32) -> Option<u32> {
        let (cells, bits) = ((self.masks.len() / self.lanes.len()) as u32, self.period_bits as u32);
        (cells <= 2 && line_cells.is_multiple_of(cells) && bits.is_multiple_of(cells)).then_some(bits / cells)
    }

    /// The first cell of the period that holds this bit, and the bits before it there.
    pub(super) fn period_at(&self, bit: u64) -> (u32, u32) {
        let cells = (self.masks.len() / self.lanes.len()) as u64;
        ((bit / self.period_bits * cells) as u32, (bit % self.period_bits) as u32)
    }

    /// The bits of the first `cells` cells.
    pub fn bits_in(&self, cells: u32) -> u64 {
        let (samples, period) = (u64::from(cells) * self.lanes.len() as u64, self.masks.len() as u64);
        samples / period * self.period_bits + count_bits(&self.masks[..(samples % period) as usize])
    }
}

impl Route {
    pub fn new(source: &Source, layout: Layout) -> Result<Self, LayoutError> {
        let walk = source.walk(&layout)?;
        let opaque = source.picture().map_or(u8::MAX, |picture| low_bits(picture.depth.min(8).into()));
        let pass = |picks: &[super::Pick]| {
            let lanes = picks.iter().map(|pick| source.lane(&layout, pick.channel)).collect::<Result<Vec<_>, _>>()?;
            let masks: Vec<u8> = picks.iter().map(|pick| pick.mask).collect();
            let masks = if layout.pixel_aligned { pixel_aligned(&masks) } else { masks };
            let field = |(&mask, &lane)| Field::new(lane, mask, layout.low_first, opaque);
            let fields = masks.iter().zip(lanes.iter().cycle()).map(field).collect();
            let pass = Pass { bits: 0, period_bits: count_bits(&masks), lanes, masks, fields };
            Ok(Pass { bits: pass.bits_in(walk.cells), ..pass })
        };
        let passes = layout
            .picks
            .chunks(if layout.planar { 1 } else { layout.picks.len() })
            .map(pass)
            .collect::<Result<_, _>>()?;
        Ok(Self { layout, walk, passes })
    }

    pub fn first_pass(&self) -> &Pass {
        &self.passes[0]
    }

    /// The stream's length.
    pub fn bits(&self) -> u64 {
        self.passes.iter().map(|pass| pass.bits).sum()
    }
}

impl<'a> Reading<'a> {
    pub fn new(source: &'a Source<'a>, layout: Layout) -> Result<Self, LayoutError> {
        Ok(Self { source, route: Cow::Owned(Route::new(source, layout)?) })
    }

    /// `route` was made for a source of the same shape.
    pub fn along(source: &'a Source<'a>, route: &'a Route) -> Self {
        Self { source, route: Cow::Borrowed(route) }
    }

    /// The same stream seen through one of its layout's views.
    pub fn through(&self, view: View) -> Self {
        Self::new(self.source, self.layout.through(view)).expect("a view takes the same channels")
    }

    /// The planar readings that contain this single channel's stream, each with the bits that come before it.
    pub fn planar_relatives(&self) -> impl Iterator<Item = (Self, u64)> {
        let relatives = self.layout.planar_relatives(self.source).into_iter();
        relatives.filter_map(|(layout, planes)| Some((Self::new(self.source, layout).ok()?, planes * self.bits())))
    }

    /// How the stream repeats itself where the carrier is smooth.
    pub fn rhythm(&self) -> Rhythm {
        let masks = &self.first_pass().masks;
        let sample = masks[0].count_ones();
        let mut cell: u32 = masks.iter().map(|mask| mask.count_ones()).sum();
        let interleaved = self.source.interleaved(&self.layout);
        // A lag is at most 32 bits; within a wider pixel, samples two or three bytes apart are the next most alike.
        cell *= [interleaved, 3, 2]
            .into_iter()
            .find(|&cells| interleaved.is_multiple_of(cells) && cells * cell <= 32)
            .unwrap_or(1);
        let even = masks.iter().all(|mask| *mask == masks[0]);
        let columns =
            if even && sample < 8 { 1 << sample.trailing_zeros() } else { (1 << cell.trailing_zeros()).min(16) };
        Rhythm { lags: [sample, cell], columns }
    }

    /// How many whole bytes there are from bit `start` on.
    pub fn bytes_from(&self, start: u64) -> usize {
        (self.bits().saturating_sub(start) / 8) as usize
    }

    /// `count` bytes from bit `start` on, or as many as there are.
    pub fn read(&self, start: u64, count: usize) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.append(start, count, &mut bytes);
        bytes
    }

    /// The bytes from bit `start` on, read only as far as they are asked for.
    pub fn tape(&self, start: u64) -> Tape<'_> {
        self.short_tape(start, usize::MAX)
    }

    /// The same, but with at most `count` of them.
    pub fn short_tape(&self, start: u64, count: usize) -> Tape<'_> {
        Tape::lazy(self.bytes_from(start).min(count), move |bytes, end| {
            self.append(start + 8 * bytes.len() as u64, end - bytes.len(), bytes)
        })
    }

    fn append(&self, start: u64, count: usize, bytes: &mut Vec<u8>) {
        let (first, count) = (bytes.len(), count.min(self.bytes_from(start)));
        bytes.resize(first + count, 0);
        self.fill(start, &mut bytes[first..]);
    }

    /// Shows, in order, the samples that hold `count` bits from bit `start` on, with masks of just those bits.
    pub fn visit(&self, mut start: u64, mut count: u64, mut each: impl FnMut(Sample)) {
        for pass in &self.passes {
            if start >= pass.bits {
                start -= pass.bits;
                continue;
            }
            let ((first_cell, mut skip), mut turn) = (pass.period_at(std::mem::take(&mut start)), 0);
            for cell in self.cell_addresses(first_cell) {
                for lane in &pass.lanes {
                    let (mut mask, mut width) = (pass.masks[turn], u32::from(pass.fields[turn].width));
                    turn = if turn + 1 == pass.masks.len() { 0 } else { turn + 1 };
                    if skip > 0 || count < width.into() {
                        let skipped = skip.min(width);
                        width = count.min((width - skipped).into()) as u32;
                        (mask, skip) = (self.some_bits(mask, skipped, width), skip - skipped);
                    }
                    if width > 0 {
                        count -= u64::from(width);
                        each(Sample { address: lane.map(|lane| cell + lane), mask, width });
                    }
                }
                if count == 0 {
                    return;
                }
            }
        }
    }

    pub(super) fn cell_addresses(&self, first: u32) -> impl Iterator<Item = usize> {
        let (walk, primes) = (self.walk, self.layout.prime.then(|| self.source.primes()));
        // Cells that can be stepped to before the address must be worked out afresh, which takes a division.
        let (mut address, mut run) = (0, 0);
        (first..walk.cells).map(move |cell| {
            address += walk.cell_step;
            if let Some(primes) = primes {
                address = walk.address(primes[cell as usize]);
            } else if run == 0 {
                (address, run) = (walk.address(cell), walk.line_cells - cell % walk.line_cells - 1);
            } else {
                run -= 1;
            }
            address as usize
        })
    }

    /// At most `keep` of a mask's bits, after the first `skip` in reading order.
    fn some_bits(&self, mask: u8, skip: u32, keep: u32) -> u8 {
        let in_order = (0..8).map(|index| if self.layout.low_first { 1 << index } else { 0x80 >> index });
        in_order.filter(|bit| mask & bit != 0).skip(skip as usize).take(keep as usize).sum()
    }
}

fn count_bits(masks: &[u8]) -> u64 {
    masks.iter().map(|mask| u64::from(mask.count_ones())).sum()
}

/// The masks of zsteg's `p` layouts, up to the first pixel that completes a byte.
///
/// A sample that would overfill the first byte gives only its lowest bits. Samples after that lose as many of their
/// highest bits as have been gathered beyond that byte, and what does not make a whole byte by the pixel's end is
/// dropped.
fn pixel_aligned(pixel: &[u8]) -> Vec<u8> {
    let (mut masks, mut gathered) = (Vec::new(), 0);
    while gathered < 8 {
        for &mask in pixel {
            let keep = if gathered < 8 { 8 - gathered } else { mask.count_ones().saturating_sub(gathered - 8) };
            let lowest_first = (0..8).map(|index| 1 << index).filter(|bit| mask & bit != 0);
            masks.push(lowest_first.take(keep as usize).sum());
            gathered += mask.count_ones().min(keep);
        }
    }
    for _ in 0..gathered % 8 {
        if let Some(last) = masks.iter_mut().rfind(|mask: &&mut u8| **mask != 0) {
            *last &= *last - 1;
        }
    }
    masks
}
