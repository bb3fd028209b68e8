//! The functions that are one instruction.

/// An instruction of one operand, and what stands in for it on the host.
macro_rules! instructions {
    ($float:ty, $class:ident: $($name:ident = $instruction:literal, $host:expr;)+) => {$(
        #[inline(always)]
        pub fn $name(x: $float) -> $float {
            twin! {
                device => {
                    let result;
                    // SAFETY: it only computes.
                    unsafe {
                        core::arch::asm!(concat!($instruction, " {}, {};"), out($class) result, in($class) x, options(pure, nomem, nostack));
                    }
                    result
                },
                host => $host(x),
            }
        }
    )+};
}

macro_rules! exact {
    ($float:ident: $($name:ident($($operand:ident),+)),+) => {$(
        #[inline(always)]
        pub fn $name($($operand: $float),+) -> $float {
            twin!(device => core::$float::math::$name($($operand),+), host => <$float>::$name($($operand),+))
        }
    )+};
}

// `trunc` is written out because warpsmith-build knows LLVM's `%` by LLVM's own spelling of that instruction.

pub mod f32 {
    exact!(f32: sqrt(x), floor(x), ceil(x), round_ties_even(x), mul_add(x, factor, addend));

    instructions! { f32, reg32:
        trunc = "cvt.rzi.f32.f32", <f32>::trunc;
        rsqrt = "rsqrt.approx.f32", |x: f32| 1.0 / x.sqrt();
        fast_rsqrt = "rsqrt.approx.ftz.f32", rsqrt;
        fast_sqrt = "sqrt.approx.ftz.f32", sqrt;
        fast_recip = "rcp.approx.ftz.f32", <f32>::recip;
        fast_exp2 = "ex2.approx.ftz.f32", <f32>::exp2;
        fast_log2 = "lg2.approx.ftz.f32", <f32>::log2;
        fast_sin = "sin.approx.ftz.f32", <f32>::sin;
        fast_cos = "cos.approx.ftz.f32", <f32>::cos;
        fast_tanh = "tanh.approx.f32", <f32>::tanh;
    }
}

pub mod f64 {
    exact!(f64: sqrt(x), floor(x), ceil(x), round_ties_even(x), mul_add(x, factor, addend));

    instructions! { f64, reg64:
        trunc = "cvt.rzi.f64.f64", <f64>::trunc;
        rsqrt = "rsqrt.approx.f64", |x: f64| 1.0 / x.sqrt();
    }
}
