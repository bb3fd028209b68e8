//! The messages and logins of SMTP, POP3 and IMAP.

use std::ops::Range;

use super::flows::Connection;
use super::harvest::Harvest;
use crate::bytes::gaps;
use crate::{Blob, Tape, metadata};

#[derive(Clone, Copy, PartialEq)]
enum Protocol {
    Smtp,
    Pop3,
    Imap,
}

pub(super) fn read(connection: &Connection, harvest: &mut Harvest) -> Option<[Blob; 2]> {
    let heads = connection.sides.each_ref().map(|side| side.head(16).to_ascii_uppercase());
    let starts = |side: usize, words: &[&str]| words.iter().any(|word| heads[side].starts_with(word.as_bytes()));
    let (protocol, name, client) = (0..2).find_map(|client| match () {
        () if starts(client, &["EHLO", "HELO", "LHLO", "MAIL FROM"]) => Some((Protocol::Smtp, "SMTP", client)),
        () if starts(1 - client, &["+OK"]) && !starts(client, &["*"]) => Some((Protocol::Pop3, "POP3", client)),
        () if starts(1 - client, &["* OK", "* CAPABILITY", "* PREAUTH"]) => Some((Protocol::Imap, "IMAP", client)),
        () => None,
    })?;
    let server = connection.ends[1 - client].ip();
    Some([0, 1].map(|side| {
        let stream = &connection.sides[side];
        let found = messages(&mut stream.tape(), protocol, side == client);
        for pieces in &found {
            let bytes = Blob::joined(pieces.iter().map(|piece| stream.slice(piece.clone())));
            harvest.file(format!("mail/{server}/message.eml"), bytes);
        }
        let rest = Blob::joined(gaps(found.concat(), stream.len()).into_iter().map(|gap| stream.slice(gap)));
        if side == client {
            for (what, value) in logins(&metadata::text(&rest.head(1 << 16)), protocol) {
                harvest.credential(format!("{name} {what} at {server}"), &value);
            }
        }
        rest
    }))
}

/// The line at `at` in capitals, as far as a command goes, and the position after it.
fn line_at(tape: &mut Tape, at: usize) -> Option<(String, usize)> {
    let end = tape.find(at..usize::MAX, b"\n")? + 1;
    Some((String::from_utf8_lossy(tape.up_to(at, (end - at).min(1024)).trim_ascii_end()).to_uppercase(), end))
}

/// Each as its pieces.
fn messages(tape: &mut Tape, protocol: Protocol, is_client: bool) -> Vec<Vec<Range<usize>>> {
    let (mut messages, mut chunks, mut at) = (Vec::new(), Vec::new(), 0);
    while let Some((line, next)) = line_at(tape, at) {
        at = next;
        let starts_header = |tape: &mut Tape| {
            line_at(tape, next)
                .is_some_and(|(line, _)| line.split_once(':').is_some_and(|(name, _)| !name.contains(' ')))
        };
        let size = match protocol {
            Protocol::Smtp if is_client => line.strip_prefix("BDAT ").and_then(|own| own.split(' ').next()),
            Protocol::Imap => line.strip_suffix('}').and_then(|own| own.rsplit('{').next()),
            _ => None,
        };
        if let Some(size) = size.and_then(|size| size.trim_end_matches('+').parse::<usize>().ok()) {
            at = next.saturating_add(size).min(tape.len());
            let is_message =
                protocol == Protocol::Smtp || ["BODY", "RFC822", "APPEND"].iter().any(|own| line.contains(own));
            chunks.extend(is_message.then_some(next..at));
            messages
                .extend((protocol == Protocol::Imap || line.ends_with("LAST")).then(|| std::mem::take(&mut chunks)));
        } else if protocol == Protocol::Smtp && is_client && line == "DATA"
            || protocol == Protocol::Pop3 && !is_client && line.starts_with("+OK") && starts_header(tape)
        {
            let pieces;
            (pieces, at) = up_to_dot(tape, next);
            messages.push(pieces);
        }
    }
    messages.push(chunks);
    messages
}

/// The text up to a line that is one dot, without the dot that a sender puts before any other at a line's start.
fn up_to_dot(tape: &mut Tape, mut at: usize) -> (Vec<Range<usize>>, usize) {
    let mut pieces = Vec::new();
    while let Some(dot) = tape.find(at - 1..usize::MAX, b"\n.").map(|found| found + 1) {
        pieces.push(at..dot);
        at = dot + 1;
        if tape.has(at, b"\r\n") || tape.has(at, b"\n") {
            return (pieces, at);
        }
    }
    pieces.push(at..tape.len());
    (pieces, tape.len())
}

fn logins(commands: &str, protocol: Protocol) -> Vec<(&'static str, Vec<u8>)> {
    const PAIR: [&str; 2] = ["user", "password"];
    let decoded = |line: &str| data_encoding::BASE64.decode(line.trim().as_bytes()).ok();
    let (mut found, mut lines) = (Vec::new(), commands.lines());
    while let Some(line) = lines.next() {
        // IMAP puts a tag before each command.
        let mut words = line.splitn(4, ' ').skip(usize::from(protocol == Protocol::Imap));
        let verb = words.next().unwrap_or_default().to_uppercase();
        match (&*verb, words.next()) {
            ("USER", Some(_)) => found.push((PAIR[0], line[line.find(' ').unwrap_or(0)..].trim().into())),
            ("PASS", Some(_)) => found.push((PAIR[1], line[line.find(' ').unwrap_or(0)..].trim().into())),
            ("LOGIN", Some(user)) => {
                found.extend(
                    PAIR.into_iter().zip([user].into_iter().chain(words).map(|own| own.trim_matches('"').into())),
                );
            }
            ("AUTH" | "AUTHENTICATE", Some(way)) => {
                let mut answers = words.chain(lines.clone()).map_while(decoded);
                if way.eq_ignore_ascii_case("login") {
                    found.extend(PAIR.into_iter().zip(answers));
                } else if let Some(plain) = answers.next().filter(|_| way.eq_ignore_ascii_case("plain")) {
                    found.extend(PAIR.into_iter().zip(plain.split(|&byte| byte == 0).skip(1).map(Vec::from)));
                }
            }
            _ => {}
        }
    }
    found
}
