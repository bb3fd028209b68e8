//! Functions that are written beside the host's code, and compiled for whatever the host does with them.

use core::marker::PhantomData;

use bytemuck::Pod;

use crate::{Function, Operator};

/// Makes an algorithm's function of a closure, in a crate whose build script calls `warpsmith_build::kernels`.
///
/// - `gpu!(move |x: f32| x * factor)` is a [`Function`]. Each parameter has its type. Two parameters are a pair.
/// - `gpu!(0.0, |a: f32, b: f32| a + b)` is an [`Operator`], with its identity first.
/// - `gpu!(value)` takes a value of a type in the `kernels` module that implements either.
///
/// The closure captures a copy of each variable that it names, which is plain data (`bytemuck::Pod`) or a view. It may call
/// `core`, and use what the `kernels` module has.
#[macro_export]
macro_rules! gpu {
    ($($function:tt)+) => {
        $crate::simt::macros::function! { $crate; $($function)+ }
    };
}

/// A closure's variables: one, and then the rest or `()`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Captures<A, B>(pub A, pub B);

/// The closure on this line whose text has this hash. Its `body` takes the captures as a parameter, so that it has no size.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Closure<const LINE: u32, const HASH: u32, C, B, S> {
    captures: C,
    body: B,
    start: PhantomData<S>,
}

/// Where an operator starts.
pub trait Identity<T>: Copy {
    const VALUE: T;
}

impl<const LINE: u32, const HASH: u32, C, B, S> Closure<LINE, HASH, C, B, S> {
    #[inline(always)]
    pub fn new<I, O>(captures: C, body: B) -> Self
    where
        B: Fn(C, I) -> O,
    {
        const {
            assert!(
                size_of::<B>() == 0,
                "`gpu!` captures only variables whose names are in lower case, outside of macros"
            )
        };
        Self { captures, body, start: PhantomData }
    }
}

impl<const LINE: u32, const HASH: u32, C: Copy, B: Copy + Fn(C, I) -> O, S: Copy, I, O> Function<I>
    for Closure<LINE, HASH, C, B, S>
{
    type Output = O;

    #[inline(always)]
    fn call(self, input: I) -> O {
        (self.body)(self.captures, input)
    }
}

impl<const LINE: u32, const HASH: u32, C: Copy, B: Copy + Fn(C, (T, T)) -> T, S: Identity<T>, T: Pod> Operator<T>
    for Closure<LINE, HASH, C, B, S>
{
    const IDENTITY: T = S::VALUE;
    // It may add floats, whose sums are to be the same on every run.
    const ROUNDS: bool = true;

    #[inline(always)]
    fn combine(self, earlier: T, later: T) -> T {
        (self.body)(self.captures, (earlier, later))
    }
}

#[cfg(not(target_arch = "nvptx64"))]
pub use host::{Gpu, Origin};

#[cfg(not(target_arch = "nvptx64"))]
mod host {
    use warpsmith_simt::{Argument, Compiled, Generic, Kernel, Span, found};

    use super::{Captures, Closure, Function, Operator, PhantomData, Pod};

    /// The crate in which a function is written.
    ///
    /// # Safety
    /// `ptx` is what `warpsmith-build` made of that crate.
    pub unsafe trait Origin: Copy {
        fn ptx() -> &'static &'static str;
    }

    /// What `gpu!` gives. `Key` is what `warpsmith-build` knows the function by.
    #[repr(C)]
    #[derive(Clone, Copy)]
    pub struct Gpu<F, Key, O>(F, PhantomData<(Key, O)>);

    impl<F, O> Gpu<F, F, O> {
        pub fn of_value(function: F) -> Self {
            Self(function, PhantomData)
        }
    }

    impl<const LINE: u32, const HASH: u32, C, B, S, O>
        Gpu<Closure<LINE, HASH, C, B, S>, Closure<LINE, HASH, C, (), ()>, O>
    {
        pub fn of_closure(closure: Closure<LINE, HASH, C, B, S>) -> Self {
            Self(closure, PhantomData)
        }
    }

    impl<I, F: Function<I>, Key: Copy, O: Copy> Function<I> for Gpu<F, Key, O> {
        type Output = F::Output;

        fn call(self, input: I) -> F::Output {
            self.0.call(input)
        }
    }

    impl<T: Pod, F: Operator<T>, Key: Copy, O: Copy> Operator<T> for Gpu<F, Key, O> {
        const IDENTITY: T = F::IDENTITY;
        const ROUNDS: bool = F::ROUNDS;
        const COMMUTES: bool = F::COMMUTES;

        fn combine(self, earlier: T, later: T) -> T {
            self.0.combine(earlier, later)
        }
    }

    // SAFETY: the struct is `#[repr(C)]`, and each field reports its own views.
    unsafe impl<A: Argument, B: Argument> Argument for Captures<A, B> {
        fn spans(&self, report: &mut dyn FnMut(Span)) {
            self.0.spans(report);
            self.1.spans(report);
        }
    }

    // SAFETY: the struct is `#[repr(C)]`, and only its captures have a size.
    unsafe impl<const LINE: u32, const HASH: u32, C: Argument, B, S> Argument for Closure<LINE, HASH, C, B, S> {
        fn spans(&self, report: &mut dyn FnMut(Span)) {
            self.captures.spans(report);
        }
    }

    // SAFETY: the struct is `#[repr(C)]`, and only its function has a size.
    unsafe impl<F: Argument, Key, O> Argument for Gpu<F, Key, O> {
        fn spans(&self, report: &mut dyn FnMut(Span)) {
            self.0.spans(report);
        }
    }

    // SAFETY: an entry has this name only if it takes this kernel and what `Key` holds, which is laid out as the function is.
    unsafe impl<K: Generic<F>, F: Argument + Copy, Key: Copy, O: Origin> Compiled<K> for Gpu<F, Key, O> {
        fn entry() -> Kernel {
            // SAFETY: as above.
            unsafe { Kernel::new(found::entry_name::<(K, Key)>(), O::ptx(), K::MAX_THREADS, 1) }
        }

        fn shared_bytes(warps: u32) -> u32 {
            K::shared_bytes(warps)
        }

        fn run_twin(self, kernel: K) {
            kernel.run(self.0);
        }
    }
}
