//! Archives and compressed files. Those in `files/` are 7-Zip's.

use warpsmith_tests::payloads::tar;

use super::samples::{self, ZipStyle};
use super::*;

const AMPLE: u64 = 1 << 30;

/// Checks the members' bytes, and that there is just one warning with these words, or none.
#[track_caller]
fn check(file: &[u8], budget: u64, members: &[&[u8]], warning: Option<&str>) {
    let Contents { format, members: found, warnings, .. } = crate::open(file, &Options { budget }).unwrap().unwrap();
    assert!(found.iter().map(|member| &member.bytes).eq(members), "{format}: {warnings:?}");
    assert_eq!(warnings.len(), usize::from(warning.is_some()), "{format}: {warnings:?}");
    assert!(warning.is_none_or(|words| warnings[0].contains(words)), "{format}: {warnings:?}");
}

/// A RAR 4 archive of one stored member, which claims to have `size` bytes.
fn rar(data: &[u8], size: usize) -> Vec<u8> {
    let block = |head: Vec<u8>| [samples::le(&[(samples::crc(&head), 2)]), head].concat();
    let sizes = [(0x74, 1), (0x8000, 2), (33, 2), (data.len(), 4), (size, 4), (3, 1), (samples::crc(data), 4), (0, 4)];
    let member = [samples::le(&sizes), samples::le(&[(20, 1), (0x30, 1), (1, 2), (0x81A4, 4)]), b"a".to_vec()].concat();
    let (main, end) = (b"\x73\0\0\x0D\0\0\0\0\0\0\0".to_vec(), b"\x7B\0\x40\x07\0".to_vec());
    [b"Rar!\x1A\x07\0".to_vec(), block(main), block(member), data.to_vec(), block(end)].concat()
}

#[test]
fn contents_come_back_whole_or_not_at_all() {
    let text = &samples::text(5000)[..];
    let (front, back) = text.split_at(2000);
    let zip = |style| samples::zip(&[("a.txt", text)], style);
    for file in [
        samples::zlib(text),
        [samples::gzip(front), samples::gzip(back)].concat(),
        [samples::bzip2(front), samples::bzip2(back)].concat(),
        [samples::xz(front), samples::xz(back)].concat(),
        [samples::zstd(front), samples::zstd(back)].concat(),
        tar(&[("a.txt", text)]),
        rar(text, text.len()),
        zip(ZipStyle::Stored),
        zip(ZipStyle::Deflated),
        zip(ZipStyle::Streamed),
        zip(ZipStyle::Zip64),
    ] {
        check(&file, 5000, &[text], None);
        check(&file, 4999, &[], Some("budget"));
    }
}

const BY_7_ZIP: [&[u8]; 4] = [
    include_bytes!("files/lzma2.7z"),
    include_bytes!("files/deflate64.zip"),
    include_bytes!("files/lzma.zip"),
    include_bytes!("files/bzip2.zip"),
];

#[test]
fn another_writers_methods_are_read() {
    BY_7_ZIP.iter().for_each(|file| check(file, AMPLE, &[&b"a line that repeats\n".repeat(20)], None));
}

#[test]
fn damaged_archives_stay_within_the_decoders_memory() {
    let files = [&BY_7_ZIP[..], &[&rar(b"some text", 9)]].concat().iter().map(|file| file.to_vec()).collect::<Vec<_>>();
    warpsmith_tests::mutation::for_each_mutant(&files, (crate::limits::DECODER_BYTES + (16 << 20)) as usize, |file| {
        drop(decode(file))
    });
}

#[test]
fn zip_entries_are_named_and_those_left_out_are_reported() {
    let (large, small) = (&samples::text(900)[..], &b"small"[..]);
    let entries = [("large", large), ("folder/", b""), ("folder/small", small)];
    let file = samples::zip(&entries, ZipStyle::Deflated);
    let names: Vec<_> = read(&file).members.into_iter().filter_map(|member| member.name).collect();
    assert_eq!(names, ["large", "folder/small"]);
    check(&file, 100, &[small], Some("\"large\": left out"));
    check(&file[..file.len() - 40], AMPLE, &[large, small], Some("cut off"));
    let crowded = samples::zip(&entries[2..], ZipStyle::Overlapping(10_001));
    check(&crowded, AMPLE, &vec![small; 10_000], Some("first 10000"));
}

#[test]
fn a_lock_is_believed_only_if_the_data_is_encrypted() {
    for file in
        [&samples::zip(&[("a", &samples::text(900))], ZipStyle::Encrypted)[..], include_bytes!("files/locked.7z")]
    {
        let contents = read(file);
        assert!(contents.members.is_empty() && contents.is_locked, "{contents:?}");
    }
    let mut marked = samples::zip(&[("a", b"in the clear")], ZipStyle::Deflated);
    let listing = memchr::memmem::find(&marked, b"PK\x01\x02").unwrap();
    (marked[6], marked[listing + 8]) = (1, 1);
    check(&marked, AMPLE, &[b"in the clear"], Some("marked as encrypted but is not"));
}

#[test]
fn a_cut_off_stream_gives_its_start() {
    let text = samples::text(5000);
    let contents = read(&samples::gzip(&text)[..1000]);
    assert!(contents.members[0].bytes.len() > 1000 && text.starts_with(&contents.members[0].bytes));
    assert_eq!(contents.warnings, ["cut off"]);
}

#[test]
fn bombs_are_named_and_give_nothing() {
    const WORDS: &str = "compression bomb: expands past the limit of 64 MiB";
    let zeros = &vec![0; 1 << 20][..];
    for file in [
        samples::zlib(&zeros.repeat(70)),
        samples::gzip(zeros).repeat(70),
        samples::bzip2(zeros).repeat(70),
        samples::xz(zeros).repeat(70),
        samples::zstd(zeros).repeat(70),
        samples::zip(&[("zeros", zeros)], ZipStyle::Overlapping(70)),
    ] {
        let (format, parsed) = crate::identify(&file).unwrap();
        assert_eq!(parsed.damage.as_deref(), Some(WORDS), "{format:?}");
        assert!(format.name != "zip" || parsed.length == file.len());
        assert_refused(&file[..parsed.length], WORDS);
    }
    assert_refused(&rar(b"a few bytes", 1 << 30), WORDS);
}
