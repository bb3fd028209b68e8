//! Multiplies two matrices of `bf16`, and compares the product with the host's in `f64`. It needs Hopper's shared memory.

#![forbid(unsafe_code)]

use anyhow::{Result, ensure};
use warpsmith_kernels_example_matmul::{COLUMNS, ROWS, THREADS, multiply};
use warpsmith_runtime::{Chip, Device, Launch};
use warpsmith_simt::Bf16;

/// The product's rows and columns, and the length of each dot product. None fills its tiles.
const SIZE: [usize; 3] = [300, 270, 200];

fn main() -> Result<()> {
    let gpu = Device::best().ok().filter(|own| own.info().max_shared_bytes >= 200 << 10);
    check(&gpu.unwrap_or_else(|| Device::emulated_as(Chip::Hopper, 1)))
}

fn check(device: &Device) -> Result<()> {
    let ([rows, columns, depth], stream, mut random) = (SIZE, device.stream(), fastrand::Rng::with_seed(1));
    let [left, right] =
        [rows, columns].map(|own| Vec::from_iter((0..own * depth).map(|_| Bf16::from_f32(random.f32() - 0.5))));

    let (on_left, on_right, mut product) =
        (stream.upload(&left)?, stream.upload(&right)?, stream.alloc(rows * columns)?);
    let (left_tiles, right_tiles) = (stream.tile(on_left.view(), depth)?, stream.tile(on_right.view(), depth)?);
    let tiles = rows.div_ceil(ROWS) * columns.div_ceil(COLUMNS);
    let cluster = if device.info().chip >= Chip::Hopper { 2 } else { 1 };
    let launch = Launch::resident(tiles * THREADS as usize, THREADS).clusters_of(cluster);
    stream.launch(launch, multiply(left_tiles.view(), right_tiles.view(), product.view_mut()))?;

    let wide = |own: &Bf16| f64::from(own.to_f32());
    let pairs = left.chunks(depth).flat_map(|row| right.chunks(depth).map(move |column| (row, column)));
    for ((row, column), own) in pairs.zip(product.to_vec()?.iter().map(wide)) {
        let expected: f64 = row.iter().zip(column).map(|(a, b)| wide(a) * wide(b)).sum();
        ensure!((own - expected).abs() <= expected.abs() / 256.0 + 1e-4, "{own} should be {expected}");
    }
    println!("{rows} × {columns} items on {} agree with the host's", device.info().name);
    Ok(())
}

#[test]
fn it_agrees_with_the_host() {
    main().unwrap();
}
