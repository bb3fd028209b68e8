//! `warpsmith powersoftau`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use warpsmith_groth16::{Ceremony, CurveName, Powers};

use super::ceremony::{AddBeacon, Contribute, Files, Options, Step, Work, blame, showing_progress, write};
use super::{audit, of_file};
use crate::Status;
use crate::output::{Kind, starts_with};

const POWERS: Kind =
    Kind { name: "a file of powers of tau", recognises: |file| starts_with(file, b"ptau"), is_secret: false };

/// Make and check powers of tau, the first phase of a Groth16 setup, which serves all circuits
#[derive(clap::Subcommand)]
pub enum Command {
    /// Start a ceremony
    New {
        /// bn128 or bls12381
        curve: CurveName,

        /// It will serve circuits of nearly 2 to this power constraints
        power: u32,

        /// The .ptau file to write, or - for standard output
        file: PathBuf,

        /// Name each part of the work as it starts
        #[arg(short, long)]
        verbose: bool,
    },
    /// Add a secret, which is then wiped
    Contribute(Contribute),
    /// Add a public value that nobody knew beforehand
    Beacon(AddBeacon),
    /// Add what a later step needs
    #[command(subcommand)]
    Prepare(Prepare),
    /// Check the contributions and the points
    #[command(after_help = "Exit status: 0 if the file is valid, 1 if it is not, 2 if it cannot be checked.")]
    Verify {
        /// A .ptau file
        file: PathBuf,

        #[command(flatten)]
        flags: audit::Flags,
    },
}

#[derive(clap::Subcommand)]
pub enum Prepare {
    /// Add the transforms that `groth16 setup` needs
    Phase2 {
        #[command(flatten)]
        files: Files,

        #[command(flatten)]
        options: Options,
    },
}

pub fn open(path: &Path) -> Result<Powers> {
    Powers::open(path).map_err(|error| of_file(path, error))
}

pub fn run(command: &Command) -> Result<Status> {
    match command {
        Command::New { curve, power, file, verbose } => write(file, POWERS, &[], |out| {
            Ok(format!(
                "first challenge {}\n",
                showing_progress(Ceremony::on_cpu(), *verbose).new_powers(*curve, *power, out)?
            ))
        }),
        Command::Contribute(arguments) => contribute(&arguments.step()?),
        Command::Beacon(arguments) => contribute(&arguments.step()?),
        Command::Prepare(Prepare::Phase2 { files: Files { old, new }, options }) => write(new, POWERS, &[old], |out| {
            let powers = open(old)?;
            options.ceremony(Work::Preparation(powers.power()))?.prepare_powers(&powers, out).map_err(blame(old))?;
            Ok(String::new())
        }),
        Command::Verify { file, flags } => {
            let powers = open(file)?;
            let audit = flags
                .options
                .ceremony(Work::PowersCheck(powers.power()))?
                .verify_powers(&powers, flags.trust.test_keys());
            flags.print(file, &audit.map_err(blame(file))?)
        }
    }
}

fn contribute(Step { files: Files { old, new }, contributor, options }: &Step) -> Result<Status> {
    write(new, POWERS, &[old], |out| {
        let powers = open(old)?;
        let hash =
            options.ceremony(Work::PowersContribution(powers.power()))?.contribute_to_powers(&powers, contributor, out);
        Ok(format!("contribution hash {}\n", hash.map_err(blame(old))?))
    })
}
