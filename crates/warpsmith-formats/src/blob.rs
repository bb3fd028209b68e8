//! Bytes that lie in memory or in a file, and are shared and cut without being copied.

use std::borrow::Cow;
use std::fmt;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::Arc;

use crate::Tape;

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
}

impl Blob {
    /// All of a plain file, which is read only as far as it is asked for.
    ///
    /// # Errors
    /// If its size cannot be told.
    pub fn of_file(file: File) -> io::Result<Self> {
        Ok(Self { range: 0..file.metadata()?.len() as usize, store: Store::File(file.into()) })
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
        let room = out.len().min(self.blob.len() - start);
        let (at, out) = (self.blob.range.start + start, &mut out[..room]);
        let count = match &self.blob.store {
            Store::Memory(bytes) => (&bytes[at..]).read(out)?,
            #[cfg(unix)]
            Store::File(file) => std::os::unix::fs::FileExt::read_at(&**file, out, at as u64)?,
            #[cfg(windows)]
            Store::File(file) => std::os::windows::fs::FileExt::seek_read(&**file, out, at as u64)?,
        };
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
    use super::Spool;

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
