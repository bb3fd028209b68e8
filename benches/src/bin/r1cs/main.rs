//! Times the check of one more witness, once the circuit is loaded, beside one core of arkworks, and compares verdicts.

mod arkworks;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use ark_bn254::Fr;
use ark_ff::{Field, PrimeField};
use clap::Parser;
use warpsmith_benches::median;
use warpsmith_r1cs::{Checker, Circuit, Element, Verdict, Witness};
use warpsmith_runtime::Device;

use crate::arkworks::Matrices;

/// Of the corrupted witness's values, one in this many is wrong.
const CORRUPTION_STEP: usize = 1000;

/// Times the check of a witness beside one core of arkworks, and prints a table
#[derive(Parser)]
struct Options {
    /// A .r1cs file over bn128
    circuit: PathBuf,
    /// A .wtns file for it
    witness: PathBuf,
    /// How many timed runs the median is taken of
    #[arg(long, default_value_t = 11, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// Use the emulator in place of a GPU, to try this program on a small circuit
    #[arg(long)]
    emulated: bool,
}

fn main() -> Result<()> {
    let options = Options::parse();
    let circuit = Circuit::open(&options.circuit).context("cannot read the circuit")?;
    let cpu = Checker::on_cpu(&circuit)?;
    cpu.check(&Witness::open(&options.witness).context("cannot read the witness")?)?;
    let matrices = Matrices::read(&options.circuit)?;
    let given = arkworks::read_witness(&options.witness)?;

    let device = if options.emulated { Ok(Device::emulated(1)) } else { Device::best() };
    let stream = device.inspect_err(|error| eprintln!("the GPU's rows are left out: {error}")).ok().map(|d| d.stream());
    let gpu = stream.as_ref().map(|stream| Checker::on_device(&circuit, stream)).transpose()?;
    let one_core = rayon::ThreadPoolBuilder::new().num_threads(1).build()?;

    println!("{} constraints, {} terms\n", circuit.header().constraints, circuit.term_count());
    println!("| witness | violated | checker | time | times as fast |\n| --- | --- | --- | --- | --- |");
    for (case, values) in [("corrupted", corrupted(&given)), ("full-width", full_width(given.len())), ("given", given)]
    {
        let (peer_time, expected) = median(options.runs, || Ok(matrices.violated(&values)))?;
        let print = |checker: &str, time: Duration| {
            let (milliseconds, ratio) = (time.as_secs_f64() * 1e3, peer_time.div_duration_f64(time));
            println!("| {case} | {} | {checker} | {milliseconds:.3} ms | {ratio:.1} |", expected.len());
        };
        let row = |checker: &str, check: &dyn Fn() -> warpsmith_r1cs::Result<Verdict>| {
            let (time, verdict) = median(options.runs, || Ok(check()?))?;
            ensure!(verdict.violated().eq(expected.iter().copied()), "{checker} and arkworks differ: {case} witness");
            print(checker, time);
            Ok(())
        };
        let witness = Witness::from(values.iter().map(|value| Element(value.into_bigint().0)).collect::<Vec<_>>());

        print("arkworks, one core", peer_time);
        row("one core", &|| one_core.install(|| cpu.check(&witness)))?;
        row(&format!("{} cores", rayon::current_num_threads()), &|| cpu.check(&witness))?;
        if let Some((stream, gpu)) = stream.as_ref().zip(gpu.as_ref()) {
            let (name, uploaded) = (&stream.device().info().name, stream.upload(witness.values())?);
            row(&format!("{name}, with the upload"), &|| gpu.check(&witness))?;
            row(&format!("{name}, already there"), &|| gpu.check_buffer(uploaded.view()))?;
        }
    }
    Ok(())
}

fn corrupted(witness: &[Fr]) -> Vec<Fr> {
    let mut values = witness.to_vec();
    values.iter_mut().skip(1).step_by(CORRUPTION_STEP).for_each(|value| *value += Fr::ONE);
    values
}

/// 1 and then values that soon fill all their limbs, because a hash's witness is nearly all bits, which are easier.
fn full_width(wires: usize) -> Vec<Fr> {
    std::iter::successors(Some(Fr::ONE), |value| Some(value.square() + Fr::ONE)).take(wires).collect()
}
