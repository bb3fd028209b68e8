//! The `warpsmith_field_*` functions.

use std::ffi::c_int;

use warpsmith_field::{Batch, Element, Field};

use crate::array::{Array, read_one};
use crate::backend;
use crate::failure::{Result, Status};
use crate::last_error::report;

/// The arguments that every function ends with.
pub(crate) struct Job {
    pub out: *mut Element,
    pub modulus: *const Element,
    pub n: usize,
    pub backend: c_int,
}

impl Job {
    /// Runs the batch that `batch` makes of the array `a`.
    ///
    /// # Safety
    /// The pointers keep the crate's contract.
    unsafe fn unary(self, a: *const Element, batch: impl FnOnce(&[Element]) -> Batch<&[Element]>) -> Result<()> {
        // SAFETY: the caller vouches for the pointers.
        unsafe { self.binary(a, a, |a, _| batch(a)) }
    }

    /// Runs the batch that `batch` makes of the arrays `a` and `b`.
    ///
    /// # Safety
    /// The pointers keep the crate's contract.
    pub unsafe fn binary(
        self,
        a: *const Element,
        b: *const Element,
        batch: impl for<'a> FnOnce(&'a [Element], &'a [Element]) -> Batch<&'a [Element]>,
    ) -> Result<()> {
        // SAFETY: the caller vouches for the pointers, and the inputs are borrowed only inside the closure.
        unsafe {
            let field = Field::new(read_one("modulus", self.modulus)?)?;
            let (a, b) = (Array::new("a", a, self.n)?, Array::new("b", b, self.n)?);
            Array::new("out", self.out, self.n)?.write(&[a.addresses(), b.addresses()], |out| {
                Ok(field.run(backend::choose(self.backend)?, batch(&a.read()?, &b.read()?), out)?)
            })
        }
    }
}

/// Exports a function of one or two arrays that runs a variant of [`Batch`].
macro_rules! export {
    ($name:ident = $arity:ident $variant:ident($($input:ident),+)) => {
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(
            $($input: *const Element,)+
            out: *mut Element,
            modulus: *const Element,
            n: usize,
            backend: c_int,
        ) -> Status {
            let job = Job { out, modulus, n, backend };
            // SAFETY: the C caller keeps the crate's contract.
            report(|| unsafe { job.$arity($($input,)+ |$($input),+| Batch::$variant($($input),+)) })
        }
    };
}

export!(warpsmith_field_add = binary Add(a, b));
export!(warpsmith_field_subtract = binary Subtract(a, b));
export!(warpsmith_field_multiply = binary Multiply(a, b));
export!(warpsmith_field_montgomery_multiply = binary MontgomeryMultiply(a, b));
export!(warpsmith_field_negate = unary Negate(a));
export!(warpsmith_field_square = unary Square(a));
export!(warpsmith_field_invert = unary Invert(a));
export!(warpsmith_field_to_montgomery = unary ToMontgomery(a));
export!(warpsmith_field_from_montgomery = unary FromMontgomery(a));

#[unsafe(no_mangle)]
unsafe extern "C" fn warpsmith_field_power(
    a: *const Element,
    exponent: *const Element,
    out: *mut Element,
    modulus: *const Element,
    n: usize,
    backend: c_int,
) -> Status {
    // SAFETY: the C caller keeps the crate's contract.
    report(|| unsafe {
        let exponent = read_one("exponent", exponent)?;
        Job { out, modulus, n, backend }.unary(a, |a| Batch::Power(a, exponent))
    })
}
