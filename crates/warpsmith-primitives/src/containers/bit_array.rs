//! Bits on the device.

use warpsmith_kernels_containers::{THREADS, count_bits};
use warpsmith_runtime::{Buffer, Launch, Stream};
use warpsmith_views::{BitView, BitViewMut};

use super::{Value, fill};
use crate::{Result, checks};

const WORD_BITS: usize = u32::BITS as usize;

/// Bits in device memory, which kernels test through a [`BitView`], and set and clear through a [`BitViewMut`].
///
/// ```
/// use warpsmith_primitives::BitArray;
///
/// let stream = warpsmith_runtime::Device::emulated(1).stream();
/// let odd = BitArray::from_bools(&stream, (0..100).map(|index| index % 2 == 1))?;
/// assert_eq!(odd.count()?.get()?, 50);
/// assert_eq!(odd.to_vec()?[..3], [false, true, false]);
/// # Ok::<(), warpsmith_primitives::Error>(())
/// ```
#[derive(Debug)]
pub struct BitArray {
    /// The spare bits of the last word may hold anything.
    words: Buffer<u32>,
    len: usize,
}

impl BitArray {
    /// `len` bits that are all `value`.
    pub fn filled(stream: &Stream, len: usize, value: bool) -> Result<Self> {
        let mut bits = Self { words: stream.alloc(len.div_ceil(WORD_BITS))?, len };
        bits.fill(value)?;
        Ok(bits)
    }

    /// A copy of the host's bits.
    pub fn from_bools(stream: &Stream, bits: impl IntoIterator<Item = bool>) -> Result<Self> {
        let (mut words, mut len) = (Vec::new(), 0);
        for bit in bits {
            words.resize(len / WORD_BITS + 1, 0);
            words[len / WORD_BITS] |= u32::from(bit) << (len % WORD_BITS);
            len += 1;
        }
        Ok(Self { words: stream.upload(&words)?, len })
    }

    /// A copy of `len` bits that the host keeps packed, each byte's lowest first.
    ///
    /// # Errors
    /// [`LengthMismatch`](crate::Error::LengthMismatch) unless there are just enough bytes.
    pub fn from_packed(stream: &Stream, bytes: &[u8], len: usize) -> Result<Self> {
        let expected = len.div_ceil(u8::BITS as usize);
        checks::same_length("bytes of bits", expected, bytes.len())?;
        let mut bits = Self::filled(stream, len, false)?;
        // Every device is little-endian, so the bytes are already in the words' order.
        stream.write(bytes, bits.words.view_mut().cast().range(0..expected))?;
        Ok(bits)
    }

    /// The number of bits.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no bits.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Sets or clears every bit.
    pub fn fill(&mut self, value: bool) -> Result<()> {
        fill(&self.words.stream().clone(), self.words.view_mut(), if value { u32::MAX } else { 0 })
    }

    /// How many bits are set. The host does not wait for it.
    pub fn count(&self) -> Result<Value<u64>> {
        let stream = self.words.stream();
        let last_mask = u32::MAX >> (self.words.len() * WORD_BITS - self.len);
        let mut total = Value::unset(stream)?;
        stream.zero(total.view_mut())?;
        let launch = Launch::resident(self.words.len(), THREADS);
        stream.launch(launch, count_bits(self.words.view(), last_mask, total.view_mut()))?;
        Ok(total)
    }

    /// Waits for work on the bits, and returns a copy.
    pub fn to_vec(&self) -> Result<Vec<bool>> {
        let words = self.words.to_vec()?;
        Ok((0..self.len).map(|index| words[index / WORD_BITS] >> (index % WORD_BITS) & 1 == 1).collect())
    }

    /// The bits, for a kernel to test.
    pub fn view(&self) -> BitView<'_> {
        BitView::new(self.words.view(), self.len)
    }

    /// The bits, for a kernel to change.
    pub fn view_mut(&mut self) -> BitViewMut<'_> {
        BitViewMut::new(self.words.view_mut(), self.len)
    }
}
