//! Merge, and the sorts that are made of merges.

use bytemuck::Pod;
use warpsmith_algorithms::Sort;
use warpsmith_algorithms::kernels::merge::{MergeTiles, SortTiles, Split, THREADS, tile_step};
use warpsmith_algorithms::kernels::segmented::Offsets;
use warpsmith_runtime::{Launch, Stream};
use warpsmith_simt::{Compiled, Instance, Slice, SliceMut, warp};

use super::heads::Heads;
use super::order::with_less;
use super::segmented::of_either_width;
use super::tiling::Tiling;
use crate::{Items, ItemsMut, Key, Offset, OffsetCheck, Order, Result, checks};

/// Merges two inputs that are each in `order`. Of equal items, those of `left` come first.
///
/// `output` is as long as both views together.
pub fn merge<'a, T: Key>(
    stream: &Stream,
    left: impl Into<Items<'a, T>>,
    right: impl Into<Items<'a, T>>,
    order: Order,
    output: SliceMut<T>,
) -> Result<()> {
    with_less!(order, T, W, less => merge_by::<W>(stream, left.into().cast(), right.into().cast(), less, output.cast()))
}

/// As [`merge`], with a comparison of your own.
pub fn merge_by<'a, T: Pod>(
    stream: &Stream,
    left: impl Into<Items<'a, T>>,
    right: impl Into<Items<'a, T>>,
    less: impl Sort<T>,
    output: SliceMut<T>,
) -> Result<()> {
    let (left, right) = (left.into(), right.into());
    checks::same_length("places in the output", left.view.len() + right.view.len(), output.len())?;
    checks::apart(&[&left.view, &right.view, &output])?;
    Merging { left, right, run: 0, segments: None, output }.run(stream, less)
}

/// Sorts items in place by a comparison of your own. Equal items keep their order.
///
/// It borrows as much memory again from the pool. If the comparison is not a strict order, items may be lost or doubled.
pub fn sort_by<'a, T: Pod>(stream: &Stream, items: impl Into<ItemsMut<'a, T>>, less: impl Sort<T>) -> Result<()> {
    let ItemsMut { view, limit } = items.into();
    let mut spare = stream.alloc(view.len())?;

    // Passes go to and fro, and the last must end in the caller's memory.
    let (mut from, mut to) = (view, spare.view_mut());
    if runs::<T>(view.len(), false).count() % 2 == 1 {
        (from, to) = (to, from);
    }
    sort_tiles(stream, less, SortTiles { input: view.read_only(), limit, heads: Slice::default(), output: from })?;
    for run in runs::<T>(view.len(), false) {
        let items = Items { view: from.read_only(), limit };
        Merging { left: items, right: items, run, segments: None, output: to }.run(stream, less)?;
        (from, to) = (to, from);
    }
    Ok(())
}

/// Sorts each segment in place. Equal keys keep their order, and a huge segment uses the whole device.
///
/// The items before the first offset are a segment too, and so are those from the last on.
pub fn segmented_sort<'a, T: Key, O: Offset>(
    stream: &Stream,
    keys: SliceMut<T>,
    offsets: impl Into<Items<'a, O>>,
    order: Order,
) -> Result<OffsetCheck> {
    with_less!(order, T, W, less => segmented_sort_by::<W, O>(stream, keys.cast(), offsets, less))
}

/// As [`segmented_sort`], with a comparison of your own.
pub fn segmented_sort_by<'a, T: Pod, O: Offset>(
    stream: &Stream,
    items: SliceMut<T>,
    offsets: impl Into<Items<'a, O>>,
    less: impl Sort<T>,
) -> Result<OffsetCheck> {
    let (offsets, all) = (of_either_width(offsets.into()), Items::from(items));
    checks::apart(&[&items, &offsets])?;
    let passes = runs::<T>(items.len(), true).count();
    let (mut counts, mut spare) = (stream.zeros(passes + 1)?, stream.alloc(items.len())?);
    let (counts, spare) = (counts.view_mut(), spare.view_mut());
    let (heads, check) = Heads::of_offsets(stream, offsets, items.len(), counts.skip(passes))?;
    let (heads, longest) = (heads.0.view(), counts.skip(passes).read_only());
    sort_tiles(stream, less, SortTiles { input: all.view, limit: all.limit, heads, output: items })?;
    for (pass, run) in runs::<T>(items.len(), true).enumerate() {
        let segments = Some(Segments { offsets, heads, longest, home: items, count: counts.range(pass..pass + 1) });
        Merging { left: all, right: all, run, segments, output: spare }.run(stream, less)?;
    }
    Ok(check)
}

/// The length of the runs that each pass merges.
fn runs<T>(len: usize, has_segments: bool) -> impl Iterator<Item = usize> {
    (0..).map(move |pass| tile_step::<T>(has_segments) << pass).take_while(move |&run| run < len)
}

fn sort_tiles<T: Pod>(stream: &Stream, less: impl Sort<T>, kernel: SortTiles<T>) -> Result<()> {
    Tiling::exact(kernel.input.len().div_ceil(tile_step::<T>(!kernel.heads.is_empty())), THREADS)
        .run_apart(stream, less, kernel)
}

/// With segments, most items stay where they are. Those that are merged are copied back.
#[derive(Clone, Copy)]
struct Segments<'a, T> {
    offsets: Offsets<'a>,
    heads: Slice<'a, u32>,
    longest: Slice<'a, u64>,
    home: SliceMut<'a, T>,
    /// A zero, with which the pieces are counted.
    count: SliceMut<'a, u64>,
}

struct Merging<'a, T> {
    left: Items<'a, T>,
    right: Items<'a, T>,
    run: usize,
    segments: Option<Segments<'a, T>>,
    output: SliceMut<'a, T>,
}

impl<T: Pod> Merging<'_, T> {
    fn run<F: Sort<T>>(self, stream: &Stream, less: F) -> Result<()> {
        let Self { left, right, run, segments, output } = self;
        let (offsets, heads, longest, count) =
            segments.map(|it| (it.offsets, it.heads, it.longest, it.count)).unwrap_or_default();
        let mut pieces = stream.alloc(output.len().div_ceil(tile_step::<T>(segments.is_some())))?;
        Tiling::exact((2 * pieces.len()).div_ceil(THREADS as usize), THREADS).run_apart(
            stream,
            less,
            Split {
                left: left.view,
                left_limit: left.limit,
                right: right.view,
                right_limit: right.limit,
                run,
                offsets,
                heads,
                longest,
                count,
                pieces: pieces.view_mut(),
            },
        )?;

        let kernel = MergeTiles {
            left: left.view,
            right: right.view,
            pieces: pieces.view(),
            limit: count.read_only(),
            copies_back: 0,
            output,
        };
        let Some(Segments { home, .. }) = segments else {
            return Tiling::exact(pieces.len(), THREADS).run_apart(stream, less, kernel);
        };
        let shared_bytes = <F as Compiled<MergeTiles<T>>>::shared_bytes(THREADS / warp::SIZE);
        let launch = Launch::resident(pieces.len() * THREADS as usize, THREADS).shared_bytes(shared_bytes);
        let back =
            MergeTiles { left: output.read_only(), right: Slice::default(), copies_back: 1, output: home, ..kernel };
        Ok([kernel, back]
            .into_iter()
            .try_for_each(|kernel| stream.launch(launch, Instance { kernel, function: less }))?)
    }
}
