//! JPHide.

use crate::judge::Case;
use std::sync::Arc;

use warpsmith_keys::tools::jphide::{self, Head, Key};
use warpsmith_keys::{Lock, Sieve};

use super::Detector;
use crate::Error;
use crate::keyring::{self, Locked, Payload};
use crate::search::{Kind, Node, Proposals};
use crate::step::{Password, StepKind};

pub(super) static DETECTOR: Detector =
    Detector::new("jphide", "Reads the payloads of JPHide 0.3 in JPEG.", |node| node.kind == Kind::Coefficients, run)
        .with_steps(&[&STEP])
        .thorough();

const TOOL: &str = "JPHide";

static STEP: StepKind<Password> = StepKind::new("jphide:PASSWORD", "JPHide's payload", |Password(key), value, _| {
    let payload = value.opened()?.contents.coefficients.as_ref().and_then(|own| jphide::open(own, key));
    Ok(payload.ok_or(keyring::NO_PAYLOAD)?.0.into())
});

fn run(node: &Node, out: &mut Proposals) -> Result<(), Error> {
    let Some((coefficients, file)) = node.coefficients().zip(node.file().cloned()) else { return Ok(()) };
    let Some(head) = Head::new(coefficients).map(Arc::new) else { return Ok(()) };
    let blocks: usize = coefficients.components.iter().map(|component| component.blocks.len()).sum();
    // The header has 40 fixed bits, and a length of 24 that is short.
    let (sieve, evidence) = (Sieve::JpHide(head.clone()), |length: usize| 60.0 - (length.max(32) as f64).log2());
    let lock =
        Lock::new(TOOL, out.scene.fingerprint(node), sieve, move |key| head.length(&Key::new(key)?).map(evidence));
    let mut locked =
        Locked::new(Lock { least_evidence: Case::Header.margin(), ..lock }, &node.origin, move |fit, origin, out| {
            let Some((bytes, stated)) = file.contents.coefficients.as_ref().and_then(|own| jphide::open(own, &fit.key))
            else {
                return Ok(());
            };
            let (step, place) = (STEP.with(Password(fit.key.clone())), "among the coefficients".to_owned());
            Payload { tool: TOOL, step, password: Some(&fit.key), place, bytes, evidence: fit.evidence }
                .report_stated(stated, origin, out);
            Ok(())
        });
    // It keeps the coefficients, and the pixels that have been decoded from them.
    locked.bytes = blocks * (size_of::<warpsmith_formats::coefficients::Block>() + 128);
    out.lock(locked);
    Ok(())
}
