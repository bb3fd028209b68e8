//! The container that `.r1cs`, `.wtns`, `.ptau` and `.zkey` share: a version, and typed sections in any order.

#![allow(missing_docs, reason = "it serves two crates, and what is not plain from a name is said")]

use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;

use bytemuck::Pod;
use warpsmith_modular::Modulus;

use super::{BUFFER_BYTES, MAGIC_BYTES, Seekable, element, with_room};
use crate::error::invalid;
use crate::{Prime, Result};

/// A type of section, and what messages call it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kind(pub u32, pub &'static str);

pub struct Sections {
    reader: BufReader<Box<dyn Seekable>>,
    pub file_bytes: u64,
    found: Vec<(u32, Range<u64>)>,
}

impl Sections {
    /// Finds the sections of the `known` kinds, and checks that all sections together fill the file.
    pub fn index(mut file: Box<dyn Seekable>, version: u32, known: &[Kind]) -> Result<Self> {
        let file_bytes = file.seek(SeekFrom::End(0))?;
        file.seek(SeekFrom::Start(MAGIC_BYTES))?;
        let mut reader = BufReader::with_capacity(BUFFER_BYTES, file);
        let mut rest = Section { reader: &mut reader, left: file_bytes.saturating_sub(MAGIC_BYTES), name: "file" };

        let stated = rest.u32()?;
        if stated != version {
            return Err(invalid!("the file is in version {stated} of its format, and only version {version} is known"));
        }
        let mut found = Vec::<(u32, Range<u64>)>::new();
        let count = rest.u32()?;
        for index in 0..count {
            if rest.left == 0 {
                return Err(invalid!("the file is cut off: it has {index} of the {count} sections that it counts"));
            }
            let (id, bytes) = (rest.u32()?, rest.u64()?);
            let (start, left) = (file_bytes - rest.left, rest.left);
            if bytes > left {
                return Err(invalid!(
                    "the file is cut off: section {id} should have {bytes} bytes, and {left} are left"
                ));
            }
            if let Some(Kind(_, name)) = known.iter().find(|kind| kind.0 == id) {
                if found.iter().any(|(earlier, _)| *earlier == id) {
                    return Err(invalid!("the file has more than one {name}"));
                }
                found.push((id, start..start + bytes));
            }
            rest.reader.seek_relative(bytes.cast_signed())?;
            rest.left -= bytes;
        }
        rest.finish()?;
        Ok(Self { reader, file_bytes, found })
    }

    pub fn optional(&mut self, kind: Kind) -> Result<Option<Section<'_>>> {
        let Some(place) = self.place(kind) else { return Ok(None) };
        self.reader.seek(SeekFrom::Start(place.start))?;
        Ok(Some(Section { reader: &mut self.reader, left: place.end - place.start, name: kind.1 }))
    }

    /// Where a section's contents lie in the file.
    pub fn place(&self, kind: Kind) -> Option<Range<u64>> {
        self.found.iter().find(|(found, _)| *found == kind.0).map(|(_, place)| place.clone())
    }

    pub fn required(&mut self, kind: Kind) -> Result<Section<'_>> {
        self.optional(kind)?.ok_or_else(|| invalid!("the file has no {}", kind.1))
    }
}

/// Reads up to the end of one section.
pub struct Section<'a> {
    reader: &'a mut BufReader<Box<dyn Seekable>>,
    pub left: u64,
    name: &'static str,
}

impl Section<'_> {
    /// Decodes the next `len` bytes, where they lie in the buffer if it holds them all.
    #[inline(always)]
    pub fn take<T>(&mut self, len: usize, decode: impl FnOnce(&[u8]) -> T) -> Result<T> {
        let cut_off = || invalid!("the {} is cut off", self.name);
        self.left = self.left.checked_sub(len as u64).ok_or_else(cut_off)?;
        let copied = if self.reader.buffer().len() < len { Some(self.copy(len)?) } else { None };
        let value = decode(copied.as_deref().unwrap_or_else(|| &self.reader.buffer()[..len]));
        self.reader.consume(if copied.is_some() { 0 } else { len });
        Ok(value)
    }

    #[cold]
    fn copy(&mut self, len: usize) -> Result<Vec<u8>> {
        let mut bytes = vec![0; len];
        self.reader.read_exact(&mut bytes)?;
        Ok(bytes)
    }

    #[inline(always)]
    pub fn u32(&mut self) -> Result<u32> {
        self.take(size_of::<u32>(), bytemuck::pod_read_unaligned).map(u32::from_le)
    }

    pub fn u64(&mut self) -> Result<u64> {
        self.take(size_of::<u64>(), bytemuck::pod_read_unaligned).map(u64::from_le)
    }

    /// Reads `count` items as they lie in the file.
    pub fn items<T: Pod>(&mut self, count: usize) -> Result<Vec<T>> {
        let left = self.left.checked_sub((count as u64).saturating_mul(size_of::<T>() as u64));
        self.left = left.ok_or_else(|| invalid!("the {} is too short for its count of {count}", self.name))?;
        let mut items = with_room(count as u64)?;
        // Each stretch is still in the cache when it is read into.
        while items.len() < count {
            let start = items.len();
            items.resize(count.min(start + 2 * BUFFER_BYTES / size_of::<T>()), T::zeroed());
            self.reader.read_exact(bytemuck::cast_slice_mut(&mut items[start..]))?;
        }
        Ok(items)
    }

    pub fn skip(&mut self, bytes: u64) -> Result<()> {
        self.left = self.left.checked_sub(bytes).ok_or_else(|| invalid!("the {} is cut off", self.name))?;
        Ok(self.reader.seek_relative(bytes.cast_signed())?)
    }

    /// The start of a header: the size of an element, and the prime.
    pub fn prime(&mut self) -> Result<(usize, Prime)> {
        let size = self.u32()? as usize;
        if !matches!(size, 8 | 16 | 24 | 32) {
            return Err(invalid!("the header gives elements {size} bytes, and only 8, 16, 24 or 32 are supported"));
        }
        let modulus =
            Modulus::new(self.take(size, element)?).ok_or_else(|| invalid!("the header's prime is even, or 1"))?;
        Ok((size, Prime(modulus)))
    }

    pub fn finish(self) -> Result<()> {
        match self.left {
            0 => Ok(()),
            left => Err(invalid!("the {} has {left} bytes more than its counts account for", self.name)),
        }
    }
}
