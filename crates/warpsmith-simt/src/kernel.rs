//! Declaring kernels, and the typed calls through which the host launches them.

/// Stands once at the root of a kernel crate. The argument is the crate's PTX, which only the host build evaluates:
/// `module!(include_str!("../kernels.ptx"));`
///
/// The PTX is trusted as a library that is linked is: it must be what `warpsmith-build` made of this very crate, and no
/// `cfg` may give a kernel other parameters there than on the host.
#[macro_export]
macro_rules! module {
    ($ptx:expr) => {
        #[cfg(target_arch = "nvptx64")]
        ::core::arch::global_asm!(".extern .shared .align 16 .b8 warpsmith_shared[];");

        #[cfg(not(target_arch = "nvptx64"))]
        static PTX: &str = $ptx;
    };
}

/// Declares kernels. See the [crate's example](crate).
///
/// On the device the function is a PTX entry. On the host it takes the same arguments and returns the [`Call`] to
/// launch, so a wrong argument list does not compile. These options stand in brackets after the parameters:
///
/// - `max_threads` is the largest block that it is launched with. For blocks of two or three dimensions it is a list,
///   such as `[16, 16]`. Only their product is a limit.
/// - `min_blocks` is how many such blocks should fit on a multiprocessor. The assembler budgets registers by these two.
/// - `shared` declares the block's shared memory, as in `shared = { tile: [f32; 256], scan: Scan<f32> }`. Each name is then a
///   variable of the kernel, and each type is [`InShared`](crate::InShared). A launch need not ask for these bytes.
/// - `instances` lists what a generic kernel of a kernel crate is compiled for. In a `kernels` module beside the host's code, the
///   build finds that out.
///
/// ```
/// use warpsmith_simt::{Float, SliceMut, emulator, kernel, module, thread};
///
/// module!("PTX from warpsmith-build goes here");
///
/// kernel! {
///     pub fn roots<T: Float>(items: SliceMut<T>) [max_threads = 256, instances = [<f32>, <f64>]] {
///         thread::for_each_index(items.len(), |index| items.store(index, items.load(index).sqrt()));
///     }
/// }
///
/// # fn main() -> Result<(), emulator::Fault> {
/// let mut items = [9.0, 16.0];
/// emulator::run(roots(SliceMut::of(&mut items)), emulator::Shape { blocks: 1, threads: 2, shared_bytes: 0 }, 7)?;
/// assert_eq!(items, [3.0, 4.0]);
/// # Ok(()) }
/// ```
#[macro_export]
macro_rules! kernel {
    ($($kernels:tt)*) => {
        $crate::macros::kernels! { $crate; $($kernels)* }
    };
}

/// rustc has no attribute for launch bounds, so warpsmith-build turns this comment into the entry's directives.
#[cfg(target_arch = "nvptx64")]
#[inline(always)]
pub fn launch_bounds<const THREADS: u32, const BLOCKS: u32, const DIMENSIONS: u32>() {
    const { assert!(THREADS >= 1 && THREADS <= 1024, "a block has 1 to 1024 threads") };
    // SAFETY: it is a comment.
    unsafe {
        core::arch::asm!("// launch bounds: {} {} {}", const THREADS, const BLOCKS, const DIMENSIONS, options(nomem, nostack));
    }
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
pub use host::{Argument, Bound, Call, Kernel, Sealed, Span};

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
        /// How many dimensions its blocks may have.
        pub block_dimensions: u32,
        /// The shared memory that it declares.
        pub shared_bytes: u32,
    }

    impl Kernel {
        /// # Safety
        /// `ptx` is what `warpsmith-build` made of a crate, and `name` is an entry of it with these limits.
        #[doc(hidden)]
        pub unsafe fn new(
            name: &'static str,
            ptx: &'static &'static str,
            max_threads: u32,
            block_dimensions: u32,
        ) -> Self {
            Self { name, ptx, max_threads, block_dimensions, shared_bytes: 0 }
        }

        #[doc(hidden)]
        #[must_use]
        pub fn with_shared_bytes(self, shared_bytes: u32) -> Self {
            Self { shared_bytes, ..self }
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
    #[diagnostic::on_unimplemented(
        message = "`{Self}` cannot be passed to a kernel",
        note = "pass a `Slice`, a `SliceMut`, a type that derives `bytemuck::Pod`, or a struct declared with `argument!`"
    )]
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
        /// # Safety
        /// `visit` shows the very values in `arguments`, in their order, and the entry that `kernel` names takes just those.
        pub unsafe fn new(kernel: Kernel, arguments: A, twin: fn(A), visit: Visit<A>) -> Self {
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
