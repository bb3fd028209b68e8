//! The LZW of Unix's `compress`. The libraries for it decode a whole file at once, so none can be stopped at a bomb.

use std::io::{self, BufRead, Read};

const CLEAR: usize = 256;
const FIRST_WIDTH: u32 = 9;

pub(super) struct Decoder<R> {
    pub input: R,
    most_width: u32,
    can_clear: bool,
    /// For each code from 256 on, the code of all its bytes but the last, and the last.
    table: Vec<(u16, u8)>,
    width: u32,
    /// Codes are written eight at a time, and the rest of such a group is passed over when the width changes.
    group: u128,
    codes_left: u32,
    last: Option<(usize, u8)>,
    /// What has been decoded and not yet given, backwards.
    pending: Vec<u8>,
}

impl<R: BufRead> Decoder<R> {
    /// `flags` is the byte after the magic.
    pub fn new(input: R, flags: u8) -> Self {
        let (most_width, can_clear) = (u32::from(flags & 0x1F), flags & 0x80 != 0);
        let table = vec![(0, 0); can_clear.into()];
        Self {
            input,
            most_width,
            can_clear,
            table,
            width: FIRST_WIDTH,
            group: 0,
            codes_left: 0,
            last: None,
            pending: Vec::new(),
        }
    }

    fn next_code(&mut self) -> io::Result<Option<usize>> {
        // The first programs let codes grow to ten bits even where nine were the most.
        if 256 + self.table.len() >= 1 << self.width && self.width < self.most_width.max(FIRST_WIDTH + 1) {
            (self.width, self.codes_left) = (self.width + 1, 0);
        }
        if self.codes_left == 0 {
            let mut bytes = [0; 16];
            let count = io::copy(&mut (&mut self.input).take(self.width.into()), &mut &mut bytes[..])? as u32;
            (self.group, self.codes_left) = (u128::from_le_bytes(bytes), 8 * count / self.width);
        }
        let Some(left) = self.codes_left.checked_sub(1) else { return Ok(None) };
        let code = self.group as usize & ((1 << self.width) - 1);
        (self.group, self.codes_left) = (self.group >> self.width, left);
        Ok(Some(code))
    }

    fn decode(&mut self, code: usize) -> io::Result<()> {
        if code == CLEAR && self.can_clear {
            self.table.truncate(1);
            (self.width, self.codes_left, self.last) = (FIRST_WIDTH, 0, None);
            return Ok(());
        }
        let mut rest = match (code.cmp(&(256 + self.table.len())), self.last) {
            (std::cmp::Ordering::Less, _) => code,
            (std::cmp::Ordering::Equal, Some((last, first))) => {
                self.pending.push(first);
                last
            }
            _ => return Err(io::ErrorKind::InvalidData.into()),
        };
        while let Some(index) = rest.checked_sub(256) {
            let &(before, byte) = self.table.get(index).ok_or(io::ErrorKind::InvalidData)?;
            self.pending.push(byte);
            rest = before.into();
        }
        self.pending.push(rest as u8);
        if let Some((last, _)) = self.last.filter(|_| 256 + self.table.len() < 1 << self.most_width) {
            self.table.push((last as u16, rest as u8));
        }
        self.last = Some((code, rest as u8));
        Ok(())
    }
}

impl<R: BufRead> Read for Decoder<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let mut count = 0;
        while count < out.len() {
            match self.pending.pop() {
                Some(byte) => (out[count], count) = (byte, count + 1),
                None => match self.next_code()? {
                    Some(code) => self.decode(code)?,
                    None => break,
                },
            }
        }
        Ok(count)
    }
}
