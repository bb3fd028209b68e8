//! Reads QR and other bar codes.

use std::collections::HashSet;
use std::num::NonZeroUsize;

use warpsmith_media::image::Raster;
use warpsmith_media::image::barcode::{self, Barcode, Effort};

use super::Detector;
use super::sense::{self, Making};
use crate::search::{Claim, Intent, Kind, Node, Origin, Proposals, text_start};
use crate::step::{Budget, Problem, Step, StepKind, joining};
use crate::value::{Joint, Value};
use crate::{Error, media};

pub(super) static DETECTOR: Detector = Detector::new(
    "barcodes",
    "Reads QR, Data Matrix, Aztec, PDF417 and common bar codes in each picture and view, and has what they say \
     searched, singly and joined. A QR code may be blurred or lack its corners. A code that anyone can see is a hint. One in a hidden picture or in a passing frame is a finding.",
    |node| node.is_picture() || node.kind == Kind::View,
    run,
)
.with_steps(&[&QR, &BARCODE, &CODES])
.slow()
.thorough();

static QR: StepKind<Option<NonZeroUsize>> =
    StepKind::new("qr, qr:N", "what the first or the Nth code in a picture says", nth);
static BARCODE: StepKind<Option<NonZeroUsize>> =
    StepKind::new("barcode, barcode:N", "the same. Either name reads any kind.", nth);

static CODES: StepKind<()> =
    StepKind::new("codes", "what all QR codes in a picture say, row by row and end to end", |(), value, _| {
        Ok(Some(barcode::in_rows(&*value.picture()?).concat())
            .filter(|said| !said.is_empty())
            .ok_or("finds no such code")?
            .into())
    });

fn nth(number: &Option<NonZeroUsize>, value: &Value, _: &mut Budget) -> Result<Value, Problem> {
    let mut codes = barcode::read(&*value.picture()?, Effort::Full).into_iter();
    Ok(codes.nth(number.map_or(0, |own| own.get() - 1)).ok_or("finds no such code")?.bytes.into())
}

fn run(node: &Node, out: &mut Proposals) -> Result<(), Error> {
    // The frames of an animation are read as they are played.
    let is_played =
        matches!(node.kind, Kind::Samples(1..)) && node.source().picture().is_some_and(|own| own.showing.is_some());
    if let Some(Node { value: Value::Picture(picture), origin, .. }) =
        (!is_played).then(|| media::pixels(node)).flatten()
    {
        let effort = if node.kind == Kind::View || out.goes_deep() { Effort::Full } else { Effort::Glance };
        let codes = barcode::read(&picture, effort);
        if codes.len() > 1 {
            offer_joined(&barcode::in_rows(&picture), origin.derived(CODES.step(), "read from the QR codes"), out);
        }
        tell(codes, &origin, false, &mut HashSet::new(), out);
    }
    Ok(())
}

/// Joins what the pictures say that these steps lead to from one file.
pub(super) fn join(file: &Node, pieces: Vec<(Step, Vec<u8>)>, out: &mut Proposals) {
    let (chains, pieces): (Vec<_>, Vec<_>) =
        pieces.into_iter().map(|(step, said)| (vec![step, QR.with(None)], said)).unzip();
    if pieces.iter().any(|piece| *piece != pieces[0]) {
        offer_joined(
            &pieces,
            file.origin.derived(joining(Joint::EndToEnd, chains), "read from the frames' codes"),
            out,
        );
    }
}

fn offer_joined(pieces: &[Vec<u8>], origin: Origin, out: &mut Proposals) {
    let ends = sense::ends_of(pieces);
    sense::offer(Node::new(pieces.concat(), origin), Making::Joined { ends: &ends, is_order_known: true }, out);
}

/// What the codes in a picture say.
pub(super) fn said_by(picture: &Raster) -> HashSet<Vec<u8>> {
    barcode::read(picture, Effort::Glance).into_iter().map(|code| code.bytes).collect()
}

/// Reads a frame of an animation, which may pass too quickly to be scanned. Gives what its first code says.
pub(super) fn read_frame(
    frame: &Raster,
    origin: &Origin,
    is_passing: bool,
    in_plain_sight: &mut HashSet<Vec<u8>>,
    out: &mut Proposals,
) -> Option<Vec<u8>> {
    let codes = barcode::read(frame, Effort::Glance);
    let first = codes.first().map(|code| code.bytes.clone());
    tell(codes, origin, is_passing, in_plain_sight, out);
    first
}

pub(super) fn tell(
    codes: Vec<Barcode>,
    picture: &Origin,
    is_passing: bool,
    in_plain_sight: &mut HashSet<Vec<u8>>,
    out: &mut Proposals,
) {
    let is_hidden = picture.parent.is_some() && !picture.is_incidental();
    for (number, Barcode { name, bytes }) in (1..).zip(codes) {
        let step =
            if name == "QR code" { &QR } else { &BARCODE }.with(NonZeroUsize::new(number).filter(|_| number > 1));
        let said = Node::new(bytes.clone(), picture.derived(step, &format!("read from the {name}")));
        let claim = Claim::of(&said, Claim::SURE);
        if is_hidden || !out.wanted().flags_in(&bytes).is_empty() || is_passing && !in_plain_sight.contains(&bytes) {
            out.report(said, claim);
        } else if in_plain_sight.insert(bytes.clone()) {
            let text = text_start(&bytes);
            let says =
                text.as_ref().map_or_else(|| format!("holds {} bytes", bytes.len()), |text| format!("says {text:?}"));
            out.hint(&said.origin, format!("the {name} {says}"));
            let inside = out.lead(said, claim).with_intent(Intent::Deliberate);
            out.examine(inside.taken_for(if text.is_some() { Kind::TEXT } else { Kind::File }));
        }
    }
}

#[cfg(test)]
mod tests {
    use warpsmith_media::image::Raster;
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
    fn a_code_is_read_without_its_corners_and_when_it_is_blurred() {
        const FLAG: &str = "flag{hard_for_any_scanner}";
        for (paint, modules) in [(false, 7), (true, 8), (false, 9)] {
            let (mut code, reach) = (qr(FLAG, 4), 4 * modules);
            let far = code.len() - reach.min(32);
            for (left, top) in [(0, 0), (far, 0), (0, far)] {
                code[top..]
                    .iter_mut()
                    .take(reach)
                    .for_each(|row| row[left..].iter_mut().take(reach).for_each(|own| *own = paint));
            }
            assert_finds(&png(&on_white(&code, 140, 140)), FLAG, "qr");
        }
        let sharp = on_white(&qr(FLAG, 6), 200, 200).samples.into_iter().step_by(3).collect();
        let blurred = (0..32).fold(Raster::new(200, vec![sharp]), |own, _| own.blurred());
        assert_finds(&blurred.png(), FLAG, "qr");
    }

    #[test]
    fn a_grid_of_codes_is_read_row_by_row() {
        let beside = |texts: [&str; 3]| {
            let codes = texts.map(|text| qr(text, 2));
            let row = move |y: usize| {
                codes
                    .iter()
                    .flat_map(|own| own.get(y).cloned().unwrap_or(vec![false; 42]).into_iter().chain([false; 16]))
                    .collect()
            };
            (0..58).map(row)
        };
        let grid = beside(["flag{", "ab_", "ab_"]).chain(beside(["in_", "rows", "}"])).collect();
        assert_finds(&png(&on_white(&grid, 200, 130)), "flag{ab_ab_in_rows}", "codes");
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
