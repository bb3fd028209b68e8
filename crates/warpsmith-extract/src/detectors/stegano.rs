//! Stegano's generators.

use warpsmith_keys::tools::openstego::Pixels;
use warpsmith_keys::tools::stegano::{self, GENERATORS};

use super::{Detector, reopen};
use crate::Error;
use crate::keyring::{self, Payload};
use crate::pipeline::{Artifact, Context, Step};

pub(super) static DETECTOR: Detector = Detector::new(
    STEP,
    "Reads what Stegano hides in the pixels that a generator picks: primes, composites, or triangular, Fibonacci or \
     round numbers, with a shift of up to 4,096.",
    |artifact| artifact.is_first_frame(),
    run,
)
.replaying(replay)
.thorough();

const STEP: &str = "stegano";
const SHIFTS: usize = 4096;
const WEIGHED: usize = 256;
/// What the text must show beyond the choice of its shift. Its length and colon count for nothing.
const LEAST_EVIDENCE: f64 = 20.0;

fn run(artifact: &Artifact, context: &mut Context) -> Result<(), Error> {
    let Some(pixels) = artifact.surface().and_then(Pixels::of) else { return Ok(()) };
    for generator in GENERATORS {
        for (shift, start) in stegano::candidates(pixels, generator, SHIFTS, WEIGHED) {
            let evidence = keyring::meaning(&start) - (shift as f64 + 1.0).log2() - artifact.origin.cost;
            let is_message = evidence >= LEAST_EVIDENCE && keyring::varies(&start);
            let Some((bytes, _)) = is_message.then(|| stegano::open(pixels, generator, shift, usize::MAX)).flatten()
            else {
                continue;
            };
            let (step, place) = (
                Step::with(STEP, format_args!("{generator}:{shift}")),
                format!("in the pixels that {generator} picks"),
            );
            Payload { tool: "stegano", step, password: None, place, bytes, evidence }.report(&artifact.origin, context);
            // The end of a length is a length too.
            break;
        }
    }
    Ok(())
}

fn replay(step: &Step, file: &[u8]) -> Option<Result<Vec<u8>, Error>> {
    let argument = (step.name == STEP).then(|| step.argument())?;
    Some(reopen(step, file, |contents| {
        let (generator, shift) = argument.split_once(':')?;
        Some(stegano::open(Pixels::of(contents.surfaces.first()?)?, generator, shift.parse().ok()?, usize::MAX)?.0)
    }))
}
