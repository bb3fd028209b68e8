//! What the program does when it is told to end.

use std::io;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Instant;

use tempfile::NamedTempFile;

/// The temporary files that may still exist; `None` until signals are watched.
static DRAFTS: Mutex<Option<Vec<PathBuf>>> = Mutex::new(None);
static IS_PUT_OFF: AtomicBool = AtomicBool::new(false);
static INTERRUPTED: OnceLock<Instant> = OnceLock::new();
static ON_INTERRUPT: Mutex<Option<Box<dyn Fn() + Send>>> = Mutex::new(None);

fn watched() -> io::Result<MutexGuard<'static, Option<Vec<PathBuf>>>> {
    let mut drafts = DRAFTS.lock().unwrap_or_else(PoisonError::into_inner);
    #[cfg(unix)]
    if drafts.is_none() {
        watch()?;
    }
    drafts.get_or_insert_default().retain(|path| path.exists());
    Ok(drafts)
}

/// Makes a file that is removed if a signal ends the program.
pub fn temporary(make: impl FnOnce() -> io::Result<NamedTempFile>) -> io::Result<NamedTempFile> {
    let (mut drafts, draft) = (watched()?, make()?);
    drafts.get_or_insert_default().push(draft.path().into());
    Ok(draft)
}

/// Has the first Ctrl-C only noted, until [`end_if_interrupted`]. A second ends the program at once.
pub fn put_off_interrupt() -> io::Result<()> {
    IS_PUT_OFF.store(true, Relaxed);
    watched().map(drop)
}

/// Lets Ctrl-C end the program at once during `wait`, which nothing else could end.
pub fn interruptible<T>(wait: impl FnOnce() -> T) -> T {
    let was_put_off = IS_PUT_OFF.swap(false, Relaxed);
    let outcome = wait();
    IS_PUT_OFF.store(was_put_off, Relaxed);
    outcome
}

/// Has `action` run when the first Ctrl-C is noted, or at once if it has been. It replaces any earlier action.
pub fn on_interrupt(action: impl Fn() + Send + 'static) {
    let mut slot = ON_INTERRUPT.lock().unwrap_or_else(PoisonError::into_inner);
    if is_interrupted() {
        action();
    }
    *slot = Some(Box::new(action));
}

pub fn is_interrupted() -> bool {
    INTERRUPTED.get().is_some()
}

pub fn end_if_interrupted() {
    #[cfg(unix)]
    if is_interrupted() {
        _ = signal_hook::low_level::emulate_default_handler(signal_hook::consts::SIGINT);
    }
}

pub fn ignore_interrupt() -> io::Result<()> {
    #[cfg(unix)]
    signal_hook::flag::register(signal_hook::consts::SIGINT, std::sync::Arc::new(AtomicBool::new(false)))?;
    Ok(())
}

/// A signal runs no destructors. It still ends the program, so that a calling script stops too.
#[cfg(unix)]
fn watch() -> io::Result<()> {
    use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};

    // What the caller has chosen to ignore, as `nohup` does, stays ignored.
    let is_heeded = |&signal: &i32| {
        // SAFETY: zeros are a valid `sigaction`, and with no new action the call only reads the present one.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            libc::sigaction(signal, std::ptr::null(), &mut action) == 0 && action.sa_sigaction != libc::SIG_IGN
        }
    };
    let mut signals =
        signal_hook::iterator::Signals::new([SIGHUP, SIGINT, SIGTERM, SIGXFSZ].into_iter().filter(is_heeded))?;
    let handle = move || {
        // Once SIGXFSZ is caught, a write past the limit on a file's size fails as on a full disk.
        for signal in signals.forever().filter(|&signal| signal != SIGXFSZ) {
            // `timeout` sends its signal twice at once.
            if signal == SIGINT
                && IS_PUT_OFF.load(Relaxed)
                && INTERRUPTED.get_or_init(Instant::now).elapsed().as_millis() < 200
            {
                // It may have to wait, and a second Ctrl-C must not.
                let act =
                    || ON_INTERRUPT.lock().unwrap_or_else(PoisonError::into_inner).iter().for_each(|action| action());
                _ = std::thread::Builder::new().spawn(act);
                continue;
            }
            // Held to the end, so that no further draft is begun.
            let drafts = DRAFTS.lock().unwrap_or_else(PoisonError::into_inner);
            drafts.iter().flatten().for_each(|path| _ = std::fs::remove_file(path));
            _ = signal_hook::low_level::emulate_default_handler(signal);
        }
    };
    std::thread::Builder::new().spawn(handle).map(drop)
}
