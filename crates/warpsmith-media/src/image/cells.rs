//! Finds the grid of a picture that is made of equal cells, each of one colour.

use super::{Raster, Rect};

/// The samples that differ from the surround by more than this are not part of it.
const DISTINCT: u8 = 40;

/// The smallest rectangle outside which all is of the colour of the picture's edges.
pub fn content(picture: &Raster) -> Option<Rect> {
    let of_channel = |(channel, ground): (&[u8], u8)| {
        super::Bitmap::of(channel, picture.width, |own| own.abs_diff(ground) > DISTINCT).extent()
    };
    picture
        .rgb()
        .into_iter()
        .zip(picture.surround())
        .take(picture.colours.len())
        .filter_map(of_channel)
        .reduce(Rect::union)
}

/// The middle of each cell along one side, given how many edges there are before each pixel.
fn middles(edges: &[u32]) -> Option<Vec<usize>> {
    /// Smaller cells are pixels for the sweep.
    const LEAST: usize = 3;
    let most = edges.iter().copied().max()?;
    let mut borders: Vec<_> = (1..edges.len()).filter(|&at| edges[at] > most / 50).collect();
    // A smoothed edge, or a line between two cells, has a border on either side.
    borders.dedup_by(|next, first| *next - *first < LEAST);
    let shortest = borders.array_windows().map(|[a, b]| b - a).min()? as f32;
    let (first, span) = (borders[0] as f32, (borders[borders.len() - 1] - borders[0]) as f32);
    let fits = |&pitch: &f32| {
        let off = |&border: &usize| ((border as f32 - first) / pitch + 0.5).fract() - 0.5;
        borders.iter().all(|border| off(border).abs() * pitch <= (pitch / 8.0).clamp(0.7, 2.0))
    };
    let counts = (span / (shortest + 1.0)) as usize..=(span / (shortest - 1.0)) as usize + 1;
    let pitch = counts
        .filter(|&count| count > 0)
        .map(|count| span / count as f32)
        .find(fits)
        .filter(|&own| own >= LEAST as f32)?;
    let start = (first + pitch / 2.0) % pitch;
    Some((0..).map(|cell| (start + cell as f32 * pitch) as usize).take_while(|&at| at < edges.len()).collect())
}

/// One pixel for each cell. A picture of stripes has one row or one column.
pub(super) fn draw(picture: &Raster) -> Option<Raster> {
    const LEAST_CELLS: usize = 12;
    let (width, least) = (picture.width, if picture.is_lossy { DISTINCT } else { 0 });
    let (mut across, mut down) = (vec![0; width], vec![0; picture.height]);
    for channel in &picture.colours {
        for (y, row) in channel.chunks(width).enumerate() {
            across[1..]
                .iter_mut()
                .zip(row.array_windows())
                .for_each(|(count, [a, b])| *count += u32::from(a.abs_diff(*b) > least));
            down[y] += row
                .iter()
                .zip(&channel[y.saturating_sub(1) * width..])
                .filter(|(a, b)| a.abs_diff(**b) > least)
                .count() as u32;
        }
        // Most pictures have edges in nearly every column, and are done with here.
        let most = across.iter().copied().max()?;
        (4 * across.iter().filter(|&&count| count > most / 50).count() <= 3 * width).then_some(())?;
    }
    let [columns, rows] = [&across, &down].map(|edges| match edges.iter().all(|&count| count == 0) {
        true => Some(vec![edges.len() / 2]),
        false => middles(edges),
    });
    let (columns, rows) = (columns?, rows?);
    let cells = |channel: &Vec<u8>| {
        rows.iter().flat_map(|y| columns.iter().map(move |x| y * width + x)).map(|at| channel[at]).collect()
    };
    (columns.len() * rows.len() >= LEAST_CELLS)
        .then(|| Raster::new(columns.len(), picture.colours.iter().map(cells).collect()))
}
