//! Functions of floats, built on the GPU's own instructions.

pub(crate) mod double;
mod either;
mod half;
mod hardware;
pub(crate) mod single;
mod turns;

use core::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Rem, Sub, SubAssign};

pub use self::half::{Bf16, F16};

mod sealed {
    pub trait Sealed {}
    impl Sealed for f32 {}
    impl Sealed for f64 {}
}

/// `standard` are methods that `std` has and `core` lacks. They are added to the types on the device, as `std` adds them
/// on the host, so that a kernel needs no import.
macro_rules! functions {
    (
        standard { $($standard_doc:literal $standard:ident($($standard_operand:ident: $standard_type:ty),*);)+ }
        own { $($own_doc:literal $own:ident($($own_operand:ident),*);)+ }
    ) => {
        /// `f32` or `f64`, for generic kernels and for the functions that `std` lacks.
        ///
        /// Errors are given in units in the last place (ulp). The `fast_` functions take one or two instructions. They
        /// treat subnormal numbers as zero, and have the range and precision of `f32` for either type.
        ///
        /// On the emulator, `x.exp()` is `std`'s function for an `x` of known type, and may differ from the GPU's in the
        /// last bits.
        pub trait Float:
            sealed::Sealed + crate::AtomicNumber + PartialOrd + Default + From<f32> + Into<f64> + Neg<Output = Self>
            + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self> + Rem<Output = Self>
            + AddAssign + SubAssign + MulAssign + DivAssign
        {
            $(#[doc = $standard_doc] #[must_use] fn $standard(self $(, $standard_operand: $standard_type)*) -> Self;)+
            $(#[doc = $own_doc] #[must_use] fn $own(self $(, $own_operand: Self)*) -> Self;)+
        }

        functions!(@ f32, single, [$($standard($($standard_operand: $standard_type),*))+], [$($own($($own_operand),*))+]);
        functions!(@ f64, double, [$($standard($($standard_operand: $standard_type),*))+], [$($own($($own_operand),*))+]);
    };
    (
        @ $float:ty, $module:ident,
        [$($standard:ident($($standard_operand:ident: $standard_type:ty),*))+], [$($own:ident($($own_operand:ident),*))+]
    ) => {
        impl Float for $float {
            $(#[inline] fn $standard(self $(, $standard_operand: $standard_type)*) -> Self {
                $module::$standard(self $(, $standard_operand)*)
            })+
            $(#[inline] fn $own(self $(, $own_operand: Self)*) -> Self {
                $module::$own(self $(, $own_operand)*)
            })+
        }

        #[cfg(target_arch = "nvptx64")]
        #[allow(missing_docs)]
        impl $float {
            $(#[inline] #[rustc_allow_incoherent_impl] pub fn $standard(self $(, $standard_operand: $standard_type)*) -> Self {
                $module::$standard(self $(, $standard_operand)*)
            })+
        }
    };
}

functions! {
    standard {
        "The square root, correctly rounded." sqrt();
        "`self * factor + addend`, rounded once. Rust never fuses the two by itself." mul_add(factor: Self, addend: Self);
        "The greatest whole number that is not above it." floor();
        "The least whole number that is not below it." ceil();
        "The whole part." trunc();
        "The nearest whole number, with halves away from zero." round();
        "The nearest whole number, with halves to the even one." round_ties_even();
        "What is left without the whole part." fract();
        "The least remainder that is not negative." rem_euclid(divisor: Self);
        "A whole power, by repeated squaring." powi(power: i32);
        "A power, within 2 ulp." powf(power: Self);
        "eˣ, within 3 ulp." exp();
        "2ˣ, within 3 ulp." exp2();
        "eˣ − 1, within 3 ulp." exp_m1();
        "The natural logarithm, within 2 ulp." ln();
        "The logarithm to base 2, within 3 ulp." log2();
        "The logarithm to base 10, within 3 ulp." log10();
        "ln(1 + x), within 2 ulp." ln_1p();
        "The cube root, within 2 ulp." cbrt();
        "√(x² + y²) with no overflow on the way, within 2 ulp." hypot(other: Self);
        "The sine, within 2 ulp for an angle of any size." sin();
        "The cosine, within 2 ulp for an angle of any size." cos();
        "The tangent, within 4 ulp." tan();
        "The arcsine, within 4 ulp." asin();
        "The arccosine, within 4 ulp." acos();
        "The arctangent, within 4 ulp." atan();
        "The angle of the point (`x`, `self`), within 4 ulp." atan2(x: Self);
        "The hyperbolic sine, within 4 ulp." sinh();
        "The hyperbolic cosine, within 3 ulp." cosh();
        "The hyperbolic tangent, within 4 ulp." tanh();
    }
    own {
        "1 / √x, within 2 ulp." rsqrt();
        "1 / √x, with a relative error below 2⁻²¹." fast_rsqrt();
        "√x, with a relative error below 2⁻²¹." fast_sqrt();
        "1 / x, with a relative error below 2⁻²¹." fast_recip();
        "eˣ, with a relative error below (2 + |x|) · 2⁻²²." fast_exp();
        "The natural logarithm, with an error below (1 + |ln x|) · 2⁻²¹." fast_ln();
        "A power of a positive number, as `fast_exp` of the product with `fast_ln`." fast_powf(power);
        "The sine, with an error below 2⁻²⁰ from −π to π." fast_sin();
        "The cosine, with an error below 2⁻²⁰ from −π to π." fast_cos();
        "The hyperbolic tangent, with a relative error below 2⁻¹⁰." fast_tanh();
    }
}
