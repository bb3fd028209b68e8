//! F5.

use std::sync::Arc;

use memchr::memmem;
use warpsmith_keys::tools::f5::{Carrier, DEFAULT_PASSWORD};
use warpsmith_keys::{Lock, Sieve};

use super::{Detector, reopen};
use crate::Error;
use crate::keyring::{self, Payload, Reach, Shut};
use crate::pipeline::{Artifact, Context, Kind, Step};

pub(super) static DETECTOR: Detector = Detector::new(
    STEP,
    "Reads F5's payloads in JPEG. A password costs milliseconds, so lists are tried only on a file that F5's encoder \
     wrote, or if --only names this detector.",
    |artifact| artifact.kind == Kind::Coefficients,
    run,
)
.replaying(replay)
.finishing(keyring::try_keys)
.thorough();

const TOOL: &str = "F5";
const STEP: &str = "f5";

/// The default password is cheap enough to try on any picture with no more blocks than this.
const FEW_BLOCKS: usize = 8000;

fn run(artifact: &Artifact, context: &mut Context) -> Result<(), Error> {
    let Some(coefficients) = &artifact.coefficients else { return Ok(()) };
    let blocks: usize = coefficients.components.iter().map(|component| component.blocks.len()).sum();
    let reach = match coefficients.has_libjpeg_steps() {
        true if is_from_its_encoder(artifact) => Reach::All,
        true if blocks <= FEW_BLOCKS => Reach::Default,
        _ => Reach::Given,
    };
    if !keyring::would_try(context, reach) {
        return Ok(());
    }
    let carrier = Arc::new(Carrier::new(coefficients));
    let (tested, count) = (carrier.clone(), carrier.coefficients());
    let confirm = move |key: &[u8]| tested.open(key).map(|payload| payload.evidence + keyring::meaning(&payload.data));
    let lock = Lock::new(
        TOOL,
        context.carrier(artifact),
        Sieve::None { nanoseconds: 20 * count as u64 + 1, bytes: count / 4 },
        confirm,
    );
    let mut shut = Shut::new(lock, &artifact.origin, move |fit, origin, context| {
        let Some(payload) = carrier.open(&fit.key) else { return Ok(()) };
        let (step, place) = (Step::keyed(STEP, "", &fit.key), "among the coefficients".to_owned());
        let found =
            Payload { tool: TOOL, step, password: Some(&fit.key), place, bytes: payload.data, evidence: fit.evidence };
        found.report_stated(payload.stated, origin, context);
        Ok(())
    });
    (shut.reach, shut.default) = (reach, Some(DEFAULT_PASSWORD));
    shut.sign = (reach == Reach::All).then(|| "the JPEG encoder that F5 uses wrote this file".to_owned());
    shut.is_certain = false;
    keyring::add(context, shut)
}

/// James Weeks's encoder signs its files unless it is given another comment. It also states JFIF 1.00, which nothing else
/// does, and puts all tables of a kind in one segment.
fn is_from_its_encoder(file: &[u8]) -> bool {
    let has = |part: &[u8]| memmem::find(&file[..file.len().min(1 << 16)], part).is_some();
    has(b"James R. Weeks") || has(b"JFIF\0\x01\0") && has(b"\xFF\xDB\0\x84") && has(b"\xFF\xC4\x01\xA2")
}

fn replay(step: &Step, file: &[u8]) -> Option<Result<Vec<u8>, Error>> {
    let read = |contents: warpsmith_formats::Contents| {
        Some(Carrier::new(&contents.coefficients?).open(&step.password())?.data)
    };
    (step.name == STEP).then(|| reopen(step, file, read))
}
