//! Times a job of each class of kernels with each block size and number of items per thread, on the GPU at hand, and
//! prints that card's entries for the launcher's table.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use warpsmith_equihash::{Params, Solver};
use warpsmith_extract::internals::Sweep;
use warpsmith_kernels_harness::{THREADS, fill_random};
use warpsmith_primitives::{self as primitives, Keep, Op, Order};
use warpsmith_runtime::{Buffer, Device, Launch, Stream, Tuning, Workload};
use warpsmith_tests::carriers::{Look, picture};

const RUNS: usize = 7;

/// Far more than any cache holds.
const ITEMS: usize = 1 << 27;

/// Another entry must take at most this share of the present one's time. Less of a gain is noise.
const CLEAR_GAIN: f64 = 0.98;

/// Does the job once, and returns its time and a digest of its result.
type Job<'a> = Box<dyn FnMut() -> Result<(Duration, u64)> + 'a>;

fn main() -> Result<()> {
    let device = Device::best()?;
    let stream = device.stream();
    let (mut input, mut output) = (stream.alloc(ITEMS)?, stream.alloc(ITEMS)?);
    stream.launch(Launch::resident(ITEMS, THREADS), fill_random(input.view_mut()))?;

    let mut entries = Vec::new();
    for &workload in Workload::ALL {
        let best = tune(&device, workload, job(workload, &stream, &input, &mut output)?)?;
        let Tuning { block_threads, items_per_thread, shared_bytes, .. } = best;
        let (family, shared_kib) = (device.info().family(), shared_bytes >> 10);
        entries.push(format!(
            "(Workload::{workload:?}, {family:?}) => ({block_threads}, {items_per_thread}, {shared_kib}, true),"
        ));
    }
    println!(
        "\nFor {}, put these first in `Tuning::of`, in crates/warpsmith-runtime/src/tuning.rs:\n",
        device.info().name
    );
    entries.iter().for_each(|entry| println!("{entry}"));
    Ok(())
}

/// The block sizes that the class's kernels allow, and the items per thread where those are not compiled in.
fn choices(workload: Workload) -> (&'static [u32], &'static [u32]) {
    match workload {
        Workload::Streaming => (&[128, 256, 512], &[1, 4, 16]),
        Workload::SharedTable => (&[384, 512, 640, 768], &[4, 8, 16]),
        Workload::Reduce => (&[128, 256, 384, 512], &[16, 64]),
        Workload::Histogram => (&[256, 512, 768, 1024], &[16, 64]),
        Workload::Scan => (&[128, 256, 384, 512], &[]),
        Workload::Select => (&[128, 192, 256, 384], &[]),
        Workload::Sort => (&[256, 384, 512], &[]),
        _ => (&[512, 768, 1024], &[]),
    }
}

/// Leaves the device with the best entry, and returns it.
fn tune(device: &Device, workload: Workload, mut job: Job) -> Result<Tuning> {
    let (present, (_, expected)) = (device.tuning(workload), job()?);
    let mut time = |tuning| {
        device.try_tuning(workload, tuning);
        let mut times = Vec::new();
        for _ in 0..RUNS {
            let (time, digest) = job()?;
            ensure!(digest == expected, "the result changed");
            times.push(time);
        }
        times.sort();
        Ok(times[RUNS / 2])
    };

    let present_time = time(present)?;
    println!("{workload}: {} × {} takes {present_time:.1?}", present.block_threads, present.items_per_thread);
    let (mut best, (threads, items)) = ((present_time.mul_f64(CLEAR_GAIN), present), choices(workload));
    for &block_threads in threads {
        for &items_per_thread in if items.is_empty() { std::slice::from_ref(&present.items_per_thread) } else { items }
        {
            let mut tuning = present;
            (tuning.block_threads, tuning.items_per_thread) = (block_threads, items_per_thread);
            match time(tuning) {
                Ok(time) => {
                    println!("  {block_threads:4} × {items_per_thread:2}: {:.2}", time.div_duration_f64(present_time));
                    best = std::cmp::min_by_key(best, (time, tuning), |(time, _)| *time);
                }
                Err(error) => println!("  {block_threads:4} × {items_per_thread:2}: {error}"),
            }
        }
    }
    device.try_tuning(workload, best.1);
    Ok(best.1)
}

fn job<'a>(
    workload: Workload,
    stream: &'a Stream,
    input: &'a Buffer<u32>,
    output: &'a mut Buffer<u32>,
) -> Result<Job<'a>> {
    let output = output.view_mut();
    let sample =
        move || -> Result<u64> { Ok(digest(stream.download(output.read_only().range(ITEMS / 4..ITEMS / 4 + 4096))?)) };
    Ok(match workload {
        Workload::Streaming | Workload::SharedTable => {
            let sweep = Sweep::new(2000, 1500, 3, picture(Look::Photo, 2000, 1500, 3, 1).samples);
            Box::new(move || {
                timed(
                    stream,
                    || Ok(sweep.hits(Some(stream), None)?),
                    |hits| Ok(digest(bytemuck::cast_slice::<_, u8>(&hits))),
                )
            })
        }
        Workload::Reduce => Box::new(move || {
            timed(stream, || Ok(primitives::reduce(stream, input, Op::Sum)?), |sum| Ok(sum.get()?.into()))
        }),
        Workload::Histogram => {
            let counts = output.cast().range(0..256);
            let count = move || Ok(primitives::histogram(stream, input, .., counts)?);
            Box::new(move || timed(stream, count, |()| Ok(digest(stream.download(counts.read_only())?))))
        }
        Workload::Scan => Box::new(move || {
            timed(stream, || Ok(primitives::inclusive_scan(stream, input, Op::Sum, output)?), |()| sample())
        }),
        Workload::Select => {
            let select = move || Ok(primitives::select(stream, input, Keep::within(..1 << 31), output)?);
            Box::new(move || timed(stream, select, |_| sample()))
        }
        Workload::Sort => Box::new(move || {
            stream.copy(input.view(), output)?;
            timed(stream, || Ok(primitives::sort(stream, output, Order::ASCENDING)?), |()| sample())
        }),
        Workload::Bucket => {
            let mut solver = Solver::on_device(Params::ZCASH, stream.device())?;
            Box::new(move || {
                let solve = || {
                    solver
                        .solve_each(&[0; 108], (0..16).map(|nonce| [nonce; 32]))
                        .map(|result| Ok(result?.1.solutions))
                        .collect()
                };
                timed(stream, solve, |solutions: Vec<_>| Ok(digest(solutions)))
            })
        }
        _ => bail!("there is no job for the class {workload}"),
    })
}

fn timed<R>(
    stream: &Stream,
    work: impl FnOnce() -> Result<R>,
    digest: impl FnOnce(R) -> Result<u64>,
) -> Result<(Duration, u64)> {
    stream.synchronize()?;
    let start = Instant::now();
    let result = work()?;
    stream.synchronize()?;
    Ok((start.elapsed(), digest(result)?))
}

fn digest(result: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    result.hash(&mut hasher);
    hasher.finish()
}
