//! The sieve for ZIP's old cipher (APPNOTE 6.1): the check byte, and then the member's CRC or the start of its stream.

use bytemuck::{Pod, Zeroable};
use warpsmith_simt::{SharedMemory, Slice, kernel, thread, unrolled};

use crate::THREADS;
use crate::batch::{Block, Keys, Survivors};

/// The bytes that come before a member's data.
pub const HEADER: usize = 12;

/// What is known of a member's plain bytes.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Expected {
    /// The header's last byte is the top of the CRC or of this time, as the writer chose.
    pub time: u32,
    pub crc: u32,
    /// One of the constants here.
    pub test: u32,
}

impl Expected {
    pub const ONLY_HEADER: u32 = 0;
    /// The member is stored, and all its bytes are given.
    pub const CRC: u32 = 1;
    pub const DEFLATE: u32 = 2;
}

/// One byte's step of CRC-32.
pub const fn crc_step(byte: u32) -> u32 {
    let (mut value, mut bit) = (byte, 0);
    while bit < 8 {
        (value, bit) = ((value >> 1) ^ ((value & 1) * 0xEDB8_8320), bit + 1);
    }
    value
}

/// The cipher's three keys. `table` gives [`crc_step`].
#[derive(Clone, Copy)]
pub struct Cipher<T> {
    keys: [u32; 3],
    table: T,
}

impl<T: Fn(u32) -> u32> Cipher<T> {
    #[inline(always)]
    pub fn new(table: T) -> Self {
        Self { keys: [0x1234_5678, 0x2345_6789, 0x3456_7890], table }
    }

    #[inline(always)]
    fn crc(&self, crc: u32, byte: u32) -> u32 {
        crc >> 8 ^ (self.table)((crc ^ byte) & 0xFF)
    }

    /// Takes in a byte of the password or of the plain text.
    #[inline(always)]
    pub fn absorb(&mut self, byte: u32) {
        let first = self.crc(self.keys[0], byte);
        let second = self.keys[1].wrapping_add(first & 0xFF).wrapping_mul(134_775_813).wrapping_add(1);
        self.keys = [first, second, self.crc(self.keys[2], second >> 24)];
    }

    #[inline(always)]
    fn decrypt(&mut self, byte: u8) -> u32 {
        let odd = self.keys[2] | 2;
        let plain = (u32::from(byte) ^ odd.wrapping_mul(odd ^ 1) >> 8) & 0xFF;
        self.absorb(plain);
        plain
    }

    /// Whether the password so far may be that of the `length` bytes that `stored` gives, header and all.
    #[inline(always)]
    pub fn may_open(mut self, expected: Expected, length: usize, stored: impl Fn(usize) -> u8) -> bool {
        let check = (0..HEADER).fold(0, |_, at| self.decrypt(stored(at)));
        if check != expected.crc >> 24 && check != expected.time >> 8 {
            return false;
        }
        match expected.test {
            Expected::CRC => {
                let step = |crc, at| {
                    let byte = self.decrypt(stored(at));
                    self.crc(crc, byte)
                };
                !(HEADER..length).fold(u32::MAX, step) == expected.crc
            }
            Expected::DEFLATE => {
                let next = |at| self.decrypt(stored(at));
                let mut bits = Bits { next, at: HEADER, length, held: 0, count: 0 };
                bits.is_refuted() != Some(true)
            }
            _ => true,
        }
    }
}

/// The start of a deflate stream (RFC 1951), decrypted as it is read.
struct Bits<F> {
    next: F,
    at: usize,
    length: usize,
    held: u32,
    count: u32,
}

impl<F: FnMut(usize) -> u32> Bits<F> {
    /// Up to 16 bits, if there are as many.
    #[inline(always)]
    fn take(&mut self, count: u32) -> Option<u32> {
        while self.count < count {
            (self.at < self.length).then_some(())?;
            self.held |= (self.next)(self.at) << self.count;
            (self.at, self.count) = (self.at + 1, self.count + 8);
        }
        let bits = self.held & ((1 << count) - 1);
        (self.held, self.count) = (self.held >> count, self.count - count);
        Some(bits)
    }

    /// Huffman codes come highest bit first.
    #[inline(always)]
    fn code(&mut self, count: u32) -> Option<u32> {
        Some(self.take(count)?.reverse_bits() >> (32 - count))
    }

    /// Whether no compressor wrote this. It gives nothing if the bytes run out first.
    #[inline(always)]
    fn is_refuted(&mut self) -> Option<bool> {
        let mut written = 0;
        loop {
            let header = self.take(3)?;
            match header >> 1 {
                0 => {
                    self.take(self.count % 8)?;
                    return Some(self.take(16)? ^ self.take(16)? != 0xFFFF);
                }
                1 if !self.is_fixed_block(&mut written)? => return Some(true),
                1 if header & 1 == 1 => return Some(self.length - self.at > 4),
                1 => {}
                2 => {
                    let (literals, distances, lengths) = (self.take(5)?, self.take(5)?, self.take(4)? + 4);
                    let mut room = 0;
                    for _ in 0..lengths {
                        room += (128 >> self.take(3)?) % 128;
                    }
                    return Some(literals > 29 || distances > 29 || room != 128);
                }
                _ => return Some(true),
            }
        }
    }

    /// Reads a block with the fixed codes to its end. Noise soon copies from before the stream's start.
    #[inline(always)]
    fn is_fixed_block(&mut self, written: &mut u32) -> Option<bool> {
        loop {
            let short = self.code(7)?;
            let code = if short < 24 { short } else { short << 1 | self.take(1)? };
            let length = match code {
                0 => return Some(true),
                1..24 => code - 1,
                192..198 => code - 169,
                198..200 => return Some(false),
                _ => {
                    self.take(u32::from(code >= 200))?;
                    *written += 1;
                    continue;
                }
            };
            let extra = if length == 28 { 0 } else { (length / 4).saturating_sub(1) };
            let length = if length < 8 { length } else { ((4 + length % 4) << extra) + self.take(extra)? };
            let distance = self.code(5)?;
            let extra = (distance / 2).saturating_sub(1);
            let distance = if distance < 4 { distance } else { ((2 + distance % 2) << extra) + self.take(extra)? };
            if distance >= *written {
                return Some(false);
            }
            *written += if code == 197 { 258 } else { length + 3 };
        }
    }
}

pub const SHARED_BYTES: u32 = SharedMemory::bytes::<u32>(256) as u32;

kernel! {
    pub fn sieve_zipcrypto(
        keys: Keys,
        stored: Slice<u8>,
        expected: Expected,
        lock: u32,
        survivors: Survivors,
    ) [max_threads = THREADS] {
        // SAFETY: no unchecked access to main memory depends on what shared memory holds.
        let table = unsafe { SharedMemory::start_unchecked() }.take::<u32>(256);
        for byte in (thread::thread_idx_x()..256).step_by(THREADS as usize) {
            table.store(byte as usize, crc_step(byte));
        }
        thread::sync_threads();
        keys.for_each(
            |key, block| {
                let mut cipher = Cipher::new(|byte| table.load(byte as usize));
                unrolled::<{ Block::LONGEST.div_ceil(4) }>(
                    |word| {
                        for byte in 0..block.key_bytes().saturating_sub(4 * word as u32).min(4) {
                            cipher.absorb(block.0[word] >> (8 * byte));
                        }
                    },
                );
                if cipher.may_open(expected, stored.len(), |at| stored.load(at)) {
                    survivors.push(key, lock);
                }
            },
        );
    }
}
