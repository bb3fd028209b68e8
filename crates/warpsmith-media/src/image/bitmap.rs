//! Pictures of one bit for each pixel, packed so that 64 are looked at together.

use multiversion::multiversion;

use super::Rect;

/// The lowest bit of a word is its leftmost pixel. Bits past the width are 0.
#[derive(Clone)]
pub(crate) struct Bitmap {
    pub width: usize,
    pub height: usize,
    words: Vec<u64>,
}

impl Bitmap {
    /// One bit of each sample.
    pub fn plane(samples: &[u8], width: usize, bit: u8) -> Self {
        let mut words = Vec::with_capacity(width.div_ceil(64) * (samples.len() / width));
        for (whole, rest) in samples.chunks(width).map(<[u8]>::as_chunks) {
            words.extend(whole.iter().map(|own| plane_word(own, bit)));
            if !rest.is_empty() {
                let mut last = [0; 64];
                last[..rest.len()].copy_from_slice(rest);
                words.push(plane_word(&last, bit));
            }
        }
        Self { width, height: samples.len() / width, words }
    }

    /// The samples that pass a test.
    pub fn of(samples: &[u8], width: usize, test: impl Fn(u8) -> bool) -> Self {
        Self::plane(&samples.iter().map(|&sample| u8::from(test(sample))).collect::<Vec<_>>(), width, 0)
    }

    /// `word` gives each word from its column of words and its row.
    pub fn like(&self, word: impl Fn(usize, usize) -> u64) -> Self {
        let mut words = Vec::with_capacity(self.words.len());
        for y in 0..self.height {
            words.extend((0..self.columns()).map(|column| word(column, y) & self.inside(column)));
        }
        Self { words, ..*self }
    }

    pub fn with(&self, other: &Self, combine: impl Fn(u64, u64) -> u64) -> Self {
        self.like(|column, y| combine(self.word(column, y), other.word(column, y)))
    }

    pub fn inverted(&self) -> Self {
        self.like(|column, y| !self.word(column, y))
    }

    pub fn bounds(&self) -> Rect {
        Rect::new(0, 0, self.width, self.height)
    }

    /// The words in a row.
    pub fn columns(&self) -> usize {
        self.width.div_ceil(64)
    }

    /// The bits of a column of words that are pixels.
    #[inline(always)]
    pub fn inside(&self, column: usize) -> u64 {
        !u64::MAX.unbounded_shl((self.width - 64 * column).min(64) as u32)
    }

    #[inline(always)]
    pub fn word(&self, column: usize, y: usize) -> u64 {
        self.words[y * self.columns() + column]
    }

    /// The word `right` pixels further on, for `right` from -63 to 63. All is 0 outside the picture.
    pub fn shifted(&self, column: usize, y: usize, right: i32) -> u64 {
        let at = |column: usize| if column < self.columns() && y < self.height { self.word(column, y) } else { 0 };
        let by = right.unsigned_abs();
        match right {
            0.. => at(column) >> by | at(column + 1).unbounded_shl(64 - by),
            _ => at(column) << by | at(column.wrapping_sub(1)) >> (64 - by),
        }
    }

    pub fn get(&self, x: usize, y: usize) -> Option<bool> {
        (x < self.width && y < self.height).then(|| self.word(x / 64, y) >> (x % 64) & 1 == 1)
    }

    /// The set pixels in `area`.
    pub fn count(&self, area: Rect) -> usize {
        count_in(self, area, false)
    }

    /// The pixels in `area` that differ from the next in their row.
    pub fn edges(&self, area: Rect) -> usize {
        count_in(self, area, true)
    }

    /// The smallest rectangle that holds all set pixels.
    pub fn extent(&self) -> Option<Rect> {
        let of_word = |(at, &word): (usize, &u64)| {
            let (left, y) = (at % self.columns() * 64, at / self.columns());
            let (first, end) = (word.trailing_zeros() as usize, 64 - word.leading_zeros() as usize);
            (word != 0).then(|| Rect::new(left + first, y, end - first, 1))
        };
        self.words.iter().enumerate().filter_map(of_word).reduce(Rect::union)
    }

    /// The pixels of a word that differ from the next one in it.
    #[inline(always)]
    pub fn changes(&self, column: usize, y: usize) -> u64 {
        let word = self.word(column, y);
        (word ^ word >> 1) & self.inside(column) >> 1
    }

    /// The share of pixels that differ from the next in their row, which is a half in noise.
    pub fn busyness(&self) -> f64 {
        self.edges(self.bounds()) as f64 / self.bounds().area() as f64
    }

    /// The correlation of the two in `area`, from -1 to 1.
    pub fn correlation(&self, other: &Self, area: Rect) -> f64 {
        let share = |bitmap: &Self| bitmap.count(area) as f64 / area.area() as f64;
        let (own, others, both) = (share(self), share(other), share(&self.with(other, |a, b| a & b)));
        (both - own * others) / (own * (1.0 - own) * others * (1.0 - others)).sqrt().max(f64::MIN_POSITIVE)
    }

    /// What is left when all strokes thinner than three pixels are rubbed out.
    pub fn thick_parts(&self) -> Self {
        self.eroded().with_neighbours(|a, b| a | b)
    }

    /// The set pixels whose eight neighbours are set too.
    pub fn eroded(&self) -> Self {
        self.with_neighbours(|a, b| a & b)
    }

    fn with_neighbours(&self, combine: impl Fn(u64, u64) -> u64) -> Self {
        let across = self.like(|column, y| {
            combine(combine(self.shifted(column, y, -1), self.word(column, y)), self.shifted(column, y, 1))
        });
        across.like(|column, y| {
            let at = |y| across.shifted(column, y, 0);
            combine(combine(at(y.wrapping_sub(1)), at(y)), at(y + 1))
        })
    }
}

/// One bit of each of 64 samples.
#[cfg(target_arch = "x86_64")]
fn plane_word(samples: &[u8; 64], bit: u8) -> u64 {
    use std::arch::x86_64::{_mm_cvtsi32_si128, _mm_loadu_si128, _mm_movemask_epi8, _mm_sll_epi16};
    // SAFETY: every such processor has SSE2, and the load takes the sixteen bytes that it is given.
    let of = |own: &[u8; 16]| unsafe {
        _mm_movemask_epi8(_mm_sll_epi16(_mm_loadu_si128(own.as_ptr().cast()), _mm_cvtsi32_si128(7 - i32::from(bit))))
    };
    samples.as_chunks().0.iter().rfold(0, |word, own| word << 16 | of(own) as u64)
}

#[cfg(not(target_arch = "x86_64"))]
fn plane_word(samples: &[u8; 64], bit: u8) -> u64 {
    let of =
        |eight| (u64::from_le_bytes(eight) >> bit & 0x0101_0101_0101_0101).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    samples.as_chunks().0.iter().rfold(0, |word, &eight| word << 8 | of(eight))
}

#[multiversion(targets("x86_64+avx2+bmi2+popcnt"))]
fn count_in(bitmap: &Bitmap, area: Rect, counts_changes: bool) -> usize {
    let below = |x: usize, column: usize| !u64::MAX.unbounded_shl(x.saturating_sub(64 * column).min(64) as u32);
    let mut count = 0;
    for column in area.left / 64..area.right.div_ceil(64) {
        let mask = below(area.right, column) & !below(area.left, column);
        for y in area.rows() {
            count += (if counts_changes { bitmap.changes(column, y) } else { bitmap.word(column, y) } & mask)
                .count_ones() as usize;
        }
    }
    count
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_agree_with_samples_at_any_width() {
        let mut random = fastrand::Rng::with_seed(1);
        for width in [1, 7, 63, 64, 65, 130] {
            let samples: Vec<u8> = (0..5 * width).map(|_| random.u8(..)).collect();
            let (plane, bit) =
                (Bitmap::plane(&samples, width, 3), |x: usize, y: usize| samples[y * width + x] & 8 != 0);
            let area = Rect { left: width / 3, top: 1, right: width, bottom: 4 };
            let expected = area.rows().flat_map(|y| (area.left..width).filter(move |&x| bit(x, y))).count();
            assert_eq!((plane.count(area), plane.inverted().count(area)), (expected, area.area() - expected));
            let moved = plane.like(|column, y| plane.shifted(column, y, -1));
            assert!((1..width).all(|x| moved.get(x, 2) == Some(bit(x - 1, 2))));
        }
    }
}
