//! Messages in the few samples that stand out, and in recordings of a few levels.

use warpsmith_formats::{Coding, Samples};
use warpsmith_media::image::Raster;
use warpsmith_text::language::legibility;
use warpsmith_text::{flag, numbers};

use super::Detector;
use super::sense::{self, Making};
use crate::Error;
use crate::search::{Claim, Kind, Node, Proposals};
use crate::step::StepKind;
use crate::value::Value;

pub(super) static DETECTOR: Detector = Detector::new(
    "outliers",
    "Takes as numbers the few samples that differ from a picture's one colour or from a second picture, the sizes of bars, the colours of stripes, the sums of a small picture's colours, and the samples of a \
     short recording that has only a few levels.",
    |node| node.is_first_frame() || node.kind == Kind::Pair,
    run,
)
.with_steps(&[&ODD, &TALLY, &STRIPES, &SUMS, &CHANGED, &SAMPLES])
.thorough();

static ODD: StepKind<String> = StepKind::new(
    "odd:values, odd:changes",
    "the samples that differ from the colour that most pixels have, or by how much they do",
    |kind, value, _| Ok(odd(&*value.picture()?, kind == "changes").ok_or("finds no such colour")?.into()),
);
static TALLY: StepKind<(String, String)> = StepKind::new(
    "tally:LINES:WHAT",
    "for each of the `rows` or the `columns`, the `pixels` in it that differ from the last pixel, or the sum of their \
     `changes`. Lines with none are left out.",
    |(lines, what), value, _| Ok(tally(&*value.picture()?, lines == "rows", what == "changes").into()),
);
static STRIPES: StepKind<String> = StepKind::new(
    "stripes:top, stripes:left",
    "the red, green and blue of each stripe that meets this edge, as bytes",
    |edge, value, _| Ok(stripes(&*value.picture()?, edge == "left").ok_or("finds no stripes")?.into()),
);
static SUMS: StepKind<()> = StepKind::new("sums", "the sum of each pixel's colours, as numbers", |(), value, _| {
    let picture = value.picture()?;
    let sum = |at: usize| picture.colours.iter().map(|channel| i64::from(channel[at])).sum::<i64>();
    Ok(Vec::from_iter((0..picture.bounds().area()).map(sum)).into())
});
static CHANGED: StepKind<String> = StepKind::new(
    "changed:values, changed:changes",
    "the samples of the second of two pictures that differ from the first, or by how much they do",
    |kind, value, budget| {
        let [first, second] = &*value.items(budget)? else { return Err("takes two pictures".into()) };
        Ok(changed(&*first.picture()?, &*second.picture()?, kind == "changes").ok_or("finds too many changes")?.into())
    },
);
static SAMPLES: StepKind<()> =
    StepKind::new("samples", "the samples of a short recording of 8 or 16 bits, as numbers", |(), value, _| {
        Ok(samples(value).ok_or("finds no such recording")?.into())
    });

/// More than a message has.
const MOST: usize = 1 << 16;
const FEWEST: usize = 12;
/// So many pixels tell whether a picture has a flat ground.
const LOOKED_AT: usize = 61;

/// Those pixels, out of `count`.
fn scattered(count: usize) -> impl Iterator<Item = usize> {
    (0..LOOKED_AT).map(move |index| index * 7919 * 7919 % count)
}

/// The samples of `picture` that differ from what `expected` gives for their channel and pixel, if they are few.
fn differing(picture: &Raster, as_changes: bool, expected: impl Fn(usize, usize) -> Option<u8>) -> Option<Vec<i64>> {
    let channels = Vec::from_iter(picture.colours.iter().chain(&picture.alpha));
    let pairs = (0..picture.width * picture.height).flat_map(|at| (0..channels.len()).map(move |lane| (lane, at)));
    let pairs = pairs
        .filter_map(|(lane, at)| Some((channels[lane][at], expected(lane, at)?)))
        .filter(|(own, other)| own != other);
    let numbers = pairs.map(|(own, other)| i64::from(own) - if as_changes { other.into() } else { 0 });
    Some(Vec::from_iter(numbers.take(MOST))).filter(|own| own.len() < MOST)
}

fn odd(picture: &Raster, as_changes: bool) -> Option<Vec<i64>> {
    let channels = Vec::from_iter(picture.colours.iter().chain(&picture.alpha));
    let usual = |channel: &&Vec<u8>| {
        let mut some = Vec::from_iter(scattered(channel.len()).map(|at| channel[at]));
        some.sort_unstable();
        Some(some[LOOKED_AT / 2]).filter(|&own| 4 * some.iter().filter(|&&other| other == own).count() > 3 * LOOKED_AT)
    };
    let colour: Vec<u8> = channels.iter().map(usual).collect::<Option<_>>()?;
    differing(picture, as_changes, |lane, _| Some(colour[lane]))
}

fn tally(picture: &Raster, by_rows: bool, as_changes: bool) -> Vec<i64> {
    let (mut sums, mut changes) =
        (vec![0; if by_rows { picture.height } else { picture.width }], vec![0u16; picture.width]);
    for y in 0..picture.height {
        changes.fill(0);
        for channel in &picture.colours {
            let (row, last) = (&channel[y * picture.width..][..picture.width], channel[channel.len() - 1]);
            changes.iter_mut().zip(row).for_each(|(sum, own)| *sum += u16::from(own.abs_diff(last)));
        }
        let counted = changes.iter().map(|&own| i64::from(if as_changes { own } else { own.min(1) }));
        match by_rows {
            true => sums[y] = counted.sum(),
            false => sums.iter_mut().zip(counted).for_each(|(sum, own)| *sum += own),
        }
    }
    sums.retain(|&sum| sum > 0);
    sums
}

/// Reads bars, and rows of scattered dots, whose sizes are characters.
fn read_tallies(node: &Node, out: &mut Proposals) -> Result<(), Error> {
    let Ok(picture) = node.value.picture() else { return Ok(()) };
    let is_ground = |&at: &usize| picture.colours.iter().all(|own| own[at] == own[own.len() - 1]);
    if 8 * scattered(picture.width * picture.height).filter(is_ground).count() < LOOKED_AT {
        return Ok(());
    }
    for (lines, what) in
        ["rows", "columns"].into_iter().flat_map(|lines| ["pixels", "changes"].map(|what| (lines, what)))
    {
        let row =
            node.derived(TALLY.with((lines.into(), what.into())), &format!("in the {what} of each of the {lines}"))?;
        let all = row.value.numbers().ok().unwrap_or_default();
        // The outline of a drawing changes little from one line to the next.
        let leaps = all.array_windows().filter(|[a, b]| a.abs_diff(*b) > 4).count();
        if all.len() >= FEWEST && 2 * leaps > all.len() && all.iter().all(|own| (9..127).contains(own)) {
            out.examine(row.among_choices(4));
        }
    }
    Ok(())
}

fn stripes(picture: &Raster, is_left: bool) -> Option<Vec<u8>> {
    /// The blend between two stripes is narrower.
    const NARROWEST: usize = 3;
    let (width, height) = (picture.width, picture.height);
    let (count, step, middle) = if is_left { (height, width, width / 2) } else { (width, 1, height / 2 * width) };
    let line = |start: usize| (0..count).map(move |at| picture.rgb().map(|channel| channel[start + at * step]));
    let edge = Vec::from_iter(line(0));
    // Cells in rows are no stripes.
    (2 * line(middle).zip(&edge).filter(|(own, other)| own == *other).count() > count).then_some(())?;
    Some(edge.chunk_by(PartialEq::eq).filter(|run| run.len() >= NARROWEST).flat_map(|run| run[0]).collect())
}

/// Stripes may be of any widths and have something drawn on them, so they need not be cells.
fn read_stripes(node: &Node, out: &mut Proposals) {
    for edge in ["top", "left"] {
        let Ok(row) = node.derived(STRIPES.with(edge.into()), "in the colours of the stripes") else { continue };
        let (text, row) = (row.bytes().to_vec(), row.among_choices(2));
        // Three letters make a colour, so the closing brace may have had no room.
        let is_begun = text.iter().all(u8::is_ascii_graphic)
            && flag::known_starts().any(|start| memchr::memmem::find(&text, &start).is_some());
        if text.len() >= FEWEST && !sense::offer(row.clone(), Making::Picked, out) && is_begun {
            out.report(row, Claim::text(legibility(&text)));
        }
    }
}

/// Each character may be shared out among the colours of one pixel.
fn read_sums(node: &Node, out: &mut Proposals) -> Result<(), Error> {
    const MOST_PIXELS: usize = 1 << 12;
    if node.value.picture().is_ok_and(|own| own.colours.len() == 3 && own.bounds().area() <= MOST_PIXELS) {
        let row = node.derived(SUMS.step(), "in the sums of the colours")?;
        if row.value.numbers().is_ok_and(|all| all.len() >= FEWEST && all.iter().all(|own| (9..127).contains(own))) {
            out.examine(row);
        }
    }
    Ok(())
}

fn changed(first: &Raster, second: &Raster, as_changes: bool) -> Option<Vec<i64>> {
    let channels = Vec::from_iter(first.colours.iter().chain(&first.alpha));
    (first.bounds() == second.bounds())
        .then(|| differing(second, as_changes, |lane, at| Some(channels.get(lane)?[at])))?
}

fn samples(value: &Value) -> Option<Vec<i64>> {
    let file = value.opened().ok()?;
    let surface = file.contents.surfaces.first().filter(|own| own.bytes.len() <= 16 * MOST)?;
    let Samples::Sound(sound) = surface.samples else { return None };
    match (sound.sample_bytes, sound.coding) {
        (1, Coding::Unsigned) => Some(surface.bytes.iter().map(|&own| own.into()).collect()),
        (2, Coding::Signed) => {
            Some(surface.bytes.as_chunks().0.iter().map(|&own| i16::from_le_bytes(own).into()).collect())
        }
        _ => None,
    }
}

fn run(node: &Node, out: &mut Proposals) -> Result<(), Error> {
    if node.is_sound() {
        let has_levels = samples(&node.value)
            .and_then(|own| numbers::rungs(&own))
            .is_some_and(|own| own.iter().all(|&rung| rung < 16));
        if has_levels {
            out.examine(node.derived(SAMPLES.step(), "in the samples")?);
        }
        return Ok(());
    }
    let (step, place) = if node.kind == Kind::Pair {
        (&CHANGED, "in the samples that differ")
    } else {
        (&ODD, "in the few pixels of another colour")
    };
    for kind in ["values", "changes"] {
        let Ok(row) = node.derived(step.with(kind.into()), place) else { break };
        let Some(all) = row.value.numbers().ok().filter(|own| own.len() >= FEWEST) else { break };
        // Icons and drawings are mostly one colour too, but their other pixels come in runs.
        let changes = all.array_windows().filter(|[a, b]| a != b).count();
        if numbers::ranks(&all).is_some() && 3 * changes > all.len() && all.len() >= 64 {
            super::channels::read_ranks(&row, out)?;
        } else if 4 * changes > 3 * all.len()
            && all.iter().filter(|own| (32..127).contains(&own.abs())).count() * 10 > 9 * all.len()
        {
            out.examine(row.among_choices(2));
        }
    }
    if node.kind == Kind::Pair {
        return Ok(());
    }
    read_stripes(node, out);
    read_sums(node, out)?;
    read_tallies(node, out)
}

#[cfg(test)]
mod tests {
    use warpsmith_tests::carriers::{self, Look, png};
    use warpsmith_tests::payloads::{high_bits, tar};

    use crate::detectors::testing::assert_finds;

    const FLAG: &[u8] = b"flag{only_where_it_differs}";

    #[test]
    fn against_a_colour_and_against_a_sibling() {
        let mut flat = carriers::Picture { width: 80, height: 60, channels: 3, samples: vec![9; 14_400] };
        FLAG.iter().enumerate().for_each(|(index, &own)| flat.samples[3 * (5 * index * index + 7)] = own);
        assert_finds(&png(&flat), FLAG, "odd as-bytes");
        let mut photo = carriers::picture(Look::Photo, 80, 60, 3, 1);
        photo.samples.iter_mut().for_each(|own| *own = 1 + *own / 2);
        let before = png(&photo);
        for (index, bit) in high_bits(FLAG).enumerate() {
            let own = &mut photo.samples[50 * index + index * index % 47];
            *own = *own + 2 * bit - 1;
        }
        assert_finds(&tar(&[("a.png", &before), ("b.png", &png(&photo))]), FLAG, "changed ranks digits");
    }

    #[test]
    fn the_heights_of_bars_are_characters() {
        let samples = (0..128).flat_map(|y| FLAG.iter().map(move |&height| if y < height { 40 } else { 255 }));
        let bars = carriers::Picture { width: FLAG.len(), height: 128, channels: 1, samples: samples.collect() };
        assert_finds(&png(&bars), FLAG, "tally as-bytes");
    }

    #[test]
    fn sixteen_levels_are_digits() {
        let digits = b"Dear all, it is flag{only_where_it_differs}".iter().flat_map(|own| [own >> 4, own & 15]);
        let levels = digits
            .enumerate()
            .flat_map(|(index, own)| (900 + 300 * i16::from(own) + (index * 7 % 9) as i16).to_be_bytes());
        let header = [0x2E73_6E64u32, 24, u32::MAX, 3, 8000, 1].map(u32::to_be_bytes).concat();
        assert_finds(&Vec::from_iter(header.into_iter().chain(levels)), FLAG, "as-digits hex");
    }

    #[test]
    fn stripes_of_any_width_and_sums_of_colours_spell() {
        let row = Vec::from_iter((0..).zip(FLAG.chunks(3)).flat_map(|(at, own)| own.repeat(11 + at * at % 7)));
        let mut striped = carriers::Picture { width: row.len() / 3, height: 20, channels: 3, samples: row.repeat(20) };
        striped.samples[12 * row.len() + 50..][..90].fill(255);
        assert_finds(&png(&striped), FLAG, "stripes");
        let samples = FLAG.iter().flat_map(|own| [own & 0x0A, own & 0x70, own & 0x05]).collect();
        let shared = carriers::Picture { width: FLAG.len(), height: 1, channels: 3, samples };
        assert_finds(&png(&shared), FLAG, "sums as-bytes");
    }
}
