//! Bytes that are produced only as far as a parser asks for them.

use std::borrow::Cow;
use std::io::{self, BufRead, Read};
use std::ops::Range;

use crate::Blob;

/// Appends the bytes from position `buffer.len()` up to position `end` to the buffer.
type Fill<'a> = Box<dyn FnMut(&mut Vec<u8>, usize) + 'a>;

/// The bytes from a candidate file's start to the end of the stream that holds it.
///
/// Most candidates fail within a few bytes, while the stream may run on for megabytes that are costly to read.
pub struct Tape<'a> {
    buffer: Cow<'a, [u8]>,
    source: Source<'a>,
    length: usize,
    reach: usize,
}

enum Source<'a> {
    /// The buffer has all the bytes.
    Buffer,
    /// The buffer has the first bytes, and grows.
    Fill(Fill<'a>),
    /// The buffer has the bytes from this position on, and moves.
    Window(&'a Blob, usize),
}

impl<'a> Tape<'a> {
    const FIRST_READ: usize = 64;

    /// A tape of bytes that are all there.
    pub fn of(bytes: &'a [u8]) -> Self {
        Self { buffer: Cow::Borrowed(bytes), source: Source::Buffer, length: bytes.len(), reach: 0 }
    }

    /// A tape of `length` bytes. `fill` extends a buffer of them to the length that it is given.
    pub fn lazy(length: usize, fill: impl FnMut(&mut Vec<u8>, usize) + 'a) -> Self {
        Self { buffer: Cow::Owned(Vec::new()), source: Source::Fill(Box::new(fill)), length, reach: 0 }
    }

    /// A tape of a file that is too large for memory. Where it cannot be read, it seems to be cut off.
    pub(crate) fn windowed(file: &'a Blob) -> Self {
        Self { buffer: Cow::Owned(Vec::new()), source: Source::Window(file, 0), length: file.len(), reach: 0 }
    }

    /// How many bytes there are, read or not.
    #[allow(clippy::len_without_is_empty)]
    pub fn len(&self) -> usize {
        self.length
    }

    /// The furthest position asked for so far. It is past `len` if a parser wanted more than there is.
    pub fn reach(&self) -> usize {
        self.reach
    }

    /// How many bytes have had to be produced so far.
    pub fn produced(&self) -> usize {
        self.buffer.len()
    }

    /// Exactly `count` bytes at `start`, or nothing if the tape ends before that.
    pub fn get(&mut self, start: usize, count: usize) -> Option<&[u8]> {
        let end = start.saturating_add(count);
        self.reach = self.reach.max(end);
        (end <= self.length).then(|| self.up_to(start, count)).filter(|bytes| bytes.len() == count)
    }

    /// `count` bytes at `start`, or as many of them as there are.
    pub fn up_to(&mut self, start: usize, count: usize) -> &[u8] {
        self.reach = self.reach.max(start.saturating_add(count));
        let end = start.saturating_add(count).min(self.length);
        let start = start.min(end);
        match &mut self.source {
            Source::Fill(fill) if end > self.buffer.len() => {
                let target = end.max(2 * self.buffer.len()).max(Self::FIRST_READ).min(self.length);
                fill(self.buffer.to_mut(), target);
            }
            Source::Window(file, first) => {
                if start < *first || end > *first + self.buffer.len() {
                    // A parser that reads straight on gets ever more at once.
                    let goes_on = (*first..=*first + self.buffer.len()).contains(&start);
                    let size = if goes_on { 2 * self.buffer.len() } else { 0 }.clamp(1 << 12, 1 << 18);
                    (*first, self.buffer) = (start, file.slice(start..self.length).head(size.max(end - start)).into());
                }
                return self.buffer.get(start - *first..end - *first).unwrap_or_default();
            }
            _ => {}
        }
        &self.buffer[start..end]
    }

    /// Exactly `N` bytes at `start`.
    pub fn array<const N: usize>(&mut self, start: usize) -> Option<[u8; N]> {
        self.get(start, N)?.try_into().ok()
    }

    /// The byte at `at`.
    pub fn byte(&mut self, at: usize) -> Option<u8> {
        self.get(at, 1).map(|bytes| bytes[0])
    }

    /// The little-endian number of `N` bytes at `at`, capped as in [`number`].
    pub(crate) fn le<const N: usize>(&mut self, at: usize) -> Option<usize> {
        self.get(at, N).map(|bytes| number(bytes.iter().rev()))
    }

    /// The big-endian number of `N` bytes at `at`, capped as in [`number`].
    pub(crate) fn be<const N: usize>(&mut self, at: usize) -> Option<usize> {
        self.get(at, N).map(number)
    }

    /// Whether `expected` stands at `at`.
    pub fn has(&mut self, at: usize, expected: &[u8]) -> bool {
        self.get(at, expected.len()) == Some(expected)
    }

    /// The CRC-32 of `count` bytes at `start`.
    pub fn crc32(&mut self, start: usize, count: usize) -> Option<usize> {
        self.get(start, count).map(|bytes| crc32fast::hash(bytes) as usize)
    }

    /// The first position in `starts` at which `needle` stands. Reads ahead in proportion to the way already gone.
    pub fn find(&mut self, starts: Range<usize>, needle: &[u8]) -> Option<usize> {
        let mut at = starts.start;
        while at < starts.end.min(self.length) {
            let step = (at - starts.start).clamp(Self::FIRST_READ, 1 << 20).min(starts.end - at);
            if let Some(found) = memchr::memmem::find(self.up_to(at, step + needle.len() - 1), needle) {
                return Some(at + found);
            }
            at += step;
        }
        None
    }

    /// A reader from `start` on, for the codecs.
    pub(crate) fn cursor(&mut self, start: usize) -> Cursor<'_, 'a> {
        Cursor { tape: self, start, position: start }
    }
}

/// The number with these bytes, the highest first. It is capped far past any tape's end, so that sums of a few sizes
/// and offsets from a file cannot overflow.
pub(crate) fn number<'b>(bytes: impl IntoIterator<Item = &'b u8>) -> usize {
    const CAP: usize = 1 << 55;
    bytes.into_iter().fold(0, |value, &byte| (value << 8 | usize::from(byte)).min(CAP))
}

pub(crate) struct Cursor<'t, 'a> {
    tape: &'t mut Tape<'a>,
    start: usize,
    position: usize,
}

impl Cursor<'_, '_> {
    /// The position on the tape of the first byte not yet consumed.
    pub fn position(&self) -> usize {
        self.position
    }
}

impl BufRead for Cursor<'_, '_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        // Looking ahead in proportion keeps a quick failure cheap and a long stream fast.
        let ahead = (self.position - self.start).clamp(Tape::FIRST_READ, 1 << 16);
        Ok(self.tape.up_to(self.position, ahead))
    }

    fn consume(&mut self, amount: usize) {
        self.position += amount;
    }
}

impl Read for Cursor<'_, '_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(out)?;
        self.consume(count);
        Ok(count)
    }
}
