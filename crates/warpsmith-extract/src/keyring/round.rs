//! One round of keys on the locks that a search has met.

use std::ops::ControlFlow;
use std::path::Path;
use std::time::Duration;

use warpsmith_keys::{Fit, Host, Lock, Progress, Shard, Source, search};
use warpsmith_runtime::Stream;

use super::{Locked, Odds, PendingLock, Reach, Stage, advice, shown};
use crate::judge::Case;
use crate::search::{Origin, Scene, Search};
use crate::{Error, Stats, detectors};

/// What one core may spend on guesses for a tool that leaves no sign, for a file that it may have written, and for a
/// payload that is known to be there. The second of a pair is for a deep search.
const BLIND_BUDGET: [Duration; 2] = [Duration::from_millis(6), Duration::from_millis(900)];
const FITTING_BUDGET: Duration = Duration::from_millis(60);
const SIGNED_BUDGET: [Duration; 2] = [Duration::from_millis(1500), Duration::from_secs(45)];
/// So many locks without a sign get all of their budget, and more share as much.
const MOST_BLIND: u32 = 64;

/// Where Kali and its like keep the best-known list.
const ROCKYOU: [&str; 2] = ["/usr/share/wordlists/rockyou.txt", "/usr/share/wordlists/rockyou.txt.gz"];

/// Tries the locks until one opens or all keys have been tried.
pub(crate) fn try_keys(search: &mut Search) -> Result<(), Error> {
    loop {
        let mut round = Round::take(search);
        for step in [Round::try_given, Round::try_guesses, Round::try_lists] {
            if round.search.is_idle() && !round.locks.is_empty() {
                step(&mut round)?;
            }
        }
        let Round { mut locks, .. } = round;
        // A lock that a key has just brought to light is tried before the search is taken to be over.
        let has_new = !search.keyring.locks.is_empty();
        locks.retain(|locked| locked.lock.payloads > 0);
        search.keyring.held += locks.iter().map(Locked::size).sum::<usize>();
        search.keyring.locks.extend(locks);
        if !has_new || !search.is_idle() {
            return Ok(());
        }
    }
}

/// Tries the locks early, and gives up those with no sign, if they hold much memory.
pub(crate) fn try_keys_if_full(search: &mut Search) -> Result<(), Error> {
    // A pass over a list costs the same for one lock as for many.
    let most = if search.scene.extractor.passes.are_wanted() { 256 << 20 } else { 32 << 20 };
    let of_blind = search.keyring.locks.iter().filter(|locked| locked.sign.is_none()).map(Locked::size);
    // The locks of one large picture wait for all that the picture may tell.
    if search.keyring.held <= most || search.keyring.locks.len() <= 8 || of_blind.sum::<usize>() <= most {
        return Ok(());
    }
    let mut round = Round::take(search);
    round.try_given().and_then(|()| round.try_guesses()).and_then(|()| round.try_lists())?;
    let signed: Vec<_> = round.locks.into_iter().filter(|locked| locked.sign.is_some()).collect();
    search.keyring.locks.extend(signed);
    Ok(())
}

/// Names the payloads that are plainly there and have stayed locked.
pub(crate) fn name_locked(search: &mut Search) -> Result<(), Error> {
    for Locked { sign, lock, is_certain, detector, origin, .. } in std::mem::take(&mut search.keyring.locks) {
        if let Some(sign) = sign.filter(|_| lock.payloads > 0 && is_certain) {
            search.act(detector, |out| out.leave_out(&origin, format!("{sign}, so it is not searched")))?;
        }
    }
    Ok(())
}

/// The locks, taken out of the search's keyring.
struct Round<'s, 'a> {
    locks: Vec<Locked>,
    search: &'s mut Search<'a>,
}

impl<'s, 'a> Round<'s, 'a> {
    fn take(search: &'s mut Search<'a>) -> Self {
        search.keyring.held = 0;
        Self { locks: std::mem::take(&mut search.keyring.locks), search }
    }

    /// The indices of the locks at a stage, which move on to the `next`.
    fn advance(&mut self, stage: Stage, next: Stage) -> Vec<usize> {
        self.locks.retain(|locked| locked.lock.payloads > 0);
        let due: Vec<_> = (0..self.locks.len()).filter(|&index| self.locks[index].stage == stage).collect();
        due.iter().for_each(|&index| self.locks[index].stage = next);
        due
    }

    /// Opens a lock with a sure key at once, and keeps any other until nothing better can come.
    fn offer(&mut self, index: usize, fit: Fit, is_seed: bool) -> Result<(), Error> {
        let locked = &mut self.locks[index];
        if locked.opened_with.contains(&fit.key) {
            return Ok(());
        }
        if fit.is_sure() {
            return self.open(index, &fit, is_seed);
        }
        if locked.likeliest.as_ref().is_none_or(|(best, _)| !is_seed && best.evidence < fit.evidence) {
            locked.likeliest = Some((fit, is_seed));
        }
        Ok(())
    }

    fn open(&mut self, index: usize, fit: &Fit, is_seed: bool) -> Result<(), Error> {
        let locked = &mut self.locks[index];
        let Some(payloads) = locked.lock.payloads.checked_sub(1) else { return Ok(()) };
        locked.opened_with.push(fit.key.clone());
        if let Some(sign) = locked.sign.take() {
            self.search.withdraw_hint(&locked.origin, &sign);
        }
        let open = locked.by_seed.as_ref().filter(|_| is_seed).map_or(&locked.open, |own| &own.1);
        self.search.act(locked.detector, |out| {
            // People use one password for several things.
            out.guess(if is_seed { &[] } else { &fit.key }, true);
            if let Err(error) = open(fit, &locked.origin, out) {
                out.leave_out(&locked.origin, format!("{}'s payload is refused: {error}", locked.lock.tool));
            }
        })?;
        let carrier = locked.lock.carrier;
        self.locks.iter_mut().filter(|other| other.lock.carrier == carrier).for_each(|other| other.lock.payloads = 0);
        self.locks[index].lock.payloads = payloads;
        Ok(())
    }

    fn try_given(&mut self) -> Result<(), Error> {
        let mut due = self.advance(Stage::Given, Stage::Guesses);
        due.sort_by_key(|&index| self.locks[index].lock.sieve.nanoseconds());
        let given = &self.search.scene.extractor.passes.keys.passwords;
        for index in due {
            let Locked { lock, default, reach, origin, detector, .. } = self.locks[index].clone();
            let default = default.filter(|_| reach >= Reach::Default).map(|key| (key, lock.least_evidence));
            for (key, least) in given.iter().map(|key| (&key[..], Case::GivenPassword.margin())).chain(default) {
                let is_locked = self.locks[index].lock.payloads > 0;
                let evidence = is_locked.then(|| (lock.confirm)(key)).flatten().unwrap_or(0.0);
                if evidence >= least {
                    self.offer(index, Fit { key: key.to_vec(), evidence }, false)?;
                } else if Case::HintAtDefault.holds(evidence, &origin) && !key.is_empty() {
                    let (tool, key) = (lock.tool, shown(key));
                    let text = format!("{tool} may have hidden data of no known kind; --password '{key}' returns it");
                    self.search.act(detector, |out| out.hint(&origin, text))?;
                }
            }
        }
        Ok(())
    }

    fn try_guesses(&mut self) -> Result<(), Error> {
        let fresh = self.advance(Stage::Guesses, Stage::Lists);
        let older: Vec<_> = (0..self.locks.len()).filter(|index| fresh.binary_search(index).is_err()).collect();
        let (scene, keyring) = (self.search.scene, &mut self.search.keyring);
        let late = keyring.guesses.take_new(!older.is_empty());
        if !scene.extractor.guesses_passwords() {
            return Ok(());
        }
        let depth = usize::from(scene.extractor.is_deep());
        let [blind, fitting, signed] = keyring.counts;
        let signed = SIGNED_BUDGET[depth] / signed.max(1);
        let blind = BLIND_BUDGET[depth] * MOST_BLIND / (blind + fitting).max(MOST_BLIND);
        let fitting = blind.max(FITTING_BUDGET / fitting.max(1));
        for (odds, budget) in [(Odds::Signed, signed), (Odds::Fitting, fitting), (Odds::Blind, blind)] {
            let has_sign = odds == Odds::Signed;
            for (due, is_fresh) in [(&fresh, true), (&older, false)] {
                let is_due = |own: &Locked| own.reach == Reach::All && own.odds() == odds && own.lock.payloads > 0;
                let due: Vec<_> = due.iter().copied().filter(|&index| is_due(&self.locks[index])).collect();
                if due.is_empty() {
                    continue;
                }
                let sources = if is_fresh { self.guesses(odds)? } else { late.clone() };
                let locks: Vec<_> = due.iter().map(|&index| &self.locks[index].lock).collect();
                let fits = search(&locks, &sources, Shard::WHOLE, &Guessing { scene, budget, has_sign })?.fits;
                for (index, fits) in due.into_iter().zip(fits) {
                    fits.into_iter().try_for_each(|fit| self.offer(index, fit, false))?;
                }
            }
        }
        Ok(())
    }

    /// All that is tried unasked on a lock that is new.
    fn guesses(&mut self, odds: Odds) -> Result<Vec<Source>, Error> {
        let (mut is_deep, mut rockyou) = (false, None);
        self.search.act(detectors::PASSWORDS, |out| {
            is_deep = out.goes_deep();
            rockyou = ROCKYOU.map(Path::new).into_iter().find(|path| is_deep && path.is_file());
            rockyou.inspect(|path| out.hint(&Origin::default(), format!("--deep guesses from {} too", path.display())));
        })?;
        let rules = self.search.scene.extractor.passes.keys.rules.as_ref();
        Ok(self.search.keyring.guesses.all(odds, is_deep, rules, rockyou))
    }

    fn try_lists(&mut self) -> Result<(), Error> {
        let (due, scene) = (self.advance(Stage::Lists, Stage::Late), self.search.scene);
        let (keys, mut owners, mut pending) = (&scene.extractor.passes.keys, Vec::new(), Vec::new());
        for &index in due.iter().filter(|&&index| self.locks[index].reach == Reach::All) {
            let Locked { lock, by_seed, is_named, sign, opened_with, .. } = &self.locks[index];
            // A list may hold the key that has been found already.
            let lock = Lock { payloads: lock.payloads + opened_with.len(), ..lock.clone() };
            let by_seed = by_seed.as_ref().filter(|_| keys.has_seeds).map(|(lock, _)| (lock.clone(), true));
            for (lock, is_for_seeds) in (!keys.sources.is_empty()).then_some((lock, false)).into_iter().chain(by_seed) {
                owners.push(index);
                pending.push(PendingLock { lock, is_for_seeds, is_long_shot: !is_named && sign.is_none() });
            }
        }
        if scene.is_preparing {
            self.search.keyring.pending.extend(pending);
            return Ok(());
        }
        let verdicts = scene.extractor.passes.run(&pending, scene)?;
        for ((&index, own), verdict) in owners.iter().zip(&pending).zip(&verdicts) {
            verdict.fits.iter().try_for_each(|fit| self.offer(index, fit.clone(), own.is_for_seeds))?;
        }
        self.settle(due)?;
        for (index, verdict) in owners.into_iter().zip(verdicts) {
            let Locked { lock, origin, detector, .. } = &self.locks[index];
            self.search.act(detector, |out| {
                out.count(Stats { backend: if verdict.used_gpu { "cuda" } else { "cpu" }, ..Stats::default() });
                for warning in verdict.warnings.iter().filter(|_| lock.payloads > 0) {
                    if verdict.is_incomplete { out.leave_out(origin, warning) } else { out.warn(origin, warning) }
                }
            })?;
        }
        Ok(())
    }

    /// All keys have been tried, so the likeliest is taken, or else the user is told what to try.
    fn settle(&mut self, mut due: Vec<usize>) -> Result<(), Error> {
        let evidence = |index: usize| self.locks[index].likeliest.as_ref().map_or(0.0, |(fit, _)| fit.evidence);
        due.sort_by(|&one, &other| evidence(other).total_cmp(&evidence(one)));
        for index in due {
            if let Some((fit, is_seed)) = self.locks[index].likeliest.take() {
                self.open(index, &fit, is_seed)?;
            }
            if let Locked { sign: Some(sign), origin, detector, lock: Lock { payloads: 1.., .. }, .. } =
                &self.locks[index]
            {
                self.search.act(detector, |out| out.hint(origin, format!("{sign}; {}", advice(out))))?;
            }
        }
        Ok(())
    }
}

/// Guesses are limited by what they should cost, and not by the clock, so that every machine tries the same.
struct Guessing<'a> {
    scene: Scene<'a>,
    budget: Duration,
    has_sign: bool,
}

impl Host for Guessing<'_> {
    fn streams(&self, on_cpu: Duration) -> Vec<Stream> {
        if self.scene.extractor.is_deep() { self.scene.extractor.gpus.for_keys(on_cpu) } else { Vec::new() }
    }

    fn falls_back(&self, error: &warpsmith_runtime::Error) -> bool {
        self.scene.extractor.gpus.falls_back(None, error)
    }

    fn most_keys(&self, lock: &Lock) -> u64 {
        /// However slow its keys, a payload that is known to be there gets the nearest guesses.
        const FEWEST: u64 = 8;
        (self.budget.as_nanos() as u64 / lock.sieve.nanoseconds()).max(if self.has_sign { FEWEST } else { 0 })
    }

    fn limits_lists(&self) -> bool {
        true
    }

    fn progress(&self, progress: &Progress) -> ControlFlow<()> {
        // Only a file that has been made to be slow takes so long.
        let is_stuck = progress.elapsed > 10 * SIGNED_BUDGET[usize::from(self.scene.extractor.is_deep())];
        let is_stopped = self.scene.is_out_of_time() || self.scene.extractor.is_deep() && self.scene.is_stopped();
        if is_stuck || is_stopped { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }
}
