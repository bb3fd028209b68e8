//! Work on whole lists of points in the host's memory, which is what keys are made of.

use warpsmith_runtime::Stream;

use crate::error::{check_length, check_transform_length};
use crate::{Error, Point, Result, Scalar, cpu, device};

/// Where work on lists of points is done. The results are the same.
///
/// The points must be in their group. No call checks that.
#[derive(Clone, Debug)]
pub enum Processor {
    /// The threads of rayon's current pool.
    Cpu,
    /// A GPU or the emulator.
    Device(Stream),
}

impl Processor {
    /// The sum of each point times its scalar.
    ///
    /// # Errors
    /// If the lengths differ or are above [`MAX_LEN`](crate::MAX_LEN), or if the device fails.
    pub fn msm<P: Point, S: Scalar<Curve = P::Curve>>(&self, points: &[P], scalars: &[S]) -> Result<P> {
        match self {
            Self::Cpu => cpu::msm(points, scalars),
            Self::Device(stream) => device::msm(stream, stream.upload(points)?.view(), stream.upload(scalars)?.view()),
        }
    }

    /// Each point times its scalar. Every list that is made of the scalars is wiped, on the host and on the device.
    ///
    /// # Errors
    /// As for [`msm`](Self::msm).
    pub fn multiples<P: Point, S: Scalar<Curve = P::Curve>>(&self, points: &[P], scalars: &[S]) -> Result<Vec<P>> {
        check_length(points.len(), scalars.len())?;
        self.sums(points, scalars, &Vec::from_iter(0..=points.len() as u32))
    }

    /// Many sums of points times scalars. Sum i has the terms from `bounds[i]` up to `bounds[i + 1]`.
    ///
    /// # Errors
    /// As for [`msm`](Self::msm), or if the bounds do not lead from 0 to the number of terms.
    pub fn sums<P: Point, S: Scalar<Curve = P::Curve>>(
        &self,
        points: &[P],
        scalars: &[S],
        bounds: &[u32],
    ) -> Result<Vec<P>> {
        check_length(points.len(), scalars.len())?;
        if bounds.first() != Some(&0) || !bounds.is_sorted() || bounds.last() != Some(&(points.len() as u32)) {
            return Err(Error::Bounds);
        }
        check_length(bounds.len() - 1, bounds.len() - 1)?;
        match self {
            Self::Device(stream) if !points.is_empty() => device::multiples::sums(stream, points, scalars, bounds),
            _ => Ok(cpu::multiples::sums(points, scalars, bounds)),
        }
    }

    /// The [inverse transform](cpu::inverse_ntt) of points. It takes a point times 1, τ, τ² and so on to that point times
    /// each Lagrange polynomial at τ. `advance` is told of each share of the work as it is done.
    ///
    /// # Errors
    /// If the length is not a power of two or is above [`MAX_LEN`](crate::MAX_LEN), or if the device fails.
    pub fn inverse_ntt<P: Point>(&self, points: &[P], advance: &dyn Fn(f64)) -> Result<Vec<P>> {
        check_transform_length(points.len())?;
        match self {
            Self::Device(stream) if points.len() > 1 => device::multiples::lagrange(stream, points, advance),
            _ => Ok(cpu::multiples::lagrange(points, advance)),
        }
    }
}
