//! SQLite's database and its write-ahead log, after sqlite.org/fileformat.html.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt::Write;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

use super::record::{Value, values, varint};
use crate::archive::Unpacker;
use crate::bytes::{be, clip, gaps, tail};
use crate::codec::Stop;
use crate::format::Opened;
use crate::{Blob, Class, Format, Items, Member, Options, Parsed, Signature, Standing, Tape, is_blank};

pub(crate) static SQLITE: Format = Format {
    signatures: &[Signature::new(0, b"SQLite f").rare()],
    measure,
    ..Format::lazy("sqlite", Class::Archive, open)
};

pub(crate) static WAL: Format = Format { extensions: &["wal"], ..Format::lazy("sqlite-wal", Class::Archive, open_log) };

const HEADER: usize = 100;
const INDEX_BRANCH: u8 = 2;
const TABLE_BRANCH: u8 = 5;
const INDEX_LEAF: u8 = 10;
const TABLE_LEAF: u8 = 13;

fn page_size(size: usize) -> Option<usize> {
    Some(if size == 1 { 1 << 16 } else { size }).filter(|size| size.is_power_of_two() && (512..=1 << 16).contains(size))
}

fn measure(tape: &mut Tape) -> Option<Parsed> {
    tape.has(0, b"SQLite format 3\0").then_some(())?;
    let (page, pages) = (page_size(tape.be::<2>(16)?)?, tape.be::<4>(28)?);
    // Old versions leave the count of pages stale, and then the two counters of changes differ.
    let is_counted = pages > 0 && tape.be::<4>(24) == tape.be::<4>(92);
    Some(Parsed::new(if is_counted { pages * page } else { tape.len().max(page) / page * page }, 128.0))
}

/// Reads pages, and keeps what they have that is no row.
struct Reader<'a> {
    file: &'a Blob,
    page: usize,
    /// The bytes of a page but for those that an extension reserves.
    usable: usize,
    encoding: &'static Encoding,
    /// Where a log has each version of each page.
    versions: Option<HashMap<usize, Vec<usize>>>,
    /// Where the last page of each of its transactions lies.
    commits: Vec<usize>,
    /// The positions of the pages that have been read.
    seen: HashSet<usize>,
    /// Where rows lie, and indexes of them.
    used: Vec<std::ops::Range<usize>>,
    /// The short values of each column of the present table.
    columns: BTreeMap<usize, (Vec<i64>, Vec<Vec<u8>>)>,
    unpacker: Unpacker,
}

impl<'a> Reader<'a> {
    fn new(format: &'static str, file: &'a Blob, page: usize, options: &Options) -> Self {
        let unpacker = Unpacker::for_library(format, file.len(), options);
        let (commits, seen, used, columns) = Default::default();
        Self { file, page, usable: page, encoding: UTF_8, versions: None, commits, seen, used, columns, unpacker }
    }

    /// Of a log, the version that was current when the change to the page at `from` was committed.
    fn position(&self, number: usize, from: usize) -> Option<usize> {
        let until = self.commits.get(self.commits.partition_point(|&at| at < from)).map_or(usize::MAX, |&at| at);
        match &self.versions {
            Some(versions) => {
                versions.get(&number).and_then(|own| own[..own.partition_point(|&at| at <= until)].last()).copied()
            }
            None => Some(number.checked_sub(1)? * self.page).filter(|&at| at < self.file.len()),
        }
    }

    fn read(&self, at: usize) -> Vec<u8> {
        self.file.slice(at..at + self.usable).head(self.usable)
    }

    /// Gives the key and the record of each row on the page at `at`, and the pages below it.
    fn cells(&mut self, at: usize, is_first: bool) -> (Vec<(usize, Vec<u8>)>, Vec<usize>) {
        let (page, start) = (self.read(at), if is_first { HEADER } else { 0 });
        let Some(&kind @ (INDEX_BRANCH | TABLE_BRANCH | INDEX_LEAF | TABLE_LEAF)) = page.get(start) else {
            return Default::default();
        };
        let is_branch = kind < INDEX_LEAF;
        let pointers = clip(&page, start + if is_branch { 12 } else { 8 }, 2 * be(&page, start + 3, 2));
        let (mut rows, mut children, mut room) = (Vec::new(), Vec::new(), self.usable);
        for cell in pointers.chunks_exact(2).map(|pointer| be(pointer, 0, 2)) {
            children.extend(is_branch.then(|| be(&page, cell, 4)));
            let mut next = cell + if is_branch { 4 } else { 0 };
            let mut number = || varint(tail(&page, next)).map(|(own, length)| (own, next += length).0);
            let Some(size) = number().filter(|_| kind != TABLE_BRANCH) else { continue };
            let key = if kind == TABLE_LEAF { number().unwrap_or(0) } else { 0 };
            let local = self.local_size(size, kind == TABLE_LEAF);
            // Cells that overlap could make a page give its bytes thousands of times.
            let Some(left) = room.checked_sub(local) else { break };
            room = left;
            let mut record = clip(&page, next, local).to_vec();
            self.used.push(at + cell..at + next + record.len());
            self.add_overflow(&mut record, size, be(&page, next + local, 4), at);
            rows.push((key, record));
        }
        children.extend(is_branch.then(|| be(&page, start + 8, 4)));
        (rows, children)
    }

    /// How much of a record lies in its cell.
    fn local_size(&self, size: usize, is_of_table: bool) -> usize {
        let share = |parts: usize| (self.usable - 12) * parts / 255 - 23;
        let (most, least) = (if is_of_table { self.usable - 35 } else { share(64) }, share(32));
        if size <= most {
            size
        } else {
            Some(least + (size - least) % (self.usable - 4)).filter(|&own| own <= most).unwrap_or(least)
        }
    }

    fn add_overflow(&mut self, record: &mut Vec<u8>, size: usize, mut next: usize, from: usize) {
        while record.len() < size
            && let Some(at) = self.position(next, from).filter(|&at| self.seen.insert(at))
        {
            let page = self.read(at);
            let own = clip(&page, 4, size - record.len());
            self.used.push(at..at + 4 + own.len());
            record.extend(own);
            next = be(&page, 0, 4);
        }
    }

    /// Shows each row of the tree under a page, in order.
    fn walk(&mut self, root: usize, mut each: impl FnMut(&mut Self, usize, &[u8])) {
        let mut waiting = vec![root];
        while let Some(number) = waiting.pop() {
            if let Some(at) = self.position(number, 0).filter(|&at| self.seen.insert(at)) {
                let (rows, children) = self.cells(at, number == 1);
                rows.iter().for_each(|(key, record)| each(self, *key, record));
                waiting.extend(children.into_iter().rev());
            }
        }
    }

    /// Writes a row as a line of values with tabs between them. A file or a long value becomes a member of its own.
    fn add_row(&mut self, table: &str, key: usize, record: &[u8]) {
        const LONGEST: usize = 1 << 12;
        const MOST_JOINED: usize = 1 << 14;
        let mut line = key.to_string();
        for (column, value) in values(record).into_iter().enumerate() {
            line.push('\t');
            let (numbers, pieces) = self.columns.entry(column).or_default();
            let text = if let Value::Text(own) = value {
                Some(self.encoding.decode_without_bom_handling(own).0)
            } else {
                None
            };
            match value {
                Value::Null => {}
                Value::Integer(own) => {
                    numbers.extend((numbers.len() < MOST_JOINED).then_some(own));
                    _ = write!(line, "{own}");
                }
                Value::Real(own) => _ = write!(line, "{own}"),
                Value::Text(own) | Value::Blob(own) => {
                    let own = text.as_deref().map_or(own, str::as_bytes);
                    pieces.extend((pieces.len() < MOST_JOINED && own.len() <= LONGEST).then(|| own.to_vec()));
                    let (name, is_file) =
                        (format!("{table}/row {key} column {}", column + 1), crate::may_begin_file(own));
                    if is_file || own.len() > LONGEST && text.is_none() {
                        let standing = if is_file && crate::identify(own).is_some() {
                            Standing::Listed
                        } else {
                            Standing::Working
                        };
                        self.unpacker.add(Member::new(Some(name), own).taken_as(standing));
                    } else if text.is_some() || crate::is_text(own) {
                        line += &String::from_utf8_lossy(own);
                    } else {
                        line += &data_encoding::HEXLOWER.encode(own);
                    }
                }
            }
        }
        line.push('\n');
        _ = self.unpacker.output.push(0, line.as_bytes());
    }

    fn end_table(&mut self, name: &str, wants_channels: bool) {
        let rows = self.unpacker.output.finish(Stop::End);
        rows.gap.into_iter().for_each(|gap| self.unpacker.contents.add_gap(gap));
        if !rows.bytes.is_empty() {
            self.unpacker.add(Member::new(Some(format!("{name}.tsv")), rows.bytes).taken_as(Standing::Working));
        }
        let contents = &mut self.unpacker.contents;
        for (column, (numbers, pieces)) in std::mem::take(&mut self.columns) {
            if wants_channels && contents.channels.len() < 256 {
                let items = if numbers.len() > pieces.len() { Items::Numbers(numbers) } else { Items::Pieces(pieces) };
                contents.add_channel(|| format!("column {} of {name}", column + 1), items);
            }
        }
    }

    /// Deleted rows stay in the free parts of pages and in free pages, until those are used again.
    fn finish(mut self, length: usize) -> Opened {
        let free = gaps(self.used, length.min(self.file.len())).into_iter().filter(|gap| gap.len() >= 8);
        let free =
            free.map(|gap| self.file.slice(gap)).filter(|own| own.len() > self.page || !is_blank(&own.head(self.page)));
        self.unpacker.add_remains("[free space]", Blob::joined(free));
        self.unpacker.finish_at(self.file, length)
    }
}

fn open(file: &Blob, options: &Options) -> Opened {
    let Some(Parsed { length, .. }) = measure(&mut file.tape()) else { return Ok(None) };
    let head = file.head(HEADER);
    let mut reader = Reader::new("sqlite", file, page_size(be(&head, 16, 2)).unwrap_or(512), options);
    reader.usable -= be(&head, 20, 1);
    reader.encoding = [UTF_8, UTF_8, UTF_16LE, UTF_16BE][be(&head, 59, 1) % 4];
    reader.used.push(0..HEADER);
    if length > file.len() {
        reader.unpacker.contents.warn(format!("the database is cut off: it has {} of its {length} bytes", file.len()));
    }
    if ![TABLE_BRANCH, TABLE_LEAF].contains(&file.slice(HEADER..usize::MAX).head(1).first().copied().unwrap_or(0)) {
        reader.unpacker.contents.lose("the database's list of tables is damaged");
    }
    let mut trees = Vec::new();
    reader.walk(1, |reader, key, record| {
        if let [Value::Text(kind), Value::Text(name), _, Value::Integer(root @ 1..=0xFFFF_FFFF), ..] =
            values(record)[..]
        {
            let [kind, name] = [kind, name].map(|own| reader.encoding.decode_without_bom_handling(own).0.into_owned());
            trees.push((kind == "table", name, root as usize));
        }
        reader.add_row("[schema]", key, record);
    });
    reader.end_table("[schema]", false);
    for (is_table, name, root) in trees {
        // An index only repeats what a table has.
        reader.walk(root, |reader, key, record| {
            if is_table {
                reader.add_row(&name, key, record)
            }
        });
        reader.end_table(&name, options.wants_channels);
    }
    // The rows of a table that was dropped still stand in whole pages.
    for at in (0..length.min(file.len())).step_by(reader.page) {
        if !reader.seen.contains(&at) && file.slice(at..usize::MAX).head(1) == [TABLE_LEAF] {
            let kept = reader.used.len();
            reader.cells(at, false).0.iter().for_each(|(key, record)| reader.add_row("[deleted]", *key, record));
            reader.used.truncate(kept);
        }
    }
    reader.end_table("[deleted]", false);
    reader.finish(length)
}

/// A log is a row of pages as each change left them, so it has rows that the database never got or has lost again.
fn open_log(file: &Blob, options: &Options) -> Opened {
    const LOG_HEADER: usize = 32;
    const FRAME_HEADER: usize = 24;
    let head = file.head(LOG_HEADER);
    let (Some([0x37, 0x7F, 0x06, 0x82 | 0x83]), Some(page)) = (head.first_chunk(), page_size(be(&head, 8, 4))) else {
        return Ok(None);
    };
    let mut reader = Reader::new("sqlite-wal", file, page, options);
    let (starts, mut versions) = ((LOG_HEADER..file.len()).step_by(FRAME_HEADER + page), HashMap::<_, Vec<_>>::new());
    let frames: Vec<_> = starts.map(|at| (be(&file.slice(at..usize::MAX).head(4), 0, 4), at + FRAME_HEADER)).collect();
    frames.iter().for_each(|&(number, at)| versions.entry(number).or_default().push(at));
    reader.versions = Some(versions);
    reader.commits = frames.iter().map(|own| own.1).filter(|&at| file.slice(at - 20..at).head(4) != [0; 4]).collect();
    let mut known = HashSet::new();
    for (number, at) in frames {
        for (key, record) in reader.cells(at, number == 1).0 {
            if known.insert((key, record.len(), crc32fast::hash(&record))) {
                reader.add_row("rows", key, &record);
            }
        }
    }
    reader.end_table("rows", false);
    reader.finish(file.len())
}
