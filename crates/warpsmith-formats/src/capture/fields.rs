//! Makes channels of the packets that belong together: each field of their headers, their gaps and their data.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::net::{IpAddr, SocketAddr};

use etherparse::{IpNumber, LaxIpSlice};

use crate::bytes::{be, clip};
use crate::{Blob, Contents, Items};

const MOST_PACKETS: usize = 1 << 18;
const MOST_GROUPS: usize = 4096;
/// Of the data of one group's packets, and of all groups' together.
const MOST_DATA: [usize; 2] = [16 << 20, 64 << 20];
const MOST_SHORT: usize = 1 << 16;

const OF_IP: [&str; 8] = ["ttl", "id", "tos", "flags", "offset", "flow label", "source address", "destination address"];

/// A field's name, its position in its header, and its length.
type Field = (&'static str, usize, usize);

/// A protocol's name, and the fields of its header.
fn protocol(number: u8) -> (String, &'static [Field]) {
    const OF_TCP: [Field; 8] = [
        ("source port", 0, 2),
        ("destination port", 2, 2),
        ("sequence number", 4, 4),
        ("acknowledgement", 8, 4),
        ("control bits", 13, 1),
        ("window", 14, 2),
        ("checksum", 16, 2),
        ("urgent pointer", 18, 2),
    ];
    const OF_UDP: [Field; 3] = [OF_TCP[0], OF_TCP[1], ("checksum", 6, 2)];
    const OF_ICMP: [Field; 5] =
        [("type", 0, 1), ("code", 1, 1), ("checksum", 2, 2), ("identifier", 4, 2), ("sequence number", 6, 2)];
    match IpNumber(number) {
        IpNumber::TCP => ("tcp".into(), &OF_TCP),
        IpNumber::UDP => ("udp".into(), &OF_UDP),
        IpNumber::ICMP | IpNumber::IPV6_ICMP => ("icmp".into(), &OF_ICMP),
        _ => (format!("protocol {number}"), &[]),
    }
}

#[derive(Clone)]
pub(super) struct Header {
    pub time: i64,
    pub from: IpAddr,
    pub to: IpAddr,
    pub protocol: u8,
    of_ip: [u32; OF_IP.len()],
    of_transport: [u8; 20],
}

impl Header {
    pub fn of_ip(time: i64, ip: &LaxIpSlice) -> Self {
        let of_ip = match ip {
            LaxIpSlice::Ipv4(own) => {
                let header = own.header().slice();
                let field = |at, length| be(header, at, length) as u32;
                [
                    field(8, 1),
                    field(4, 2),
                    field(1, 1),
                    field(6, 2) >> 13,
                    field(6, 2) & 0x1FFF,
                    0,
                    field(12, 4),
                    field(16, 4),
                ]
            }
            LaxIpSlice::Ipv6(own) => {
                let header = own.header().slice();
                let field = |at, length| be(header, at, length) as u32;
                [field(7, 1), 0, field(0, 2) >> 4 & 0xFF, 0, 0, field(1, 3) & 0xF_FFFF, field(20, 4), field(36, 4)]
            }
        };
        let (from, to, protocol) = (ip.source_addr(), ip.destination_addr(), ip.payload_ip_number().0);
        Self { time, from, to, protocol, of_ip, of_transport: [0; 20] }
    }

    fn field(&self, (_, at, length): Field) -> i64 {
        be(&self.of_transport, at, length) as i64
    }

    /// Each way of taking it together with others. A sender who hides data in an address or a port changes that one.
    fn groups(&self) -> impl Iterator<Item = Group> {
        let has_ports = matches!(IpNumber(self.protocol), IpNumber::TCP | IpNumber::UDP);
        let [source, destination] = [0, 2].map(|at| has_ports.then(|| self.field(("", at, 2)) as u16));
        let (from, to) = (Some(self.from), Some(self.to));
        let ends = [
            [(from, None), (to, None)],
            [(from, None), (to, destination)],
            [(from, source), (to, destination)],
            [(from, None), (None, None)],
            [(None, None), (to, None)],
        ];
        let protocol = self.protocol;
        let is_new = move |&(index, _): &(usize, _)| has_ports || !(1..=2).contains(&index);
        ends.into_iter().enumerate().filter(is_new).map(move |(_, ends)| Group { protocol, ends })
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Group {
    protocol: u8,
    ends: [(Option<IpAddr>, Option<u16>); 2],
}

impl Group {
    fn name(&self, protocol: &str) -> String {
        let end = |(word, end)| match end {
            (Some(address), Some(port)) => format!(" {word} {}", SocketAddr::new(address, port)),
            (Some(address), None) => format!(" {word} {address}"),
            _ => String::new(),
        };
        ["from", "to"].into_iter().zip(self.ends).map(end).fold(protocol.to_owned(), |name, end| name + &end)
    }
}

#[derive(Default)]
pub(super) struct Fields {
    packets: Vec<(Header, Blob)>,
    is_full: bool,
}

impl Fields {
    pub fn add(&mut self, header: &mut Header, transport: &[u8], data: Blob) {
        let start = clip(transport, 0, header.of_transport.len());
        header.of_transport[..start.len()].copy_from_slice(start);
        self.is_full = self.packets.len() == MOST_PACKETS;
        self.packets.extend((!self.is_full).then(|| (header.clone(), data)));
    }

    pub fn finish(self, contents: &mut Contents) {
        let (mut groups, mut places) = (Vec::<(Group, Vec<u32>)>::new(), HashMap::new());
        for (number, (header, _)) in (0..).zip(&self.packets) {
            for group in header.groups() {
                let place = *places.entry(group).or_insert(groups.len());
                groups.extend((place == groups.len()).then(|| (group, Vec::new())));
                groups[place].1.push(number);
            }
        }
        let mut seen = HashSet::new();
        let is_enough = |group: &Group, count| count >= 8 || count >= 2 && IpNumber(group.protocol) != IpNumber::TCP;
        groups
            .retain(|(group, own)| is_enough(group, own.len()) && seen.insert((own[0], own[own.len() - 1], own.len())));
        groups.sort_by_key(|(_, own)| own.len() < 8);
        if self.is_full || groups.get(MOST_GROUPS).is_some_and(|(_, own)| own.len() >= 8) {
            let limits = format!("the first {MOST_PACKETS} packets and {MOST_GROUPS} flows");
            contents.hints.push(format!("covert channels are looked for only in {limits}"));
        }
        let mut data_left = MOST_DATA[1];
        // A capture may be shuffled, so that only the times tell the order. Real ones have a few packets out of turn.
        let both_orders = groups.into_iter().take(MOST_GROUPS).flat_map(|(group, numbers)| {
            let time = |&number: &u32| self.packets[number as usize].0.time;
            let is_shuffled = 4 * numbers.array_windows().filter(|[a, b]| time(a) > time(b)).count() > numbers.len();
            let by_time = is_shuffled.then(|| {
                let mut sorted = numbers.clone();
                sorted.sort_by_key(time);
                (group, sorted, " by time")
            });
            [(group, numbers, "")].into_iter().chain(by_time)
        });
        for (group, numbers, order) in both_orders {
            let packets = || numbers.iter().map(|&number| &self.packets[number as usize]);
            let (protocol, fields) = protocol(group.protocol);
            let mut add = |what: &str, items| {
                contents.add_channel(|| format!("{what} of {}{order}", group.name(&protocol)), items)
            };
            let of_ip = OF_IP
                .into_iter()
                .enumerate()
                .map(|(index, name)| (name, Vec::from_iter(packets().map(|(header, _)| header.of_ip[index].into()))));
            let of_transport =
                fields.iter().map(|&field| (field.0, Vec::from_iter(packets().map(|(header, _)| header.field(field)))));
            let size: usize = packets().map(|(_, data)| data.len()).sum();
            for (index, (name, values)) in of_ip.chain(of_transport).enumerate() {
                // One value of a field may mark the packets whose data counts.
                let marks: BTreeSet<i64> = values.iter().copied().collect();
                let is_mark =
                    marks.len() == 2 && (index < 4 || protocol == "icmp") && values.len() >= 16 && size <= MOST_SHORT;
                for mark in marks.into_iter().filter(|_| is_mark) {
                    let marked = packets().zip(&values).filter(|(_, value)| **value == mark);
                    add(
                        &format!("data with {name} {mark}"),
                        Items::Pieces(marked.map(|((_, data), _)| data.head(usize::MAX)).collect()),
                    );
                }
                add(name, Items::Numbers(values));
            }
            add("length", Items::Numbers(packets().map(|(_, data)| data.len() as i64).collect()));
            add("gaps", Items::Gaps(packets().zip(packets().skip(1)).map(|(a, b)| b.0.time - a.0.time).collect()));
            // A stream has the data of its segments already, so those count only as short messages.
            let most = if protocol == "tcp" { MOST_SHORT } else { MOST_DATA[0] };
            if size <= most.min(data_left) {
                data_left -= size;
                let pieces = packets().filter(|(_, data)| !data.is_empty()).map(|(_, data)| data.head(usize::MAX));
                add("data", Items::Pieces(pieces.collect()));
            }
        }
    }
}
