//! The score of one string in the bit-path search, with the default weights.

use crate::paths_structure::{Verdict, check};

#[derive(Clone, Debug)]
pub struct Signature {
    pub magic: Vec<u8>,
    pub mask: Vec<u8>,
    pub offset: usize,
    pub confidence: f64,
    /// The bytes, and whether they are required.
    pub footer: Option<(Vec<u8>, bool)>,
}

#[derive(Clone, Debug)]
pub struct Scores {
    pub entropy: f64,
    pub longest_zeros: usize,
    pub heuristic: f64,
    /// The index of the most confident signature, and where it starts.
    pub signature: Option<(usize, usize)>,
    pub begins_signature: bool,
    pub structure: f64,
    pub total: f64,
}

impl Signature {
    /// Whether `bytes` agree with the magic for as long as both last.
    fn agrees(&self, bytes: &[u8]) -> bool {
        bytes.iter().zip(&self.magic).zip(&self.mask).all(|((byte, magic), mask)| byte & mask == magic & mask)
    }

    fn find(&self, bytes: &[u8]) -> Option<usize> {
        (self.offset..=self.offset + 512)
            .take_while(|start| start + self.magic.len() <= bytes.len())
            .find(|start| self.agrees(&bytes[*start..]))
    }

    fn confidence_in(&self, bytes: &[u8]) -> f64 {
        let confidence = match &self.footer {
            Some((footer, true)) if bytes.ends_with(footer) => self.confidence + 0.05,
            Some((footer, false)) if bytes.ends_with(footer) => self.confidence + 0.03,
            Some((_, true)) => self.confidence * 0.7,
            _ => self.confidence,
        };
        confidence.min(1.0)
    }
}

pub fn score(bytes: &[u8], signatures: &[Signature]) -> Scores {
    let n = bytes.len() as f64;
    let share = |test: &dyn Fn(u8) -> bool| bytes.iter().filter(|byte| test(**byte)).count() as f64 / n;
    let entropy: f64 = bytes.iter().map(|value| -share(&|byte| byte == *value).log2() / n).sum();
    let e = (2.0 * entropy).min(2.0 * (8.0 - entropy)).min(1.0);
    let p = share(&|byte| (0x20..=0x7E).contains(&byte));
    let c = share(&|byte| byte < 0x20 && ![9, 10, 13].contains(&byte));
    let longest_zeros = bytes.split(|byte| *byte != 0).map(<[u8]>::len).max().unwrap_or(0);
    let heuristic =
        0.25 * e + 0.25 * p + 0.15 * (1.0 - c) + 0.15 * (-(longest_zeros as f64) / 16.0).exp() + 0.2 * utf8(bytes);

    let (mut signature, mut confidence) = (None, 0.0);
    for (index, candidate) in signatures.iter().enumerate() {
        if let Some(start) = candidate.find(bytes)
            && (signature.is_none() || candidate.confidence_in(bytes) > confidence)
        {
            (signature, confidence) = (Some((index, start)), candidate.confidence_in(bytes));
        }
    }
    let begins_signature = signatures.iter().any(|one| one.offset < bytes.len() && one.agrees(&bytes[one.offset..]));

    let verdict = signature.map_or(Verdict::Unknown, |(index, start)| check(&signatures[index].magic, &bytes[start..]));
    let actual = bytes.len() - signature.map_or(0, |(_, start)| start);
    let (structure, length) = match verdict {
        Verdict::Length(expected) => {
            (if expected == actual { 1.0 } else { 0.5 }, length_against(actual as f64 / expected as f64))
        }
        Verdict::Broken => (0.0, length_alone(bytes.len())),
        Verdict::Unknown => (0.5, length_alone(bytes.len())),
    };
    let total = 0.4 * confidence + 0.3 * heuristic + 0.15 * length + 0.15 * structure;
    Scores { entropy, longest_zeros, heuristic, signature, begins_signature, structure, total }
}

fn length_alone(length: usize) -> f64 {
    [(3, 0.3), (15, 0.5)].iter().find(|(most, _)| length <= *most).map_or(0.7, |(_, score)| *score)
}

fn length_against(ratio: f64) -> f64 {
    [(1.0, ratio), (1.1, 1.0), (1.5, 0.8)].iter().find(|(most, _)| ratio <= *most).map_or(0.5, |(_, score)| *score)
}

fn utf8(mut bytes: &[u8]) -> f64 {
    let (mut valid, mut attempted) = (0, 0);
    while let [lead, ..] = bytes {
        let length = match lead {
            0xC2..=0xDF => 2,
            0xE0..=0xEF => 3,
            0xF0..=0xF4 => 4,
            _ => 1,
        };
        let (sequence, rest) = bytes.split_at(if length <= bytes.len() { length } else { 1 });
        valid += u32::from(str::from_utf8(sequence).is_ok());
        attempted += 1;
        bytes = rest;
    }
    f64::from(valid) / f64::from(attempted)
}
