//! steghide.

use crate::judge::Case;
use crate::value::Value;
use std::sync::Arc;

use warpsmith_formats::{Contents, Options};
use warpsmith_keys::tools::steghide::{Header, Refusal, Samples, seed_of};
use warpsmith_keys::{Fit, Lock, Sieve};

use super::Detector;
use crate::Error;
use crate::keyring::{self, Locked, Payload};
use crate::search::{Kind, Node, Origin, Proposals};
use crate::step::{Argument, Password, Problem, StepKind};

pub(super) static DETECTOR: Detector = Detector::new(
    "steghide",
    "Reads steghide's payloads in JPEG, BMP, WAV and AU. With --seeds it finds them under any password, and reads those \
     that are not encrypted.",
    |node| node.kind == Kind::Coefficients || node.is_first_frame(),
    run,
)
.with_steps(&[&STEP, &SEED_STEP])
.thorough();

const TOOL: &str = "steghide";

static STEP: StepKind<Password> =
    StepKind::new("steghide:PASSWORD", "steghide's payload", |Password(password), value, _| {
        payload(value, Key::new(password, false))
    });
static SEED_STEP: StepKind<Seed> =
    StepKind::new("steghide-seed:HEX", "the same by its seed, still encrypted if it was", |&Seed(seed), value, _| {
        payload(value, Key { seed, password: None })
    });

struct Seed(u32);

impl Argument for Seed {
    fn write(&self) -> String {
        format!("{:08x}", self.0)
    }

    fn read(written: &str) -> Option<Self> {
        u32::from_str_radix(written, 16).ok().map(Self)
    }
}

fn samples_of(contents: &Contents) -> Option<Samples> {
    contents
        .coefficients
        .as_ref()
        .and_then(Samples::of_coefficients)
        .or_else(|| Samples::of_surface(contents.surfaces.first()?))
}

fn payload(file: &Value, key: Key) -> Result<Value, Problem> {
    let read = |samples: Samples| read(&samples, &samples.header(key.seed)?, key, &Options::default()).ok();
    Ok(samples_of(&file.opened()?.contents).and_then(read).ok_or(keyring::NO_PAYLOAD)?.0.into())
}

fn run(node: &Node, out: &mut Proposals) -> Result<(), Error> {
    let Some(samples) = node.file().and_then(|file| samples_of(&file.contents)).map(Arc::new) else { return Ok(()) };
    let (carrier, options) = (out.scene.fingerprint(node), out.options());
    let parts = |is_seed: bool, least_evidence: f64| {
        let (tested, opened) = (samples.clone(), samples.clone());
        let confirm = move |key: &[u8]| evidence(&tested, Key::new(key, is_seed), &options);
        let open = move |fit: &Fit, origin: &Origin, out: &mut Proposals| {
            report(&opened, Key::new(&fit.key, is_seed), fit.evidence, origin, out)
        };
        (Lock { least_evidence, ..Lock::new(TOOL, carrier, Sieve::Steghide(samples.clone()), confirm) }, open)
    };
    let ((lock, open), (seed_lock, open_by_seed)) =
        (parts(false, Case::Header.margin()), parts(true, Case::HintAtSeed.margin()));
    let mut locked = Locked::new(lock, &node.origin, open);
    locked.default = Some(b"");
    locked.is_fitting = node.kind == Kind::Coefficients && node.value.with_bytes(is_bare_jpeg).unwrap_or(false);
    locked.by_seed = Some((seed_lock, Arc::new(open_by_seed)));
    out.lock(locked);
    Ok(())
}

/// steghide has libjpeg write the coefficients anew, which keeps no metadata: the tables follow the JFIF segment.
fn is_bare_jpeg(file: &[u8]) -> bool {
    file.starts_with(b"\xFF\xD8\xFF\xE0\0\x10JFIF\0") && file.get(20..24) == Some(b"\xFF\xDB\0\x43")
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

fn report(samples: &Samples, key: Key, evidence: f64, origin: &Origin, out: &mut Proposals) -> Result<(), Error> {
    let Some(header) = samples.header(key.seed) else { return Ok(()) };
    let (bytes, place) =
        read(samples, &header, key, &out.options()).map_err(|refusal| Error::Damaged(refusal.to_string()))?;
    if header.cipher.is_encrypting() && key.password.is_none() {
        let verb = if evidence < Case::Header.margin() { "may have hidden" } else { "has hidden" };
        out.hint(origin, format!("steghide {verb} {} bytes {place}; {}", header.plain_bits / 8, keyring::advice(out)));
    } else if !header.cipher.is_known() {
        out.hint(
            origin,
            format!(
                "warpsmith does not have the cipher {}; steghide itself decrypts it with this password",
                header.cipher
            ),
        );
    }
    let step =
        key.password.map_or_else(|| SEED_STEP.with(Seed(key.seed)), |password| STEP.with(Password(password.into())));
    if evidence >= Case::Header.margin() || !header.cipher.is_encrypting() || key.password.is_some() {
        Payload { tool: TOOL, step, password: key.password, place, bytes, evidence }.report(origin, out);
    }
    Ok(())
}
