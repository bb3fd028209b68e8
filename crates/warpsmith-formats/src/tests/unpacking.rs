//! Archives and compressed files. Those in `files/` are 7-Zip's.

use warpsmith_tests::payloads::tar;

use super::samples::{self, ZipStyle};
use super::*;

const AMPLE: u64 = 1 << 30;

/// Checks the members' bytes, and that there is just one warning with these words, or none.
#[track_caller]
fn check(file: &[u8], budget: u64, members: &[&[u8]], warning: Option<&str>) {
    let contents = crate::open(&file.into(), &Options { budget, ..Options::default() }).unwrap().unwrap();
    let (format, mut warnings, mut found) = (contents.format, remarks(&contents), Vec::new());
    for unpacked in contents.members.iter().map(|member| member.unpack(budget)) {
        found.extend(Some(unpacked.bytes.read().unwrap().into_owned()).filter(|bytes| !bytes.is_empty()));
        warnings.extend(unpacked.warning.into_iter().chain(unpacked.gap.map(|gap| gap.reason)));
    }
    assert!(found == members, "{format}: {warnings:?}");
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
        rar(text, text.len()),
        zip(ZipStyle::Deflated),
        zip(ZipStyle::Streamed),
        zip(ZipStyle::Zip64),
    ] {
        check(&file, 5000, &[text], None);
        check(&file, 4999, &[], Some("budget"));
    }
    // What is stored as it is stays where it lies, and takes nothing from the budget.
    [tar(&[("a.txt", text)]), zip(ZipStyle::Stored)].iter().for_each(|file| check(file, 0, &[text], None));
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
    check(&file, 100, &[small], Some("left out"));
    check(&file[..file.len() - 40], AMPLE, &[large, small], Some("cut off"));
    let crowded = samples::zip(&entries[2..], ZipStyle::Overlapping(100_001));
    check(&crowded, AMPLE, &vec![small; 100_000], Some("first 100000"));
}

#[test]
fn a_lock_is_believed_only_if_the_data_is_encrypted() {
    for file in
        [&samples::zip(&[("a", &samples::text(900))], ZipStyle::Encrypted)[..], include_bytes!("files/locked.7z")]
    {
        let contents = read(file);
        assert!(contents.members.is_empty() && !contents.locked.is_empty(), "{contents:?}");
    }
    let mut marked = samples::zip(&[("a", b"in the clear")], ZipStyle::Deflated);
    let listing = memchr::memmem::find(&marked, b"PK\x01\x02").unwrap();
    (marked[6], marked[listing + 8]) = (1, 1);
    check(&marked, AMPLE, &[b"in the clear"], Some("marked as encrypted but is not"));
}

#[test]
fn a_cut_off_stream_gives_its_start() {
    let text = samples::text(5000);
    for file in [samples::gzip(&text), samples::xz(&text)] {
        let contents = read(&file[..1000]);
        assert!(contents.members[0].size > 1000 && text.starts_with(&contents.members[0].to_vec()));
        assert_eq!((remarks(&contents), contents.gaps.len()), (vec!["cut off".into()], 1));
    }
    // A frame with a window of 8 MiB, and two raw blocks of which the second is cut.
    let blocks =
        [&b"\x28\xB5\x2F\xFD\0\x68"[..], &samples::le(&[(900 << 3, 3)]), &text[..900], b"\xF8\0\0cut"].concat();
    assert_eq!(read(&blocks).members[0].to_vec(), text[..900]);
}

#[test]
fn each_member_opens_with_its_own_password() {
    let opened = |file: &[u8], password: &str| {
        let contents = crate::unlock(&file.into(), password.as_bytes(), &Options::default()).unwrap();
        (contents.members.iter().flat_map(|member| member.to_vec()).take(14).collect::<Vec<_>>(), contents.locked)
    };
    let two = include_bytes!("files/two-passwords.7z");
    let plain = read(two);
    assert_eq!((plain.members.len(), plain.locked.len()), (1, 2));
    assert_eq!(regions(&plain, Role::Text), [("folders", &b"flag{in_a_folder}"[..])]);
    assert_eq!(opened(two, "one-Qz7"), (b"flag{first_pas".into(), vec!["b.txt".into()]));
    assert_eq!(opened(two, "two-Qz7"), (b"flag{second_pa".into(), vec!["a.txt".into()]));
    assert_eq!(opened(include_bytes!("files/xz-locked.zip"), "one-Qz7").0, b"flag{under_xz}");
    assert_eq!(opened(include_bytes!("files/cp437.zip"), "Grüße9").0, b"flag{first_pas");
}

#[test]
fn a_sparse_member_with_many_runs_leaves_no_trailer() {
    let (mut header, mut more) = (tar::Header::new_gnu(), tar::GnuExtSparseHeader::new());
    let gnu = header.as_gnu_mut().unwrap();
    for (number, run) in (0..6).zip(gnu.sparse.iter_mut().chain(more.sparse_mut())) {
        run.set_offset(1024 * number);
        run.set_length(512);
    }
    gnu.set_real_size(5 * 1024 + 512);
    gnu.set_is_extended(true);
    header.set_path("sparse").unwrap();
    header.set_entry_type(tar::EntryType::GNUSparse);
    header.set_size(6 * 512);
    header.set_cksum();
    let file = [header.as_bytes(), more.as_bytes(), &samples::text(6 * 512)[..], &[0; 1024]].concat();
    assert_eq!(read_clean(&file).members[0].size, 5 * 1024 + 512);
}

#[test]
fn bombs_are_named_and_give_nothing() {
    const WORDS: &str = "compression bomb: expands past the limit of 64 MiB";
    let flat = &vec![7; 1 << 20][..];
    for file in [
        samples::zlib(&flat.repeat(70)),
        samples::gzip(flat).repeat(70),
        samples::bzip2(flat).repeat(70),
        samples::xz(flat).repeat(70),
        samples::zstd(flat).repeat(70),
        samples::zip(&[("flat", flat)], ZipStyle::Overlapping(70)),
    ] {
        let (format, parsed) = crate::identify(&file).unwrap();
        assert_eq!(parsed.damage.as_deref(), Some(WORDS), "{format:?}");
        assert!(format.name != "zip" || parsed.length == file.len());
        if format.name != "zip" {
            assert_refused(&file[..parsed.length], WORDS);
        }
    }
    assert_warns(&read(&rar(b"a few bytes", 1 << 30)), WORDS);
    let packed = read(&samples::zip(&[("large", &flat.repeat(70))], ZipStyle::Deflated));
    assert_eq!(packed.members[0].unpack(AMPLE).gap.unwrap().reason, WORDS);
}
