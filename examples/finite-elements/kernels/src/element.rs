//! Linear triangles and bilinear rectangles, in closed form.

use warpsmith_simt::Slice;

/// A place in the plane.
pub type Point = [f64; 2];

/// A triangle, or a rectangle along the axes whose first corner is the lower left. Corners go anticlockwise.
#[derive(Clone, Copy)]
pub(crate) struct Element<'a> {
    pub points: Slice<'a, Point>,
    pub nodes: Slice<'a, u32>,
}

impl Element<'_> {
    #[inline(always)]
    pub fn area(self) -> f64 {
        let ([ax, ay], [bx, by]) = (self.step(0, 1), self.step(0, 2));
        let parallelogram = ax * by - ay * bx;
        if self.is_triangle() { parallelogram / 2.0 } else { parallelogram }
    }

    /// The integral of the dot product of the gradients of two corners' shape functions.
    #[inline(always)]
    pub fn stiffness(self, row: usize, column: usize) -> f64 {
        if self.is_triangle() {
            let opposite_edge = |corner: usize| self.step((corner + 1) % 3, (corner + 2) % 3);
            let ([ax, ay], [bx, by]) = (opposite_edge(row), opposite_edge(column));
            return (ax * bx + ay * by) / (4.0 * self.area());
        }
        // A rectangle's shape functions are products of an interval's, whose integrals these are.
        let slopes = |same_end| if same_end { 1.0 } else { -1.0 };
        let values = |same_end| if same_end { 1.0 / 3.0 } else { 1.0 / 6.0 };
        let ([width, height], [dx, dy]) = (self.step(0, 2), self.step(row, column));
        let (same_x, same_y) = (dx == 0.0, dy == 0.0);
        height / width * slopes(same_x) * values(same_y) + width / height * values(same_x) * slopes(same_y)
    }

    #[inline(always)]
    fn is_triangle(self) -> bool {
        self.nodes.len() == 3
    }

    /// The vector from one corner to another.
    #[inline(always)]
    fn step(self, from: usize, to: usize) -> Point {
        let corner = |corner| self.points.load(self.nodes.load(corner) as usize);
        let ([ax, ay], [bx, by]) = (corner(from), corner(to));
        [bx - ax, by - ay]
    }
}
