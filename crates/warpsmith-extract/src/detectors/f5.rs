//! F5.

use std::sync::Arc;

use memchr::memmem;
use warpsmith_keys::tools::f5::{Carrier, DEFAULT_PASSWORD};
use warpsmith_keys::{Lock, Sieve};

use super::Detector;
use crate::Error;
use crate::keyring::{self, Locked, Payload, Reach};
use crate::search::{Kind, Node, Proposals};
use crate::step::{Password, StepKind};

pub(super) static DETECTOR: Detector = Detector::new(
    "f5",
    "Reads F5's payloads in JPEG. A password costs milliseconds, so lists are tried only on a file that F5's encoder \
     wrote, or if --only names this detector.",
    |node| node.kind == Kind::Coefficients,
    run,
)
.with_steps(&[&STEP])
.thorough();

const TOOL: &str = "F5";

static STEP: StepKind<Password> = StepKind::new("f5:PASSWORD", "F5's payload", |Password(key), value, _| {
    let payload = value.opened()?.contents.coefficients.as_ref().and_then(|own| Carrier::new(own).open(key));
    Ok(payload.ok_or(keyring::NO_PAYLOAD)?.data.into())
});

/// The default password is cheap enough to try on any picture with no more blocks than this.
const FEW_BLOCKS: usize = 8000;

fn run(node: &Node, out: &mut Proposals) -> Result<(), Error> {
    let Some(coefficients) = node.coefficients() else { return Ok(()) };
    let blocks: usize = coefficients.components.iter().map(|component| component.blocks.len()).sum();
    let reach = match coefficients.has_libjpeg_steps() {
        true if is_from_its_encoder(node.bytes()) => Reach::All,
        true if blocks <= FEW_BLOCKS => Reach::Default,
        _ => Reach::Given,
    };
    if !keyring::would_try(out, reach) {
        return Ok(());
    }
    let carrier = Arc::new(Carrier::new(coefficients));
    let (tested, count) = (carrier.clone(), carrier.coefficients());
    let confirm = move |key: &[u8]| tested.open(key).map(|payload| payload.evidence + keyring::meaning(&payload.data));
    let lock = Lock::new(
        TOOL,
        out.scene.fingerprint(node),
        Sieve::None { nanoseconds: 20 * count as u64 + 1, bytes: count / 4 },
        confirm,
    );
    let mut locked = Locked::new(lock, &node.origin, move |fit, origin, out| {
        let Some(payload) = carrier.open(&fit.key) else { return Ok(()) };
        let (step, place) = (STEP.with(Password(fit.key.clone())), "among the coefficients".to_owned());
        let found =
            Payload { tool: TOOL, step, password: Some(&fit.key), place, bytes: payload.data, evidence: fit.evidence };
        found.report_stated(payload.stated, origin, out);
        Ok(())
    });
    (locked.reach, locked.default) = (reach, Some(DEFAULT_PASSWORD));
    locked.sign = (reach == Reach::All).then(|| "the JPEG encoder that F5 uses wrote this file".to_owned());
    locked.is_certain = false;
    out.lock(locked);
    Ok(())
}

/// James Weeks's encoder signs its files unless it is given another comment. It also states JFIF 1.00, which nothing else
/// does, and puts all tables of a kind in one segment.
fn is_from_its_encoder(file: &[u8]) -> bool {
    let has = |part: &[u8]| memmem::find(&file[..file.len().min(1 << 16)], part).is_some();
    has(b"James R. Weeks") || has(b"JFIF\0\x01\0") && has(b"\xFF\xDB\0\x84") && has(b"\xFF\xC4\x01\xA2")
}
