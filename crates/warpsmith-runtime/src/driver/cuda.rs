//! An open CUDA device.
//!
//! The context and streams are cudarc's, so that they can be shared with its users. The rest uses its raw bindings: the
//! safe layer's event tracking, allocator and module loader would each have to be worked around.

use std::collections::HashMap;
use std::ffi::{CStr, CString, c_void};
use std::ptr;
use std::sync::Arc;
use std::time::Duration;

use cudarc::driver::sys::{self, CUjit_option, CUresult};
use cudarc::driver::{CudaContext, CudaStream};
use parking_lot::Mutex;
use warpsmith_simt::emulator::Grid;
use warpsmith_simt::emulator::foreign::Foreign;
use warpsmith_simt::{Call, Kernel};

use super::cuda_query::{call, check, failure_of};
use super::ptx::only_entry;
use super::report::Report;
use super::turing::ptx_for_turing;
use super::{Driver, EventId, Pinned, StreamId};
use crate::{DeviceInfo, Error, Result};

pub(crate) struct Cuda {
    /// Kept alive by the streams.
    context: sys::CUcontext,
    max_shared_bytes: u32,
    is_turing: bool,
    streams: Vec<Arc<CudaStream>>,
    report: Report,
    owned: Mutex<Owned>,
}

/// What must be released on drop, because the context is shared with the rest of the process and may live on.
#[derive(Default)]
struct Owned {
    modules: Vec<sys::CUmodule>,
    /// By the address of the crate's PTX, and the kernel's name.
    functions: HashMap<(usize, &'static str), sys::CUfunction>,
    allocations: HashMap<u64, Foreign>,
    pinned: Vec<Pinned>,
    events: Vec<EventId>,
    spare_events: Vec<EventId>,
    event_flags: u32,
}

// SAFETY: the driver's handles may be used from any thread that has made their context current.
unsafe impl Send for Cuda {}
// SAFETY: the driver's functions are thread-safe, and the bookkeeping is behind a lock.
unsafe impl Sync for Cuda {}

/// Calls the driver with this device's context current on the calling thread.
macro_rules! in_context {
    ($cuda:expr, $($call:tt)+) => {
        call!(cuCtxSetCurrent($cuda.context)).and_then(|()| call!($($call)+)).map_err(|error| $cuda.report.explain(error))
    };
}

impl EventId {
    fn handle(self) -> sys::CUevent {
        self.0 as sys::CUevent
    }
}

impl Cuda {
    /// Opens the device in the context of `first_stream`, or else in its primary context.
    pub fn open(info: &DeviceInfo, first_stream: Option<&Arc<CudaStream>>, stream_count: usize) -> Result<Self> {
        let context = match first_stream {
            Some(stream) => stream.context().clone(),
            None => CudaContext::new(info.ordinal).map_err(failure_of("cuDevicePrimaryCtxRetain"))?,
        };
        let mut streams = Vec::from_iter(first_stream.cloned());
        while streams.len() < stream_count {
            streams.push(context.new_stream().map_err(failure_of("cuStreamCreate"))?);
        }
        let max_shared_bytes = info.max_shared_bytes;
        Ok(Self {
            context: context.cu_ctx(),
            max_shared_bytes,
            is_turing: info.compute_capability < (8, 0),
            streams,
            report: Report::new(&context)?,
            owned: Mutex::default(),
        })
    }

    fn stream(&self, stream: StreamId) -> sys::CUstream {
        self.streams[stream.0].cu_stream()
    }

    fn function(&self, kernel: Kernel) -> Result<sys::CUfunction> {
        let mut owned = self.owned.lock();
        let crate_id = ptr::from_ref(kernel.ptx) as usize;
        if let Some(&function) = owned.functions.get(&(crate_id, kernel.name)) {
            return Ok(function);
        }
        let module = self.load(kernel)?;
        owned.modules.push(module);
        let (mut function, name) = (ptr::null_mut(), c_text(kernel, kernel.name)?);
        let shared_limit = sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        // SAFETY: the module is loaded and the name ends in a zero.
        unsafe {
            in_context!(self, cuModuleGetFunction(&raw mut function, module, name.as_ptr()))?;
            call!(cuFuncSetAttribute(function, shared_limit, self.max_shared_bytes as i32))?;
        }
        // SAFETY: the module is loaded in the current context.
        unsafe { self.report.connect(module, kernel.name)? };
        if kernel.ptx.contains("vprintf") {
            make_room_to_print()?;
        }
        owned.functions.insert((crate_id, kernel.name), function);
        Ok(function)
    }

    fn load(&self, kernel: Kernel) -> Result<sys::CUmodule> {
        let entry = only_entry(kernel.ptx, kernel.name);
        let ptx = c_text(kernel, &if self.is_turing { ptx_for_turing(&entry) } else { entry })?;
        let (mut module, mut log) = (ptr::null_mut(), [0u8; 4096]);
        let mut options = [CUjit_option::CU_JIT_ERROR_LOG_BUFFER, CUjit_option::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
        let mut values = [log.as_mut_ptr().cast(), log.len() as *mut c_void];
        // SAFETY: the PTX ends in a zero, and the log has the size that the options give.
        let loaded = unsafe {
            let (options, values) = (options.as_mut_ptr(), values.as_mut_ptr());
            in_context!(self, cuModuleLoadDataEx(&raw mut module, ptx.as_ptr().cast(), 2, options, values))
        };
        let log = CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy();
        loaded.map(|()| module).map_err(|error| match error {
            Error::Trap(_) => error,
            _ => Error::Ptx { kernel: kernel.name, log: format!("{error} {log}") },
        })
    }
}

/// `core::fmt` calls through pointers, so the driver cannot work out how much stack it needs.
fn make_room_to_print() -> Result<()> {
    const STACK_BYTES: usize = 6 << 10;
    let (mut bytes, limit) = (0, sys::CUlimit::CU_LIMIT_STACK_SIZE);
    // SAFETY: the first call writes to a local, and the second takes no address.
    unsafe {
        call!(cuCtxGetLimit(&raw mut bytes, limit))?;
        if bytes < STACK_BYTES { call!(cuCtxSetLimit(limit, STACK_BYTES)) } else { Ok(()) }
    }
}

fn c_text(kernel: Kernel, text: &str) -> Result<CString> {
    CString::new(text).map_err(|error| Error::Ptx { kernel: kernel.name, log: error.to_string() })
}

impl Driver for Cuda {
    fn alloc(&self, bytes: usize) -> Result<Option<u64>> {
        let mut address = 0;
        // SAFETY: the call writes to a local.
        let status =
            unsafe { call!(cuCtxSetCurrent(self.context)).map(|()| sys::cuMemAlloc_v2(&raw mut address, bytes))? };
        if status == CUresult::CUDA_ERROR_OUT_OF_MEMORY {
            return Ok(None);
        }
        check("cuMemAlloc", status).map_err(|error| self.report.explain(error))?;
        self.owned.lock().allocations.insert(address, Foreign::new(address, bytes));
        Ok(Some(address))
    }

    unsafe fn free(&self, address: u64) -> Result<()> {
        self.owned.lock().allocations.remove(&address);
        // SAFETY: the caller vouches for the address.
        unsafe { in_context!(self, cuMemFree_v2(address)) }
    }

    fn free_bytes(&self) -> Result<usize> {
        let (mut free, mut total) = (0, 0);
        // SAFETY: the call writes to locals.
        unsafe { in_context!(self, cuMemGetInfo_v2(&raw mut free, &raw mut total)) }.map(|()| free)
    }

    fn alloc_pinned(&self, bytes: usize) -> Result<Pinned> {
        let mut memory = ptr::null_mut();
        // SAFETY: the call writes to a local. With no flags the memory is cached, so the host reads it at full speed.
        unsafe { in_context!(self, cuMemHostAlloc(&raw mut memory, bytes, 0))? };
        self.owned.lock().pinned.push(Pinned(memory.cast()));
        Ok(Pinned(memory.cast()))
    }

    unsafe fn copy_to_device(&self, stream: StreamId, from: Pinned, to: u64, bytes: usize) -> Result<()> {
        // SAFETY: the caller vouches for both ranges.
        unsafe { in_context!(self, cuMemcpyHtoDAsync_v2(to, from.0.cast(), bytes, self.stream(stream))) }
    }

    unsafe fn copy_to_host(&self, stream: StreamId, from: u64, to: Pinned, bytes: usize) -> Result<()> {
        // SAFETY: the caller vouches for both ranges.
        unsafe { in_context!(self, cuMemcpyDtoHAsync_v2(to.0.cast(), from, bytes, self.stream(stream))) }
    }

    unsafe fn copy(&self, stream: StreamId, from: u64, to: u64, bytes: usize) -> Result<()> {
        // SAFETY: the caller vouches for both ranges.
        unsafe { in_context!(self, cuMemcpyDtoDAsync_v2(to, from, bytes, self.stream(stream))) }
    }

    unsafe fn zero(&self, stream: StreamId, address: u64, bytes: usize) -> Result<()> {
        // SAFETY: the caller vouches for the range.
        unsafe { in_context!(self, cuMemsetD8Async(address, 0, bytes, self.stream(stream))) }
    }

    fn blocks_per_multiprocessor(&self, kernel: Kernel, threads: u32, shared_bytes: u32) -> Result<u32> {
        let (function, mut blocks) = (self.function(kernel)?, 0);
        let (threads, shared) = (threads as i32, shared_bytes as usize);
        // SAFETY: the function is loaded, and the call writes to a local.
        unsafe {
            in_context!(self, cuOccupancyMaxActiveBlocksPerMultiprocessor(&raw mut blocks, function, threads, shared))?
        };
        Ok(blocks as u32)
    }

    unsafe fn launch(&self, stream: StreamId, grid: Grid, call: &dyn Call) -> Result<()> {
        let (function, stream) = (self.function(call.kernel())?, self.stream(stream));
        let mut arguments = Vec::new();
        call.arguments(&mut |argument| arguments.push(ptr::from_ref(argument).cast::<c_void>().cast_mut()));
        let (Grid { blocks: [x, y, z], threads: [width, height, depth], shared_bytes }, arguments) =
            (grid, arguments.as_mut_ptr());
        // SAFETY: `kernel!` made the entry and the call from one parameter list, and the caller vouches for the views.
        unsafe {
            let extra = ptr::null_mut();
            in_context!(
                self,
                cuLaunchKernel(function, x, y, z, width, height, depth, shared_bytes, stream, arguments, extra)
            )
        }
    }

    fn synchronize(&self, stream: StreamId) -> Result<()> {
        // SAFETY: the stream lives as long as the driver.
        unsafe { in_context!(self, cuStreamSynchronize(self.stream(stream))) }
    }

    fn cudarc_stream(&self, stream: StreamId) -> Option<&Arc<CudaStream>> {
        Some(&self.streams[stream.0])
    }

    fn sleep_while_waiting(&self) {
        self.owned.lock().event_flags = sys::CUevent_flags::CU_EVENT_BLOCKING_SYNC as u32;
    }

    fn new_event(&self) -> Result<EventId> {
        let mut owned = self.owned.lock();
        if let Some(event) = owned.spare_events.pop() {
            return Ok(event);
        }
        let mut event = ptr::null_mut();
        // SAFETY: the call writes to a local.
        unsafe { in_context!(self, cuEventCreate(&raw mut event, owned.event_flags))? };
        owned.events.push(EventId(event as usize));
        Ok(EventId(event as usize))
    }

    fn free_event(&self, event: EventId) {
        self.owned.lock().spare_events.push(event);
    }

    fn record(&self, stream: StreamId, event: EventId) -> Result<()> {
        // SAFETY: streams and events live as long as the driver.
        unsafe { in_context!(self, cuEventRecord(event.handle(), self.stream(stream))) }
    }

    fn wait(&self, stream: StreamId, event: EventId) -> Result<()> {
        // SAFETY: streams and events live as long as the driver.
        unsafe { in_context!(self, cuStreamWaitEvent(self.stream(stream), event.handle(), 0)) }
    }

    fn synchronize_event(&self, event: EventId) -> Result<()> {
        // SAFETY: events live as long as the driver.
        unsafe { in_context!(self, cuEventSynchronize(event.handle())) }
    }

    fn elapsed(&self, start: EventId, end: EventId) -> Result<Duration> {
        let mut milliseconds = 0.0;
        // SAFETY: events live as long as the driver, and the call writes to a local.
        unsafe { in_context!(self, cuEventElapsedTime(&raw mut milliseconds, start.handle(), end.handle()))? };
        Ok(Duration::from_secs_f32(milliseconds.max(0.0) / 1e3))
    }
}

impl Drop for Cuda {
    fn drop(&mut self) {
        let owned = std::mem::take(self.owned.get_mut());
        // SAFETY: nothing else holds these handles, and their work is waited for first. A failure here has no remedy.
        unsafe {
            sys::cuCtxSetCurrent(self.context);
            self.streams.iter().for_each(|stream| _ = sys::cuStreamSynchronize(stream.cu_stream()));
            owned.allocations.into_keys().for_each(|address| _ = sys::cuMemFree_v2(address));
            owned.pinned.into_iter().for_each(|memory| _ = sys::cuMemFreeHost(memory.0.cast()));
            owned.events.into_iter().for_each(|event| _ = sys::cuEventDestroy_v2(event.handle()));
            owned.modules.into_iter().for_each(|module| _ = sys::cuModuleUnload(module));
        }
    }
}
