use super::samples::{self, ZipStyle};
use crate::formats::{Format, Tape, parse, unpack};

const AMPLE: u64 = 1 << 30;

/// Checks the members' bytes, and that there is just one warning with these words, or none.
#[track_caller]
fn check(format: Format, file: &[u8], budget: u64, members: &[&[u8]], warning: Option<&str>) {
    let unpacked = unpack(format, file, budget);
    assert!(unpacked.members.iter().map(|member| &member.bytes).eq(members), "{format:?}: {:?}", unpacked.warnings);
    assert_eq!(unpacked.warnings.len(), usize::from(warning.is_some()), "{format:?}: {:?}", unpacked.warnings);
    assert!(warning.is_none_or(|words| unpacked.warnings[0].contains(words)), "{format:?}: {:?}", unpacked.warnings);
}

#[test]
fn contents_come_back_whole_or_not_at_all() {
    let text = &samples::text(5000)[..];
    let (front, back) = text.split_at(2000);
    let zip = |style| (Format::Zip, samples::zip(&[("a.txt", text)], style));
    for (format, file) in [
        (Format::Zlib, samples::zlib(text)),
        (Format::Gzip, [samples::gzip(front), samples::gzip(back)].concat()),
        (Format::Bzip2, [samples::bzip2(front), samples::bzip2(back)].concat()),
        (Format::Xz, [samples::xz(front), samples::xz(back)].concat()),
        (Format::Pdf, samples::pdf(text)),
        zip(ZipStyle::Stored),
        zip(ZipStyle::Deflated),
        zip(ZipStyle::Streamed),
        zip(ZipStyle::Zip64),
    ] {
        check(format, &file, 5000, &[text], None);
        check(format, &file, 4999, &[], Some("budget"));
    }
}

#[test]
fn zip_entries_are_named_and_those_left_out_are_reported() {
    let (large, small) = (&samples::text(900)[..], &b"small"[..]);
    let entries = [("large", large), ("folder/", b""), ("folder/small", small)];
    let file = samples::zip(&entries, ZipStyle::Deflated);
    let names: Vec<_> =
        unpack(Format::Zip, &file, AMPLE).members.into_iter().filter_map(|member| member.name).collect();
    assert_eq!(names, ["large", "folder/small"]);
    check(Format::Zip, &file, 100, &[small], Some("\"large\": left out"));
    check(Format::Zip, &file[..file.len() - 40], AMPLE, &[large, small], None);
    check(Format::Zip, &samples::zip(&entries[..1], ZipStyle::Encrypted), AMPLE, &[], Some("encrypted"));
    let crowded = samples::zip(&entries[2..], ZipStyle::Overlapping(10_001));
    check(Format::Zip, &crowded, AMPLE, &vec![small; 10_000], Some("first 10000"));
}

#[test]
fn a_cut_off_stream_gives_its_start() {
    let text = samples::text(5000);
    let unpacked = unpack(Format::Gzip, &samples::gzip(&text)[..1000], AMPLE);
    assert!(unpacked.members[0].bytes.len() > 1000 && text.starts_with(&unpacked.members[0].bytes));
    assert_eq!(unpacked.warnings, ["cut off"]);
}

#[test]
fn bombs_are_named_and_give_nothing() {
    const WORDS: &str = "compression bomb: expands past the limit of 64 MiB";
    let zeros = &vec![0; 1 << 20][..];
    for (format, file) in [
        (Format::Zlib, samples::zlib(&zeros.repeat(70))),
        (Format::Gzip, samples::gzip(zeros).repeat(70)),
        (Format::Bzip2, samples::bzip2(zeros).repeat(70)),
        (Format::Xz, samples::xz(zeros).repeat(70)),
        (Format::Zip, samples::zip(&[("zeros", zeros)], ZipStyle::Overlapping(70))),
    ] {
        let parsed = parse(format, &mut Tape::of(&file)).unwrap();
        assert_eq!(parsed.damage.as_deref(), Some(WORDS), "{format:?}");
        assert!(format != Format::Zip || parsed.length == file.len());
        let unpacked = unpack(format, &file[..parsed.length], AMPLE);
        assert_eq!((unpacked.members, unpacked.refusal.as_deref()), (Vec::new(), Some(WORDS)));
    }
}
