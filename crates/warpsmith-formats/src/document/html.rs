//! What a web page holds and a browser does not display.

use html5gum::{DefaultEmitter, Token, Tokenizer};
use simplecss::{AttributeOperator, Declaration, DeclarationTokenizer, PseudoClass, StyleSheet};

use super::look::{Ground, Look, Rgb};
use super::manuscript::{Manuscript, Veil};

const VOID: [&str; 14] =
    ["area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "param", "source", "track", "wbr"];
const INLINE: [&str; 13] = ["a", "b", "i", "u", "em", "strong", "span", "font", "code", "small", "sub", "sup", "mark"];
/// One of these ends the one before it.
const SELF_ENDING: [&str; 8] = ["p", "li", "td", "th", "tr", "dt", "dd", "option"];
const DEEPEST: usize = 256;
/// Each element is held against each rule.
const MOST_MATCHES: usize = 20_000_000;

struct Open {
    name: String,
    attributes: Vec<(String, String)>,
    look: Look,
    is_undisplayed: bool,
}

/// An element, as the last of those that are open.
struct Innermost<'a>(&'a [Open], &'a Open);

impl simplecss::Element for Innermost<'_> {
    fn parent_element(&self) -> Option<Self> {
        self.0.split_last().map(|(last, outer)| Self(outer, last))
    }

    fn prev_sibling_element(&self) -> Option<Self> {
        None
    }

    fn has_local_name(&self, name: &str) -> bool {
        self.1.name.eq_ignore_ascii_case(name)
    }

    fn attribute_matches(&self, name: &str, operator: AttributeOperator<'_>) -> bool {
        self.1.attribute(name).is_some_and(|value| operator.matches(value))
    }

    fn pseudo_class_matches(&self, _: PseudoClass<'_>) -> bool {
        false
    }
}

impl Open {
    fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes.iter().find(|(own, _)| own == name).map(|(_, value)| &**value)
    }

    /// `declarations` come in rising order of weight.
    fn style<'a>(&'a self, declarations: impl Iterator<Item = Declaration<'a>>) -> (Look, bool) {
        let mut look = Look { colour: self.attribute("color").map(colour), ..Look::default() };
        look.ground = self.attribute("bgcolor").and_then(colour).map(Ground::Plain);
        let mut hides = [self.attribute("hidden").is_some() || self.name == "template", false, false, false];
        for Declaration { name, value, .. } in declarations {
            let number = value.trim_end_matches(|own: char| own.is_alphabetic() || own == '%').parse::<f32>().ok();
            match &*name.to_ascii_lowercase() {
                "display" => hides[0] = value.eq_ignore_ascii_case("none"),
                "visibility" => hides[1] = value.eq_ignore_ascii_case("hidden"),
                "opacity" => hides[2] = number == Some(0.0),
                "left" | "top" | "text-indent" | "margin-left" => hides[3] |= number.is_some_and(|own| own <= -999.0),
                "font-size" if number == Some(0.0) || value.ends_with("px") || value.ends_with("pt") => {
                    look.points = number.map(|own| own.max(0.1));
                }
                "font-size" => look.points = Some(12.0),
                "color" if value.eq_ignore_ascii_case("transparent") => hides[2] = true,
                "color" => look.colour = Some(colour(value)),
                "background" | "background-color" | "background-image" => {
                    look.ground = Some(colour(value).map_or(Ground::Unknown, Ground::Plain));
                }
                _ => {}
            }
        }
        (look, hides.contains(&true))
    }
}

fn colour(written: &str) -> Option<Rgb> {
    let [colour @ .., alpha] = csscolorparser::parse(written).ok()?.to_rgba8();
    (alpha == u8::MAX).then_some(colour)
}

fn tokens(page: &str) -> impl Iterator<Item = Token> {
    let mut emitter = DefaultEmitter::default();
    emitter.naively_switch_states(true);
    Tokenizer::new_with_emitter(page, emitter).flatten()
}

pub(super) fn is_page(text: &str) -> bool {
    let head = text[..text.floor_char_boundary(1024)].to_ascii_lowercase();
    let tags = head.split('<').skip(1).filter_map(|tag| tag.split([' ', '>', '\r', '\n']).next());
    head.contains("<!doctype html")
        || !head.contains("<?xml") && tags.clone().any(|name| ["head", "body", "div", "p"].contains(&name))
        || tags.clone().any(|name| name == "html")
}

pub(super) fn read(page: &str) -> Manuscript {
    let lossy = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    let (mut styles, mut is_style) = (String::new(), false);
    for token in tokens(page) {
        match &token {
            Token::String(text) if is_style => styles += &lossy(text),
            _ => is_style = matches!(&token, Token::StartTag(tag) if tag.name.0 == b"style"),
        }
    }
    let (sheet, mut matches_left) = (StyleSheet::parse(&styles), MOST_MATCHES);
    let (mut out, mut open) = (Manuscript::default(), Vec::<Open>::new());
    for token in tokens(page) {
        match token {
            Token::StartTag(tag) => {
                let attributes = tag.attributes.iter().map(|(name, value)| (lossy(name), lossy(value))).collect();
                let mut own = Open { name: lossy(&tag.name), attributes, look: Look::default(), is_undisplayed: false };
                if !INLINE.contains(&&*own.name) {
                    out.separate('\n');
                }
                open.pop_if(|last| last.name == own.name && SELF_ENDING.contains(&&*own.name));
                if own.name == "input" && own.attribute("type").is_some_and(|kind| kind.eq_ignore_ascii_case("hidden"))
                {
                    out.push_line(own.attribute("value").unwrap_or_default(), Some(Veil::Undisplayed));
                }
                if VOID.contains(&&*own.name) || tag.self_closing || open.len() == DEEPEST {
                    continue;
                }
                let rules = &sheet.rules[..sheet.rules.len().min(matches_left)];
                matches_left -= rules.len();
                let matching = rules.iter().filter(|rule| rule.selector.matches(&Innermost(&open, &own)));
                let inline = DeclarationTokenizer::from(own.attribute("style").unwrap_or_default());
                let (look, is_undisplayed) =
                    own.style(matching.flat_map(|rule| rule.declarations.clone()).chain(inline));
                own.look = look.over(open.last().map_or_else(Look::default, |outer| outer.look));
                own.is_undisplayed = is_undisplayed || open.last().is_some_and(|outer| outer.is_undisplayed);
                open.push(own);
            }
            Token::EndTag(tag) => {
                let name = lossy(&tag.name);
                open.truncate(open.iter().rposition(|own| own.name == name).unwrap_or(open.len()));
                if !INLINE.contains(&&*name) {
                    out.separate('\n');
                }
            }
            Token::String(text) if !open.last().is_some_and(|own| ["script", "style"].contains(&&*own.name)) => {
                // A sheet of styles in another file may give any text another ground.
                let veil = open.last().and_then(|own| match own.look.veil() {
                    _ if own.is_undisplayed => Some(Veil::Undisplayed),
                    Some(Veil::Tiny) => Some(Veil::Undisplayed),
                    veil => veil.map(|_| Veil::Pale),
                });
                for (index, word) in lossy(&text).split(|own: char| own.is_ascii_whitespace()).enumerate() {
                    if index > 0 {
                        out.separate(' ');
                    }
                    out.push(word, veil);
                }
            }
            Token::Comment(text) => out.push_line(lossy(&text).trim(), Some(Veil::Comment)),
            _ => {}
        }
    }
    out
}
