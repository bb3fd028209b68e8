//! Archives and documents under a password.

use std::sync::Arc;

use twox_hash::XxHash3_128;
use warpsmith_formats::{Blob, Contents, Options, PasswordTest};
use warpsmith_keys::{Fit, Lock, Sieve};

use super::Detector;
use crate::Error;
use crate::keyring::{self, Locked};
use crate::search::{Claim, Kind, Node, Origin, Proposals};
use crate::step::{Argument, Password, StepKind};
use crate::value::{Joint, Value};

pub(super) static DETECTOR: Detector = Detector::new(
    "encrypted",
    "Opens ZIP, 7z and RAR archives, and PDF, Office and OpenDocument files, that need a password. One that stays locked is named, and is not searched.",
    |node| node.kind == Kind::Locked,
    run,
)
.with_steps(&[&STEP]);

static STEP: StepKind<(Unlocked, Password)> = StepKind::new(
    "unlock:N:PASSWORD, unlock:names:PASSWORD",
    "the Nth of the members that a password opens, or their names",
    |(unlocked, Password(password)), value, _| {
        let contents = warpsmith_formats::unlock(&value.blob(), password, &Options::default())?;
        Ok(unlocked.of(&contents, u64::MAX).ok_or("opens no such member")?.0)
    },
);

/// The step to the member of this number among those that a password opens.
pub(crate) fn unlocking(number: usize, password: &[u8]) -> crate::step::Step {
    STEP.with((Unlocked::Member(number), Password(password.into())))
}

#[derive(Clone, Copy)]
enum Unlocked {
    Names,
    /// Counted from 1.
    Member(usize),
}

impl Unlocked {
    /// With why some of it is missing, if it is.
    fn of(self, contents: &Contents, budget: u64) -> Option<(Value, Option<warpsmith_formats::Gap>)> {
        let Self::Member(number) = self else {
            let names = contents.members.iter().filter_map(|member| member.name.as_deref().map(str::as_bytes));
            let folders =
                contents.regions.iter().filter(|region| region.name == "folders").map(|region| &region.bytes[..]);
            return Some((Joint::Lines.join(names.chain(folders)).into(), None));
        };
        let unpacked = contents.members.get(number.checked_sub(1)?)?.unpack(budget);
        Some((Value::Bytes(unpacked.bytes.load().ok()?), unpacked.gap))
    }
}

impl Argument for Unlocked {
    fn write(&self) -> String {
        if let Self::Member(number) = self { number.write() } else { "names".into() }
    }

    fn read(written: &str) -> Option<Self> {
        if written == "names" { Some(Self::Names) } else { usize::read(written).map(Self::Member) }
    }
}

/// A locked file, and the names of the members that have yet to be opened. Each may have a password of its own.
#[derive(Clone)]
struct Archive {
    file: Blob,
    locked: Vec<String>,
    carrier: u128,
}

fn run(node: &Node, out: &mut Proposals) -> Result<(), Error> {
    let Some(file) = node.file() else { return Ok(()) };
    let (locked, carrier) = (file.contents.locked.clone(), out.scene.fingerprint(node));
    let mut archive = Archive { file: file.bytes.clone(), locked, carrier };
    // A lock tests one member, and the user's password may be another's.
    for password in keyring::given(out)
        .iter()
        .filter(|_| file.bytes.head(2) == b"PK" && !file.contents.locked.contains(&String::new()))
    {
        archive.open(&Fit { key: password.clone(), evidence: Lock::PROOF }, "ZIP", &node.origin, out)?;
    }
    archive.add_lock(&node.origin, out);
    Ok(())
}

impl Archive {
    fn add_lock(self, origin: &Origin, out: &mut Proposals) {
        let Some(PasswordTest { what, member, cipher, nanoseconds, zip_crypto, fits }) =
            PasswordTest::of(&self.file, &self.locked)
        else {
            if !self.locked.is_empty() {
                out.leave_out(origin, "some of it is locked with a password, in a way that cannot be tested");
            }
            return;
        };
        member.iter().for_each(|name| out.guess(name.as_bytes(), true));
        let bytes = self.file.len();
        let sieve = zip_crypto.map_or(Sieve::None { nanoseconds, bytes }, |member| Sieve::ZipCrypto(Arc::new(member)));
        let carrier = self.carrier.wrapping_add(XxHash3_128::oneshot(self.locked.join("/").as_bytes()));
        let lock = Lock::new(cipher, carrier, sieve, move |key| fits(key).then_some(Lock::PROOF));
        let mut locked = Locked::new(lock, origin, move |fit, origin, out| {
            let mut rest = self.clone();
            rest.open(fit, if member.is_some() { "ZIP" } else { cipher }, origin, out)?;
            if rest.locked == self.locked {
                return Err(Error::Damaged("the password fits, and opens nothing".into()));
            }
            rest.add_lock(origin, out);
            Ok(())
        });
        (locked.sign, locked.bytes) = (Some(format!("{what} is locked with a password")), bytes);
        out.lock(locked);
    }

    /// Reports the members that a key opens.
    fn open(&mut self, fit: &Fit, format: &str, origin: &Origin, out: &mut Proposals) -> Result<(), Error> {
        let contents = warpsmith_formats::unlock(&self.file, &fit.key, &out.options())?;
        out.note_flaws(origin, &contents.warnings, &contents.gaps);
        self.locked = contents.still_locked(&self.locked);
        let mut budget = out.bytes_left;
        let mut take = |unlocked: Unlocked, place: &str, out: &mut Proposals| {
            let (value, gap) =
                unlocked.of(&contents, budget).ok_or(Error::Damaged("a member cannot be read".into()))?;
            budget = budget.saturating_sub(value.size() as u64);
            out.note_flaws(origin, &[], gap.as_slice());
            Ok::<_, Error>(Node::new(value, origin.derived(STEP.with((unlocked, Password(fit.key.clone()))), place)))
        };
        if format != "ZIP" {
            let names = take(Unlocked::Names, "in the members' names", out)?;
            out.examine(names.taken_for(Kind::TEXT).with_intent(origin.intent_of_part(false)));
        }
        // An empty member has no checksum to refuse a wrong password with.
        for (number, member) in (1..).zip(&contents.members).filter(|(_, member)| member.size > 0) {
            member.name.iter().for_each(|name| out.guess(name.as_bytes(), true));
            let mut inside = take(Unlocked::Member(number), &format!("in the locked {format} file"), out)?;
            inside.origin.member = member.name.clone().or(inside.origin.member);
            let claim = Claim { password: Some(keyring::shown(&fit.key)), ..Claim::of(&inside, fit.evidence) };
            out.report(inside, claim);
        }
        Ok(())
    }
}
