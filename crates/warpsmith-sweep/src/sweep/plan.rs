//! Turns layouts into the sequences and streams that the back ends work on.

use warpsmith_types::sweep::{Hit, Packing, Sequence, Stream};

use crate::layout::{Layout, Reading, Source};

pub struct Plan<'a> {
    pub source: &'a Source<'a>,
    /// Indexed by a hit's stream.
    pub readings: Vec<Reading<'a>>,
    /// Those with the same walk stand together.
    pub(super) sequences: Vec<Lineup>,
}

/// A sequence, and the streams that are packed from it.
pub(super) struct Lineup {
    pub sequence: Sequence,
    pub streams: Vec<Stream>,
}

impl Lineup {
    pub fn slots(&self) -> u32 {
        let Sequence { walk, lane_count, slot_samples, .. } = self.sequence;
        (walk.cells * lane_count).div_ceil(slot_samples)
    }
}

impl<'a> Plan<'a> {
    /// `layouts` come from `swept_layouts` for this source.
    pub fn new(source: &'a Source<'a>, layouts: Vec<Layout>) -> Self {
        let reading = |layout| Reading::new(source, layout).expect("swept layouts name only what the source has");
        let readings: Vec<_> = layouts.into_iter().map(reading).filter(|reading| reading.bits() > 0).collect();
        assert!(readings.len() <= Hit::STREAMS, "the limit on tracks keeps the streams few enough to label");

        let mut sequences: Vec<Lineup> = Vec::new();
        for (id, reading) in readings.iter().enumerate() {
            let sequence = sequence(reading);
            let mut same_walk = sequences.iter().rev().take_while(|lineup| lineup.sequence.walk == sequence.walk);
            let index = match same_walk
                .position(|lineup| bytemuck::bytes_of(&lineup.sequence) == bytemuck::bytes_of(&sequence))
            {
                Some(from_end) => sequences.len() - 1 - from_end,
                None => {
                    sequences.push(Lineup { sequence, streams: Vec::new() });
                    sequences.len() - 1
                }
            };
            let lineup = &mut sequences[index];
            lineup.streams.push(Stream {
                bits: reading.bits(),
                packing: packing(&reading.first_pass().masks, sequence.slot_samples),
                rhythm: reading.rhythm(),
                id: id as u32,
                slots: lineup.slots(),
                ..bytemuck::Zeroable::zeroed()
            });
        }
        Self { source, readings, sequences }
    }

    pub fn layouts(&self) -> u64 {
        self.readings.iter().map(|reading| reading.layout.views().count() as u64).sum()
    }

    /// The pairs of a layout and a bit offset in it.
    pub fn offsets(&self) -> u64 {
        self.readings.iter().map(|reading| reading.layout.views().count() as u64 * reading.bits()).sum()
    }
}

fn sequence(reading: &Reading) -> Sequence {
    let pass = reading.first_pass();
    let lanes = pass.lanes.iter().flatten().rev().fold(0, |lanes, &lane| lanes << 16 | lane as u64);
    let uneven = pass.masks.iter().any(|mask| *mask != pass.masks[0]);
    Sequence {
        walk: reading.walk,
        lanes,
        lane_count: pass.lanes.len() as u32,
        slot_samples: if uneven && pass.masks.len() == 3 { 6 } else { 8 },
        prime: reading.layout.prime.into(),
        first_slot: 0,
    }
}

/// Each of `masks` is one run of bits.
fn packing(masks: &[u8], slot_samples: u32) -> Packing {
    let mut packing = Packing::default();
    let mut half_bits = [0, 0];
    for (index, mask) in (0..slot_samples as usize).zip(masks.iter().cycle()).filter(|(_, mask)| **mask != 0) {
        // Samples are stored with their bits reversed, so the mask's leading zeros lie below it.
        let (from, to) = (8 * (index as u32 % 4) + mask.leading_zeros(), &mut half_bits[index / 4]);
        packing.shifts[index] = from - *to;
        packing.masks[index] = ((1 << mask.count_ones()) - 1) << *to;
        *to += mask.count_ones();
    }
    Packing { low_bits: half_bits[0], bytes: (half_bits[0] + half_bits[1]) / 8, ..packing }
}
