//! The whole search, on many small and awkward carriers.

use fastrand::Rng;
use warpsmith_extract::{Backend, Extractor, Finding, read_stream, replay};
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
        let is_stretch = |step: &String| ["part:", "bytes:", "layout:"].iter().any(|name| step.starts_with(name));
        for finding in
            findings.iter().filter(|finding| finding.parent.is_none() && finding.steps.iter().all(is_stretch))
        {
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

/// Wraps bytes in one more layer of any kind.
fn wrapped(inner: &[u8], random: &mut Rng) -> Vec<u8> {
    let base64 = data_encoding::BASE64.encode(inner);
    match random.u8(..14) {
        0 => payloads::gzip(inner),
        1 => payloads::zip_of(&[("a|b", b"first"), ("a|b", inner)]),
        2 => payloads::tar(&[("é ", inner)]),
        3 => [payloads::small_png(1), inner.to_vec()].concat(),
        4 => payloads::png_with_chunk(b"tEXt", format!("Comment\0{base64}").as_bytes()),
        5 => payloads::png_with_chunk(b"eXIf", &payloads::exif(&[(315, base64.as_bytes())])),
        6 => format!("<img src='data:a/b;base64,{base64}'>").into(),
        7 => data_encoding::HEXUPPER.encode(inner).into(),
        8 => inner.iter().map(|byte| byte ^ 0xA7).collect(),
        9 => inner.iter().rev().copied().collect(),
        10 => [b"....", inner.get(4..).unwrap_or_default()].concat(),
        11 => [payloads::noise(40, 1), inner.to_vec(), payloads::noise(40, 2)].concat(),
        12 => payloads::utf16(&format!("\u{FEFF}{base64}")),
        _ => inner
            .iter()
            .map(|byte| format!("{byte:08b}").replace('0', "\u{200B}").replace('1', "\u{200C}") + "a ")
            .collect::<String>()
            .into(),
    }
}

#[test]
fn every_findings_steps_replay_to_its_bytes() {
    let (extractor, steps) = (Extractor::new(Backend::Cpu), std::cell::Cell::new(0));
    for_each_seed(300, |seed| {
        let random = &mut Rng::with_seed(seed);
        let core = match random.u8(..4) {
            0 => file(random),
            1 => (0..12).flat_map(|number| format!("flag{{number_{number}}}\n").into_bytes()).collect(),
            _ => payload(random),
        };
        let file = (0..random.usize(..4))
            .fold(core, |inner, _| if inner.len() < 9000 { wrapped(&inner, random) } else { inner });
        let report = match extractor.extract(&file) {
            Err(error @ warpsmith_extract::Error::Defect(_)) => panic!("{error}"),
            outcome => outcome.unwrap_or_default(),
        };
        assert!(!report.warnings.iter().any(|warning| warning.contains("the detector")), "{:?}", report.warnings);
        for finding in report.findings {
            assert_eq!(replay(&file, &finding.steps.join(" | ")), Ok(finding.bytes), "{:?}", finding.steps);
            steps.set(steps.get() + finding.steps.len());
        }
    });
    assert!(steps.get() > 600 || std::env::var_os("WARPSMITH_SEED").is_some(), "{}", steps.get());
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
