//! Rich Text Format: its text, what its formatting hides of that, its pictures and its embedded objects.

use encoding_rs::{Encoding, WINDOWS_1252};

use super::compound::object;
use super::look::{self, Ground, Look, Rgb, WHITE};
use super::manuscript::{Manuscript, Spot, Veil};
use crate::archive::Unpacker;
use crate::bytes::{clip, tail};
use crate::format::Opened;
use crate::{Body, Class, Format, Member, Options, Role, Standing};

pub(crate) static RTF: Format = Format::new("rtf", Class::Document, open);

/// Deeper groups share their state with the one that holds them.
const DEEPEST: usize = 1024;

/// What the text of a group is for.
#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    Text,
    Colours,
    Field(&'static str),
    Picture,
    Object,
    /// Only the groups inside it may have a use.
    Nothing,
    /// It repeats what stands elsewhere.
    Repeat,
}

#[derive(Clone, Copy)]
struct State {
    purpose: Purpose,
    run: Look,
    paragraph: Option<Ground>,
    /// What lies behind the group as a whole.
    ground: Ground,
    is_deleted: bool,
    is_comment: bool,
    /// How many characters stand in for each one of Unicode.
    stand_ins: usize,
}

struct Reader {
    state: State,
    outer: Vec<State>,
    out: Manuscript,
    unpacker: Unpacker,
    encoding: &'static Encoding,
    /// Text that is still to be decoded, in the code page or in UTF-16.
    narrow: Vec<u8>,
    wide: Vec<u16>,
    to_skip: usize,
    colours: Vec<Option<Rgb>>,
    colour: Option<Rgb>,
    /// The hex digits of a picture or an object, or the text of a field.
    data: Vec<u8>,
    /// A picture's width and height, and what is cut off at its left, top, right and bottom.
    measures: [f32; 6],
    paragraphs: usize,
}

fn open(file: &[u8], options: &Options) -> Opened {
    let start = file.len() - file.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(file).trim_ascii_start().len();
    if !file[start..].starts_with(b"{\\rt") {
        return Ok(None);
    }
    // Only laying the pages out would tell what a floating shape lies behind.
    let floats = [&b"\\shpfblwtxt1"[..], b"\\background"].iter().any(|word| memchr::memmem::find(file, word).is_some());
    let ground = if floats { Ground::Likely(WHITE) } else { Ground::Plain(WHITE) };
    let (run, paragraph) = (Look::default(), None);
    let mut reader = Reader {
        state: State {
            purpose: Purpose::Text,
            run,
            paragraph,
            ground,
            is_deleted: false,
            is_comment: false,
            stand_ins: 1,
        },
        outer: Vec::new(),
        out: Manuscript::default(),
        unpacker: Unpacker::for_library("rtf", file.len(), options),
        encoding: WINDOWS_1252,
        narrow: Vec::new(),
        wide: Vec::new(),
        to_skip: 0,
        colours: Vec::new(),
        colour: None,
        data: Vec::new(),
        measures: [0.0; 6],
        paragraphs: 1,
    };
    let end = reader.read(file, start);
    let Reader { out, mut unpacker, .. } = reader;
    unpacker.contents.body = Body::Opaque(end);
    unpacker.contents.add("words", "in the document's text", out.text.as_bytes(), Role::Text);
    out.add_to(&mut unpacker.contents);
    unpacker.finish(tail(file, end))
}

impl Reader {
    /// Gives the document's end.
    fn read(&mut self, file: &[u8], mut at: usize) -> usize {
        let mut depth = 0usize;
        while let Some(&byte) = file.get(at) {
            at += 1;
            match byte {
                b'{' => {
                    self.flush();
                    depth += 1;
                    self.outer.extend((depth <= DEEPEST).then_some(self.state));
                }
                b'}' => {
                    self.close(depth <= DEEPEST);
                    depth = depth.saturating_sub(1);
                    if depth == 0 && !file[at..].trim_ascii_end().ends_with(b"}") {
                        return at;
                    }
                }
                b'\\' => at += self.escape(tail(file, at)),
                b'\r' | b'\n' | 0 => {}
                _ => self.take(byte),
            }
        }
        (0..self.outer.len()).for_each(|_| self.close(true));
        self.flush();
        file.len()
    }

    /// Obeys what follows a backslash, and gives its length.
    fn escape(&mut self, rest: &[u8]) -> usize {
        let letters = rest.iter().take(32).take_while(|own| own.is_ascii_alphabetic()).count();
        match rest.first() {
            Some(b'\'') => {
                data_encoding::HEXLOWER_PERMISSIVE
                    .decode(clip(rest, 1, 2))
                    .into_iter()
                    .flatten()
                    .for_each(|byte| self.take(byte));
                return 3;
            }
            Some(b'*') => self.obey("", None),
            Some(b'\r' | b'\n') => self.obey("par", None),
            Some(b'~') => self.take(b' '),
            Some(&own @ (b'\\' | b'{' | b'}')) => self.take(own),
            _ => {}
        }
        if letters == 0 {
            return 1;
        }
        let sign = usize::from(rest.get(letters) == Some(&b'-'));
        let digits = tail(rest, letters + sign).iter().take_while(|own| own.is_ascii_digit()).count();
        let number = str::from_utf8(clip(rest, letters, sign + digits)).ok().and_then(|own| own.parse::<i32>().ok());
        let length = letters + sign + digits + usize::from(rest.get(letters + sign + digits) == Some(&b' '));
        let word = str::from_utf8(&rest[..letters]).unwrap_or_default();
        let raw = clip(rest, length, if word == "bin" { number.unwrap_or(0).max(0) as usize } else { 0 });
        data_encoding::HEXLOWER.encode(raw).bytes().for_each(|digit| self.take(digit));
        self.obey(word, number);
        length + raw.len()
    }

    fn take(&mut self, byte: u8) {
        match self.state.purpose {
            _ if self.to_skip > 0 => self.to_skip -= 1,
            Purpose::Text | Purpose::Field(_) => self.narrow.push(byte),
            Purpose::Colours if byte == b';' => self.colours.push(self.colour.take()),
            Purpose::Picture | Purpose::Object if byte.is_ascii_hexdigit() => self.data.push(byte),
            _ => {}
        }
    }

    fn flush(&mut self) {
        self.to_skip = 0;
        if self.narrow.is_empty() && self.wide.is_empty() {
            return;
        }
        let text = String::from_utf16_lossy(&self.wide) + &self.encoding.decode_without_bom_handling(&self.narrow).0;
        (self.narrow, self.wide) = Default::default();
        let State { purpose, run, paragraph, ground, is_deleted, is_comment, .. } = self.state;
        if purpose == Purpose::Text {
            let veil = is_deleted.then_some(Veil::Deleted).or(is_comment.then_some(Veil::Comment));
            self.out.spot = Spot::Paragraph(self.paragraphs);
            self.out.push(&text, veil.or(run.over(Look::on(paragraph.unwrap_or(ground))).veil()));
        } else if matches!(purpose, Purpose::Field(_)) {
            self.data.extend(text.bytes());
        }
    }

    fn obey(&mut self, word: &str, number: Option<i32>) {
        // The halves of a surrogate pair stay together.
        if word != "u" || !self.narrow.is_empty() {
            self.flush();
        }
        let (state, value) = (&mut self.state, number.unwrap_or(1));
        let colour = self.colours.get(value as usize).copied().flatten();
        let position = |words: &[&str]| words.iter().position(|own| *own == word);
        match word {
            _ if state.purpose == Purpose::Repeat => {}
            "u" => {
                self.wide.push(value as u16);
                self.to_skip = state.stand_ins;
            }
            "uc" => state.stand_ins = value.clamp(0, 8) as usize,
            "ansicpg" => {
                let label = [(932, "shift_jis"), (936, "gbk"), (949, "euc-kr"), (950, "big5")]
                    .into_iter()
                    .find(|own| own.0 == value);
                let label = label.map_or_else(|| format!("windows-{value}"), |own| own.1.into());
                self.encoding = Encoding::for_label(label.as_bytes()).unwrap_or(WINDOWS_1252);
            }
            "par" | "line" | "cell" | "sect" | "page" if state.purpose == Purpose::Text => {
                self.out.separate('\n');
                self.paragraphs += usize::from(word == "par" || word == "cell");
            }
            "tab" | "emdash" | "endash" => self.take(if word == "tab" { b' ' } else { b'-' }),
            "lquote" | "rquote" => self.take(b'\''),
            "ldblquote" | "rdblquote" => self.take(b'"'),
            "plain" => (state.run, state.is_deleted) = (Look::default(), false),
            "pard" => state.paragraph = None,
            "v" => state.run.is_marked = Some(value != 0),
            "deleted" => state.is_deleted = value != 0,
            "fs" => state.run.points = Some(value as f32 / 2.0),
            "cf" => state.run.colour = Some(colour),
            "highlight" => state.run.highlight = colour,
            "cb" | "chcbpat" => state.run.ground = colour.map(Ground::Plain),
            "cbpat" => state.paragraph = colour.map(Ground::Plain),
            "intbl" => state.paragraph = state.paragraph.or(Some(state.ground.doubted())),
            "shading" if value > 0 => state.paragraph = Some(Ground::Unknown),
            "red" | "green" | "blue" => {
                self.colour.get_or_insert_default()[position(&["red", "green"]).unwrap_or(2)] = value as u8
            }
            "colortbl" => state.purpose = Purpose::Colours,
            "annotation" => (state.purpose, state.is_comment) = (Purpose::Text, true),
            "shptxt" => (state.purpose, state.ground) = (Purpose::Text, Ground::Unknown),
            "footnote" => state.purpose = Purpose::Text,
            "pict" => (state.purpose, self.measures) = (Purpose::Picture, [0.0; 6]),
            "objdata" => state.purpose = Purpose::Object,
            // These are tables, codes and entries for an index, which no document shows.
            "" | "fonttbl" | "stylesheet" | "info" | "xe" | "tc" | "sp" | "picprop" | "blipuid" => {
                state.purpose = Purpose::Nothing
            }
            "nonshppict" | "shprslt" | "listtable" | "fldinst" => state.purpose = Purpose::Repeat,
            _ => {
                const FIELDS: [&str; 7] =
                    ["Title", "Subject", "Author", "LastModifiedBy", "Keywords", "Comments", "Company"];
                let field = position(&["title", "subject", "author", "operator", "keywords", "doccomm", "company"]);
                state.purpose = field.map_or(state.purpose, |index| Purpose::Field(FIELDS[index]));
                let measure = position(&["picwgoal", "pichgoal", "piccropl", "piccropt", "piccropr", "piccropb"]);
                measure.into_iter().for_each(|index| self.measures[index] = value as f32);
            }
        }
    }

    fn close(&mut self, has_own_state: bool) {
        self.flush();
        let purpose = self.state.purpose;
        self.state = has_own_state.then(|| self.outer.pop()).flatten().unwrap_or(self.state);
        if purpose == self.state.purpose || !matches!(purpose, Purpose::Field(_) | Purpose::Picture | Purpose::Object) {
            return;
        }
        let (data, unpacker) = (std::mem::take(&mut self.data), &mut self.unpacker);
        let bytes = data_encoding::HEXLOWER_PERMISSIVE.decode(&data[..data.len() & !1]).unwrap_or_default();
        let number = unpacker.contents.members.len() + 1;
        match (purpose, object::native_of(&bytes)) {
            (Purpose::Field(name), _) => unpacker.contents.add_field(None, name, &String::from_utf8_lossy(&data), true),
            (Purpose::Object, Some(native)) => object::add_native(native, unpacker),
            (Purpose::Object, None) => object::add(&format!("object {number}"), &bytes, unpacker),
            _ => {
                let (format, name) = (crate::identify(&bytes).map(|own| own.0), format!("picture {number}"));
                let name = format.map_or(name.clone(), |own| format!("{name}.{}", own.extension()));
                let cuts = std::array::from_fn(|side| self.measures[2 + side] / self.measures[side % 2].max(1.0));
                unpacker.contents.unseen.extend(format.and(look::cropped(cuts, "")).map(|own| (name.clone(), own)));
                // A drawing in one of Windows's own formats is searched as working data.
                unpacker.add(
                    Member::new(Some(name), bytes).taken_as(format.map_or(Standing::Working, |_| Standing::Listed)),
                );
            }
        }
    }
}
