//! Times the search for keys. Each lock's key is planted by the oracle at the very end, and must be found.

use std::io::Write;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use warpsmith_formats::{Options, Surface, ZipCrypto};
use warpsmith_keys::tools::{openstego, outguess, steghide};
use warpsmith_keys::{Host, Lock, Mask, Progress, Shard, Sieve, Source, search};
use warpsmith_reference::keyed;
use warpsmith_runtime::{Device, Stream};
use warpsmith_tests::payloads::{noise, sentence, zlib};

/// Time the search for keys on the GPU, and on the CPU's threads
#[derive(Parser)]
struct Arguments {
    /// Run only the cases whose names hold this
    #[arg(long, default_value = "")]
    case: String,
    /// Give the median of so many runs
    #[arg(long, default_value_t = 5)]
    runs: usize,
    /// Leave out the CPU
    #[arg(long)]
    only_gpu: bool,
    /// Instead, compare one core with this build of stegseek
    #[arg(long, value_name = "PROGRAM", requires = "jpeg")]
    stegseek: Option<PathBuf>,
    /// A picture with no payload, for that comparison
    #[arg(long, value_name = "FILE")]
    jpeg: Option<PathBuf>,
}

/// The CPU or a GPU, for no longer than some time.
struct On(Option<Stream>, Duration);

impl Host for On {
    fn streams(&self, _: Duration) -> Vec<Stream> {
        self.0.iter().cloned().collect()
    }

    fn progress(&self, progress: &Progress) -> ControlFlow<()> {
        if progress.elapsed < self.1 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    }
}

const WORDS: usize = 14_344_383;
/// The non-zero coefficients of a photo of 400 × 300 pixels, and of one of 12 megapixels.
const SMALL: usize = 29_040;
const LARGE: usize = 3_900_991;

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let (list, last_word) = wordlist()?;
    if let (Some(program), Some(jpeg)) = (&arguments.stegseek, &arguments.jpeg) {
        return beside_stegseek(program, jpeg, list.path());
    }
    let gpu = Device::best().ok();
    println!("GPU: {}; {} threads", gpu.as_ref().map_or("none", |gpu| &gpu.info().name), rayon::current_num_threads());
    let last_seed = warpsmith_kernels_keys::steghide::SEED_STRIDE.wrapping_neg();
    let by_seed = |samples| vec![steghide(samples, last_seed)];
    let by_word = |samples, key: &[u8]| steghide(samples, keyed::steghide_seed(key));
    type Case<'a> = (&'a str, &'a dyn Fn(&[u8]) -> Vec<Sieve>, &'a str);
    let cases: [Case; 10] = [
        ("steghide, seeds, small", &|_| by_seed(SMALL), "seeds"),
        ("steghide, seeds, large", &|_| by_seed(LARGE), "seeds"),
        ("steghide, mask, small", &|key| vec![by_word(SMALL, key)], "?l?l?l?l?l?l?l"),
        ("steghide, mask, large", &|key| vec![by_word(LARGE, key)], "?l?l?l?l?l?l?l"),
        ("steghide, list", &|key| vec![by_word(SMALL, key)], "list"),
        ("steghide, list, 100 files", &|key| (0..100).map(|more| by_word(SMALL + more, key)).collect(), "list"),
        ("OpenStego, mask", &|key| vec![openstego(key)], "?l?l?l?l?l?l?d"),
        ("OutGuess, mask", &|key| vec![outguess(key)], "?l?l?l?l?l?l"),
        ("ZipCrypto, mask, deflated", &|key| vec![zipcrypto(key, true)], "?l?l?l?l?l?l?l"),
        ("ZipCrypto, mask, stored", &|key| vec![zipcrypto(key, false)], "?l?l?l?l?l?l?l"),
    ];
    for (name, sieves, keys) in cases.into_iter().filter(|(name, ..)| name.contains(&arguments.case)) {
        let (source, key) = match keys {
            "seeds" => (Source::Seeds, last_seed.to_le_bytes().to_vec()),
            "list" => (Source::List(list.path().into()), last_word.clone()),
            mask => mask
                .parse::<Mask>()
                .map(|mask| (mask.key(mask.count() - 1), mask))
                .map(|(key, mask)| (Source::Mask(mask), key))?,
        };
        let locks: Vec<_> = (0..).zip(sieves(&key)).map(|(carrier, sieve)| lock(carrier, sieve, key.clone())).collect();
        print!("{name:28}");
        if let Some(gpu) = &gpu {
            let (keys, seconds) = time(&locks, &source, Shard::WHOLE, Some(gpu.stream()), arguments.runs)?;
            print!(" GPU {:8.1} ms, {:9.3e} keys/s", 1e3 * seconds, keys / seconds);
        }
        if !arguments.only_gpu {
            // The last share has the key.
            let count = if keys == "list" { 1 } else { 64 };
            let (keys, seconds) = time(&locks, &source, Shard { index: count - 1, count }, None, 1)?;
            print!("  CPU {:9.3e} keys/s", keys / seconds);
        }
        println!();
    }
    Ok(())
}

/// The keys tried, and the median of the times. The first run on a GPU, which compiles the kernels, is left out.
fn time(locks: &[Lock], source: &Source, shard: Shard, stream: Option<Stream>, runs: usize) -> Result<(f64, f64)> {
    let (host, mut times, mut keys) = (On(stream, Duration::MAX), Vec::new(), 0);
    for _ in 0..runs + usize::from(host.0.is_some()) {
        let started = Instant::now();
        let outcome = search(&Vec::from_iter(locks), std::slice::from_ref(source), shard, &host)?;
        times.push(started.elapsed().as_secs_f64());
        ensure!(outcome.fits.iter().all(|fits| fits.len() == 1), "a key was lost");
        keys = outcome.keys;
    }
    let mut times = times.split_off(times.len() - runs);
    times.sort_by(f64::total_cmp);
    Ok((keys as f64, times[runs / 2]))
}

/// Survivors cost what they cost the command: the start of their payload is read.
fn lock(carrier: u128, sieve: Sieve, key: Vec<u8>) -> Lock {
    Lock::new("", carrier, sieve.clone(), move |tried| {
        match &sieve {
            Sieve::OutGuess(carrier) => {
                carrier.headers(tried).for_each(|header| drop(std::hint::black_box(header.read(48))))
            }
            Sieve::Steghide(samples) => _ = std::hint::black_box(samples.header(steghide::seed_of(tried))),
            _ => {}
        }
        (tried == key).then_some(Lock::PROOF)
    })
}

/// As many words as rockyou.txt has, and as long on average.
fn wordlist() -> Result<(tempfile::NamedTempFile, Vec<u8>)> {
    let (mut file, mut rng, last) =
        (tempfile::NamedTempFile::new()?, fastrand::Rng::with_seed(1), b"the last word".to_vec());
    let mut text = Vec::new();
    for _ in 1..WORDS {
        let length = rng.usize(6..=12);
        text.extend((0..length).map(|_| rng.u8(b'a'..=b'z')).chain([b'\n']));
    }
    text.extend(&last);
    file.write_all(&text)?;
    Ok((file, last))
}

fn steghide(samples: usize, seed: u32) -> Sieve {
    let mut values = noise(samples, samples as u64);
    keyed::steghide(&mut values, [3, 1], seed, &[]);
    Sieve::Steghide(Arc::new(steghide::Samples::new(values.into_iter(), 3, 1).expect("there are enough")))
}

fn openstego(key: &[u8]) -> Sieve {
    let mut pixels = noise(3 * 400 * 300, 1);
    keyed::openstego(&mut pixels, [400, 300], key, b"OPENSTEGO");
    let picture = Surface::picture(400, 300, 3, pixels);
    Sieve::OpenStego(Arc::new(openstego::Plane::new(openstego::Pixels::of(&picture).expect("it is in colour"))))
}

fn outguess(key: &[u8]) -> Sieve {
    let mut samples = noise(SMALL, 1);
    keyed::outguess(&mut samples, key, false, false, [7, 0, 30, 0]);
    Sieve::OutGuess(Arc::new(outguess::Carrier::new(samples.into_iter())))
}

fn zipcrypto(key: &[u8], is_deflated: bool) -> Sieve {
    let plain = sentence(if is_deflated { 4000 } else { 40 }, 1);
    let (crc, stream) = (crc32fast::hash(&plain), zlib(&plain, 6));
    let (method, packed) =
        if is_deflated { (ZipCrypto::DEFLATED, &stream[2..stream.len() - 4]) } else { (ZipCrypto::STORED, &plain[..]) };
    let stored = keyed::zipcrypto(key, &[&noise(11, 1), &[(crc >> 24) as u8][..], packed].concat());
    Sieve::ZipCrypto(Arc::new(ZipCrypto { stored, method, crc, time: 0 }))
}

/// Both go through the whole list, and through the seeds for some seconds, in turn and three times over.
fn beside_stegseek(program: &Path, jpeg: &Path, list: &Path) -> Result<()> {
    const SPELL: Duration = Duration::from_secs(6);
    let contents = warpsmith_formats::open(&std::fs::read(jpeg)?.into(), &Options::default())?;
    let samples = contents.and_then(|contents| steghide::Samples::of_coefficients(&contents.coefficients?));
    let lock = lock(0, Sieve::Steghide(Arc::new(samples.context("the picture is no JPEG")?)), Vec::new());
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build()?;
    let ours = |source: Source| {
        let (started, sources) = (Instant::now(), [source]);
        let keys =
            pool.install(|| search(&[&lock], &sources, Shard::WHOLE, &On(None, SPELL)).map(|outcome| outcome.keys))?;
        anyhow::Ok(keys as f64 / started.elapsed().as_secs_f64())
    };
    for _ in 0..3 {
        let started = Instant::now();
        let cracked = Command::new(program).arg("--crack").args([jpeg, list]).args(["-t", "1", "-q"]).output()?;
        ensure!(
            String::from_utf8_lossy(&cracked.stderr).contains("Could not find"),
            "stegseek did not go through the list"
        );
        let (theirs, own) = (WORDS as f64 / started.elapsed().as_secs_f64(), ours(Source::List(list.into()))?);
        print!("words: {own:.3e} against {theirs:.3e} a second, {:.1} times; ", own / theirs);

        let mut command = Command::new(program);
        let mut child =
            command.arg("--seed").arg(jpeg).args(["-t", "1"]).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        std::thread::sleep(SPELL);
        child.kill()?;
        let output = child.wait_with_output()?;
        let said = String::from_utf8([output.stdout, output.stderr].concat())?;
        let count = said.rsplit_once(" seeds)").and_then(|(before, _)| before.rsplit('(').next()?.parse::<f64>().ok());
        let (theirs, own) = (count.context("stegseek told no progress")? / SPELL.as_secs_f64(), ours(Source::Seeds)?);
        println!("seeds: {own:.3e} against {theirs:.3e} a second, {:.1} times", own / theirs);
    }
    Ok(())
}
