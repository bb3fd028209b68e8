//! The calls for a GPU or the emulator.

pub(crate) mod msm;
mod ntt;

pub use msm::msm;
#[doc(hidden)]
pub use msm::{Plan, msm_by};
pub use ntt::Ntt;
