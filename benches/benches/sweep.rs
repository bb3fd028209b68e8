//! Offsets a second for each back end. Criterion calls an offset an element.

use std::time::Duration;

use criterion::{Criterion, SamplingMode, Throughput};
use warpsmith_extract::internals::Sweep;
use warpsmith_runtime::Device;
use warpsmith_tests::carriers::{Look, picture};
use warpsmith_tests::payloads;

/// An RGB carrier with a small file in it.
fn carrier(look: Look, width: usize, height: usize) -> Sweep {
    let mut picture = picture(look, width, height, 3, 1);
    for (sample, byte) in picture.samples[width * height..].iter_mut().zip(payloads::small_png(1)) {
        *sample = byte;
    }
    Sweep::new(width as u32, height as u32, 3, picture.samples)
}

fn sweep(criterion: &mut Criterion) {
    let gpu = Device::best().inspect_err(|error| eprintln!("SKIPPED the GPU benchmarks: {error}")).ok();
    let one_core = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    for (size, width, height) in [("1 MP", 1155, 866), ("12 MP", 4000, 3000)] {
        for look in Look::ALL {
            let mut group = criterion.benchmark_group(format!("{size} {look:?}"));
            group.sampling_mode(SamplingMode::Flat).sample_size(10);
            group.warm_up_time(Duration::from_millis(200)).measurement_time(Duration::from_secs(1));

            // Made only for the benchmarks that are asked for. Every run must give the hits that the CPU gives here.
            let prepared = std::cell::LazyCell::new(|| {
                let sweep = carrier(look, width, height);
                let hits = sweep.hits(None, None).unwrap();
                let png = Sweep::magics().iter().position(|magic| magic.bytes.to_le_bytes().starts_with(b"\x89PNG"));
                assert!(hits.iter().any(|hit| Some(hit.kind().into()) == png), "the PNG is found");
                (sweep, hits)
            });
            let blank = Sweep::new(width as u32, height as u32, 3, vec![0; 3 * width * height]);
            group.throughput(Throughput::Elements(blank.size().1));

            if let Some(stream) = gpu.as_ref().map(Device::stream) {
                group.bench_function("cuda", |bencher| {
                    let (sweep, hits) = &*prepared;
                    bencher.iter(|| assert!(sweep.hits(Some(&stream), None).unwrap() == *hits));
                });
            }
            group.bench_function("cpu, all cores", |bencher| {
                let (sweep, hits) = &*prepared;
                bencher.iter(|| assert!(sweep.hits(None, None).unwrap() == *hits));
            });
            if size == "1 MP" {
                group.bench_function("cpu, one core", |bencher| {
                    let (sweep, hits) = &*prepared;
                    bencher.iter(|| assert!(one_core.install(|| sweep.hits(None, None)).unwrap() == *hits));
                });
            }
        }
    }
}

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    sweep(&mut criterion);
    criterion.final_summary();
}
