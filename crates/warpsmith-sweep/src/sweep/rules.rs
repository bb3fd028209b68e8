//! Builds the tables that tell the probe what to look for.

use warpsmith_kernels_sweep::probe::changes;
use warpsmith_text::language::byte_costs;
use warpsmith_types::sweep::{BUCKETS, PAIRS, Pattern, ROUGHNESS_BITS, Tables, View, bucket_of, kind, pair};

use crate::evidence::entropy;

/// Up to eight bytes to look for at every offset, the first lowest. At least 24 bits in a row are fixed, unless
/// `deflate` is set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Magic {
    /// No bits are set outside the mask.
    pub bytes: u64,
    /// The bits that count.
    pub mask: u64,
    /// Whether it is two bytes that a deflate stream must follow.
    pub deflate: bool,
}

impl Magic {
    /// The first eight of at least three `bytes`.
    pub(crate) fn literal(bytes: &[u8]) -> Self {
        let word =
            |bytes: &mut dyn Iterator<Item = u8>| bytes.zip(0..8).map(|(byte, at)| u64::from(byte) << (8 * at)).sum();
        Self { bytes: word(&mut bytes.iter().copied()), mask: word(&mut bytes.iter().map(|_| u8::MAX)), deflate: false }
    }
}

pub(crate) struct Rules {
    pub(super) tables: Box<Tables>,
    /// Sorted by bucket.
    pub(super) patterns: Vec<Pattern>,
    pub(super) cores: Cores,
    /// The tables' costs, for bytes whose bits are the other way round and for those as they are.
    pub(super) costs_by_order: [[u64; 256]; 2],
}

/// For each pattern, what it says of its key and of the byte either side of that.
#[derive(Default)]
pub(super) struct Cores {
    pub masks: Vec<u32>,
    pub values: Vec<u32>,
}

impl Cores {
    /// So many are compared at once, so there are as many more than patterns.
    pub const AT_ONCE: usize = 8;

    fn of(patterns: &[Pattern]) -> Self {
        let cut = |pattern: &Pattern, bits: u64| (u128::from(bits) << 32 >> (24 + pattern.lead)) as u32;
        let masks = patterns.iter().map(|pattern| cut(pattern, pattern.mask) | 0xFF_FF00);
        let values = patterns.iter().map(|pattern| cut(pattern, pattern.value) | u32::from(pattern.key) << 8);
        Self { masks: masks.chain([0; Self::AT_ONCE]).collect(), values: values.chain([0; Self::AT_ONCE]).collect() }
    }
}

impl Rules {
    pub const MOST_MAGICS: usize = kind::ASCII as usize;

    /// A hit on `magics[n]` has kind `n`.
    pub fn new(magics: &[Magic]) -> Self {
        assert!(magics.len() <= Self::MOST_MAGICS);
        let costs = |order: fn(u8) -> u8| std::array::from_fn(|byte| bytemuck::cast(byte_costs(order(byte as u8))));
        let costs_by_order = [costs(u8::reverse_bits), costs(|byte| byte)];
        let mut rules = Self {
            tables: Box::new(bytemuck::Zeroable::zeroed()),
            patterns: Vec::new(),
            cores: Cores::default(),
            costs_by_order,
        };
        for (kind, magic) in magics.iter().enumerate() {
            for (view, phase) in View::all().flat_map(|view| (0..8).map(move |phase| (view, phase))) {
                rules.add(magic, kind as u8, view, phase);
            }
        }
        rules.patterns.sort_by_key(|pattern| bucket_of(pattern.key));
        rules.cores = Cores::of(&rules.patterns);
        for (bucket, start) in rules.tables.buckets.iter_mut().enumerate().take(BUCKETS + 1) {
            *start = rules.patterns.partition_point(|pattern| bucket_of(pattern.key) < bucket) as u16;
        }
        rules.tables.costs = bytemuck::cast(costs_by_order[1]);
        for (flips, entry) in rules.tables.entropy.iter_mut().enumerate().take(ROUGHNESS_BITS + 1) {
            *entry = (256.0 * entropy(flips as f64 / ROUGHNESS_BITS as f64)).round() as u16;
        }
        rules
    }

    pub fn tables(&self) -> &Tables {
        &self.tables
    }

    fn add(&mut self, magic: &Magic, kind: u8, view: View, phase: u32) {
        let in_stream = |bytes: u64| {
            let bits = if view.has(View::MSB) { bytes } else { bytes.reverse_bits().swap_bytes() };
            if view.has(View::BACKWARD) { bits.reverse_bits() } else { bits }
        };
        let mask = in_stream(magic.mask);
        let value = in_stream(if view.has(View::INVERTED) { !magic.bytes } else { magic.bytes }) & mask;

        // The pair of stream bytes at `index`, the pattern starting in byte 1.
        let pair_at = |index: u32| {
            let cut = |bits: u64| (u128::from(bits) << (8 + phase) >> (8 * index)) as u16;
            Masked { value: cut(value), mask: cut(mask) }
        };
        let around = |index: u32| [pair_at(index - 1), pair_at(index), pair_at(index + 1)];
        let bluntness = |&index: &u32| {
            let [before, key, after] = around(index);
            (key.wildcards(), before.bluntness() + key.bluntness() + after.bluntness())
        };
        let index = (1..=8).min_by_key(bluntness).expect("the range is not empty");
        let [before, key, after] = around(index);

        let class = match (magic.deflate, before.mask & 0xFF != 0) {
            (false, _) => pair::LONG_KEY,
            (true, true) => pair::SHORT_LATE_KEY,
            (true, false) => pair::SHORT_EARLY_KEY,
        };
        let mut mark = |pairs: Masked, bit: u8| {
            pairs.all().for_each(|pair| self.tables.pairs[changes(pair.into(), 0) as usize % PAIRS] |= bit)
        };
        mark(key, class);
        if class != pair::SHORT_EARLY_KEY {
            mark(before, class << pair::BEFORE);
        }
        if class != pair::SHORT_LATE_KEY {
            mark(after, class << pair::AFTER);
        }
        let (lead, deflate) = (8 * (index as i16 - 1) - phase as i16, magic.deflate.into());
        self.patterns.extend(key.all().map(|key| Pattern { value, mask, key, lead, deflate, kind, view }));
    }
}

/// Two bytes, some of whose bits may be anything.
#[derive(Clone, Copy)]
struct Masked {
    value: u16,
    mask: u16,
}

impl Masked {
    fn wildcards(self) -> u32 {
        self.mask.count_zeros()
    }

    /// Roughly how much of a real stream matches: smooth streams are mostly pairs with few changes of bit.
    fn bluntness(self) -> u32 {
        let changes = ((self.value ^ self.value >> 1) & self.mask & self.mask >> 1).count_ones();
        1 << (self.wildcards() + 2 * 4u32.saturating_sub(changes))
    }

    fn all(self) -> impl Iterator<Item = u16> {
        let subsets = std::iter::successors(Some(!self.mask), move |free| Some(free.checked_sub(1)? & !self.mask));
        subsets.map(move |free| self.value | free)
    }
}
