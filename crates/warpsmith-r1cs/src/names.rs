//! The names of wires, from a `.sym` file.

use std::borrow::Cow;
use std::io::{BufRead, Read};
use std::ops::Range;

use memchr::memchr;

use crate::error::invalid;
use crate::{Circuit, Result, read};

/// Longer than any name, and short enough that a file of another kind is refused at once.
const MAX_LINE_BYTES: u64 = 1 << 20;

/// The signal that each wire stands for. The default has no names.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Names {
    text: String,
    /// For each wire, where its name lies in the text.
    places: Vec<Range<usize>>,
}

impl Names {
    /// Reads lines of `label,wire,component,name`. A wire that has several names keeps the first.
    ///
    /// # Errors
    /// If a line has another form, or names a wire that the circuit does not have.
    pub fn read(reader: impl Read, circuit: &Circuit) -> Result<Self> {
        let mut names = Self { text: String::new(), places: vec![0..0; circuit.header.wires as usize] };
        let (mut reader, mut line) = (read::text(reader), Vec::new());
        for number in 1u64.. {
            // Most lines are parsed where they lie; only one that crosses the buffer's end is copied.
            let buffer = reader.fill_buf()?;
            let added = if let Some(end) = memchr(b'\n', buffer) {
                let added = names.add(&buffer[..end]);
                reader.consume(end + 1);
                added
            } else {
                line.clear();
                match reader.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line)? as u64 {
                    0 => break,
                    MAX_LINE_BYTES => Err(invalid!("is too long for a .sym file")),
                    _ => names.add(&line),
                }
            };
            added.map_err(|error| invalid!("line {number} {error}"))?;
        }
        Ok(names)
    }

    fn add(&mut self, line: &[u8]) -> Result<()> {
        let line = line.trim_ascii();
        if line.is_empty() {
            return Ok(());
        }
        let (wire, name) = parse(line).ok_or_else(|| invalid!("is not of the form label,wire,component,name"))?;
        let Some(wire) = wire else { return Ok(()) };
        if memchr(b'\r', name).is_some() {
            return Err(invalid!("has a carriage return inside it; lines must end in LF or CRLF"));
        }
        let wires = self.places.len();
        let beyond = || invalid!("names wire {wire}, and the circuit has {wires} wires; is it for another circuit?");
        let place = self.places.get_mut(wire).ok_or_else(beyond)?;
        if Range::is_empty(place) {
            place.start = self.text.len();
            self.text += &str::from_utf8(name).map_or_else(|_| String::from_utf8_lossy(name), Cow::from);
            place.end = self.text.len();
        }
        Ok(())
    }

    /// The name of a wire, as the file has it: it may hold any characters.
    pub fn get(&self, wire: u32) -> Option<&str> {
        self.places.get(wire as usize).map(|place| &self.text[place.clone()]).filter(|name| !name.is_empty())
    }
}

/// A line's wire, unless the signal was optimised away, and its name.
fn parse(line: &[u8]) -> Option<(Option<usize>, &[u8])> {
    let (_label, rest) = number(line)?;
    let (wire, rest) = match rest.strip_prefix(b"-") {
        Some(rest) => number(rest).filter(|(magnitude, _)| *magnitude == 1).map(|(_, rest)| (None, rest))?,
        None => number(rest).map(|(wire, rest)| (Some(wire), rest))?,
    };
    let (_component, name) = number(rest)?;
    (!name.is_empty()).then_some((wire, name))
}

/// The number that `text` starts with, and what follows its comma.
#[inline(always)]
fn number(text: &[u8]) -> Option<(usize, &[u8])> {
    let (mut value, mut rest) = (0usize, text);
    while let [digit @ b'0'..=b'9', tail @ ..] = rest {
        (value, rest) = (value.checked_mul(10)?.checked_add(usize::from(digit - b'0'))?, tail);
    }
    let after = rest.trim_ascii_start().strip_prefix(b",")?;
    (rest.len() < text.len()).then_some((value, after.trim_ascii_start()))
}
