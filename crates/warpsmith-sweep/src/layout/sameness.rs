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
    /// Whether alpha only draws shapes, and nowhere goes up and down as bits of a payload make it do.
    pub is_alpha_calm: bool,
}

impl Sameness {
    /// What claims nothing.
    pub const UNKNOWN: Self =
        Self { varying: [u8::MAX; LANES], first_equal: [0, 1, 2, 3, 4, 5, 6, 7], is_alpha_calm: false };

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
        facts.is_alpha_calm = picture.alpha.filter(|_| picture.high_byte.is_none()).is_some_and(|lane| {
            let mut columns = vec![Course::default(); grid.width as usize];
            facts.varying[lane] == 0
                || rows().all(|row| {
                    let mut along = Course::default();
                    row[lane..]
                        .iter()
                        .step_by(lanes)
                        .zip(&mut columns)
                        .all(|(&alpha, down)| along.stays_calm(alpha) && down.stays_calm(alpha))
                })
        });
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
}

impl Course {
    fn stays_calm(&mut self, sample: u8) -> bool {
        /// A payload turns at about every other sample, so a dozen of its samples make this many.
        const MOST_TURNS: u32 = 6;
        self.turns <<= 1;
        if sample == self.last {
            return true;
        }
        // The strokes of letters and icons go from clear to opaque and back.
        let is_stroke =
            sample.abs_diff(self.last) >= 16 && [sample, self.last].iter().any(|own| [0, u8::MAX].contains(own));
        self.turns |= u32::from(self.was_rising != (sample > self.last) && !is_stroke);
        (self.last, self.was_rising) = (sample, sample > self.last);
        self.turns.count_ones() < MOST_TURNS
    }
}
