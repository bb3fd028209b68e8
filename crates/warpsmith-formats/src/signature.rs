//! The bytes by which a file is noticed inside a stream.

/// Up to 8 bytes that stand `offset` bytes after a file's start. Only the bits of `mask` count; `bytes` has no others.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Signature {
    pub offset: usize,
    pub bytes: [u8; 8],
    pub mask: [u8; 8],
    /// Each signature slows the sweep of samples, so those of rare payloads are looked for in whole bytes only.
    pub is_rare: bool,
}

impl Signature {
    pub(crate) const fn new(offset: usize, start: &[u8]) -> Self {
        let (mut bytes, mut mask) = ([0; 8], [0; 8]);
        let mut index = 0;
        while index < start.len() {
            (bytes[index], mask[index]) = (start[index], 0xFF);
            index += 1;
        }
        Self { offset, bytes, mask, is_rare: false }
    }

    /// Keeps only the bits of `mask`, whose highest byte goes with the first.
    pub(crate) const fn masked(self, mask: u64) -> Self {
        Self { bytes: (u64::from_be_bytes(self.bytes) & mask).to_be_bytes(), mask: mask.to_be_bytes(), ..self }
    }

    /// Whether a file that begins with `head` has this signature.
    pub fn matches(&self, head: &[u8]) -> bool {
        let byte = |index: usize| head.get(self.offset + index).map(|byte| byte & self.mask[index]);
        (0..8).all(|index| self.mask[index] == 0 || byte(index) == Some(self.bytes[index]))
    }

    pub(crate) const fn rare(self) -> Self {
        Self { is_rare: true, ..self }
    }
}
