//! Git's packs and loose objects (`gitformat-pack`). A pack's files are named for the first commit that has them.

use std::collections::{HashMap, HashSet, VecDeque};

use data_encoding::{HEXLOWER, HEXLOWER_PERMISSIVE};
use sha1::{Digest, Sha1};

use super::Unpacker;
use crate::bytes::tail;
use crate::codec::{self, Output, Stop, Trust};
use crate::format::Opened;
use crate::{Blob, Class, Format, Member, Options, Parsed, Signature, Standing, Tape, limits, metadata};

pub(crate) static PACK: Format = Format {
    extensions: &["pack"],
    signatures: &[Signature::new(0, b"PACK\0\0\0\x02").rare()],
    measure: |tape| entries(tape, &mut Output::discarding(tape.len())).map(|(_, parsed)| parsed),
    ..Format::lazy("git-pack", Class::Archive, open_pack)
};

/// What a loose object holds once its zlib stream is unpacked.
pub(crate) static OBJECT: Format = Format::lazy("git-object", Class::Compressed, open_object);

const KINDS: [&str; 5] = ["", "commit", "tree", "blob", "tag"];
const COMMIT: usize = 1;
const TREE: usize = 2;
const BLOB: usize = 3;

type Id = [u8; 20];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Base {
    At(usize),
    Named(Id),
}

struct Entry {
    at: usize,
    kind: usize,
    /// With a base, the bytes say how to make the object of that.
    base: Option<Base>,
    bytes: Blob,
}

fn open_object(file: &Blob, options: &Options) -> Opened {
    let head = file.head(32);
    let Some(end) = memchr::memchr(0, &head) else { return Ok(None) };
    let is_header = |kind: &&str| head[..end] == *format!("{kind} {}", file.len() - end - 1).as_bytes();
    let Some(kind) = KINDS[1..].iter().copied().find(is_header) else { return Ok(None) };
    let mut unpacker = Unpacker::new("git-object", file.len(), options);
    let standing = if kind == KINDS[BLOB] { Standing::Listed } else { Standing::Working };
    unpacker.add(Member::new(None, file.slice(end + 1..usize::MAX)).taken_as(standing));
    unpacker.finish(&[])
}

fn entries(tape: &mut Tape, output: &mut Output) -> Option<(Vec<Entry>, Parsed)> {
    (tape.has(0, b"PACK\0\0\0") && matches!(tape.byte(7)?, 2 | 3)).then_some(())?;
    let (mut entries, mut parsed) = (Vec::new(), Parsed::new(12, 24.0));
    for _ in 0..tape.be::<4>(8)? {
        let Some((entry, end)) =
            entry_at(tape, parsed.length, output).filter(|_| entries.len() < limits::members(tape.len()))
        else {
            parsed.flaw(format!("the pack is not read past its first {} objects", entries.len()));
            return Some((entries, parsed)).filter(|(entries, _)| !entries.is_empty());
        };
        entries.push(entry);
        let is_pattern = crate::evidence::period(tape.up_to(parsed.length, 32)).is_some();
        (parsed.length, parsed.evidence) = (end, parsed.evidence + if is_pattern { 0.0 } else { 40.0 });
    }
    parsed.length += size_of::<Id>();
    Some((entries, parsed))
}

fn entry_at(tape: &mut Tape, start: usize, output: &mut Output) -> Option<(Entry, usize)> {
    let number_end =
        |tape: &mut Tape, at: usize| Some(at + 1 + tape.up_to(at, 8).iter().position(|&byte| byte < 0x80)?);
    let (kind, mut at) = (usize::from(tape.byte(start)? >> 4 & 7), number_end(tape, start)?);
    let base = match kind {
        1..=4 => None,
        6 => {
            let digits = at..number_end(tape, at)?;
            let distance =
                tape.up_to(at, digits.len()).iter().fold(0, |own, byte| (own << 7 | usize::from(byte & 0x7F)) + 1);
            at = digits.end;
            Some(Base::At(start.checked_sub(distance - 1)?))
        }
        7 => {
            at += size_of::<Id>();
            Some(Base::Named(tape.array(at - size_of::<Id>())?))
        }
        _ => return None,
    };
    let zlib_header = tape.be::<2>(at)?;
    (zlib_header >> 8 & 0x8F == 8 && zlib_header.is_multiple_of(31)).then_some(())?;
    let decoded = codec::inflate(tape, at + 2..usize::MAX, Trust::Vouched, output, |_| {});
    let unpacked = output.finish(decoded.stop);
    unpacked.gap.is_none().then_some((Entry { at: start, kind, base, bytes: unpacked.bytes }, decoded.end + 4))
}

/// Two sizes, and then orders to copy a stretch of the base or to insert bytes.
fn apply(mut delta: &[u8], base: &[u8], output: &mut Output) -> Option<()> {
    for _ in 0..2 {
        delta = &delta[delta.iter().position(|&byte| byte < 0x80)? + 1..];
    }
    while let Some(&order) = delta.split_off_first() {
        let piece = if order < 0x80 {
            delta.split_off(..usize::from(order))?
        } else {
            let mut byte = |bit: usize| {
                if order >> bit & 1 == 1 { delta.split_off_first().map(|&own| usize::from(own)) } else { Some(0) }
            };
            let start = byte(0)? | byte(1)? << 8 | byte(2)? << 16 | byte(3)? << 24;
            let length = byte(4)? | byte(5)? << 8 | byte(6)? << 16;
            base.get(start..start + if length == 0 { 1 << 16 } else { length })?
        };
        output.push(0, piece).ok()?;
    }
    Some(())
}

/// Each object with its kind, and how many could not be made.
fn objects(entries: Vec<Entry>, output: &mut Output) -> (Vec<(Id, usize, Blob)>, usize) {
    let (count, mut ready, mut waiting) = (entries.len(), Vec::new(), HashMap::<Base, Vec<Entry>>::new());
    for entry in entries {
        entry.base.map_or(&mut ready, |base| waiting.entry(base).or_default()).push(entry);
    }
    let mut objects = Vec::new();
    while let Some(Entry { at, kind, bytes, .. }) = ready.pop() {
        let Ok(own) = bytes.read() else { continue };
        let id: Id =
            Sha1::new().chain_update(format!("{} {}\0", KINDS[kind], own.len())).chain_update(&own).finalize().into();
        for delta in [Base::At(at), Base::Named(id)].iter().filter_map(|base| waiting.remove(base)).flatten() {
            let is_made = !output.is_spent() && apply(&delta.bytes.head(usize::MAX), &own, output).is_some();
            let made = output.finish(Stop::End);
            ready.extend((is_made && made.gap.is_none()).then_some(Entry {
                kind,
                base: None,
                bytes: made.bytes,
                ..delta
            }));
        }
        objects.push((id, kind, bytes.clone()));
    }
    let missing = count - objects.len();
    (objects, missing)
}

/// Each entry of a tree has a mode, a name and an id.
fn children(mut tree: &[u8]) -> impl Iterator<Item = (String, Id)> {
    std::iter::from_fn(move || {
        let (start, end) = (memchr::memchr(b' ', tree)? + 1, memchr::memchr(0, tree)?);
        let child = (metadata::text(tree.get(start..end)?).into(), *tail(tree, end + 1).first_chunk()?);
        tree = &tree[end + 1 + size_of::<Id>()..];
        Some(child)
    })
}

fn open_pack(file: &Blob, options: &Options) -> Opened {
    const LONGEST_PATH: usize = 4096;
    let mut unpacker = Unpacker::new("git-pack", file.len(), options);
    let Some((entries, parsed)) = entries(&mut file.tape(), &mut unpacker.output) else { return Ok(None) };
    let (objects, missing) = objects(entries, &mut unpacker.output);
    if missing > 0 {
        unpacker
            .contents
            .lose(format!("{missing} objects are left out, since they are too large or their bases are missing"));
    }
    let by_id: HashMap<_, _> = objects.iter().map(|(id, kind, bytes)| (*id, (*kind, bytes))).collect();
    let notes = objects.iter().filter(|(_, kind, _)| !matches!(*kind, TREE | BLOB));
    let mut commits: Vec<_> =
        notes.map(|(id, kind, bytes)| (*id, *kind, metadata::text(&bytes.head(usize::MAX)).into_owned())).collect();
    let header = |text: &str, name: &str| text.lines().find_map(|line| line.strip_prefix(name).map(str::to_owned));
    commits.sort_by_cached_key(|(.., text)| {
        header(text, "committer ").and_then(|own| own.rsplit(' ').nth(1)?.parse::<i64>().ok())
    });
    let roots = commits.iter().filter(|(_, kind, _)| *kind == COMMIT).filter_map(|(id, _, text)| {
        let tree = HEXLOWER_PERMISSIVE.decode(header(text, "tree ")?.as_bytes()).ok()?.try_into().ok()?;
        Some((HEXLOWER.encode(&id[..4]), tree))
    });
    // Trees come before files, so that a file which no commit has still gets its name.
    let of_kind = |wanted| objects.iter().filter(move |(_, kind, _)| *kind == wanted);
    let loose =
        of_kind(TREE).chain(of_kind(BLOB)).map(|(id, ..)| (format!("[no commit]/{}", HEXLOWER.encode(&id[..4])), *id));
    let mut seen = HashSet::new();
    for root in roots.chain(loose) {
        let mut waiting = VecDeque::from([root]);
        while let Some((path, id)) = waiting.pop_front() {
            match by_id.get(&id).filter(|_| path.len() <= LONGEST_PATH && seen.insert(id)) {
                Some((TREE, tree)) => {
                    waiting.extend(children(&tree.head(usize::MAX)).map(|(name, id)| (format!("{path}/{name}"), id)))
                }
                Some(&(BLOB, bytes)) => _ = unpacker.add(Member::new(Some(path), bytes.clone())),
                _ => {}
            }
        }
    }
    let log: String =
        commits.iter().map(|(id, kind, text)| format!("{} {}\n{text}\n", KINDS[*kind], HEXLOWER.encode(id))).collect();
    unpacker.add(Member::new(Some("[log]".into()), log.into_bytes()).taken_as(Standing::Working));
    let Some(damage) = parsed.damage else { return unpacker.finish_at(file, parsed.length) };
    unpacker.contents.lose(damage);
    unpacker.add_remains("[not decoded]", file.slice(parsed.length..usize::MAX));
    unpacker.finish(&[])
}
