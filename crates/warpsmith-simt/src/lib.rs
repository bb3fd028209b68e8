//! Thread, warp and block operations for GPU kernels written in Rust.
//!
//! Compiled for `nvptx64`, each operation is a PTX instruction. Compiled for the host, it is a call into the
//! [`emulator`], so the same kernel runs under `cargo test` and in a debugger.
//!
//! ```
//! use warpsmith_simt::{Slice, SliceMut, emulator, kernel, module, thread};
//!
//! module!("PTX from warpsmith-build goes here");
//!
//! kernel! {
//!     /// Doubles each item.
//!     pub fn double(input: Slice<u32>, output: SliceMut<u32>) [max_threads = 256] {
//!         let index = thread::index_1d();
//!         if index < input.len() {
//!             output.store(index, 2 * input.load(index));
//!         }
//!     }
//! }
//!
//! # fn main() -> Result<(), emulator::Fault> {
//! let mut output = [0; 3];
//! let call = double(Slice::of(&[1, 2, 3]), SliceMut::of(&mut output));
//! emulator::run(call, emulator::Shape { blocks: 1, threads: 32, shared_bytes: 0 }, 7)?;
//! assert_eq!(output, [2, 4, 6]);
//! # Ok(()) }
//! ```
//!
//! Every index is checked, on the GPU and on the emulator. Floats have the methods that `std` gives them, and
//! [`Float`] adds the GPU's own.

#![cfg_attr(target_arch = "nvptx64", no_std)]
#![cfg_attr(target_arch = "nvptx64", allow(internal_features))]
#![cfg_attr(target_arch = "nvptx64", feature(abi_unadjusted, asm_experimental_arch, link_llvm_intrinsics))]
#![cfg_attr(target_arch = "nvptx64", feature(const_type_name, core_float_math, rustc_attrs))]

/// Chooses between an operation's device form and its host twin, which are written side by side.
macro_rules! twin {
    (device => $device:expr, host => $host:expr $(,)?) => {{
        #[cfg(target_arch = "nvptx64")]
        let result = $device;
        #[cfg(not(target_arch = "nvptx64"))]
        let result = $host;
        result
    }};
}

#[cfg(target_arch = "nvptx64")]
mod access;
mod argument;
mod atomic;
mod barrier;
mod bounds;
mod bulk;
mod chip;
pub mod cluster;
#[cfg(not(target_arch = "nvptx64"))]
pub mod emulator;
mod float;
#[doc(hidden)]
pub mod found;
mod generic;
mod global;
pub mod grid;
mod kernel;
#[cfg(target_arch = "nvptx64")]
mod libc;
#[cfg(target_arch = "nvptx64")]
mod nvvm;
mod optimiser;
mod print;
mod shared;
mod signals;
pub mod tensor;
pub mod thread;
pub mod warp;
pub mod wide;
#[doc(hidden)]
pub mod words;

pub use atomic::{AtomicInteger, AtomicNumber};
pub use barrier::{Barrier, Barriers};
#[doc(hidden)]
pub use bounds::Caller;
pub use bulk::finish_stores;
#[doc(hidden)]
pub use bytemuck::Pod;
pub use chip::Chip;
pub use float::{Bf16, F16, Float};
#[doc(hidden)]
#[cfg(not(target_arch = "nvptx64"))]
pub use generic::Compiled;
#[doc(hidden)]
#[cfg(target_arch = "nvptx64")]
pub use generic::run_entry;
#[doc(hidden)]
pub use generic::{Generic, Instance};
pub use global::{Slice, SliceMut};
#[doc(hidden)]
#[cfg(not(target_arch = "nvptx64"))]
pub use kernel::Bound;
#[doc(hidden)]
#[cfg(target_arch = "nvptx64")]
pub use kernel::launch_bounds;
#[cfg(not(target_arch = "nvptx64"))]
pub use kernel::{Argument, Call, Kernel, Span};
pub use optimiser::{opaque, unrolled};
#[doc(hidden)]
pub use print::print_line;
pub use shared::{InShared, Shared, SharedMemory};
pub use signals::{Signal, Signals};
#[doc(hidden)]
pub use warpsmith_macros as macros;

#[cfg(target_arch = "nvptx64")]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    // SAFETY: `trap` ends the kernel and does not return.
    unsafe { core::arch::asm!("trap;", options(noreturn)) }
}
