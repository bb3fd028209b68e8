//! An output replaces only an earlier output of its own kind, and never an input.

use warpsmith_tests::payloads::small_png;

use crate::{Desk, Outcome};

const EVIDENCE: &[u8] = b"<!doctype html><title>Invoice</title><p>flag{in_the_evidence}</p>\n";

fn read(desk: &Desk, name: &str) -> Vec<u8> {
    std::fs::read(desk.path(name)).unwrap()
}

#[test]
fn a_report_replaces_no_evidence() {
    let desk = Desk::new();
    desk.put("a.html", EVIDENCE).put("b.html", EVIDENCE).put("case/c.html", EVIDENCE).put("words.html", b"one\n");
    for (arguments, cause) in [
        ("a.html --report a.html", "another of the command's files"),
        ("a.html --report case/../a.html", "another of the command's files"),
        ("--report a.html b.html", "is not a report of warpsmith"),
        ("case --report case/c.html", "another of the command's files"),
        ("a.html --wordlist words.html --report words.html", "another of the command's files"),
        ("a.html --report - --json", "both write to standard output"),
        ("a.html --out -", "a folder is needed"),
    ] {
        desk.extract(arguments.split(' ')).assert_refused(cause);
        assert!(["a.html", "b.html", "case/c.html"].iter().all(|name| read(&desk, name) == EVIDENCE), "{arguments}");
    }
}

#[test]
fn an_earlier_report_is_replaced_unless_it_is_the_input() {
    let desk = Desk::new();
    desk.put("case/a.html", EVIDENCE);
    for _ in 0..2 {
        let outcome = desk.extract(["case", "--report", "case/report.html", "--json"]);
        assert_eq!((outcome.code, outcome.json().len()), (0, 1));
    }
    let report = read(&desk, "case/report.html");
    desk.extract(["case/report.html", "--report", "case/report.html"]).assert_refused("another of the command's files");
    let input = std::fs::File::open(desk.path("case/report.html")).unwrap();
    let piped = desk.command().args(["extract", "-", "--report", "case/report.html"]).stdin(input).output().unwrap();
    assert_eq!((piped.status.code(), read(&desk, "case/report.html")), (Some(2), report));
}

#[test]
#[cfg(unix)]
fn a_replaced_report_keeps_its_permissions_and_the_link_to_it() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let desk = Desk::new();
    desk.put("a.png", &small_png(1)).put("kept.html", b"");
    std::fs::set_permissions(desk.path("kept.html"), PermissionsExt::from_mode(0o640)).unwrap();
    symlink("kept.html", desk.path("link.html")).unwrap();
    assert_eq!(desk.extract(["a.png", "--quick", "--report", "link.html"]).code, 1);
    assert!(desk.path("link.html").is_symlink() && read(&desk, "kept.html").ends_with(b"</html>\n"));
    assert_eq!(desk.path("kept.html").metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn a_dash_sends_the_page_to_standard_output() {
    let desk = Desk::new();
    let outcome = desk.put("a.html", EVIDENCE).extract(["a.html", "--report", "-"]);
    assert!(outcome.text().starts_with("<!doctype html>") && outcome.text().ends_with("</html>\n"));
    assert!(outcome.code == 0 && outcome.stderr.contains("flag{in_the_evidence}") && !desk.path("-").exists());
}

#[test]
#[cfg(target_os = "linux")]
fn a_folder_that_takes_no_files_is_refused_before_the_search() {
    let desk = Desk::new();
    let outcome = desk.put("a.html", EVIDENCE).extract(["a.html", "--out", "/proc"]);
    outcome.assert_refused("cannot write to /proc");
    assert_eq!(outcome.text(), "");
}

#[test]
fn man_pages_replace_only_their_like() {
    let desk = Desk::new();
    let man = || Outcome::of(desk.command().args(["man", "pages"]), b"");
    assert_eq!((man().code, man().code), (0, 0));
    desk.put("pages/warpsmith.1", b"notes\n");
    man().assert_refused("is not a man page of warpsmith");
    assert_eq!(read(&desk, "pages/warpsmith.1"), b"notes\n");
}
