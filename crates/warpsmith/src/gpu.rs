//! The flags that say where an engine runs.

use std::fmt::Display;

use anyhow::{Context, Result, ensure};
use warpsmith_runtime::{Device, Error};

use crate::terminal;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Backend {
    /// Whichever is quicker for the job; the CPU takes over from a GPU that fails
    Auto,
    /// An NVIDIA GPU; it is an error if there is none
    Cuda,
    /// The CPU's threads and vector units
    Cpu,
}

#[derive(clap::Args)]
pub struct Choice {
    /// Where the work runs; the results are the same
    #[arg(long, value_enum, default_value = "auto", ignore_case = true)]
    pub backend: Backend,

    /// Use this GPU, as numbered by `warpsmith devices`; `extract` takes several, such as 0,2
    #[arg(long, value_name = "N", value_delimiter = ',')]
    device: Vec<usize>,
}

impl Choice {
    /// The GPUs that the user named.
    pub fn named_devices(&self) -> Result<Vec<Device>> {
        ensure!(
            self.device.is_empty() || self.backend != Backend::Cpu,
            "--device names a GPU, which --backend cpu does not use"
        );
        self.device.iter().map(|&n| Device::open(n).with_context(|| format!("cannot use --device {n}"))).collect()
    }

    /// Where to work. `auto` starts a GPU only if the job is `worth_a_gpu`.
    pub fn place(&self, worth_a_gpu: bool) -> Result<Place> {
        ensure!(self.device.len() <= 1, "only `extract` takes more than one --device");
        Ok(match (self.named_devices()?.pop(), self.backend) {
            (Some(device), _) => Place { device: Some(device), may_leave: false },
            (None, Backend::Cuda) => {
                Place { device: Some(Device::best().context("cannot use --backend cuda")?), may_leave: false }
            }
            (None, Backend::Auto) if worth_a_gpu => {
                let device = Device::best().inspect_err(|error| {
                    if !matches!(error, Error::NoDriver | Error::NoDevice) {
                        warn(error);
                    }
                });
                Place { device: device.ok(), may_leave: true }
            }
            (None, _) => Place { device: None, may_leave: false },
        })
    }
}

/// A GPU, or else the CPU.
pub struct Place {
    pub device: Option<Device>,
    /// Whether nobody asked for the GPU.
    pub may_leave: bool,
}

impl Place {
    /// Moves to the CPU after the GPU has failed, or gives the failure as an error if the GPU was asked for.
    pub fn leave_gpu(&mut self, failure: impl Into<anyhow::Error>) -> Result<()> {
        if self.device.take().is_none() {
            return Err(failure.into());
        }
        let failure = failure.into();
        if !self.may_leave {
            return Err(failure.context("cannot use the GPU"));
        }
        warn(&failure);
        Ok(())
    }
}

pub fn warn(failure: &dyn Display) {
    terminal::complain(&format!("warning: the GPU failed, so the CPU takes over: {failure}"));
}
