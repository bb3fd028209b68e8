//! The structure checks of the bit-path search. Each returns `None` when the bytes run out too soon to tell.

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Verdict {
    Unknown,
    Broken,
    /// Sound as far as it goes, and meant to have this length.
    Length(usize),
}

use Verdict::{Broken, Length};

pub(crate) fn check(magic: &[u8], file: &[u8]) -> Verdict {
    let verdict = match magic {
        [0x89, b'P', b'N', b'G', ..] => png(file),
        [b'G', b'I', b'F', b'8', ..] => gif(file),
        [b'B', b'M', ..] => bmp(file),
        [b'R', b'I', b'F', b'F', ..] => riff(file),
        _ => None,
    };
    verdict.unwrap_or(Verdict::Unknown)
}

fn little(file: &[u8], at: usize) -> Option<usize> {
    Some(u32::from_le_bytes(*file.get(at..)?.first_chunk()?) as usize)
}

fn big(file: &[u8], at: usize) -> Option<usize> {
    Some(u32::from_be_bytes(*file.get(at..)?.first_chunk()?) as usize)
}

fn crc(bytes: &[u8]) -> usize {
    let bits = bytes.iter().flat_map(|byte| (0..8).map(move |bit| u32::from(byte >> bit & 1)));
    !bits.fold(u32::MAX, |crc, bit| if crc & 1 == bit { crc >> 1 } else { crc >> 1 ^ 0xEDB8_8320 }) as usize
}

fn png(file: &[u8]) -> Option<Verdict> {
    if file.get(..8)? != b"\x89PNG\r\n\x1A\n" {
        return Some(Broken);
    }
    let (mut rest, mut kinds) = (&file[8..], Vec::<&[u8]>::new());
    while kinds.last().is_none_or(|kind| kind != b"IEND") {
        let size = big(rest, 0)?;
        if size >= 1 << 31
            || kinds.is_empty() && size != 13
            || (rest.get(4..8)? == b"IHDR") != kinds.is_empty()
            || big(rest, 8 + size)? != crc(&rest[4..8 + size])
        {
            return Some(Broken);
        }
        kinds.push(&rest[4..8]);
        rest = &rest[12 + size..];
    }
    Some(if kinds.contains(&&b"IDAT"[..]) { Length(file.len() - rest.len()) } else { Broken })
}

fn gif(file: &[u8]) -> Option<Verdict> {
    let palette = |flags: u8| if flags < 0x80 { 0 } else { 3 * 2usize.pow(u32::from(flags % 8) + 1) };
    let (mut rest, mut images) = (file.get(13 + palette(*file.get(10)?)..)?, 0);
    loop {
        match rest {
            [] | [b'!'] => return None,
            [b';', after @ ..] if images > 0 => return Some(Length(file.len() - after.len())),
            [b'!', 0x01 | 0xF9 | 0xFE | 0xFF, blocks @ ..] => rest = blocks,
            [b',', ..] => {
                rest = rest.get(10 + palette(*rest.get(9)?)..)?;
                if !matches!(rest.first_chunk()?, [2..=8, 1..=255]) {
                    return Some(Broken);
                }
                (rest, images) = (&rest[1..], images + 1);
            }
            _ => return Some(Broken),
        }
        while *rest.first()? != 0 {
            rest = rest.get(1 + usize::from(rest[0])..)?;
        }
        rest = &rest[1..];
    }
}

fn bmp(file: &[u8]) -> Option<Verdict> {
    let (size, pixels, header) = (little(file, 2)?, little(file, 10)?, little(file, 14)?);
    let sound = [12, 40, 52, 56, 108, 124].contains(&header)
        && (14 + header..size).contains(&pixels)
        && size < 1 << 31
        && matches!(file.get(if header == 12 { 22..26 } else { 26..30 })?, [1, 0, 1 | 4 | 8 | 16 | 24 | 32, 0]);
    Some(if sound { Length(size) } else { Broken })
}

fn riff(file: &[u8]) -> Option<Verdict> {
    let end = 8 + little(file, 4)?;
    let (mut sound, mut at) = ((20..8 + (1 << 31)).contains(&end), 12);
    while sound && at < end {
        let chunk_end = at + 8 + little(file, at + 4).unwrap_or(0);
        sound = chunk_end <= end;
        if at + 8 > file.len() {
            break;
        }
        at = chunk_end.next_multiple_of(2);
    }
    Some(if sound { Length(end) } else { Broken })
}
