use data_encoding::{HEXLOWER, HEXUPPER};
use warpsmith_equihash::{Params, Solution};

use crate::{assert_says, oracle, run, run_with};

const VALID: &str = "valid: an Equihash 48,5 solution\n  the difficulty target is not checked\n";

/// A regtest header's input, nonce and solution.
fn parts() -> (Vec<u8>, [u8; 32], Vec<u32>) {
    let input = [&[4, 0, 0, 0][..], &[0xab; 104]].concat();
    let mut nonces = (1..).map(|first| std::array::from_fn(|at| if at == 0 { first } else { 0 }));
    nonces.find_map(|nonce: [u8; 32]| Some((input.clone(), nonce, oracle(&input, &nonce).pop()?))).unwrap()
}

fn encode(indices: &[u32]) -> Vec<u8> {
    Solution::new(indices.into()).encode(Params::REGTEST).unwrap()
}

fn header() -> Vec<u8> {
    let (input, nonce, indices) = parts();
    [&input[..], &nonce, &[36], &encode(&indices)].concat()
}

fn verify(input: &[u8], nonce: &[u8], solution: &[u8]) -> (i32, String, String) {
    let [input, nonce, solution] = [input, nonce, solution].map(|bytes| HEXLOWER.encode(bytes));
    run(&format!("verify --params 48,5 --input {input} --nonce {nonce} --solution {solution}"))
}

fn verify_file(file: impl AsRef<[u8]>) -> (i32, String, String) {
    run_with(file.as_ref(), &["verify", "--header", "header.txt"])
}

#[test]
fn the_broken_rule_is_named() {
    let (input, nonce, mut indices) = parts();
    assert_says(verify(&input, &nonce, &encode(&indices)), 0, "valid");
    assert_says(verify(b"other", &nonce, &encode(&indices)), 1, "invalid: no collision");
    indices.rotate_left(16);
    assert_says(verify(&input, &nonce, &encode(&indices)), 1, "invalid: wrong order");
    indices[1] = indices[0];
    assert_says(verify(&input, &nonce, &encode(&indices)), 1, "invalid: repeated index");
    assert_says(verify(&input, &nonce, &[0; 35]), 2, "has 36 bytes, and this has 35");
}

#[test]
fn common_slips_are_pointed_out() {
    let (input, mut nonce, indices) = parts();
    let solution = encode(&indices);
    assert_says(verify(&input, &nonce, &[&[36], &solution[..]].concat()), 0, "compact size");
    assert_says(verify(&header()[..140], &nonce, &solution), 1, "already end with the nonce");
    nonce.reverse();
    assert_says(verify(&input, &nonce, &solution), 1, "the nonce's bytes reversed");
}

#[test]
fn a_header_reads_the_same_however_it_is_saved() {
    let (binary, valid) = (header(), (0, VALID.to_owned(), String::new()));
    let hex = HEXLOWER.encode(&binary);
    let wrapped: String = binary.chunks(30).map(|line| HEXUPPER.encode(line) + "\r\n").collect();
    let utf16 = |order: fn(u16) -> [u8; 2]| format!("\u{feff}{wrapped}").encode_utf16().flat_map(order).collect();
    let texts = [format!("0x{hex}\n"), format!("\"{hex}\"\n"), format!("\u{feff}{hex}"), wrapped.clone()];
    for text in &texts {
        assert_eq!(run_with(b"", &["verify", "--header", text]), valid, "{text:?}");
    }
    for file in texts.map(Vec::from).into_iter().chain([binary, utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)]) {
        assert_eq!(verify_file(&file), valid, "{file:?}");
        assert_eq!(run_with(&file, &["verify", "--header", "-"]), valid, "{file:?}");
    }
}

#[test]
fn a_whole_block_is_read_as_far_as_its_header() {
    let mut block = [&header()[..], &[2, 5, 0, 0, 0x80], &[0; 200]].concat();
    assert_says(verify_file(&block), 0, "a whole block, of 2 transactions");
    block[50] ^= 1;
    assert_says(verify_file(&block), 1, "invalid: no collision");
}

#[test]
fn what_is_no_header_is_refused_with_its_cause() {
    let header = header();
    let with_size = |size: &[u8]| [&header[..140], size, &header[141..]].concat();
    for (file, cause) in [
        (vec![], "it is empty"),
        (header[..140].into(), "140 bytes end before the solution"),
        (header[..176].into(), "after 35 of the solution's 36 bytes"),
        ([&header[..], &[0]].concat(), "178 bytes and not 177"),
        (header.repeat(3), "not a block's transactions"),
        (with_size(&[]), "compact size between the nonce and the solution is missing"),
        (with_size(&[100]), "a length of 100 bytes"),
        (with_size(&[0xff; 9]), "a length of 18446744073709551615 bytes"),
        (with_size(&[0xfd, 36, 0]), "shortest form"),
        (HEXLOWER.encode(&header)[1..].into(), "odd number"),
        ("ab".repeat(32).into(), "a block's hash"),
        (r#"{"result": "04"}"#.into(), "this is JSON"),
    ] {
        assert_says(verify_file(file), 2, cause);
    }
    assert_says(run("verify --header missing.bin"), 2, "there is no file `missing.bin`");
    assert_says(run("verify --header header.txt --nonce 00"), 2, "cannot be used with");
    assert_says(run("verify --input 00 --nonce 00"), 2, "--solution");
    assert_says(run_with(&header, &["verify", "--header=-", "--params=200,9"]), 2, "one for 48,5");
}
