//! Draws the path of a mouse or a pen, and a piano roll.

use super::Raster;

/// Black lines on white, at a size at which handwriting can be read. The points count downwards and to the right.
pub fn draw(strokes: &[Vec<[i64; 2]>]) -> Raster {
    const LONGEST_SIDE: f64 = 1600.0;
    const MARGIN: usize = 24;
    const PEN: usize = 3;
    /// A hand that draws for an hour covers less.
    const MOST_INK: usize = 1 << 26;
    let along = |axis: usize| strokes.iter().flatten().map(move |point| point[axis]);
    let least = [0, 1].map(|axis| along(axis).min().unwrap_or(0));
    let spans = [0, 1].map(|axis| (along(axis).max().unwrap_or(0) - least[axis]) as f64);
    let scale = (LONGEST_SIDE / spans[0].max(spans[1])).min(2.0);
    let [width, height] = spans.map(|span| (span * scale) as usize + 2 * MARGIN);
    let place = |point: &[i64; 2]| [0, 1].map(|axis| (point[axis] - least[axis]) as f64 * scale + MARGIN as f64);
    let lines = strokes.iter().flat_map(|stroke| stroke.iter().zip(stroke.iter().skip(1).chain(stroke.last())));
    let dots = lines.flat_map(|(from, to)| {
        let (from, to) = (place(from), place(to));
        let steps = (to[0] - from[0]).abs().max((to[1] - from[1]).abs()).ceil().max(1.0);
        (0..steps as usize)
            .map(move |step| [0, 1].map(|axis| (from[axis] + (to[axis] - from[axis]) * step as f64 / steps) as usize))
    });
    let mut pixels = vec![255; width * height];
    for [x, y] in dots.take(MOST_INK) {
        (y..y + PEN).for_each(|y| pixels[y * width + x..][..PEN].fill(0));
    }
    Raster::new(width, vec![pixels])
}

/// Black notes on white, each given by its start, its end and its key. The usual short note is a square.
pub fn piano_roll(notes: &[[i64; 3]]) -> Raster {
    const CELL: usize = 4;
    const MARGIN: usize = 4;
    const MOST_CELLS: i64 = 4096;
    const MOST_NOTES: usize = 1 << 14;
    let notes = &notes[..notes.len().min(MOST_NOTES)];
    let mut lengths = Vec::from_iter(notes.iter().map(|[start, end, _]| end - start).filter(|&own| own > 0));
    lengths.sort_unstable();
    let unit = lengths.get(lengths.len() / 4).copied().unwrap_or(1);
    let (first, highest) = (notes.iter().map(|own| own[0]).min(), notes.iter().map(|own| own[2]).max());
    let across = |time: i64| {
        ((time - first.unwrap_or(0)) * CELL as i64 / unit).min(MOST_CELLS * CELL as i64) as usize + MARGIN * CELL
    };
    let down = |key: i64| ((highest.unwrap_or(0) - key) as usize + MARGIN) * CELL;
    let far = |of: &dyn Fn(&[i64; 3]) -> usize| notes.iter().map(of).max().unwrap_or(0) + (MARGIN + 1) * CELL;
    let (width, height) = (far(&|own| across(own[1])), far(&|own| down(own[2])));
    let mut pixels = vec![255; width * height];
    for &[start, end, key] in notes {
        (down(key)..down(key) + CELL)
            .for_each(|y| pixels[y * width..][across(start)..across(end).max(across(start) + 1)].fill(0));
    }
    Raster::new(width, vec![pixels])
}
