//! `warpsmith zkey`, and `warpsmith groth16 setup`, which makes the first key.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use warpsmith_groth16::{Ceremony, KeyFile, Proof, PublicValues, TestKeys, VerifyingKey};
use warpsmith_r1cs::Circuit;

use super::ceremony::{AddBeacon, Contribute, Files, Options, Step, Work, blame, write};
use super::{Trust, audit, both, of_file, powers, read};
use crate::output::{Kind, Output, starts_near, starts_with};
use crate::{Status, terminal};

const KEY: Kind = Kind { name: "a proving key", recognises: |file| starts_with(file, b"zkey"), is_secret: false };
const VERIFYING_KEY: Kind = Kind {
    name: "a verification key",
    recognises: |file| VerifyingKey::read_with(file, TestKeys::Allow).is_ok(),
    is_secret: false,
};
const CONTRACT: Kind = Kind {
    name: "a verifier that warpsmith wrote",
    recognises: |file| starts_near(file, "Written by warpsmith"),
    is_secret: false,
};

/// Make a circuit's first key, which then needs `zkey contribute`
#[derive(clap::Args)]
pub struct Setup {
    #[command(flatten)]
    sources: Sources,

    /// The .zkey file to write, or - for standard output
    key: PathBuf,

    #[command(flatten)]
    options: Options,
}

#[derive(clap::Args)]
pub struct Sources {
    /// An .r1cs file
    circuit: PathBuf,

    /// A prepared .ptau file
    powers: PathBuf,
}

/// Contribute to a circuit's Groth16 key, check it, and export its verifier
#[derive(clap::Subcommand)]
pub enum Command {
    /// Add a secret, which is then wiped
    Contribute(Contribute),
    /// Add a public value that nobody knew beforehand
    Beacon(AddBeacon),
    /// Check that a key came of a circuit, powers of tau and the contributions that it lists
    #[command(after_help = "Exit status: 0 if the key is valid, 1 if it is not, 2 if it cannot be checked.")]
    Verify {
        #[command(flatten)]
        sources: Sources,

        /// A .zkey file
        key: PathBuf,

        #[command(flatten)]
        flags: audit::Flags,
    },
    /// Write what a verifier needs
    #[command(subcommand)]
    Export(Export),
}

#[derive(clap::Subcommand)]
pub enum Export {
    /// Write the key that `groth16 verify` takes, as JSON
    Verificationkey(Exported),
    /// Write a contract that verifies proofs
    Solidityverifier(Exported),
    /// Print the arguments with which that contract checks a proof
    Soliditycalldata {
        /// The public values as JSON
        public: PathBuf,

        /// The proof as JSON
        proof: PathBuf,
    },
}

#[derive(clap::Args)]
pub struct Exported {
    /// A .zkey file
    key: PathBuf,

    /// The file to write, or - for standard output
    file: PathBuf,

    #[command(flatten)]
    trust: Trust,
}

impl Sources {
    /// The driver starts while the circuit is read.
    fn open(&self, options: &Options) -> Result<(Ceremony, Circuit, warpsmith_groth16::Powers)> {
        let (powers, name) = (powers::open(&self.powers)?, || self.circuit.display().to_string());
        let work = Work::Setup(self.circuit.metadata().with_context(name)?.len());
        let (circuit, ceremony) = both(|| Circuit::open(&self.circuit), || options.ceremony(work));
        let circuit = circuit.with_context(name)?;
        Ok((ceremony?, circuit, powers))
    }
}

fn open(path: &Path) -> Result<KeyFile> {
    KeyFile::open(path).map_err(|error| of_file(path, error))
}

pub fn setup(Setup { sources, key, options }: &Setup) -> Result<Status> {
    write(key, KEY, &[&sources.circuit, &sources.powers], |out| {
        let (ceremony, circuit, powers) = sources.open(options)?;
        let hash = ceremony.setup(&circuit, &powers, out).map_err(blame(&sources.powers))?;
        Ok(format!(
            "circuit hash {hash}\nThis key needs a contribution: anyone can forge its proofs until `warpsmith zkey contribute` has run.\n"
        ))
    })
}

pub fn run(command: &Command) -> Result<Status> {
    match command {
        Command::Contribute(arguments) => contribute(&arguments.step()?),
        Command::Beacon(arguments) => contribute(&arguments.step()?),
        Command::Verify { sources, key: path, flags } => {
            let (key, (ceremony, circuit, powers)) = (open(path)?, sources.open(&flags.options)?);
            let audit = ceremony.verify_key(&circuit, &powers, &key, flags.trust.test_keys());
            drop(ceremony);
            flags.print(path, &audit.map_err(blame(&sources.powers))?)
        }
        Command::Export(Export::Verificationkey(arguments)) => export(arguments, VERIFYING_KEY, VerifyingKey::to_json),
        Command::Export(Export::Solidityverifier(arguments)) => export(arguments, CONTRACT, VerifyingKey::to_solidity),
        Command::Export(Export::Soliditycalldata { public, proof }) => {
            let public = read(public, PublicValues::read)?;
            writeln!(terminal::Output::default(), "{}", read(proof, Proof::read)?.to_call_data(&public)?)?;
            Ok(Status::Success)
        }
    }
}

fn contribute(Step { files: Files { old, new }, contributor, options }: &Step) -> Result<Status> {
    write(new, KEY, &[old], |out| {
        let key = open(old)?;
        let hash = options.ceremony(Work::KeyContribution(key.wires()))?.contribute_to_key(&key, contributor, out);
        Ok(format!("contribution hash {}\n", hash.map_err(blame(old))?))
    })
}

fn export(Exported { key, file, trust }: &Exported, kind: Kind, text: fn(&VerifyingKey) -> String) -> Result<Status> {
    let mut output = Output::new(file, kind, [&**key])?;
    let verifying = open(key)?.verifying_key(trust.test_keys()).map_err(|error| of_file(key, error))?;
    output.write_all(text(&verifying).as_bytes())?;
    output.commit().map(|()| Status::Success)
}
