//! Codes, character sets, simple ciphers and reorderings as steps.

use std::num::NonZeroUsize;

use warpsmith_text::charsets::Charset;
use warpsmith_text::codes::Code;
use warpsmith_text::transform::Transform::{self, *};

use super::{Action, Argument, Budget, Family, Hex, Problem, Several, Step};
use crate::value::Value;

pub(super) static STEPS: &[&dyn Family] = &[
    &Several::new(
        "base32, base32hex, base36, base45, base58, base62, base64, ascii85, base85, z85, base91, hex, binary, binary7, \
         octal, decimal, integer",
        "the decoded bytes",
        parse,
    ),
    &Several::new("spare-bits", "the unused bits before the padding of many lines of base64", parse),
    &Several::new(
        "morse, letter-numbers, bacon, bacon24, baudot, baudot-lsb, braille, braille-bytes",
        "the letters. `bacon24` has one code for I and J, and one for U and V. `braille-bytes` takes eight dots for a byte.",
        parse,
    ),
    &Several::new(
        "percent, html, escapes, quoted-printable",
        "the text without the escapes of a URL, a page, a string in a program, or a mail",
        parse,
    ),
    &Several::new(
        "plain-letters, character-pairs",
        "mathematical, wide or circled letters as plain ones, or the two bytes of each character's code",
        parse,
    ),
    &Several::new("uuencode, xxencode, hexdump, intel-hex, s-records", "the bytes that were dumped", parse),
    &Several::new("brainfuck, ook, whitespace-program", "what the program prints", parse),
    &Several::new("jsfuck, aaencode", "the script or the text that such JavaScript spells", parse),
    &Several::new("joined-strings", "each sum of strings and `Chr(N)` in a script, as a line", parse),
    &Several::new("charset:NAME", "text in `utf-16le`, `utf-16be`, `utf-32le` or `latin-1` as UTF-8", parse),
    &Several::new(
        "xor:HEX, add:N",
        "each byte XORed with the next of a key, which repeats, or with a number added",
        parse,
    ),
    &Several::new(
        "rot13, shift:N, rot47, atbash, affine:TIMES:PLUS, vigenere:WORD",
        "the text with its letters replaced. `affine` counts them from 0, and `vigenere` moves them back.",
        parse,
    ),
    &Several::new(
        "reverse, swap:N, nibbles",
        "the bytes backwards, each group of N backwards, or each byte with its halves swapped",
        parse,
    ),
    &Several::new("unspace, every:N", "the first of every two bytes, or of every N", parse),
    &Several::new(
        "rail-fence:RAILS, columns:WIDTH, rows:WIDTH",
        "a text from before it was written in a zigzag, or written in rows and read in columns. `rows` does the latter.",
        parse,
    ),
];

fn parse(name: &str, written: &str) -> Option<Step> {
    let size = || NonZeroUsize::read(written).map(NonZeroUsize::get);
    let is_word = !written.is_empty() && written.bytes().all(|byte| byte.is_ascii_alphabetic());
    let transform = match name {
        "xor" => Xor(Hex::read(written)?.0),
        "add" => Add(u8::read(written)?),
        "shift" => Shift(u8::read(written)?),
        "affine" => Argument::read(written).map(|(times, plus)| Affine(times, plus))?,
        "vigenere" => is_word.then(|| Vigenere(written.into()))?,
        "swap" => Swap(size()?),
        "every" => Every(size()?),
        "rail-fence" => RailFence(size()?),
        "columns" => Columns(size()?),
        "rows" => Rows(size()?),
        "charset" => Transform::Charset(Charset::ALL.into_iter().find(|charset| charset.name() == written)?),
        _ if !written.is_empty() => return None,
        "rot13" => Shift(13),
        "rot47" => Rot47,
        "atbash" => Atbash,
        "reverse" => Reverse,
        "nibbles" => Nibbles,
        "unspace" => Every(2),
        _ => Decode(Code::named(name)?),
    };
    Some(transform.into())
}

impl Action for Transform {
    fn name(&self) -> &'static str {
        match self {
            Xor(_) => "xor",
            Add(_) => "add",
            Shift(13) => "rot13",
            Shift(_) => "shift",
            Affine(..) => "affine",
            Vigenere(_) => "vigenere",
            Rot47 => "rot47",
            Atbash => "atbash",
            Reverse => "reverse",
            Swap(_) => "swap",
            Nibbles => "nibbles",
            Every(2) => "unspace",
            Every(_) => "every",
            RailFence(_) => "rail-fence",
            Columns(_) => "columns",
            Rows(_) => "rows",
            Decode(code) => code.name,
            Self::Charset(_) => "charset",
        }
    }

    fn argument(&self) -> String {
        match self {
            Shift(13) | Every(2) | Rot47 | Atbash | Reverse | Nibbles | Decode(_) => String::new(),
            Xor(key) => Hex(key.clone()).write(),
            Add(number) | Shift(number) => number.write(),
            Affine(times, plus) => (*times, *plus).write(),
            Vigenere(key) => String::from_utf8_lossy(key).into_owned(),
            Swap(size) | Every(size) | RailFence(size) | Columns(size) | Rows(size) => size.write(),
            Self::Charset(charset) => charset.name().into(),
        }
    }

    fn apply(&self, value: &Value, _: &mut Budget) -> Result<Value, Problem> {
        value.with_bytes(|bytes| Self::apply(self, bytes).into())
    }
}

/// What the transform undoes, in words that follow a place.
pub(crate) fn describe(transform: &Transform) -> String {
    match transform {
        Xor(_) => "under XOR",
        Add(_) => "with a number added to each byte",
        Shift(13) => "under ROT13",
        Shift(_) => "with its letters shifted",
        Affine(..) => "under an affine cipher",
        Vigenere(_) => "under a Vigenère cipher",
        Rot47 => "under ROT47",
        Atbash => "under Atbash",
        Reverse => "backwards",
        Swap(_) => "with its bytes swapped",
        Nibbles => "with the halves of each byte swapped",
        Every(_) => "with its letters set apart",
        RailFence(_) => "under a rail fence",
        Columns(_) | Rows(_) => "written in columns",
        Decode(code) => return format!("decoded from {}", code.name),
        Transform::Charset(_) => "as UTF-8",
    }
    .into()
}
