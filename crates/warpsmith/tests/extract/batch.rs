//! Many files, and what is written about them.

use std::collections::BTreeSet;

use warpsmith_tests::payloads::{sentence, small_png, zip};

use crate::{Desk, Outcome, hiding};

fn names(outcome: &Outcome) -> Vec<String> {
    outcome.json().iter().map(|line| line["file"].as_str().unwrap().replace('\\', "/")).collect()
}

#[test]
fn shards_split_a_folder_whether_counted_from_zero_or_one() {
    let desk = Desk::new();
    let all: Vec<_> = (10..40).map(|n| format!("case/{}/{n}.png", n / 10)).collect();
    all.iter().for_each(|name| _ = desk.put(name, &small_png(1)));
    let whole = desk.extract(["case", "--json"]);
    assert_eq!((whole.code, names(&whole)), (1, all.clone()));
    for shards in [["0/3", "1/3", "2/3"], ["1/3", "2/3", "3/3"]] {
        let shares = shards.map(|shard| names(&desk.extract(["case", "--json", "--shard", shard])));
        assert!(shares.iter().all(|share| !share.is_empty()));
        let mut together = shares.concat();
        together.sort();
        assert_eq!(together, all);
    }
}

#[test]
fn out_never_overwrites_and_no_name_inside_decides_a_path() {
    let desk = Desk::new();
    let file = [small_png(1), zip("../../escape.txt", b"flag{stay_inside}")].concat();
    desk.put("a/x.png", &file).put("b/x.png", &file).put("out/x.png-1.zip", b"mine");
    assert_eq!(desk.extract(["a", "b", "--out", "out"]).code, 0);
    let listing = |folder| {
        std::fs::read_dir(desk.path(folder)).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap())
    };
    assert_eq!(listing("").collect::<BTreeSet<_>>(), ["a", "b", "out"].map(String::from).into());
    assert_eq!(listing("out").filter(|name| name.starts_with("x.png-")).count(), 5);
    assert_eq!(std::fs::read(desk.path("out/x.png-1.zip")).unwrap(), b"mine");
}

#[test]
fn standard_input_is_a_file_like_any_other() {
    let outcome =
        Outcome::of(Desk::new().command().args(["extract", "-"]), &hiding("b1,rgb,lsb,xy", 0, &sentence(30, 2)));
    assert!(outcome.code == 0 && outcome.text().contains("b1,rgb,lsb,xy at bit 0"), "{}", outcome.text());
}

#[test]
fn hidden_text_stays_text_in_the_terminal() {
    let desk = Desk::new();
    desk.put("x", &[small_png(1), zip("\x1b]0;title\x07\u{9b}", "flag{\u{202e}reversed} \r\n".as_bytes())].concat());
    for flags in [&["x"][..], &["x", "--json"]] {
        let outcome = desk.extract(flags);
        assert!(
            outcome.text().contains("reversed")
                && !outcome.text().contains(['\x1b', '\x07', '\r', '\u{9b}', '\u{202e}'])
        );
    }
}

#[test]
fn overwritten_low_bits_give_a_hint_and_no_finding() {
    use warpsmith_tests::carriers::{Look, picture, png};
    let (mut photo, noise) = (picture(Look::Photo, 320, 240, 3, 3), picture(Look::Noise, 320 * 240 / 8, 1, 1, 4));
    photo.hide("b1,g,lsb,xy", 0, &noise.samples);
    let outcome = Desk::new().put("x.png", &png(&photo)).extract(["x.png"]);
    assert!(
        outcome.code == 1 && outcome.text().contains("hint: the lowest bits look overwritten (g "),
        "{}",
        outcome.text()
    );
}
