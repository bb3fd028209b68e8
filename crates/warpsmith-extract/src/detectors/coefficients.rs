//! Sweeps the lowest bits of a JPEG picture's coefficients, in the orders that tools take them in.

use warpsmith_formats::Role;
use warpsmith_formats::coefficients::{Block, BlockOrder, Coefficients, ZIGZAG};
use warpsmith_sweep::layout::Depth;

use super::{Detector, sweep};
use crate::Error;
use crate::search::{Claim, Kind, Node, Proposals};
use crate::step::StepKind;

pub(super) static DETECTOR: Detector = Detector::new(
    "coefficients",
    "Sweeps the lowest bits of a JPEG picture's coefficients in 48 orders, for the payloads of tools that are not known.",
    |node| node.kind == Kind::Coefficients,
    run,
)
.with_steps(&[&STEP])
.slow();

static STEP: StepKind<String> = StepKind::new(
    "coefficients:BLOCKS,WITHIN,FIRST,KEPT",
    "the lowest bits of a JPEG's coefficients. BLOCKS is `mcu`, `planes` or `luma`; WITHIN is `zigzag` or `rows`; FIRST is \
     `dc` or `ac`; KEPT is `all`, `not0`, `not01` or `above1`.",
    |wanted, value, _| {
        let file = value.opened()?;
        let stream = file.contents.coefficients.iter().flat_map(streams).find(|(name, _)| name == wanted);
        Ok(stream.ok_or("finds no such stream")?.1.into())
    },
);

const ORDERS: [(&str, BlockOrder); 3] =
    [("mcu", BlockOrder::Units), ("planes", BlockOrder::Planes), ("luma", BlockOrder::FirstInUnits)];
const WITHIN: [&str; 2] = ["zigzag", "rows"];
const FIRST: [&str; 2] = ["dc", "ac"];
/// The values that are passed over: none; 0; 0 and 1; 0, 1 and −1.
const SKIPS: [&str; 4] = ["all", "not0", "not01", "above1"];
const STREAMS: usize = ORDERS.len() * WITHIN.len() * FIRST.len() * SKIPS.len();

fn run(node: &Node, out: &mut Proposals) -> Result<(), Error> {
    let Some(coefficients) = node.coefficients() else { return Ok(()) };
    // An order that is nearly right gives pieces of the message, so only the best is reported.
    let (mut best, mut most) = (None, 0.0);
    for (name, bytes) in streams(coefficients).filter(|(_, bytes)| !bytes.is_empty()) {
        let origin = node.origin.derived(STEP.with(name.clone()), &format!("in the coefficients ({name})"));
        let stream = Node::new(bytes, origin).taken_for(Kind::Region(Role::Internal)).among_choices(STREAMS);
        let candidates = sweep::candidates(&stream, &stream.source(), Depth::WholeBytes, &[], out)?;
        let evidence = candidates.iter().map(|one| one.evidence + one.length as f64).fold(0.0, f64::max);
        if evidence > most {
            (best, most) = (Some((stream, candidates)), evidence);
        }
    }
    let Some((stream, candidates)) = best else { return Ok(()) };
    for candidate in candidates {
        let (payload, claim) = sweep::claim(&stream, &stream.source(), candidate)?;
        out.report(payload, Claim { yields_to: Some("jsteg"), ..claim });
    }
    Ok(())
}

/// Each stream with its name. The first bit of a byte is its highest.
fn streams(coefficients: &Coefficients) -> impl Iterator<Item = (String, Vec<u8>)> {
    let orders = ORDERS.into_iter().take(if coefficients.components.len() == 1 { 1 } else { ORDERS.len() });
    orders.flat_map(|order| WITHIN.map(|within| (order, within))).flat_map(|((order, blocks), within)| {
        let marks: Vec<_> = coefficients.blocks(blocks).map(|block| marks(block, within == WITHIN[0])).collect();
        (0..FIRST.len() * SKIPS.len()).map(move |choice| {
            let (first, skips) = (choice / SKIPS.len(), choice % SKIPS.len());
            let (mut bytes, mut held, mut count) = (Vec::new(), 0u128, 0);
            for (odd, kept) in &marks {
                let mut kept = kept[skips] & u64::MAX >> first;
                if skips == 0 {
                    (held, count, kept) = (held << (64 - first) | u128::from(odd & kept), count + 64 - first, 0);
                }
                while let Some(place) = kept.checked_ilog2() {
                    (held, count, kept) = (held << 1 | u128::from(odd >> place & 1), count + 1, kept ^ 1 << place);
                }
                if count >= 64 {
                    count -= 64;
                    bytes.extend(((held >> count) as u64).to_be_bytes());
                }
            }
            bytes.extend(&((held << (64 - count)) as u64).to_be_bytes()[..count / 8]);
            (format!("{order},{within},{},{}", FIRST[first], SKIPS[skips]), bytes)
        })
    })
}

/// Which of a block's coefficients are odd, and which each of [`SKIPS`] keeps. The first is the highest bit.
fn marks(block: &Block, is_zigzag: bool) -> (u64, [u64; 4]) {
    let values = if is_zigzag { ZIGZAG.map(|place| block[usize::from(place)]) } else { *block };
    let mark = |test: fn(i16) -> bool| {
        // The product gathers the lowest bits of eight bytes.
        let gather = |eight: &[u8; 8]| u64::from_be_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56;
        values.map(|value| u8::from(test(value))).as_chunks().0.iter().fold(0, |bits, eight| bits << 8 | gather(eight))
    };
    (
        mark(|value| value & 1 == 1),
        [u64::MAX, mark(|value| value != 0), mark(|value| value >> 1 != 0), mark(|value| value.unsigned_abs() > 1)],
    )
}

#[cfg(test)]
mod tests {
    use warpsmith_tests::payloads::{high_bits, jpeg_of, overwrite, photo_blocks, sentence, zip};

    use crate::detectors::testing::{assert_finds, assert_quiet};

    #[test]
    fn a_payload_is_found_whichever_values_are_passed_over() {
        type Way = (usize, fn(i16) -> bool, bool);
        let ways: [Way; 4] = [
            (0, |_| true, false),
            (1, |_| true, false),
            (1, |value| value >> 1 != 0, false),
            (0, |value| value.abs() > 1, true),
        ];
        for (seed, (first, usable, by_size)) in (0..).zip(ways) {
            for payload in [sentence(60, seed), zip("a.txt", &sentence(30, seed))] {
                let mut blocks = photo_blocks(400, seed);
                overwrite(&mut blocks[3 * seed as usize..], first, usable, by_size, high_bits(&payload));
                assert_finds(&jpeg_of(b"", &blocks), &payload[2..58], "");
            }
        }
    }

    #[test]
    fn a_photo_is_quiet() {
        (0..8).for_each(|seed| assert_quiet(&jpeg_of(b"", &photo_blocks(2000, seed))));
    }
}
