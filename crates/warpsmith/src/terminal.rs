//! Standard output and error, and text from users' files written so that it stays text.

use std::io::{self, Write};

use serde::Serialize;
use warpsmith_types::Inert;

/// Standard output. A reader such as `head` may leave early: the rest is then dropped, and the command goes on to its
/// true exit status.
#[derive(Default)]
pub struct Output {
    closed: bool,
    uses_standard_error: bool,
}

impl Output {
    /// For messages while standard output carries a file. They go to standard error.
    pub fn beside_data() -> Self {
        Self { closed: false, uses_standard_error: true }
    }

    /// Whether the reader has left.
    pub fn is_closed(&self) -> bool {
        self.closed
    }

    fn send(&mut self, bytes: &[u8]) -> io::Result<()> {
        let mut out: Box<dyn Write> =
            if self.uses_standard_error { Box::new(io::stderr().lock()) } else { Box::new(io::stdout().lock()) };
        match out.write_all(bytes).and_then(|()| out.flush()) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => self.closed = true,
            Err(error) => return Err(io::Error::other(format!("cannot write to standard output: {error}"))),
            Ok(()) => {}
        }
        Ok(())
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if !self.closed {
            self.send(bytes)?;
        }
        Ok(bytes.len())
    }

    /// Nothing is held back.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// `text` on one line, with everything active spelt out.
pub fn inert(text: &str) -> String {
    Inert(text, |character: char| character.escape_default()).to_string()
}

/// One line on standard error. If that is closed there is nobody to tell.
pub fn complain(message: &str) {
    _ = writeln!(io::stderr(), "warpsmith: {}", inert(message));
}

/// One line of JSON. JSON itself escapes only the controls below the space.
pub fn json_line(value: &impl Serialize) -> io::Result<String> {
    Ok(format!("{}\n", Inert(&serde_json::to_string(value)?, |character| format!("\\u{:04x}", u32::from(character)))))
}

/// Such as `1 wire` or `2 wires`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    const HOSTILE: &str = "a\x1b[2J\n\u{9b}\u{202e}é";

    #[test]
    fn active_characters_are_spelt_out_and_others_kept() {
        assert_eq!(super::inert(HOSTILE), r"a\u{1b}[2J\n\u{9b}\u{202e}é");
    }

    #[test]
    fn json_is_inert_and_means_the_same() {
        let line = super::json_line(&HOSTILE).unwrap();
        assert_eq!(super::inert(line.trim_end()), line.trim_end());
        assert_eq!(serde_json::from_str::<String>(&line).unwrap(), HOSTILE);
    }
}
