//! Decides which places in a stream are hits. The GPU and the CPU back end both run this code.
//!
//! A stream is taken in 64-bit units. A [`Filter`] marks a unit by a few bitwise operations that cover every bit offset
//! in every view at once. The few places that it leaves are [`follow`]ed up one by one.

pub(crate) mod deflate;
mod marks;
mod signature;
mod text;

use core::hint::select_unpredictable;

pub use marks::{changes, flips};
pub use signature::Signatures;
pub use text::{Ascii, Utf8, Utf16};
use warpsmith_types::sweep::{Hit, Pattern, Rhythm, Stream, View};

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

    /// The summed costs of the sixteen bytes from `start` on, in a view that is not backward.
    #[inline(always)]
    fn window_costs(&self, view: View, start: u32) -> u64 {
        let mut sum = 0;
        for half in 0..2 {
            let bytes = self.bytes(view, start, 8 * half);
            for index in 0..8 {
                sum += self.costs((bytes >> (8 * index)) as u8);
            }
        }
        sum
    }

    /// Eight bytes of a view, the first lowest, that start `skip` bytes after the point `start`.
    #[inline(always)]
    fn bytes(&self, view: View, start: u32, skip: u32) -> u64 {
        let backward = view.has(View::BACKWARD);
        oriented(self.bits(select_unpredictable(backward, start.wrapping_sub(8 * skip + 64), start + 8 * skip)), view)
    }
}

/// The eight bytes, the first lowest, that a view reads in 64 bits of a stream.
#[inline(always)]
pub(crate) fn oriented(bits: u64, view: View) -> u64 {
    let backward = view.has(View::BACKWARD);
    // Reversing all 64 bits reverses both the order of the bytes and the bits of each.
    let flip_each = backward == view.has(View::MSB);
    let bytes = select_unpredictable(flip_each, bits.reverse_bits(), bits);
    let bytes = select_unpredictable(flip_each != backward, bytes.swap_bytes(), bytes);
    select_unpredictable(view.has(View::INVERTED), !bytes, bytes)
}

/// One kind of thing that is looked for.
pub trait Filter {
    /// How many bits of a unit and the next two must differ from the next cell's. Most of a photo is too smooth for text.
    const LEAST_FLIPS: u32;

    /// What a unit may be part of.
    fn mark(memory: &impl Memory, unit: u64, next: u64) -> u64;

    /// A bit for each lead: those of a unit's marks that the next two units bear out.
    fn leads(marks: [u64; 3]) -> u64;

    /// Checks a lead in full, and reports the position, the kind and the view of each hit.
    fn check(memory: &impl Memory, rhythm: Rhythm, unit: u32, lead: u32, report: impl FnMut(u32, u8, View));
}

/// Reports the hits of a lead, which counts the bits of all units before it. `memory` starts at the stream's `first_unit`.
#[inline(always)]
pub fn follow<F: Filter>(
    memory: &impl Memory,
    stream: &Stream,
    first_unit: i64,
    lead: u32,
    mut report: impl FnMut(Hit),
) {
    F::check(memory, stream.rhythm, lead / 64, lead % 64, |position, kind, view| {
        hit(stream, first_unit, position, kind, view).into_iter().for_each(&mut report);
    });
}

/// The hit at `position` bits after the start of `first_unit`, unless that is outside the stream.
#[inline(always)]
pub fn hit(stream: &Stream, first_unit: i64, position: u32, kind: u8, view: View) -> Option<Hit> {
    let position = (64 * first_unit + i64::from(position)) as u64;
    (position <= stream.bits).then(|| Hit::new(stream.id, position, kind, view))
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
