//! Closures as the algorithms' functions.

use anyhow::Result;
use warpsmith_primitives::{generate, gpu, reduce_with, sort_by, transform};
use warpsmith_runtime::Stream;

use crate::kernels::{Compose, Point, length};

pub fn check(stream: &Stream) -> Result<()> {
    // Captures of unlike sizes, a local of the closure's own, and a method that `core` lacks.
    let (items, mut output) = (stream.upload(&[1f32, 4.0, 9.0])?, stream.alloc(3)?);
    let (factor, is_negated, offset) = (2f32, 1u8, 0.5f64);
    let function = gpu!(move |item: f32| {
        let scaled = item.sqrt() * factor;
        f64::from(if is_negated == 1 { -scaled } else { scaled }) + offset
    });
    transform(stream, &items, function, output.view_mut())?;
    assert_eq!(output.to_vec()?, [-1.5, -3.5, -5.5]);

    let (table, mut looked_up) = (items.view(), stream.alloc(4)?);
    generate(stream, gpu!(move |index: u64| table.load(index as usize % table.len())), looked_up.view_mut())?;
    assert_eq!(looked_up.to_vec()?, [1.0, 4.0, 9.0, 1.0]);

    assert_eq!(reduce_with(stream, &items, gpu!(1.0, |a: f32, b: f32| a * b))?.get()?, 36.0);

    let (far, near) = (Point { x: 3.0, y: -4.0 }, Point { x: 0.0, y: 1.0 });
    let mut points = stream.upload(&[far, near])?;
    sort_by(stream, &mut points, gpu!(|a: Point, b: Point| length(a) < length(b)))?;
    assert_eq!(points.to_vec()?, [near, far]);

    let maps = stream.upload(&[[2f32, 1.0], [3.0, 5.0]])?;
    assert_eq!(reduce_with(stream, &maps, gpu!(Compose))?.get()?, [6.0, 8.0]);
    Ok(())
}
