//! The same system as a sparse matrix on the host. It is integrated by quadrature, so it shares no formula with the
//! kernels.

use std::collections::BTreeMap;

use warpsmith_kernels_example_fem::Point;

use crate::mesh::Mesh;

pub struct HostSystem {
    rows: Vec<BTreeMap<usize, f64>>,
    pub load: Vec<f64>,
}

impl HostSystem {
    pub fn assemble(mesh: &Mesh, source: &[f64]) -> Self {
        let mut system = Self { rows: vec![BTreeMap::new(); source.len()], load: vec![0.0; source.len()] };
        let is_inside = |node: u32| mesh.points[node as usize].iter().all(|&at| 0.0 < at && at < 1.0);
        for nodes in &mesh.elements {
            let corners: Vec<Point> = nodes.iter().map(|&node| mesh.points[node as usize]).collect();
            for (weight, slopes) in quadrature(nodes.len()) {
                let (scale, gradients) = map_to_element(&corners, &slopes);
                let inside = || nodes.iter().zip(&gradients).filter(|(node, _)| is_inside(**node));
                for (&row, [ax, ay]) in inside() {
                    let row = row as usize;
                    system.load[row] += weight * scale * source[row] / nodes.len() as f64;
                    for (&column, [bx, by]) in inside() {
                        *system.rows[row].entry(column as usize).or_default() += weight * scale * (ax * bx + ay * by);
                    }
                }
            }
        }
        system
    }

    pub fn multiply(&self, x: &[f64]) -> Vec<f64> {
        self.rows.iter().map(|row| row.iter().map(|(&column, entry)| entry * x[column]).sum()).collect()
    }
}

/// Gauss points of the unit triangle or square: each one's weight, and the shape functions' gradients there.
fn quadrature(corners: usize) -> Vec<(f64, Vec<Point>)> {
    if corners == 3 {
        return vec![(0.5, vec![[-1.0, -1.0], [1.0, 0.0], [0.0, 1.0]])];
    }
    let places = [-1.0, 1.0].map(|side| 0.5 + side * 0.5 / 3f64.sqrt());
    let at = |s: f64, t: f64| (0.25, vec![[t - 1.0, s - 1.0], [1.0 - t, -s], [t, s], [-t, 1.0 - s]]);
    places.into_iter().flat_map(|s| places.map(|t| at(s, t))).collect()
}

/// Returns the determinant of the map from the unit element, and the gradients after that map.
fn map_to_element(corners: &[Point], slopes: &[Point]) -> (f64, Vec<Point>) {
    let derivative =
        |of: usize, by: usize| corners.iter().zip(slopes).map(|(corner, slope)| corner[of] * slope[by]).sum::<f64>();
    let [xs, xt, ys, yt] = [derivative(0, 0), derivative(0, 1), derivative(1, 0), derivative(1, 1)];
    let scale = xs * yt - xt * ys;
    (scale, slopes.iter().map(|[s, t]| [(yt * s - ys * t) / scale, (xs * t - xt * s) / scale]).collect())
}
