//! The calls for a GPU or the emulator.

mod msm;
pub(crate) mod multiples;
mod ntt;

pub use msm::msm;
#[doc(hidden)]
pub use msm::{Plan, msm_by};
pub use ntt::Ntt;
use warpsmith_kernels_curves::buckets::{accumulate, add_up};
use warpsmith_kernels_curves::multiples::{add_halves, add_ranges, make_affine, multiply_each};

/// One group's instances of the kernels.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub struct Kernels {
    sum_buckets: msm::SumBuckets,
    launch: multiples::LaunchStep,
}

impl Kernels {
    pub(crate) const fn of<const N: usize, const LANES: usize>() -> Self
    where
        (): accumulate<N, LANES> + add_up<N, LANES>,
        (): multiply_each<N, LANES> + add_halves<N, LANES> + add_ranges<N, LANES> + make_affine<N, LANES>,
    {
        Self { sum_buckets: msm::sum_buckets::<N, LANES>, launch: multiples::launch::<N, LANES> }
    }
}
