//! The bodies of HTTP/1, with their chunks, codings, ranges and uploads, and those of HTTP/2 as they were sent.

use std::collections::BTreeMap;
use std::io::{BufReader, Read};
use std::ops::Range;

use httparse::{EMPTY_HEADER, ParserConfig, Request, Response, Status};
use memchr::memmem;

use super::flows::Connection;
use super::harvest::Harvest;
use super::websocket;
use crate::archive::compressed::is_zlib_header;
use crate::bytes::gaps;
use crate::codec::{self, Output, Stop};
use crate::{Blob, Member, Standing, Tape, Unpacked, metadata};

const VERSION: &[u8] = b"HTTP/1.";
const LONGEST_HEAD: usize = 1 << 17;
const MOST_HEADERS: usize = 256;

#[derive(Default)]
struct Message {
    /// Of a request.
    method: String,
    target: String,
    /// Of a response.
    status: u16,
    /// With their names in lower case.
    headers: Vec<(String, String)>,
    body: Blob,
    /// Whether the stream ends before the body does.
    is_cut: bool,
}

impl Message {
    fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(own, _)| own == name).map(|(_, value)| value.trim())
    }

    fn with_headers(headers: &[httparse::Header]) -> Self {
        let own = |header: &httparse::Header| (header.name.to_ascii_lowercase(), metadata::text(header.value).into());
        Self { headers: headers.iter().map(own).collect(), ..Self::default() }
    }

    /// The message whose head starts `bytes`, and the length of that head.
    fn parse(bytes: &[u8], is_request: bool) -> Option<Status<(Self, usize)>> {
        let (mut headers, mut config) = ([EMPTY_HEADER; MOST_HEADERS], ParserConfig::default());
        config.ignore_invalid_headers_in_requests(true).ignore_invalid_headers_in_responses(true);
        config.allow_multiple_spaces_in_request_line_delimiters(true);
        config.allow_multiple_spaces_in_response_status_delimiters(true);
        config.allow_spaces_after_header_name_in_responses(true);
        let (status, message) = if is_request {
            let mut own = Request::new(&mut headers);
            let status = config.parse_request(&mut own, bytes).ok()?;
            let [method, target] = [own.method, own.path].map(|word| word.unwrap_or_default().to_owned());
            (
                status,
                Self { method, target, ..Self::with_headers(if status.is_complete() { own.headers } else { &[] }) },
            )
        } else {
            let mut own = Response::new(&mut headers);
            let status = config.parse_response(&mut own, bytes).ok()?;
            let headers = if status.is_complete() { &*own.headers } else { &[] };
            (status, Self { status: own.code.unwrap_or(0), ..Self::with_headers(headers) })
        };
        Some(if let Status::Complete(length) = status { Status::Complete((message, length)) } else { Status::Partial })
    }

    /// The host and the path of a request.
    fn place(&self, connection: &Connection) -> (String, &str) {
        let path = self.target.split(['?', '#']).next().unwrap_or_default();
        match path.split_once("://").filter(|_| !path.starts_with('/')) {
            Some((_, rest)) => rest.split_once('/').map_or((rest.into(), ""), |(host, path)| (host.into(), path)),
            None => (self.header("host").map_or_else(|| connection.ends[1].to_string(), str::to_owned), path),
        }
    }

    fn file_name(&self, connection: &Connection) -> String {
        let (host, path) = self.place(connection);
        let path = percent_encoding::percent_decode_str(path.trim_start_matches('/')).decode_utf8_lossy();
        format!("http/{host}/{path}{}", if path.is_empty() || path.ends_with('/') { "index" } else { "" })
    }
}

/// One side of a connection, taken apart.
struct Side {
    messages: Vec<Message>,
    /// Where bodies lie.
    taken: Vec<Range<usize>>,
    /// Where another protocol begins.
    upgrade: Option<usize>,
}

impl Side {
    /// `requests` are those that this side answers, if it is the server's.
    fn read(stream: &Blob, requests: Option<&[Message]>) -> Self {
        let (tape, mut at) = (&mut stream.tape(), 0);
        let (mut side, mut answered) = (Self { messages: Vec::new(), taken: Vec::new(), upgrade: None }, 0);
        while let Some((mut message, start)) = next_head(tape, at, requests.is_none()) {
            let method = requests.and_then(|requests| requests.get(answered)).map_or("", |request| &request.method);
            answered += usize::from(message.status >= 200);
            let is_bodiless = matches!(message.status, 100..200 | 204 | 304) || matches!(method, "HEAD" | "CONNECT");
            let is_chunked =
                message.header("transfer-encoding").is_some_and(|own| own.to_lowercase().contains("chunked"));
            let length = message.header("content-length").and_then(|length| length.parse::<usize>().ok());
            let pieces;
            (pieces, at) = match length {
                _ if is_bodiless && (method != "CONNECT" || message.status == 200) => (Vec::new(), start),
                _ if is_chunked => chunks(tape, start),
                None if requests.is_none() || tape.has(start, VERSION) => (Vec::new(), start),
                _ => {
                    let end = start.saturating_add(length.unwrap_or(usize::MAX)).min(tape.len());
                    (Vec::from([start..end; 1]), end)
                }
            };
            message.body = Blob::joined(pieces.iter().map(|piece| stream.slice(piece.clone())));
            message.is_cut = match is_chunked {
                true => pieces.last().is_some_and(|last| !last.is_empty()),
                false => !pieces.is_empty() && length.is_some_and(|length| message.body.len() < length),
            };
            side.taken.extend(pieces);
            let is_upgrade = message.header("upgrade").is_some_and(|own| own.eq_ignore_ascii_case("websocket"))
                && (message.status == 101
                    || requests.is_none()
                        && tape.byte(at).is_none_or(|next| !next.is_ascii_uppercase() || next == b'A'));
            side.messages.push(message);
            if is_upgrade {
                side.upgrade = Some(at);
                break;
            }
        }
        side
    }
}

/// The first head from `from` on, and the position after it. Lost packets may have left other bytes before it.
fn next_head(tape: &mut Tape, from: usize, is_request: bool) -> Option<(Message, usize)> {
    let head_at = |tape: &mut Tape, at: usize| {
        let mut sizes = [1 << 11, LONGEST_HEAD].into_iter();
        let whole = sizes.find_map(|size| match Message::parse(tape.up_to(at, size), is_request) {
            Some(Status::Partial) => None,
            Some(Status::Complete(whole)) => Some(Some(whole)),
            None => Some(None),
        });
        whole.flatten().map(|(message, length)| (message, at + length))
    };
    let (mut start, mut searched) = (from, from);
    // Bytes that are full of near misses are not worth more tries.
    for _ in 0..64 {
        if let Some(found) = head_at(tape, start) {
            return Some(found);
        }
        let version = tape.find(searched..usize::MAX, VERSION)?;
        (start, searched) = (version, version + VERSION.len());
        if is_request {
            let first = from.max(version.saturating_sub(1 << 13));
            let line = tape.up_to(first, version - first);
            let method_end = line.trim_ascii_end().iter().rposition(|&byte| byte == b' ').unwrap_or(0);
            start = first + line[..method_end].iter().rposition(|own| !own.is_ascii_uppercase()).map_or(0, |at| at + 1);
        }
    }
    None
}

/// The data of the chunks from `at` on, and the position after them.
fn chunks(tape: &mut Tape, mut at: usize) -> (Vec<Range<usize>>, usize) {
    let mut pieces = Vec::new();
    while let Ok(Status::Complete((line, size))) = httparse::parse_chunk_size(tape.up_to(at, 256)) {
        let end = (at + line).saturating_add(size as usize).min(tape.len());
        pieces.push(at + line..end);
        at = end + if tape.has(end, b"\r\n") { 2 } else { 0 };
        if size == 0 {
            break;
        }
    }
    (pieces, at)
}

pub(super) fn read(connection: &Connection, harvest: &mut Harvest) -> Option<[Blob; 2]> {
    let heads = connection.sides.each_ref().map(|side| side.head(1 << 13));
    if heads[0].starts_with(PREFACE) {
        return Some([0, 1].map(|side| read_second_version(connection, side, harvest)));
    }
    let has = |side: usize, words: &[u8]| memmem::find(&heads[side], words).is_some();
    let is_client = |side| has(side, b" HTTP/1.") && !heads[side].starts_with(VERSION);
    let is_server = |side| has(side, b"HTTP/1.1 ") || has(side, b"HTTP/1.0 ");
    if is_client(0) || is_server(1) && !is_client(1) {
        read_exchanges(connection, harvest)
    } else if is_client(1) || is_server(0) {
        read_exchanges(&connection.reversed(), harvest).map(|[server, client]| [client, server])
    } else {
        None
    }
}

fn read_exchanges(connection: &Connection, harvest: &mut Harvest) -> Option<[Blob; 2]> {
    let client = Side::read(&connection.sides[0], None);
    let server = Side::read(&connection.sides[1], Some(&client.messages));
    (client.messages.len() + server.messages.len() > 0).then_some(())?;
    client.messages.iter().for_each(|request| add_request(request, connection, harvest));
    let (mut requests, unasked) = (client.messages.iter(), Message::default());
    for response in server.messages.iter().filter(|response| response.status >= 200) {
        add_response(response, requests.next().unwrap_or(&unasked).file_name(connection), harvest);
    }
    let mut sides = [client, server];
    Some([0, 1].map(|index| {
        let (side, stream) = (&mut sides[index], &connection.sides[index]);
        if let Some(start) = side.upgrade {
            let name = format!("websocket/{} to {}", connection.ends[index], connection.ends[1 - index]);
            side.taken.push(start..start + websocket::read(&stream.slice(start..usize::MAX), &name, harvest));
        }
        Blob::joined(gaps(std::mem::take(&mut side.taken), stream.len()).into_iter().map(|gap| stream.slice(gap)))
    }))
}

fn add_request(request: &Message, connection: &Connection, harvest: &mut Harvest) {
    let (host, name) = (request.place(connection).0, format!("{} (sent)", request.file_name(connection)));
    harvest.piece(|| format!("targets of http to {host}"), request.target.as_bytes());
    for (header, value) in &request.headers {
        harvest.piece(|| format!("{header} of http to {host}"), value.as_bytes());
        if let Some((scheme, token)) = value.split_once(' ').filter(|_| header.ends_with("authorization"))
            && let Ok(pair) = data_encoding::BASE64.decode(token.trim().as_bytes())
            && scheme.eq_ignore_ascii_case("basic")
        {
            for (what, value) in ["user", "password"].into_iter().zip(pair.splitn(2, |&byte| byte == b':')) {
                harvest.credential(format!("HTTP {what} at {host}"), value);
            }
        }
    }
    let query = request.target.split_once('?').map_or("", |(_, query)| query);
    add_form(query.as_bytes(), &host, harvest);
    let kind = request.header("content-type").unwrap_or_default();
    if request.header("content-encoding").is_some() || request.method == "PUT" {
        return add_body(request, name, harvest);
    }
    let mut rest = request.body.clone();
    if let Some(parts) = parts(&request.body, kind) {
        let mut taken = Vec::new();
        for (part, range) in parts {
            if let Some(own) = part.header("content-disposition").and_then(|own| parameter(own, "filename")) {
                harvest.file(format!("{name}/{own}"), part.body.clone());
                taken.push(range);
            }
        }
        rest = Blob::joined(gaps(taken, rest.len()).into_iter().map(|gap| rest.slice(gap)));
    } else if (1..1 << 16).contains(&rest.len()) {
        let body = rest.head(usize::MAX);
        harvest.piece(|| format!("bodies of http to {host}"), &body);
        add_form(if kind.contains("urlencoded") { &body } else { &[] }, &host, harvest);
    }
    harvest.talk(name, rest);
}

/// Lists the fields of a form that has a password, and makes a channel of each field.
fn add_form(form: &[u8], host: &str, harvest: &mut Harvest) {
    let decoded = |own: &str| percent_encoding::percent_decode_str(&own.replace('+', " ")).collect::<Vec<u8>>();
    let form = metadata::text(form);
    let fields = || form.split('&').filter_map(|field| field.split_once('=')).take(64);
    let is_among = |name: &str, words: &[&str]| words.iter().any(|word| name.to_lowercase().contains(word));
    let has_password = fields().any(|(name, _)| is_among(name, &["pass", "pwd"]));
    for (name, value) in fields() {
        harvest.piece(|| format!("form field {name} of http to {host}"), &decoded(value));
        if has_password && is_among(name, &["pass", "pwd", "user", "log", "mail"]) {
            harvest.credential(format!("Form field {name} at {host}"), &decoded(value));
        }
    }
}

fn add_response(response: &Message, name: String, harvest: &mut Harvest) {
    let start = |message: &Message| {
        let (first, _) =
            message.header("content-range")?.trim_start_matches(|own: char| !own.is_ascii_digit()).split_once('-')?;
        first.parse().ok().filter(|&first: &usize| first < 1 << 55)
    };
    let stated = response.header("content-disposition").and_then(|own| parameter(own, "filename"));
    let name = stated.filter(|own| !name.ends_with(own)).map_or(name.clone(), |own| format!("{name}/{own}"));
    let kind = response.header("content-type").filter(|kind| kind.contains("byteranges")).unwrap_or_default();
    match (response.status, start(response), parts(&response.body, kind)) {
        (206, _, Some(parts)) => {
            for (part, _) in parts {
                harvest.range(name.clone(), start(&part).unwrap_or(0), part.body);
            }
        }
        (206, Some(start), _) => harvest.range(name, start, response.body.clone()),
        _ => add_body(response, name, harvest),
    }
}

fn add_body(message: &Message, name: String, harvest: &mut Harvest) {
    let (coding, body) = (message.header("content-encoding").unwrap_or_default().to_lowercase(), message.body.clone());
    let standing = if message.is_cut || body.filled_len() < body.len() { Standing::Partial } else { Standing::Listed };
    if body.is_empty() || !["gzip", "x-gzip", "deflate", "br", "zstd"].contains(&&*coding) {
        return harvest.member(name, body, standing);
    }
    let member = Member::packed(name, 4 * body.len() as u64, move |budget| decoded(&body, &coding, budget));
    harvest.unpacker.add(member.taken_as(standing));
}

/// A body that is not in the coding that it claims is given as it is.
fn decoded(body: &Blob, coding: &str, budget: u64) -> Unpacked {
    let (reader, mut output) = (BufReader::new(body.reader()), Output::keeping(body.len(), budget));
    let decoder: Box<dyn Read> = match (coding, &body.head(2)[..]) {
        ("br", _) => Box::new(brotli_decompressor::Decompressor::new(reader, 1 << 14)),
        ("zstd", _) => match ruzstd::decoding::StreamingDecoder::new_with_max_window_size(reader, codec::ZSTD_WINDOW) {
            Ok(decoder) => Box::new(decoder),
            Err(_) => return Unpacked { bytes: body.clone(), ..Unpacked::default() },
        },
        // Servers differ on whether `deflate` has zlib's header.
        ("deflate", &[method, flags]) if is_zlib_header(method, flags) => {
            Box::new(flate2::bufread::ZlibDecoder::new(reader))
        }
        ("deflate", _) => Box::new(flate2::bufread::DeflateDecoder::new(reader)),
        _ => Box::new(flate2::bufread::MultiGzDecoder::new(reader)),
    };
    let decoded = codec::drain(decoder, |_| body.len(), 0..body.len(), &mut output, |_| {});
    match decoded.stop {
        Stop::CutOff | Stop::Broken if decoded.produced == 0 => Unpacked { bytes: body.clone(), ..Unpacked::default() },
        stop => output.finish(stop),
    }
}

/// The value of `name=value` or `name="value"` in a header.
fn parameter<'a>(header: &'a str, name: &str) -> Option<&'a str> {
    let (_, value) = header.split(';').filter_map(|own| own.split_once('=')).find(|(own, _)| own.trim() == name)?;
    Some(value.trim().trim_matches('"')).filter(|value| !value.is_empty())
}

/// The parts of a body of a `multipart` type, each with where its own body lies.
fn parts(body: &Blob, content_type: &str) -> Option<Vec<(Message, Range<usize>)>> {
    let (boundary, tape) = (format!("\r\n--{}", parameter(content_type, "boundary")?), &mut body.tape());
    let (mut parts, mut at) = (Vec::new(), tape.find(0..usize::MAX, &boundary.as_bytes()[2..])? + boundary.len());
    loop {
        let mut headers = [EMPTY_HEADER; 32];
        let Ok(Status::Complete((length, headers))) = httparse::parse_headers(tape.up_to(at, 1 << 12), &mut headers)
        else {
            return Some(parts).filter(|parts| !parts.is_empty());
        };
        let (part, start) = (Message::with_headers(headers), at + length);
        let end = tape.find(start..usize::MAX, boundary.as_bytes()).unwrap_or(tape.len());
        parts.push((Message { body: body.slice(start..end), ..part }, start..end));
        at = end + boundary.len() + 2;
    }
}

const PREFACE: &[u8] = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";

/// Adds the data of each stream (RFC 9113, section 6.1), and gives the other frames. Headers are not decoded.
fn read_second_version(connection: &Connection, side: usize, harvest: &mut Harvest) -> Blob {
    const PADDED: u8 = 8;
    let stream = &connection.sides[side];
    let (tape, mut at) = (&mut stream.tape(), if side == 0 { PREFACE.len() } else { 0 });
    let mut bodies: BTreeMap<usize, Vec<Range<usize>>> = BTreeMap::new();
    while let (Some(length), Some([kind, flags]), Some(number)) =
        (tape.be::<3>(at), tape.array(at + 3), tape.be::<4>(at + 5))
    {
        let padding = tape.byte(at + 9).filter(|_| flags & PADDED != 0).map(usize::from);
        if kind == 0 && length > padding.unwrap_or(0) {
            let data = at + 9 + usize::from(padding.is_some())..at + 9 + length - padding.unwrap_or(0);
            bodies.entry(number).or_default().push(data);
        }
        at += 9 + length;
    }
    for (number, pieces) in &bodies {
        let name = format!("http2/{} to {}/stream {number}", connection.ends[side], connection.ends[1 - side]);
        harvest.file(name, Blob::joined(pieces.iter().map(|piece| stream.slice(piece.clone()))));
    }
    Blob::joined(gaps(bodies.into_values().flatten().collect(), stream.len()).into_iter().map(|gap| stream.slice(gap)))
}
