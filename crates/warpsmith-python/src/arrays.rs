//! Borrows other libraries' arrays through DLPack, for the length of one primitive.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::sync::{Mutex, MutexGuard, PoisonError};

use dlpark::ffi::{DLDataType, DLDevice, DLDeviceType};
use dlpark::python::{ImportedDlpack, from_dlpack};
use pyo3::prelude::*;
use warpsmith_runtime::cudarc::driver::{CudaContext, result, sys};
use warpsmith_runtime::{Device, Stream};
use warpsmith_simt::SliceMut;

use crate::error::{Failure, Result};

/// Arrays in the host's memory go through the emulator, which takes seconds for this many.
const MOST_EMULATED_ITEMS: usize = 1 << 18;

/// Each has CUDA's default stream as its first.
static DEVICES: Mutex<BTreeMap<usize, Device>> = Mutex::new(BTreeMap::new());

fn devices() -> MutexGuard<'static, BTreeMap<usize, Device>> {
    DEVICES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Where an array's bytes are.
#[derive(Clone, Copy)]
struct Extent {
    address: usize,
    bytes: usize,
}

/// The arrays of one call: the inputs, and then outputs that were made for it.
#[pyclass(unsendable, module = "warpsmith._native")]
pub struct Arrays {
    /// These keep the memory alive.
    _tensors: Vec<ImportedDlpack>,
    loan: Loan,
    /// Of the first input.
    pub dtype: DLDataType,
}

struct Loan {
    extents: Vec<Extent>,
    inputs: usize,
    /// The number of their GPU.
    gpu: Option<usize>,
    /// The `CUstream` on which their library uses them, if that is known. If not, they are ready on the default stream.
    stream: Option<usize>,
}

impl Arrays {
    pub fn import(inputs: &[Bound<PyAny>], outputs: &[Bound<PyAny>], stream: Option<usize>) -> Result<Self> {
        let import = |capsule: &Bound<PyAny>| from_dlpack(capsule.as_borrowed(), None, None);
        let tensors: Vec<_> = inputs.iter().chain(outputs).map(import).collect::<PyResult<_>>()?;
        let described = tensors.iter().map(|tensor| tensor.validate().map_err(Failure::input));
        let described: Vec<_> = described.collect::<Result<_>>()?;
        let first = described.first().ok_or_else(|| Failure::input("there is no array"))?;
        let (gpu, dtype) = (gpu_of(first.device())?, first.dtype());
        if gpu.is_none() && first.num_elements() > MOST_EMULATED_ITEMS {
            return Err(Failure::limit(format!(
                "the array is not on a GPU, and the emulator takes no more than {MOST_EMULATED_ITEMS} items"
            )));
        }
        let mut extents = Vec::new();
        for tensor in &described {
            if gpu_of(tensor.device())? != gpu {
                return Err(Failure::input("the arrays are on different devices"));
            }
            if !is_contiguous(tensor.shape(), &tensor.strides_or_compact().map_err(Failure::input)?) {
                return Err(Failure::input("the array is not contiguous; pass a contiguous copy of it"));
            }
            let address = tensor.data_ptr().expose_provenance() + tensor.byte_offset() as usize;
            if address == 0 && tensor.num_bytes() > 0 {
                return Err(Failure::input("the array has no memory of its own; pass a plain copy of it"));
            }
            if !address.is_multiple_of(tensor.dtype().element_size()) {
                return Err(Failure::input("the array's items are not aligned; pass a copy of it"));
            }
            extents.push(Extent { address, bytes: tensor.num_bytes() });
        }
        Ok(Self { _tensors: tensors, loan: Loan { extents, inputs: inputs.len(), gpu, stream }, dtype })
    }

    /// Lets `work` use the arrays, in their order, without the GIL.
    pub fn lend<R: Send>(&self, py: Python, work: impl Work<R> + Send) -> Result<R> {
        let loan = &self.loan;
        py.detach(move || match loan.gpu {
            Some(ordinal) => keeping_context(|| loan.on_gpu(&device(ordinal)?, &work)),
            None => loan.on_emulator(&work),
        })
    }
}

/// What is done with the arrays' bytes.
pub trait Work<R>: Fn(&Stream, &[SliceMut<u8>]) -> Result<R> {}

impl<R, F: Fn(&Stream, &[SliceMut<u8>]) -> Result<R>> Work<R> for F {}

fn gpu_of(device: DLDevice) -> Result<Option<usize>> {
    match device.device_type {
        DLDeviceType::CUDA | DLDeviceType::CUDAMANAGED => Ok(Some(device.device_id as usize)),
        DLDeviceType::CPU | DLDeviceType::CUDAHOST => Ok(None),
        _ => Err(Failure::input("the array is neither on an NVIDIA GPU nor in the host's memory")),
    }
}

/// Libraries give an axis of one item any stride.
fn is_contiguous(shape: &[i64], strides: &[i64]) -> bool {
    let mut axes = shape.iter().zip(strides).rev().filter(|&(&len, _)| len != 1);
    shape.contains(&0) || axes.try_fold(1, |due, (len, &stride)| (stride == due).then_some(due * len)).is_some()
}

fn driver_failure(error: result::DriverError) -> Failure {
    Failure::Device(error.to_string())
}

fn device(ordinal: usize) -> Result<Device> {
    let mut open = devices();
    if let Some(device) = open.get(&ordinal) {
        return Ok(device.clone());
    }
    let device = Device::from_cudarc(&CudaContext::new(ordinal).map_err(driver_failure)?.default_stream())?;
    Ok(open.entry(ordinal).or_insert(device).clone())
}

/// The other library takes the thread's CUDA context for its current GPU, so that is put back after `work`.
fn keeping_context<R>(work: impl FnOnce() -> Result<R>) -> Result<R> {
    let before = result::ctx::get_current().map_err(driver_failure)?;
    let outcome = work();
    // SAFETY: the context was current on this thread when the call began.
    before.map(|context| unsafe { result::ctx::set_current(context) }).transpose().map_err(driver_failure)?;
    outcome
}

impl Loan {
    fn on_gpu<R>(&self, device: &Device, work: &dyn Work<R>) -> Result<R> {
        let owner = std::ptr::with_exposed_provenance_mut::<c_void>(self.stream.unwrap_or(0));
        // On the default stream no events are needed. Any other must not be made to wait for that one.
        let stream = device.streams().nth(usize::from(!owner.is_null())).expect("a device has several streams");
        if !owner.is_null() {
            // SAFETY: the array's library has given this as its current stream.
            let capture = unsafe { result::stream::is_capturing(owner.cast()) }.map_err(driver_failure)?;
            if capture != sys::CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE {
                return Err(Failure::Device("the primitives cannot be captured in a CUDA graph".into()));
            }
        }
        let outcome = self.borrow_rest(&stream, owner, &[], work);
        // A library whose stream is not known may read the outputs, or free the inputs, at any time.
        let ended = if self.stream.is_none() { stream.synchronize() } else { Ok(()) };
        Ok((outcome?, ended?).0)
    }

    /// Borrows the arrays that are not yet among `views`. The first loan orders the two streams for all of them.
    fn borrow_rest<R>(
        &self,
        stream: &Stream,
        owner: *mut c_void,
        views: &[SliceMut<u8>],
        work: &dyn Work<R>,
    ) -> Result<R> {
        let Some(&Extent { address, bytes }) = self.extents.get(views.len()) else { return work(stream, views) };
        if bytes == 0 {
            return self.borrow_rest(stream, owner, &[views, &[SliceMut::default()]].concat(), work);
        }
        let own = stream.as_cudarc()?.cu_stream().cast();
        // SAFETY: the tensor describes this memory, and its library frees and reuses it in the order of `owner`, or else
        // only after the host has waited. The primitives write to none but the outputs.
        unsafe {
            stream.borrow_raw(address as u64, bytes, owner, |view| {
                self.borrow_rest(stream, own, &[views, &[view]].concat(), work)
            })
        }
    }

    fn on_emulator<R>(&self, work: &dyn Work<R>) -> Result<R> {
        let stream = Device::emulated(0).stream();
        let start = |Extent { address, bytes }| match bytes {
            0 => std::ptr::dangling_mut::<u8>(),
            _ => std::ptr::with_exposed_provenance_mut(address),
        };
        // SAFETY: the tensor describes these bytes of the host's memory, and keeps them alive.
        let upload = |&extent| Ok(stream.upload(unsafe { std::slice::from_raw_parts(start(extent), extent.bytes) })?);
        let (inputs, outputs) = self.extents.split_at(self.inputs);
        let room = outputs.iter().map(|extent| Ok(stream.zeros(extent.bytes)?));
        let mut buffers: Vec<_> = inputs.iter().map(upload).chain(room).collect::<Result<_>>()?;
        let result = work(&stream, &Vec::from_iter(buffers.iter_mut().map(|buffer| buffer.view_mut())))?;
        for (buffer, &extent) in buffers[self.inputs..].iter().zip(outputs) {
            // SAFETY: as above, and nothing else has an output yet.
            stream.read(buffer.view(), unsafe { std::slice::from_raw_parts_mut(start(extent), extent.bytes) })?;
        }
        Ok(result)
    }
}

/// Hands the scratch memory of every GPU back to the driver.
#[pyfunction]
pub fn release_scratch(py: Python) -> Result<()> {
    py.detach(|| devices().values().try_for_each(|device| keeping_context(|| Ok(device.trim_memory()?))))
}
