//! The generations of GPU that a kernel can have its own code for.

/// A kernel is compiled once for each chip that makes a difference to it, and the launcher takes the best that the card
/// and its driver can run. Later chips compare as greater.
///
/// ```
/// use warpsmith_simt::Chip;
///
/// fn stages() -> usize {
///     if Chip::current() >= Chip::Hopper { 4 } else { 2 }
/// }
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Chip {
    /// `sm_75`.
    Turing,
    /// `sm_80`, which also serves Ada and the RTX 50 series.
    Ampere,
    /// `sm_90a`: H100 and H200.
    Hopper,
    /// `sm_100a`: B200.
    Blackwell,
}

/// The chip that this build is for. Code that goes by it must leave a `// by chip` in the PTX, so that `warpsmith-build`
/// knows to build for the others too.
#[cfg(target_arch = "nvptx64")]
pub(crate) const COMPILED: Chip = match () {
    () if cfg!(warpsmith_chip = "sm_75") => Chip::Turing,
    () if cfg!(warpsmith_chip = "sm_90a") => Chip::Hopper,
    () if cfg!(warpsmith_chip = "sm_100a") => Chip::Blackwell,
    () => Chip::Ampere,
};

impl Chip {
    /// From the oldest to the newest.
    pub const ALL: &[Self] = &[Self::Turing, Self::Ampere, Self::Hopper, Self::Blackwell];

    /// The chip whose code is running. Only kernels call this. On a GPU it is a constant, so the branches for other chips
    /// cost nothing.
    #[inline(always)]
    pub fn current() -> Self {
        twin! {
            device => {
                // SAFETY: it is a comment.
                unsafe { core::arch::asm!("// by chip", options(nomem, nostack)) };
                COMPILED
            },
            host => crate::emulator::current::place().chip,
        }
    }

    /// For a kernel's `min_blocks`: `older` before this chip, and `newer` from it on. It has an effect in a crate of which
    /// some kernel goes by the chip.
    pub const fn blocks_before_and_from(self, older: u32, newer: u32) -> u32 {
        #[cfg(target_arch = "nvptx64")]
        let is_older = (COMPILED as u8) < self as u8;
        #[cfg(not(target_arch = "nvptx64"))]
        let is_older = false;
        if is_older { older } else { newer }
    }

    /// Its name in PTX, such as `sm_90a`.
    pub const fn target(self) -> &'static str {
        match self {
            Self::Turing => "sm_75",
            Self::Ampere => "sm_80",
            Self::Hopper => "sm_90a",
            Self::Blackwell => "sm_100a",
        }
    }
}

/// Whether the code has bulk copies, clusters and overlapping launches.
#[cfg(target_arch = "nvptx64")]
#[inline(always)]
pub(crate) fn is_from_hopper() -> bool {
    Chip::current() >= Chip::Hopper
}
