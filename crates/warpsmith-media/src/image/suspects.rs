//! Cheap tests for which views of a picture may show writing, and are worth the time of a reader.

use super::faint::UNSEEN;
use super::rows::{self, roughness};
use super::view::colours_xored;
use super::{Axis, Bitmap, Histogram, Lane, Raster, Rect, View, detail, each_of, stereogram};

/// A view that is worth reading.
pub struct Suspect {
    /// To be drawn one after the other.
    pub views: Vec<View>,
    /// What they draw, or the parts of it that are in doubt.
    pub drawn: Raster,
}

/// Gives what `judge` makes of each view that passes its test, the likeliest first. A deep search leaves out most tests.
pub fn suspects<T: Send>(picture: &Raster, is_deep: bool, judge: impl Fn(Suspect) -> Option<T> + Sync) -> Vec<T> {
    /// No word fits in fewer pixels.
    const LEAST_AREA: usize = 600;
    /// Each view that is judged at once takes several times the picture's memory.
    const MOST_PIXELS_AT_ONCE: usize = 1 << 25;
    let area = picture.bounds().area();
    if area < LEAST_AREA || picture.width.min(picture.height) < 7 {
        return Vec::new();
    }
    let work = if area > MOST_PIXELS_AT_ONCE / 2 {
        0
    } else if is_deep {
        8 * area
    } else {
        area
    };
    let many = if 16 * area > MOST_PIXELS_AT_ONCE { 0 } else { work };
    let of_plane = |(view, calm): (View, Vec<Rect>)| {
        let drawn = view.draw(picture)?;
        judge(Suspect { views: vec![view], drawn: if is_deep { drawn } else { only_near(&drawn, &calm) } })
    };
    let of_views = |views: Vec<View>| {
        let first = views[0].draw(picture)?;
        let calm = |own: &Raster| roughness(own.rgb()[1], 1) + roughness(own.rgb()[1], own.width);
        // Stripes look like lines that are out of step, but gain nothing from being shifted.
        (!matches!(views[0], View::Align(_)) || calm(&first) < 0.8 * calm(picture)).then_some(())?;
        judge(Suspect { drawn: views[1..].iter().try_fold(first, |drawn, view| view.draw(&drawn))?, views })
    };
    let kinds: [&(dyn Fn() -> Vec<Option<T>> + Sync); 4] = [
        &|| each_of(many, planes(picture, is_deep), of_plane),
        &|| each_of(many, [channels(picture, is_deep), disorder(picture)].concat(), of_views),
        &|| vec![faint(picture, is_deep).and_then(&judge)],
        &|| vec![in_spectrum(picture, is_deep).and_then(&judge)],
    ];
    each_of(work, kinds, |kind| kind()).into_iter().flatten().flatten().collect()
}

/// Whether what a view of the same size shows in `area` cannot be seen in the picture, whose colours then change no more
/// across the view's edges than they do beside them.
pub fn is_unseen(picture: &Raster, view: &Raster, area: Rect) -> bool {
    let (shown, view) = (picture.crop(area), view.crop(area).luma());
    let (middle, _) = Histogram::of(&view).split();
    shown.as_shown().colours.iter().all(|channel| {
        let mut sides = [[0u64; 2]; 2];
        // A smoothed edge takes a pixel or two.
        for (samples, shades) in channel.array_windows::<3>().zip(view.array_windows::<3>()) {
            let [sum, count] = &mut sides[usize::from((shades[0] > middle) != (shades[2] > middle))];
            (*sum, *count) = (*sum + u64::from(samples[0].abs_diff(samples[2])), *count + 1);
        }
        let [beside, across] = sides.map(|[sum, count]| sum as f32 / count.max(1) as f32);
        across <= beside + f32::from(UNSEEN) * 0.8
    })
}

/// Whether it has hardly any flat ground, as a photo has not.
pub fn is_grainy(picture: &Raster) -> bool {
    let rows = picture.rgb()[1].chunks(picture.width).step_by(picture.height / 64 + 1);
    let changes: usize = rows.clone().map(|row| row.array_windows().filter(|[a, b]| a != b).count()).sum();
    2 * changes > rows.len() * picture.width
}

/// The stretches in which a plane is calmer than the one above it. Each is two tiles, since a word is longer than one.
fn calm_tiles(own: &Bitmap, above: &Bitmap) -> Vec<Rect> {
    let tiles = (0..own.height).step_by(16).flat_map(|top| (0..own.columns()).map(move |column| (top, column)));
    let is_calm = |&(top, column): &(usize, usize)| {
        let tile =
            Rect { left: 64 * column, top, right: own.width.min(64 * column + 64), bottom: own.height.min(top + 16) };
        let (own, above) = (own.edges(tile), above.edges(tile));
        // A drawing's colours have any bits, but none of its planes is as busy as that.
        above >= 250 && own >= 16 && own + 24 < above - above / 5
    };
    let calm: Vec<_> = tiles.filter(is_calm).collect();
    let pairs = calm.array_windows().filter(|[a, b]| *b == (a.0, a.1 + 1));
    pairs.map(|&[(top, column), _]| Rect::new(64 * column, top, 128, 16)).collect()
}

/// Grey but for what lies near these areas, so that a reader spends no time on the rest.
fn only_near(drawn: &Raster, areas: &[Rect]) -> Raster {
    let mut kept = Raster::new(drawn.width, vec![vec![128; drawn.bounds().area()]; drawn.colours.len()]);
    for area in areas.iter().map(|area| area.grown([128, 32], drawn.bounds())) {
        for (to, from) in kept.colours.iter_mut().zip(&drawn.colours) {
            let rows = to.chunks_mut(drawn.width).skip(area.top).zip(drawn.rows(from, area));
            rows.for_each(|(to, from)| to[area.left..area.right].copy_from_slice(from));
        }
    }
    kept
}

/// In a photo, a lower plane is everywhere at least as busy as the one above it.
fn planes(picture: &Raster, is_deep: bool) -> Vec<(View, Vec<Rect>)> {
    const MOST: usize = 4;
    if picture.is_lossy {
        return Vec::new();
    }
    let parity = (picture.colours.len() == 3).then(|| colours_xored(picture));
    let lanes = Lane::ALL.into_iter().filter_map(|lane| Some((Some(lane), lane.of(picture)?)));
    let of_lane = |(lane, samples): (Option<Lane>, &[u8])| {
        let (mut own, mut found) = (Bitmap::plane(samples, picture.width, 0), Vec::new());
        for bit in 0..if lane.is_none() { 1 } else { 7 } {
            let above = Bitmap::plane(samples, picture.width, bit + 1);
            let tiles = calm_tiles(&own, &above);
            let is_odd = tiles.len() >= 2 && above.busyness() > 0.15 && picture.indices.is_none();
            let view = lane.map_or(View::Parity, |lane| View::Plane(lane, bit));
            found.extend((is_odd || is_deep && own.busyness() > 0.0).then_some((tiles, view)));
            own = above;
        }
        found
    };
    let lanes = lanes.chain(parity.as_deref().map(|samples| (None, samples)));
    let mut found = each_of(picture.bounds().area(), lanes, of_lane).concat();
    found.sort_by_key(|(tiles, _)| std::cmp::Reverse(tiles.len()));
    // Writing in a colour close to its ground's is in no one plane as clearly as in the lowest of all three.
    if found.iter().filter(|(_, view)| matches!(view, View::Plane(_, 0))).count() >= 2 {
        let tiles =
            found.iter().filter(|(_, view)| matches!(view, View::Plane(_, 0))).flat_map(|own| own.0.clone()).collect();
        found.insert(MOST.min(found.len() + 1) - 1, (tiles, View::Planes(1)));
    }
    if let Some(tiles) = tinted_tiles(picture) {
        found.insert(found.len().min(MOST - 1), (tiles, View::Unlike(Lane::Red, Lane::Green)));
    }
    found.into_iter().take(if is_deep { usize::MAX } else { MOST }).map(|(tiles, view)| (view, tiles)).collect()
}

/// In a smooth part of a photo the colours change together, so their lowest bits are busy but alike. Gives where
/// something of another tint lies on such a part, if that is in few places.
fn tinted_tiles(picture: &Raster) -> Option<Vec<Rect>> {
    const MOST_TILES: usize = 8;
    let ([red, green, _], None) = (&picture.colours[..], &picture.indices) else { return None };
    let unlike = Vec::from_iter(red.iter().zip(green).map(|(a, b)| a ^ b));
    let [unlike, red] = [&unlike, red].map(|samples| Bitmap::plane(samples, picture.width, 0));
    let is_smooth = |left: usize, top: usize| {
        let tile = Rect::new(left, top, 64, 16);
        tile.union(picture.bounds()) == picture.bounds() && red.edges(tile) >= 128 && unlike.edges(tile) == 0
    };
    let mut tiles = calm_tiles(&unlike, &red);
    tiles.retain(|own| is_smooth(own.left, own.top.saturating_sub(16)) || is_smooth(own.left, own.bottom));
    (2..=MOST_TILES).contains(&tiles.len()).then_some(tiles)
}

/// Noise in some channels covers what is in another, and so does a texture that all have in common.
fn channels(picture: &Raster, is_deep: bool) -> Vec<Vec<View>> {
    let mut found = Vec::new();
    if let Some(alpha) = &picture.alpha {
        let levels = Histogram::of_some(alpha);
        // An outline has all levels from clear to opaque, and shows in the picture.
        let is_faint = levels.quantile(0.999) - levels.quantile(0.001) < 64;
        found.extend((is_faint || is_deep).then(|| vec![View::Channel(Lane::Alpha), View::Contrast]));
        found.extend(
            (levels.quantile(0.3) < 16 && picture.colours.iter().any(|own| roughness(own, 1) > 0.0) || is_deep)
                .then(|| vec![View::Opaque]),
        );
    }
    if picture.colours.len() < 3 {
        return found;
    }
    let rough = picture.rgb().map(|channel| roughness(channel, 1));
    for (own, next) in [(0, 1), (1, 2), (2, 0)] {
        let is_covered = rough[own] > 0.0 && rough.iter().any(|&other| other > 30.0 && other > 1.5 * rough[own]);
        found.extend((is_covered || is_deep).then(|| vec![View::Channel(Lane::ALL[own]), View::Contrast]));
        let some = picture.colours[own].iter().zip(&picture.colours[next]).step_by(picture.bounds().area() >> 14 | 1);
        let differences: Vec<_> = some.map(|(a, b)| a.wrapping_sub(*b) ^ 128).collect();
        let levels = Histogram::of(&differences);
        let is_nearly_same =
            levels.quantile(0.85) - levels.quantile(0.15) <= 2 && levels.quantile(0.999) != levels.quantile(0.001);
        let is_telling = is_nearly_same && rough[own] > 3.0 && is_grainy(picture);
        found.extend(
            (is_telling || is_deep).then(|| vec![View::Difference(Lane::ALL[own], Lane::ALL[next]), View::Detail]),
        );
    }
    found
}

/// Rows or columns that are out of step, and patterns that repeat.
fn disorder(picture: &Raster) -> Vec<Vec<View>> {
    let (green, width) = (picture.rgb()[1], picture.width);
    let mut found = Vec::from_iter(stereogram::period(picture).map(|period| vec![View::Depth(period)]));
    if rows::are_adrift(green, width) {
        let fits = |&own: &usize| own != width && roughness(green, own) < 0.6 * roughness(green, width);
        found.extend(rows::width_of(green, 1).filter(fits).map(|own| vec![View::Width(own as u32)]));
        found.push(vec![View::Align(Axis::Rows)]);
    } else if picture.height >= 24 && roughness(green, 1) > 1.7 * roughness(green, width) + 0.02 {
        found.push(vec![View::Align(Axis::Columns)]);
    }
    found
}

/// All of a photo's sky is faint noise, so there only larger writing is looked for, unless the search is deep.
fn faint(picture: &Raster, is_deep: bool) -> Option<Suspect> {
    const AFFORDABLE: usize = 400_000;
    let (colours, area) = detail::draw(picture);
    // A photo's faint parts are strewn all over it.
    let cost = if is_grainy(picture) { picture.bounds().area() } else { area };
    let (drawn, mut views) = (Raster::new(picture.width, colours), vec![View::Detail]);
    if is_deep || cost <= AFFORDABLE || area == 0 || picture.width.min(picture.height) < 200 {
        return (area > 0).then_some(Suspect { views, drawn });
    }
    views.push(View::Half);
    Some(Suspect { views, drawn: drawn.halved() })
}

/// Writing makes runs of loud frequencies amid quiet ones. Those of a picture itself lie on a few straight lines.
fn in_spectrum(picture: &Raster, is_deep: bool) -> Option<Suspect> {
    let (area, width) = (picture.bounds().area(), picture.width);
    // A drawing's spectrum is all patterns, and adding to a spectrum leaves no flat ground.
    let is_possible = || area <= 1 << 22 && !picture.is_lossy && picture.indices.is_none() && is_grainy(picture);
    (width.min(picture.height) >= 100 && (is_deep || is_possible())).then_some(())?;
    // The lower half is the upper one turned round.
    let views = |own: &Raster| vec![View::Spectrum, View::Crop(Rect::new(0, 0, own.width, own.height * 9 / 16))];
    let draw = |own: &Raster| views(own).iter().try_fold(own.on_paper(), |drawn, view| view.draw(&drawn));
    // A few pixels fewer show the same, and sides with only small factors take half the time.
    let is_round = |&side: &usize| [3, 5].into_iter().fold(side, without_factor).is_power_of_two();
    let [across, down] = [width, picture.height].map(|side| (1..=side).rfind(is_round).unwrap_or(side));
    (is_deep || has_loud_runs(&draw(&picture.crop(Rect::new(0, 0, across, down)))?, down)).then_some(())?;
    Some(Suspect { views: views(picture), drawn: draw(picture)? })
}

fn without_factor(number: usize, factor: usize) -> usize {
    if number.is_multiple_of(factor) { without_factor(number / factor, factor) } else { number }
}

/// `drawn` is the upper part of the spectrum of a picture of this `height`.
fn has_loud_runs(drawn: &Raster, height: usize) -> bool {
    let half = drawn.halved();
    let ground = half.resize(half.width.div_ceil(16), half.height.div_ceil(16)).resize(half.width, half.height);
    let louder: Vec<_> =
        half.colours[0].iter().zip(&ground.colours[0]).map(|(own, ground)| own.saturating_sub(*ground)).collect();
    let louder = Bitmap::of(&louder, half.width, |own| own > 26);
    let tops = (0..(height / 4).saturating_sub(8)).step_by(2);
    let windows = tops.flat_map(|top| (0..half.width - 40).step_by(10).map(move |left| Rect::new(left, top, 40, 5)));
    // The picture's own spectrum is a hill in the middle with rays from it, and only the level ones fill a window.
    let mut windows = windows.filter(|window| {
        let [across, up] = [window.centre()[0].abs_diff(half.width / 2), height / 4 - window.centre()[1]];
        4 * up > across && 5 * up * half.width + 5 * across * height / 2 > half.width * height / 2
    });
    windows.any(|window| 4 * louder.count(window) > window.area())
}

/// The part of a plane that is far calmer than noise, if that is not most of it. A code lies there, if anywhere.
pub fn calm_part(plane: &Raster) -> Option<Rect> {
    // Noise has no solid square of five pixels a side, and the margin of a code is made of them.
    let margins = [0, u8::MAX]
        .map(|tone| Bitmap::of(&plane.colours[0], plane.width, |own| own == tone).eroded().eroded().extent());
    let area = margins.into_iter().flatten().reduce(Rect::union)?.grown([2, 2], plane.bounds());
    (area.width().min(area.height()) >= 21 && area.area() <= (1 << 20).min(3 * plane.bounds().area() / 4))
        .then_some(area)
}
