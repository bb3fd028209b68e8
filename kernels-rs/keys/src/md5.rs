//! MD5 of one block (RFC 1321), with no branch or table, so that it suits a GPU's lanes and a CPU's vectors alike.

/// The integer parts of 2³² |sin(n)|.
#[rustfmt::skip]
const SINES: [u32; 64] = [
    0xD76A_A478, 0xE8C7_B756, 0x2420_70DB, 0xC1BD_CEEE, 0xF57C_0FAF, 0x4787_C62A, 0xA830_4613, 0xFD46_9501,
    0x6980_98D8, 0x8B44_F7AF, 0xFFFF_5BB1, 0x895C_D7BE, 0x6B90_1122, 0xFD98_7193, 0xA679_438E, 0x49B4_0821,
    0xF61E_2562, 0xC040_B340, 0x265E_5A51, 0xE9B6_C7AA, 0xD62F_105D, 0x0244_1453, 0xD8A1_E681, 0xE7D3_FBC8,
    0x21E1_CDE6, 0xC337_07D6, 0xF4D5_0D87, 0x455A_14ED, 0xA9E3_E905, 0xFCEF_A3F8, 0x676F_02D9, 0x8D2A_4C8A,
    0xFFFA_3942, 0x8771_F681, 0x6D9D_6122, 0xFDE5_380C, 0xA4BE_EA44, 0x4BDE_CFA9, 0xF6BB_4B60, 0xBEBF_BC70,
    0x289B_7EC6, 0xEAA1_27FA, 0xD4EF_3085, 0x0488_1D05, 0xD9D4_D039, 0xE6DB_99E5, 0x1FA2_7CF8, 0xC4AC_5665,
    0xF429_2244, 0x432A_FF97, 0xAB94_23A7, 0xFC93_A039, 0x655B_59C3, 0x8F0C_CC92, 0xFFEF_F47D, 0x8584_5DD1,
    0x6FA8_7E4F, 0xFE2C_E6E0, 0xA301_4314, 0x4E08_11A1, 0xF753_7E82, 0xBD3A_F235, 0x2AD7_D2BB, 0xEB86_D391,
];

const ROTATIONS: [[u32; 4]; 4] = [[7, 12, 17, 22], [5, 9, 14, 20], [4, 11, 16, 23], [6, 10, 15, 21]];
const START: [u32; 4] = [0x6745_2301, 0xEFCD_AB89, 0x98BA_DCFE, 0x1032_5476];

#[inline(always)]
fn step<const N: usize>([a, b, c, d]: [u32; 4], block: &[u32; 16]) -> [u32; 4] {
    let (mixed, word) = match N / 16 {
        0 => (b & c | !b & d, N),
        1 => (d & b | !d & c, 5 * N + 1),
        2 => (b ^ c ^ d, 3 * N + 5),
        _ => (c ^ (b | !d), 7 * N),
    };
    let sum = a.wrapping_add(const { SINES[N] }).wrapping_add(block[word % 16]).wrapping_add(mixed);
    [d, sum.rotate_left(const { ROTATIONS[N / 16][N % 4] }).wrapping_add(b), b, c]
}

/// The digest, as four little-endian words, of a message that has been padded to one block.
#[inline(always)]
pub fn digest(block: &[u32; 16]) -> [u32; 4] {
    let mut state = START;
    macro_rules! steps {
        ($($four:literal)+) => {$(
            state = step::<{ 4 * $four }>(state, block);
            state = step::<{ 4 * $four + 1 }>(state, block);
            state = step::<{ 4 * $four + 2 }>(state, block);
            state = step::<{ 4 * $four + 3 }>(state, block);
        )+};
    }
    steps!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);
    let added = |index: usize| state[index].wrapping_add(START[index]);
    [added(0), added(1), added(2), added(3)]
}
