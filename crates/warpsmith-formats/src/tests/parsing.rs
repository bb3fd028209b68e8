use fastrand::Rng;
use warpsmith_tests::mutation::for_each_mutant;

use super::format as named;
use super::samples::{self, Sample};
use crate::{FORMATS, Format, Options, Parsed, Signature, Tape, identify};

fn signatures() -> impl Iterator<Item = (&'static Format, &'static Signature)> {
    FORMATS.iter().flat_map(|&format| format.signatures.iter().map(move |signature| (format, signature)))
}

fn parse_lazily(format: &Format, bytes: &[u8]) -> Option<Parsed> {
    format.measure(&mut Tape::lazy(bytes.len(), |buffer, end| buffer.extend_from_slice(&bytes[buffer.len()..end])))
}

fn tails() -> [Vec<u8>; 4] {
    [Vec::new(), samples::noise(5000), vec![0; 5000], vec![0xFF; 5000]]
}

#[test]
fn sound_files_get_their_exact_length_whatever_follows() {
    for Sample { name, format, bytes, .. } in samples::all() {
        for tail in tails() {
            let stream = [&bytes[..], &tail].concat();
            let parsed = parse_lazily(format, &stream).expect(name);
            assert_eq!((parsed.length, &parsed.damage), (bytes.len(), &None), "{name}");
            assert!(parsed.evidence >= 55.0, "{name}: {parsed:?}");
            assert_eq!(identify(&stream), Some((format, parsed)), "{name}");
        }
    }
}

#[test]
fn a_signature_matches_each_file() {
    for Sample { name, format, bytes, .. } in samples::all() {
        assert!(format.signatures.iter().any(|signature| signature.matches(&bytes)), "{name}");
    }
}

#[test]
fn signatures_are_few_and_selective() {
    assert!(signatures().filter(|(_, signature)| !signature.is_rare).count() <= 40);
    for (format, signature) in signatures().filter(|(format, _)| format.name != "zlib") {
        let least_bits = if format.name == "gzip" { 27 } else { 30 };
        assert!(u64::from_be_bytes(signature.mask).count_ones() >= least_bits, "{signature:?}");
        assert!(signature.mask.windows(3).any(|window| window == [0xFF; 3]), "{signature:?}");
    }
}

#[test]
fn cut_off_files_are_damaged_and_rank_lower() {
    for Sample { name, format, bytes, .. } in samples::all() {
        let cut = &bytes[..bytes.len() * 6 / 10];
        let parsed = parse_lazily(format, cut).expect(name);
        assert!(parsed.damage.is_some() && (1..=cut.len()).contains(&parsed.length), "{name}: {parsed:?}");
        assert!(parsed.evidence <= parse_lazily(format, &bytes).unwrap().evidence, "{name}");
    }
}

#[test]
fn filler_after_a_cut_is_left_out() {
    let bytes = samples::all().into_iter().find(|sample| sample.format == named("jpeg")).unwrap().bytes;
    let parsed = parse_lazily(named("jpeg"), &[&bytes[..1000], &[0; 5000]].concat()).unwrap();
    assert_eq!((parsed.length, parsed.damage.is_some()), (1000, true));
}

#[test]
fn a_wrong_checksum_is_damage_and_keeps_the_length() {
    for Sample { name, format, mut bytes, checked } in samples::all() {
        let Some(at) = checked else { continue };
        let sound = parse_lazily(format, &bytes).unwrap();
        bytes[at] ^= 0x10;
        let parsed = parse_lazily(format, &[&bytes[..], &samples::noise(500)].concat()).expect(name);
        assert!(parsed.damage.is_some() && parsed.evidence < sound.evidence, "{name}: {parsed:?}");
        assert_eq!(parsed.length, bytes.len(), "{name}");
    }
}

#[test]
fn a_second_pdf_header_starts_an_update_only_if_the_offsets_say_so() {
    let first = samples::pdf(b"first");
    let length_with = |next: &[u8]| parse_lazily(named("pdf"), &[&first, next].concat()).unwrap().length;
    let update = format!("%PDF-1.4\nxref\ntrailer\n<< >>\nstartxref\n{}\n%%EOF", first.len() + 9);
    assert_eq!(length_with(update.as_bytes()), first.len() + update.len());
    assert_eq!(length_with(&samples::pdf(b"second")), first.len());
}

#[test]
fn starts_without_a_signature_are_identified() {
    let mut small_window = samples::zlib(b"a short message");
    small_window[..2].copy_from_slice(b"\x18\x95");
    let whole = |format| samples::all().into_iter().find(|sample| sample.format == format).unwrap().bytes;
    let odd_stub = [b"MZ!!!!", &whole(named("pe"))[6..]].concat();
    let untagged = whole(named("mp3"))[26..].to_vec();
    for (format, bytes) in [(named("zlib"), small_window), (named("pe"), odd_stub), (named("mp3"), untagged)] {
        assert_eq!(identify(&bytes).map(|(format, parsed)| (format, parsed.length)), Some((format, bytes.len())));
    }
}

#[test]
fn rows_of_one_colour_are_no_frames_of_sound() {
    let rows = |margin: &[u8]| -> Vec<u8> {
        let start = [b"\xFF\xF3\x44\x44", margin].concat();
        samples::noise(8 * 96).chunks(96).flat_map(|row| [&start, &row[start.len()..]].concat()).collect()
    };
    assert!(identify(&rows(b"")).is_some());
    assert!(identify(&rows(&[0x44; 12])).is_none());
}

/// Random, flat or repeating bytes with the signature set into them.
fn false_candidate(signature: &Signature, mut random: Rng) -> Tape<'_> {
    let pattern: Vec<u8> = match random.u8(..4) {
        0 => Vec::new(),
        1 => vec![if random.bool() { 0 } else { 0xFF }],
        _ => (0..random.usize(1..=12)).map(|_| random.u8(..)).collect(),
    };
    let noisy_start = if pattern.is_empty() { usize::MAX } else { random.usize(..32).saturating_sub(16) };
    Tape::lazy(1 << 18, move |buffer, end| {
        for at in buffer.len()..end {
            let byte = if at < noisy_start { random.u8(..) } else { pattern[at % pattern.len()] };
            let index = at.checked_sub(signature.offset).filter(|&index| index < 8);
            buffer.push(index.map_or(byte, |index| byte & !signature.mask[index] | signature.bytes[index]));
        }
    })
}

#[test]
fn chance_bytes_after_a_signature_prove_nothing_and_are_hardly_read() {
    const CANDIDATES: usize = 5000;
    let mut random = Rng::with_seed(1);
    let mut faults = Vec::new();
    for (format, signature) in signatures() {
        let (mut read, mut most) = (0, 0.0);
        for _ in 0..CANDIDATES {
            let mut tape = false_candidate(signature, random.fork());
            most = format.measure(&mut tape).map_or(most, |parsed| parsed.evidence.max(most));
            read += tape.reach().min(tape.len());
        }
        // A JPEG segment may state any length up to 64 KiB, but such signatures are long and match seldom.
        let allowed = if matches!(format.name, "zlib" | "gzip") { 1 << 10 } else { 1 << 16 };
        if most >= 30.0 || read / CANDIDATES >= allowed {
            faults.push(format!("{}: {most} bits, and {} bytes each", format.name, read / CANDIDATES));
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn damaged_files_never_outgrow_the_tape_or_the_budget() {
    const BUDGET: usize = 4000;
    /// Room for the decompressors' windows.
    const MAX_BYTES: usize = 16 << 20;

    let samples = samples::all();
    for alike in samples.chunk_by(|one, next| one.format == next.format) {
        let (format, files) = (alike[0].format, Vec::from_iter(alike.iter().map(|sample| &sample.bytes)));
        for_each_mutant(&files, MAX_BYTES, |bytes| {
            if let Some(parsed) = parse_lazily(format, bytes) {
                assert!(parsed.length <= bytes.len() && parsed.evidence.is_finite(), "{format:?}: {parsed:?}");
            }
            // Pictures and recordings have tests of their own, with room for their samples.
            if ["png", "jpeg", "gif", "bmp", "webp", "wav"].contains(&format.name) {
                return;
            }
            let opened = format.open(&bytes.into(), &[], &Options { budget: BUDGET as u64, ..Options::default() });
            for member in opened.ok().flatten().unwrap_or_default().members {
                assert!(member.unpack(BUDGET as u64).bytes.len() <= 8 * BUDGET.max(bytes.len()), "{format:?}");
            }
        });
    }
}
