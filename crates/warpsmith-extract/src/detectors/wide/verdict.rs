//! Decides what the hits of the wide sweep are.

use std::collections::BTreeMap;

use warpsmith_sweep::wide::{Comb, Picking, Sought, Target};
use warpsmith_text::transform::Transform;
use warpsmith_text::{charsets, flag, language};

use super::COMB;
use super::streams::Stream;
use crate::detectors::SWEEP;
use crate::judge::Case;
use crate::search::{Claim, Node, Proposals};

const EVERY_BIT: Comb = Comb { period: 1, teeth: 1, step: 1, phase: 0 };
/// How many characters are read before a hit, and after it.
const BEFORE: usize = 32;
const AFTER: usize = 300;

/// What has been found in one stream, or in all of a picture or a recording.
#[derive(Default)]
pub(super) struct Verdicts {
    /// The best flag that starts at each bit of the present stream, and those of earlier streams.
    flags: BTreeMap<u64, Flag>,
    earlier: Vec<Flag>,
    found: Vec<(Node, Claim)>,
    /// Parts of one text show through many combs, so only the best is kept.
    text: Option<(Node, Claim)>,
    /// The comb of the last text that was followed, and the bit at which that ended.
    followed: Option<(Comb, u64)>,
}

/// A wrong order may read a flag's start and then skip some of it, which leaves a flag too. So only the best is kept.
struct Flag {
    text: Vec<u8>,
    evidence: f64,
    /// There is none if the usual sweep reports it.
    node: Option<Node>,
    /// Whether its stream is a layout's own. Any other may read the same bits with a few of them changed.
    is_in_layout: bool,
}

impl Flag {
    /// Whether it starts as the other does, and may be a poor reading of it. Within a layout, that only skips characters.
    fn may_misread(&self, other: &Self) -> bool {
        let start = memchr::memchr(b'{', &self.text).map_or(usize::MAX, |brace| brace + 7).min(self.text.len());
        let mut rest = other.text.iter();
        other.text.starts_with(&self.text[..start])
            && (!self.is_in_layout || self.text.iter().all(|own| rest.any(|next| next == own)))
    }
}

/// So many characters from `picking` on, with a cipher undone.
fn taken(stream: &Stream, picking: Picking, length: usize, cipher: Option<Transform>) -> Option<Node> {
    let Comb { period, teeth, .. } = picking.comb;
    let place = match (period, teeth) {
        (1, _) if picking.width.unsigned_abs() == 7 => "in characters of seven bits".into(),
        (1, _) => format!("from bit {}", picking.start),
        (_, 1) => format!("in one bit of every {period}"),
        _ => format!("in {teeth} bits of every {period}"),
    };
    let node =
        Node::new(picking.read(&stream.bytes, length), stream.origin.derived(COMB.with((picking, length)), &place));
    match cipher {
        Some(cipher) => node.transformed(&cipher).ok(),
        None => Some(node),
    }
}

fn xor(key: u8) -> Option<Transform> {
    (key != 0).then(|| Transform::Xor(vec![key]))
}

/// Whether the usual sweep reads the same characters.
fn is_swept(stream: &Stream, picking: Picking, cipher: Option<&Transform>) -> bool {
    let is_plain = cipher.is_none() || cipher == xor(u8::MAX).as_ref();
    stream.is_layout && picking.comb == EVERY_BIT && picking.width.unsigned_abs() == 8 && is_plain
}

/// Whether most bytes are close to the one a sample or a pixel before them, as in a picture. In writing, a quarter are.
fn is_gradual(bytes: &[u8]) -> bool {
    [1, 3, 4].into_iter().any(|lag| {
        let close = bytes.iter().zip(bytes.iter().skip(lag)).filter(|(own, later)| own.abs_diff(**later) <= 4);
        2 * close.count() + lag > bytes.len()
    })
}

impl Verdicts {
    /// A hit is of what is `sought`, or else of text. `cost` is that of the choices that led to it.
    pub fn follow(&mut self, stream: &Stream, picking: Picking, sought: Option<&Sought>, cost: f64, out: &Proposals) {
        let Some(&first) = picking.read(&stream.bytes, 1).first() else { return };
        let is_chance =
            |key: u8| stream.is_whole && (key != 0 || picking.width != 8 || !picking.start.is_multiple_of(8));
        let is_left_out = |key: u8| is_chance(key) || is_swept(stream, picking, xor(key).as_ref());
        match sought.map(|own| (own.target, first ^ own.first)) {
            // The name may be in capitals.
            Some((Target::Flag, key)) => [key, key ^ 0x20]
                .into_iter()
                .filter(|&key| !is_chance(key))
                .for_each(|key| self.flag(stream, picking, xor(key), cost, out)),
            Some((Target::File, key)) if !is_left_out(key) => _ = self.file(stream, picking, key, cost),
            None if !is_left_out(0) => self.text(stream, picking, cost),
            _ => {}
        }
    }

    fn flag(&mut self, stream: &Stream, picking: Picking, cipher: Option<Transform>, cost: f64, out: &Proposals) {
        let is_repeated = matches!(&cipher, Some(Transform::Xor(key)) if key.len() > 1);
        let (earlier, before) = picking.backed_up(if is_repeated { 0 } else { BEFORE });
        let bytes = earlier.read(&stream.bytes, before + AFTER);
        let bytes = cipher.as_ref().map(|cipher| cipher.apply(&bytes)).unwrap_or(bytes);
        // What chance puts around a flag must not make it look like code, and with seven bits all of that is ASCII.
        let (first, end) =
            match bytes.iter().skip(before).position(|&own| own == b'}').filter(|_| out.wanted().pattern.is_none()) {
                Some(brace) => (
                    before - bytes[..before].iter().rev().take_while(|own| own.is_ascii_alphanumeric()).count(),
                    before + brace + 1,
                ),
                None => (0, bytes.len()),
            };
        let is_hit = |own: &flag::Flag| own.kind == flag::Kind::Known && own.range.contains(&(before - first));
        let Some(own) = out.wanted().flags_in(&bytes[first..end]).into_iter().find(is_hit) else { return };
        let (start, range) = (first + own.start, first + own.range.start..first + own.range.end);
        let (flag, cost) = (&bytes[start..range.end], cost + cipher.as_ref().map_or(0.0, Transform::cost));
        // Any printable characters are some evidence, and words are more.
        // A long run of letters before the name is what a pattern in the picture makes.
        let counted = &flag[before.saturating_sub(start + 4)..];
        let evidence = language::legibility(counted).max(20.0 + 1.4 * counted.len() as f64) - cost;
        // Under some key, a plane with little noise is a run of one letter, or is all letters.
        let body = String::from_utf8_lossy(flag.rsplit(|&own| own == b'{').next().unwrap_or_default());
        let is_bare = !body.contains(|own: char| own.is_ascii_digit() || "_- ".contains(own));
        let is_flat = flag.chunk_by(u8::eq).any(|run| run.len() >= 6)
            || cipher.is_some() && is_bare && language::bits_a_character(&body) > language::WORDS;
        let is_believed = !(is_flat && out.wanted().pattern.is_none() || stream.is_whole && is_gradual(flag))
            && Case::DecipheredFlag.holds(evidence - 8.0, &stream.origin)
            && (flag::is_credible(flag) || out.wanted().pattern.is_some());
        let own = earlier.moved(i64::from(picking.width.unsigned_abs()) * start as i64);
        if is_swept(stream, picking, cipher.as_ref()) {
            self.flags.insert(
                picking.start,
                Flag { text: flag.into(), evidence: f64::INFINITY, node: None, is_in_layout: true },
            );
        } else if is_believed && self.flags.get(&picking.start).is_none_or(|best| best.evidence < evidence) {
            let node = own.and_then(|own| taken(stream, own, flag.len(), cipher));
            self.flags
                .insert(picking.start, Flag { text: flag.into(), evidence, node, is_in_layout: stream.is_layout });
        }
    }

    fn file(&mut self, stream: &Stream, picking: Picking, key: u8, cost: f64) -> Option<()> {
        let identify = |length| {
            warpsmith_formats::identify(&Vec::from_iter(
                picking.read(&stream.bytes, length).iter().map(|own| own ^ key),
            ))
        };
        let (_, parsed) = identify(1 << 10).and_then(|_| identify(usize::MAX))?;
        (parsed.damage.is_none() && Case::Swept.holds(parsed.evidence - cost - 8.0, &stream.origin)).then_some(())?;
        let node = taken(stream, picking, parsed.length, xor(key))?;
        let claim = Claim { yields_to: Some(SWEEP), ..Claim::of(&node, parsed.evidence - cost) };
        self.found.push((node, claim));
        Some(())
    }

    /// The hit stands at the highest bit of a byte, which is its first or its last.
    fn text(&mut self, stream: &Stream, hit: Picking, cost: f64) {
        if self.followed.is_some_and(|(comb, end)| comb == hit.comb && hit.start < end) {
            return;
        }
        for picking in
            [Some(hit), Picking { width: -8, ..hit }.moved(1).filter(|_| !stream.is_whole)].into_iter().flatten()
        {
            let head = picking.read(&stream.bytes, 1);
            let key = if head.first().is_some_and(u8::is_ascii) { 0 } else { u8::MAX };
            let plain = |picking: Picking, count| {
                Vec::from_iter(picking.read(&stream.bytes, count).iter().map(|own| own ^ key))
            };
            let is_letter = |own: &&u8| own.is_ascii_graphic() || own.is_ascii_whitespace();
            // Most hits are over within a few letters.
            if !plain(picking, 8).iter().skip(2).all(|own| is_letter(&own)) {
                continue;
            }
            let start = plain(picking, 48);
            let start = charsets::leading_text(&start[start.len().min(2)..]);
            let is_picture = stream.is_whole && (key != 0 || is_gradual(start.as_bytes()));
            if start.len() < 24 || !start.is_ascii() || is_picture || !language::is_writing(start) {
                continue;
            }
            let Some((earlier, before)) = picking.moved(16).map(|own| own.backed_up(BEFORE)) else { continue };
            let bytes = plain(earlier, 1 << 16);
            let first = before - bytes[..before].iter().rev().take_while(is_letter).count();
            let text = &bytes[first..first + bytes[first..].iter().take_while(is_letter).count()];
            self.followed = earlier.moved(8 * (first + text.len()) as i64).map(|end| (hit.comb, end.start));
            let evidence = language::legibility(text) - cost;
            let is_best = self.text.as_ref().is_none_or(|(_, best)| best.evidence < evidence);
            if is_best
                && !(stream.is_whole && is_gradual(text))
                && crate::keyring::varies(text)
                && Case::Deciphered.holds(evidence, &stream.origin)
            {
                let node = earlier.moved(8 * first as i64).and_then(|own| taken(stream, own, text.len(), xor(key)));
                self.text = node.map(|node| (node, Claim { yields_to: Some(SWEEP), ..Claim::text(evidence) }));
            }
        }
    }

    /// Solves the keys that the sweep cannot see through: a number that is added to each byte anywhere, and an XOR key of
    /// a few bytes at the stream's start or after a length.
    fn try_keys(&mut self, stream: &Stream, out: &Proposals) {
        let at = |bit: usize, width| Picking { comb: EVERY_BIT, start: bit as u64, width };
        let reach = stream.bytes.len().min(stream.passes.last().map_or(0, |own| own.starts / 2));
        let cost = 8.0 + (8.0 * reach.max(1) as f64).log2();
        for (width, order) in [(8, std::convert::identity as fn(u8) -> u8), (-8, u8::reverse_bits)]
            .into_iter()
            .filter(|_| stream.takes_keys)
        {
            for phase in 0..8 {
                let shifted =
                    stream.bytes[..reach].array_windows().map(|&own| (u16::from_be_bytes(own) << phase >> 8) as u8);
                let bytes = Vec::from_iter(shifted.map(|own| if width < 0 { own.reverse_bits() } else { own }));
                let steps = |own: &[u8]| Vec::from_iter(own.array_windows().map(|[a, b]| b.wrapping_sub(*a)));
                let all = steps(&bytes);
                for name in [b"lag{", b"LAG{", b"ctf{", b"CTF{"] {
                    for byte in memchr::memmem::find_iter(&all, &steps(name))
                        .filter(|&byte| bytes[byte] != name[0])
                        .take(super::MOST_HITS)
                    {
                        self.flag(
                            stream,
                            at(8 * byte + phase, width),
                            Some(Transform::Add(name[0].wrapping_sub(bytes[byte]))),
                            cost,
                            out,
                        );
                    }
                }
            }
            for (start, name) in
                [0, 2, 4].into_iter().flat_map(|start| flag::known_names().map(move |name| (start, name)))
            {
                let key =
                    Vec::from_iter(stream.bytes.iter().skip(start).zip(&name).map(|(&own, plain)| order(own) ^ plain));
                let length = (2..key.len())
                    .find(|&length| key[length..] == key[..key.len() - length] && key[1..] != key[..key.len() - 1]);
                length.into_iter().for_each(|length| {
                    self.flag(stream, at(8 * start, width), Some(Transform::Xor(key[..length].into())), 10.0, out)
                });
            }
        }
    }

    /// Follows the last hit of a stream.
    pub fn finish(&mut self, stream: &Stream, out: &Proposals) {
        self.try_keys(stream, out);
        if let Some((picking, text)) = stream.corner.as_ref().and_then(|own| own.text(&stream.bytes)) {
            let claim = Claim::text(language::legibility(&text));
            self.found.extend(taken(stream, picking, text.len(), None).map(|node| (node, claim)));
        }
        self.earlier.extend(std::mem::take(&mut self.flags).into_values());
    }

    /// Takes in those of a later stream.
    pub fn add(&mut self, later: Self) {
        self.earlier.extend(later.earlier);
        self.found.extend(later.found);
        let is_better =
            |(_, own): &(Node, Claim)| self.text.as_ref().is_none_or(|(_, best)| best.evidence < own.evidence);
        self.text = later.text.filter(is_better).or(self.text.take());
    }

    pub fn report(mut self, out: &mut Proposals) {
        self.earlier.sort_by(|a, b| b.evidence.total_cmp(&a.evidence));
        let mut kept = Vec::<Flag>::new();
        for flag in self.earlier {
            if !kept.iter().any(|other| flag.may_misread(other) || other.may_misread(&flag)) {
                kept.push(flag);
            }
        }
        for Flag { evidence, node, .. } in kept {
            node.into_iter().for_each(|node| out.report(node, Claim::text(evidence)));
        }
        self.found.into_iter().chain(self.text).for_each(|(node, claim)| out.report(node, claim));
    }
}
