//! Draws texts that are pictures.

use crate::value::Value;
use warpsmith_media::image::{self, Mark, Motif, Raster, Sighting, View};
use warpsmith_text::language::legibility;

use super::Detector;
use crate::search::{Node, Proposals};
use crate::step::StepKind;
use crate::{Error, media};

pub(super) static DETECTOR: Detector = Detector::new(
    "plots",
    "Draws a text of zeros and ones, or lines of a few signs, as pixels, a list of coordinates as points, and G-code as lines. Writing or a QR code in that \
     picture is a finding.",
    |node| node.is_written() && (LEAST_PIXELS..=LONGEST).contains(&node.bytes().len()),
    run,
)
.with_steps(&[&BITMAP, &POINTS, &GRID, &TOOLPATH])
.thorough();

const NOTHING: &str = "finds nothing to draw";

static BITMAP: StepKind<usize> =
    StepKind::new("bitmap:WIDTH", "a text's zeros and ones as pixels", |&width, value, _| {
        Ok(value.with_bytes(|text| bitmap(bits(text)?, width))?.ok_or(NOTHING)?.into())
    });
static POINTS: StepKind<()> = StepKind::new("points", "a text's pairs of numbers as points", |(), value, _| {
    Ok(value.with_bytes(points)?.ok_or(NOTHING)?.into())
});

static GRID: StepKind<()> =
    StepKind::new("grid", "lines of a few different signs as pixels, with white for the first sign", |(), value, _| {
        Ok(value.with_bytes(grid)?.ok_or(NOTHING)?.into())
    });

static TOOLPATH: StepKind<()> =
    StepKind::new("toolpath", "the lines that G-code draws, cuts or prints, from above", |(), value, _| {
        Ok(value.with_bytes(toolpath)?.ok_or(NOTHING)?.into())
    });

/// Those of the smallest QR code.
const LEAST_PIXELS: usize = 21 * 21;
const LONGEST: usize = 1 << 23;
const LONGEST_SIDE: usize = 4096;

fn run(text: &Node, out: &mut Proposals) -> Result<(), Error> {
    let step = match bits(text.bytes()) {
        _ if !text.bytes().contains(&b'1') && grid(text.bytes()).is_some() => Some(GRID.step()),
        None if is_gcode(text.bytes()) => Some(TOOLPATH.step()),
        Some(bits) if are_bytes(&bits) => None,
        Some(bits) => width_of(&bits).map(|width| BITMAP.with(width)),
        None => Some(POINTS.step()),
    };
    let Some(drawn) = step.and_then(|step| text.then(step).ok()) else { return Ok(()) };
    let Value::Picture(picture) = drawn.value.clone() else { return Ok(()) };
    let read = || {
        let (area, evidence) = out.scene.read(&picture).clear_writing()?;
        Some(Mark { motif: Motif::Writing, area, score: 6.0 * f64::from(evidence) })
    };
    if let Some(mark) = image::plain_marks(&picture).filter(|mark| mark.motif > Motif::Trace).or_else(read) {
        let zoom = (200 / picture.width.max(picture.height)).max(1);
        let views = Vec::from_iter(
            (zoom > 1).then(|| View::Resize((zoom * picture.width) as u16, (zoom * picture.height) as u16)),
        );
        media::tell(out, drawn, &Sighting { views, mark }, "with the text drawn as pixels")?;
    }
    Ok(())
}

/// A pixel for each 0 and 1, black for 1, if the text has next to no other letters or digits. A short head is left out.
fn bits(text: &[u8]) -> Option<Vec<u8>> {
    const LONGEST_HEAD: usize = 32;
    let head =
        text.iter().take(LONGEST_HEAD).rposition(|sign| !b"01, \r\n[]".contains(sign)).map_or(0, |last| last + 1);
    let digits = text[head..].iter().filter(|sign| sign.is_ascii_alphanumeric());
    digits
        .map(|digit| [(b'0', 255), (b'1', 0)].into_iter().find(|(own, _)| own == digit).map(|(_, shade)| shade))
        .collect()
}

/// Whether the bits are those of a text or of a counter. The high bits of such bytes line up as letters do.
fn are_bytes(bits: &[u8]) -> bool {
    let bytes: Vec<u8> =
        bits.chunks_exact(8).map(|own| own.iter().fold(0, |byte, &shade| byte << 1 | !shade & 1)).collect();
    let counts = |bytes: &[u8]| {
        let is_steady = |[a, b, c]: &&[u8; 3]| a != b && b.wrapping_sub(*a) == c.wrapping_sub(*b);
        3 * bytes.array_windows().filter(is_steady).count() > bytes.len()
    };
    [bytes.iter().map(|byte| byte.reverse_bits()).collect(), bytes]
        .iter()
        .any(|own| counts(own) || legibility(own) > 32.0)
}

/// Of the widths that divide the pixels, the one at which rows are most alike. A square is taken for a QR code.
fn width_of(bits: &[u8]) -> Option<usize> {
    let head = &bits[..bits.len().min(1 << 18)];
    let unlikeness =
        |&width: &usize| 1000 * head.iter().zip(&head[width..]).filter(|(a, b)| a != b).count() / (head.len() - width);
    let widths = (7..=(bits.len() / 7).min(LONGEST_SIDE)).filter(|&width| bits.len().is_multiple_of(width));
    let side = bits.len().isqrt();
    if side * side == bits.len() { Some(side) } else { widths.min_by_key(unlikeness) }
}

fn bitmap(mut bits: Vec<u8>, width: usize) -> Option<Raster> {
    bits.truncate(bits.len() - bits.len().checked_rem(width)?);
    (!bits.is_empty()).then(|| Raster::new(width, vec![bits]))
}

/// The lines of a square drawing that has lost its line ends.
fn wrapped(line: &str) -> Option<Vec<&str>> {
    let starts = Vec::from_iter(line.char_indices().map(|(at, _)| at).take(1 << 16).chain([line.len()]));
    let count = starts.len() - 1;
    // Blanks at its end may be lost too.
    let fits = |width: &usize| {
        [*width, width.div_ceil(2)]
            .iter()
            .any(|rows| count.div_ceil(*width) == *rows && (count.is_multiple_of(*width) || line.contains('▀')))
    };
    let width = (21..400).filter(fits).min_by_key(|width| count.next_multiple_of(*width))?;
    Some((0..count).step_by(width).map(|at| &line[starts[at]..starts[count.min(at + width)]]).collect())
}

/// A sign is as high as two are wide, so a drawing doubles its signs or uses half blocks.
fn grid(text: &[u8]) -> Option<Raster> {
    let lines = Vec::from_iter(str::from_utf8(text).ok()?.trim_start_matches('\u{FEFF}').lines().take(LONGEST_SIDE));
    let wrapped = if let [line] = lines[..] { wrapped(line) } else { None };
    let lines = wrapped.unwrap_or(lines);
    let mut signs = Vec::new();
    for sign in lines.iter().flat_map(|line| line.chars()) {
        signs.extend((!signs.contains(&sign)).then_some(sign));
        (signs.len() <= 5).then_some(())?;
    }
    let width = lines
        .iter()
        .map(|line| line.chars().count())
        .max()
        .filter(|own| (21..LONGEST_SIDE).contains(own) && signs.len() > 1)?;
    let (paper, has_halves) =
        (if signs.contains(&' ') { ' ' } else { signs[0] }, signs.contains(&'▀') || signs.contains(&'▄'));
    let is_doubled =
        lines.iter().all(|line| Vec::from_iter(line.chars()).chunks(2).all(|own| own.first() == own.last()));
    let row = |line: &str, blank: char| {
        let shades =
            line.chars().map(|sign| if sign == paper || sign == blank { 255 } else { 0 }).chain(std::iter::repeat(255));
        Vec::from_iter(shades.take(width).step_by(1 + usize::from(is_doubled)))
    };
    let rows = Vec::from_iter(
        lines
            .iter()
            .flat_map(|line| ['▄', '▀'].into_iter().take(1 + usize::from(has_halves)).map(|blank| row(line, blank))),
    );
    (rows.len() >= 7).then(|| Raster::new(rows[0].len(), vec![rows.concat()]))
}

fn is_gcode(text: &[u8]) -> bool {
    let moves = |start: &[u8]| memchr::memmem::find_iter(&text[..text.len().min(1 << 16)], start).count();
    moves(b"\nG1 ") + moves(b"\nG01 ") >= 32
}

/// `G0` travels, and `G1` to `G3` work. An arc is drawn as its chord.
fn toolpath(text: &[u8]) -> Option<Raster> {
    let text = String::from_utf8_lossy(text).to_ascii_uppercase();
    let commands = || text.lines().filter_map(|line| line.split([';', '(']).next());
    let number = |command: &str, letter: char| {
        let own: f64 = command.split_whitespace().find_map(|word| word.strip_prefix(letter))?.parse().ok()?;
        // In hundredths, and within any machine's reach.
        Some((100.0 * own).clamp(-1e9, 1e9) as i64)
    };
    // A printer may travel with `G1` too, but then feeds nothing.
    let is_printed = commands().any(|command| number(command, 'E').is_some());
    let (mut strokes, mut place) = (Vec::<Vec<[i64; 2]>>::new(), None::<[i64; 2]>);
    for command in commands() {
        let (Some(kind @ 0..=300), [x, y]) = (number(command, 'G'), ['X', 'Y'].map(|axis| number(command, axis)))
        else {
            continue;
        };
        // A machine's Y grows upwards.
        let Some(next) = x.or(place.map(|own| own[0])).zip(y.map(|own| -own).or(place.map(|own| own[1]))) else {
            continue;
        };
        let is_working = kind > 0 && (!is_printed || number(command, 'E').is_some());
        strokes
            .extend(place.filter(|&own| is_working && own != <[_; 2]>::from(next)).map(|own| vec![own, next.into()]));
        place = Some(next.into());
    }
    (!strokes.is_empty()).then(|| image::strokes::draw(&strokes))
}

/// Black for each pair of whole numbers, if nearly every line is one.
fn points(text: &[u8]) -> Option<Raster> {
    let pair = |line: &str| {
        let mut numbers =
            line.split(|sign| " \t,;()[]\"".contains(sign)).filter(|word| !word.is_empty()).map(str::parse::<usize>);
        let pair = [numbers.next()?.ok()?, numbers.next()?.ok()?];
        (numbers.next().is_none() && pair[0].max(pair[1]) < LONGEST_SIDE).then_some(pair)
    };
    let mut others = 0..4;
    let lines = str::from_utf8(text).ok()?.split(['\r', '\n']).filter(|line| !line.trim().is_empty());
    let pairs: Option<Vec<_>> =
        lines.map(|line| pair(line).map(Some).or_else(|| others.next().map(|_| None))).collect();
    let pairs: Vec<_> = pairs?.into_iter().flatten().collect();
    let [width, height] = [0, 1].map(|axis| pairs.iter().map(|pair| pair[axis] + 1).max().unwrap_or(0));
    // So few points make no letters, and would only cost time.
    (width * height <= 1000 * pairs.len()).then_some(())?;
    let mut pixels = vec![255; width * height];
    pairs.iter().for_each(|[x, y]| pixels[y * width + x] = 0);
    bitmap(pixels, width)
}

#[cfg(test)]
mod tests {
    use warpsmith_tests::drawings::{printed, qr, writing};

    use crate::detectors::testing::{assert_draws, assert_finds, assert_quiet};

    #[test]
    fn digits_and_points_are_drawn() {
        let digits = |row: &Vec<bool>| row.iter().map(|&ink| if ink { '1' } else { '0' }).collect::<String>();
        let code = qr("flag{plotted_by_hand}", 1);
        assert_finds(
            code.iter().map(digits).collect::<Vec<_>>().join("\r\n").as_bytes(),
            "flag{plotted_by_hand}",
            "qr",
        );
        let blocks = code.iter().map(|row| digits(row).replace('1', "██").replace('0', "  ") + "\n");
        assert_finds(String::from_iter(blocks).as_bytes(), "flag{plotted_by_hand}", "qr");
        let half = |x: usize, rows: &[Vec<bool>]| {
            [' ', '▀', '▄', '█'][usize::from(rows[0][x]) + 2 * usize::from(rows.len() > 1 && rows[1][x])]
        };
        let one_line = code.chunks(2).flat_map(|rows| (0..25).map(move |x| half(x, rows)));
        assert_finds(String::from_iter(one_line).as_bytes(), "flag{plotted_by_hand}", "qr");
        assert_draws(writing(2).iter().map(digits).collect::<String>().as_bytes(), "bitmap:150");
        let inked = (0..25).flat_map(|y| (0..25).map(move |x| (x, y))).filter(|&(x, y)| code[y][x]);
        let points: String = inked.map(|(x, y)| format!("({x}, {y})\n")).collect();
        assert_finds(format!("\u{feff}x,y\n{points}").as_bytes(), "flag{plotted_by_hand}", "qr");
    }

    #[test]
    fn a_table_of_measurements_is_quiet() {
        let bits: Vec<_> = (1..=64).flat_map(|byte| (0..8).rev().map(move |bit| byte >> bit & 1)).collect();
        assert_quiet(format!("{{\"in\": {bits:?}}}").as_bytes());
        assert_quiet((0..400).map(|day| format!("{day},{}\n", day * day % 97)).collect::<String>().as_bytes());
    }

    #[test]
    fn a_toolpath_is_drawn_without_its_travel() {
        let drawing = printed("flag{cut_in_wood}", 2);
        let inked =
            drawing.iter().enumerate().flat_map(|(y, row)| (0..row.len()).filter(|&x| row[x]).map(move |x| (x, y)));
        let cut = |(x, y): (usize, usize)| {
            format!("G0 X{} Y-{}\r\nG1 X{} ; cut\r\n", x as f32 / 100.0, y as f32 / 100.0, (x + 1) as f32 / 100.0)
        };
        assert_finds(String::from_iter(inked.map(cut)).as_bytes(), "flag{cut_in_wood}", "toolpath read");
    }
}
