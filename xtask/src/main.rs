//! The workspace's chores: `cargo xtask --help`.

mod bench;
mod bundle;
mod package;
mod ptx;
mod reproducible;
mod score;

use std::path::Path;
use std::process::ExitCode;

use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Chore {
    /// Compile each crate of kernels to the PTX that is checked in beside it
    Ptx {
        /// Write nothing; fail if the PTX is stale, ptxas refuses it, or a kernel uses local memory
        #[arg(long)]
        check: bool,
        /// Only those with these names, such as `sort` or `softmax`
        families: Vec<String>,
    },
    /// Time the kernels beside their CUDA C++ peers on this machine's GPU, and write the table and plot to docs/contributing/benchmarks/
    Bench {
        /// Only build the library of CUDA C++ peers, which needs no GPU
        #[arg(long)]
        peers_only: bool,
        /// Options for the benchmark, such as `--case sort`; with any, docs/ is left alone
        #[arg(last = true)]
        options: Vec<String>,
    },
    /// Gather the command line, examples, tests and benchmarks in bundle/, for a machine with a GPU and no Rust
    Bundle,
    /// Package the crates, depend on each library alone, and install the program from the packages and from git
    Package {
        /// Only make the packages, look into them, and install from them
        #[arg(long)]
        quick: bool,
    },
    /// Run `warpsmith extract` on a folder of puzzles or of ordinary files, and compare with the last run on it
    Score(score::Arguments),
    /// Build the peer of the benchmark of MSM and NTT, which needs no GPU
    Sppark,
    /// Time each block size on the GPU at hand, and print its entries for the launcher's table
    Tune,
}

fn main() -> anyhow::Result<ExitCode> {
    if let Some(status) = reproducible::run_rustc_if_asked() {
        return Ok(status?);
    }
    let chore = Chore::parse();
    if matches!(chore, Chore::Ptx { .. }) {
        // SAFETY: no thread has been started.
        unsafe { reproducible::wrap_rustc()? };
    }
    run(chore).map(|()| ExitCode::SUCCESS)
}

fn run(chore: Chore) -> anyhow::Result<()> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("");
    match chore {
        Chore::Ptx { check: false, families } => ptx::write(&root, &families),
        Chore::Ptx { check: true, families } => ptx::check(&root, &families),
        Chore::Bench { peers_only: true, .. } => {
            bench::build_peers(&root).map(|path| println!("wrote {}", path.display()))
        }
        Chore::Bench { peers_only: false, options } => bench::run(&root, &options),
        Chore::Bundle => bundle::gather(&root),
        Chore::Package { quick } => package::check(&root, quick),
        Chore::Score(arguments) => score::run(&root, arguments),
        Chore::Sppark => bench::build_sppark(&root).map(|path| println!("wrote {}", path.display())),
        Chore::Tune => bench::tune(&root),
    }
}
