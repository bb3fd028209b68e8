//! Embedded objects (MS-OLEDS), and the files that Windows's packager wraps in them.

use crate::archive::Unpacker;
use crate::bytes::{clip, le, tail};
use crate::{Member, Unseen, metadata};

pub(in crate::document) fn add(name: &str, bytes: &[u8], unpacker: &mut Unpacker) {
    if !bytes.is_empty() {
        unpacker.contents.unseen.insert(name.into(), Unseen::object());
        unpacker.read(Some(name.into()), bytes);
    }
}

/// Adds an object as the program that made it keeps it.
pub(in crate::document) fn add_native(native: &[u8], unpacker: &mut Unpacker) {
    let name = format!("object {}", unpacker.contents.members.len() + 1);
    match packaged(native) {
        Some((label, file)) => add(if label.is_empty() { &name } else { &label }, file, unpacker),
        None if super::Streams::of(native)
            .is_ok_and(|(own, _)| super::MAIN_STREAMS.iter().any(|main| !own.get(main).is_empty())) =>
        {
            add(&name, native, unpacker);
        }
        // A formula or a drawing is shown as it is, and another wrapper is looked into in its turn.
        None => _ = unpacker.add(Member::new(Some(name), native)),
    }
}

/// The label and the bytes of a packaged file.
fn packaged(native: &[u8]) -> Option<(String, &[u8])> {
    let mut strings = native.strip_prefix(b"\x02\0")?.splitn(3, |&byte| byte == 0);
    let (label, _source, rest) = (strings.next()?, strings.next()?, strings.next()?);
    // A kind, and the path of a temporary copy behind its length.
    let file = 8 + le(rest, 4, 4);
    Some((metadata::text(label).into(), clip(rest, file + 4, le(rest, file, 4))))
}

/// What follows the header of an object in the first version of OLE, which is how RTF keeps them.
pub(in crate::document) fn native_of(object: &[u8]) -> Option<&[u8]> {
    const EMBEDDED: usize = 2;
    // Its class, its topic and its item.
    let size = (0..3).fold(8, |at, _| at + 4 + le(object, at, 4));
    (le(object, 4, 4) == EMBEDDED && !tail(object, size + 4).is_empty())
        .then(|| clip(object, size + 4, le(object, size, 4)))
}
