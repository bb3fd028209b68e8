//! Why a call fails, and the `cudaError_t` that stands for it.

use std::ffi::c_int;

use warpsmith_field::Error as FieldError;
use warpsmith_runtime::Error as RuntimeError;

pub(crate) type Result<T> = std::result::Result<T, Failure>;

/// The values of `cudaError_t` that calls return, under CUDA's names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub(crate) enum Status {
    Success = 0,
    InvalidValue = 1,
    MemoryAllocation = 2,
    InsufficientDriver = 35,
    NoDevice = 100,
    NoKernelImageForDevice = 209,
    InvalidPtx = 218,
    Unknown = 999,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Failure {
    #[error("`{0}` is null")]
    Null(&'static str),

    #[error("n is negative: {0}")]
    NegativeCount(c_int),

    #[error("n is {0}, which is more than an array can hold")]
    CountTooLarge(usize),

    #[error("{0} is not a back end; 0 is auto, 1 CUDA and 2 the CPU")]
    UnknownBackend(c_int),

    #[error("out of host memory: {bytes} bytes asked for, to copy `{name}`")]
    OutOfMemory { name: &'static str, bytes: usize },

    #[error(transparent)]
    Field(#[from] FieldError),

    #[error(transparent)]
    Runtime(#[from] RuntimeError),

    #[error("internal error: {0}")]
    Panic(String),
}

impl Failure {
    pub fn status(&self) -> Status {
        match self {
            Self::Runtime(error) | Self::Field(FieldError::Runtime(error)) => match error {
                RuntimeError::OutOfMemory { .. } => Status::MemoryAllocation,
                RuntimeError::NoDriver | RuntimeError::OldDriver { .. } => Status::InsufficientDriver,
                RuntimeError::NoDevice => Status::NoDevice,
                RuntimeError::OldDevice { .. } => Status::NoKernelImageForDevice,
                RuntimeError::Ptx { .. } => Status::InvalidPtx,
                _ => Status::Unknown,
            },
            Self::Null(_) | Self::NegativeCount(_) | Self::CountTooLarge(_) => Status::InvalidValue,
            Self::UnknownBackend(_) | Self::Field(_) => Status::InvalidValue,
            Self::OutOfMemory { .. } => Status::MemoryAllocation,
            Self::Panic(_) => Status::Unknown,
        }
    }

    /// The element or gate at fault.
    pub fn index(&self) -> Option<usize> {
        match self {
            Self::Field(
                FieldError::NotBelowModulus { index }
                | FieldError::NotInvertible { index }
                | FieldError::BadGate { index },
            ) => Some(*index),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_failure_has_the_status_that_the_header_gives() {
        let of_a_batch = |error| Failure::Field(FieldError::Runtime(error));
        let cases = [
            (Failure::Field(FieldError::BadModulus), "INVALID_VALUE"),
            (Failure::OutOfMemory { name: "out", bytes: 1 }, "OUT_OF_MEMORY"),
            (of_a_batch(RuntimeError::OutOfMemory { asked: 1, free: 0 }), "OUT_OF_MEMORY"),
            (RuntimeError::OldDriver { major: 11, minor: 8 }.into(), "NO_DRIVER"),
            (RuntimeError::NoDevice.into(), "NO_DEVICE"),
            (RuntimeError::OldDevice { name: "T4".into(), major: 7, minor: 5 }.into(), "OLD_DEVICE"),
            (of_a_batch(RuntimeError::Ptx { kernel: "add", log: String::new() }), "INVALID_PTX"),
            (of_a_batch(RuntimeError::Driver { call: "cuLaunchKernel", message: String::new() }), "UNKNOWN"),
        ];
        for (failure, name) in cases {
            let definition = format!("WARPSMITH_{name} = {}", failure.status() as c_int);
            let mut lines = include_str!("../include/warpsmith.h").lines();
            let defines = |line: &str| line.split([',', '/']).next().map(str::trim) == Some(&definition);
            assert!(lines.any(defines), "{failure}: the header lacks {definition}");
        }
    }
}
