//! Which streams the wide sweep reads, and with which combs.

use rayon::prelude::*;
use warpsmith_sweep::layout::{self as bits, Channel, Order, Reading, Source};
use warpsmith_sweep::wide::{Comb, Combs, Path, Plane};

use super::corner::Corner;
use crate::Layout;
use crate::layout::Stretch;
use crate::search::{Node, Origin};
use crate::step::{Action, Argument, StepKind};

/// A width, a height, and the bits of a cell.
type Cells = (usize, (usize, usize));

pub(super) static PATH: StepKind<(Path, Cells)> = StepKind::new(
    "path:NAME:WIDTH:HEIGHT:BITS",
    "rows of cells of so many bits, in the order of a `snake`, a `spiral`, the same `outwards`, a `zigzag` or `hilbert`'s curve",
    |&(path, (width, (height, bits))), value, _| {
        let fits = |stream: &[u8]| {
            width
                .checked_mul(height)
                .and_then(|own| own.checked_mul(bits))
                .is_some_and(|all| all > 0 && all / 8 <= stream.len())
        };
        Ok(value
            .with_bytes(|stream| fits(stream).then(|| path.through(stream, [width, height], bits, usize::MAX)))?
            .ok_or("has too few bits")?
            .into())
    },
);
pub(super) static XOR: StepKind<(String, String)> =
    StepKind::new("layouts-xor:LAYOUT:LAYOUT", "the XOR of two layouts' streams", |(first, second), value, budget| {
        let mut stream = |name: &str| {
            Stretch { layout: name.parse().map_err(|_| "names no layout")?, bit_offset: 0, length: None }
                .apply(value, budget)
        };
        let (first, second) = (stream(first)?, stream(second)?);
        Ok(first.with_bytes(|first| second.with_bytes(|second| xor(first, second)))??.into())
    });
pub(super) static CHANGES: StepKind<u8> =
    StepKind::new("changes:BITS", "the XOR of each bit with the one so many later, up to 8", |&lag, value, _| {
        value.with_bytes(|stream| changes(stream, lag.min(8)).into())
    });

impl Argument for Path {
    fn write(&self) -> String {
        self.name().into()
    }

    fn read(written: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|own| own.name() == written)
    }
}

fn xor(first: &[u8], second: &[u8]) -> Vec<u8> {
    first.iter().zip(second).map(|(a, b)| a ^ b).collect()
}

fn changes(stream: &[u8], lag: u8) -> Vec<u8> {
    stream.array_windows().map(|&[own, next]| own ^ (u16::from_be_bytes([own, next]) << lag >> 8) as u8).collect()
}

/// Some combs, each from so many starts, for characters of so many bits.
pub(super) struct Pass {
    pub combs: Vec<Comb>,
    pub starts: usize,
    pub width: usize,
}

pub(super) struct Stream {
    /// All of it, or as much of its start as the passes reach.
    pub bytes: Vec<u8>,
    pub origin: Origin,
    pub passes: Vec<Pass>,
    /// Whether the usual sweep reads it too.
    pub is_layout: bool,
    /// Whether longer keys and added numbers are solved in it.
    pub takes_keys: bool,
    /// Whether each byte is a whole sample. Those are far from random, so that some key or shift makes a flag of any photo.
    pub is_whole: bool,
    pub corner: Option<Corner>,
}

/// Streams that are made together.
pub(super) enum Family {
    /// All that begins with the lowest bit of some channels. The longest strides are tried if they are common ones.
    LowBits {
        channels: &'static [Channel],
        are_common: bool,
    },
    Xor([Channel; 2]),
}

struct Lister<'a> {
    node: &'a Node,
    source: &'a Source<'a>,
    is_deep: bool,
    streams: Vec<Stream>,
}

/// How many starts the likely combs are tried from, and the longest of their strides.
const NEAR: usize = 4096;
const LIKELY_STRIDE: u32 = 256;

pub(super) fn families(source: &Source) -> Vec<Family> {
    use Channel::{Alpha, Blue, Every, Green, Index, Red, Track};
    let low_bits = |(number, channels)| Family::LowBits { channels, are_common: number < 4 };
    let Some(picture) = source.picture() else {
        return [&[Every][..], &[Track(1)], &[Track(2)]].into_iter().enumerate().map(low_bits).collect();
    };
    let is_grey = matches!(picture.colour, warpsmith_formats::Colour::Grey(_));
    let mut all: Vec<&[Channel]> =
        if is_grey { vec![&[Red]] } else { vec![&[Red, Green, Blue], &[Red], &[Green], &[Blue], &[Blue, Green, Red]] };
    all.extend(picture.alpha.into_iter().flat_map(|_| [&[Alpha][..], &[Red, Green, Blue, Alpha]]));
    all.extend(picture.indices.map(|_| &[Index][..]));
    let pairs = [[Red, Green], [Red, Blue], [Green, Blue]].into_iter().filter(|_| !is_grey);
    all.into_iter().enumerate().map(low_bits).chain(pairs.map(Family::Xor)).collect()
}

impl Family {
    /// Unless the search `is_deep`, the streams get short strides, near their start.
    pub fn streams(&self, node: &Node, source: &Source, is_deep: bool) -> Vec<Stream> {
        let mut lister = Lister { node, source, is_deep, streams: Vec::new() };
        let size = source.picture().map(|picture| [picture.pixels.width, picture.pixels.height]);
        match *self {
            Self::LowBits { channels, are_common } => lister.low_bits(channels, are_common, size),
            Self::Xor(both) => lister.xor(both.map(|own| bits::Layout::new(1, &[own], Order::ROWS))),
        }
        lister.streams
    }
}

impl Lister<'_> {
    fn starts(&self) -> usize {
        if self.is_deep { usize::MAX } else { NEAR }
    }

    /// Up to `most` bytes, unless the search is deep. A stream that never changes gives nothing.
    fn read(&self, layout: &bits::Layout, most: usize) -> Option<Vec<u8>> {
        let bytes = Reading::new(self.source, layout.clone())
            .ok()?
            .read(0, if self.is_deep { Plane::MOST_BYTES } else { most });
        bytes.iter().any(|&own| own != bytes[0]).then_some(bytes)
    }

    fn named(&self, layout: &bits::Layout) -> Layout {
        Layout::new(layout.clone(), self.node.origin.part.as_deref())
    }

    fn of_layout(&self, layout: &bits::Layout) -> Origin {
        let step = Stretch { layout: self.named(layout), bit_offset: 0, length: None };
        self.node.origin.derived(step.into(), &format!("in the layout {layout}"))
    }

    /// Gives a stream that is only read bit after bit.
    fn plain(&mut self, bytes: Vec<u8>, origin: Origin) {
        let passes = vec![Pass { combs: Combs::within(u64::MAX).plain().list, starts: usize::MAX, width: 8 }];
        self.streams.push(Stream {
            bytes,
            origin,
            passes,
            is_layout: false,
            takes_keys: false,
            is_whole: false,
            corner: None,
        });
    }

    fn xor(&mut self, both: [bits::Layout; 2]) {
        let [Some(first), Some(second)] = both.each_ref().map(|own| self.read(own, NEAR / 4)) else { return };
        let [one, other] = both.each_ref().map(|own| self.named(own).to_string());
        let origin =
            self.node.origin.derived(XOR.with((one, other)), &format!("in the XOR of {} and {}", both[0], both[1]));
        self.plain(xor(&first, &second), origin);
    }

    fn low_bits(&mut self, channels: &[Channel], are_common: bool, size: Option<[u32; 2]>) {
        let (cell, starts, is_deep) = (channels.len() as u32, self.starts(), self.is_deep);
        let longest = if is_deep && are_common { 4096 } else { LIKELY_STRIDE };
        let columns = Order { columns_first: true, ..Order::ROWS };
        for (order, size) in
            [(Order::ROWS, size)].into_iter().chain(size.map(|[width, height]| (columns, Some([height, width]))))
        {
            let (layout, is_by_rows) = (bits::Layout::new(1, channels, order), order == Order::ROWS);
            // A spiral goes all around the picture at once, and a diagonal all through it.
            let is_read_far = is_by_rows && (are_common || cell == 4);
            let Some(mut bytes) = self.read(&layout, if is_read_far { 1 << 22 } else { 1 << 15 }) else { continue };
            let corner = size.and_then(|[width, _]| Corner::of(&bytes, cell, width));
            if corner.is_some() && !is_read_far {
                bytes = self.read(&layout, 1 << 22).unwrap_or(bytes);
            }
            let (combs, longest) =
                (|| Combs::within(8 * bytes.len() as u64), if is_by_rows { longest } else { longest / 16 });
            let mut most = combs().strides(1, 2..=longest).runs(1, 16).rotations(cell);
            if cell > 1 {
                most = most
                    .strides(cell, 2..=longest)
                    .runs(cell, if is_deep && are_common && is_by_rows { 16 } else { 4 });
            }
            if let Some([width, _]) = size {
                // Each phase of a rectangle's row is a comb of its own.
                let widest = if is_deep && are_common && is_by_rows { 64 } else { 8 };
                most = most.diagonals(cell, cell, width).rectangles(cell, width, 2..=widest);
                most = most.rectangles(
                    cell,
                    width,
                    [16, 32, 64, 100, 128, 200, 256].into_iter().filter(|&own| are_common && own > widest),
                );
            }
            let passes = vec![
                Pass { combs: combs().plain().list, starts: usize::MAX, width: 8 },
                Pass { combs: combs().plain().strides(1, 2..=if is_deep { 16 } else { 4 }).list, starts, width: 7 },
                Pass { combs: most.list, starts, width: 8 },
            ];
            let origin = self.of_layout(&layout);
            let head = &bytes[..bytes.len().min(starts / 4)];
            let lags = [1, cell as u8].into_iter().take(if cell > 1 { 2 } else { 1 }).filter(|_| is_by_rows);
            let of_lag =
                |lag| (changes(head, lag), origin.derived(CHANGES.with(lag), "in the changes between neighbours"));
            let mut others = Vec::from_iter(lags.map(of_lag));
            if let Some([width, height]) = size.map(|size| size.map(|own| own as usize)) {
                let (most, least) = if is_deep { (usize::MAX, 1) } else { (NEAR / 4 + 2 * width, usize::MAX) };
                others.par_extend(Path::ALL.into_par_iter().with_min_len(least).map(|path| {
                    let step = PATH.with((path, (width, (height, cell as usize))));
                    let place = format!("along a path of the kind {}", path.name());
                    (path.through(&bytes, [width, height], cell as usize, most), origin.derived(step, &place))
                }));
            }
            self.streams.push(Stream {
                bytes,
                origin,
                passes,
                is_layout: true,
                takes_keys: true,
                is_whole: false,
                corner,
            });
            others.into_iter().for_each(|(bytes, origin)| self.plain(bytes, origin));
        }
        for other in [2, 4, 128].into_iter().filter(|_| are_common) {
            self.xor([1, other].map(|mask| bits::Layout::new(mask, channels, Order::ROWS)));
        }
        // OpenCV's loops take blue first.
        for (mask, width) in
            [(2, 1), (3, 2), (255, 8)].into_iter().filter(|&(mask, _)| are_common || mask == 3 && cell > 1)
        {
            self.more_bits(channels, mask, width, size);
        }
    }

    /// The second bit of each sample, its lowest two, or all eight.
    fn more_bits(&mut self, channels: &[Channel], mask: u8, bits: u32, size: Option<[u32; 2]>) {
        let (layout, cell) = (bits::Layout::new(mask, channels, Order::ROWS), bits * channels.len() as u32);
        let reach = if bits == 8 { 1 << 18 } else { 1 << 14 };
        let Some(bytes) = self.read(&layout, reach) else { return };
        let longest = if self.is_deep { 512 / bits } else { 32 };
        let mut combs = Combs::within(8 * bytes.len() as u64).plain().strides(bits, 2..=longest);
        if bits == 2 {
            combs = combs.alternations();
        }
        if cell > bits {
            combs = combs.strides(cell, 2..=longest / 4);
        }
        if let Some([width, _]) = size {
            combs = combs.diagonals(cell, cell, width);
        }
        // Whole samples of a photo keep their highest bit as text does, so that every start would have to be weighed.
        let starts = if bits == 8 { self.starts().min(16 * NEAR) } else { self.starts() };
        let passes = vec![Pass { combs: combs.list, starts, width: 8 }];
        let origin = self.of_layout(&layout);
        self.streams.push(Stream {
            bytes,
            origin,
            passes,
            is_layout: true,
            takes_keys: bits == 2,
            is_whole: bits == 8,
            corner: None,
        });
    }
}
