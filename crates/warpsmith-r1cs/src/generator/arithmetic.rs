//! The host's own forms of a module's costliest functions, for numbers of eight words.
//!
//! WebAssembly has no product of 64-bit limbs, and circom's `**` takes 256 squarings for any exponent. Each function
//! takes addresses in the module's memory, and reads all of its operands before it writes.

use num_integer::Integer;
use warpsmith_modular::HostModulus;
use wasmtime::{Caller, Linker, Result, Trap, bail};

use super::host::Host;
use crate::Element;
use crate::prime::big;
use crate::read::element;

pub const MODULE: &str = "arithmetic";
pub const FUNCTIONS: [&str; 6] = [PRODUCT, SQUARE, TO_PLAIN, POWER, INVERSE, DIVISION];

const PRODUCT: &str = "Fr_F1m_mul";
const SQUARE: &str = "Fr_F1m_square";
const TO_PLAIN: &str = "Fr_F1m_fromMontgomery";
const POWER: &str = "Fr_F1m_exp";
const INVERSE: &str = "Fr_int_inverseMod";
const DIVISION: &str = "Fr_int_div";

/// What a product takes, in the [units](super::meter) of a module's work.
const PRODUCT_WORK: u64 = 10;

pub fn link(linker: &mut Linker<Host>) -> Result<()> {
    linker.func_wrap(MODULE, PRODUCT, |caller: Caller<Host>, a: u32, b: u32, to: u32| {
        apply(caller, [a, b], to, |modulus, [a, b]| (modulus.multiply(a, b), 1))
    })?;
    linker.func_wrap(MODULE, SQUARE, |caller: Caller<Host>, x: u32, to: u32| {
        apply(caller, [x], to, |modulus, [x]| (modulus.square(x), 1))
    })?;
    linker.func_wrap(MODULE, TO_PLAIN, |caller: Caller<Host>, x: u32, to: u32| {
        apply(caller, [x], to, |modulus, [x]| (modulus.from_montgomery(x), 1))
    })?;
    linker.func_wrap(MODULE, POWER, |caller: Caller<Host>, x: u32, exponent: u32, bytes: u32, to: u32| {
        if bytes as usize != size_of::<Element>() {
            bail!("it takes a power as circom's modules do not");
        }
        apply(caller, [x, exponent], to, |modulus, [x, exponent]| {
            let limbs = exponent.0.iter().rposition(|&limb| limb != 0).map_or(0, |top| top as u64);
            (modulus.power(x, exponent), 16 + 128 * limbs)
        })
    })?;
    // The second address is always that of the prime. As in the module, the inverse of 0 is 0.
    linker.func_wrap(MODULE, INVERSE, |caller: Caller<Host>, x: u32, _: u32, to: u32| {
        apply(caller, [x], to, |modulus, [x]| (modulus.invert(x).unwrap_or(Element::ZERO), 200))
    })?;
    linker.func_wrap(MODULE, DIVISION, divide)?;
    Ok(())
}

/// `operation` gives its result and about how many products it took.
#[inline(always)]
fn apply<const N: usize>(
    mut caller: Caller<Host>,
    operands: [u32; N],
    to: u32,
    operation: impl FnOnce(&HostModulus, [Element; N]) -> (Element, u64),
) -> Result<()> {
    let (memory, host) = caller.data().memory()?.data_and_store_mut(&mut caller);
    let Some(modulus) = &host.modulus else { bail!("it computes before it has given its prime") };
    let mut values = [Element::ZERO; N];
    for (value, address) in values.iter_mut().zip(operands) {
        *value = bytemuck::pod_read_unaligned(number(memory, address)?);
    }
    let (result, products) = operation(modulus, values);
    *number(memory, to)? = bytemuck::cast(result);
    host.spend(products * PRODUCT_WORK)
}

/// An address of 0 stands for a result that is not wanted.
fn divide(mut caller: Caller<Host>, dividend: u32, divisor: u32, quotient: u32, remainder: u32) -> Result<()> {
    let memory = caller.data().memory()?.data_mut(&mut caller);
    let (dividend, divisor) = (element(number(memory, dividend)?), element(number(memory, divisor)?));
    if divisor == Element::ZERO {
        return Err(Trap::IntegerDivisionByZero.into());
    }
    let (whole, rest) = match (dividend.0, divisor.0) {
        // Most are of indices.
        ([dividend, 0, 0, 0], [divisor, 0, 0, 0]) => ((dividend / divisor).into(), (dividend % divisor).into()),
        _ => {
            let (whole, rest) = big(dividend).div_rem(&big(divisor));
            (element(&whole.to_bytes_le()), element(&rest.to_bytes_le()))
        }
    };
    for (address, value) in [(remainder, rest), (quotient, whole)].into_iter().filter(|(address, _)| *address != 0) {
        *number(memory, address)? = bytemuck::cast(value);
    }
    caller.data_mut().spend(8 * PRODUCT_WORK)
}

#[inline(always)]
fn number(memory: &mut [u8], address: u32) -> Result<&mut [u8; size_of::<Element>()], Trap> {
    memory.get_mut(address as usize..).and_then(<[u8]>::first_chunk_mut).ok_or(Trap::MemoryOutOfBounds)
}
