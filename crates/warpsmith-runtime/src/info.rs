//! What a device is and what it allows.

use serde::{Serialize, Serializer};
use warpsmith_simt::Chip;

use crate::Family;

/// A device's properties, all as its driver gives them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// The driver's number for it.
    pub ordinal: usize,
    /// The product name.
    pub name: String,
    /// Major and minor version.
    pub compute_capability: (u32, u32),
    /// The size of its main memory.
    pub memory_bytes: usize,
    /// How many streaming multiprocessors it has.
    pub multiprocessors: u32,
    /// The largest block.
    pub max_block_threads: u32,
    /// The largest grid.
    pub max_grid_blocks: u32,
    /// The most shared memory that a block can ask for.
    pub max_shared_bytes: u32,
    /// The best code that it and its driver can run. A kernel with none of its own for that chip runs its code for Ampere.
    #[serde(serialize_with = "as_target")]
    pub chip: Chip,
}

fn as_target<S: Serializer>(chip: &Chip, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(chip.target())
}

/// Names a chip whose code the emulator is to run, and any GPU that can.
const CHOSEN_CHIP: &str = "WARPSMITH_CHIP";

pub(crate) fn chosen_chip() -> Option<Chip> {
    std::env::var(CHOSEN_CHIP).ok().and_then(|name| Chip::ALL.iter().copied().find(|chip| chip.target() == name))
}

/// The best code for a card, with a driver for this version of CUDA. What is for Hopper or Blackwell runs on nothing else.
pub(crate) fn best_chip(compute_capability: (u32, u32), cuda: (u32, u32)) -> Chip {
    match compute_capability {
        (9, 0) if cuda >= (12, 3) => Chip::Hopper,
        (10, 0) if cuda >= (12, 7) => Chip::Blackwell,
        (8.., _) => Chip::Ampere,
        _ => Chip::Turing,
    }
}

impl DeviceInfo {
    /// The generation that tuning is chosen by.
    pub fn family(&self) -> Family {
        match self.compute_capability.0 {
            9 => Family::Hopper,
            10 | 11 => Family::BlackwellDataCentre,
            12 => Family::BlackwellConsumer,
            _ => Family::Generic,
        }
    }

    /// Whether the kernels run on it, which takes compute capability 7.5.
    pub fn is_supported(&self) -> bool {
        self.compute_capability >= (7, 5)
    }

    /// The default among `devices`: Blackwell, then Hopper, then others, then by memory, then the first.
    pub fn best(devices: &[Self]) -> Option<&Self> {
        devices.iter().rev().max_by_key(|device| {
            let generation = match device.family() {
                Family::BlackwellDataCentre | Family::BlackwellConsumer => 2,
                Family::Hopper => 1,
                Family::Generic => 0,
            };
            (device.is_supported(), generation, device.memory_bytes)
        })
    }

    /// With the older code that the environment may ask for. Turing's comes with its shared memory.
    pub(crate) fn with_chosen_chip(self) -> Self {
        match chosen_chip() {
            Some(chip @ Chip::Turing) => Self { chip, compute_capability: (7, 5), max_shared_bytes: 64 << 10, ..self },
            Some(chip @ Chip::Ampere) => Self { chip: chip.min(self.chip), ..self },
            _ => self,
        }
    }

    /// The emulator's made-up device: small, and with the tightest limits of any card that runs a chip's code.
    pub(crate) fn emulator(chip: Chip) -> Self {
        let (compute_capability, shared_kib) = match chip {
            Chip::Turing => ((7, 5), 64),
            Chip::Hopper => ((9, 0), 227),
            Chip::Blackwell => ((10, 0), 227),
            _ => ((8, 6), 99),
        };
        Self {
            ordinal: 0,
            name: "emulator".to_owned(),
            compute_capability,
            memory_bytes: 4 << 30,
            multiprocessors: 2,
            max_block_threads: 1024,
            max_grid_blocks: i32::MAX as u32,
            max_shared_bytes: shared_kib << 10,
            chip,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_card_gets_the_best_code_that_its_driver_knows() {
        let cards = [
            ((7, 5), (13, 0)),
            ((8, 9), (12, 0)),
            ((9, 0), (12, 2)),
            ((9, 0), (12, 3)),
            ((10, 0), (12, 8)),
            ((12, 0), (13, 0)),
        ];
        let targets = cards.map(|(card, cuda)| best_chip(card, cuda).target());
        assert_eq!(targets, ["sm_75", "sm_80", "sm_80", "sm_90a", "sm_100a", "sm_80"]);
    }

    #[test]
    fn newer_generation_wins_then_more_memory_then_the_first() {
        let best = |cards: &[((u32, u32), usize)]| {
            let card = |(ordinal, &(compute_capability, memory_bytes))| DeviceInfo {
                ordinal,
                compute_capability,
                memory_bytes,
                ..DeviceInfo::emulator(warpsmith_simt::Chip::Ampere)
            };
            DeviceInfo::best(&cards.iter().enumerate().map(card).collect::<Vec<_>>()).map(|device| device.ordinal)
        };
        assert_eq!(best(&[((8, 0), 80), ((9, 0), 40), ((12, 0), 16)]), Some(2));
        assert_eq!(best(&[((8, 9), 48), ((9, 0), 40)]), Some(1));
        assert_eq!(best(&[((9, 0), 80), ((9, 0), 141), ((9, 0), 141)]), Some(1));
        assert_eq!(best(&[((7, 0), 32), ((8, 6), 8)]), Some(1));
        assert_eq!(best(&[]), None);
    }
}
