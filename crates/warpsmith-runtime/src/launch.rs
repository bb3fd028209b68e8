//! The size of a launch, and how it is fitted to the device.

use warpsmith_simt::Kernel;
use warpsmith_simt::emulator::Shape;

use crate::{Device, Error, Result};

/// How many threads run a kernel, and with how much shared memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Launch {
    blocks: usize,
    /// Whether the grid is cut down to the blocks that can run at once.
    resident: bool,
    threads: u32,
    shared_bytes: u32,
}

impl Launch {
    /// Exactly `blocks` blocks. A launch of none does nothing.
    pub fn exact(blocks: usize, block_threads: u32) -> Self {
        Self { blocks, resident: false, threads: block_threads, shared_bytes: 0 }
    }

    /// For a kernel that loops over its work: as many blocks as the device runs at once, but no more than make up
    /// `useful_threads`.
    pub fn resident(useful_threads: usize, block_threads: u32) -> Self {
        Self { resident: true, ..Self::exact(useful_threads.div_ceil(block_threads.max(1) as usize), block_threads) }
    }

    /// Gives each block this much shared memory.
    #[must_use]
    pub fn shared_bytes(self, shared_bytes: u32) -> Self {
        Self { shared_bytes, ..self }
    }

    pub(crate) fn fit(self, device: &Device, kernel: Kernel) -> Result<Shape> {
        let info = device.info();
        let check = |what, asked: usize, least: usize, most: u32| {
            let most = most as usize;
            let error = Error::LaunchShape { kernel: kernel.name, what, asked, least, most };
            if (least..=most).contains(&asked) { Ok(asked as u32) } else { Err(error) }
        };
        let threads =
            check("threads a block", self.threads as usize, 1, kernel.max_threads.min(info.max_block_threads))?;
        let shared_bytes = check("bytes of shared memory", self.shared_bytes as usize, 0, info.max_shared_bytes)?;
        let mut blocks = self.blocks;
        if self.resident {
            let each = device.driver().blocks_per_multiprocessor(kernel, threads, shared_bytes)?.max(1);
            blocks = blocks.min((each * info.multiprocessors) as usize);
        }
        Ok(Shape { blocks: check("blocks", blocks, 0, info.max_grid_blocks)?, threads, shared_bytes })
    }
}
