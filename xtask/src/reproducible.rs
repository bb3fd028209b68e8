//! Makes the PTX the same text on every machine.
//!
//! Cargo salts each crate's symbols with a hash of where it and its dependencies lie, `core` included. The symbols'
//! order decides how registers are numbered. So this program stands between cargo and rustc, and salts each crate with
//! its name and version alone.

use std::ffi::OsString;
use std::process::{Command, ExitCode};
use std::{env, io};

/// Set while this program is cargo's `RUSTC_WRAPPER`.
const MARK: &str = "WARPSMITH_XTASK_WRAPS_RUSTC";

/// Has every cargo that is started from now on call rustc through this program.
///
/// # Safety
/// No other thread may be running.
pub unsafe fn wrap_rustc() -> io::Result<()> {
    let program = env::current_exe()?;
    // SAFETY: with no other thread, nothing reads the environment meanwhile.
    unsafe {
        env::set_var("RUSTC_WRAPPER", program);
        env::set_var(MARK, "1");
    }
    Ok(())
}

/// Runs rustc, if cargo has started this program in its place.
pub fn run_rustc_if_asked() -> Option<io::Result<ExitCode>> {
    env::var_os(MARK)?;
    let mut arguments = env::args_os().skip(1);
    let mut rustc = Command::new(arguments.next()?);
    let package = ["CARGO_PKG_NAME", "CARGO_PKG_VERSION"].map(|name| env::var(name).unwrap_or_default()).join("-");
    let status = rustc.args(resalted(arguments.collect(), &package)).status();
    Some(status.map(|status| if status.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE }))
}

/// Build scripts and macros, which are compiled with no `--target`, do not reach the PTX and keep their salt.
fn resalted(mut arguments: Vec<OsString>, package: &str) -> Vec<OsString> {
    if arguments.iter().any(|argument| argument == "--target") {
        let salts = arguments.iter_mut().filter(|argument| argument.as_encoded_bytes().starts_with(b"metadata="));
        salts.for_each(|salt| *salt = format!("metadata={package}").into());
    }
    arguments
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_code_for_the_device_gets_a_new_salt() {
        let resalted = |line: &str| super::resalted(line.split(' ').map(Into::into).collect(), "core-0.0.0");
        assert_eq!(resalted("-C metadata=393c --target nvptx"), ["-C", "metadata=core-0.0.0", "--target", "nvptx"]);
        assert_eq!(resalted("-C metadata=393c"), ["-C", "metadata=393c"]);
    }
}
