//! OutGuess.

use std::sync::Arc;

use warpsmith_keys::tools::outguess::{Carrier, DEFAULT_KEY, Header};
use warpsmith_keys::{Lock, Sieve};

use super::{Detector, reopen};
use crate::Error;
use crate::keyring::{self, Payload, Reach, Shut};
use crate::pipeline::{Artifact, Context, Kind, Step};

pub(super) static DETECTOR: Detector = Detector::new(
    STEP,
    "Reads the one or two payloads of OutGuess 0.13b, 0.2 and 0.4 in JPEG and PNM, with or without error correction.",
    |artifact| artifact.kind == Kind::Coefficients || artifact.is_first_frame() && artifact.format == "pnm",
    run,
)
.replaying(replay)
.finishing(keyring::try_keys)
.thorough();

const TOOL: &str = "OutGuess";
const STEP: &str = "outguess";

fn run(artifact: &Artifact, context: &mut Context) -> Result<(), Error> {
    // The tool compresses the picture anew with libjpeg.
    let coefficients = artifact.coefficients.as_deref();
    let reach = if coefficients.is_none_or(|own| own.has_libjpeg_steps()) { Reach::All } else { Reach::Given };
    if !keyring::would_try(context, reach) {
        return Ok(());
    }
    let carrier = coefficients.map(Carrier::of_coefficients).or_else(|| Carrier::of_surface(artifact.surface()?));
    let Some(carrier) = carrier.map(Arc::new) else { return Ok(()) };
    let tested = carrier.clone();
    let lock = Lock::new(TOOL, context.carrier(artifact), Sieve::OutGuess(carrier.clone()), move |key| {
        Some(best(&tested, key)?.1)
    });
    let mut shut = Shut::new(Lock { payloads: 2, ..lock }, &artifact.origin, move |fit, origin, context| {
        let Some((header, _)) = best(&carrier, &fit.key) else { return Ok(()) };
        let (bytes, is_overrun) = header.read(usize::MAX);
        if is_overrun {
            context.warn(origin, "OutGuess ran out of room in the last byte of its payload, so that byte is uncertain");
        }
        let (step, place) = (Step::keyed(STEP, header.variant.name(), &fit.key), "among the samples".to_owned());
        Payload { tool: TOOL, step, password: Some(&fit.key), place, bytes, evidence: fit.evidence }
            .report(origin, context);
        Ok(())
    });
    (shut.reach, shut.default) = (reach, Some(DEFAULT_KEY));
    keyring::add(context, shut)
}

/// The variant in which a key makes the most sense, and the evidence for it.
fn best<'a>(carrier: &'a Carrier, key: &[u8]) -> Option<(Header<'a>, f64)> {
    const START: usize = 48;
    let weighed = carrier.headers(key).map(|header| {
        let is_promising = keyring::is_promising(&header.read(START).0);
        let evidence =
            header.evidence() + if is_promising { keyring::meaning(&header.read(usize::MAX).0) } else { 0.0 };
        (header, evidence)
    });
    weighed.max_by(|one, other| one.1.total_cmp(&other.1))
}

fn replay(step: &Step, file: &[u8]) -> Option<Result<Vec<u8>, Error>> {
    (step.name == STEP).then(|| {
        reopen(step, file, |contents| {
            let carrier = contents.coefficients.as_ref().map(Carrier::of_coefficients);
            let (carrier, (variant, key)) =
                (carrier.or_else(|| Carrier::of_surface(contents.surfaces.first()?))?, step.setting_and_password());
            Some(carrier.headers(&key).find(|header| header.variant.name() == variant)?.read(usize::MAX).0)
        })
    })
}
