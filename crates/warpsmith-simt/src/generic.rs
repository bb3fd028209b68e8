//! Kernels that a library writes and another crate compiles, for a function of its own.

#[cfg(not(target_arch = "nvptx64"))]
use crate::{Argument, Call, Kernel, Span, kernel::Sealed};

/// Compiles a [`Generic`] kernel for a function: `instance!(Function; Kernel<'_, Item>)`.
#[doc(hidden)]
#[macro_export]
macro_rules! instance {
    ($function:ty; $kernel:ty) => {
        $crate::macros::instance! { $crate; $function; $kernel }
    };
}

/// The arguments of a kernel that is generic over a function, and its body.
pub trait Generic<F>: Copy {
    /// As in [`kernel!`](crate::kernel).
    const MAX_THREADS: u32;
    /// As in [`kernel!`](crate::kernel), or 0 to leave it to the assembler.
    const MIN_BLOCKS: u32 = 0;

    /// The shared memory that a block of so many warps takes.
    fn shared_bytes(_warps: u32) -> u32 {
        0
    }

    /// What each thread does.
    fn run(self, function: F);
}

/// The body of an entry. An algorithm is often several short launches, so each overlaps with the one before.
#[cfg(target_arch = "nvptx64")]
#[inline(always)]
pub fn run_entry<K: Generic<F>, F>(kernel: K, function: F) {
    // SAFETY: it is a comment, as in `launch_bounds`.
    unsafe {
        core::arch::asm!("// launch bounds: {} {} 1", const K::MAX_THREADS, const K::MIN_BLOCKS, options(nomem, nostack))
    };
    crate::grid::wait_for_earlier();
    crate::grid::let_later_start();
    kernel.run(function);
}

/// A function for which the kernel `K` has been compiled. It repeats what [`Generic`] says, so that it is bound enough.
///
/// # Safety
/// The entry takes an `Instance<K, Self>` and runs it, as those that `instance!` makes do.
#[cfg(not(target_arch = "nvptx64"))]
#[allow(missing_docs)]
pub unsafe trait Compiled<K>: Argument + Copy {
    fn entry() -> Kernel;
    fn shared_bytes(warps: u32) -> u32;
    fn run_twin(self, kernel: K);
}

/// A generic kernel with its function. They are one parameter, since PTX has none of no size.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Instance<K, F> {
    /// The kernel's arguments.
    pub kernel: K,
    /// What it is compiled for.
    pub function: F,
}

// SAFETY: the struct is `#[repr(C)]`, and each field reports its own views.
#[cfg(not(target_arch = "nvptx64"))]
unsafe impl<K: Argument, F: Argument> Argument for Instance<K, F> {
    fn spans(&self, report: &mut dyn FnMut(Span)) {
        self.kernel.spans(report);
        self.function.spans(report);
    }
}

#[cfg(not(target_arch = "nvptx64"))]
impl<K, F> Sealed for Instance<K, F> {}

#[cfg(not(target_arch = "nvptx64"))]
impl<K: Argument + Copy, F: Compiled<K>> Call for Instance<K, F> {
    fn kernel(&self) -> Kernel {
        F::entry()
    }

    fn arguments(&self, visit: &mut dyn FnMut(&dyn Argument)) {
        visit(self);
    }

    fn run_twin(&self) {
        self.function.run_twin(self.kernel);
    }
}
