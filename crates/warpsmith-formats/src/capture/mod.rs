//! Packet captures. Packets become flows, and flows become files, messages and channels.

mod bluetooth;
mod dns;
mod fields;
mod flows;
mod ftp;
mod harvest;
mod http;
mod keyboard;
pub(crate) mod keylog;
mod link;
mod mail;
mod patchwork;
mod pointer;
mod records;
mod tls;
mod usb;
mod websocket;

use std::collections::BTreeSet;

use self::flows::{Connection, Flows};
use self::harvest::Harvest;
use self::keylog::KeyLog;
use self::link::Carried;
use self::records::{Link, Record};
use crate::format::Opened;
use crate::{Blob, Class, Format, Options, Signature, metadata};

pub(crate) static PCAP: Format = Format {
    signatures: &[Signature::new(0, b"\xD4\xC3\xB2\xA1\x02\0\x04\0").rare()],
    measure: |tape| records::walk_pcap(tape, &mut |_| {}),
    repair: records::repair,
    ..Format::lazy("pcap", Class::Archive, |file, options| open("pcap", records::walk_pcap, file, options))
};

pub(crate) static PCAPNG: Format = Format {
    signatures: &[Signature::new(8, b"\x4D\x3C\x2B\x1A\x01\0\0\0").rare()],
    measure: |tape| records::walk_pcapng(tape, &mut |_| {}),
    ..Format::lazy("pcapng", Class::Archive, |file, options| open("pcapng", records::walk_pcapng, file, options))
};

pub(crate) static BTSNOOP: Format = Format {
    signatures: &[Signature::new(0, records::BTSNOOP).rare()],
    measure: |tape| records::walk_btsnoop(tape, &mut |_| {}),
    ..Format::lazy("btsnoop", Class::Archive, |file, options| open("btsnoop", records::walk_btsnoop, file, options))
};

fn open(format: &'static str, walk: records::Walk, file: &Blob, options: &Options) -> Opened {
    let (mut harvest, mut flows) = (Harvest::new(format, file.len(), options), Flows::new(options.wants_channels));
    let (mut devices, mut links, mut unread) = (usb::Devices::default(), bluetooth::Links::default(), BTreeSet::new());
    let mut take = |record: Record| match record {
        Record::Comment(text) => harvest.comment(&metadata::text(text)),
        Record::Other(range) => flows.others.push(file.slice(range)),
        Record::Packet { link, time, at, frame } => {
            let frame = flows::Bytes { at_hand: frame, source: file, at };
            let (number, carried) = match link {
                Link::Numbered(number) => (number.into(), link::carried(number, frame.at_hand)),
                Link::Snooped(number, flags) => (number, link::snooped(number, flags, frame.at_hand)),
            };
            match carried {
                Carried::Ip(packet) => flows.add(time, frame.part(packet)),
                Carried::Usb(transfer) => devices.add(&transfer, frame.part(transfer.data).blob()),
                Carried::Bluetooth(packet) => {
                    let added = links.add(packet, |part| frame.part(part).blob());
                    flows.others.extend(added.is_none().then(|| frame.blob()));
                }
                carried => {
                    flows.others.push(frame.blob());
                    unread.extend(match carried {
                        Carried::Encrypted => Some("802.11 frames under WEP or WPA".to_owned()),
                        Carried::Unknown => Some(format!("packets of link type {number}")),
                        _ => None,
                    });
                }
            }
        }
    };
    let Some(parsed) = walk(&mut file.tape(), &mut take) else { return Ok(None) };
    parsed.damage.iter().for_each(|damage| harvest.contents().warn(format!("the capture is {damage}")));
    unread.iter().for_each(|what| harvest.contents().leave_out(format!("{what} are searched only as bytes")));

    let flows::Rebuilt { connections, udp, others } = flows.finish(harvest.contents());
    devices.finish(&mut harvest);
    links.finish(&mut harvest);
    dns::read(&udp, &mut harvest);
    ftp::read_tftp(&udp, &mut harvest);
    udp.iter().for_each(|flow| harvest.stream(&flow.name(), flow.bytes(), None));
    let trailer = file.slice(parsed.length..usize::MAX);
    let is_key_log = KeyLog::is_one(&trailer);
    let others = Blob::joined([others, if is_key_log { trailer } else { Blob::default() }]);
    harvest.unpacker.add_remains("[other packets]", others);
    read_connections(connections, &mut harvest);
    harvest.finish().finish_at(file, if is_key_log { file.len() } else { parsed.length })
}

/// Those under TLS come last, since any of the others may carry their keys.
fn read_connections(connections: Vec<Connection>, harvest: &mut Harvest) {
    let (mut transfers, mut encrypted) = (ftp::Transfers::default(), Vec::new());
    for whole in connections {
        let starts = tls::start(&whole);
        let cut = |side: usize| starts.map_or(usize::MAX, |starts| starts[side]);
        let in_clear = Connection { sides: [0, 1].map(|side| whole.sides[side].slice(0..cut(side))), ..whole };
        let rest = read_messages(&in_clear, &mut transfers, harvest).or(starts.map(|_| in_clear.sides));
        harvest.streams(&whole, rest);
        let sides = [0, 1].map(|side| whole.sides[side].slice(cut(side)..usize::MAX));
        encrypted.extend(starts.map(|_| Connection { sides, ..whole }));
    }
    if encrypted.is_empty() {
        return;
    }
    harvest.join_ranges();
    let (log, mut unread, mut locked) = (KeyLog::among(&harvest.contents().members), Vec::new(), 0);
    for connection in encrypted {
        let decrypted = tls::decrypt(&connection.sides, &log, &mut harvest.unpacker.output);
        let is_whole = decrypted.as_ref().is_some_and(|own| own.is_whole);
        locked += usize::from(!is_whole);
        // The names and certificates of a handshake are in the clear.
        unread.extend(connection.sides.iter().map(|side| side.slice(0..if is_whole { 1 << 13 } else { usize::MAX })));
        if let Some(tls::Decrypted { sides, .. }) = decrypted {
            let inner = Connection { sides, protocol: "tls", ..connection };
            let rest = read_messages(&inner, &mut transfers, harvest);
            harvest.streams(&inner, rest);
        }
    }
    if locked > 0 {
        let cause = if log.is_empty() { "no key log lies in the capture or beside it" } else { "no logged key fits" };
        let count = if locked == 1 { "1 TLS connection is".into() } else { format!("{locked} TLS connections are") };
        harvest.contents().leave_out(format!("{count} not decrypted, since {cause}"));
    }
    harvest.unpacker.add_remains("[encrypted]", Blob::joined(unread));
}

/// Takes the files out of a connection whose protocol is known, and gives what is left of each side.
fn read_messages(connection: &Connection, transfers: &mut ftp::Transfers, harvest: &mut Harvest) -> Option<[Blob; 2]> {
    transfers
        .read(connection, harvest)
        .or_else(|| mail::read(connection, harvest))
        .or_else(|| http::read(connection, harvest))
}
