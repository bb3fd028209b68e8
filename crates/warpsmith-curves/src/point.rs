//! Points of G1 and G2.

use std::fmt::Debug;

use ark_ec::AffineRepr;
use ark_ec::scalar_mul::glv::GLVConfig;
use ark_ec::short_weierstrass::{Affine, SWCurveConfig};
use ark_ff::{BigInteger, Field, PrimeField};
use bytemuck::{Pod, Zeroable};

use crate::curve::{Montgomery, Sealed};
use crate::device::Kernels;
use crate::error::check_length;
use crate::{Curve, Error, Result};

/// A point of [`G1`] or [`G2`].
///
/// In memory it is x and then y in Montgomery form, and all zeros at infinity. A `.zkey` or `.ptau` file holds points
/// in the same way, so `bytemuck` can cast them. Bytes that are no point give wrong results, and nothing worse.
pub trait Point: Sealed + Pod + Debug + Eq + Send + Sync {
    /// The curve that it is on.
    type Curve: Curve;

    #[doc(hidden)]
    type Group: GLVConfig<ScalarField = <Self::Curve as Curve>::Fr, BaseField: Montgomery>;
    #[doc(hidden)]
    const KERNELS: Kernels;

    /// The point at infinity.
    fn infinity() -> Self {
        Self::zeroed()
    }

    /// The group's standard generator.
    fn generator() -> Self {
        Self::from_affine(Self::Group::GENERATOR)
    }

    /// Reads what [`to_bytes`](Self::to_bytes) writes.
    ///
    /// # Errors
    /// If the length is wrong, if a coordinate is not below the prime, or if the point is not in the group.
    fn from_bytes(bytes: &[u8]) -> Result<Self> {
        check_length(size_of::<Self>(), bytes.len())?;
        let coordinate = |bytes: &[u8]| {
            let part = |bytes| {
                let part = Part::<Self>::from_le_bytes_mod_order(bytes);
                Some(part).filter(|part| part.into_bigint().to_bytes_le() == bytes)
            };
            let parts: Option<Vec<_>> = bytes.chunks(size_of::<Part<Self>>()).map(part).collect();
            parts.and_then(Coordinate::<Self>::from_base_prime_field_elems).ok_or(Error::NotReduced)
        };
        let (x, y) = bytes.split_at(bytes.len() / 2);
        let point = Self::from_affine(Affine::new_unchecked(coordinate(x)?, coordinate(y)?));
        point.check().map(|()| point)
    }

    /// x and then y as plain little-endian numbers, or zeros for infinity. In G2 each is c₀ + c₁ · u, and c₀ comes
    /// first.
    fn to_bytes(&self) -> Vec<u8> {
        let (x, y) = self.to_affine().xy().unwrap_or_default();
        let parts = x.to_base_prime_field_elements().chain(y.to_base_prime_field_elements());
        parts.flat_map(|part| part.into_bigint().to_bytes_le()).collect()
    }

    /// Checks a point that was cast from bytes.
    ///
    /// # Errors
    /// If a coordinate is not below the prime, or if the point is not in the group.
    fn check(&self) -> Result<()> {
        self.check_on_curve()?;
        if self.to_affine().is_in_correct_subgroup_assuming_on_curve() { Ok(()) } else { Err(Error::NotInSubgroup) }
    }

    /// The part of `check` that takes no scalar multiplication.
    #[doc(hidden)]
    fn check_on_curve(&self) -> Result<()> {
        if !halves(self).into_iter().all(Coordinate::<Self>::is_reduced) {
            return Err(Error::NotReduced);
        }
        if self.to_affine().is_on_curve() { Ok(()) } else { Err(Error::NotOnCurve) }
    }

    #[doc(hidden)]
    fn to_affine(&self) -> Affine<Self::Group> {
        // For these curves, arkworks too takes (0, 0) to be infinity.
        let [x, y] = halves(self).map(Coordinate::<Self>::from_limbs);
        Affine::new_unchecked(x, y)
    }

    #[doc(hidden)]
    fn from_affine(affine: Affine<Self::Group>) -> Self {
        let (mut point, (x, y)) = ([Self::zeroed()], affine.xy().unwrap_or_default());
        let (x_limbs, y_limbs) =
            bytemuck::cast_slice_mut(&mut point).split_at_mut(size_of::<Self>() / size_of::<u64>() / 2);
        x.write_limbs(x_limbs);
        y.write_limbs(y_limbs);
        point[0]
    }
}

pub(crate) type Coordinate<P> = <<P as Point>::Group as ark_ec::CurveConfig>::BaseField;
type Part<P> = <Coordinate<P> as Field>::BasePrimeField;

/// The limbs of x and of y.
fn halves<P: Point>(point: &P) -> [&[u64]; 2] {
    let limbs: &[u64] = bytemuck::cast_slice(std::slice::from_ref(point));
    limbs.split_at(limbs.len() / 2).into()
}

macro_rules! group {
    ($(#[$doc:meta])* $name:ident, $parts:literal) => {
        $(#[$doc])*
        #[repr(C, align(16))]
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub struct $name<C: Curve>([C::Limbs; 2 * $parts]);

        // SAFETY: it is limbs alone, and a multiple of 16 bytes of them.
        unsafe impl<C: Curve> Zeroable for $name<C> {}
        // SAFETY: as above.
        unsafe impl<C: Curve> Pod for $name<C> {}

        impl<C: Curve> Sealed for $name<C> {}

        impl<C: Curve> Point for $name<C> {
            type Curve = C;
            type Group = C::$name;
            const KERNELS: Kernels = C::KERNELS[$parts - 1];
        }
    };
}

group! {
    /// A [`Point`] of a curve's first group.
    G1, 1
}
group! {
    /// A [`Point`] of a curve's second group, whose coordinates are twice as long.
    G2, 2
}
