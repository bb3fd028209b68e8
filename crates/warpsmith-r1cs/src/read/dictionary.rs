//! Numbers a circuit's coefficients, of which most circuits have few.

use warpsmith_kernels_r1cs::Term;
use warpsmith_modular::{Element, Modulus};

/// The cache has 2 to the power of this many slots.
const SLOT_BITS: u32 = 14;

/// Odd numbers with no pattern, one for each limb.
const MIXERS: [u64; 4] = [0x9e37_79b9_7f4a_7c15, 0xbf58_476d_1ce4_e5b9, 0x94d0_49bb_1331_11eb, 0xd6e8_feb8_6659_fd93];

/// A coefficient is found again through a cache of fixed size. One that has dropped out is stored anew, which costs
/// only room, so time and memory stay in proportion to the file even if all coefficients differ.
pub(super) struct Dictionary {
    modulus: Modulus,
    pub entries: Vec<Element>,
    /// The last two entries that hashed to each slot.
    cache: Vec<[Cached; 2]>,
}

#[derive(Clone, Copy, Default)]
struct Cached {
    /// Spares a look at the entry, which is slow in a large dictionary, for nearly every coefficient that differs.
    hash: u32,
    index: u32,
}

impl Dictionary {
    /// Each term may add an entry to the first two.
    pub const MAX_TERMS: u64 = u32::MAX as u64 - 2;

    pub fn new(modulus: Modulus) -> Self {
        let entries = vec![Element::ONE, modulus.negate(Element::ONE)];
        Self { modulus, entries, cache: vec![[Cached::default(); 2]; 1 << SLOT_BITS] }
    }

    /// `None` if the coefficient is not below the modulus.
    #[inline(always)]
    pub fn index(&mut self, coefficient: Element) -> Option<u32> {
        let limbs = coefficient.0.iter().zip(MIXERS);
        let hash = limbs.fold(0u64, |hash, (limb, mixer)| hash.wrapping_add(limb.wrapping_mul(mixer)));
        let hash = (hash >> u32::BITS) as u32;
        let slot = (hash >> (u32::BITS - SLOT_BITS)) as usize;
        for cached in self.cache[slot] {
            if cached.hash == hash && self.entries[cached.index as usize].equals(coefficient) {
                return Some(cached.index);
            }
        }
        let index = self.add(coefficient)?;
        self.cache[slot] = [Cached { hash, index }, self.cache[slot][0]];
        Some(index)
    }

    fn add(&mut self, coefficient: Element) -> Option<u32> {
        let units = [Term::PLUS_ONE, Term::MINUS_ONE];
        // These two keep their places, by which the sums know them.
        let unit = units.into_iter().find(|&index| self.entries[index as usize].equals(coefficient));
        if unit.is_some() || !self.modulus.contains(coefficient) {
            return unit;
        }
        self.entries.push(coefficient);
        Some(self.entries.len() as u32 - 1)
    }
}
