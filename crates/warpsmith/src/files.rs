//! Reading inputs within a limit, and writing outputs whole or not at all.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use anyhow::{Result, ensure};
use tempfile::NamedTempFile;

/// The name that stands for standard input.
pub const STANDARD_INPUT: &str = "-";

pub fn read(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let (reader, size): (Box<dyn Read>, u64) = if path == Path::new(STANDARD_INPUT) {
        (Box::new(io::stdin()), 0)
    } else {
        let file = File::open(path)?;
        let size = file.metadata()?.len();
        (Box::new(file), size)
    };
    let mut bytes = Vec::new();
    if size <= limit {
        bytes.try_reserve_exact(size as usize)?;
        reader.take(limit + 1).read_to_end(&mut bytes)?;
    }
    ensure!(size.max(bytes.len() as u64) <= limit, "the file is over the limit of {} MiB", limit >> 20);
    Ok(bytes)
}

/// The drafts that may still exist; `None` before the first.
static DRAFTS: Mutex<Option<Vec<PathBuf>>> = Mutex::new(None);

/// A file in `folder` that vanishes unless it is given its name, with the permissions of any other new file.
pub fn draft(folder: &Path) -> io::Result<NamedTempFile> {
    let mut drafts = DRAFTS.lock().unwrap_or_else(PoisonError::into_inner);
    #[cfg(unix)]
    if drafts.is_none() {
        remove_drafts_on_signal()?;
    }
    let drafts = drafts.get_or_insert_default();
    drafts.retain(|path| path.exists());
    let draft = tempfile::Builder::new().prefix(".warpsmith-").make_in(folder, |path| File::create_new(path))?;
    drafts.push(draft.path().into());
    Ok(draft)
}

/// A signal runs no destructors. It still ends the program, so that a calling script stops too.
#[cfg(unix)]
fn remove_drafts_on_signal() -> io::Result<()> {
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
    let watch = move || {
        // Once SIGXFSZ is caught, a write past the limit on a file's size fails as on a full disk.
        for signal in signals.forever().filter(|&signal| signal != SIGXFSZ) {
            // Held to the end, so that no further draft is begun.
            let drafts = DRAFTS.lock().unwrap_or_else(PoisonError::into_inner);
            drafts.iter().flatten().for_each(|path| _ = std::fs::remove_file(path));
            _ = signal_hook::low_level::emulate_default_handler(signal);
        }
    };
    std::thread::Builder::new().spawn(watch).map(drop)
}
