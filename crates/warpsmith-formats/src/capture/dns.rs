//! DNS, as a tunnel uses it: the labels of questions, and the records that answer them.

use simple_dns::rdata::RData;
use simple_dns::{Name, Packet, PacketFlag};

use super::flows::Datagrams;
use super::harvest::Harvest;

/// Those of DNS, of multicast DNS and of LLMNR.
const PORTS: [u16; 3] = [53, 5353, 5355];

pub(super) fn read(flow: &Datagrams, harvest: &mut Harvest) {
    let has_usual_port = [flow.from, flow.to].iter().any(|end| PORTS.contains(&end.port()));
    for (_, payload) in flow.payloads.iter().take(if harvest.wants_channels { usize::MAX } else { 0 }) {
        let bytes = payload.head(usize::MAX);
        // On any other port, only a message with one question is believed.
        let parsed = (has_usual_port || bytes.get(4..6) == Some(&[0, 1])).then(|| Packet::parse(&bytes).ok());
        match parsed.flatten() {
            Some(message) => read_message(&message, flow, harvest),
            None if has_usual_port => {}
            None => return,
        }
    }
}

/// The labels before the last two, and those two, which one owner has.
fn split<'a>(name: &'a Name) -> (Vec<&'a [u8]>, String) {
    let mut labels: Vec<_> = name.as_bytes().collect();
    let domain = labels.split_off(labels.len().saturating_sub(2).max(labels.len().min(1)));
    (labels, String::from_utf8_lossy(&domain.join(&b'.')).to_lowercase())
}

fn read_message(message: &Packet, flow: &Datagrams, harvest: &mut Harvest) {
    if !message.has_flags(PacketFlag::RESPONSE) {
        for question in &message.questions {
            let ((labels, domain), asker) = (split(&question.qname), flow.from.ip());
            harvest.piece(|| format!("labels that {asker} asks under {domain}"), &labels.join(&b'.'));
            harvest.piece(|| format!("first labels that {asker} asks"), labels.first().copied().unwrap_or_default());
        }
    }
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
