//! How many buckets each table has, and how large they are.

use warpsmith_kernels_equihash::{self as kernels, MAX_SLOTS, Table, tally};

use crate::Params;

/// A bucket holds 2¹¹ rows on average if shared memory allows. Larger ones write longer runs, but need longer links.
const MOST_REST_BITS: u32 = 10;

/// How many standard deviations there is room for: of a table's size, and of a bucket's or a block's share of it.
const TABLE_DEVIATIONS: f64 = 3.0;
const SHARE_DEVIATIONS: f64 = 4.5;

#[derive(Clone, Debug)]
pub(super) struct Plan {
    pub tables: Vec<Table>,
    pub pieces: usize,
    pub counters: usize,
}

impl Plan {
    /// The plan with the largest buckets whose blocks keep within `shared_bytes`.
    pub fn new(params: Params, shared_bytes: u32) -> Option<Self> {
        // A row's number within its table must fit 32 bits.
        let least_rest_bits = params.digit_bits().saturating_sub(20);
        let plans =
            (least_rest_bits..=MOST_REST_BITS.min(params.digit_bits())).rev().map(|bits| Self::with(params, bits));
        let mut plan = plans.into_iter().find(|plan| {
            plan.tables.windows(2).all(|pair| kernels::collide_shared_bytes(pair[0], Some(pair[1])) <= shared_bytes)
        })?;
        let (first, per_hash) = (&mut plan.tables[0], params.strings_per_hash());
        if kernels::generate_shared_bytes(per_hash, *first) > shared_bytes {
            first.batch = first.batch / per_hash / 2 * per_hash;
        }
        Some(plan)
    }

    fn with(params: Params, rest_bits: u32) -> Self {
        let bucket_bits = params.digit_bits() - rest_bits;
        let (strings, mean) = (f64::from(2u32 << params.digit_bits()), f64::from(2u32 << rest_bits));
        let mut plan = Self { tables: Vec::new(), pieces: 0, counters: tally::LEN };
        // Relative to the mean. A table's size is about the square of the last one's, which doubles its deviation.
        let mut table_variance: f64 = 0.0;
        for round in 0..params.k() {
            let slots = |share_variance: f64| {
                let deviation = TABLE_DEVIATIONS * table_variance.sqrt();
                let rows = mean
                    * (1.0 + deviation.hypot(SHARE_DEVIATIONS * share_variance.sqrt()))
                    * (1.0 + deviation.powi(2));
                (rows as u32).next_multiple_of(16).min(MAX_SLOTS)
            };
            let per_hash = params.strings_per_hash();
            let table = Table {
                first_piece: plan.pieces as u64,
                first_counter: plan.counters as u32,
                bucket_bits,
                rest_bits,
                hash_bits: params.n() - round * params.digit_bits() - bucket_bits,
                capacity: slots(1.0 / mean),
                // A block's pairs vary by themselves, and twice as much again with the size of its bucket.
                batch: if round == 0 { kernels::hashes_per_block(per_hash) * per_hash } else { slots(5.0 / mean) },
            };
            plan.pieces += table.buckets() as usize * (table.capacity * table.row_pieces()) as usize;
            plan.counters += table.buckets() as usize;
            plan.tables.push(table);
            table_variance = 4.0 * table_variance + 1.0 / strings;
        }
        plan
    }

    /// Each row is written once and read once.
    pub fn bytes_moved(&self) -> usize {
        let bytes = |table: &Table| {
            (2usize << (table.bucket_bits + table.rest_bits)) * table.row_pieces() as usize * size_of::<u64>()
        };
        2 * self.tables.iter().map(bytes).sum::<usize>()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn all_solvable_parameters_have_a_plan_on_every_chip() {
        let all = (8..=512).flat_map(|n| (3..13).filter_map(move |k| Params::new(n, k).ok()));
        for params in all.filter(|params| params.check_solvable().is_ok() && params.digit_bits() < 29) {
            let plan = Plan::new(params, 64 << 10).unwrap_or_else(|| panic!("{params}"));
            assert!(kernels::generate_shared_bytes(params.strings_per_hash(), plan.tables[0]) <= 64 << 10, "{params}");
            assert!(plan.tables.iter().all(|table| table.batch <= MAX_SLOTS), "{params}");
        }
    }

    #[test]
    fn zcash_gets_the_largest_buckets_on_hopper_within_512_mib() {
        let plan = Plan::new(Params::ZCASH, 113 << 10).unwrap();
        assert_eq!(plan.tables[0].rest_bits, MOST_REST_BITS);
        assert!(
            plan.tables.iter().enumerate().all(|(rounds, table)| table.is_zcash(rounds) && !table.is_zcash(rounds + 1))
        );
        assert!(plan.pieces * size_of::<u64>() < 495 << 20, "{plan:?}");
    }
}
