//! Inputs whose length may be on the device.

use bytemuck::Pod;
use warpsmith_runtime::Buffer;
use warpsmith_simt::{Slice, SliceMut};

use crate::Value;

/// Items that an algorithm reads: a view or a buffer, or as much of one as a count on the device says.
#[derive(Clone, Copy, Debug)]
pub struct Items<'a, T> {
    pub(crate) view: Slice<'a, T>,
    /// One count, or none.
    pub(crate) limit: Slice<'a, u64>,
}

/// [`Items`] that an algorithm changes in place.
#[derive(Clone, Copy, Debug)]
pub struct ItemsMut<'a, T> {
    pub(crate) view: SliceMut<'a, T>,
    pub(crate) limit: Slice<'a, u64>,
}

macro_rules! items {
    ($items:ident, $view:ident) => {
        impl<'a, T: Pod> $items<'a, T> {
            /// The first `count` items of the view, or all if there are fewer. The host does not wait for the count.
            #[must_use]
            pub fn take(self, count: &'a Value<u64>) -> Self {
                Self { limit: count.view(), ..self }
            }
        }

        impl<'a, T: Pod> From<$view<'a, T>> for $items<'a, T> {
            fn from(view: $view<'a, T>) -> Self {
                Self { view, limit: Slice::default() }
            }
        }
    };
}

items!(Items, Slice);
items!(ItemsMut, SliceMut);

impl<'a, T: Pod> Items<'a, T> {
    /// The same, as items of another type of the same size.
    pub(crate) fn cast<U: Pod>(self) -> Items<'a, U> {
        Items { view: self.view.cast(), limit: self.limit }
    }
}

impl<'a, T: Pod> ItemsMut<'a, T> {
    pub(crate) fn cast<U: Pod>(self) -> ItemsMut<'a, U> {
        ItemsMut { view: self.view.cast(), limit: self.limit }
    }
}

impl<'a, T: Pod> From<SliceMut<'a, T>> for Items<'a, T> {
    fn from(view: SliceMut<'a, T>) -> Self {
        view.read_only().into()
    }
}

impl<'a, T: Pod> From<&'a Buffer<T>> for Items<'a, T> {
    fn from(buffer: &'a Buffer<T>) -> Self {
        buffer.view().into()
    }
}

impl<'a, T: Pod> From<&'a mut Buffer<T>> for ItemsMut<'a, T> {
    fn from(buffer: &'a mut Buffer<T>) -> Self {
        buffer.view_mut().into()
    }
}
