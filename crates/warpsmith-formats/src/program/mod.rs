//! Programs and fonts, in which strings and embedded files are ordinary.

pub(crate) mod elf;
pub(crate) mod pe;
pub(crate) mod woff;

use crate::{Contents, Format, Role, Tape};

fn open(format: &Format, file: &[u8]) -> Option<Contents> {
    let parsed = format.measure(&mut Tape::of(file))?;
    // An installer is mostly what it appends.
    let end = parsed.end_among(file.len()).unwrap_or(parsed.length);
    let mut contents = Contents::opaque(format.name, end);
    // Linkers, signers and installers all append data of their own.
    contents.add_trailer_as(Role::Vendor, &format!("after the end of the {} file", format.name), &file[end..]);
    Some(contents)
}
