//! The host twins of the device's operations, acting for whichever emulated thread is running.

use std::cell::{Cell, RefCell};
use std::panic::Location;
use std::ptr;

use corosensei::Yielder;

use super::block::{Block, Meeting, Scope};
use super::{Access, FaultKind, Shape};

/// Why a thread hands control back to the scheduler.
pub(super) enum Pause {
    Meet(Meeting, u32),
    GiveWay,
    Fail(Box<FaultKind>),
}

/// What an emulated thread knows of itself.
pub(super) struct Context<'a> {
    pub place: Place,
    pub block: &'a RefCell<Block>,
    /// Counts writes that a waiting thread might be looking for.
    pub progress: &'a Cell<u64>,
    pub yielder: &'a Yielder<(), Pause>,
}

#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub shape: Shape,
    pub block: u32,
    pub thread: u32,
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

    fn fail(&self, kind: FaultKind) -> ! {
        self.pause(Pause::Fail(Box::new(kind)));
        unreachable!("the scheduler does not resume a thread that failed")
    }
}

/// The scheduler calls this whenever a thread has handed control back.
pub(super) fn leave() {
    CURRENT.set(ptr::null());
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
            context.fail(FaultKind::OutOfBounds { memory, index, len, site });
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
    let meeting = Meeting { scope, operation, site: Location::caller() };
    with(|context| context.pause(Pause::Meet(meeting, value)));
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
        with(|context| pick(context.block.borrow().exchanged(context.place.thread as usize)))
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
    let bytes = address as usize..address as usize + size;
    with(|context| {
        let outcome = context.block.borrow_mut().touch(context.place.thread, bytes, access, site).map(act);
        outcome.unwrap_or_else(|kind| context.fail(kind))
    })
}
