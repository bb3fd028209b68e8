//! JSFuck, which is JavaScript in the six signs `[]()!+`. It spells a script out of the names of values, and hands it to
//! `Function` or `eval`. This works out that script, and does not run it.

use std::ops::Range;

use super::escapes::{backslashes, percent};

const SIGNS: &[u8] = b"[]()!+";
const DEEPEST: usize = 200;
const LONGEST: usize = 1 << 20;

#[derive(Clone)]
enum Value {
    Undefined,
    Boolean(bool),
    Number(f64),
    Text(String),
    Array(Vec<Value>),
    /// Its name, and the value of which it is a method.
    Native(String, Box<Value>),
    /// What `Function` makes of a text.
    Script(String),
    /// Any other, by the text that it becomes.
    Object(String),
}

use Value::*;

impl Value {
    fn native(name: &str) -> Self {
        Native(name.into(), Undefined.into())
    }

    fn text(self) -> String {
        match self {
            Undefined => "undefined".into(),
            Boolean(own) => own.to_string(),
            Number(f64::INFINITY) => "Infinity".into(),
            Number(own) if own >= 1e21 => format!("{own:e}").replace('e', "e+"),
            Number(own) if own > 0.0 && own < 1e-6 => format!("{own:e}"),
            Number(own) => own.to_string(),
            Text(own) | Object(own) => own,
            Array(items) => Vec::from_iter(items.into_iter().map(Self::text_as_item)).join(","),
            Native(name, _) => format!("function {name}() {{ [native code] }}"),
            Script(body) => format!("function anonymous(\n) {{\n{body}\n}}"),
        }
    }

    fn text_as_item(self) -> String {
        if let Undefined = self { String::new() } else { self.text() }
    }

    fn number(self) -> f64 {
        match self {
            Boolean(own) => u8::from(own).into(),
            Number(own) => own,
            other => {
                Some(other.text()).filter(|own| !own.is_empty()).map_or(0.0, |own| own.parse().unwrap_or(f64::NAN))
            }
        }
    }

    fn is_true(&self) -> bool {
        match self {
            Undefined => false,
            Boolean(own) => *own,
            Number(own) => own.abs() > 0.0,
            Text(own) => !own.is_empty(),
            _ => true,
        }
    }

    fn plus(self, other: Self) -> Self {
        let is_numeric = |own: &Self| matches!(own, Undefined | Boolean(_) | Number(_));
        if is_numeric(&self) && is_numeric(&other) {
            Number(self.number() + other.number())
        } else {
            Text(self.text() + &other.text())
        }
    }

    fn member(self, key: String) -> Self {
        match (key.parse::<usize>(), self, &*key) {
            (Ok(at), Text(own), _) => own.chars().nth(at).map_or(Undefined, |own| Text(own.into())),
            (Ok(at), Array(items), _) => items.into_iter().nth(at).unwrap_or(Undefined),
            (_, own, "constructor") => Self::native(match own {
                Boolean(_) => "Boolean",
                Number(_) => "Number",
                Text(_) => "String",
                Array(_) => "Array",
                Object(own) if own.starts_with('/') => "RegExp",
                Object(_) | Undefined => "Object",
                Native(..) | Script(_) => "Function",
            }),
            (_, Native(name, _), "name") => Text(name),
            (_, own, _) if key.starts_with(char::is_alphabetic) => Native(key, own.into()),
            _ => Undefined,
        }
    }
}

struct Reader<'a> {
    rest: &'a [u8],
    depth: usize,
    /// How many more bytes calls may make, since joining and escaping multiply a text.
    room: usize,
    scripts: Vec<String>,
}

impl Reader<'_> {
    fn take(&mut self, sign: u8) -> bool {
        self.rest.strip_prefix(&[sign]).map(|rest| self.rest = rest).is_some()
    }

    fn sum(&mut self) -> Option<Value> {
        let mut sum = self.term()?;
        while self.take(b'+') {
            sum = sum.plus(self.term()?);
        }
        Some(sum)
    }

    /// What stands before `close`, if anything does.
    fn within(&mut self, close: u8) -> Option<Vec<Value>> {
        let inner = if self.rest.first() == Some(&close) { Vec::new() } else { vec![self.sum()?] };
        self.take(close).then_some(inner)
    }

    fn term(&mut self) -> Option<Value> {
        self.depth = Some(self.depth + 1).filter(|&depth| depth <= DEEPEST)?;
        let mut value = match self.rest.split_off_first()? {
            b'!' => Boolean(!self.term()?.is_true()),
            b'+' => Number(self.term()?.number()),
            b'[' => Array(self.within(b']')?),
            b'(' => self.within(b')')?.pop()?,
            _ => return None,
        };
        // Each method holds the value before it, so a long row of them is deep too.
        for _ in 0..DEEPEST {
            value = if self.take(b'[') {
                value.member(self.within(b']')?.pop()?.text())
            } else if self.take(b'(') {
                let argument = self.within(b')')?.pop();
                self.call(value, argument)?
            } else {
                break;
            };
        }
        self.depth -= 1;
        Some(value)
    }

    fn call(&mut self, function: Value, argument: Option<Value>) -> Option<Value> {
        let (name, of) = match function {
            Native(name, of) => (name, *of),
            Script(body) => return Some(self.returned(body)),
            _ => return None,
        };
        let given = argument.clone().map(Value::text).unwrap_or_default();
        let pieces = |pieces: &mut dyn Iterator<Item = String>| Array(pieces.map(Text).collect());
        let made = match (&*name, of) {
            ("Function", _) => Script(given),
            ("eval", _) => self.returned(given),
            ("RegExp", _) => {
                Object(if given.is_empty() { "/(?:)/".into() } else { format!("/{}/", given.replace('/', r"\/")) })
            }
            ("Date", _) => Text(DATE.into()),
            ("escape", _) => {
                Text(percent_encoding::utf8_percent_encode(&given, percent_encoding::NON_ALPHANUMERIC).collect())
            }
            ("unescape", _) => Text(String::from_utf8_lossy(&percent(given.as_bytes())).into()),
            ("fromCharCode", _) => Text(char::from_u32(argument?.number() as u32)?.into()),
            ("entries", _) => Object("[object Array Iterator]".into()),
            ("italics", own) => Text(format!("<i>{}</i>", own.text())),
            ("fontcolor", own) => Text(format!(
                "<font color=\"{}\">{}</font>",
                argument.unwrap_or(Undefined).text().replace('"', "&quot;"),
                own.text()
            )),
            ("toString", Number(own)) if argument.is_some() => {
                let radix = given.parse().ok().filter(|radix| (2..=36).contains(radix))?;
                let shares = std::iter::successors(Some(own as u32), |own| Some(own / radix).filter(|&own| own > 0));
                Text(
                    Vec::from_iter(shares)
                        .iter()
                        .rev()
                        .filter_map(|own| char::from_digit(own % radix, radix))
                        .collect(),
                )
            }
            ("concat", Array(items)) => Array(match argument? {
                Array(more) => [items, more].concat(),
                other => [items, vec![other]].concat(),
            }),
            ("call", Native(name, _)) if name == "slice" => pieces(&mut given.chars().map(String::from)),
            ("slice", Text(own)) => {
                let start = given.parse::<isize>().ok()?;
                let count = own.chars().count();
                Text(own.chars().skip(usize::try_from(start).unwrap_or(count.saturating_add_signed(start))).collect())
            }
            ("split", Text(own)) => pieces(&mut own.split(&given).map(String::from)),
            ("join", Array(items)) if items.len().saturating_mul(given.len()) <= self.room => {
                Text(Vec::from_iter(items.into_iter().map(Value::text_as_item)).join(&given))
            }
            _ => return None,
        };
        self.room = self.room.checked_sub(1 + made.clone().text().len())?;
        Some(made)
    }

    /// The few scripts that serve to get at further letters give their value. Any other is what was hidden.
    fn returned(&mut self, script: String) -> Value {
        match script.strip_prefix("return").map(str::trim).unwrap_or_default() {
            name @ ("eval" | "escape" | "unescape" | "Date") => Value::native(name),
            "this" => Object("[object Window]".into()),
            "location" => Object("https://".into()),
            date if date.starts_with("new Date") => Object(DATE.into()),
            pattern if pattern.starts_with('/') => Object(pattern.into()),
            quoted if quoted.len() >= 2 && quoted.starts_with('"') && quoted.ends_with('"') => {
                Text(String::from_utf8_lossy(&backslashes(&quoted.as_bytes()[1..quoted.len() - 1])).into())
            }
            _ => {
                self.scripts.push(script);
                Undefined
            }
        }
    }
}

/// Its `J`, `G`, `M` and `T` are what is wanted of a date.
const DATE: &str = "Sat Jan 03 1970 07:33:20 GMT+0000";

pub(super) fn decode(text: &[u8]) -> Vec<u8> {
    let signs = Vec::from_iter(text.iter().copied().filter(|own| SIGNS.contains(own)));
    let mut reader = Reader { rest: &signs, depth: 0, room: LONGEST + 2 * signs.len(), scripts: Vec::new() };
    let value = reader.sum().filter(|_| reader.scripts.is_empty());
    value.map_or_else(|| reader.scripts.join("\n"), Value::text).into()
}

pub(super) fn stretches(text: &[u8]) -> Vec<Range<usize>> {
    /// A single letter takes a tenth of this.
    const SHORTEST: usize = 128;
    let is_part = |byte: &&u8| SIGNS.contains(byte) || byte.is_ascii_whitespace();
    let (mut stretches, mut end) = (Vec::new(), 0);
    while let Some(at) = memchr::memmem::find(&text[end..], b"![]+").map(|found| end + found) {
        let start = at - text[end..at].iter().rev().take_while(is_part).count();
        end = at + text[at..].iter().take_while(is_part).count();
        stretches.extend(Some(start..end).filter(|own| own.len() >= SHORTEST));
    }
    stretches
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The digits of a number as a text.
    fn number(number: usize) -> String {
        let digit = |digit: u8| format!("[+[]{}]", "+!![]".repeat(usize::from(digit - b'0')));
        format!("([]+{})", Vec::from_iter(number.to_string().bytes().map(digit)).join("+"))
    }

    /// Out of `true`, `false`, `undefined` and the text of a function.
    fn spelt(word: &str) -> String {
        let letter = |letter| {
            let plain = [("!![]", "true"), ("![]", "false"), ("[][[]]", "undefined")];
            let (value, at) =
                plain.iter().find_map(|(value, name)| Some((value.to_string(), name.find(letter)?))).unwrap_or_else(
                    || (format!("[][{}]", spelt("flat")), "function flat() { [native code] }".find(letter).unwrap()),
                );
            format!("({value}+[])[{}]", number(at))
        };
        Vec::from_iter(word.chars().map(letter)).join("+")
    }

    #[test]
    fn a_text_and_a_script_are_worked_out() {
        let script = "alert(a secret) {}";
        let run = format!("[][{}][{}]({})()", spelt("flat"), spelt("constructor"), spelt(script));
        for code in [spelt(script), run] {
            let page = format!("<script>{code}</script>");
            let [stretch] = &stretches(page.as_bytes())[..] else { panic!() };
            assert_eq!(decode(page[stretch.clone()].as_bytes()), script.as_bytes());
        }
    }

    #[test]
    fn deep_nesting_gives_nothing() {
        assert!(decode(&[b'['; 100_000]).is_empty() && decode(&[b'!'; 100_000]).is_empty());
    }
}
