//! `--quick`, `--first`, and findings that are told before the search ends.

use std::sync::Mutex;

use warpsmith_extract::{Backend, Event, Extractor};
use warpsmith_tests::carriers::{Look, picture, png};
use warpsmith_tests::payloads::{sentence, zlib};

use crate::{Desk, search_with};

const FLAG: &str = "flag{the_early_bird}";

/// A photo with a payload in one layout, and a sentence deep in a rare one.
fn photo(layout: &str, offset: usize, payload: &[u8]) -> Vec<u8> {
    let mut photo = picture(Look::Photo, 150, 120, 3, 1);
    photo.hide("b0x10,g,msb,YX", 1000, &sentence(80, 1));
    photo.hide(layout, offset, payload);
    png(&photo)
}

fn flags_of(report: &serde_json::Value) -> Vec<&str> {
    let flags = report["findings"].as_array().unwrap().iter().flat_map(|finding| finding["flags"].as_array());
    flags.flatten().map(|flag| flag.as_str().unwrap()).collect()
}

#[test]
fn quick_finds_what_lies_in_common_layouts_and_no_more() {
    for layout in ["b1,rgb,lsb,xy", "b2,g,msb,xy", "b4,bgr,lsb,xy"] {
        let search = search_with(&photo(layout, 0, FLAG.as_bytes()), &["--quick"]);
        assert_eq!((flags_of(&search.report), search.findings.len()), (vec![FLAG], 1), "{layout}");
    }
    let desk = Desk::new();
    let outcome = desk.put("rare", &photo("b1,rgb,lsb,YX", 0, b"")).extract(["rare", "--quick"]);
    assert!(outcome.code == 1 && outcome.text().contains("Without --quick"), "{}", outcome.text());
    assert_eq!(desk.extract(["rare", "--quick", "--seeds"]).code, 2);
}

#[test]
fn first_stops_at_a_flag_wherever_it_is() {
    let packed = zlib(format!("{FLAG} and some words to go with it").as_bytes(), 9);
    for (layout, offset, payload, is_early) in [
        ("b1,rgb,lsb,xy", 0, FLAG.as_bytes(), true),
        ("b2,b,lsb,yx", 0, &packed, true),
        ("b1,rgb,lsb,xy", 50_000, FLAG.as_bytes(), true),
        ("b2,gbr,lsb,Xy", 50_000, FLAG.as_bytes(), false),
    ] {
        let search = search_with(&photo(layout, offset, payload), &["--first"]);
        assert!(
            search.code == 0 && flags_of(&search.report) == [FLAG] && search.report["complete"] == false,
            "{}",
            search.report
        );
        assert_eq!(
            search.findings.iter().all(|(finding, _)| !finding["layout"].as_str().unwrap().contains("0x10")),
            is_early
        );
    }
}

#[test]
fn first_changes_nothing_where_there_is_no_flag() {
    let file = photo("b1,rgb,lsb,xy", 0, &sentence(50, 2));
    let [all, first] = [&[][..], &["--first"]].map(|flags| search_with(&file, flags).report);
    assert_eq!((&first["findings"], &first["complete"]), (&all["findings"], &true.into()));
}

#[test]
fn first_leaves_the_rest_of_a_folder() {
    let desk = Desk::new();
    desk.put("case/a", b"nothing").put("case/b", FLAG.as_bytes());
    (0..40).for_each(|number| _ = desk.put(&format!("case/c{number}"), b"flag{one_too_many}"));
    let outcome = desk.extract(["case", "--first"]);
    assert!(outcome.code == 0 && outcome.text().ends_with("after 2 of 42 files\n"), "{}", outcome.text());
    assert!(outcome.text().contains(FLAG) && !outcome.text().contains("too_many"));
}

#[test]
fn a_watcher_hears_of_a_flag_before_the_sweep_and_the_report_is_the_same() {
    let (file, extractor) = (photo("b1,rgb,lsb,xy", 0, FLAG.as_bytes()), Extractor::new(Backend::Cpu));
    let heard = Mutex::new(Vec::new());
    let watched = extractor.extract_watched("", &file, |event| match event {
        Event::Found(finding) => heard.lock().unwrap().extend(finding.flags.clone()),
        Event::Swept(_) => heard.lock().unwrap().push("swept".to_owned()),
        _ => {}
    });
    let heard = heard.into_inner().unwrap();
    assert!(heard[0] == FLAG && heard.contains(&"swept".to_owned()), "{heard:?}");
    let [watched, plain] =
        [watched, extractor.extract(&file)].map(|report| serde_json::to_value(report.unwrap()).unwrap());
    assert_eq!((&watched["findings"], &watched["hints"]), (&plain["findings"], &plain["hints"]));
    assert_eq!(watched["stats"]["offsets"], plain["stats"]["offsets"]);
}

#[test]
fn two_handles_on_one_gpu_share_a_folder() {
    let Some(gpu) = warpsmith_tests::gpu() else { return };
    let desk = Desk::new();
    (0..8).for_each(|number| {
        _ = desk.put(&format!("case/{number}"), &photo("b2,gbr,lsb,Xy", 999 * number, FLAG.as_bytes()))
    });
    let reports = desk.extract(["case", "--json", "--device", &format!("{0},{0}", gpu.info().ordinal)]).json();
    let on_cpu = desk.extract(["case", "--json", "--backend", "cpu"]).json();
    assert_eq!(reports.len(), 8);
    for (report, on_cpu) in reports.iter().zip(on_cpu) {
        assert_eq!((&report["findings"], &report["stats"]["backend"]), (&on_cpu["findings"], &"cuda".into()));
        assert_eq!(flags_of(report), [FLAG]);
    }
}
