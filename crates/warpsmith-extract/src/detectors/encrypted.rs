//! Archives and documents under a password.

use std::sync::Arc;

use twox_hash::XxHash3_128;
use warpsmith_formats::{Blob, DecodeError, Locked, Member, Options, Role};
use warpsmith_keys::{Fit, Lock, Sieve};

use super::Detector;
use crate::Error;
use crate::keyring::{self, Guesses, Shut};
use crate::pipeline::{Artifact, Claim, Context, Kind, Origin, Step, content_of};

pub(super) static DETECTOR: Detector = Detector::new(
    "encrypted",
    "Opens ZIP, 7z and RAR archives and PDF documents that need a password. One that stays locked is named, and is not searched.",
    |artifact| artifact.kind == Kind::Locked,
    run,
)
.replaying(replay)
.finishing(keyring::try_keys);

const STEP: &str = "unlock";
const NAMES: &str = "names";

/// A locked file, and the names of the members that have yet to be opened. Each may have a password of its own.
#[derive(Clone)]
struct Archive {
    file: Blob,
    locked: Vec<String>,
    carrier: u128,
}

fn run(file: &Artifact, context: &mut Context) -> Result<(), Error> {
    let blob = Blob::from(&file[..]);
    let locked = warpsmith_formats::open(&blob, &Options { budget: 0 })?.unwrap_or_default().locked;
    let mut archive = Archive { file: blob, locked, carrier: context.carrier(file) };
    // A lock tests one member, and the user's password may be another's.
    for password in keyring::given(context).iter().filter(|_| file.starts_with(b"PK")) {
        archive.open(&Fit { key: password.clone(), evidence: Lock::PROOF }, "ZIP", &file.origin, context)?;
    }
    archive.add_lock(&file.origin, context)
}

impl Archive {
    fn add_lock(self, origin: &Origin, context: &mut Context) -> Result<(), Error> {
        let Some(Locked { what, member, cipher, nanoseconds, zip_crypto, fits }) = Locked::of(&self.file, &self.locked)
        else {
            if !self.locked.is_empty() {
                context.leave_out(origin, "some of it is locked with a password, in a way that cannot be tested");
            }
            return Ok(());
        };
        member.iter().for_each(|name| context.notes::<Guesses>().add(name.as_bytes(), true));
        let bytes = self.file.len();
        let sieve = zip_crypto.map_or(Sieve::None { nanoseconds, bytes }, |member| Sieve::ZipCrypto(Arc::new(member)));
        let carrier = self.carrier.wrapping_add(XxHash3_128::oneshot(self.locked.join("/").as_bytes()));
        let lock = Lock::new(cipher, carrier, sieve, move |key| fits(key).then_some(Lock::PROOF));
        let mut shut = Shut::new(lock, origin, move |fit, origin, context| {
            let mut rest = self.clone();
            rest.open(fit, if member.is_some() { "ZIP" } else { cipher }, origin, context)?;
            if rest.locked == self.locked {
                return Err(Error::Damaged("the password fits, and opens nothing".into()));
            }
            rest.add_lock(origin, context)
        });
        (shut.sign, shut.bytes) = (Some(format!("{what} is locked with a password")), bytes);
        keyring::add(context, shut)
    }

    /// Reports the members that a key opens.
    fn open(&mut self, fit: &Fit, format: &str, origin: &Origin, context: &mut Context) -> Result<(), Error> {
        let contents = warpsmith_formats::unlock(&self.file, &fit.key, &context.options())?;
        context.note_flaws(origin, &contents.warnings, &contents.gaps);
        self.locked = contents.still_locked(&self.locked);
        let names = contents.members.iter().filter_map(|member| member.name.as_deref().map(str::as_bytes));
        let folders = contents.regions.iter().filter(|region| region.name == "folders").map(|region| &region.bytes[..]);
        if format != "ZIP" {
            let names = names.chain(folders).collect::<Vec<_>>().join(&b'\n');
            let origin = origin.derived(Step::keyed(STEP, NAMES, &fit.key), 1, "in the members' names");
            context.examine(Artifact::new(names, Kind::Region(Role::Text), Origin { is_deliberate: false, ..origin }));
        }
        // An empty member has no checksum to refuse a wrong password with.
        for (number, member) in (1..).zip(contents.members).filter(|(_, member)| member.size > 0) {
            member.name.iter().for_each(|name| context.notes::<Guesses>().add(name.as_bytes(), true));
            let inside = origin.derived(
                Step::keyed(STEP, &number.to_string(), &fit.key),
                1,
                &format!("in the locked {format} file"),
            );
            let bytes = whole(&member)?;
            let claim = Claim { password: Some(keyring::shown(&fit.key)), ..Claim::new(content_of(&bytes), fit.evidence) };
            context.report(bytes, &Origin { member: member.name.or(inside.member.clone()), ..inside }, claim);
        }
        Ok(())
    }
}

fn whole(member: &Member) -> Result<Vec<u8>, DecodeError> {
    Ok(member.unpack(u64::MAX).bytes.read()?.into_owned())
}

/// `unlock:N:PASSWORD` gives the Nth of the members that the password opens, and `unlock:names:PASSWORD` their names.
fn replay(step: &Step, file: &[u8]) -> Option<Result<Vec<u8>, Error>> {
    let (number, password) = (step.name == STEP).then(|| step.setting_and_password())?;
    let read = || {
        let contents = warpsmith_formats::unlock(&file.into(), &password, &Options::default())?;
        if number == NAMES {
            let names = contents.members.iter().filter_map(|member| member.name.as_deref().map(str::as_bytes));
            let folders = contents.regions.iter().filter(|region| region.name == "folders").map(|region| &region.bytes[..]);
            return Ok(names.chain(folders).collect::<Vec<_>>().join(&b'\n'));
        }
        let member = number.parse::<usize>().ok().and_then(|number| contents.members.get(number.checked_sub(1)?));
        Ok(whole(member.ok_or_else(|| step.refuse("opens no such member"))?)?)
    };
    Some(read())
}
