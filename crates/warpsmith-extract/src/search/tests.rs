//! What holds for the search as a whole.

use std::io::Write;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use data_encoding::BASE64;
use warpsmith_tests::carriers::{self, Look};
use warpsmith_tests::payloads::{gzip, noise, sentence, small_png, tar, zip, zip_of};

use crate::detectors::testing::search;
use crate::{Backend, Event, Extractor, Report, Stats, replay};

fn with_message(seed: u64, message: &[u8]) -> Vec<u8> {
    let mut picture = carriers::picture(Look::Photo, 48, 40, 3, seed);
    picture.hide("b1,rgb,lsb,xy", 0, message);
    carriers::png(&picture)
}

fn archive_of(members: &[(String, Vec<u8>)]) -> Vec<u8> {
    zip_of(&Vec::from_iter(members.iter().map(|(name, bytes)| (&**name, &bytes[..]))))
}

#[test]
fn a_report_is_the_same_with_any_number_of_threads_and_with_a_watcher() {
    // The large members end batches early, and the flags repeat, so the order decides where each is said to be.
    let member = |number: u64| {
        let flag = format!("flag{{number_{}}}", number % 5);
        match number % 4 {
            0 => (format!("{number}.png"), with_message(number, flag.as_bytes())),
            1 => (format!("{number}.txt"), BASE64.encode(flag.as_bytes()).into()),
            2 => {
                (format!("{number}.gz"), gzip(&[b"SQLite format 3\0", &vec![0; 9 << 20][..], flag.as_bytes()].concat()))
            }
            _ => (format!("{number}.zip"), zip("a", &sentence(99, number))),
        }
    };
    let file = archive_of(&Vec::from_iter((0..20).map(member)));
    let report = |threads, is_watched| {
        let mut extractor = Extractor::new(Backend::Cpu);
        extractor.threads = Some(threads);
        let report = if is_watched { extractor.extract_watched("", &file, |_| {}) } else { extractor.extract(&file) };
        format!("{:?}", Report { stats: Stats::default(), ..report.unwrap() })
    };
    let alone = report(1, false);
    assert!((0..5).all(|number| alone.contains(&format!("flag{{number_{number}}}"))));
    assert!(alone == report(7, false) && alone == report(3, true));
}

#[test]
fn thousands_of_layers_are_followed_and_are_few_findings() {
    let wrap = |bytes: Vec<u8>, layer: usize| match layer {
        _ if layer.is_multiple_of(700) => gzip(BASE64.encode(&bytes).as_bytes()),
        _ if layer.is_multiple_of(2) => gzip(&bytes),
        _ => zip("a", &bytes),
    };
    let file = (1..=2100).fold(b"flag{at_the_very_bottom}".to_vec(), wrap);
    let report = search(&file);
    assert_eq!(report.findings[0].flags, ["flag{at_the_very_bottom}"]);
    assert!(report.complete && report.findings.len() <= 4 && report.files.len() < 40, "{:?}", report.warnings);
}

#[test]
fn the_first_flag_in_a_last_note_is_found_before_any_picture_is_swept() {
    let pictures = (0..30).map(|seed| (format!("{seed}.png"), small_png(seed)));
    let file = archive_of(&Vec::from_iter(pictures.chain([("note".into(), b"flag{at_the_end}".into())])));
    let slow_tasks = AtomicUsize::new(0);
    let watcher =
        |event: Event| _ = slow_tasks.fetch_add(matches!(event, Event::Running("sweep" | "views")).into(), Relaxed);
    let report = Extractor::new(Backend::Cpu).until_first_flag().extract_watched("", &file, watcher).unwrap();
    assert_eq!((&*report.findings[0].preview, slow_tasks.into_inner()), ("flag{at_the_end}", 0));
    assert!(report.files.len() < 3);
}

#[test]
fn a_search_that_runs_out_of_time_says_so() {
    let report = Extractor::new(Backend::Cpu).with_timeout(Duration::from_nanos(1)).extract(&small_png(1)).unwrap();
    assert!(!report.complete && report.warnings == ["the time ran out before the search's end"]);
}

#[test]
fn a_deep_search_is_advised_only_where_it_tries_more() {
    let tries_more = |extractor: Extractor, file: &[u8]| extractor.extract(file).unwrap().deep_tries_more;
    assert!(tries_more(Extractor::new(Backend::Cpu), &small_png(1)));
    assert!(!tries_more(Extractor::new(Backend::Cpu).deep(), &small_png(1)));
    assert!(!tries_more(Extractor::new(Backend::Cpu), &sentence(300, 1)));
}

#[test]
fn a_large_member_is_searched_a_window_at_a_time() {
    const WINDOW: usize = 8 << 20;
    let mut member = b"\x7FELF\x02\x01\x01".repeat(3);
    member.resize(5 * WINDOW, 0);
    member[WINDOW - 9..][..18].copy_from_slice(b"flag{on_the_edge!}");
    let inner = zip_of(&[("a", &noise(200_000, 1)), ("b", BASE64.encode(b"flag{past_the_overlap}").as_bytes())]);
    member[3 * WINDOW - 1000..][..inner.len()].copy_from_slice(&inner);
    let (bytes, mut file) = (tar(&[("disk", &member[1..])]), tempfile::tempfile().unwrap());
    file.write_all(&bytes).unwrap();
    let report = Extractor::new(Backend::Cpu).extract_file("", file, None).unwrap();
    for flag in ["flag{on_the_edge!}", "flag{past_the_overlap}"] {
        let finding = report.findings.iter().find(|finding| finding.preview == flag).expect(flag);
        assert_eq!(replay(&bytes, &finding.steps.join("|")).unwrap(), flag.as_bytes());
    }
}
