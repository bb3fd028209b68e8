//! Finds races by remembering who last touched each piece of memory.

use crate::warp;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    Read,
    Write,
    /// A write of the very bytes that are there. Threads that all raise one flag do not race with each other.
    Rewrite,
    Atomic,
    AtomicRead,
}

/// When, and by whom, an access is made.
#[derive(Clone, Copy, Default)]
pub(super) struct Moment {
    pub block: u32,
    pub thread: u32,
    /// Block barriers passed so far, counted from 1. The default moment, with 0, precedes everything.
    pub block_phase: u32,
    /// Warp barriers passed so far by this thread's warp.
    pub warp_phase: u32,
    /// In main memory, the releases so far in the whole launch. In shared memory, the tick of its thread or engine.
    pub time: u32,
}

impl Moment {
    /// The `block` of what a copy or a product does. Its `thread` is then the number of that engine.
    pub const ENGINE: u32 = u32::MAX;

    /// Whether the order of the program and its barriers put this before `later`.
    fn precedes(self, later: Self) -> bool {
        let in_block = self.block_phase < later.block_phase
            || self.thread == later.thread
            || (self.thread / warp::SIZE == later.thread / warp::SIZE && self.warp_phase < later.warp_phase);
        let in_block = if self.block == Self::ENGINE { self.thread == later.thread } else { in_block };
        self.block_phase == 0 || (self.block == later.block && in_block)
    }

    /// How much it takes to order this before `later`: nothing, a warp's barrier, a block's, or a fence.
    fn distance(self, later: Self) -> u8 {
        match () {
            () if self.precedes(later) => 0,
            () if self.block != later.block => 3,
            () => 1 + u8::from(self.thread / warp::SIZE != later.thread / warp::SIZE),
        }
    }
}

/// Two of the accesses that may overlap each other, chosen so that what follows both follows all.
#[derive(Clone, Copy, Default)]
struct Crowd {
    latest: Moment,
    other: Moment,
}

impl Crowd {
    fn join(&mut self, now: Moment) {
        // The furthest access stays unordered for longest, so it is the one to keep.
        if self.latest.distance(now) > self.other.distance(now) {
            self.other = self.latest;
        }
        self.latest = now;
    }
}

/// The history of some bytes that are always touched together.
#[derive(Clone, Copy, Default)]
pub(super) struct History {
    write: Moment,
    reads: Crowd,
    atomics: Crowd,
}

impl History {
    /// Has the access that was just recorded go on as an engine's.
    pub fn hand_over(&mut self, access: Access, engine: Moment) {
        if access == Access::Write { self.write = engine } else { self.reads.join(engine) }
    }

    /// Records an access, or returns the one that it races with and what that did.
    #[inline]
    pub fn record(
        &mut self,
        access: Access,
        now: Moment,
        is_handed_over: impl Fn(Moment) -> bool,
    ) -> Result<(), (Moment, &'static str)> {
        let follows = |earlier: Moment, did| {
            if earlier.precedes(now) || is_handed_over(earlier) { Ok(()) } else { Err((earlier, did)) }
        };
        let follows_all = |crowd: Crowd, did| follows(crowd.latest, did).and_then(|()| follows(crowd.other, did));
        if access != Access::Rewrite {
            follows(self.write, "wrote")?;
        }
        if !matches!(access, Access::Read | Access::AtomicRead) {
            follows_all(self.reads, "read")?;
        }
        if !matches!(access, Access::Atomic | Access::AtomicRead) {
            follows_all(self.atomics, "updated")?;
        }
        match access {
            Access::Read => self.reads.join(now),
            Access::Write | Access::Rewrite => self.write = now,
            Access::Atomic => self.atomics.join(now),
            Access::AtomicRead => {}
        }
        Ok(())
    }
}
