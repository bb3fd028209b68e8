//! Queues of work on a device, and marks in them.

use std::time::Duration;

use bytemuck::Pod;
use warpsmith_simt::{Argument, Call, Slice, SliceMut};

use crate::driver::{EventId, StreamId};
use crate::graph::{Capture, Node};
use crate::{Arena, Buffer, Device, Error, Launch, Result};

/// A queue of work that the device does in order.
///
/// Calls return once their work is queued, unless they return data. When a buffer moves between streams, the later
/// work waits for the earlier by itself.
#[derive(Clone, Debug)]
pub struct Stream {
    pub(crate) device: Device,
    pub(crate) id: StreamId,
    pub(crate) capture: Option<Capture>,
}

#[allow(clippy::missing_errors_doc, reason = "each can fail in the ways that `Error` lists")]
impl Stream {
    /// The device that it belongs to.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// A buffer of `len` items that hold junk.
    pub fn alloc<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        Buffer::new(self, len)
    }

    /// A buffer of `len` items whose bytes are all zero.
    pub fn zeros<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        let mut buffer = self.alloc(len)?;
        self.zero(buffer.view_mut())?;
        Ok(buffer)
    }

    /// A buffer that holds a copy of `items`.
    pub fn upload<T: Pod>(&self, items: &[T]) -> Result<Buffer<T>> {
        let mut buffer = self.alloc(items.len())?;
        self.write(items, buffer.view_mut())?;
        Ok(buffer)
    }

    /// As [`alloc`](Self::alloc), in a block of up to twice the size. There are few such sizes, so the pool reuses them even
    /// if `len` is never the same.
    #[doc(hidden)]
    pub fn alloc_roomy<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        self.alloc(len.checked_next_power_of_two().unwrap_or(len)).map(|buffer| buffer.shortened(len))
    }

    /// As [`upload`](Self::upload), into a buffer from [`alloc_roomy`](Self::alloc_roomy).
    #[doc(hidden)]
    pub fn upload_roomy<T: Pod>(&self, items: &[T]) -> Result<Buffer<T>> {
        let mut buffer = self.alloc_roomy(items.len())?;
        self.write(items, buffer.view_mut()).map(|()| buffer)
    }

    /// An arena for short-lived arrays.
    pub fn arena(&self, bytes: usize) -> Result<Arena> {
        self.alloc(bytes).map(Arena::new)
    }

    /// Copies from the host to the device.
    pub fn write<T: Pod>(&self, from: &[T], to: SliceMut<T>) -> Result<()> {
        same_length(from.len(), to.len())?;
        if self.is_in_capture() {
            return self.copy(Self { capture: None, ..self.clone() }.upload(from)?.view(), to);
        }
        self.claim(&to)?;
        let mut staging = self.device.0.staging[self.id.0].lock();
        staging.upload(self.device.driver(), self.id, bytemuck::cast_slice(from), to.address())
    }

    /// Waits for the stream, and copies from the device to the host.
    pub fn read<T: Pod>(&self, from: Slice<T>, to: &mut [T]) -> Result<()> {
        same_length(from.len(), to.len())?;
        self.refuse_in_capture()?;
        self.claim(&from)?;
        let mut staging = self.device.0.staging[self.id.0].lock();
        staging.download(self.device.driver(), self.id, from.address(), bytemuck::cast_slice_mut(to))
    }

    /// Waits for the stream, and returns a copy of the items.
    pub fn download<T: Pod>(&self, from: Slice<T>) -> Result<Vec<T>> {
        let mut items = vec![T::zeroed(); from.len()];
        self.read(from, &mut items)?;
        Ok(items)
    }

    /// Copies within the device. The two views must be apart, or the very same.
    pub fn copy<T: Pod>(&self, from: Slice<T>, to: SliceMut<T>) -> Result<()> {
        same_length(from.len(), to.len())?;
        let is_in_capture = self.is_in_capture();
        if !is_in_capture {
            self.claim(&from)?;
            self.claim(&to)?;
        }
        let bytes = from.len() * size_of::<T>();
        match from.address().abs_diff(to.address()) {
            0 => Ok(()),
            // CUDA leaves the result of such a copy undefined.
            distance if distance < bytes as u64 => Err(Error::Overlap),
            _ if is_in_capture => self.record_node(Node::Copy { from: from.address(), to: to.address(), bytes }),
            // SAFETY: both spans were just found inside this device's allocations, and they are apart.
            _ => unsafe { self.device.driver().copy(self.id, from.address(), to.address(), bytes) },
        }
    }

    /// Sets every byte of the items to zero.
    pub fn zero<T: Pod>(&self, items: SliceMut<T>) -> Result<()> {
        if self.is_in_capture() {
            return self.record_node(Node::Zero { address: items.address(), bytes: items.len() * size_of::<T>() });
        }
        self.claim(&items)?;
        // SAFETY: the span was just found inside this device's allocations.
        unsafe { self.device.driver().zero(self.id, items.address(), items.len() * size_of::<T>()) }
    }

    /// Overwrites a secret: these items, and the pinned memory through which this stream copies from and to the host. It
    /// waits for the stream.
    pub fn wipe<T: Pod>(&self, items: SliceMut<T>) -> Result<()> {
        self.refuse_in_capture()?;
        let on_host = self.device.0.staging[self.id.0].lock().wipe(self.device.driver());
        self.zero(items).and_then(|()| self.synchronize()).and(on_host)
    }

    /// Runs a kernel.
    pub fn launch(&self, launch: Launch, call: impl Call) -> Result<()> {
        self.launch_using(launch, call, None)
    }

    /// In a capture, a call's signals have these `words` for themselves.
    pub(crate) fn launch_using<C: Call>(
        &self,
        launch: Launch,
        call: C,
        words: Option<SliceMut<'static, u64>>,
    ) -> Result<()> {
        let fitted = launch.fit(&self.device, call.kernel())?;
        let is_empty = fitted.grid.blocks.contains(&0);
        if self.is_in_capture() && !is_empty {
            let call: Box<dyn Call + '_> = Box::new(call);
            // SAFETY: a call borrows only through its views, and the graph holds their memory for as long as it has the call.
            let call = unsafe { std::mem::transmute::<Box<dyn Call + '_>, Box<dyn Call>>(call) };
            return self.record_node(Node::Launch(fitted, call, words));
        }
        let mut claimed = Ok(());
        call.arguments(&mut |argument| {
            claimed = std::mem::replace(&mut claimed, Ok(())).and_then(|()| self.claim(argument))
        });
        claimed?;
        if is_empty {
            return Ok(());
        }
        // SAFETY: every view among the arguments was just found inside this device's allocations.
        unsafe { self.device.driver().launch(self.id, fitted, &call) }
    }

    /// Marks the point that the queue has reached.
    pub fn record(&self) -> Result<Event> {
        self.refuse_in_capture()?;
        let event = Event { device: self.device.clone(), id: self.device.driver().new_event()? };
        self.device.driver().record(self.id, event.id)?;
        Ok(event)
    }

    /// Makes later work on this stream wait for `event`.
    pub fn wait(&self, event: &Event) -> Result<()> {
        self.refuse_in_capture()?;
        self.device.check_same(&event.device)?;
        self.device.driver().wait(self.id, event.id)
    }

    /// Waits until all queued work is done.
    pub fn synchronize(&self) -> Result<()> {
        self.refuse_in_capture()?;
        self.device.driver().synchronize(self.id)
    }

    /// Checks that the views in `argument` are this device's, and queues a wait for other streams' work on them.
    pub(crate) fn claim(&self, argument: &dyn Argument) -> Result<()> {
        let mut outcome = Ok(());
        argument.spans(&mut |span| {
            if outcome.is_ok() && span.bytes > 0 {
                outcome = self.device.0.pool.lock().claim(self.device.driver(), self.id, span);
            }
        });
        outcome
    }
}

fn same_length(from: usize, to: usize) -> Result<()> {
    if from == to { Ok(()) } else { Err(Error::LengthMismatch { from, to }) }
}

/// A point in a stream's queue.
#[derive(Debug)]
pub struct Event {
    device: Device,
    id: EventId,
}

impl Event {
    /// Waits until the device has reached this point.
    ///
    /// # Errors
    /// If the work before it failed.
    pub fn synchronize(&self) -> Result<()> {
        self.device.driver().synchronize_event(self.id)
    }

    /// Waits for both events, and returns the device's time from `start` to this one.
    ///
    /// # Errors
    /// If the work before them failed, or they belong to different devices.
    pub fn since(&self, start: &Self) -> Result<Duration> {
        self.device.check_same(&start.device)?;
        start.synchronize()?;
        self.synchronize()?;
        self.device.driver().elapsed(start.id, self.id)
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        self.device.driver().free_event(self.id);
    }
}
