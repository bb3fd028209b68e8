//! The twins of what Hopper has added: clusters, barriers in shared memory, bulk copies and products of panels.
//!
//! Such work is done as soon as it is started, but its accesses count as going on until a thread has waited for it.

use std::panic::Location;

use super::super::clocks::{Clocks, Engine};
use super::super::fault::Site;
use super::{Access, Context, FaultKind, Pause, acquire, note_progress, release, sync_warp, with};

impl Context<'_> {
    fn start_clocks(&self) {
        self.clocks.borrow_mut().start(self.place.grid.threads.iter().product(), self.cluster.len());
    }

    fn or_fail<T>(&self, outcome: Option<T>, site: Site) -> T {
        outcome.unwrap_or_else(|| self.fail(FaultKind::BarrierNotSetUp { site: self.cite(site) }))
    }

    /// Sleeps until a barrier has left the phase of this parity.
    fn wait_at(&self, key: (u32, u32), phase: u32, site: Site) {
        let phases = || self.clocks.borrow().gate(key).map(|gate| gate.phases);
        while self.or_fail(phases(), site) % 2 == phase % 2 {
            self.pause(Pause::Sleep);
        }
        self.clocks.borrow_mut().pass(self.in_cluster(), key);
        acquire();
    }

    fn arrive(&self, key: (u32, u32), bytes: u32, site: Site) {
        release();
        let arrived = self.clocks.borrow_mut().arrive(self.in_cluster(), key, bytes);
        self.or_fail(arrived, site);
        note_progress();
    }

    /// Checks an access as this thread's own, and then counts it as a further piece of an engine's work.
    fn hand_over(&self, engine: Engine, ranges: &[(u32, u32)], site: Site) {
        self.start_clocks();
        let moment = self.clocks.borrow_mut().give_work(engine);
        for &(start, bytes) in ranges {
            self.touch_shared(self.place.rank, start, bytes as usize, (Access::Read, Some(moment)), site, |_| {});
        }
    }
}

#[track_caller]
pub(crate) fn wait_for_earlier() {
    let site = Location::caller();
    with(|context| {
        if context.has_touched_main_memory.get() {
            context.fail(FaultKind::TooEarly { site: context.cite(site) });
        }
    });
}

#[track_caller]
pub(crate) fn sync_cluster() {
    let site = Location::caller();
    with(|context| {
        context.start_clocks();
        let phase = context.clocks.borrow().gate(Clocks::CLUSTER).map_or(0, |gate| gate.phases);
        context.arrive(Clocks::CLUSTER, 0, site);
        context.wait_at(Clocks::CLUSTER, phase, site);
    });
}

#[track_caller]
pub(crate) fn with_shared_of<R>(
    rank: u32,
    address: u32,
    size: usize,
    access: Access,
    act: impl FnOnce(&mut [u8]) -> R,
) -> R {
    let site = Location::caller();
    with(|context| context.touch_shared(rank, address, size, (access, None), site, act))
}

#[track_caller]
pub(crate) fn init_barrier(address: u32, arrivals: u32) {
    super::with_shared(address, size_of::<u64>(), Access::Write, |_| {});
    with(|context| {
        context.start_clocks();
        context.clocks.borrow_mut().init((context.place.rank, address), arrivals);
    });
}

#[track_caller]
pub(crate) fn arrive(rank: u32, address: u32, bytes: u32) {
    let site = Location::caller();
    with_shared_of(rank, address, size_of::<u64>(), Access::AtomicRead, |_| {});
    with(|context| context.arrive((rank, address), bytes, site));
}

#[track_caller]
pub(crate) fn wait_at(address: u32, phase: u32) {
    let site = Location::caller();
    with(|context| context.wait_at((context.place.rank, address), phase, site));
}

/// A bulk copy brings these bytes to a block.
#[track_caller]
pub(crate) fn deliver(rank: u32, start: u32, bytes: &[u8], barrier: u32) {
    let site = Location::caller();
    with(|context| {
        let moment = context.clocks.borrow_mut().deliver((rank, barrier), bytes.len());
        let access = (Access::Write, Some(context.or_fail(moment, site)));
        context.touch_shared(rank, start, bytes.len(), access, site, |own| own.copy_from_slice(bytes));
    });
    note_progress();
}

/// The bytes that a bulk store takes.
#[track_caller]
pub(crate) fn start_store(start: u32, bytes: u32) -> Vec<u8> {
    let site = Location::caller();
    with(|context| {
        context.hand_over(Engine::Stores(context.in_cluster()), &[(start, bytes)], site);
        context.block.borrow().bytes(start, bytes).into()
    })
}

pub(crate) fn finish_stores() {
    with(|context| context.clocks.borrow_mut().wait_for(context.in_cluster(), Engine::Stores(context.in_cluster()), 0));
}

fn products(context: &Context) -> Engine {
    Engine::Products(context.in_cluster() - (context.thread % crate::warp::SIZE) as usize)
}

/// Shows `work` two panels, each given by its start and its bytes, which the warp's product goes on reading.
#[track_caller]
pub(crate) fn start_product(panels: [(u32, u32); 2], work: impl FnOnce([&[u8]; 2])) {
    let site = Location::caller();
    sync_warp();
    with(|context| {
        if context.thread.is_multiple_of(crate::warp::SIZE) {
            context.hand_over(products(context), &panels, site);
        }
    });
    sync_warp();
    with(|context| {
        let block = context.block.borrow();
        work(panels.map(|(start, bytes)| block.bytes(start, bytes)));
    });
}

#[track_caller]
pub(crate) fn wait_for_products(pending: u32) {
    sync_warp();
    with(|context| context.clocks.borrow_mut().wait_for(context.in_cluster(), products(context), pending));
}
