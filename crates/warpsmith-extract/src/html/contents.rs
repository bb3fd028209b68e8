//! What a document says, with its hidden parts marked, and which flows a capture has.

use maud::{Markup, html};
use warpsmith_formats::{Contents, Manuscript};

use super::{Detail, shown};

pub(super) fn of_file(contents: &Contents, detail: Detail) -> Markup {
    html! {
        @if !contents.manuscript.text.trim().is_empty() {
            h3 { "Text" @if !contents.manuscript.spans.is_empty() { ", with the hidden parts marked" } }
            pre.document { (marked(&contents.manuscript, detail)) }
        }
        @if matches!(contents.format, "pcap" | "pcapng" | "btsnoop") { (flows(contents, detail)) }
    }
}

/// A text that is too long for the page keeps what stands around its hidden parts.
fn marked(Manuscript { text, spans, .. }: &Manuscript, detail: Detail) -> Markup {
    let (room, most_spans) = if detail == Detail::Full { (1 << 18, 2000) } else { (1 << 13, 40) };
    let listed = &spans[..spans.len().min(most_spans)];
    let share = if text.len() <= room { room } else { room / (2 * listed.len() + 1) };
    let cut = |own: &str| match own.len() > share {
        true => {
            html! { (shown(&own[..own.floor_char_boundary(share / 2)])) span.summary { " […] " } (shown(&own[own.ceil_char_boundary(own.len() - share / 2)..])) }
        }
        false => shown(own),
    };
    let ends = [0].into_iter().chain(listed.iter().map(|span| span.range.end));
    html! {
        @for (span, end) in listed.iter().zip(ends) {
            (cut(&text[end..span.range.start]))
            mark.ordinary[span.veil.is_ordinary()] title=(span.veil.words()) { (cut(&text[span.range.clone()])) }
        }
        @if listed.len() == spans.len() { (cut(&text[listed.last().map_or(0, |span| span.range.end)..])) }
        @else { span.summary { "\n[" (spans.len() - listed.len()) " more hidden parts follow]" } }
    }
}

fn flows(contents: &Contents, detail: Detail) -> Markup {
    let named =
        contents.members.iter().filter_map(|member| Some((member.name.as_deref()?.split_once('/')?, member.size)));
    let mut flows = Vec::from_iter(
        named.filter(|((protocol, ends), _)| ["tcp", "udp", "tls"].contains(protocol) && !ends.ends_with(')')),
    );
    flows.sort_by_key(|(_, size)| std::cmp::Reverse(*size));
    let listed = &flows[..flows.len().min(if detail == Detail::Full { 500 } else { 20 })];
    html! {
        @if !flows.is_empty() {
            h3 { "Flows, the largest first" }
            table {
                @for ((protocol, ends), size) in listed { tr { td { (protocol.to_uppercase()) } td { (shown(ends)) } td.summary { (size) " bytes" } } }
            }
            @if listed.len() < flows.len() { p.summary { "There are " (flows.len() - listed.len()) " more." } }
        }
    }
}
