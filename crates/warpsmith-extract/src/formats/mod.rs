//! The kinds of file that are recognised inside a stream, and parsed to their end.

mod tape;

pub(crate) use tape::Tape;
