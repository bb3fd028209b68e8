//! Validators for formats whose smallest files are short enough to be spelt.

use warpsmith_types::paths::validator;

/// Why a reading ended before the file did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Halt {
    /// The bytes break a rule of the format.
    Broken,
    /// They ran out first. The number is the length that the file claims, or 0.
    Short(u32),
}

/// The file's length, if all of it is there and sound.
pub type Reading = Result<u32, Halt>;

/// Reads `length` bytes, given by `byte`, as a file of the validator's format.
#[inline(always)]
pub fn read(validator: u32, length: u32, byte: impl Fn(u32) -> u8) -> Reading {
    let file = File { length, byte };
    match validator {
        validator::PNG => file.png(),
        validator::GIF => file.gif(),
        validator::BMP => file.bmp(),
        validator::RIFF => file.riff(),
        _ => Err(Halt::Short(0)),
    }
}

struct File<F> {
    length: u32,
    byte: F,
}

#[inline(always)]
fn require(rule: bool) -> Result<(), Halt> {
    if rule { Ok(()) } else { Err(Halt::Broken) }
}

const fn tag(name: &[u8; 4]) -> u32 {
    u32::from_le_bytes(*name)
}

/// No format here lets a length reach 2³¹, so sums of them do not overflow.
const MAX_LENGTH: u32 = i32::MAX as u32;

impl<F: Fn(u32) -> u8> File<F> {
    #[inline(always)]
    fn u8(&self, at: u32) -> Result<u32, Halt> {
        if at < self.length { Ok(u32::from((self.byte)(at))) } else { Err(Halt::Short(0)) }
    }

    /// Four bytes, the first lowest.
    #[inline(always)]
    fn u32(&self, at: u32) -> Result<u32, Halt> {
        Ok(self.u8(at + 3)? << 24 | self.u8(at + 2)? << 16 | self.u8(at + 1)? << 8 | self.u8(at)?)
    }

    /// Chunks with their checksums, from a header of 13 bytes through image data to the end.
    #[inline(always)]
    fn png(&self) -> Reading {
        const CRC_POLYNOMIAL: u32 = 0xEDB8_8320;
        const FIRST_CHUNK: u32 = 8;
        require(self.u32(4)? == tag(b"\r\n\x1A\n"))?;
        let (mut at, mut has_data) = (FIRST_CHUNK, false);
        loop {
            let size = self.u32(at)?.swap_bytes();
            require(size <= MAX_LENGTH && (at != FIRST_CHUNK || size == 13))?;
            let kind = self.u32(at + 4)?;
            require((at == FIRST_CHUNK) == (kind == tag(b"IHDR")))?;
            let stored = self.u32(at + 8 + size)?.swap_bytes();
            let mut crc = u32::MAX;
            for at in at + 4..at + 8 + size {
                crc ^= self.u8(at)?;
                for _ in 0..8 {
                    crc = crc >> 1 ^ ((crc & 1) * CRC_POLYNOMIAL);
                }
            }
            require(!crc == stored)?;
            at += 12 + size;
            has_data |= kind == tag(b"IDAT");
            if kind == tag(b"IEND") {
                return require(has_data).map(|()| at);
            }
        }
    }

    /// Extensions and at least one image, each a chain of sub-blocks, up to the trailer.
    #[inline(always)]
    fn gif(&self) -> Reading {
        let palette = |flags: u32| (flags >> 7) * (6 << (flags & 7));
        let (mut at, mut has_image) = (13 + palette(self.u8(10)?), false);
        loop {
            match self.u8(at)? as u8 {
                b';' => return require(has_image).map(|()| at + 1),
                b'!' => require(matches!(self.u8(at + 1)?, 0x01 | 0xF9 | 0xFE | 0xFF)).map(|()| at += 2)?,
                b',' => {
                    at += 10 + palette(self.u8(at + 9)?);
                    let (code_bits, first_block) = (self.u8(at)?, self.u8(at + 1)?);
                    require(matches!(code_bits, 2..=8) && first_block != 0)?;
                    (at, has_image) = (at + 1, true);
                }
                _ => return Err(Halt::Broken),
            }
            loop {
                let size = self.u8(at)?;
                at += 1 + size;
                if size == 0 {
                    break;
                }
            }
        }
    }

    /// A known header with one plane and a known depth, and pixels that start between it and the stated end.
    #[inline(always)]
    fn bmp(&self) -> Reading {
        let (size, pixels, header) = (self.u32(2)?, self.u32(10)?, self.u32(14)?);
        require(matches!(header, 12 | 40 | 52 | 56 | 108 | 124))?;
        require(14 + header <= pixels && pixels < size && size <= MAX_LENGTH)?;
        let planes_and_depth = self.u32(if header == 12 { 22 } else { 26 })?;
        require(planes_and_depth & 0xFFFF == 1 && matches!(planes_and_depth >> 16, 1 | 4 | 8 | 16 | 24 | 32))?;
        if size <= self.length { Ok(size) } else { Err(Halt::Short(size)) }
    }

    /// Chunks, padded to even lengths, that fill the stated size.
    #[inline(always)]
    fn riff(&self) -> Reading {
        const FIRST_CHUNK: u32 = 12;
        let stated = self.u32(4)?;
        require((FIRST_CHUNK..=MAX_LENGTH).contains(&stated))?;
        let (size, mut at) = (8 + stated, FIRST_CHUNK);
        while at < size {
            require(size - at >= 8)?;
            let chunk = self.u32(at + 4).map_err(|_| Halt::Short(size))?;
            require(chunk <= size - at - 8)?;
            at += 8 + chunk + chunk % 2;
        }
        if size <= self.length { Ok(size) } else { Err(Halt::Short(size)) }
    }
}
