//! XML and HTML as a row of events, and the text that they spell.

use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event as Token};

use crate::{Contents, Role};

pub(crate) enum Event<'a> {
    Start {
        name: &'a str,
        attributes: &'a [(String, String)],
    },
    End {
        name: &'a str,
    },
    /// With its references resolved.
    Text(&'a str),
}

/// Shows each event up to the first mistake that cannot be read past.
pub(crate) fn read(markup: &str, mut each: impl FnMut(Event)) {
    let mut reader = quick_xml::Reader::from_str(markup);
    let config = reader.config_mut();
    (config.check_end_names, config.allow_unmatched_ends) = (false, true);
    (config.expand_empty_elements, config.allow_dangling_amp) = (true, true);
    let resolved = |raw: &str| unescape(raw).map_or_else(|_| raw.to_owned(), Into::into);
    let attributes = |tag: &BytesStart| {
        let mut all = tag.html_attributes();
        let all = all.with_checks(false).flatten();
        all.map(|attribute| (attribute.key.as_ref().to_owned(), resolved(&attribute.value))).collect::<Vec<_>>()
    };
    let mut text = String::new();
    loop {
        let token = reader.read_event();
        match &token {
            Ok(Token::Text(piece)) => text += piece.as_ref(),
            Ok(Token::CData(piece)) => text += piece.as_ref(),
            Ok(Token::GeneralRef(name)) => text += &resolved(&format!("&{};", name.as_ref())),
            _ if text.is_empty() => {}
            _ => each(Event::Text(&std::mem::take(&mut text))),
        }
        match token {
            Ok(Token::Start(tag)) => each(Event::Start { name: tag.name().as_ref(), attributes: &attributes(&tag) }),
            Ok(Token::End(tag)) => each(Event::End { name: tag.name().as_ref() }),
            Ok(Token::Eof) | Err(_) => return,
            Ok(_) => {}
        }
    }
}

/// The text of a document, joined across its runs.
#[derive(Default)]
pub(crate) struct Text {
    /// As a reader sees it: runs that stand apart, such as the cells of a table, are kept apart.
    pub words: String,
    /// With nothing between the runs of a line.
    pub drawn: String,
}

pub(super) fn end_with(text: &mut String, separator: char) {
    text.extend(Some(separator).filter(|_| !text.is_empty() && !text.ends_with(['\n', separator])));
}

impl Text {
    pub fn end_line(&mut self) {
        self.separate('\n');
        self.end_drawn_line();
    }

    pub fn end_drawn_line(&mut self) {
        end_with(&mut self.drawn, '\n');
    }

    /// Keeps what follows apart from what came before.
    pub fn separate(&mut self, separator: char) {
        end_with(&mut self.words, separator);
    }

    fn push(&mut self, text: &str) {
        self.words += text;
        self.drawn += text;
    }

    pub fn add_to(&self, contents: &mut Contents, place: &str) {
        let is_same = self.words == self.drawn;
        contents.add("text", place, self.drawn.as_bytes(), if is_same { Role::Text } else { Role::RunsJoined });
        if !is_same {
            contents.add("words", place, self.words.as_bytes(), Role::Text);
        }
    }

    /// Adds the text of one XML or HTML file.
    pub fn add(&mut self, markup: &str) {
        /// What ends a line, in Office, OpenDocument, HTML and SVG.
        const LINES: [&str; 12] =
            ["p", "h", "si", "row", "br", "div", "li", "tr", "text", "title", "comment", "table-row"];
        /// What else stands apart from its neighbours.
        const BLOCKS: [&str; 28] = [
            "td",
            "th",
            "c",
            "cr",
            "line-break",
            "h1",
            "h2",
            "h3",
            "h4",
            "h5",
            "h6",
            "dt",
            "dd",
            "option",
            "button",
            "label",
            "pre",
            "blockquote",
            "section",
            "article",
            "header",
            "footer",
            "nav",
            "caption",
            "figcaption",
            "script",
            "style",
            "desc",
        ];
        let is_among = |names: &[&str], name: &str| {
            names.iter().any(|own| own.eq_ignore_ascii_case(name.rsplit(':').next().unwrap_or(name)))
        };
        read(markup, |event| match event {
            Event::Start { name, .. } => {
                if is_among(&BLOCKS, name) || is_among(&LINES, name) {
                    self.separate('\n');
                }
                if matches!(name, "text:s" | "text:tab" | "w:tab") {
                    self.push(" ");
                }
            }
            Event::End { name } => {
                if LINES.contains(&name.rsplit(':').next().unwrap_or(name)) {
                    self.end_line();
                } else if is_among(&BLOCKS, name) {
                    self.separate('\n');
                }
            }
            // Indentation between elements is no text.
            Event::Text(text) if text.trim().is_empty() && text.contains('\n') => {}
            Event::Text(text) => self.push(text),
        });
    }
}
