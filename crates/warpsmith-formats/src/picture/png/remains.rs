//! Recovers the lower rows of a picture that a shorter one was saved over. Screenshot tools once did that on cropping
//! (CVE-2023-21036 and CVE-2023-28303), and left the end of the old file after the end of the new.

use super::chunks::{self, CRC, HEAD, OnDamage, Outline, SIGNATURE};
use super::filter::PAETH;
use crate::codec::{self, Stop};
use crate::{Tape, limits};

/// How far back a deflate stream may refer.
const WINDOW: usize = 1 << 15;
const WIDTHS: std::ops::RangeInclusive<usize> = 32..=8192;

/// A PNG file of the rows in these bytes, if they are the end of one, with its width and height.
pub(super) fn rebuilt(remains: &[u8]) -> Option<(Vec<u8>, [u32; 2])> {
    let end = memchr::memmem::find(remains, b"\0\0\0\0IEND\xAE\x42\x60\x82")?;
    let is_sound = |&at: &usize| chunks::stated(&mut Tape::of(remains), at).is_some_and(|chunk| chunk.is_sound());
    let whole = memchr::memmem::find_iter(&remains[..end], b"IDAT")
        .filter_map(|name| name.checked_sub(4))
        .take(4)
        .find(is_sound);
    // Only its name tells where a header is, and a file with one is for the other repairs.
    memchr::memmem::find(&remains[..end], b"IHDR").is_none().then_some(())?;
    let first = whole.unwrap_or(end);
    let outline = Outline::read(&mut Tape::of(remains), first, OnDamage::Stop);
    let packed = [&remains[..first.saturating_sub(CRC)], &outline.packed(remains)].concat();

    let shifted: Vec<Vec<u8>> = (0..8)
        .map(|bits| packed.array_windows().map(|&pair| (u16::from_le_bytes(pair) >> bits) as u8).collect())
        .collect();
    let starts = (0..packed.len().min(1 << 18)).flat_map(|at| shifted.iter().filter_map(move |own| own.get(at..)));
    // One place in 500 looks like a start, and few of those get past their own codes.
    let gets_under_way =
        |own: &&[u8]| starts_block(own) && !matches!(inflate(&own[..own.len().min(400)], 0).1, Stop::Broken);
    let to_the_end =
        |own| Some(inflate(own, 0)).filter(|(_, stop)| matches!(stop, Stop::End)).map(|(stream, _)| (own, stream));
    let (blocks, mut stream) = starts.filter(gets_under_way).take(64).find_map(to_the_end)?;
    // What was copied from the lost part differs with what stands in for that.
    let is_known: Vec<_> = stream.iter().zip(inflate(blocks, 0xFF).0).map(|(own, other)| *own == other).collect();
    let (line, channels) = line_bytes(&stream, &is_known)?;
    stream.drain(..stream.len() % line);
    let size = [(line - 1) / channels, stream.len() / line].map(|length| length as u32);
    let header = [size.map(u32::to_be_bytes).as_flattened(), &[8, if channels == 3 { 2 } else { 6 }, 0, 0, 0]].concat();
    if channels == 4 {
        make_opaque(&mut stream, line);
    }
    let chunks = [(b"IHDR", header), (b"IDAT", super::zlib::deflated(&stream)), (b"IEND", Vec::new())];
    let mut file = Vec::with_capacity(SIGNATURE.len() + 3 * (HEAD + CRC));
    file.extend(SIGNATURE.iter().copied().chain(chunks.iter().flat_map(|(kind, data)| chunks::written(kind, data))));
    Some((file, size))
}

/// Whether these bytes start a block with its own Huffman codes, whose code lengths then make a whole code (RFC 1951).
fn starts_block(bytes: &[u8]) -> bool {
    let Some(&head) = bytes.first_chunk() else { return false };
    let bits = |at: usize, count: usize| (u128::from_le_bytes(head) >> at) as usize & ((1 << count) - 1);
    let lengths = (0..bits(13, 4) + 4).map(|number| bits(17 + 3 * number, 3)).filter(|&length| length > 0);
    bits(1, 2) == 2 && bits(3, 5) < 30 && bits(8, 5) < 30 && lengths.map(|length| 128 >> length).sum::<usize>() == 128
}

/// With a stored block of `filler` before them. A last block that ends before the bytes do is no true one.
fn inflate(blocks: &[u8], filler: u8) -> (Vec<u8>, Stop) {
    let length = (WINDOW as u16).to_le_bytes();
    let packed = [&[0, length[0], length[1], !length[0], !length[1]], &[filler; WINDOW][..], blocks].concat();
    let (mut stream, decoded) = codec::inflate_up_to(&packed, 0, limits::unpacked_bytes(packed.len() as u64) as usize);
    let is_early = matches!(decoded.stop, Stop::End) && decoded.end + 8 < packed.len();
    (stream.split_off(WINDOW.min(stream.len())), if is_early { Stop::Broken } else { decoded.stop })
}

/// The length of a row with its filter byte, and the channels of a pixel. Counted from the end, each row starts with a
/// filter type, and those are far less varied than other bytes.
fn line_bytes(stream: &[u8], is_known: &[bool]) -> Option<(usize, usize)> {
    const LEAST_BITS: f64 = 40.0;
    let mut counts = [1.0; 256];
    stream.iter().zip(is_known).filter(|own| *own.1).for_each(|(&byte, _)| counts[usize::from(byte)] += 1.0);
    let total: f64 = counts.iter().sum();
    let evidence = |line: usize| {
        let mut types = [0.0; PAETH as usize + 1];
        for at in (stream.len() % line..stream.len()).step_by(line).filter(|&at| is_known[at]) {
            *types.get_mut(usize::from(stream[at]))? += 1.0;
        }
        let rows: f64 = types.iter().sum();
        let bits = |(own, all): (&f64, f64)| if *own > 0.0 { own * (own / rows * total / all).log2() } else { 0.0 };
        Some(types.iter().zip(counts).map(bits).sum::<f64>())
    };
    let lines = [3, 4].into_iter().flat_map(|channels| WIDTHS.map(move |width| 1 + channels * width));
    let (bits, line) = lines.filter_map(|line| Some((evidence(line)?, line))).max_by(|a, b| a.0.total_cmp(&b.0))?;
    // A row that is whole pixels of either size is most like itself one pixel on.
    let alike = |channels: usize| stream.iter().zip(&stream[channels..]).filter(|(a, b)| a == b && **a != 0).count();
    let channels = [3, 4].into_iter().filter(|own| (line - 1) % own == 0).max_by_key(|&own| alike(own))?;
    (bits >= LEAST_BITS).then_some((line, channels))
}

/// The rows that the first ones were told by are lost, and with them their alpha, which would be taken for 0.
fn make_opaque(stream: &mut [u8], line: usize) {
    for (number, row) in stream.chunks_mut(line).enumerate() {
        let (filter, has_above) = (row[0], number > 0);
        for (column, alpha) in row[1..].iter_mut().skip(3).step_by(4).enumerate() {
            let [left, above] = [column > 0, has_above].map(|is_there| 255 * u16::from(is_there));
            *alpha = 255 - [0, left, above, (left + above) / 2, left.max(above)][usize::from(filter.min(PAETH))] as u8;
        }
    }
}
