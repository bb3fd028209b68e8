//! Bytes that lie in memory or in a file, and are shared, cut and joined without being copied.

use std::borrow::Cow;
use std::fmt;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::Arc;

use crate::{Tape, limits};

/// A stretch of some bytes. A clone shares them.
#[derive(Clone)]
pub struct Blob {
    store: Store,
    range: Range<usize>,
}

#[derive(Clone)]
enum Store {
    Memory(Arc<Vec<u8>>),
    File(Arc<File>),
    Zeros,
    /// Pieces that are not empty, each with the position of its start.
    Joined(Arc<[(usize, Blob)]>),
}

impl Store {
    fn is(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Memory(own), Self::Memory(other)) => Arc::ptr_eq(own, other),
            (Self::File(own), Self::File(other)) => Arc::ptr_eq(own, other),
            (Self::Joined(own), Self::Joined(other)) => Arc::ptr_eq(own, other),
            _ => false,
        }
    }
}

impl Blob {
    /// All of a plain file, which is read only as far as it is asked for.
    ///
    /// # Errors
    /// If its size cannot be told.
    pub fn of_file(file: File) -> io::Result<Self> {
        Ok(Self { range: 0..file.metadata()?.len() as usize, store: Store::File(file.into()) })
    }

    /// They take no memory.
    pub(crate) fn zeros(length: usize) -> Self {
        Self { store: Store::Zeros, range: 0..length }
    }

    /// The pieces end to end, each left where it lies.
    pub fn joined(pieces: impl IntoIterator<Item = Self>) -> Self {
        /// Far past any file, so that forged lengths cannot make a sum overflow.
        const LONGEST: usize = 1 << 55;
        let (mut placed, mut length) = (Vec::<(usize, Self)>::new(), 0);
        for piece in pieces {
            let piece = if piece.len() > LONGEST - length { piece.slice(0..LONGEST - length) } else { piece };
            let size = piece.len();
            match placed.last_mut() {
                _ if size == 0 => {}
                Some((_, last)) if last.range.end == piece.range.start && last.store.is(&piece.store) => {
                    last.range.end = piece.range.end;
                }
                _ => placed.push((length, piece)),
            }
            length += size;
        }
        match placed.len() {
            0 | 1 => placed.pop().map(|(_, only)| only).unwrap_or_default(),
            _ => Self { store: Store::Joined(placed.into()), range: 0..length },
        }
    }

    /// The stretches that are not known to be zeros, in order. The holes of a sparse file lie between them.
    pub fn filled(&self) -> Vec<Range<usize>> {
        let mut stretches = Vec::new();
        self.add_filled(0, &mut stretches);
        stretches
    }

    /// How many bytes are not known to be zeros.
    pub fn filled_len(&self) -> usize {
        self.filled().iter().map(Range::len).sum()
    }

    /// Whether it may be read whole. A small file can claim a long member that is nearly all a hole.
    pub fn fits_in_memory(&self) -> bool {
        self.len() <= limits::SURELY_WHOLE
            || self.len() as u64 <= limits::WHOLE_BYTES && self.len() <= 64 * self.filled_len()
    }

    fn add_filled(&self, start: usize, stretches: &mut Vec<Range<usize>>) {
        let mut add = |own: Range<usize>| {
            let own = own.start - self.range.start + start..own.end - self.range.start + start;
            match stretches.last_mut() {
                Some(last) if last.end == own.start => last.end = own.end,
                _ => stretches.extend(Some(own).filter(|own| !own.is_empty())),
            }
        };
        match &self.store {
            Store::Zeros => {}
            // Asking the system takes as long as reading a short stretch does.
            #[cfg(target_os = "linux")]
            Store::File(file) if self.len() > 1 << 16 => outside_holes(file, self.range.clone()).for_each(add),
            Store::Memory(_) | Store::File(_) => add(self.range.clone()),
            Store::Joined(pieces) => {
                let first = pieces.partition_point(|(at, _)| *at <= self.range.start) - 1;
                for (at, piece) in pieces[first..].iter().take_while(|(at, _)| *at < self.range.end) {
                    let own = piece.slice(self.range.start.saturating_sub(*at)..self.range.end - at);
                    own.add_filled(start + at.saturating_sub(self.range.start), stretches);
                }
            }
        }
    }

    /// The file that it is all of, if there is one.
    #[cfg(target_os = "linux")]
    pub(crate) fn as_file(&self) -> Option<&File> {
        let Store::File(file) = &self.store else { return None };
        (self.range == (0..file.metadata().ok()?.len() as usize)).then_some(file)
    }

    /// Reads some bytes from position `start` on, which must lie within it.
    fn read_at(&self, start: usize, out: &mut [u8]) -> io::Result<usize> {
        let room = out.len().min(self.len() - start);
        let (at, out) = (self.range.start + start, &mut out[..room]);
        match &self.store {
            _ if room == 0 => Ok(0),
            Store::Memory(bytes) => (&bytes[at..]).read(out),
            #[cfg(unix)]
            Store::File(file) => std::os::unix::fs::FileExt::read_at(&**file, out, at as u64),
            #[cfg(windows)]
            Store::File(file) => std::os::windows::fs::FileExt::seek_read(&**file, out, at as u64),
            Store::Zeros => io::repeat(0).read(out),
            Store::Joined(pieces) => {
                let mut count = 0;
                for (first, piece) in &pieces[pieces.partition_point(|(first, _)| *first <= at) - 1..] {
                    count += piece.read_at(at + count - first, &mut out[count..])?;
                    if count == room || at + count < first + piece.len() {
                        break;
                    }
                }
                Ok(count)
            }
        }
    }

    /// How many bytes there are.
    pub fn len(&self) -> usize {
        self.range.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.range.is_empty()
    }

    /// As much of `range` as there is.
    #[must_use]
    pub fn slice(&self, range: Range<usize>) -> Self {
        let end = range.end.min(self.len());
        Self { store: self.store.clone(), range: self.range.start + range.start.min(end)..self.range.start + end }
    }

    /// The bytes, if they lie in memory.
    pub fn in_memory(&self) -> Option<&[u8]> {
        if let Store::Memory(bytes) = &self.store { Some(&bytes[self.range.clone()]) } else { None }
    }

    /// All the bytes.
    ///
    /// # Errors
    /// If they lie in a file that cannot be read, or do not fit in memory.
    pub fn read(&self) -> io::Result<Cow<'_, [u8]>> {
        if let Some(bytes) = self.in_memory() {
            return Ok(bytes.into());
        }
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(self.len())?;
        self.reader().read_to_end(&mut bytes)?;
        if bytes.len() < self.len() { Err(io::Error::other("the file has become shorter")) } else { Ok(bytes.into()) }
    }

    /// The same bytes in memory.
    ///
    /// # Errors
    /// As for [`read`](Self::read).
    pub fn load(&self) -> io::Result<Self> {
        Ok(if let Cow::Owned(bytes) = self.read()? { bytes.into() } else { self.clone() })
    }

    /// Up to `count` bytes from the start. There are none if they cannot be read.
    pub fn head(&self, count: usize) -> Vec<u8> {
        self.slice(0..count).read().map(Cow::into_owned).unwrap_or_default()
    }

    /// For a parser. Of a file it holds only a window at a time.
    pub fn tape(&self) -> Tape<'_> {
        self.in_memory().map_or_else(|| Tape::windowed(self), Tape::of)
    }

    /// For a library.
    pub fn reader(&self) -> BlobReader {
        BlobReader { blob: self.clone(), position: 0 }
    }
}

/// The stretches of `within` in which a file has data. Where the system cannot tell, that is all the rest.
#[cfg(target_os = "linux")]
fn outside_holes(file: &File, mut within: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    use rustix::fs::{SeekFrom, seek};
    std::iter::from_fn(move || {
        let start = match seek(file, SeekFrom::Data(within.start as u64)) {
            Err(rustix::io::Errno::NXIO) => within.end,
            found => found.map_or(within.start, |start| start as usize),
        };
        let end = seek(file, SeekFrom::Hole(start as u64)).map_or(within.end, |end| within.end.min(end as usize));
        within.start = end;
        (start < end).then_some(start..end)
    })
}

impl Default for Blob {
    fn default() -> Self {
        Vec::new().into()
    }
}

impl From<Vec<u8>> for Blob {
    fn from(bytes: Vec<u8>) -> Self {
        Self { range: 0..bytes.len(), store: Store::Memory(bytes.into()) }
    }
}

impl From<&[u8]> for Blob {
    fn from(bytes: &[u8]) -> Self {
        bytes.to_vec().into()
    }
}

impl fmt::Debug for Blob {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes", self.len())
    }
}

/// Reads a [`Blob`] from a position of its own.
#[derive(Clone)]
pub struct BlobReader {
    blob: Blob,
    position: u64,
}

impl Read for BlobReader {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let start = usize::try_from(self.position).unwrap_or(usize::MAX).min(self.blob.len());
        let count = self.blob.read_at(start, out)?;
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for BlobReader {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(step) => (self.blob.len() as u64).checked_add_signed(step),
            SeekFrom::Current(step) => self.position.checked_add_signed(step),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}

/// Gathers pieces in memory up to a bound, and from then on in a temporary file that has no name.
pub(crate) struct Spool {
    memory_left: usize,
    piece: Vec<u8>,
    /// The file, and the present piece's place in it.
    spilled: Option<(Arc<File>, Range<usize>)>,
}

impl Spool {
    pub fn new(memory: usize, expected: usize) -> Self {
        Self { memory_left: memory, piece: Vec::with_capacity(expected.min(memory)), spilled: None }
    }

    pub fn push(&mut self, bytes: &[u8]) -> io::Result<()> {
        let Some((file, piece)) = &mut self.spilled else {
            if self.piece.len() + bytes.len() <= self.memory_left {
                self.piece.extend_from_slice(bytes);
                return Ok(());
            }
            self.spilled = Some((tempfile::tempfile()?.into(), 0..0));
            let held = std::mem::take(&mut self.piece);
            return self.push(&held).and_then(|()| self.push(bytes));
        };
        // Zeros become a hole, which takes no room on the disk.
        if !is_blank(bytes) {
            (&**file).seek(SeekFrom::Start(piece.end as u64))?;
            io::Write::write_all(&mut &**file, bytes)?;
        }
        piece.end += bytes.len();
        Ok(())
    }

    /// All that was pushed since the last call.
    pub fn take(&mut self) -> io::Result<Blob> {
        let Some((file, piece)) = &mut self.spilled else {
            self.memory_left -= self.piece.len();
            return Ok(std::mem::take(&mut self.piece).into());
        };
        file.set_len(piece.end as u64)?;
        Ok(Blob { store: Store::File(file.clone()), range: std::mem::replace(piece, piece.end..piece.end) })
    }
}

/// Whether all bytes are zero.
pub fn is_blank(bytes: &[u8]) -> bool {
    // Without an early exit inside a chunk, the compiler uses vectors.
    bytes.chunks(256).all(|chunk| chunk.iter().fold(0, |any, byte| any | byte) == 0)
}

#[cfg(test)]
mod tests {
    use super::{Blob, Spool};

    #[test]
    fn any_stretch_of_joined_pieces_is_read_and_knows_its_holes() {
        let letters = Blob::from(&b"abcdefgh"[..]);
        let inner = Blob::joined([letters.slice(4..6), letters.slice(6..8), Blob::zeros(3), letters.slice(0..2)]);
        let joined = Blob::joined([Blob::zeros(1), Blob::default(), inner.slice(1..99), letters.slice(2..3)]);
        let expected = b"\0fgh\0\0\0abc";
        for range in (0..=10).flat_map(|start| (start..=10).map(move |end| start..end)) {
            let (own, expected) = (joined.slice(range.clone()), &expected[range]);
            assert_eq!(own.read().unwrap(), expected);
            let filled: Vec<_> = own.filled().into_iter().flatten().collect();
            assert_eq!(filled, Vec::from_iter((0..expected.len()).filter(|&at| expected[at] != 0)));
        }
    }

    #[test]
    fn pieces_come_back_from_memory_and_from_the_file() {
        let pieces = [&[&b"short"[..]][..], &[b"over ", b"the bound", &[0; 300]], &[&[0; 9], b"after zeros"]];
        let mut spool = Spool::new(12, 0);
        let blobs = pieces.map(|piece| {
            piece.iter().for_each(|bytes| spool.push(bytes).unwrap());
            spool.take().unwrap()
        });
        assert_eq!(blobs.each_ref().map(|blob| blob.in_memory().is_some()), [true, false, false]);
        for (blob, piece) in blobs.iter().zip(pieces.map(<[_]>::concat)) {
            assert_eq!(blob.read().unwrap(), piece);
            assert_eq!(blob.slice(2..999).tape().up_to(1, 2), &piece[3..5]);
        }
    }
}
