//! Compiles a crate's kernels to PTX with rustc's own NVPTX back end.
//!
//! The `main` of the crate's `build.rs` needs one line:
//!
//! ```no_run
//! warpsmith_build::kernels();
//! ```
//!
//! Or check the PTX of a `no_std` crate of kernels in, so that those who use the crate need no particular compiler:
//!
//! ```no_run
//! let ptx = warpsmith_build::compile("kernels".as_ref(), "target/ptx".as_ref())?;
//! std::fs::write("kernels/kernels.ptx", ptx)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod chips;
mod compile;
mod faults;
mod finish;
mod link;
mod one_crate;
mod remainder;
mod script;

use std::io;
use std::path::PathBuf;

use compile::OLDEST_MINOR;
pub use compile::compile;
pub use script::kernels;

/// Why a kernel crate did not become PTX.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The compiler is too old.
    #[error("kernels need Rust 1.{OLDEST_MINOR} or later, but this is {found}; run `rustup update stable`")]
    WrongCompiler {
        /// What `rustc --version` printed.
        found: String,
    },

    /// `core` is built from source for the GPU, and the source is not installed.
    #[error("kernels need the standard library's source; run `rustup component add rust-src`")]
    MissingRustSource,

    /// The kernel crate does not compile.
    #[error("the kernels do not compile:\n{log}")]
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

    /// The kernels call a function, or use a static, that is defined nowhere.
    #[error("the kernels need `{name}`, which does not exist on the GPU")]
    MissingSymbol {
        /// The symbol.
        name: String,
    },
}
