//! Some bytes on the way to a solution, kept so that a substitution is tried on their distinct symbols alone.

use std::borrow::Cow;
use std::cell::RefCell;

use super::size::{self, ALONE};
use super::substitution::Substitution;
use super::{ROUNDS, goals};
use crate::codes::Code;
use crate::transform::Transform;
use crate::{flag, language};

/// Reversing goes with any substitution, before it or after it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Order {
    Forwards,
    Backwards,
}

impl Order {
    pub const BOTH: [Self; 2] = [Self::Forwards, Self::Backwards];

    pub fn other(self) -> Self {
        if self == Self::Forwards { Self::Backwards } else { Self::Forwards }
    }
}

/// Writing costs fewer bits than this for each byte by itself, and under a wrong shift it costs more.
const WRITING_ALONE: f32 = 5.1;

pub(super) struct Reading<'a> {
    pub bytes: Cow<'a, [u8]>,
    pub chain: Vec<Transform>,
    /// The distinct bytes. Those of the first and last three places come first.
    pub symbols: Vec<u8>,
    /// For each byte, its place among the symbols.
    places: [u8; 256],
    /// For each symbol, how often it comes in the head, and where it comes first and last.
    counts: Vec<(f32, [usize; 2])>,
    /// In bits, as under any key.
    pub plain_size: f64,
    /// In bits, with the chain, and as writing if that is shorter.
    pub size: f64,
    /// In bits, of the bytes as the last code gave them. A cipher has to make more sense of them than that.
    pub size_to_beat: f64,
    /// The sizes of starts that have been asked for.
    starts: RefCell<Vec<((Order, usize), f64)>>,
}

impl<'a> Reading<'a> {
    pub fn new(bytes: Cow<'a, [u8]>, chain: Vec<Transform>, size_to_beat: Option<f64>) -> Self {
        /// More than this does not change which symbols there are.
        const SAMPLE: usize = 1 << 16;
        let (mut symbols, mut places, mut is_known) = (Vec::new(), [0; 256], [false; 256]);
        let ends = bytes.iter().take(3).chain(bytes.iter().rev().take(3));
        for &byte in ends.chain(bytes.iter().take(SAMPLE)).chain(bytes.iter().skip(SAMPLE).rev().take(size::HEAD + 1)) {
            if !std::mem::replace(&mut is_known[usize::from(byte)], true) {
                places[usize::from(byte)] = symbols.len() as u8;
                symbols.push(byte);
            }
        }
        let mut counts = vec![(0.0, [usize::MAX; 2]); symbols.len()];
        for (at, &byte) in bytes.iter().take(size::HEAD).enumerate() {
            let (count, [first, last]) = &mut counts[usize::from(places[usize::from(byte)])];
            (*count, *first, *last) = (*count + 1.0, at.min(*first), at);
        }
        let plain_size = size::under_any_key(&bytes);
        let size = size::as_text(&bytes).map_or(plain_size, |own| own.min(plain_size));
        // A result may be judged by what was the end.
        let tail = &bytes[bytes.len().saturating_sub(size::HEAD / 4)..];
        let by_tail = size::as_text(tail).map(|own| own * bytes.len() as f64 / tail.len().max(1) as f64);
        let (size_to_beat, size) =
            (size_to_beat.unwrap_or(by_tail.map_or(size, |own| own.min(size))), size + goals::cost(&chain));
        Self { bytes, chain, symbols, places, counts, plain_size, size, size_to_beat, starts: RefCell::default() }
    }

    pub fn then(&self, further: Vec<Transform>) -> Reading<'static> {
        let bytes = further[1..].iter().fold(further[0].apply(&self.bytes), |bytes, next| next.apply(&bytes));
        let size_to_beat = goals::ends_in_cipher(&further).then_some(self.size_to_beat);
        Reading::new(bytes.into(), self.chain.iter().cloned().chain(further).collect(), size_to_beat)
    }

    pub fn head(&self) -> &[u8] {
        &self.bytes[..self.bytes.len().min(size::HEAD)]
    }

    /// Whether the last thing done to it was to put it in another order.
    pub fn is_reordered(&self) -> bool {
        matches!(self.chain.last(), Some(Transform::RailFence(_) | Transform::Columns(_) | Transform::Rows(_)))
    }

    /// How many of the rounds it is worth.
    pub fn rounds(&self) -> usize {
        let head = self.head();
        // Words with spaces between them are prose or a program, under a cipher of letters at most.
        let is_worded = self.symbols.len() > 20
            && 16 * memchr::memchr_iter(b' ', head).count() > head.len()
            && head.iter().filter(|byte| byte.is_ascii_alphabetic()).count() > head.len() / 3;
        // Letters in a wrong order still read a little like words.
        let is_plain = || str::from_utf8(head).is_ok_and(|text| language::bits_a_character(text) < 4.3);
        // Programs and markup cost more than prose, but have more signs than any message.
        let is_technical =
            || 12 * head.iter().filter(|byte| b"()<>=;:_/\"{}[]#*\n".contains(byte)).count() > head.len();
        // This is too even for a flag under any key, and too short for a file.
        let is_noise = self.bytes.len() < 40 && self.plain_size > 7.0 * self.bytes.len() as f64 + 8.0;
        match self.chain.last() {
            // A long text that reads well is under no cipher, and a short one under none but the simplest.
            None if super::reads_as_it_stands(head)
                && !(self.bytes.len() <= 256 && head.contains(&b'{') && head.contains(&b'}'))
                && (!is_worded || is_plain() || is_technical()) =>
            {
                if self.bytes.len() > 256 {
                    1
                } else {
                    2
                }
            }
            _ if self.is_reordered()
                || is_worded
                    && (is_plain()
                        || is_technical() && self.bytes.len() > 256
                        || self.bytes.len() > 4 * size::HEAD) =>
            {
                2
            }
            Some(Transform::Xor(_) | Transform::Vigenere(_) | Transform::Swap(_) | Transform::Nibbles) => 1,
            _ if is_worded || is_noise => 3,
            _ => ROUNDS.len(),
        }
    }

    /// The symbols that decide whether a file starts at either end.
    pub fn outer_symbols(&self) -> &[u8] {
        &self.symbols[..self.symbols.len().min(6)]
    }

    /// The place among the symbols of the byte that comes `at` this place in that order.
    pub fn symbol_at(&self, at: usize, order: Order) -> usize {
        let byte = self.bytes[if order == Order::Forwards { at } else { self.bytes.len() - 1 - at }];
        usize::from(self.places[usize::from(byte)])
    }

    pub fn image(&self, row: &[Substitution]) -> Vec<u8> {
        self.symbols.iter().map(|&symbol| row.iter().fold(symbol, |symbol, next| next.of(symbol))).collect()
    }

    /// Up to `length` bytes from the start in this order, with each symbol replaced by its `image`.
    pub fn start(&self, image: &[u8], order: Order, length: usize) -> Vec<u8> {
        let (length, of) =
            (length.min(self.bytes.len()), |byte: &u8| image[usize::from(self.places[usize::from(*byte)])]);
        match order {
            Order::Forwards => self.bytes[..length].iter().map(of).collect(),
            Order::Backwards => self.bytes[self.bytes.len() - length..].iter().rev().map(of).collect(),
        }
    }

    pub fn size_of_start(&self, order: Order, length: usize) -> f64 {
        let mut starts = self.starts.borrow_mut();
        let known = starts.iter().find(|(start, _)| *start == (order, length)).map(|(_, size)| *size);
        known.unwrap_or_else(|| {
            starts.push_mut(((order, length), size::under_any_key(&self.start(&self.symbols, order, length)))).1
        })
    }

    pub fn chain_with(&self, row: &[Substitution], order: Order, code: Option<&'static Code>) -> Vec<Transform> {
        let (row, order) =
            (row.iter().flat_map(|own| own.transforms()), (order == Order::Backwards).then_some(Transform::Reverse));
        self.chain.iter().cloned().chain(row).chain(order).chain(code.map(Transform::Decode)).collect()
    }

    /// Whether a name of flags and a brace come first, if each symbol becomes what `of` gives for its place.
    pub fn starts_with_known_name(&self, of: impl Fn(usize) -> u8, order: Order) -> bool {
        let (mut name, mut length) = ([0; 16], 0);
        for byte in (0..self.bytes.len().min(name.len())).map(|at| of(self.symbol_at(at, order))) {
            if !byte.is_ascii_alphanumeric() {
                return byte == b'{' && flag::is_known_name(&name[..length]);
            }
            (name[length], length) = (byte, length + 1);
        }
        false
    }

    /// A quick test of whether it may be a flag or writing in either order.
    pub fn may_read(&self, of: impl Fn(usize) -> u8 + Copy, may_be_any: bool, has_pattern: bool) -> bool {
        Order::BOTH.into_iter().any(|order| self.may_read_in(of, order, may_be_any, has_pattern))
    }

    /// Unless it `may_be_any`, a flag needs a known name and writing needs spaces.
    pub fn may_read_in(&self, of: impl Fn(usize) -> u8, order: Order, may_be_any: bool, has_pattern: bool) -> bool {
        let (mut bits, mut spaces, mut brace) = (0.0, 0.0, None);
        for (symbol, &(count, places)) in self.counts.iter().enumerate() {
            let byte = of(symbol);
            bits += count * ALONE[usize::from(byte)];
            spaces += if byte == b' ' { count } else { 0.0 };
            brace = if byte == b'{' && count > 0.0 { Some(places) } else { brace };
        }
        let length = self.head().len();
        let has_name = |at: usize| {
            let places =
                (1..=8).map_while(|back| if order == Order::Forwards { at.checked_sub(back) } else { Some(at + back) });
            let name = places.filter(|&at| at < self.bytes.len()).map(|at| of(self.symbol_at(at, Order::Forwards)));
            let mut name: Vec<u8> = name.take_while(u8::is_ascii_alphanumeric).collect();
            name.reverse();
            flag::is_known_name(&name) || may_be_any && name.len() >= 2 && of(self.symbol_at(0, order.other())) == b'}'
        };
        has_pattern && may_be_any
            || brace.is_some_and(|places| places.into_iter().any(has_name))
            || bits < WRITING_ALONE * length as f32 && (may_be_any || 12.0 * spaces > length as f32)
    }
}

/// The same test for bytes that are at hand.
pub(super) fn may_read(text: &[u8], has_pattern: bool) -> bool {
    let has_name = |brace: usize| flag::is_known_name(&text[brace.saturating_sub(8)..brace]);
    has_pattern
        || memchr::memchr_iter(b'{', text).any(has_name)
        || text.iter().map(|&byte| ALONE[usize::from(byte)]).sum::<f32>() < WRITING_ALONE * text.len() as f32
}
