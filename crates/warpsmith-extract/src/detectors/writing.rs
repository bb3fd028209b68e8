//! Reads what is written in a picture.

use std::ops::Range;

use warpsmith_media::image::{Raster, Rect, View};
use warpsmith_reader::Page;
use warpsmith_sweep::search::Content;
use warpsmith_text::flag::{self, Flag};
use warpsmith_text::language::legibility;

use super::Detector;
use crate::search::{Claim, Intent, Kind, Node, Proposals, shortened};
use crate::step::StepKind;
use crate::value::Value;
use crate::{Error, media};

pub(super) static DETECTOR: Detector = Detector::new(
    "writing",
    "Reads the writing in each picture, frame and view, in any direction, and has the text searched. In a picture that \
     anyone can see, only a flag is a finding.",
    // A picture's cells show nothing that it does not show better itself.
    |node| (node.is_picture() || node.kind == Kind::View) && !node.origin.has_step("cells"),
    run,
)
.with_steps(&[&READ])
.slow()
.thorough();

static READ: StepKind<()> = StepKind::new(
    "read",
    "the writing in a picture, line by line. A flag that is broken over lines is put together.",
    |(), value, _| {
        Ok(Some(warpsmith_reader::read(&*value.picture()?).text())
            .filter(|text| !text.is_empty())
            .ok_or("finds no writing")?
            .into())
    },
);

fn run(node: &Node, out: &mut Proposals) -> Result<(), Error> {
    let is_hidden =
        node.origin.parent.as_ref().is_some_and(|parent| parent.is_entered()) && !node.origin.is_incidental();
    media::pixels(node).map_or(Ok(()), |picture| read(&picture, is_hidden, out))
}

/// Of a picture with no bytes of its own.
pub(super) fn read(picture: &Node, is_hidden: bool, out: &mut Proposals) -> Result<(), Error> {
    /// Longer text is a page of something, and no message.
    const LONGEST_MESSAGE: usize = 1000;
    /// Not even the shortest flag fits in a picture whose sides are both shorter.
    const LEAST_SIDE: usize = 24;
    let Value::Picture(raster) = &picture.value else { return Ok(()) };
    if raster.width.max(raster.height) < LEAST_SIDE {
        return Ok(());
    }
    let page = out.scene.read(raster);
    let text = page.text();
    let mut read = Node::new(text.clone(), picture.origin.derived(READ.step(), "read from the picture"));
    let (flags, others): (Vec<_>, _) =
        out.wanted().flags_in(text.as_bytes()).into_iter().partition(|own| is_believed(own, &text, is_hidden));
    for Flag { range, .. } in &flags {
        let mut own = read.stretch(range.clone());
        own.origin.guess = doubts(&page, &text, range).or(own.origin.guess);
        out.report(own, Claim::text(legibility(&text.as_bytes()[range.clone()])));
    }
    others.into_iter().for_each(|Flag { start, range, .. }| out.dismiss_flag(text[start..range.end].into()));
    let is_saved =
        picture.origin.parent.as_ref().is_some_and(|own| own.is_entered() && own.steps == picture.origin.path.len());
    if !flags.is_empty() && !is_saved {
        let lines = page.lines.iter().filter(|line| line.text().contains(['{', '}'])).map(|line| line.area);
        let area = lines.reduce(Rect::union).unwrap_or(raster.bounds());
        let cut = picture.then(cut_around(raster, area).into())?;
        out.list(cut, Claim { preview: Some("the writing that was read".into()), ..Claim::new(Content::Data, 32.0) });
    }
    let Some((_, evidence)) = page.clear_writing() else { return Ok(()) };
    if !page.doubts().is_empty() {
        read.origin.guess.get_or_insert("it was read from a picture, and some characters are doubtful".into());
    }
    let claim = Claim {
        preview: Some(shortened(text.trim_end())),
        ..Claim::text((4.0 * f64::from(evidence)).min(Claim::SURE))
    };
    if is_hidden && flags.is_empty() && text.len() <= LONGEST_MESSAGE {
        out.report(read, claim);
    } else {
        read.origin.is_in_plain_sight |= !is_hidden;
        let intent = if text.len() <= LONGEST_MESSAGE { Intent::Deliberate } else { Intent::Ordinary };
        out.examine(out.lead(read, claim).with_intent(intent).taken_for(Kind::TEXT));
    }
    Ok(())
}

/// Whether a page has a flag that would be reported even if anyone could see it.
pub(super) fn has_flag(page: &Page, out: &Proposals) -> bool {
    let text = page.text();
    out.wanted().flags_in(text.as_bytes()).iter().any(|own| is_believed(own, &text, false))
}

/// Code and formulas have braces too, and a misread letter may give them any name.
fn is_believed(Flag { range, kind, .. }: &Flag, text: &str, is_hidden: bool) -> bool {
    let (own, is_alone) = (&text[range.clone()], text.matches(['{', '}']).count() == 2);
    match kind {
        flag::Kind::Known => true,
        flag::Kind::Leet => is_hidden || own.len() >= 14 && !own.contains(' '),
        flag::Kind::Plain => {
            let is_marked = own.contains('_') || text.lines().any(|line| line == own);
            is_alone && (is_hidden || own.len() >= 14 && is_marked && !own.contains(' '))
        }
    }
}

/// Names the characters in a stretch of the text that may be others.
fn doubts(page: &Page, text: &str, range: &Range<usize>) -> Option<String> {
    const MOST_NAMED: usize = 6;
    let doubts: Vec<_> = page.doubts().into_iter().filter(|doubt| range.contains(&doubt.place)).collect();
    let named = doubts.iter().take(MOST_NAMED).map(|doubt| {
        format!(
            "character {} may be {:?} for {:?}",
            1 + doubt.place - range.start,
            doubt.rival,
            char::from(text.as_bytes()[doubt.place])
        )
    });
    let more = (doubts.len() > MOST_NAMED).then(|| format!("{} more are doubtful", doubts.len() - MOST_NAMED));
    (!doubts.is_empty()).then(|| Vec::from_iter(named.chain(more)).join(", "))
}

/// With a margin in which the ends of the lines are sure to lie.
pub(super) fn cut_around(picture: &Raster, area: Rect) -> View {
    let margin = area.height().min(area.width()).clamp(8, 200);
    View::Crop(area.grown([2 * margin, margin / 2 + 8], picture.bounds()))
}

#[cfg(test)]
mod tests {
    use warpsmith_tests::carriers::{self, Look, png};
    use warpsmith_tests::drawings::{Drawing, on_white, painted, printed};

    use crate::detectors::testing::{assert_finds, assert_quiet, search};

    const FLAG: &str = "flag{re4d_by_a_machine}";

    fn page(drawing: &Drawing) -> Vec<u8> {
        png(&on_white(drawing, drawing[0].len() + 40, drawing.len() + 30))
    }

    #[test]
    fn a_flag_on_a_photo_is_read_and_its_picture_is_saved() {
        let photo = carriers::picture(Look::Photo, 360, 90, 3, 3);
        let file = png(&painted(photo, &printed(FLAG, 1), |pixel, ink| {
            pixel.iter_mut().for_each(|own| *own = if ink { 255 } else { *own / 2 })
        }));
        let [flag, picture] = &search(&file).findings[..] else { panic!("{:?}", search(&file).findings) };
        assert_eq!(
            (&*flag.preview, flag.place.as_deref(), picture.format),
            (FLAG, Some("read from the picture"), "png")
        );
    }

    #[test]
    fn writing_is_read_at_any_size_in_any_direction_and_over_lines() {
        let upright = printed(FLAG, 1);
        let mirrored: Drawing = upright.iter().map(|row| row.iter().rev().copied().collect()).collect();
        let upside_down = mirrored.iter().rev().cloned().collect();
        let turned = (0..upright[0].len()).map(|x| upright.iter().rev().map(|row| row[x]).collect()).collect();
        for drawing in [mirrored, upside_down, turned, printed(FLAG, 4), printed("flag{re4d_\nby_a_mach\nine}", 1)] {
            assert_finds(&page(&drawing), FLAG, "read");
        }
    }

    #[test]
    fn what_is_read_is_searched_but_only_a_flag_counts_in_plain_sight() {
        let hex = |text: &str| page(&printed(&data_encoding::HEXLOWER.encode(text.as_bytes()), 1));
        assert_finds(&hex("flag{in_hex}"), "flag{in_hex}", "read hex");
        assert_quiet(&hex("meet me at the north gate"));
        assert_quiet(&page(&printed("if flag {\n  return total_count\n}\n.flag{top:0;left:0;}", 1)));
        let appended = [page(&printed("Welcome", 1)), page(&printed("meet at the north gate", 1))].concat();
        assert_finds(&appended, "meet at the north gate", "read");
    }

    #[test]
    fn a_character_that_may_be_another_is_named() {
        // Two letters on top of each other.
        let blended = |[first, second]: [char; 2]| {
            let [mut own, other] = [first, second].map(|letter| printed(&format!("flag{{qzxjvk{letter}_wkvjxzq}}"), 1));
            own.iter_mut().flatten().zip(other.concat()).for_each(|(own, other)| *own |= other);
            search(&page(&own)).findings.into_iter().find(|own| own.format == "flag")?.guess
        };
        let guesses = [['c', 'x'], ['n', 'u'], ['b', 'd'], ['s', 'z']].map(blended);
        assert!(guesses.iter().flatten().any(|guess| guess.contains("character 12 may be")), "{guesses:?}");
    }
}
