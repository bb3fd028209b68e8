//! Decodes one scan of a sequential or progressive JPEG into coefficients, as ITU-T T.81 lays down in annexes F and G.

use std::ops::RangeInclusive;

use super::huffman::{Bits, Table};
use crate::coefficients::{Block, Component, ZIGZAG};

pub(super) struct Scan<'a> {
    /// The index of each component that it holds, with its tables for DC and AC.
    pub components: Vec<(usize, [Option<&'a Table>; 2])>,
    /// Which coefficients, in zigzag order. A sequential scan has all of them.
    pub band: RangeInclusive<usize>,
    /// Whether it adds a bit to what an earlier scan gave.
    pub is_refinement: bool,
    /// The lowest bit that it gives.
    pub shift: u32,
    pub restart_interval: usize,
    pub data: &'a [u8],
}

/// How far a scan's data went.
pub(super) struct Extent {
    /// How many units the picture's size asks for, and how many of them make a row.
    pub stated: usize,
    pub columns: usize,
    /// The width and height of a unit, in samples of the first component that it holds.
    pub unit: [usize; 2],
    /// The DC of the first block of each unit that was decoded.
    pub levels: Vec<i16>,
    /// The bytes used for the stated units, and for all that were decoded.
    pub used: [usize; 2],
    pub is_corrupt: bool,
}

impl Scan<'_> {
    /// With `to_the_end` it goes on past the picture's size for as long as the data does, and drops those blocks.
    pub fn decode(&self, components: &mut [Component], to_the_end: bool) -> Extent {
        // A scan of one component has single blocks for units, and none that only fill up the last ones.
        let first = &components[self.components[0].0];
        let is_alone = self.components.len() == 1;
        let sampling = |component: &Component| if is_alone { [1, 1] } else { component.sampling };
        let [columns, rows] =
            if is_alone { first.real } else { [0, 1].map(|axis| first.padded[axis] / first.sampling[axis]) };
        let unit = sampling(first).map(|blocks| 8 * blocks);
        let mut extent =
            Extent { stated: columns * rows, columns, unit, levels: Vec::new(), used: [0; 2], is_corrupt: false };

        let (mut bits, mut predictions, mut empty_blocks, mut spare) = (Bits::new(self.data), [0; 4], 0, [0; 64]);
        // Each unit of a scan that has DC takes a bit at least.
        let most = if to_the_end { 8 * self.data.len() } else { extent.stated };
        let mut is_lost = false;
        for index in 0..most {
            if index > 0 && self.restart_interval > 0 && index % self.restart_interval == 0 {
                if bits.restart().is_none() {
                    break;
                }
                (predictions, empty_blocks, is_lost) = ([0; 4], 0, false);
            }
            let (x, y) = (index % columns.max(1), index / columns.max(1));
            let mut level = None;
            let mut decode_unit = || {
                for (&(which, tables), prediction) in self.components.iter().zip(&mut predictions) {
                    let component = &mut components[which];
                    let [across, down] = sampling(component);
                    for (row, column) in (0..down).flat_map(|row| (0..across).map(move |column| (row, column))) {
                        let place = (y * down + row) * component.padded[0] + x * across + column;
                        let block =
                            component.blocks.get_mut(place).filter(|_| index < extent.stated).unwrap_or(&mut spare);
                        self.block(&mut bits, tables, prediction, &mut empty_blocks, block)?;
                        level.get_or_insert(block[0]);
                    }
                }
                (!bits.is_overrun()).then_some(())
            };
            // After damage, the next restart marker is where decoding can go on.
            if !is_lost && decode_unit().is_none() {
                extent.is_corrupt |= index < extent.stated && bits.position() + 2 < self.data.len();
                if self.restart_interval == 0 || index >= extent.stated {
                    break;
                }
                is_lost = true;
            }
            extent.levels.push(level.unwrap_or(0));
            extent.used[1] = bits.position();
            extent.used[0] = if index < extent.stated { extent.used[1] } else { extent.used[0] };
        }
        extent
    }

    #[inline(always)]
    fn block(
        &self,
        bits: &mut Bits,
        [dc, ac]: [Option<&Table>; 2],
        prediction: &mut i32,
        empty_blocks: &mut u32,
        block: &mut Block,
    ) -> Option<()> {
        let (mut next, last) = (*self.band.start(), *self.band.end());
        if next == 0 {
            if self.is_refinement {
                block[0] |= (bits.take(1) << self.shift) as i16;
            } else {
                let size = bits.symbol(dc?).filter(|&size| size <= 16)?;
                *prediction = prediction.wrapping_add(bits.number(size.into()));
                block[0] = (*prediction << self.shift) as i16;
            }
            next = 1;
        } else if self.is_refinement {
            return self.refine(bits, ac?, empty_blocks, block);
        } else if *empty_blocks > 0 {
            *empty_blocks -= 1;
            return Some(());
        }
        while next <= last {
            let symbol = bits.symbol(ac?)?;
            let (zeros, size) = (u32::from(symbol >> 4), u32::from(symbol & 15));
            if size == 0 && zeros < 15 {
                *empty_blocks = (1 << zeros) + bits.take(zeros) - 1;
                break;
            }
            next += zeros as usize;
            if size > 0 {
                block[usize::from(*ZIGZAG.get(next)?)] = (bits.number(size) << self.shift) as i16;
            }
            next += 1;
        }
        Some(())
    }

    /// Gives each coefficient that is not zero its next bit, and makes some of those that are zero ±1.
    fn refine(&self, bits: &mut Bits, table: &Table, empty_blocks: &mut u32, block: &mut Block) -> Option<()> {
        let one = 1i16 << self.shift;
        let mut places = self.band.clone().map(|index| usize::from(ZIGZAG[index])).peekable();
        while places.peek().is_some() {
            let (mut zeros, mut new) = (u32::MAX, 0);
            if *empty_blocks == 0 {
                let symbol = bits.symbol(table)?;
                match (u32::from(symbol >> 4), symbol & 15) {
                    (length @ ..15, 0) => *empty_blocks = (1 << length) + bits.take(length),
                    (run, 0) => zeros = run,
                    (run, _) => (zeros, new) = (run, if bits.take(1) == 1 { one } else { -one }),
                }
            }
            for place in places.by_ref() {
                let value = &mut block[place];
                if *value != 0 {
                    let grows = bits.take(1) == 1 && *value & one == 0;
                    *value = value.wrapping_add(if grows { one * value.signum() } else { 0 });
                } else if zeros == 0 {
                    *value = new;
                    break;
                } else {
                    zeros -= 1;
                }
            }
        }
        *empty_blocks = empty_blocks.saturating_sub(1);
        Some(())
    }
}
