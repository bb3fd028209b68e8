//! The files that hold packets: pcap and btsnoop, which are rows of records, and pcapng, a row of blocks.

use std::ops::Range;

use pcap_parser::pcapng::{Block, OptionCode, PcapNGOption, parse_block_be, parse_block_le};

use crate::bytes::{be, clip};
use crate::format::CUT_OFF;
use crate::{Parsed, Repaired, Tape};

/// What kind of frame a packet is.
#[derive(Clone, Copy)]
pub(super) enum Link {
    /// By tcpdump's list.
    Numbered(u16),
    /// By btsnoop's, with the flags of the packet's record.
    Snooped(usize, usize),
}

pub(super) enum Record<'a> {
    /// `time` is in microseconds, and `at` is the frame's position in the file.
    Packet {
        link: Link,
        time: i64,
        at: usize,
        frame: &'a [u8],
    },
    Comment(&'a [u8]),
    /// Bytes that are no packet.
    Other(Range<usize>),
}

/// Shows each record, and measures the capture. It gives nothing for another file.
pub(super) type Walk = fn(&mut Tape, &mut dyn FnMut(Record)) -> Option<Parsed>;

/// Wireshark's limit for the link types with the largest packets.
const LONGEST_PACKET: usize = 128 << 20;
/// How far past damage the next record is looked for.
const LONGEST_DAMAGE: usize = 1 << 17;
const HEADER_BITS: f64 = 24.0;

/// The evidence in a sound record at `at`. Bytes that only repeat make such records by chance.
fn record_bits(tape: &mut Tape, at: usize) -> f64 {
    if crate::evidence::period(tape.up_to(at, 32)).is_some() { 0.0 } else { 32.0 }
}
const DAMAGED: &str = "damaged, and is read on from the next whole packet";

#[derive(Clone, Copy)]
struct Pcap {
    is_big_endian: bool,
    ticks_a_microsecond: usize,
    record_header: usize,
    link: u16,
}

impl Pcap {
    const HEADER: usize = 24;

    fn at(tape: &mut Tape, at: usize) -> Option<Self> {
        tape.byte(at).filter(|first| matches!(first, 0xD4 | 0xA1 | 0x4D | 0x34))?;
        let (_, header) = pcap_parser::parse_pcap_header(tape.get(at, Self::HEADER)?).ok()?;
        (header.version_major == 2).then_some(Self {
            is_big_endian: header.is_bigendian(),
            ticks_a_microsecond: if header.is_nanosecond_precision() { 1000 } else { 1 },
            record_header: if header.is_modified_format() { 24 } else { 16 },
            link: header.network.0 as u16,
        })
    }

    /// The time and the frame of the record at `at`, if its header is one that a writer would write.
    fn record(self, tape: &mut Tape, at: usize) -> Option<(i64, Range<usize>)> {
        let word = if self.is_big_endian { u32::from_be_bytes } else { u32::from_le_bytes };
        let header = tape.array::<16>(at)?;
        let [seconds, ticks, kept, sent] = [0, 1, 2, 3].map(|index| word(header.as_chunks().0[index]) as usize);
        let is_sound = ticks < 1 << 30 && kept <= sent + 64 && (1..=LONGEST_PACKET).contains(&sent);
        let start = at + self.record_header;
        is_sound.then_some(((1_000_000 * seconds + ticks / self.ticks_a_microsecond) as i64, start..start + kept))
    }
}

pub(super) fn walk_pcap(tape: &mut Tape, each: &mut dyn FnMut(Record)) -> Option<Parsed> {
    const DAY: u64 = 86_400_000_000;
    let (mut pcap, mut parsed) = (Pcap::at(tape, 0)?, Parsed::new(Pcap::HEADER, HEADER_BITS));
    let mut last_time = None;
    while parsed.length < tape.len() {
        let at = parsed.length;
        // Captures that were joined with `cat` keep their headers.
        if let Some(next) = Pcap::at(tape, at) {
            (pcap, parsed.length) = (next, at + Pcap::HEADER);
            continue;
        }
        let is_near = |time: i64| last_time.is_none_or(|last: i64| time.abs_diff(last) < DAY);
        let Some((time, frame)) =
            pcap.record(tape, at).filter(|(time, frame)| frame.end <= tape.len() || is_near(*time))
        else {
            let is_start = |&next: &usize| {
                pcap.record(tape, next).is_some_and(|(time, frame)| {
                    !frame.is_empty()
                        && is_near(time)
                        && (frame.end == tape.len() || pcap.record(tape, frame.end).is_some_and(|own| is_near(own.0)))
                })
            };
            // A header alone may be chance, and does not earn a long search.
            let reach = if last_time.is_some() { LONGEST_DAMAGE } else { LONGEST_DAMAGE / 64 };
            let Some(next) = (at + 1..at + reach).find(is_start) else { break };
            each(Record::Other(at..next));
            parsed.flaw(DAMAGED);
            parsed.length = next;
            continue;
        };
        each(Record::Packet {
            link: Link::Numbered(pcap.link),
            time,
            at: frame.start,
            frame: tape.up_to(frame.start, frame.len()),
        });
        if frame.end > tape.len() {
            parsed.flaw(CUT_OFF);
        }
        (last_time, parsed.length) = (Some(time), frame.end.min(tape.len()));
        parsed.evidence += record_bits(tape, at);
    }
    Some(parsed)
}

pub(super) const BTSNOOP: &[u8] = b"btsnoop\0";

pub(super) fn walk_btsnoop(tape: &mut Tape, each: &mut dyn FnMut(Record)) -> Option<Parsed> {
    const RECORD: usize = 24;
    (tape.has(0, BTSNOOP) && tape.be::<4>(8)? == 1).then_some(())?;
    let (link, mut parsed) = (tape.be::<4>(12)?, Parsed::new(16, 3.0 * HEADER_BITS));
    while let Some(header) = tape.array::<RECORD>(parsed.length) {
        let [sent, kept, flags] = [0, 4, 8].map(|at| be(&header, at, 4));
        if kept > sent || sent > LONGEST_DAMAGE {
            break;
        }
        let (at, time) = (parsed.length + RECORD, (be(&header, 16, 8) & usize::MAX >> 4) as i64);
        each(Record::Packet { link: Link::Snooped(link, flags), time, at, frame: tape.up_to(at, kept) });
        if at + kept > tape.len() {
            parsed.flaw(CUT_OFF);
        }
        parsed.length = tape.len().min(at + kept);
    }
    Some(parsed)
}

const SECTION: &[u8] = b"\n\r\r\n";

/// The length of the block at `at`, which it states at both of its ends.
fn block_length(tape: &mut Tape, at: usize, is_big_endian: bool) -> Option<usize> {
    let mut word = |at| if is_big_endian { tape.be::<4>(at) } else { tape.le::<4>(at) };
    let length = word(at + 4).filter(|length| (12..=LONGEST_PACKET).contains(length) && length.is_multiple_of(4))?;
    (word(at + length - 4)? == length).then_some(length)
}

pub(super) fn walk_pcapng(tape: &mut Tape, each: &mut dyn FnMut(Record)) -> Option<Parsed> {
    (tape.has(0, SECTION) && matches!(&tape.array(8)?, b"\x4D\x3C\x2B\x1A" | b"\x1A\x2B\x3C\x4D")).then_some(())?;
    // Each interface's link type, and the ticks of its clock in a second.
    let (mut interfaces, mut is_big_endian, mut parsed) =
        (Vec::<(u16, u64)>::new(), false, Parsed::new(0, HEADER_BITS));
    while parsed.length < tape.len() {
        let at = parsed.length;
        if tape.has(at, SECTION) {
            (interfaces, is_big_endian) = (Vec::new(), tape.has(at + 8, b"\x1A"));
        }
        let packet_type = if is_big_endian { b"\0\0\0\x06" } else { b"\x06\0\0\0" };
        let Some(length) = block_length(tape, at, is_big_endian) else {
            let is_start =
                |&next: &usize| tape.has(next, packet_type) && block_length(tape, next, is_big_endian).is_some();
            let next = (at + 1..at + if at > 0 { LONGEST_DAMAGE } else { LONGEST_DAMAGE / 64 }).find(is_start);
            let Some(end) = next.or_else(|| tape.has(at, packet_type).then_some(tape.len())) else { break };
            each(Record::Other(at..end));
            parsed.flaw(if next.is_some() { DAMAGED } else { CUT_OFF });
            parsed.length = end;
            continue;
        };
        (parsed.length, parsed.evidence) = (at + length, parsed.evidence + record_bits(tape, at));
        let bytes = tape.up_to(at, length);
        let block = if is_big_endian { parse_block_be(bytes) } else { parse_block_le(bytes) };
        let mut packet = |interface: u32, ticks: u64, start: usize, frame: &[u8], options: &[PcapNGOption]| {
            let (link, resolution) = interfaces.get(interface as usize).copied().unwrap_or((1, 1_000_000));
            let time = (u128::from(ticks) * 1_000_000 / u128::from(resolution)).min(1 << 60) as i64;
            each(Record::Packet { link: Link::Numbered(link), time, at: at + start, frame });
            comments(options, each);
        };
        match block.map(|(_, block)| block) {
            Ok(Block::EnhancedPacket(own)) => {
                let ticks = u64::from(own.ts_high) << 32 | u64::from(own.ts_low);
                packet(own.if_id, ticks, 28, clip(own.data, 0, own.caplen as usize), &own.options);
            }
            Ok(Block::SimplePacket(own)) => packet(0, 0, 12, clip(own.data, 0, own.origlen as usize), &[]),
            block => {
                match block {
                    Ok(Block::SectionHeader(own)) => comments(&own.options, each),
                    Ok(Block::InterfaceDescription(own)) => {
                        interfaces.push((own.linktype.0 as u16, own.ts_resolution().unwrap_or(1_000_000).max(1)));
                        comments(&own.options, each);
                    }
                    _ => {}
                }
                each(Record::Other(at + 12..at + length));
            }
        }
    }
    Some(parsed)
}

fn comments(options: &[PcapNGOption], each: &mut dyn FnMut(Record)) {
    for option in options.iter().filter(|option| option.code == OptionCode::Comment) {
        each(Record::Comment(clip(&option.value, 0, option.len.into())));
    }
}

/// Restores the magic and the version of a pcap file whose records lead to its end.
pub(super) fn repair(file: &[u8]) -> Option<Repaired> {
    const START: &[u8] = b"\xD4\xC3\xB2\xA1\x02\0\x04\0";
    let pcap = Pcap { is_big_endian: false, ticks_a_microsecond: 1, record_header: 16, link: 1 };
    let tape = &mut Tape::of(file);
    Pcap::at(tape, 0).is_none().then_some(())?;
    let ends = std::iter::successors(Some(Pcap::HEADER), |&at| pcap.record(tape, at).map(|(_, frame)| frame.end));
    (ends.skip(4).last()? == file.len()).then(|| Repaired::with_magic(file, START.len(), START))
}
