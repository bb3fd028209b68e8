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
    pub all: String,
    /// The part of it that a viewer does not show.
    pub hidden: String,
}

impl Text {
    pub fn end_line(&mut self) {
        for text in [&mut self.all, &mut self.hidden] {
            text.extend(Some('\n').filter(|_| !text.is_empty() && !text.ends_with('\n')));
        }
    }

    pub fn add_to(&self, contents: &mut Contents) {
        contents.add("hidden-text", "in text that the document hides", self.hidden.trim().as_bytes(), Role::HiddenText);
        contents.add("text", "in the document's text", self.all.as_bytes(), Role::Text);
    }

    /// Adds the text of one XML or HTML file. `hidden_styles` are OpenDocument's, which may stand in another file.
    pub fn add(&mut self, markup: &str, hidden_styles: &mut Vec<String>) {
        /// What ends a line, in Office, OpenDocument, HTML and SVG.
        const LINES: [&str; 12] =
            ["p", "h", "si", "row", "br", "div", "li", "tr", "text", "title", "comment", "table-row"];
        /// A field's code, such as an entry for the index, is hidden in every document.
        const FIELD_CODE: &str = "w:instrText";
        let (mut depth, mut hidden_from, mut run, mut style, mut in_code) = (0usize, None, None, None, false);
        read(markup, |event| match event {
            Event::Start { name, attributes } => {
                let value =
                    |key: &str| attributes.iter().find(|(name, _)| name == key).map(|(_, value)| value.as_str());
                depth += 1;
                in_code = name == FIELD_CODE;
                match name {
                    "w:r" => run = Some(depth),
                    "w:vanish" if !matches!(value("w:val"), Some("0" | "false")) => hidden_from = hidden_from.or(run),
                    "style:style" => style = value("style:name").map(str::to_owned),
                    "style:text-properties" if value("text:display") == Some("none") => {
                        hidden_styles.extend(style.take())
                    }
                    "text:hidden-text" => self.hidden += value("text:string-value").unwrap_or_default(),
                    "text:s" | "text:tab" | "w:tab" => self.all.push(' '),
                    _ if value("text:display") == Some("none")
                        || value("text:style-name")
                            .is_some_and(|style| hidden_styles.iter().any(|name| name == style)) =>
                    {
                        hidden_from = hidden_from.or(Some(depth));
                    }
                    _ => {}
                }
            }
            Event::End { name } => {
                hidden_from = hidden_from.filter(|&from| from < depth);
                (run, depth) = (run.filter(|&run| run < depth), depth.saturating_sub(1));
                if LINES.contains(&name.rsplit(':').next().unwrap_or(name)) {
                    self.end_line();
                }
            }
            // Indentation between elements is no text.
            Event::Text(text) if text.trim().is_empty() && text.contains('\n') => {}
            Event::Text(text) => {
                self.all += text;
                if hidden_from.is_some() && !in_code {
                    self.hidden += text;
                }
            }
        });
    }
}
