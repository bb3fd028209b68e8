use data_encoding::HEXLOWER;
use serde_json::{Value, json};

use crate::{assert_says, oracle, run, run_with};

#[test]
fn json_has_a_line_for_each_nonce_with_the_oracles_solutions() {
    for backend in ["auto", "cpu"].into_iter().chain(warpsmith_tests::gpu().map(|_| "cuda")) {
        let (status, out, statistics) =
            run(&format!("solve --params 48,5 --input abcd --nonce f8ff00 --count 20 --json --backend {backend}"));
        assert_eq!((status, out.lines().count()), (0, 20), "{statistics}");
        let mut total = 0;
        for (number, line) in (0xfff8u32..).zip(out.lines()) {
            let (nonce, line) = (&number.to_le_bytes()[..3], serde_json::from_str::<Value>(line).unwrap());
            let mut solutions = Vec::new();
            for (at, indices) in oracle(&[0xab, 0xcd], nonce).iter().enumerate() {
                let hex = line["solutions"][at]["hex"].as_str().unwrap();
                equihash::is_valid_solution(48, 5, &[0xab, 0xcd], nonce, &HEXLOWER.decode(hex.as_bytes()).unwrap())
                    .unwrap();
                solutions.push(json!({"indices": indices, "hex": hex}));
            }
            total += solutions.len();
            assert_eq!(line, json!({"nonce": HEXLOWER.encode(nonce), "solutions": solutions}));
        }
        assert!(statistics.starts_with(&format!("{total} solutions from 20 nonces in ")), "{statistics}");
        assert!(statistics.ends_with(" dropped\n") && statistics.lines().count() == 1, "{statistics}");
    }
}

#[test]
fn what_is_solved_at_zcashs_parameters_verifies() {
    let puzzle = format!("--input {} --nonce {}", HEXLOWER.encode(b"block header"), "00".repeat(32));
    let (status, out, _) = run(&format!("solve {puzzle}"));
    let lines: Vec<_> = out.lines().collect();
    assert_eq!((status, lines.len(), lines[0]), (0, 3, &format!("nonce {}: 1 solution", "00".repeat(32))[..]));
    assert_says(
        run(&format!("verify {puzzle} --solution {}", lines[1].trim())),
        0,
        "valid: an Equihash 200,9 solution",
    );
}

#[test]
fn finding_nothing_is_status_1() {
    let nonce = (0..).find(|&nonce| oracle(b"", &[nonce]).is_empty()).unwrap();
    assert_says(run(&format!("solve --params 48,5 --input= --nonce {nonce:02x}")), 1, "0 solutions from 1 nonce in");
}

#[test]
fn hex_reads_the_same_however_it_is_written() {
    let solve =
        |hex| run_with(b"", &["solve", "--params=48,5", "--count=8", "--json", "--input", hex, "--nonce", hex]).1;
    let clean = solve("abcd");
    assert!(clean.contains("indices"));
    for hex in ["ABcd", "0xabcd", "0XABCD\n", " ab cd\r\n", "\"abcd\""] {
        assert_eq!(solve(hex), clean, "{hex:?}");
    }
}

#[test]
fn a_count_may_reach_the_last_nonce_but_not_pass_it() {
    let solve = |count| run(&format!("solve --params 48,5 --input 00 --nonce feff --count {count}"));
    assert!(solve(2).1.contains("nonce ffff:"));
    assert_says(solve(3), 2, "would wrap this nonce of 2 bytes");
    assert_says(solve(usize::MAX), 2, "would wrap");
}

#[test]
fn bad_input_is_refused_with_its_cause() {
    for (arguments, cause) in [
        ("--input abc --nonce 00", "--input: an odd number of hex digits (3)"),
        ("--input 00 --nonce 12g4", "--nonce: `g`, after 2 digits, is not a hex digit"),
        ("--input \x1b[2J --nonce 00", r"`\u{1b}`"),
        ("--input 00 --nonce 00 --count 0", "--count"),
        ("--input 00 --nonce 00 --params 200", "such as 200,9"),
        ("--input 00 --nonce 00 --params 200,8", "n must be a multiple of k + 1"),
        ("--input 00 --nonce 00 --params 64,7", "hardly any nonce has a solution"),
    ] {
        assert_says(run(&format!("solve {arguments}")), 2, cause);
    }
}

/// The limit of 64 GiB keeps a very large machine from setting to work.
#[test]
#[cfg(target_os = "linux")]
fn parameters_that_need_more_memory_than_there_is_are_refused() {
    let script = r#"ulimit -v 67108864; exec "$0" equihash solve --params 360,11 --input 00 --nonce 00 --backend cpu"#;
    let output = std::process::Command::new("sh").args(["-c", script]).arg(crate::binary()).output().unwrap();
    assert_says(crate::outcome(output), 2, "MiB of memory");
}
