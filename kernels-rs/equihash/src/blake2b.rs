//! BLAKE2b's compression function (RFC 7693). The host uses it too, since no library hands out a state half way.

use bytemuck::{Pod, Zeroable};
use warpsmith_simt::unrolled;

pub const BLOCK_BYTES: usize = 128;

pub const IV: [u64; 8] = [
    0x6a09e667f3bcc908,
    0xbb67ae8584caa73b,
    0x3c6ef372fe94f82b,
    0xa54ff53a5f1d36f1,
    0x510e527fade682d1,
    0x9b05688c2b3e6c1f,
    0x1f83d9abfb41bd6b,
    0x5be0cd19137e2179,
];

/// The order of the message's words in each round, a hexadecimal digit each.
pub const SCHEDULE: [u64; 10] = [
    0x0123456789abcdef,
    0xea489fd61c02b753,
    0xb8c052fdae367194,
    0x7931dcbe265a40f8,
    0x905724afe1bc683d,
    0x2c6a0b834d75fe19,
    0xc51fed4a0763928b,
    0xdb7ec13950f4862a,
    0x6fe9b308c2d714a5,
    0xa2847615fb9e3cd0,
];

/// The start of a message, whose whole blocks have been hashed.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Message {
    /// The state after all whole blocks.
    pub state: [u64; 8],
    /// The bytes after those, and then zeros.
    pub tail: [u64; 16],
    pub len: u64,
}

#[cfg(not(target_arch = "nvptx64"))]
impl Message {
    /// Takes in `message`, for a digest of `digest_bytes`. More must follow, so no block of it is the last.
    pub fn absorb(digest_bytes: usize, personalisation: [u8; 16], message: &[u8]) -> Self {
        /// Sequential hashing: a fan-out and a depth of 1.
        const SEQUENTIAL: u64 = 0x0101_0000;
        let words = |bytes: &[u8]| {
            let mut block = [0; BLOCK_BYTES];
            block[..bytes.len()].copy_from_slice(bytes);
            bytemuck::cast::<_, [u64; 16]>(block).map(u64::from_le)
        };
        let (mut state, personalisation) = (IV, words(&personalisation));
        state[0] ^= SEQUENTIAL | digest_bytes as u64;
        state[6] ^= personalisation[0];
        state[7] ^= personalisation[1];
        let (blocks, tail) = message.as_chunks::<BLOCK_BYTES>();
        for (block, end) in blocks.iter().zip((1..).map(|count| count * BLOCK_BYTES as u64)) {
            state = compress(state, words(block), end, false);
        }
        Self { state, tail: words(tail), len: message.len() as u64 }
    }
}

/// `bytes` is the length of the message up to the end of this block.
#[inline(always)]
pub fn compress(state: [u64; 8], block: [u64; 16], bytes: u64, last: bool) -> [u64; 8] {
    let mut v = [0; 16];
    unrolled::<8>(|word| (v[word], v[word + 8]) = (state[word], IV[word]));
    v[12] ^= bytes;
    v[14] ^= u64::from(last).wrapping_neg();
    unrolled::<12>(|round| {
        // The four columns, and then the four diagonals.
        unrolled::<8>(|step| {
            let [a, b, c, d] = [0, 1, 2, 3].map(|row| 4 * row + (step + row * (step / 4)) % 4);
            let mut mix = |half: usize, first_turn, second_turn| {
                let word = SCHEDULE[round % 10] >> (60 - 4 * (2 * step + half)) & 15;
                v[a] = v[a].wrapping_add(v[b]).wrapping_add(block[word as usize]);
                v[d] = (v[d] ^ v[a]).rotate_right(first_turn);
                v[c] = v[c].wrapping_add(v[d]);
                v[b] = (v[b] ^ v[c]).rotate_right(second_turn);
            };
            mix(0, 32, 24);
            mix(1, 16, 63);
        });
    });
    core::array::from_fn(|word| state[word] ^ v[word] ^ v[word + 8])
}
