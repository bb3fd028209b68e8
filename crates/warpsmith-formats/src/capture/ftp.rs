//! FTP and TFTP, which name a file in one flow and send it in another.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::net::SocketAddr;

use super::flows::{Connection, Datagrams};
use super::harvest::Harvest;
use super::patchwork::Patchwork;
use crate::{Blob, metadata};

/// The names of the files that control connections have announced, by the port that each is to come through.
#[derive(Default)]
pub(super) struct Transfers(HashMap<u16, VecDeque<String>>);

impl Transfers {
    pub fn read(&mut self, connection: &Connection, harvest: &mut Harvest) -> Option<[Blob; 2]> {
        if let Some(name) = connection
            .ends
            .iter()
            .rev()
            .find_map(|end| self.0.get_mut(&end.port())?.pop_front())
            .filter(|_| connection.sides.iter().any(Blob::is_empty))
        {
            harvest.file(name, Blob::joined(connection.sides.clone()));
            return Some(Default::default());
        }
        let is_client = |side: &Blob| {
            let head = side.head(256).to_ascii_uppercase();
            let starts = [&b"USER "[..], b"PASV\r", b"EPSV\r", b"PORT ", b"TYPE I", b"PBSZ "];
            head.split(|&byte| byte == b'\n').any(|line| starts.iter().any(|start| line.starts_with(start)))
        };
        let client = (0..2).find(|&side| is_client(&connection.sides[side]))?;
        let [commands, replies] = [client, 1 - client].map(|side| connection.sides[side].head(16 << 20));
        replies.first().is_none_or(u8::is_ascii_digit).then_some(())?;
        self.read_commands(&metadata::text(&commands), &metadata::text(&replies), connection.ends[1 - client], harvest);
        Some(connection.sides.clone())
    }

    fn read_commands(&mut self, commands: &str, replies: &str, server: SocketAddr, harvest: &mut Harvest) {
        let mut offered = replies.lines().filter(|line| line.starts_with("227 ") || line.starts_with("229 "));
        // A server that does not know EPSV refuses it, and is then asked with PASV.
        let knows_extended = replies.lines().any(|line| line.starts_with("229 "));
        let mut port = None;
        for line in commands.lines() {
            let (verb, argument) = line.split_once(' ').unwrap_or((line, ""));
            match &*verb.to_ascii_uppercase() {
                "USER" => harvest.credential(format!("FTP user at {}", server.ip()), argument.as_bytes()),
                "PASS" => harvest.credential(format!("FTP password at {}", server.ip()), argument.as_bytes()),
                "EPSV" if !knows_extended => {}
                "PASV" | "EPSV" => port = offered.next().and_then(|reply| port_in(&reply[4..])),
                "PORT" | "EPRT" => port = port_in(argument),
                verb @ ("RETR" | "STOR" | "STOU" | "APPE" | "LIST" | "NLST" | "MLSD") => {
                    let is_file = !matches!(verb, "LIST" | "NLST" | "MLSD");
                    let name = if is_file { argument.trim_start_matches('/') } else { "(listing)" };
                    let names = port.take().map(|port| self.0.entry(port).or_default());
                    names.into_iter().for_each(|names| names.push_back(format!("ftp/{}/{name}", server.ip())));
                }
                _ => {}
            }
        }
    }
}

/// From `10,0,0,1,195,80` or from `|||50000|`.
fn port_in(text: &str) -> Option<u16> {
    let mut numbers = text.rsplit(|own: char| !own.is_ascii_digit()).filter_map(|own| own.parse::<u16>().ok());
    let last = numbers.next()?;
    if text.contains('|') { Some(last) } else { numbers.next()?.checked_mul(256)?.checked_add(last) }
}

/// RFC 1350. A transfer is known by its client's port, and lasts until that port asks for another.
pub(super) fn read_tftp(flows: &[Datagrams], harvest: &mut Harvest) {
    const DATA: [u8; 2] = [0, 3];
    type Blocks = BTreeMap<i64, Blob>;
    let mut transfers: BTreeMap<(SocketAddr, usize), (String, Blocks)> = BTreeMap::new();
    for flow in flows {
        let requests = flow.payloads.iter().map(|(number, payload)| (number, requested(&payload.head(512))));
        for (&number, name) in requests.take(if flow.to.port() == 69 { usize::MAX } else { 1 }) {
            let transfer = name.map(|name| (format!("tftp/{}/{name}", flow.to.ip()), Blocks::new()));
            transfers.extend(transfer.map(|own| ((flow.from, number), own)));
        }
    }
    for flow in flows.iter().filter(|_| !transfers.is_empty()).collect::<Vec<_>>() {
        for (number, payload) in &flow.payloads {
            let latest = |end| transfers.range((end, 0)..(end, *number)).next_back().map(|(key, _)| *key);
            let Some(key) = latest(flow.to).or_else(|| latest(flow.from)) else { continue };
            if let ([first, second, high, low], Some((_, blocks))) =
                (&payload.head(4)[..].try_into().unwrap_or([0; 4]), transfers.get_mut(&key))
                && [*first, *second] == DATA
            {
                // The numbers of the blocks wrap around in a long file.
                let last = blocks.keys().next_back().copied().unwrap_or(0);
                let block = last + i64::from(u16::from_be_bytes([*high, *low]).wrapping_sub(last as u16) as i16);
                blocks.entry(block).or_insert_with(|| payload.slice(4..usize::MAX));
            }
        }
    }
    for (name, blocks) in transfers.into_values() {
        let (size, mut file) = (blocks.values().map(Blob::len).max().unwrap_or(0), Patchwork::default());
        blocks.into_iter().for_each(|(block, data)| file.add(block * size as i64, data));
        harvest.file(name, file.join(None).0);
    }
}

/// The name in a request to read or to write.
fn requested(packet: &[u8]) -> Option<String> {
    let [0, 1 | 2, words @ ..] = packet else { return None };
    let mut words = words.split(|&byte| byte == 0);
    let (name, mode) = (words.next()?, words.next()?.to_ascii_lowercase());
    matches!(&mode[..], b"octet" | b"netascii").then(|| metadata::text(name).trim_start_matches('/').into())
}
