//! What a device is and what it allows.

use serde::Serialize;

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

    /// The emulator's made-up device: small, and with the tightest limits of any chip after Turing.
    pub(crate) fn emulator() -> Self {
        Self {
            ordinal: 0,
            name: "emulator".to_owned(),
            compute_capability: (8, 6),
            memory_bytes: 4 << 30,
            multiprocessors: 2,
            max_block_threads: 1024,
            max_grid_blocks: i32::MAX as u32,
            max_shared_bytes: 99 << 10,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::DeviceInfo;

    #[test]
    fn newer_generation_wins_then_more_memory_then_the_first() {
        let best = |cards: &[((u32, u32), usize)]| {
            let card = |(ordinal, &(compute_capability, memory_bytes))| DeviceInfo {
                ordinal,
                compute_capability,
                memory_bytes,
                ..DeviceInfo::emulator()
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
