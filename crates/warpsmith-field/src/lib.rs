//! Batch arithmetic modulo any odd number of up to 256 bits, on a GPU or on the CPU's cores.
//!
//! ```
//! use warpsmith_field::{Backend, Batch, Element, Field};
//! use warpsmith_runtime::Device;
//!
//! let field = Field::new(101.into())?;
//! let (a, b) = ([50.into(), 3.into()], [2.into(), 34.into()]);
//! let mut products = [Element::ZERO; 2];
//! let device = Device::emulated(1); // or `Device::best()?`
//! field.run(Backend::Device(&device), Batch::Multiply(&a, &b), &mut products)?;
//! assert_eq!(products, [100.into(), 1.into()]);
//! # Ok::<(), warpsmith_field::Error>(())
//! ```
//!
//! Your own kernels take a [`Modulus`], from `warpsmith-modular`.

mod batch;
mod cpu;
mod device;
mod error;
mod streamed;

pub use batch::{Batch, Gates};
pub use device::Check;
pub use error::{Error, Result};
pub use warpsmith_modular::{Element, Modulus};
use warpsmith_runtime::Device;

/// Where a batch that lies on the host is worked on.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Backend<'a> {
    /// On rayon's threads.
    Cpu,
    /// On a device, a piece at a time, with copies and kernels overlapped. The batch may be larger than its memory.
    Device(&'a Device),
}

/// The numbers below an odd modulus. It need not be prime; if it is not, more of them than 0 lack an inverse.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    modulus: Modulus,
}

impl Field {
    /// # Errors
    /// Unless `modulus` is odd and at least 3.
    pub fn new(modulus: Element) -> Result<Self> {
        Modulus::new(modulus).map(|modulus| Self { modulus }).ok_or(Error::BadModulus)
    }

    /// The modulus, as kernels take it.
    pub fn modulus(&self) -> Modulus {
        self.modulus
    }

    /// Writes the batch's results to `output`.
    ///
    /// # Errors
    /// If lengths differ, or the device fails; or the first element that has no result. `output` then holds junk.
    pub fn run(&self, backend: Backend, batch: Batch<&[Element]>, output: &mut [Element]) -> Result<()> {
        batch.try_map(|operands| error::same_length(output.len(), operands.len()))?;
        match backend {
            Backend::Cpu => cpu::run(&self.modulus.for_host(), batch, output),
            Backend::Device(device) => streamed::run(self, device, batch, output),
        }
    }

    /// Writes 1 to `verdicts` for each gate that holds, and 0 for each that does not.
    ///
    /// # Errors
    /// As [`run`](Self::run).
    pub fn check_gates(&self, backend: Backend, gates: Gates<&[Element], &[u8]>, verdicts: &mut [u8]) -> Result<()> {
        let lengths = [gates.a.len(), gates.b.len(), gates.c.len(), gates.operations.len()];
        lengths.into_iter().try_for_each(|len| error::same_length(verdicts.len(), len))?;
        match backend {
            Backend::Cpu => cpu::check_gates(&self.modulus.for_host(), gates, verdicts),
            Backend::Device(device) => streamed::check_gates(self, device, gates, verdicts),
        }
    }
}
