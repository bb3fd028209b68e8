//! USB, as usbmon and USBPcap record it.

use std::collections::BTreeMap;

use super::harvest::Harvest;
use super::{keyboard, pointer};
use crate::bytes::{le16, tail};
use crate::{Blob, Items, Role};

const INTERRUPT: u8 = 1;
const TO_HOST: u8 = 0x80;
pub(super) const LONGEST_REPORT: usize = 64;

/// Its bus, its device, and its own number with the bit for its direction.
type Endpoint = (u16, u16, u8);

pub(super) struct Transfer<'a> {
    endpoint: Endpoint,
    kind: u8,
    pub data: &'a [u8],
}

impl<'a> Transfer<'a> {
    /// Linux's `Documentation/usb/usbmon.rst` has the header.
    pub fn of_usbmon(frame: &'a [u8], header: usize) -> Option<Self> {
        let &[kind, endpoint, device] = frame.get(9..12)? else { return None };
        Some(Self { endpoint: (le16(frame, 12)?, device.into(), endpoint), kind, data: tail(frame, header) })
    }

    pub fn of_usbpcap(frame: &'a [u8]) -> Option<Self> {
        let endpoint = (le16(frame, 17)?, le16(frame, 19)?, *frame.get(21)?);
        Some(Self { endpoint, kind: *frame.get(22)?, data: tail(frame, le16(frame, 0)?.into()) })
    }
}

/// The data of each endpoint, with the kind of its transfers.
#[derive(Default)]
pub(super) struct Devices(BTreeMap<Endpoint, (u8, Vec<Blob>)>);

impl Devices {
    pub fn add(&mut self, Transfer { endpoint, kind, data }: &Transfer, bytes: Blob) {
        // The commands of a disk and their statuses would cut up the files that it reads and writes.
        let is_command = matches!((data.get(..4), data.len()), (Some(b"USBC"), 31) | (Some(b"USBS"), 13));
        if !data.is_empty() && !is_command {
            self.0.entry(*endpoint).or_insert_with(|| (*kind, Vec::new())).1.push(bytes);
        }
    }

    pub fn finish(self, harvest: &mut Harvest) {
        for ((bus, device, number), (kind, transfers)) in self.0 {
            let (name, is_input) = (format!("{bus}.{device}.{}", number & !TO_HOST), number & TO_HOST != 0);
            if kind == INTERRUPT && is_input {
                let reports =
                    transfers.iter().filter(|own| own.len() <= LONGEST_REPORT).map(|own| own.head(usize::MAX));
                read_reports(reports.collect(), "USB", &name, harvest);
            }
            harvest.talk(format!("usb/{name} {}", if is_input { "in" } else { "out" }), Blob::joined(transfers));
        }
    }
}

/// What a device on some `bus` has typed or drawn. One endpoint may serve several, whose reports then differ in length.
pub(super) fn read_reports(mut reports: Vec<Vec<u8>>, bus: &str, name: &str, harvest: &mut Harvest) {
    reports.sort_by_key(Vec::len);
    for own in reports.chunk_by(|a, b| a.len() == b.len()) {
        let name = if own.len() < reports.len() { format!("{name}.{}", own[0].len()) } else { name.into() };
        read_alike(own, bus, &name, harvest);
    }
}

fn read_alike(reports: &[Vec<u8>], bus: &str, name: &str, harvest: &mut Harvest) {
    let contents = harvest.contents();
    if let Some(keyboard::Typed { text, keys }) = keyboard::typed(reports) {
        let (part, place) =
            (format!("keyboard-{}", name.replace('.', "-")), format!("typed on the {bus} keyboard {name}"));
        let is_writing = text.chars().filter(|own| own.is_alphanumeric()).count() >= 9;
        contents.add(&part, &place, text.as_bytes(), if is_writing { Role::HiddenText } else { Role::Aside });
        if keys != text {
            contents.add(part + "-keys", place + ", with what was erased", keys.as_bytes(), Role::Text);
        }
    } else if let Some(path) = pointer::path(reports) {
        let drags = path.chunk_by(|a, b| a.is_pressed == b.is_pressed).filter(|stroke| stroke[0].is_pressed);
        let points = |stroke: &[pointer::Point]| stroke.iter().map(|point| point.at).collect();
        contents.add_channel(
            || format!("strokes of the {bus} pointer {name}"),
            Items::Strokes(drags.map(points).collect()),
        );
        contents.add_channel(|| format!("path of the {bus} pointer {name}"), Items::Strokes(vec![points(&path)]));
    }
}
