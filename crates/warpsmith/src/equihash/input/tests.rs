//! Damaged input gives an error or just what it holds. `WARPSMITH_MUTATIONS` sets how much of it each reader is given.

use data_encoding::{HEXLOWER, HEXUPPER};
use fastrand::Rng;
use warpsmith_tests::for_each_seed;

use super::{header_in_file, hex};

fn for_each_mutant(originals: &[Vec<u8>], check: impl Fn(&[u8])) {
    let count = std::env::var("WARPSMITH_MUTATIONS").map_or(3000, |count| count.parse().expect("a number"));
    for_each_seed(count, |seed| {
        let mut rng = Rng::with_seed(seed);
        let mut bytes = rng.choice(originals).unwrap().clone();
        for _ in 0..rng.usize(1..4) {
            // Prefixes lie at the start, and the solution's size 140 bytes in.
            let at = [rng.usize(..4), rng.usize(138..146), rng.usize(..=bytes.len())][rng.usize(..3)].min(bytes.len());
            let end = [at, at + 1, at + rng.usize(..40), usize::MAX][rng.usize(..4)].min(bytes.len());
            let byte = [rng.u8(..), rng.choice(*b"0xXfF\"' \r\n{\0\x24\xfd\xfe\xff").unwrap()][rng.usize(..2)];
            bytes.splice(at..end, vec![byte; [0, 1, 1, 9][rng.usize(..4)]]);
        }
        check(&bytes);
    });
}

#[test]
fn damaged_hex_loses_no_digit() {
    let originals = ["", "0x", "\"0XaB cd\"\r\n", "\u{feff}'00ff'", &"1f".repeat(100)].map(Vec::from);
    for_each_mutant(&originals, |mutant| {
        let text = String::from_utf8_lossy(mutant);
        if let Ok(bytes) = hex(&text) {
            let mut digits = text.to_ascii_lowercase().replacen("0x", "", 1);
            digits.retain(|character| character.is_alphanumeric());
            assert_eq!(HEXLOWER.encode(&bytes), digits);
        }
    });
}

#[test]
fn a_damaged_header_reads_alike_as_binary_and_as_hex() {
    let header = |size: &[u8], length| [&[4, 0, 0, 0], &[7; 136][..], size, &vec![0xa5; length]].concat();
    let (main_net, regtest) = (header(&[0xfd, 0x40, 0x05], 1344), header(&[36], 36));
    let block = [&regtest[..], &[1, 4, 0, 0, 0x80], &[0; 60]].concat();
    for_each_mutant(&[main_net, regtest, block], |mutant| {
        let header = header_in_file(mutant).ok();
        assert_eq!(header, header_in_file(HEXUPPER.encode(mutant).as_bytes()).ok());
        if let Some(header) = header {
            assert!(mutant.starts_with(&[header.input(), header.nonce()].concat()));
            assert!(header.verify().is_err());
        }
    });
}
