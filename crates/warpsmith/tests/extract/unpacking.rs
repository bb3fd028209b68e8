//! `--unpack`, and the files that are opened together.

use std::path::Path;

use serde_json::Value;
use sha2::{Digest, Sha256};
use warpsmith_tests::captures::{RAW, connection, pcap, response};
use warpsmith_tests::payloads::{gzip, noise, small_png, tar, zip, zip_of};

use crate::{Desk, Outcome};

/// Each row of the index, checked against its file and its steps.
fn index(desk: &Desk, input: &str, folder: &str) -> Vec<(String, Vec<u8>)> {
    let of_row = |line| {
        let row: Value = serde_json::from_str(line).unwrap();
        let path = row["path"].as_str().unwrap();
        let bytes = std::fs::read(desk.path(folder).join(path)).unwrap();
        let steps: Vec<_> = row["steps"].as_array().unwrap().iter().map(|step| step.as_str().unwrap()).collect();
        assert_eq!(row["sha256"], data_encoding::HEXLOWER.encode(&Sha256::digest(&bytes)));
        assert!(desk.extract([input, "--steps", &steps.join("|")]).stdout == bytes, "{row}");
        (path.replace('\\', "/"), bytes)
    };
    std::fs::read_to_string(desk.path(folder).join("index.jsonl")).unwrap().lines().map(of_row).collect()
}

fn count_files(folder: &Path) -> usize {
    walkdir::WalkDir::new(folder).into_iter().filter(|entry| !entry.as_ref().unwrap().path().is_dir()).count()
}

#[test]
fn members_trailers_and_carved_files_make_a_tree() {
    let picture = [small_png(1), zip("note", b"after the picture")].concat();
    let firmware = [noise(99, 1), gzip(b"carved out of other bytes"), noise(999, 2)].concat();
    let desk = Desk::new();
    let outcome = desk
        .put("a.tgz", &gzip(&tar(&[("dir/p.png", &picture), ("rom", &firmware)])))
        .extract(["a.tgz", "--unpack", "out"]);
    assert!(outcome.code == 0 && outcome.text().starts_with("a.tgz: 7 files in out"), "{}", outcome.text());
    let files = index(&desk, "a.tgz", "out/a.tgz.unpacked");
    assert!(
        files.contains(&(
            "contents.unpacked/dir/p.png.unpacked/trailer.unpacked/note".into(),
            b"after the picture".into()
        ))
    );
    assert!(
        files.contains(&(
            "contents.unpacked/rom.unpacked/99.gz.unpacked/99".into(),
            b"carved out of other bytes".into()
        ))
    );
    assert!(desk.extract(["a.tgz", "--unpack", "out", "--depth", "1"]).text().contains("1 file in out"));
    assert_eq!(count_files(&desk.path("out")), 8 + 2);
    assert_eq!(desk.put("plain", b"nothing\n").extract(["plain", "--unpack", "out"]).code, 1);
}

#[test]
fn no_name_leads_outside_or_replaces_a_file() {
    let (desk, long, deep) = (Desk::new(), "n".repeat(900), "d/".repeat(490) + "f");
    let outside = desk.path("kept").display().to_string();
    let names = [
        "../../kept",
        &outside,
        "..\\..\\kept",
        "index.jsonl",
        "a",
        "a",
        "a/b",
        "A",
        "..",
        "\x1b[2J",
        "-rf",
        "CON",
        &long,
        &deep,
    ];
    let texts = Vec::from_iter((0..names.len()).map(|number| format!("number {number}")));
    desk.put("kept", b"as it was")
        .put("a.zip", &zip_of(&Vec::from_iter(names.into_iter().zip(texts.iter().map(String::as_bytes)))));
    assert_eq!(desk.extract(["a.zip", "--unpack", "out"]).code, 0);
    let files = index(&desk, "a.zip", "out/a.zip.unpacked");
    assert!(files.iter().map(|(_, bytes)| &bytes[..]).eq(texts.iter().map(String::as_bytes)));
    assert!(files.iter().all(|(path, _)| !path.contains('\x1b') && !path.starts_with('-')));
    assert!(
        count_files(&desk.path("")) == 3 + names.len() && std::fs::read(desk.path("kept")).unwrap() == b"as it was"
    );
}

#[test]
fn a_pipe_is_unpacked_and_a_further_flag_adds_the_search() {
    let (desk, archive) = (Desk::new(), zip("a", b"flag{both_ways}"));
    assert_eq!(Outcome::of(desk.command().args(["extract", "-", "--unpack", "out"]), &archive).code, 0);
    assert_eq!(desk.put("a", &archive).extract(["a", "--unpack", "out", "--flags"]).text(), "flag{both_ways}\n");
    assert_eq!(count_files(&desk.path("out")), 4);
}

#[test]
fn what_is_locked_is_named_until_its_password_is_given() {
    let desk = Desk::new();
    let outcome = desk
        .put("a", include_bytes!("../../../warpsmith-formats/src/tests/files/xz-locked.zip"))
        .extract(["a", "--unpack", "out"]);
    assert!(outcome.code == 2 && outcome.text().contains("needs a password"));
    assert_eq!(desk.extract(["a", "--unpack", "out", "--password", "one-Qz7"]).code, 0);
}

#[test]
fn volumes_are_joined_on_a_disk_and_in_an_archive() {
    let fetched = response(200, "", &gzip(b"flag{in_two_volumes}"));
    let archive = zip("a.pcap", &pcap(RAW, &connection([4000, 80], [b"GET /a HTTP/1.1\r\n\r\n", &fetched], 9)));
    let (desk, (first, second)) = (Desk::new(), archive.split_at(archive.len() * 2 / 3));
    desk.put("a.zip.001", first)
        .put("a.zip.002", second)
        .put("b.tar", &tar(&[("a.zip.001", first), ("a.zip.002", second)]));
    for (input, step) in [("a.zip.001", "together"), ("b.tar", "together:a.zip.001")] {
        let finding = &desk.extract([input, "--json"]).json()[0]["findings"][0];
        let steps: Vec<_> = finding["steps"].as_array().unwrap().iter().map(|step| step.as_str().unwrap()).collect();
        assert!(
            steps[0] == step && desk.extract([input, "--steps", &steps.join("|")]).stdout == b"flag{in_two_volumes}"
        );
    }
    desk.extract(["b.tar", "--steps", "together"]).assert_refused("finds nothing beside the file");
}

#[test]
#[cfg(target_os = "linux")]
fn a_sparse_file_of_many_gibibytes_is_searched_where_it_has_bytes() {
    use std::os::unix::fs::FileExt;
    let desk = Desk::new();
    let file = std::fs::File::create(desk.path("huge")).unwrap();
    file.write_all_at(&gzip(b"flag{far_past_four_gibibytes}"), 50 << 30).unwrap();
    assert_eq!(desk.extract(["huge", "--flags", "--quick"]).text(), "flag{far_past_four_gibibytes}\n");
    file.set_len((1 << 40) + 1).unwrap();
    desk.extract(["huge"]).assert_refused("over the limit of 1024 GiB");
}
