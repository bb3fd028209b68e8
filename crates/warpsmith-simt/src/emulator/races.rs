//! Finds shared-memory races by remembering who last touched each byte.

use crate::warp;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    Read,
    Write,
    Atomic,
}

/// When, and by whom, an access is made.
#[derive(Clone, Copy, Default)]
pub(super) struct Moment {
    pub thread: u32,
    /// Block barriers passed so far, counted from 1 so that the default moment precedes everything.
    pub block_phase: u32,
    /// Warp barriers passed so far by this thread's warp.
    pub warp_phase: u32,
}

impl Moment {
    fn warp(self) -> u32 {
        self.thread / warp::SIZE
    }

    fn precedes(self, later: Self) -> bool {
        self.block_phase < later.block_phase
            || self.thread == later.thread
            || (self.warp() == later.warp() && self.warp_phase < later.warp_phase)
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
        // An access from another warp stays unordered until the next block barrier, so it is the one to keep.
        let other_is_foreign = self.other.block_phase == now.block_phase && self.other.warp() != now.warp();
        if !self.latest.precedes(now) && !other_is_foreign {
            self.other = self.latest;
        }
        self.latest = now;
    }

    fn unordered(self, now: Moment) -> Option<u32> {
        [self.latest, self.other].into_iter().find(|earlier| !earlier.precedes(now)).map(|earlier| earlier.thread)
    }
}

/// The history of one byte.
#[derive(Clone, Copy, Default)]
pub(super) struct History {
    write: Moment,
    reads: Crowd,
    atomics: Crowd,
}

impl History {
    /// Records an access, or returns the thread that it races with and what that thread did.
    pub fn record(&mut self, access: Access, now: Moment) -> Result<(), (u32, &'static str)> {
        if !self.write.precedes(now) {
            return Err((self.write.thread, "wrote"));
        }
        if access != Access::Read
            && let Some(thread) = self.reads.unordered(now)
        {
            return Err((thread, "read"));
        }
        if access != Access::Atomic
            && let Some(thread) = self.atomics.unordered(now)
        {
            return Err((thread, "updated"));
        }
        match access {
            Access::Read => self.reads.join(now),
            Access::Write => self.write = now,
            Access::Atomic => self.atomics.join(now),
        }
        Ok(())
    }
}
