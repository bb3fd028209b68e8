//! Keys of several bytes or letters. Each is solved for from a known start, from the alphabet of a code, or column by column.

use super::size::ALONE;
use super::targets::{OPENINGS, PRINTABLE, TARGETS};
use crate::transform::{Transform, with_letter};

const LONGEST_KEY: usize = 16;
/// A crib is looked for in no more than this.
const LONGEST_TEXT: usize = 4096;

/// The key of `length` that starts at `at` with this stream, if the stream repeats so.
fn periodic(stream: &[u8], at: usize, length: usize) -> Option<Vec<u8>> {
    (stream[length..] == stream[..stream.len() - length]).then_some(())?;
    let mut key = stream[..length].to_vec();
    key.rotate_right(at % length);
    key.iter().any(|&byte| byte != key[0]).then_some(key)
}

fn xor_keys(bytes: &[u8], plain: &[u8], at: usize, longest: usize) -> impl Iterator<Item = Transform> + use<> {
    let stream: Vec<u8> = bytes[at..].iter().zip(plain).map(|(stored, plain)| stored ^ plain).collect();
    (2..=longest.min(stream.len())).filter_map(move |length| periodic(&stream, at, length)).map(Transform::Xor)
}

pub(super) fn for_files(bytes: &[u8]) -> impl Iterator<Item = Transform> {
    OPENINGS.iter().flat_map(|opening| xor_keys(bytes, opening, 0, LONGEST_KEY))
}

/// Each place near the start from which the bytes open like a file, under a key that stands somewhere before that place.
pub fn with_key_in_header(bytes: &[u8]) -> impl Iterator<Item = (usize, Transform)> {
    const LONGEST_HEADER: usize = 64;
    let starts = 4..LONGEST_HEADER.min(bytes.len().saturating_sub(16));
    starts.flat_map(move |start| {
        let streams = OPENINGS
            .iter()
            .filter(|own| own.len() >= 3)
            .map(move |own| [0, 1, 2].map(|at| own[at] ^ bytes[start + at]));
        let places = streams
            .flat_map(move |stream| (0..start - 3).filter(move |&at| bytes[at..at + 3] == stream && stream != [0; 3]));
        places.flat_map(move |at| {
            (4..=LONGEST_KEY.min(start - at)).map(move |length| (start, Transform::Xor(bytes[at..at + length].into())))
        })
    })
}

/// `cribs` are how flags start.
pub(super) fn for_text(bytes: &[u8], cribs: &[Vec<u8>]) -> Vec<Transform> {
    let (head, mut keys) = (&bytes[..bytes.len().min(LONGEST_TEXT)], Vec::new());
    for crib in cribs {
        // A key as long as the crib fits anywhere, so it is only tried near the start.
        let longest = |at: usize| if at < 8 { crib.len() } else { crib.len().saturating_sub(2) };
        let places = 0..(head.len() + 1).saturating_sub(crib.len());
        keys.extend(places.flat_map(|at| xor_keys(head, crib, at, longest(at))));
        // The last brace gives one more byte of a key that is longer still.
        for at in
            (0..3).filter(|at| at + crib.len() < head.len() && (head.len() - 1 - at) % (crib.len() + 1) == crib.len())
        {
            let mut key: Vec<u8> = head[at..].iter().zip(crib).map(|(stored, plain)| stored ^ plain).collect();
            key.push(head[head.len() - 1] ^ b'}');
            key.rotate_right(at);
            keys.push(Transform::Xor(key));
        }
    }
    let column = |first: usize, length: usize| head.iter().copied().skip(first).step_by(length).take(64);
    for length in (2..=LONGEST_KEY).filter(|length| head.len() >= 10 * length) {
        let cost =
            |first: usize, key: u8| column(first, length).map(|byte| ALONE[usize::from(byte ^ key)]).sum::<f32>();
        let likeliest = |first| {
            PRINTABLE.xor_keys(column(first, length)).min_by(|&a, &b| cost(first, a).total_cmp(&cost(first, b)))
        };
        let Some(key) = (0..length).map(likeliest).collect::<Option<Vec<u8>>>() else { continue };
        let by_alphabets = TARGETS.iter().filter(|target| target.most_substitutions == 3).filter_map(|target| {
            (0..length)
                .map(|first| target.alphabet.xor_keys(head.iter().copied().skip(first).step_by(length)).next())
                .collect()
        });
        keys.extend(
            [key]
                .into_iter()
                .chain(by_alphabets)
                .filter(|key: &Vec<u8>| key.iter().any(|&own| own != key[0]))
                .map(Transform::Xor),
        );
    }
    keys
}

/// Keys for Vigenère's cipher, which moves on only at letters.
pub(super) fn of_letters(text: &[u8], cribs: &[Vec<u8>]) -> Vec<Transform> {
    let head = &text[..text.len().min(LONGEST_TEXT)];
    let letters: Vec<u8> = head.iter().filter(|byte| byte.is_ascii_alphabetic()).map(u8::to_ascii_lowercase).collect();
    let mut keys = Vec::new();
    for brace in memchr::memchr_iter(b'{', head).take(4) {
        let before = head[..brace].iter().filter(|byte| byte.is_ascii_alphabetic()).count();
        for name in cribs.iter().filter_map(|crib| crib.strip_suffix(b"{")).filter(|name| name.len() <= before) {
            let at = before - name.len();
            let shift = |(stored, plain): (&u8, &u8)| b'a' + (26 + (stored & 0x1F) - (plain & 0x1F) % 27) % 26;
            let stream: Vec<u8> = letters[at..].iter().zip(name).map(shift).collect();
            keys.extend((2..=stream.len()).filter_map(|length| periodic(&stream, at, length)));
            // The rest of a longer key is what makes its columns most like English.
            for length in (stream.len() + 1..=LONGEST_KEY).filter(|length| letters.len() >= 6 * length) {
                let mut key = by_columns(&letters, length);
                stream.iter().enumerate().for_each(|(index, &letter)| key[(at + index) % length] = letter);
                keys.push(key);
            }
        }
    }
    keys.extend(
        (2..=LONGEST_KEY).filter(|length| letters.len() >= 12 * length).map(|length| by_columns(&letters, length)),
    );
    keys.into_iter().filter(|key| key.iter().any(|&own| own != key[0])).map(Transform::Vigenere).collect()
}

fn by_columns(letters: &[u8], length: usize) -> Vec<u8> {
    let cost = |first: usize, key: u32| {
        let column = letters.iter().skip(first).step_by(length).take(48);
        column.map(|&letter| ALONE[usize::from(with_letter(letter, |own| own + 26 - key))]).sum::<f32>()
    };
    let best = |first| (0..26).map(|key| (cost(first, key), key)).min_by(|a, b| a.0.total_cmp(&b.0));
    (0..length).filter_map(best).map(|(_, key)| b'a' + key as u8).collect()
}
