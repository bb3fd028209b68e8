//! A quick look at the start of a deflate stream (RFC 1951).
//!
//! A zlib header is two bytes, so one in 16,384 offsets has one by chance. This leaves about one in a thousand of
//! those.

/// How far into a block with the fixed code its symbols are followed.
const FIXED_BITS_FOLLOWED: u32 = 384;

/// The same for the sift. No header of a dynamic block is longer.
pub(crate) const FOLLOWED_BYTES: u32 = 384;

const ADLER_MODULUS: u32 = 65521;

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
        1 => header & 1 == 1 && fixed_block_holds(bytes, FIXED_BITS_FOLLOWED),
        2 => {
            let (literals, distances, lengths) = (header >> 3 & 31, header >> 8 & 31, (header >> 13 & 15) as u32 + 4);
            literals < 30 && distances < 30 && is_complete_code(bytes(2) >> 1, lengths)
        }
        _ => false,
    }
}

/// Whether a stream that opens well is still sound further on. `bytes` is asked in rising order.
#[inline(always)]
pub(crate) fn goes_on(mut bytes: impl FnMut(u32) -> u64) -> bool {
    let header = bytes(0);
    match header >> 1 & 3 {
        // Only a last block has the checksum after it.
        1 if header & 1 == 1 => fixed_block_holds(bytes, 8 * FOLLOWED_BYTES),
        2 => dynamic_codes_hold(bytes),
        _ => true,
    }
}

/// Whether the lengths in a dynamic block's header make two codes that a decoder takes.
#[inline(always)]
fn dynamic_codes_hold(mut bytes: impl FnMut(u32) -> u64) -> bool {
    /// The order in which the lengths of the header's own code come, in five bits each.
    const ORDER: u128 = {
        let (symbols, mut all, mut index) = ([16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15], 0, 0);
        while index < symbols.len() {
            (all, index) = (all | symbols[index] << (5 * index), index + 1);
        }
        all
    };
    const WHOLE: u32 = 1 << 15;
    let header = bytes(0) as u32;
    let (literals, distances, count) = ((header >> 3 & 31) + 257, (header >> 8 & 31) + 1, (header >> 13 & 15) + 4);
    // For each bit of a length, the symbols whose length has it.
    let (stored, mut ones, mut twos, mut fours) = (bytes(2) >> 1, 0, 0, 0);
    for index in 0..count {
        let (length, symbol) = ((stored >> (3 * index)) as u32, (ORDER >> (5 * index)) as u32 % 32);
        (ones, twos, fours) =
            (ones | (length & 1) << symbol, twos | (length >> 1 & 1) << symbol, fours | (length >> 2 & 1) << symbol);
    }
    let (mut position, mut done, mut last, mut spaces) = (17 + 3 * count, 0, 0, [0, 0]);
    while done < literals + distances {
        let (mut bits, mut rank, mut length) = ((bytes(position / 8) >> (position % 8)) as u32, 0, 0);
        let mut symbols = loop {
            (rank, bits, length) = (2 * rank + (bits & 1), bits >> 1, length + 1);
            let pick = |set: u32, weight: u32| if length & weight == 0 { !set } else { set };
            let symbols = pick(ones, 1) & pick(twos, 2) & pick(fours, 4);
            if length > 7 || rank < symbols.count_ones() {
                break symbols;
            }
            rank -= symbols.count_ones();
        };
        if length > 7 {
            return false;
        }
        (0..rank).for_each(|_| symbols &= symbols - 1);
        let (own, times, extra_bits) = match symbols.trailing_zeros() {
            own @ ..16 => (own, 1, 0),
            16 => (last, 3 + (bits & 3), 2),
            17 => (0, 3 + (bits & 7), 3),
            _ => (0, 11 + (bits & 127), 7),
        };
        let (space, of_literals) = ((WHOLE >> own) % WHOLE, literals.saturating_sub(done).min(times));
        spaces = [spaces[0] + space * of_literals, spaces[1] + space * (times - of_literals)];
        (position, done, last) = (position + length + extra_bits, done + times, own);
        if spaces[0] > WHOLE {
            return false;
        }
    }
    // A code of one symbol may leave half of its space unused.
    done == literals + distances && spaces[0] > 0 && (spaces[0] | spaces[1]) % (WHOLE / 2) == 0 && spaces[1] <= WHOLE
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
fn fixed_block_holds(mut bytes: impl FnMut(u32) -> u64, followed_bits: u32) -> bool {
    let (mut position, mut literals, mut literal_sum, mut copied, mut seen) = (3, 0, 0, 0, 0u64);
    while position < followed_bits {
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
            let of_copies = (adler_sum + 2 * ADLER_MODULUS - 1 - literal_sum) % ADLER_MODULUS;
            return literals > 0 && adler_sum < ADLER_MODULUS && of_copies <= 255 * copied;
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
