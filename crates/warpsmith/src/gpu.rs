//! The flags that say where an engine runs.

use anyhow::{Context, Result, bail};
use warpsmith_runtime::Device;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Backend {
    /// Whichever is quicker for the job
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

    /// Use this GPU, as numbered by `warpsmith devices`
    #[arg(long, value_name = "N")]
    device: Option<usize>,
}

impl Choice {
    /// The GPU that the user named, if any.
    pub fn named_device(&self) -> Result<Option<Device>> {
        match self.device {
            Some(_) if self.backend == Backend::Cpu => bail!("--device names a GPU, which --backend cpu does not use"),
            ordinal => ordinal.map(|n| Device::open(n).with_context(|| format!("cannot use --device {n}"))).transpose(),
        }
    }

    /// The GPU to work on, if any. `auto` starts one only if the job is `worth_a_gpu`.
    pub fn device(&self, worth_a_gpu: bool) -> Result<Option<Device>> {
        Ok(match (self.named_device()?, self.backend) {
            (Some(device), _) => Some(device),
            (None, Backend::Cuda) => Some(Device::best().context("cannot use --backend cuda")?),
            (None, Backend::Auto) if worth_a_gpu => Device::best().ok(),
            (None, _) => None,
        })
    }
}
