//! Rebuilds IP datagrams from their fragments, TCP streams from their segments, and the flows of UDP.

use std::collections::{BTreeMap, HashMap};
use std::net::{IpAddr, SocketAddr};

use etherparse::{IpNumber, Ipv6ExtensionSlice, LaxIpSlice, TcpSlice, UdpSlice};

use super::fields::{Fields, Header};
use super::link::{self, Carried};
use super::patchwork::Patchwork;
use crate::bytes::{be16, tail};
use crate::{Blob, Contents, is_blank};

/// Bytes that are at hand for a moment, with where they lie for good.
#[derive(Clone, Copy)]
pub(super) struct Bytes<'a> {
    pub at_hand: &'a [u8],
    pub source: &'a Blob,
    pub at: usize,
}

impl<'a> Bytes<'a> {
    /// `part` must be empty or lie within them.
    pub fn part(self, part: &'a [u8]) -> Self {
        let offset = part.first().and_then(|first| self.at_hand.element_offset(first)).unwrap_or(0);
        Self { at_hand: part, at: self.at + offset, ..self }
    }

    pub fn blob(self) -> Blob {
        self.source.slice(self.at..self.at + self.at_hand.len())
    }
}

/// What two ends said to each other. The one that began is the first, as far as the capture shows.
#[derive(Clone)]
pub(super) struct Connection {
    pub protocol: &'static str,
    pub ends: [SocketAddr; 2],
    pub sides: [Blob; 2],
}

impl Connection {
    pub fn name(&self, side: usize) -> String {
        format!("{}/{} to {}", self.protocol, self.ends[side], self.ends[1 - side])
    }

    pub fn reversed(&self) -> Self {
        Self { ends: [1, 0].map(|side| self.ends[side]), sides: [1, 0].map(|side| self.sides[side].clone()), ..*self }
    }
}

/// What one end sent to another by UDP.
pub(super) struct Datagrams {
    pub from: SocketAddr,
    pub to: SocketAddr,
    /// Each with its packet's number in the capture.
    pub payloads: Vec<(usize, Blob)>,
}

impl Datagrams {
    pub fn name(&self) -> String {
        format!("udp/{} to {}", self.from, self.to)
    }

    pub fn bytes(&self) -> Blob {
        Blob::joined(self.payloads.iter().map(|(_, payload)| payload.clone()))
    }
}

#[derive(Default)]
struct Side {
    /// The position of the byte after its SYN.
    start: Option<i64>,
    /// That of its latest segment. Positions go on where sequence numbers wrap around.
    latest: Option<i64>,
    has_finished: bool,
    segments: Patchwork,
}

#[derive(Default)]
struct Fragments {
    pieces: Patchwork,
    /// The length of each piece by its position, and their sum.
    lengths: BTreeMap<usize, usize>,
    received: usize,
    length: Option<usize>,
}

pub(super) struct Flows {
    fragments: BTreeMap<(IpAddr, IpAddr, u8, u32), Fragments>,
    connections: Vec<([SocketAddr; 2], [Side; 2])>,
    /// By the ends in their own order.
    latest_connections: HashMap<[SocketAddr; 2], usize>,
    udp: Vec<Datagrams>,
    udp_places: HashMap<[SocketAddr; 2], usize>,
    fields: Option<Fields>,
    packets: usize,
    /// What is part of no flow.
    pub others: Vec<Blob>,
}

pub(super) struct Rebuilt {
    pub connections: Vec<Connection>,
    pub udp: Vec<Datagrams>,
    pub others: Blob,
}

impl Flows {
    pub fn new(wants_channels: bool) -> Self {
        Self {
            fragments: BTreeMap::new(),
            connections: Vec::new(),
            latest_connections: HashMap::new(),
            udp: Vec::new(),
            udp_places: HashMap::new(),
            fields: wants_channels.then(Fields::default),
            packets: 0,
            others: Vec::new(),
        }
    }

    pub fn add(&mut self, time: i64, packet: Bytes) {
        const MOST_TUNNELS: usize = 4;
        self.packets += 1;
        self.add_ip(time, packet, MOST_TUNNELS);
    }

    fn add_ip(&mut self, time: i64, packet: Bytes, tunnels: usize) {
        let Some((ip, _)) = LaxIpSlice::from_slice(packet.at_hand).ok().filter(|_| tunnels > 0) else {
            return self.others.push(packet.blob());
        };
        let (mut header, payload) = (Header::of_ip(time, &ip), packet.part(ip.payload().payload));
        let padding = packet.part(tail(packet.at_hand, payload.at - packet.at + payload.at_hand.len()));
        if !payload.at_hand.is_empty() && !is_blank(padding.at_hand) {
            self.others.push(padding.blob());
        }
        let Some((id, offset, has_more)) = fragment(&ip).filter(|_| ip.is_fragmenting_payload()) else {
            return self.add_payload(&mut header, payload, tunnels);
        };
        let key = (header.from, header.to, header.protocol, id);
        let own = self.fragments.entry(key).or_default();
        if own.lengths.get(&offset).is_none_or(|&known| known < payload.at_hand.len()) {
            own.received += payload.at_hand.len() - own.lengths.insert(offset, payload.at_hand.len()).unwrap_or(0);
            own.pieces.add(offset as i64, payload.blob());
        }
        own.length = own.length.or((!has_more).then_some(offset + payload.at_hand.len()));
        if own.length.is_some_and(|length| own.received >= length)
            && let (whole, 0) = own.pieces.join(Some(0))
        {
            self.fragments.remove(&key);
            self.add_payload(&mut header, Bytes { at_hand: &whole.head(usize::MAX), source: &whole, at: 0 }, tunnels);
        }
    }

    fn add_payload(&mut self, header: &mut Header, payload: Bytes, tunnels: usize) {
        const VXLAN: u16 = 4789;
        let (bytes, mut inner) = (payload.at_hand, None);
        let ends = |header: &Header, from, to| [SocketAddr::new(header.from, from), SocketAddr::new(header.to, to)];
        let data = match IpNumber(header.protocol) {
            IpNumber::TCP if let Ok(tcp) = TcpSlice::from_slice(bytes) => {
                let data = payload.part(tcp.payload()).blob();
                self.add_segment(ends(header, tcp.source_port(), tcp.destination_port()), &tcp, data.clone());
                data
            }
            IpNumber::UDP if let Ok(udp) = UdpSlice::from_slice_lax(bytes) => {
                let ([from, to], data) =
                    (ends(header, udp.source_port(), udp.destination_port()), payload.part(udp.payload()).blob());
                inner = link::ethernet(tail(udp.payload(), 8)).filter(|_| to.port() == VXLAN);
                if inner.is_none() {
                    let place = *self.udp_places.entry([from, to]).or_insert(self.udp.len());
                    self.udp.extend((place == self.udp.len()).then(|| Datagrams { from, to, payloads: Vec::new() }));
                    self.udp[place].payloads.push((self.packets, data.clone()));
                }
                data
            }
            protocol => {
                inner = match protocol {
                    IpNumber::IPV4 | IpNumber::IPV6 => Some(Carried::Ip(bytes)),
                    IpNumber::GRE => in_gre(bytes),
                    _ => None,
                };
                self.others.extend(inner.is_none().then(|| payload.blob()));
                let is_icmp = matches!(protocol, IpNumber::ICMP | IpNumber::IPV6_ICMP);
                payload.part(tail(bytes, if is_icmp { 8 } else { 0 })).blob()
            }
        };
        match (inner, &mut self.fields) {
            (Some(Carried::Ip(inner)), _) => self.add_ip(header.time, payload.part(inner), tunnels - 1),
            (_, Some(fields)) => fields.add(header, bytes, data),
            _ => {}
        }
    }

    fn add_segment(&mut self, ends: [SocketAddr; 2], tcp: &TcpSlice, data: Blob) {
        let (key, sequence) = ([ends[0].min(ends[1]), ends[0].max(ends[1])], tcp.sequence_number());
        // A SYN with a new number starts another connection between the same ports. So does one after a FIN, since
        // scripts use the same number each time.
        let goes_on = |&place: &usize| {
            let (known, sides) = &self.connections[place];
            let side = &sides[usize::from(known[0] != ends[0])];
            let is_same_start = side.start.map_or_else(
                || side.latest.is_none_or(|latest| (latest as u32).wrapping_sub(sequence) < 1 << 20),
                |start| start as u32 == sequence.wrapping_add(1),
            );
            !tcp.syn() || is_same_start && !side.has_finished
        };
        let place = self.latest_connections.get(&key).copied().filter(goes_on).unwrap_or_else(|| {
            let is_answer = tcp.syn() && tcp.ack();
            self.connections.push((if is_answer { [ends[1], ends[0]] } else { ends }, Default::default()));
            self.latest_connections.insert(key, self.connections.len() - 1);
            self.connections.len() - 1
        });
        // A reset may give a reason, which is no part of the stream.
        if tcp.rst() {
            return self.others.extend(Some(data).filter(|data| !data.is_empty()));
        }
        let (known, sides) = &mut self.connections[place];
        let side = &mut sides[usize::from(known[0] != ends[0])];
        let latest = side.latest.unwrap_or(sequence.into());
        let at = latest + i64::from(sequence.wrapping_sub(latest as u32) as i32) + i64::from(tcp.syn());
        (side.start, side.latest) = (side.start.or(tcp.syn().then_some(at)), Some(at));
        side.has_finished |= tcp.fin();
        match side.start {
            Some(start) if at < start => self.others.extend(Some(data).filter(|data| !data.is_empty())),
            _ => side.segments.add(at, data),
        }
    }

    pub fn finish(mut self, contents: &mut Contents) -> Rebuilt {
        self.others.extend(self.fragments.values_mut().map(|own| own.pieces.join(None).0));
        self.fields.into_iter().for_each(|fields| fields.finish(contents));
        let mut with_gaps = 0;
        let rebuilt = |(ends, sides): (_, [Side; 2])| {
            let sides = sides.map(|mut side| side.segments.join(side.start));
            with_gaps += sides.iter().filter(|(_, missing)| *missing > 0).count();
            Connection { protocol: "tcp", ends, sides: sides.map(|(bytes, _)| bytes) }
        };
        let connections = self.connections.into_iter().map(rebuilt).collect();
        if with_gaps > 0 {
            contents
                .warn(format!("the capture lacks some bytes of {with_gaps} of its TCP streams; zeros stand for them"));
        }
        Rebuilt { connections, udp: self.udp, others: Blob::joined(self.others) }
    }
}

/// The datagram's number, the fragment's position in it, and whether more follow.
fn fragment(ip: &LaxIpSlice) -> Option<(u32, usize, bool)> {
    match ip {
        LaxIpSlice::Ipv4(own) => {
            let header = own.header();
            Some((
                header.identification().into(),
                header.fragments_offset().byte_offset().into(),
                header.more_fragments(),
            ))
        }
        LaxIpSlice::Ipv6(own) => own.extensions().clone().into_iter().find_map(|extension| {
            let Ipv6ExtensionSlice::Fragment(header) = extension else { return None };
            Some((header.identification(), header.fragment_offset().byte_offset().into(), header.more_fragments()))
        }),
    }
}

/// RFC 2890: a checksum, a key and a sequence number each add four bytes.
fn in_gre(packet: &[u8]) -> Option<Carried<'_>> {
    const BRIDGED_ETHERNET: u16 = 0x6558;
    let rest = tail(packet, 4 + 4 * (packet.first()? & 0xB0).count_ones() as usize);
    match be16(packet, 2)? {
        BRIDGED_ETHERNET => link::ethernet(rest),
        kind => link::typed(kind, rest),
    }
}
