//! Takes the link layer off a frame. The numbers are those of tcpdump's list of link types.

use super::bluetooth::Packet;
use super::usb::Transfer;
use crate::bytes::{be16, le16, le32, tail};

pub(super) enum Carried<'a> {
    Ip(&'a [u8]),
    Usb(Transfer<'a>),
    Bluetooth(Packet<'a>),
    /// Something that carries no flows, such as ARP.
    Other,
    Encrypted,
    /// The link type is not read.
    Unknown,
}

pub(super) fn carried(link: u16, frame: &[u8]) -> Carried<'_> {
    let carried = match link {
        1 => ethernet(frame),
        // BSD's loopback, and raw IP under its several numbers.
        0 | 108 => ip(tail(frame, 4)),
        12 | 14 | 101 | 228 | 229 => ip(frame),
        9 | 50 => ppp(frame.strip_prefix(b"\xFF\x03").unwrap_or(frame)),
        // Cisco's HDLC, and Linux's two cooked headers.
        104 => be16(frame, 2).and_then(|kind| typed(kind, tail(frame, 4))),
        113 => be16(frame, 14).and_then(|kind| typed(kind, tail(frame, 16))),
        276 => be16(frame, 0).and_then(|kind| typed(kind, tail(frame, 20))),
        // Token Ring and FDDI.
        6 | 10 => after_snap(frame, 13..=32),
        105 => wireless(frame),
        // Prism's header, and those of radiotap and PPI.
        119 => le32(frame, 4).and_then(|length| wireless(tail(frame, length as usize))),
        127 => le16(frame, 2).and_then(|length| wireless(tail(frame, length.into()))),
        192 => match (le16(frame, 2), le32(frame, 4)) {
            (Some(length), Some(105)) => wireless(tail(frame, length.into())),
            (Some(length), Some(1)) => ethernet(tail(frame, length.into())),
            _ => Some(Carried::Unknown),
        },
        189 => Transfer::of_usbmon(frame, 48).map(Carried::Usb),
        220 => Transfer::of_usbmon(frame, 64).map(Carried::Usb),
        249 => Transfer::of_usbpcap(frame).map(Carried::Usb),
        // Bluetooth's HCI by itself and after a direction, and Linux's monitor of it.
        187 => hci(true, frame),
        201 => hci(frame.get(3) == Some(&1), tail(frame, 4)),
        254 => be16(frame, 2).and_then(|opcode| monitored(opcode, tail(frame, 4))),
        _ => Some(Carried::Unknown),
    };
    carried.unwrap_or(Carried::Other)
}

fn hci(is_received: bool, frame: &[u8]) -> Option<Carried<'_>> {
    const ACL: u8 = 2;
    Some(Carried::Bluetooth(Packet { is_received, bytes: frame.strip_prefix(&[ACL])? }))
}

fn monitored(opcode: u16, bytes: &[u8]) -> Option<Carried<'_>> {
    const ACL_SENT: u16 = 4;
    const ACL_RECEIVED: u16 = 5;
    matches!(opcode, ACL_SENT | ACL_RECEIVED)
        .then(|| Carried::Bluetooth(Packet { is_received: opcode == ACL_RECEIVED, bytes }))
}

/// The same for a record of a btsnoop file, which keeps beside the frame what others have in it.
pub(super) fn snooped(link: usize, flags: usize, frame: &[u8]) -> Carried<'_> {
    let is_received = flags & 1 == 1;
    let carried = match link {
        1001 => (flags & 2 == 0).then_some(Carried::Bluetooth(Packet { is_received, bytes: frame })),
        1002 => hci(is_received, frame),
        2001 => monitored(flags as u16, frame),
        _ => Some(Carried::Unknown),
    };
    carried.unwrap_or(Carried::Other)
}

fn ip(packet: &[u8]) -> Option<Carried<'_>> {
    matches!(packet.first()? >> 4, 4 | 6).then_some(Carried::Ip(packet))
}

fn ppp(packet: &[u8]) -> Option<Carried<'_>> {
    let ([0, 0x21 | 0x57, rest @ ..] | [0x21 | 0x57, rest @ ..]) = packet else { return None };
    ip(rest)
}

pub(super) fn ethernet(frame: &[u8]) -> Option<Carried<'_>> {
    typed(be16(frame, 12)?, tail(frame, 14))
}

/// What follows an EtherType, past any tags and labels.
pub(super) fn typed(mut kind: u16, mut rest: &[u8]) -> Option<Carried<'_>> {
    const VLAN: [u16; 3] = [0x8100, 0x88A8, 0x9100];
    const PPPOE: u16 = 0x8864;
    const MPLS: u16 = 0x8847;
    while VLAN.contains(&kind) {
        (kind, rest) = (be16(rest, 2)?, tail(rest, 4));
    }
    match kind {
        0x0800 | 0x86DD => ip(rest),
        PPPOE => ppp(tail(rest, 6)),
        MPLS => ip(tail(rest, 4 + 4 * rest.chunks_exact(4).position(|label| label[2] & 1 == 1)?)),
        // A length, and not a type.
        ..=1500 => ip(rest.strip_prefix(SNAP)?.get(2..)?),
        _ => None,
    }
}

const SNAP: &[u8] = b"\xAA\xAA\x03\0\0\0";

/// What follows a header of one of these lengths, and then SNAP's.
fn after_snap(frame: &[u8], mut lengths: std::ops::RangeInclusive<usize>) -> Option<Carried<'_>> {
    let rest = lengths.find_map(|length| tail(frame, length).strip_prefix(SNAP))?;
    typed(be16(rest, 0)?, tail(rest, 2))
}

/// An 802.11 frame of data.
fn wireless(frame: &[u8]) -> Option<Carried<'_>> {
    const PROTECTED: u8 = 0x40;
    let (kind, flags) = (*frame.first()?, *frame.get(1)?);
    (kind & 0x4C == 0x08).then_some(())?;
    // The header's length depends on the addresses, on quality of service, and on padding that only the driver knows.
    after_snap(frame, 24..=54).or((flags & PROTECTED != 0).then_some(Carried::Encrypted))
}
