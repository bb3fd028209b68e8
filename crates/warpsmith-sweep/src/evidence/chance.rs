//! What a stretch of a stream costs to describe if it is only the carrier.
//!
//! Each model here is one way in which untouched pictures and recordings are predictable. The cheapest one counts.

use warpsmith_text::repeats::{CostSum, Learner, repeated_bytes, repeats};

use crate::layout::{Reading, Sample};

/// Each lane that is costed apart picks its own of a dozen models, and pays to say which.
const CHOICE_OF_MODEL: f64 = 3.6;

/// The cost, in bits, of `bits` bits of the stream from `start` on.
pub fn carrier_cost(reading: &Reading, start: u64, bits: u64) -> f64 {
    cost_unless_below(reading, start, bits, Lines::Across, f64::MIN)
}

/// Whether the lines above and below help to predict a sample. They may hold copies of a message.
#[derive(Clone, Copy, PartialEq)]
pub enum Lines {
    Across,
    Within,
}

/// As [`carrier_cost`], but the first model that costs less than `floor` is good enough.
pub fn cost_unless_below(reading: &Reading, start: u64, bits: u64, lines: Lines, floor: f64) -> f64 {
    let across_lines = lines == Lines::Across;
    let by_byte = byte_cost(reading, &reading.read(start, (bits / 8) as usize)) + (bits % 8) as f64;
    if by_byte < floor {
        return by_byte;
    }
    /// A step that leaves any buffer.
    const NOWHERE: isize = isize::MAX / 2;
    let mut samples = Vec::new();
    reading.visit(start, bits, |Sample { address, mask, .. }| samples.extend(address.map(|address| (address, mask))));
    let stretch = Stretch { bytes: reading.source.bytes, samples };
    let (cell, line) =
        (reading.walk.cell_step as isize, if across_lines { reading.walk.line_step as isize } else { NOWHERE });
    let interleaved = reading.source.interleaved(&reading.layout) as usize;
    let steps = Steps { pixel: cell * interleaved as isize, line };

    // Channels may differ as much as an opaque alpha and a noisy blue do, so they are also costed apart.
    let lanes = interleaved * reading.first_pass().masks.iter().filter(|mask| **mask != 0).count();
    // So are the even and odd pixels of a dither, and the columns of a narrow icon.
    let columns =
        Some(lanes * reading.walk.line_cells as usize / interleaved).filter(|&columns| across_lines && columns <= 32);
    let splits = [lanes, 2 * lanes].into_iter().chain(columns).filter(|&lanes| lanes > 1);
    let apart =
        splits.map(|lanes| (0..lanes).map(|lane| stretch.lane(lane, lanes).cost(steps) + CHOICE_OF_MODEL).sum());
    let by_cell = (0..lanes).filter(|_| lanes > 1).map(|skip| stretch.repeats(skip, lanes));
    // Most hits in a photo are a smooth stretch, which differences explain at the least expense.
    let first: [&dyn Fn() -> f64; 2] = [&|| stretch.across_channels(steps), &|| stretch.smoothness(steps)];
    let later: [&dyn Fn() -> f64; 2] = [&|| stretch.flips(Stretch::earlier_sample), &|| stretch.bitwise(steps)];
    let mut least = by_byte.min(bits as f64);
    for cost in first.iter().map(|model| model()).chain(by_cell).chain(later.iter().map(|model| model())).chain(apart) {
        least = least.min(cost);
        if least < floor {
            break;
        }
    }
    least
}

/// The cheapest of the models that look at the stream's bytes alone.
fn byte_cost(reading: &Reading, bytes: &[u8]) -> f64 {
    // A flat stretch amid a rough one costs the carrier no more than a ruler costs text.
    let rough: Vec<u8> = bytes.chunk_by(|a, b| a == b).flat_map(|run| run.iter().copied().take(3)).collect();
    let are_samples = reading.rhythm().columns >= 8 && reading.first_pass().masks[0].count_ones() > 4;
    let as_rough = if are_samples { within_range(&rough) } else { f64::INFINITY }.min(repeated_bytes(&rough));
    (as_rough + (bytes.len() - rough.len()) as f64).min(repeated_bytes(bytes))
}

/// What bytes cost if they are samples that stay between two values, which may well be the ends of the alphabet.
fn within_range(bytes: &[u8]) -> f64 {
    const TWO_ENDS: f64 = 12.0;
    let span = bytes.iter().max().zip(bytes.iter().min()).map_or(0, |(most, least)| most - least);
    TWO_ENDS + bytes.len() as f64 * (f64::from(span) + 1.0).log2()
}

/// From a sample to the same channel's in the next pixel, and in the next line.
#[derive(Clone, Copy)]
struct Steps {
    pixel: isize,
    line: isize,
}

/// Samples by their address, with the bits that the stream takes of each.
struct Stretch<'a> {
    bytes: &'a [u8],
    samples: Vec<(usize, u8)>,
}

impl Stretch<'_> {
    /// Every `lanes`th sample, from sample `lane` on.
    fn lane(&self, lane: usize, lanes: usize) -> Self {
        Self { bytes: self.bytes, samples: self.samples.iter().copied().skip(lane).step_by(lanes).collect() }
    }

    /// The cheapest of the models that look at one channel.
    fn cost(&self, steps: Steps) -> f64 {
        self.smoothness(steps).min(self.bitwise(steps))
    }

    fn bitwise(&self, Steps { pixel, line }: Steps) -> f64 {
        let by_flips = [-pixel, -2 * pixel, -4 * pixel, -line, line]
            .map(|step| self.flips(|stretch, index| stretch.beside(index, step)));
        let others = [
            self.samples.iter().map(|(_, mask)| f64::from(mask.count_ones())).sum(),
            self.surrounded(pixel, line),
            self.repeats(0, 1),
        ];
        by_flips.into_iter().chain(others).fold(f64::INFINITY, f64::min)
    }

    fn smoothness(&self, Steps { pixel, line }: Steps) -> f64 {
        let at = |index, step| self.beside(index, step).map(i32::from);
        let all = [
            self.differences(|_| Some(0)),
            self.differences(|index| at(index, -pixel)),
            self.differences(|index| Some(2 * at(index, -pixel)? - at(index, -2 * pixel)?)),
            self.differences(|index| Some(at(index, -pixel)? + at(index, -line)? - at(index, -pixel - line)?)),
            self.differences(|index| Some((at(index, -line)? + at(index, line)? + 1) / 2)),
        ];
        all.into_iter().fold(f64::INFINITY, f64::min)
    }

    /// A channel is near the one before it, or changes from pixel to pixel as that one does.
    fn across_channels(&self, Steps { pixel, .. }: Steps) -> f64 {
        let at = |index, step| self.beside(index, step).map(i32::from);
        let same_change =
            |index: usize| Some(at(index, -pixel)? + at(index.checked_sub(1)?, 0)? - at(index - 1, -pixel)?);
        self.differences(|index| self.earlier_sample(index).map(i32::from)).min(self.differences(same_change))
    }

    /// The cost by [`repeats`] of groups of `size` samples, after `skip` samples that stand before the first whole one.
    fn repeats(&self, skip: usize, size: usize) -> f64 {
        let join = |group: &[(usize, u8)]| {
            let add = |(joined, bits): (u64, u32), &(address, mask): &(usize, u8)| {
                (joined.rotate_left(8) ^ u64::from(self.bytes[address] & mask), bits + mask.count_ones())
            };
            group.iter().fold((0, 0), add)
        };
        let (before, whole) = self.samples.split_at(skip.min(self.samples.len()));
        f64::from(join(before).1) + repeats(whole.chunks(size).map(join))
    }
    fn beside(&self, index: usize, step: isize) -> Option<u8> {
        self.bytes.get(self.samples[index].0.checked_add_signed(step)?).copied()
    }

    /// In a grey picture that is stored in colour, this is the same value.
    fn earlier_sample(&self, index: usize) -> Option<u8> {
        self.beside(index.checked_sub(1)?, 0)
    }

    /// Pays for each bit by what has been learnt in its context; `guess` gives that context and the bit to compare
    /// with.
    fn bit_by_bit(&self, guess: impl Fn(usize, u8, u32) -> Option<(usize, u8)>) -> f64 {
        let (mut learners, mut sum) = ([Learner::default(); 16], CostSum::new());
        for (index, &(address, mask)) in self.samples.iter().enumerate() {
            let value = self.bytes[address];
            let lowest_first = std::iter::successors(Some(mask), |left| Some(left & left.wrapping_sub(1)));
            for bit in lowest_first.take_while(|&left| left != 0).map(u8::trailing_zeros) {
                let learnt =
                    |(context, guess): (usize, u8)| learners[context].probability((value ^ guess) >> bit & 1 == 1);
                sum.pay(guess(index, value, bit).map_or(0.5, learnt));
            }
        }
        sum.total()
    }

    /// A bit is its neighbour's, the more so the higher it is and if the bits above it agree.
    fn flips(&self, neighbour: impl Fn(&Self, usize) -> Option<u8>) -> f64 {
        let cost = |by_height: bool| {
            self.bit_by_bit(|index, value, bit| {
                let guess = neighbour(self, index)?;
                let higher_bits_agree = (value ^ guess) >> bit >> 1 == 0;
                Some((if by_height { 2 * bit as usize } else { 0 } + usize::from(higher_bits_agree), guess))
            })
        };
        cost(true).min(cost(false))
    }

    /// A bit follows from the same bit of the pixels before, above and below it, as at an edge or in a dither.
    fn surrounded(&self, pixel: isize, line: isize) -> f64 {
        self.bit_by_bit(|index, _, bit| {
            let [before, above, below] = [-pixel, -line, line].map(|step| self.beside(index, step).unwrap_or(0));
            Some((usize::from((before ^ above) >> bit & 1 | ((before ^ below) >> bit & 1) << 1), before))
        })
    }

    /// A sample's low bits, as a number, lie near a prediction: the error has a Laplace distribution.
    fn differences(&self, predict: impl Fn(usize) -> Option<i32>) -> f64 {
        // By the number of bits taken: how many samples there are, and the sum of their errors.
        let (mut widths, mut unpredicted) = ([(0.0, 0.0); 9], 0);
        for (index, &(address, mask)) in self.samples.iter().enumerate() {
            let width = mask.count_ones();
            match predict(index).filter(|_| mask.trailing_ones() == width) {
                Some(guess) => {
                    let error = (i32::from(self.bytes[address]) - guess) << (32 - width) >> (32 - width);
                    widths[width as usize].0 += 1.0;
                    widths[width as usize].1 += f64::from(error.abs());
                }
                None => unpredicted += width,
            }
        }
        let cost = |decay: f64| -> f64 {
            let width_cost = |(width, &(samples, errors)): (usize, &(f64, f64))| {
                let all_errors = (1.0 + decay) * (1.0 - decay.powi(1 << width >> 1)) / (1.0 - decay);
                samples * all_errors.log2() - errors * decay.log2()
            };
            widths.iter().enumerate().filter(|(_, (samples, _))| *samples > 0.0).map(width_cost).sum()
        };
        let decays = [0.1, 0.3, 0.5, 0.65, 0.78, 0.86, 0.92, 0.96];
        f64::from(unpredicted) + 3.0 + decays.map(cost).into_iter().fold(f64::INFINITY, f64::min)
    }
}
