//! A quick look at the start of a deflate stream (RFC 1951).
//!
//! A zlib header is two bytes, so one in 16,384 offsets has one by chance. This leaves about one in a thousand of
//! those.

/// How far into a block with the fixed code its symbols are followed.
const FIXED_BITS_FOLLOWED: u32 = 384;

/// A repeating area decodes for ever, but to fewer different bytes than this.
const LEAST_LITERALS: u32 = 10;

/// `bytes(n)` gives the eight bytes that start `n` bytes into the stream.
#[inline(always)]
pub(super) fn opens_well(bytes: impl Fn(u32) -> u64) -> bool {
    let header = bytes(0);
    match header >> 1 & 3 {
        0 => {
            let (length, complement) = ((header >> 8) as u16, (header >> 24) as u16);
            length == !complement && length > 0 && header & 0xF8 == 0
        }
        // Compressors choose the fixed code for input so short that it is one block.
        1 => header & 1 == 1 && fixed_block_holds(bytes),
        2 => {
            let (literals, distances, lengths) = (header >> 3 & 31, header >> 8 & 31, (header >> 13 & 15) as u32 + 4);
            literals < 30 && distances < 30 && is_complete_code(bytes(2) >> 1, lengths)
        }
        _ => false,
    }
}

/// Whether `count` three-bit code lengths use up every code exactly, as a compressor's always do.
#[inline(always)]
fn is_complete_code(lengths: u64, count: u32) -> bool {
    const LOW_BITS: u64 = 0o1111111111111111111;
    let used = LOW_BITS >> (3 * (19 - count));
    let (ones, twos, fours) = (lengths & used, lengths >> 1 & used, lengths >> 2 & used);
    let mut space = 0;
    for length in 1..8 {
        let pick = |bits: u64, weight: u32| if length & weight == 0 { !bits } else { bits };
        space += (pick(ones, 1) & pick(twos, 2) & pick(fours, 4)).count_ones() << (7 - length);
    }
    space == 128
}

/// Follows symbols until one refers to data that does not exist, or the block ends in a way that can be checked.
#[inline(always)]
fn fixed_block_holds(bytes: impl Fn(u32) -> u64) -> bool {
    let (mut position, mut literals, mut literal_sum, mut copied, mut seen) = (3, 0, 0, 0, 0u64);
    while position < FIXED_BITS_FOLLOWED {
        let bits = (bytes(position / 8) >> (position % 8)) as u32;
        let code = bits.reverse_bits() >> 23;
        let (symbol, width) = match code {
            0..96 => (256 + code / 4, 7),
            96..384 => (code / 2 - 48, 8),
            384..400 => (code / 2 + 88, 8),
            _ => (code - 256, 9),
        };
        position += width;
        if symbol < 256 {
            (literals, literal_sum, seen) = (literals + 1, literal_sum + symbol, seen | 1 << (symbol % 64));
            continue;
        }
        if symbol == 256 {
            // Half of the Adler checksum is one more than the sum of all bytes.
            let adler_sum = (bytes(position.div_ceil(8)) as u32).swap_bytes() & 0xFFFF;
            return literals > 0 && adler_sum.wrapping_sub(1 + literal_sum) <= 255 * copied;
        }
        let (length, length_bits) = if symbol == 285 { (255, 0) } else { value_of(symbol - 257, 2, bits >> width) };
        let bits = bits >> (width + length_bits);
        let distance_symbol = bits.reverse_bits() >> 27;
        let (distance, distance_bits) = value_of(distance_symbol, 1, bits >> 5);
        if symbol > 285 || distance >= literals + copied {
            return false;
        }
        position += length_bits + 5 + distance_bits;
        copied += length + 3;
    }
    seen.count_ones() >= LEAST_LITERALS
}

/// Lengths and distances are small floating-point numbers: the symbol holds the exponent and `mantissa_bits` bits, and
/// extra bits follow. Returns the value, counted from zero, and how many extra bits it took.
#[inline(always)]
fn value_of(symbol: u32, mantissa_bits: u32, following: u32) -> (u32, u32) {
    let extra_bits = (symbol >> mantissa_bits).saturating_sub(1);
    let mantissa = symbol - (extra_bits << mantissa_bits);
    (mantissa << extra_bits | following & ((1 << extra_bits) - 1), extra_bits)
}
