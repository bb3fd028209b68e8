//! Launch parameters as a pure function of the device.

use std::fmt;

use serde::Serialize;

use crate::DeviceInfo;

/// A generation of chips that share their tuning.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Family {
    /// H100 and H200.
    Hopper,
    /// B200 and its relatives.
    BlackwellDataCentre,
    /// The RTX 50 series and its relatives.
    BlackwellConsumer,
    /// Anything else from compute capability 7.5 on.
    Generic,
}

/// A class of kernels that are limited by the same thing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Workload {
    /// Reads and writes main memory, with little work on each item.
    Streaming,
    /// Keeps a large table in shared memory, which leaves room for few blocks, so they should be large.
    SharedTable,
    /// Reads each item once and writes little. The items per thread are the fewest that are worth a thread.
    Reduce,
    /// Counts items into bins in shared memory. The items per thread are the fewest that are worth a thread.
    Histogram,
    /// Scans a tile, and looks back at earlier tiles.
    Scan,
    /// Packs part of a tile in shared memory, and looks back at earlier tiles.
    Select,
    /// Puts a tile in order in shared memory, and looks back at earlier tiles.
    Sort,
    /// Matches the rows of a bucket in shared memory, whose size decides how large buckets are.
    Bucket,
}

impl Workload {
    /// Every class.
    pub const ALL: &[Self] = &[
        Self::Streaming,
        Self::SharedTable,
        Self::Reduce,
        Self::Histogram,
        Self::Scan,
        Self::Select,
        Self::Sort,
        Self::Bucket,
    ];
}

/// How to launch one class of kernels on one device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Tuning {
    /// Threads in a block.
    pub block_threads: u32,
    /// Items that a thread takes of each tile. Scan, select and sort have theirs compiled in; it is for 32-bit items.
    pub items_per_thread: u32,
    /// The shared memory that a block should keep within.
    pub shared_bytes: u32,
    /// Whether these figures were chosen by measuring on such a chip, or are a first guess.
    pub measured: bool,
}

impl Tuning {
    /// The entry for `workload` on `device`, within that device's limits.
    pub fn of(device: &DeviceInfo, workload: Workload) -> Self {
        use Family::{BlackwellConsumer, BlackwellDataCentre, Generic, Hopper};
        #[allow(unreachable_patterns, reason = "a measured entry is put before the guess that it replaces")]
        let (block_threads, items_per_thread, shared_kib, measured) = match (workload, device.family()) {
            // From `cargo xtask tune` on an H100.
            (Workload::Streaming, Hopper) => (256, 4, 48, true),
            (Workload::SharedTable, Hopper) => (768, 16, 227, true),
            (Workload::Reduce, Hopper) => (512, 16, 48, true),
            (Workload::Histogram, Hopper) => (1024, 16, 227, true),
            (Workload::Scan, Hopper) => (448, 40, 75, true),
            (Workload::Select, Hopper) => (384, 32, 75, true),
            (Workload::Sort, Hopper) => (512, 30, 113, true),
            (Workload::Bucket, Hopper) => (1024, 2, 113, true),

            // Guesses, by how much shared memory the chips have.
            (Workload::Streaming, Generic) => (256, 4, 48, false),
            (Workload::Streaming, BlackwellDataCentre | BlackwellConsumer) => (512, 4, 48, false),
            (Workload::Reduce, _) => (512, 16, 48, false),
            (Workload::Scan, _) => (256, 40, 48, false),
            (Workload::SharedTable, BlackwellDataCentre) => (768, 16, 227, false),
            (Workload::Histogram, BlackwellDataCentre) => (1024, 16, 227, false),
            (Workload::Select, BlackwellDataCentre) => (384, 32, 75, false),
            (Workload::Sort, BlackwellDataCentre) => (512, 30, 113, false),
            (Workload::Bucket, BlackwellDataCentre) => (1024, 2, 113, false),
            (Workload::SharedTable, _) => (512, 8, 99, false),
            (Workload::Histogram, _) => (512, 16, 99, false),
            (Workload::Select, _) => (256, 32, 49, false),
            (Workload::Sort, _) => (256, 30, 99, false),
            (Workload::Bucket, _) => (512, 4, 99, false),
        };
        Self {
            block_threads: device.max_block_threads.min(block_threads),
            items_per_thread,
            shared_bytes: device.max_shared_bytes.min(shared_kib << 10),
            measured,
        }
    }
}

impl fmt::Display for Family {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Hopper => "Hopper",
            Self::BlackwellDataCentre => "Blackwell data-centre",
            Self::BlackwellConsumer => "Blackwell consumer",
            Self::Generic => "generic",
        })
    }
}

impl fmt::Display for Workload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Streaming => "streaming",
            Self::SharedTable => "shared-table",
            Self::Reduce => "reduce",
            Self::Histogram => "histogram",
            Self::Scan => "scan",
            Self::Select => "select",
            Self::Sort => "sort",
            Self::Bucket => "bucket",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_chip_gets_its_familys_entry_within_its_limits() {
        let chips = [
            ((7, 5), 64, Family::Generic, 256),
            ((8, 0), 163, Family::Generic, 256),
            ((8, 9), 99, Family::Generic, 256),
            ((9, 0), 227, Family::Hopper, 256),
            ((10, 0), 227, Family::BlackwellDataCentre, 512),
            ((10, 3), 100, Family::BlackwellDataCentre, 512),
            ((12, 0), 99, Family::BlackwellConsumer, 512),
            ((13, 0), 99, Family::Generic, 256),
        ];
        for (compute_capability, shared_kib, family, streaming_threads) in chips {
            let device = DeviceInfo {
                compute_capability,
                max_shared_bytes: shared_kib << 10,
                ..DeviceInfo::emulator(warpsmith_simt::Chip::Ampere)
            };
            assert_eq!(device.family(), family);
            let streaming = Tuning::of(&device, Workload::Streaming);
            assert!(streaming.measured || streaming.block_threads == streaming_threads);
            for &workload in Workload::ALL {
                let tuning = Tuning::of(&device, workload);
                assert!(tuning.shared_bytes <= device.max_shared_bytes && tuning.block_threads.is_multiple_of(32));
            }
        }
    }
}
