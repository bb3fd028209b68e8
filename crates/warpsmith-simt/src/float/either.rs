//! The functions whose code is the same for `f32` and `f64`.

/// `$chunk` is a power of two with a few bits fewer than the mantissa.
macro_rules! either_width {
    ($float:ident, chunk = $chunk:expr) => {
        pub use super::hardware::$float::*;

        /// The polynomial with these coefficients, the constant one first.
        #[inline(always)]
        fn polynomial<const N: usize>(x: $float, coefficients: [$float; N]) -> $float {
            let mut sum = coefficients[N - 1];
            crate::unrolled::<N>(|step| {
                if step > 0 {
                    sum = mul_add(sum, x, coefficients[N - 1 - step]);
                }
            });
            sum
        }

        #[inline]
        pub fn round(x: $float) -> $float {
            trunc(x + $float::next_down(0.5).copysign(x))
        }

        #[inline]
        pub fn fract(x: $float) -> $float {
            x - trunc(x)
        }

        /// Exact: each step takes away a multiple of the divisor that is small enough to leave nothing to round.
        #[inline]
        pub fn remainder(dividend: $float, divisor: $float) -> $float {
            let (mut left, divisor) = (dividend.abs(), divisor.abs());
            if !left.is_finite() || divisor == 0.0 || divisor.is_nan() {
                return $float::NAN;
            }
            while left >= divisor {
                let mut step = divisor;
                while step * $chunk < left {
                    step *= $chunk;
                }
                left = mul_add(-trunc(left / step), step, left);
                left += if left < 0.0 { step } else { 0.0 };
            }
            left.copysign(dividend)
        }

        #[inline]
        pub fn rem_euclid(x: $float, divisor: $float) -> $float {
            let left = remainder(x, divisor);
            if left < 0.0 { left + divisor.abs() } else { left }
        }

        #[inline]
        pub fn powi(mut x: $float, power: i32) -> $float {
            let (mut product, mut bits) = (1.0, power.unsigned_abs());
            while bits != 0 {
                product = if bits & 1 == 1 { product * x } else { product };
                (x, bits) = (x * x, bits >> 1);
            }
            if power < 0 { 1.0 / product } else { product }
        }

        #[inline]
        fn power_of_two(power: i32) -> $float {
            $float::from_bits((((power + $float::MAX_EXP - 1) as u64) << ($float::MANTISSA_DIGITS - 1)) as _)
        }

        /// A positive, finite `x` as a number between √½ and √2, and a power of two.
        #[inline]
        fn split(x: $float) -> ($float, $float) {
            const BITS: u32 = $float::MANTISSA_DIGITS - 1;
            let shift = if x < $float::MIN_POSITIVE { BITS as i32 } else { 0 };
            let bits = (x * power_of_two(shift)).to_bits().cast_signed();
            let power = bits.wrapping_sub(core::$float::consts::FRAC_1_SQRT_2.to_bits().cast_signed()) >> BITS;
            ($float::from_bits(bits.wrapping_sub(power << BITS).cast_unsigned()), (power as i32 - shift) as $float)
        }

        /// `usual`, unless `x` is one of the values for which all logarithms are alike.
        #[inline]
        fn logarithm_of(x: $float, usual: $float) -> $float {
            match x {
                _ if x > 0.0 && x < $float::INFINITY => usual,
                _ if x == 0.0 => $float::NEG_INFINITY,
                _ if x > 0.0 => x,
                _ => $float::NAN,
            }
        }

        /// The sine of an angle that is some quarter turns and a rest.
        #[inline]
        fn sine(quarters: u32, rest: $float) -> $float {
            let size = if quarters & 1 == 0 { small_sin(rest) } else { small_cos(rest) };
            if quarters & 2 == 0 { size } else { -size }
        }

        #[inline]
        pub fn sin(x: $float) -> $float {
            let (quarters, rest) = quarter_turns(x);
            if x == 0.0 { x } else { sine(quarters, rest) }
        }

        #[inline]
        pub fn cos(x: $float) -> $float {
            let (quarters, rest) = quarter_turns(x);
            sine(quarters.wrapping_add(1), rest)
        }

        #[inline]
        pub fn tan(x: $float) -> $float {
            let (quarters, rest) = quarter_turns(x);
            let (sin, cos) = (small_sin(rest), small_cos(rest));
            let (above, below) = if quarters & 1 == 0 { (sin, cos) } else { (-cos, sin) };
            if x == 0.0 { x } else { above / below }
        }
    };
}

pub(super) use either_width;
