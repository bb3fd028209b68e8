//! OpenStego's passwords, ciphers and compression. The sweep reports what it stored with no password, as it stands.

use std::sync::Arc;

use warpsmith_formats::Options;
use warpsmith_keys::tools::openstego::{Pixels, Plane, Stored};
use warpsmith_keys::{Fit, Lock, Sieve};

use super::Detector;
use crate::Error;
use crate::keyring::{self, Locked, Payload};
use crate::search::{Node, Origin, Proposals};
use crate::step::{Password, StepKind};

pub(super) static DETECTOR: Detector = Detector::new(
    "openstego",
    "Reads OpenStego's payloads in colour pictures, with a password or without, under AES or DES.",
    |node| node.is_first_frame(),
    run,
)
.with_steps(&[&STEP]);

const TOOL: &str = "OpenStego";

static STEP: StepKind<Password> =
    StepKind::new("openstego:PASSWORD", "OpenStego's payload", |Password(key), value, _| {
        let stored =
            value.opened()?.contents.surfaces.first().and_then(Pixels::of).and_then(|pixels| stored(pixels, key));
        Ok(stored.and_then(|own| own.open(key, &Options::default()).ok()?).ok_or(keyring::NO_PAYLOAD)?.into())
    });

/// Its stamp has nine bytes.
const OF_STAMP: f64 = 72.0;

fn stored(pixels: Pixels, password: &[u8]) -> Option<Stored> {
    Stored::in_rows(pixels).or_else(|| Stored::scattered(pixels, b"")).or_else(|| Stored::scattered(pixels, password))
}

fn run(node: &Node, out: &mut Proposals) -> Result<(), Error> {
    let Some((pixels, file)) = node.surface().and_then(Pixels::of).zip(node.file().cloned()) else { return Ok(()) };
    let (carrier, origin, options) = (out.scene.fingerprint(node), &node.origin, out.options());
    let locked = match stored(pixels, b"") {
        Some(stored) if stored.cipher.is_none() || stored.bytes.len() < stored.stated => {
            return report(&stored, &Fit { key: Vec::new(), evidence: OF_STAMP }, origin, out);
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
            let mut locked = Locked::new(lock, origin, move |fit, origin, out| report(&stored, fit, origin, out));
            (locked.sign, locked.default) = (Some(sign), Some(&b""[..]));
            locked
        }
        None => {
            let plane = Arc::new(Plane::new(pixels));
            if plane.is_blank() {
                return Ok(());
            }
            let lock = Lock::new(TOOL, carrier, Sieve::OpenStego(plane.clone()), move |key| {
                plane.has_stamp(key).then_some(OF_STAMP)
            });
            let mut locked = Locked::new(lock, origin, move |fit, origin, out| {
                let stored =
                    Pixels::of(&file.contents.surfaces[0]).and_then(|pixels| Stored::scattered(pixels, &fit.key));
                stored.map_or(Ok(()), |stored| report(&stored, fit, origin, out))
            });
            // It keeps the samples, and the pixels that have been made of them.
            locked.bytes = 2 * node.source().bytes.len() + node.bytes().len();
            locked
        }
    };
    out.lock(locked);
    Ok(())
}

fn report(stored: &Stored, fit: &Fit, origin: &Origin, out: &mut Proposals) -> Result<(), Error> {
    let password = Some(&fit.key[..]).filter(|key| !key.is_empty());
    let bytes = match stored.open(&fit.key, &out.options())? {
        _ if stored.bytes.len() < stored.stated => Vec::new(),
        // The sweep's finding is the same, and says where it lies.
        _ if password.is_none() && !stored.is_compressed && stored.cipher.is_none() => return Ok(()),
        Some(bytes) => bytes,
        None => return Err(Error::Damaged("it is damaged".into())),
    };
    let (stated, place) =
        (if bytes.is_empty() { stored.stated } else { 0 }, format!("among the pixels{}", keyring::named(&stored.name)));
    let step = STEP.with(Password(fit.key.clone()));
    Payload { tool: TOOL, step, password, place, bytes, evidence: fit.evidence }.report_stated(stated, origin, out);
    Ok(())
}
