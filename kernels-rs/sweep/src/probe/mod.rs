//! Decides which places in a stream are hits. The GPU and the CPU back end both run this code.
//!
//! A stream is taken in 64-bit units. [`Marks`] are a few bitwise operations on a unit that cover every bit offset in
//! every view at once. The few places that they leave are [`follow`]ed up one by one.

mod deflate;
mod marks;
mod signature;
mod text;

pub use marks::{Marks, changes};
use warpsmith_types::sweep::{Hit, Pattern, Stream, View};

/// Units either side of those being examined that the probe may read.
pub const HALO_UNITS: u32 = 10;

/// A unit answers for patterns whose key starts in its second to ninth byte, so the sweep starts one unit early.
pub const FIRST_UNIT: i64 = -1;

/// How many units are examined for a stream of this length.
#[inline(always)]
pub fn units(stream_bits: u64) -> u32 {
    stream_bits.div_ceil(64) as u32 + 1
}

/// A stretch of a stream, and the tables, wherever the back end keeps them.
pub trait Memory {
    fn unit(&self, index: u32) -> u64;
    fn pair(&self, changes: usize) -> u8;
    /// A `ByteCosts`.
    fn costs(&self, byte: u8) -> u64;
    fn entropy(&self, flips: u32) -> u16;
    fn bucket_start(&self, bucket: usize) -> u16;
    fn pattern(&self, index: u16) -> Pattern;

    /// The 64 bits from `position` on.
    #[inline(always)]
    fn bits(&self, position: u32) -> u64 {
        let (index, shift) = (position / 64, position % 64);
        self.unit(index) >> shift | self.unit(index + 1) << 1 << (63 - shift)
    }

    /// Eight bytes of a view, the first lowest, that start `skip` bytes after the point `start`.
    #[inline(always)]
    fn bytes(&self, view: View, start: u32, skip: u32) -> u64 {
        let backward = view.has(View::BACKWARD);
        let mut bytes = self.bits(if backward { start - 8 * skip - 64 } else { start + 8 * skip });
        // Reversing all 64 bits reverses both the order of the bytes and the bits of each.
        let flip_each = backward == view.has(View::MSB);
        if flip_each {
            bytes = bytes.reverse_bits();
        }
        if flip_each != backward {
            bytes = bytes.swap_bytes();
        }
        if view.has(View::INVERTED) { !bytes } else { bytes }
    }
}

/// Checks each of a unit's leads in full, and reports those that hold. `memory` starts at the stream's `first_unit`.
#[inline(always)]
pub fn follow(
    memory: &impl Memory,
    stream: &Stream,
    first_unit: i64,
    unit: u32,
    leads: Marks,
    mut report: impl FnMut(Hit),
) {
    let mut report = |position: u32, kind, view| {
        let position = (64 * first_unit + i64::from(position)) as u64;
        if position <= stream.bits {
            report(Hit::new(stream.id, position, kind, view));
        }
    };
    signature::follow(memory, stream.rhythm.lags[1], unit, leads.pairs, &mut report);
    if leads.ascii | leads.utf8 | leads.utf16 != 0 {
        text::follow(memory, stream.rhythm, unit, leads, &mut report);
    }
}

/// The positions of a mask's set bits, lowest first.
#[inline(always)]
pub fn set_bits(mut mask: u64) -> impl Iterator<Item = u32> {
    core::iter::from_fn(move || {
        let lowest = (mask != 0).then(|| mask.trailing_zeros());
        mask &= mask.wrapping_sub(1);
        lowest
    })
}
