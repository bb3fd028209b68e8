//! The wide sweep: orders that no layout names. Each is a comb over the stream of some layout.

mod combs;
mod cpu;
mod paths;
mod probes;
mod run;

pub use combs::Combs;
pub use paths::Path;
pub use probes::{Sought, Target, sought};
pub use run::{Pass, Plane, hits};
pub use warpsmith_kernels_sweep::comb::{Comb, CombHit, Probe, TEXT};

/// Characters that a comb takes out of a stream whose bytes have their first bit highest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Picking {
    pub comb: Comb,
    /// The bit at which the comb's first tooth stands.
    pub start: u64,
    /// The bits of a character, negative if the lowest comes first.
    pub width: i8,
}

impl Picking {
    /// Whether its numbers describe a comb.
    pub fn is_sound(&self) -> bool {
        let Comb { period, teeth, step, phase } = self.comb;
        phase < teeth
            && u64::from(teeth - 1) * u64::from(step) < period.into()
            && (1..=8).contains(&self.width.unsigned_abs())
    }

    /// Up to `count` characters.
    pub fn read(&self, stream: &[u8], count: usize) -> Vec<u8> {
        let (width, mut offsets) = (self.width.unsigned_abs(), self.comb.offsets());
        let mut characters = Vec::with_capacity(count.min(512));
        while characters.len() < count {
            let mut own = 0u8;
            for offset in offsets.by_ref().take(width.into()) {
                let at = self.start.saturating_add(offset.into());
                let Some(byte) = stream.get((at / 8) as usize).filter(|_| offset < u32::MAX) else { return characters };
                own = own << 1 | byte >> (7 - at % 8) & 1;
            }
            characters.push(if self.width < 0 { own.reverse_bits() >> (8 - width) } else { own });
        }
        characters
    }

    /// The same comb so many bits later, or earlier if that is negative, unless that is before the stream.
    pub fn moved(self, bits: i64) -> Option<Self> {
        let Comb { period, teeth, step, phase } = self.comb;
        let (rounds, tooth) =
            ((i64::from(phase) + bits).div_euclid(teeth.into()), (i64::from(phase) + bits).rem_euclid(teeth.into()));
        let start =
            self.start.checked_add_signed(rounds * i64::from(period) + (tooth - i64::from(phase)) * i64::from(step))?;
        Some(Self { start, comb: Comb { phase: tooth as u32, ..self.comb }, ..self })
    }

    /// As many characters earlier as the stream allows, up to `most`, and how many those are.
    pub fn backed_up(self, most: usize) -> (Self, usize) {
        let earlier = |count: usize| Some((self.moved(-i64::from(self.width.unsigned_abs()) * count as i64)?, count));
        (0..=most).rev().find_map(earlier).unwrap_or((self, 0))
    }
}
