//! What a launch has done to main memory, for finding races there.
//!
//! Two blocks are taken to be ordered if one has released since its access, and the other has acquired since that. The
//! emulator does not follow which flag they used, so it may miss a race between blocks that both have fences.

use std::collections::BTreeMap;
use std::ops::Range;

use super::fault::{FaultKind, Site};
use super::foreign;
use super::races::{Access, History, Moment};
use crate::Call;

const PAGE_BYTES: u64 = 1024;

/// The histories of one page, each for as many bytes as every access so far has covered whole.
struct Page {
    grain: u64,
    histories: Vec<History>,
}

pub(super) struct MainMemory {
    /// The launch's views, with those that it may write first.
    views: Vec<(Range<u64>, bool)>,
    pages: BTreeMap<u64, Page>,
    /// For each block, the times at which one of its threads released.
    releases: BTreeMap<u32, Vec<u32>>,
    /// Counts releases.
    pub time: u32,
}

impl MainMemory {
    pub fn of(call: &dyn Call) -> Result<Self, FaultKind> {
        let mut views = Vec::new();
        call.arguments(&mut |argument| {
            argument.spans(&mut |span| views.push((span.address..span.address + span.bytes as u64, span.written)));
        });
        views.retain(|(range, _)| !range.is_empty());
        views.sort_by_key(|&(_, written)| !written);
        match views.iter().any(|(range, _)| foreign::contains(range.start)) {
            true => Err(FaultKind::NotHostMemory),
            false => Ok(Self { views, pages: BTreeMap::new(), releases: BTreeMap::new(), time: 0 }),
        }
    }

    /// Whether the launch may write the byte at `address`, so that accesses to it can race.
    pub fn is_writable(&self, address: u64) -> Result<bool, FaultKind> {
        match self.views.iter().find(|(range, _)| range.contains(&address)) {
            Some(&(_, written)) => Ok(written),
            None if foreign::contains(address) => Err(FaultKind::NotHostMemory),
            None => Ok(true),
        }
    }

    pub fn release(&mut self, block: u32) {
        self.time += 1;
        self.releases.entry(block).or_default().push(self.time);
    }

    /// `acquired` is the time at which the accessing block last acquired.
    pub fn touch(
        &mut self,
        bytes: Range<u64>,
        access: Access,
        now: Moment,
        acquired: u32,
        site: Site,
    ) -> Result<(), FaultKind> {
        let releases = &self.releases;
        let is_handed_over = |earlier: Moment| {
            let times = releases.get(&earlier.block).map_or(&[][..], Vec::as_slice);
            times.get(times.partition_point(|&time| time <= earlier.time)).is_some_and(|&time| time <= acquired)
        };
        let grain = 1 << (bytes.start | bytes.end | 16).trailing_zeros();
        let mut address = bytes.start;
        while address < bytes.end {
            let new_page = || Page { grain, histories: vec![History::default(); (PAGE_BYTES / grain) as usize] };
            let page = self.pages.entry(address / PAGE_BYTES).or_insert_with(new_page);
            if grain < page.grain {
                let parts = (std::mem::replace(&mut page.grain, grain) / grain) as usize;
                page.histories =
                    page.histories.iter().flat_map(|&history| std::iter::repeat_n(history, parts)).collect();
            }
            let history = &mut page.histories[(address % PAGE_BYTES / page.grain) as usize];
            history.record(access, now, is_handed_over).map_err(|(other, other_did)| FaultKind::GlobalRace {
                site,
                other_block: other.block,
                other_thread: other.thread,
                other_did,
            })?;
            address += page.grain;
        }
        Ok(())
    }
}
