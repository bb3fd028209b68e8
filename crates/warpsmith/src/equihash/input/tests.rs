//! Damaged input gives an error or just what it holds.

use data_encoding::{HEXLOWER, HEXUPPER};
use warpsmith_equihash::{Params, Solution};
use warpsmith_tests::mutation::{Counting, for_each_mutant};

use super::{header_in_file, hex};

const MAX_BYTES: usize = 1 << 16;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn damaged_hex_loses_no_digit() {
    let originals = ["", "0x", "\"0XaB cd\"\r\n", "\u{feff}'00ff'", &"1f".repeat(100)].map(Vec::from);
    for_each_mutant(&originals, MAX_BYTES, |mutant| {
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
    for_each_mutant(&[main_net, regtest, block], MAX_BYTES, |mutant| {
        let header = header_in_file(mutant).ok();
        assert_eq!(header, header_in_file(HEXUPPER.encode(mutant).as_bytes()).ok());
        if let Some(header) = header {
            assert!(mutant.starts_with(&[header.input(), header.nonce()].concat()));
            assert!(header.verify().is_err());
        }
    });
}

#[test]
fn damaged_parameters_are_refused_or_keep_a_solution_whole() {
    for_each_mutant(&["200,9", "48,5", "144,5", "96,3"], 1 << 20, |mutant| {
        let Ok(params) = String::from_utf8_lossy(mutant).parse::<Params>() else { return };
        assert_eq!(params.to_string().parse::<Params>().unwrap(), params);
        if let Ok(solution) = Solution::decode(params, &[0xa5; 36]) {
            assert_eq!(solution.encode(params).unwrap(), [0xa5; 36]);
        }
    });
}
