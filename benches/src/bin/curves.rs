//! Times MSM and NTT on BN254 beside sppark's, with all inputs on the GPU, and compares the results.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use ark_ec::short_weierstrass::Projective;
use clap::Parser;
use fastrand::Rng;
use libloading::Library;
use rayon::prelude::*;
use warpsmith_benches::median;
use warpsmith_curves::device::{Ntt, Plan, msm, msm_by};
use warpsmith_curves::{Bls12_381, Bn254, Curve, Element, G1, G2, Plain, Point, cpu};
use warpsmith_runtime::{Buffer, Device, Stream};
use warpsmith_tests::keys::Multiples;

/// So many different points are taken in turn. Each still has its own place in memory.
const DISTINCT_POINTS: usize = 16_381;

/// Times MSM and NTT beside sppark, and prints a table
#[derive(Parser)]
struct Options {
    /// The library that `cargo xtask sppark` builds
    sppark: PathBuf,
    /// The base 2 logarithms of the lengths
    #[arg(long, value_delimiter = ',', default_value = "20,21,22,23,24")]
    bits: Vec<u32>,
    /// How many timed runs the median is taken of
    #[arg(long, default_value_t = 7, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// Also time the plans next to the one that the MSM chooses
    #[arg(long)]
    tune: bool,
}

struct Bench {
    options: Options,
    stream: Stream,
    /// Never unloaded, since it has threads of its own.
    sppark: ManuallyDrop<Library>,
    results_differ: Cell<bool>,
}

#[derive(Clone, Copy, Debug)]
enum Scalars {
    FullWidth,
    /// One in a hundred has full width.
    MostlyBits,
}

fn main() -> Result<()> {
    let (options, device) = (Options::parse(), Device::best()?);
    // SAFETY: loading the peer only sets up the CUDA runtime that it contains, and its tables.
    let sppark = unsafe { Library::new(std::path::absolute(&options.sppark)?)? };
    println!(
        "{}\n\n| work | length | warpsmith | sppark | times as fast |\n| --- | --- | --- | --- | --- |",
        device.info().name
    );
    let bench =
        Bench { options, stream: device.stream(), sppark: ManuallyDrop::new(sppark), results_differ: false.into() };
    let (bits, first) = (&bench.options.bits, bench.options.bits[0]);
    bits.iter().try_for_each(|&bits| bench.ntt(bits))?;
    bits.iter().try_for_each(|&bits| bench.msm(bits, Scalars::FullWidth, DISTINCT_POINTS))?;
    bench.msm_alone::<G2<Bn254>>("G2", first)?;
    bench.msm_alone::<G1<Bls12_381>>("G1", first)?;
    bench.msm_alone::<G2<Bls12_381>>("G2", first)?;
    bench.msm(first, Scalars::MostlyBits, DISTINCT_POINTS)?;
    bench.msm(first, Scalars::FullWidth, 1)?;
    ensure!(!bench.results_differ.get(), "some results differ");
    Ok(())
}

impl Bench {
    /// The other rows are still timed after a wrong result.
    fn compare(&self, are_equal: bool) {
        if !are_equal {
            println!("THE NEXT RESULT DIFFERS");
            self.results_differ.set(true);
        }
    }

    fn ntt(&self, bits: u32) -> Result<()> {
        // SAFETY: this is the function's type in curves.cu.
        let peer = unsafe { self.sppark.get::<unsafe extern "C" fn(u64, u32, bool) -> i32>("sppark_ntt")? };
        let (items, ntt) = (scalars::<Bn254>(bits, Scalars::FullWidth), Ntt::new(&self.stream, 1 << bits)?);
        let (mut ours, mut theirs) = (self.stream.upload(&items)?, self.stream.upload(&items)?);
        let (time, ()) = median(self.options.runs, || {
            ntt.forward(ours.view_mut())?;
            Ok(self.stream.synchronize()?)
        })?;
        for (work, is_natural) in [("NTT", true), ("NTT, sppark's left in bit-reversed order", false)] {
            // SAFETY: the buffer has 2^bits scalars, and nothing else is queued on it.
            let run = || succeeded(unsafe { peer(theirs.view_mut().address(), bits, is_natural) });
            let (peer_time, ()) = median(self.options.runs, run)?;
            self.compare(!is_natural || ours.to_vec()? == theirs.to_vec()?);
            row(work, bits, time, Some(peer_time));
        }
        Ok(())
    }

    fn msm(&self, bits: u32, kind: Scalars, distinct: usize) -> Result<()> {
        type Msm = unsafe extern "C" fn(u64, u64, usize, *mut G1<Bn254>) -> i32;
        // SAFETY: this is the function's type in curves.cu.
        let peer = unsafe { self.sppark.get::<Msm>("sppark_msm")? };
        let points = self.stream.upload(&points::<G1<Bn254>>(bits, distinct))?;
        let scalars = self.stream.upload(&scalars(bits, kind))?;
        let (time, sum) = median(self.options.runs, || Ok(msm(&self.stream, points.view(), scalars.view())?))?;
        let (peer_time, peer_sum) = median(self.options.runs, || {
            let mut sum = G1::infinity();
            // SAFETY: both buffers have this length, and nothing is queued on them.
            succeeded(unsafe { peer(points.view().address(), scalars.view().address(), points.len(), &raw mut sum) })?;
            Ok(sum)
        })?;
        self.compare(sum == peer_sum);
        match (kind, distinct) {
            (Scalars::MostlyBits, _) => row("MSM, 99% of scalars 0 or 1", bits, time, Some(peer_time)),
            (_, 1) => row("MSM, all points equal", bits, time, Some(peer_time)),
            _ => {
                row("MSM", bits, time, Some(peer_time));
                self.tune(&points, &scalars, sum)?;
            }
        }
        Ok(())
    }

    /// Checked against the CPU back end.
    fn msm_alone<P: Point>(&self, group: &str, bits: u32) -> Result<()> {
        let (points, scalars) = (points::<P>(bits, DISTINCT_POINTS), scalars(bits, Scalars::FullWidth));
        let expected = cpu::msm(&points, &scalars)?;
        let (points, scalars) = (self.stream.upload(&points)?, self.stream.upload(&scalars)?);
        let (time, sum) = median(self.options.runs, || Ok(msm(&self.stream, points.view(), scalars.view())?))?;
        self.compare(sum == expected);
        row(&format!("MSM in {group} of {}", P::Curve::NAME), bits, time, None);
        self.tune(&points, &scalars, sum)
    }

    fn tune<P: Point>(&self, points: &Buffer<P>, scalars: &Buffer<Plain<P::Curve>>, expected: P) -> Result<()> {
        if !self.options.tune {
            return Ok(());
        }
        let chosen = Plan::new::<P>(points.len(), self.stream.device().info().multiprocessors);
        let windows =
            (chosen.window_bits - 2..=chosen.window_bits + 3).map(|window_bits| Plan { window_bits, ..chosen });
        let runs = [chosen.run_len / 2, chosen.run_len * 2].map(|run_len| Plan { run_len, ..chosen });
        let teams = [chosen.line_team / 2, chosen.line_team * 2].map(|line_team| Plan { line_team, ..chosen });
        for plan in windows.chain(runs).chain(teams) {
            let (time, sum) = median(1, || Ok(msm_by(plan, &self.stream, points.view(), scalars.view())?))?;
            self.compare(sum == expected);
            eprintln!("  {plan:?}: {time:.2?}");
        }
        Ok(())
    }
}

fn succeeded(code: i32) -> Result<()> {
    ensure!(code == 0, "sppark failed with error {code}");
    Ok(())
}

fn row(work: &str, bits: u32, time: Duration, peer_time: Option<Duration>) {
    let peer = peer_time.map_or(" | ".into(), |peer| format!("{peer:.2?} | {:.2}", peer.div_duration_f64(time)));
    println!("| {work} | 2^{bits} | {time:.2?} | {peer} |");
}

fn scalars<C: Curve>(bits: u32, kind: Scalars) -> Vec<Plain<C>> {
    let scalar = |index: usize| {
        let mut rng = Rng::with_seed(Rng::with_seed(index as u64).u64(..));
        match kind {
            Scalars::MostlyBits if rng.u8(..100) > 0 => rng.u64(..2).into(),
            _ => std::iter::repeat_with(|| Element([0, 0, 0, 1].map(|shift| rng.u64(..) >> shift)))
                .find_map(Plain::new)
                .expect("the draws do not end"),
        }
    };
    (0..1 << bits).into_par_iter().map(scalar).collect()
}

fn points<P: Point>(bits: u32, distinct: usize) -> Vec<P> {
    let mut rng = Rng::with_seed(0);
    let factors: Vec<_> = (0..distinct).map(|_| rng.u128(..).into()).collect();
    let points: Vec<P> =
        bytemuck::pod_collect_to_vec(&Multiples::<Projective<P::Group>>::new(distinct).bytes(&factors));
    (0..1 << bits).into_par_iter().map(|index: usize| points[index % distinct]).collect()
}
