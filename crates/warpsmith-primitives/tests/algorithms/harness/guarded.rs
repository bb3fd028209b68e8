//! Device arrays whose every byte is accounted for.

use std::fmt::Debug;
use std::ops::Range;

use bytemuck::{Pod, bytes_of};
use warpsmith_runtime::{Buffer, Stream};
use warpsmith_simt::{Slice, SliceMut};

use super::Item;

/// Items on each side of the view. A multiple of every access's width, so that it leaves the view aligned.
const GUARD: usize = 64;

/// A view in the middle of a buffer, and what the whole buffer held at first.
pub struct Guarded<T> {
    buffer: Buffer<T>,
    original: Vec<T>,
    inner: Range<usize>,
}

impl<T: Pod + Debug> Guarded<T> {
    /// A copy of `items` that starts `shift` items past an aligned address.
    pub fn holding(stream: &Stream, items: &[T], shift: usize) -> Self {
        let original = [&junk(GUARD + shift), items, &junk(GUARD)].concat();
        Self { buffer: stream.upload(&original).unwrap(), original, inner: GUARD + shift..GUARD + shift + items.len() }
    }

    pub fn junk(stream: &Stream, len: usize, shift: usize) -> Self {
        Self::holding(stream, &junk(len), shift)
    }

    pub fn view(&self) -> Slice<'_, T> {
        self.buffer.view().range(self.inner.clone())
    }

    pub fn view_mut(&mut self) -> SliceMut<'_, T> {
        self.buffer.view_mut().range(self.inner.clone())
    }

    /// Asserts that the view starts with `result`, bit for bit, and that no other byte of the buffer has changed.
    #[track_caller]
    pub fn expect(&self, result: &[T]) {
        self.expect_after(result, |item| item);
    }

    #[track_caller]
    pub fn expect_untouched(&self) {
        self.expect(&[]);
    }

    /// Asserts only that nothing around the view has changed.
    #[track_caller]
    pub fn expect_guards(&self) {
        self.expect(&self.buffer.to_vec().unwrap()[self.inner.clone()]);
    }

    #[track_caller]
    fn expect_after(&self, result: &[T], tidy: impl Fn(T) -> T) {
        let (start, mut expected, mut found) = (self.inner.start, self.original.clone(), self.buffer.to_vec().unwrap());
        for (index, &item) in (start..).zip(result) {
            (expected[index], found[index]) = (tidy(item), tidy(found[index]));
        }
        let mut wrong = (0..found.len()).filter(|&index| bytes_of(&found[index]) != bytes_of(&expected[index]));
        if let Some(first) = wrong.next() {
            let (place, found, expected) = (first as isize - start as isize, found[first], expected[first]);
            let (len, others) = (result.len(), wrong.count());
            panic!("item {place} is {found:?}, not {expected:?}; the result has {len} items; {others} more are wrong");
        }
    }
}

impl<T: Item> Guarded<T> {
    /// As [`expect`](Self::expect), for the results of arithmetic, where one NaN is as good as another.
    #[track_caller]
    pub fn expect_numbers(&self, result: &[T]) {
        self.expect_after(result, T::with_plain_nan);
    }
}

fn junk<T: Pod>(len: usize) -> Vec<T> {
    let mut items = vec![T::zeroed(); len];
    fastrand::Rng::with_seed(len as u64).fill(bytemuck::cast_slice_mut(&mut items));
    items
}
