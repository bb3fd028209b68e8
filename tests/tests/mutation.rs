//! Damaged layout names, patterns, settings and signatures give an error, or something that can be used.

use warpsmith_extract::{Backend, Extractor, Layout, Pattern, read_stream};
use warpsmith_paths::settings::Bits;
use warpsmith_paths::{Search, Settings, Signatures};
use warpsmith_tests::mutation::{Counting, for_each_mutant, peak_of};

const MAX_BYTES: usize = 4 << 20;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn layout_names() {
    let names = [
        "b1,rgb,lsb,xy",
        "b3p,bgr,msb,Yx,prime",
        "b0x80,b,lsb,XY",
        "r3g2b3, lsb",
        "2b,bY",
        "b0b101,grb,planar,lowfirst,inverted",
        "b1,c2,byte1",
        "b1,ia,@frame2",
        "@file",
    ];
    let picture = [&b"P6 3 2 65535\n"[..], &[0x5a; 36]].concat();
    for_each_mutant(&names, MAX_BYTES, |name| {
        let Ok(layout) = String::from_utf8_lossy(name).parse::<Layout>() else { return };
        let read = |layout: &Layout| read_stream(&picture, layout, 3, None).ok();
        assert_eq!(read(&layout.to_string().parse().unwrap()), read(&layout), "{}", name.escape_ascii());
    });
}

#[test]
fn steps_and_encoded_text() {
    let text = "key: bWVldCBhdCB0aGUgbm9ydGggZ2F0ZQ== 0x6d,0x65 01101101 -- . . - <~D.Oh7+CT;%+EV:.+Du+8FD*~> synt{n_o} \u{200B}\u{200C}";
    let file = warpsmith_tests::payloads::zip("a", text.as_bytes());
    let steps = [
        "member:a | bytes:5:32 | base64 | xor:a7 | shift:3 | swap:4 | layout:b1,lsb,by,@file:3:2",
        "unpack | names | part:text | field:a#2 | charset:utf-16le",
        "member:a | lines:zero-width>digits:01:8:0;ascii85;integer;morse;decimal;binary;base58;z85",
        "tar:repair;member:%61>selectors;layout:chunk:1,zlib",
    ];
    for_each_mutant(&steps, MAX_BYTES, |steps| drop(warpsmith_extract::replay(&file, &String::from_utf8_lossy(steps))));
    let extractor = Extractor::new(Backend::Cpu).skip(&["sweep", "chains"]).unwrap();
    // The first search builds the tables that all later ones share.
    extractor.extract(text.as_bytes()).unwrap();
    for_each_mutant(&[text], MAX_BYTES, |text| {
        let outcome = extractor.extract(text);
        assert!(!format!("{outcome:?}").contains("failed on this file"), "{}", text.escape_ascii());
    });
}

/// It takes half a second and keeps every reading that it has yet to follow, so it has a test and a limit of its own.
#[test]
fn the_search_for_chains_holds_little_when_it_finds_nothing() {
    const MAX_BYTES: usize = 64 << 20;
    let extractor = Extractor::new(Backend::Cpu).only(&["chains"]).unwrap();
    let noise = warpsmith_tests::payloads::noise(3000, 1);
    let letters: Vec<_> = noise.iter().map(|own| b'a' + own % 26).collect();
    let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    for text in [&b"key: 0x6d,0x65 01e01101 --"[..], &noise[..40], &letters[..60], &letters] {
        let peak = one_thread.install(|| peak_of(|| drop(extractor.extract(text).unwrap())));
        assert!(peak <= MAX_BYTES, "{peak} bytes were held for {}", text.escape_ascii());
    }
}

#[test]
fn patterns() {
    /// The regex library stops building at 10 MiB, and builds in both directions.
    const MAX_BYTES: usize = 128 << 20;
    for_each_mutant(&["KEY-[0-9a-f]{8}", r"(?i)ab\{.+\}", "(one|two)s?"], MAX_BYTES, |pattern| {
        if let Err(error) = Pattern::new(&String::from_utf8_lossy(pattern)) {
            assert!(!error.to_string().is_empty());
        }
    });
}

#[test]
fn bit_masks() {
    for_each_mutant(&["exhaustive", "MSB-only", "0x0F", "0b101", "15"], MAX_BYTES, |text| {
        assert!(String::from_utf8_lossy(text).parse::<Bits>().map_or(true, |bits| bits.mask() != 0));
    });
}

fn with_utf16(texts: &[&str]) -> Vec<Vec<u8>> {
    let utf16 = format!("\u{feff}{}", texts[0]).encode_utf16().flat_map(u16::to_le_bytes).collect();
    texts.iter().map(|&text| text.into()).chain([utf16]).collect()
}

#[test]
fn settings() {
    let files = with_utf16(&[
        "bit_pruning: {mode: custom, custom_mask: 0x0F}\r\nlimits:\r\n  seconds: 1.5e1 # soon\r\n  max_bytes: 9\r\n",
        "early_stopping:\n  level1_bytes: &n 3\n  enabled: no\noutput:\n  top_n_results: *n\n  metrics_verbosity: full",
        r#"{"heuristics": {"weights": {"length": 0.5}, "max_null_run": 4}, "memoization": {"max_entries": 50}}"#,
    ]);
    assert!(files.iter().all(|file| Settings::parse(file).is_ok()));
    let none = Signatures::parse(b"signatures: []").unwrap();
    for_each_mutant(&files, MAX_BYTES, |file| match Settings::parse(file) {
        Ok(settings) => drop(Search::new(settings, none.clone()).unwrap()),
        Err(error) => assert!(!error.to_string().is_empty()),
    });
}

#[test]
fn signatures() {
    let files = with_utf16(&[
        "signatures:\r\n- format: A\r\n  signatures:\r\n  - {magic: 42 4D, mask: FF F0, offset: 1, confidence: 0.5}\r\n",
        "signatures: [{format: é, category: x, signatures: [magic: &m '47494638'], footer: {magic: *m}}]",
        r#"{"signatures": [{"format": "B", "signatures": [{"magic": "89504E47"}], "footer": {"magic": "00", "required": true}}]}"#,
    ]);
    assert!(files.iter().all(|file| Signatures::parse(file).is_ok()));
    for_each_mutant(&files, MAX_BYTES, |file| match Signatures::parse(file) {
        Ok(signatures) => drop(Search::new(Settings::default(), signatures).unwrap()),
        Err(error) => assert!(!error.to_string().is_empty()),
    });
}
