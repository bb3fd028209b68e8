//! DNS, as a tunnel uses it: the labels of questions, and the records that answer them.

use simple_dns::rdata::RData;
use simple_dns::{Name, Packet, PacketFlag};

use super::flows::Datagrams;
use super::harvest::Harvest;

/// Those of DNS, of multicast DNS and of LLMNR.
const PORTS: [u16; 3] = [53, 5353, 5355];

/// A resolver draws a new port for each question and may draw one twice, so the messages are put back in their order.
pub(super) fn read(flows: &[Datagrams], harvest: &mut Harvest) {
    let is_dns = |flow: &&Datagrams| {
        // On any other port, only a message with one question is believed.
        let is_message = |bytes: Vec<u8>| bytes.get(4..6) == Some(&[0, 1]) && Packet::parse(&bytes).is_ok();
        [flow.from, flow.to].iter().any(|end| PORTS.contains(&end.port()))
            || flow.payloads.iter().take(4).all(|(_, own)| is_message(own.head(usize::MAX)))
    };
    let flows = flows.iter().filter(|_| harvest.wants_channels).filter(is_dns);
    let mut messages = Vec::from_iter(flows.flat_map(|flow| flow.payloads.iter().map(move |own| (flow, own))));
    messages.sort_by_key(|(_, (order, _))| *order);
    for (flow, (_, payload)) in messages {
        let (bytes, asker) = (payload.head(usize::MAX), flow.from.ip());
        let Ok(message) = Packet::parse(&bytes) else { continue };
        read_answers(&message, flow, harvest);
        for question in message.questions.iter().filter(|_| !message.has_flags(PacketFlag::RESPONSE)) {
            let (labels, domain) = split(&question.qname);
            let (all, first) = (labels.join(&b'.'), labels.first().copied().unwrap_or_default());
            harvest.numbered_piece(|| format!("labels that {asker} asks under {domain}"), &all, message.id());
            harvest.numbered_piece(|| format!("first labels that {asker} asks"), first, message.id());
        }
    }
}

/// The labels before the last two, and those two, which one owner has.
fn split<'a>(name: &'a Name) -> (Vec<&'a [u8]>, String) {
    let mut labels: Vec<_> = name.as_bytes().collect();
    let domain = labels.split_off(labels.len().saturating_sub(2).max(labels.len().min(1)));
    (labels, String::from_utf8_lossy(&domain.join(&b'.')).to_lowercase())
}

fn read_answers(message: &Packet, flow: &Datagrams, harvest: &mut Harvest) {
    // A question that is lost is asked again, so only the answers have each piece once.
    for question in message.questions.iter().filter(|_| message.has_flags(PacketFlag::RESPONSE)) {
        let first = question.qname.as_bytes().next().unwrap_or_default();
        harvest.piece(|| format!("first labels that {} gets answers for", flow.to.ip()), first);
    }
    for record in message.answers.iter().chain(&message.additional_records) {
        let (kind, data) = match &record.rdata {
            RData::A(own) => ("A", own.address.to_be_bytes().to_vec()),
            RData::AAAA(own) => ("AAAA", own.address.to_be_bytes().to_vec()),
            RData::CNAME(own) => ("CNAME", split(&own.0).0.join(&b'.')),
            RData::MX(own) => ("MX", split(&own.exchange).0.join(&b'.')),
            RData::NULL(_, own) => ("NULL", own.get_data().to_vec()),
            RData::TXT(own) => {
                // The library cuts each string at its first equals sign.
                let strings =
                    own.iter_raw().map(|(key, value)| value.map_or(key.to_vec(), |own| [key, own].join(&b'=')));
                ("TXT", strings.flatten().collect())
            }
            _ => continue,
        };
        harvest.piece(|| format!("{kind} records for {} under {}", flow.to.ip(), split(&record.name).1), &data);
    }
}
