//! `warpsmith equihash`.

mod input;
mod nonces;
mod solve;
mod verify;

use anyhow::Result;

pub use self::nonces::counting_from;
pub use self::solve::is_solving_worth_a_gpu;
use crate::Status;

/// Solve and verify Equihash, the proof of work of Zcash
#[derive(clap::Subcommand)]
pub enum Command {
    Solve(solve::Arguments),
    Verify(verify::Arguments),
}

pub fn run(command: &Command) -> Result<Status> {
    match command {
        Command::Solve(arguments) => solve::run(arguments),
        Command::Verify(arguments) => verify::run(arguments),
    }
}
