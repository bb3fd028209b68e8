//! The title, the author and the like of an old Office document (MS-OLEPS).

use super::{Streams, decoded};
use crate::bytes::{clip, le, tail};
use crate::{Contents, metadata};

const NAMES: [(usize, &str); 8] = [
    (2, "Title"),
    (3, "Subject"),
    (4, "Author"),
    (5, "Keywords"),
    (6, "Comments"),
    (7, "Template"),
    (8, "LastModifiedBy"),
    (18, "Application"),
];

pub(super) fn read(streams: &Streams, contents: &mut Contents) {
    const NARROW_STRING: usize = 30;
    const WIDE_STRING: usize = 31;
    let stream = streams.get("\u{5}SummaryInformation");
    let set = tail(stream, le(stream, 44, 4));
    for entry in clip(set, 8, 8 * le(set, 4, 4).min(64)).chunks_exact(8) {
        let Some((_, name)) = NAMES.iter().find(|(number, _)| *number == le(entry, 0, 4)) else { continue };
        let value = tail(set, le(entry, 4, 4));
        let text = match le(value, 0, 2) {
            NARROW_STRING => metadata::text(clip(value, 8, le(value, 4, 4))).into_owned(),
            WIDE_STRING => decoded(clip(value, 8, 2 * le(value, 4, 4)), true),
            _ => continue,
        };
        contents.add_field(None, *name, &text, metadata::is_written(name));
    }
}
