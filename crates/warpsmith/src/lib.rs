//! The command line: flags in, an engine called, a report out.
//!
//! This library serves the program and its Python package, and may change in any release.

#![doc(hidden)]
#![cfg_attr(
    not(all(feature = "extract", feature = "paths", feature = "circom", feature = "equihash")),
    allow(dead_code, unused_variables, reason = "some of what the engines share is for those that are left out")
)]

mod devices;
#[cfg(feature = "equihash")]
mod equihash;
#[cfg(feature = "extract")]
mod extract;
mod files;
mod gpu;
#[cfg(feature = "circom")]
mod groth16;
mod manual;
mod output;
#[cfg(feature = "paths")]
mod paths;
mod progress;
#[cfg(feature = "circom")]
mod r1cs;
mod signals;
mod terminal;

use std::ffi::OsString;

use clap::Parser;

#[cfg(feature = "equihash")]
pub use self::equihash::{counting_from, is_solving_worth_a_gpu};
#[cfg(feature = "extract")]
pub use self::extract::read_file;
#[cfg(feature = "circom")]
pub use self::groth16::{Work, audit_json, is_proving_worth_a_gpu};
#[cfg(feature = "paths")]
pub use self::paths::is_search_worth_a_gpu;
#[cfg(feature = "circom")]
pub use self::r1cs::{Explainer, Violation, outputs};

/// GPU computing in Rust, from the kernel to the command line
#[derive(Parser)]
#[command(version)]
enum Command {
    #[cfg(feature = "extract")]
    Extract(Box<extract::Arguments>),
    #[cfg(feature = "paths")]
    Paths(paths::Arguments),
    #[cfg(feature = "circom")]
    #[command(subcommand)]
    R1cs(r1cs::Command),
    #[cfg(feature = "circom")]
    #[command(subcommand)]
    Groth16(groth16::Command),
    #[cfg(feature = "circom")]
    #[command(subcommand)]
    Zkey(groth16::zkey::Command),
    #[cfg(feature = "circom")]
    #[command(subcommand)]
    Powersoftau(groth16::powers::Command),
    #[cfg(feature = "equihash")]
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
        #[cfg(feature = "extract")]
        Command::Extract(arguments) => extract::run(*arguments, extract::Invocation { launcher, words }),
        #[cfg(feature = "paths")]
        Command::Paths(arguments) => paths::run(&arguments),
        #[cfg(feature = "circom")]
        Command::R1cs(command) => r1cs::run(&command),
        #[cfg(feature = "circom")]
        Command::Groth16(command) => groth16::run(&command),
        #[cfg(feature = "circom")]
        Command::Zkey(command) => groth16::zkey::run(&command),
        #[cfg(feature = "circom")]
        Command::Powersoftau(command) => groth16::powers::run(&command),
        #[cfg(feature = "equihash")]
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
