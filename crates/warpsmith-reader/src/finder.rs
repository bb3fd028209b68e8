//! Finds where lines of writing run, at every size and in any direction.

use std::collections::BTreeMap;

use warpsmith_media::image::{Raster, Rect};
use warpsmith_runtime::Result;

use crate::networks::{FINDER, Features, Picture};
use crate::pyramid::Pyramid;
use crate::strip::Strip;

/// The network gives four values for each cell of so many columns and rows.
const CELL: [usize; 2] = [8, 2];
/// It takes sides that are multiples of this.
const BLOCK: usize = 16;
/// A picture goes through it in tiles, each with a margin.
const TILE: [usize; 2] = [768, 384];
const MARGIN: [usize; 2] = [32, 16];
/// A block whose samples span fewer levels shows nothing.
const LEAST_CONTRAST: u8 = 14;

/// A place on the middle of a line.
#[derive(Clone, Copy)]
struct Point {
    x: f32,
    y: f32,
    height: f32,
    odds: f32,
}

/// The lines of a picture, the likeliest first.
pub(crate) fn strips(pyramid: &Pyramid) -> Result<Vec<Strip>> {
    /// The letters of a picture this low may be too small for the network.
    const TINY: usize = 24;
    let own = &*pyramid.levels[0];
    let doubled = (own.width.min(own.height) <= TINY && own.width.max(own.height) <= 1 << 12)
        .then(|| own.resize(2 * own.width, 2 * own.height));
    let levels = pyramid.levels.iter().zip(0..).map(|(level, halvings)| (&**level, 2f32.powi(halvings)));
    let (levels, zooms): (Vec<_>, Vec<_>) = levels.chain(doubled.iter().map(|level| (level, 0.5))).unzip();
    let level_marks = marks(&levels, pyramid)?;
    let turned = levels.iter().zip(&level_marks).filter_map(|(level, own)| Some(level.crop(own.turned?).transposed()));
    let mut turned_marks = marks(&Vec::from_iter(&Vec::from_iter(turned)), pyramid)?.into_iter();
    let mut all = Vec::new();
    for (Marks { points, turned }, zoom) in level_marks.into_iter().zip(zooms) {
        all.extend(chained(points).filter_map(|chain| strip(&chain, zoom)).map(|strip| strip.placed(zoom, [0.0; 2])));
        if let Some(area) = turned
            && let Some(Marks { points, .. }) = turned_marks.next()
        {
            let corner = [area.left, area.top].map(|length| length as f32);
            let long =
                chained(points).filter_map(|chain| strip(&chain, zoom)).filter(|own| own.length() > 3.0 * own.height);
            all.extend(long.map(|strip| strip.transposed().placed(zoom, corner)));
        }
    }
    Ok(each_once(all))
}

#[derive(Clone, Default)]
struct Marks {
    /// Of level lines.
    points: Vec<Point>,
    /// The area in which other lines seem to run up or down.
    turned: Option<Rect>,
}

/// The marks of each level. All their tiles go through the network together.
fn marks(levels: &[&Raster], pyramid: &Pyramid) -> Result<Vec<Marks>> {
    let mut tiles = Vec::new();
    for (number, level) in levels.iter().enumerate() {
        let starts = |axis: usize| (0..[level.width, level.height][axis]).step_by(TILE[axis]);
        let all = starts(1).flat_map(|top| starts(0).map(move |left| Rect::new(left, top, TILE[0], TILE[1])));
        tiles.extend(all.filter_map(|tile| Some((number, with_contrast(level, tile.grown([0, 0], level.bounds()))?))));
    }
    let of_tiles = FINDER.run(
        pyramid.gpu,
        &tiles,
        |&(_, area)| framed_size(area).iter().product(),
        |&(number, area)| framed(levels[number], pyramid.surround, area),
        |&(_, area), scores| marks_in(area, &scores),
    )?;
    let mut all = vec![Marks::default(); levels.len()];
    for ((number, _), Marks { points, turned }) in tiles.into_iter().zip(of_tiles) {
        let turned = turned.map(|area| area.grown([24, 48], levels[number].bounds()));
        all[number].points.extend(points);
        all[number].turned = all[number].turned.into_iter().chain(turned).reduce(Rect::union);
    }
    Ok(all)
}

/// The part of a tile that is worth the network's time.
fn with_contrast(level: &Raster, tile: Rect) -> Option<Rect> {
    let mut extent = None;
    for top in tile.rows().step_by(BLOCK) {
        // A row more, so that an edge between two blocks counts.
        let band = Rect { top, bottom: level.height.min(top + BLOCK + 1), ..tile };
        for channel in &level.colours {
            let (mut lows, mut highs) = (vec![u8::MAX; tile.width()], vec![0; tile.width()]);
            for row in level.rows(channel, band) {
                for ((low, high), &sample) in lows.iter_mut().zip(&mut highs).zip(row) {
                    (*low, *high) = (sample.min(*low), sample.max(*high));
                }
            }
            let blocks = lows.chunks(BLOCK).zip(highs.chunks(BLOCK)).zip((tile.left..).step_by(BLOCK));
            let span = |lows: &[u8], highs: &[u8]| Some(highs.iter().max()? - lows.iter().min()?);
            let shown = blocks.filter(|((lows, highs), _)| span(lows, highs) >= Some(LEAST_CONTRAST));
            extent = shown.map(|(_, left)| Rect::new(left, top, BLOCK, BLOCK)).chain(extent).reduce(Rect::union);
        }
    }
    extent.map(|extent| extent.grown([0, 0], tile))
}

fn framed_size(area: Rect) -> [usize; 2] {
    [0, 1].map(|axis| [area.width(), area.height()][axis].next_multiple_of(BLOCK) + 2 * MARGIN[axis])
}

/// An area with its margin.
fn framed(level: &Raster, [red, green, blue]: [u8; 3], area: Rect) -> Picture<u8> {
    let [width, height] = framed_size(area);
    let shown =
        Rect::new(area.left, area.top, width - 2 * MARGIN[0], height - 2 * MARGIN[1]).grown(MARGIN, level.bounds());
    let mut pixels = vec![[red, green, blue, 0]; width * height];
    let start = (shown.top + MARGIN[1] - area.top) * width + shown.left + MARGIN[0] - area.left;
    let [reds, greens, blues] = level.rgb().map(|channel| level.rows(channel, shown));
    for (to, ((reds, greens), blues)) in pixels[start..].chunks_mut(width).zip(reds.zip(greens).zip(blues)) {
        for (to, ((&red, &green), &blue)) in to.iter_mut().zip(reds.iter().zip(greens).zip(blues)) {
            *to = (u32::from(red) | u32::from(green) << 8 | u32::from(blue) << 16).to_le_bytes();
        }
    }
    Picture { width, pixels }
}

fn marks_in(area: Rect, Features { depth, values }: &Features) -> Marks {
    /// Fewer cells of writing that runs up or down come by chance.
    const LEAST_TURNED: usize = 16;
    let [width, height] = framed_size(area);
    // Each value has a channel for each of the four cells that lie one under the other in a square.
    let columns = width / CELL[0];
    let value =
        |kind: usize, column: usize, row: usize| values[(row / 4 * columns + column) * depth + 4 * kind + row % 4];
    let (mut points, mut turned) = (Vec::new(), Vec::new());
    for column in MARGIN[0] / CELL[0]..columns - MARGIN[0] / CELL[0] {
        let left = area.left + column * CELL[0] - MARGIN[0];
        let place = |row: usize| (area.top + row * CELL[1]) as f32 - MARGIN[1] as f32 + 1.0;
        let rows: Vec<_> = (0..height / CELL[1]).filter(|&row| value(0, column, row) > -0.4).collect();
        let middle = |row: usize| place(row) + 4.0 * value(1, column, row);
        for run in rows.chunk_by(|&a, &b| b == a + 1 && middle(b) - middle(a) < 3.0) {
            let odds = |row: usize| 1.0 / (1.0 + (-value(0, column, row)).exp());
            let total: f32 = run.iter().map(|&row| odds(row)).sum();
            let mean = |of: &dyn Fn(usize) -> f32| run.iter().map(|&row| odds(row) * of(row)).sum::<f32>() / total;
            let point = Point {
                x: (left + CELL[0] / 2) as f32,
                y: mean(&middle),
                height: 10.0 * mean(&|row| value(2, column, row)).clamp(-1.2, 1.4).exp(),
                odds: run.iter().map(|&row| odds(row)).fold(0.0, f32::max),
            };
            // The middle of a line on the border of two tiles may fall to either, and then counts once in its chain.
            points.extend(Some(point).filter(|own| (area.top as f32 - 3.0..area.bottom as f32 + 3.0).contains(&own.y)));
        }
        let inner = (0..area.height() / CELL[1]).filter(|row| value(3, column, row + MARGIN[1] / CELL[1]) > 0.0);
        turned.extend(inner.map(|row| Rect::new(left, area.top + row * CELL[1], 1, 1)));
    }
    Marks { points, turned: turned.iter().copied().reduce(Rect::union).filter(|_| turned.len() >= LEAST_TURNED) }
}

/// Links each point to the line that leads to it from the left.
fn chained(mut points: Vec<Point>) -> impl Iterator<Item = Vec<Point>> {
    points.sort_by(|a, b| a.x.total_cmp(&b.x).then(a.y.total_cmp(&b.y)));
    // The chains by the row of their last point.
    let (mut chains, mut ends) = (Vec::<Vec<Point>>::new(), BTreeMap::<i32, usize>::new());
    for point in points {
        let miss = |chain: &[Point]| {
            let (last, earlier) = (chain[chain.len() - 1], chain[chain.len().saturating_sub(6)]);
            let (gap, height) = (point.x - last.x, last.height.midpoint(earlier.height).min(point.height));
            let slope = (last.y - earlier.y) / (last.x - earlier.x + 4.0);
            let miss = (last.y + slope * gap - point.y).abs();
            let slack = if chain.len() < 3 && gap == CELL[0] as f32 { 3.5 } else { 1.0 };
            let is_alike = last.height.max(point.height) < 1.8 * height;
            (is_alike && gap <= 9.0 + 2.2 * height && miss <= 0.4 * height + slack).then_some(miss + gap / 8.0)
        };
        let (row, reach) = (point.y as i32, 2 * point.height as i32 + 4);
        let near = ends
            .range(row - reach..=row + reach)
            .filter_map(|(&end, &chain)| Some((miss(&chains[chain])?, end, chain)));
        let chain = match near.min_by(|a, b| a.0.total_cmp(&b.0)) {
            Some((_, end, chain)) => ends.remove(&end).unwrap_or(chain),
            None => {
                chains.push(Vec::new());
                chains.len() - 1
            }
        };
        if chains[chain].last().is_none_or(|last| last.x < point.x) {
            chains[chain].push(point);
        }
        ends.insert(row, chain);
    }
    chains.into_iter()
}

/// The straight line that fits the points best, with the way in which they bend away from it.
fn strip(chain: &[Point], zoom: f32) -> Option<Strip> {
    let total: f32 = chain.iter().map(|point| point.odds).sum();
    let mean = |of: &dyn Fn(&Point) -> f32| chain.iter().map(|point| point.odds * of(point)).sum::<f32>() / total;
    let (x, y, height) = (mean(&|point| point.x), mean(&|point| point.y), mean(&|point| point.height));
    let slope = mean(&|own| (own.x - x) * (own.y - y)) / (mean(&|own| (own.x - x).powi(2)) + 0.25 * height * height);
    let (left, right) = (chain.first()?.x - CELL[0] as f32 / 2.0, chain.last()?.x + CELL[0] as f32 / 2.0);
    // Most writing is level, and its tall and low letters make it seem to rise or fall a little.
    let slope = if slope.abs() * (right - left) < 0.3 * height { 0.0 } else { slope };
    let on_line = |own_x: f32| y + slope * (own_x - x);
    let bend_at = |own_x: f32| {
        let (first, end) = [-2.5, 2.5].map(|side| chain.partition_point(|own| own.x < own_x + side * height)).into();
        chain[first..end].iter().map(|own| own.y - on_line(own.x)).sum::<f32>() / (end - first).max(1) as f32 / height
    };
    let steps = ((right - left) / height) as usize + 1;
    let bends: Vec<_> = (0..=steps).map(|step| bend_at(left + (right - left) * step as f32 / steps as f32)).collect();
    let odds = total / chain.len() as f32;
    (odds > if chain.len() < 4 { 0.7 } else { 0.55 }).then(|| Strip {
        start: [left, on_line(left)],
        end: [right, on_line(right)],
        height,
        bends: if bends.iter().any(|bend| bend.abs() > 0.18) { bends } else { Vec::new() },
        odds,
        // Near the ends of the range that the network knows, another level measures better.
        trust: match height {
            ..6.5 if zoom > 1.0 => 0.2,
            ..9.0 if zoom > 1.0 => 0.55,
            ..21.0 => 1.0,
            _ => 0.6,
        },
    })
}

/// A line shows at two levels, and at either it may be in pieces.
fn each_once(mut strips: Vec<Strip>) -> Vec<Strip> {
    strips.sort_by(|a, b| b.merit().total_cmp(&a.merit()));
    let (mut kept, mut areas) = (Vec::<Strip>::new(), Vec::<Rect>::new());
    for strip in strips {
        let area = strip.area();
        let mut near = (0..kept.len()).filter(|&at| areas[at].overlaps(area));
        match near.find(|&at| kept[at].absorb(&strip)) {
            Some(at) => areas[at] = kept[at].area(),
            None => {
                kept.push(strip);
                areas.push(area);
            }
        }
    }
    // A piece from one level may have bridged the gap between two from another.
    let mut joined = Vec::<Strip>::new();
    for (strip, area) in kept.into_iter().zip(&areas) {
        if !joined.iter_mut().any(|other| other.comes_near(*area) && other.absorb(&strip)) {
            joined.push(strip);
        }
    }
    joined
}
