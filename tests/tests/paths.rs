//! The bit-path search on every back end, against a brute-force walk and against each other.

use data_encoding::HEXLOWER;
use fastrand::Rng;
use serde_json::json;
use warpsmith_paths::settings::Bits;
use warpsmith_paths::{Assessment, Limit, Outcome, Search, Settings, Signatures};
use warpsmith_reference::paths::{self as oracle, Scores, Signature};
use warpsmith_tests::{devices, for_each_seed, gpu, payloads};

const GIF: &[u8] =
    b"GIF89a\x01\0\x01\0\x80\0\0\0\0\0\xFF\xFF\xFF!\xF9\x04\x01\0\0\0\0,\0\0\0\0\x01\0\x01\0\0\x02\x02D\x01\0;";
const BMP: &[u8] = b"BM\x1E\0\0\0\0\0\0\0\x1A\0\0\0\x0C\0\0\0\x01\0\x01\0\x01\0\x18\0abc\0";
const WAV: &[u8] = b"RIFF\x28\0\0\0WAVEfmt \x10\0\0\0\x01\0\x01\0@\x1F\0\0@\x1F\0\0\x01\0\x08\0data\x04\0\0\0tone";

fn png() -> Vec<u8> {
    let mut file = Vec::new();
    png::Encoder::new(&mut file, 1, 1).write_header().unwrap().write_image_data(&[7]).unwrap();
    file
}

fn random(rng: &mut Rng, length: usize) -> Vec<u8> {
    (0..length).map(|_| rng.u8(..)).collect()
}

/// Random bytes whose lowest bits are the payload.
fn hide(rng: &mut Rng, payload: &[u8]) -> Vec<u8> {
    let bits = payload.iter().flat_map(|byte| (0..8).rev().map(move |bit| byte >> bit & 1));
    bits.map(|bit| rng.u8(..) & !1 | bit).collect()
}

fn settings(mask: u8, top: usize) -> Settings {
    let mut settings = Settings::default();
    settings.bit_pruning = Bits::from_mask(mask).unwrap();
    settings.output.top_n_results = top;
    settings
}

/// Signatures so short, and so loosely masked, that they often match.
fn loose_signatures(rng: &mut Rng, count: usize) -> Vec<Signature> {
    let one = |_| {
        let length = rng.usize(1..=3);
        Signature {
            magic: random(rng, length),
            mask: (0..length).map(|_| rng.u8(..) & rng.u8(..)).collect(),
            offset: rng.usize(..2),
            confidence: f64::from(rng.u8(50..=100)) / 100.0,
            footer: rng.bool().then(|| (vec![rng.u8(..4) << 6; rng.usize(1..=2)], rng.bool())),
        }
    };
    (0..count).map(one).collect()
}

/// Each signature's format is its index.
fn dictionary(signatures: &[Signature]) -> Signatures {
    let format = |(index, one): (usize, &Signature)| {
        let (magic, mask) = (HEXLOWER.encode(&one.magic), HEXLOWER.encode(&one.mask));
        let footer =
            |(magic, required): &(Vec<u8>, bool)| json!({"magic": HEXLOWER.encode(magic), "required": required});
        json!({
            "format": index.to_string(),
            "signatures": [{"magic": magic, "mask": mask, "offset": one.offset, "confidence": one.confidence}],
            "footer": one.footer.as_ref().map(footer),
        })
    };
    let file = json!({"signatures": signatures.iter().enumerate().map(format).collect::<Vec<_>>()});
    Signatures::parse(file.to_string().as_bytes()).unwrap()
}

/// The CPU's outcome, which each device must give too.
fn agreed(search: &Search, input: &[u8], devices: impl IntoIterator<Item = warpsmith_runtime::Device>) -> Outcome {
    let cpu = search.run(input).unwrap();
    for device in devices {
        let mut other = search.clone().on(device.clone()).run(input).unwrap();
        assert!(other.metrics.gpu_busy_share.take().is_some());
        other.metrics.wall_seconds = cpu.metrics.wall_seconds;
        assert_eq!((&other.metrics, &other.cut_short), (&cpu.metrics, &cpu.cut_short), "{device:?}");
        assert_eq!((&other.candidates, &other.tightest), (&cpu.candidates, &cpu.tightest), "{device:?}");
    }
    cpu
}

fn assert_scores(bytes: &[u8], found: &Assessment, expected: &Scores) {
    let signature = found.signature.as_ref().map(|found| (found.format.parse().unwrap(), found.offset));
    assert_eq!(
        (oracle::ticks(found.score), signature, found.structure_score, found.heuristics.max_null_run),
        (oracle::ticks(expected.total), expected.signature, expected.structure, expected.longest_zeros),
        "{bytes:02x?}"
    );
    assert!((found.heuristics.score - expected.heuristic).abs() < 1e-12, "{bytes:02x?}");
    assert!((found.heuristics.entropy - expected.entropy).abs() < 1e-12, "{bytes:02x?}");
}

fn check_against_walk(seed: u64, input: &[u8], mask: u8, stages: Option<[usize; 3]>) -> oracle::Walk {
    let mut rng = Rng::with_seed(seed);
    let signatures = loose_signatures(&mut rng, [0, 3, 300][seed as usize % 3]);
    let mut settings = settings(mask, [1024, 7][seed as usize % 2]);
    let stop = &mut settings.early_stopping;
    stop.enabled = stages.is_some();
    [stop.level1_bytes, stop.level2_bytes, stop.level3_bytes] = stages.unwrap_or([4, 8, 16]);
    let top = settings.output.top_n_results;

    let outcome = agreed(&Search::new(settings, dictionary(&signatures)).unwrap(), input, devices(seed));
    let (walk, metrics) = (oracle::search(input, mask, &signatures, stages), &outcome.metrics);
    assert_eq!(outcome.cut_short, []);
    assert_eq!(metrics.paths_covered.exact, Some(walk.paths_evaluated + walk.paths_pruned));
    assert_eq!(metrics.paths_evaluated.unwrap().exact, Some(walk.paths_evaluated));
    assert_eq!(metrics.paths_pruned.unwrap().exact, Some(walk.paths_pruned));
    assert_eq!(
        (metrics.prefixes_evaluated, metrics.prefixes_stopped),
        (walk.prefixes_evaluated, walk.prefixes_stopped)
    );
    assert_eq!(outcome.tightest.map(|found| found.bytes), walk.tightest);
    assert_eq!(outcome.candidates.len(), walk.candidates.len().min(top));
    for (found, expected) in outcome.candidates.iter().zip(&walk.candidates) {
        let path: oracle::Path = found.path.iter().map(|at| (at.byte, at.bit)).collect();
        assert_eq!((&found.bytes, &path), (&expected.bytes, &expected.path));
        assert_scores(&found.bytes, &found.assessment, &expected.scores);
    }
    walk
}

#[test]
fn without_early_stopping_the_search_equals_a_walk() {
    for_each_seed(3, |seed| {
        let mut rng = Rng::with_seed(seed);
        for (length, mask) in [(0, 0xFF), (1, 0xFF), (5, 0xFF), (7, 0xF0), (8, 0x81), (10, 0x81), (17, 0x04)] {
            check_against_walk(seed, &random(&mut rng, length), mask, None);
        }
    });
}

#[test]
fn early_stopping_prunes_what_a_walk_prunes() {
    for_each_seed(4, |seed| {
        // A pair of bytes for each rule: equal, poor, and poor only once the thresholds have risen.
        let pair = [*b"AA", [0, 0x10], [0x80, 0x01], [0xF8, 0]][seed as usize % 4];
        let input = [hide(&mut Rng::with_seed(seed), &pair), vec![0, 1]].concat();
        let walks = [[2, 2, 3], [2, 2, 2]].map(|stages| check_against_walk(seed, &input, 0x01, Some(stages)));
        assert!(walks.iter().all(|walk| walk.prefixes_stopped != [0; 3]));
        assert!(seed != 0 || walks[0].paths_pruned > 0);
    });
}

#[test]
fn scores_equal_the_naive_ones() {
    const AWKWARD: &[u8] = b"\0\0\t\x1FA~\x7F\x80\x8F\x90\x9F\xA0\xBF\xC1\xC2\xDF\xE0\xED\xEE\xF0\xF4\xF5";
    for_each_seed(8, |seed| {
        let mut rng = Rng::with_seed(seed);
        let signatures = loose_signatures(&mut rng, seed as usize);
        let mut settings = Settings::default();
        settings.limits.max_bytes = 1024;
        let search = Search::new(settings, dictionary(&signatures)).unwrap();
        let mut strings = vec![random(&mut rng, 1024), [vec![0; 1000], random(&mut rng, 9)].concat()];
        strings.extend((0..2000).map(|_| (0..rng.usize(1..20)).map(|_| *rng.choice(AWKWARD).unwrap()).collect()));
        for bytes in strings {
            assert_scores(&bytes, &search.assess(&bytes).unwrap(), &oracle::score(&bytes, &signatures));
        }
    });
}

#[test]
fn validators_pass_sound_files_and_agree_on_damaged_ones() {
    for (file, magic) in [(png(), 4), (payloads::small_png(1), 4), (GIF.into(), 4), (BMP.into(), 2), (WAV.into(), 4)] {
        let (magic, mask) = (file[..magic].to_vec(), vec![0xFF; magic]);
        let signatures = [Signature { magic, mask, offset: 0, confidence: 0.9, footer: None }];
        let mut settings = Settings::default();
        settings.limits.max_bytes = 1024;
        let search = Search::new(settings, dictionary(&signatures)).unwrap();
        let check = |bytes: &[u8]| {
            let found = search.assess(bytes)?;
            assert_scores(bytes, &found, &oracle::score(bytes, &signatures));
            Some(found.structure_score)
        };
        let behind = |gap: usize| check(&[vec![b' '; gap], file.clone()].concat());
        assert_eq!(behind(0), Some(1.0));
        if file.len() < 512 {
            assert_eq!((behind(512), behind(513)), (Some(1.0), Some(0.5)));
        }
        let (padded, mut rng, mut broken) = ([&file[..], &[1; 60]].concat(), Rng::with_seed(1), 0);
        for length in (1..padded.len()).filter(|length| *length != file.len()).take(150) {
            assert_eq!(check(&padded[..length]), Some(0.5), "{length} bytes");
            for _ in 0..20 {
                let mut damaged = padded[..length].to_vec();
                damaged[rng.usize(..length)] ^= [0xFF, 1 << rng.u8(..8)][rng.usize(..2)];
                broken += usize::from(check(&damaged) == Some(0.0));
            }
        }
        assert!(broken > 0);
    }
}

#[test]
fn a_payload_comes_first_through_a_narrow_trie() {
    for (seed, payload) in (0..).zip([&png()[..], GIF, WAV, b"%PDF-1.4 meet at nine %%EOF", b"flag{one_bit_a_byte}"]) {
        let input = hide(&mut Rng::with_seed(seed), payload);
        let mut narrow = settings(0x01, 5);
        narrow.memoization.max_entries = 4 * payload.len();
        narrow.performance.batch_size = 600;
        narrow.performance.cuda_streams = 1 + seed as usize % 2;
        let outcome = agreed(&Search::new(narrow, Signatures::built_in()).unwrap(), &input, devices(seed));
        assert_eq!((&outcome.candidates[0].bytes[..], &outcome.cut_short[..]), (payload, &[Limit::Nodes][..]));
        assert!(outcome.metrics.trie_nodes <= 4 * payload.len() as u64);
    }
}

#[test]
fn a_payload_comes_first_from_the_far_end_of_the_longest_input() {
    for payload in [&png()[..], GIF, WAV, b"%PDF-1.4 meet at nine %%EOF"] {
        let mut input = vec![0; warpsmith_paths::MAX_INPUT_BYTES - 8 * payload.len()];
        input.extend(hide(&mut Rng::with_seed(1), payload));
        let outcome = agreed(&Search::new(settings(0x01, 3), Signatures::built_in()).unwrap(), &input, gpu());
        assert_eq!(outcome.candidates[0].bytes.escape_ascii().to_string(), payload.escape_ascii().to_string());
    }
}

#[test]
fn a_binary_payload_with_no_validator_is_the_tightest() {
    for payload in [&payloads::gzip(b"meet at nine")[..], b"\x89PNG\r\n\x1A\n", b"\xFF\xD8\xFF\xE0\0\x10JFIF\xFF\xD9"] {
        let input = hide(&mut Rng::with_seed(1), payload);
        let outcome = agreed(&Search::new(settings(0x01, 1), Signatures::built_in()).unwrap(), &input, gpu());
        assert_eq!(outcome.tightest.unwrap().bytes, payload);
    }
}

#[test]
fn a_full_trie_keeps_the_same_nodes_on_every_back_end() {
    for_each_seed(4, |seed| {
        let mut rng = Rng::with_seed(seed);
        let (input, signatures) = (random(&mut rng, 31 + 40 * seed as usize), loose_signatures(&mut rng, 12));
        let mut settings = settings([0xFF, 0x81][seed as usize % 2], 40);
        (settings.memoization.max_entries, settings.limits.max_bytes) = (rng.usize(60..200), 6);
        settings.output.save_partials = seed >= 2;
        settings.performance.max_parallel_workers = seed as usize;
        let outcome = agreed(&Search::new(settings, dictionary(&signatures)).unwrap(), &input, devices(seed));
        assert_eq!(outcome.cut_short.contains(&Limit::Length), input.len() > 48);
        assert!(outcome.cut_short.contains(&Limit::Nodes));
        assert!(outcome.metrics.paths_covered.log10 < outcome.metrics.paths_total.log10);
    });
}

#[test]
fn the_widest_and_deepest_searches_agree_on_a_gpu() {
    let Some(device) = gpu() else { return };
    for (mask, nodes, max_bytes) in [(0xFF, 1 << 18, 5), (0xFF, 1 << 16, 128), (0x01, 1 << 15, 1024)] {
        let mut settings = settings(mask, 1024);
        (settings.memoization.max_entries, settings.limits.max_bytes) = (nodes, max_bytes);
        let input = random(&mut Rng::with_seed(1), 100_000);
        let outcome = agreed(&Search::new(settings, Signatures::built_in()).unwrap(), &input, [device.clone()]);
        assert_eq!((outcome.candidates.len(), outcome.metrics.depth_bytes), (1024, max_bytes));
    }
}
