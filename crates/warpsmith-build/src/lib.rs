//! Compiles a kernel crate to PTX with rustc's own NVPTX back end.
//!
//! The `main` of the crate's `build.rs` needs one line:
//!
//! ```no_run
//! warpsmith_build::kernels();
//! ```
//!
//! Or check the PTX in, so that those who use the crate need no particular compiler:
//!
//! ```no_run
//! let ptx = warpsmith_build::compile("kernels".as_ref(), "target/ptx".as_ref())?;
//! std::fs::write("kernels/kernels.ptx", ptx)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod compile;
mod finish;
mod script;

use std::io;
use std::path::PathBuf;

pub use compile::compile;
pub use script::kernels;

/// Why a kernel crate did not become PTX.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The compiler is not the release whose unstable flags the build relies on.
    #[error("kernels need Rust {needed}, but this is {found}; run `rustup override set {needed}`", needed = compile::RUST_RELEASE)]
    WrongCompiler {
        /// What `rustc --version` printed.
        found: String,
    },

    /// `core` is built from source for the GPU, and the source is not installed.
    #[error("kernels need the standard library's source; run `rustup component add rust-src`")]
    MissingRustSource,

    /// The kernel crate does not compile.
    #[error("the kernel crate does not compile:\n{log}")]
    Compile {
        /// The compiler's messages.
        log: String,
    },

    /// A program could not be started, or a file could not be read.
    #[error("{}: {source}", path.display())]
    Io {
        /// The program or file.
        path: PathBuf,
        /// The system's reason.
        source: io::Error,
    },
}
