//! Declaring kernels, and the typed calls through which the host launches them.

/// Stands once at the root of a kernel crate. The argument is the crate's PTX, which only the host build evaluates:
/// `module!(include_str!("../kernels.ptx"));`
#[macro_export]
macro_rules! module {
    ($ptx:expr) => {
        #[cfg(target_arch = "nvptx64")]
        ::core::arch::global_asm!(".extern .shared .align 16 .b8 warpsmith_shared[];");

        #[cfg(not(target_arch = "nvptx64"))]
        static PTX: &str = $ptx;
    };
}

/// Declares a kernel. See the [crate's example](crate).
///
/// On the device the function is a PTX entry. On the host it takes the same arguments and returns the [`Call`] to
/// launch, so a wrong argument list does not compile. `max_threads` is the largest block it is launched with, and the
/// optional `min_blocks` how many such blocks should fit on a multiprocessor; the assembler budgets registers by them.
#[macro_export]
macro_rules! kernel {
    (
        $(#[$attribute:meta])*
        $visibility:vis fn $name:ident($($argument:ident: $type:ty),* $(,)?)
        [max_threads = $max_threads:expr $(, min_blocks = $min_blocks:expr)?]
        $body:block
    ) => {
        // rustc has no attribute for launch bounds, so warpsmith-build turns this comment into the directives.
        #[cfg(target_arch = "nvptx64")]
        ::core::arch::global_asm!(
            concat!("// launch bounds: ", stringify!($name), " {} {}"),
            const $max_threads,
            const 0 $(+ $min_blocks)?,
        );

        $(#[$attribute])*
        #[cfg(target_arch = "nvptx64")]
        #[unsafe(no_mangle)]
        #[allow(improper_ctypes_definitions, reason = "the host's twin demands an `Argument`, whose layout is defined")]
        pub extern "ptx-kernel" fn $name($($argument: $type),*) $body

        $(#[$attribute])*
        #[cfg(not(target_arch = "nvptx64"))]
        $visibility fn $name($($argument: $type),*) -> impl $crate::Call {
            fn twin($($argument: $type),*) $body
            $crate::Bound::new(
                $crate::Kernel::new(stringify!($name), &$crate::crate_ptx!(), $max_threads as u32),
                ($($argument,)*),
                |($($argument,)*)| twin($($argument),*),
                |($($argument,)*), _visit| { $(_visit($argument);)* },
            )
        }
    };
}

#[doc(hidden)]
#[macro_export]
#[allow(clippy::crate_in_macro_def, reason = "it is the calling crate's PTX that is meant")]
macro_rules! crate_ptx {
    () => {
        crate::PTX
    };
}

#[cfg(not(target_arch = "nvptx64"))]
pub use host::{Argument, Bound, Call, Kernel, Span};

#[cfg(not(target_arch = "nvptx64"))]
mod host {
    use bytemuck::Pod;

    use crate::{Slice, SliceMut};

    /// What is known of a kernel before it is loaded.
    #[derive(Clone, Copy, Debug)]
    #[non_exhaustive]
    pub struct Kernel {
        /// The name of its PTX entry.
        pub name: &'static str,
        /// The PTX of its crate. The outer reference identifies the crate.
        pub ptx: &'static &'static str,
        /// The largest block that it may be launched with.
        pub max_threads: u32,
    }

    impl Kernel {
        #[doc(hidden)]
        pub fn new(name: &'static str, ptx: &'static &'static str, max_threads: u32) -> Self {
            Self { name, ptx, max_threads }
        }
    }

    /// Device memory that an argument refers to.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Span {
        /// The first byte.
        pub address: u64,
        /// The length.
        pub bytes: usize,
        /// Whether the kernel may write it.
        pub written: bool,
    }

    /// A value that can be passed to a kernel: any `Pod`, a view, or a struct of them.
    ///
    /// # Safety
    /// - The type has the same layout on host and device, as `#[repr(C)]` gives it.
    /// - `spans` reports every view inside the value.
    pub unsafe trait Argument {
        /// Reports each view, so that the runtime can check it and order the launch after earlier work on it.
        fn spans(&self, report: &mut dyn FnMut(Span));
    }

    // SAFETY: a `Pod` has a defined layout and holds no view.
    unsafe impl<T: Pod> Argument for T {
        fn spans(&self, _: &mut dyn FnMut(Span)) {}
    }

    // SAFETY: the type is `#[repr(C)]` and is itself the one view.
    unsafe impl<T: Pod> Argument for Slice<'_, T> {
        fn spans(&self, report: &mut dyn FnMut(Span)) {
            report(Span { address: self.address(), bytes: self.len() * size_of::<T>(), written: false });
        }
    }

    // SAFETY: the type is `#[repr(C)]` and is itself the one view.
    unsafe impl<T: Pod> Argument for SliceMut<'_, T> {
        fn spans(&self, report: &mut dyn FnMut(Span)) {
            report(Span { address: self.address(), bytes: self.len() * size_of::<T>(), written: true });
        }
    }

    /// A kernel with its arguments, ready to launch. Functions declared with [`kernel!`](crate::kernel) return one.
    pub trait Call: Sealed {
        /// The kernel that is called.
        fn kernel(&self) -> Kernel;

        /// Shows each argument in order. The references point into the call, so they stay valid as long as it does.
        fn arguments(&self, visit: &mut dyn FnMut(&dyn Argument));

        /// Runs the kernel's body once, as the emulator's current thread.
        #[doc(hidden)]
        fn run_twin(&self);
    }

    pub trait Sealed {}

    type Visit<A> = fn(&A, &mut dyn FnMut(&dyn Argument));

    #[doc(hidden)]
    pub struct Bound<A> {
        kernel: Kernel,
        arguments: A,
        twin: fn(A),
        visit: Visit<A>,
    }

    impl<A> Bound<A> {
        pub fn new(kernel: Kernel, arguments: A, twin: fn(A), visit: Visit<A>) -> Self {
            Self { kernel, arguments, twin, visit }
        }
    }

    impl<A> Sealed for Bound<A> {}

    impl<A: Copy> Call for Bound<A> {
        fn kernel(&self) -> Kernel {
            self.kernel
        }

        fn arguments(&self, visit: &mut dyn FnMut(&dyn Argument)) {
            (self.visit)(&self.arguments, visit);
        }

        fn run_twin(&self) {
            (self.twin)(self.arguments);
        }
    }
}
