//! Decides what runs on which GPU, and opens each when it is first needed.

use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use warpsmith_reader::Weights;
use warpsmith_runtime::{Device, DeviceInfo, Error, Result, Stream};
use warpsmith_sweep::{Gpu, Sharing};

/// Where the sweeps, the reader of writing and the search for keys run. The findings are the same everywhere.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub enum Backend {
    /// On the CPU until there is enough work to repay starting a GPU, if there is one. The CPU takes over from a GPU that
    /// fails, and one report then has a warning.
    #[default]
    Auto,
    /// On the CPU's threads and vector units.
    Cpu,
    /// On the best GPU, and on the others too where there is work for them; it is an error if there is none.
    Cuda,
    /// On this device, which may be the emulator.
    Device(Device),
    /// On these devices.
    Devices(Vec<Device>),
}

/// What one CPU thread sweeps while the driver starts, which takes about half a second.
const BITS_WORTH_STARTING: u64 = 2_000_000_000;

/// A smaller sweep is over on the CPU before a GPU's launches and transfers are.
const BITS_WORTH_SENDING: u64 = 2_000_000;

/// A pass over keys that takes the CPU longer than this takes one GPU longer than opening another does.
const KEYS_WORTH_SHARING: Duration = Duration::from_secs(60);

pub(crate) struct Gpus {
    backend: Backend,
    /// The best comes first.
    cards: OnceLock<Result<Vec<Card>>>,
    /// Bits of all the sweeps so far, and what other work comes to.
    work: AtomicU64,
    /// Why the CPU first took over.
    failure: OnceLock<Error>,
    has_warned: AtomicBool,
    is_starting: AtomicBool,
    /// A failure that had to be reported, where no error could be returned.
    put_off: OnceLock<Error>,
}

#[derive(Default)]
struct Card {
    ordinal: usize,
    device: OnceLock<Result<Device>>,
    /// How many turns it has given, and how many of those are still going on.
    turns: AtomicUsize,
    busy: AtomicUsize,
    is_broken: AtomicBool,
    sweeps: Sharing,
    weights: Weights,
}

/// One use of a card.
pub(crate) struct Turn<'a> {
    card: &'a Card,
    stream: Stream,
}

impl Turn<'_> {
    pub fn gpu(&self) -> Gpu<'_> {
        Gpu::new(&self.stream, Some(&self.card.sweeps))
    }

    pub fn reader(&self) -> warpsmith_reader::Gpu<'_> {
        warpsmith_reader::Gpu { stream: &self.stream, weights: &self.card.weights }
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.card.busy.fetch_sub(1, Relaxed);
    }
}

impl Card {
    fn device(&self) -> &Result<Device> {
        // Many threads wait for it at once, while others have work for their cores.
        self.device.get_or_init(|| Device::open(self.ordinal).inspect(Device::sleep_while_waiting))
    }
}

impl Gpus {
    pub fn new(backend: Backend) -> Self {
        Self {
            backend,
            cards: OnceLock::new(),
            work: 0.into(),
            failure: OnceLock::new(),
            has_warned: false.into(),
            is_starting: false.into(),
            put_off: OnceLock::new(),
        }
    }

    fn cards(&self) -> Result<&[Card]> {
        let given = |device: &Device| Card { device: Ok(device.clone()).into(), ..Card::default() };
        let cards = self.cards.get_or_init(|| match &self.backend {
            Backend::Device(device) => Ok(vec![given(device)]),
            Backend::Devices(devices) => Ok(devices.iter().map(given).collect()),
            _ => {
                let all = Device::list()?;
                let best = DeviceInfo::best(&all).ok_or(Error::NoDevice)?;
                let others = all.iter().filter(|info| info.is_supported() && *info != best);
                Ok([best]
                    .into_iter()
                    .chain(others)
                    .map(|info| Card { ordinal: info.ordinal, ..Card::default() })
                    .collect())
            }
        });
        cards.as_deref().map_err(Clone::clone)
    }

    /// Opens the best card.
    pub fn start(&self) -> Result<&Device> {
        self.cards()?.first().ok_or(Error::NoDevice)?.device().as_ref().map_err(Clone::clone)
    }

    /// Opens the best card on another thread, if work of this size would be worth it, and then has `warm_up` done there.
    pub fn start_early(self: &Arc<Self>, bits: u64, warm_up: impl FnOnce(&Device) + Send + 'static) {
        if self.is_worth_starting(bits) && !self.is_starting.swap(true, Relaxed) {
            let gpus = self.clone();
            _ = std::thread::Builder::new().spawn(move || gpus.start().map(warm_up));
        }
    }

    /// If a GPU was asked for, it is an error that it has failed, or that there is none even where none was needed.
    pub fn check(&self) -> Result<()> {
        self.put_off.get().cloned().map_or(Ok(()), Err)?;
        if matches!(self.backend, Backend::Auto | Backend::Cpu) { Ok(()) } else { self.start().map(|_| ()) }
    }

    fn worth_starting() -> u64 {
        BITS_WORTH_STARTING * rayon::current_num_threads() as u64
    }

    fn is_worth_starting(&self, bits: u64) -> bool {
        match self.backend {
            Backend::Auto => self.work.load(Relaxed) + bits >= Self::worth_starting(),
            Backend::Cpu => false,
            _ => true,
        }
    }

    /// A turn on the least busy card for a sweep of this size, or none if it is the CPU's.
    pub fn for_sweep(&self, bits: u64) -> Option<Turn<'_>> {
        let on_gpu = self.is_worth_starting(bits) && (bits >= BITS_WORTH_SENDING || !self.may_fall_back());
        self.work.fetch_add(bits, Relaxed);
        let mut cards: Vec<_> = self.working(on_gpu).map(|card| (card.busy.load(Relaxed), card)).collect();
        cards.sort_by_key(|&(busy, _)| busy);
        cards.into_iter().find_map(|(_, card)| self.turn(card))
    }

    /// As [`for_sweep`](Self::for_sweep), for lighter work that takes the CPU as long as so many bits do. The CPU does it rather
    /// than wait for the driver, unless it is long enough by itself.
    pub fn for_chore(self: &Arc<Self>, bits: u64) -> Option<Turn<'_>> {
        let is_open = self.cards.get().into_iter().flatten().flatten().any(|card| card.device.get().is_some());
        if is_open || !self.may_fall_back() || bits >= Self::worth_starting() {
            return self.for_sweep(bits);
        }
        self.work.fetch_add(bits, Relaxed);
        self.start_early(0, |_| {});
        None
    }

    /// Has work done in this turn, and again on the CPU if the GPU fails and may be left out.
    pub fn attempt<T>(&self, turn: Option<Turn>, mut work: impl FnMut(Option<&Turn>) -> Result<T>) -> Result<T> {
        match work(turn.as_ref()) {
            Err(error) if self.falls_back(turn.as_ref(), &error) => work(None),
            outcome => outcome,
        }
    }

    /// Keeps a failure for [`check`](Self::check).
    pub fn put_off(&self, error: Error) {
        _ = self.put_off.set(error);
    }

    /// A stream on each card that shares a pass over keys which would take the CPU this long.
    pub fn for_keys(&self, on_cpu: Duration) -> Vec<Stream> {
        let worth = Duration::from_millis(if self.cards.get().is_some() { 5 } else { 500 });
        let on_gpu = if self.may_fall_back() { on_cpu >= worth } else { !matches!(self.backend, Backend::Cpu) };
        let is_wanted = |&(number, card): &(usize, &Card)| {
            number == 0 || card.device.get().is_some() || on_cpu >= KEYS_WORTH_SHARING
        };
        let cards = self.working(on_gpu).enumerate().filter(is_wanted);
        cards.filter_map(|(_, card)| Some(self.turn(card)?.stream.clone())).collect()
    }

    fn working(&self, are_wanted: bool) -> impl Iterator<Item = &Card> {
        let cards = if are_wanted { self.cards().inspect_err(|error| self.note(error)).ok() } else { None };
        cards.into_iter().flatten().filter(|card| !card.is_broken.load(Relaxed))
    }

    fn turn<'a>(&self, card: &'a Card) -> Option<Turn<'a>> {
        let device = card.device().as_ref().inspect_err(|error| self.note(error)).ok()?;
        // Short work does not queue behind the sweeps.
        let number = Sharing::LANES + card.turns.fetch_add(1, Relaxed) % (Device::STREAMS - Sharing::LANES);
        let stream = device.streams().nth(number)?;
        card.busy.fetch_add(1, Relaxed);
        Some(Turn { card, stream })
    }

    fn may_fall_back(&self) -> bool {
        matches!(self.backend, Backend::Auto)
    }

    /// Whether the CPU is to take over after this failure. A card that was only short of memory is tried again.
    pub fn falls_back(&self, turn: Option<&Turn>, error: &Error) -> bool {
        if let Some(turn) = turn.filter(|_| self.may_fall_back() && !matches!(error, Error::OutOfMemory { .. })) {
            turn.card.is_broken.store(true, Relaxed);
        }
        self.note(error);
        self.may_fall_back()
    }

    fn note(&self, error: &Error) {
        if !matches!(error, Error::NoDriver | Error::NoDevice) {
            _ = self.failure.set(error.clone());
        }
    }

    /// The one warning about a GPU that failed, for the first who asks.
    pub fn take_warning(&self) -> Option<String> {
        let error = self.failure.get().filter(|_| !self.has_warned.swap(true, Relaxed))?;
        Some(format!("a GPU failed, and the search went on without it: {error}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LARGE: u64 = 1 << 50;

    fn auto_with(devices: Vec<Result<Device>>) -> Gpus {
        let cards = devices.into_iter().map(|device| Card { device: device.into(), ..Card::default() }).collect();
        Gpus { cards: Ok(cards).into(), ..Gpus::new(Backend::Auto) }
    }

    fn failure() -> Error {
        Error::Driver { call: "cuLaunchKernel", message: "unknown error".into() }
    }

    #[test]
    fn sweeps_at_once_get_different_cards_and_sweeps_in_turn_the_best() {
        let gpus = auto_with(vec![Ok(Device::emulated(1)), Ok(Device::emulated(2))]);
        let turns = || Vec::from_iter(gpus.cards().unwrap().iter().map(|card| card.turns.load(Relaxed)));
        (0..3).for_each(|_| drop(gpus.for_sweep(LARGE)));
        assert_eq!(turns(), [3, 0]);
        let _held = [(); 4].map(|()| gpus.for_sweep(LARGE));
        assert_eq!(turns(), [5, 2]);
        assert_eq!(gpus.for_keys(Duration::from_secs(1)).len(), 2);
    }

    #[test]
    fn cards_that_fail_are_left_out_with_one_warning() {
        let gpus = auto_with(vec![Err(failure()), Ok(Device::emulated(1))]);
        let turn = gpus.for_sweep(LARGE).unwrap();
        assert!(gpus.take_warning().unwrap().contains("cuLaunchKernel"));
        assert!(gpus.falls_back(Some(&turn), &failure()));
        assert!(gpus.for_sweep(LARGE).is_none() && gpus.take_warning().is_none());
    }
}
