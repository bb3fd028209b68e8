//! Works out the pull of every body on every other, and compares that with the host's sums in `f64`.

use anyhow::{Result, ensure};
use warpsmith_kernels_example_n_body::{Body, SHARED_BYTES, SOFTENING, THREADS, accelerate};
use warpsmith_runtime::{Device, Launch};

const BODIES: usize = 300;

fn main() -> Result<()> {
    let (stream, mut random) =
        (Device::best().unwrap_or_else(|_| Device::emulated(1)).stream(), fastrand::Rng::with_seed(1));
    let bodies: Vec<_> =
        (0..BODIES).map(|_| Body { position: [(); 3].map(|()| 10.0 * random.f32()), mass: random.f32() }).collect();

    let (input, mut output) = (stream.upload(&bodies)?, stream.alloc(BODIES)?);
    stream.launch(
        Launch::covering([BODIES], [THREADS]).shared_bytes(SHARED_BYTES),
        accelerate(input.view(), output.view_mut()),
    )?;

    for (body, acceleration) in bodies.iter().zip(output.to_vec()?) {
        for (axis, found) in acceleration.into_iter().enumerate() {
            let expected: f64 = bodies.iter().map(|other| pull(body, other)[axis]).sum();
            ensure!((f64::from(found) - expected).abs() < 1e-4, "{found} should be {expected}");
        }
    }
    println!("{BODIES} bodies on {} agree with the host's", stream.device().info().name);
    Ok(())
}

fn pull(on: &Body, by: &Body) -> [f64; 3] {
    let way = [0, 1, 2].map(|axis| f64::from(by.position[axis] - on.position[axis]));
    let squared = way.iter().map(|part| part * part).sum::<f64>() + f64::from(SOFTENING);
    way.map(|part| part * f64::from(by.mass) / squared.powf(1.5))
}

#[test]
fn it_agrees_with_the_host() {
    main().unwrap();
}
