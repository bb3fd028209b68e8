//! OutGuess.

use std::sync::Arc;
use warpsmith_formats::Contents;

use warpsmith_keys::tools::outguess::{Carrier, DEFAULT_KEY, Header};
use warpsmith_keys::{Lock, Sieve};

use super::Detector;
use crate::Error;
use crate::keyring::{self, Locked, Payload, Reach};
use crate::search::{Kind, Node, Proposals};
use crate::step::{Password, StepKind};

pub(super) static DETECTOR: Detector = Detector::new(
    "outguess",
    "Reads the one or two payloads of OutGuess 0.13b, 0.2 and 0.4 in JPEG and PNM, with or without error correction.",
    |node| node.kind == Kind::Coefficients || node.is_first_frame() && node.format() == "pnm",
    run,
)
.with_steps(&[&STEP])
.thorough();

const TOOL: &str = "OutGuess";

static STEP: StepKind<(String, Password)> = StepKind::new(
    "outguess:VERSION:PASSWORD",
    "OutGuess's payload. VERSION is `0.2` or `0.13`, with an `e` after it for error correction.",
    |(variant, Password(key)), value, _| {
        let carrier = carrier_of(&value.opened()?.contents).ok_or(keyring::NO_PAYLOAD)?;
        let header = carrier.headers(key).find(|header| header.variant.name() == variant);
        Ok(header.ok_or(keyring::NO_PAYLOAD)?.read(usize::MAX).0.into())
    },
);

fn carrier_of(contents: &Contents) -> Option<Carrier> {
    contents
        .coefficients
        .as_ref()
        .map(Carrier::of_coefficients)
        .or_else(|| Carrier::of_surface(contents.surfaces.first()?))
}

fn run(node: &Node, out: &mut Proposals) -> Result<(), Error> {
    // The tool compresses the picture anew with libjpeg.
    let coefficients = node.coefficients();
    let reach = if coefficients.is_none_or(|own| own.has_libjpeg_steps()) { Reach::All } else { Reach::Given };
    if !keyring::would_try(out, reach) {
        return Ok(());
    }
    let Some(carrier) = node.file().and_then(|file| carrier_of(&file.contents)).map(Arc::new) else { return Ok(()) };
    let tested = carrier.clone();
    let lock = Lock::new(TOOL, out.scene.fingerprint(node), Sieve::OutGuess(carrier.clone()), move |key| {
        Some(best(&tested, key)?.1)
    });
    let mut locked = Locked::new(Lock { payloads: 2, ..lock }, &node.origin, move |fit, origin, out| {
        let Some((header, _)) = best(&carrier, &fit.key) else { return Ok(()) };
        let (bytes, is_overrun) = header.read(usize::MAX);
        if is_overrun {
            out.warn(origin, "OutGuess ran out of room in the last byte of its payload, so that byte is uncertain");
        }
        let (step, place) =
            (STEP.with((header.variant.name().into(), Password(fit.key.clone()))), "among the samples".to_owned());
        Payload { tool: TOOL, step, password: Some(&fit.key), place, bytes, evidence: fit.evidence }
            .report(origin, out);
        Ok(())
    });
    (locked.reach, locked.default) = (reach, Some(DEFAULT_KEY));
    out.lock(locked);
    Ok(())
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
