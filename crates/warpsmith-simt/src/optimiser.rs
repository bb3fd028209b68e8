//! Steering the optimiser, so that a kernel's values stay in registers.

/// Calls `step` with each index below `N`, which is at most 32, with no loop on the device.
///
/// An array stays in registers only if every index into it is a constant, and the optimiser does not unroll a long
/// loop by itself.
#[inline(always)]
pub fn unrolled<const N: usize>(mut step: impl FnMut(usize)) {
    const { assert!(N <= 32) };
    #[cfg(target_arch = "nvptx64")]
    macro_rules! steps {
        ($($index:literal)+) => {{ $(if const { $index < N } { step($index) })+ }};
    }
    twin! {
        device => steps!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31),
        host => (0..N).for_each(&mut step),
    }
}

/// Calls `step` with each index below `len`. For a constant up to 64, no loop is left.
#[cfg(target_arch = "nvptx64")]
#[inline(always)]
pub(crate) fn mostly_unrolled(len: usize, mut step: impl FnMut(usize)) {
    if len <= 64 {
        unrolled::<2>(|half| {
            unrolled::<32>(|index| {
                if 32 * half + index < len {
                    step(32 * half + index)
                }
            })
        });
    } else {
        (0..len).for_each(step);
    }
}

/// The same value, which the compiler must have worked out by this point and then knows nothing about.
#[inline(always)]
pub fn opaque(value: u32) -> u32 {
    twin! {
        device => {
            let copy;
            // SAFETY: it only copies a register.
            unsafe { core::arch::asm!("mov.b32 {}, {};", out(reg32) copy, in(reg32) value, options(nomem, nostack)) };
            copy
        },
        host => value,
    }
}
