//! What keeps safe code from running a pass in its own way.

/// Every [`Pass`](super::Pass) holds one, since its unchecked stores trust what its block keeps in shared memory.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Permit(());

impl Permit {
    /// # Safety
    /// The pass that holds it is launched only as its own `Instance`, in blocks of eight or more whole warps, with the
    /// shared memory that `shared_bytes` asks for.
    pub unsafe fn new() -> Self {
        Self(())
    }
}

// SAFETY: it has no bytes and no views.
#[cfg(not(target_arch = "nvptx64"))]
unsafe impl warpsmith_simt::Argument for Permit {
    fn spans(&self, _: &mut dyn FnMut(warpsmith_simt::Span)) {}
}
