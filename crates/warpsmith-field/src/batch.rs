//! What a batch asks for.

use std::convert::Infallible;

use warpsmith_kernels_field::rules;

use crate::Element;

/// An operation and its operands, which are slices on the host or views on a device.
///
/// Operands must be below the modulus. They and the results are plain numbers unless the name says otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Batch<I> {
    /// a + b.
    Add(I, I),
    /// a − b.
    Subtract(I, I),
    /// −a.
    Negate(I),
    /// a · b.
    Multiply(I, I),
    /// a².
    Square(I),
    /// Each a to one power, which may be any number. 0⁰ is 1.
    Power(I, Element),
    /// 1 / a.
    Invert(I),
    /// a · 2²⁵⁶.
    ToMontgomery(I),
    /// a / 2²⁵⁶.
    FromMontgomery(I),
    /// a · b / 2²⁵⁶: the product in Montgomery form, at half the work of a plain one.
    MontgomeryMultiply(I, I),
}

impl<I> Batch<I> {
    pub(crate) fn try_map<'a, J, E>(&'a self, mut change: impl FnMut(&'a I) -> Result<J, E>) -> Result<Batch<J>, E> {
        Ok(match self {
            Self::Add(a, b) => Batch::Add(change(a)?, change(b)?),
            Self::Subtract(a, b) => Batch::Subtract(change(a)?, change(b)?),
            Self::Negate(a) => Batch::Negate(change(a)?),
            Self::Multiply(a, b) => Batch::Multiply(change(a)?, change(b)?),
            Self::Square(a) => Batch::Square(change(a)?),
            Self::Power(a, exponent) => Batch::Power(change(a)?, *exponent),
            Self::Invert(a) => Batch::Invert(change(a)?),
            Self::ToMontgomery(a) => Batch::ToMontgomery(change(a)?),
            Self::FromMontgomery(a) => Batch::FromMontgomery(change(a)?),
            Self::MontgomeryMultiply(a, b) => Batch::MontgomeryMultiply(change(a)?, change(b)?),
        })
    }

    /// The same operation on other operands, such as views of buffers.
    pub fn map<'a, J>(&'a self, mut change: impl FnMut(&'a I) -> J) -> Batch<J> {
        let Ok(batch) = self.try_map(|operands| Ok::<_, Infallible>(change(operands)));
        batch
    }
}

/// Gates that each claim a + b = c or a · b = c. The four lists have one length.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Gates<Elements, Bytes> {
    /// The left operands.
    pub a: Elements,
    /// The right operands.
    pub b: Elements,
    /// The claimed results.
    pub c: Elements,
    /// [`Gates::ADD`] or [`Gates::MULTIPLY`] for each.
    pub operations: Bytes,
}

impl Gates<(), ()> {
    /// The byte 0.
    pub const ADD: u8 = rules::ADD_GATE;

    /// The byte 1.
    pub const MULTIPLY: u8 = rules::MULTIPLY_GATE;
}
