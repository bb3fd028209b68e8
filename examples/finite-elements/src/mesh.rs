//! A mesh of triangles and rectangles of many sizes.

use warpsmith_kernels_example_fem::Point;

pub struct Mesh {
    pub points: Vec<Point>,
    /// The three or four nodes of each element, anticlockwise.
    pub elements: Vec<Vec<u32>>,
    /// The two nodes of each edge on the boundary.
    pub boundary: Vec<[u32; 2]>,
}

impl Mesh {
    /// A grid that is finer towards the origin, with every third diagonal of cells cut into triangles.
    pub fn unit_square(cells: u32) -> Self {
        let graded = |line: u32| {
            let even = f64::from(line) / f64::from(cells);
            even * (1.0 + even) / 2.0
        };
        let points = (0..=cells).flat_map(|y| (0..=cells).map(move |x| [graded(x), graded(y)])).collect();

        let node = |x: u32, y: u32| y * (cells + 1) + x;
        let mut elements = Vec::new();
        for (x, y) in (0..cells).flat_map(|y| (0..cells).map(move |x| (x, y))) {
            let [a, b, c, d] = [node(x, y), node(x + 1, y), node(x + 1, y + 1), node(x, y + 1)];
            if (x + y).is_multiple_of(3) {
                elements.extend([vec![a, b, c], vec![a, c, d]]);
            } else {
                elements.push(vec![a, b, c, d]);
            }
        }

        let edges = |(side, at)| [[node(at, side), node(at + 1, side)], [node(side, at), node(side, at + 1)]];
        let boundary = (0..cells).flat_map(|at| [(0, at), (cells, at)]).flat_map(edges).collect();
        Self { points, elements, boundary }
    }

    /// The value of `function` at each node.
    pub fn sample(&self, function: fn(Point) -> f64) -> Vec<f64> {
        self.points.iter().copied().map(function).collect()
    }
}
