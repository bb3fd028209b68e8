//! Functions of `f32`. The common ones stay in `f32`, since most GPUs are slow at `f64`.

use core::f32::consts::{FRAC_2_PI, FRAC_PI_2, LN_2, LOG2_E, LOG10_2, LOG10_E};

use super::double;

super::either::either_width!(f32, chunk = 1_048_576.0);

/// What each constant has lost by rounding.
const LOG2_E_REST: f32 = 1.925_963e-8;
const FRAC_PI_2_REST: [f32; 2] = [-4.371_139e-8, -1.715_124_5e-15];

macro_rules! through_f64 {
    ($($name:ident($($operand:ident),+)),+) => {$(
        #[inline]
        pub fn $name($($operand: f32),+) -> f32 {
            double::$name($($operand.into()),+) as f32
        }
    )+};
}

through_f64!(
    powf(x, y),
    exp_m1(x),
    ln_1p(x),
    cbrt(x),
    hypot(x, y),
    asin(x),
    acos(x),
    atan(x),
    atan2(y, x),
    sinh(x),
    cosh(x)
);

/// A whole number near `x` whose power of two is normal, and that power. The unit that rounds is also the slow one that
/// exponentiates, so this adds a number at which floats have no fractions. Its low bits are then the exponent's field.
#[inline]
fn whole_and_power(x: f32) -> (f32, f32) {
    const SHIFTER: f32 = 12_582_912.0 + 127.0;
    #[allow(clippy::manual_clamp, reason = "`clamp` takes more instructions, to keep NaN")]
    let shifted = x.max(-126.0).min(127.0) + SHIFTER;
    (shifted - SHIFTER, f32::from_bits(shifted.to_bits() << 23))
}

#[inline]
pub fn exp(x: f32) -> f32 {
    let (whole, power) = whole_and_power(x * LOG2_E);
    fast_exp2(mul_add(x, LOG2_E_REST, mul_add(x, LOG2_E, -whole))) * power
}

#[inline]
pub fn exp2(x: f32) -> f32 {
    let (whole, power) = whole_and_power(x);
    fast_exp2(x - whole) * power
}

/// The natural logarithm of what [`split`] leaves of `x`, and the power of two.
#[inline]
fn ln_parts(x: f32) -> (f32, f32) {
    // ln(1 + f) = 2 atanh(s) for s = f / (2 + f). Since 2s = f − s·f, the error of s hardly counts.
    let (near_one, power) = split(x);
    let f = near_one - 1.0;
    let s = f * fast_recip(2.0 + f);
    let series = polynomial(s * s, [2.0 / 3.0, 2.0 / 5.0, 2.0 / 7.0, 2.0 / 9.0]);
    (mul_add(s, mul_add(s * s, series, -f), f), power)
}

#[inline]
pub fn ln(x: f32) -> f32 {
    let (rest, power) = ln_parts(x);
    logarithm_of(x, mul_add(power, LN_2, rest))
}

#[inline]
pub fn log2(x: f32) -> f32 {
    let (rest, power) = ln_parts(x);
    logarithm_of(x, mul_add(rest, LOG2_E, power))
}

#[inline]
pub fn log10(x: f32) -> f32 {
    let (rest, power) = ln_parts(x);
    logarithm_of(x, mul_add(power, LOG10_2, rest * LOG10_E))
}

#[inline]
pub fn tanh(x: f32) -> f32 {
    const SERIES: [f32; 8] = [
        -1.0 / 3.0,
        2.0 / 15.0,
        -17.0 / 315.0,
        62.0 / 2835.0,
        -1382.0 / 155_925.0,
        21_844.0 / 6_081_075.0,
        -1.455_834_4e-3,
        5.900_274e-4,
    ];
    let size = match x.abs() {
        small @ ..0.6 => mul_add(small * small * polynomial(small * small, SERIES), small, small),
        large => mul_add(-2.0, fast_recip(exp(2.0 * large) + 1.0), 1.0),
    };
    size.copysign(x)
}

#[inline]
fn quarter_turns(x: f32) -> (u32, f32) {
    if x.abs() > 1e5 {
        let (quarters, rest) = super::turns::of_large(x.into());
        return (quarters, rest as f32);
    }
    let quarters = round_ties_even(x * FRAC_2_PI);
    let rest = mul_add(-quarters, FRAC_PI_2_REST[0], mul_add(-quarters, FRAC_PI_2, x));
    (quarters as i32 as u32, mul_add(-quarters, FRAC_PI_2_REST[1], rest))
}

#[inline]
fn small_sin(x: f32) -> f32 {
    mul_add(x * x * polynomial(x * x, [-1.0 / 6.0, 1.0 / 120.0, -1.0 / 5040.0, 1.0 / 362_880.0]), x, x)
}

#[inline]
fn small_cos(x: f32) -> f32 {
    polynomial(x * x, [1.0, -0.5, 1.0 / 24.0, -1.0 / 720.0, 1.0 / 40_320.0, -1.0 / 3_628_800.0])
}

#[inline]
pub fn fast_exp(x: f32) -> f32 {
    fast_exp2(x * LOG2_E)
}

#[inline]
pub fn fast_ln(x: f32) -> f32 {
    fast_log2(x) * LN_2
}

#[inline]
pub fn fast_powf(x: f32, power: f32) -> f32 {
    fast_exp2(power * fast_log2(x))
}
