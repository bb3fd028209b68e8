//! Whether two runs of glyphs belong to one word, to one line, or to neither, in whatever direction they are written.

use crate::document::look::Bounds;

/// As PDF writes one: `a b c d e f`.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Matrix(pub [f32; 6]);

impl Matrix {
    pub const IDENTITY: Self = Self([1.0, 0.0, 0.0, 1.0, 0.0, 0.0]);

    pub fn place(self, x: f32, y: f32) -> [f32; 2] {
        let [a, b, c, d, e, f] = self.0;
        [a * x + c * y + e, b * x + d * y + f]
    }

    /// The smallest bounds around where it places a rectangle.
    pub fn bounds(self, Bounds([left, bottom, right, top]): Bounds) -> Bounds {
        Bounds::around([[left, bottom], [right, bottom], [right, top], [left, top]].map(|[x, y]| self.place(x, y)))
    }

    pub fn inverse(self) -> Option<Self> {
        let [a, b, c, d, e, f] = self.0;
        let determinant = Some(a * d - b * c).filter(|own| own.is_normal())?;
        Some(Self([d, -b, -c, a, c * f - d * e, b * e - a * f].map(|own| own / determinant)))
    }

    /// How much it enlarges lengths, on average.
    pub fn scale(self) -> f32 {
        (self.0[0] * self.0[3] - self.0[1] * self.0[2]).abs().sqrt()
    }

    /// This matrix, and after it `outer`.
    pub fn then(self, outer: Self) -> Self {
        let ([a, b, c, d, e, f], [p, q, r, s, ..]) = (self.0, outer.0);
        let [e, f] = outer.place(e, f);
        Self([a * p + b * r, a * q + b * s, c * p + d * r, c * q + d * s, e, f])
    }

    /// With its origin moved, in its own units.
    pub fn moved(self, x: f32, y: f32) -> Self {
        Self([1.0, 0.0, 0.0, 1.0, x, y]).then(self)
    }
}

/// Where the glyphs of one operation lie on the page.
#[derive(Clone, Copy)]
pub(super) struct Run {
    start: [f32; 2],
    end: [f32; 2],
    /// One em in the direction of writing.
    em: [f32; 2],
    is_one_glyph: bool,
}

impl Run {
    pub fn new(start: Matrix, end: Matrix, size: f32, is_one_glyph: bool) -> Self {
        let em = [start.0[0] * size, start.0[1] * size];
        Self { start: start.place(0.0, 0.0), end: end.place(0.0, 0.0), em, is_one_glyph }
    }

    /// How many ems `to` lies from `from`, along the line and across it.
    fn distance(&self, from: [f32; 2], to: [f32; 2]) -> [f32; 2] {
        let ([x, y], [u, v]) = ([to[0] - from[0], to[1] - from[1]], self.em);
        [x * u + y * v, y * u - x * v].map(|length| length / (u * u + v * v).max(f32::MIN_POSITIVE))
    }
}

/// The line that is being written.
#[derive(Default)]
pub(super) struct Line {
    last: Option<Run>,
    /// The gap and the pitch between the last two runs, if both were single glyphs.
    spacing: Option<[f32; 2]>,
    is_in_braces: bool,
}

impl Line {
    /// What belongs before a run that spells `text`.
    pub fn separator(&mut self, run: Run, text: &str) -> Option<char> {
        /// In ems. The narrowest spaces of justified text are a little wider.
        const WORD_GAP: f32 = 0.16;
        let separator = self.last.replace(run).and_then(|last| {
            let ([gap, rise], [pitch, _]) = (last.distance(last.end, run.start), last.distance(last.start, run.start));
            let are_glyphs = last.is_one_glyph && run.is_one_glyph;
            let before = std::mem::replace(&mut self.spacing, are_glyphs.then_some([gap, pitch]));
            // Letters that are placed one by one may stand apart evenly, or at an even pitch.
            let is_even = |[old_gap, old_pitch]: [f32; 2]| gap < old_gap + WORD_GAP || (pitch - old_pitch).abs() < 0.02;
            if rise.abs() > 0.4 || pitch < -1.0 {
                (self.spacing, self.is_in_braces) = (None, false);
                Some('\n')
            } else {
                (gap > WORD_GAP && !self.is_in_braces && !(are_glyphs && before.is_none_or(is_even))).then_some(' ')
            }
        });
        self.is_in_braces = text.rfind(['{', '}']).map_or(self.is_in_braces, |at| text[at..].starts_with('{'));
        separator
    }
}
