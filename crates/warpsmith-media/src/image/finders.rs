//! Finds where QR codes lie, by the squares in three of their corners. A code may be stretched or turned.

use super::{Bitmap, Rect, Shape};

/// Where a QR code may lie.
#[derive(Clone, Copy)]
pub(crate) struct Site {
    pub bounds: Rect,
    /// The width and height of one of its squares, which has seven modules each way.
    pub finder: [usize; 2],
}

const MOST_FINDERS: usize = 600;

pub(crate) fn sites(bitmap: &Bitmap, shapes: &[Shape]) -> Vec<Site> {
    let is_finder = |shape: &&Shape| {
        (0.2..0.75).contains(&shape.fill()) && (1.3..2.2).contains(&shape.crossings()) && has_core(bitmap, shape.bounds)
    };
    let finders: Vec<_> = shapes.iter().filter(is_finder).map(|shape| shape.bounds).take(MOST_FINDERS).collect();
    finders.iter().filter_map(|&corner| site_at(corner, &finders, bitmap.bounds())).collect()
}

/// Whether each way out from the middle crosses a core, a gap and the ring, in about the ratio 3 : 2 : 2.
fn has_core(bitmap: &Bitmap, ring: Rect) -> bool {
    [[1, 0], [-1, 0], [0, 1], [0, -1]].into_iter().all(|[across, down]| {
        let [mut x, mut y] = ring.centre();
        let [core, gap, edge] = [true, false, true].map(|is_set| {
            let mut length = 0;
            while bitmap.get(x, y) == Some(is_set) && length <= ring.width().max(ring.height()) {
                (x, y, length) = (x.wrapping_add_signed(across), y.wrapping_add_signed(down), length + 1);
            }
            length
        });
        let is_part = |length: usize, least: usize| (least..=65).contains(&(100 * length / (core + gap + edge).max(1)));
        is_part(core, 24) && is_part(gap, 8) && is_part(edge, 12)
    })
}

/// The smallest square that has this finder at a corner, and others like it at the two next to that.
fn site_at(corner: Rect, finders: &[Rect], bounds: Rect) -> Option<Site> {
    let finder = [corner.width(), corner.height()];
    let is_alike = |other: &&Rect| {
        3 * other.width().abs_diff(finder[0]) <= finder[0] && 3 * other.height().abs_diff(finder[1]) <= finder[1]
    };
    // Counted in finders, a code is square however it is stretched.
    let arm = |other: &Rect| {
        let [x, y] =
            [0, 1].map(|axis| (other.centre()[axis] as f64 - corner.centre()[axis] as f64) / finder[axis] as f64);
        (x.hypot(y), [x, y], *other)
    };
    let mut arms: Vec<_> =
        finders.iter().filter(is_alike).map(arm).filter(|arm| (1.3..26.0).contains(&arm.0)).collect();
    arms.sort_by(|a, b| a.0.total_cmp(&b.0));
    arms.truncate(8);
    let mut pairs = arms.iter().enumerate().flat_map(|(at, a)| arms[..at].iter().map(move |b| (a, b)));
    let (a, b) = pairs.find(|(a, b)| a.0 < 1.2 * b.0 && (a.1[0] * b.1[0] + a.1[1] * b.1[1]).abs() < 0.2 * a.0 * b.0)?;
    let opposite = |edge: fn(Rect) -> usize| (edge(a.2) + edge(b.2)).saturating_sub(edge(corner));
    let fourth = Rect::new(opposite(|finder| finder.left), opposite(|finder| finder.top), finder[0], finder[1]);
    Some(Site { bounds: corner.union(a.2).union(b.2).union(fourth).grown([0, 0], bounds), finder })
}
