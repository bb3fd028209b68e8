//! Ciphers that replace each byte by another. They are tried on a text's distinct symbols, which are few, and the key of
//! the last is solved for.

use std::ops::ControlFlow;
use std::sync::LazyLock;

use crate::transform::{Transform, rot47, with_letter};

/// One cipher with its key. Two of one kind in a row make one of that kind.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Substitution {
    Xor(u8),
    Add(u8),
    /// Below 26 a shift, and from there on Atbash and then a shift.
    Letters(u8),
    Rot47,
}

use Substitution::{Add, Letters, Rot47, Xor};

static LETTERS: LazyLock<[[u8; 256]; 52]> = LazyLock::new(|| {
    let change = |key: u32, letter: u32| if key < 26 { letter + key } else { 25 - letter + key };
    std::array::from_fn(|key| std::array::from_fn(|byte| with_letter(byte as u8, |own| change(key as u32, own))))
});

impl Substitution {
    /// The cheapest come first, so that they win where two give the same.
    pub fn of_letters() -> impl Iterator<Item = Self> + Clone {
        [13, 26].into_iter().chain((1..52).filter(|key| key % 13 != 0 || *key == 39)).map(Letters)
    }

    fn all() -> impl Iterator<Item = Self> {
        [Rot47].into_iter().chain(Self::of_letters()).chain((1..=255).map(Xor)).chain((1..=255).map(Add))
    }

    pub fn may_follow(self, before: &[Self]) -> bool {
        before.last().is_none_or(|last| std::mem::discriminant(last) != std::mem::discriminant(&self))
    }

    pub fn of(self, byte: u8) -> u8 {
        match self {
            Xor(key) => byte ^ key,
            Add(key) => byte.wrapping_add(key),
            Letters(key) => LETTERS[usize::from(key)][usize::from(byte)],
            Rot47 => rot47(byte),
        }
    }

    /// Puts what the `symbols` become into `image`.
    pub fn map(self, symbols: &[u8], image: &mut Vec<u8>) {
        image.clear();
        match self {
            Xor(key) => image.extend(symbols.iter().map(|symbol| symbol ^ key)),
            Add(key) => image.extend(symbols.iter().map(|symbol| symbol.wrapping_add(key))),
            Letters(key) => {
                let table = &LETTERS[usize::from(key)];
                image.extend(symbols.iter().map(|&symbol| table[usize::from(symbol)]));
            }
            Rot47 => image.extend(symbols.iter().copied().map(rot47)),
        }
    }

    pub fn transforms(self) -> Vec<Transform> {
        match self {
            Xor(key) => vec![Transform::Xor(vec![key])],
            Add(key) => vec![Transform::Add(key)],
            Letters(key @ ..26) => vec![Transform::Shift(key)],
            Letters(26) => vec![Transform::Atbash],
            Letters(key) => vec![Transform::Atbash, Transform::Shift(key - 26)],
            Rot47 => vec![Transform::Rot47],
        }
    }

    /// Shows those that turn each of the bytes `from` into the same of `to`, and may follow the ones `before`.
    pub fn for_each_turning<const N: usize>(from: [u8; N], to: [u8; N], before: &[Self], mut visit: impl FnMut(Self)) {
        let mut offer = |own: Self| {
            if from.map(|byte| own.of(byte)) == to && own.may_follow(before) {
                visit(own);
            }
        };
        offer(Rot47);
        let is_alike =
            |(from, to): (&u8, &u8)| if from.is_ascii_alphabetic() { from & 0xE0 == to & 0xE0 } else { from == to };
        if from.iter().zip(&to).all(is_alike) && Letters(0).may_follow(before) {
            match from.iter().zip(&to).find(|(from, _)| from.is_ascii_alphabetic()) {
                Some((from, to)) => {
                    let (from, to) = (from & 0x1F, to & 0x1F);
                    [(26 + to - from) % 26, 26 + (to + from + 25) % 26]
                        .into_iter()
                        .filter(|&key| key > 0)
                        .map(Letters)
                        .for_each(&mut offer);
                }
                None => Self::of_letters().for_each(&mut offer),
            }
        }
        if from[0] != to[0] {
            offer(Xor(from[0] ^ to[0]));
            offer(Add(to[0].wrapping_sub(from[0])));
        }
    }
}

/// Shows each row of `length` substitutions with what it makes of the symbols. Rows that leave them as they were on the
/// way are left out.
pub(super) fn for_each_row(
    symbols: &[u8],
    length: usize,
    row: &mut Vec<Substitution>,
    visit: &mut impl FnMut(&[Substitution], &[u8]) -> ControlFlow<()>,
) -> ControlFlow<()> {
    if length == 0 {
        return visit(row, symbols);
    }
    let mut image = Vec::new();
    for next in Substitution::all() {
        if next.may_follow(row) {
            next.map(symbols, &mut image);
            if image != symbols {
                row.push(next);
                for_each_row(&image, length - 1, row, visit)?;
                row.pop();
            }
        }
    }
    ControlFlow::Continue(())
}

type Keys = [u64; 4];

/// Some bytes, and for each byte the keys that take it among them.
pub(super) struct Alphabet {
    members: [bool; 256],
    by_xor: [Keys; 256],
    by_add: [Keys; 256],
    has_letters: bool,
    pub size: usize,
}

impl Alphabet {
    pub fn new(is_member: impl Fn(u8) -> bool) -> Self {
        let members: [bool; 256] = std::array::from_fn(|byte| is_member(byte as u8));
        let (mut by_xor, mut by_add) = ([[0; 4]; 256], [[0; 4]; 256]);
        for member in (0..256).filter(|&byte| members[byte]) {
            for byte in 0..256 {
                for (keys, key) in
                    [(&mut by_xor[byte], byte ^ member), (&mut by_add[byte], (256 + member - byte) % 256)]
                {
                    keys[key / 64] |= 1 << (key % 64);
                }
            }
        }
        let has_letters = (b'A'..=b'Z').any(|letter| is_member(letter) || is_member(letter | 0x20));
        Self { members, by_xor, by_add, has_letters, size: members.iter().filter(|&&own| own).count() }
    }

    pub fn holds(&self, mut symbols: impl Iterator<Item = u8>) -> bool {
        symbols.all(|symbol| self.members[usize::from(symbol)])
    }

    /// The XOR keys that take all these symbols into it.
    pub fn xor_keys(&self, symbols: impl Iterator<Item = u8>) -> impl Iterator<Item = u8> {
        common(&self.by_xor, symbols)
    }

    /// Shows each substitution that takes all the symbols into it, and may follow the ones `before`.
    pub fn for_each_way_in(&self, symbols: &[u8], before: &[Substitution], mut visit: impl FnMut(Substitution)) {
        let each = || symbols.iter().copied();
        if Rot47.may_follow(before) && self.holds(each().map(rot47)) {
            visit(Rot47);
        }
        if self.has_letters
            && Letters(0).may_follow(before)
            && self.holds(each().filter(|own| !own.is_ascii_alphabetic()))
        {
            Substitution::of_letters()
                .filter(|own| self.holds(each().map(|symbol| own.of(symbol))))
                .for_each(&mut visit);
        }
        for (keyed, table) in [(Xor as fn(u8) -> _, &self.by_xor), (Add, &self.by_add)] {
            if keyed(0).may_follow(before) {
                common(table, each()).filter(|&key| key != 0).map(keyed).for_each(&mut visit);
            }
        }
    }
}

/// The keys that all the symbols have in the table.
fn common(table: &[Keys; 256], symbols: impl Iterator<Item = u8>) -> impl Iterator<Item = u8> {
    let mut keys = [u64::MAX; 4];
    for symbol in symbols {
        keys = std::array::from_fn(|word| keys[word] & table[usize::from(symbol)][word]);
        if keys == [0; 4] {
            break;
        }
    }
    (0..4u8).flat_map(move |word| {
        let rest = std::iter::successors(Some(keys[usize::from(word)]), |bits| Some(bits & bits.wrapping_sub(1)));
        rest.take_while(|&bits| bits != 0).map(move |bits| 64 * word + bits.trailing_zeros() as u8)
    })
}
