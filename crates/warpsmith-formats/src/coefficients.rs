//! The quantised DCT coefficients of a JPEG picture.

/// Row by row, with DC as its own value and not as the difference that is coded.
pub type Block = [i16; 64];

/// The place in a [`Block`] of each coefficient in the order in which they are coded.
pub const ZIGZAG: [u8; 64] = {
    let (mut order, mut next, mut diagonal) = ([0; 64], 0, 0);
    while diagonal < 15 {
        let mut step = 0;
        while step <= diagonal {
            let row = if diagonal % 2 == 1 { step } else { diagonal - step };
            if row < 8 && diagonal - row < 8 {
                order[next] = 8 * row + diagonal - row;
                next += 1;
            }
            step += 1;
        }
        diagonal += 1;
    }
    order
};

/// All that a JPEG picture is, short of its pixels.
#[derive(Debug)]
pub struct Coefficients {
    /// In pixels.
    pub width: u16,
    /// In pixels.
    pub height: u16,
    /// One for grey, three for colour, or four for CMYK.
    pub components: Vec<Component>,
}

/// One channel's blocks. Each pair counts across and then down.
#[derive(Debug)]
pub struct Component {
    /// Its blocks in one minimum coded unit (MCU).
    pub sampling: [usize; 2],
    /// The blocks that hold pixels.
    pub real: [usize; 2],
    /// Those, and the ones that only fill the last MCUs.
    pub padded: [usize; 2],
    /// What each coefficient was divided by.
    pub steps: [u16; 64],
    /// Rows of `padded[0]` blocks. The last are missing if the file is far too short for them.
    pub blocks: Vec<Block>,
}

/// An order in which programs go through a picture's blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BlockOrder {
    /// One component after another, each by rows of real blocks.
    Planes,
    /// The real blocks, as one interleaved scan has them.
    Units,
    /// The same with the blocks that fill the last MCUs.
    FilledUnits,
    /// Those of them that belong to the first component.
    FirstInUnits,
}

impl Component {
    /// The blocks that hold pixels, row by row.
    pub fn real_blocks(&self) -> impl Iterator<Item = &Block> {
        let rows = self.blocks.chunks(self.padded[0].max(1)).take(self.real[1]);
        rows.flat_map(|row| row.iter().take(self.real[0]))
    }
}

impl Coefficients {
    /// Whether its first table is the standard's example (T.81, annex K), scaled as libjpeg scales it for some quality.
    pub fn has_libjpeg_steps(&self) -> bool {
        const FIRST_ROWS: [u32; 16] = [16, 11, 10, 16, 24, 40, 51, 61, 12, 12, 14, 19, 26, 58, 60, 55];
        let is_scaled = |steps: &[u16; 64], percent: u32| {
            (FIRST_ROWS.iter().zip(steps))
                .all(|(base, &step)| ((base * percent + 50) / 100).clamp(1, 255) == step.min(255).into())
        };
        let mut percents = (1..=100).map(|quality| if quality < 50 { 5000 / quality } else { 200 - 2 * quality });
        self.components.first().is_some_and(|first| percents.any(|percent| is_scaled(&first.steps, percent)))
    }

    /// The blocks in one of the usual orders.
    pub fn blocks(&self, order: BlockOrder) -> Box<dyn Iterator<Item = &Block> + '_> {
        // A lone component is never interleaved.
        let ([first, _, ..], false) = (&self.components[..], order == BlockOrder::Planes) else {
            return Box::new(self.components.iter().flat_map(Component::real_blocks));
        };
        let across = first.padded[0] / first.sampling[0];
        let units = 0..first.blocks.len().div_ceil(first.sampling[0] * first.sampling[1]);
        let taken = &self.components[..if order == BlockOrder::FirstInUnits { 1 } else { self.components.len() }];
        Box::new(units.flat_map(move |unit| {
            taken.iter().flat_map(move |own @ Component { sampling: [wide, high], real, padded, .. }| {
                (0..wide * high).filter_map(move |number| {
                    let (x, y) = (unit % across * wide + number % wide, unit / across * high + number / wide);
                    own.blocks
                        .get(y * padded[0] + x)
                        .filter(|_| order != BlockOrder::Units || x < real[0] && y < real[1])
                })
            })
        }))
    }
}
