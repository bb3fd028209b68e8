//! Base64 and similar encodings, which write bytes as text: how each is decoded, and where a text holds one.

mod bases;
mod dumps;
mod escapes;
mod jsfuck;
mod letters;
mod programs;
mod scripts;
mod unicode;

use std::ops::Range;
use std::sync::LazyLock;

use self::bases::*;
pub use self::letters::{MORSE_GAP, morse, morse_letter};
use crate::charsets::leading_text;
use crate::language::legibility;

/// A way to write bytes as text.
pub struct Code {
    /// As a step names it.
    pub name: &'static str,
    is_symbol: fn(u8) -> bool,
    spelling: Spelling,
    /// Gives as many bytes as the text makes, and passes over what stands between its symbols.
    pub decode: fn(&[u8]) -> Vec<u8>,
}

#[derive(Clone, Copy)]
enum Spelling {
    /// A few symbols make a few bytes. Up to this many letters may stand before the first that belongs to it.
    Blocks(usize),
    /// All the symbols make one number, so no part of them decodes alone.
    Number,
    /// Each byte or letter is a word, with up to this many other characters between two words.
    Words(usize),
    /// It has marks of its own, by which this finds its stretches.
    Marked(fn(&[u8]) -> Vec<Range<usize>>),
    /// Only some characters of a text are written in it, and this finds the stretches in which that hides something.
    Escapes(fn(&[u8]) -> Vec<Range<usize>>),
    /// Too much fits it to look for it inside a text, so only a search for chains tries it.
    Whole,
}

/// Letters that a carrier may have added at either end of unframed text.
const STRAY_LETTERS: usize = 7;
const SHORTEST: usize = 12;
/// A text's beginning is tried before all of it is.
const HEAD: usize = 512;

const fn code(name: &'static str, is_symbol: fn(u8) -> bool, spelling: Spelling, decode: fn(&[u8]) -> Vec<u8>) -> Code {
    Code { name, is_symbol, spelling, decode }
}

const fn other(name: &'static str, spelling: Spelling, decode: fn(&[u8]) -> Vec<u8>) -> Code {
    code(name, |_| false, spelling, decode)
}

/// Those with the fewest symbols come first, since text in one of them fits the later ones too.
pub static CODES: [Code; 45] = [
    code("morse", |byte| b".-_".contains(&byte), Spelling::Words(3), morse),
    code("binary", |byte| b"01".contains(&byte), Spelling::Words(4), |text| binary(text, 8)),
    code("binary7", |byte| b"01".contains(&byte), Spelling::Blocks(0), |text| binary(text, 7)),
    code("decimal", |byte| byte.is_ascii_digit(), Spelling::Words(4), decimal),
    code("octal", |byte| matches!(byte, b'0'..=b'7'), Spelling::Words(4), |text| numbers(text, 8)),
    code("hex", |byte| byte.is_ascii_hexdigit(), Spelling::Blocks(STRAY_LETTERS), hex),
    code("hex", |byte| byte.is_ascii_hexdigit(), Spelling::Words(4), hex),
    code("integer", |byte| byte.is_ascii_digit(), Spelling::Number, |text| number(text, b"0123456789")),
    code("base32", |byte| matches!(byte, b'A'..=b'Z' | b'2'..=b'7'), Spelling::Blocks(STRAY_LETTERS), base32),
    code("base32", |byte| matches!(byte, b'a'..=b'z' | b'2'..=b'7'), Spelling::Blocks(0), base32),
    code("base64", is_base64, Spelling::Blocks(STRAY_LETTERS), base64),
    code("base58", |byte| byte.is_ascii_alphanumeric(), Spelling::Number, |text| number(text, BASE58)),
    code("ascii85", |byte| matches!(byte, b'!'..=b'u' | b'z' | b'~'), Spelling::Blocks(0), ascii85),
    code("base85", |byte| is_in(byte, b"\"',./:[\\]"), Spelling::Blocks(0), |text| base85(digits(text, BASE85))),
    code("z85", |byte| is_in(byte, b"\"',;\\_`|~"), Spelling::Blocks(0), |text| base85(digits(text, Z85))),
    other("base32hex", Spelling::Whole, base32hex),
    other("base36", Spelling::Whole, |text| number(&text.to_ascii_lowercase(), BASE36)),
    other("base45", Spelling::Whole, base45),
    other("base62", Spelling::Whole, |text| number(text, BASE62)),
    other("base91", Spelling::Whole, base91),
    other("letter-numbers", Spelling::Whole, letters::letter_numbers),
    other("bacon", Spelling::Whole, |text| letters::bacon(text, letters::BACON_26)),
    other("bacon24", Spelling::Whole, |text| letters::bacon(text, letters::BACON_24)),
    other("baudot", Spelling::Whole, |text| letters::baudot(text, false)),
    other("baudot-lsb", Spelling::Whole, |text| letters::baudot(text, true)),
    other("braille", Spelling::Marked(letters::braille_stretches), letters::braille),
    other("braille-bytes", Spelling::Marked(letters::braille_stretches), letters::braille_bytes),
    other("plain-letters", Spelling::Marked(unicode::dressed_stretches), unicode::plain_letters),
    other("character-pairs", Spelling::Marked(unicode::paired_stretches), unicode::character_pairs),
    other("spare-bits", Spelling::Marked(padded_messages), spare_bits),
    other("uuencode", Spelling::Marked(dumps::uuencode_stretches), dumps::uuencode),
    other("xxencode", Spelling::Marked(dumps::xxencode_stretches), dumps::xxencode),
    other("hexdump", Spelling::Marked(dumps::hexdump_stretches), dumps::hexdump),
    other("intel-hex", Spelling::Marked(dumps::intel_hex_stretches), dumps::intel_hex),
    other("s-records", Spelling::Marked(dumps::s_record_stretches), dumps::s_records),
    other("brainfuck", Spelling::Marked(programs::brainfuck_stretches), programs::brainfuck),
    other("ook", Spelling::Marked(programs::ook_stretches), programs::ook),
    other("whitespace-program", Spelling::Marked(programs::whitespace_stretches), programs::whitespace),
    other("jsfuck", Spelling::Marked(jsfuck::stretches), jsfuck::decode),
    other("aaencode", Spelling::Marked(scripts::aaencode_stretches), scripts::aaencode),
    other("joined-strings", Spelling::Marked(scripts::joined_stretches), scripts::joined_strings),
    other("percent", Spelling::Escapes(escapes::percent_stretches), escapes::percent),
    other("html", Spelling::Escapes(escapes::html_stretches), escapes::html),
    other("escapes", Spelling::Escapes(escapes::backslash_stretches), escapes::backslashes),
    other("quoted-printable", Spelling::Escapes(escapes::quoted_stretches), escapes::quoted_printable),
];

/// Rising ranges, with those joined that lie within `gap` of each other.
fn joined(ranges: impl Iterator<Item = Range<usize>>, gap: usize) -> Vec<Range<usize>> {
    let mut joined: Vec<Range<usize>> = Vec::new();
    for range in ranges {
        match joined.last_mut().filter(|last| range.start <= last.end + gap) {
            Some(last) => last.end = last.end.max(range.end),
            None => joined.push(range),
        }
    }
    joined
}

/// All of a text that has many padded messages.
fn padded_messages(text: &[u8]) -> Vec<Range<usize>> {
    let ends = memchr::memchr_iter(b'=', text).filter(|&at| text.get(at + 1).is_none_or(u8::is_ascii_whitespace));
    let is_messages =
        || text.iter().take(HEAD).all(|&byte| is_base64(byte) || byte == b'=' || byte.is_ascii_whitespace());
    Vec::from_iter((is_messages() && ends.count() >= 16).then_some(0..text.len()))
}

/// Whether a byte is in the alphabet of all printable characters but `left_out`.
fn is_in(byte: u8, left_out: &[u8]) -> bool {
    byte.is_ascii_graphic() && !left_out.contains(&byte)
}

/// A stretch of text, and what it decodes to.
pub struct Encoded {
    pub code: &'static Code,
    pub range: Range<usize>,
    pub decoded: Vec<u8>,
    /// How many of the decoded bytes make sense. The few others came of letters that stood beside the stretch.
    pub length: usize,
    /// How unlikely it is that they do so by chance.
    pub evidence: f64,
}

impl std::fmt::Debug for Code {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name)
    }
}

impl PartialEq for Code {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Code {
    pub fn named(name: &str) -> Option<&'static Self> {
        CODES.iter().find(|code| code.name == name)
    }

    /// Whether the rest of a text stays as it is under this code.
    pub fn is_escaping(&self) -> bool {
        matches!(self.spelling, Spelling::Escapes(_))
    }

    /// Whether the start of a text decodes to the start of its bytes.
    pub fn has_head(&self) -> bool {
        !matches!(self.name, "integer" | "base36" | "base58" | "base62")
    }

    /// The stretches that may be in this code: words of equal length that follow each other, or any that stand close.
    fn stretches(&self, text: &[u8], is_symbol: &[bool; 256]) -> Vec<Range<usize>> {
        let (mut stretches, mut at) = (Vec::new(), 0);
        // The stretch so far, its symbols, its words, and the length of its last word.
        let (mut open, mut symbols, mut count, mut last) = (0..0, 0, 0, 0);
        for piece in text.chunk_by(|&a, &b| is_symbol[usize::from(a)] == is_symbol[usize::from(b)]) {
            let word = at..at + piece.len();
            at = word.end;
            if !is_symbol[usize::from(piece[0])] {
                continue;
            }
            let between = &text[open.end..word.start];
            let joins = match self.spelling {
                Spelling::Words(room) => {
                    between.len() <= room && between.iter().all(|byte| b" \t\r\n,;:/|\\x%&#{}".contains(byte))
                }
                Spelling::Blocks(_) => {
                    let is_last = word.len() < last && (count > 1 || last >= 32 && between.contains(&b'\n'));
                    // Mail folds a data URL wherever a line grows too long.
                    let is_url = text[..open.start].ends_with(b";base64,");
                    (word.len() == last || is_last || is_url && between.contains(&b'\n'))
                        && between.iter().all(u8::is_ascii_whitespace)
                }
                _ => false,
            };
            if !joins || count == 0 {
                stretches.extend(Some(open).filter(|_| symbols >= SHORTEST));
                (open, symbols, count) = (word.clone(), 0, 0);
            }
            // A short word ends a row of equal ones, except after a first line that something was put before.
            last = if count > 1 && word.len() < last { 0 } else { word.len() };
            (open.end, symbols, count) = (word.end, symbols + word.len(), count + 1);
        }
        stretches.extend(Some(open).filter(|_| symbols >= SHORTEST));
        stretches
    }

    /// What the stretch holds, allowing for a few letters at its start that do not belong to it.
    fn open(&'static self, text: &[u8], stretch: Range<usize>) -> Option<Encoded> {
        let most_skipped = if let Spelling::Blocks(letters) = self.spelling { letters } else { 0 };
        (0..=most_skipped.min(stretch.len() - SHORTEST)).find_map(|skipped| {
            let range = stretch.start + skipped..stretch.end;
            let symbols = &text[range.clone()];
            let head_length = if self.has_head() { symbols.len().min(HEAD) } else { symbols.len() };
            let head = (self.decode)(&symbols[..head_length]);
            let is_wide = head.len() >= 16 && crate::charsets::wide_order(&head[..16]).is_some();
            let is_text = head.len() >= 8 && leading_text(&head).len() + STRAY_LETTERS >= head.len().max(15);
            // Rulers and dotted lines are no Morse.
            let is_text =
                is_text && (self.name != "morse" || 8 * memchr::memchr_iter(MORSE_GAP, &head).count() <= head.len());
            (is_text || is_wide || head.len() >= 16 && warpsmith_formats::may_begin_file(&head)).then_some(())?;
            let decoded = if head_length == symbols.len() { head } else { (self.decode)(symbols) };
            let (sensible, evidence) = match warpsmith_formats::identify(&decoded) {
                Some((_, parsed)) => (parsed.length, parsed.evidence),
                None if is_text => (leading_text(&decoded).len(), legibility(leading_text(&decoded).as_bytes())),
                // Every other byte is zero.
                None if is_wide => (decoded.len() & !1, 4.0 * decoded.len().min(32) as f64),
                None => (decoded.len(), 0.0),
            };
            let length = if sensible + STRAY_LETTERS >= decoded.len() { sensible } else { decoded.len() };
            Some(Encoded { code: self, range, decoded, length, evidence })
        })
    }

    /// What a stretch holds that the code's own marks vouch for, whatever it looks like.
    fn open_marked(&'static self, text: &[u8], range: Range<usize>) -> Option<Encoded> {
        let decoded = Some((self.decode)(&text[range.clone()])).filter(|decoded| decoded.len() >= 4)?;
        let evidence = match warpsmith_formats::identify(&decoded) {
            Some((_, parsed)) => parsed.evidence,
            // Every escape that was not needed saves two bytes or more, and the text around it shows nothing.
            None if self.is_escaping() && 2 * decoded.len() > range.len() => 0.0,
            None => legibility(&decoded),
        };
        Some(Encoded { code: self, range, length: decoded.len(), decoded, evidence })
    }
}

/// Each stretch of `text` that decodes to a file or to more text, in order. Of those that overlap, the best is kept.
pub fn find(text: &[u8]) -> Vec<Encoded> {
    static IN_RUNS: LazyLock<Vec<(&Code, [bool; 256])>> = LazyLock::new(|| {
        let codes = CODES
            .iter()
            .filter(|code| matches!(code.spelling, Spelling::Blocks(_) | Spelling::Number | Spelling::Words(_)));
        codes.map(|code| (code, std::array::from_fn(|byte| (code.is_symbol)(byte as u8)))).collect()
    });
    let is_binary = |byte: &u8| !byte.is_ascii_graphic() && !byte.is_ascii_whitespace();
    let (mut start, mut found): (_, Vec<Encoded>) = (0, Vec::new());
    while let Some(shortest) = text.get(start..start + SHORTEST) {
        // Looking from the far end passes over most of a binary file unread.
        if let Some(last) = shortest.iter().rposition(is_binary) {
            start += last + 1;
            continue;
        }
        let (offset, run) = (start, text[start..].split(is_binary).next().unwrap_or_default());
        start += run.len() + 1;
        for (code, is_symbol) in IN_RUNS.iter() {
            // A long table of numbers has the same stretches again and again.
            let mut senseless = rustc_hash::FxHashSet::default();
            for stretch in code.stretches(run, is_symbol).into_iter().map(|own| offset + own.start..offset + own.end) {
                if !senseless.contains(&text[stretch.clone()]) {
                    match code.open(text, stretch.clone()) {
                        Some(encoded) => found.push(encoded),
                        None if run.len() > 1 << 16 && senseless.len() < 1 << 16 => {
                            _ = senseless.insert(&text[stretch])
                        }
                        None => {}
                    }
                }
            }
        }
    }
    found.sort_by_key(|encoded| encoded.range.start);
    let mut kept: Vec<Encoded> = Vec::new();
    for encoded in found {
        match kept.last_mut().filter(|last| encoded.range.start < last.range.end) {
            Some(last) if encoded.evidence > last.evidence + 4.0 => *last = encoded,
            Some(_) => {}
            None => kept.push(encoded),
        }
    }
    kept
}

/// Each stretch of `text` that has the marks of a dump, a program or needless escapes, with what it gives.
pub fn find_marked(text: &[u8]) -> Vec<Encoded> {
    let of_code = |code: &'static Code| match code.spelling {
        Spelling::Marked(find) | Spelling::Escapes(find) => find(text),
        _ => Vec::new(),
    };
    CODES.iter().flat_map(|code| of_code(code).into_iter().filter_map(|range| code.open_marked(text, range))).collect()
}

/// The codes that have all the symbols of a word, however short it is.
pub fn spelling(word: &[u8]) -> impl Iterator<Item = &'static Code> {
    let symbols = || word.iter().copied().filter(|byte| !b" =".contains(byte));
    CODES.iter().filter(move |code| symbols().all(code.is_symbol) || code.name == "percent" && word.contains(&b'%'))
}

/// The codes that all of `text` is written in, however it is spaced, and whatever it decodes to.
pub fn fitting(text: &[u8]) -> impl Iterator<Item = &'static Code> {
    let symbols = || text.iter().copied().filter(|byte| !byte.is_ascii_whitespace() && *byte != b'=');
    CODES.iter().filter(move |code| symbols().nth(SHORTEST - 1).is_some() && symbols().all(code.is_symbol))
}

#[cfg(test)]
mod tests {
    use data_encoding::{BASE32, BASE64, BASE64_MIME, BASE64URL, HEXUPPER};

    use super::*;

    const MESSAGE: &str = "Is the ferry late again?? >>> Bring the second ledger, and tell nobody where you found it.";

    #[track_caller]
    fn assert_finds(text: &str, name: &str, expected: &str) {
        let found = find(text.as_bytes());
        let summary: Vec<_> =
            found.iter().map(|found| (found.code.name, found.decoded.ends_with(expected.as_bytes()))).collect();
        assert_eq!(summary, [(name, true)], "{text}");
    }

    #[test]
    fn a_code_is_opened_whatever_letters_stand_beside_it() {
        let cases =
            [(HEXUPPER, "hex"), (BASE32, "base32"), (BASE64, "base64"), (BASE64URL, "base64"), (BASE64_MIME, "base64")];
        for (encoding, name) in cases {
            for before in ["", "A", "key: ", "#7AB", "a line of prose before it\n"] {
                assert_finds(&format!("{before}{}", encoding.encode(MESSAGE.as_bytes())), name, MESSAGE);
            }
        }
    }

    #[test]
    fn a_data_url_is_read_over_lines_of_any_length() {
        let code = BASE64.encode(MESSAGE.as_bytes());
        assert_finds(
            &format!("<a href=\"data:;base64,{}\r\n {}\n{}\">", &code[..13], &code[13..70], &code[70..]),
            "base64",
            MESSAGE,
        );
    }

    #[test]
    fn spaces_between_symbols_and_numbers_in_any_dress() {
        let listed = |each: fn(u8) -> String, between| MESSAGE.bytes().map(each).collect::<Vec<_>>().join(between);
        let base64 = BASE64.encode(MESSAGE.as_bytes());
        for group in [1, 4, 5] {
            let spaced: Vec<_> = base64.as_bytes().chunks(group).map(String::from_utf8_lossy).collect();
            assert_finds(&format!("Here: {}", spaced.join(" ")), "base64", MESSAGE);
        }
        assert_finds(&listed(|byte| format!("{byte:#04x}"), ", "), "hex", MESSAGE);
        assert_finds(&listed(|byte| format!("\\x{byte:02x}"), ""), "hex", MESSAGE);
        assert_finds(&listed(|byte| format!("{byte:08b}"), ""), "binary", MESSAGE);
        assert_finds(&listed(|byte| format!("{byte:b}"), " "), "binary", MESSAGE);
        assert_finds(&listed(|byte| format!("{byte:07b}"), ""), "binary7", MESSAGE);
        assert_finds(&listed(|byte| format!("{byte:o}"), " "), "octal", MESSAGE);
        for between in [" ", ",", ";&#", ""] {
            assert_finds(&listed(|byte| byte.to_string(), between), "decimal", MESSAGE);
        }
    }

    /// The texts are what Python's `base64` and `base58` packages and its integers give.
    #[test]
    fn other_bases() {
        let expected = "meet at the north gate";
        assert_finds("<~D.R:#+CT@7FD,5.DJsQ;BHUqrFCb~>", "ascii85", expected);
        assert_finds("ZDnP2AYpVMbZBKDZf|mQXdq`{bY%", "base85", expected);
        assert_finds("Wh6XxecEwiDiP2N2BkiB1Zd2rj2MqE", "base58", expected);
        assert_finds("40929932551226987360008125693016347857153059201315941", "integer", expected);
        assert_finds("-- . . - / .- - / - .... . / --. .- - .", "morse", "MEET AT THE GATE");
    }

    /// The texts are what the tools and Python's packages of these names give.
    #[test]
    fn marked_codes_are_found_amid_other_text() {
        let cases = [
            ("percent", "GET /?q=flag%7Bone%7D HTTP"),
            ("html", "<p>fl&#97;g&lbrace;one&#x7d;</p>"),
            ("escapes", r#"s = "\u0066l\x61g\173one}";"#),
            ("quoted-printable", "flag=7Bo=\r\nne=7D"),
            ("joined-strings", "x = 'fl' + \"ag{\" & _\n Chr(111) & ChrW(110) . 'e}';"),
            ("uuencode", "begin 644 a\n)9FQA9WMO;F5]\n`\nend"),
            ("xxencode", "begin 644 a\n7NalVNrhjPaJx\n+\nend"),
            ("hexdump", "00000000: 666c 6167 7b6f 6e65 7d0a                 flag{one}."),
            (
                "hexdump",
                "00000000  20 20 20 20 20 20 20 20  20 20 20 20 20 20 20 20  |                |\n*\n00000030  66 6c 61 67 7b 6f 6e 65  7d                       |flag{one}|\n00000039",
            ),
            ("hexdump", "0000000 2020 2020 2020 2020 2020 2020 6c66 6761\n0000010 6f7b 656e 007d\n0000015"),
            (
                "hexdump",
                "0000000 040 040 040 040 040 040 040 040 040 040 040 040 146 154 141 147\n0000020 173 157 156 145 175\n0000025",
            ),
            ("intel-hex", ":040005006F6E657D38\n:05000000666C61677BE6\n:00000001FF"),
            ("s-records", "S10C0000666C61677B6F6E657D1F\nS9030000FC"),
            ("plain-letters", "𝚏𝚕𝚊𝚐{ｏｎⓔ}"),
            ("character-pairs", "桥牥渠楳㨠晬慧筯湥紡"),
            ("braille", "⠋⠇⠁⠛⠸⠣⠕⠝⠑⠸⠜"),
            ("braille-bytes", "⡦⡬⡡⡧⡻⡯⡮⡥⡽"),
        ];
        for (name, text) in cases {
            let found = find_marked(format!("Some words first.\n{text}\nAnd some after.\n").as_bytes());
            let holds = |own: &&Encoded| memchr::memmem::find(&own.decoded, b"flag{one}").is_some();
            assert_eq!(found.iter().find(holds).map(|own| own.code.name), Some(name), "{text}");
        }
    }

    #[test]
    fn codes_that_are_only_tried_whole() {
        let cases = [
            ("base32hex", "CPNMUOJ1E8======", "foobar"),
            ("base36", "13X8YD7YWI", "foobar"),
            ("base45", "%69 VD92EX0", "Hello!!"),
            ("base62", "VytN8Wjy", "foobar"),
            ("base91", ">OwJh>Io0Tv!8PE", "Hello World!"),
            ("letter-numbers", "6-12-1-7{15 14 5_26}", "flag{one_z}"),
            ("bacon", "AABAB ABABB AAAAA AABBA", "FLAG"),
            ("bacon24", "00101 01010 00000 00110", "FLAG"),
            ("baudot", "01101 10010 11011 10111 11111 00011", "FL1A"),
            ("baudot-lsb", "10110 01001", "FL"),
            ("spare-bits", "QE== QB== QUB= QUC= QC==", "Ab"),
        ];
        for (name, text, expected) in cases {
            assert_eq!(
                String::from_utf8_lossy(&(Code::named(name).unwrap().decode)(text.as_bytes())),
                expected,
                "{name}"
            );
        }
    }

    #[test]
    fn no_decoder_fails_on_damaged_text() {
        let texts = [
            "00000000: 666c 61\n*\n00ff0000: 61",
            ":05000000666C61677BE6",
            "++[>+++<-]>.",
            "  \t\n\t\n  ",
            "\\u{61}&#97;%61",
        ];
        warpsmith_tests::mutation::for_each_mutant(&texts, 80 << 20, |text| {
            assert!(CODES.iter().all(|code| (code.decode)(text).len() <= (16 << 20) + 4 * text.len()));
            assert!(find_marked(text).iter().all(|found| found.range.end <= text.len()));
        });
    }

    #[test]
    fn long_words_and_digests_are_in_no_code() {
        assert_eq!(find(b"internationalisation 9f86d081884c7d659a2feaa0c55ad015 SuperSecretMessage").len(), 0);
    }
}
