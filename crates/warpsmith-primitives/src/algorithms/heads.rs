//! A bit for each item that starts a run or a segment. Through these, one kernel for the values serves keys of any type.

use bytemuck::Pod;
use warpsmith_algorithms::kernels::segmented::Offsets;
use warpsmith_algorithms::kernels::select::Tile;
use warpsmith_kernels_select::heads::{self as kernels, POSITIONS_BYTES, THREADS};
use warpsmith_runtime::{Buffer, Launch, Stream};
use warpsmith_simt::{SliceMut, warp};

use super::complaint::{Inbox, OffsetCheck};
use super::select::Filtering;
use crate::key::{are_words, with_word};
use crate::{Items, Result, Value, gather};

const WORD_BITS: usize = u32::BITS as usize;

pub(super) struct Heads(pub Buffer<u32>);

impl Heads {
    fn unset(stream: &Stream, len: usize) -> Result<Self> {
        Ok(Self(stream.alloc(len.div_ceil(WORD_BITS))?))
    }

    /// Marks each key whose bits differ from those of the one before.
    pub fn of_keys<K: Pod>(stream: &Stream, Items { view, limit }: Items<K>) -> Result<Self> {
        let (mut heads, each_key) = (Self::unset(stream, view.len())?, Launch::covering([view.len()], [THREADS]));
        let bits = heads.0.view_mut();
        if are_words(view) {
            with_word!(K, W => {
                let launch = Launch::covering([view.len().div_ceil(Tile::<W>::ITEMS) * warp::SIZE as usize], [THREADS]);
                stream.launch(launch, kernels::of_words::<W>(view.cast(), limit, bits))
            })
        } else if (view.address() | size_of::<K>() as u64).is_multiple_of(4) {
            stream.launch(each_key, kernels::of_pieces::<u32>(view.cast(), size_of::<K>() / 4, bits))
        } else {
            stream.launch(each_key, kernels::of_pieces::<u8>(view.cast(), size_of::<K>(), bits))
        }?;
        Ok(heads)
    }

    /// The same, and copies the marked keys to `output`.
    pub fn keeping<K: Pod>(stream: &Stream, keys: Items<K>, output: SliceMut<K>) -> Result<(Self, Value<u64>)> {
        if !(are_words(keys.view) && are_words(output.read_only())) {
            let heads = Self::of_keys(stream, keys)?;
            return heads.keep(stream, keys, output).map(|count| (heads, count));
        }
        let mut heads = Self::unset(stream, keys.view.len())?;
        let bits = heads.0.view_mut();
        let count = with_word!(K, W => {
            Filtering::<W>::new(keys.cast(), output.cast()).run(stream, |filter| warpsmith_kernels_select::unique_marking(filter, bits))
        })?;
        Ok((heads, count))
    }

    /// `longest` is empty, or a zero that is raised to the length of any long segment.
    pub fn of_offsets(
        stream: &Stream,
        offsets: Offsets,
        len: usize,
        longest: SliceMut<u64>,
    ) -> Result<(Self, OffsetCheck)> {
        let (mut bits, mut inbox) = (stream.zeros(len.div_ceil(WORD_BITS))?, Inbox::new(stream, len)?);
        let launch = Launch::resident(offsets.narrow.len() + offsets.wide.len() + 1, THREADS);
        stream.launch(launch, kernels::of_offsets(offsets, len, inbox.complaint(), bits.view_mut(), longest))?;
        Ok((Self(bits), OffsetCheck(inbox)))
    }

    /// Copies the marked items to `output`, which has room for all, and returns how many they are.
    pub fn keep<T: Pod>(&self, stream: &Stream, items: Items<T>, output: SliceMut<T>) -> Result<Value<u64>> {
        if are_words(items.view) && are_words(output.read_only()) {
            return with_word!(T, W => {
                let filtering = Filtering::<W>::new(items.cast(), output.cast());
                filtering.run(stream, |filter| warpsmith_kernels_select::keep_marked(filter, self.0.view()))
            });
        }
        let (positions, count) = self.positions(stream, items)?;
        let _all_in_range =
            gather(stream, items.view, Items::from(&positions).take(&count), output.range(0..positions.len()))?;
        Ok(count)
    }

    /// The indices of the marked items, and how many they are.
    pub fn positions<T: Pod>(
        &self,
        stream: &Stream,
        Items { view, limit }: Items<T>,
    ) -> Result<(Buffer<u64>, Value<u64>)> {
        let (mut positions, mut total) = (stream.alloc(view.len())?, Value::unset(stream)?);
        let (list, count, blocks) =
            (positions.view_mut(), total.view_mut(), self.0.len().div_ceil(THREADS as usize).max(1));
        stream.launch_with_signals(
            Launch::exact(blocks, THREADS).shared_bytes(POSITIONS_BYTES),
            blocks,
            |signals| kernels::positions(self.0.view(), view.len(), limit, list, count, signals),
        )?;
        Ok((positions, total))
    }
}
