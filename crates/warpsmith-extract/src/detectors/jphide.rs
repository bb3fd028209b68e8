//! JPHide.

use std::sync::Arc;

use warpsmith_keys::tools::jphide::{self, Head, Key};
use warpsmith_keys::{Lock, Sieve};

use super::{Detector, reopen};
use crate::Error;
use crate::keyring::{self, Payload, Shut};
use crate::pipeline::{Artifact, Context, Kind, Step};

pub(super) static DETECTOR: Detector = Detector::new(
    STEP,
    "Reads the payloads of JPHide 0.3 in JPEG.",
    |artifact| artifact.kind == Kind::Coefficients,
    run,
)
.replaying(replay)
.finishing(keyring::try_keys)
.thorough();

const TOOL: &str = "JPHide";
const STEP: &str = "jphide";

fn run(artifact: &Artifact, context: &mut Context) -> Result<(), Error> {
    let Some(coefficients) = artifact.coefficients.clone() else { return Ok(()) };
    let Some(head) = Head::new(&coefficients).map(Arc::new) else { return Ok(()) };
    let blocks: usize = coefficients.components.iter().map(|component| component.blocks.len()).sum();
    // The header has 40 fixed bits, and a length of 24 that is short.
    let (sieve, evidence) = (Sieve::JpHide(head.clone()), |length: usize| 60.0 - (length.max(32) as f64).log2());
    let lock = Lock::new(TOOL, context.carrier(artifact), sieve, move |key| head.length(&Key::new(key)?).map(evidence));
    let mut shut = Shut::new(Lock { least_evidence: 14.0, ..lock }, &artifact.origin, move |fit, origin, context| {
        let Some((bytes, stated)) = jphide::open(&coefficients, &fit.key) else { return Ok(()) };
        let (step, place) = (Step::keyed(STEP, "", &fit.key), "among the coefficients".to_owned());
        Payload { tool: TOOL, step, password: Some(&fit.key), place, bytes, evidence: fit.evidence }
            .report_stated(stated, origin, context);
        Ok(())
    });
    shut.bytes = blocks * size_of::<warpsmith_formats::coefficients::Block>();
    keyring::add(context, shut)
}

fn replay(step: &Step, file: &[u8]) -> Option<Result<Vec<u8>, Error>> {
    (step.name == STEP)
        .then(|| reopen(step, file, |contents| Some(jphide::open(&contents.coefficients?, &step.password())?.0)))
}
