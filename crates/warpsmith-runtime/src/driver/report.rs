//! The record in which a kernel says why it ends its launch. `warpsmith-simt`'s `bounds.rs` writes it.
//!
//! It lies in the host's memory, because nothing can be copied from a GPU after such an end.

use std::ptr;
use std::sync::Arc;

use cudarc::driver::CudaContext;
use cudarc::driver::sys::{self, CUresult};
use parking_lot::Mutex;

use super::cuda_query::{call, check};
use crate::{Error, Result, Trap, TrapKind};

#[repr(C, align(16))]
#[derive(Clone, Copy, Default)]
struct Record {
    index: u64,
    len: u64,
    block: [u32; 3],
    kind: u32,
    thread: [u32; 4],
    /// Counted from 1, so that 0 means that nothing has happened.
    kernel: u64,
}

pub(super) struct Report {
    context: Arc<CudaContext>,
    record: *mut Record,
    kernels: Mutex<Vec<&'static str>>,
}

impl Report {
    pub fn new(context: &Arc<CudaContext>) -> Result<Self> {
        let mut memory = ptr::null_mut();
        // SAFETY: the allocation has room for a record. With unified addressing, the device reaches it at that address.
        unsafe {
            call!(cuCtxSetCurrent(context.cu_ctx()))?;
            call!(cuMemHostAlloc(&raw mut memory, size_of::<Record>(), sys::CU_MEMHOSTALLOC_DEVICEMAP))?;
            memory.cast::<Record>().write(Record::default());
        }
        Ok(Self { context: context.clone(), record: memory.cast(), kernels: Mutex::default() })
    }

    /// Tells a module of one kernel where the record is.
    ///
    /// # Safety
    /// The module is loaded in the current context.
    pub unsafe fn connect(&self, module: sys::CUmodule, kernel: &'static str) -> Result<()> {
        let (mut address, mut kernels) = (0, self.kernels.lock());
        // SAFETY: the variable has three words. The copy may still be on its way when its call returns.
        unsafe {
            match sys::cuModuleGetGlobal_v2(&raw mut address, ptr::null_mut(), module, c"warpsmith_report".as_ptr()) {
                // The kernel has no checks.
                CUresult::CUDA_ERROR_NOT_FOUND => return Ok(()),
                status => check("cuModuleGetGlobal", status)?,
            }
            kernels.push(kernel);
            let words = [self.record as u64, kernels.len() as u64];
            call!(cuMemcpyHtoD_v2(address, words.as_ptr().cast(), size_of_val(&words)))?;
            call!(cuStreamSynchronize(ptr::null_mut()))
        }
    }

    /// What a kernel has reported, if one has, and otherwise the driver's own error.
    pub fn explain(&self, error: Error) -> Error {
        // SAFETY: the record lives as long as `self`, and any bytes are valid in it.
        let Record { index, len, block, kind, thread: [x, y, z, _], kernel } = unsafe { self.record.read_volatile() };
        let Some(&kernel) = self.kernels.lock().get((kernel as usize).wrapping_sub(1)) else { return error };
        let memory = if kind % 2 == 1 { "global" } else { "shared" };
        let kind = match kind {
            0 => TrapKind::Panic,
            1 | 2 => TrapKind::OutOfBounds { memory, index, len },
            _ => TrapKind::BadRange { memory, end: index, len },
        };
        Error::Trap(Box::new(Trap { kernel, block, thread: [x, y, z], kind }))
    }
}

impl Drop for Report {
    fn drop(&mut self) {
        // SAFETY: the device has waited for its kernels and unloaded them. A failure here has no remedy.
        unsafe {
            sys::cuCtxSetCurrent(self.context.cu_ctx());
            sys::cuMemFreeHost(self.record.cast());
        }
    }
}
