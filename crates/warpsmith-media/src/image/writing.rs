//! Tells lines of writing from other shapes, without reading them.

use super::{Bitmap, Rect, Shape};

/// Shapes of about one height that stand side by side.
pub(crate) struct Line {
    pub glyphs: Vec<Shape>,
    pub bounds: Rect,
}

const LEAST_GLYPHS: usize = 5;

/// The lines among the `shapes` of a bitmap that look like writing.
pub(crate) fn lines(bitmap: &Bitmap, shapes: &[Shape]) -> Vec<Line> {
    let may_be_glyph = |shape: &&Shape| shape.bounds.width() <= 4 * shape.bounds.height() && shape.crossings() <= 6.0;
    let mut glyphs: Vec<_> = shapes.iter().filter(may_be_glyph).collect();
    glyphs.sort_by_key(|glyph| glyph.bounds.left);
    let mut lines: Vec<Line> = Vec::new();
    // For each power of two of height, and each row: the line whose last glyph has its centre there.
    let mut ends = std::collections::BTreeMap::new();
    for &glyph in glyphs {
        let own = glyph.bounds;
        let size = own.height().ilog2();
        let near = (size - 1..=size + 1).flat_map(|size| ends.range((size, own.top)..(size, own.bottom)));
        let near = near.map(|(_, &line): (_, &usize)| (line, lines[line].last()));
        let best = near.filter(|&(_, last)| follows(last, own)).max_by_key(|(_, last)| last.right);
        let line = best.map_or(lines.len(), |(line, _)| line);
        match lines.get_mut(line) {
            Some(line) => (line.bounds, ()) = (line.bounds.union(own), line.glyphs.push(glyph)),
            None => lines.push(Line { glyphs: vec![glyph], bounds: own }),
        }
        ends.insert((size, own.centre()[1]), line);
    }
    lines.retain(|line| line.glyphs.len() >= LEAST_GLYPHS && line.is_writing() && line.stands_clear(bitmap));
    lines
}

fn follows(last: Rect, next: Rect) -> bool {
    let (lower, higher) = (last.height().min(next.height()), last.height().max(next.height()));
    let shared_rows = last.bottom.min(next.bottom).saturating_sub(last.top.max(next.top));
    let widest_gap = (3 * higher / 2).max(2 * last.width().max(next.width()));
    let is_beside = next.left + last.width() / 2 >= last.right && next.left <= last.right + widest_gap;
    is_beside && 2 * higher <= 5 * lower && 5 * shared_rows >= 3 * lower
}

impl Line {
    fn last(&self) -> Rect {
        self.glyphs[self.glyphs.len() - 1].bounds
    }

    /// The share of its glyphs that pass a test.
    pub fn share(&self, test: impl Fn(&Shape) -> bool) -> f64 {
        self.glyphs.iter().filter(|glyph| test(glyph)).count() as f64 / self.glyphs.len() as f64
    }

    pub fn median(&self, measure: impl Fn(Rect) -> usize) -> usize {
        let mut measures: Vec<_> = self.glyphs.iter().map(|glyph| measure(glyph.bounds)).collect();
        *measures.select_nth_unstable(self.glyphs.len() / 2).1
    }

    /// The share of its glyphs that have this edge where most do, to a tenth of their height.
    pub fn aligned(&self, edge: impl Fn(Rect) -> usize) -> f64 {
        let (usual, slack) = (self.median(&edge), (self.median(Rect::height) / 10).max(1));
        self.share(|glyph| edge(glyph.bounds).abs_diff(usual) <= slack)
    }

    /// Whether it is too long and too clear to be chance.
    pub fn is_sure(&self) -> bool {
        let is_smooth = self.share(|glyph| glyph.crossings() <= 2.8) >= 0.8;
        is_smooth && self.glyphs.len() >= if self.median(Rect::height) >= 8 { 7 } else { 12 }
    }

    /// Letters are made of strokes, differ from each other, and stand on a line unless they are drawn by hand.
    fn is_writing(&self) -> bool {
        let is_by_hand = self.median(Rect::height) >= 20 && self.share(|glyph| glyph.fill() < 0.45) >= 0.7;
        let mut kinds: Vec<Shape> = Vec::new();
        for glyph in self.glyphs.iter().take(64) {
            let is_near = |a: usize, b: usize| 16 * a.abs_diff(b) <= a;
            if !kinds.iter().any(|kind| is_near(kind.pixels, glyph.pixels) && is_near(kind.runs, glyph.runs)) {
                kinds.push(*glyph);
            }
        }
        let branching = self.share(|glyph| glyph.crossings() >= 1.2 && glyph.fill() < 0.87);
        kinds.len() >= 4
            && (branching >= 0.4 || branching >= 0.25 && self.share(|glyph| glyph.fill() < 0.6) >= 0.6)
            && (self.aligned(|glyph| glyph.bottom) >= 0.6 || is_by_hand && self.glyphs.len() > LEAST_GLYPHS + 2)
    }

    /// In a field of blots, some lie in a row by chance, but others lie between them.
    fn stands_clear(&self, bitmap: &Bitmap) -> bool {
        let own: usize = self.glyphs.iter().map(|glyph| glyph.pixels).sum();
        let margin = self.median(Rect::height) / 4 + 1;
        3 * bitmap.count(self.bounds.grown([margin; 2], bitmap.bounds())) <= 4 * own
    }
}
