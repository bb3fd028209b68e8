//! Says what is believed. A finding needs more evidence than the choices on the way to it cost, by a margin that depends on
//! how often ordinary files come close. `docs/commands/evidence.md` has the model.

use crate::search::Origin;

/// What kind of thing is claimed.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Case {
    /// Anything in a layout. The sweep adds what the layout and the offset cost.
    Swept,
    /// A file or a text in a code.
    Decoded,
    /// A file or a text that a chain with a cipher leads to.
    Deciphered,
    /// The same for a flag with a known name that is all of the text, or nearly.
    DecipheredFlag,
    /// A flag with a known name under a cipher, amid other bytes.
    FlagAmidBytes,
    /// What some symbols, characters or numbers spell, or the items of a group together.
    Spelt,
    /// The payload of a tool that has no mark and no password.
    Unframed,
    /// A header under a password that the user gave.
    GivenPassword,
    /// The best key for a payload that is known to be there.
    BestKey,
    /// A header with fixed bits under any other password.
    Header,
    /// A hint at a header under a tool's default password.
    HintAtDefault,
    /// A hint at a header under one of steghide's seeds.
    HintAtSeed,
}

impl Case {
    /// In bits.
    pub fn margin(self) -> f64 {
        match self {
            Self::Swept => 14.0,
            Self::Decoded => 22.0,
            Self::Deciphered => 32.0,
            Self::DecipheredFlag => 2.0,
            Self::FlagAmidBytes => 8.0,
            Self::Spelt => 24.0,
            Self::Unframed => 24.0,
            Self::GivenPassword => 2.0,
            Self::BestKey => 6.0,
            Self::Header => 12.0,
            Self::HintAtDefault => 9.0,
            Self::HintAtSeed => 3.0,
        }
    }

    /// The evidence that something from this origin needs.
    pub fn needed(self, origin: &Origin) -> f64 {
        origin.cost + self.margin()
    }

    pub fn holds(self, evidence: f64, origin: &Origin) -> bool {
        evidence >= self.needed(origin)
    }
}
