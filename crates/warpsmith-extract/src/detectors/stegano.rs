//! Stegano's generators.

use crate::judge::Case;
use warpsmith_keys::tools::openstego::Pixels;
use warpsmith_keys::tools::stegano::{self, GENERATORS};

use super::Detector;
use crate::Error;
use crate::keyring::{self, Payload};
use crate::search::{Node, Proposals};
use crate::step::StepKind;

pub(super) static DETECTOR: Detector = Detector::new(
    "stegano",
    "Reads what Stegano hides in the pixels that a generator picks: primes, composites, or triangular, Fibonacci or \
     round numbers, with a shift of up to 4,096.",
    |node| node.is_first_frame(),
    run,
)
.with_steps(&[&STEP])
.thorough();

static STEP: StepKind<(String, usize)> = StepKind::new(
    "stegano:GENERATOR:SHIFT",
    "what Stegano hid in the pixels that a generator picks",
    |(generator, shift), value, _| {
        let file = value.opened()?;
        let payload = file
            .contents
            .surfaces
            .first()
            .and_then(Pixels::of)
            .and_then(|pixels| stegano::open(pixels, generator, *shift, usize::MAX));
        Ok(payload.ok_or(keyring::NO_PAYLOAD)?.0.into())
    },
);

const SHIFTS: usize = 4096;
const WEIGHED: usize = 256;

fn run(node: &Node, out: &mut Proposals) -> Result<(), Error> {
    let Some(pixels) = node.surface().and_then(Pixels::of) else { return Ok(()) };
    for generator in GENERATORS {
        for (shift, start) in stegano::candidates(pixels, generator, SHIFTS, WEIGHED) {
            // Its length and colon count for nothing.
            let evidence = keyring::meaning(&start) - (shift as f64 + 1.0).log2();
            let is_message = Case::Unframed.holds(evidence, &node.origin) && keyring::varies(&start);
            let Some((bytes, _)) = is_message.then(|| stegano::open(pixels, generator, shift, usize::MAX)).flatten()
            else {
                continue;
            };
            let (step, place) = (STEP.with((generator.into(), shift)), format!("in the pixels that {generator} picks"));
            Payload { tool: "stegano", step, password: None, place, bytes, evidence }.report(&node.origin, out);
            // The end of a length is a length too.
            break;
        }
    }
    Ok(())
}
