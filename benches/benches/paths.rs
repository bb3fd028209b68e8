//! Prefixes evaluated a second for each back end. Criterion calls a prefix an element.
//!
//! `peers/paths.py` times explodethosebits on the same cases.

#![allow(missing_docs, reason = "criterion_group! declares a public function")]

use std::time::Duration;

use criterion::{Criterion, SamplingMode, Throughput, criterion_group, criterion_main};
use warpsmith_paths::{Search, Settings, Signatures};
use warpsmith_runtime::Device;

/// Every path of up to `max_bytes` bytes, with no early stopping and no signatures.
fn exhaustive(max_bytes: usize) -> Search {
    let mut settings = Settings::default();
    settings.early_stopping.enabled = false;
    settings.limits.max_bytes = max_bytes;
    settings.memoization.max_entries = 1 << 17;
    Search::new(settings, Signatures::parse(b"signatures: []").unwrap()).unwrap()
}

fn paths(criterion: &mut Criterion) {
    let gpu = Device::best().inspect_err(|error| eprintln!("SKIPPED the GPU benchmarks: {error}")).ok();
    let one_core = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    let default = Search::new(Settings::default(), Signatures::built_in()).unwrap();
    let cases = [
        ("8 B, all paths", 8, exhaustive(1)),
        ("1 kB, all paths to 24 bits", 1000, exhaustive(3)),
        ("100 kB, all paths to 24 bits", 100_000, exhaustive(3)),
        ("1 kB, default", 1000, default.clone()),
        ("100 kB, default", 100_000, default.clone()),
        ("1 MiB, default", 1 << 20, default),
    ];
    for (name, bytes, search) in cases {
        let mut input = vec![0; bytes];
        fastrand::Rng::with_seed(1).fill(&mut input);
        let expected = search.run(&input).unwrap();
        let metrics = &expected.metrics;
        println!("{name}: {} prefixes evaluated, {} paths covered", metrics.prefixes_evaluated, metrics.paths_covered);

        let mut group = criterion.benchmark_group(name);
        group.sampling_mode(SamplingMode::Flat).sample_size(10);
        group.warm_up_time(Duration::from_millis(200)).measurement_time(Duration::from_secs(1));
        group.throughput(Throughput::Elements(metrics.prefixes_evaluated));
        let run = |search: &Search| assert!(search.run(&input).unwrap().candidates == expected.candidates);
        if let Some(search) = gpu.clone().map(|device| search.clone().on(device)) {
            group.bench_function("cuda", |bencher| bencher.iter(|| run(&search)));
        }
        group.bench_function("cpu, all cores", |bencher| bencher.iter(|| run(&search)));
        group.bench_function("cpu, one core", |bencher| bencher.iter(|| one_core.install(|| run(&search))));
    }
}

criterion_group!(benches, paths);
criterion_main!(benches);
