//! OpenStego's passwords, ciphers and compression. The sweep reports what it stored with no password, as it stands.

use std::sync::Arc;

use warpsmith_formats::Options;
use warpsmith_keys::tools::openstego::{Pixels, Plane, Stored};
use warpsmith_keys::{Fit, Lock, Sieve};

use super::{Detector, reopen};
use crate::Error;
use crate::keyring::{self, Payload, Shut};
use crate::pipeline::{Artifact, Context, Origin, Step};

pub(super) static DETECTOR: Detector = Detector::new(
    STEP,
    "Reads OpenStego's payloads in colour pictures, with a password or without, under AES or DES.",
    |artifact| artifact.is_first_frame(),
    run,
)
.replaying(replay)
.finishing(keyring::try_keys);

const TOOL: &str = "OpenStego";
const STEP: &str = "openstego";

/// Its stamp has nine bytes.
const OF_STAMP: f64 = 72.0;

fn stored(pixels: Pixels, password: &[u8]) -> Option<Stored> {
    Stored::in_rows(pixels).or_else(|| Stored::scattered(pixels, b"")).or_else(|| Stored::scattered(pixels, password))
}

fn run(artifact: &Artifact, context: &mut Context) -> Result<(), Error> {
    let Some(surface) = artifact.shared_surface() else { return Ok(()) };
    let Some(pixels) = Pixels::of(&surface) else { return Ok(()) };
    let (carrier, origin, options) = (context.carrier(artifact), &artifact.origin, context.options());
    let shut = match stored(pixels, b"") {
        Some(stored) if stored.cipher.is_none() || stored.bytes.len() < stored.stated => {
            return report(&stored, &Fit { key: Vec::new(), evidence: OF_STAMP }, origin, context);
        }
        Some(stored) => {
            let sign = format!("OpenStego has encrypted {} bytes{}", stored.stated, keyring::named(&stored.name));
            let (tested, bytes) = (stored.clone(), stored.bytes.len());
            // The padding alone is right for one key in 256.
            let confirm = move |key: &[u8]| match tested.open(key, &options) {
                Ok(plain) if !tested.is_compressed => Some(8.0 + keyring::meaning(&plain?)),
                Ok(None) => None,
                _ => Some(Lock::PROOF),
            };
            let lock = Lock::new(TOOL, carrier, Sieve::None { nanoseconds: 3000 + 20 * bytes as u64, bytes }, confirm);
            let mut shut = Shut::new(lock, origin, move |fit, origin, context| report(&stored, fit, origin, context));
            (shut.sign, shut.default) = (Some(sign), Some(&b""[..]));
            shut
        }
        None => {
            let plane = Arc::new(Plane::new(pixels));
            if plane.is_blank() {
                return Ok(());
            }
            let lock = Lock::new(TOOL, carrier, Sieve::OpenStego(plane.clone()), move |key| {
                plane.has_stamp(key).then_some(OF_STAMP)
            });
            let mut shut = Shut::new(lock, origin, move |fit, origin, context| {
                let stored = Pixels::of(&surface).and_then(|pixels| Stored::scattered(pixels, &fit.key));
                stored.map_or(Ok(()), |stored| report(&stored, fit, origin, context))
            });
            shut.bytes = artifact.len();
            shut
        }
    };
    keyring::add(context, shut)
}

fn report(stored: &Stored, fit: &Fit, origin: &Origin, context: &mut Context) -> Result<(), Error> {
    let password = Some(&fit.key[..]).filter(|key| !key.is_empty());
    let bytes = match stored.open(&fit.key, &context.options())? {
        _ if stored.bytes.len() < stored.stated => Vec::new(),
        // The sweep's finding is the same, and says where it lies.
        _ if password.is_none() && !stored.is_compressed && stored.cipher.is_none() => return Ok(()),
        Some(bytes) => bytes,
        None => return Err(Error::Damaged("it is damaged".into())),
    };
    let (stated, place) =
        (if bytes.is_empty() { stored.stated } else { 0 }, format!("among the pixels{}", keyring::named(&stored.name)));
    let step = Step::keyed(STEP, "", &fit.key);
    Payload { tool: TOOL, step, password, place, bytes, evidence: fit.evidence }.report_stated(stated, origin, context);
    Ok(())
}

fn replay(step: &Step, file: &[u8]) -> Option<Result<Vec<u8>, Error>> {
    let password = (step.name == STEP).then(|| step.password())?;
    Some(reopen(step, file, |contents| {
        stored(Pixels::of(contents.surfaces.first()?)?, &password)?.open(&password, &Options::default()).ok()?
    }))
}
