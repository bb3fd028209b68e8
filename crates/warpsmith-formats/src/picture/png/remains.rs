//! Recovers the lower rows of a picture that a shorter one was saved over. Screenshot tools once did that on cropping
//! (CVE-2023-21036 and CVE-2023-28303), and left the end of the old file after the end of the new.

use super::chunks::{self, CRC, HEAD, OnDamage, Outline, SIGNATURE};
use super::filter::PAETH;
use crate::codec::{self, Stop};
use crate::{Tape, limits};

/// How far back a deflate stream may refer.
const WINDOW: usize = 1 << 15;
const WIDTHS: std::ops::RangeInclusive<usize> = 32..=8192;

/// A byte as two runs give it, with different stand-ins for the lost part. It is known if they agree. Otherwise the two
/// tell which byte of the lost part it is a copy of.
type Byte = [u8; 2];

fn marks(place: usize) -> Byte {
    let [low, high] = (place as u16).to_le_bytes();
    [low, if low == high { u8::MAX } else { high }]
}

fn known([first, second]: Byte) -> Option<u8> {
    (first == second).then_some(first)
}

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
    let chunks_at = whole.unwrap_or(end);
    let outline = Outline::read(&mut Tape::of(remains), chunks_at, OnDamage::Stop);
    let packed = [&remains[..chunks_at.saturating_sub(CRC)], &outline.packed(remains)].concat();

    let shifted: Vec<Vec<u8>> = (0..8)
        .map(|bits| packed.array_windows().map(|&pair| (u16::from_le_bytes(pair) >> bits) as u8).collect())
        .collect();
    let starts = (0..packed.len().min(1 << 18)).flat_map(|at| shifted.iter().filter_map(move |own| own.get(at..)));
    // One place in 500 looks like a start, and few of those get past their own codes.
    let gets_under_way =
        |own: &&[u8]| starts_block(own) && !matches!(inflate(&own[..own.len().min(400)], |_| 0).1, Stop::Broken);
    let to_the_end = |own| {
        Some(inflate(own, |place| marks(place)[0]))
            .filter(|(_, stop)| matches!(stop, Stop::End))
            .map(|(stream, _)| (own, stream))
    };
    let (blocks, first) = starts.filter(gets_under_way).take(64).find_map(to_the_end)?;
    let second = inflate(blocks, |place| marks(place)[1]).0;
    let bytes: Vec<Byte> = first.into_iter().zip(second).map(Byte::from).collect();
    let line = line_bytes(&bytes)?;
    let bytes = &bytes[bytes.len() % line..];
    let (channels, mut stream) = (channels(bytes, line)?, filled(bytes, line));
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
fn inflate(blocks: &[u8], filler: fn(usize) -> u8) -> (Vec<u8>, Stop) {
    let length = (WINDOW as u16).to_le_bytes();
    let packed =
        [&[0, length[0], length[1], !length[0], !length[1]], &Vec::from_iter((0..WINDOW).map(filler))[..], blocks]
            .concat();
    let (mut stream, decoded) = codec::inflate_up_to(&packed, 0, limits::unpacked_bytes(packed.len() as u64) as usize);
    let is_early = matches!(decoded.stop, Stop::End) && decoded.end + 8 < packed.len();
    (stream.split_off(WINDOW.min(stream.len())), if is_early { Stop::Broken } else { decoded.stop })
}

/// The length of a row with its filter byte. Counted from the end, each row starts with a filter type, and those are far
/// less varied than other bytes.
fn line_bytes(bytes: &[Byte]) -> Option<usize> {
    const LEAST_BITS: f64 = 40.0;
    const ROWS: usize = 600;
    let mut counts = vec![0u32; 1 << 16];
    bytes.iter().for_each(|&byte| counts[usize::from(u16::from_le_bytes(byte))] += 1);
    let evidence = |line: usize| {
        let is_type = |&byte: &Byte| known(byte).is_none_or(|own| own <= PAETH).then_some(u16::from_le_bytes(byte));
        let mut types: Vec<_> =
            bytes.iter().rev().skip(line - 1).step_by(line).take(ROWS).map(is_type).collect::<Option<_>>()?;
        types.sort_unstable();
        let bits = |same: &[u16]| {
            let (among_types, among_all) =
                (same.len() as f64 / types.len() as f64, f64::from(counts[usize::from(same[0])]) / bytes.len() as f64);
            (same.len() - 1) as f64 * (among_types / among_all).log2()
        };
        // Every second row would do as well, but for their number.
        Some(
            types.chunk_by(|a, b| a == b).map(bits).sum::<f64>() * (bytes.len() / line) as f64
                / types.len().max(1) as f64,
        )
    };
    let lines = [3, 4].into_iter().flat_map(|channels| WIDTHS.map(move |width| 1 + channels * width));
    let (bits, line) = lines.filter_map(|line| Some((evidence(line)?, line))).max_by(|a, b| a.0.total_cmp(&b.0))?;
    (bits >= LEAST_BITS).then_some(line)
}

/// Where a row is whole pixels of either size, alpha gives itself away by hardly changing.
fn channels(bytes: &[Byte], line: usize) -> Option<usize> {
    let changes = |lane: usize| {
        let of_row =
            |row: &[Byte]| row[1 + lane..].array_windows::<5>().step_by(4).filter(|own| own[0] != own[4]).count();
        bytes.chunks(line).map(of_row).sum::<usize>()
    };
    let order = if 3 * changes(3) < changes(1) { [4, 3] } else { [3, 4] };
    order.into_iter().find(|&own| (line - 1).is_multiple_of(own))
}

/// What is unknown is mostly the ground. Under a filter that is no change, and else it is best unlike what is known.
fn filled(bytes: &[Byte], line: usize) -> Vec<u8> {
    let light = bytes.iter().filter_map(|&own| known(own)).map(|own| i64::from(own) - 170).sum::<i64>() > 0;
    let row = |row: &[Byte]| {
        let filter = known(row[0]).filter(|&own| own <= PAETH).unwrap_or(0);
        let ground = if filter == 0 && !light { u8::MAX } else { 0 };
        Vec::from_iter([filter].into_iter().chain(row[1..].iter().map(|&own| known(own).unwrap_or(ground))))
    };
    bytes.chunks(line).flat_map(row).collect()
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
