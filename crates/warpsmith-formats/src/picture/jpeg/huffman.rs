//! The bits of a JPEG scan, and the Huffman codes that they hold.

/// Codes up to this long are looked up in one step.
const QUICK_BITS: u32 = 9;

pub(super) struct Table {
    /// For each value of the next bits: the code's length in the high byte and its symbol in the low, or 0.
    quick: [u16; 1 << QUICK_BITS],
    /// For each length: the first 16 bits that no code of that length or less begins.
    ends: [u32; 17],
    /// For each length: what takes a code of that length to its symbol's index.
    offsets: [i32; 17],
    symbols: Vec<u8>,
}

impl Table {
    /// `counts` are the numbers of codes of each length, from 1 to 16. `None` if there are more than can be.
    pub fn new(counts: &[u8; 16], symbols: &[u8]) -> Option<Self> {
        let mut table =
            Self { quick: [0; 1 << QUICK_BITS], ends: [0; 17], offsets: [0; 17], symbols: symbols.to_vec() };
        let (mut code, mut index) = (0u32, 0);
        for (length, &count) in (1..).zip(counts) {
            table.offsets[length as usize] = index as i32 - code as i32;
            (code + u32::from(count) <= 1 << length).then_some(())?;
            for &symbol in symbols.get(index..index + usize::from(count))? {
                if let Some(spare) = QUICK_BITS.checked_sub(length) {
                    table.quick[(code << spare) as usize..][..1 << spare]
                        .fill((length << 8) as u16 | u16::from(symbol));
                }
                code += 1;
            }
            table.ends[length as usize] = code << (16 - length);
            (code, index) = (code << 1, index + usize::from(count));
        }
        Some(table)
    }
}

/// Reads the bits between two markers. Past their end it gives zeros, and remembers that it did.
pub(super) struct Bits<'a> {
    data: &'a [u8],
    at: usize,
    /// The next bit is the highest.
    window: u64,
    held: u32,
    /// How many of the bits that were put into the window are made up.
    invented: u32,
}

impl<'a> Bits<'a> {
    pub fn new(data: &'a [u8]) -> Self {
        Self { data, at: 0, window: 0, held: 0, invented: 0 }
    }

    /// Makes sure of enough bits for a code and the number after it.
    #[inline(always)]
    fn fill(&mut self) {
        if self.held >= 32 {
            return;
        }
        if let Some(bytes) = self.data[self.at..].first_chunk::<4>().filter(|bytes| !bytes.contains(&0xFF)) {
            self.window |= u64::from(u32::from_be_bytes(*bytes)) << (32 - self.held);
            (self.held, self.at) = (self.held + 32, self.at + 4);
            return;
        }
        while self.held <= 56 {
            let (byte, used) = match self.data[self.at..] {
                [0xFF, 0, ..] => (0xFF, 2),
                [] | [0xFF, ..] => (0, 0),
                [byte, ..] => (byte, 1),
            };
            self.window |= u64::from(byte) << (56 - self.held);
            (self.held, self.at) = (self.held + 8, self.at + used);
            self.invented += if used == 0 { 8 } else { 0 };
        }
    }

    #[inline(always)]
    fn take_held(&mut self, count: u32) -> u32 {
        let bits = (self.window >> 32 >> (32 - count)) as u32;
        (self.window, self.held) = (self.window << count, self.held - count);
        bits
    }

    /// Up to 16 bits, the first highest.
    #[inline(always)]
    pub fn take(&mut self, count: u32) -> u32 {
        self.fill();
        self.take_held(count)
    }

    /// `None` if the bits are no code.
    #[inline(always)]
    pub fn symbol(&mut self, table: &Table) -> Option<u8> {
        self.fill();
        let quick = table.quick[(self.window >> (64 - QUICK_BITS)) as usize];
        if quick != 0 {
            self.take_held((quick >> 8).into());
            return Some(quick as u8);
        }
        let next = (self.window >> 48) as u32;
        let length = (QUICK_BITS as usize + 1..=16).find(|&length| next < table.ends[length])?;
        let index = self.take_held(length as u32) as i32 + table.offsets[length];
        table.symbols.get(index as usize).copied()
    }

    /// The number of `size` bits, at most 16, that follows a symbol. One that starts with 0 is negative.
    #[inline(always)]
    pub fn number(&mut self, size: u32) -> i32 {
        let bits = self.take_held(size) as i32;
        if bits < 1 << size >> 1 { bits - (1 << size) + 1 } else { bits }
    }

    /// Whether more was read than there is.
    pub fn is_overrun(&self) -> bool {
        self.held < self.invented
    }

    /// The position of the first byte that nothing has been read of.
    pub fn position(&self) -> usize {
        let unread = self.held.saturating_sub(self.invented) / 8;
        (0..unread).fold(self.at, |at, _| at - if self.data[..at].ends_with(&[0xFF, 0]) { 2 } else { 1 })
    }

    /// Goes on after the next restart marker, if there is one.
    pub fn restart(&mut self) -> Option<()> {
        let marker = self.data[self.at..].windows(2).position(|pair| matches!(pair, [0xFF, 0xD0..=0xD7]))?;
        *self = Self { at: self.at + marker + 2, ..Self::new(self.data) };
        Some(())
    }
}
