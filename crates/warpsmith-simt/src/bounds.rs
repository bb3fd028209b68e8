//! The check of an index, and how a fault is reported.

#[cfg(not(target_arch = "nvptx64"))]
use crate::emulator::current;

// The first thread to fail fills in the record that the runtime has placed in the host's memory, and ends the launch.
// The others wait for that. `warpsmith_report` holds the record's address, the kernel's number, and who came first.
// warpsmith-build sends a panic here too, as kind 0.
#[cfg(target_arch = "nvptx64")]
core::arch::global_asm!(
    ".visible .global .align 8 .u64 warpsmith_report[3];",
    ".func warpsmith_fault(.reg .b32 %kind, .reg .b64 %index, .reg .b64 %len) .noreturn",
    "{{",
    "    .reg .b64 %record, %word; .reg .b32 %x, %y, %z; .reg .pred %no;",
    "    atom.global.exch.b64 %word, [warpsmith_report+16], 1; setp.ne.u64 %no, %word, 0;",
    "    $wait: @%no nanosleep.u32 100000; @%no bra $wait;",
    "    ld.global.u64 %record, [warpsmith_report]; setp.eq.u64 %no, %record, 0; @%no trap;",
    "    st.global.v2.u64 [%record], {{%index, %len}};",
    "    mov.u32 %x, %ctaid.x; mov.u32 %y, %ctaid.y; mov.u32 %z, %ctaid.z;",
    "    st.global.v4.u32 [%record+16], {{%x, %y, %z, %kind}};",
    "    mov.u32 %x, %tid.x; mov.u32 %y, %tid.y; mov.u32 %z, %tid.z;",
    "    st.global.v4.u32 [%record+32], {{%x, %y, %z, 0}};",
    "    ld.global.u64 %word, [warpsmith_report+8]; st.global.u64 [%record+48], %word;",
    "    fence.sc.sys; trap; exit;",
    "}}",
);

#[derive(Clone, Copy)]
pub(crate) enum Memory {
    Global = 1,
    Shared = 2,
}

/// Ends the launch unless `index` is below `len`.
#[inline(always)]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub(crate) fn check_index(memory: Memory, index: usize, len: usize) {
    twin! {
        device => if index >= len { fail(memory as u32, index, len) },
        host => current::check_index(if let Memory::Global = memory { "global" } else { "shared" }, index, len),
    }
}

/// Ends the launch, or panics on the host, unless `range` lies inside `len` items.
#[inline(always)]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub(crate) fn check_range(_memory: Memory, range: &core::ops::Range<usize>, len: usize) {
    let is_inside = (range.start <= range.end) & (range.end <= len);
    twin! {
        device => if !is_inside { fail(_memory as u32 + 2, range.end, len) },
        host => assert!(is_inside, "{range:?} is outside 0..{len}"),
    }
}

#[cfg(target_arch = "nvptx64")]
#[inline(always)]
fn fail(kind: u32, index: usize, len: usize) -> ! {
    core::hint::cold_path();
    // SAFETY: the function ends the launch.
    unsafe {
        core::arch::asm!("call warpsmith_fault, ({}, {}, {});", in(reg32) kind, in(reg64) index, in(reg64) len, options(noreturn, nostack))
    }
}

/// While this lives, the emulator cites the line that called a library's function instead of the library's own.
#[must_use]
pub struct Caller {
    #[cfg(not(target_arch = "nvptx64"))]
    _citation: current::Citation,
}

impl Caller {
    /// Stands at the top of a function that has `#[track_caller]`.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn cite() -> Self {
        Self {
            #[cfg(not(target_arch = "nvptx64"))]
            _citation: current::Citation::begin(),
        }
    }
}
