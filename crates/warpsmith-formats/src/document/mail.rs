//! Mail, as one message or as an mbox: its headers, its bodies and its attachments.

use mail_parser::mailbox::mbox::MessageIterator;
use mail_parser::{MessageParser, MimeHeaders, PartType};

use crate::archive::Unpacker;
use crate::bytes::clip;
use crate::format::Opened;
use crate::{Body, Class, Format, Options, Role, metadata};

pub(crate) static MAIL: Format = Format { extensions: &["eml"], ..Format::new("mail", Class::Document, open) };

/// Whether the file starts with headers, of which two are those that mail has.
fn is_mail(file: &[u8]) -> bool {
    const NAMES: [&str; 8] =
        ["from", "to", "subject", "date", "received", "message-id", "mime-version", "content-type"];
    let head = metadata::text(clip(file, 0, 1 << 16));
    let lines = head.lines().skip_while(|line| line.starts_with("From ")).filter(|line| !line.starts_with([' ', '\t']));
    let names = lines.map_while(|line| line.split_once(':').map(|(name, _)| name).filter(|name| !name.contains(' ')));
    names.filter(|name| NAMES.iter().any(|known| name.eq_ignore_ascii_case(known))).count() >= 2
}

fn open(file: &[u8], options: &Options) -> Opened {
    let file = file.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(file);
    if !is_mail(file) {
        return Ok(None);
    }
    let mut unpacker = Unpacker::for_library("mail", file.len(), options);
    if file.starts_with(b"From ") && memchr::memmem::find(file, b"\nFrom ").is_some() {
        let mut messages = (1..).zip(MessageIterator::new(file).flatten());
        _ = messages.all(|(number, message)| unpacker.read(Some(format!("{number}.eml")), message.contents()));
        return unpacker.finish(&[]);
    }
    let Some(message) = MessageParser::new().parse(file) else { return Ok(None) };
    let contents = &mut unpacker.contents;
    // Its parts are what was written. The rest is how they were sent.
    contents.body = Body::Opaque(file.len());
    for (header, (name, raw)) in message.headers().iter().zip(message.headers_raw()) {
        let is_written = ["Subject", "From", "To", "Comments", "Keywords"].contains(&header.name());
        contents.add_field(None, name, header.value().as_text().unwrap_or(raw.trim()), is_written);
    }
    for (number, part) in message.parts.iter().enumerate() {
        let name = part.attachment_name().map(str::to_owned);
        match &part.body {
            PartType::Multipart(_) => {}
            PartType::Text(text) if name.is_none() => {
                unpacker.contents.add(format!("part{number}"), "in the message's text", text.as_bytes(), Role::Text);
            }
            _ if unpacker.read(name.or_else(|| Some(format!("part {number}"))), part.contents()) => {}
            _ => break,
        }
    }
    unpacker.finish(&[])
}
