//! stegsnow: three bits in each run of spaces at the ends of lines. Nothing marks its password or its compression.

use std::collections::HashMap;
use std::sync::LazyLock;

use icefast::Ice;

use crate::bits::high_first;

/// The code that `stegsnow -C` writes for each byte, behind a leading 1.
#[rustfmt::skip]
const CODES: [u32; 256] = [
    0x29DCC8, 0x29DCC9, 0x29DCCA, 0x29DCCB, 0x29DCCC, 0x29DCCD, 0x29DCCE, 0x29DCCF, 0x1B15, 0xA4,
    0x6D, 0x29DCD0, 0x14EE7, 0x29DCD1, 0x29DCD2, 0x29DCD3, 0x29DCD4, 0x29DCD5, 0x29DCD6, 0x29DCD7,
    0x29DCD8, 0x29DCD9, 0x29DCDA, 0x29DCDB, 0x29DCDC, 0x29DCDD, 0x29DCDE, 0xA771, 0x29DCDF, 0x14EE00,
    0x14EE01, 0x14EE02, 0xF, 0x528, 0x364, 0xDFF, 0x1BD2, 0x3628, 0x2515, 0x12B,
    0x37E, 0x123, 0x295, 0x1BD3, 0xD6, 0x1BE, 0x68, 0x379, 0x90, 0x14B,
    0x365, 0x255, 0x253, 0x6F7, 0x6CC, 0x529, 0x699, 0x250, 0x378, 0xDFE,
    0xA76, 0xD2A, 0xDE8, 0x694, 0x4A3, 0x14F, 0x6F6, 0x363, 0x34D, 0x122,
    0x252, 0x6C0, 0x6CD, 0xB8, 0xD83, 0xD8B, 0x254, 0x367, 0x34B, 0x361,
    0x29C, 0x34F1, 0x34E, 0x1A4, 0x1AE, 0x6F5, 0xD3D, 0x6C4, 0xD82, 0x53A,
    0x14EF, 0x1A79, 0x128B, 0x1A57, 0x3629, 0xDFC, 0x944, 0x15, 0x49, 0x76,
    0x28, 0x1C, 0x6A, 0x5D, 0x31, 0x13, 0x69F, 0xA6, 0x2F, 0x6E,
    0x11, 0x16, 0x61, 0xDFD, 0x3A, 0x10, 0x19, 0x77, 0xB9, 0x4B,
    0x1AF, 0x60, 0x698, 0x34F0, 0x1A56, 0x29DD, 0x2514, 0x14EE03, 0x29DC08, 0x29DC09,
    0x29DC0A, 0x29DC0B, 0x29DC0C, 0x29DC0D, 0x29DC0E, 0x29DC0F, 0x29DC10, 0x29DC11, 0x29DC12, 0x29DC13,
    0x29DC14, 0x29DC15, 0x29DC16, 0x29DC17, 0x29DC18, 0x29DC19, 0x29DC1A, 0x29DC1B, 0x29DC1C, 0x29DC1D,
    0x29DC1E, 0x29DC1F, 0x29DC20, 0x29DC21, 0x29DC22, 0x29DC23, 0x29DC24, 0x29DC25, 0x29DC26, 0x29DC27,
    0x29DC28, 0x29DC29, 0x29DC2A, 0x29DC2B, 0x29DC2C, 0x29DC2D, 0x29DC2E, 0x29DC2F, 0x29DC30, 0x29DC31,
    0x29DC32, 0x29DC33, 0x29DC34, 0x29DC35, 0x29DC36, 0x29DC37, 0x29DC38, 0x29DC39, 0x29DC3A, 0x29DC3B,
    0x29DC3C, 0x29DC3D, 0x29DC3E, 0x29DC3F, 0x29DC80, 0x29DC81, 0x29DC82, 0x29DC83, 0x29DC84, 0x29DC85,
    0x29DC86, 0x29DC87, 0x29DC88, 0x29DC89, 0x29DC8A, 0x29DC8B, 0x29DC8C, 0x29DC8D, 0x29DC8E, 0x29DC8F,
    0x29DC90, 0x29DC91, 0x29DC92, 0x29DC93, 0x29DC94, 0x29DC95, 0x29DC96, 0x29DC97, 0x29DC98, 0x29DC99,
    0x29DC9A, 0x29DC9B, 0x29DC9C, 0x29DC9D, 0x29DC9E, 0x29DC9F, 0x29DCA0, 0x29DCA1, 0x29DCA2, 0x29DCA3,
    0x29DCA4, 0x29DCA5, 0x29DCA6, 0x29DCA7, 0x29DCA8, 0x29DCA9, 0x29DCAA, 0x29DCAB, 0x29DCAC, 0x29DCAD,
    0x29DCAE, 0x29DCAF, 0x29DCB0, 0x29DCB1, 0x29DCB2, 0x29DCB3, 0x29DCB4, 0x29DCB5, 0x29DCB6, 0x29DCB7,
    0x29DCB8, 0x29DCB9, 0x29DCBA, 0x29DCBB, 0x29DCBC, 0x29DCBD, 0x29DCBE, 0x29DCBF, 0x29DCC0, 0x29DCC1,
    0x29DCC2, 0x29DCC3, 0x29DCC4, 0x29DCC5, 0x29DCC6, 0x29DCC7,
];

/// The white space that a text has at the ends of its lines.
pub struct Carrier {
    bits: Vec<u8>,
    /// Whether it looks like the tool's work, and not like indentation or empty columns.
    pub is_telling: bool,
}

impl Carrier {
    pub fn of(text: &[u8]) -> Option<Self> {
        /// The tool fills every line that is shorter than this, until the message ends.
        const ROOM: usize = 64;
        let is_blank = |byte: &&u8| matches!(byte, b' ' | b'\t');
        let lines = text.split(|&byte| byte == b'\n').map(|line| line.strip_suffix(b"\r").unwrap_or(line));
        let lines = lines.map(|line| line.split_at(line.len() - line.iter().rev().take_while(is_blank).count()));
        let (mut runs, mut is_started, mut has_ended, mut has_gap) = (Vec::new(), false, false, false);
        for (line, mut end) in lines.skip_while(|(_, end)| !end.starts_with(b"\t")) {
            has_gap |= has_ended && !end.is_empty();
            has_ended |= end.is_empty() && line.len() < ROOM && !line.contains(&b'\t');
            if !std::mem::replace(&mut is_started, true) {
                end = &end[1..];
            }
            for run in end.split_inclusive(|&byte| byte == b'\t') {
                runs.push(Some(run.len() - usize::from(run.ends_with(b"\t"))).filter(|&spaces| spaces < 8)?);
            }
        }
        let counts = (0..8).map(|value| runs.iter().filter(|&&run| run == value).count());
        let is_varied =
            counts.clone().all(|count| 2 * count < runs.len()) && counts.filter(|&count| count > 0).count() >= 5;
        let bits = runs.iter().flat_map(|&run| [0, 1, 2].map(|place| (run >> place & 1) as u8)).collect();
        (runs.len() >= 8).then_some(Self { bits, is_telling: runs.len() >= 16 && is_varied && !has_gap })
    }

    pub fn bits(&self) -> usize {
        self.bits.len()
    }

    /// The bits under a password, as they are asked for. An empty one means that there is no cipher.
    fn decrypted(&self, password: &[u8]) -> impl Iterator<Item = u32> {
        let level = (7 * password.len()).div_ceil(64).min(128);
        let mut packed = password
            .iter()
            .flat_map(|&byte| (0..7).rev().map(move |place| u32::from(byte) >> place & 1))
            .chain(std::iter::repeat(0));
        let key: Vec<u8> = (0..8 * level).filter_map(|_| Some(high_first(&mut packed, 8)? as u8)).collect();
        let cipher = key.first_chunk::<8>().map(|&start| (Ice::new(level, &key), u64::from_be_bytes(start)));
        let encrypt = |cipher: &Ice, block: u64| {
            let mut bytes = block.to_be_bytes();
            cipher.encrypt_chunks::<1>(&mut bytes);
            u64::from_be_bytes(bytes)
        };
        let mut register = cipher.as_ref().map_or(0, |(cipher, start)| encrypt(cipher, *start));
        self.bits.iter().map(move |&bit| {
            let pad = cipher.as_ref().map_or(0, |(cipher, _)| encrypt(cipher, register) >> 63);
            register = register << 1 | u64::from(bit);
            u32::from(bit) ^ pad as u32
        })
    }

    /// The first `most` bits, read as they are and as `-C` wrote them. Each comes with the bits that it used.
    pub fn read(&self, password: &[u8], most: usize) -> [(Vec<u8>, usize); 2] {
        static BYTES: LazyLock<HashMap<u32, u8>> = LazyLock::new(|| CODES.into_iter().zip(0..=u8::MAX).collect());
        let bits: Vec<u32> = self.decrypted(password).take(most).collect();
        let plain: Vec<u8> =
            bits.chunks_exact(8).filter_map(|byte| Some(high_first(&mut byte.iter().copied(), 8)? as u8)).collect();
        let (mut expanded, mut code, mut used) = (Vec::new(), 1, 0);
        for (index, bit) in bits.iter().enumerate() {
            code = code << 1 | bit;
            if let Some(&byte) = BYTES.get(&code) {
                expanded.push(byte);
                (code, used) = (1, index + 1);
            }
        }
        [(plain, bits.len() / 8 * 8), (expanded, used)]
    }
}

/// The evidence, in bits, that expanded text is English. The code turns noise into likely letters, but seldom into words.
pub fn wordiness(text: &[u8]) -> f64 {
    static RANKS: LazyLock<HashMap<String, u32>> =
        LazyLock::new(|| top_english_words::get_words::<String>().into_iter().zip(1..).collect());
    /// Of the words of a text, this share is in the list.
    const LISTED: f64 = 0.6;
    let weigh = |word: &[u8]| {
        let rank = RANKS.get(str::from_utf8(&word.to_ascii_lowercase()).ok()?)?;
        // Zipf's law over a thousand words; a word may have capitals, and is followed by a space or a sign.
        let as_word = f64::from(*rank).log2() + 3.0 + if word.iter().any(u8::is_ascii_uppercase) { 3.0 } else { 0.2 };
        let as_noise: u32 = word.iter().chain(b" ").map(|&byte| CODES[usize::from(byte)].ilog2()).sum();
        Some((f64::from(as_noise) - as_word).exp2())
    };
    let words = text.split(|byte| !byte.is_ascii_alphabetic()).filter(|word| !word.is_empty());
    words.map(|word| (1.0 - LISTED + LISTED * weigh(word).unwrap_or(0.0)).log2()).sum()
}
