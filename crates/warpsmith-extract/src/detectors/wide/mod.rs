//! Searches samples in the orders that people's own loops take.

mod corner;
mod streams;
mod verdict;

use std::ops::ControlFlow;

use rayon::prelude::*;
use warpsmith_sweep::wide::{self, Comb, CombHit, Picking, Plane, Sought};

use self::streams::Stream;
use self::verdict::Verdicts;
use super::Detector;
use crate::search::{Kind, Node, Origin, Proposals, STOPPED, Scene};
use crate::step::{Argument, StepKind};
use crate::{Error, Stats};

pub(super) static DETECTOR: Detector = Detector::new(
    "wide",
    "Looks for flags, files and long text in every nth sample, in some of every few, along diagonals, snakes and spirals, \
     in narrow rectangles and in one of any width at the corner, in the XOR of two planes, in characters of seven bits, and under a short key. With `--deep` it \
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
    /// A deep search holds about a byte for each bit of so many bytes of samples at once.
    const AT_ONCE: usize = 1 << 25;
    let (scene, source, is_deep) = (out.scene, node.source(), out.goes_deep());
    let sought = [8, 7].map(|width| wide::sought(out.wanted().pattern.as_ref(), width));
    let (mut verdicts, mut stats) = (Verdicts::default(), Stats::default());
    let (families, least) = (streams::families(&source), if is_deep { 1 } else { usize::MAX });
    let size = if is_deep { (AT_ONCE / source.bytes.len().max(1)).max(1) } else { families.len() };
    for families in families.chunks(size).take_while(|_| !scene.is_stopped()) {
        let made = families.par_iter().with_min_len(least).flat_map_iter(|own| own.streams(node, &source, is_deep));
        let streams: Vec<_> = made.map(|stream| (Plane::new(&stream.bytes), stream)).collect();
        let is_for_gpu = is_deep || source.bytes.len() >= 1 << 17;
        let mut hits = [8, 7].map(|_| Vec::new().into_iter());
        for (hits, (width, sought)) in hits.iter_mut().zip([8, 7].into_iter().zip(&sought)) {
            *hits = hits_of(&streams, (sought, width), is_for_gpu && width == 8, scene, &mut stats)?.into_iter();
        }
        let with_hits = streams.iter().map(|(_, stream)| {
            (stream, Vec::from_iter(stream.passes.iter().filter_map(|pass| hits[8 - pass.width].next())))
        });
        let judged = Vec::from_iter(with_hits).into_par_iter().with_min_len(least);
        let judged: Vec<_> = judged.map(|(stream, hits)| judge(stream, hits, &sought, out)).collect();
        judged.into_iter().for_each(|own| verdicts.add(own));
    }
    if scene.is_stopped() {
        out.leave_out(&Origin::default(), STOPPED);
    }
    out.count(stats);
    verdicts.report(out);
    Ok(())
}

/// The hits of each of the streams' passes for characters of this width.
fn hits_of(
    streams: &[(Plane, Stream)],
    (sought, width): (&[Sought], usize),
    is_for_gpu: bool,
    scene: Scene,
    stats: &mut Stats,
) -> Result<Vec<Vec<CombHit>>, Error> {
    let passes = Vec::from_iter(streams.iter().flat_map(|(plane, stream)| {
        let own = stream.passes.iter().filter(|own| own.width == width);
        own.map(move |own| wide::Pass { plane, combs: &own.combs, starts: own.starts })
    }));
    let probes = Vec::from_iter(sought.iter().map(|own| own.probe));
    let progress = |_| if scene.is_stopped() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) };
    // A start costs about as much as a bit of the usual sweep does.
    let bits = passes.iter().map(wide::Pass::offsets).sum();
    let (gpus, mut is_on_gpu) = (&scene.extractor.gpus, false);
    let hits = gpus.attempt(is_for_gpu.then(|| gpus.for_chore(bits)).flatten(), |turn| {
        is_on_gpu = turn.is_some();
        wide::hits(&passes, (&probes, width), turn.map(|own| own.gpu().stream), &progress)
    })?;
    stats.backend = if is_on_gpu { "cuda" } else { stats.backend };
    stats.hits += hits.iter().map(Vec::len).sum::<usize>() as u64;
    Ok(hits)
}

/// Up to `most` of some sorted hits, with the same number from each comb. A pattern gives a few combs thousands.
fn shared_out(hits: Vec<CombHit>, most: usize) -> Vec<CombHit> {
    if hits.len() <= most {
        return hits;
    }
    let of_combs = hits.chunk_by(|a, b| a.comb == b.comb);
    let mut ranked = Vec::from_iter(of_combs.flat_map(|own| own.iter().copied().enumerate()));
    ranked.sort_unstable();
    ranked.truncate(most);
    ranked.sort_unstable_by_key(|&(_, hit)| hit);
    ranked.into_iter().map(|(_, hit)| hit).collect()
}

/// Follows up the hits of each of a stream's passes. `sought` is for characters of eight bits, and of seven.
fn judge(stream: &Stream, hits: Vec<Vec<CombHit>>, sought: &[Vec<Sought>; 2], out: &Proposals) -> Verdicts {
    let mut verdicts = Verdicts::default();
    for (pass, hits) in stream.passes.iter().zip(hits) {
        // Each stream and each kind of comb in it are choices too.
        let cost = 8.0 + ((pass.starts.min(8 * stream.bytes.len()) * pass.combs.len()).max(1) as f64).log2();
        let (texts, known): (Vec<_>, Vec<_>) = hits.into_iter().partition(|hit| hit.probe == wide::TEXT);
        for hit in shared_out(known, MOST_HITS).into_iter().chain(shared_out(texts, MOST_HITS / 16)) {
            let (comb, own) = (pass.combs[hit.comb as usize], sought[8 - pass.width].get(hit.probe as usize));
            let picking = Picking { comb, start: hit.start.into(), width: own.map_or(8, |own| own.width) };
            verdicts.follow(stream, picking, own, cost, out);
        }
    }
    verdicts.finish(stream, out);
    verdicts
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
    fn two_flags_that_start_alike_are_both_reported() {
        let flags = [b"flag{secret_number_1}", b"flag{secret_number_2}"];
        let file = hiding(flags.into_iter().flat_map(|own| high_bits(own)), |bit| 5 * bit + bit / 168 * 2001);
        let mut found = Vec::from_iter(search(&file).findings.into_iter().map(|own| own.bytes));
        found.sort();
        assert_eq!(found, flags);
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

    #[test]
    fn a_text_in_a_rectangle_of_any_width_at_the_corner_is_whole() {
        let text = b"The porter has the other key, and he leaves the lodge at nine each evening. Come by the garden.";
        assert_finds(&hiding(high_bits(text), |bit| bit / 111 * ROW + bit % 111), text, "comb");
    }

    #[test]
    fn a_comb_with_many_hits_leaves_room_for_the_others() {
        let hit = |comb, start| super::CombHit { comb, start, probe: 0 };
        let hits = (0..100).map(|start| hit(0, start)).chain([hit(1, 7)]).collect();
        assert_eq!(super::shared_out(hits, 3), [hit(0, 0), hit(0, 1), hit(1, 7)]);
    }
}
