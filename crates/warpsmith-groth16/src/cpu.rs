//! A proof's sums on the CPU.

use std::sync::Arc;

use rayon::join;
use rayon::prelude::*;
use warpsmith_curves::{Curve, Element, Montgomery, Plain, cpu};

use crate::Result;
use crate::key::{Key, Matrices};
use crate::prover::{BackEnd, Sums};

impl<C: Curve> BackEnd<C> for Arc<Key<C>> {
    fn sums(&self, witness: &[Element]) -> Result<Sums<C>> {
        let scalars: Vec<Plain<C>> = witness.iter().map(|&value| bytemuck::cast(value)).collect();
        let in_g1 = |points: &[_]| cpu::msm(points, &scalars[scalars.len() - points.len()..]);
        let ((b2, h), (c, (a, b1))) = join(
            || join(|| cpu::msm(&self.b2, &scalars), || cpu::msm(&self.h, &quotient::<C>(&self.matrices, witness)?)),
            || join(|| in_g1(&self.c), || join(|| in_g1(&self.a), || in_g1(&self.b1))),
        );
        Ok(Sums { a: a?, b1: b1?, b2: b2?, c: c?, h: h? })
    }
}

/// The values of A · B − C between the rows, where C is taken to be A · B on each row.
fn quotient<C: Curve>(matrices: &Matrices, witness: &[Element]) -> warpsmith_curves::Result<Vec<Montgomery<C>>> {
    let order = C::order().for_host();
    let row = |bounds: &[u32]| {
        let entries = matrices.order[bounds[0] as usize..bounds[1] as usize].iter();
        let terms = entries.map(|&index| matrices.coefficients[index as usize]);
        let terms = terms.map(|entry| order.multiply(bytemuck::cast(entry.value), witness[entry.wire as usize]));
        bytemuck::cast(terms.fold(Element::ZERO, |sum, term| order.add(sum, term)))
    };
    let product_less = |a: &[Montgomery<C>], b: &[Montgomery<C>], c: &mut [Montgomery<C>]| {
        let [a, b]: [&[Element]; 2] = [a, b].map(bytemuck::cast_slice);
        (a, b, bytemuck::cast_slice_mut(c))
            .into_par_iter()
            .for_each(|(&a, &b, c)| *c = order.subtract(order.multiply(a, b), *c));
    };
    let mut rows: Vec<Montgomery<C>> = matrices.bounds.par_windows(2).map(row).collect();
    let (a, b) = rows.split_at_mut(matrices.bounds.len() / 2);
    let mut c = vec![bytemuck::Zeroable::zeroed(); a.len()];
    product_less(a, b, &mut c);
    [&mut *a, b, &mut c].into_iter().try_for_each(cpu::extend)?;
    product_less(a, b, &mut c);
    Ok(c)
}
