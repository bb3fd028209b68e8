//! Finds the frames of an animation that pass too quickly or come too late to be seen.

use crate::value::{Joint, Value};
use std::sync::Arc;

use warpsmith_media::image::{self, Mark, Motif, Sighting, animation, compare};

use super::{Detector, barcodes, siblings, writing};
use crate::search::{Kind, Node, Proposals};
use crate::step::{Problem, StepKind, joining};
use crate::{Error, limits, media};

pub(super) static DETECTOR: Detector = Detector::new(
    "frames",
    "Plays an animation. Finds writing and codes in a frame that is gone again at once or comes after a long wait, and \
     what shows only in the difference between two frames. Reads the frames side by side, over each other and without \
     what covers only a few, and joins what their codes say.",
    |node| node.kind == Kind::Frames,
    run,
)
.with_steps(&[&media::FRAME, &STILL, &FILMSTRIP, &OVERLAY, &MEDIAN])
.slow()
.thorough();

static STILL: StepKind<usize> = StepKind::new("still:N", "a frame as a viewer shows it", |&number, value, _| {
    let file = value.opened()?;
    let index = number.checked_sub(1).filter(|&index| index < file.contents.surfaces.len());
    let still = index.and_then(|index| animation::stills(file.contents.surfaces.iter()).nth(index));
    Ok(still.ok_or("finds no such picture")?.0.into())
});

static FILMSTRIP: StepKind<()> =
    StepKind::new("filmstrip", "the parts of the frames that change, side by side", |(), value, _| {
        Ok(animation::filmstrip(&all_stills(value)?).ok_or("finds no such frames")?.into())
    });
static OVERLAY: StepKind<()> =
    StepKind::new("overlay", "all that any frame has on their plain ground", |(), value, _| {
        Ok(animation::overlay(&all_stills(value)?).ok_or("finds no such frames")?.into())
    });

static MEDIAN: StepKind<()> = StepKind::new("median", "what most frames show at each place", |(), value, _| {
    Ok(animation::median(&all_stills(value)?).ok_or("finds no such frames")?.into())
});

fn all_stills(value: &Value) -> Result<Vec<image::Raster>, Problem> {
    /// They are all in memory at once.
    const MOST_PIXELS: usize = 1 << 25;
    let (file, mut pixels) = (value.opened()?, 0);
    let within_limit = |(still, _): (image::Raster, u32)| {
        pixels += still.bounds().area();
        if pixels <= MOST_PIXELS { Ok(still) } else { Err("takes frames of at most 32 megapixels together".into()) }
    };
    animation::stills(file.contents.surfaces.iter()).map(within_limit).collect()
}

/// Too short to read a frame, too short to scan it, and longer than anyone waits for the next.
const FLASH_MS: u32 = 200;
const BRIEF_MS: u32 = 1000;
const WAIT_MS: u32 = 30_000;
/// In a longer film, frames differ faintly for many reasons.
const MOST_COMPARED: usize = 16;
/// With more frames that stand out, that is the way of the film.
const MOST_MISSED: usize = 4;

fn run(file: &Node, out: &mut Proposals) -> Result<(), Error> {
    let frames = file.file().map_or(&[][..], |file| &file.contents.surfaces);
    let mut stills = animation::stills(frames.iter()).map(|(still, delay_ms)| (Arc::new(still), delay_ms));
    let Some(first) = stills.next() else { return Ok(()) };
    // A small frame takes next to no bytes, and makes a whole picture.
    let affordable = (limits::PIXELS as usize / first.0.bounds().area()).min(frames.len());
    if affordable < frames.len() {
        out.warn(
            &file.origin,
            format!("only the first {affordable} frames are played; the rest are examined as stored"),
        );
    }
    let still = |picture: &Arc<image::Raster>, number| {
        Node::new(Value::Picture(picture.clone()), file.origin.then(STILL.with(number)))
    };
    let mut in_plain_sight = barcodes::said_by(&first.0);
    let mut with_codes =
        Vec::from_iter(in_plain_sight.iter().min().map(|said| (1, said.clone())).filter(|_| in_plain_sight.len() == 1));
    let (mut before, mut stills) = (first.clone(), stills.take(affordable.saturating_sub(1)).peekable());
    let mut missed = Vec::new();
    for number in 2.. {
        let Some((own, delay_ms)) = stills.next() else { break };

        let mark = if before.1 >= WAIT_MS {
            compare::flash(&own, [&*before.0; 2]).filter(|mark| mark.motif > Motif::Trace).or(Some(Mark {
                motif: Motif::Trace,
                area: own.bounds(),
                score: 32.0,
            }))
        } else if delay_ms <= FLASH_MS {
            compare::flash(&own, [&before.0, &stills.peek().unwrap_or(&first).0])
        } else {
            None
        };
        let origin = file.origin.derived(STILL.with(number), &format!("in frame {number}"));
        let said = barcodes::read_frame(&own, &origin, delay_ms <= BRIEF_MS, &mut in_plain_sight, out);
        with_codes.extend(said.map(|said| (number, said)));
        if let Some(mark) = mark {
            // Words come and go in any film of a screen.
            let mark = if image::plain_marks(&before.0).is_some() && before.1 < WAIT_MS {
                Mark { motif: Motif::Trace, ..mark }
            } else {
                mark
            };
            missed.extend((missed.len() <= MOST_MISSED).then(|| (own.clone(), number, mark)));
        } else if frames.len() <= MOST_COMPARED {
            let both = joining(Joint::Tar, vec![vec![STILL.with(number - 1)], vec![STILL.with(number)]]);
            let pair = siblings::pair([before.0.clone(), own.clone()], file.origin.then(both));
            siblings::compare(&pair, &format!("frames {} and {number}", number - 1), out)?;
        }
        before = (own, delay_ms);
    }
    barcodes::join(file, with_codes.into_iter().map(|(number, said)| (STILL.with(number), said)).collect(), out);
    // A frame as it is stored may be only a part of what it shows.
    writing::read(&still(&before.0, affordable), false, out)?;
    let ways =
        [(FILMSTRIP.step(), "with the frames side by side"), (OVERLAY.step(), "with the frames over each other")];
    let median = (3..=MOST_COMPARED).contains(&frames.len()).then(|| (MEDIAN.step(), "in what most frames show"));
    for (step, place) in ways.into_iter().chain(median) {
        let Ok(together) = file.derived(step, place) else { continue };
        writing::read(&together, false, out)?;
        if let Value::Picture(picture) = &together.value {
            barcodes::read_frame(picture, &together.origin, true, &mut in_plain_sight, out);
        }
    }
    for (picture, number, mark) in missed.iter().filter(|_| missed.len() <= MOST_MISSED) {
        let (sighting, place) =
            (Sighting { views: Vec::new(), mark: *mark }, format!("in frame {number}, which is easily missed"));
        media::tell(out, still(picture, *number), &sighting, &place)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use warpsmith_tests::drawings::{self, Drawing, on_white};

    use crate::detectors::testing::{assert_draws, assert_finds, assert_quiet};

    /// Each frame has its delay in hundredths of a second, and leaves undrawn what the one before it shows already.
    fn gif(frames: &[(&Drawing, u16)]) -> Vec<u8> {
        let mut encoder = gif::Encoder::new(Vec::new(), 160, 70, &[255, 255, 255, 0, 0, 0, 9, 9, 9]).unwrap();
        let mut before = vec![2; 160 * 70];
        for &(drawing, delay) in frames {
            let own: Vec<_> =
                on_white(drawing, 160, 70).samples.iter().step_by(3).map(|&red| u8::from(red == 0)).collect();
            let buffer = own.iter().zip(&before).map(|(&own, &before)| if own == before { 2 } else { own }).collect();
            let frame =
                gif::Frame { width: 160, height: 70, delay, transparent: Some(2), buffer, ..Default::default() };
            encoder.write_frame(&frame).unwrap();
            before = own;
        }
        encoder.into_inner().unwrap()
    }

    #[test]
    fn what_flashes_by_or_comes_late_is_found() {
        let (block, words, code) = (vec![vec![true; 20]; 20], drawings::writing(2), drawings::qr("meet at noon", 2));
        assert_finds(&gif(&[(&block, 50), (&code, 2), (&block, 50)]), "meet at noon", "still qr");
        let blank = vec![vec![false]];
        assert_draws(&gif(&[(&blank, 10), (&blank, 10), (&words, 10), (&blank, 10)]), "still:3");
        assert_draws(&gif(&[(&blank, 60_000), (&words, 500)]), "still:2");
    }

    #[test]
    fn frames_are_joined_whether_they_have_letters_codes_or_parts_of_one() {
        let played = |drawings: &[Drawing]| gif(&Vec::from_iter(drawings.iter().map(|own| (own, 150))));
        assert_finds(
            &played(&["fla", "g{a_", "few_", "each}"].map(|own| drawings::printed(own, 1))),
            "flag{a_few_each}",
            "filmstrip read",
        );
        assert_finds(
            &played(&["flag{a_", "code_in_", "each}"].map(|own| drawings::qr(own, 2))),
            "flag{a_code_in_each}",
            "join",
        );
        let mut thirds = [(); 3].map(|()| drawings::qr("flag{in_thirds}", 2));
        for (number, third) in thirds.iter_mut().enumerate() {
            third.iter_mut().enumerate().filter(|(y, _)| y / 4 % 3 != number).for_each(|(_, row)| row.fill(false));
        }
        assert_finds(&played(&thirds), "flag{in_thirds}", "overlay qr");
    }

    #[test]
    fn what_stays_long_enough_to_be_read_is_quiet() {
        let (blank, words, code) = (vec![vec![false]], drawings::writing(2), drawings::qr("meet at noon", 2));
        assert_quiet(&gif(&[(&blank, 10), (&words, 200), (&blank, 10)]));
        assert_quiet(&gif(&[(&blank, 10), (&words, 10), (&words, 10), (&words, 10)]));
        assert_quiet(&gif(&[(&code, 10), (&code, 10)]));
    }

    #[test]
    fn a_code_that_is_covered_elsewhere_in_each_frame_is_read() {
        let covered = [0, 1, 2].map(|third| {
            let mut code = drawings::qr("flag{seen_in_most}", 2);
            for (y, row) in code.iter_mut().enumerate() {
                row.iter_mut().enumerate().for_each(|(x, own)| *own ^= (x / 2 + y / 2) % 3 == third);
            }
            code
        });
        assert_finds(&gif(&covered.each_ref().map(|own| (own, 150))), "flag{seen_in_most}", "median qr");
    }
}
