//! The evidence that a candidate needs: the bits it takes to say where it is, and a margin.

use crate::layout::{Channel, Layout, low_bits};

/// A header of up to this many bytes may stand before a payload that is otherwise at the start of its stream.
const HEADER_BYTES: u64 = 32;

/// Layouts that cost no more than this are those that tools choose.
pub const COMMON_LAYOUT: f64 = 14.0;

/// The threshold for one source.
#[derive(Clone, Copy, Debug)]
pub struct Threshold {
    layouts: f64,
    /// What is needed wherever it lies.
    base: f64,
}

impl Threshold {
    /// For one of a file's `sources` frames or regions, which is searched in `layouts` layouts. With a true model of the
    /// carrier, one clean file in 2 to the power of the `margin` would give a finding.
    pub fn new(layouts: u64, sources: usize, margin: f64) -> Self {
        Self { layouts: (layouts.max(1) as f64).log2(), base: (sources.max(1) as f64).log2() + margin }
    }

    pub fn needed(self, layout: &Layout, start: u64, stream_bits: u64) -> f64 {
        // One bit says whether the layout is described by its parts or by its number.
        let which_layout = 1.0 + layout_cost(layout).min(self.layouts);
        let which_offset = match start {
            0 => 1.0,
            _ if start.is_multiple_of(8) && start <= 8 * HEADER_BYTES => 2.0 + (HEADER_BYTES as f64).log2(),
            _ => 2.0 + (stream_bits as f64).log2(),
        };
        self.base + which_layout + which_offset
    }
}

/// The bits it takes to describe a layout part by part, with the choices that hiding tools make being the short ones.
pub fn layout_cost(layout: &Layout) -> f64 {
    use Channel::{Alpha, Blue, Every, Green, Index, Red};
    let bits = match layout.mask() {
        _ if layout.pixel_aligned => 8.0,
        Some(1) => 1.0,
        Some(3) => 2.7,
        Some(u8::MAX) => 3.3,
        Some(mask) if mask == low_bits(3) || mask == low_bits(4) => 4.3,
        Some(_) => 6.5,
        None => 8.5,
    };
    let first: [_; 5] = std::array::from_fn(|index| layout.picks.get(index).map_or(Every, |pick| pick.channel));
    let channels = match first[..layout.picks.len().min(first.len())] {
        [Red, Green, Blue] | [Index] => 1.5,
        [Every] => 2.0,
        [Red] | [Red, Green, Blue, Alpha] | [Blue, Green, Red] => 3.3,
        [_] => 3.8,
        _ => 7.5,
    };
    let order = match (layout.order.columns_first, layout.order.right_to_left, layout.order.bottom_up) {
        (false, false, false) => 0.8,
        (false, false, true) => 2.6,
        (true, false, false) => 3.0,
        _ => 5.2,
    };
    let options = [
        (layout.msb, 2.0),
        (layout.low_first, 3.5),
        (layout.inverted, 4.0),
        (layout.prime, 5.0),
        (layout.planar, 5.0),
        (layout.byte > 0, 3.0),
    ];
    // What it costs to say that none of the options is set.
    let plain = 1.0;
    bits + channels + order + plain + options.iter().filter(|(set, _)| *set).map(|(_, cost)| cost).sum::<f64>()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::layout::{Depth, Sameness, Source, swept_layouts};
    use warpsmith_formats::Surface;

    /// Otherwise the threshold would not bound the chance of a false finding.
    #[test]
    fn layout_costs_are_a_code() {
        let surface = Surface::picture(3, 2, 4, (0..24).collect());
        let layouts = swept_layouts(&Source::of(&surface), Depth::Full, &Sameness::UNKNOWN);
        let views = layouts.iter().flat_map(|layout| layout.views().map(|view| layout.through(view)));
        let total: f64 = views.map(|layout| (-layout_cost(&layout)).exp2()).sum();
        assert!((0.5..1.1).contains(&total), "{total}");
    }
}
