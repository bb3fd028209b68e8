//! Scores against those of explodethosebits 0.3.0 (PyPI, MIT licence), whose model this search follows.

use warpsmith_paths::{Search, Settings, Signatures};

const SIGNATURES: &str = r#"{"signatures": [
    {"format": "A", "signatures": [{"magic": "25504446", "confidence": 0.8}], "footer": {"magic": "454F46", "required": true}},
    {"format": "B", "signatures": [{"magic": "41400043", "mask": "FFF000FF", "offset": 2}], "footer": {"magic": "21"}}
]}"#;

/// What the package gives for each string, with those signatures: entropy, heuristic score, and score.
const PACKAGE: [(&[u8], f64, f64, f64); 15] = [
    (b"A", 0.00000, 0.75000, 0.34500),
    (&[0; 4], 0.00000, 0.31682, 0.24505),
    (b"hello, world", 3.02206, 1.00000, 0.45000),
    (b"aaaaaaaaaaaaaaab", 0.33729, 0.91865, 0.45559),
    (b"\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\x01", 0.28640, 0.38895, 0.29668),
    ("é€😀".as_bytes(), 3.16992, 0.75000, 0.37500),
    (b"\xe0\x80\x80a\xed\xa0\x80", 2.12809, 0.65238, 0.34571),
    (b"ab\xf0\x9f\x98", 2.32193, 0.73000, 0.36900),
    (b"\xf0\xc3\xa9", 1.58496, 0.65000, 0.31500),
    (b"\xc3(\x1b\t\xff", 2.32193, 0.67000, 0.35100),
    (b"%PDF-1.4", 3.00000, 1.00000, 0.67400),
    (b"..%PDF-1.4 and EOF", 3.68354, 1.00000, 0.82000),
    (b"..AB?C", 2.25163, 1.00000, 0.81000),
    (b"...AB?C!", 2.40564, 1.00000, 0.82200),
    (b"AB?C..", 2.25163, 1.00000, 0.45000),
];

#[test]
fn scores_agree_with_the_package() {
    let search = Search::new(Settings::default(), Signatures::parse(SIGNATURES.as_bytes()).unwrap()).unwrap();
    for (bytes, entropy, heuristic, score) in PACKAGE {
        let found = search.assess(bytes).unwrap();
        let errors = [found.heuristics.entropy - entropy, found.heuristics.score - heuristic, found.score - score];
        assert!(errors.iter().all(|error| error.abs() < 2e-5), "{}: {found:?}", bytes.escape_ascii());
    }
}
