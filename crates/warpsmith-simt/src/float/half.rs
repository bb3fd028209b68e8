//! Floats of 16 bits.

use core::ops::{Add, Div, Mul, Neg, Sub};

macro_rules! half {
    ($(#[$doc:meta])* $name:ident, $host:ident, $narrow:literal, $on_turing:literal, $widen:literal) => {
        $(#[$doc])*
        ///
        /// Its arithmetic is done in `f32` and rounded to the nearest, which gives the correctly rounded result.
        #[repr(transparent)]
        #[derive(Clone, Copy, Debug, Default, bytemuck::Pod, bytemuck::Zeroable)]
        pub struct $name(u16);

        impl $name {
            /// The nearest value.
            #[inline(always)]
            pub fn from_f32(value: f32) -> Self {
                Self(twin! {
                    device => {
                        let bits;
                        // SAFETY: it only computes.
                        unsafe {
                            if crate::chip::COMPILED >= crate::Chip::Ampere {
                                core::arch::asm!($narrow, out(reg16) bits, in(reg32) value, options(pure, nomem, nostack));
                            } else {
                                core::arch::asm!($on_turing, out(reg16) bits, in(reg32) value, options(pure, nomem, nostack));
                            }
                        }
                        bits
                    },
                    host => ::half::$host::from_f32(value).to_bits(),
                })
            }

            /// The same value.
            #[inline(always)]
            pub fn to_f32(self) -> f32 {
                twin! {
                    device => {
                        let value;
                        // SAFETY: it only computes.
                        unsafe { core::arch::asm!($widen, out(reg32) value, in(reg16) self.0, options(pure, nomem, nostack)) };
                        value
                    },
                    host => ::half::$host::from_bits(self.0).to_f32(),
                }
            }
        }

        impl PartialEq for $name {
            #[inline(always)]
            fn eq(&self, other: &Self) -> bool {
                self.to_f32() == other.to_f32()
            }
        }

        impl PartialOrd for $name {
            #[inline(always)]
            fn partial_cmp(&self, other: &Self) -> Option<core::cmp::Ordering> {
                self.to_f32().partial_cmp(&other.to_f32())
            }
        }

        impl Neg for $name {
            type Output = Self;

            #[inline(always)]
            fn neg(self) -> Self {
                Self(self.0 ^ 0x8000)
            }
        }

        half!(@ $name: Add add, Sub sub, Mul mul, Div div);
    };
    (@ $name:ident: $($trait:ident $method:ident),+) => {$(
        impl $trait for $name {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self::from_f32(self.to_f32().$method(other.to_f32()))
            }
        }
    )+};
}

half! {
    /// IEEE's float of 16 bits, with the bits of `half::f16` and CUDA's `__half`.
    F16, f16, "cvt.rn.f16.f32 {}, {};", "cvt.rn.f16.f32 {}, {};", "cvt.f32.f16 {}, {};"
}

half! {
    /// The upper half of an `f32`, with the bits of `half::bf16` and CUDA's `__nv_bfloat16`.
    Bf16, bf16, "cvt.rn.bf16.f32 {}, {}; // by chip",
    "{{ .reg .b32 bits, odd; .reg .pred is_nan; mov.b32 bits, {1}; testp.notanumber.f32 is_nan, bits; \
     bfe.u32 odd, bits, 16, 1; add.u32 bits, bits, odd; add.u32 bits, bits, 0x7FFF; shr.u32 bits, bits, 16; \
     selp.b32 bits, 0x7FFF, bits, is_nan; cvt.u16.u32 {0}, bits; }}",
    "mov.b32 {}, {{0, {}}};"
}
