//! The counts that stand before Zcash's lists.

/// The count at the start of `bytes`, and what follows it. `None` if it is cut short or not in its shortest form.
pub(crate) fn split(bytes: &[u8]) -> Option<(u64, &[u8])> {
    let (&first, rest) = bytes.split_first()?;
    let (length, least) = match first {
        0xfd => (2, 0xfd),
        0xfe => (4, 1 << 16),
        0xff => (8, 1 << 32),
        count => return Some((count.into(), rest)),
    };
    let (little_endian, rest) = rest.split_at_checked(length)?;
    let count = little_endian.iter().rev().fold(0, |count, &byte| count << 8 | u64::from(byte));
    (count >= least).then_some((count, rest))
}
