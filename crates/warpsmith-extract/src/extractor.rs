//! The engine's handle: what to look for, and where to sweep.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::Instant;

use warpsmith_runtime::{Device, Stream};
use warpsmith_sweep::search::Wanted;

use crate::detectors::{self, Detector};
use crate::{Error, Pattern, Report, limits, pipeline};

/// Where the sweep runs. The findings are the same everywhere.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub enum Backend {
    /// On the CPU until there is enough work to repay starting a GPU, if there is one.
    #[default]
    Auto,
    /// On the CPU's threads and vector units.
    Cpu,
    /// On the best GPU; it is an error if there is none.
    Cuda,
    /// On this device, which may be the emulator.
    Device(Device),
}

/// Searches files. One extractor serves many threads at once, which then overlap decoding, transfers and sweeps.
pub struct Extractor {
    backend: Backend,
    pub(crate) wanted: Wanted,
    pub(crate) detectors: Vec<&'static Detector>,
    pub(crate) nesting: usize,
    gpu: OnceLock<warpsmith_runtime::Result<Device>>,
    next_stream: AtomicUsize,
    /// Offsets of all the sweeps so far.
    work: AtomicU64,
}

/// What one CPU thread sweeps while the driver starts, which takes about half a second.
const OFFSETS_WORTH_STARTING: u64 = 15_000_000_000;

/// A smaller sweep is over on the CPU before a GPU's launches and transfers are.
const OFFSETS_WORTH_SENDING: u64 = 20_000_000;

/// Roughly what one byte of a compressed photo comes to.
const OFFSETS_A_BYTE: u64 = 30_000;

impl Extractor {
    /// An extractor that looks for files, text and flags.
    pub fn new(backend: Backend) -> Self {
        let (wanted, detectors) = (Wanted::new(None), detectors::detectors().collect());
        Self {
            backend,
            wanted,
            detectors,
            nesting: limits::NESTING,
            gpu: OnceLock::new(),
            next_stream: 0.into(),
            work: 0.into(),
        }
    }

    /// Also looks for matches of `pattern`.
    #[must_use]
    pub fn with_pattern(self, pattern: Pattern) -> Self {
        Self { wanted: Wanted::new(Some(pattern.0)), ..self }
    }

    /// Follows files inside files to this many levels instead of 32.
    #[must_use]
    pub fn with_depth(self, nesting: u16) -> Self {
        Self { nesting: nesting.into(), ..self }
    }

    /// Runs only the detectors with these names, and the one that opens files for them.
    ///
    /// # Errors
    /// If a name is not that of a detector.
    pub fn only(mut self, names: &[impl AsRef<str>]) -> Result<Self, Error> {
        let named = detectors::named(names)?;
        self.detectors.retain(|detector| named.contains(&detector.name()) || detector.name() == detectors::OPEN);
        Ok(self)
    }

    /// Leaves out the detectors with these names.
    ///
    /// # Errors
    /// If a name is not that of a detector.
    pub fn skip(mut self, names: &[impl AsRef<str>]) -> Result<Self, Error> {
        let named = detectors::named(names)?;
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
        let started = Instant::now();
        Error::check_size(file)?;
        let will_start_gpu = self.gpu.get().is_none() && self.is_worth_starting(file.len() as u64 * OFFSETS_A_BYTE);
        let report = thread::scope(|scope| {
            if will_start_gpu {
                scope.spawn(|| self.gpu());
            }
            pipeline::run(self, name, file)
        });
        if matches!(self.backend, Backend::Cuda) {
            self.gpu().as_ref().map_err(Clone::clone)?;
        }
        let mut report = report?;
        report.stats.total_ms = 1e3 * started.elapsed().as_secs_f64();
        Ok(report)
    }

    fn gpu(&self) -> &warpsmith_runtime::Result<Device> {
        self.gpu.get_or_init(|| {
            if let Backend::Device(device) = &self.backend { Ok(device.clone()) } else { Device::best() }
        })
    }

    fn is_worth_starting(&self, offsets: u64) -> bool {
        match self.backend {
            Backend::Auto => {
                self.work.load(Relaxed) + offsets >= OFFSETS_WORTH_STARTING * rayon::current_num_threads() as u64
            }
            Backend::Cpu => false,
            Backend::Cuda | Backend::Device(_) => true,
        }
    }

    /// The stream for a sweep of this size, or none if it is the CPU's.
    pub(crate) fn stream_for(&self, offsets: u64) -> Option<Stream> {
        let on_gpu = self.is_worth_starting(offsets) && (offsets >= OFFSETS_WORTH_SENDING || !self.may_fall_back());
        self.work.fetch_add(offsets, Relaxed);
        let device = on_gpu.then(|| self.gpu())?.as_ref().ok()?;
        device.streams().nth(self.next_stream.fetch_add(1, Relaxed) % Device::STREAMS)
    }

    /// Whether the CPU may take over from a GPU that fails, as one that is short of memory does.
    pub(crate) fn may_fall_back(&self) -> bool {
        matches!(self.backend, Backend::Auto)
    }
}
