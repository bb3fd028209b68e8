//! ar, the archive of static libraries and Debian packages.

use super::Unpacker;
use crate::format::Opened;
use crate::{Body, Class, Format, Options};

pub(crate) static AR: Format = Format { extensions: &["a"], ..Format::new("ar", Class::Archive, open) };

fn open(file: &[u8], options: &Options) -> Opened {
    if !file.starts_with(b"!<arch>\n") {
        return Ok(None);
    }
    let mut unpacker = Unpacker::for_library("ar", file.len(), options);
    let mut archive = ar::Archive::new(file);
    // The library sets aside as much as a table of names claims, so a claim is checked first.
    let mut is_sound = sizes_fit(file);
    while is_sound && let Some(entry) = archive.next_entry() {
        match entry {
            Ok(entry) => {
                let name = String::from_utf8_lossy(entry.header().identifier()).into_owned();
                if !unpacker.read(Some(name), entry) {
                    break;
                }
            }
            Err(_) => is_sound = false,
        }
    }
    if !is_sound {
        unpacker.contents.body = Body::Opaque(file.len());
        unpacker.contents.lose("the archive is damaged or of a rare kind, so it is searched as plain bytes too");
    }
    unpacker.finish(&[])
}

/// Whether the members' sizes lead from one header to the next, up to the file's end.
fn sizes_fit(file: &[u8]) -> bool {
    const HEADER: usize = 60;
    let size_at = |at: usize| str::from_utf8(file.get(at + 48..at + 58)?).ok()?.trim().parse::<usize>().ok();
    let mut at = 8;
    while let Some(size) = size_at(at) {
        at += HEADER + size.next_multiple_of(2);
    }
    at <= file.len() + 1
}
