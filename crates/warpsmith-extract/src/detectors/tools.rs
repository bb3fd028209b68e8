//! The hiding tools and ciphers whose payload can be found before its password is known.

use twox_hash::XxHash3_128;
use warpsmith_keys::tools::stash::{Body, Carrier, Opened, Reach, STARTS, Stash, TOOLS, Tool};
use warpsmith_keys::{Lock, Sieve};

use super::Detector;
use crate::Error;
use crate::keyring::{self, Locked, Payload};
use crate::search::{Kind, Node, Proposals};
use crate::step::{Password, StepKind};

pub(super) static DETECTOR: Detector = Detector::new(
    "tools",
    "Reads the payloads of stegpy, ST3GG, cryptosteganography, cloacked-pixel, steganography.js, StegCloak and \
     pyUnicodeSteganography, Stegano's reversible form, and what OpenSSL, CryptoJS or Fernet has encrypted.",
    |node| is_media(node) || node.is_text() || node.is_readable() && node.bytes().starts_with(STARTS[0].as_bytes()),
    run,
)
.with_steps(&[&STEP]);

static STEP: StepKind<(String, Password)> = StepKind::new(
    "tool:NAME:PASSWORD",
    "the payload of `stegpy`, `st3gg`, `st3gg-randomized`, `cryptosteganography`, `cloacked-pixel`, `steganography-js`, \
     `stegano-rdh`, `stegcloak`, `look-alikes`, `openssl`, `openssl-pbkdf2` or `fernet`",
    |(name, Password(password)), value, _| {
        let tool = TOOLS.iter().find(|tool| tool.name == name).ok_or("names no tool")?;
        let file = matches!(tool.reach, Reach::Media | Reach::MediaAtLength).then(|| value.opened()).transpose()?;
        let stash = value.with_bytes(|bytes| {
            (tool.find)(file.as_ref().map_or(Carrier::Bytes(bytes), |file| Carrier::File(&file.contents, bytes)))
        })?;
        Ok(match stash.ok_or(keyring::NO_PAYLOAD)?.body {
            Body::Plain(bytes, _) => bytes.into(),
            Body::Sealed { open, .. } => best(open(password)).ok_or("has the wrong password")?.0.into(),
        })
    },
);

/// Of one text.
const MOST_TOKENS: usize = 8;

fn is_media(node: &Node) -> bool {
    node.is_first_frame() || node.kind == Kind::Coefficients
}

/// The bytes that make the most sense, and all the evidence for them.
fn best(opened: Opened) -> Option<(Vec<u8>, f64)> {
    let weighed = opened.into_iter().map(|(bytes, evidence)| {
        let meaning = if evidence >= Lock::PROOF { 0.0 } else { keyring::meaning(&bytes).max(0.0) };
        (bytes, evidence + meaning)
    });
    // One wrong key in 256 leaves one byte of padding, and there are a dozen ciphers to try.
    weighed.filter(|(_, evidence)| *evidence > 12.0).max_by(|a, b| a.1.total_cmp(&b.1))
}

fn run(node: &Node, out: &mut Proposals) -> Result<(), Error> {
    let (bytes, of_reach) = (node.bytes(), |reach| TOOLS.iter().filter(move |tool| tool.reach == reach));
    if let Some(file) = node.file().filter(|_| is_media(node)) {
        let at_length = of_reach(Reach::MediaAtLength).filter(|_| out.scene.extractor.is_deep() || out.is_named());
        for tool in Vec::from_iter(of_reach(Reach::Media).chain(at_length)) {
            (tool.find)(Carrier::File(&file.contents, bytes))
                .into_iter()
                .for_each(|stash| offer(tool, stash, node, out));
        }
        return Ok(());
    }
    for tool in of_reach(Reach::Text).filter(|_| node.is_text() && !bytes.is_ascii()) {
        (tool.find)(Carrier::Bytes(bytes)).into_iter().for_each(|stash| offer(tool, stash, node, out));
    }
    // A token stands by itself, and any base64 may have the same few digits in its middle.
    let stands_apart = |&at: &usize| {
        at == 0 || node.is_text() && !bytes[at - 1].is_ascii_alphanumeric() && !b"+/-_".contains(&bytes[at - 1])
    };
    let starts = STARTS.iter().flat_map(|start| memchr::memmem::find_iter(bytes, start)).filter(stands_apart);
    for token in starts
        .take(MOST_TOKENS)
        .map(|at| node.stretch(at..bytes.len()))
        .filter(|own| !own.origin.is_in_plain_sight || !own.origin.is_incidental())
    {
        for tool in of_reach(Reach::Token) {
            (tool.find)(Carrier::Bytes(token.bytes())).into_iter().for_each(|stash| offer(tool, stash, &token, out));
        }
    }
    Ok(())
}

fn offer(tool: &'static Tool, Stash { place, body }: Stash, node: &Node, out: &mut Proposals) {
    let payload = move |bytes, evidence, password: Option<&[u8]>, origin: &_, out: &mut Proposals| {
        let step = STEP.with((tool.name.into(), Password(password.unwrap_or_default().into())));
        Payload { tool: tool.title, step, password, place: place.into(), bytes, evidence }.report(origin, out);
    };
    match body {
        Body::Plain(bytes, evidence) => payload(bytes, evidence, None, &node.origin, out),
        Body::Sealed { bytes, nanoseconds, open } => {
            let (sieve, tested) = (Sieve::None { nanoseconds, bytes: bytes.len() }, open.clone());
            let lock = Lock::new(tool.title, XxHash3_128::oneshot(&bytes), sieve, move |key| {
                best(tested(key)).map(|own| own.1)
            });
            let mut locked = Locked::new(lock, &node.origin, move |fit, origin, out| {
                best(open(&fit.key))
                    .into_iter()
                    .for_each(|(bytes, _)| payload(bytes, fit.evidence, Some(&fit.key), origin, out));
                Ok(())
            });
            // One file may be under either of OpenSSL's two ways to a key.
            let title = if tool.name.starts_with("openssl") { "OpenSSL or CryptoJS" } else { tool.title };
            locked.sign = Some(format!("{} bytes are locked with a password, as {title} writes them", bytes.len()));
            // Sites give their visitors such tokens, and a picture may begin with a fitting length by chance.
            locked.is_certain = !node.origin.is_in_plain_sight && !["cloacked-pixel", "fernet"].contains(&tool.name);
            out.lock(locked);
        }
    }
}
