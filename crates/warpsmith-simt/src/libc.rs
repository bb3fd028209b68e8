//! The C functions that the compiler calls by itself. warpsmith-build drops those that a crate does not use.

use crate::float::{double, single};

/// # Safety
/// Both point at `len` bytes.
#[unsafe(no_mangle)]
unsafe extern "C" fn memcmp(left: *const u8, right: *const u8, len: usize) -> i32 {
    let mut order = 0;
    crate::optimiser::mostly_unrolled(len, |index| {
        // SAFETY: the index is below `len`.
        let difference = unsafe { i32::from(*left.add(index)) - i32::from(*right.add(index)) };
        order = if order == 0 { difference } else { order };
    });
    order
}

/// # Safety
/// Both point at `len` bytes.
#[unsafe(no_mangle)]
unsafe extern "C" fn bcmp(left: *const u8, right: *const u8, len: usize) -> i32 {
    // SAFETY: the caller's duty is the same.
    unsafe { memcmp(left, right, len) }
}

/// warpsmith-build puts a call of this in place of LLVM's own `%`, which rounds.
#[unsafe(no_mangle)]
extern "C" fn warpsmith_remainder_f32(dividend: f32, divisor: f32) -> f32 {
    single::remainder(dividend, divisor)
}

#[unsafe(no_mangle)]
extern "C" fn warpsmith_remainder_f64(dividend: f64, divisor: f64) -> f64 {
    double::remainder(dividend, divisor)
}
