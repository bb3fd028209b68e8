//! The calls for the CPU, which work on the threads of rayon's current pool.

mod msm;
pub(crate) mod multiples;
mod ntt;

pub use msm::msm;
pub use ntt::{extend, inverse_ntt, ntt};
