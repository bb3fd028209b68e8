//! steghide.

use std::rc::Rc;
use std::sync::Arc;

use warpsmith_formats::Options;
use warpsmith_keys::tools::steghide::{Header, Refusal, Samples, seed_of};
use warpsmith_keys::{Fit, Lock, Sieve};

use super::{Detector, reopen};
use crate::Error;
use crate::keyring::{self, Payload, Shut};
use crate::pipeline::{Artifact, Context, Kind, Origin, Step};

pub(super) static DETECTOR: Detector = Detector::new(
    STEP,
    "Reads steghide's payloads in JPEG, BMP, WAV and AU. With --seeds it finds them under any password, and reads those \
     that are not encrypted.",
    |artifact| artifact.kind == Kind::Coefficients || artifact.is_first_frame(),
    run,
)
.replaying(replay)
.finishing(keyring::try_keys).thorough();

const TOOL: &str = "steghide";
const STEP: &str = "steghide";
const SEED_STEP: &str = "steghide-seed";

/// What a header alone must show for a finding, after paying for the keys. A seed's gets a hint with less.
const LEAST_EVIDENCE: f64 = 10.0;
const LEAST_FOR_HINT: f64 = 3.0;

fn run(artifact: &Artifact, context: &mut Context) -> Result<(), Error> {
    let samples = artifact.coefficients.as_deref().and_then(Samples::of_coefficients);
    let Some(samples) = samples.or_else(|| Samples::of_surface(artifact.surface()?)).map(Arc::new) else {
        return Ok(());
    };
    let (carrier, options) = (context.carrier(artifact), context.options());
    let parts = |is_seed: bool, least_evidence: f64| {
        let (tested, opened) = (samples.clone(), samples.clone());
        let confirm = move |key: &[u8]| evidence(&tested, Key::new(key, is_seed), &options);
        let open = move |fit: &Fit, origin: &Origin, context: &mut Context| {
            report(&opened, Key::new(&fit.key, is_seed), fit.evidence, origin, context)
        };
        (Lock { least_evidence, ..Lock::new(TOOL, carrier, Sieve::Steghide(samples.clone()), confirm) }, open)
    };
    let ((lock, open), (seed_lock, open_by_seed)) = (parts(false, LEAST_EVIDENCE), parts(true, LEAST_FOR_HINT));
    let mut shut = Shut::new(lock, &artifact.origin, open);
    shut.default = Some(b"");
    shut.by_seed = Some((seed_lock, Rc::new(open_by_seed)));
    keyring::add(context, shut)
}

#[derive(Clone, Copy)]
struct Key<'a> {
    seed: u32,
    password: Option<&'a [u8]>,
}

impl<'a> Key<'a> {
    fn new(key: &'a [u8], is_seed: bool) -> Self {
        match key.first_chunk().filter(|_| is_seed) {
            Some(&seed) => Self { seed: u32::from_le_bytes(seed), password: None },
            None => Self { seed: seed_of(key), password: Some(key) },
        }
    }
}

fn evidence(samples: &Samples, key: Key, options: &Options) -> Option<f64> {
    let header = samples.header(key.seed)?;
    Some(match samples.open(&header, key.password, options) {
        Ok(payload) if !payload.is_checked => header.evidence() + keyring::meaning(&payload.data),
        Ok(_) | Err(Refusal::Bomb(_)) => Lock::PROOF,
        Err(Refusal::Locked | Refusal::NoCipher) => header.evidence(),
        // Some dozens of all seeds select a header by chance, and nearly all of those state too great a length.
        Err(Refusal::TooLong) if key.password.is_none() => return None,
        // One wrong password in 2³² has the right seed, so this must not be enough to end a long search.
        Err(Refusal::TooLong | Refusal::Garbled) => 19.0 + if header.cipher.is_usual() { 6.0 } else { 0.0 },
    })
}

/// The payload and its description, or the ciphertext where that is all that can be had.
fn read(samples: &Samples, header: &Header, key: Key, options: &Options) -> Result<(Vec<u8>, String), Refusal> {
    let (cipher, seed) = (header.cipher, header.seed);
    match samples.open(header, key.password, options) {
        Ok(payload) if key.password.is_some() => {
            Ok((payload.data, format!("among the samples{}", keyring::named(&payload.name))))
        }
        Ok(payload) => {
            Ok((payload.data, format!("among the samples, at the seed {seed:08x}{}", keyring::named(&payload.name))))
        }
        Err(Refusal::Locked) => {
            Ok((samples.stored(header)?, format!("at the seed {seed:08x}, still encrypted with {cipher}")))
        }
        Err(Refusal::NoCipher) => {
            Ok((samples.stored(header)?, format!("among the samples, still encrypted with {cipher}")))
        }
        Err(refusal) => Err(refusal),
    }
}

fn report(samples: &Samples, key: Key, evidence: f64, origin: &Origin, context: &mut Context) -> Result<(), Error> {
    let Some(header) = samples.header(key.seed) else { return Ok(()) };
    let (bytes, place) =
        read(samples, &header, key, &context.options()).map_err(|refusal| Error::Damaged(refusal.to_string()))?;
    if header.cipher.is_encrypting() && key.password.is_none() {
        let verb = if evidence < LEAST_EVIDENCE { "may have hidden" } else { "has hidden" };
        context.hint(
            origin,
            &format!("steghide {verb} {} bytes {place}; {}", header.plain_bits / 8, keyring::advice(context)),
        );
    } else if !header.cipher.is_known() {
        context.hint(
            origin,
            &format!(
                "warpsmith does not have the cipher {}; steghide itself decrypts it with this password",
                header.cipher
            ),
        );
    }
    let step = key.password.map_or_else(
        || Step::with(SEED_STEP, format_args!("{:08x}", key.seed)),
        |password| Step::keyed(STEP, "", password),
    );
    if evidence >= LEAST_EVIDENCE || !header.cipher.is_encrypting() || key.password.is_some() {
        Payload { tool: TOOL, step, password: key.password, place, bytes, evidence }.report(origin, context);
    }
    Ok(())
}

fn replay(step: &Step, file: &[u8]) -> Option<Result<Vec<u8>, Error>> {
    [STEP, SEED_STEP].contains(&step.name).then_some(())?;
    Some(reopen(step, file, |contents| {
        let samples = contents.coefficients.as_ref().and_then(Samples::of_coefficients);
        let (samples, password) =
            (samples.or_else(|| Samples::of_surface(contents.surfaces.first()?))?, step.password());
        let by_seed = || Some(Key { seed: u32::from_str_radix(&step.argument(), 16).ok()?, password: None });
        let key = if step.name == STEP { Key::new(&password, false) } else { by_seed()? };
        Some(read(&samples, &samples.header(key.seed)?, key, &Options::default()).ok()?.0)
    }))
}
