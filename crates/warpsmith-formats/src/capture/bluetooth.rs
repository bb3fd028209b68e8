//! Bluetooth, as a host sees it: the data of each L2CAP channel, and the reports of keyboards and mice.

use std::collections::{BTreeMap, HashMap};

use super::harvest::Harvest;
use super::usb;
use crate::Blob;
use crate::bytes::{le16, tail};

/// The channel of the attribute protocol.
const ATT: u16 = 4;

/// An ACL packet: a connection's handle with two flags, a length, and all or some of an L2CAP frame.
pub(super) struct Packet<'a> {
    pub is_received: bool,
    pub bytes: &'a [u8],
}

#[derive(Default)]
pub(super) struct Links {
    /// By connection, channel and direction.
    channels: BTreeMap<(u16, u16, bool), Vec<Blob>>,
    /// The channel of each connection's last frame in each direction.
    latest: HashMap<(u16, bool), u16>,
    /// By connection, and by the attribute that notifies, which is 0 under the older HID profile.
    reports: BTreeMap<(u16, u16), Vec<Vec<u8>>>,
}

impl Links {
    /// `blob` gives a part of the packet as it lies in the file.
    pub fn add(&mut self, Packet { is_received, bytes }: Packet, blob: impl Fn(&[u8]) -> Blob) -> Option<()> {
        const INPUT_REPORT: u8 = 0xA1;
        const NOTIFICATION: u8 = 0x1B;
        let first = le16(bytes, 0)?;
        let (connection, goes_on) = (first & 0xFFF, first >> 12 & 3 == 1);
        if !goes_on {
            self.latest.insert((connection, is_received), le16(bytes, 6)?);
        }
        let (channel, data) = (*self.latest.get(&(connection, is_received))?, tail(bytes, if goes_on { 4 } else { 8 }));
        self.channels.entry((connection, channel, is_received)).or_default().push(blob(data));
        let (attribute, report) = match (channel, data) {
            (ATT, [NOTIFICATION, low, high, report @ ..]) => (u16::from_le_bytes([*low, *high]), report),
            (0x40.., [INPUT_REPORT, report @ ..]) => (0, report),
            _ => return Some(()),
        };
        let reports = self.reports.entry((connection, attribute)).or_default();
        reports.extend((!goes_on && report.len() <= usb::LONGEST_REPORT).then(|| report.to_vec()));
        Some(())
    }

    pub fn finish(self, harvest: &mut Harvest) {
        for ((connection, attribute), reports) in self.reports {
            usb::read_reports(reports, "Bluetooth", &format!("{connection}.{attribute}"), harvest);
        }
        for ((connection, channel, is_received), data) in self.channels {
            let direction = if is_received { "in" } else { "out" };
            harvest.talk(format!("bluetooth/{connection}.{channel} {direction}"), Blob::joined(data));
        }
    }
}
