//! The connected shapes of a bitmap.

use super::{Bitmap, Rect};

/// Set pixels that touch by a side or a corner.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Shape {
    pub bounds: Rect,
    pub pixels: usize,
    /// The horizontal stretches that it is made of.
    pub runs: usize,
}

impl Shape {
    /// The share of its bounds that it covers.
    pub fn fill(&self) -> f64 {
        self.pixels as f64 / self.bounds.area() as f64
    }

    /// How many strokes a row crosses, on average.
    pub fn crossings(&self) -> f64 {
        self.runs as f64 / self.bounds.height() as f64
    }

    fn absorb(&mut self, other: Self) {
        *self = Self {
            bounds: self.bounds.union(other.bounds),
            pixels: self.pixels + other.pixels,
            runs: self.runs + other.runs,
        };
    }
}

/// Noise is told in tiles of one word by so many rows.
const TILE_ROWS: usize = 16;
/// Lower shapes are specks.
const LEAST_HEIGHT: usize = 5;

/// The shapes outside of noise, which would cost much time and mean nothing.
pub(crate) fn shapes(bitmap: &Bitmap) -> Vec<Shape> {
    let (mut found, mut is_noise) = (Vec::new(), vec![false; bitmap.columns()]);
    // Only the shapes that reach the row above are kept open, each under the number that its runs there hold.
    let (mut open, mut parents, mut above) = (Vec::<Shape>::new(), Vec::new(), Vec::<(usize, usize, usize)>::new());
    let (mut row, mut edges, mut renumbered, mut still_open) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for y in 0..=bitmap.height {
        if y % TILE_ROWS == 0 {
            for (column, is_noise) in is_noise.iter_mut().enumerate() {
                let rows = y..bitmap.height.min(y + TILE_ROWS);
                *is_noise = rows.map(|y| bitmap.changes(column, y).count_ones()).sum::<u32>() > 18 * TILE_ROWS as u32;
            }
        }
        let mut before = 0;
        edges.clear();
        for column in 0..=bitmap.columns() {
            let word =
                if is_noise.get(column) == Some(&false) && y < bitmap.height { bitmap.word(column, y) } else { 0 };
            let mut changes = word ^ (word << 1 | before);
            while changes != 0 {
                edges.push(64 * column + changes.trailing_zeros() as usize);
                changes &= changes - 1;
            }
            before = word >> 63;
        }

        parents.clear();
        parents.extend(0..open.len());
        let mut first_above = 0;
        for &[left, right] in edges.as_chunks().0 {
            let own = open.len();
            open.push(Shape { bounds: Rect::new(left, y, right - left, 1), pixels: right - left, runs: 1 });
            parents.push(own);
            first_above += above[first_above..].iter().take_while(|&&(_, end, _)| end < left).count();
            for &(_, _, other) in above[first_above..].iter().take_while(|&&(start, _, _)| start <= right) {
                let other = root(&mut parents, other);
                if other != own {
                    let joined = open[other];
                    open[own].absorb(joined);
                    parents[other] = own;
                }
            }
            row.push((left, right, own));
        }

        renumbered.clear();
        for (number, shape) in open.drain(..).enumerate() {
            renumbered.push(still_open.len());
            match parents[number] == number {
                true if shape.bounds.bottom > y => still_open.push(shape),
                true if shape.bounds.height() >= LEAST_HEIGHT => found.push(shape),
                _ => {}
            }
        }
        std::mem::swap(&mut open, &mut still_open);
        above.clear();
        above.extend(row.drain(..).map(|(left, right, own)| (left, right, renumbered[root(&mut parents, own)])));
    }
    found
}

fn root(parents: &mut [usize], mut number: usize) -> usize {
    while parents[number] != number {
        parents[number] = parents[parents[number]];
        number = parents[number];
    }
    number
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arms_that_meet_late_or_by_a_corner_are_one_shape() {
        let rows = ["#.#.#..#.#", "#.#.#..#..", "#.#.#...#.", "#.#.#....#", "#####....#"];
        let wide: String = rows.map(|row| format!("{row:.>68}")).concat();
        let found = shapes(&Bitmap::of(wide.as_bytes(), 68, |sign| sign == b'#'));
        let summary: Vec<_> = found.iter().map(|shape| (shape.bounds.to_string(), shape.pixels, shape.runs)).collect();
        assert_eq!(summary, [("58,0,5,5".into(), 17, 13), ("65,0,3,5".into(), 5, 5)]);
    }
}
