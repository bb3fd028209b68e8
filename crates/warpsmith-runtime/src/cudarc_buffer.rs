//! The buffers and views of cudarc that a [`Stream`](crate::Stream) borrows.
//!
//! cudarc's own traits are safe to implement, so their addresses and lengths are trusted only for its own types.

use cudarc::driver::{
    CudaSlice, CudaView, CudaViewMut, DevicePtr, DevicePtrMut, UnifiedSlice, UnifiedView, UnifiedViewMut,
};

/// Each names the item too, since another crate may implement cudarc's traits on these types for an item of its own.
mod sealed {
    pub trait Readable<T> {}
    pub trait Writable<T> {}
}

/// A buffer or view of cudarc's own, with items of type `T`.
pub trait CudarcBuffer<T>: sealed::Readable<T> + DevicePtr<T> {}

/// One of those that may be written.
pub trait CudarcBufferMut<T>: sealed::Writable<T> + DevicePtrMut<T> {}

macro_rules! buffers {
    ($public:ident, $seal:ident: $($buffer:ty),+) => {$(
        impl<T> sealed::$seal<T> for $buffer {}
        impl<T> $public<T> for $buffer {}
    )+};
}

buffers!(CudarcBuffer, Readable: CudaSlice<T>, CudaView<'_, T>, CudaViewMut<'_, T>);
buffers!(CudarcBuffer, Readable: UnifiedSlice<T>, UnifiedView<'_, T>, UnifiedViewMut<'_, T>);
buffers!(CudarcBufferMut, Writable: CudaSlice<T>, CudaViewMut<'_, T>, UnifiedSlice<T>, UnifiedViewMut<'_, T>);
