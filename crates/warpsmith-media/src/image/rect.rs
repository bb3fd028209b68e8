//! Rectangles of pixels.

use std::fmt;
use std::ops::Range;
use std::str::FromStr;

/// The right and bottom edges lie just outside it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Rect {
    pub left: usize,
    pub top: usize,
    pub right: usize,
    pub bottom: usize,
}

#[allow(missing_docs)]
impl Rect {
    pub fn new(left: usize, top: usize, width: usize, height: usize) -> Self {
        Self { left, top, right: left + width, bottom: top + height }
    }

    pub fn width(self) -> usize {
        self.right - self.left
    }

    pub fn height(self) -> usize {
        self.bottom - self.top
    }

    pub fn area(self) -> usize {
        self.width() * self.height()
    }

    pub fn rows(self) -> Range<usize> {
        self.top..self.bottom
    }

    pub fn centre(self) -> [usize; 2] {
        [self.left.midpoint(self.right), self.top.midpoint(self.bottom)]
    }

    /// The smallest that holds both.
    pub fn union(self, other: Self) -> Self {
        Self {
            left: self.left.min(other.left),
            top: self.top.min(other.top),
            right: self.right.max(other.right),
            bottom: self.bottom.max(other.bottom),
        }
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.left < other.right && other.left < self.right && self.top < other.bottom && other.top < self.bottom
    }

    /// Larger by so many pixels across and down on each side, as far as `bounds` go.
    pub fn grown(self, [across, down]: [usize; 2], bounds: Self) -> Self {
        Self {
            left: self.left.saturating_sub(across).max(bounds.left),
            top: self.top.saturating_sub(down).max(bounds.top),
            right: self.right.saturating_add(across).min(bounds.right),
            bottom: self.bottom.saturating_add(down).min(bounds.bottom),
        }
    }
}

/// As `X,Y,WIDTH,HEIGHT`.
impl fmt::Display for Rect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{},{},{},{}", self.left, self.top, self.width(), self.height())
    }
}

impl FromStr for Rect {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let numbers: Result<Vec<_>, _> = text.split(',').map(|word| word.parse().map(|n: u32| n as usize)).collect();
        let Ok(&[left, top, width @ (1..), height @ (1..)]) = numbers.as_deref() else { return Err(()) };
        Ok(Self::new(left, top, width, height))
    }
}
