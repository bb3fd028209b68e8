//! Which of a picture's samples never change, and which are copies of another channel.

use warpsmith_formats::Picture;

/// A pixel has at most four samples of two bytes.
const LANES: usize = 8;

/// Facts about each byte of a pixel that hold for the whole picture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sameness {
    /// The bits that are not the same in every pixel.
    pub varying: [u8; LANES],
    /// The first lane that always has the same value as this one.
    pub first_equal: [usize; LANES],
    /// How many of alpha's low bits somewhere go up and down as those of a payload do. With none it only draws shapes.
    pub restless_alpha_bits: u32,
}

impl Sameness {
    /// What claims nothing.
    pub const UNKNOWN: Self =
        Self { varying: [u8::MAX; LANES], first_equal: [0, 1, 2, 3, 4, 5, 6, 7], restless_alpha_bits: 8 };

    pub fn of(picture: &Picture, bytes: &[u8]) -> Self {
        let (grid, mut facts) = (picture.pixels, Self::UNKNOWN);
        let lanes = grid.cell_step;
        if grid.cells() == 1 || lanes > LANES {
            return facts;
        }
        let rows = || (0..grid.height).map(|y| &bytes[grid.address(0, y)..][..grid.width as usize * lanes]);

        // Each stretch of a row is compared with the first pixel, repeated, which suits vectors.
        let first = bytes[grid.address(0, 0)..][..lanes].repeat(grid.width.min(256) as usize);
        let mut changes = vec![0; first.len()];
        for stretch in rows().flat_map(|row| row.chunks(first.len())) {
            changes.iter_mut().zip(stretch.iter().zip(&first)).for_each(|(changes, (a, b))| *changes |= a ^ b);
        }
        for lane in 0..lanes {
            facts.varying[lane] = changes.iter().skip(lane).step_by(lanes).fold(0, |all, own| all | own);
            let is_equal = |&other: &usize| {
                (facts.first_equal[other], facts.varying[other], first[other])
                    == (other, facts.varying[lane], first[lane])
                    && (facts.varying[lane] == 0
                        || rows().all(|row| row.chunks_exact(lanes).all(|pixel| pixel[lane] == pixel[other])))
            };
            facts.first_equal[lane] = (0..lane).find(is_equal).unwrap_or(lane);
        }
        if let Some(lane) = picture.alpha.filter(|_| picture.high_byte.is_none()) {
            let (mut columns, mut counts) = (vec![Course::default(); grid.width as usize], [0; 9]);
            for row in rows().filter(|_| facts.varying[lane] != 0) {
                let mut along = Course::default();
                for (&alpha, down) in row[lane..].iter().step_by(lanes).zip(&mut columns) {
                    if let bits @ 1.. = along.restless_bits(alpha).max(down.restless_bits(alpha)) {
                        counts[bits as usize] += 1;
                    }
                }
            }
            // The edges of hair and leaves are as rough as any payload, but take few pixels. Only the usual widths are told from them.
            let most = if (1..grid.cells() / 100).contains(&counts[5..].iter().sum()) { 2 } else { 8 };
            facts.restless_alpha_bits =
                counts.iter().rposition(|&count| count > 0).map_or(0, |bits| most.min(bits as u32));
        }
        facts
    }
}

/// How the samples of a row or a column have gone so far.
#[derive(Clone, Copy, Default)]
struct Course {
    last: u8,
    was_rising: bool,
    /// A bit for each of the last samples at which they turned.
    turns: u32,
    /// The bits that changed in each of the last four changes.
    changed: u32,
}

impl Course {
    /// Takes the next sample, and says how many low bits are restless there.
    fn restless_bits(&mut self, sample: u8) -> u32 {
        /// A payload turns at about every other sample, so ten of its samples make this many.
        const LEAST_TURNS: u32 = 5;
        self.turns <<= 1;
        if sample == self.last {
            return 0;
        }
        self.changed = self.changed << 8 | u32::from(sample ^ self.last);
        self.turns |= u32::from(self.was_rising != (sample > self.last));
        (self.last, self.was_rising) = (sample, sample > self.last);
        if self.turns.count_ones() < LEAST_TURNS {
            0
        } else {
            8 - self.changed.to_le_bytes().into_iter().max().unwrap_or(0).leading_zeros()
        }
    }
}
