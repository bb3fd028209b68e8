//! Ways through a picture's pixels that are not regular enough for a comb.

/// Each begins at the top left, but for the spiral that ends there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Path {
    /// Every other row backwards.
    Snake,
    /// Clockwise around the edge, and inwards.
    Spiral,
    /// The same backwards.
    Outwards,
    /// Up and down the diagonals, as JPEG orders a block.
    Zigzag,
    /// Hilbert's curve over the smallest square of a power of two that holds the picture.
    Hilbert,
}

type Cells = Box<dyn Iterator<Item = [usize; 2]>>;

impl Path {
    pub const ALL: [Self; 5] = [Self::Snake, Self::Spiral, Self::Outwards, Self::Zigzag, Self::Hilbert];

    pub fn name(self) -> &'static str {
        ["snake", "spiral", "outwards", "zigzag", "hilbert"][self as usize]
    }

    fn cells(self, [width, height]: [usize; 2]) -> Cells {
        let ring = move |inset: usize| {
            let (right, bottom) = (width - 1 - inset, height - 1 - inset);
            let is_wide = inset < right && inset < bottom;
            let back = (inset..right)
                .rev()
                .map(move |x| [x, bottom])
                .chain((inset + 1..bottom).rev().map(move |y| [inset, y]));
            (inset..=right)
                .map(move |x| [x, inset])
                .chain((inset + 1..=bottom).map(move |y| [right, y]))
                .chain(back.filter(move |_| is_wide))
        };
        let rings = 0..width.min(height).div_ceil(2);
        match self {
            Self::Snake => Box::new(
                (0..height).flat_map(move |y| (0..width).map(move |x| [if y % 2 == 0 { x } else { width - 1 - x }, y])),
            ),
            Self::Spiral => Box::new(rings.flat_map(ring)),
            Self::Outwards => Box::new(rings.flat_map(ring).rev()),
            Self::Zigzag => Box::new((0..width + height - 1).flat_map(move |sum| {
                let (first, last) = (sum.saturating_sub(height - 1), sum.min(width - 1));
                (first..=last).map(move |x| if sum % 2 == 0 { x } else { first + last - x }).map(move |x| [x, sum - x])
            })),
            Self::Hilbert => {
                // Each square has a corner, and the two sides along which the curve leaves it.
                let side = width.max(height).next_power_of_two() as isize;
                let mut squares = vec![([0, 0], [side, 0], [0, side])];
                Box::new(std::iter::from_fn(move || {
                    loop {
                        let ([x, y], [a, b], [c, d]) = squares.pop()?;
                        let cell = [x.min(x + a + c) as usize, y.min(y + b + d) as usize];
                        let [a, b, c, d] = [a, b, c, d].map(|own: isize| own / 2);
                        if cell[0] >= width || cell[1] >= height {
                        } else if a + b == 0 {
                            return Some(cell);
                        } else {
                            squares.extend([
                                ([x + 2 * a + c, y + 2 * b + d], [-c, -d], [-a, -b]),
                                ([x + a + c, y + b + d], [a, b], [c, d]),
                                ([x + c, y + d], [a, b], [c, d]),
                                ([x, y], [c, d], [a, b]),
                            ]);
                        }
                    }
                }))
            }
        }
    }

    /// The first `most` cells along it, out of a stream that has rows of cells of `bits` bits. Neither side may be 0.
    pub fn through(self, stream: &[u8], size: [usize; 2], bits: usize, most: usize) -> Vec<u8> {
        let (mut bytes, mut own, mut count) = (Vec::new(), 0u8, 0);
        self.cells(size).take(most).for_each(|[x, y]| {
            for at in (y * size[0] + x) * bits..(y * size[0] + x + 1) * bits {
                (own, count) =
                    (own << 1 | stream.get(at / 8).map_or(0, |byte| byte >> (7 - at % 8) & 1), (count + 1) % 8);
                if count == 0 {
                    bytes.push(own);
                }
            }
        });
        bytes.extend((count > 0).then(|| own << (8 - count)));
        bytes
    }
}

#[cfg(test)]
mod tests {
    use super::Path;

    #[test]
    fn each_path_has_its_shape_and_meets_each_cell_once() {
        let numbers = |path: Path, size @ [width, height]: [usize; 2]| {
            path.through(&Vec::from_iter(0..(width * height) as u8), size, 8, 999)
        };
        assert_eq!(numbers(Path::Snake, [3, 2]), [0, 1, 2, 5, 4, 3]);
        assert_eq!(numbers(Path::Spiral, [3, 3]), [0, 1, 2, 5, 8, 7, 6, 3, 4]);
        assert_eq!(numbers(Path::Outwards, [3, 3]), [4, 3, 6, 7, 8, 5, 2, 1, 0]);
        assert_eq!(numbers(Path::Zigzag, [3, 3]), [0, 1, 3, 6, 4, 2, 5, 7, 8]);
        assert_eq!(numbers(Path::Hilbert, [4, 4]), [0, 1, 5, 4, 8, 12, 13, 9, 10, 14, 15, 11, 7, 6, 2, 3]);
        for (path, size) in
            Path::ALL.into_iter().flat_map(|path| [[1, 5], [7, 1], [6, 3], [5, 11]].map(|size| (path, size)))
        {
            let mut met = numbers(path, size);
            met.sort_unstable();
            assert!(met.into_iter().eq(0..(size[0] * size[1]) as u8), "{path:?} {size:?}");
        }
    }
}
