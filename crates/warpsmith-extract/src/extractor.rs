//! The engine's handle: what to look for, and where to sweep.

use std::fs::File;
use std::hash::RandomState;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use rayon::prelude::*;
use sha2::{Digest, Sha256};
use warpsmith_formats::{Blob, DecodeError};
use warpsmith_sweep::Planner;
use warpsmith_sweep::search::{Wanted, warm_up};

use crate::detectors::{self, Detector};
use crate::gpus::{Backend, Gpus};
use crate::keyring::Passes;
use crate::search::{self, Scene, Watcher};
use crate::step::Step;
use crate::{Error, Event, Keys, Pattern, Report, limits, together};

/// Searches files. One extractor serves many threads at once, which then overlap decoding, transfers and sweeps.
pub struct Extractor {
    pub(crate) wanted: Arc<Wanted>,
    pub(crate) detectors: Vec<&'static Detector>,
    /// Those that the user has asked for by name.
    pub(crate) named: Vec<&'static str>,
    pub(crate) nesting: usize,
    pub(crate) passes: Passes,
    /// For hashes, so that no file can be made to collide with another.
    pub(crate) salt: RandomState,
    pub(crate) gpus: Arc<Gpus>,
    pub(crate) planner: Planner,
    effort: Effort,
    hashes: bool,
    /// What the user has asked for with `--pattern`, `--only` and `--skip`, as a report lists it.
    choices: Vec<String>,
    timeout: Option<Duration>,
    /// How many tasks of one file run at once, if not its share of rayon's threads.
    pub(crate) threads: Option<usize>,
    pub(crate) stops_at_first_flag: bool,
    is_stopped: AtomicBool,
    /// Each search in progress holds a clone.
    searches: Arc<()>,
}

#[derive(Clone, Copy, PartialEq)]
enum Effort {
    Quick,
    Usual,
    Deep,
}

/// Roughly what one byte of a compressed photo comes to.
const SWEPT_BITS_A_BYTE: u64 = 3_000;

impl Extractor {
    /// An extractor that looks for files, text and flags.
    pub fn new(backend: Backend) -> Self {
        let (wanted, detectors) = (Wanted::new(None).into(), detectors::detectors().collect());
        Self {
            wanted,
            detectors,
            named: Vec::new(),
            nesting: limits::NESTING.into(),
            passes: Passes::default(),
            salt: RandomState::new(),
            gpus: Gpus::new(backend).into(),
            planner: Planner::default(),
            effort: Effort::Usual,
            hashes: true,
            choices: Vec::new(),
            timeout: None,
            threads: None,
            stops_at_first_flag: false,
            is_stopped: false.into(),
            searches: Arc::default(),
        }
    }

    /// Also looks for matches of `pattern`.
    #[must_use]
    pub fn with_pattern(mut self, pattern: Pattern) -> Self {
        self.choices.push(format!("--pattern {}", pattern.1));
        Self { wanted: Wanted::new(Some(pattern.0)).into(), ..self }
    }

    /// Also tries these passwords.
    #[must_use]
    pub fn with_keys(self, keys: Keys) -> Self {
        Self { passes: Passes::new(keys), ..self }
    }

    /// Follows files inside files to this many levels instead of 10,000.
    #[must_use]
    pub fn with_depth(self, nesting: u16) -> Self {
        Self { nesting: nesting.into(), ..self }
    }

    /// Runs only the [quick](Detector::is_quick) detectors, and sweeps only the common layouts: the low 1 to 4 bits or all 8,
    /// of each channel and of their usual orders, row by row.
    #[must_use]
    pub fn quick(mut self) -> Self {
        self.detectors.retain(|detector| detector.is_quick());
        Self { effort: Effort::Quick, ..self }
    }

    /// Does up to about 30 times the work: longer chains of ciphers, wider strides, a closer look for bar codes, and common
    /// passwords under the usual rules. [`Report::deep_tries_more`] says where that makes a difference.
    #[must_use]
    pub fn deep(self) -> Self {
        Self { effort: Effort::Deep, ..self }
    }

    /// Ends each file's search after about this long. Its report has what was found until then, and is not complete.
    #[must_use]
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// Ends each search when it has found a flag, or a match of the pattern. Such a report is not complete.
    #[must_use]
    pub fn until_first_flag(self) -> Self {
        Self { stops_at_first_flag: true, ..self }
    }

    /// Leaves [`Report::sha256`] out. Hashing a large disk image can take longer than searching it.
    #[must_use]
    pub fn without_hash(self) -> Self {
        Self { hashes: false, ..self }
    }

    /// Runs only the detectors with these names, and those that open files and guess passwords for them.
    ///
    /// # Errors
    /// If a name is not that of a detector.
    pub fn only(mut self, names: &[impl AsRef<str>]) -> Result<Self, Error> {
        self.named = detectors::named(names)?;
        self.choices.push(format!("--only {}", self.named.join(",")));
        let kept = [&self.named[..], &[detectors::OPEN, detectors::PASSWORDS]].concat();
        self.detectors.retain(|detector| kept.contains(&detector.name()));
        Ok(self)
    }

    /// Leaves out the detectors with these names.
    ///
    /// # Errors
    /// If a name is not that of a detector.
    pub fn skip(mut self, names: &[impl AsRef<str>]) -> Result<Self, Error> {
        let named = detectors::named(names)?;
        self.choices.extend((!named.is_empty()).then(|| format!("--skip {}", named.join(","))));
        self.detectors.retain(|detector| !named.contains(&detector.name()));
        Ok(self)
    }

    /// Searches a file, given whole. Its type is told by its content.
    ///
    /// # Errors
    /// If the file is empty, over a limit or unreadably damaged, or a GPU that was asked for is missing.
    pub fn extract(&self, file: &[u8]) -> Result<Report, Error> {
        self.extract_named("", file)
    }

    /// As [`extract`](Self::extract), with a hint if the extension of the file's `name` does not fit its content.
    ///
    /// # Errors
    /// As for [`extract`](Self::extract).
    pub fn extract_named(&self, name: &str, file: &[u8]) -> Result<Report, Error> {
        Error::check_size(file.len())?;
        self.search(name, (file.into(), None), None)
    }

    /// As [`extract_named`](Self::extract_named), and tells `watcher` of findings and progress as they come, from any thread.
    ///
    /// # Errors
    /// As for [`extract`](Self::extract).
    pub fn extract_watched(&self, name: &str, file: &[u8], watcher: impl Fn(Event) + Sync) -> Result<Report, Error> {
        Error::check_size(file.len())?;
        self.search(name, (file.into(), None), Some(&watcher))
    }

    /// As [`extract_watched`](Self::extract_watched), for a plain file on a disk and with the watcher left to choice. A
    /// large archive, capture or disk is read where it lies, so it takes little memory and may have up to 1 TiB.
    ///
    /// # Errors
    /// As for [`extract`](Self::extract), and if the file cannot be read.
    pub fn extract_file(
        &self,
        name: &str,
        file: File,
        watcher: Option<&(dyn Fn(Event) + Sync)>,
    ) -> Result<Report, Error> {
        self.search(name, (Blob::of_file(file).map_err(DecodeError::from)?, None), watcher)
    }

    /// As [`extract_file`](Self::extract_file), with the files beside it that belong to it: the other volumes of a split
    /// archive, and the logs of a capture's TLS keys.
    ///
    /// # Errors
    /// As for [`extract_file`](Self::extract_file).
    pub fn extract_path(&self, path: &Path, watcher: Option<&(dyn Fn(Event) + Sync)>) -> Result<Report, Error> {
        let (file, step) = together::of_path(path)?;
        let joined = step.map(|step| together::alone(path).map(|named| (step, named))).transpose()?;
        self.search(&path.file_name().unwrap_or_default().to_string_lossy(), (file, joined), watcher)
    }

    fn options(&self) -> Vec<String> {
        let plain = [
            self.is_quick().then(|| "--quick".into()),
            self.is_deep().then(|| "--deep".into()),
            self.stops_at_first_flag.then(|| "--first".into()),
            (self.nesting != limits::NESTING.into()).then(|| format!("--depth {}", self.nesting)),
            self.timeout.map(|timeout| format!("--timeout {}", timeout.as_secs_f64())),
        ];
        plain.into_iter().flatten().chain(self.choices.iter().chain(&self.passes.keys.options).cloned()).collect()
    }

    fn scene<'a>(&'a self, watcher: Option<Watcher<'a>>, is_preparing: bool) -> Scene<'a> {
        let deadline = self.timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        Scene { extractor: self, watcher, deadline, is_preparing }
    }

    /// If the file is several that were joined, it comes with the step that did so and with the one that the user named.
    fn search(
        &self,
        name: &str,
        (file, joined): (Blob, Option<(Step, Blob)>),
        watcher: Option<Watcher>,
    ) -> Result<Report, Error> {
        let started = Instant::now();
        Error::check_size_on_disk(file.len())?;
        let file = if file.len() > limits::IN_MEMORY { file } else { file.load().map_err(DecodeError::from)? };
        if !self.is_quick() {
            // A search that ends early does not wait for it.
            let wanted = self.wanted.clone();
            self.gpus.start_early(file.len() as u64 * SWEPT_BITS_A_BYTE, move |device| {
                _ = warm_up(&device.stream(), &wanted)
            });
        }
        let _counted = self.searches.clone();
        let (scene, (step, named)) = (self.scene(watcher, false), joined.unzip());
        let named = named.unwrap_or_else(|| file.clone());
        let (report, sha256) = thread::scope(|scope| {
            let hash = || sha256(&named, || !self.hashes || named.in_memory().is_none() && scene.is_stopped());
            let beside =
                (named.len() > 1 << 22).then(|| thread::Builder::new().spawn_scoped(scope, hash).ok()).flatten();
            (search::run(scene, name, file, step), beside.map_or_else(hash, |own| own.join().ok().flatten()))
        });
        self.gpus.check()?;
        let mut report = report?;
        (report.size, report.sha256, report.options) = (named.len() as u64, sha256, self.options());
        report.version = env!("CARGO_PKG_VERSION");
        report.deep_tries_more &= !self.is_quick();
        report.partial = self.is_quick() || self.detectors.len() < detectors::detectors().count();
        report.warnings.extend(self.gpus.take_warning());
        report.stats.total_ms = 1e3 * started.elapsed().as_secs_f64();
        Ok(report)
    }

    /// Tries the lists, masks and seeds of its [`Keys`] on many files in one pass, so that searching each of them later
    /// needs no pass of its own. `read` gives the name and the bytes of each of `count` files, or nothing to leave it out.
    /// It returns the numbers of the files for which a key was found. With a timeout it does nothing, since each file has
    /// its own time.
    ///
    /// # Errors
    /// If the GPU fails.
    pub fn prepare(
        &self,
        count: usize,
        read: impl Fn(usize) -> Option<(String, Vec<u8>)> + Sync,
    ) -> Result<Vec<usize>, Error> {
        let (mut owners, mut pending, mut found) = (Vec::new(), Vec::new(), Vec::new());
        let step = rayon::current_num_threads();
        for first in (0..count).step_by(step).filter(|_| self.passes.are_wanted() && self.timeout.is_none()) {
            let of_file = |number: usize| {
                let (name, file) = read(number).filter(|(_, file)| Error::check_size(file.len()).is_ok())?;
                Some((number, search::pending_locks(self.scene(None, true), &name, file.into()).ok()?))
            };
            for (number, own) in
                (first..count.min(first + step)).into_par_iter().filter_map(of_file).collect::<Vec<_>>()
            {
                owners.extend(std::iter::repeat_n(number, own.len()));
                pending.extend(own);
            }
            if first + step >= count
                || pending.iter().map(|own| own.lock.sieve.bytes()).sum::<usize>() > limits::PREPARED_BYTES
            {
                let has_key = self.passes.prepare(&std::mem::take(&mut pending), self.scene(None, true))?;
                found.extend(owners.drain(..).zip(has_key).filter_map(|(number, has_key)| has_key.then_some(number)));
            }
        }
        found.dedup();
        Ok(found)
    }

    /// Ends the long work of all searches, on any thread, and of later ones. They still open what they have found a key
    /// for, and their reports say that they are not complete.
    pub fn stop(&self) {
        self.is_stopped.store(true, Relaxed);
    }

    pub(crate) fn is_quick(&self) -> bool {
        self.effort == Effort::Quick
    }

    pub(crate) fn is_deep(&self) -> bool {
        self.effort == Effort::Deep
    }

    pub(crate) fn threads(&self) -> usize {
        let searches = (Arc::strong_count(&self.searches) - 1).max(1);
        self.threads.unwrap_or_else(|| rayon::current_num_threads().div_ceil(searches))
    }

    pub(crate) fn is_stopped(&self) -> bool {
        self.is_stopped.load(Relaxed)
    }

    pub(crate) fn runs(&self, name: &str) -> bool {
        self.detectors.iter().any(|detector| detector.name() == name)
    }

    pub(crate) fn guesses_passwords(&self) -> bool {
        self.runs(detectors::PASSWORDS)
    }
}

fn sha256(file: &Blob, is_stopped: impl Fn() -> bool) -> Option<String> {
    let (mut hash, mut reader, mut piece) = (Sha256::new(), file.reader(), vec![0; file.len().min(1 << 18)]);
    while let count @ 1.. = (!is_stopped()).then(|| reader.read(&mut piece))?.ok()? {
        hash.update(&piece[..count]);
    }
    Some(data_encoding::HEXLOWER.encode(&hash.finalize()))
}
