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

/// Slots that are empty at the start of each launch, and a counter of tickets.
///
/// Each word carries the number of its launch, so nothing has to clear them in between. Signals that are kept past
/// their launch are refused.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Signals<'a> {
    words: SliceMut<'a, u64>,
    launch: u64,
}

#[cfg(not(target_arch = "nvptx64"))]
std::thread_local! {
    /// The signals whose launches this thread is making now.
    static LENT: core::cell::RefCell<Vec<(u64, usize, u64)>> = const { core::cell::RefCell::new(Vec::new()) };
}

// SAFETY: the struct is `#[repr(C)]` and has one view. Once that is no longer lent, it is reported at an address that
// no device accepts.
#[cfg(not(target_arch = "nvptx64"))]
unsafe impl crate::Argument for Signals<'_> {
    fn spans(&self, report: &mut dyn FnMut(crate::Span)) {
        self.words.spans(&mut |span| report(if self.is_lent() { span } else { crate::Span { address: 0, ..span } }));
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

    /// Lends `words` to `work`. Since they were last zero, only launches with lower numbers have used them.
    #[doc(hidden)]
    pub fn lend<R>(words: SliceMut<'a, u64>, launch: u64, work: impl FnOnce(Self) -> R) -> R {
        struct Loan((u64, usize, u64));
        impl Drop for Loan {
            fn drop(&mut self) {
                // The emulator's threads share this list, so a loan need not be the last when it ends.
                LENT.with_borrow_mut(|lent| lent.iter().rposition(|loan| *loan == self.0).map(|at| lent.remove(at)));
            }
        }
        let loan = Loan((words.address(), words.len(), launch));
        LENT.with_borrow_mut(|lent| lent.push(loan.0));
        work(Self { words, launch })
    }

    fn is_lent(self) -> bool {
        LENT.with_borrow(|lent| lent.contains(&(self.words.address(), self.words.len(), self.launch)))
    }
}

impl<'a> Signals<'a> {
    /// A kernel on the emulator can reach more than its arguments, such as signals that were put in a thread-local.
    #[inline(always)]
    fn words(self) -> SliceMut<'a, u64> {
        #[cfg(not(target_arch = "nvptx64"))]
        assert!(self.is_lent(), "these signals belong to an earlier launch");
        self.words
    }
}

impl Signals<'_> {
    /// 0 for the launch's first caller, 1 for the next, and so on.
    ///
    /// Whoever holds a lower ticket is running, so it is safe to wait for them. A lower block index promises nothing.
    #[inline(always)]
    pub fn ticket(self) -> u32 {
        self.words().atomic_max(TICKETS, self.launch << LAUNCH_SHIFT);
        self.words().atomic_add(TICKETS, 1) as u32
    }

    /// Writes a slot. It orders no other access: see [`thread::fence`](crate::thread::fence).
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn post(self, slot: usize, signal: Signal) {
        Slots { words: self.words(), launch: self.launch }.post(FIRST_SLOT + slot, signal);
    }

    /// Reads a slot, without waiting.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn peek(self, slot: usize) -> Signal {
        Slots { words: self.words(), launch: self.launch }.peek(FIRST_SLOT + slot)
    }

    /// Shows `work` the `len` slots from `first` on, which are checked once for all.
    #[doc(hidden)]
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn with_slots<R>(self, first: usize, len: usize, work: impl FnOnce(Slots<'_>) -> R) -> R {
        work(Slots { words: self.words().range(FIRST_SLOT + first..FIRST_SLOT + first + len), launch: self.launch })
    }
}

/// Some of a launch's slots.
#[derive(Clone, Copy)]
pub struct Slots<'a> {
    words: SliceMut<'a, u64>,
    launch: u64,
}

impl Slots<'_> {
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn post(self, slot: usize, Signal { stage, payload }: Signal) {
        debug_assert!(stage >> STAGE_BITS == 0 && payload >> Signal::PAYLOAD_BITS == 0, "the signal does not fit");
        self.words
            .store_relaxed(slot, self.launch << LAUNCH_SHIFT | u64::from(stage) << Signal::PAYLOAD_BITS | payload);
    }

    /// # Safety
    /// The slot is one of these.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub unsafe fn peek_unchecked(self, slot: usize) -> Signal {
        // SAFETY: the caller vouches for it.
        #[cfg(target_arch = "nvptx64")]
        unsafe {
            core::hint::assert_unchecked(slot < self.words.len());
        }
        self.peek(slot)
    }

    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn peek(self, slot: usize) -> Signal {
        let word = self.words.load_relaxed(slot);
        let stage = ((word >> Signal::PAYLOAD_BITS) as u32).saturating_sub((self.launch as u32) << STAGE_BITS);
        Signal { stage, payload: word & ((1 << Signal::PAYLOAD_BITS) - 1) }
    }
}

#[cfg(test)]
mod tests {
    use corosensei::Coroutine;

    use super::*;

    #[test]
    fn a_loan_that_ends_out_of_turn_takes_no_other_with_it() {
        let lender = |launch| {
            Coroutine::new(move |yielder, ()| Signals::lend(SliceMut::default(), launch, |own| yielder.suspend(own)))
        };
        let (mut first, mut second) = (lender(1), lender(2));
        let lent = [first.resume(()), second.resume(())].map(|signals| signals.as_yield().unwrap());
        first.resume(());
        assert_eq!(lent.map(Signals::is_lent), [false, true]);
    }
}
