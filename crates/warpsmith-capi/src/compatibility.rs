//! The four functions of an earlier CUDA library. Its three additions differed in their kernels; here one serves all.

use std::ffi::c_int;

use warpsmith_field::{Batch, Element};

use crate::arithmetic::Job;
use crate::backend;
use crate::failure::{Failure, Status};
use crate::last_error::report;

#[unsafe(no_mangle)]
extern "C" fn init_optimized_cuda_device() -> Status {
    report(|| backend::gpu().map(drop))
}

macro_rules! export_addition {
    ($name:ident) => {
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(
            a: *const Element,
            b: *const Element,
            out: *mut Element,
            modulus: *const Element,
            n: c_int,
        ) -> Status {
            report(|| {
                let n = usize::try_from(n).map_err(|_| Failure::NegativeCount(n))?;
                let job = Job { out, modulus, n, backend: backend::AUTO };
                // SAFETY: the C caller keeps the crate's contract.
                unsafe { job.binary(a, b, |a, b| Batch::Add(a, b)) }
            })
        }
    };
}

export_addition!(gpu_optimized_field_addition);
export_addition!(gpu_shared_memory_field_addition);
export_addition!(gpu_vectorized_field_addition);
