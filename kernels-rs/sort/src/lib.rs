//! `warpsmith-primitives`' sorts, merges and searches of numbers, as words. This crate is a part of that one.

#![no_std]
#![doc(hidden)]

use bytemuck::{Pod, Zeroable};
use warpsmith_algorithms::kernels::radix::Pass;
use warpsmith_algorithms::{Function, instances};
use warpsmith_collectives::word::{Ordering, Word};
use warpsmith_simt::instance;

warpsmith_simt::module!(include_str!("../kernels.ptx"));

/// The key of a word.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Itself;

impl<W: Word> Function<W> for Itself {
    type Output = W;
    const IS_IDENTITY: bool = true;

    #[inline(always)]
    fn call(self, word: W) -> W {
        word
    }
}

/// Compares the bits of a mask, once words are encoded.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Less {
    pub ordering: Ordering<u64>,
    pub mask: u64,
}

impl<W: Word> Function<(W, W)> for Less {
    type Output = bool;

    #[inline(always)]
    fn call(self, (a, b): (W, W)) -> bool {
        let key = |word: W| Ordering::narrowed(self.ordering).encode(word) & W::truncated(self.mask);
        key(a) < key(b)
    }
}

/// The same for integers, which saves two instructions for each.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct IntegerLess {
    pub flipped: u64,
    pub mask: u64,
}

impl<W: Word> Function<(W, W)> for IntegerLess {
    type Output = bool;

    #[inline(always)]
    fn call(self, pair: (W, W)) -> bool {
        Less { ordering: Ordering { if_negative: 0, always: self.flipped }, mask: self.mask }.call(pair)
    }
}

macro_rules! words {
    ($($word:ty),+) => {$(
        instances!(Itself: SortByKey<$word>, TopK<$word>);
        instance!(Itself; Pass<'_, $word, u32>);
        instance!(Itself; Pass<'_, $word, u64>);
        instances!(Less: Sort<$word>, Search<$word>, ArgMin<$word>);
        instances!(IntegerLess: Sort<$word>, ArgMin<$word>);
    )+};
}

words!(u32, u64);
