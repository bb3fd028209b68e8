//! Searches samples in the orders that people's own loops take.

mod streams;
mod verdict;

use std::ops::ControlFlow;

use warpsmith_sweep::wide::{self, Comb, Picking, Plane};

use self::streams::Stream;
use super::Detector;
use crate::search::{Kind, Node, Origin, Proposals, STOPPED};
use crate::step::{Argument, StepKind};
use crate::{Error, Stats};

pub(super) static DETECTOR: Detector = Detector::new(
    "wide",
    "Looks for flags, files and long text in every nth sample, in some of every few, along diagonals, snakes and spirals, \
     in narrow rectangles, in the XOR of two planes, in characters of seven bits, and under a short key. With `--deep` it \
     tries strides of up to 4,096 at every offset.",
    |node| matches!(node.kind, Kind::Samples(0)) && node.source().picture().is_none_or(|own| !own.is_lossy),
    run,
)
.with_steps(&[&COMB, &streams::PATH, &streams::XOR, &streams::CHANGES])
.slow()
.thorough();

static COMB: StepKind<(Picking, usize)> = StepKind::new(
    "comb:START,PERIOD,TEETH,STEP,PHASE,WIDTH:LENGTH",
    "LENGTH characters of WIDTH bits, from bit START on. Of each PERIOD bits, TEETH are taken that lie STEP apart, and \
     START is the one of number PHASE among them. A negative WIDTH puts the lowest bit first.",
    |(picking, length), value, _| value.with_bytes(|stream| picking.read(stream, *length).into()),
);

impl Argument for Picking {
    fn write(&self) -> String {
        let Self { comb: Comb { period, teeth, step, phase }, start, width } = self;
        format!("{start},{period},{teeth},{step},{phase},{width}")
    }

    fn read(written: &str) -> Option<Self> {
        let [start, period, teeth, step, phase, width] = Vec::from_iter(written.split(',')).try_into().ok()?;
        let comb = Comb {
            period: period.parse().ok()?,
            teeth: teeth.parse().ok()?,
            step: step.parse().ok()?,
            phase: phase.parse().ok()?,
        };
        Some(Self { comb, start: start.parse().ok()?, width: width.parse().ok()? })
            .filter(|own| own.is_sound() && own.comb.step > 0)
    }
}

/// What is followed up of one stream. More hits than this come of a pattern.
const MOST_HITS: usize = 1 << 16;

fn run(node: &Node, out: &mut Proposals) -> Result<(), Error> {
    let (scene, source) = (out.scene, node.source());
    let is_deep = out.goes_deep();
    let sought = [8, 7].map(|width| (wide::sought(out.wanted().pattern.as_ref(), width), width));
    let (mut verdicts, mut stats) = (verdict::Verdicts::default(), Stats::default());
    let progress = |_| if scene.is_stopped() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) };
    streams::each(node, &source, is_deep, &mut |stream: &Stream| {
        let plane = Plane::new(&stream.bytes);
        for pass in stream.passes.iter().filter(|_| !scene.is_stopped()) {
            let ((sought, width), starts) = (&sought[8 - pass.width], pass.starts.min(8 * stream.bytes.len()));
            let (probes, offsets) =
                (Vec::from_iter(sought.iter().map(|own| own.probe)), (starts * pass.combs.len()) as u64);
            let hits = |gpu| plane.hits(&pass.combs, starts, (&probes, *width), gpu, &progress);
            // A start costs a tenth of what a bit of the usual sweep does.
            let turn = (is_deep && !scene.is_preparing).then(|| scene.extractor.gpus.for_sweep(offsets / 10)).flatten();
            let hits = match hits(turn.as_ref().map(|own| own.gpu().stream)) {
                Err(error) if scene.extractor.gpus.falls_back(turn.as_ref(), &error) => hits(None)?,
                hits => hits?,
            };
            stats.backend = if turn.is_some() { "cuda" } else { stats.backend };
            stats.hits += hits.len() as u64;
            // Each stream and each kind of comb in it are choices too.
            let cost = 8.0 + (offsets.max(1) as f64).log2();
            let (texts, known): (Vec<_>, Vec<_>) = hits.into_iter().partition(|hit| hit.probe == wide::TEXT);
            for hit in known.into_iter().take(MOST_HITS).chain(texts.into_iter().take(MOST_HITS / 16)) {
                let (comb, own) = (pass.combs[hit.comb as usize], sought.get(hit.probe as usize));
                verdicts.follow(
                    stream,
                    Picking { comb, start: hit.start.into(), width: own.map_or(8, |own| own.width) },
                    own,
                    cost,
                    out,
                );
            }
        }
        verdicts.finish(stream, out);
        Ok(())
    })?;
    if scene.is_stopped() {
        out.leave_out(&Origin::default(), STOPPED);
    }
    out.count(stats);
    verdicts.report(out);
    Ok(())
}

#[cfg(test)]
mod tests {
    use warpsmith_tests::carriers::{self, Look, png};
    use warpsmith_tests::payloads::{high_bits, zip};

    use crate::detectors::testing::{assert_finds, assert_quiet, search};
    use crate::{Backend, Extractor};

    const FLAG: &[u8] = b"exCTF{in_an_order_of_my_own}";
    const ROW: usize = 3 * 64;

    /// A picture of 64 × 64 pixels with each bit in the sample that `place` gives for its number.
    fn hiding(bits: impl Iterator<Item = u8>, place: impl Fn(usize) -> usize) -> Vec<u8> {
        let mut picture = carriers::picture(Look::Photo, 64, 64, 3, 1);
        bits.enumerate()
            .for_each(|(number, bit)| picture.samples[place(number)] = picture.samples[place(number)] & !1 | bit);
        png(&picture)
    }

    #[test]
    fn each_order_is_found_and_replayed() {
        type Place = fn(usize) -> usize;
        let places: [(Place, _); 5] = [
            (|bit| 11 + 7 * bit, "layout comb"),
            (|bit| bit / 8 * 9 + bit % 8, "layout comb"),
            (|bit| bit / 3 * 15 + bit % 3, "layout comb"),
            (|bit| 3 * bit + bit % 3, "layout comb"),
            (|bit| if bit < ROW { bit } else { 2 * ROW - 3 - (bit - ROW) / 3 * 3 + bit % 3 }, "path comb"),
        ];
        places.into_iter().for_each(|(place, steps)| assert_finds(&hiding(high_bits(FLAG), place), FLAG, steps));
        let (archive, text) =
            (zip("a", b"packed"), b"The porter has the other key, and he leaves the lodge at nine each evening.");
        let mut picture = carriers::picture(Look::Photo, 64, 64, 3, 1);
        for ((own, bit), place) in picture.samples.iter_mut().zip(high_bits(FLAG)).zip([0, 1].into_iter().cycle()) {
            *own = *own & !(1 << place) | bit << place;
        }
        assert_finds(&png(&picture), FLAG, "layout comb");
        assert_finds(&hiding(high_bits(&archive), |bit| 5 * bit), &archive, "comb");
        assert_finds(&hiding(high_bits(text), |bit| 40 + 5 * bit), text, "comb");
    }

    #[test]
    fn a_flag_that_runs_over_several_rows_is_not_abridged() {
        for width in [24, 32, 40, 48] {
            let mut picture = carriers::picture(Look::Photo, width, 64, 3, 1);
            picture.hide("b1,rgb,lsb,xy", 0, FLAG);
            let found = search(&png(&picture)).findings;
            assert_eq!(Vec::from_iter(found.iter().map(|own| &own.bytes[..])), [FLAG]);
        }
    }

    #[test]
    fn keys_and_short_characters_are_solved() {
        let changed = |change: fn((usize, u8)) -> u8, flag: &[u8]| {
            hiding(high_bits(&Vec::from_iter(flag.iter().copied().enumerate().map(change))), |bit| bit)
        };
        assert_finds(&changed(|(_, own)| own ^ 0xA7, FLAG), FLAG, "comb xor");
        assert_finds(&changed(|(_, own)| own.wrapping_add(77), FLAG), FLAG, "comb add");
        assert_finds(
            &changed(|(at, own)| own ^ b"\x91k\x07"[at % 3], b"flag{under_three_bytes_of_key}"),
            "under_three",
            "comb xor",
        );
        assert_finds(
            &hiding(high_bits(FLAG).enumerate().filter(|own| own.0 % 8 > 0).map(|own| own.1), |bit| bit),
            FLAG,
            "comb",
        );
    }

    #[test]
    fn mere_letters_under_a_key_are_no_flag() {
        let keyed = b"HTB{uswuggakockeagiiemm}".map(|own| own ^ 0x9A);
        assert_quiet(&hiding(high_bits(&keyed), |bit| 5 * bit));
    }

    #[test]
    fn whole_samples_are_taken_as_they_are_or_not_at_all() {
        let spaced = |bytes: &[u8]| {
            let mut picture = carriers::picture(Look::Photo, 64, 64, 3, 1);
            picture.samples.iter_mut().step_by(7).zip(bytes).for_each(|(sample, own)| *sample = *own);
            png(&picture)
        };
        assert_finds(&spaced(FLAG), FLAG, "layout comb");
        assert_quiet(&spaced(&b"THM{x|vkkhhnnhhhniihkkohhhhhur}".map(|own| own ^ 0x65)));
        assert_quiet(&spaced(
            b"`aYb[_a_`bbcabbbbaaacbbbcccccccccccdbcddca`a`_^^^^]]aZYXWVTSURPOMMNKJHCABB@AB??BABCCHFHMLOQUX",
        ));
    }

    #[test]
    fn a_deep_search_reaches_a_rectangle_anywhere_and_stays_quiet() {
        let deep =
            |file: &[u8]| Extractor::new(Backend::Cpu).deep().only(&["wide"]).unwrap().extract(file).unwrap().findings;
        assert_eq!(deep(&hiding(high_bits(FLAG), |bit| (40 + bit / 15) * ROW + 90 + bit % 15))[0].bytes, FLAG);
        for file in Look::ALL.map(|look| png(&carriers::picture(look, 96, 80, 3, 2))) {
            assert!(deep(&file).is_empty());
            assert_quiet(&file);
        }
    }
}
