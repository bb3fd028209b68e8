//! Times proofs of your own circuit with its key on the GPU. The prover verifies each.

use std::path::PathBuf;

use anyhow::Result;
use clap::Parser;
use warpsmith_benches::timed_runs;
use warpsmith_groth16::{Prover, ProvingKey};
use warpsmith_r1cs::Witness;
use warpsmith_runtime::Device;

/// Times Groth16 proofs with the key on the GPU
#[derive(Parser)]
struct Options {
    key: PathBuf,
    witness: PathBuf,
}

fn main() -> Result<()> {
    let (options, device) = (Options::parse(), Device::best()?);
    let (prover, witness) =
        (Prover::on_device(&ProvingKey::open(options.key)?, &device)?, Witness::open(options.witness)?);
    let (time, _) = timed_runs(15, || Ok(prover.prove(&witness)?))?;
    println!("{}, {} wires: {time:.2?}", device.info().name, witness.values().len());
    Ok(())
}
