//! Functions of `f64`, from Taylor series. A pair of floats stands for their exact sum, and has twice the precision.

use core::f64::consts::{FRAC_2_PI, FRAC_PI_2, FRAC_PI_4, LN_2, LOG2_E, LOG10_E, PI, SQRT_2};

use super::single;

super::either::either_width!(f64, chunk = 281_474_976_710_656.0);

type Pair = (f64, f64);

const WIDE_LN_2: Pair = (LN_2, 2.319_046_813_846_299_6e-17);
const WIDE_LOG2_E: Pair = (LOG2_E, 2.035_527_374_093_103_3e-17);
const WIDE_LOG10_E: Pair = (LOG10_E, 1.098_319_650_216_765e-17);
const TWO_THIRDS: Pair = (2.0 / 3.0, 3.700_743_415_417_188e-17);
const FRAC_PI_2_REST: [f64; 2] = [6.123_233_995_736_766e-17, -1.497_384_904_859_169_8e-33];

macro_rules! through_f32 {
    ($($name:ident($($operand:ident),+)),+) => {$(
        #[inline]
        pub fn $name($($operand: f64),+) -> f64 {
            single::$name($($operand as f32),+).into()
        }
    )+};
}

through_f32!(
    fast_rsqrt(x),
    fast_sqrt(x),
    fast_recip(x),
    fast_exp(x),
    fast_ln(x),
    fast_powf(x, y),
    fast_sin(x),
    fast_cos(x),
    fast_tanh(x)
);

/// `1 / first!`, `1 / (first + step)!` and so on, each times a further `sign`: the series of exp, sin and cos.
const fn inverse_factorials<const N: usize>(first: usize, step: usize, sign: f64) -> [f64; N] {
    let (mut terms, mut factorial, mut next, mut index, mut signed) = ([0.0; N], 1.0, 1, 0, 1.0);
    while index < N {
        while next <= first + index * step {
            (factorial, next) = (factorial * next as f64, next + 1);
        }
        signed *= sign;
        terms[index] = signed / factorial;
        index += 1;
    }
    terms
}

/// `1 / first`, `1 / (first + 2)` and so on, each times a further `sign`: the series of atanh and atan.
const fn inverse_odds<const N: usize>(first: usize, sign: f64) -> [f64; N] {
    let (mut terms, mut index, mut signed) = ([0.0; N], 0, 1.0);
    while index < N {
        signed *= sign;
        terms[index] = signed / (first + 2 * index) as f64;
        index += 1;
    }
    terms
}

#[inline]
fn product(a: Pair, b: Pair) -> Pair {
    let high = a.0 * b.0;
    (high, mul_add(a.0, b.1, mul_add(a.1, b.0, mul_add(a.0, b.0, -high))))
}

/// `large` is zero, or the larger in size.
#[inline]
fn sum(large: Pair, small: Pair) -> Pair {
    let high = large.0 + small.0;
    let low = large.0 - high + small.0 + large.1 + small.1;
    (high + low, high - (high + low) + low)
}

/// `x · 2^power`, in two steps so that it can overflow or become subnormal.
#[inline]
fn scale(x: f64, power: i32) -> f64 {
    x * power_of_two(power >> 1) * power_of_two(power - (power >> 1))
}

/// eˣ as `(1 + fraction) · 2^power`.
#[inline]
fn exp_parts((high, low): Pair) -> (f64, i32) {
    let (high, low) = if high.abs() > 800.0 { (800f64.copysign(high), 0.0) } else { (high, low) };
    let power = round_ties_even(high * LOG2_E);
    let rest = mul_add(-power, WIDE_LN_2.0, high) + mul_add(-power, WIDE_LN_2.1, low);
    (mul_add(rest * rest, polynomial(rest, const { inverse_factorials::<12>(2, 1, 1.0) }), rest), power as i32)
}

#[inline]
fn wide_exp(x: Pair) -> f64 {
    let (fraction, power) = exp_parts(x);
    scale(1.0 + fraction, power)
}

#[inline]
pub fn exp(x: f64) -> f64 {
    wide_exp((x, 0.0))
}

#[inline]
pub fn exp2(x: f64) -> f64 {
    wide_exp(product((x, 0.0), WIDE_LN_2))
}

#[inline]
pub fn exp_m1(x: f64) -> f64 {
    let (fraction, power) = exp_parts((x, 0.0));
    match power {
        _ if x == 0.0 => x,
        -60..=60 => mul_add(fraction, power_of_two(power), power_of_two(power) - 1.0),
        _ => scale(1.0 + fraction, power) - 1.0,
    }
}

/// The logarithm of a positive, finite number, to about 2⁻⁶⁴, as `powf` needs it.
#[inline]
fn wide_ln(x: f64) -> Pair {
    // ln m = 2 atanh(s) for s = (m − 1) / (m + 1).
    let (near_one, power) = split(x);
    let (above, below) = (near_one - 1.0, near_one + 1.0);
    let high = above / below;
    let s = (high, (mul_add(-high, below, above) - high * (near_one - (below - 1.0))) / below);
    let square = product(s, s);
    let later = 2.0 * square.0 * polynomial(square.0, const { inverse_odds::<11>(5, 1.0) });
    let series = sum((2.0 * s.0, 2.0 * s.1), product(product(square, s), sum(TWO_THIRDS, (later, 0.0))));
    sum(product((power, 0.0), WIDE_LN_2), series)
}

#[inline]
pub fn ln(x: f64) -> f64 {
    logarithm_of(x, wide_ln(x).0)
}

#[inline]
pub fn log2(x: f64) -> f64 {
    let (high, low) = product(wide_ln(x), WIDE_LOG2_E);
    logarithm_of(x, high + low)
}

#[inline]
pub fn log10(x: f64) -> f64 {
    let (high, low) = product(wide_ln(x), WIDE_LOG10_E);
    logarithm_of(x, high + low)
}

#[inline]
pub fn ln_1p(x: f64) -> f64 {
    let rounded = 1.0 + x;
    let (high, low) = wide_ln(rounded);
    if rounded == 1.0 { x } else { logarithm_of(rounded, high + (low + (x - (rounded - 1.0)) / rounded)) }
}

#[inline]
pub fn powf(x: f64, power: f64) -> f64 {
    let is_whole = trunc(power) == power;
    let is_odd = is_whole && trunc(power / 2.0) != power / 2.0;
    let size = match x.abs() {
        _ if power == 0.0 || x == 1.0 => return 1.0,
        _ if x.is_nan() || power.is_nan() || (x < 0.0 && x.is_finite() && !is_whole) => return f64::NAN,
        1.0 => 1.0,
        size @ (0.0 | f64::INFINITY) if (size == 0.0) == (power > 0.0) => 0.0,
        0.0 | f64::INFINITY => f64::INFINITY,
        size => wide_exp(product(wide_ln(size), (power, 0.0))),
    };
    if is_odd { size.copysign(x) } else { size }
}

#[inline]
pub fn cbrt(x: f64) -> f64 {
    let size = wide_exp(product(wide_ln(x.abs()), (TWO_THIRDS.0 / 2.0, TWO_THIRDS.1 / 2.0)));
    if x == 0.0 || !x.is_finite() { x } else { size.copysign(x) }
}

#[inline]
pub fn hypot(x: f64, y: f64) -> f64 {
    let power = match x.abs().max(y.abs()) {
        f64::INFINITY => return f64::INFINITY,
        1e150.. => 600,
        ..1e-130 => -600,
        _ => 0,
    };
    let (x, y) = (x * power_of_two(-power), y * power_of_two(-power));
    sqrt(mul_add(x, x, y * y)) * power_of_two(power)
}

#[inline]
pub fn sinh(x: f64) -> f64 {
    let less_one = exp_m1(x.abs());
    let size = if x.abs() > 40.0 { half_exp(x.abs()) } else { 0.5 * (less_one + less_one / (less_one + 1.0)) };
    size.copysign(x)
}

#[inline]
pub fn cosh(x: f64) -> f64 {
    let half = half_exp(x.abs());
    half + 0.25 / half
}

#[inline]
fn half_exp(x: f64) -> f64 {
    let (fraction, power) = exp_parts((x, 0.0));
    scale(1.0 + fraction, power - 1)
}

#[inline]
pub fn tanh(x: f64) -> f64 {
    let less_one = exp_m1(2.0 * x.abs().clamp(0.0, 20.0));
    (less_one / (less_one + 2.0)).copysign(x)
}

#[inline]
fn quarter_turns(x: f64) -> (u32, f64) {
    if x.abs() > 1e9 {
        return super::turns::of_large(x);
    }
    let quarters = round_ties_even(x * FRAC_2_PI);
    let rest = mul_add(-quarters, FRAC_PI_2_REST[0], mul_add(-quarters, FRAC_PI_2, x));
    (quarters as i32 as u32, mul_add(-quarters, FRAC_PI_2_REST[1], rest))
}

#[inline]
fn small_sin(x: f64) -> f64 {
    mul_add(x * x * polynomial(x * x, const { inverse_factorials::<8>(3, 2, -1.0) }), x, x)
}

#[inline]
fn small_cos(x: f64) -> f64 {
    mul_add(x * x, polynomial(x * x, const { inverse_factorials::<8>(2, 2, -1.0) }), 1.0)
}

#[inline]
pub fn atan2(y: f64, x: f64) -> f64 {
    let is_steep = y.abs() > x.abs();
    let slope = match () {
        () if y == 0.0 && x == 0.0 => 0.0,
        () if y.abs() == x.abs() => 1.0,
        () if is_steep => x.abs() / y.abs(),
        () => y.abs() / x.abs(),
    };
    // The series is summed about 0, or about an eighth of a turn.
    let (about, about_rest, t) = match slope > SQRT_2 - 1.0 {
        true => (FRAC_PI_4, FRAC_PI_2_REST[0] / 2.0, (slope - 1.0) / (slope + 1.0)),
        false => (0.0, 0.0, slope),
    };
    let angle = about + (t + mul_add(t * t * polynomial(t * t, const { inverse_odds::<20>(3, -1.0) }), t, about_rest));
    let angle = if is_steep { FRAC_PI_2 - (angle - FRAC_PI_2_REST[0]) } else { angle };
    if x.is_sign_negative() { PI - (angle - 2.0 * FRAC_PI_2_REST[0]) } else { angle }.copysign(y)
}

#[inline]
pub fn atan(x: f64) -> f64 {
    atan2(x, 1.0)
}

#[inline]
pub fn asin(x: f64) -> f64 {
    atan2(x, sqrt(mul_add(-x, x, 1.0)))
}

#[inline]
pub fn acos(x: f64) -> f64 {
    atan2(sqrt(mul_add(-x, x, 1.0)), x)
}
