//! The definition of a hit, tried at one place after another.

use warpsmith_types::sweep::{ByteCosts, Hit, Rhythm, View, kind};

use crate::deflate;
use crate::layout::byte;

/// Eight bytes, of which only the bits of the mask count, and whether a deflate stream must follow the first two.
pub type Signature = ([u8; 8], [u8; 8], bool);

/// Enough zeros at both ends of a stream for anything that is read beyond them.
const PADDING: usize = 1024;

pub struct Stream<'a> {
    id: u32,
    length: usize,
    padded: Vec<bool>,
    rhythm: Rhythm,
    costs: &'a [ByteCosts; 256],
}

impl<'a> Stream<'a> {
    pub fn new(id: u32, bits: &[bool], rhythm: Rhythm, costs: &'a [ByteCosts; 256]) -> Self {
        Self { id, length: bits.len(), padded: [&[false; PADDING], bits, &[false; PADDING]].concat(), rhythm, costs }
    }

    /// All hits, sorted.
    pub fn hits(&self, signatures: &[Signature]) -> Vec<Hit> {
        let mut hits = Vec::new();
        let mut add = |position: usize, kind: u8, view: View| {
            if (PADDING..=PADDING + self.length).contains(&position) {
                hits.push(Hit::new(self.id, (position - PADDING) as u64, kind, view));
            }
        };
        for view in View::all() {
            let bytes = self.byte_at_each_bit(view);
            let read =
                |start: usize, count: usize| (0..count).map(|index| bytes[start + 8 * index]).collect::<Vec<u8>>();
            for start in PADDING..=PADDING + self.length {
                let position = if view.has(View::BACKWARD) { self.padded.len() - start } else { start };
                for (kind, (value, mask, deflate)) in signatures.iter().enumerate() {
                    if (0..8).all(|index| bytes[start + 8 * index] & mask[index] == value[index])
                        && !self.is_flat(if view.has(View::BACKWARD) { position - 64 } else { position })
                        && (!deflate || deflate::opens_well(&read(start + 16, 64)))
                    {
                        add(position, kind as u8, view);
                    }
                }
            }
            if view.has(View::BACKWARD) {
                continue;
            }
            for unit in (PADDING..PADDING + self.length).step_by(64) {
                self.text_hits(unit, view, &read, &mut add);
            }
        }
        hits.sort();
        hits
    }

    /// Whether 64 bits are the same one cell further on.
    fn is_flat(&self, start: usize) -> bool {
        self.padded[start..][..64] == self.padded[start + self.rhythm.lags[1] as usize..][..64]
    }

    fn byte_at_each_bit(&self, view: View) -> Vec<u8> {
        let mut bits: Vec<bool> = self.padded.iter().map(|&bit| bit != view.has(View::INVERTED)).collect();
        if view.has(View::BACKWARD) {
            bits.reverse();
        }
        bits.windows(8).map(|bits| byte(bits, view.has(View::MSB))).collect()
    }

    /// The windows that are judged by the 192 bits from `unit` on.
    fn text_hits(
        &self,
        unit: usize,
        view: View,
        read: &dyn Fn(usize, usize) -> Vec<u8>,
        add: &mut dyn FnMut(usize, u8, View),
    ) {
        let flips = self.flips(unit, self.rhythm.lags[1], 0, 1);
        let as_carrier = self.rhythm.lags.map(|lag| self.carrier_cost(unit, lag)).into_iter().min().unwrap();

        for start in (0..8).chain(32..40).map(|phase| unit + phase).filter(|_| flips >= 58) {
            let bytes = read(start, 16);
            let printable = bytes.iter().all(|byte| matches!(byte, 0x08..=0x0F | 0x20..=0x7F));
            let margin = if self.rhythm.columns < 4 || bytes.iter().any(|byte| byte % 64 == b' ') { 18 } else { 28 };
            let affords = |cost: u32| cost.max(4 * 64) + 4 * margin <= 2 * as_carrier / 3;
            let is_token = |bytes: &[u8]| self.sum(bytes, |costs| costs.not_token.into()) == 0;
            let is_text = || {
                let styles: [fn(&ByteCosts) -> u16; 3] =
                    [|costs| costs.prose, |costs| costs.capitals, |costs| costs.hex];
                let long = read(start, 48);
                styles.into_iter().any(|style| affords(self.sum(&bytes, style)))
                    || is_token(&bytes) && affords(4 * 98)
                    || is_token(&long) && variety(&long) >= 27 && affords(0)
            };
            if printable && variety(&bytes) >= if self.rhythm.columns < 4 { 7 } else { 9 } && is_text() {
                add(start, kind::ASCII, view);
            }
        }
        // A UTF-8 window is placed by the top two bits of its bytes.
        for start in (0..8).map(|phase| unit + phase - if view.has(View::MSB) { 6 } else { 0 }).filter(|_| flips >= 76)
        {
            let bytes = read(start, 25);
            let is_lead = |byte: u8| byte >= 0xC0;
            let continues = |byte: u8| (0x80..0xC0).contains(&byte);
            let fit = |first: u8, second: u8| continues(first) || is_lead(first) == continues(second);
            let window = &bytes[..24];
            let plausible = window.chunks(8).all(|third| third.iter().any(|&byte| continues(byte)))
                && self.sum(window, |costs| costs.prose) <= 4 * 124
                && (21..=27).contains(&self.sum(window, |costs| costs.balance.into()))
                && variety(window) >= 7;
            if plausible && bytes.windows(2).all(|pair| fit(pair[0], pair[1])) {
                add(start, kind::UTF8, view);
            }
            if plausible && bytes.windows(2).all(|pair| fit(pair[1], pair[0])) {
                add(start, kind::UTF8, View(view.0 ^ View::MSB | View::BACKWARD));
            }
        }
        for start in (unit..unit + 16).filter(|_| flips >= 32 && as_carrier >= 4 * (64 + 48)) {
            let (highs, lows): (Vec<u8>, Vec<u8>) = read(start, 24).chunks(2).map(|pair| (pair[0], pair[1])).unzip();
            let alphabet = highs.iter().copied().max().unwrap();
            let letter = |(&high, &low): (&u8, &u8)| match high {
                0 if low.is_ascii() => self.sum(&[low], |costs| costs.prose.min(costs.capitals)),
                0..=2 | 15 => 4 * 16,
                _ => 4 * 6,
            };
            let as_text: u32 = highs.iter().zip(&lows).map(letter).sum();
            if alphabet < 16
                && highs.iter().all(|&high| high == 0 || high == alphabet)
                && variety(&lows) >= 7
                && as_text + 4 * 48 <= as_carrier
            {
                add(start, kind::UTF16, view);
            }
        }
    }

    /// How many bits of one column of the 192 differ from the bit `lag` further on.
    fn flips(&self, unit: usize, lag: u32, column: u32, columns: u32) -> u32 {
        let places = (unit + column as usize..unit + 192).step_by(columns as usize);
        places.filter(|&place| self.padded[place] != self.padded[place + lag as usize]).count() as u32
    }

    /// In quarter bits, from each column's entropy rounded to 256ths.
    fn carrier_cost(&self, unit: usize, lag: u32) -> u32 {
        let columns = self.rhythm.columns;
        let entropy = |column| {
            let p = f64::from(self.flips(unit, lag, column, columns) * columns) / 192.0;
            if p == 0.0 || p == 1.0 {
                0
            } else {
                (-256.0 * (p * p.log2() + (1.0 - p) * (1.0 - p).log2())).round() as u32
            }
        };
        (0..columns).map(entropy).sum::<u32>() * 3 / columns
    }

    fn sum(&self, bytes: &[u8], field: fn(&ByteCosts) -> u16) -> u32 {
        bytes.iter().map(|&byte| u32::from(field(&self.costs[usize::from(byte)]))).sum()
    }
}

fn variety(bytes: &[u8]) -> usize {
    (0..64).filter(|low_bits| bytes.iter().any(|byte| byte % 64 == *low_bits)).count()
}
