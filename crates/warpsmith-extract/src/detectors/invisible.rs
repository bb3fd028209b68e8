//! Takes out of a text what does not show in it.

use crate::value::Value;
use warpsmith_formats::Role;

use super::Detector;
use crate::Error;
use crate::search::{Kind, Node, Proposals};
use crate::step::{Action, Budget, Problem, Several, Step};

pub(super) static DETECTOR: Detector = Detector::new(
    "invisible",
    "Takes out of a text its zero-width characters, Unicode tags, variation selectors, look-alike letters, kinds of space, gaps between \
     words, and the blanks and breaks at its line ends, for the detector `symbols`.",
    |node| node.is_text(),
    run,
)
.with_steps(&[&STEPS]);

static STEPS: Several = Several::new(
    "zero-width, tags, selectors, spaces, whitespace, gaps, line-ends, line-breaks, twins-of-letters",
    "what does not show in a text",
    |name, written| CHANNELS.into_iter().find(|channel| channel.0 == name && written.is_empty()).map(Step::from),
);

impl Action for Channel {
    fn name(&self) -> &'static str {
        self.0
    }

    fn argument(&self) -> String {
        String::new()
    }

    fn apply(&self, value: &Value, _: &mut Budget) -> Result<Value, Problem> {
        value.with_bytes(|bytes| self.2(&without_byte_order_mark(bytes)).into())
    }
}

/// Something that can be taken out of a text: its step, its place in words, and how.
type Channel = (&'static str, &'static str, fn(&str) -> String);

const CHANNELS: [Channel; 9] = [
    ("twins-of-letters", "in look-alike letters", twins),
    ("tags", "in Unicode tag characters", tags),
    ("selectors", "in variation selectors", selectors),
    ("zero-width", "in zero-width characters", |text| text.chars().filter(|&c| is_zero_width(c)).collect()),
    ("line-ends", "in the blanks at line ends", line_ends),
    ("spaces", "in the kinds of space", |text| {
        text.chars().filter(|&c| c.is_whitespace() && !"\r\n".contains(c)).collect()
    }),
    ("whitespace", "in the white space", whitespace),
    ("line-breaks", "in the kinds of line break", line_breaks),
    ("gaps", "in the gaps between words", gaps),
];

const LEAST_SYMBOLS: usize = 6;

fn is_zero_width(character: char) -> bool {
    matches!(character, '\u{AD}' | '\u{34F}' | '\u{180E}' | '\u{200B}'..='\u{200F}' | '\u{202A}'..='\u{202E}' | '\u{2060}'..='\u{2064}' | '\u{FEFF}')
}

/// Tags mirror ASCII. After a black flag they name a region, as in the flag of Scotland.
fn tags(text: &str) -> String {
    let outside_flags = text.split('\u{1F3F4}').enumerate().map(|(index, piece)| match index {
        0 => piece,
        _ => piece
            .split_once('\u{E007F}')
            .filter(|(region, _)| region.chars().count() <= 6)
            .map_or(piece, |(_, rest)| rest),
    });
    let mirrored = |character: char| {
        u8::try_from(u32::from(character).checked_sub(0xE0000)?).ok().filter(|code| (9..0x7F).contains(code))
    };
    outside_flags.flat_map(str::chars).filter_map(mirrored).map(char::from).collect()
}

/// There are 256 selectors, one for each byte. A lone one of the first sixteen chooses how an emoji is drawn.
fn selectors(text: &str) -> String {
    let byte = |character: char| match u32::from(character) {
        code @ 0xFE00..=0xFE0D => Some((code - 0xFE00) as u8),
        code @ 0xE0100..=0xE01EF => Some((code - 0xE0100 + 16) as u8),
        _ => None,
    };
    String::from_utf8_lossy(&text.chars().filter_map(byte).collect::<Vec<_>>()).into_owned()
}

/// A 1 for each Cyrillic or Greek letter that stands in for a Latin one, and a 0 for each Latin letter that has such a twin
/// somewhere in the text.
fn twins(text: &str) -> String {
    const TWINS: &str = "аеорсухіјѕАВЕКМНОРСТХοΑΒΕΖΗΙΚΜΝΟΡΤΥΧ";
    const LATIN: &str = "aeopcyxijsABEKMHOPCTXoABEZHIKMNOPTYX";
    let used =
        String::from_iter(TWINS.chars().zip(LATIN.chars()).filter(|(twin, _)| text.contains(*twin)).map(|own| own.1));
    // Writing that is really in those scripts has other letters of theirs too.
    let is_foreign = text.contains(|own| ('\u{391}'..='\u{4FF}').contains(&own) && !TWINS.contains(own));
    let bit = |own| if used.contains(own) { Some('0') } else { TWINS.contains(own).then_some('1') };
    text.chars().take(if is_foreign || used.is_empty() { 0 } else { usize::MAX }).filter_map(bit).collect()
}

fn line_ends(text: &str) -> String {
    let blanks = text.lines().map(|line| &line[line.trim_end().len()..]).filter(|blanks| !blanks.is_empty());
    blanks.collect::<Vec<_>>().join("\n")
}

/// Only for a text that is little else, since any has spaces and line breaks.
fn whitespace(text: &str) -> String {
    let blanks: String = text.chars().filter(|&character| character.is_whitespace() && character != '\r').collect();
    if 2 * blanks.len() >= text.len() { blanks } else { String::new() }
}

fn line_breaks(text: &str) -> String {
    text.split_inclusive('\n')
        .filter(|line| line.ends_with('\n'))
        .map(|line| if line.ends_with("\r\n") { 'r' } else { 'n' })
        .collect()
}

fn gaps(text: &str) -> String {
    let runs = text.lines().flat_map(|line| line.trim().split(|character| character != ' '));
    runs.filter_map(|spaces| [None, Some('1'), Some('2')].get(spaces.len()).copied().flatten()).collect()
}

fn without_byte_order_mark(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    String::from_utf8_lossy(bytes.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(bytes))
}

fn run(node: &Node, out: &mut Proposals) -> Result<(), Error> {
    // The first four are all outside ASCII.
    for channel in CHANNELS.into_iter().skip(if node.bytes().is_ascii() { 4 } else { 0 }) {
        let taken = node.derived(channel.into(), channel.1)?.among_choices(CHANNELS.len());
        let symbols = str::from_utf8(taken.bytes()).unwrap_or_default();
        let first = symbols.chars().next();
        if symbols.chars().nth(LEAST_SYMBOLS - 1).is_some() && symbols.chars().any(|symbol| Some(symbol) != first) {
            out.examine(taken.taken_for(Kind::Region(Role::Choices)).with_intent(node.origin.intent_of_part(false)));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use crate::detectors::testing::{assert_finds, assert_quiet};

    const MESSAGE: &str = "meet at the north gate";

    /// Each bit of the message as one of two strings.
    fn spelt(symbols: [&str; 2]) -> impl Iterator<Item = &str> {
        MESSAGE.bytes().flat_map(move |byte| (0..8).rev().map(move |bit| symbols[usize::from(byte >> bit & 1)]))
    }

    #[test]
    fn each_channel_gives_its_message() {
        let after_words = |symbols| spelt(symbols).map(|symbol| format!("word{symbol}")).collect::<String>() + "end";
        let moved = |base: u32| {
            "Fine 🙂".chars().chain(MESSAGE.bytes().filter_map(|byte| char::from_u32(base + u32::from(byte)))).collect()
        };
        let cases: [(String, _); 8] = [
            (
                after_words(["", "\u{430}"]).replace("word\u{430}", "w\u{430}rd ").replace("word", "ward "),
                "twins-of-letters digits",
            ),
            (after_words(["\u{200B} ", "\u{200D} "]), "zero-width digits"),
            (after_words(["\u{2003}", " "]), "spaces digits"),
            (after_words([" \n", "\t\n"]), "line-ends digits"),
            (after_words(["\n", "\r\n"]), "line-breaks digits"),
            (after_words([" ", "  "]), "gaps digits"),
            (moved(0xE0000), "tags"),
            (moved(0xE0100 - 16), "selectors"),
        ];
        for (text, steps) in cases {
            assert_finds(text.as_bytes(), MESSAGE, steps);
            assert_finds(format!("\u{FEFF}{text}").as_bytes(), MESSAGE, steps);
        }
    }

    #[test]
    fn emoji_and_joining_scripts_are_quiet() {
        let scotland = "\u{1F3F4}\u{E0067}\u{E0062}\u{E0073}\u{E0063}\u{E0074}\u{E007F}";
        assert_quiet(format!("👩\u{200D}💻 ❤\u{FE0F} می\u{200C}خواهم {scotland} and so on\n").repeat(40).as_bytes());
    }
}
