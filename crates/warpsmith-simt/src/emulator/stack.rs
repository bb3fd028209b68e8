//! The stacks of emulated threads, and what is said when one overflows.

use std::cell::{Cell, RefCell};

use corosensei::stack::{DefaultStack, Stack};

/// A GPU gives a thread at most 512 KiB, and unoptimised code copies its arrays. From 2 MiB on, Linux may back each
/// stack with a huge page.
const BYTES: usize = 1920 << 10;

thread_local! {
    /// Mapping a stack costs more than running most threads, so they are kept from launch to launch.
    static SPARE: RefCell<Vec<DefaultStack>> = const { RefCell::new(Vec::new()) };

    /// The kernel that runs now, and the lowest address of its thread's stack.
    static RUNNING: Cell<(&'static str, usize)> = const { Cell::new(("", 0)) };
}

pub(super) fn take() -> DefaultStack {
    SPARE.with_borrow_mut(Vec::pop).unwrap_or_else(|| {
        #[cfg(unix)]
        overflow::watch();
        DefaultStack::new(BYTES).expect("no memory for a thread's stack")
    })
}

pub(super) fn give_back(stack: DefaultStack) {
    SPARE.with_borrow_mut(|stacks| stacks.push(stack));
}

pub(super) fn limit(stack: &DefaultStack) -> usize {
    stack.limit().get()
}

pub(super) fn running<R>(kernel: &'static str, limit: usize, resume: impl FnOnce() -> R) -> R {
    let outer = RUNNING.replace((kernel, limit));
    let result = resume();
    RUNNING.set(outer);
    result
}

/// Like an overflow of any other Rust thread's stack, this ends the program, since the thread may hold a lock.
#[cfg(unix)]
mod overflow {
    use std::ffi::{c_int, c_void};
    use std::sync::OnceLock;
    use std::{mem, ptr};

    const SIGNALS: [c_int; 2] = [libc::SIGSEGV, libc::SIGBUS];
    const LARGEST_PAGE: usize = 64 << 10;

    static EARLIER: OnceLock<[libc::sigaction; 2]> = OnceLock::new();

    pub fn watch() {
        // SAFETY: zeros are a valid `sigaction`, and the handler has the form that `SA_SIGINFO` asks for.
        EARLIER.get_or_init(|| unsafe {
            let (mut own, mut earlier): (libc::sigaction, [libc::sigaction; 2]) = mem::zeroed();
            (own.sa_sigaction, own.sa_flags) = (handle as *const () as usize, libc::SA_SIGINFO | libc::SA_ONSTACK);
            SIGNALS.iter().zip(&mut earlier).for_each(|(&signal, earlier)| _ = libc::sigaction(signal, &own, earlier));
            earlier
        });
    }

    unsafe extern "C" fn handle(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
        let (kernel, limit) = super::RUNNING.get();
        // SAFETY: the system passes valid details. `write`, `abort` and `sigaction` may be called from a handler, and an
        // earlier handler has the form that its flags say.
        unsafe {
            if limit != 0 && ((*info).si_addr() as usize).wrapping_sub(limit) < LARGEST_PAGE {
                let advice =
                    "` has overflowed its stack. A GPU's thread has at most 512 KiB; put large arrays in a buffer.\n";
                for part in ["a thread of the kernel `", kernel, advice] {
                    libc::write(libc::STDERR_FILENO, part.as_ptr().cast(), part.len());
                }
                libc::abort();
            }
            let Some(earlier) = EARLIER.get().map(|all| &all[usize::from(signal == SIGNALS[1])]) else { return };
            match earlier.sa_sigaction {
                // The fault then happens again, and has its usual effect.
                libc::SIG_DFL | libc::SIG_IGN => _ = libc::sigaction(signal, earlier, ptr::null_mut()),
                handler if earlier.sa_flags & libc::SA_SIGINFO != 0 => {
                    mem::transmute::<usize, extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void)>(handler)(
                        signal, info, context,
                    );
                }
                handler => mem::transmute::<usize, extern "C" fn(c_int)>(handler)(signal),
            }
        }
    }
}
