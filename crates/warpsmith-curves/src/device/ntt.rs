//! Transforms on a device.

use std::marker::PhantomData;
use std::sync::OnceLock;

use ark_ff::{Field, One};
use warpsmith_kernels_curves::ntt::{self as kernels, Pass, SHARED_BYTES, THREADS, TILE_BITS};
use warpsmith_modular::Element;
use warpsmith_runtime::{Buffer, Launch, Stream};
use warpsmith_simt::{Slice, SliceMut};

use crate::curve::root_of_unity;
use crate::error::{check_length, check_transform_length};
use crate::{Curve, Montgomery, Result, Scalar};

/// Transforms of one length, whose table stays on the device.
///
/// Items are in natural order before and after, and keep their form. Each call returns once its work is queued. The
/// roots of unity are those of [`cpu::ntt`](crate::cpu::ntt).
#[derive(Debug)]
pub struct Ntt<C> {
    len: usize,
    twiddles: Buffer<Element>,
    inverse_len: Buffer<Element>,
    /// Made for the first call of `extend`.
    shifts: OnceLock<Buffer<Element>>,
    curve: PhantomData<C>,
}

impl<C: Curve> Ntt<C> {
    /// Prepares transforms of `len` items on `stream`.
    ///
    /// # Errors
    /// If `len` is not a power of two or is above [`MAX_LEN`](crate::MAX_LEN), or if the device fails.
    pub fn new(stream: &Stream, len: usize) -> Result<Self> {
        check_transform_length(len)?;
        let twiddles =
            powers::<C>(stream, len / 2, [C::Fr::one(), root_of_unity::<C>(len)], len.ilog2().saturating_sub(1))?;
        let inverse_len = stream.upload(&[element::<C>(inverse::<C>(len))])?;
        Ok(Self { len, twiddles, inverse_len, shifts: OnceLock::new(), curve: PhantomData })
    }

    /// Replaces the coefficients of a polynomial by its values at 1, ω, ω² and so on.
    ///
    /// # Errors
    /// If `items` has another length, or if the device fails.
    pub fn forward<S: Scalar<Curve = C>>(&self, items: SliceMut<S>) -> Result<()> {
        self.transform(items.cast(), false, Slice::default())
    }

    /// Undoes [`forward`](Self::forward).
    ///
    /// # Errors
    /// If `items` has another length, or if the device fails.
    pub fn inverse<S: Scalar<Curve = C>>(&self, items: SliceMut<S>) -> Result<()> {
        self.transform(items.cast(), true, self.inverse_len.view())
    }

    /// Replaces the values of a polynomial by those half-way between, at the odd powers of the next root of unity, √ω.
    ///
    /// # Errors
    /// If `items` has another length, or if the device fails.
    pub fn extend<S: Scalar<Curve = C>>(&self, items: SliceMut<S>) -> Result<()> {
        let shifts = match self.shifts.get() {
            Some(shifts) => shifts,
            None => {
                let factors = [inverse::<C>(self.len), root_of_unity::<C>(2 * self.len)];
                let shifts = powers::<C>(self.twiddles.stream(), self.len, factors, 0)?;
                self.shifts.get_or_init(|| shifts)
            }
        };
        self.transform(items.cast(), true, shifts.view())?;
        self.forward(items)
    }

    fn transform(&self, items: SliceMut<Element>, is_inverse: bool, factors: Slice<Element>) -> Result<()> {
        check_length(self.len, items.len())?;
        let (stream, index_bits) = (self.twiddles.stream(), self.len.ilog2());
        let passes = index_bits.div_ceil(TILE_BITS).max(1);
        let mut scratch = stream.alloc(if passes > 1 { self.len } else { 0 })?;
        let (scratch, mut input, mut low_bit) = (scratch.view_mut(), items, index_bits);
        let launch = Launch::exact(self.len.div_ceil(1 << TILE_BITS), THREADS).shared_bytes(SHARED_BYTES);
        for passes_left in (1..=passes).rev() {
            let (stages, output) = (low_bit / passes_left, if passes_left == 1 { items } else { scratch });
            low_bit -= stages;
            let twiddles = self.twiddles.view();
            let pass = Pass { twiddles, factors, index_bits, low_bit, stages, is_inverse: is_inverse.into() };
            stream.launch(launch, kernels::transform(C::order(), pass, input.read_only(), output))?;
            input = output;
        }
        Ok(())
    }
}

fn inverse<C: Curve>(len: usize) -> C::Fr {
    C::Fr::from(len as u64).inverse().expect("a power of two is not 0")
}

fn element<C: Curve>(value: C::Fr) -> Element {
    bytemuck::cast(Montgomery::<C>::from_limbs_of(value))
}

fn powers<C: Curve>(
    stream: &Stream,
    len: usize,
    first_and_base: [C::Fr; 2],
    reversed_bits: u32,
) -> Result<Buffer<Element>> {
    let (mut powers, [first, base]) = (stream.alloc(len)?, first_and_base.map(element::<C>));
    let call = kernels::powers(C::order(), first, base, reversed_bits, powers.view_mut());
    stream.launch(Launch::resident(len, THREADS), call)?;
    Ok(powers)
}
