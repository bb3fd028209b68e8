//! Puts back the carriage returns that a transfer as text has taken from before line feeds. Each chunk's length says how
//! many it has lost, and its CRC says where.

use std::collections::HashMap;

use crc32fast::Hasher;

use super::chunks::{self, CRC, HEAD, SIGNATURE};
use crate::Tape;
use crate::bytes::{be32, tail, with_bare_line_feeds};

/// A chunk of 64 KiB loses one on average. With more, a CRC of 32 bits no longer tells the right places from others.
const MOST_LOST: usize = 4;
/// That many ways to place half of them are tried, at most.
const MOST_HALVES: usize = 1 << 20;

/// The file as it was, if its signature shows such a transfer and each chunk can be made sound.
pub(super) fn restored(file: &[u8]) -> Option<Vec<u8>> {
    // Where each lone line feed was given a carriage return, all are taken away first.
    let is_widened = file.starts_with(b"\x89PNG\r\n\x1a\r\n");
    (is_widened || file.starts_with(b"\x89PNG\n\x1a\n")).then_some(())?;
    let file = if is_widened { with_bare_line_feeds(file) } else { file.to_vec() };
    let (mut whole, mut at) = (SIGNATURE.to_vec(), SIGNATURE.len() - 1);
    while !whole.ends_with(b"IEND\xAE\x42\x60\x82") {
        let length = be32(&file, at)? as usize;
        let with_lost = |lost: usize| {
            let end = at + HEAD + length.checked_sub(lost)?;
            (length == 0 || chunks::is_head(&mut Tape::of(&file), end + CRC)).then_some(())?;
            Some((with_returns(file.get(at + 4..end)?, lost, be32(&file, end)?)?, end))
        };
        let (named_data, end) = (0..=MOST_LOST).find_map(with_lost)?;
        whole.extend([&file[at..at + 4], &named_data, &file[end..end + CRC]].concat());
        at = end + CRC;
    }
    whole.extend(tail(&file, at));
    Some(whole)
}

/// A CRC is linear, so each carriage return changes it by a term that depends only on its place and on how many follow.
fn with_returns(bytes: &[u8], lost: usize, crc: u32) -> Option<Vec<u8>> {
    let (mut feeds, mut linear, mut done) = (Vec::new(), Hasher::new_with_initial(!0), 0);
    for at in memchr::memchr_iter(b'\n', bytes).filter(|_| lost > 0) {
        linear.update(&bytes[std::mem::replace(&mut done, at)..at]);
        let mut with_return = linear.clone();
        with_return.update(b"\r");
        feeds.push((at, with_return.finalize() ^ linear.clone().finalize()));
    }
    (feeds.len().checked_pow(lost.div_ceil(2) as u32)? <= MOST_HALVES).then_some(())?;
    let shifted = |value: u32, length: usize| {
        let mut own = Hasher::new_with_initial(value);
        own.combine(&Hasher::new_with_initial_len(0, length as u64));
        own.finalize()
    };
    // The sums of the terms for each choice of places, given how many more follow each.
    let choices = |ranks: std::ops::Range<usize>| {
        ranks.rev().fold(vec![(0, Vec::new())], |chosen: Vec<(u32, Vec<usize>)>, rank| {
            let terms: Vec<_> =
                feeds.iter().map(|&(at, change)| (at, shifted(change, bytes.len() - at + rank))).collect();
            let longer = |(sum, places): &(u32, Vec<usize>)| {
                let later = terms.iter().filter(|(at, _)| places.last() < Some(at));
                Vec::from_iter(later.map(|&(at, term)| (sum ^ term, [places, &[at][..]].concat())))
            };
            chosen.iter().flat_map(longer).collect()
        })
    };
    // Zeros before the bytes add nothing but the length.
    let wanted = crc ^ crc32fast::hash(&[&vec![0; lost], bytes].concat());
    let last: HashMap<_, _> = choices(0..lost / 2).into_iter().collect();
    choices(lost / 2..lost).into_iter().find_map(|(sum, first)| {
        let mut whole = bytes.to_vec();
        first.iter().chain(last.get(&(wanted ^ sum))?).rev().for_each(|&at| whole.insert(at, b'\r'));
        (crc32fast::hash(&whole) == crc).then_some(whole)
    })
}
