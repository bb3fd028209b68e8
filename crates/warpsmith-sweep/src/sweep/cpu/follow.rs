//! Follows up the leads of a stretch of a stream.

use warpsmith_kernels_sweep::probe::{self, Filter, Memory, Signatures};
use warpsmith_types::sweep::{Hit, Pattern, Stream, View, bucket_of};

use crate::sweep::rules::{Cores, Rules};

vectorised! {
    pub(super) fn follow<F: Filter>(memory: &InCache, leads: &mut Vec<u32>, hits: &mut Vec<Hit>) {
        for lead in leads.drain(..) {
            probe::follow::<F>(memory, memory.stream, memory.first_unit, lead, |hit| hits.push(hit));
        }
    }
}

vectorised! {
    /// Whether a lead matches cannot be foreseen, so those that may are first listed without a branch.
    pub(super) fn follow_signatures(memory: &InCache, leads: &mut Vec<u32>, pairs: &mut Vec<(u32, u16)>, hits: &mut Vec<Hit>) {
        let (bytes, Cores { masks, values }) = (bytemuck::cast_slice::<_, u8>(memory.units), &memory.rules.cores);
        pairs.resize(pairs.len().max(leads.len() + 1), (0, 0));
        let mut count = 0;
        for lead in leads.drain(..) {
            let core: u32 = bytemuck::pod_read_unaligned(&bytes[lead as usize / 8..][..4]);
            let (bucket, starts) = (bucket_of((core >> 8) as u16), &memory.rules.tables.buckets);
            let (mut first, end) = (usize::from(starts[bucket]), usize::from(starts[bucket + 1]));
            loop {
                let (masks, values) = (&masks[first..][..Cores::AT_ONCE], &values[first..][..Cores::AT_ONCE]);
                let fits: [bool; Cores::AT_ONCE] = std::array::from_fn(|index| core & masks[index] == values[index]);
                // A byte for each pattern of the bucket.
                let mut fits = u64::from_le_bytes(fits.map(u8::from)) & !u64::MAX.unbounded_shl(8 * (end - first) as u32);
                pairs[count] = (lead, (first + fits.trailing_zeros() as usize / 8) as u16);
                count += usize::from(fits != 0);
                fits &= fits.wrapping_sub(1);
                if (fits == 0) & (first + Cores::AT_ONCE >= end) {
                    break;
                }
                for bit in probe::set_bits(fits) {
                    pairs.push((0, 0));
                    (pairs[count], count) = ((lead, (first + bit as usize / 8) as u16), count + 1);
                }
                pairs.push((0, 0));
                first = end.min(first + Cores::AT_ONCE);
            }
        }
        pairs.truncate(count);
        for &(lead, index) in &*pairs {
            let pattern = memory.pattern(index);
            if Signatures::matches(memory, lead, &pattern) && let Some(start) = Signatures::confirm(memory, memory.stream.rhythm, lead, &pattern) {
                hits.extend(probe::hit(memory.stream, memory.first_unit, start, pattern.kind, pattern.view));
            }
        }
    }
}

/// A stretch of a stream from `first_unit` on.
pub(super) struct InCache<'a> {
    pub units: &'a [u64],
    pub stream: &'a Stream,
    pub first_unit: i64,
    pub rules: &'a Rules,
}

impl Memory for InCache<'_> {
    #[inline(always)]
    fn unit(&self, index: u32) -> u64 {
        self.units[index as usize]
    }

    #[inline(always)]
    fn pair(&self, changes: usize) -> u8 {
        self.rules.tables.pairs[changes]
    }

    #[inline(always)]
    fn costs(&self, byte: u8) -> u64 {
        bytemuck::cast(self.rules.tables.costs[usize::from(byte)])
    }

    /// A second table is quicker than reversing bits.
    #[inline(always)]
    fn window_costs(&self, view: View, start: u32) -> u64 {
        let (costs, flip) = (
            &self.rules.costs_by_order[usize::from(view.has(View::MSB))],
            u64::from(view.has(View::INVERTED)).wrapping_neg(),
        );
        let sum = |bits: u64| (bits ^ flip).to_le_bytes().iter().map(|&byte| costs[usize::from(byte)]).sum::<u64>();
        sum(self.bits(start)) + sum(self.bits(start + 64))
    }

    #[inline(always)]
    fn bits(&self, position: u32) -> u64 {
        let [low, high] = *self.units[position as usize / 64..].first_chunk().expect("the halo holds it");
        ((u128::from(high) << 64 | u128::from(low)) >> (position % 64)) as u64
    }

    #[inline(always)]
    fn entropy(&self, flips: u32) -> u16 {
        self.rules.tables.entropy[flips as usize]
    }

    #[inline(always)]
    fn bucket_start(&self, bucket: usize) -> u16 {
        self.rules.tables.buckets[bucket]
    }

    #[inline(always)]
    fn pattern(&self, index: u16) -> Pattern {
        self.rules.patterns[usize::from(index)]
    }
}
