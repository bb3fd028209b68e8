//! Bad input gets one line that names the cause, and exit code 2.

use warpsmith_tests::payloads::{gzip, sentence, small_png, tar};

use crate::{Desk, Outcome, hiding, search, search_with};

#[test]
fn files_that_cannot_be_searched() {
    let giant = [&b"P6 60000 60000 255\n"[..], &[0; 99]].concat();
    let desk = Desk::new();
    desk.put("empty", b"").put("stump", &small_png(1)[..20]).put("giant", &giant).put("folder/file", b"x");
    std::fs::File::create(desk.path("huge")).unwrap().set_len(3 << 40).unwrap();
    std::fs::create_dir(desk.path("bare")).unwrap();
    let cases = [
        ("missing", "missing: "),
        ("folder/file/below", "folder/file/below: "),
        ("empty", "empty: the file is empty"),
        ("stump", "stump: the PNG file is too damaged"),
        ("giant", "over the limit of 268435456"),
        ("huge", "over the limit of 1024 GiB"),
        ("bare", "holds no files"),
    ];
    for (name, cause) in cases {
        desk.extract([name]).assert_refused(cause);
    }
}

#[test]
fn flags_that_make_no_sense() {
    let desk = Desk::new();
    desk.put("a.png", &small_png(1)).put("b.png", &small_png(2));
    let cases = [
        ("--layout b9,rgb,lsb,xy", "\"b9\" is not 1 to 8 bits"),
        ("--layout b1,i,lsb,xy", "the file has no palette"),
        ("--layout @trailer", "no part \"trailer\""),
        ("--layout b1,r,lsb,xy --offset 64", "past the end of the stream, which has 63 bits"),
        ("b.png --layout b1,r,lsb,xy", "reads one file"),
        ("--steps base65", "\"base65\" is not known"),
        ("--steps member:a", "does not have"),
        ("--steps xor:7", "is not written as xor:HEX"),
        ("--rules b.png", "bad --rules b.png: line 1"),
        ("--pattern a(", "unclosed group"),
        ("--pattern abc{4000000000}", "too large"),
        ("--shard 5/4", "is not I/N"),
        ("--device 99", "cannot use --device 99"),
        ("--out b.png", "cannot make the folder b.png"),
        ("--report b.png", "is not a report of warpsmith"),
        ("--report nowhere/r.html", "cannot write nowhere/r.html"),
    ];
    for (flags, cause) in cases {
        desk.extract(["a.png"].into_iter().chain(flags.split(' '))).assert_refused(cause);
    }
    assert_eq!(std::fs::read(desk.path("b.png")).unwrap(), small_png(2));
}

#[test]
fn with_no_gpu_cuda_is_refused_once_and_devices_says_so() {
    let desk = Desk::new();
    desk.put("a.png", &small_png(1));
    let run =
        |arguments: &str| Outcome::of(desk.command().env("CUDA_VISIBLE_DEVICES", "").args(arguments.split(' ')), b"");
    run("extract a.png a.png --backend cuda").assert_refused("cannot use the GPU");
    assert_eq!(run("extract a.png").code, 1);
    let devices = run("devices");
    assert!(devices.code == 0 && devices.text().lines().count() == 1 && devices.text().starts_with("No GPU"));
    assert_eq!(run("devices --json").json()[0]["devices"], serde_json::json!([]));
}

#[test]
fn one_bad_file_does_not_stop_the_others() {
    let desk = Desk::new();
    desk.put("1", b"").put("3", &hiding("b1,rgb,lsb,xy", 0, &sentence(40, 1)));
    let outcome = desk.extract(["1", "2", "3", "--json"]);
    let lines: Vec<_> = outcome
        .json()
        .iter()
        .map(|line| (line["error"].is_string(), line["findings"].as_array().unwrap().len()))
        .collect();
    assert_eq!((outcome.code, outcome.stderr.lines().count(), lines), (2, 2, vec![(true, 0), (true, 0), (false, 1)]));
}

#[test]
fn a_compression_bomb_is_refused_whether_given_or_hidden() {
    let bomb = gzip(&vec![1; 1 << 20]).repeat(80);
    Desk::new().put("bomb", &bomb).extract(["bomb"]).assert_refused("compression bomb");
    let found = search(&[small_png(1), bomb].concat());
    found.assert_warns("compression bomb");
    assert_eq!(found.report["complete"], false);
}

#[test]
fn endless_nesting_stops_at_the_limit() {
    let nested = |levels| (0..levels).fold(b"flag{at_the_bottom} ".repeat(9), |inner, _| gzip(&inner));
    assert_eq!(search_with(&nested(32), &["--depth", "32"]).only().1, b"flag{at_the_bottom}");
    let found = search_with(&nested(33), &["--depth", "32"]);
    found.assert_warns("nesting deeper than the limit of 32 levels");
    assert_eq!(found.code, 2);
    let deep = (0..300).fold(b"flag{at_the_bottom}".to_vec(), |inner, level| {
        if level % 2 == 0 { tar(&[("a", &inner)]) } else { gzip(&inner) }
    });
    assert_eq!(search(&deep).code, 0);
}
