//! A proof's sums on a device, where the key stays from one proof to the next.

use std::panic::resume_unwind;
use std::thread::{self, ScopedJoinHandle};

use rayon::prelude::*;
use warpsmith_curves::device::{Ntt, msm};
use warpsmith_curves::{Curve, Element, G1, G2, Montgomery, Plain, Point};
use warpsmith_kernels_curves::quotient::{Coefficient, Rows, THREADS, evaluate_rows, product_less};
use warpsmith_runtime::{Buffer, Device, Launch, Stream};

use crate::Result;
use crate::key::Key;
use crate::prover::{BackEnd, Sums};

/// A sum ends in steps that leave most of a GPU idle, so the sums run side by side, each on the stream of its points.
pub(crate) struct DeviceKey<C: Curve> {
    coefficients: Buffer<Coefficient>,
    order: Buffer<u32>,
    bounds: Buffer<u32>,
    ntt: Ntt<C>,
    h: Buffer<G1<C>>,
    a: Buffer<G1<C>>,
    c: Buffer<G1<C>>,
    b1: Buffer<G1<C>>,
    b2: Buffer<G2<C>>,
}

impl<C: Curve> DeviceKey<C> {
    pub fn upload(key: &Key<C>, device: &Device) -> Result<Self> {
        let streams: Vec<_> = device.streams().collect();
        thread::scope(|scope| {
            let a_and_c = scope.spawn(|| [&key.a, &key.c].map(|points| streams[1].upload(points)));
            let (b1, b2) = (scope.spawn(|| streams[2].upload(&key.b1)), scope.spawn(|| streams[3].upload(&key.b2)));
            let (stream, matrices) = (&streams[0], &key.matrices);
            let (coefficients, h) = (stream.upload(&matrices.coefficients)?, stream.upload(&key.h)?);
            let (order, bounds) = (stream.upload(&matrices.order)?, stream.upload(&matrices.bounds)?);
            let (ntt, [a, c]) = (Ntt::new(stream, h.len())?, joined(a_and_c));
            Ok(Self { coefficients, order, bounds, ntt, h, a: a?, c: c?, b1: joined(b1)?, b2: joined(b2)? })
        })
    }

    /// Sums the points for H times the values of A · B − C between the rows, where C is taken to be A · B on each row.
    fn sum_quotient(&self, witness: &Buffer<Element>) -> Result<G1<C>> {
        let (stream, modulus, len) = (self.h.stream(), C::order(), self.h.len());
        let (mut values, mut c) = (stream.alloc(2 * len)?, stream.zeros(len)?);
        let (values, c) = (values.view_mut(), c.view_mut());
        let rows =
            Rows { coefficients: self.coefficients.view(), order: self.order.view(), bounds: self.bounds.view() };
        stream.launch(Launch::covering([2 * len], [THREADS]), evaluate_rows(modulus, rows, witness.view(), values))?;

        let (a, b) = (values.range(0..len), values.skip(len));
        let multiply =
            || stream.launch(Launch::resident(len, THREADS), product_less(modulus, a.read_only(), b.read_only(), c));
        multiply()?;
        [a, b, c].into_iter().try_for_each(|values| self.ntt.extend(values.cast::<Montgomery<C>>()))?;
        multiply()?;
        Ok(msm(stream, self.h.view(), c.read_only().cast::<Montgomery<C>>())?)
    }
}

impl<C: Curve> BackEnd<C> for DeviceKey<C> {
    fn sums(&self, witness: &[Element]) -> Result<Sums<C>> {
        // One thread cannot fill the link to the device, so each stream takes a piece.
        let streams = [self.h.stream(), self.a.stream(), self.b1.stream(), self.b2.stream()];
        let pieces = witness.par_chunks(witness.len().div_ceil(streams.len())).zip(streams);
        let pieces = pieces.map(|(piece, stream)| stream.upload(piece)).collect::<Result<Vec<_>, _>>()?;
        // Streams that shared one buffer would wait for each other.
        let whole = |stream: &Stream| -> Result<_> {
            let (mut whole, mut start) = (stream.alloc(witness.len())?, 0);
            for piece in &pieces {
                stream.copy(piece.view(), whole.view_mut().skip(start).range(0..piece.len()))?;
                start += piece.len();
            }
            Ok(whole)
        };
        let [witness, for_a, for_b1, for_b2] = streams.map(whole);
        let (witness, for_a, for_b1, for_b2) = (witness?, for_a?, for_b1?, for_b2?);
        thread::scope(|scope| {
            let b2 = scope.spawn(|| sum(&self.b2, &for_b2));
            let a_and_c = scope.spawn(|| [&self.a, &self.c].map(|points| sum(points, &for_a)));
            let b1 = scope.spawn(|| sum(&self.b1, &for_b1));
            let (h, [a, c]) = (self.sum_quotient(&witness)?, joined(a_and_c));
            Ok(Sums { a: a?, b1: joined(b1)?, b2: joined(b2)?, c: c?, h })
        })
    }
}

/// Sums the points times the last values of the witness.
fn sum<P: Point>(points: &Buffer<P>, witness: &Buffer<Element>) -> Result<P> {
    let scalars = witness.view().skip(witness.len() - points.len());
    Ok(msm(points.stream(), points.view(), scalars.cast::<Plain<P::Curve>>())?)
}

fn joined<T>(thread: ScopedJoinHandle<T>) -> T {
    thread.join().unwrap_or_else(|panic| resume_unwind(panic))
}
