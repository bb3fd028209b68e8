//! Items as plain bits, for kernels that serve every type of one width.

use core::ops::{BitAnd, BitXor};

use bytemuck::Pod;

mod sealed {
    pub trait Sealed {}

    impl Sealed for u32 {}
    impl Sealed for u64 {}
}

/// `u32` or `u64`. The radix sort's unchecked stores trust these methods, so no other type can have them.
pub trait Word: sealed::Sealed + Pod + Ord + Into<u64> + BitAnd<Output = Self> + BitXor<Output = Self> {
    /// Every bit set.
    const ONES: Self;

    /// The low bits of `wide`.
    fn truncated(wide: u64) -> Self;

    /// Every bit set if the top one is, and none if it is not.
    fn spread_sign(self) -> Self;

    /// The 32 bits from bit `shift` up.
    fn bits_from(self, shift: u32) -> u32;

    /// How far `self` lies above `origin`, going round at the top.
    fn above(self, origin: Self) -> Self;
}

macro_rules! word {
    ($type:ty) => {
        impl Word for $type {
            const ONES: Self = Self::MAX;

            #[inline(always)]
            fn truncated(wide: u64) -> Self {
                wide as Self
            }

            #[inline(always)]
            fn spread_sign(self) -> Self {
                (self.cast_signed() >> (Self::BITS - 1)).cast_unsigned()
            }

            #[inline(always)]
            fn bits_from(self, shift: u32) -> u32 {
                (self >> shift) as u32
            }

            #[inline(always)]
            fn above(self, origin: Self) -> Self {
                self.wrapping_sub(origin)
            }
        }
    };
}

word!(u32);
word!(u64);

/// Maps keys to unsigned words that have the same order, and back.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Ordering<W> {
    /// Flipped if the key is negative: a float's magnitude.
    pub if_negative: W,
    /// Flipped always: the sign of a signed key, and everything for a falling order.
    pub always: W,
}

// SAFETY: two fields of one `Pod` type leave no padding.
unsafe impl<W: Pod> bytemuck::Zeroable for Ordering<W> {}
// SAFETY: as above.
unsafe impl<W: Pod> Pod for Ordering<W> {}

impl<W: Word> Ordering<W> {
    /// The same for narrower words.
    #[inline(always)]
    pub fn narrowed(wide: Ordering<u64>) -> Self {
        Self { if_negative: W::truncated(wide.if_negative), always: W::truncated(wide.always) }
    }

    /// Whether keys are their own words.
    #[inline(always)]
    pub fn is_plain(self) -> bool {
        self.if_negative == W::zeroed() && self.always == W::zeroed()
    }

    /// The word for a key.
    #[inline(always)]
    pub fn encode(self, key: W) -> W {
        key ^ (key.spread_sign() & self.if_negative) ^ self.always
    }

    /// The key for a word.
    #[inline(always)]
    pub fn decode(self, word: W) -> W {
        let key = word ^ self.always;
        key ^ (key.spread_sign() & self.if_negative)
    }
}
