//! Building a one-to-many map from pairs, at the sizes of a particle detector's events.

use anyhow::{Context, Result, ensure};
use warpsmith_primitives::{OneToMany, RowOrder};

use super::{Case, Size};
use crate::bench::{Bench, Outcome};

const MARK: f64 = 1.5;

/// A label, the keys and the values.
const SIZES: [(&str, u32, usize); 4] = [
    ("32K/160K", 32 << 10, 160 << 10),
    ("64K/1M", 64 << 10, 1 << 20),
    ("128K/2M", 128 << 10, 2 << 20),
    ("256K/6M", 256 << 10, 6 << 20),
];

/// Turns random words into keys below a number.
type Spread = fn(&[u32], u32) -> Vec<u32>;

pub fn cases() -> Vec<Case> {
    let case = |name, run| {
        let sizes = SIZES.map(|(label, _, items)| Size { label: label.to_owned(), items, mark: Some(MARK) }).into();
        Case { name, sizes, run }
    };
    vec![
        case("one-to-many uniform", |bench, size| build(bench, size, uniform)),
        case("one-to-many short runs", |bench, size| build(bench, size, short_runs)),
        case("one-to-many skewed", |bench, size| build(bench, size, skewed)),
        case("one-to-many one key", |bench, size| build(bench, size, |words, _| vec![0; words.len()])),
    ]
}

fn uniform(words: &[u32], keys: u32) -> Vec<u32> {
    words.iter().map(|word| word % keys).collect()
}

/// Each key comes 1 to 8 times in a row.
fn short_runs(words: &[u32], keys: u32) -> Vec<u32> {
    words
        .iter()
        .flat_map(|word| std::iter::repeat_n(word % keys, 1 + (word >> 29) as usize))
        .take(words.len())
        .collect()
}

/// Keys are divided by 1 to 128, so the low ones are crowded.
fn skewed(words: &[u32], keys: u32) -> Vec<u32> {
    words.iter().map(|word| (word % keys) >> (word >> 29)).collect()
}

fn build(bench: &Bench, size: &Size, spread: Spread) -> Result<Outcome> {
    let (stream, len) = (&bench.stream, size.items);
    let (_, key_count, _) = SIZES.into_iter().find(|&(.., items)| items == len).context("no such size")?;
    let keys = stream.upload(&spread(&bench.random(len)?.to_vec()?, key_count))?;
    let values = stream.upload(&Vec::from_iter(0..len as u32))?;
    let mut map = OneToMany::new(stream, key_count, len as u32)?;
    let (mut offsets, mut contents) = (stream.alloc::<u32>(key_count as usize + 1)?, stream.alloc::<u32>(len)?);

    let [keys_at, values_at] = [keys.view().address(), values.view().address()];
    let [offsets_at, contents_at] = [offsets.view_mut().address(), contents.view_mut().address()];
    let arguments = [keys_at, values_at, len as u64, offsets_at, key_count.into(), contents_at];
    // SAFETY: the buffers have the lengths that are passed, and every key is in range.
    let peer = unsafe { bench.peer("one_to_many", &arguments)? };
    let outcome = bench.race(|| map.build(stream, &keys, values.view(), RowOrder::Any), &peer)?;

    // Neither side promises an order within a row.
    let (ours, offsets, mut contents) = (map.to_host(stream)?, offsets.to_vec()?, contents.to_vec()?);
    for (key, ends) in (0..).zip(offsets.windows(2)) {
        let (mut our_row, peer_row) = (ours.row(key).to_vec(), &mut contents[ends[0] as usize..ends[1] as usize]);
        our_row.sort_unstable();
        peer_row.sort_unstable();
        ensure!(our_row == peer_row, "row {key} differs from the peer's");
    }
    Ok(outcome.moving((3 * len + offsets.len()) * size_of::<u32>()))
}
