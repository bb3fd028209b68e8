//! The whole search, on many small and awkward carriers.

use fastrand::Rng;
use warpsmith_extract::{Backend, Extractor, Finding, read_stream};
use warpsmith_tests::carriers::{self, Look};
use warpsmith_tests::{devices, for_each_seed, payloads};

/// A payload with a frame or without, whole or with a piece missing or changed.
fn payload(random: &mut Rng) -> Vec<u8> {
    let text = payloads::sentence(random.usize(1..80), random.u64(..));
    let body = match random.u8(..8) {
        0 => payloads::utf16(&String::from_utf8_lossy(&text)),
        1 => payloads::zip("a", &payloads::gzip(&text)),
        2 => payloads::zlib(&text, random.u32(..10)),
        3 => payloads::small_png(1),
        4 => data_encoding::BASE64.encode(&text).into(),
        5 => "flag{ключ_鍵} é".into(),
        _ => text,
    };
    let frames =
        [Vec::new(), format!("{}:", body.len()).into(), body.len().to_le_bytes()[..random.usize(1..=8)].to_vec()];
    let mut payload = [random.choice(frames).unwrap(), body].concat();
    let place = random.usize(..payload.len());
    match random.u8(..4) {
        0 => payload.truncate(place),
        1 => payload[place] = random.u8(..),
        _ => {}
    }
    payload
}

/// A picture, or raw bytes, that may be too small for what is written into it.
fn file(random: &mut Rng) -> Vec<u8> {
    let (look, channels) = (random.choice(Look::ALL).unwrap(), random.choice([1, 3, 3, 4]).unwrap());
    let mut picture = carriers::picture(look, random.usize(1..24), random.usize(1..24), channels, random.u64(..));
    for _ in 0..random.usize(1..4) {
        let words = ["b1 b2 b4 b8 b3p", "r rgb bgr", "lsb msb", "xy XY yX xy,planar xy,inverted"];
        let layout = words.map(|words| random.choice(words.split(' ').collect::<Vec<_>>()).unwrap()).join(",");
        let offset = if random.bool() { 0 } else { random.usize(..=picture.bits(&layout).len()) };
        picture.hide(&layout, offset, &payload(random));
    }
    match random.u8(..5) {
        0 => picture.samples,
        1 => [carriers::png(&picture), payload(random), payload(random)].concat(),
        2 if channels == 3 => carriers::bmp(&picture),
        _ => carriers::png(&picture),
    }
}

#[test]
fn every_finding_reads_back_by_its_layout() {
    let (extractor, found) = (Extractor::new(Backend::Cpu), std::cell::Cell::new(0));
    for_each_seed(150, |seed| {
        let file = file(&mut Rng::with_seed(seed));
        let findings = extractor.extract(&file).map(|report| report.findings).unwrap_or_default();
        for finding in findings.iter().filter(|finding| finding.parent.is_none() && finding.member.is_none()) {
            let layout = finding.layout.to_string().parse().unwrap();
            assert_eq!(
                read_stream(&file, &layout, finding.bit_offset, Some(finding.length)).unwrap(),
                finding.bytes,
                "{layout}"
            );
            found.set(found.get() + 1);
        }
    });
    assert!(found.get() > 80 || std::env::var_os("WARPSMITH_SEED").is_some(), "{}", found.get());
}

#[test]
fn each_device_gives_the_cpus_findings() {
    for_each_seed(4, |seed| {
        let mut picture = carriers::picture(Look::Photo, 23, 17, 1 + 2 * (seed as usize % 2), seed);
        picture.hide("b2,r,msb,Yx", 101, &payloads::gzip(b"on every device"));
        let findings = |backend| {
            let report = Extractor::new(backend).extract(&carriers::png(&picture)).unwrap();
            let summary =
                |finding: Finding| (finding.layout, finding.bit_offset, finding.sha256, finding.evidence_bits);
            (report.stats.hits, report.findings.into_iter().map(summary).collect::<Vec<_>>())
        };
        let expected = findings(Backend::Cpu);
        assert_eq!(expected.1.len(), 1);
        devices(seed).into_iter().for_each(|device| assert_eq!(findings(Backend::Device(device)), expected));
    });
}
