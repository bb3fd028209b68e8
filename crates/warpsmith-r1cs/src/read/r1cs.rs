//! The `.r1cs` format.

use warpsmith_kernels_r1cs::Term;

use super::dictionary::Dictionary;
use super::sections::{Kind, Section, Sections};
use super::{Seekable, element, with_room};
use crate::error::invalid;
use crate::{Circuit, Element, Header, Result};

pub(super) const MAGIC: &[u8] = b"r1cs";
const VERSION: u32 = 1;

const HEADER: Kind = Kind(1, "header section");
const CONSTRAINTS: Kind = Kind(2, "constraint section");
const LABELS: Kind = Kind(3, "label section");
const GATES: Kind = Kind(4, "section of custom gates");
const GATE_USES: Kind = Kind(5, "section of custom gates' uses");

/// A term count, or a wire.
const WORD_BYTES: u64 = 4;
const LABEL_BYTES: u64 = 8;

pub(super) fn read(file: Box<dyn Seekable>) -> Result<Circuit> {
    let mut sections = Sections::index(file, VERSION, &[HEADER, CONSTRAINTS, LABELS, GATES, GATE_USES])?;
    let (element_bytes, header) = header(&mut sections)?;
    constraints(sections.required(CONSTRAINTS)?, element_bytes, header)
}

fn header(sections: &mut Sections) -> Result<(usize, Header)> {
    let custom_gates = has_items(sections, GATES)? || has_items(sections, GATE_USES)?;
    let mut section = sections.required(HEADER)?;
    let (element_bytes, prime) = section.prime()?;
    let header = Header {
        prime,
        wires: section.u32()?,
        public_outputs: section.u32()?,
        public_inputs: section.u32()?,
        private_inputs: section.u32()?,
        labels: section.u64()?,
        constraints: section.u32()?,
        custom_gates,
    };
    section.finish()?;

    // Tables are sized by the wires, so the file must back their count even if it has no labels.
    let (wires, file_bytes) = (u64::from(header.wires), sections.file_bytes);
    match sections.optional(LABELS)?.map(|labels| labels.left) {
        _ if wires == 0 => Err(invalid!("the header counts no wires, and every circuit has wire 0")),
        Some(bytes) if bytes != wires * LABEL_BYTES => {
            Err(invalid!("the header counts {wires} wires, which does not match the label section's {bytes} bytes"))
        }
        None if wires > file_bytes => {
            Err(invalid!("the header counts {wires} wires, too many for a file of {file_bytes} bytes"))
        }
        _ => Ok((element_bytes, header)),
    }
}

/// Whether a section is there with anything but a count of 0, which `pragma custom_templates` alone leaves.
fn has_items(sections: &mut Sections, kind: Kind) -> Result<bool> {
    sections.optional(kind)?.map_or(Ok(false), |mut section| Ok(section.left != WORD_BYTES || section.u32()? != 0))
}

fn constraints(mut section: Section, element_bytes: usize, mut header: Header) -> Result<Circuit> {
    let Header { constraints, wires, .. } = header;
    // Where it did not optimise, circom before 2.0.5 left wire 0 out of both counts. That shows once a wire beyond them
    // is used, or the outputs and inputs alone fill them.
    let may_be_one_short = header.labels == u64::from(wires) && wires < u32::MAX;
    let signals = [header.public_outputs, header.public_inputs, header.private_inputs].map(u64::from);
    let mut is_one_short = may_be_one_short && signals.iter().sum::<u64>() == u64::from(wires);
    let (combinations, bytes) = (3 * u64::from(constraints), section.left);
    let Some(term_bytes) = bytes.checked_sub(combinations * WORD_BYTES) else {
        return Err(invalid!("the header counts {constraints} constraints, too many for a section of {bytes} bytes"));
    };
    let mut terms_left = term_bytes / (WORD_BYTES + element_bytes as u64);
    if terms_left > Dictionary::MAX_TERMS {
        return Err(invalid!("the circuit has {terms_left} terms, and the limit is {}", Dictionary::MAX_TERMS));
    }

    let (mut bounds, mut terms) = (with_room(combinations + 1)?, with_room(terms_left)?);
    let mut dictionary = Dictionary::new(header.prime.0);
    bounds.push(0);
    for combination in 0..combinations {
        let (index, count) = (combination / 3, section.u32()?);
        let overrun = || invalid!("constraint {index} counts {count} terms, more than the constraint section has left");
        terms_left = terms_left.checked_sub(count.into()).ok_or_else(overrun)?;
        for _ in 0..count {
            let (wire, coefficient) = section.take(WORD_BYTES as usize + element_bytes, term)?;
            if wire == wires && may_be_one_short {
                is_one_short = true;
            } else if wire >= wires {
                return Err(invalid!(
                    "constraint {index} uses wire {wire}, out of range for a circuit of {wires} wires"
                ));
            }
            let too_large = || invalid!("constraint {index} has a coefficient that is not below the prime");
            let coefficient = dictionary.index(coefficient).ok_or_else(too_large)?;
            terms.push(Term { wire, coefficient });
        }
        bounds.push(terms.len() as u32);
    }
    section.finish()?;
    header.wires += u32::from(is_one_short);
    header.labels += u64::from(is_one_short);
    Ok(Circuit { header, bounds, terms, coefficients: dictionary.entries })
}

/// A wire and its coefficient.
#[inline(always)]
fn term(bytes: &[u8]) -> (u32, Element) {
    let (wire, coefficient) = bytes.split_at(WORD_BYTES as usize);
    (u32::from_le(bytemuck::pod_read_unaligned(wire)), element(coefficient))
}
