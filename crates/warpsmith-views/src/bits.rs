//! Bits packed in words.

use warpsmith_simt::{Slice, SliceMut, argument};

const WORD_BITS: usize = u32::BITS as usize;

argument! {
    /// Bits that a kernel tests.
    #[derive(Debug)]
    pub struct BitView<'a> {
        words: Slice<'a, u32>,
        len: usize,
    }
}

argument! {
    /// Bits that a kernel tests, sets and clears. Any threads may do so at once, also in one word.
    #[derive(Debug)]
    pub struct BitViewMut<'a> {
        words: SliceMut<'a, u32>,
        len: usize,
    }
}

macro_rules! bits {
    ($bits:ident, $slice:ident) => {
        impl<'a> $bits<'a> {
            /// The first `len` bits of `words`, or all if there are fewer. Each word's lowest bit comes first.
            #[inline(always)]
            pub fn new(words: $slice<'a, u32>, len: usize) -> Self {
                Self { words, len: len.min(words.len() * WORD_BITS) }
            }

            /// The number of bits.
            #[inline(always)]
            pub fn len(self) -> usize {
                self.len
            }

            /// Whether there are no bits.
            #[inline(always)]
            pub fn is_empty(self) -> bool {
                self.len == 0
            }

            /// The word that holds a bit, and the bit's mask in it.
            #[inline(always)]
            #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
            fn locate(self, index: usize) -> (usize, u32) {
                // The emulator's own check would miss an index among the spare bits of the last word.
                #[cfg(not(target_arch = "nvptx64"))]
                assert!(index < self.len, "bit {index} is outside 0..{}", self.len);
                (index / WORD_BITS, 1 << (index % WORD_BITS))
            }
        }
    };
}

bits!(BitView, Slice);
bits!(BitViewMut, SliceMut);

impl BitView<'_> {
    /// Whether a bit is set. Only kernels call this.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn test(self, index: usize) -> bool {
        let (word, mask) = self.locate(index);
        self.words.load(word) & mask != 0
    }
}

/// Only kernels call these.
impl BitViewMut<'_> {
    /// Whether a bit is set, while other threads may be changing its word.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn test(self, index: usize) -> bool {
        let (word, mask) = self.locate(index);
        self.words.load_acquire(word) & mask != 0
    }

    /// Sets a bit atomically, and returns whether it was set before.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn set(self, index: usize) -> bool {
        let (word, mask) = self.locate(index);
        self.words.atomic_or(word, mask) & mask != 0
    }

    /// Clears a bit atomically, and returns whether it was set before.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn clear(self, index: usize) -> bool {
        let (word, mask) = self.locate(index);
        self.words.atomic_and(word, !mask) & mask != 0
    }
}
