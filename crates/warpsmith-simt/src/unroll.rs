//! Loops that are sure to be unrolled.

/// Calls `step` with each index below `N`, which is at most 32, with no loop on the device.
///
/// An array stays in registers only if every index into it is a constant, and the optimiser does not unroll a long
/// loop by itself. Mark the closure `#[inline(always)]`.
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
