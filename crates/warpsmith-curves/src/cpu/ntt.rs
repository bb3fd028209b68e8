//! Transforms by arkworks, with snarkjs's roots of unity.

use ark_ff::Field;
use ark_poly::{EvaluationDomain, Radix2EvaluationDomain as Domain};

use crate::curve::root_of_unity;
use crate::error::check_transform_length;
use crate::{Curve, Result, Scalar};

/// Replaces the coefficients of a polynomial by its values at 1, ω, ω² and so on.
///
/// For n items and the order r, ω is 5 to the power of (r − 1) / n, as in snarkjs. arkworks has the same ω for BN254,
/// and another for BLS12-381.
///
/// # Errors
/// If the length is not a power of two or is above [`MAX_LEN`](crate::MAX_LEN).
pub fn ntt<S: Scalar>(items: &mut [S]) -> Result<()> {
    in_domain(items, |domain, items| domain.fft_in_place(items))
}

/// Undoes [`ntt`].
///
/// # Errors
/// As for [`ntt`].
pub fn inverse_ntt<S: Scalar>(items: &mut [S]) -> Result<()> {
    in_domain(items, |domain, items| domain.ifft_in_place(items))
}

/// Replaces the values of a polynomial by those half-way between, at the odd powers of the next root of unity, √ω.
///
/// # Errors
/// As for [`ntt`].
pub fn extend<S: Scalar>(items: &mut [S]) -> Result<()> {
    in_domain(items, |domain, items| {
        domain.ifft_in_place(items);
        let shifted = domain.get_coset(root_of_unity::<S::Curve>(2 * items.len())).expect("a root of unity is not 0");
        shifted.fft_in_place(items);
    })
}

/// A transform is linear, so the limbs of either form can pass for those of arkworks.
fn in_domain<C: Curve, S: Scalar<Curve = C>>(
    items: &mut [S],
    work: impl FnOnce(Domain<C::Fr>, &mut Vec<C::Fr>),
) -> Result<()> {
    check_transform_length(items.len())?;
    let mut domain = Domain::new(items.len()).expect("both fields have roots of unity up to the limit");
    domain.group_gen = root_of_unity::<C>(items.len());
    domain.group_gen_inv = domain.group_gen.inverse().expect("a root of unity is not 0");
    let mut values = items.iter().map(|item| item.limbs_as_field()).collect();
    work(domain, &mut values);
    items.iter_mut().zip(values).for_each(|(item, value)| *item = S::from_limbs_of(value));
    Ok(())
}
