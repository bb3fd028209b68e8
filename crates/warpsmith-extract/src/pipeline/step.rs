//! Steps: the moves that lead from a file to an artifact, written so that they can be made again.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, percent_encode, utf8_percent_encode};

use super::arrange;
use crate::{Error, detectors};

/// What would end a step, or the quotes that a shell needs around it.
const ESCAPED: &AsciiSet = &CONTROLS.add(b'%').add(b'|').add(b';').add(b'>').add(b'\'');

/// A name, such as `base64`, or a name and an argument, such as `member:a.png`.
pub(crate) struct Step<'a> {
    pub name: &'a str,
    /// As it is written, with `%` escapes.
    pub(super) written: Cow<'a, str>,
}

impl<'a> Step<'a> {
    /// The steps that join what several chains of steps give: end to end, as lines, or as the members of a tar archive.
    pub const JOIN: &'static str = "join";
    pub const LINES: &'static str = "lines";
    pub const TAR: &'static str = "tar";

    /// The chains are set apart by `;`, and their steps by `>`.
    pub fn joining(name: &'a str, chains: &[&[String]]) -> Self {
        Self { name, written: chains.iter().map(|steps| steps.join(">")).collect::<Vec<_>>().join(";").into() }
    }

    pub fn new(name: &'a str) -> Self {
        Self { name, written: "".into() }
    }

    pub fn with(name: &'a str, argument: impl fmt::Display) -> Self {
        let escaped = utf8_percent_encode(&argument.to_string(), ESCAPED).to_string();
        // Spaces around a step mean nothing.
        Self { name, written: if escaped.ends_with(' ') { escaped.replace(' ', "%20") } else { escaped }.into() }
    }

    /// `NAME:PASSWORD`, or `NAME:SETTING:PASSWORD` if there is a setting.
    pub fn keyed(name: &'a str, setting: &str, password: &[u8]) -> Self {
        let (password, colon) =
            (percent_encode(password, ESCAPED).to_string().replace(' ', "%20"), !setting.is_empty());
        Self { name, written: format!("{setting}{}{password}", if colon { ":" } else { "" }).into() }
    }

    pub fn password(&self) -> Vec<u8> {
        percent_decode_str(&self.written).collect()
    }

    pub fn setting_and_password(&self) -> (&str, Vec<u8>) {
        let (setting, password) = self.written.split_once(':').unwrap_or((&self.written, ""));
        (setting, percent_decode_str(password).collect())
    }

    pub fn bytes(range: Range<usize>) -> Self {
        Self::with("bytes", format_args!("{}:{}", range.start, range.len()))
    }

    pub fn parse(text: &'a str) -> Self {
        let (name, written) = text.trim().split_once(':').unwrap_or((text.trim(), ""));
        Self { name, written: written.into() }
    }

    pub fn argument(&self) -> Cow<'_, str> {
        percent_decode_str(&self.written).decode_utf8_lossy()
    }

    /// The error for this step.
    pub fn refuse(&self, problem: impl Into<String>) -> Error {
        Error::Step { step: self.to_string(), problem: problem.into() }
    }

    pub(super) fn apply(&self, bytes: &[u8]) -> Result<Vec<u8>, Error> {
        if self.name == "bytes" {
            let argument = self.argument();
            let (start, length) =
                argument.split_once(':').map_or((&*argument, None), |(start, length)| (start, Some(length)));
            let cut = || match length {
                Some(length) => bytes.get(start.parse().ok()?..)?.get(..length.parse().ok()?),
                None => bytes.get(start.parse().ok()?..),
            };
            let problem =
                || self.refuse(format!("is not bytes:START:LENGTH within the {} bytes that there are", bytes.len()));
            return cut().map(<[u8]>::to_vec).ok_or_else(problem);
        }
        let mut replays = detectors::detectors().map(|detector| detector.replay).chain([arrange::replay as _]);
        replays.find_map(|replay| replay(self, bytes)).unwrap_or_else(|| Err(self.refuse("is not known")))
    }
}

impl fmt::Display for Step<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.written.is_empty() { f.write_str(self.name) } else { write!(f, "{}:{}", self.name, self.written) }
    }
}

/// Makes the `steps` of a finding, a hint or a piece of metadata again, with no search. They are joined by `|`, as in
/// `member:a.png | layout:b1,rgb,lsb,xy:0:40 | base64`.
///
/// # Errors
/// If a step is not known, or does not fit what the steps before it gave.
pub fn replay(file: &[u8], steps: &str) -> Result<Vec<u8>, Error> {
    Error::check_size(file)?;
    apply_all(file, steps.split('|'))
}

pub(super) fn apply_all<'s>(file: &[u8], steps: impl Iterator<Item = &'s str>) -> Result<Vec<u8>, Error> {
    let mut bytes = Cow::Borrowed(file);
    for step in steps.map(Step::parse).filter(|step| !step.name.is_empty()) {
        bytes = step.apply(&bytes)?.into();
    }
    Ok(bytes.into_owned())
}

#[cfg(test)]
mod tests {
    use super::Step;

    #[test]
    fn any_argument_comes_back_and_stays_one_quiet_word() {
        for argument in ["a b.png", "x|y;z>%41'", " edges ", "\x1b[2J\u{202e}é"] {
            let written = Step::with("member", argument).to_string();
            assert_eq!(Step::parse(&format!(" {written} ")).argument(), argument);
            assert!(written.bytes().all(|byte| matches!(byte, b' '..=b'~') && !b"|;>'".contains(&byte)), "{written}");
        }
    }
}
