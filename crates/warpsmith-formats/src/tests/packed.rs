//! The rarer archives and compressors, git, SQLite and MIDI.

use std::collections::BTreeMap;

use super::made::*;
use super::samples::{ZipStyle, zip};
use super::*;
use crate::together::{self, Folder};
use crate::{Blob, Items};

#[test]
fn each_compressor_gives_back_its_file() {
    for (name, file) in made_like("lines.") {
        assert!(member(&read_clean(file), "") == lines(1..=3000), "{name}");
    }
    for name in ["lines.lz", "lines.lz4"] {
        let contents = read(&[made(name), made(name), b"and after"].concat());
        assert!(member(&contents, "") == lines(1..=3000).repeat(2), "{name}");
        assert_eq!(regions(&contents, Role::Stray), [("trailer", &b"and after"[..])]);
    }
}

#[test]
fn noise_is_not_taken_for_a_stream_with_no_magic() {
    for length in 12..3000 {
        assert!(decode(&noise(length)).unwrap().is_none_or(|own| own.members.is_empty()), "{length}");
    }
}

#[test]
fn each_archive_gives_its_members() {
    for (name, file) in [made_like(".cpio"), made_like(".cab"), made_like("ppmd")].concat() {
        let contents = read_clean(file);
        assert!(member(&contents, ".txt") == lines(1..=3000) && member(&contents, "small.txt") == b"small\n", "{name}");
    }
}

#[test]
fn a_pack_has_each_version_under_its_commit() {
    let contents = read_clean(made("history.pack"));
    let [first, second, log] = &Vec::from_iter(contents.members.iter().map(|own| own.to_vec()))[..] else { panic!() };
    assert!(*first == lines(5000..=5400) && holds(second, "5199\nchanged\n5201") && holds(log, "\nsecond\n"));
    assert!(names(&contents)[..2].iter().all(|name| name.len() == 13 && name.ends_with("/kept")));
    assert_eq!(member(&read_clean(b"blob 5\0loose"), ""), b"loose");
}

#[test]
fn a_database_gives_rows_long_values_and_what_was_deleted() {
    let contents = read_clean(made("rows.sqlite"));
    assert!(member(&contents, "notes.tsv").starts_with(b"1\t\trow 1\t-1\n2\t\trow 2\t-2\n"));
    assert!(member(&contents, "notes/row 41 column 3") == made("lines.lz"));
    let free = member(&contents, "[free space]");
    assert!(holds(&free, "deleted soon after") && !holds(&member(&contents, "notes.tsv"), "deleted"));
    let log = read_clean(made("rows.wal"));
    assert!(
        holds(&member(&log, "rows.tsv"), "only in the log") && member(&log, "rows/row 43 column 3") == made("lines.lz")
    );
}

pub(super) fn tune() -> Vec<u8> {
    let notes = (60..70).flat_map(|key| [0x81, 0, key, 99, 0, key, 0]);
    let track = [&b"\0\xFF\x01\x04note\0\x90\x30\0"[..], &Vec::from_iter(notes), b"\0\xFF\x2F\0"].concat();
    [&b"MThd\0\0\0\x06\0\0\0\x01\0\x60MTrk\0\0\0"[..], &[track.len() as u8], &track].concat()
}

#[test]
fn a_rar_archive_gives_the_alternate_streams_of_its_files() {
    let block = |fields: &[u8]| {
        let header = [&[fields.len() as u8], fields].concat();
        [&crc32fast::hash(&header).to_le_bytes()[..], &header].concat()
    };
    let file = block(b"\x02\x02\x05\0\x05\0\0\0\x05a.txt");
    let stream = block(b"\x03\x03\x06\x06\0\x06\0\0\0\x03STM\x05\x07:key");
    let archive = [
        b"Rar!\x1A\x07\x01\0".to_vec(),
        block(&[1, 0, 0]),
        file,
        b"plain".into(),
        stream,
        b"hidden".into(),
        block(&[5, 0, 0]),
    ];
    assert_eq!(member(&read_clean(&archive.concat()), "a.txt:key"), b"hidden");
}

#[test]
fn a_tune_gives_its_pitches_and_its_texts() {
    let contents = read_clean(&tune());
    assert_eq!(
        (&contents.channels[0].items, fields(&contents)),
        (&Items::Numbers((60..70).collect()), vec![("Text", "note")])
    );
}

impl Folder for BTreeMap<&str, &[u8]> {
    fn size(&self, name: &str) -> Option<u64> {
        self.get(name).map(|own| own.len() as u64)
    }

    fn file(&self, name: &str) -> Option<Blob> {
        self.get(name).map(|&own| own.into())
    }

    fn names(&self) -> Vec<String> {
        self.keys().map(|&own| own.into()).collect()
    }
}

#[test]
fn volumes_are_joined_and_files_that_are_only_numbered_are_not() {
    let archive = zip(&[("a", &noise(300))], ZipStyle::Stored);
    for names in [["a.7z.001", "a.7z.002", "a.7z.003"], ["A.AA", "A.AB", "A.AC"], ["a.00", "a.01", "a.02"]] {
        let folder = BTreeMap::from_iter(names.into_iter().zip(archive.chunks(150)));
        assert!(together::volumes(names[0], &folder).unwrap().bytes.head(999) == archive);
        assert!(together::volumes(names[1], &folder).is_none());
    }
    assert!(together::volumes("a.01", &BTreeMap::from([("a.01", &archive[..]), ("a.02", &archive)])).is_none());

    let folder = BTreeMap::from_iter(made_like("split."));
    for name in ["split.z01", "split.zip"] {
        let contents = read_clean(&together::volumes(name, &folder).unwrap().bytes.head(1 << 20));
        assert!(member(&contents, "many") == lines(1..=15000) && member(&contents, "small.txt") == b"small\n");
    }
    assert_warns(&read(made("split.z01")), "first volume");
}

pub(super) fn examples() -> Vec<Vec<u8>> {
    let parts = ["lines.", ".cpio", ".cab", ".pack", "rows.", ".squashfs"];
    parts
        .into_iter()
        .flat_map(made_like)
        .map(|(_, file)| file.to_vec())
        .chain([tune(), b"blob 5\0loose".into()])
        .collect()
}
