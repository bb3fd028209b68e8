//! `warpsmith_check_gates`.

use std::ffi::c_int;

use warpsmith_field::{Element, Field, Gates};

use crate::array::{Array, read_one};
use crate::backend;
use crate::failure::Status;
use crate::last_error::report;

#[unsafe(no_mangle)]
unsafe extern "C" fn warpsmith_check_gates(
    a: *const Element,
    b: *const Element,
    c: *const Element,
    operations: *const u8,
    verdicts: *mut u8,
    modulus: *const Element,
    n: usize,
    backend: c_int,
) -> Status {
    // SAFETY: the C caller keeps the crate's contract, and the inputs are borrowed only inside the inner closure.
    report(|| unsafe {
        let field = Field::new(read_one("modulus", modulus)?)?;
        let (a, b, c) = (Array::new("a", a, n)?, Array::new("b", b, n)?, Array::new("c", c, n)?);
        let operations = Array::new("operations", operations, n)?;
        let inputs = [a.addresses(), b.addresses(), c.addresses(), operations.addresses()];
        Array::new("verdicts", verdicts, n)?.write(&inputs, |verdicts| {
            let gates = Gates { a: &*a.read()?, b: &*b.read()?, c: &*c.read()?, operations: &*operations.read()? };
            Ok(field.check_gates(backend::choose(backend)?, gates, verdicts)?)
        })
    })
}
