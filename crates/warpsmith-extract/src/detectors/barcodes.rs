//! Reads QR and other bar codes.

use std::collections::HashSet;

use warpsmith_formats::Role;
use warpsmith_media::image::Raster;
use warpsmith_media::image::barcode::{self, Barcode, Effort};

use super::Detector;
use crate::pipeline::{Artifact, Claim, Context, Kind, Origin, Step, content_of, text_start};
use crate::{Error, media};

pub(super) static DETECTOR: Detector = Detector::new(
    "barcodes",
    "Reads QR, Data Matrix, Aztec, PDF417 and common bar codes in each picture and view, and has what they say \
     searched. A code that anyone can see is a hint. One in a hidden picture or in a passing frame is a finding.",
    |artifact| artifact.is_picture() || artifact.kind == Kind::View,
    run,
)
.replaying(replay)
.slow()
.thorough();

/// What the codes say that anyone can see.
#[derive(Default)]
struct InPlainSight(HashSet<Vec<u8>>);

fn run(artifact: &Artifact, context: &mut Context) -> Result<(), Error> {
    // The frames of an animation are read as they are played.
    let is_played =
        artifact.later_frame().is_some() && artifact.source().picture().is_some_and(|own| own.showing.is_some());
    if let Some(picture) = (!is_played).then(|| artifact.picture()).flatten() {
        let codes = barcode::read(picture, if artifact.kind == Kind::View { Effort::Full } else { Effort::Glance });
        tell(context, codes, &media::origin_of_pixels(artifact), false);
    }
    Ok(())
}

/// Reads a frame of an animation, which may pass too quickly to be scanned.
pub(super) fn read(context: &mut Context, frame: &Raster, origin: &Origin, is_passing: bool) {
    tell(context, barcode::read(frame, Effort::Glance), origin, is_passing);
}

fn tell(context: &mut Context, codes: Vec<Barcode>, picture: &Origin, is_passing: bool) {
    let is_hidden = picture.parent.is_some() && !picture.is_incidental;
    for (number, Barcode { name, bytes }) in (1..).zip(codes) {
        let word = if name == "QR code" { "qr" } else { "barcode" };
        let step = if number == 1 { Step::new(word) } else { Step::with(word, number) };
        let origin = picture.derived(step, 1, &format!("read from the {name}"));
        let claim = Claim::new(content_of(&bytes), media::MOST_EVIDENCE);
        let is_flag = !context.wanted().flags_in(&bytes).is_empty();
        let plain = &mut context.notes::<InPlainSight>().0;
        if is_hidden || is_flag || is_passing && !plain.contains(&bytes) {
            context.report(bytes, &origin, claim);
        } else if plain.insert(bytes.clone()) {
            let text = text_start(&bytes);
            let says =
                text.as_ref().map_or_else(|| format!("holds {} bytes", bytes.len()), |text| format!("says {text:?}"));
            context.hint(&origin, &format!("the {name} {says}"));
            let mut inside = context.lead(bytes.clone(), &origin, claim);
            inside.is_deliberate = true;
            context.examine(Artifact::new(
                bytes,
                if text.is_some() { Kind::Region(Role::Text) } else { Kind::File },
                inside,
            ));
        }
    }
}

fn replay(step: &Step, file: &[u8]) -> Option<Result<Vec<u8>, Error>> {
    let read = || {
        let number =
            Some(step.argument()).filter(|own| !own.is_empty()).map_or(Some(1), |own| own.parse::<usize>().ok());
        let codes = barcode::read(&media::picture_for(step, file, 0)?, Effort::Full);
        let code = number.and_then(|number| codes.into_iter().nth(number.checked_sub(1)?));
        code.map(|code| code.bytes).ok_or_else(|| step.refuse("finds no such code"))
    };
    matches!(step.name, "qr" | "barcode").then(read)
}

#[cfg(test)]
mod tests {
    use warpsmith_tests::carriers::png;
    use warpsmith_tests::drawings::{on_white, qr};

    use crate::detectors::testing::{assert_finds, search};

    #[test]
    fn a_visible_code_is_a_hint_unless_it_leads_to_a_flag() {
        let report = search(&png(&on_white(&qr("https://example.org/menu", 2), 90, 70)));
        assert!(report.findings.is_empty() && report.hints[0].text == r#"the QR code says "https://example.org/menu""#);
        let encoded = data_encoding::BASE64.encode(b"flag{two_layers_down}");
        assert_finds(&png(&on_white(&qr(&encoded, 1), 40, 40)), "flag{two_layers_down}", "qr base64");
    }

    #[test]
    fn a_grey_code_beside_black_and_white_is_read_however_pale() {
        for shade in [200, 240] {
            let mut picture = on_white(&qr("flag{grey_on_white}", 2), 200, 70);
            picture.samples.iter_mut().for_each(|sample| *sample = shade.max(*sample));
            picture.samples.chunks_mut(3 * 200).for_each(|row| row[..3 * 60].fill(0));
            assert_finds(&png(&picture), "flag{grey_on_white}", "qr");
        }
    }

    #[test]
    fn each_of_several_codes_is_read_even_if_mirrored() {
        let mirrored = qr("flag{on_the_right}", 2).into_iter().map(|row| row.into_iter().rev());
        let both = qr("flag{on_the_left!}", 2)
            .into_iter()
            .zip(mirrored)
            .map(|(left, right)| left.into_iter().chain([false; 24]).chain(right).collect());
        assert_eq!(search(&png(&on_white(&both.collect(), 150, 70))).findings.len(), 2);
    }
}
