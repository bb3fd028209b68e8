//! Reads of a file at addresses that the file itself gave, and that may therefore lie outside it.

pub(crate) fn array<const N: usize>(bytes: &[u8], at: usize) -> Option<[u8; N]> {
    bytes.get(at..)?.first_chunk().copied()
}

pub(crate) fn le16(bytes: &[u8], at: usize) -> Option<u16> {
    array(bytes, at).map(u16::from_le_bytes)
}

pub(crate) fn le32(bytes: &[u8], at: usize) -> Option<u32> {
    array(bytes, at).map(u32::from_le_bytes)
}

pub(crate) fn be16(bytes: &[u8], at: usize) -> Option<u16> {
    array(bytes, at).map(u16::from_be_bytes)
}

pub(crate) fn be32(bytes: &[u8], at: usize) -> Option<u32> {
    array(bytes, at).map(u32::from_be_bytes)
}

/// Everything from `at` on; nothing when `at` lies past the end.
pub(crate) fn tail(bytes: &[u8], at: usize) -> &[u8] {
    bytes.get(at..).unwrap_or_default()
}

/// As many of the `length` bytes at `at` as there are.
pub(crate) fn clip(bytes: &[u8], at: usize, length: usize) -> &[u8] {
    let rest = tail(bytes, at);
    &rest[..length.min(rest.len())]
}

/// The stretches of `0..length` that none of `used` covers, in order.
pub(crate) fn gaps(mut used: Vec<std::ops::Range<usize>>, length: usize) -> Vec<std::ops::Range<usize>> {
    used.retain(|range| range.start < length && !range.is_empty());
    used.sort_unstable_by_key(|range| range.start);
    used.push(length..length);
    let mut covered = 0;
    let mut gaps = Vec::new();
    for range in used {
        if range.start > covered {
            gaps.push(covered..range.start);
        }
        covered = covered.max(range.end);
    }
    gaps
}

/// The little-endian number of as many of the `length` bytes at `at` as there are, capped as a tape's numbers are.
pub(crate) fn le(bytes: &[u8], at: usize, length: usize) -> usize {
    crate::tape::number(clip(bytes, at, length).iter().rev())
}

/// The same for a big-endian number.
pub(crate) fn be(bytes: &[u8], at: usize, length: usize) -> usize {
    crate::tape::number(clip(bytes, at, length))
}

/// With each CR LF as LF.
pub(crate) fn with_bare_line_feeds(bytes: &[u8]) -> Vec<u8> {
    (0..bytes.len()).filter(|&at| !bytes[at..].starts_with(b"\r\n")).map(|at| bytes[at]).collect()
}
