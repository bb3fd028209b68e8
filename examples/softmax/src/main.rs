//! Takes the softmax of each row of a matrix, and compares that with the host's in `f64`.

use anyhow::{Result, ensure};
use warpsmith_kernels_example_softmax::{THREADS, shared_bytes, softmax};
use warpsmith_runtime::{Device, Launch};

const ROWS: usize = 5;
const WIDTH: usize = 1_500;

fn main() -> Result<()> {
    let (stream, mut random) =
        (Device::best().unwrap_or_else(|_| Device::emulated(1)).stream(), fastrand::Rng::with_seed(1));
    // These are so large that their plain exponentials overflow.
    let scores: Vec<f32> = (0..ROWS * WIDTH).map(|_| 100.0 + 10.0 * random.f32()).collect();

    let (input, mut output) = (stream.upload(&scores)?, stream.alloc(scores.len())?);
    stream.launch(
        Launch::exact(ROWS, THREADS).shared_bytes(shared_bytes(WIDTH)),
        softmax(input.view(), WIDTH, output.view_mut()),
    )?;

    for (scores, shares) in scores.chunks(WIDTH).zip(output.to_vec()?.chunks(WIDTH)) {
        let sum: f64 = scores.iter().map(|&score| f64::from(score).exp()).sum();
        for (&score, &share) in scores.iter().zip(shares) {
            let expected = f64::from(score).exp() / sum;
            ensure!((f64::from(share) / expected - 1.0).abs() < 1e-5, "{share} should be {expected}");
        }
    }
    println!("{ROWS} rows on {} agree with the host's", stream.device().info().name);
    Ok(())
}

#[test]
fn it_agrees_with_the_host() {
    main().unwrap();
}
