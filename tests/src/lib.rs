//! What the workspace's tests and benchmarks share: the devices at hand, and seeded inputs.

pub mod captures;
pub mod carriers;
pub mod chains;
pub mod circuits;
pub mod drawings;
pub mod keys;
#[cfg(doctest)]
mod manual;
pub mod mutation;
pub mod payloads;
pub mod sounds;

use std::fmt::Display;
use std::io::Write;
use std::sync::LazyLock;

use warpsmith_runtime::Device;

/// The GPU, or `None` with a line that says a test was skipped. `WARPSMITH_REQUIRE_GPU=1` makes that a failure.
pub fn gpu() -> Option<Device> {
    // One handle stays open, so that the driver starts once.
    static FIRST: LazyLock<warpsmith_runtime::Result<Device>> = LazyLock::new(Device::best);
    match FIRST.as_ref().map_err(Clone::clone).and_then(|first| Device::open(first.info().ordinal)) {
        Ok(device) => Some(device),
        Err(error) => {
            assert!(std::env::var("WARPSMITH_REQUIRE_GPU").as_deref() != Ok("1"), "a GPU is required, but {error}");
            skipped("the GPU part", error);
            None
        }
    }
}

/// Whether FFmpeg is on the PATH. If not, a line says that a test was skipped; `WARPSMITH_REQUIRE_FFMPEG=1` makes that a
/// failure.
pub fn has_ffmpeg() -> bool {
    let is_there = std::process::Command::new("ffmpeg").arg("-version").output().is_ok();
    if !is_there {
        assert!(std::env::var("WARPSMITH_REQUIRE_FFMPEG").as_deref() != Ok("1"), "FFmpeg is required");
        skipped("the decoding of video", "ffmpeg is not on the PATH");
    }
    is_there
}

/// Says that a part of the running test was left out, past the test harness, which would hide it.
pub fn skipped(part: &str, reason: impl Display) {
    let test = std::thread::current().name().unwrap_or("a test").to_owned();
    writeln!(std::io::stderr(), "SKIPPED {part} of {test}: {reason}").ok();
}

/// The emulator with this seed, and the GPU if there is one. `WARPSMITH_ONLY_GPU=1` leaves the emulator out, which
/// suits a run under `compute-sanitizer`.
pub fn devices(seed: u64) -> Vec<Device> {
    let emulator = std::env::var_os("WARPSMITH_ONLY_GPU").is_none().then(|| Device::emulated(seed));
    emulator.into_iter().chain(gpu()).collect()
}

/// Runs `case` with the seeds below `count`, or only with `WARPSMITH_SEED`. A failure prints the line that replays it.
pub fn for_each_seed(count: u64, case: impl Fn(u64)) {
    struct Replay(u64);
    impl Drop for Replay {
        fn drop(&mut self) {
            if std::thread::panicking() {
                let test = std::thread::current().name().unwrap_or_default().to_owned();
                eprintln!("replay with: WARPSMITH_SEED={} cargo test --workspace {test}", self.0);
            }
        }
    }
    let chosen = std::env::var("WARPSMITH_SEED").ok().map(|seed| seed.parse().expect("WARPSMITH_SEED is a number"));
    for seed in chosen.map_or(0..count, |seed| seed..seed + 1) {
        let _replay = Replay(seed);
        case(seed);
    }
}
