//! The sizes of the tiles and buckets through which a map is built. They were chosen by a sweep on an H100.

use warpsmith_kernels_grouping::{gather, split};

/// These bound the tables in shared memory, which then fit the 99 KiB that every chip after Turing has.
const MAX_TILES: u32 = 2048;
const MAX_BUCKETS: u32 = 4096;
const MAX_KEY_BITS: u32 = 12;

/// Up to this many pairs, even one block that gets them all is soon done, and a launch for crowds would not pay.
const FEW_PAIRS: u32 = 32 << 10;

/// A crowded bucket is cut into shares. One multiprocessor scatters a pair in about a cycle, so a small build, which is
/// over in microseconds, needs short shares; a large one does better with fewer.
const SHORT_SHARE: u32 = 1 << 10;
const LONG_SHARE: u32 = 8 << 10;
const MOST_PAIRS_FOR_SHORT_SHARES: u32 = 256 << 10;

/// Past this many pairs there are so many buckets that tiles must be longer, or their runs would be too short.
const MANY_PAIRS: u32 = 4 << 20;

#[derive(Clone, Copy, Debug)]
pub(super) struct Plan {
    pub split_threads: u32,
    pub tile_len: u32,
    pub tiles: u32,
    pub buckets: u32,
    pub key_bits: u32,
    /// Whether the average bucket suits the short batch.
    pub short_batch: bool,
    /// The most shares that crowded buckets are cut into. With none, no bucket counts as crowded.
    pub shares: u32,
    pub share_len: u32,
}

impl Plan {
    /// `None` if there are too many pairs or keys.
    pub fn new(pairs: usize, keys: u32, multiprocessors: u32, shared_bytes: u32) -> Option<Self> {
        let pairs = u32::try_from(pairs).ok()?;
        let split_threads = if pairs > MANY_PAIRS { split::MAX_THREADS } else { split::MAX_THREADS / 2 };
        let tile_len = split_threads * split::ITEMS as u32;
        let tiles = pairs.div_ceil(tile_len).max(1);

        // However few the pairs, each multiprocessor should get a bucket or two.
        let wanted_buckets = pairs.div_ceil(with_headroom(gather::LONG_BATCH)).max(multiprocessors.next_power_of_two());
        let wanted_bits = (keys / wanted_buckets).max(1).ilog2().min(MAX_KEY_BITS);
        let key_bits = wanted_bits.max(keys.div_ceil(MAX_BUCKETS).next_power_of_two().ilog2());
        let buckets = keys.div_ceil(1 << key_bits).max(1);

        let share_len = if pairs > MOST_PAIRS_FOR_SHORT_SHARES { LONG_SHARE } else { SHORT_SHARE };

        let fits = || {
            split::shared_bytes(tile_len, buckets).max(gather::shared_bytes(gather::LONG_BATCH, tiles, key_bits))
                <= shared_bytes
        };
        (tiles <= MAX_TILES && key_bits <= MAX_KEY_BITS && fits()).then_some(Self {
            split_threads,
            tile_len,
            tiles,
            buckets,
            key_bits,
            short_batch: pairs / buckets <= with_headroom(gather::SHORT_BATCH),
            shares: if pairs > FEW_PAIRS { pairs / share_len } else { 0 },
            share_len,
        })
    }
}

/// The average bucket that leaves a batch room for those that are larger by chance.
const fn with_headroom(batch_len: u32) -> u32 {
    batch_len / 5 * 4
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_plan_covers_its_input_within_shared_memory() {
        let sizes = || (0..=24).flat_map(|power| [(1 << power) - 1, 1 << power, (3 << power) / 4]);
        for (pairs, keys) in sizes().flat_map(|pairs| sizes().map(move |keys| (pairs, keys))) {
            let Plan { tile_len, tiles, buckets, key_bits, .. } =
                Plan::new(pairs as usize, keys, 132, 99 << 10).unwrap();
            assert!(tiles * tile_len >= pairs && buckets << key_bits >= keys);
            let gather = gather::shared_bytes(gather::LONG_BATCH, tiles, key_bits);
            assert!(split::shared_bytes(tile_len, buckets).max(gather) <= 99 << 10, "{pairs} pairs, {keys} keys");
        }
        for (pairs, keys) in [((1 << 24) + 1, 1), (1, (1 << 24) + 1), (usize::MAX, 1), (1, u32::MAX)] {
            assert!(Plan::new(pairs, keys, 132, 99 << 10).is_none());
        }
        assert!(
            Plan::new(1 << 22, 1 << 18, 40, 64 << 10).is_some() && Plan::new(1 << 23, 1 << 18, 40, 64 << 10).is_none()
        );
    }
}
