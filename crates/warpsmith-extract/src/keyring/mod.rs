//! Tries passwords on what detectors cannot open without one.
//!
//! Detectors [`add`] their locks as they meet them. When nothing else is left to do, the locks are tried together: with
//! the passwords that the user gave, with guesses, and then with lists, masks and seeds. Whatever opens is examined before
//! the next of these, since it may hold a further password.

mod guesses;
mod keys;
mod passes;

use std::ops::ControlFlow;
use std::rc::Rc;
use std::time::Duration;

use warpsmith_keys::{Fit, Host, Lock, Progress, Shard, Source, search};
use warpsmith_runtime::Stream;
use warpsmith_text::codes;
use warpsmith_text::language;

pub(crate) use self::guesses::Guesses;
pub use self::keys::{KeyProgress, Keys};
pub(crate) use self::passes::{Errand, Passes};
use crate::Error;
use crate::pipeline::{Claim, Context, Origin, Step, content_of};

/// A password that the user gave needs no more than a plausible header.
const LEAST_FOR_GIVEN: f64 = 2.0;
/// Where a payload is known to be there, the best key wins if it is better than chance at all.
const LEAST_WITH_SIGN: f64 = 6.0;
/// A header under a tool's default password is worth a hint with this much.
const LEAST_FOR_HINT: f64 = 9.0;

/// What one core may spend on guesses for a tool that leaves no sign, and on those for a payload that is known to be there.
const BLIND_BUDGET: Duration = Duration::from_millis(6);
const SIGNED_BUDGET: Duration = Duration::from_millis(1500);

/// Locks are tried early if they hold this much memory.
const MOST_HELD: usize = 256 << 20;

type Open = dyn Fn(&Fit, &Origin, &mut Context) -> Result<(), Error>;

/// Which keys a lock is tried with. Each includes those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Reach {
    /// Those that the user gave one by one.
    Given,
    /// The tool's default.
    Default,
    All,
}

/// A payload that may be there, under a password.
#[derive(Clone)]
pub(crate) struct Shut {
    pub lock: Lock,
    pub reach: Reach,
    pub default: Option<&'static [u8]>,
    /// What is known of a payload that is plainly there.
    pub sign: Option<String>,
    /// Whether the sign leaves no doubt. An encoder that a tool uses, or blanks at line ends, may hide nothing.
    pub is_certain: bool,
    /// The memory that `open` holds.
    pub bytes: usize,
    /// For steghide, the same with a seed as the key.
    pub by_seed: Option<(Lock, Rc<Open>)>,
    origin: Origin,
    open: Rc<Open>,
    stage: Stage,
    is_named: bool,
    opened_with: Vec<Vec<u8>>,
    /// The best key so far that is not sure, and whether it is a seed.
    likeliest: Option<(Fit, bool)>,
}

/// What a lock is to be tried with next.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Given,
    Guesses,
    Lists,
    /// Only words that have yet to turn up.
    Late,
}

impl Shut {
    /// `open` reports the payload under a key that the lock has confirmed.
    pub fn new(
        lock: Lock,
        origin: &Origin,
        open: impl Fn(&Fit, &Origin, &mut Context) -> Result<(), Error> + 'static,
    ) -> Self {
        Self {
            lock,
            reach: Reach::All,
            default: None,
            sign: None,
            is_certain: true,
            bytes: 0,
            by_seed: None,
            origin: origin.clone(),
            open: Rc::new(open),
            stage: Stage::Given,
            is_named: false,
            opened_with: Vec::new(),
            likeliest: None,
        }
    }
}

#[derive(Default)]
struct Keyring {
    shut: Vec<Shut>,
    /// How many locks with a sign the file has had. They share one budget.
    signed: u32,
}

pub(crate) fn add(context: &mut Context, mut shut: Shut) -> Result<(), Error> {
    shut.is_named = context.is_named();
    shut.reach = if shut.is_named { Reach::All } else { shut.reach };
    if shut.sign.is_some() {
        shut.lock.least_evidence = LEAST_WITH_SIGN;
    }
    let keyring = context.notes::<Keyring>();
    keyring.signed += u32::from(shut.sign.is_some());
    keyring.shut.push(shut);
    if keyring.shut.iter().map(|shut| shut.bytes + shut.lock.sieve.bytes()).sum::<usize>() > MOST_HELD {
        let mut round = Round::take(context);
        round.try_given().and_then(|()| round.try_guesses()).and_then(|()| round.try_lists())?;
    }
    Ok(())
}

/// The passwords that the user gave one by one.
pub(crate) fn given<'a>(context: &Context<'a, '_>) -> &'a [Vec<u8>] {
    &context.extractor.passes.keys.passwords
}

/// Whether a lock with this reach would be tried at all, and so is worth making.
pub(crate) fn would_try(context: &Context, reach: Reach) -> bool {
    reach > Reach::Given || context.is_named() || !given(context).is_empty()
}

/// The finishing of every detector that adds locks.
pub(crate) fn try_keys(context: &mut Context) -> Result<(), Error> {
    let mut round = Round::take(context);
    let outcome = [Round::try_given, Round::try_guesses, Round::try_lists]
        .into_iter()
        .try_for_each(|step| if round.context.has_new() || round.shut.is_empty() { Ok(()) } else { step(&mut round) });
    let Round { shut, context } = round;
    // A lock that a key has just brought to light is tried before the search is taken to be over.
    if !context.has_new() && !context.notes::<Keyring>().shut.is_empty() && outcome.is_ok() {
        context.notes::<Keyring>().shut.extend(shut);
        return try_keys(context);
    }
    context.notes::<Keyring>().shut.extend(shut);
    outcome
}

/// The locks that are still shut, taken out of the context's notes.
struct Round<'c, 'a, 'f> {
    shut: Vec<Shut>,
    context: &'c mut Context<'a, 'f>,
}

impl<'c, 'a, 'f> Round<'c, 'a, 'f> {
    fn take(context: &'c mut Context<'a, 'f>) -> Self {
        Self { shut: std::mem::take(&mut context.notes::<Keyring>().shut), context }
    }

    /// The indices of the locks at a stage, which move on to the `next`.
    fn advance(&mut self, stage: Stage, next: Stage) -> Vec<usize> {
        self.shut.retain(|shut| shut.lock.payloads > 0);
        let due: Vec<_> = (0..self.shut.len()).filter(|&index| self.shut[index].stage == stage).collect();
        due.iter().for_each(|&index| self.shut[index].stage = next);
        due
    }

    /// Opens a lock with a sure key at once, and keeps any other until nothing better can come.
    fn offer(&mut self, index: usize, fit: Fit, is_seed: bool) {
        let shut = &mut self.shut[index];
        if shut.opened_with.contains(&fit.key) {
        } else if fit.is_sure() {
            self.open(index, &fit, is_seed);
        } else if shut.likeliest.as_ref().is_none_or(|(best, _)| !is_seed && best.evidence < fit.evidence) {
            shut.likeliest = Some((fit, is_seed));
        }
    }

    fn open(&mut self, index: usize, fit: &Fit, is_seed: bool) {
        let shut = &mut self.shut[index];
        let Some(payloads) = shut.lock.payloads.checked_sub(1) else { return };
        shut.opened_with.push(fit.key.clone());
        let (open, carrier) =
            (shut.by_seed.as_ref().filter(|_| is_seed).map_or(&shut.open, |own| &own.1), shut.lock.carrier);
        if let Some(sign) = shut.sign.take() {
            self.context.report.hints.retain(|hint| hint.steps != shut.origin.steps || !hint.text.contains(&sign));
        }
        if let Err(error) = open(fit, &shut.origin, self.context) {
            self.context.leave_out(&shut.origin, &format!("{}'s payload is refused: {error}", shut.lock.tool));
        }
        self.shut.iter_mut().filter(|other| other.lock.carrier == carrier).for_each(|other| other.lock.payloads = 0);
        self.shut[index].lock.payloads = payloads;
    }

    fn try_given(&mut self) -> Result<(), Error> {
        let mut due = self.advance(Stage::Given, Stage::Guesses);
        due.sort_by_key(|&index| self.shut[index].lock.sieve.nanoseconds());
        for index in due {
            let Shut { lock, default, reach, origin, .. } = self.shut[index].clone();
            let given = given(self.context).iter().map(|key| (&key[..], LEAST_FOR_GIVEN));
            for (key, least) in
                given.chain(default.filter(|_| reach >= Reach::Default).map(|key| (key, lock.least_evidence)))
            {
                let evidence =
                    (self.shut[index].lock.payloads > 0).then(|| (lock.confirm)(key)).flatten().unwrap_or(0.0);
                if evidence >= least {
                    self.offer(index, Fit { key: key.to_vec(), evidence }, false);
                } else if evidence >= LEAST_FOR_HINT && !key.is_empty() {
                    let text = format!(
                        "{} may have hidden data of no known kind; --password '{}' returns it",
                        lock.tool,
                        shown(key)
                    );
                    self.context.hint(&origin, &text);
                }
            }
        }
        Ok(())
    }

    fn try_guesses(&mut self) -> Result<(), Error> {
        let fresh = self.advance(Stage::Guesses, Stage::Lists);
        let older: Vec<_> = (0..self.shut.len()).filter(|index| fresh.binary_search(index).is_err()).collect();
        let late = self.context.notes::<Guesses>().take_new(!older.is_empty());
        if !self.context.extractor.guesses_passwords() {
            return Ok(());
        }
        let signed = SIGNED_BUDGET / self.context.notes::<Keyring>().signed.max(1);
        for (has_sign, budget, digits) in [(true, signed, 6), (false, BLIND_BUDGET, 4)] {
            for (due, is_fresh) in [(&fresh, true), (&older, false)] {
                let is_due =
                    |shut: &Shut| shut.reach == Reach::All && shut.sign.is_some() == has_sign && shut.lock.payloads > 0;
                let due: Vec<_> = due.iter().copied().filter(|&index| is_due(&self.shut[index])).collect();
                if due.is_empty() {
                    continue;
                }
                let sources: Vec<Source> =
                    if is_fresh { self.context.notes::<Guesses>().all(digits) } else { late.clone() };
                let locks: Vec<_> = due.iter().map(|&index| &self.shut[index].lock).collect();
                let fits = search(&locks, &sources, Shard::WHOLE, &Guessing { budget, has_sign })?.fits;
                due.into_iter()
                    .zip(fits)
                    .for_each(|(index, fits)| fits.into_iter().for_each(|fit| self.offer(index, fit, false)));
            }
        }
        Ok(())
    }

    fn try_lists(&mut self) -> Result<(), Error> {
        let (due, extractor) = (self.advance(Stage::Lists, Stage::Late), self.context.extractor);
        let (keys, mut owners, mut errands) = (&extractor.passes.keys, Vec::new(), Vec::new());
        for &index in due.iter().filter(|&&index| self.shut[index].reach == Reach::All) {
            let Shut { lock, by_seed, is_named, sign, opened_with, .. } = &self.shut[index];
            // A list may hold the key that has been found already.
            let lock = Lock { payloads: lock.payloads + opened_with.len(), ..lock.clone() };
            let by_seed = by_seed.as_ref().filter(|_| keys.has_seeds).map(|(lock, _)| (lock.clone(), true));
            for (lock, is_for_seeds) in (!keys.sources.is_empty()).then_some((lock, false)).into_iter().chain(by_seed) {
                owners.push(index);
                errands.push(Errand { lock, is_for_seeds, is_long_shot: !is_named && sign.is_none() });
            }
        }
        if let Some(gathered) = &mut self.context.errands {
            gathered.extend(errands);
            return Ok(());
        }
        let verdicts = extractor.passes.run(&errands, extractor)?;
        for ((&index, errand), verdict) in owners.iter().zip(&errands).zip(&verdicts) {
            verdict.fits.iter().for_each(|fit| self.offer(index, fit.clone(), errand.is_for_seeds));
            self.context.report.stats.backend =
                if verdict.used_gpu { "cuda" } else { self.context.report.stats.backend };
        }
        self.settle(due);
        for (index, verdict) in
            owners.into_iter().zip(verdicts).filter(|(index, _)| self.shut[*index].lock.payloads > 0)
        {
            self.context.report.complete &= !verdict.is_incomplete;
            verdict.warnings.iter().for_each(|warning| self.context.warn(&self.shut[index].origin, warning));
        }
        Ok(())
    }

    /// All keys have been tried, so the likeliest is taken, or else the user is told what to try.
    fn settle(&mut self, mut due: Vec<usize>) {
        let evidence = |index: usize| self.shut[index].likeliest.as_ref().map_or(0.0, |(fit, _)| fit.evidence);
        due.sort_by(|&one, &other| evidence(other).total_cmp(&evidence(one)));
        for index in due {
            if let Some((fit, is_seed)) = self.shut[index].likeliest.take() {
                self.open(index, &fit, is_seed);
            }
            if let Shut { sign: Some(sign), origin, lock: Lock { payloads: 1.., .. }, .. } = &self.shut[index] {
                self.context.hint(origin, &format!("{sign}; {}", advice(self.context)));
            }
        }
    }
}

/// What to try next on a payload that stays locked.
pub(crate) fn advice(context: &Context) -> &'static str {
    match context.extractor.passes.keys.sources.is_empty() {
        true => "try --password, --wordlist or --mask",
        false => "none of the passwords opens it, so try another --wordlist or --mask",
    }
}

/// Guesses are limited by what they should cost, and not by the clock, so that every machine tries the same.
struct Guessing {
    budget: Duration,
    has_sign: bool,
}

impl Host for Guessing {
    fn streams(&self, _: Duration) -> Vec<Stream> {
        Vec::new()
    }

    fn most_keys(&self, lock: &Lock) -> u64 {
        /// However slow its keys, a payload that is known to be there gets the nearest guesses.
        const FEWEST: u64 = 8;
        (self.budget.as_nanos() as u64 / lock.sieve.nanoseconds()).max(if self.has_sign { FEWEST } else { 0 })
    }

    /// Only a file that has been made to be slow gets here.
    fn progress(&self, progress: &Progress) -> ControlFlow<()> {
        if progress.elapsed > 10 * SIGNED_BUDGET { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }
}

/// A password as text, or as hashcat writes one that is not.
pub(crate) fn shown(password: &[u8]) -> String {
    str::from_utf8(password)
        .map_or_else(|_| format!("$HEX[{}]", data_encoding::HEXLOWER.encode(password)), str::to_owned)
}

/// The evidence, in bits, that some bytes are a payload and not what a wrong key gives.
pub(crate) fn meaning(bytes: &[u8]) -> f64 {
    let as_file = warpsmith_formats::identify(bytes).map_or(0.0, |(_, parsed)| parsed.evidence);
    let as_text = language::legibility(bytes);
    let as_code =
        (as_text > 0.0).then(|| codes::find(&bytes[..bytes.len().min(1 << 12)]).first().map(|code| code.evidence));
    as_file.max(as_text + as_code.flatten().unwrap_or(0.0))
}

/// Whether the first few dozen bytes of a payload make it worth reading the rest.
pub(crate) fn is_promising(start: &[u8]) -> bool {
    warpsmith_formats::may_begin_file(start) || language::legibility(start) > 4.0
}

/// A flat or striped area spells the same few letters over and over.
pub(crate) fn varies(bytes: &[u8]) -> bool {
    let start = &bytes[..bytes.len().min(64)];
    3 * (0..start.len()).filter(|&at| !start[..at].contains(&start[at])).count() >= start.len().min(24)
}

/// What a tool hid.
pub(crate) struct Payload<'a> {
    pub tool: &'static str,
    pub step: Step<'a>,
    pub password: Option<&'a [u8]>,
    /// Where it lay, and whatever else the tool says of it.
    pub place: String,
    pub bytes: Vec<u8>,
    pub evidence: f64,
}

impl Payload<'_> {
    pub fn report(self, origin: &Origin, context: &mut Context) {
        let part = origin.part.clone().or_else(|| Some(crate::layout::FILE.to_owned()));
        let origin = Origin { part, ..origin.derived(self.step, 1, &self.place) };
        let claim = Claim::new(content_of(&self.bytes), self.evidence);
        context.report(
            self.bytes,
            &origin,
            Claim { tool: Some(self.tool), password: self.password.map(shown), ..claim },
        );
    }

    /// For a tool that states a length, which may be forged.
    pub fn report_stated(self, stated: usize, origin: &Origin, context: &mut Context) {
        if self.bytes.len() < stated {
            let (tool, held) = (self.tool, self.bytes.len());
            context.leave_out(
                origin,
                &format!("{tool}'s header states {stated} bytes, which the carrier does not hold; {held} are read"),
            );
        }
        if !self.bytes.is_empty() {
            self.report(origin, context);
        }
    }
}

/// The end of a place, for a name that a tool has stored.
pub(crate) fn named(name: &[u8]) -> String {
    if name.is_empty() {
        String::new()
    } else {
        format!(", named {:?}", crate::pipeline::shortened(&String::from_utf8_lossy(name)))
    }
}

/// Names the payloads that are plainly there and have stayed locked.
pub(crate) fn name_locked(context: &mut Context) {
    for shut in std::mem::take(&mut context.notes::<Keyring>().shut) {
        if let Some(sign) = shut.sign.filter(|_| shut.lock.payloads > 0 && shut.is_certain) {
            context.leave_out(&shut.origin, &format!("{sign}, so it is not searched"));
        }
    }
}
