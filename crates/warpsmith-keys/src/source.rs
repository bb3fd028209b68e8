//! Where keys come from, and the batches that they come in.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use rayon::prelude::*;
use warpsmith_kernels_keys::batch::ends_line;
use warpsmith_kernels_keys::steghide::SEED_STRIDE;

use crate::wordlist::{self, Wordlist};
use crate::{Error, Mask, Rules};

#[derive(Clone, Debug)]
pub enum Source {
    Words(Arc<[Vec<u8>]>),
    /// A list that is a part of the program. It is not shared out.
    Lines(&'static [u8]),
    List(PathBuf),
    /// Each key of some words or of a list under each rule in turn.
    Ruled(Box<Self>, Rules),
    Mask(Mask),
    /// All of steghide's seeds. Each is a key of four bytes, lowest first, and is not hashed.
    Seeds,
}

impl Source {
    /// # Errors
    /// If the file's start cannot be read as a list.
    pub fn list(path: PathBuf) -> Result<Self, Error> {
        let list = Self::List(path);
        Feed::open(&list, Shard::WHOLE)?.next(1)?;
        Ok(list)
    }

    /// What the rules, if any, are applied to.
    pub fn base(&self) -> &Self {
        if let Self::Ruled(base, _) = self { base } else { self }
    }
}

/// One of `count` equal shares of the keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    pub index: u32,
    pub count: u32,
}

impl Default for Shard {
    fn default() -> Self {
        Self::WHOLE
    }
}

impl Shard {
    pub const WHOLE: Self = Self { index: 0, count: 1 };

    fn of(self, keys: u64) -> Range<u64> {
        let bound = |index: u32| (u128::from(keys) * u128::from(index) / u128::from(self.count)) as u64;
        bound(self.index)..bound(self.index + 1)
    }
}

/// A line of a typical list.
pub(crate) const BYTES_A_WORD: u64 = 10;

/// Some keys, each of which has a place in the batch.
#[derive(Clone, Copy)]
pub(crate) enum Batch<'a> {
    Words(&'a [Vec<u8>]),
    /// A key's place is where its line starts.
    Lines(&'a [u8]),
    Mask {
        mask: &'a Mask,
        first: u64,
        count: usize,
    },
    Seeds {
        first: u32,
        count: usize,
    },
}

impl Batch<'_> {
    pub fn places(self) -> usize {
        match self {
            Self::Words(words) => words.len(),
            Self::Lines(text) => text.len(),
            Self::Mask { count, .. } | Self::Seeds { count, .. } => count,
        }
    }

    /// The `index`th of `parts` shares of about one size, and the number of places before it.
    pub fn share(self, index: usize, parts: usize) -> (Self, usize) {
        let [start, end] = [index, index + 1].map(|index| match (self, self.places() * index / parts) {
            (Self::Lines(text), place @ 1..) => {
                text[place - 1..].iter().position(|&byte| byte == b'\n').map_or(text.len(), |more| place + more)
            }
            (_, place) => place,
        });
        let share = match self {
            Self::Words(words) => Self::Words(&words[start..end]),
            Self::Lines(text) => Self::Lines(&text[start..end]),
            Self::Mask { mask, first, .. } => Self::Mask { mask, first: first + start as u64, count: end - start },
            Self::Seeds { first, .. } => Self::Seeds { first: first + start as u32, count: end - start },
        };
        (share, start)
    }

    pub fn key(self, place: usize) -> Vec<u8> {
        match self {
            Self::Words(words) => words[place].clone(),
            Self::Lines(text) => wordlist::lines(&text[place..]).next().map_or(Vec::new(), |(_, line)| line.to_vec()),
            Self::Mask { mask, first, .. } => mask.key(first + place as u64),
            Self::Seeds { first, .. } => (first + place as u32).wrapping_mul(SEED_STRIDE).to_le_bytes().into(),
        }
    }
}

/// One pass over a shard of a source.
pub(crate) struct Feed<'a> {
    source: &'a Source,
    list: Option<Wordlist>,
    all: Range<u64>,
    /// Counts places, so for a list it counts bytes.
    next: u64,
    rules: Option<&'a Rules>,
    ruled: Ruled,
}

/// What rules have made of a batch.
#[derive(Default)]
struct Ruled {
    lines: Vec<u8>,
    /// The keys that are empty or hold a line end.
    others: Vec<Vec<u8>>,
    owes_others: bool,
}

impl Ruled {
    fn of(batch: Batch, rules: &Rules) -> Self {
        let words: Vec<&[u8]> = match batch {
            Batch::Words(words) => words.iter().map(Vec::as_slice).collect(),
            Batch::Lines(text) => wordlist::lines(text).map(|(_, line)| line).collect(),
            Batch::Mask { .. } | Batch::Seeds { .. } => Vec::new(),
        };
        let of_some = |words: &[&[u8]]| {
            let (mut lines, mut others) = (Vec::new(), Vec::new());
            for word in words {
                rules.for_each(word, |key| match key.is_empty() || key.iter().copied().any(ends_line) {
                    true => others.push(key.to_vec()),
                    false => lines.extend(key.iter().chain(b"\n")),
                });
            }
            (lines, others)
        };
        let (lines, others): (Vec<_>, Vec<_>) = words.par_chunks(1 + 4096 / rules.len()).map(of_some).unzip();
        Self { lines: lines.concat(), owes_others: others.iter().any(|own| !own.is_empty()), others: others.concat() }
    }
}

impl<'a> Feed<'a> {
    pub fn open(source: &'a Source, shard: Shard) -> Result<Self, Error> {
        let (list, all) = match source {
            Source::Ruled(base, rules) => return Ok(Self { rules: Some(rules), ..Self::open(base, shard)? }),
            Source::Words(words) => (None, shard.of(words.len() as u64)),
            Source::List(path) => {
                let size = path.metadata().map_or(0, |metadata| metadata.len());
                let list = Wordlist::open(path, shard).map_err(|error| Error::list(path, &error))?;
                (Some(list), 0..size / BYTES_A_WORD / u64::from(shard.count))
            }
            Source::Lines(text) => (None, 0..text.len() as u64),
            Source::Mask(mask) => (None, shard.of(mask.count())),
            Source::Seeds => (None, shard.of(1 << 32)),
        };
        Ok(Self { source, list, next: all.start, all, rules: None, ruled: Ruled::default() })
    }

    fn rule_count(&self) -> u64 {
        self.rules.map_or(1, |rules| rules.len() as u64)
    }

    /// How many keys it has. For a list that is a guess.
    pub fn keys(&self) -> u64 {
        (self.all.end - self.all.start).saturating_mul(self.rule_count())
    }

    /// How many places have gone by.
    pub fn position(&self) -> u64 {
        (self.next - self.all.start).saturating_mul(self.rule_count())
    }

    pub fn share(&self) -> f64 {
        self.list.as_ref().map_or_else(|| self.position() as f64 / self.keys().max(1) as f64, Wordlist::share)
    }

    /// About so many keys, or as many as a batch may have.
    pub fn next(&mut self, keys: u64) -> Result<Option<Batch<'_>>, Error> {
        /// A batch of keys that rules have made is held in memory.
        const MOST_RULED: u64 = 1 << 21;
        if std::mem::take(&mut self.ruled.owes_others) {
            return Ok(Some(Batch::Words(&self.ruled.others)));
        }
        let (first, keys) =
            (self.next, self.rules.map_or(keys, |rules| keys.min(MOST_RULED).div_ceil(rules.len() as u64)));
        let up_to = |most: u64| keys.min(most).min(self.all.end - first) as usize;
        let batch = match (self.source, &mut self.list) {
            (Source::List(path), Some(list)) => {
                let text = list.next(keys.saturating_mul(BYTES_A_WORD) as usize);
                text.map_err(|error| Error::list(path, &error))?
            }
            _ if first == self.all.end => None,
            (Source::Words(words), _) => Some(Batch::Words(&words[first as usize..][..up_to(u64::MAX)])),
            (Source::Lines(text), _) => {
                let rest = &text[first as usize..];
                let least = (keys.saturating_mul(BYTES_A_WORD) as usize).min(rest.len());
                Some(Batch::Lines(
                    &rest[..memchr::memchr(b'\n', &rest[least..]).map_or(rest.len(), |more| least + more + 1)],
                ))
            }
            (Source::Mask(mask), _) => Some(Batch::Mask { mask, first, count: up_to(1 << 26) }),
            _ => Some(Batch::Seeds { first: first as u32, count: up_to(1 << 30) }),
        };
        self.next += batch.map_or(0, Batch::places) as u64;
        let Some((batch, rules)) = batch.zip(self.rules) else { return Ok(batch) };
        self.ruled = Ruled::of(batch, rules);
        Ok(Some(Batch::Lines(&self.ruled.lines)))
    }
}
