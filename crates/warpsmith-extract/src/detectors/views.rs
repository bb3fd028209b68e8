//! Finds what is drawn where the eye does not see it.

use std::cell::LazyCell;
use std::cmp::Reverse;

use warpsmith_formats::Gap;
use warpsmith_media::image::barcode::{self, Effort};
use warpsmith_media::image::{self, Mark, Motif, Raster, Rect, Sighting, Suspect, View};

use super::{Detector, writing};
use crate::search::{Node, Proposals};
use crate::step::StepKind;
use crate::value::Value;
use crate::{Error, media};

pub(super) static DETECTOR: Detector = Detector::new(
    "views",
    "Looks at a picture's bit planes, single channels and their differences, faint shades, the colours under transparent \
     pixels, equal palette entries and the Fourier spectrum. Undoes stereograms, a false width and shifted rows or columns. \
     Writing, a code or a picture there that the picture itself does not show is saved as PNG.",
    |node| node.is_picture() && !node.origin.has_step("cells"),
    run,
)
.with_steps(&[
    &media::VIEWS[0],
    &media::VIEWS[1],
    &media::VIEWS[2],
    &media::VIEWS[3],
    &media::VIEWS[4],
    &media::VIEWS[5],
    &media::VIEWS[6],
    &media::VIEWS[7],
    &media::VIEWS[8],
    &media::VIEWS[9],
    &media::VIEWS[10],
    &LOW_BYTES,
])
.slow()
.thorough();

static LOW_BYTES: StepKind<()> = StepKind::new("low-bytes", "the low bytes of 16-bit samples", |(), value, _| {
    Ok(value.opened()?.contents.surfaces.first().and_then(Raster::of_low_bytes).ok_or("finds no such samples")?.into())
});

/// Of one picture.
const MOST_SIGHTINGS: usize = 8;

fn run(node: &Node, out: &mut Proposals) -> Result<(), Error> {
    let Some(pixels @ Node { value: Value::Picture(picture), .. }) = &media::pixels(node) else {
        out.note_flaws(&node.origin, &[], &[Gap::lost("the picture's pixels cannot be decoded, so it is not viewed")]);
        return Ok(());
    };
    if let Some(low) = node.is_first_frame().then(|| node.then(LOW_BYTES.step()).ok()).flatten()
        && let Value::Picture(drawn) = &low.value
        && let Some(mark) = image::plain_marks(drawn).filter(|_| image::plain_marks(picture).is_none())
    {
        media::tell(out, low, &Sighting { views: Vec::new(), mark }, "in the low bytes of the samples")?;
    }
    let mut sightings = image::examine(picture);
    sightings.truncate(MOST_SIGHTINGS);
    let readings = read(picture, &sightings, node.origin.is_incidental(), out);
    // The rules still speak for what is no writing, or none that can be read.
    let is_read = |own: &Sighting| {
        let is_same = |other: &Sighting| {
            other.views[0] == own.views[0]
                || own.mark.motif != Motif::Drawing && other.mark.area.overlaps(own.mark.area)
        };
        own.mark.motif != Motif::Code
            && readings.iter().any(|(other, _)| other.mark.motif >= own.mark.motif && is_same(other))
    };
    sightings.retain(|own| !is_read(own));
    for Sighting { views, mark } in sightings.iter_mut().filter(|own| own.mark.motif == Motif::Writing) {
        // To the rules the grain of paper may be writing. To the reader, even a foreign script is more than that.
        let is_line = |drawn: Raster| !out.scene.read_where(&drawn, |area| area.overlaps(mark.area)).lines.is_empty();
        mark.motif = if views[0].draw(picture).is_some_and(is_line) { Motif::Writing } else { Motif::Trace };
    }
    // A screenshot keeps faint copies of its own labels, and of the windows behind.
    let scene = out.scene;
    let is_screenshot = LazyCell::new(|| {
        let is_flat = !picture.is_lossy && !image::is_grainy(picture);
        is_flat && scene.read(picture).lines.iter().filter(|line| line.is_clear()).count() >= 2
    });
    let unread = sightings.into_iter().map(|own| (own, String::new()));
    for (mut sighting, text) in readings.iter().cloned().chain(unread).take(MOST_SIGHTINGS) {
        if sighting.mark.motif == Motif::Writing
            && out.wanted().flags_in(text.as_bytes()).is_empty()
            && (node.origin.is_in_document || *is_screenshot)
        {
            sighting.mark.motif = Motif::Trace;
        }
        let place = format!("in {}", sighting.views[0].describe(picture));
        if sighting.mark.motif == Motif::Trace && !text.is_empty() {
            let drawn = sighting.views.iter().try_fold(pixels.clone(), |own, &view| own.then(view.into()))?;
            writing::read(&Node::new(drawn.value, drawn.origin.placed(&place)), false, out)?;
        }
        media::tell(out, pixels.clone(), &sighting, &place)?;
    }
    Ok(())
}

/// What the reader sees in the views that the rules have marked and in the other suspects, each text once.
fn read(picture: &Raster, sightings: &[Sighting], is_incidental: bool, out: &mut Proposals) -> Vec<(Sighting, String)> {
    let drawn = |view: View| Some(Suspect { views: vec![view], drawn: view.draw(picture)? });
    let marked = sightings.iter().filter(|own| own.mark.motif != Motif::Code).filter_map(|own| drawn(own.views[0]));
    // A code or a picture in some low bits shows in other views too.
    let is_explained = sightings.iter().any(|own| matches!(own.mark.motif, Motif::Code | Motif::Drawing));
    let (is_deep, out) = (!is_explained && out.goes_deep(), &*out);
    let judge = |own| judge(picture, own, is_incidental, out);
    let is_new = |own: &Suspect| sightings.iter().all(|other| other.views[0] != own.views[0]);
    let mut readings: Vec<_> = marked.filter_map(judge).collect();
    readings.extend(image::suspects(picture, is_deep, |own| Some(own).filter(is_new).and_then(judge)));
    // Among views that read about as well, the first is the plainest.
    let best = readings.iter().map(|(own, _)| own.mark.score).fold(0.0, f64::max);
    readings.sort_by_key(|(own, _)| (Reverse(own.mark.motif), Reverse(own.mark.score.min(0.9 * best) as i64)));
    let mut heard = Vec::new();
    readings.retain(|(_, text)| {
        let is_new = !media::is_echo(text.as_bytes(), &heard);
        heard.push(text.clone().into_bytes());
        is_new
    });
    readings
}

/// Reads a view, and gives what it shows that the picture does not, with the text.
fn judge(
    picture: &Raster,
    Suspect { mut views, drawn }: Suspect,
    is_incidental: bool,
    out: &Proposals,
) -> Option<(Sighting, String)> {
    let has_moved = matches!(views[0], View::Spectrum | View::Depth(_) | View::Width(_) | View::Align(_));
    // Only what is faint is left in these, and a faint flag is a finding even if it can just be seen.
    let is_faint = views.contains(&View::Detail);
    if let View::Plane(..) | View::Parity = views[0]
        && let Some(area) = image::calm_part(&drawn)
        && let [code, ..] = &barcode::read(&drawn.crop(area), Effort::Glance)[..]
        && image::is_unseen(picture, &drawn, area)
    {
        let mark = Mark { motif: Motif::Code, area, score: 96.0 };
        return Some((
            Sighting { views: vec![views[0], View::Crop(area)], mark },
            String::from_utf8_lossy(&code.bytes).into(),
        ));
    }
    let is_hidden =
        |area| has_moved || is_faint || matches!(views[0], View::Channel(_)) || image::is_unseen(picture, &drawn, area);
    let page = out.scene.read_where(&drawn, is_hidden);
    let (clear, evidence) =
        page.clear_writing().or_else(|| writing::has_flag(&page, out).then(|| (drawn.bounds(), 5.0)))?;
    let area = page.lines.iter().filter(|line| line.evidence() > 1.0).map(|line| line.area).fold(clear, Rect::union);
    // Paper lets its other side show through, editors leave what they erase, and watermarks are meant to be pale.
    let is_ordinary = is_faint || is_incidental || matches!(views[0], View::Channel(_) | View::Opaque | View::Near(..));
    let motif = if is_ordinary && !writing::has_flag(&page, out) { Motif::Trace } else { Motif::Writing };
    // Pale writing that can just be seen is not even worth a hint.
    (motif == Motif::Writing || !is_faint || views == [View::Detail] && image::is_unseen(picture, &drawn, clear))
        .then_some(())?;
    let zoom = if views.contains(&View::Half) { 2 } else { 1 };
    let in_picture = Rect::new(zoom * area.left, zoom * area.top, zoom * area.width(), zoom * area.height());
    // A line that was not read as clearly may lie just above or below.
    let line = page.lines.iter().map(|line| line.area.height().min(line.area.width())).max().unwrap_or(0);
    let cut = writing::cut_around(
        &drawn,
        area.grown([line, if page.lines.len() > 1 { 2 * line } else { 0 }], drawn.bounds()),
    );
    views.extend(Some(cut).filter(|cut| *cut != View::Crop(drawn.bounds())));
    let mark =
        Mark { motif, area: if has_moved { picture.bounds() } else { in_picture }, score: 6.0 * f64::from(evidence) };
    Some((Sighting { views, mark }, page.text()))
}

#[cfg(test)]
mod tests {
    use warpsmith_tests::carriers::{self, Look, Picture, png};
    use warpsmith_tests::drawings::{self, on_white, painted};

    use crate::detectors::testing::{assert_draws, assert_finds, assert_quiet};

    const FLAG: &str = "flag{seen_by_a_machine}";

    fn photo(channels: usize) -> Picture {
        carriers::picture(Look::Photo, 192, 112, channels, 3)
    }

    /// A PNG file of the picture's first channel, with a palette or with 16 bits.
    fn encoded(picture: &Picture, palette: Option<Vec<u8>>) -> Vec<u8> {
        let mut file = Vec::new();
        let mut encoder = png::Encoder::new(&mut file, picture.width as u32, picture.height as u32);
        match palette {
            Some(palette) => (encoder.set_color(png::ColorType::Indexed), encoder.set_palette(palette)).0,
            None => encoder.set_depth(png::BitDepth::Sixteen),
        }
        encoder.write_header().unwrap().write_image_data(&picture.samples).unwrap();
        file
    }

    #[test]
    fn a_code_is_read_wherever_it_is_drawn() {
        type Paint = fn(&mut [u8], bool);
        let cases: [(usize, Paint, &str); 6] = [
            (3, |pixel, ink| pixel[2] = pixel[2] & !1 | u8::from(ink), "plane qr"),
            (3, |pixel, ink| pixel[1] = pixel[1] & !4 | u8::from(!ink) << 2, "plane qr"),
            (3, |pixel, ink| pixel[0] ^= (pixel[0] ^ pixel[1] ^ pixel[2] ^ u8::from(ink)) & 1, "parity qr"),
            (3, |pixel, ink| pixel.fill(if ink { 34 } else { 30 }), "qr"),
            (4, |pixel, ink| pixel.copy_from_slice(if ink { &[0; 4] } else { &[200, 255, 90, 0] }), "opaque qr"),
            (4, |pixel, ink| pixel[3] = 255 - u8::from(ink), "plane qr"),
        ];
        for (channels, paint, steps) in cases {
            assert_finds(&png(&painted(photo(channels), &drawings::qr(FLAG, 4), paint)), FLAG, steps);
        }
        let twins = painted(photo(1), &drawings::qr(FLAG, 4), |index, ink| index[0] = index[0] / 8 * 2 + u8::from(ink));
        assert_finds(&encoded(&twins, Some((0..64).flat_map(|index| [index / 2 * 8; 3]).collect())), FLAG, "twins qr");
    }

    #[test]
    fn writing_in_all_three_colours_is_one_picture_cut_to_size() {
        let paint =
            |pixel: &mut [u8], ink: bool| pixel.iter_mut().for_each(|sample| *sample = *sample & !1 | u8::from(ink));
        let seen = assert_draws(&png(&painted(photo(3), &drawings::writing(2), paint)), "plane:r0 | crop:");
        let inked = drawings::writing(2).concat().into_iter().filter(|&ink| ink).count();
        assert!(seen.ink().len() == inked && seen.height < 112, "{seen:?}");
    }

    #[test]
    fn writing_over_noise_under_one_colour_and_in_low_bytes() {
        let words = drawings::writing(3);
        let wide = |channels| carriers::picture(Look::Photo, 256, 200, channels, 3);
        assert_draws(&png(&painted(wide(3), &words, |pixel, ink| pixel[1] |= u8::from(ink))), "plane:g0");
        assert_draws(
            &encoded(&painted(wide(1), &words, |index, ink| index[0] = ink.into()), Some(vec![9; 6])),
            "indices",
        );
        assert_draws(
            &encoded(&painted(wide(2), &words, |sample, ink| sample[1] = 255 * u8::from(ink)), None),
            "low-bytes",
        );
    }

    #[test]
    fn a_photo_in_the_low_bits_of_another_is_drawn_in_its_colours() {
        let (mut cover, hidden) = (photo(3), carriers::picture(Look::Photo, 192, 112, 3, 8));
        cover.samples.iter_mut().zip(&hidden.samples).for_each(|(cover, hidden)| *cover = *cover & !3 | hidden >> 6);
        let seen = assert_draws(&png(&cover), "planes:2");
        assert!(
            seen.colours[0].iter().zip(hidden.samples.iter().step_by(3)).all(|(seen, hidden)| seen >> 6 == hidden >> 6)
        );
    }

    #[test]
    fn writing_is_read_in_views_that_the_rules_pass_over() {
        const FLAG: &str = "flag{out_of_sight}";
        let (words, wide) = (drawings::printed(FLAG, 2), || carriers::picture(Look::Photo, 440, 100, 3, 3));
        let mut random = fastrand::Rng::with_seed(1);
        let speckled =
            painted(wide(), &words, |pixel, ink| pixel[1] = pixel[1] & !1 | u8::from(ink != (random.u8(..5) == 0)));
        assert_finds(&png(&speckled), FLAG, "read");
        let noisy = painted(wide(), &words, |pixel, ink| {
            pixel.copy_from_slice(&[random.u8(..), random.u8(..), if ink { 90 } else { 110 }])
        });
        assert_finds(&png(&noisy), FLAG, "read");
        let mut ramp = on_white(&words, 440, 100);
        ramp.samples
            .iter_mut()
            .enumerate()
            .for_each(|(at, own)| *own = 60 + (at / 3 % 440 / 40) as u8 + 5 * u8::from(*own == 0));
        assert_finds(&png(&ramp), FLAG, "read");
    }

    #[test]
    fn shifted_rows_a_false_width_and_a_stereogram_are_undone() {
        const FLAG: &str = "flag{back_in_step}";
        let words = drawings::printed(FLAG, 2);
        let mut sheared = on_white(&words, 460, 70);
        sheared.samples.chunks_mut(3 * 460).enumerate().for_each(|(y, row)| row.rotate_right(3 * (37 * y % 460)));
        assert_finds(&png(&sheared), FLAG, "read");
        assert_finds(&png(&Picture { width: 350, height: 92, ..on_white(&words, 460, 70) }), FLAG, "read");

        let (depths, mut random) = (on_white(&drawings::printed(FLAG, 3), 800, 90), fastrand::Rng::with_seed(1));
        let mut dots = Vec::new();
        for (at, pixel) in depths.samples.chunks(3).enumerate() {
            let distance = if pixel[0] == 0 { 56 } else { 60 };
            dots.push(if at % 800 < distance { 255 * random.u8(..2) } else { dots[at - distance] });
        }
        assert_finds(&png(&Picture { channels: 1, samples: dots, ..depths }), FLAG, "read");
    }

    #[test]
    fn writing_is_found_in_the_fourier_spectrum() {
        let (words, mut picture) = (drawings::printed("HARBOUR42", 1), carriers::picture(Look::Photo, 160, 128, 1, 3));
        let (mut added, mut random) = (vec![0.0; 160 * 128], fastrand::Rng::with_seed(1));
        for (y, x) in
            (0..words.len()).flat_map(|y| (0..words[0].len()).map(move |x| (y, x))).filter(|&(y, x)| words[y][x])
        {
            let (across, down, phase) = ((x as f32 - 50.0) / 160.0, (y as f32 - 58.0) / 128.0, random.f32());
            let wave = |at: usize| {
                (std::f32::consts::TAU * (across * (at % 160) as f32 + down * (at / 160) as f32 + phase)).sin()
            };
            added.iter_mut().enumerate().for_each(|(at, own)| *own += 0.6 * wave(at));
        }
        picture.samples.iter_mut().zip(added).for_each(|(own, more)| *own = (f32::from(*own) + more) as u8);
        assert_finds(&png(&picture), "HARBOUR42", "read");
    }

    #[test]
    fn what_anyone_can_see_is_quiet() {
        let words = drawings::writing(2);
        assert_quiet(&png(&on_white(&words, 192, 64)));
        assert_quiet(&png(&painted(photo(3), &words, |pixel, ink| {
            pixel.iter_mut().for_each(|own| *own |= 255 * u8::from(ink))
        })));
        // Samples that were widened from five bits repeat their top bits below.
        assert_quiet(&png(&painted(photo(3), &words, |pixel, _| {
            pixel.iter_mut().for_each(|own| *own = *own & !7 | *own >> 5)
        })));
    }

    #[test]
    fn a_tint_on_a_smooth_sky_is_read() {
        let samples = (0..384 * 112).flat_map(|at: usize| [200 + (at % 384 * 7 % 11 % 2) as u8; 3]).collect();
        let sky = Picture { width: 384, height: 112, channels: 3, samples };
        let tinted = painted(sky, &drawings::printed(FLAG, 1), |pixel, ink| {
            if ink {
                pixel.copy_from_slice(&[201, 200, 200]);
            }
        });
        assert_finds(&png(&tinted), FLAG, "read");
    }
}
