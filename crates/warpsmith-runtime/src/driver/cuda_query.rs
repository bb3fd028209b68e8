//! Finding the NVIDIA driver and asking it about its devices.

use std::ffi::CStr;

use cudarc::driver::DriverError;
use cudarc::driver::sys::{self, CUdevice_attribute as Attribute, CUresult};

use super::Cuda;
use crate::{DeviceInfo, Error, Result};

/// Calls a function of the driver, and turns its status into a result that names the function.
macro_rules! call {
    ($function:ident($($argument:expr),* $(,)?)) => {
        $crate::driver::cuda_query::check(stringify!($function), sys::$function($($argument),*))
    };
}
pub(crate) use call;

pub(crate) fn check(call: &'static str, status: CUresult) -> Result<()> {
    status.result().map_err(failure_of(call))
}

/// Turns cudarc's error into one that names the call.
pub(crate) fn failure_of(call: &'static str) -> impl Fn(DriverError) -> Error {
    move |error| {
        let message = error.error_string().map(|text| text.to_string_lossy().into_owned());
        Error::Driver { call, message: message.unwrap_or_else(|_| format!("{:?}", error.0)) }
    }
}

impl Cuda {
    pub fn list() -> Result<Vec<DeviceInfo>> {
        let (mut version, mut count) = (0, 0);
        // SAFETY: cudarc panics on any call without the library, so that is asked first; the rest write to locals.
        unsafe {
            if !sys::is_culib_present() {
                return Err(Error::NoDriver);
            }
            match sys::cuInit(0) {
                CUresult::CUDA_ERROR_NO_DEVICE => return Err(Error::NoDevice),
                CUresult::CUDA_ERROR_STUB_LIBRARY => return Err(Error::NoDriver),
                status => check("cuInit", status)?,
            }
            call!(cuDriverGetVersion(&raw mut version))?;
            call!(cuDeviceGetCount(&raw mut count))?;
        }
        let (major, minor) = (version as u32 / 1000, version as u32 % 1000 / 10);
        if major < 12 {
            return Err(Error::OldDriver { major, minor });
        }
        if count == 0 {
            return Err(Error::NoDevice);
        }
        (0..count).map(|ordinal| describe(ordinal, (major, minor))).collect()
    }
}

fn describe(ordinal: i32, cuda: (u32, u32)) -> Result<DeviceInfo> {
    let (mut device, mut name, mut memory_bytes) = (0, [0u8; 256], 0);
    // SAFETY: the driver is initialised, and each call writes to a local of the size that it is told.
    unsafe {
        call!(cuDeviceGet(&raw mut device, ordinal))?;
        call!(cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as i32, device))?;
        call!(cuDeviceTotalMem_v2(&raw mut memory_bytes, device))?;
    }
    let ask = |attribute| {
        let mut value = 0;
        // SAFETY: as above.
        unsafe { call!(cuDeviceGetAttribute(&raw mut value, attribute, device)) }.map(|()| value as u32)
    };
    let compute_capability = (
        ask(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?,
        ask(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
    );
    Ok(DeviceInfo {
        ordinal: ordinal as usize,
        name: CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned(),
        compute_capability,
        memory_bytes,
        multiprocessors: ask(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
        max_block_threads: ask(Attribute::CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
        max_grid_blocks: ask(Attribute::CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X)?,
        max_shared_bytes: ask(Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?,
        chip: crate::info::best_chip(compute_capability, cuda),
    }
    .with_chosen_chip())
}
