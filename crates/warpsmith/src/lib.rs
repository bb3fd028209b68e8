//! The command line: flags in, an engine called, a report out.
//!
//! This library serves the program and its Python package, and may change in any release.

#![doc(hidden)]

mod devices;
mod equihash;
mod extract;
mod files;
mod gpu;
mod groth16;
mod manual;
mod output;
mod paths;
mod r1cs;
mod signals;
mod terminal;

use std::ffi::OsString;

use clap::Parser;

pub use self::equihash::{counting_from, is_solving_worth_a_gpu};
pub use self::extract::read_file;
pub use self::groth16::is_proving_worth_a_gpu;
pub use self::paths::is_search_worth_a_gpu;
pub use self::r1cs::{Explainer, Violation};

/// GPU computing in Rust, from the kernel to the command line
#[derive(Parser)]
#[command(version)]
enum Command {
    Extract(Box<extract::Arguments>),
    Paths(paths::Arguments),
    #[command(subcommand)]
    R1cs(r1cs::Command),
    #[command(subcommand)]
    Groth16(groth16::Command),
    #[command(subcommand)]
    Equihash(equihash::Command),
    Devices(devices::Arguments),
    Completions(manual::Completions),
    Man(manual::Pages),
}

/// How a command ended, in the way of `grep`. A later one outweighs an earlier.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Status {
    Success = 0,
    /// The answer is no: nothing was found, or a constraint or a rule does not hold.
    Negative = 1,
    Failure = 2,
}

/// Runs the command, whose name is the first of `words`, and gives its exit status. `launcher` is what starts the command
/// again, if that is not the running executable.
pub fn run(words: Vec<OsString>, launcher: Option<Vec<OsString>>) -> u8 {
    let outcome = match Command::parse_from(&words) {
        Command::Extract(arguments) => extract::run(*arguments, extract::Invocation { launcher, words }),
        Command::Paths(arguments) => paths::run(&arguments),
        Command::R1cs(command) => r1cs::run(&command),
        Command::Groth16(command) => groth16::run(&command),
        Command::Equihash(command) => equihash::run(&command),
        Command::Devices(arguments) => devices::run(&arguments),
        Command::Completions(arguments) => manual::print_completions(&arguments),
        Command::Man(arguments) => manual::write_pages(&arguments),
    };
    let status = outcome.unwrap_or_else(|error| {
        terminal::complain(&format!("{error:#}"));
        Status::Failure
    });
    status as u8
}
