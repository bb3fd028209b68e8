//! The names of wires, from a `.sym` file.

use std::io::{BufRead, Read};
use std::ops::Range;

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
            line.clear();
            match reader.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line)? as u64 {
                0 => break,
                MAX_LINE_BYTES => return Err(invalid!("line {number} is too long for a .sym file")),
                _ => names.add(line.trim_ascii()).map_err(|error| invalid!("line {number} {error}"))?,
            }
        }
        Ok(names)
    }

    fn add(&mut self, line: &[u8]) -> Result<()> {
        if line.is_empty() {
            return Ok(());
        }
        let (wire, name) = parse(line).ok_or_else(|| invalid!("is not of the form label,wire,component,name"))?;
        let Some(wire) = wire else { return Ok(()) };
        if name.contains(&b'\r') {
            return Err(invalid!("has a carriage return inside it; lines must end in LF or CRLF"));
        }
        let wires = self.places.len();
        let beyond = || invalid!("names wire {wire}, and the circuit has {wires} wires; is it for another circuit?");
        let place = self.places.get_mut(wire).ok_or_else(beyond)?;
        if Range::is_empty(place) {
            place.start = self.text.len();
            self.text += &String::from_utf8_lossy(name);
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
    let mut fields = line.splitn(4, |&byte| byte == b',').map(<[u8]>::trim_ascii);
    let (label, wire, component, name) = (fields.next()?, fields.next()?, fields.next()?, fields.next()?);
    let is_number = |field: &[u8]| !field.is_empty() && field.iter().all(u8::is_ascii_digit);
    let wire = if wire == b"-1" { None } else { Some(str::from_utf8(wire).ok()?.parse().ok()?) };
    (is_number(label) && is_number(component) && !name.is_empty()).then_some((wire, name))
}
