//! Each fault ends in status 2 and one line that names it.

use warpsmith_tests::circuits::{self, Container};

use crate::{Folder, NAMES, RIGHT, element, prime, r1cs, wtns};

// Offsets in the header sections.
const PRIME: usize = 4;
const COUNT: usize = 36;
const CONSTRAINTS: usize = 60;

fn cut(file: &Container, lost: usize) -> Vec<u8> {
    let bytes = file.bytes();
    bytes[..bytes.len() - lost].into()
}

#[test]
fn a_bad_circuit_is_refused() {
    let mut later = r1cs();
    later.version = 2;
    let cases = [
        (vec![], "the file is empty"),
        (b"r1cs\x01".into(), "the file is cut off"),
        (cut(&r1cs(), 1), "the file is cut off"),
        (cut(&r1cs(), 52), "the file is cut off: it has 2 of the 3 sections"),
        (cut(&r1cs(), 200), "the file is cut off"),
        ([r1cs().bytes(), vec![0; 7]].concat(), "7 bytes more"),
        (b"pragma circom 2.0.0;".into(), "not a circuit"),
        (wtns(&RIGHT).bytes(), "swapped"),
        (later.bytes(), "version 2"),
        (r1cs().without(1).bytes(), "no header section"),
        (r1cs().without(2).bytes(), "no constraint section"),
        (r1cs().with_section(2, &[]).bytes(), "more than one constraint section"),
        (r1cs().with_word(1, 0, 48).bytes(), "elements 48 bytes"),
        (r1cs().with_word(1, PRIME, 2).bytes(), "prime is even"),
        (r1cs().with_word(1, COUNT, 0).bytes(), "no wires"),
        (r1cs().with_word(1, COUNT, u32::MAX).bytes(), "4294967295 wires"),
        (r1cs().with_word(1, COUNT, u32::MAX).without(3).bytes(), "4294967295 wires"),
        (r1cs().with_word(1, CONSTRAINTS, u32::MAX).bytes(), "4294967295 constraints"),
        (r1cs().with_word(1, CONSTRAINTS, 2).bytes(), "120 bytes more"),
        (r1cs().with_word(2, 0, u32::MAX).bytes(), "constraint 0 counts 4294967295 terms"),
        (r1cs().with_word(2, 4, 6).bytes(), "constraint 0 uses wire 6, out of range"),
        // With more labels than wires it was optimised, and then no circom counts a wire too few.
        (r1cs().with_word(2, 4, 5).with_word(1, COUNT + 16, 9).bytes(), "constraint 0 uses wire 5, out of range"),
        (r1cs().with_word(2, 36, u32::MAX).bytes(), "coefficient that is not below the prime"),
    ];
    let folder = Folder::new();
    for (file, cause) in cases {
        folder.write("bad", file);
        folder.assert_refused("check bad right.wtns", cause);
        folder.assert_refused("info bad --json", cause);
    }
    for section in [4, 5] {
        folder.write("gated", r1cs().with_section(section, &[1; 20]).bytes());
        folder.assert_refused("check gated right.wtns", "gated: the circuit has custom gates");
    }
}

#[test]
fn a_bad_witness_is_refused() {
    let (small, mut unreduced) = ([1, 2, 3, 4, 5].map(element), RIGHT.map(element));
    unreduced[4] = prime();
    let json = |value: &str| format!(r#"["1", "2", {value}, "4", "5"]"#).into_bytes();
    let cases = [
        (vec![], "bad: the file is empty"),
        (cut(&wtns(&RIGHT), 32), "the file is cut off"),
        (r1cs().bytes(), "this is a circuit"),
        (Container::wtns(&circuits::prime("vesta"), &small).bytes(), "prime vesta, and the circuit for bn128"),
        (Container::wtns(&circuits::prime("goldilocks"), &small).bytes(), "prime goldilocks"),
        (wtns(&[0; 5]).bytes(), "wire 0 is the constant 1"),
        (Container::wtns(&prime(), &unreduced).bytes(), "wire 4 is not below the prime"),
        (wtns(&[1; 6]).bytes(), "too many values: 6"),
        (wtns(&[1; 4]).bytes(), "too few values: 4"),
        (wtns(&[1; 4]).bytes(), "another --O level"),
        (wtns(&RIGHT).sections[1].1.clone(), "a witness with no header"),
        (wtns(&RIGHT).with_word(1, COUNT, u32::MAX).bytes(), "4294967295 values"),
        (wtns(&RIGHT).with_word(1, COUNT, 4).bytes(), "counts 4 values"),
        (circuits::json(&unreduced).into(), "wire 4 is not below the prime"),
        (json(&format!("\"{}\"", "9".repeat(78))), "wire 2 is not below the prime"),
        (json(&format!("\"{}\"", "9".repeat(1 << 20))), "wire 2 is not below the prime"),
        (json("\"-3\""), "wire 2 is negative"),
        (json("\"0x3\""), "wire 2 is not a string of decimal digits"),
        (json("\"\""), "wire 2 is not a string of decimal digits"),
        (json("123456789012345678901234567890"), "may have been rounded"),
        (json("null"), "expected a decimal string"),
        (b"[]".into(), "too few values: 0"),
        (br#"["1", "2"#.into(), "cut off"),
        (br#"{"x": "3"}"#.into(), "like an input file"),
        (json("\"3\"").repeat(2), "trailing characters"),
        (circuits::sym(&NAMES).into(), "like a .sym file"),
        (vec![0; 99], "neither a .wtns file nor valid JSON"),
    ];
    let folder = Folder::new();
    for (file, cause) in cases {
        folder.write("bad", file);
        folder.assert_refused("check c.r1cs bad", cause);
    }
}

#[test]
fn files_that_cannot_be_opened_are_named() {
    let folder = Folder::new();
    folder.assert_refused("check absent right.wtns", "absent: ");
    folder.assert_refused("check c.r1cs absent", "absent: ");
    folder.assert_refused("check c.r1cs .", ".: ");
    folder.assert_refused("check c.r1cs right.wtns --sym absent", "absent: ");
    folder.assert_refused("check - -", "only one file can come from standard input");
}

#[test]
fn a_bad_sym_file_costs_only_the_names() {
    let folder = Folder::new();
    let cases = [
        ("1,1,0,main.out\n\n2;2;0;main.x\n".into(), "c.sym: line 3 is not of the form"),
        (circuits::sym(&["a"; 5]), "line 9 names wire 5, and the circuit has 5 wires"),
        (circuits::sym(&NAMES).replace('\n', "\r"), "carriage return"),
        ("0".repeat(1 << 21), "too long"),
    ];
    for (text, cause) in cases {
        folder.write("c.sym", text);
        assert!(folder.text("check c.r1cs right.wtns", 0).contains("satisfied"));
        for (flag, status) in [("", 1), (" --sym c.sym", 2)] {
            let outcome = folder.run(&format!("check c.r1cs wrong.wtns wrong.wtns{flag}"), b"");
            assert_eq!((outcome.status, outcome.complaints.lines().count()), (status, 1));
            assert!(outcome.complaints.contains(cause), "{}", outcome.complaints);
            assert!(outcome.out.contains("(-w[2]) * (w[3]) = -w[1]"));
        }
    }
    folder.write("c.sym", circuits::sym(&NAMES[..2]));
    assert!(folder.run("check c.r1cs wrong.wtns", b"").complaints.contains("only 2 of the 4 signals have a name"));
}
