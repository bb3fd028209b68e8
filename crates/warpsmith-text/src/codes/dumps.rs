//! Bytes written line by line, with a length, an address or a checksum on each line.

use std::ops::Range;

use data_encoding::HEXUPPER_PERMISSIVE;

/// The most that the repeated lines of a dump may stand for.
const MOST_REPEATED: usize = 16 << 20;

/// Each line without its end, and where it lies.
fn lines(text: &[u8]) -> impl Iterator<Item = (Range<usize>, &[u8])> {
    let mut next = 0;
    memchr::memchr_iter(b'\n', text).chain([text.len()]).map(move |end| {
        let start = std::mem::replace(&mut next, end + 1);
        (start..end, text[start..end].strip_suffix(b"\r").unwrap_or(&text[start..end]))
    })
}

/// The rows of lines that pass the test.
fn rows_of(text: &[u8], test: impl Fn(&[u8]) -> bool) -> Vec<Range<usize>> {
    super::joined(lines(text).filter(|(_, line)| test(line)).map(|(range, _)| range), 1)
}

/// A line of uuencode or xxencode starts with its count of bytes, and has four digits of six bits for three of them.
fn counted_line(line: &[u8], digit: fn(u8) -> Option<u8>) -> Option<Vec<u8>> {
    let (count, digits) = line.split_first().and_then(|(&first, rest)| Some((usize::from(digit(first)?), rest)))?;
    ((4 * count).div_ceil(3)..=4 * count.div_ceil(3) + 1).contains(&digits.len()).then_some(())?;
    let group = |group: &[u8]| {
        let value = (0..4).try_fold(0u32, |value, at| {
            Some(value << 6 | u32::from(group.get(at).map_or(Some(0), |&own| digit(own))?))
        })?;
        Some(value.to_be_bytes().into_iter().skip(1))
    };
    Some(digits.chunks(4).map(group).collect::<Option<Vec<_>>>()?.into_iter().flatten().take(count).collect())
}

fn uu_digit(symbol: u8) -> Option<u8> {
    matches!(symbol, b' '..=b'`').then(|| (symbol - b' ') & 63)
}

fn xx_digit(symbol: u8) -> Option<u8> {
    memchr::memchr(symbol, b"+-0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz").map(|digit| digit as u8)
}

pub(super) fn uuencode(text: &[u8]) -> Vec<u8> {
    lines(text).filter_map(|(_, line)| counted_line(line, uu_digit)).flatten().collect()
}

pub(super) fn xxencode(text: &[u8]) -> Vec<u8> {
    lines(text).filter_map(|(_, line)| counted_line(line, xx_digit)).flatten().collect()
}

/// One line may fit by chance, so it needs a header, a second line, or to be all of the text.
fn counted_stretches(text: &[u8], digit: fn(u8) -> Option<u8>) -> Vec<Range<usize>> {
    let mut rows = rows_of(text, |line| line.len() > 4 && counted_line(line, digit).is_some());
    rows.retain(|row| {
        let header = lines(&text[row.start.saturating_sub(300)..row.start.saturating_sub(1)]).last();
        let is_full = digit(text[row.start]) == Some(45) && row.len() > 64;
        is_full || header.is_some_and(|(_, line)| line.starts_with(b"begin ")) || row.len() + 4 >= text.len().max(20)
    });
    rows
}

pub(super) fn uuencode_stretches(text: &[u8]) -> Vec<Range<usize>> {
    counted_stretches(text, uu_digit)
}

pub(super) fn xxencode_stretches(text: &[u8]) -> Vec<Range<usize>> {
    counted_stretches(text, xx_digit)
}

/// The bytes of a record in hex, if they add up to `sum`.
fn record(digits: &[u8], sum: u8) -> Option<Vec<u8>> {
    let bytes = HEXUPPER_PERMISSIVE.decode(digits.trim_ascii_end()).ok()?;
    (bytes.len() >= 4 && bytes.iter().fold(0u8, |sum, byte| sum.wrapping_add(*byte)) == sum).then_some(bytes)
}

fn intel_record(line: &[u8]) -> Option<Vec<u8>> {
    record(line.strip_prefix(b":")?, 0).filter(|bytes| usize::from(bytes[0]) + 5 == bytes.len())
}

fn s_record(line: &[u8]) -> Option<Vec<u8>> {
    record(line.strip_prefix(b"S")?.get(1..)?, 0xFF).filter(|bytes| usize::from(bytes[0]) + 1 == bytes.len())
}

fn address(bytes: &[u8]) -> u64 {
    bytes.iter().take(4).fold(0, |address, &byte| address << 8 | u64::from(byte))
}

/// The data in the order of its addresses. What lies between is left out.
fn in_order(mut pieces: Vec<(u64, Vec<u8>)>) -> Vec<u8> {
    pieces.sort_by_key(|(address, _)| *address);
    pieces.into_iter().flat_map(|(_, data)| data).collect()
}

pub(super) fn intel_hex(text: &[u8]) -> Vec<u8> {
    let (mut base, mut pieces) = (0, Vec::new());
    for record in lines(text).filter_map(|(_, line)| intel_record(line)) {
        let data = &record[4..record.len() - 1];
        match record[3] {
            0 => pieces.push((base + address(&record[1..3]), data.to_vec())),
            2 => base = address(data) << 4,
            4 => base = address(data) << 16,
            _ => {}
        }
    }
    in_order(pieces)
}

pub(super) fn s_records(text: &[u8]) -> Vec<u8> {
    let piece = |(_, line): (_, &[u8])| {
        let (record, kind) = (s_record(line)?, Some(line[1]).filter(|kind| matches!(kind, b'1'..=b'3'))?);
        let (place, data) = record[1..record.len() - 1].split_at_checked(usize::from(kind - b'0') + 1)?;
        Some((address(place), data.to_vec()))
    };
    in_order(lines(text).filter_map(piece).collect())
}

pub(super) fn intel_hex_stretches(text: &[u8]) -> Vec<Range<usize>> {
    rows_of(text, |line| intel_record(line).is_some())
}

pub(super) fn s_record_stretches(text: &[u8]) -> Vec<Range<usize>> {
    rows_of(text, |line| s_record(line).is_some())
}

/// A line of `xxd`, `hexdump`, `od` or Wireshark: its offset as it is written, and its bytes.
fn dump_line(line: &[u8]) -> Option<(&str, Vec<u8>)> {
    let line = str::from_utf8(&line[..line.iter().position(|byte| !byte.is_ascii()).unwrap_or(line.len())]).ok()?;
    let line = line.trim_start().trim_start_matches("0x");
    let digits = line.bytes().take_while(u8::is_ascii_hexdigit).count();
    let (offset, rest) = (4..=16).contains(&digits).then(|| line.split_at(digits))?;
    let has_colon = rest.starts_with(':');
    let rest = Some(rest.trim_start_matches(':'))
        .filter(|rest| rest.is_empty() || rest.starts_with([' ', '\t']))?
        .trim_start();
    let width = rest.bytes().take_while(u8::is_ascii_hexdigit).count();
    let (mut bytes, mut blanks) = (Vec::new(), 0);
    for group in rest.split(' ') {
        blanks = if group.is_empty() { blanks + 1 } else { blanks };
        // Two blanks stand before the column of text, and in some dumps after the eighth byte too.
        let is_past = blanks > usize::from(bytes.len() == 8 && width == 2);
        match (group.len(), width) {
            (0, _) => continue,
            (length, _) if is_past || length > width => break,
            (3, 3) => bytes.push(u8::from_str_radix(group, 8).ok()?),
            (6, 6) if !has_colon => bytes.extend(u16::from_str_radix(group, 8).ok()?.to_le_bytes()),
            // `hexdump` with no flags shows words, with the high byte first.
            (4, 4) if !has_colon && offset.len() == 7 => {
                bytes.extend(u16::from_str_radix(group, 16).ok()?.to_le_bytes())
            }
            _ => match HEXUPPER_PERMISSIVE.decode(group.as_bytes()) {
                Ok(group) => bytes.extend(group),
                Err(_) => break,
            },
        }
        blanks = 0;
    }
    (!bytes.is_empty() || rest.is_empty()).then_some((offset, bytes))
}

/// The base in which the offsets of these first two lines follow from their lengths.
fn offset_radix(rows: &[(&str, Vec<u8>)]) -> Option<u32> {
    let [(first, bytes), (second, _), ..] = rows else { return None };
    let step =
        |radix| usize::from_str_radix(second, radix).ok()?.checked_sub(usize::from_str_radix(first, radix).ok()?);
    let is_step = |&radix: &u32| step(radix).is_some_and(|step| step > 0 && bytes.len().abs_diff(step) <= 1);
    [16, 8, 10].into_iter().find(is_step)
}

pub(super) fn hexdump(text: &[u8]) -> Vec<u8> {
    let rows: Vec<_> = lines(text).filter_map(|(_, line)| dump_line(line)).collect();
    let radix = rows.windows(2).find_map(offset_radix).unwrap_or(16);
    let (mut bytes, mut room) = (Vec::new(), if text.contains(&b'*') { MOST_REPEATED } else { 0 });
    for (index, (offset, own)) in rows.iter().enumerate() {
        let number = |offset: &str| usize::from_str_radix(offset, radix).ok();
        let length = rows.get(index + 1).and_then(|next| number(next.0)?.checked_sub(number(offset)?));
        // An asterisk stands for lines like the one before it.
        let length = length.filter(|&length| length > 0 && length <= own.len() + room).unwrap_or(own.len());
        room -= length.saturating_sub(own.len());
        bytes.extend(own.iter().cycle().take(length));
    }
    bytes
}

pub(super) fn hexdump_stretches(text: &[u8]) -> Vec<Range<usize>> {
    let mut stretches = rows_of(text, |line| line == b"*" || line.len() >= 4 && dump_line(line).is_some());
    stretches.retain(|stretch| {
        let rows: Vec<_> = lines(&text[stretch.clone()]).filter_map(|(_, line)| dump_line(line)).take(4).collect();
        let is_only_line = matches!(&rows[..], [(offset, bytes)] if *offset == "00000000" && bytes.len() >= 8);
        is_only_line || rows.windows(2).any(|pair| pair[0].1.len() >= 8 && offset_radix(pair).is_some())
    });
    stretches
}
