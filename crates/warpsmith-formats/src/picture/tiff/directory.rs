//! TIFF's directories of tagged values, in both byte orders and in BigTIFF's wider form.

use std::ops::Range;

use crate::bytes::clip;

#[derive(Clone, Copy)]
pub(crate) struct Tiff<'a> {
    pub file: &'a [u8],
    pub little_endian: bool,
    /// The size of an offset: 4, or 8 in BigTIFF.
    word: usize,
}

pub(crate) struct Directory<'a> {
    pub tiff: Tiff<'a>,
    pub entries: Vec<Entry>,
    pub extent: Range<usize>,
    /// 0 after the last.
    pub next: usize,
}

pub(crate) struct Entry {
    pub tag: u16,
    /// The size of one value.
    pub size: usize,
    /// Where the values lie, as far as the file holds them.
    pub extent: Range<usize>,
}

impl<'a> Tiff<'a> {
    pub fn new(file: &'a [u8]) -> Option<Self> {
        let (little_endian, word) = match file.first_chunk()? {
            b"II*\0" => (true, 4),
            b"MM\0*" => (false, 4),
            b"II+\0" => (true, 8),
            b"MM\0+" => (false, 8),
            _ => return None,
        };
        Some(Self { file, little_endian, word })
    }

    pub fn header(&self) -> Range<usize> {
        0..2 * self.word
    }

    pub fn first_directory(&self) -> Option<usize> {
        self.number(self.word, self.word)
    }

    pub fn number(&self, at: usize, size: usize) -> Option<usize> {
        let bytes = self.file.get(at..)?.get(..size)?.iter();
        let push = |number: usize, &byte: &u8| number << 8 | usize::from(byte);
        Some(if self.little_endian { bytes.rfold(0, push) } else { bytes.fold(0, push) })
    }

    /// The part of the file that `length` bytes at `at` cover.
    pub fn extent(&self, at: usize, length: usize) -> Range<usize> {
        let start = at.min(self.file.len());
        start..start + clip(self.file, at, length).len()
    }

    /// Reads as many of the directory's entries as the file holds.
    pub fn directory(&self, at: usize) -> Option<Directory<'a>> {
        let (count_bytes, entry_bytes) = (if self.word == 4 { 2 } else { 8 }, 4 + 2 * self.word);
        let count = self.number(at, count_bytes)?.min(u16::MAX.into());
        let end = at + count_bytes + count * entry_bytes;
        let entries = (at + count_bytes..end).step_by(entry_bytes).map_while(|at| self.entry(at)).collect();
        Some(Directory {
            tiff: *self,
            entries,
            extent: at..end + self.word,
            next: self.number(end, self.word).unwrap_or(0),
        })
    }

    fn entry(&self, at: usize) -> Option<Entry> {
        let size = match self.number(at + 2, 2)? {
            3 | 8 => 2,                      // SHORT, SSHORT
            4 | 9 | 11 | 13 => 4,            // LONG, SLONG, FLOAT, IFD
            5 | 10 | 12 | 16 | 17 | 18 => 8, // the rationals, DOUBLE, and BigTIFF's 64-bit types
            _ => 1,
        };
        let length = self.number(at + 4, self.word)?.saturating_mul(size);
        let field = at + 4 + self.word;
        let start = if length <= self.word { field } else { self.number(field, self.word)? };
        Some(Entry { tag: self.number(at, 2)? as u16, size, extent: self.extent(start, length) })
    }
}

impl Directory<'_> {
    pub fn entry(&self, tag: u16) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.tag == tag)
    }

    pub fn numbers(&self, tag: u16) -> impl Iterator<Item = usize> {
        let (extent, size) = self.entry(tag).map_or((0..0, 1), |entry| (entry.extent.clone(), entry.size));
        extent.step_by(size).map_while(move |at| self.tiff.number(at, size))
    }

    pub fn number(&self, tag: u16) -> Option<usize> {
        self.numbers(tag).next()
    }

    /// The stretches of the file that one tag's offsets and another's lengths describe. A missing length reaches to
    /// the end of the file.
    pub fn extents(&self, [offsets, lengths]: [u16; 2]) -> impl Iterator<Item = Range<usize>> {
        let lengths = self.numbers(lengths).chain(std::iter::repeat(usize::MAX));
        self.numbers(offsets).zip(lengths).map(|(at, length)| self.tiff.extent(at, length))
    }
}
