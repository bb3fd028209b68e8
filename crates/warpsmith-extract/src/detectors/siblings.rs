//! Holds pictures of one size in an archive against each other.

use std::sync::Arc;

use warpsmith_media::image::Raster;
use warpsmith_media::image::compare::{self, Combination};

use super::{Detector, open};
use crate::search::{Kind, Node, Origin, Proposals};
use crate::step::{Argument, StepKind, joining};
use crate::value::{Joint, Value};
use crate::{Error, media};

pub(super) static DETECTOR: Detector = Detector::new(
    "siblings",
    "Finds what shows in the XOR of two noisy pictures in an archive, or in the difference of two that look the same.",
    |node| {
        node.kind == Kind::Pair
            || node.is_picture() && !matches!(node.kind, Kind::Samples(1..)) && node.origin.member.is_some()
    },
    run,
)
.with_steps(&[&STEP])
.slow()
.thorough();

static STEP: StepKind<Combination> = StepKind::new(
    "combine:xor, combine:difference",
    "one picture from a group or an archive of two, such as `tar:A;B` makes",
    |combination, value, budget| {
        let [first, second] = &*value.items(budget)? else { return Err("takes two pictures".into()) };
        let (first, second) = (first.picture()?, second.picture()?);
        let drawn = (first.bounds() == second.bounds()).then(|| combination.draw(&first, &second));
        Ok(drawn.ok_or("takes pictures of one size")?.into())
    },
);

impl Argument for Combination {
    fn write(&self) -> String {
        self.name().into()
    }

    fn read(written: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|own| own.name() == written)
    }
}

/// A picture in an archive.
pub(crate) struct Sibling {
    picture: Arc<Raster>,
    origin: Origin,
    /// How many of its steps lead to the archive.
    archive_steps: usize,
}

impl Sibling {
    pub fn size(&self) -> usize {
        self.picture.bounds().area() * self.picture.colours.len()
    }
}

/// The pictures of the latest archive that later ones are compared with.
#[derive(Default)]
pub(crate) struct Siblings(Vec<Sibling>);

impl Siblings {
    const MOST: usize = 8;
    const MOST_BYTES: usize = 96 << 20;

    pub fn pairs_with(&mut self, new: Sibling) -> Vec<Node> {
        let archive = new.origin.path.start(new.archive_steps);
        self.0.retain(|other| {
            other.origin.path.len() > new.archive_steps && other.origin.path.start(new.archive_steps).is(&archive)
        });
        let of_two = |other: &Sibling| {
            let mut both = [other, &new];
            both.sort_by_key(|own| own.origin.order);
            let step = joining(Joint::Tar, both.map(|own| own.origin.path.after(new.archive_steps)).into());
            let [first, second] = both
                .map(|own| own.origin.member.as_deref().and_then(|name| name.rsplit(" > ").next()).unwrap_or_default());
            let place = Some(format!("{first:?} and {second:?}"));
            let origin = Origin { path: archive.then(step), member: None, place, ..new.origin.clone() };
            pair(both.map(|own| own.picture.clone()), origin)
        };
        let pairs = self.0.iter().filter(|other| other.picture.bounds() == new.picture.bounds()).map(of_two).collect();
        if self.0.len() < Self::MOST
            && self.0.iter().chain([&new]).map(Sibling::size).sum::<usize>() <= Self::MOST_BYTES
        {
            self.0.push(new);
        }
        pairs
    }
}

fn run(node: &Node, out: &mut Proposals) -> Result<(), Error> {
    if node.kind == Kind::Pair {
        let mut pair = node.clone();
        let names = pair.origin.place.take().unwrap_or_default();
        return compare(&pair, &names, out);
    }
    let (origin, path) = (node.origin.clone(), &node.origin.path);
    let since = path.names_backwards().take_while(|&name| name != open::MEMBER.name()).count();
    let is_joined = path.names_backwards().take(since).any(crate::step::Chains::are_held_by);
    if let (Ok(picture), Some(archive_steps)) =
        (node.value.picture(), path.len().checked_sub(since + 1).filter(|_| !is_joined))
    {
        out.keep_sibling(Sibling { picture, origin, archive_steps });
    }
    Ok(())
}

pub(super) fn pair(pictures: [Arc<Raster>; 2], origin: Origin) -> Node {
    Node::new(Value::Group(pictures.map(Value::Picture).into(), Joint::Tar), origin).taken_for(Kind::Pair)
}

pub(super) fn compare(pair: &Node, names: &str, out: &mut Proposals) -> Result<(), Error> {
    let Value::Group(pictures, _) = &pair.value else { return Ok(()) };
    let [Value::Picture(first), Value::Picture(second)] = &**pictures else { return Ok(()) };
    let Some((combination, sighting)) = compare::together(first, second) else { return Ok(()) };
    let place = format!("in the {} of {names}", combination.name());
    media::tell(out, pair.then(STEP.with(combination))?, &sighting, &place)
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
