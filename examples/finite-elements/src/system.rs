//! The linear system on the device, kept element by element.

use warpsmith_kernels_example_fem::{THREADS, assemble, fix_boundary, matrix_sizes, multiply};
use warpsmith_primitives::{BitArray, Result, Table, Vector};
use warpsmith_runtime::{Launch, Stream};
use warpsmith_simt::{Slice, SliceMut};

use crate::mesh::Mesh;

pub struct System {
    stream: Stream,
    /// The nodes of each element.
    elements: Table<u32>,
    /// The stiffness matrix of each element, row by row.
    matrices: Table<f64>,
    /// Set for each node whose value the boundary does not fix.
    free: BitArray,
    /// The right-hand side.
    pub load: Vector<f64>,
}

impl System {
    /// `source` holds `f` at each node.
    pub fn assemble(stream: &Stream, mesh: &Mesh, source: &[f64]) -> Result<Self> {
        let (points, source) = (Vector::from_slice(stream, &mesh.points)?, Vector::from_slice(stream, source)?);
        let elements = Table::from_rows(stream, &mesh.elements)?;
        let each_element = a_thread_each(elements.rows());

        let edges = Vector::from_slice(stream, &mesh.boundary)?;
        let mut free = BitArray::filled(stream, points.len(), true)?;
        stream.launch(a_thread_each(edges.len()), fix_boundary(edges.view(), free.view_mut()))?;

        let mut sizes = stream.alloc(elements.rows())?;
        stream.launch(each_element, matrix_sizes(elements.view(), sizes.view_mut()))?;
        let mut matrices = Table::from_device_sizes(stream, sizes.view())?;

        let mut load = Vector::filled(stream, points.len(), 0.0)?;
        stream.launch(
            each_element,
            assemble(points.view(), elements.view(), free.view(), source.view(), matrices.view_mut(), load.view_mut()),
        )?;
        Ok(Self { stream: stream.clone(), elements, matrices, free, load })
    }

    pub fn unknowns(&self) -> Result<u64> {
        self.free.count()?.get()
    }

    /// Sets `y` to the system's matrix times `x`.
    pub fn multiply(&self, x: Slice<f64>, y: SliceMut<f64>) -> Result<()> {
        self.stream.zero(y)?;
        let call = multiply(self.elements.view(), self.matrices.view(), self.free.view(), x, y);
        Ok(self.stream.launch(a_thread_each(self.elements.rows()), call)?)
    }
}

pub fn a_thread_each(items: usize) -> Launch {
    Launch::exact(items.div_ceil(THREADS as usize), THREADS)
}
