//! The memory for one nonce, and the rounds that run in it.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};

use bytemuck::{cast_slice, cast_slice_mut};
use memmap2::MmapMut;
use warpsmith_kernels_equihash::Message;

use super::generate::generate;
use super::pairs::Pairs;
use super::recover::{Link, recover};
use super::table::{Filing, Slot, Table};
use crate::{Outcome, Params};

pub struct Workspace {
    params: Params,
    tables: Vec<Table>,
    /// Even tables are in the first, and odd ones in the second.
    stores: [Store; 2],
    /// For each table after the first.
    links: Vec<MmapMut>,
    pairs: Pairs,
}

struct Store {
    rows: MmapMut,
    /// The rows in each bucket.
    lens: Vec<Slot>,
}

/// Makes `$words` a constant for `$body`, so that rows stay in registers.
macro_rules! with_words {
    ($words:expr, $name:ident => $body:expr) => {
        with_words!($words, $name => $body, 1 2 3 4 5 6 7)
    };
    ($words:expr, $name:ident => $body:expr, $($count:literal)+) => {
        match $words {
            $($count => {
                const $name: usize = $count;
                $body
            })+
            _ => unreachable!("13 digits of 30 bits and an id fit 7 words"),
        }
    };
}

impl Workspace {
    pub fn bytes(tables: &[Table]) -> u64 {
        store_bytes(tables, 0) + store_bytes(tables, 1) + tables[1..].iter().map(link_bytes).sum::<u64>()
    }

    pub fn new(params: Params, tables: Vec<Table>) -> io::Result<Self> {
        let store =
            |parity| map(store_bytes(&tables, parity)).map(|rows| Store { rows, lens: vec![0; tables[0].buckets()] });
        let stores = [store(0)?, store(1)?];
        let links = tables[1..].iter().map(|table| map(link_bytes(table))).collect::<io::Result<_>>()?;
        Ok(Self { params, stores, links, pairs: Pairs::new(tables[tables.len() - 1]), tables })
    }

    /// Once `stop` is set, it returns early with an outcome that means nothing.
    pub fn solve(&mut self, message: &[u8], stop: &AtomicBool) -> Outcome {
        let (params, first, last) = (self.params, self.tables[0], self.tables.len() - 1);
        let message = params.absorb(message);
        let mut dropped_rows =
            with_words!(first.words, WORDS => fill::<WORDS>(params, &message, first, &mut self.stores[0]));

        for (round, (&tables, links)) in self.tables.array_windows().zip(&mut self.links).enumerate() {
            if stop.load(Ordering::Relaxed) {
                return Outcome::default();
            }
            let ([from, to], [even, odd]) = (tables, &mut self.stores);
            let (source, target) = if round % 2 == 0 { (even, odd) } else { (odd, even) };
            let collide = with_words!(from.words, WORDS => match to.words {
                WORDS => collide::<WORDS, WORDS>,
                _ => collide::<WORDS, { if WORDS > 1 { WORDS - 1 } else { 1 } }>,
            });
            dropped_rows += collide(tables, source, target, cast_slice_mut(links), &mut self.pairs);
        }

        let (table, store) = (self.tables[last], &self.stores[last % 2]);
        let candidates = with_words!(table.words, WORDS => cancelling::<WORDS>(table, store, &mut self.pairs));
        let links: Vec<&[Link]> = self.links.iter().map(|links| cast_slice(links)).collect();
        let mut solutions: Vec<_> = candidates.into_iter().filter_map(|pair| recover(&links, pair)).collect();
        solutions.sort();
        Outcome { solutions, dropped_rows }
    }
}

impl Store {
    fn buckets<const WORDS: usize>(&self, table: Table) -> impl Iterator<Item = &[[u64; WORDS]]> {
        let rows = cast_slice::<_, u64>(&self.rows).as_chunks().0;
        rows.chunks(table.slots).zip(&self.lens).map(|(bucket, &len)| &bucket[..usize::from(len)])
    }

    fn filing<const WORDS: usize>(&mut self, table: Table) -> Filing<'_, WORDS> {
        Filing::new(table, cast_slice_mut(&mut self.rows), &mut self.lens)
    }
}

/// Makes the first table, and returns the number of rows dropped.
#[multiversion::multiversion(targets("x86_64+avx2+bmi2"))]
fn fill<const WORDS: usize>(params: Params, message: &Message, table: Table, target: &mut Store) -> u64 {
    let mut filing = target.filing::<WORDS>(table);
    generate(params, message, &mut filing);
    filing.dropped_rows
}

/// Makes a table from the one before, and returns the number of rows dropped.
#[multiversion::multiversion(targets("x86_64+avx2+bmi2"))]
fn collide<const FROM: usize, const TO: usize>(
    tables: [Table; 2],
    source: &Store,
    target: &mut Store,
    links: &mut [Link],
    pairs: &mut Pairs,
) -> u64 {
    let [from, to] = tables;
    let (mut filing, mut id) = (target.filing::<TO>(to), 0);
    for bucket in source.buckets::<FROM>(from) {
        for [a, b] in pairs.of(from, bucket) {
            // Rows that cancel so early are nearly always the same strings twice, and would breed in later rounds.
            let digits = from.xor(a, b);
            if digits.iter().any(|&word| word != 0) && filing.file(digits, from.key_bits, id) {
                links[id as usize] = [from.id(a), from.id(b)];
                id += 1;
            }
        }
    }
    filing.dropped_rows
}

/// The pairs of rows in the last table that agree on both of their digits.
#[multiversion::multiversion(targets("x86_64+avx2+bmi2"))]
fn cancelling<const WORDS: usize>(table: Table, source: &Store, pairs: &mut Pairs) -> Vec<Link> {
    let mut found = Vec::new();
    for bucket in source.buckets::<WORDS>(table) {
        for [a, b] in pairs.of(table, bucket) {
            if table.xor(a, b) == [0; WORDS] {
                found.push([table.id(a), table.id(b)]);
            }
        }
    }
    found
}

fn store_bytes(tables: &[Table], parity: usize) -> u64 {
    let bytes = |table: &Table| table.most_rows() * (table.words * size_of::<u64>()) as u64;
    tables[parity..].iter().step_by(2).map(bytes).max().unwrap_or(0)
}

fn link_bytes(table: &Table) -> u64 {
    table.most_rows() * size_of::<Link>() as u64
}

fn map(bytes: u64) -> io::Result<MmapMut> {
    let memory = MmapMut::map_anon(usize::try_from(bytes).map_err(io::Error::other)?)?;
    // Large pages make scattered writes quicker, but small ones work too.
    #[cfg(target_os = "linux")]
    memory.advise(memmap2::Advice::HugePage).ok();
    Ok(memory)
}
