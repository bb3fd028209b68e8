//! Launches that overlap: from Hopper on, a kernel may start while the one before it in its stream is still running.
//!
//! A kernel that calls [`wait_for_earlier`] is launched in this way, with nothing to do on the host. That hides the few
//! microseconds between two short kernels. On older chips, neither function does anything.

/// Waits until the launches before this one have ended. Every thread calls it before it touches main memory.
#[inline(always)]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub fn wait_for_earlier() {
    twin! {
        device => if crate::chip::is_from_hopper() {
            // SAFETY: it only waits.
            unsafe { core::arch::asm!("griddepcontrol.wait;", options(nostack)) }
        },
        host => crate::emulator::current::wait_for_earlier(),
    }
}

/// Lets the next launch start once every block has called this or ended. That launch still waits for this one's results.
#[inline(always)]
pub fn let_later_start() {
    #[cfg(target_arch = "nvptx64")]
    if crate::chip::is_from_hopper() {
        // SAFETY: it changes no value.
        unsafe { core::arch::asm!("griddepcontrol.launch_dependents;", options(nomem, nostack)) }
    }
}
