//! What the detectors of hiding tools share: how a payload is weighed and reported.

use warpsmith_text::{codes, language};

use crate::search::{Claim, Node, Origin, Proposals, shortened};
use crate::step::Step;

/// Why the step of a tool gives nothing.
pub(crate) const NO_PAYLOAD: &str = "finds no payload";

/// A password as text, or as hashcat writes one that is not.
pub(crate) fn shown(password: &[u8]) -> String {
    str::from_utf8(password)
        .map_or_else(|_| format!("$HEX[{}]", data_encoding::HEXLOWER.encode(password)), str::to_owned)
}

/// The evidence, in bits, that some bytes are a payload and not what a wrong key gives.
pub(crate) fn meaning(bytes: &[u8]) -> f64 {
    let as_file = warpsmith_formats::identify(bytes).map_or(0.0, |(_, parsed)| parsed.evidence);
    let as_text = language::legibility(bytes);
    let as_code =
        (as_text > 0.0).then(|| codes::find(&bytes[..bytes.len().min(1 << 12)]).first().map(|code| code.evidence));
    as_file.max(as_text + as_code.flatten().unwrap_or(0.0))
}

/// Whether the first few dozen bytes of a payload make it worth reading the rest.
pub(crate) fn is_promising(start: &[u8]) -> bool {
    warpsmith_formats::may_begin_file(start) || language::legibility(start) > 4.0
}

/// A flat or striped area spells the same few letters over and over.
pub(crate) fn varies(bytes: &[u8]) -> bool {
    let start = &bytes[..bytes.len().min(64)];
    3 * (0..start.len()).filter(|&at| !start[..at].contains(&start[at])).count() >= start.len().min(24)
}

/// What a tool hid.
pub(crate) struct Payload<'a> {
    pub tool: &'static str,
    pub step: Step,
    pub password: Option<&'a [u8]>,
    /// Where it lay, and whatever else the tool says of it.
    pub place: String,
    pub bytes: Vec<u8>,
    pub evidence: f64,
}

impl Payload<'_> {
    pub fn report(self, origin: &Origin, out: &mut Proposals) {
        let part = origin.part.clone().or_else(|| Some(crate::layout::FILE.to_owned()));
        let node = Node::new(self.bytes, Origin { part, ..origin.derived(self.step, &self.place) });
        let claim =
            Claim { tool: Some(self.tool), password: self.password.map(shown), ..Claim::of(&node, self.evidence) };
        out.report(node, claim);
    }

    /// For a tool that states a length, which may be forged.
    pub fn report_stated(self, stated: usize, origin: &Origin, out: &mut Proposals) {
        if self.bytes.len() < stated {
            let (tool, held) = (self.tool, self.bytes.len());
            out.leave_out(
                origin,
                format!("{tool}'s header states {stated} bytes, which the carrier does not hold; {held} are read"),
            );
        }
        if !self.bytes.is_empty() {
            self.report(origin, out);
        }
    }
}

/// The end of a place, for a name that a tool has stored.
pub(crate) fn named(name: &[u8]) -> String {
    if name.is_empty() { String::new() } else { format!(", named {:?}", shortened(&String::from_utf8_lossy(name))) }
}
