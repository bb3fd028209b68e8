//! Exchanging buffers and streams with cudarc and other libraries, with no copy and no wait on the host.
//!
//! A loan lasts for a closure. A guard could be leaked, and the memory freed while the other side's work is queued.

use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::thread;

use bytemuck::Pod;
use cudarc::driver::{CudaSlice, CudaStream, CudaView, CudaViewMut, DevicePtrMut, sys};
use warpsmith_simt::emulator::foreign::Foreign;
use warpsmith_simt::{Argument, Slice, SliceMut};

use crate::driver::{call, failure_of};
use crate::{CudarcBuffer, CudarcBufferMut, Device, Error, Result, Stream};

impl Device {
    /// Opens the GPU in the context of a cudarc stream, which becomes the very queue of [`stream`](Self::stream).
    ///
    /// Each call makes a device with its own pool and loaded kernels, so keep it.
    ///
    /// # Errors
    /// If the GPU is too old, or the stream is CUDA's per-thread stream.
    pub fn from_cudarc(stream: &Arc<CudaStream>) -> Result<Self> {
        if *stream == stream.context().per_thread_stream() {
            return Err(Error::PerThreadStream);
        }
        Self::open_with(stream.context().ordinal(), Some(stream))
    }
}

/// Working with [`cudarc`] and other libraries.
///
/// # Errors
/// Each gives [`Error::OtherDevice`] on the emulator, and for a buffer or stream of another GPU or CUDA context. An
/// error of the closure is passed on.
#[allow(clippy::missing_errors_doc, reason = "said once for all")]
impl Stream {
    /// This very queue, for cudarc's calls. Its `cu_stream()` is the `CUstream` that C libraries take.
    pub fn as_cudarc(&self) -> Result<&Arc<CudaStream>> {
        self.device.driver().cudarc_stream(self.id).ok_or(Error::OtherDevice)
    }

    /// Lets `work` read a cudarc buffer or view, on any of this device's streams.
    ///
    /// What `work` queues runs after the earlier work of the buffer's own stream and the writes that cudarc tracks, and
    /// before later work on that stream and later tracked writes.
    pub fn borrow_cudarc<T: Pod, R, E: From<Error>>(
        &self,
        items: &impl CudarcBuffer<T>,
        work: impl FnOnce(Slice<'_, T>) -> Result<R, E>,
    ) -> Result<R, E> {
        let owner = items.stream();
        self.check_context(owner)?;
        let (address, _tracks_read) = items.device_ptr(owner);
        // SAFETY: the borrow keeps the items alive and unwritten, and the view cannot leave `work`.
        let view = unsafe { Slice::from_raw(address, items.len()) };
        self.borrow(owner.cu_stream(), address, items.num_bytes(), || work(view))
    }

    /// As [`borrow_cudarc`](Self::borrow_cudarc), but `work` may write, so it is ordered with tracked reads too.
    ///
    /// ```no_run
    /// use warpsmith_runtime::{Device, cudarc::driver::CudaContext};
    ///
    /// let theirs = CudaContext::new(0)?.default_stream();
    /// let mut items = theirs.alloc_zeros::<u32>(3)?;
    /// let stream = Device::open(0)?.stream();
    /// stream.borrow_cudarc_mut(&mut items, |items| stream.write(&[1, 2, 3], items))?;
    /// assert_eq!(theirs.clone_dtoh(&items)?, [1, 2, 3]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn borrow_cudarc_mut<T: Pod, R, E: From<Error>>(
        &self,
        items: &mut impl CudarcBufferMut<T>,
        work: impl FnOnce(SliceMut<'_, T>) -> Result<R, E>,
    ) -> Result<R, E> {
        let (owner, len, bytes) = (items.stream().clone(), items.len(), items.num_bytes());
        self.check_context(&owner)?;
        let (address, _tracks_write) = items.device_ptr_mut(&owner);
        // SAFETY: the borrow keeps the items alive and unshared, and the view cannot leave `work`.
        let view = unsafe { SliceMut::from_raw(address, len) };
        self.borrow(owner.cu_stream(), address, bytes, || work(view))
    }

    /// Lets `work` read `items` in cudarc's launches and copies on the stream `to`, or on streams that cudarc's event
    /// tracking orders with it.
    ///
    /// What `work` queues runs after earlier writes of the items, and before later ones and the reuse of their memory.
    pub fn lend_to_cudarc<T: Pod, R, E: From<Error>>(
        &self,
        items: Slice<T>,
        to: &Arc<CudaStream>,
        work: impl FnOnce(CudaView<'_, T>) -> Result<R, E>,
    ) -> Result<R, E> {
        self.lend(items, &items, to, |slice| work(slice.as_view()))
    }

    /// As [`lend_to_cudarc`](Self::lend_to_cudarc), but `work` may write, so it is ordered with reads too.
    pub fn lend_to_cudarc_mut<T: Pod, R, E: From<Error>>(
        &self,
        items: SliceMut<T>,
        to: &Arc<CudaStream>,
        work: impl FnOnce(CudaViewMut<'_, T>) -> Result<R, E>,
    ) -> Result<R, E> {
        self.lend(items.read_only(), &items, to, |slice| work(slice.as_view_mut()))
    }

    /// Lets `work` use `len` items of another library's, such as a PyTorch or CuPy array, on any of this device's streams.
    ///
    /// `owner` is the `CUstream` on which that library uses them, with null for the default stream. What `work` queues
    /// runs after the earlier work there, and before the later.
    ///
    /// # Safety
    /// - `address` is that of `len` aligned items on this GPU, and `owner` is a stream of this device's CUDA context.
    /// - The items stay allocated until `owner` has reached this point, and no other stream touches them meanwhile.
    /// - If they may only be read, `work` only reads them.
    pub unsafe fn borrow_raw<T: Pod, R, E: From<Error>>(
        &self,
        address: u64,
        len: usize,
        owner: *mut std::ffi::c_void,
        work: impl FnOnce(SliceMut<'_, T>) -> Result<R, E>,
    ) -> Result<R, E> {
        // SAFETY: the caller vouches for the items, and the view cannot leave `work`.
        let view = unsafe { SliceMut::from_raw(address, len) };
        self.borrow(owner.cast(), address, len * size_of::<T>(), || work(view))
    }

    fn check_context(&self, other: &CudaStream) -> Result<()> {
        if self.as_cudarc()?.context().cu_ctx() == other.context().cu_ctx() { Ok(()) } else { Err(Error::OtherDevice) }
    }

    fn borrow<R, E: From<Error>>(
        &self,
        owner: sys::CUstream,
        address: u64,
        bytes: usize,
        work: impl FnOnce() -> Result<R, E>,
    ) -> Result<R, E> {
        let (own, pool) = (self.as_cudarc()?, &self.device.0.pool);
        let _foreign = Foreign::new(address, bytes);
        order_raw(own, owner, own.cu_stream())?;
        let loan = pool.lock().begin_loan(self.id, address, bytes);
        let outcome = panic::catch_unwind(AssertUnwindSafe(work));
        let ended = pool.lock().end_loan(self.device.driver(), self.id, loan);
        conclude(outcome, ended.and_then(|()| order_raw(own, own.cu_stream(), owner)))
    }

    /// `access` is the view that says whether the items are read or written.
    fn lend<T: Pod, R, E: From<Error>>(
        &self,
        items: Slice<T>,
        access: &dyn Argument,
        to: &Arc<CudaStream>,
        work: impl FnOnce(&mut CudaSlice<T>) -> Result<R, E>,
    ) -> Result<R, E> {
        self.check_context(to)?;
        let own = self.as_cudarc()?;
        self.claim(access)?;
        order(own, to)?;
        // SAFETY: the pool has just found the items in this context. The slice is always leaked, since a drop would
        // free them, and `work` hands out only views of it.
        let mut slice = unsafe { to.upgrade_device_ptr::<T>(items.address(), items.len()) };
        // Counts the start of the loan as a write on `to`, which cudarc's other streams then wait for.
        drop(slice.device_ptr_mut(to));
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| work(&mut slice)));
        // This also makes `to` wait for the uses that cudarc has tracked on other streams.
        slice.leak();
        // The second claim is for streams that the pool has ordered after this one while the loan lasted.
        conclude(outcome, order(to, own).and_then(|()| self.claim(access)))
    }
}

/// Makes `later` wait for what is queued on `earlier` now.
fn order(earlier: &CudaStream, later: &CudaStream) -> Result<()> {
    if earlier == later { Ok(()) } else { later.join(earlier).map_err(failure_of("cuStreamWaitEvent")) }
}

/// The same for any two streams in the context of `own`, which the callers of `borrow` vouch for.
fn order_raw(own: &CudaStream, earlier: sys::CUstream, later: sys::CUstream) -> Result<()> {
    if earlier == later {
        return Ok(());
    }
    let event = own.context().new_event(None).map_err(failure_of("cuEventCreate"))?;
    // SAFETY: the event and both streams are alive, and making the event has made their context current.
    unsafe {
        call!(cuEventRecord(event.cu_event(), earlier))?;
        call!(cuStreamWaitEvent(later, event.cu_event(), 0))
    }
}

/// Passes on a panic or error of the work, which was held back until its loan had ended, or else one of the ending.
fn conclude<R, E: From<Error>>(outcome: thread::Result<Result<R, E>>, ended: Result<()>) -> Result<R, E> {
    let result = outcome.unwrap_or_else(|panic| panic::resume_unwind(panic))?;
    ended?;
    Ok(result)
}
