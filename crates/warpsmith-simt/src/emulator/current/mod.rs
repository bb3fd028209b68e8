//! The host twins of the device's operations, acting for whichever emulated thread is running.

mod engines;

use std::cell::{Cell, RefCell};
use std::panic::Location;
use std::ptr;

use corosensei::Yielder;

pub(crate) use self::engines::*;
use super::block::{Block, Meeting, Scope};
use super::clocks::Clocks;
use super::fault::Site;
use super::main_memory::MainMemory;
use super::races::Moment;
use super::{Access, FaultKind, Grid};
use crate::Chip;

/// Why a thread hands control back to the scheduler.
pub(super) enum Pause {
    Meet(Meeting, u32),
    GiveWay,
    /// Until something changes.
    Sleep,
    Fail(Box<FaultKind>),
}

/// What an emulated thread knows of itself.
pub(super) struct Context<'a> {
    pub place: Place,
    /// Its index in the block, counting along x first.
    pub thread: u32,
    /// The line that called the library function which it is in, if it is in one.
    pub caller: Cell<Option<Site>>,
    pub memory: &'a RefCell<MainMemory>,
    pub block: &'a RefCell<Block>,
    /// The blocks of its cluster, its own among them.
    pub cluster: &'a [RefCell<Block>],
    pub clocks: &'a RefCell<Clocks>,
    pub has_touched_main_memory: Cell<bool>,
    /// Counts writes that a waiting thread might be looking for.
    pub progress: &'a Cell<u64>,
    pub yielder: &'a Yielder<(), Pause>,
}

#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub grid: Grid,
    pub block: [u32; 3],
    pub thread: [u32; 3],
    pub chip: Chip,
    pub rank: u32,
    pub cluster_blocks: u32,
}

thread_local! {
    /// Null except while an emulated thread runs.
    static CURRENT: Cell<*const Context<'static>> = const { Cell::new(ptr::null()) };
}

impl Context<'_> {
    pub(super) fn run(&self, body: impl FnOnce()) {
        self.enter();
        body();
    }

    fn enter(&self) {
        CURRENT.set(ptr::from_ref(self).cast());
    }

    fn pause(&self, why: Pause) {
        self.yielder.suspend(why);
        self.enter();
    }

    fn cite(&self, site: Site) -> Site {
        self.caller.get().unwrap_or(site)
    }

    /// Its number among the threads of its cluster.
    fn in_cluster(&self) -> usize {
        (self.place.rank * self.place.grid.threads.iter().product::<u32>() + self.thread) as usize
    }

    /// Accesses the shared memory of the cluster's block of this `rank`.
    #[inline]
    fn touch_shared<R>(
        &self,
        rank: u32,
        address: u32,
        size: usize,
        access: (Access, Option<Moment>),
        site: Site,
        act: impl FnOnce(&mut [u8]) -> R,
    ) -> R {
        let (thread, site, bytes) = (self.in_cluster(), self.cite(site), address as usize..address as usize + size);
        let touch = || {
            let clocks = self.clocks.borrow();
            // The blocks that take this one's place in turn are ordered by its phases alone.
            let now = Moment { block: self.place.rank, ..self.block.borrow().moment(self.thread, clocks.tick(thread)) };
            let mut owner = self.cluster[rank as usize].borrow_mut();
            if rank != self.place.rank && owner.has_ended() {
                return Err(FaultKind::BlockEnded { rank, site });
            }
            owner.touch(now, bytes, access, |earlier| clocks.knows(thread, earlier), site).map(act)
        };
        touch().unwrap_or_else(|kind| self.fail(kind))
    }

    fn fail(&self, kind: FaultKind) -> ! {
        self.pause(Pause::Fail(Box::new(kind)));
        unreachable!("the scheduler does not resume a thread that failed")
    }
}

/// Runs a thread until it hands control back. A kernel may itself have started this launch.
pub(super) fn resuming<R>(resume: impl FnOnce() -> R) -> R {
    let outer = CURRENT.get();
    let result = resume();
    CURRENT.set(outer);
    result
}

/// Only the outermost of these names a line.
pub(crate) struct Citation(bool);

impl Citation {
    #[track_caller]
    pub fn begin() -> Self {
        let site = Location::caller();
        Self(!CURRENT.get().is_null() && with(|context| context.caller.replace(Some(context.cite(site))).is_none()))
    }
}

impl Drop for Citation {
    fn drop(&mut self) {
        // A thread that has failed is unwound from outside any kernel.
        if self.0 && !CURRENT.get().is_null() {
            with(|context| context.caller.set(None));
        }
    }
}

#[inline]
fn with<R>(act: impl FnOnce(&Context) -> R) -> R {
    // SAFETY: the pointer is set by the running coroutine to a context on its own stack, and cleared when it stops.
    let context = unsafe { CURRENT.get().as_ref() };
    act(context.expect("a device operation was called outside a kernel"))
}

#[inline]
pub(crate) fn place() -> Place {
    with(|context| context.place)
}

#[inline]
#[track_caller]
pub(crate) fn check_index(memory: &'static str, index: usize, len: usize) {
    let site = Location::caller();
    with(|context| {
        if index >= len {
            context.fail(FaultKind::OutOfBounds { memory, index, len, site: context.cite(site) });
        }
    });
}

#[inline]
pub(crate) fn note_progress() {
    with(|context| context.progress.set(context.progress.get() + 1));
}

/// Lets other threads run, as one that polls an atomic must.
pub(crate) fn give_way() {
    with(|context| context.pause(Pause::GiveWay));
}

#[track_caller]
fn meet(scope: Scope, operation: &'static str, value: u32) {
    let site = Location::caller();
    with(|context| context.pause(Pause::Meet(Meeting { scope, operation, site, cited: context.cite(site) }, value)));
}

#[track_caller]
pub(crate) fn sync_block() {
    meet(Scope::Block, "barrier", 0);
}

#[track_caller]
pub(crate) fn sync_warp() {
    meet(Scope::Warp, "warp barrier", 0);
}

/// Offers `value` to the warp, and waits for all its lanes to do the same.
#[track_caller]
pub(crate) fn exchange(operation: &'static str, value: u32) -> Exchanged {
    meet(Scope::Exchange, operation, value);
    Exchanged
}

/// Access to what the lanes offered.
pub(crate) struct Exchanged;

impl Exchanged {
    /// What a GPU gives for a missing lane is undefined, so the emulator gives something that will be noticed.
    const JUNK: u32 = 0xDEAD_1A4E;

    fn read(self, pick: impl FnOnce(&[u32]) -> u32) -> u32 {
        with(|context| pick(context.block.borrow().exchanged(context.thread as usize)))
    }

    pub fn of(self, lane: u32) -> u32 {
        self.read(|values| values.get(lane as usize).copied().unwrap_or(Self::JUNK))
    }

    pub fn lanes_with(self, wanted: u32) -> u32 {
        self.read(|values| values.iter().rev().fold(0, |lanes, value| lanes << 1 | u32::from(*value == wanted)))
    }

    pub fn sum(self) -> u32 {
        self.read(|values| values.iter().fold(0, |sum, value| sum.wrapping_add(*value)))
    }
}

#[track_caller]
pub(crate) fn with_shared<R>(address: u32, size: usize, access: Access, act: impl FnOnce(&mut [u8]) -> R) -> R {
    let site = Location::caller();
    with(|context| context.touch_shared(context.place.rank, address, size, (access, None), site, act))
}

/// Checks an access to an item of main memory, before it is made. `new` is what a plain write will put there.
///
/// # Safety
/// Unless the item is in a GPU's memory, it may be read.
#[track_caller]
pub(crate) unsafe fn touch_global<T>(item: *const T, access: Access, new: Option<&[u8]>) {
    let (site, bytes) = (Location::caller(), item as u64..item as u64 + size_of::<T>() as u64);
    with(|context| {
        context.has_touched_main_memory.set(true);
        let touch = || {
            let (mut memory, block) = (context.memory.borrow_mut(), context.block.borrow());
            if bytes.is_empty() || !memory.is_writable(bytes.start)? {
                return Ok(());
            }
            // SAFETY: the item is in the host's memory, and the caller vouches for the rest.
            let is_same = new.is_some_and(|new| new == unsafe { std::slice::from_raw_parts(item.cast(), new.len()) });
            let (access, now) =
                (if is_same { Access::Rewrite } else { access }, block.moment(context.thread, memory.time));
            memory.touch(bytes, access, now, block.acquired, context.cite(site))
        };
        touch().unwrap_or_else(|kind| context.fail(kind));
    });
}

/// Puts the block's accesses so far before those of whichever block acquires later.
pub(crate) fn release() {
    with(|context| context.memory.borrow_mut().release(context.block.borrow().index));
}

pub(crate) fn acquire() {
    with(|context| context.block.borrow_mut().acquired = context.memory.borrow().time);
}
