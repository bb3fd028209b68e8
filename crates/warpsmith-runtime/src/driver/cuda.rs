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
use warpsmith_simt::emulator::foreign::Foreign;
use warpsmith_simt::emulator::{Fitted, Grid};
use warpsmith_simt::{Call, Chip, Kernel};

use super::cuda_query::{call, check, failure_of};
use super::ptx::{only_entry, ptx_for, without_unused_functions};
use super::report::Report;
use super::{Driver, EventId, GraphId, Pinned, StreamId};
use crate::graph::Node;
use crate::{DeviceInfo, Error, Result};

pub(crate) struct Cuda {
    /// Kept alive by the streams.
    context: sys::CUcontext,
    max_shared_bytes: u32,
    chip: Chip,
    /// The last is only for capturing graphs, by whoever holds the lock.
    streams: Vec<Arc<CudaStream>>,
    capturing: Mutex<()>,
    report: Report,
    owned: Mutex<Owned>,
}

/// Which of the driver's calls compiles a kernel. Both keep the result in its cache.
#[derive(Clone, Copy)]
enum Compiler {
    /// It compiles for one thread at a time.
    Loader,
    /// It compiles for any number at once, but passes a function's arguments through memory.
    Linker,
}

#[derive(Clone, Copy)]
struct Function {
    handle: sys::CUfunction,
    /// Whether it waits for earlier launches by itself, and so may start before they end.
    overlaps: bool,
}

/// What must be released on drop, because the context is shared with the rest of the process and may live on.
#[derive(Default)]
struct Owned {
    modules: Vec<sys::CUmodule>,
    /// By the address of the crate's PTX, and the kernel's name.
    functions: HashMap<(usize, &'static str), Arc<Mutex<Option<Function>>>>,
    /// Each crate's PTX for this chip, by the same address.
    texts: HashMap<usize, Arc<str>>,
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

/// # Safety
/// `link` is a fresh state of the linker, in the current context.
unsafe fn link_and_load(link: sys::CUlinkState, ptx: &CStr) -> Result<sys::CUmodule> {
    let (text, kind) = (ptx.to_bytes_with_nul(), sys::CUjitInputType::CU_JIT_INPUT_PTX);
    let (mut module, mut image, mut len) = (ptr::null_mut(), ptr::null_mut(), 0);
    // SAFETY: the driver only reads the text, and the image lives as long as the linker's state.
    unsafe {
        let data = text.as_ptr().cast_mut().cast();
        call!(cuLinkAddData_v2(link, kind, data, text.len(), c"kernel".as_ptr(), 0, ptr::null_mut(), ptr::null_mut()))?;
        call!(cuLinkComplete(link, &raw mut image, &raw mut len))?;
        call!(cuModuleLoadData(&raw mut module, image))?;
    }
    Ok(module)
}

impl Cuda {
    /// Opens the device in the context of `first_stream`, or else in its primary context.
    pub fn open(info: &DeviceInfo, first_stream: Option<&Arc<CudaStream>>, stream_count: usize) -> Result<Self> {
        let context = match first_stream {
            Some(stream) => stream.context().clone(),
            None => CudaContext::new(info.ordinal).map_err(failure_of("cuDevicePrimaryCtxRetain"))?,
        };
        let mut streams = Vec::from_iter(first_stream.cloned());
        while streams.len() <= stream_count {
            streams.push(context.new_stream().map_err(failure_of("cuStreamCreate"))?);
        }
        let max_shared_bytes = info.max_shared_bytes;
        Ok(Self {
            context: context.cu_ctx(),
            max_shared_bytes,
            chip: info.chip,
            streams,
            capturing: Mutex::default(),
            report: Report::new(&context)?,
            owned: Mutex::default(),
        })
    }

    fn stream(&self, stream: StreamId) -> sys::CUstream {
        self.streams[stream.0].cu_stream()
    }

    /// The driver compiles a kernel that it has not seen before, so other kernels are not kept waiting meanwhile.
    fn function(&self, kernel: Kernel) -> Result<Function> {
        self.function_by(kernel, Compiler::Loader)
    }

    fn function_by(&self, kernel: Kernel, compiler: Compiler) -> Result<Function> {
        let slot = self.slot(kernel);
        let mut slot = slot.lock();
        if slot.is_none() {
            *slot = Some(self.load_function(kernel, compiler)?);
        }
        Ok(slot.expect("it was just filled"))
    }

    fn slot(&self, kernel: Kernel) -> Arc<Mutex<Option<Function>>> {
        self.owned.lock().functions.entry((ptr::from_ref(kernel.ptx) as usize, kernel.name)).or_default().clone()
    }

    fn load_function(&self, kernel: Kernel, compiler: Compiler) -> Result<Function> {
        let for_chip = || ptx_for(kernel.ptx, self.chip).into();
        let ptx = self.owned.lock().texts.entry(ptr::from_ref(kernel.ptx) as usize).or_insert_with(for_chip).clone();
        let entry = only_entry(&ptx, kernel.name)
            .map(without_unused_functions)
            .ok_or(Error::NotCompiled { kernel: kernel.name })?;
        let module = self.load(kernel, &entry, if entry.contains(".func") { Compiler::Loader } else { compiler })?;
        self.owned.lock().modules.push(module);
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
        Ok(Function { handle: function, overlaps: entry.contains("griddepcontrol.wait") })
    }

    fn load(&self, kernel: Kernel, entry: &str, compiler: Compiler) -> Result<sys::CUmodule> {
        let ptx = c_text(kernel, entry)?;
        let (mut module, mut log) = (ptr::null_mut(), [0u8; 4096]);
        let mut options = [CUjit_option::CU_JIT_ERROR_LOG_BUFFER, CUjit_option::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
        let mut values = [log.as_mut_ptr().cast(), log.len() as *mut c_void];
        // SAFETY: the PTX ends in a zero, and the log has the size that the options give.
        let loaded = unsafe {
            let (options, values) = (options.as_mut_ptr(), values.as_mut_ptr());
            match compiler {
                Compiler::Loader => {
                    in_context!(self, cuModuleLoadDataEx(&raw mut module, ptx.as_ptr().cast(), 2, options, values))
                }
                Compiler::Linker => {
                    let mut link = ptr::null_mut();
                    in_context!(self, cuLinkCreate_v2(2, options, values, &raw mut link))?;
                    let linked = link_and_load(link, &ptx).map(|own| module = own);
                    linked.and(call!(cuLinkDestroy(link)))
                }
            }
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

    fn preload(&self, kernels: &[Kernel]) -> Result<()> {
        let is_missing = |kernel: &&Kernel| self.slot(**kernel).try_lock().is_some_and(|slot| slot.is_none());
        std::thread::scope(|scope| {
            let load = |&kernel| scope.spawn(move || self.function_by(kernel, Compiler::Linker).map(drop));
            let loads: Vec<_> = kernels.iter().filter(is_missing).map(load).collect();
            loads.into_iter().try_for_each(|load| load.join().expect("loading does not panic"))
        })
    }

    fn blocks_per_multiprocessor(&self, kernel: Kernel, threads: u32, shared_bytes: u32) -> Result<u32> {
        let (function, mut blocks) = (self.function(kernel)?.handle, 0);
        let (threads, shared) = (threads as i32, shared_bytes as usize);
        // SAFETY: the function is loaded, and the call writes to a local.
        unsafe {
            in_context!(self, cuOccupancyMaxActiveBlocksPerMultiprocessor(&raw mut blocks, function, threads, shared))?
        };
        Ok(blocks as u32)
    }

    unsafe fn launch(&self, stream: StreamId, Fitted { grid, cluster_blocks }: Fitted, call: &dyn Call) -> Result<()> {
        use sys::CUlaunchAttributeID::{
            CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
        };
        let (Function { handle, overlaps }, mut arguments) = (self.function(call.kernel())?, Vec::new());
        call.arguments(&mut |argument| arguments.push(ptr::from_ref(argument).cast::<c_void>().cast_mut()));
        let attribute = |id, words: [u32; 3]| {
            let mut pad = [0; 64];
            pad[..12].copy_from_slice(bytemuck::cast_slice(&words));
            sys::CUlaunchAttribute { id, pad: [0; 4], value: sys::CUlaunchAttributeValue { pad } }
        };
        let mut attributes = [
            attribute(CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION, [1, 0, 0]),
            attribute(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, [cluster_blocks, 1, 1]),
        ];
        let attributes = &mut attributes[usize::from(!overlaps)..1 + usize::from(cluster_blocks > 1)];
        let Grid { blocks: [x, y, z], threads: [width, height, depth], shared_bytes } = grid;
        let config = sys::CUlaunchConfig {
            gridDimX: x,
            gridDimY: y,
            gridDimZ: z,
            blockDimX: width,
            blockDimY: height,
            blockDimZ: depth,
            sharedMemBytes: shared_bytes,
            hStream: self.stream(stream),
            attrs: attributes.as_mut_ptr(),
            numAttrs: attributes.len() as u32,
        };
        // SAFETY: `kernel!` made the entry and the call from one parameter list, and the caller vouches for the views.
        unsafe {
            in_context!(self, cuLaunchKernelEx(&raw const config, handle, arguments.as_mut_ptr(), ptr::null_mut()))
        }
    }

    unsafe fn compile_graph(&self, nodes: &[Node]) -> Result<Option<GraphId>> {
        // Nothing may be loaded during a capture.
        for node in nodes {
            if let Node::Launch(_, call, _) = node {
                self.function(call.kernel())?;
            }
        }
        let (_turn, own) = (self.capturing.lock(), StreamId(self.streams.len() - 1));
        let (mut graph, mut compiled) = (ptr::null_mut(), ptr::null_mut());
        // SAFETY: the caller vouches for the nodes, which are only recorded here, and the other calls write to locals.
        unsafe {
            in_context!(
                self,
                cuStreamBeginCapture_v2(self.stream(own), sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED)
            )?;
            let recorded = nodes.iter().try_for_each(|node| node.run(self, own));
            let ended = call!(cuStreamEndCapture(self.stream(own), &raw mut graph));
            let made =
                recorded.and(ended).and_then(|()| call!(cuGraphInstantiateWithFlags(&raw mut compiled, graph, 0)));
            if !graph.is_null() {
                sys::cuGraphDestroy(graph);
            }
            made.map(|()| Some(GraphId(compiled as usize)))
        }
    }

    unsafe fn launch_graph(&self, stream: StreamId, graph: GraphId) -> Result<()> {
        // The driver's graphs are not safe to use from two threads at once.
        let _turn = self.capturing.lock();
        // SAFETY: the caller vouches for the graph and its memory.
        unsafe { in_context!(self, cuGraphLaunch(graph.0 as sys::CUgraphExec, self.stream(stream))) }
    }

    fn free_graph(&self, graph: GraphId) {
        // SAFETY: the handle is not used again, and the driver lets launches of it end first. A failure has no remedy.
        _ = unsafe { in_context!(self, cuGraphExecDestroy(graph.0 as sys::CUgraphExec)) };
    }

    fn map_tensor(&self, address: u64, size: [u64; 2], panel: [u32; 2]) -> Result<[u64; 16]> {
        #[repr(align(128))]
        struct Map([u64; 16]);
        let (mut map, row_bytes) = (Map([0; 16]), [2 * size[0]]);
        if self.chip >= Chip::Hopper {
            // SAFETY: the call writes 128 bytes to the map, and reads two sizes of each kind and one stride.
            unsafe {
                in_context!(
                    self,
                    cuTensorMapEncodeTiled(
                        (&raw mut map).cast(),
                        sys::CUtensorMapDataType::CU_TENSOR_MAP_DATA_TYPE_UINT16,
                        2,
                        address as *mut c_void,
                        size.as_ptr(),
                        row_bytes.as_ptr(),
                        panel.as_ptr(),
                        [1, 1].as_ptr(),
                        sys::CUtensorMapInterleave::CU_TENSOR_MAP_INTERLEAVE_NONE,
                        sys::CUtensorMapSwizzle::CU_TENSOR_MAP_SWIZZLE_128B,
                        sys::CUtensorMapL2promotion::CU_TENSOR_MAP_L2_PROMOTION_L2_256B,
                        sys::CUtensorMapFloatOOBfill::CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE,
                    )
                )?;
            }
        }
        Ok(map.0)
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
