//! A document that was saved or sent as text has a CR before each LF, in its streams too.

use memchr::{memchr_iter, memmem};

use crate::Contents;
use crate::bytes::with_bare_line_feeds;

/// The document as it was before, if its table of objects shows that its line ends were converted.
pub(super) fn restored(document: &[u8], contents: &mut Contents) -> Option<Vec<u8>> {
    /// A comment at the start has a few such bytes even in a document that is all text.
    const LEAST_BINARY_BYTES: usize = 256;
    let is_all_crlf = memchr_iter(b'\n', document).all(|at| document[..at].ends_with(b"\r"));
    if !is_all_crlf || memchr::memchr(b'\n', document).is_none() || is_table_in_place(document)? {
        return None;
    }
    let restored = with_bare_line_feeds(document);
    if is_table_in_place(&restored)? {
        contents.warn("the table of objects shows that LF was converted to CR LF; the conversion is undone");
    } else if document.iter().filter(|byte| !byte.is_ascii()).nth(LEAST_BINARY_BYTES).is_some() {
        contents.lose("LF was converted to CR LF, and a stream that had a CR LF of its own cannot be restored");
    } else {
        return None;
    }
    Some(restored)
}

/// Whether the last `startxref` gives the place of a table, or of an object that may be one.
fn is_table_in_place(document: &[u8]) -> Option<bool> {
    const KEYWORD: &[u8] = b"startxref";
    fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
        text[..text.len().min(32)].split(u8::is_ascii_whitespace).filter(|word| !word.is_empty())
    }
    let stated = words(&document[memmem::rfind(document, KEYWORD)? + KEYWORD.len()..]).next()?;
    let place = str::from_utf8(stated).ok()?.parse().ok()?;
    let table = document.get(place..).unwrap_or_default().trim_ascii_start();
    Some(
        table.starts_with(b"xref")
            || table.first().is_some_and(u8::is_ascii_digit)
                && words(table).nth(2).is_some_and(|word| word.starts_with(b"obj")),
    )
}
