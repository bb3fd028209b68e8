//! The state of one running block: its shared memory, and where its threads wait.

use std::ops::Range;

use super::Shape;
use super::fault::{FaultKind, Site};
use super::races::{Access, History, Moment};
use crate::warp;

/// A place where threads wait for each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Meeting {
    pub scope: Scope,
    pub operation: &'static str,
    pub site: Site,
    /// The line to name, which is the caller's if `site` lies in a library.
    pub cited: Site,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Scope {
    Block,
    /// A warp barrier.
    Warp,
    /// A shuffle or vote: the warp meets, but its memory accesses are not ordered.
    Exchange,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Status {
    Running,
    Waiting(Meeting),
    Finished,
}

#[derive(Clone, Default)]
struct Warp {
    phase: u32,
    arrived: usize,
    /// Values offered at the meeting in progress; kept apart from the last one's, which slower lanes have yet to read.
    offered: [u32; warp::SIZE as usize],
    exchanged: [u32; warp::SIZE as usize],
}

pub(super) struct Block {
    pub index: u32,
    pub statuses: Vec<Status>,
    /// The time at which one of its threads last acquired.
    pub acquired: u32,
    phase: u32,
    arrived: usize,
    warps: Vec<Warp>,
    shared: Vec<u8>,
    histories: Vec<History>,
}

impl Block {
    pub fn new(shape: Shape) -> Self {
        Self {
            index: 0,
            acquired: 0,
            statuses: vec![Status::Finished; shape.threads as usize],
            phase: 0,
            arrived: 0,
            warps: vec![Warp::default(); shape.threads.div_ceil(warp::SIZE) as usize],
            shared: vec![0; shape.shared_bytes as usize],
            histories: vec![History::default(); shape.shared_bytes as usize],
        }
    }

    /// Makes this the start of block `index`.
    pub fn restart(&mut self, index: u32, random: &mut fastrand::Rng) {
        (self.index, self.acquired) = (index, 0);
        self.statuses.fill(Status::Running);
        // A new phase puts the last block's histories in the past, which is cheaper than clearing them.
        self.phase += 1;
        random.fill(&mut self.shared);
    }

    fn members(&self, scope: Scope, thread: usize) -> Range<usize> {
        let lanes = warp::SIZE as usize;
        match scope {
            Scope::Block => 0..self.statuses.len(),
            Scope::Warp | Scope::Exchange => {
                thread / lanes * lanes..self.statuses.len().min((thread / lanes + 1) * lanes)
            }
        }
    }

    /// Makes `thread` wait. If it is the last to arrive, returns the threads that go on.
    pub fn arrive(&mut self, thread: usize, meeting: Meeting, value: u32) -> Option<Range<usize>> {
        self.statuses[thread] = Status::Waiting(meeting);
        let members = self.members(meeting.scope, thread);
        let warp = &mut self.warps[thread / warp::SIZE as usize];
        warp.offered[thread % warp::SIZE as usize] = value;
        let arrived = if meeting.scope == Scope::Block { &mut self.arrived } else { &mut warp.arrived };
        *arrived += 1;
        if *arrived < members.len() || self.statuses[members.clone()].iter().any(|s| *s != Status::Waiting(meeting)) {
            return None;
        }
        *arrived = 0;
        match meeting.scope {
            Scope::Block => self.phase += 1,
            Scope::Warp => warp.phase += 1,
            Scope::Exchange => warp.exchanged = warp.offered,
        }
        self.statuses[members.clone()].fill(Status::Running);
        Some(members)
    }

    /// What the lanes of `thread`'s warp offered at their last exchange.
    pub fn exchanged(&self, thread: usize) -> &[u32] {
        &self.warps[thread / warp::SIZE as usize].exchanged[..self.members(Scope::Exchange, thread).len()]
    }

    /// When no thread can go on: one that keeps others waiting, and the mistake.
    pub fn divergence(&self) -> Option<(u32, FaultKind)> {
        let waiters = self.statuses.iter().enumerate().filter_map(|(thread, status)| match status {
            Status::Waiting(meeting) => Some((thread, *meeting)),
            _ => None,
        });
        // A stuck warp holds up the block's barrier too, and is the cause.
        let (waiting, meeting) = waiters.min_by_key(|(_, meeting)| meeting.scope == Scope::Block)?;
        let absent = self.members(meeting.scope, waiting).find(|&t| self.statuses[t] != Status::Waiting(meeting))?;
        let instead = match self.statuses[absent] {
            Status::Waiting(other) => format!("waits at the {} at {}", other.operation, other.cited),
            _ => "has returned".to_owned(),
        };
        let Meeting { operation, cited: site, .. } = meeting;
        Some((absent as u32, FaultKind::Divergence { operation, site, waiting: waiting as u32, instead }))
    }

    pub fn moment(&self, thread: u32, time: u32) -> Moment {
        let warp_phase = self.warps[(thread / warp::SIZE) as usize].phase;
        Moment { block: self.index, thread, block_phase: self.phase, warp_phase, time }
    }

    /// Forgets accesses that the next block's phases would not put in the past.
    pub fn forget(&mut self) {
        self.histories.fill(History::default());
    }

    pub fn has_ended(&self) -> bool {
        self.statuses.iter().all(|own| *own == Status::Finished)
    }

    pub fn bytes(&self, start: u32, len: u32) -> &[u8] {
        &self.shared[start as usize..][..len as usize]
    }

    /// An access may go on as that of an `engine`. `is_known` says whether the clocks put a moment before this one.
    #[inline]
    pub fn touch(
        &mut self,
        now: Moment,
        bytes: Range<usize>,
        (access, engine): (Access, Option<Moment>),
        is_known: impl Fn(Moment) -> bool,
        site: Site,
    ) -> Result<&mut [u8], FaultKind> {
        if bytes.end > self.shared.len() {
            return Err(FaultKind::SharedMemoryTooSmall { used: bytes.end, asked: self.shared.len(), site });
        }
        for byte in bytes.clone() {
            let race = |(other, other_did): (Moment, _)| match (other.block, other_did) {
                (Moment::ENGINE, "wrote") => FaultKind::NotArrived { byte, site },
                (Moment::ENGINE, _) => FaultKind::StillRead { byte, site },
                _ => FaultKind::Race { byte, site, other: other.thread, other_did },
            };
            self.histories[byte].record(access, now, &is_known).map_err(race)?;
            engine.inspect(|&engine| self.histories[byte].hand_over(access, engine));
        }
        Ok(&mut self.shared[bytes])
    }
}
