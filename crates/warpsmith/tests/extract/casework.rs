//! An examiner's jobs: documents, the payloads of real tools, and a report on a case folder.

use sha2::{Digest, Sha256};
use warpsmith_tests::carriers::{self, Look};

use crate::{Desk, search_with};

/// The members of an archive, by their names.
fn unpacked(archive: &[u8]) -> Vec<(String, Vec<u8>)> {
    let members = |file: &[u8]| warpsmith_formats::open(&file.into(), &Default::default()).unwrap().unwrap().members;
    members(&members(archive)[0].to_vec()).iter().map(|own| (own.name.clone().unwrap(), own.to_vec())).collect()
}

fn office(name: &str) -> Vec<u8> {
    let all = unpacked(include_bytes!("../../../warpsmith-formats/src/tests/files/office/made.tar.xz"));
    all.into_iter().find(|own| own.0 == name).unwrap().1
}

/// The versions that `docs/commands/passwords.md` names have hidden one sentence in these files, in each of their forms.
#[test]
fn each_tool_is_named_and_gives_its_payload() {
    for (name, file) in unpacked(include_bytes!("files/tools.tar.xz")) {
        let detectors = if name.starts_with("pyu-zw") { "invisible,symbols" } else { "tools" };
        let found = search_with(&file, &["--only", detectors, "--password", "letmein"]);
        let (finding, bytes) = found.only();
        assert!(bytes.starts_with(b"the spare key lies under the third flowerpot"), "{name}");
        assert!(finding["tool"].is_string() == (detectors == "tools") && found.report["complete"] == true, "{name}");
    }
}

#[test]
fn a_payload_that_stays_locked_is_named() {
    let (_, file) =
        unpacked(include_bytes!("files/tools.tar.xz")).into_iter().find(|own| own.0 == "stegpy-2.png").unwrap();
    let found = search_with(&file, &["--only", "tools", "--skip", "passwords"]);
    found.assert_warns("locked with a password, as stegpy");
    assert_eq!(found.code, 2);
}

#[test]
fn a_locked_workbook_gives_its_hidden_sheet_and_hints_at_its_hidden_row() {
    let found = search_with(&office("locked.xlsx"), &["--password", "letmein"]);
    let (finding, _) = found.findings.iter().find(|(_, bytes)| bytes == b"these words are a sheet").unwrap();
    assert_eq!(finding["place"], "in a hidden sheet, on the sheet \"Other\", in cell A1");
    assert!(found.report["hints"].to_string().contains("in cell A2: these words are a row"));
    assert_eq!(found.report["options"][0], "--password …");
}

#[test]
fn a_case_keeps_its_folders_and_makes_a_small_page() {
    let (desk, sheets) = (Desk::new(), office("sheets.xls"));
    for seed in 0..23 {
        desk.put(
            &format!("case/photos/{seed}.png"),
            &carriers::png(&carriers::picture(Look::Photo, 320, 240, 3, seed)),
        );
    }
    desk.put("case/anna/plan.xls", &sheets).put("case/ben/plan.xls", &sheets);
    let reports = desk.extract(["case", "--quick", "--json", "--out", "found", "--report", "case.html"]).json();
    let sha256 = data_encoding::HEXLOWER.encode(&Sha256::digest(&sheets));
    assert!(
        reports[0]["sha256"] == sha256 && reports[0]["size"] == sheets.len() && reports[0]["options"][0] == "--quick"
    );
    assert_eq!(reports[0]["version"], env!("CARGO_PKG_VERSION"));
    assert!(desk.path("found/anna/plan.xls-1.txt").is_file() && desk.path("found/ben/plan.xls-1.txt").is_file());
    assert_eq!(
        std::fs::read(desk.path(reports[1]["saved_hints"][0].as_str().unwrap())).unwrap(),
        b"these words are a comment"
    );

    let page = std::fs::read_to_string(desk.path("case.html")).unwrap();
    assert!(page.len() < 2_000_000 && page.contains(&sha256), "{}", page.len());
    assert!(page.contains("title=\"in a hidden sheet\"><bdi>these words are a sheet</bdi></mark>"));
    assert_eq!(page.matches("<details><summary><h2>").count(), 23);
}

#[test]
fn advice_fits_the_document_and_not_its_thumbnail() {
    let parts = [
        ("[Content_Types].xml", &b"<T/>"[..]),
        ("_rels/.rels", b"<R Target='docProps/thumbnail.png'/>"),
        ("docProps/thumbnail.png", &warpsmith_tests::payloads::small_png(1)),
    ];
    let outcome = Desk::new().put("a.docx", &warpsmith_tests::payloads::zip_of(&parts)).extract(["a.docx"]);
    assert!(outcome.text().contains("document's text") && !outcome.text().contains("bit plane"), "{}", outcome.text());
}
