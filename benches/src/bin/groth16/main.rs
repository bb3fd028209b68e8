//! Makes a circuit and its key, and times its proofs beside `ark-groth16`. Each proof is verified.

mod arkworks;

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::Parser;
use fastrand::Rng;
use warpsmith_benches::timed_runs;
use warpsmith_groth16::{Proof, Prover, ProvingKey, PublicValues, VerifyingKey};
use warpsmith_r1cs::Witness;
use warpsmith_reference::r1cs::System;
use warpsmith_runtime::Device;
use warpsmith_tests::circuits::{self, Case, Container};
use warpsmith_tests::keys::Keys;

const PUBLIC: usize = 2;

/// Times Groth16 proofs on BN254 beside ark-groth16, and prints a table
#[derive(Parser)]
struct Options {
    /// Where the circuit's files are written, and left
    folder: PathBuf,
    #[arg(long, default_value_t = 1_000_000)]
    constraints: u32,
    /// Also time `groth16 prove` of this program
    #[arg(long)]
    command: Option<PathBuf>,
    /// How many timed runs the median is taken of on the CPU; the GPU gets five times as many
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
}

fn main() -> Result<()> {
    let Options { folder, constraints, command, runs } = Options::parse();
    let (case, path) = (chain(constraints), |name: &str| folder.join(name));
    let keys = Keys::new(&mut Rng::with_seed(1), &case.system, PUBLIC);
    fs::create_dir_all(&folder)?;
    fs::write(path("circuit.zkey"), keys.proving.bytes())?;
    fs::write(path("verification_key.json"), &keys.verifying)?;
    fs::write(path("witness.wtns"), Container::wtns(&case.system.prime, &case.witness).bytes())?;
    let (key, witness) = (ProvingKey::open(path("circuit.zkey"))?, Witness::open(path("witness.wtns"))?);
    let verifying_key = VerifyingKey::read(keys.verifying.as_bytes())?;

    let mut rows = Vec::<(String, Duration)>::new();
    let mut row = |name: String, runs, prove: &dyn Fn() -> Result<(Proof, PublicValues)>| {
        let (time, proofs) = timed_runs(runs, prove)?;
        for (proof, public) in proofs {
            ensure!(verifying_key.verify(&public, &proof)?.is_valid(), "a proof is invalid: {name}");
        }
        eprintln!("{name}: {time:.2?}");
        rows.push((name, time));
        Ok(())
    };
    match Device::best() {
        Ok(device) => {
            let prover = Prover::on_device(&key, &device)?;
            row(format!("{}, key resident", device.info().name), 5 * runs, &|| Ok(prover.prove(&witness)?))?;
        }
        Err(error) => eprintln!("the GPU's row is left out: {error}"),
    }
    if let Some(command) = command {
        row("the whole command".into(), runs, &|| {
            let files = ["circuit.zkey", "witness.wtns", "proof.json", "public.json"].map(path);
            ensure!(
                Command::new(&command).args(["groth16", "prove"]).args(&files).status()?.success(),
                "the command failed"
            );
            Ok((Proof::read(File::open(&files[2])?)?, PublicValues::read(File::open(&files[3])?)?))
        })?;
    }
    let (cores, prover) = (rayon::current_num_threads(), Prover::on_cpu(&key));
    row(format!("{cores} cores, key in memory"), runs, &|| Ok(prover.prove(&witness)?))?;
    let peer_time = arkworks::time(&case, runs)?;
    rows.push((format!("ark-groth16, {cores} cores, key in memory"), peer_time));

    println!("{constraints} constraints\n\n| prover | time | times as fast |\n| --- | --- | --- |");
    rows.iter().for_each(|(name, time)| println!("| {name} | {time:.2?} | {:.1} |", peer_time.div_duration_f64(*time)));
    Ok(())
}

/// Each wire is (x + y) · (y + 7) of the two before it. So all have full width and stand in both A and B, which is the
/// costliest case.
fn chain(constraints: u32) -> Case {
    let (prime, mut rng) = (circuits::prime("bn128"), Rng::with_seed(0));
    let mut witness = vec![1u8.into(), circuits::uniform(&mut rng, &prime), circuits::uniform(&mut rng, &prime)];
    for x in 1..=constraints as usize {
        witness.push((&witness[x] + &witness[x + 1]) * (&witness[x + 1] + 7u8) % &prime);
    }
    let one = |wire: u32| (wire, 1u8.into());
    let constraint = |x| [vec![one(x), one(x + 1)], vec![(0, 7u8.into()), one(x + 1)], vec![one(x + 2)]];
    Case {
        system: System { prime, wires: constraints + 3, constraints: (1..=constraints).map(constraint).collect() },
        witness,
    }
}
