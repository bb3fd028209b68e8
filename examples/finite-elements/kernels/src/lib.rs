//! The kernels of the finite-element example. Each has a thread for each element, or for each node.

#![no_std]

mod element;

pub use element::Point;
use warpsmith_simt::{Slice, SliceMut, kernel, module, thread};
use warpsmith_views::{BitView, BitViewMut, TableView, TableViewMut};

use crate::element::Element;

module!(include_str!("../kernels.ptx"));

/// The block size of all these kernels.
pub const THREADS: u32 = 256;

kernel! {
    /// Clears the bits of the nodes that the boundary's edges touch. Neighbouring edges share a node.
    pub fn fix_boundary(edges: Slice<[u32; 2]>, free: BitViewMut) [max_threads = THREADS] {
        let edge = thread::index_1d();
        if edge < edges.len() {
            let [from, to] = edges.load(edge);
            free.clear(from as usize);
            free.clear(to as usize);
        }
    }
}

kernel! {
    /// Writes how many entries each element's matrix has.
    pub fn matrix_sizes(elements: TableView<u32>, sizes: SliceMut<u32>) [max_threads = THREADS] {
        let element = thread::index_1d();
        if element < elements.rows() {
            sizes.store(element, elements.row(element).len().pow(2) as u32);
        }
    }
}

kernel! {
    /// Writes each element's stiffness matrix, and adds its share of `source` to the load of its free nodes.
    pub fn assemble(
        points: Slice<Point>,
        elements: TableView<u32>,
        free: BitView,
        source: Slice<f64>,
        matrices: TableViewMut<f64>,
        load: SliceMut<f64>,
    ) [max_threads = THREADS] {
        let index = thread::index_1d();
        if index >= elements.rows() {
            return;
        }
        let (nodes, matrix) = (elements.row(index), matrices.row(index));
        let element = Element { points, nodes };
        let share = element.area() / nodes.len() as f64;
        for row in 0..nodes.len() {
            for column in 0..nodes.len() {
                matrix.store(row * nodes.len() + column, element.stiffness(row, column));
            }
            let node = nodes.load(row) as usize;
            if free.test(node) {
                load.atomic_add(node, share * source.load(node));
            }
        }
    }
}

kernel! {
    /// Adds `A x` to `y`, where `A` is the sum of the elements' matrices without the rows and columns of fixed nodes.
    pub fn multiply(
        elements: TableView<u32>,
        matrices: TableView<f64>,
        free: BitView,
        x: Slice<f64>,
        y: SliceMut<f64>,
    ) [max_threads = THREADS] {
        let element = thread::index_1d();
        if element >= elements.rows() {
            return;
        }
        let (nodes, matrix) = (elements.row(element), matrices.row(element));
        let node = |corner| nodes.load(corner) as usize;
        for row in (0..nodes.len()).filter(|&row| free.test(node(row))) {
            let columns = (0..nodes.len()).filter(|&column| free.test(node(column)));
            let sum = columns.map(|column| matrix.load(row * nodes.len() + column) * x.load(node(column))).sum();
            // The other elements around this node add to it at the same time.
            y.atomic_add(node(row), sum);
        }
    }
}

kernel! {
    /// Writes the terms of the dot product of `x` and `y`.
    pub fn products(x: Slice<f64>, y: Slice<f64>, terms: SliceMut<f64>) [max_threads = THREADS] {
        let node = thread::index_1d();
        if node < terms.len() {
            terms.store(node, x.load(node) * y.load(node));
        }
    }
}

kernel! {
    /// Sets `y` to `a x + b y`.
    pub fn combine(a: f64, x: Slice<f64>, b: f64, y: SliceMut<f64>) [max_threads = THREADS] {
        let node = thread::index_1d();
        if node < y.len() {
            y.store(node, a * x.load(node) + b * y.load(node));
        }
    }
}
