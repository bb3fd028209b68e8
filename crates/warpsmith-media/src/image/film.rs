//! Tells how the frames of a film differ, from small sketches of them.

/// The mean brightness of each cell of a frame.
pub struct Sketch(Vec<u8>);

/// A codec's noise stays within this many levels.
const NOISE: u8 = 6;

impl Sketch {
    /// From the interleaved red, green and blue of a frame that is `width` pixels wide.
    pub fn of_rgb(width: usize, samples: &[u8]) -> Self {
        /// Cells are small enough for a line of small letters or the modules of a code to change some.
        const ACROSS: usize = 240;
        let side = width.div_ceil(ACROSS);
        let (mut cells, mut sums) = (Vec::new(), vec![0u32; 3 * width]);
        for rows in samples.chunks(3 * width * side) {
            sums.fill(0);
            rows.chunks(3 * width)
                .for_each(|row| sums.iter_mut().zip(row).for_each(|(sum, &own)| *sum += u32::from(own)));
            let count = (rows.len() / (3 * width)) as u32;
            cells.extend(
                sums.chunks(3 * side).map(|cell| (cell.iter().sum::<u32>() / (count * cell.len() as u32)) as u8),
            );
        }
        Self(cells)
    }

    /// Whether only noise lies between them.
    pub fn looks_like(&self, other: &Self) -> bool {
        self.0.len() == other.0.len() && self.change(other) == 0
    }

    /// The sum of what its cells differ by, past the noise.
    pub fn change(&self, other: &Self) -> u64 {
        self.0.iter().zip(&other.0).map(|(own, other)| u64::from(own.abs_diff(*other).saturating_sub(NOISE))).sum()
    }

    /// How much it has that neither the frame before it nor the one after it has, where those two agree. Motion
    /// gives a little of that, which is taken off.
    pub fn oddness(&self, [before, after]: [&Self; 2]) -> u64 {
        let odd = |((own, before), after): ((&u8, &u8), &u8)| {
            let passing = own.abs_diff(*before).min(own.abs_diff(*after));
            u64::from(passing.saturating_sub(before.abs_diff(*after).saturating_mul(2)).saturating_sub(NOISE))
        };
        let own: u64 = self.0.iter().zip(&before.0).zip(&after.0).map(odd).sum();
        own.saturating_sub(before.change(after) / 16)
    }
}
