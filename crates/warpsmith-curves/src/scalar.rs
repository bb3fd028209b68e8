//! Numbers modulo a curve's order, in two forms that cannot be mixed up.

use std::marker::PhantomData;

use bytemuck::{Pod, Zeroable};
use warpsmith_modular::Element;

use crate::Curve;
use crate::curve::{Montgomery as _, Sealed};

/// [`Plain`] or [`Montgomery`]. Both are four limbs with the lowest first, so `bytemuck` can cast another library's
/// scalars to the one that they are. Limbs that are not below the order give wrong results, and nothing worse.
pub trait Scalar: Sealed + Pod + Send + Sync {
    /// The curve whose order is the modulus.
    type Curve: Curve;

    #[doc(hidden)]
    const IS_MONTGOMERY: bool;

    /// Takes the limbs to be in Montgomery form, whichever they are in.
    #[doc(hidden)]
    fn limbs_as_field(self) -> <Self::Curve as Curve>::Fr {
        Field::<Self>::from_limbs(&bytemuck::cast::<Self, [u64; 4]>(self))
    }

    #[doc(hidden)]
    fn from_limbs_of(field: <Self::Curve as Curve>::Fr) -> Self {
        let mut limbs = [0; 4];
        field.write_limbs(&mut limbs);
        bytemuck::cast(limbs)
    }
}

type Field<S> = <<S as Scalar>::Curve as Curve>::Fr;

macro_rules! scalar {
    ($(#[$doc:meta])* $name:ident, $is_montgomery:literal) => {
        $(#[$doc])*
        #[repr(C, align(16))]
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub struct $name<C>(Element, PhantomData<C>);

        // SAFETY: it is 32 bytes of limbs.
        unsafe impl<C: Curve> Zeroable for $name<C> {}
        // SAFETY: as above.
        unsafe impl<C: Curve> Pod for $name<C> {}

        impl<C: Curve> Sealed for $name<C> {}

        impl<C: Curve> Scalar for $name<C> {
            type Curve = C;
            const IS_MONTGOMERY: bool = $is_montgomery;
        }
    };
}

scalar! {
    /// A scalar as the number itself, which is how a `.wtns` file holds it.
    Plain, false
}
scalar! {
    /// A scalar x as x · 2²⁵⁶, which is how arkworks holds it in memory.
    Montgomery, true
}

impl<C: Curve> Plain<C> {
    /// `None` unless `value` is below the curve's order.
    pub fn new(value: Element) -> Option<Self> {
        C::order().contains(value).then_some(Self(value, PhantomData))
    }

    /// The number.
    pub fn value(self) -> Element {
        self.0
    }
}

impl<C: Curve> From<u64> for Plain<C> {
    fn from(value: u64) -> Self {
        Self(value.into(), PhantomData)
    }
}

impl<C: Curve> From<Plain<C>> for Montgomery<C> {
    fn from(plain: Plain<C>) -> Self {
        Self(C::order().for_host().to_montgomery(plain.0), PhantomData)
    }
}

impl<C: Curve> From<Montgomery<C>> for Plain<C> {
    fn from(montgomery: Montgomery<C>) -> Self {
        Self(C::order().for_host().from_montgomery(montgomery.0), PhantomData)
    }
}
