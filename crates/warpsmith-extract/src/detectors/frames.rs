//! Finds the frames of an animation that pass too quickly or come too late to be seen.

use warpsmith_formats::Options;
use warpsmith_media::image::{self, Mark, Motif, Sighting, animation, compare};

use super::{Detector, barcodes, siblings};
use crate::pipeline::{Artifact, Context, Kind, Step};
use crate::{Error, media};

pub(super) static DETECTOR: Detector = Detector::new(
    "frames",
    "Plays an animation. Finds writing and codes in a frame that is gone again at once or comes after a long wait, and \
     what shows only in the difference between two frames.",
    |artifact| artifact.kind == Kind::Frames,
    run,
)
.replaying(replay)
.slow()
.thorough();

/// The step that takes a frame as it is shown.
const STILL: &str = "still";

/// Too short to read a frame, too short to scan it, and longer than anyone waits for the next.
const FLASH_MS: u32 = 200;
const BRIEF_MS: u32 = 1000;
const WAIT_MS: u32 = 30_000;
/// In a longer film, frames differ faintly for many reasons.
const MOST_COMPARED: usize = 16;
/// With more frames that stand out, that is the way of the film.
const MOST_MISSED: usize = 4;

/// The pixels of all animations so far.
#[derive(Default)]
struct Played(usize);

fn run(file: &Artifact, context: &mut Context) -> Result<(), Error> {
    let mut stills = animation::stills(file.frames.iter().map(|frame| &**frame));
    let Some(first) = stills.next() else { return Ok(()) };
    // A small frame takes next to no bytes, and makes a whole picture.
    let (Played(played), pixels) = (context.notes(), first.0.bounds().area());
    let affordable = ((warpsmith_formats::limits::PIXELS as usize - *played) / pixels).min(file.frames.len());
    *played += affordable * pixels;
    if affordable < file.frames.len() {
        context.warn(
            &file.origin,
            &format!("only the first {affordable} frames are played; the rest are examined as stored"),
        );
    }
    let step = |number: usize| Step::with(STILL, number);
    let (mut before, mut stills) = (first.clone(), stills.take(affordable.saturating_sub(1)).peekable());
    let mut missed = Vec::new();
    for number in 2.. {
        let Some((own, delay_ms)) = stills.next() else { break };

        let mark = if before.1 >= WAIT_MS {
            compare::flash(&own, [&before.0; 2]).filter(|mark| mark.motif > Motif::Trace).or(Some(Mark {
                motif: Motif::Trace,
                area: own.bounds(),
                score: 32.0,
            }))
        } else if delay_ms <= FLASH_MS {
            compare::flash(&own, [&before.0, &stills.peek().unwrap_or(&first).0])
        } else {
            None
        };
        let place = format!("in frame {number}");
        barcodes::read(context, &own, &file.origin.derived(step(number), 1, &place), delay_ms <= BRIEF_MS);
        if let Some(mark) = mark {
            // Words come and go in any film of a screen.
            let mark = if image::plain_marks(&before.0).is_some() && before.1 < WAIT_MS {
                Mark { motif: Motif::Trace, ..mark }
            } else {
                mark
            };
            missed.extend((missed.len() <= MOST_MISSED).then(|| (own.clone(), number, mark)));
        } else if file.frames.len() <= MOST_COMPARED {
            let chains = [number - 1, number].map(|number| [step(number).to_string()]);
            let names = format!("frames {} and {number}", number - 1);
            siblings::compare(context, &file.origin, [(&before.0, &chains[0]), (&own, &chains[1])], &names);
        }
        before = (own, delay_ms);
    }
    for (still, number, mark) in missed.iter().filter(|_| missed.len() <= MOST_MISSED) {
        let (sighting, place) =
            (Sighting { views: Vec::new(), mark: *mark }, format!("in frame {number}, which is easily missed"));
        media::tell(context, still, &file.origin.then(step(*number), 1), &sighting, &place);
    }
    Ok(())
}

fn replay(step: &Step, file: &[u8]) -> Option<Result<Vec<u8>, Error>> {
    let index = step.argument().parse::<usize>().ok().and_then(|number| number.checked_sub(1)).unwrap_or(usize::MAX);
    let still = || {
        let frames = warpsmith_formats::open(&file[..].into(), &Options::default())?.unwrap_or_default().surfaces;
        let still = animation::stills(frames.iter().filter(|_| index < frames.len())).nth(index);
        still.map(|(still, _)| still).ok_or_else(|| step.refuse("finds no such picture"))
    };
    let picture = match step.name {
        media::FRAME => media::picture_for(step, file, index),
        STILL => still(),
        _ => return None,
    };
    Some(picture.map(|picture| picture.png()))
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
    fn what_stays_long_enough_to_be_read_is_quiet() {
        let (blank, words, code) = (vec![vec![false]], drawings::writing(2), drawings::qr("meet at noon", 2));
        assert_quiet(&gif(&[(&blank, 10), (&words, 200), (&blank, 10)]));
        assert_quiet(&gif(&[(&blank, 10), (&words, 10), (&words, 10), (&words, 10)]));
        assert_quiet(&gif(&[(&code, 10), (&code, 10)]));
    }
}
