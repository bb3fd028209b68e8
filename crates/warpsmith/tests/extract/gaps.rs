//! "Nothing found" is only said of a file that was searched in full, and ordinary files are searched in full.

use warpsmith_tests::captures::pcap;
use warpsmith_tests::payloads::{gzip, noise, sentence, small_png, tar, zip, zip_of};

use crate::{Desk, search, search_with};

fn boxed(name: &[u8], data: &[u8]) -> Vec<u8> {
    [&(8 + data.len() as u32).to_be_bytes(), name, data].concat()
}

fn with_at(at: usize, magic: &[u8]) -> Vec<u8> {
    [&vec![0; at], magic, &[0; 2000]].concat()
}

/// Each with the words that name it.
fn unopened() -> Vec<(Vec<u8>, &'static str)> {
    let film =
        boxed(b"moov", &boxed(b"trak", &boxed(b"mdia", &boxed(b"hdlr", &[&[0; 8][..], b"vide", &[0; 13]].concat()))));
    vec![
        (pcap(147, &[noise(99, 1)]), "link type 147"),
        (with_at(0, b"LUKS\xBA\xBE"), "LUKS"),
        (with_at(1024, b"H+\0\x04"), "HFS+"),
        (with_at(0, b"\xD0\xCF\x11\xE0\xA1\xB1\x1A\xE1"), "compound file is damaged"),
        ([boxed(b"ftyp", b"mp42\0\0\0\0"), film, boxed(b"mdat", &noise(99, 1))].concat(), "video"),
        (include_bytes!("../../../warpsmith-formats/src/tests/files/xz-locked.zip").to_vec(), "locked"),
    ]
}

#[test]
fn what_is_recognised_and_not_examined_is_named_wherever_it_lies() {
    for (file, words) in unopened() {
        for wrapped in [gzip(&zip("inner", &file)), file] {
            let found = search(&wrapped);
            found.assert_warns(words);
            assert!(found.code == 2 && found.report["complete"] == false, "{words}");
        }
    }
}

#[test]
fn a_locked_archive_inside_a_database_is_named() {
    let (archive, _) = unopened().pop().unwrap();
    let found = search(
        &[&b"SQLite format 3\0\x02\0"[..], &[0; 82], b"\x0D", &[0; 99], &archive, &vec![0; 312 - archive.len()]]
            .concat(),
    );
    found.assert_warns("locked");
    assert_eq!(found.code, 2);
}

#[test]
fn a_quick_search_says_that_it_is_partial_and_keeps_its_status() {
    let found = search_with(&small_png(1), &["--quick"]);
    assert!(found.code == 1 && found.report["partial"] == true && search(&small_png(1)).report["partial"] == false);
    let outcome = Desk::new().put("a", &small_png(1)).extract(["a", "--quick"]);
    assert!(outcome.text().starts_with("a: nothing found in a partial search"));
}

#[test]
#[cfg(unix)]
fn a_link_to_a_folder_elsewhere_is_named() {
    let desk = Desk::new();
    desk.put("case/inner/a", b"nothing here\n").put("elsewhere/b", b"flag{behind_a_link}\n");
    std::os::unix::fs::symlink("inner", desk.path("case/again")).unwrap();
    assert_eq!(desk.extract(["case"]).code, 1);
    std::os::unix::fs::symlink("../elsewhere", desk.path("case/linked")).unwrap();
    desk.extract(["case"]).assert_refused("case/linked: a link to a folder is not followed");
    assert_eq!(desk.extract(["case/linked"]).code, 0);
}

#[test]
fn a_large_member_hides_no_other() {
    let (blank, note) = (vec![0; 70 << 20], &b"flag{beside_a_large_file}"[..]);
    for file in [gzip(&tar(&[("disk", &blank), ("note", note)])), zip_of(&[("disk", &blank), ("note", note)])] {
        let found = search_with(&file, &["--only", "flags"]);
        assert!(found.only().1 == note && found.report["complete"] == true);
    }
    let bomb = gzip(&b"again and ".repeat(100_000)).repeat(80);
    let found = search_with(&tar(&[("bomb", &bomb), ("note", note)]), &["--only", "flags"]);
    found.assert_warns("compression bomb");
    assert!(found.only().1 == note && found.report["complete"] == false);
}

#[test]
fn a_flood_of_strings_in_an_unknown_format_is_no_gap() {
    let rows = (0..3000).flat_map(|row| [&[0, 0, 1, 0, 0, 0, 0x80, 0][..], &sentence(40, row)].concat());
    let found = search(&[vec![0; 64], rows.collect()].concat());
    assert!(found.code == 1 && found.report["complete"] == true, "{:#}", found.report["warnings"]);
}

#[test]
#[cfg(unix)]
fn ctrl_c_is_heeded_outside_the_search_for_keys() {
    use std::io::{BufRead, BufReader};
    use std::os::unix::process::{CommandExt, ExitStatusExt};
    use warpsmith_tests::carriers::{self, Look};

    let desk = Desk::new();
    let slow = [&b"P6 4000 3000 255\n"[..], &carriers::picture(Look::Photo, 4000, 3000, 3, 1).samples].concat();
    desk.put("1", b"flag{found_before}\n").put("2", &slow).put("words", b"one\n");
    let mut command = desk.command();
    // SAFETY: `signal` may be called between fork and exec.
    unsafe { command.pre_exec(|| Ok(_ = libc::signal(libc::SIGINT, libc::SIG_DFL))) };
    let mut child = command.args("extract 1 2 --wordlist words --backend cpu".split(' ')).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert_eq!(lines.next().unwrap(), "1: 1 finding");
    assert!(std::process::Command::new("kill").args(["-INT", &child.id().to_string()]).status().unwrap().success());
    assert!(lines.any(|line| line.contains("stopped before its end")));
    assert_eq!(child.wait().unwrap().signal(), Some(libc::SIGINT));
}
