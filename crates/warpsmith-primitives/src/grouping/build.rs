//! The launches that fill a map from pairs.

use warpsmith_kernels_grouping::crowd::{self, Crowds, Share};
use warpsmith_kernels_grouping::{Pairs, Tiles, gather, plain, split};
use warpsmith_runtime::{Launch, Stream, Workload};
use warpsmith_simt::SliceMut;
use warpsmith_views::OneToManyViewMut;

use super::plan::Plan;
use crate::{ItemsMut, Order, Result, sort_pairs};

/// The order of the values within a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RowOrder {
    /// Whatever is fastest, which may differ from run to run.
    Any,
    /// The order of the input.
    Stable,
}

/// For a kernel whose threads share `len` items.
pub(super) fn looping(stream: &Stream, len: usize) -> Launch {
    Launch::resident(len, stream.device().tuning(Workload::Streaming).block_threads)
}

pub(super) fn build(stream: &Stream, pairs: Pairs, map: OneToManyViewMut, order: RowOrder) -> Result<()> {
    let info = stream.device().info();
    match Plan::new(pairs.keys.len(), map.keys(), info.multiprocessors, info.max_shared_bytes) {
        Some(plan) if order == RowOrder::Any => by_buckets(stream, pairs, map, plan),
        _ => by_sorting(stream, pairs, map),
    }
}

fn by_buckets(stream: &Stream, pairs: Pairs, map: OneToManyViewMut, plan: Plan) -> Result<()> {
    let Plan { tile_len, tiles: count, buckets, key_bits, .. } = plan;
    let (len, shares) = (pairs.keys.len(), plan.shares as usize);

    // One allocation is cut into all the arrays, the one with the widest items first.
    let lens = [
        2 * len,
        (count * (buckets + 1)) as usize,
        crowd::TALLIES,
        shares * size_of::<Share>() / size_of::<u32>(),
        shares << key_bits,
        shares << key_bits,
    ];
    let mut scratch = stream.alloc::<u32>(lens.iter().sum())?;
    let [split_pairs, starts, tallies, share_words, totals, ranks] = cut(scratch.view_mut(), lens);
    let tiles = Tiles { pairs: split_pairs.cast(), starts, count, tile_len, buckets, key_bits };
    let crowds = Crowds { tallies, share_len: plan.share_len, shares: share_words.cast(), totals, ranks };

    let launch = Launch::exact(count as usize, plan.split_threads).shared_bytes(split::shared_bytes(tile_len, buckets));
    stream.launch(launch, split::split_tiles(pairs, tiles, crowds, map))?;

    let launch = |batch_len| {
        Launch::exact(buckets as usize, gather::THREADS).shared_bytes(gather::shared_bytes(batch_len, count, key_bits))
    };
    if plan.short_batch {
        stream.launch(launch(gather::SHORT_BATCH), gather::gather_short(tiles, crowds, map))?;
    } else {
        stream.launch(launch(gather::LONG_BATCH), gather::gather_long(tiles, crowds, map))?;
    }

    if shares > 0 {
        let blocks = shares.min(stream.device().info().multiprocessors as usize);
        let launch = Launch::exact(blocks, crowd::THREADS).shared_bytes(crowd::shared_bytes(count, key_bits));
        stream.launch(launch, crowd::share_crowds(tiles, crowds, map))?;
    }
    Ok(())
}

fn cut<const N: usize>(words: SliceMut<'_, u32>, lens: [usize; N]) -> [SliceMut<'_, u32>; N] {
    let mut end = 0;
    lens.map(|len| {
        end += len;
        words.range(end - len..end)
    })
}

fn by_sorting(stream: &Stream, pairs: Pairs, map: OneToManyViewMut) -> Result<()> {
    let len = pairs.keys.len();
    let (mut keys, mut values) = (stream.alloc(len)?, stream.alloc(len)?);
    let (keys, values) = (keys.view_mut(), values.view_mut());
    stream.launch(looping(stream, len), plain::copy_pairs(pairs, keys, values, map))?;
    // No key is above `map.keys()` now.
    let bits = map.keys().max(1).ilog2() + 1;
    sort_pairs(stream, ItemsMut { view: keys, limit: pairs.limit }, values, Order::ASCENDING.bits(0..bits))?;
    let sorted = Pairs { keys: keys.read_only(), values: values.read_only(), ..pairs };
    Ok(stream.launch(looping(stream, len.max(map.offsets().len())), plain::adopt_sorted(sorted, map))?)
}
