//! Kernels as a user writes them, beside the same in CUDA C++.

use anyhow::{Result, ensure};
use warpsmith_kernels_example_matmul as matmul;
use warpsmith_kernels_example_n_body as n_body;
use warpsmith_kernels_example_softmax as softmax;
use warpsmith_kernels_harness::count_far;
use warpsmith_runtime::Launch;
use warpsmith_simt::{Bf16, Call, SliceMut};

use super::{Case, Size};
use crate::bench::{Bench, Outcome};
use crate::peer::Peer;

const MARK: f64 = 0.95;
const SIDE: usize = 8192;

pub fn cases() -> Vec<Case> {
    vec![
        Case::at("softmax, rows of 4096", &[(24, MARK), (28, MARK)], |bench, size| {
            rows(bench, size.items / 4096, 4096)
        }),
        Case::at("n-body", &[(18, MARK)], |bench, size| pulls(bench, size.items)),
        Case {
            name: "matmul bf16, in flops",
            sizes: vec![Size { label: format!("{SIDE}²"), items: 2 * SIDE.pow(3), mark: Some(0.85) }],
            run: |bench, _| product(bench),
        },
    ]
}

fn rows(bench: &Bench, height: usize, width: usize) -> Result<Outcome> {
    let (input, mut output) = (bench.whole_floats(height * width, 10)?, bench.stream.alloc(height * width)?);
    let (input, output) = (input.view(), output.view_mut());
    // SAFETY: both have that many items.
    let peer = unsafe { bench.peer("softmax", &[input.address(), output.address(), height as u64, width as u64])? };
    let launch = Launch::exact(height, softmax::THREADS).shared_bytes(softmax::shared_bytes(width));
    Ok(race(bench, launch, || softmax::softmax(input, width, output), &peer, output, 0.0)?.moving(8 * input.len()))
}

fn pulls(bench: &Bench, count: usize) -> Result<Outcome> {
    let (bodies, mut output) = (bench.whole_floats(4 * count, 1000)?, bench.stream.alloc(3 * count)?);
    let (bodies, output) = (bodies.view().cast(), output.view_mut());
    // SAFETY: there are four floats for each body, and room for three.
    let peer = unsafe { bench.peer("n_body", &[bodies.address(), output.address(), count as u64])? };
    let launch = Launch::covering([count], [n_body::THREADS]).shared_bytes(n_body::SHARED_BYTES);
    race(bench, launch, || n_body::accelerate(bodies, output.cast()), &peer, output, 1e-3)
}

/// The items are small whole numbers, so every sum is exact and both sides give the same bits.
fn product(bench: &Bench) -> Result<Outcome> {
    let (stream, mut random) = (&bench.stream, fastrand::Rng::with_seed(1));
    let mut matrix =
        || stream.upload(&Vec::from_iter((0..SIDE * SIDE).map(|_| Bf16::from_f32(random.i8(-31..32).into()))));
    let (left, right, mut output) = (matrix()?, matrix()?, stream.alloc(SIDE * SIDE)?);
    let (lefts, rights, output) =
        (stream.tile(left.view(), SIDE)?, stream.tile(right.view(), SIDE)?, output.view_mut());
    // SAFETY: all three are squares of that side.
    let peer = unsafe {
        bench.peer("matmul", &[left.view().address(), right.view().address(), output.address(), SIDE as u64])?
    };
    let tiles = SIDE / matmul::ROWS * SIDE / matmul::COLUMNS;
    let launch = Launch::resident(tiles * matmul::THREADS as usize, matmul::THREADS).clusters_of(2);
    let ours = || Ok(stream.launch(launch, matmul::multiply(lefts.view(), rights.view(), output))?);
    bench.race_and_compare(ours, &peer, &[output.cast()])
}

/// The two sides round differently, so their results need only be near.
fn race<C: Call>(
    bench: &Bench,
    launch: Launch,
    call: impl Fn() -> C,
    peer: &Peer,
    output: SliceMut<f32>,
    absolute: f32,
) -> Result<Outcome> {
    let ours = || Ok(bench.stream.launch(launch, call())?);
    let (outcome, expected, mut count) = (bench.race(ours, peer)?, bench.take(output)?, bench.stream.zeros(1)?);
    ours()?;
    bench.launch(output.len(), count_far(output.read_only(), expected.view(), 1e-4, absolute, count.view_mut()))?;
    let count = count.to_vec()?[0];
    ensure!(count == 0, "{count} results are far from the peer's");
    Ok(outcome)
}
