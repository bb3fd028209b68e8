//! Many files, and what is written about them.

use std::collections::BTreeSet;

use warpsmith_tests::payloads::{sentence, small_png, zip, zip_of};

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
    desk.put("a/x.png", &file).put("b/x.png", &file).put("out/a/x.png-1.zip", b"mine");
    assert_eq!(desk.extract(["a", "b", "--out", "out"]).code, 0);
    let listing = |folder| {
        std::fs::read_dir(desk.path(folder)).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap())
    };
    assert_eq!(listing("").collect::<BTreeSet<_>>(), ["a", "b", "out"].map(String::from).into());
    let saved = |folder| listing(folder).filter(|name| name.starts_with("x.png-")).count();
    assert_eq!((listing("out").count(), saved("out/a"), saved("out/b")), (2, 3, 2));
    assert_eq!(std::fs::read(desk.path("out/a/x.png-1.zip")).unwrap(), b"mine");
}

#[test]
fn standard_input_is_a_file_like_any_other() {
    let outcome =
        Outcome::of(Desk::new().command().args(["extract", "-"]), &hiding("b1,rgb,lsb,xy", 0, &sentence(30, 2)));
    assert!(outcome.code == 0 && outcome.text().contains("in the layout b1,rgb,lsb,xy"), "{}", outcome.text());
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

#[test]
fn an_empty_file_in_a_folder_is_no_error() {
    let desk = Desk::new();
    let outcome = desk.put("case/empty", b"").put("case/a.png", &small_png(1)).extract(["case", "--json"]);
    assert_eq!((outcome.code, &*outcome.stderr, &outcome.json()[1]["format"]), (1, "", &"empty".into()));
}

#[cfg(target_os = "linux")]
#[test]
fn a_file_that_exhausts_memory_gets_its_own_error() {
    use std::os::unix::process::CommandExt;

    // One bit a pixel, which takes 32 times the room once each has its colour.
    let words = |words: &[u32]| words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>();
    let header =
        [b"BM".to_vec(), words(&[0, 0, 62, 40, 16_384, 16_384, 0x1_0001, 0, 0, 0, 0, 0, 0, 0, 0xFF_FFFF])].concat();
    let desk = Desk::new();
    let hidden = hiding("b1,rgb,lsb,xy", 0, &sentence(40, 1));
    desk.put("case/1", &hidden).put("case/2", &[header, vec![0; 32 << 20]].concat()).put("case/3", &hidden);
    let mut command = desk.command();
    command
        .args(["extract", "case", "--json", "--backend", "cpu"])
        .env("RAYON_NUM_THREADS", "2")
        .env("MALLOC_ARENA_MAX", "1");
    let limit = libc::rlimit { rlim_cur: 700 << 20, rlim_max: 700 << 20 };
    // SAFETY: `setrlimit` may be called between fork and exec.
    unsafe { command.pre_exec(move || Ok(_ = libc::setrlimit(libc::RLIMIT_AS, &limit))) };
    let outcome = Outcome::of(&mut command, b"");
    outcome.assert_refused("case/2: there is not enough memory");
    let found: Vec<_> = outcome.json().iter().map(|line| line["findings"].as_array().unwrap().len()).collect();
    assert_eq!(found, [1, 0, 1]);
}

#[test]
fn detectors_are_listed_and_chosen_by_name() {
    let desk = Desk::new();
    desk.put("a", &[hiding("b1,rgb,lsb,xy", 0, &sentence(40, 1)), b"and a trailer".to_vec()].concat());
    let layouts = |flags: &[&str]| {
        let report = &desk.extract([&["a", "--json"], flags].concat()).json()[0];
        report["findings"].as_array().unwrap().iter().map(|finding| finding["layout"].to_string()).collect::<Vec<_>>()
    };
    assert_eq!(layouts(&["--only", "sweep,flags"]), ["\"b1,rgb,lsb,xy\""]);
    assert_eq!(layouts(&["--skip", "sweep,wide"]), ["\"@trailer\""]);
    desk.extract(["a", "--only", "swep"]).assert_refused("no detector \"swep\"");
    let listed = desk.extract(["--list-detectors"]);
    assert!(listed.code == 0 && listed.text().lines().any(|line| line.starts_with("sweep ")));
}

#[test]
fn escape_codes_and_direction_overrides_are_spelt_out_in_the_report() {
    let desk = Desk::new();
    desk.put(
        "x",
        &[small_png(1), zip("a\u{202e}gnp.exe", "flag{\u{202e}reversed}".as_bytes()), b"clear \x1b[2J it".to_vec()]
            .concat(),
    );
    assert_eq!(desk.extract(["x", "--report", "r.html"]).code, 0);
    let page = std::fs::read_to_string(desk.path("r.html")).unwrap();
    assert!(!page.contains(['\u{202e}', '\x1b']) && page.contains(r"flag{\u{202e}reversed}"));
}

#[test]
fn the_flag_comes_first_and_then_the_way_to_it() {
    let file = [small_png(1), zip("note.txt", b"ZmxhZ3t0b2xkX2ZpcnN0fQ==")].concat();
    let outcome = Desk::new().put("a.png", &file).extract(["a.png"]);
    let expected = [
        "a.png: 3 findings",
        "  flag: flag{told_first}",
        "  └─ zip, 138 bytes; after the IEND chunk",
        "     │  note.txt: ZmxhZ3t0b2xkX2ZpcnN0fQ==",
        "     └─ base64, 22 bytes; in member \"note.txt\"",
        "        └─ flag, 16 bytes; decoded from base64",
        "              --steps 'part:trailer | member:note.txt | bytes:0:22 | base64'",
    ];
    assert_eq!(Vec::from_iter(outcome.text().lines().take(7)), expected);
}

#[test]
fn quiet_leaves_out_clean_files_and_flags_all_but_the_sure_flags() {
    let desk = Desk::new();
    desk.put("case/clean", b"nothing here\n").put("case/one", b"flag{one_of_two} and flag{two_of_two}\n");
    desk.put("case/pieces", &zip_of(&[("a", b"start: flag{only_a_"), ("b", b"end: guess}")]));
    let quiet = desk.extract(["case", "--quiet"]);
    assert!(
        !quiet.text().contains("clean") && quiet.text().ends_with("3 files: 2 with findings\n"),
        "{}",
        quiet.text()
    );
    assert_eq!(desk.extract(["case", "--quiet", "--json"]).json().len(), 2);
    let flags = desk.extract(["case", "--flags"]);
    assert_eq!((flags.code, flags.text()), (0, "flag{one_of_two}\nflag{two_of_two}\n"));
    assert!(flags.stderr.contains("flag{only_a_guess} is a guess"), "{}", flags.stderr);
    assert_eq!(desk.extract(["case/pieces", "--flags"]).code, 1);
}

#[test]
fn a_timeout_ends_a_long_search_for_keys_and_the_next_file_has_its_own() {
    let desk = Desk::new();
    desk.put("a.jpg", include_bytes!("files/steghide.jpg")).put("b.txt", b"flag{in_good_time}");
    let outcome = desk.extract(["a.jpg", "b.txt", "--json", "--timeout", "2", "--mask", "?d?a?a?a?a?a?a?a?a"]);
    let [slow, quick] = &outcome.json()[..] else { panic!("{}", outcome.stderr) };
    assert!(slow["complete"] == false && slow["warnings"].to_string().contains("the time ran out"), "{slow}");
    assert_eq!(quick["complete"], true);
}
