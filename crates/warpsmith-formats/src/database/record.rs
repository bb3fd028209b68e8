//! The records of SQLite: a header with the type of each value, and then the values.

use crate::bytes::tail;

/// The number at the start of `bytes`, and its length.
pub(super) fn varint(bytes: &[u8]) -> Option<(usize, usize)> {
    let length = (0..9).find(|&at| at == 8 || bytes.get(at).is_none_or(|&byte| byte < 0x80))? + 1;
    Some((bytes.get(..length)?.iter().fold(0, |own, byte| (own << 7 | usize::from(byte & 0x7F)).min(1 << 55)), length))
}

pub(super) enum Value<'a> {
    Null,
    Integer(i64),
    Real(f64),
    Blob(&'a [u8]),
    Text(&'a [u8]),
}

/// As far as the record's bytes go.
pub(super) fn values(record: &[u8]) -> Vec<Value<'_>> {
    let (header, mut at) = varint(record).unwrap_or_default();
    let (mut rest, mut values) = (tail(record, header), Vec::new());
    while at < header
        && let Some((kind, length)) = varint(tail(record, at))
    {
        let size = match kind {
            1..=4 => kind,
            5 => 6,
            6 | 7 => 8,
            12.. => (kind - 12) / 2,
            _ => 0,
        };
        let own;
        ((own, rest), at) = (rest.split_at(size.min(rest.len())), at + length);
        let integer = || {
            own.iter().fold(own.first().map_or(0, |&first| i64::from(first as i8) >> 7), |sum, &byte| {
                sum << 8 | i64::from(byte)
            })
        };
        values.push(match kind {
            1..=6 => Value::Integer(integer()),
            7 => Value::Real(f64::from_bits(integer() as u64)),
            8 | 9 => Value::Integer(kind as i64 - 8),
            12.. if kind % 2 == 0 => Value::Blob(own),
            12.. => Value::Text(own),
            _ => Value::Null,
        });
    }
    values
}
