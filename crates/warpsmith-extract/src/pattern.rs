//! What the user says that a flag looks like.

use warpsmith_text::flag;

/// A regular expression that says what a flag looks like. It matches bytes: `\w` is ASCII unless `(?u)` is given.
#[derive(Clone, Debug)]
pub struct Pattern(pub(crate) flag::Pattern, pub(crate) String);

/// Why a regular expression cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct PatternError(String);

impl Pattern {
    /// Compiles `regex`.
    ///
    /// # Errors
    /// If it is not valid, matches the empty string, or is too large.
    pub fn new(regex: &str) -> Result<Self, PatternError> {
        flag::Pattern::new(regex).map(|own| Self(own, regex.into())).map_err(|error| PatternError(error.0))
    }

    /// Whether every match starts with three or more fixed bytes, which the sweep can look for at every offset.
    /// Otherwise the pattern is tried only on what is found as text, and on metadata.
    pub fn is_swept(&self) -> bool {
        self.0.is_swept()
    }
}
