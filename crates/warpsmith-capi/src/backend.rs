//! The process's one GPU, and the choice between it and the CPU.

use std::ffi::c_int;
use std::sync::LazyLock;

use warpsmith_field::Backend;
use warpsmith_runtime::Device;

use crate::failure::{Failure, Result};

pub(crate) const AUTO: c_int = 0;
const CUDA: c_int = 1;
const CPU: c_int = 2;

/// Opens the GPU on first use. A failure is kept too, so that no later call searches for the driver again.
pub(crate) fn gpu() -> Result<&'static Device> {
    static GPU: LazyLock<warpsmith_runtime::Result<Device>> = LazyLock::new(Device::best);
    GPU.as_ref().map_err(|error| error.clone().into())
}

/// The back end for a value of `enum warpsmith_backend`.
pub(crate) fn choose(backend: c_int) -> Result<Backend<'static>> {
    match backend {
        AUTO => Ok(gpu().map_or(Backend::Cpu, Backend::Device)),
        CUDA => gpu().map(Backend::Device),
        CPU => Ok(Backend::Cpu),
        unknown => Err(Failure::UnknownBackend(unknown)),
    }
}
