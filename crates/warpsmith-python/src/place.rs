//! Where an engine runs, by the keywords `backend` and `device`.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use pyo3::prelude::*;
use warpsmith_extract::Backend;
use warpsmith_runtime::{Device, DeviceInfo, Error};

use crate::error::{Failure, Result};

/// The name of a back end, and the numbers of the GPUs that were asked for.
#[derive(FromPyObject, PartialEq)]
pub struct Place(String, Vec<usize>);

/// A result, and why the CPU took over, if it did.
pub type Warned<T> = (T, Option<String>);

/// GPUs stay open, since opening one takes longer than most calls.
fn open(ordinal: usize) -> warpsmith_runtime::Result<Device> {
    static OPEN: Mutex<BTreeMap<usize, Device>> = Mutex::new(BTreeMap::new());
    let mut open = OPEN.lock().unwrap_or_else(PoisonError::into_inner);
    let device = open.get(&ordinal).cloned().map_or_else(|| Device::open(ordinal), Ok)?;
    open.insert(ordinal, device.clone());
    Ok(device)
}

fn best() -> warpsmith_runtime::Result<Device> {
    open(DeviceInfo::best(&Device::list()?).ok_or(Error::NoDevice)?.ordinal)
}

impl Place {
    pub fn backend(&self) -> Result<Backend> {
        Ok(match (&*self.0.to_ascii_lowercase(), &self.1[..]) {
            ("auto", []) => Backend::Auto,
            ("cuda", []) => Backend::Cuda,
            ("cpu", []) => Backend::Cpu,
            ("cpu", _) => return Err(Failure::option("`device` names a GPU, which the back end 'cpu' does not use")),
            ("auto" | "cuda", named) => Backend::Devices(named.iter().map(|&n| Ok(open(n)?)).collect::<Result<_>>()?),
            _ => return Err(Failure::option(format!("the back end is 'auto', 'cuda' or 'cpu', not {:?}", self.0))),
        })
    }

    /// Runs `work` on a GPU, or with none on the CPU.
    pub fn run<T>(&self, is_worth_a_gpu: bool, work: impl Fn(Option<&Device>) -> Result<T>) -> Result<Warned<T>> {
        let on_gpu =
            |device: &Device| work(Some(device)).and_then(|result| Ok(device.trim_memory().map(|()| result)?));
        let outcome = match self.backend()? {
            Backend::Devices(devices) => on_gpu(&devices[0]),
            Backend::Cuda => on_gpu(&best()?),
            Backend::Auto if is_worth_a_gpu => match best() {
                Err(Error::NoDriver | Error::NoDevice) => work(None),
                device => match device.map_err(Failure::from).and_then(|device| on_gpu(&device)) {
                    Err(Failure::Device(problem)) => {
                        return Ok((work(None)?, Some(format!("the GPU failed, so the CPU took over: {problem}"))));
                    }
                    outcome => outcome,
                },
            },
            _ => work(None),
        };
        Ok((outcome?, None))
    }
}
