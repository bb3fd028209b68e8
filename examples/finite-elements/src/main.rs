//! Solves Poisson's equation, `-Δu = f` in the unit square with `u = 0` on its boundary, by finite elements.
//!
//! The system's matrix is never formed. Each product with it is summed from the elements' own small matrices with
//! atomic adds, under a mask of the free nodes. The results are checked against a sparse matrix on the host.

mod host;
mod mesh;
mod solver;
mod system;
#[cfg(test)]
mod tests;

use anyhow::{Result, ensure};
use clap::Parser;
use warpsmith_kernels_example_fem::Point;
use warpsmith_primitives::Vector;
use warpsmith_runtime::Device;

use crate::host::HostSystem;
use crate::mesh::Mesh;
use crate::system::System;

const GPU_CELLS: u32 = 256;
const EMULATOR_CELLS: u32 = 12;

/// The product differs from the host's by rounding only.
const PRODUCT_TOLERANCE: f64 = 1e-12;
/// Wider than the solver's, whose residual is updated and so drifts from the true one.
const RESIDUAL_TOLERANCE: f64 = 100.0 * solver::TOLERANCE;

/// Solves a Poisson problem on the GPU, or on the emulator if there is none, and checks it on the host
#[derive(Parser)]
struct Arguments {
    /// Cells along each side of the square [default: 256 on a GPU, 12 on the emulator]
    #[arg(value_parser = clap::value_parser!(u32).range(2..=2048))]
    cells: Option<u32>,
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let (device, cells) = Device::best().map(|gpu| (gpu, GPU_CELLS)).unwrap_or_else(|error| {
        eprintln!("{error}; using the emulator");
        (Device::emulated(1), EMULATOR_CELLS)
    });
    let mesh = Mesh::unit_square(arguments.cells.unwrap_or(cells));
    let report = solve_and_check(&device, &mesh)?;
    println!("device              {}", device.info().name);
    println!("elements            {}", mesh.elements.len());
    println!("unknowns            {}", report.unknowns);
    println!("iterations          {}", report.iterations);
    println!("product vs host     {:.1e}", report.product_error);
    println!("residual on host    {:.1e}", report.residual);
    println!("error vs exact u    {:.1e}", report.solution_error);
    Ok(())
}

/// Each error is relative, in the Euclidean norm.
struct Report {
    unknowns: u64,
    iterations: usize,
    product_error: f64,
    residual: f64,
    solution_error: f64,
}

fn solve_and_check(device: &Device, mesh: &Mesh) -> Result<Report> {
    let (stream, source) = (device.stream(), mesh.sample(source));
    let (system, host) = (System::assemble(&stream, mesh, &source)?, HostSystem::assemble(mesh, &source));

    // This vector is not zero on the boundary, so a product that ignores the mask fails.
    let rough: Vec<f64> = (0..mesh.points.len()).map(|node| (node as f64).cos()).collect();
    let mut product = Vector::filled(&stream, rough.len(), 0.0)?;
    system.multiply(Vector::from_slice(&stream, &rough)?.view(), product.view_mut())?;
    let product_error = relative_error(&product.to_vec()?, &host.multiply(&rough));
    ensure!(product_error < PRODUCT_TOLERANCE, "the product differs from the host's by {product_error:e}");

    let (solution, iterations) = solver::conjugate_gradients(&stream, &system)?;
    let solution = solution.to_vec()?;
    let residual = relative_error(&host.multiply(&solution), &host.load);
    ensure!(residual < RESIDUAL_TOLERANCE, "the solution leaves a residual of {residual:e} on the host");

    let solution_error = relative_error(&solution, &mesh.sample(exact_solution));
    Ok(Report { unknowns: system.unknowns()?, iterations, product_error, residual, solution_error })
}

fn exact_solution([x, y]: Point) -> f64 {
    x * (1.0 - x) * y * (1.0 - y)
}

/// `-Δ` of the exact solution.
fn source([x, y]: Point) -> f64 {
    2.0 * (x * (1.0 - x) + y * (1.0 - y))
}

fn relative_error(found: &[f64], expected: &[f64]) -> f64 {
    let error: f64 = found.iter().zip(expected).map(|(found, expected)| (found - expected).powi(2)).sum();
    (error / expected.iter().map(|expected| expected.powi(2)).sum::<f64>()).sqrt()
}
