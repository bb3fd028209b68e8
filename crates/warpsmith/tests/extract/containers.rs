//! What lies beside the samples: trailers, chunks and metadata.

use png::chunk::ChunkType;
use warpsmith_tests::carriers::{self, png_with};
use warpsmith_tests::payloads::{gzip, sentence, small_png, utf16, zip};

use crate::{assert_holds, hiding, photo, search};

fn with_chunk(kind: &[u8; 4], data: &[u8]) -> Vec<u8> {
    png_with(&photo(1), |writer| writer.write_chunk(ChunkType(*kind), data).unwrap())
}

#[test]
fn anything_after_the_end_is_a_finding() {
    let noise = carriers::picture(carriers::Look::Noise, 99, 1, 1, 1).samples;
    for (host, is_png) in [(small_png(1), true), (zip("big", &sentence(2000, 1)), false)] {
        for (trailer, format) in [(zip("a.txt", b"hello"), "zip"), (b"psst".to_vec(), "text"), (noise.clone(), "data")]
        {
            if !is_png && format == "zip" {
                continue;
            }
            let found = search(&[&host[..], &trailer].concat());
            assert_eq!((&found.only().0["format"], found.only().1), (&format.into(), &trailer[..]));
        }
    }
}

#[test]
fn ordinary_metadata_is_listed_apart() {
    let comment = [&b"Comment\0"[..], &sentence(200, 2)].concat();
    let exif = [&b"MM\0*"[..], &utf16("A description in wide letters"), &small_png(2)].concat();
    for file in [with_chunk(b"tEXt", &comment), with_chunk(b"eXIf", &exif)] {
        let found = search(&file);
        assert!(found.code == 1 && found.report["metadata"].as_array().unwrap().len() == 1, "{:#}", found.report);
    }
}

#[test]
fn metadata_is_a_finding_when_it_holds_a_flag_or_a_file() {
    let (flag, archive) = ("flag{in_plain_sight}", zip("a", b"b"));
    let armoured = data_encoding::BASE64.encode(flag.as_bytes());
    let cases = [
        (b"tEXt", format!("Comment\0Shot on a dull day. {flag} More words.").into_bytes(), flag.as_bytes().to_vec()),
        (b"tEXt", format!("Comment\0{armoured}").into_bytes(), flag.as_bytes().to_vec()),
        (b"eXIf", [&b"MM\0*\x01"[..], &utf16(flag), b"\0\0"].concat(), utf16(flag)),
        (b"eXIf", [&b"MM\0*"[..], &archive].concat(), archive.clone()),
        (b"prVt", gzip(b"private"), gzip(b"private")),
    ];
    for (kind, data, expected) in cases {
        let found = search(&with_chunk(kind, &data));
        assert!(found.findings.iter().any(|(_, bytes)| *bytes == expected), "{:#}", found.report);
    }
}

#[test]
fn a_cut_off_carrier_is_read_as_far_as_it_goes() {
    let text = sentence(50, 3);
    let file = hiding("b1,rgb,lsb,xy", 0, &text);
    let found = search(&file[..file.len() / 2]);
    assert_holds(found.only().1, &text);
    found.assert_warns("cut off");
}

#[test]
fn pictures_in_an_archive_are_searched_but_the_archive_is_no_finding() {
    let text = sentence(50, 4);
    let found = search(&gzip(&zip("holiday/1.png", &hiding("b1,rgb,lsb,xy", 0, &text))));
    assert_holds(found.only().1, &text);
    assert_eq!(found.only().0["member"], "(gzip contents) > holiday/1.png");
}

#[test]
fn a_text_file_gives_its_flag_however_it_was_saved() {
    let text = "Notes\r\nflag{saved_on_windows}\r\n";
    for file in [text.into(), ["\u{feff}", text].concat().into_bytes(), utf16(&["\u{feff}", text].concat())] {
        assert_eq!(search(&file).only().0["flags"][0], "flag{saved_on_windows}");
    }
}

#[test]
fn zstegs_names_read_what_zsteg_reads() {
    let (desk, picture) = (crate::Desk::new(), photo(1));
    let packed = [b"k\0\0", &warpsmith_tests::payloads::zlib(b"inside", 6)[..]].concat();
    desk.put("a.png", &[with_chunk(b"zTXt", &packed), b"after the end".to_vec()].concat())
        .put("a.bmp", &carriers::bmp(&picture));
    let read = |file, name| desk.extract([file, "--layout", name]).stdout;
    assert_eq!(read("a.png", "extradata:0"), b"after the end");
    assert_eq!(read("a.png", "imagedata").len(), (1 + 3 * picture.width) * picture.height);
    assert_eq!((read("a.png", "chunk:1:zTXt"), read("a.png", "chunk:1,zlib")), (packed, b"inside".to_vec()));
    desk.extract(["a.png", "--layout", "chunk:1:IDAT"]).assert_refused("no part");
    assert!(
        read("a.bmp", "b1,rgb,lsb") == read("a.bmp", "b1,rgb,lsb,xY")
            && read("a.png", "b1,rgb,lsb") == read("a.bmp", "b1,rgb,lsb,xy")
    );
}
