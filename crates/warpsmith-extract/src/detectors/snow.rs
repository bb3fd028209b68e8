//! stegsnow.

use std::sync::Arc;

use warpsmith_keys::tools::snow::{self, Carrier};
use warpsmith_keys::{Lock, Sieve};

use super::Detector;
use crate::Error;
use crate::keyring::{self, Locked, Payload, Reach};
use crate::search::{Kind, Node, Proposals};
use crate::step::{Password, StepKind};

pub(super) static DETECTOR: Detector = Detector::new(
    "snow",
    "Reads what stegsnow hides in spaces and tabs at the ends of lines, compressed or not, with a password or without.",
    |node| node.kind == Kind::TEXT && memchr::memchr(b'\t', node.bytes()).is_some(),
    run,
)
.with_steps(&[&STEP]);

const TOOL: &str = "stegsnow";

static STEP: StepKind<(String, Password)> = StepKind::new(
    "snow:FORM:PASSWORD",
    "stegsnow's payload. FORM is `plain` or `compressed`.",
    |(form, Password(key)), value, _| {
        let form = FORMS.iter().position(|name| name == form).ok_or("takes plain or compressed")?;
        Ok(value.with_bytes(Carrier::of)?.ok_or(keyring::NO_PAYLOAD)?.read(key, usize::MAX)[form].0.clone().into())
    },
);

const FORMS: [&str; 2] = ["plain", "compressed"];

fn run(text: &Node, out: &mut Proposals) -> Result<(), Error> {
    let Some(carrier) = Carrier::of(text.bytes()).map(Arc::new) else { return Ok(()) };
    let (tested, is_telling, bytes) = (carrier.clone(), carrier.is_telling, carrier.bits());
    let confirm = move |key: &[u8]| Some(best(&tested, key).1).filter(|&evidence| is_telling || evidence >= Lock::SURE);
    let lock = Lock::new(TOOL, out.scene.fingerprint(text), Sieve::None { nanoseconds: 40_000, bytes }, confirm);
    let mut locked = Locked::new(lock, &text.origin, move |fit, origin, out| {
        let form = best(&carrier, &fit.key).0;
        let (bytes, password) =
            (carrier.read(&fit.key, usize::MAX)[form].0.clone(), Some(&fit.key[..]).filter(|key| !key.is_empty()));
        let (step, place) = (
            STEP.with((FORMS[form].into(), Password(fit.key.clone()))),
            "in white space at the ends of lines".to_owned(),
        );
        Payload { tool: TOOL, step, password, place, bytes, evidence: fit.evidence }.report(origin, out);
        Ok(())
    });
    (locked.reach, locked.default) = (if is_telling { Reach::All } else { Reach::Default }, Some(&b""[..]));
    locked.sign = is_telling.then(|| format!("the ends of the lines hold {} bytes as stegsnow writes them", bytes / 8));
    locked.is_certain = false;
    out.lock(locked);
    Ok(())
}

/// The form in which a key makes the most sense, and the evidence for it.
fn best(carrier: &Carrier, key: &[u8]) -> (usize, f64) {
    const START: usize = 160;
    /// Text is weighed by its first 512 bytes, and no code is shorter than three bits.
    const WEIGHED: usize = 3 * 512;
    /// Enough for a password that the user gave, if it gives bytes of no known kind.
    const OF_WHOLE_BYTES: f64 = 2.0;
    let [(plain, _), (expanded, used)] = carrier.read(key, START);
    let is_promising = keyring::is_promising(&plain)
        || warpsmith_formats::may_begin_file(&expanded)
        || of_expanded(&expanded, used) > 0.0;
    let [(plain, _), (expanded, used)] =
        if is_promising { carrier.read(key, WEIGHED) } else { [(plain, 0), (expanded, used)] };
    // Up to two bits fill the last run of spaces.
    let as_plain = if carrier.bits() % 8 <= 2 { keyring::meaning(&plain).max(OF_WHOLE_BYTES) } else { 0.0 };
    let is_whole = carrier.bits() > WEIGHED || carrier.bits() - used <= 2;
    let as_expanded = if is_whole { of_expanded(&expanded, used).max(OF_WHOLE_BYTES) } else { 0.0 };
    if as_plain >= as_expanded { (0, as_plain) } else { (1, as_expanded) }
}

/// What the tool's code expands is only credited with being cheaper than the bits that it came from.
fn of_expanded(bytes: &[u8], used: usize) -> f64 {
    let gained = 8.0 * bytes.len() as f64 - used as f64;
    let is_file = warpsmith_formats::identify(bytes).is_some();
    (keyring::meaning(bytes) - if is_file { 0.0 } else { gained }).max(snow::wordiness(bytes))
}
