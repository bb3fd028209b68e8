//! Calls the CUDA C++ peers. The other half of this interface is benches/peers/peer.cuh.

use std::ffi::{CStr, c_char, c_void};
use std::path::Path;

use anyhow::{Context, Result, bail};
use libloading::{Library, Symbol};
use warpsmith_runtime::{Buffer, Stream};

#[repr(C)]
struct Call {
    scratch: u64,
    scratch_bytes: usize,
    stream: *mut c_void,
    arguments: *const u64,
    argument_count: usize,
}

type Function = unsafe extern "C" fn(*mut Call) -> *const c_char;

/// The library of all peers.
pub struct Peers(Library);

impl Peers {
    pub fn load(path: &Path) -> Result<Self> {
        // A bare name would be looked for among the system's libraries.
        let path = std::path::absolute(path)?;
        // SAFETY: loading the peers only registers their kernels with the CUDA runtime that they contain.
        let library = unsafe { Library::new(&path) };
        library.map(Self).with_context(|| format!("cannot load the peers from {}", path.display()))
    }
}

/// One peer with its arguments, and with scratch space that is allocated once.
pub struct Peer<'a> {
    name: String,
    function: Symbol<'a, Function>,
    stream: *mut c_void,
    arguments: Vec<u64>,
    scratch: Buffer<u8>,
    /// What the peer asked for.
    pub scratch_bytes: usize,
}

impl<'a> Peer<'a> {
    /// # Safety
    /// `arguments` are what the peer's parameters ask for, and the buffers among them outlive its runs.
    pub unsafe fn bind(peers: &'a Peers, stream: &Stream, name: &str, arguments: &[u64]) -> Result<Self> {
        // SAFETY: the `PEER` macro gives every export this type.
        let function = unsafe { peers.0.get(name) }.with_context(|| format!("there is no peer `{name}`"))?;
        let mut peer = Self {
            name: name.to_owned(),
            function,
            stream: stream.as_cudarc()?.cu_stream().cast(),
            arguments: arguments.to_vec(),
            scratch: stream.alloc(0)?,
            scratch_bytes: 0,
        };
        peer.scratch_bytes = peer.call(0)?;
        peer.scratch = stream.alloc(peer.scratch_bytes)?;
        Ok(peer)
    }

    /// Queues the peer's work on the stream.
    pub fn run(&self) -> Result<()> {
        self.call(self.scratch.view().address()).map(drop)
    }

    /// Returns the bytes of scratch that the peer wants. With a `scratch` of 0 it does nothing else.
    fn call(&self, scratch: u64) -> Result<usize> {
        let mut call = Call {
            scratch,
            scratch_bytes: self.scratch_bytes,
            stream: self.stream,
            arguments: self.arguments.as_ptr(),
            argument_count: self.arguments.len(),
        };
        // SAFETY: the caller of `bind` vouches for the arguments, and `self.scratch` keeps the stream's device open.
        let failure = unsafe { (self.function)(&raw mut call) };
        if !failure.is_null() {
            // SAFETY: a peer reports a failure as a static C string.
            bail!("the peer `{}` failed: {}", self.name, unsafe { CStr::from_ptr(failure) }.to_string_lossy());
        }
        Ok(call.scratch_bytes)
    }
}
