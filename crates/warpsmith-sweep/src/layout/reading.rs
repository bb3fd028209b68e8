//! Reads any stretch of one layout's stream.

use std::borrow::Cow;
use std::ops::Deref;

use warpsmith_types::sweep::{Rhythm, View, Walk};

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
    passes: Vec<Pass>,
}

/// One walk over all the cells.
#[derive(Clone)]
pub struct Pass {
    /// Where each of a cell's samples lies in it. `None` is the alpha of a picture that has none.
    pub lanes: Vec<Option<usize>>,
    /// The bits taken of each sample of some cells, after which the pattern repeats.
    pub masks: Vec<u8>,
    widths: Vec<u32>,
    /// One for each lane, if each is there and gives one run of bits in every cell. Otherwise none.
    fields: Vec<Field>,
    period_bits: u64,
    bits: u64,
}

/// How one sample's bits get to their place among those of its cell.
#[derive(Clone, Copy)]
struct Field {
    lane: usize,
    /// [`REVERSED`] if the lowest bit is read first.
    order: &'static [u8; 256],
    mask: u32,
    rotation: u32,
}

impl Field {
    fn all(lanes: &[Option<usize>], masks: &[u8], low_first: bool) -> Option<Vec<Self>> {
        (masks.len() == lanes.len()).then_some(())?;
        let field = |(index, (&lane, &mask)): (usize, (&Option<usize>, &u8))| {
            let (order, mask) = if low_first { (&REVERSED, mask.reverse_bits()) } else { (&AS_THEY_ARE, mask) };
            let below = mask.trailing_zeros() % 8;
            (mask >> below == low_bits(mask.count_ones())).then_some(())?;
            let rotation = (count_bits(&masks[index + 1..]) as u32).wrapping_sub(below);
            Some(Self { lane: lane?, order, mask: mask.into(), rotation })
        };
        lanes.iter().zip(masks).enumerate().map(field).collect()
    }

    #[inline(always)]
    fn of(self, sample: u8) -> u32 {
        (u32::from(self.order[usize::from(sample)]) & self.mask).rotate_left(self.rotation)
    }
}

static AS_THEY_ARE: [u8; 256] = all_bytes(false);
static REVERSED: [u8; 256] = all_bytes(true);

const fn all_bytes(are_reversed: bool) -> [u8; 256] {
    let (mut bytes, mut byte) = ([0; 256], 0);
    while byte < 256 {
        bytes[byte] = if are_reversed { (byte as u8).reverse_bits() } else { byte as u8 };
        byte += 1;
    }
    bytes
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

    /// The bits of the first `cells` cells.
    pub fn bits_in(&self, cells: u32) -> u64 {
        let (samples, period) = (u64::from(cells) * self.lanes.len() as u64, self.masks.len() as u64);
        samples / period * self.period_bits + count_bits(&self.masks[..(samples % period) as usize])
    }
}

impl Route {
    pub fn new(source: &Source, layout: Layout) -> Result<Self, LayoutError> {
        let walk = source.walk(&layout)?;
        let pass = |picks: &[super::Pick]| {
            let lanes = picks.iter().map(|pick| source.lane(&layout, pick.channel)).collect::<Result<Vec<_>, _>>()?;
            let masks: Vec<u8> = picks.iter().map(|pick| pick.mask).collect();
            let masks = if layout.pixel_aligned { pixel_aligned(&masks) } else { masks };
            let (widths, period_bits) = (masks.iter().map(|mask| mask.count_ones()).collect(), count_bits(&masks));
            let fields = Field::all(&lanes, &masks, layout.low_first).unwrap_or_default();
            let pass = Pass { bits: 0, lanes, masks, widths, fields, period_bits };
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

    /// Fills `bytes` from bit `start` on. The stream must have that many.
    pub fn fill(&self, start: u64, bytes: &mut [u8]) {
        match self.first_pass().fields[..] {
            _ if self.passes.len() > 1 => self.fill_by_samples(start, bytes),
            [a] => self.fill_by_fields([a], start, bytes),
            [a, b] => self.fill_by_fields([a, b], start, bytes),
            [a, b, c] => self.fill_by_fields([a, b, c], start, bytes),
            [a, b, c, d] => self.fill_by_fields([a, b, c, d], start, bytes),
            _ => self.fill_by_samples(start, bytes),
        }
        let flip = if self.layout.inverted { u8::MAX } else { 0 };
        if self.layout.msb || self.layout.inverted {
            for byte in bytes {
                *byte = flip ^ if self.layout.msb { REVERSED[usize::from(*byte)] } else { *byte };
            }
        }
    }

    /// The quick way, for the usual layouts.
    fn fill_by_fields<const LANES: usize>(&self, fields: [Field; LANES], start: u64, bytes: &mut [u8]) {
        let pass = self.first_pass();
        if pass.widths.iter().all(|&width| width == 1) && bytes.len() > 64 && !self.layout.prime {
            return self.fill_by_single_bits(fields, start, bytes);
        }
        let (source, cell_bits) = (self.source.bytes, pass.period_bits as u32);
        let mut cells = self.cell_addresses((start / pass.period_bits) as u32);
        // The bits of the first cell that come before the start are never counted.
        let (mut pending, mut pending_bits) = (0u64, -((start % pass.period_bits) as i32));
        for word in bytes.chunks_mut(4) {
            let wanted = 8 * word.len() as i32;
            while pending_bits < wanted {
                let cell = cells.next().expect("the stream has that many bytes");
                let bits = fields.iter().fold(0, |bits, field| bits | field.of(source[cell + field.lane]));
                (pending, pending_bits) = (pending << cell_bits | u64::from(bits), pending_bits + cell_bits as i32);
            }
            pending_bits -= wanted;
            let taken = (((pending >> pending_bits) as u32) << (32 - wanted)).to_be_bytes();
            match <&mut [u8; 4]>::try_from(&mut *word) {
                Ok(whole) => *whole = taken,
                Err(_) => word.iter_mut().zip(taken).for_each(|(byte, taken)| *byte = taken),
            }
        }
    }

    /// A long stretch of one bit of each sample. A line's samples are put side by side, and then packed eight at a time.
    fn fill_by_single_bits<const LANES: usize>(&self, fields: [Field; LANES], mut start: u64, bytes: &mut [u8]) {
        const PIECE: usize = 512;
        let (walk, masks) = (self.walk, &self.first_pass().masks);
        let masks: [u8; LANES] = std::array::from_fn(|index| masks[index]);
        let mut bits = vec![[0u8; LANES]; 8 * PIECE.min(bytes.len()) / LANES + 2];
        for piece in bytes.chunks_mut(PIECE) {
            let (mut cell, skipped) = ((start / LANES as u64) as u32, start as usize % LANES);
            let mut unfilled = &mut bits[..(skipped + 8 * piece.len()).div_ceil(LANES)];
            while !unfilled.is_empty() {
                let run = unfilled.len().min((walk.line_cells - cell % walk.line_cells) as usize);
                let mut address = walk.address(cell);
                for own in unfilled.split_off_mut(..run).unwrap_or_default() {
                    *own = std::array::from_fn(|at| self.source.bytes[address as usize + fields[at].lane] & masks[at]);
                    address += walk.cell_step;
                }
                cell += run as u32;
            }
            for (byte, eight) in piece.iter_mut().zip(bits.as_flattened()[skipped..].as_chunks().0) {
                // Each byte is zero or a power of two, so adding 127 carries into its top bit and no further.
                let tops = (u64::from_le_bytes(*eight) + 0x7F7F_7F7F_7F7F_7F7F) & 0x8080_8080_8080_8080;
                *byte = ((tops >> 7).wrapping_mul(0x8040_2010_0804_0201) >> 56) as u8;
            }
            start += 8 * piece.len() as u64;
        }
    }

    fn fill_by_samples(&self, start: u64, bytes: &mut [u8]) {
        let (mut pending, mut pending_bits, mut filled) = (0u32, 0, 0);
        let opaque = self.source.picture().map_or(u8::MAX, |picture| low_bits(picture.depth.min(8).into()));
        let (source, low_first) = (self.source.bytes, self.layout.low_first);
        self.visit(start, 8 * bytes.len() as u64, |Sample { address, mask, width }| {
            let taken = gather(address.map_or(opaque, |address| source[address]), mask);
            pending = pending << width | u32::from(if low_first { taken.reverse_bits() >> (8 - width) } else { taken });
            pending_bits += width;
            if pending_bits >= 8 {
                pending_bits -= 8;
                (bytes[filled], filled) = ((pending >> pending_bits) as u8, filled + 1);
            }
        });
    }

    /// Shows, in order, the samples that hold `count` bits from bit `start` on, with masks of just those bits.
    pub fn visit(&self, mut start: u64, mut count: u64, mut each: impl FnMut(Sample)) {
        for pass in &self.passes {
            if start >= pass.bits {
                start -= pass.bits;
                continue;
            }
            let first_cell = start / pass.period_bits * (pass.masks.len() / pass.lanes.len()) as u64;
            let (mut skip, mut turn) = ((std::mem::take(&mut start) % pass.period_bits) as u32, 0);
            for cell in self.cell_addresses(first_cell as u32) {
                for lane in &pass.lanes {
                    let (mut mask, mut width) = (pass.masks[turn], pass.widths[turn]);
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

    fn cell_addresses(&self, first: u32) -> impl Iterator<Item = usize> {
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

/// The bits of `sample` under `mask`, moved together at the low end.
#[inline]
fn gather(sample: u8, mask: u8) -> u8 {
    let shift = mask.trailing_zeros();
    let is_one_run = (mask >> shift).wrapping_add(1) & mask >> shift == 0;
    if is_one_run {
        return (sample & mask) >> shift;
    }
    (0..8).rev().filter(|bit| mask >> bit & 1 == 1).fold(0, |taken, bit| taken << 1 | sample >> bit & 1)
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
