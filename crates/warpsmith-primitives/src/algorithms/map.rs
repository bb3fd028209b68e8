//! The algorithms that work out each item of their output alone.

use bytemuck::Pod;
use warpsmith_algorithms::kernels::map::{self, THREADS, block_items, generated_items};
use warpsmith_algorithms::{AdjacentDifference, Generate, Transform, Zip};
use warpsmith_runtime::Stream;
use warpsmith_simt::{Slice, SliceMut};

use super::tiling::Tiling;
use crate::{Items, Key, Result, checks};

/// Writes what a function of your own makes of each item.
///
/// `output` is as long as the input's view. It may be the very same memory, if its items have the same size.
pub fn transform<'a, T: Pod, U: Pod>(
    stream: &Stream,
    input: impl Into<Items<'a, T>>,
    function: impl Transform<T, U>,
    output: SliceMut<U>,
) -> Result<()> {
    let Items { view: input, limit } = input.into();
    checks::beside_or_in_place(input, output)?;
    filling(output).run_apart(stream, function, map::Transform { input, limit, output })
}

/// As [`transform`], with the items of two inputs of one length side by side.
pub fn zip<'a, T: Pod, U: Pod, V: Pod>(
    stream: &Stream,
    first: impl Into<Items<'a, T>>,
    second: Slice<U>,
    function: impl Zip<T, U, V>,
    output: SliceMut<V>,
) -> Result<()> {
    let Items { view: first, limit } = first.into();
    checks::beside_or_in_place(first, output)?;
    checks::beside_or_in_place(second, output)?;
    filling(output).run_apart(stream, function, map::Zip { first, limit, second, output })
}

/// Writes `first + index * step` at each index. Integers wrap.
pub fn sequence<T: Key>(stream: &Stream, first: T, step: T, output: SliceMut<T>) -> Result<()> {
    generate(stream, T::ramp(first, step), output)
}

/// Writes what a function of your own makes of each index.
pub fn generate<T: Pod>(stream: &Stream, function: impl Generate<T>, output: SliceMut<T>) -> Result<()> {
    Tiling::exact(output.len().div_ceil(generated_items::<T>()), THREADS).run_apart(
        stream,
        function,
        map::Generate { output },
    )
}

/// Writes the first item, and then each item less the one before it. Integers wrap.
///
/// `output` is as long as the input's view, and apart from it.
pub fn adjacent_difference<'a, T: Key>(
    stream: &Stream,
    input: impl Into<Items<'a, T>>,
    output: SliceMut<T>,
) -> Result<()> {
    adjacent_difference_with(stream, input, T::difference(), output)
}

/// As [`adjacent_difference`], with a function of your own. It is given an item, and then the one before it.
pub fn adjacent_difference_with<'a, T: Pod>(
    stream: &Stream,
    input: impl Into<Items<'a, T>>,
    difference: impl AdjacentDifference<T>,
    output: SliceMut<T>,
) -> Result<()> {
    let Items { view: input, limit } = input.into();
    checks::same_length("places in the output", input.len(), output.len())?;
    checks::apart(&[&input, &output])?;
    filling(output).run_apart(stream, difference, map::Adjacent { map: map::Transform { input, limit, output } })
}

fn filling<T: Pod>(output: SliceMut<T>) -> Tiling {
    Tiling::exact(output.len().div_ceil(block_items::<T>()), THREADS)
}
