//! Hex and block headers, as people type and save them.

#[cfg(test)]
mod tests;

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use data_encoding::HEXLOWER_PERMISSIVE;
use warpsmith_equihash::Header;

use crate::files;

/// Room for the largest block, of 2 MB, as spaced hex in UTF-16.
const MAX_FILE_BYTES: u64 = 16 << 20;

/// A longer argument is taken to be meant as hex, and is not repeated in a message.
const LONGEST_LIKELY_PATH: usize = 200;

const BLOCK_HASH_BYTES: usize = 32;

/// Either case, with any white space, and perhaps in quotes or after `0x`.
pub fn hex(text: &str) -> Result<Vec<u8>> {
    let bare = text.trim_start_matches('\u{feff}').trim();
    let bare =
        ['"', '\''].iter().find_map(|&quote| bare.strip_prefix(quote)?.strip_suffix(quote)).unwrap_or(bare).trim();
    let bare = bare.strip_prefix("0x").or(bare.strip_prefix("0X")).unwrap_or(bare);
    let digits: String = bare.split_whitespace().collect();
    if let Some((before, stray)) = digits.char_indices().find(|(_, character)| !character.is_ascii_hexdigit()) {
        bail!("`{stray}`, after {before} digits, is not a hex digit");
    }
    ensure!(digits.len().is_multiple_of(2), "an odd number of hex digits ({}); each byte takes two", digits.len());
    Ok(HEXLOWER_PERMISSIVE.decode(digits.as_bytes())?)
}

/// The header in the file that `argument` names or, if there is none, in the argument itself.
pub fn header(argument: &Path) -> Result<Header> {
    let text = argument.to_string_lossy();
    if text == files::STANDARD_STREAM || argument.exists() {
        let file = files::read(argument, MAX_FILE_BYTES);
        return file.and_then(|file| header_in_file(&file)).with_context(|| text.into_owned());
    }
    header_in_text(&text).with_context(|| match text.len() {
        1..=LONGEST_LIKELY_PATH => format!("--header: there is no file `{text}`, and as hex"),
        _ => "--header".into(),
    })
}

fn header_in_file(file: &[u8]) -> Result<Header> {
    let (text, ..) = encoding_rs::UTF_8.decode(file);
    // The bytes of a header's version are control characters already.
    if text.contains(|character: char| character.is_control() && !character.is_whitespace()) {
        return Header::parse(file).context("read as binary, since it is not text in UTF-8 or in UTF-16 with a BOM");
    }
    header_in_text(&text)
}

fn header_in_text(text: &str) -> Result<Header> {
    ensure!(
        !text.trim_start().starts_with(['{', '[']),
        "this is JSON; give only the hex that `getblockheader HASH false` or `getblock HASH 0` returns"
    );
    let bytes = hex(text)?;
    ensure!(!bytes.is_empty(), "it is empty");
    ensure!(
        bytes.len() != BLOCK_HASH_BYTES,
        "32 bytes are the length of a block's hash; `getblockheader HASH false` returns its header"
    );
    Ok(Header::parse(&bytes)?)
}
