//! Holds pictures of one size in an archive against each other.

use std::rc::Rc;

use warpsmith_formats::Options;
use warpsmith_media::image::Raster;
use warpsmith_media::image::compare::{self, Combination};

use super::Detector;
use crate::pipeline::{Artifact, Context, Origin, Step};
use crate::{Error, media};

pub(super) static DETECTOR: Detector = Detector::new(
    "siblings",
    "Finds what shows in the XOR of two noisy pictures in an archive, or in the difference of two that look the same.",
    |artifact| artifact.is_picture() && artifact.later_frame().is_none() && artifact.origin.member.is_some(),
    run,
)
.replaying(replay)
.slow()
.thorough();

const STEP: &str = "combine";
/// So many pictures of an archive are kept to compare later ones with, as long as they have so few pixels together.
const MOST_KEPT: usize = 8;
const KEPT_PIXELS: usize = 1 << 25;

/// Pictures with the steps that lead to them.
#[derive(Default)]
struct Kept(Vec<(Rc<Raster>, Vec<String>)>);

fn run(artifact: &Artifact, context: &mut Context) -> Result<(), Error> {
    let steps = &artifact.origin.steps;
    let (Some(picture), Some(member)) =
        (artifact.picture(), steps.iter().rposition(|step| step.starts_with("member:")))
    else {
        return Ok(());
    };
    let archive = Origin { steps: steps[..member].to_vec(), member: None, place: None, ..artifact.origin.clone() };
    let mut kept = std::mem::take(&mut context.notes::<Kept>().0);
    kept.retain(|(_, other)| other.len() > member && other.starts_with(&archive.steps));
    let name = |steps: &[String]| format!("{:?}", Step::parse(&steps[member]).argument());
    for (other, its_steps) in kept.iter().filter(|(other, _)| other.bounds() == picture.bounds()) {
        let names = format!("{} and {}", name(its_steps), name(steps));
        compare(context, &archive, [(other, &its_steps[member..]), (picture, &steps[member..])], &names);
    }
    let pixels: usize = kept.iter().map(|(own, _)| own).chain([picture]).map(|own| own.bounds().area()).sum();
    if kept.len() < MOST_KEPT && pixels <= KEPT_PIXELS {
        kept.push((picture.clone(), steps.clone()));
    }
    context.notes::<Kept>().0 = kept;
    Ok(())
}

/// Each picture comes with the steps that lead to it from `origin`.
pub(super) fn compare(context: &mut Context, origin: &Origin, pair: [(&Raster, &[String]); 2], names: &str) {
    let [(first, first_steps), (second, second_steps)] = pair;
    if let Some((combination, sighting)) = compare::together(first, second) {
        let both = origin.then(Step::joining(Step::TAR, &[first_steps, second_steps]), 1);
        let origin = both.then(Step::with(STEP, combination.name()), 1);
        let place = format!("in the {} of {names}", combination.name());
        media::tell(context, &combination.draw(first, second), &origin, &sighting, &place);
    }
}

fn replay(step: &Step, archive: &[u8]) -> Option<Result<Vec<u8>, Error>> {
    let combine = || {
        let combination = Combination::ALL.into_iter().find(|own| own.name() == step.argument());
        let combination = combination.ok_or_else(|| step.refuse("takes xor or difference"))?;
        let members = warpsmith_formats::open(&archive[..].into(), &Options::default())?.unwrap_or_default().members;
        let [first, second] = &members[..] else { return Err(step.refuse("takes an archive of two pictures")) };
        let (first, second) =
            (media::picture_for(step, &first.to_vec(), 0)?, media::picture_for(step, &second.to_vec(), 0)?);
        let drawn = (first.bounds() == second.bounds()).then(|| combination.draw(&first, &second).png());
        drawn.ok_or_else(|| step.refuse("takes pictures of one size"))
    };
    (step.name == STEP).then(combine)
}

#[cfg(test)]
mod tests {
    use warpsmith_tests::carriers::{self, Look, png};
    use warpsmith_tests::drawings::{self, on_white, painted};
    use warpsmith_tests::payloads::tar;

    use crate::detectors::testing::{assert_draws, assert_finds, assert_quiet};

    #[test]
    fn two_shares_and_two_takes_of_a_photo() {
        let pair = |look, drawing, paint: fn(&mut [u8], bool)| {
            let first = carriers::picture(look, 170, 70, 1, 1);
            tar(&[("a.png", &png(&first)), ("notes", b"none\n"), ("b;c.png", &png(&painted(first, drawing, paint)))])
        };
        let (code, words) = (drawings::qr("flag{half_each}", 2), drawings::writing(2));
        assert_finds(&pair(Look::Noise, &code, |pixel, ink| pixel[0] ^= 255 * u8::from(ink)), "flag{half_each}", "qr");
        let brightened = pair(Look::Photo, &words, |pixel, ink| pixel[0] = pixel[0].saturating_add(ink.into()));
        assert_draws(&brightened, "tar:member:a.png;member:b%3Bc.png | combine:difference");
    }

    #[test]
    fn two_screens_with_other_words_are_quiet() {
        let [blank, written] =
            [vec![vec![false]], drawings::writing(2)].map(|drawing| png(&on_white(&drawing, 170, 40)));
        assert_quiet(&tar(&[("1.png", &blank), ("2.png", &written)]));
    }
}
