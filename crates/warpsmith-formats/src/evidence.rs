//! Tells bytes that prove something from those that a flat or repeating picture supplies free.

/// The longest repeating pattern that is looked for, in bytes.
const LONGEST_PERIOD: usize = 64;

/// The evidence in finding just these bytes where they were predicted: 8 bits each, but less for long runs of equal
/// bits, which smooth pictures are full of.
pub(crate) fn of_bytes(bytes: &[u8]) -> f64 {
    const BITS_PER_TRANSITION: usize = 3;
    let within: u32 = bytes.iter().map(|byte| ((byte ^ byte >> 1) & 0x7F).count_ones()).sum();
    let between = bytes.windows(2).filter(|pair| pair[0] & 1 != pair[1] >> 7).count();
    (BITS_PER_TRANSITION * (within as usize + between)).min(8 * bytes.len()) as f64
}

/// The evidence in a checksum or size of up to 32 bits that has the predicted value.
pub(crate) fn of_value(value: usize) -> f64 {
    of_bytes(&(value as u32).to_be_bytes())
}

/// The length of the pattern that `bytes` repeat at least twice, if they do.
pub(crate) fn period(bytes: &[u8]) -> Option<usize> {
    (1..=LONGEST_PERIOD.min(bytes.len() / 2)).find(|&period| bytes[period..] == bytes[..bytes.len() - period])
}

/// Whether a sample of up to 128 bytes has as many different values as compressed data has.
pub(crate) fn is_varied(sample: &[u8]) -> bool {
    let mut seen = [false; 256];
    sample.iter().for_each(|&byte| seen[usize::from(byte)] = true);
    2 * seen.iter().filter(|&&seen| seen).count() > sample.len()
}

/// `bytes` without the long flat or repeating run that they may end in.
pub(crate) fn without_flat_end(bytes: &[u8]) -> &[u8] {
    let Some(period) = bytes.last_chunk::<{ 2 * LONGEST_PERIOD }>().and_then(|last| period(last)) else {
        return bytes;
    };
    let start = (0..bytes.len() - period).rfind(|&at| bytes[at] != bytes[at + period]).map_or(0, |at| at + 1);
    &bytes[..start]
}
