//! Choosing and opening a device.

use std::fmt;
use std::sync::Arc;

use cudarc::driver::CudaStream;
use parking_lot::Mutex;
use warpsmith_simt::Chip;

use crate::driver::{Cuda, Driver, Emulator, StreamId};
use crate::memory::{Pool, Staging};
use crate::signals::SignalWords;
use crate::{DeviceInfo, Error, MemoryStats, Result, Stream, Tuning, Workload};

/// An open GPU, or the emulator. Clones share it, and it closes when they and its buffers are all dropped.
#[derive(Clone)]
pub struct Device(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub info: DeviceInfo,
    /// Frees whatever it handed out when it is dropped.
    pub driver: Box<dyn Driver>,
    pub pool: Mutex<Pool>,
    pub staging: Vec<Mutex<Staging>>,
    pub signals: [Mutex<SignalWords>; Device::STREAMS],
    trial_tunings: Mutex<Vec<(Workload, Tuning)>>,
}

impl Device {
    /// How many streams a device has.
    pub const STREAMS: usize = 4;

    /// Every GPU that the driver finds, including any that is too old to open.
    ///
    /// # Errors
    /// If there is no driver, or it finds no GPU.
    pub fn list() -> Result<Vec<DeviceInfo>> {
        Cuda::list()
    }

    /// Opens the GPU that [`DeviceInfo::best`] picks.
    ///
    /// # Errors
    /// If there is no usable GPU.
    pub fn best() -> Result<Self> {
        Self::open(DeviceInfo::best(&Self::list()?).ok_or(Error::NoDevice)?.ordinal)
    }

    /// Opens the GPU with this number.
    ///
    /// # Errors
    /// If there is no such GPU, or it is too old.
    pub fn open(ordinal: usize) -> Result<Self> {
        Self::open_with(ordinal, None)
    }

    pub(crate) fn open_with(ordinal: usize, first_stream: Option<&Arc<CudaStream>>) -> Result<Self> {
        let devices = Self::list()?;
        let info = devices.get(ordinal).ok_or(Error::NoSuchDevice { ordinal, count: devices.len() })?.clone();
        if !info.is_supported() {
            let (major, minor) = info.compute_capability;
            return Err(Error::OldDevice { name: info.name, major, minor });
        }
        let driver = Cuda::open(&info, first_stream, Self::STREAMS)?;
        Ok(Self::new(info, Box::new(driver)))
    }

    /// A device whose kernels run on the host's emulator, with threads ordered by `seed`. It stands for Ampere, unless the
    /// variable `WARPSMITH_CHIP` names another chip's [target](Chip::target).
    pub fn emulated(seed: u64) -> Self {
        Self::emulated_as(crate::info::chosen_chip().unwrap_or(Chip::Ampere), seed)
    }

    /// The emulator with the code, the limits and the tuning of a chip.
    pub fn emulated_as(chip: Chip, seed: u64) -> Self {
        let info = DeviceInfo::emulator(chip);
        let driver = Emulator::new(info.memory_bytes, chip, seed);
        Self::new(info, Box::new(driver))
    }

    fn new(info: DeviceInfo, driver: Box<dyn Driver>) -> Self {
        let staging = (0..Self::STREAMS).map(|_| Mutex::default()).collect();
        Self(Arc::new(Shared {
            info,
            driver,
            pool: Mutex::default(),
            staging,
            signals: Default::default(),
            trial_tunings: Mutex::default(),
        }))
    }

    /// Its properties.
    pub fn info(&self) -> &DeviceInfo {
        &self.0.info
    }

    /// How to launch a class of kernels on it.
    pub fn tuning(&self, workload: Workload) -> Tuning {
        let trial = self.0.trial_tunings.lock().iter().rev().find(|(tried, _)| *tried == workload).map(|trial| trial.1);
        trial.unwrap_or_else(|| Tuning::of(self.info(), workload))
    }

    /// Replaces an entry on this open device, so that the tuner can time it.
    #[doc(hidden)]
    pub fn try_tuning(&self, workload: Workload, tuning: Tuning) {
        self.0.trial_tunings.lock().push((workload, tuning));
    }

    /// Has threads sleep while they wait for a copy. That frees their cores, and costs some microseconds each time.
    #[doc(hidden)]
    pub fn sleep_while_waiting(&self) {
        self.driver().sleep_while_waiting();
    }

    /// Loads these kernels side by side. Otherwise each is loaded by its first launch, and on a machine that has never run
    /// them the driver compiles one after another.
    pub fn preload(&self, kernels: &[warpsmith_simt::Kernel]) -> Result<()> {
        self.driver().preload(kernels)
    }

    /// The first stream, for programs that need only one.
    pub fn stream(&self) -> Stream {
        Stream { device: self.clone(), id: StreamId(0), capture: None }
    }

    /// All its streams. Work on different ones overlaps unless it touches the same buffer.
    pub fn streams(&self) -> impl ExactSizeIterator<Item = Stream> + '_ {
        (0..Self::STREAMS).map(|index| Stream { device: self.clone(), id: StreamId(index), capture: None })
    }

    /// Limits the memory that is reserved from now on, or lifts the limit.
    pub fn set_memory_budget(&self, bytes: Option<usize>) {
        self.0.pool.lock().budget = bytes;
    }

    /// What the memory manager holds.
    pub fn memory_stats(&self) -> MemoryStats {
        self.0.pool.lock().stats
    }

    /// Hands memory that no buffer uses back to the driver.
    ///
    /// # Errors
    /// If earlier work on that memory failed.
    pub fn trim_memory(&self) -> Result<()> {
        self.0.signals.iter().for_each(|words| words.lock().release(self));
        self.0.pool.lock().trim(self.driver())
    }

    pub(crate) fn driver(&self) -> &dyn Driver {
        &*self.0.driver
    }

    pub(crate) fn check_same(&self, other: &Self) -> Result<()> {
        if Arc::ptr_eq(&self.0, &other.0) { Ok(()) } else { Err(Error::OtherDevice) }
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Device").field(&self.info().name).finish()
    }
}
