//! The size of a launch, and how it is fitted to the device.

use warpsmith_simt::emulator::{Fitted, Grid};
use warpsmith_simt::{Chip, Kernel, cluster};

use crate::{Device, Error, Result};

/// How many threads run a kernel, and with how much shared memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Launch {
    blocks: [usize; 3],
    /// Whether the grid is cut down to the blocks that can run at once.
    resident: bool,
    threads: [u32; 3],
    shared_bytes: u32,
    cluster_blocks: u32,
}

impl Launch {
    /// Exactly `blocks` blocks. A launch of none does nothing.
    pub fn exact(blocks: usize, block_threads: u32) -> Self {
        Self::grid([blocks], [block_threads])
    }

    /// A grid of one, two or three dimensions, with x first. Along y and z there are at most 65,535 blocks.
    pub fn grid<const N: usize>(blocks: [usize; N], block_threads: [u32; N]) -> Self {
        const { assert!(N >= 1 && N <= 3, "a grid has one to three dimensions") };
        let mut launch = Self { blocks: [1; 3], resident: false, threads: [1; 3], shared_bytes: 0, cluster_blocks: 1 };
        launch.blocks[..N].copy_from_slice(&blocks);
        launch.threads[..N].copy_from_slice(&block_threads);
        launch
    }

    /// The smallest [`grid`](Self::grid) that has a thread for each point of `size`.
    pub fn covering<const N: usize>(size: [usize; N], block_threads: [u32; N]) -> Self {
        Self::grid(std::array::from_fn(|axis| size[axis].div_ceil(block_threads[axis].max(1) as usize)), block_threads)
    }

    /// For a kernel that loops over its work: as many blocks as the device runs at once, but no more than make up
    /// `useful_threads`.
    pub fn resident(useful_threads: usize, block_threads: u32) -> Self {
        Self { resident: true, ..Self::exact(useful_threads.div_ceil(block_threads.max(1) as usize), block_threads) }
    }

    /// Gives each block this much shared memory, beyond what the kernel declares.
    #[must_use]
    pub fn shared_bytes(self, shared_bytes: u32) -> Self {
        Self { shared_bytes, ..self }
    }

    /// Has each so many blocks along x form a [cluster], of up to 8. More than one needs Hopper or Blackwell. A
    /// [resident](Self::resident) grid is cut to whole clusters, and any other must be made of them.
    #[must_use]
    pub fn clusters_of(self, blocks: u32) -> Self {
        Self { cluster_blocks: blocks, ..self }
    }

    pub(crate) fn fit(self, device: &Device, kernel: Kernel) -> Result<Fitted> {
        let info = device.info();
        let check = |what, asked: usize, least: usize, most: u32| {
            let most = most as usize;
            let error = Error::LaunchShape { kernel: kernel.name, what, asked, least, most };
            if (least..=most).contains(&asked) { Ok(asked as u32) } else { Err(error) }
        };
        let threads = self.threads.iter().fold(1usize, |product, &length| product.saturating_mul(length as usize));
        let threads = check("threads a block", threads, 1, kernel.max_threads.min(info.max_block_threads))?;
        let dimensions = self.threads.iter().rposition(|&length| length > 1).unwrap_or(0) + 1;
        check("dimensions in a block (see `max_threads`)", dimensions, 1, kernel.block_dimensions)?;
        check("threads along z", self.threads[2] as usize, 1, 64)?;
        let shared_bytes = self.shared_bytes as usize + kernel.shared_bytes as usize;
        let shared_bytes = check("bytes of shared memory", shared_bytes, 0, info.max_shared_bytes)?;
        let most = if info.chip >= Chip::Hopper { cluster::MOST_BLOCKS } else { 1 };
        let cluster = check("blocks a cluster", self.cluster_blocks as usize, 1, most)?;
        let [mut blocks, rows, layers] = self.blocks;
        if self.resident {
            let each = device.driver().blocks_per_multiprocessor(kernel, threads, shared_bytes)?.max(1);
            let clusters =
                blocks.div_ceil(cluster as usize).min((each * info.multiprocessors / cluster).max(1) as usize);
            blocks = clusters * cluster as usize;
        }
        if !blocks.is_multiple_of(cluster as usize) {
            return Err(Error::PartialCluster { kernel: kernel.name, blocks, cluster });
        }
        let (rows, layers) = (check("blocks along y", rows, 0, 65_535)?, check("blocks along z", layers, 0, 65_535)?);
        let blocks = [check("blocks", blocks, 0, info.max_grid_blocks)?, rows, layers];
        Ok(Fitted { grid: Grid { blocks, threads: self.threads, shared_bytes }, cluster_blocks: cluster })
    }
}
