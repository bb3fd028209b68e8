//! Bytes that are produced only as far as a parser asks for them.

use std::borrow::Cow;
use std::io::{self, BufRead, Read};

/// Appends the bytes from position `buffer.len()` up to position `end` to the buffer.
type Fill<'a> = Box<dyn FnMut(&mut Vec<u8>, usize) + 'a>;

/// The bytes from a suspected file's start to the end of the stream that holds it.
///
/// Most suspects fail within a few bytes, while the stream may run on for megabytes that are costly to read.
pub(crate) struct Tape<'a> {
    buffer: Cow<'a, [u8]>,
    fill: Option<Fill<'a>>,
    length: usize,
    reach: usize,
}

impl<'a> Tape<'a> {
    const FIRST_READ: usize = 64;

    pub fn of(bytes: &'a [u8]) -> Self {
        Self { buffer: Cow::Borrowed(bytes), fill: None, length: bytes.len(), reach: 0 }
    }

    pub fn lazy(length: usize, fill: impl FnMut(&mut Vec<u8>, usize) + 'a) -> Self {
        Self { buffer: Cow::Owned(Vec::new()), fill: Some(Box::new(fill)), length, reach: 0 }
    }

    /// How many bytes there are, read or not.
    pub fn len(&self) -> usize {
        self.length
    }

    /// The furthest position asked for so far. It is past `len` if a parser wanted more than there is.
    pub fn reach(&self) -> usize {
        self.reach
    }

    /// Exactly `count` bytes at `start`, or nothing if the tape ends before that.
    pub fn get(&mut self, start: usize, count: usize) -> Option<&[u8]> {
        let end = start.saturating_add(count);
        self.reach = self.reach.max(end);
        (end <= self.length).then(|| self.up_to(start, count))
    }

    /// `count` bytes at `start`, or as many of them as there are.
    pub fn up_to(&mut self, start: usize, count: usize) -> &[u8] {
        self.reach = self.reach.max(start.saturating_add(count));
        let end = start.saturating_add(count).min(self.length);
        if let Some(fill) = &mut self.fill
            && end > self.buffer.len()
        {
            let target = end.max(2 * self.buffer.len()).max(Self::FIRST_READ).min(self.length);
            fill(self.buffer.to_mut(), target);
        }
        &self.buffer[start.min(end)..end]
    }

    pub fn array<const N: usize>(&mut self, start: usize) -> Option<[u8; N]> {
        self.get(start, N)?.try_into().ok()
    }

    /// A reader from `start` on, for the codecs.
    pub fn cursor(&mut self, start: usize) -> Cursor<'_, 'a> {
        Cursor { tape: self, start, position: start }
    }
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
