//! A number of 256 bits.

use core::cmp::Ordering;

use bytemuck::{Pod, Zeroable};
use warpsmith_simt::{Slice, SliceMut, wide};

/// A number below 2²⁵⁶, as four limbs with the lowest first.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Pod, Zeroable)]
pub struct Element(pub [u64; 4]);

#[repr(C, align(16))]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Aligned(Element);

impl Element {
    /// 0.
    pub const ZERO: Self = Self([0; 4]);

    /// 1.
    pub const ONE: Self = Self([1, 0, 0, 0]);

    /// What the address of a view must be a multiple of for [`load`](Self::load) and [`store`](Self::store). Any range
    /// of a buffer of elements is.
    pub const ALIGNMENT: u64 = align_of::<Aligned>() as u64;

    /// Reads an item in two accesses, where the view's own `load` takes four. Only kernels call this.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn load(items: Slice<Self>, index: usize) -> Self {
        items.cast::<Aligned>().load(index).0
    }

    /// Writes an item in two accesses. Only kernels call this.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn store(self, items: SliceMut<Self>, index: usize) {
        items.cast::<Aligned>().store(index, Aligned(self));
    }

    /// The same as `==`, with no call to compare memory, which a kernel would make in local memory.
    #[inline(always)]
    pub fn equals(self, other: Self) -> bool {
        let (Self(a), Self(b)) = (self, other);
        (a[0] ^ b[0]) | (a[1] ^ b[1]) | (a[2] ^ b[2]) | (a[3] ^ b[3]) == 0
    }

    #[inline(always)]
    pub(crate) fn is_odd(self) -> bool {
        self.0[0] & 1 == 1
    }

    /// Half of the number that has `top` as its bit 256, rounded down.
    #[inline(always)]
    pub(crate) fn halve(self, top: bool) -> Self {
        let Self([a, b, c, d]) = self;
        Self([a >> 1 | b << 63, b >> 1 | c << 63, c >> 1 | d << 63, d >> 1 | u64::from(top) << 63])
    }

    /// Chooses limb by limb, which keeps both in registers.
    #[inline(always)]
    pub(crate) fn choose(first: bool, Self(a): Self, Self(b): Self) -> Self {
        let limb = |index: usize| core::hint::select_unpredictable(first, a[index], b[index]);
        Self([limb(0), limb(1), limb(2), limb(3)])
    }
}

impl From<u64> for Element {
    #[inline(always)]
    fn from(value: u64) -> Self {
        Self([value, 0, 0, 0])
    }
}

impl Ord for Element {
    #[inline(always)]
    fn cmp(&self, other: &Self) -> Ordering {
        match wide::subtract(self.0, other.0) {
            (_, true) => Ordering::Less,
            _ if self.equals(*other) => Ordering::Equal,
            _ => Ordering::Greater,
        }
    }
}

impl PartialOrd for Element {
    #[inline(always)]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}
