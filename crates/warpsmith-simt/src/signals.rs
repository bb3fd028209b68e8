//! Words through which the blocks of one launch tell each other things.

use crate::SliceMut;

/// A word is, from the top: the number of the launch that wrote it, a stage, and a payload.
const STAGE_BITS: u32 = 2;
const LAUNCH_SHIFT: u32 = Signal::PAYLOAD_BITS + STAGE_BITS;

/// The first word counts tickets; the slots follow it.
const TICKETS: usize = 0;
const FIRST_SLOT: usize = 1;

/// What a slot holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Signal {
    /// 0 until something is posted; then 1, 2 or 3, with whatever meaning the kernel gives them.
    pub stage: u32,
    /// A number below 2⁴⁰. It means nothing at stage 0.
    pub payload: u64,
}

impl Signal {
    /// The width of a payload.
    pub const PAYLOAD_BITS: u32 = 40;
}

crate::argument! {
    /// Slots that are empty at the start of each launch, and a counter of tickets.
    ///
    /// Each word carries the number of its launch, so nothing has to clear them in between.
    #[derive(Debug)]
    pub struct Signals<'a> {
        words: SliceMut<'a, u64>,
        launch: u64,
    }
}

#[cfg(not(target_arch = "nvptx64"))]
impl<'a> Signals<'a> {
    #[doc(hidden)]
    pub const LAST_LAUNCH: u64 = u64::MAX >> LAUNCH_SHIFT;

    #[doc(hidden)]
    pub fn words_for(slots: usize) -> usize {
        slots.saturating_add(FIRST_SLOT)
    }

    /// Since the words were last zero, only launches with lower numbers have used them.
    #[doc(hidden)]
    pub fn new(words: SliceMut<'a, u64>, launch: u64) -> Self {
        Self { words, launch }
    }
}

impl Signals<'_> {
    /// 0 for the launch's first caller, 1 for the next, and so on.
    ///
    /// Whoever holds a lower ticket is running, so it is safe to wait for them. A lower block index promises nothing.
    #[inline(always)]
    pub fn ticket(self) -> u32 {
        self.words.atomic_max(TICKETS, self.launch << LAUNCH_SHIFT);
        self.words.atomic_add(TICKETS, 1) as u32
    }

    /// Writes a slot. It orders no other access: see [`thread::fence`](crate::thread::fence).
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn post(self, slot: usize, Signal { stage, payload }: Signal) {
        debug_assert!(stage >> STAGE_BITS == 0 && payload >> Signal::PAYLOAD_BITS == 0, "the signal does not fit");
        let word = self.launch << LAUNCH_SHIFT | u64::from(stage) << Signal::PAYLOAD_BITS | payload;
        self.words.store_relaxed(FIRST_SLOT + slot, word);
    }

    /// Reads a slot, without waiting.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn peek(self, slot: usize) -> Signal {
        let word = self.words.load_relaxed(FIRST_SLOT + slot);
        let stage = ((word >> Signal::PAYLOAD_BITS) as u32).saturating_sub((self.launch as u32) << STAGE_BITS);
        Signal { stage, payload: word & ((1 << Signal::PAYLOAD_BITS) - 1) }
    }
}
