//! Conjugate gradients, with its work vectors in a scratch arena.

use anyhow::{Result, bail};
use warpsmith_kernels_example_fem::{combine, products};
use warpsmith_primitives::{Arena, Op, Scratch, Vector, reduce};
use warpsmith_runtime::Stream;
use warpsmith_simt::SliceMut;

use crate::system::{System, a_thread_each};

/// The residual, as a share of the load, at which it stops.
pub const TOLERANCE: f64 = 1e-9;

/// Three for the iteration, and one for the terms of a dot product.
const WORK_VECTORS: usize = 4;

/// Returns the solution and the number of iterations that it took.
pub fn conjugate_gradients(stream: &Stream, system: &System) -> Result<(Vector<f64>, usize)> {
    let nodes = system.load.len();
    let each_node = a_thread_each(nodes);
    let mut solution = Vector::filled(stream, nodes, 0.0)?;
    let mut arena = stream.arena(WORK_VECTORS * Arena::bytes::<f64>(nodes))?;
    let mut scratch = arena.frame();
    let (residual, direction, image) = (scratch.take(nodes)?, scratch.take(nodes)?, scratch.take(nodes)?);
    stream.copy(system.load.view(), residual)?;
    stream.copy(system.load.view(), direction)?;

    let mut square = dot(stream, scratch.frame(), residual, residual)?;
    let goal = square * TOLERANCE.powi(2);
    // Without rounding, it would need at most one iteration for each node.
    for iteration in 0..2 * nodes {
        if square <= goal {
            return Ok((solution, iteration));
        }
        system.multiply(direction.read_only(), image)?;
        let step = square / dot(stream, scratch.frame(), direction, image)?;
        stream.launch(each_node, combine(step, direction.read_only(), 1.0, solution.view_mut()))?;
        stream.launch(each_node, combine(-step, image.read_only(), 1.0, residual))?;
        let next_square = dot(stream, scratch.frame(), residual, residual)?;
        stream.launch(each_node, combine(1.0, residual.read_only(), next_square / square, direction))?;
        square = next_square;
    }
    bail!("conjugate gradients do not converge")
}

fn dot(stream: &Stream, mut scratch: Scratch, x: SliceMut<f64>, y: SliceMut<f64>) -> Result<f64> {
    let terms = scratch.take(x.len())?;
    stream.launch(a_thread_each(terms.len()), products(x.read_only(), y.read_only(), terms))?;
    Ok(reduce(stream, terms.read_only(), Op::Sum)?.get()?)
}
