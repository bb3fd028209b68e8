//! Which exception each of the libraries' errors becomes.

use std::fmt::Display;
use std::io;
use std::path::Path;

use pyo3::exceptions::PyOSError;
use pyo3::prelude::*;

pyo3::import_exception!(warpsmith.errors, CrashError);
pyo3::import_exception!(warpsmith.errors, DeviceError);
pyo3::import_exception!(warpsmith.errors, InputError);
pyo3::import_exception!(warpsmith.errors, LimitError);
pyo3::import_exception!(warpsmith.errors, OptionError);

pub type Result<T> = std::result::Result<T, Failure>;

pub enum Failure {
    /// Apart from the others, since the CPU may take over.
    Device(String),
    Other(PyErr),
}

impl Failure {
    pub fn input(problem: impl Display) -> Self {
        InputError::new_err(problem.to_string()).into()
    }

    pub fn limit(problem: impl Display) -> Self {
        LimitError::new_err(problem.to_string()).into()
    }

    pub fn option(problem: impl Display) -> Self {
        OptionError::new_err(problem.to_string()).into()
    }

    pub fn defect(problem: impl Display) -> Self {
        CrashError::new_err(problem.to_string()).into()
    }

    pub fn of_input(error: impl ReadError, path: &Path) -> Self {
        error.as_io().map_or_else(|| Self::input(format!("{}: {error}", path.display())), |io| Self::of_file(io, path))
    }

    /// As Python's own `open` would raise it.
    pub fn of_file(error: &io::Error, path: &Path) -> Self {
        let Some(number) = error.raw_os_error() else { return Self::input(format!("{}: {error}", path.display())) };
        let reason = error.to_string().replace(&format!(" (os error {number})"), "");
        PyOSError::new_err((number, reason, path.as_os_str().to_owned())).into()
    }
}

/// An error of a library that reads files.
pub trait ReadError: Display {
    fn as_io(&self) -> Option<&io::Error>;
}

impl ReadError for warpsmith_r1cs::Error {
    fn as_io(&self) -> Option<&io::Error> {
        if let Self::Io(error) = self { Some(error) } else { None }
    }
}

impl ReadError for warpsmith_groth16::Error {
    fn as_io(&self) -> Option<&io::Error> {
        if let Self::Io(error) = self { Some(error) } else { None }
    }
}

pub fn json(value: &impl serde::Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(Failure::defect)
}

impl From<PyErr> for Failure {
    fn from(error: PyErr) -> Self {
        Self::Other(error)
    }
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Device(problem) => DeviceError::new_err(problem),
            Failure::Other(error) => error,
        }
    }
}

macro_rules! conversions {
    ($($library:ident { $($pattern:pat => $failure:ident,)+ })+) => {$(
        impl From<$library::Error> for Failure {
            fn from(error: $library::Error) -> Self {
                use $library::Error::*;
                match error {
                    $($pattern => Self::$failure(error.to_string()),)+
                }
            }
        }
    )+};
}

conversions! {
    warpsmith_extract {
        Device(_) => Device,
        OverLimit(_) => limit,
        Layout(_) | Offset { .. } | Step { .. } | Detector(_) | Keys(_) => option,
        Defect(_) => defect,
        _ => input,
    }
    warpsmith_paths {
        Device(_) => Device,
        InputTooLong(_) => limit,
        _ => option,
    }
    warpsmith_r1cs {
        Device(_) => Device,
        _ => input,
    }
    warpsmith_groth16 {
        Device(_) => Device,
        OverLimit(_) => limit,
        _ => input,
    }
    warpsmith_equihash {
        Runtime(_) | TooLittleMemory { .. } => Device,
        ParamsSyntax | BadParams { .. } | Unsolvable { .. } => option,
        _ => input,
    }
    warpsmith_primitives {
        Runtime(_) => Device,
        BadBins { .. } => option,
        _ => input,
    }
}

impl From<warpsmith_runtime::Error> for Failure {
    fn from(error: warpsmith_runtime::Error) -> Self {
        Self::Device(error.to_string())
    }
}
