//! Which starts of a deflate stream the sweep passes on, by the tables of RFC 1951.

#[rustfmt::skip]
const LENGTHS: [(u32, usize); 29] = [
    (3, 0), (4, 0), (5, 0), (6, 0), (7, 0), (8, 0), (9, 0), (10, 0), (11, 1), (13, 1), (15, 1), (17, 1), (19, 2), (23, 2),
    (27, 2), (31, 2), (35, 3), (43, 3), (51, 3), (59, 3), (67, 4), (83, 4), (99, 4), (115, 4), (131, 5), (163, 5),
    (195, 5), (227, 5), (258, 0),
];

#[rustfmt::skip]
const DISTANCES: [(u32, usize); 30] = [
    (1, 0), (2, 0), (3, 0), (4, 0), (5, 1), (7, 1), (9, 2), (13, 2), (17, 3), (25, 3), (33, 4), (49, 4), (65, 5), (97, 5),
    (129, 6), (193, 6), (257, 7), (385, 7), (513, 8), (769, 8), (1025, 9), (1537, 9), (2049, 10), (3073, 10), (4097, 11),
    (6145, 11), (8193, 12), (12289, 12), (16385, 13), (24577, 13),
];

struct Bits<'a> {
    bytes: &'a [u8],
    position: usize,
}

impl Bits<'_> {
    fn bit(&mut self) -> u32 {
        self.position += 1;
        u32::from(self.bytes[(self.position - 1) / 8] >> ((self.position - 1) % 8) & 1)
    }

    fn number(&mut self, width: usize) -> u32 {
        (0..width).map(|place| self.bit() << place).sum()
    }

    fn code(&mut self, so_far: u32, more: usize) -> u32 {
        (0..more).fold(so_far, |code, _| 2 * code + self.bit())
    }

    fn fixed_symbol(&mut self) -> u32 {
        let seven = self.code(0, 7);
        if seven <= 0b001_0111 {
            return 256 + seven;
        }
        match self.code(seven, 1) {
            eight @ 0b0011_0000..=0b1011_1111 => eight - 0b0011_0000,
            eight @ 0b1100_0000..=0b1100_0111 => 280 + eight - 0b1100_0000,
            eight => 144 + self.code(eight, 1) - 0b1_1001_0000,
        }
    }
}

/// `bytes` holds at least the first 64.
pub fn opens_well(bytes: &[u8]) -> bool {
    let mut bits = Bits { bytes, position: 0 };
    let is_last = bits.bit() == 1;
    match bits.number(2) {
        0 => {
            let (padding, length, complement) = (bits.number(5), bits.number(16), bits.number(16));
            padding == 0 && length > 0 && length + complement == 0xFFFF
        }
        1 => is_last && fixed_block(bits),
        2 => {
            let (literals, distances, lengths) = (bits.number(5) + 257, bits.number(5) + 1, bits.number(4) + 4);
            let used: f64 = (0..lengths)
                .map(|_| bits.number(3))
                .filter(|&length| length > 0)
                .map(|length| 0.5f64.powi(length as i32))
                .sum();
            literals <= 286 && distances <= 30 && used == 1.0
        }
        _ => false,
    }
}

fn fixed_block(mut bits: Bits) -> bool {
    let (mut literals, mut copied) = (Vec::new(), 0);
    while bits.position < 384 {
        match bits.fixed_symbol() {
            literal @ ..256 => literals.push(literal),
            256 => {
                let adler = &bits.bytes[bits.position.div_ceil(8)..];
                let (stated, least) =
                    (u32::from(adler[2]) * 256 + u32::from(adler[3]), 1 + literals.iter().sum::<u32>());
                return !literals.is_empty()
                    && (least..=least + 255 * copied).take(65521).any(|sum| sum % 65521 == stated);
            }
            symbol => {
                let Some(&(base, extra)) = LENGTHS.get(symbol as usize - 257) else { return false };
                let length = base + bits.number(extra);
                let Some(&(base, extra)) = DISTANCES.get(bits.code(0, 5) as usize) else { return false };
                if base + bits.number(extra) > literals.len() as u32 + copied {
                    return false;
                }
                copied += length;
            }
        }
    }
    (0..64).filter(|low_bits| literals.iter().any(|literal| literal % 64 == *low_bits)).count() >= 10
}
