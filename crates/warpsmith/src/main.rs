//! The command line: flags in, an engine called, a report out.

mod devices;
mod extract;
mod files;
mod gpu;
mod paths;
mod terminal;

use std::io;
use std::process::ExitCode;

use clap::Parser;

/// GPU computing in Rust, from the kernel to the command line
#[derive(Parser)]
#[command(version)]
enum Command {
    Extract(extract::Arguments),
    Paths(paths::Arguments),
    Devices(devices::Arguments),
}

/// How a command ended, in the way of `grep`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Status {
    Success = 0,
    NothingFound = 1,
    Failure = 2,
}

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Extract(arguments) => extract::run(arguments),
        Command::Paths(arguments) => paths::run(&arguments),
        Command::Devices(arguments) => devices::run(&arguments),
    };
    let status = outcome.unwrap_or_else(|error| {
        // A reader such as `head` has seen all that it wants.
        if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
            return Status::Success;
        }
        terminal::complain(&format!("{error:#}"));
        Status::Failure
    });
    ExitCode::from(status as u8)
}
