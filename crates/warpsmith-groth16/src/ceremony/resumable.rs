//! BLAKE2b with a state that can be stored, as RFC 7693 gives it.
//!
//! A `.ptau` file keeps the state of each contribution's hash from before its last part, and no library lets that out.

use bytemuck::{Pod, Zeroable};

use super::Hash;

const BLOCK: usize = 128;

const START: [u64; 8] = [
    0x6a09_e667_f3bc_c908,
    0xbb67_ae85_84ca_a73b,
    0x3c6e_f372_fe94_f82b,
    0xa54f_f53a_5f1d_36f1,
    0x510e_527f_ade6_82d1,
    0x9b05_688c_2b3e_6c1f,
    0x1f83_d9ab_fb41_bd6b,
    0x5be0_cd19_137e_2179,
];

/// The order in which each round takes a block's words, as hexadecimal digits.
const ORDERS: [u64; 10] = [
    0x0123_4567_89ab_cdef,
    0xea48_9fd6_1c02_b753,
    0xb8c0_52fd_ae36_7194,
    0x7931_dcbe_265a_40f8,
    0x9057_24af_e1bc_683d,
    0x2c6a_0b83_4d75_fe19,
    0xc51f_ed4a_0763_928b,
    0xdb7e_c139_50f4_862a,
    0x6fe9_b308_c2d7_14a5,
    0xa284_7615_fb9e_3cd0,
];

/// It lies in memory as in the file.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Resumable {
    block: [u8; BLOCK],
    chain: [u64; 8],
    /// The bytes before the block, and those in it.
    done: u64,
    filled: u64,
    unused: u64,
}

impl Resumable {
    pub fn new() -> Self {
        let mut chain = START;
        // No key, and a hash of 64 bytes.
        chain[0] ^= 0x0101_0040;
        Self { chain, ..Self::zeroed() }
    }

    pub fn update(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            if self.filled >= BLOCK as u64 {
                self.compress(false);
            }
            let room = &mut self.block[self.filled as usize..];
            let taken;
            (taken, bytes) = bytes.split_at(room.len().min(bytes.len()));
            room[..taken.len()].copy_from_slice(taken);
            self.filled += taken.len() as u64;
        }
    }

    pub fn finish(mut self, last: &[u8]) -> Hash {
        self.update(last);
        self.block.iter_mut().skip(self.filled as usize).for_each(|byte| *byte = 0);
        self.compress(true);
        Hash(bytemuck::cast(self.chain))
    }

    fn compress(&mut self, is_last: bool) {
        self.done = self.done.wrapping_add(std::mem::take(&mut self.filled));
        let (words, mut v): ([u64; 16], [u64; 16]) = (bytemuck::cast(self.block), bytemuck::cast([self.chain, START]));
        v[12] ^= self.done;
        v[14] ^= if is_last { u64::MAX } else { 0 };
        for order in ORDERS.iter().cycle().take(12) {
            // Four columns, and then four diagonals.
            for mix in 0..8 {
                let [a, b, c, d] = [0, 1, 2, 3].map(|row| 4 * row + (mix + row * (mix / 4)) % 4);
                for (half, (first, second)) in [(32, 24), (16, 63)].into_iter().enumerate() {
                    v[a] =
                        v[a].wrapping_add(v[b]).wrapping_add(words[(order >> (60 - 8 * mix - 4 * half)) as usize % 16]);
                    v[d] = (v[d] ^ v[a]).rotate_right(first);
                    v[c] = v[c].wrapping_add(v[d]);
                    v[b] = (v[b] ^ v[c]).rotate_right(second);
                }
            }
        }
        self.chain = std::array::from_fn(|word| self.chain[word] ^ v[word] ^ v[word + 8]);
    }
}

#[cfg(test)]
mod tests {
    use super::{Hash, Resumable};

    #[test]
    fn a_hash_that_is_resumed_anywhere_is_the_librarys() {
        let bytes: Vec<u8> = (0..=255).cycle().take(513).collect();
        for (len, cut) in [(0, 0), (128, 128), (129, 128), (256, 1), (513, 256), (513, 300)] {
            let mut state = Resumable::new();
            state.update(&bytes[..cut]);
            assert_eq!(state.finish(&bytes[cut..len]), Hash::of(&bytes[..len]), "{len} bytes, cut at {cut}");
        }
    }
}
