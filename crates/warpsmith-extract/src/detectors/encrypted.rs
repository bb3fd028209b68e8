//! Archives and documents under a password.

use std::rc::Rc;
use std::sync::Arc;

use warpsmith_formats::{Locked, Options};
use warpsmith_keys::{Fit, Lock, Sieve};

use super::Detector;
use crate::Error;
use crate::keyring::{self, Guesses, Shut};
use crate::pipeline::{Artifact, Claim, Context, Kind, Origin, Step, content_of};

pub(super) static DETECTOR: Detector = Detector::new(
    "encrypted",
    "Opens ZIP, 7z and RAR archives and PDF documents that need a password. One that stays locked gets a hint.",
    |artifact| artifact.kind == Kind::Locked,
    run,
)
.replaying(replay)
.finishing(keyring::try_keys);

const STEP: &str = "unlock";

/// A locked file, and the names of the members that have been opened. Each member of a ZIP archive may have a password
/// of its own.
#[derive(Clone)]
struct Archive {
    file: Rc<[u8]>,
    opened: Vec<String>,
    carrier: u128,
}

fn run(file: &Artifact, context: &mut Context) -> Result<(), Error> {
    let mut archive = Archive { file: file.to_vec().into(), opened: Vec::new(), carrier: context.carrier(file) };
    // A lock tests one member, and the user's password may be another's.
    for password in keyring::given(context).iter().filter(|_| file.starts_with(b"PK")) {
        archive.open(&Fit { key: password.clone(), evidence: Lock::PROOF }, "ZIP", &file.origin, context)?;
    }
    archive.add_lock(&file.origin, context)
}

impl Archive {
    fn add_lock(self, origin: &Origin, context: &mut Context) -> Result<(), Error> {
        let Some(Locked { what, member, cipher, nanoseconds, zip_crypto, fits }) = Locked::of(&self.file, &self.opened)
        else {
            if self.opened.is_empty() {
                context.hint(origin, "it is locked with a password, in a way that cannot be tested");
            }
            return Ok(());
        };
        member.iter().for_each(|name| context.notes::<Guesses>().add(name.as_bytes(), true));
        let bytes = self.file.len();
        let sieve = zip_crypto.map_or(Sieve::None { nanoseconds, bytes }, |member| Sieve::ZipCrypto(Arc::new(member)));
        let carrier = self.carrier.wrapping_add(self.opened.len() as u128);
        let lock = Lock::new(cipher, carrier, sieve, move |key| fits(key).then_some(Lock::PROOF));
        let mut shut = Shut::new(lock, origin, move |fit, origin, context| {
            let mut rest = self.clone();
            rest.open(fit, if member.is_some() { "ZIP" } else { cipher }, origin, context)?;
            let has_moved_on = member.as_ref().is_some_and(|member| rest.opened.contains(member));
            if has_moved_on { rest.add_lock(origin, context) } else { Ok(()) }
        });
        (shut.sign, shut.bytes) = (Some(format!("{what} is locked with a password")), bytes);
        keyring::add(context, shut)
    }

    /// Reports the members that a key opens.
    fn open(&mut self, fit: &Fit, format: &str, origin: &Origin, context: &mut Context) -> Result<(), Error> {
        let contents = warpsmith_formats::unlock(&self.file, &fit.key, &context.options())?;
        contents.warnings.iter().for_each(|warning| context.warn(origin, warning));
        context.report.complete &= !contents.incomplete;
        // An empty member has no checksum to refuse a wrong password with.
        for (number, member) in (1..).zip(contents.members).filter(|(_, member)| !member.bytes.is_empty()) {
            self.opened.push(member.name.clone().unwrap_or_default());
            member.name.iter().for_each(|name| context.notes::<Guesses>().add(name.as_bytes(), true));
            let inside = origin.derived(
                Step::keyed(STEP, &number.to_string(), &fit.key),
                1,
                &format!("in the locked {format} file"),
            );
            let claim = Claim {
                password: Some(keyring::shown(&fit.key)),
                ..Claim::new(content_of(&member.bytes), fit.evidence)
            };
            context.report(member.bytes, &Origin { member: member.name.or(inside.member.clone()), ..inside }, claim);
        }
        Ok(())
    }
}

/// `unlock:N:PASSWORD` gives the Nth of the members that the password opens.
fn replay(step: &Step, file: &[u8]) -> Option<Result<Vec<u8>, Error>> {
    let (number, password) = (step.name == STEP).then(|| step.setting_and_password())?;
    Some(warpsmith_formats::unlock(file, &password, &Options::default()).map_err(Error::from).and_then(|contents| {
        let member =
            number.parse::<usize>().ok().and_then(|number| contents.members.into_iter().nth(number.checked_sub(1)?));
        member.map(|member| member.bytes).ok_or_else(|| step.refuse("opens no such member"))
    }))
}
