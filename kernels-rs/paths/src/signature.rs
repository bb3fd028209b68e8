//! Signature matching in two steps: what a node's bytes leave open, once, and then what each next byte makes of it.

use bytemuck::{Pod, Zeroable};
use warpsmith_types::paths::{MAX_MAGIC, MAX_SLIDE, NOWHERE, Signature};

use crate::Table;

/// The signatures, and their bytes.
#[derive(Clone, Copy)]
pub struct Dictionary<S, B> {
    pub signatures: S,
    pub bytes: B,
}

/// How far a node's bytes have come with one signature.
#[repr(C, align(16))]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Lead {
    signature: u32,
    /// Where the header starts that is whole or lacks only its last byte, or [`NOWHERE`].
    start: u32,
    /// Whether the bytes from the signature's own offset agree with it as far as they go.
    anchored: u32,
    /// Bit n is set if the last n bytes begin the footer.
    footer_tails: u32,
}

/// What all signatures make of a string.
#[derive(Clone, Copy, Debug)]
pub struct Match {
    /// The most confident signature whose header is there, or [`NOWHERE`].
    pub signature: u32,
    pub start: u32,
    pub confidence: f64,
    /// The highest confidence when a header or footer that is under way counts by the part that is there.
    pub hope: f64,
    /// One more than the signature that gives that hope, or 0.
    pub lane: u32,
    pub begins: bool,
}

impl Match {
    pub const NONE: Self = Self { signature: NOWHERE, start: 0, confidence: 0.0, hope: 0.0, lane: 0, begins: false };
}

impl<S: Table<Signature>, B: Table<u8>> Dictionary<S, B> {
    /// What the first `length` bytes of `text` leave open for a signature, if anything.
    #[inline(always)]
    pub fn lead(self, index: u32, text: impl Table<u8>, length: u32) -> Option<Lead> {
        let Signature { offset, header_bytes, footer_bytes, .. } = self.signatures.at(index);
        if length < offset {
            return None;
        }
        let (first, first_mask) = (self.byte(index, Signature::MAGIC, 0), self.byte(index, Signature::MASK, 0));
        let agrees = |start: u32| {
            (start == length || text.at(start) & first_mask == first)
                && (1..header_bytes.min(length - start)).all(|at| self.fits(index, at, text.at(start + at)))
        };
        let starts = (length + 2).saturating_sub(header_bytes).min(offset + MAX_SLIDE + 1);
        let start = (offset..starts).find(|start| agrees(*start)).unwrap_or(NOWHERE);
        let anchored = agrees(offset);
        if start == NOWHERE && !anchored {
            return None;
        }
        let mut footer_tails = 0;
        for tail in 0..footer_bytes.min(length + 1) {
            let begun = (0..tail).all(|at| text.at(length - tail + at) == self.byte(index, Signature::FOOTER, at));
            footer_tails |= u32::from(begun) << tail;
        }
        Some(Lead { signature: index, start, anchored: u32::from(anchored), footer_tails })
    }

    /// Adds to `best` what comes of a lead when `byte` follows `length` others. The order of leads does not matter.
    #[inline(always)]
    pub fn follow(self, lead: Lead, length: u32, byte: u8, share: impl Fn(u32) -> f64, best: &mut Match) {
        let index = lead.signature;
        let Signature { open, closed, offset, header_bytes, footer_bytes, .. } = self.signatures.at(index);
        let agrees = |start: u32| length - start >= header_bytes || self.fits(index, length - start, byte);
        let begins = lead.anchored != 0 && agrees(offset);
        best.begins |= begins;

        let hope = if lead.start != NOWHERE && agrees(lead.start) {
            let footer = self.footer_progress(lead, byte);
            let confidence = if footer == footer_bytes { closed } else { open };
            if confidence > best.confidence || confidence == best.confidence && index < best.signature {
                (best.signature, best.start, best.confidence) = (index, lead.start, confidence);
            }
            open + (closed - open) * (f64::from(footer) * share(footer_bytes))
        } else if begins {
            open * (f64::from(length + 1 - offset) * share(header_bytes))
        } else {
            return;
        };
        if hope > best.hope || hope == best.hope && index + 1 < best.lane {
            (best.hope, best.lane) = (hope, index + 1);
        }
    }

    /// How many bytes of the footer the string ends with.
    #[inline(always)]
    fn footer_progress(self, lead: Lead, byte: u8) -> u32 {
        let mut tails = lead.footer_tails;
        while tails != 0 {
            let tail = tails.ilog2();
            if self.byte(lead.signature, Signature::FOOTER, tail) == byte {
                return tail + 1;
            }
            tails ^= 1 << tail;
        }
        0
    }

    #[inline(always)]
    fn fits(self, index: u32, at: u32, byte: u8) -> bool {
        byte & self.byte(index, Signature::MASK, at) == self.byte(index, Signature::MAGIC, at)
    }

    #[inline(always)]
    fn byte(self, index: u32, part: usize, at: u32) -> u8 {
        self.bytes.at((index * Signature::PARTS as u32 + part as u32) * MAX_MAGIC as u32 + at)
    }
}
