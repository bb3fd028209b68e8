//! What the commands print.

use num_bigint::BigUint;
use serde_json::{Value, json};
use warpsmith_tests::circuits::{self, Container};

use crate::{Folder, WRONG_REPORT, element, prime, r1cs, system, wtns};

#[test]
fn a_violation_is_written_with_names_and_values() {
    let folder = Folder::new();
    assert_eq!(folder.text("check c.r1cs right.wtns", 0), "right.wtns: satisfied (3 constraints)\n");
    let backends = ["auto", "cpu"].into_iter().chain(warpsmith_tests::gpu().map(|_| "cuda"));
    for backend in backends {
        let report = folder.text(&format!("check c.r1cs wrong.wtns --backend {backend}"), 1);
        assert_eq!(report, format!("wrong.wtns{WRONG_REPORT}"));
    }
}

#[test]
fn json_has_values_as_the_witness_does() {
    let decimal = |value| element(value).to_string();
    let twelve_fifths = (element(12) * element(5).modinv(&prime()).unwrap() % prime()).to_string();
    let signal = |wire: u32, name: &str, value: i64, repairs: String| {
        let value = decimal(value);
        json!({"wire": wire, "name": name, "value": value, "mending_values": [repairs]})
    };
    let signals = [
        signal(2, "main.x", 3, twelve_fifths),
        signal(3, "main.y", -5, decimal(-4)),
        signal(1, "main.out", -12, decimal(-15)),
    ];
    let first = json!({
        "index": 0, "constraint": "(-main.x) * (main.y) = -main.out", "a": decimal(-3), "b": decimal(-5), "c": "12",
        "signals": signals, "terms_omitted": 0,
    });
    assert_eq!(
        Folder::new().json("check c.r1cs wrong.wtns --limit 1", 1),
        json!({"witness": "wrong.wtns", "satisfied": false, "constraints": 3, "violated_count": 2, "violated": [first], "outputs": [decimal(-12)]})
    );
}

#[test]
fn powers_of_two_and_fractions_are_shown_as_such() {
    let (folder, p) = (Folder::new(), prime());
    let (power, over) =
        (|exponent: u32| element(1) << exponent, |n: i64, d: BigUint| element(n) * d.modinv(&p).unwrap() % &p);
    let hash = element(3).modpow(&element(1000), &p);
    let forms = [
        (power(15), "32768"),
        (power(16), "2^16"),
        (power(253), "2^253"),
        (&p - power(250), "-2^250"),
        (power(64) - 1u8, "18446744073709551615"),
        (over(1, element(2)), "1/2"),
        (over(-22, element(7)), "-22/7"),
        (over(-3, power(200)), "-3/2^200"),
        (hash.clone(), &hash.to_string()),
    ];
    for (value, form) in forms {
        let mut system = system(2, &[[&[(1, 1)], &[(0, 1)], &[]]]);
        system.constraints[0][0][0].1 = value.clone();
        system.wires = 5;
        folder.write("c.r1cs", Container::r1cs(&system).bytes());
        folder.write("w", Container::wtns(&p, &[element(1), value, element(0), element(0), element(0)]).bytes());
        let text = folder.text("check c.r1cs w", 1);
        assert!(
            text.contains(&format!("({form}*main.out) * (1) = 0\n    main.out = {form}  (would hold with 0)\n")),
            "{text}"
        );
    }
}

#[test]
fn a_linear_constraint_is_an_equation_and_a_bit_has_two_repairs() {
    let folder = Folder::new();
    let (sum, bit): ([&[_]; 3], [&[_]; 3]) =
        ([&[], &[], &[(2, 1), (3, 2), (1, -1)]], [&[(2, 1), (0, -1)], &[(2, 1)], &[]]);
    folder.write("c.r1cs", Container::r1cs(&system(5, &[sum, bit, [&[(2, 1)], &[(2, 1)], &[(4, 1), (0, 7)]]])).bytes());
    let text = folder.text("check c.r1cs wrong.wtns", 1);
    assert!(text.contains("constraint 0: main.out = main.x + 2*main.y\n") && text.contains("left = -12, right = -7\n"));
    assert!(text.contains("= 0\n    main.x = 3  (would hold with 0 or 1)\n"));
    assert!(
        text.contains("main.x     = 3  (would hold with 4 or -4)\n    main.spare = 9  (would hold with 2)\n"),
        "{text}"
    );
}

#[test]
fn each_value_repairs_and_none_is_left_out() {
    let (folder, mut rng) = (Folder::new(), fastrand::Rng::with_seed(0));
    // The first is small enough to try every value. Then come primes with many and few factors of 2 in p − 1.
    for prime in [97u8.into(), prime(), circuits::prime("secq256r1"), circuits::prime("goldilocks")] {
        let mut case = circuits::Case::new(&mut rng, prime.clone(), 5, &[[3, 3, 2]; 30], circuits::uniform);
        case.witness[2] = circuits::uniform(&mut rng, &prime);
        folder.write("c.r1cs", Container::r1cs(&case.system).bytes());
        folder.write("w", circuits::json(&case.witness));
        let mut pairs = 0;
        for violation in folder.json("check c.r1cs w", 1)["violated"].as_array().unwrap() {
            for signal in violation["signals"].as_array().unwrap() {
                let holds = |value: &BigUint| {
                    let mut witness = case.witness.clone();
                    witness[signal["wire"].as_u64().unwrap() as usize] = value.clone();
                    let sides = &case.system.constraints[violation["index"].as_u64().unwrap() as usize];
                    let [a, b, c] = sides.each_ref().map(|side| case.system.value(side, &witness));
                    a * b % &prime == c
                };
                let given = signal["mending_values"].as_array().unwrap().iter();
                let given: Vec<BigUint> = given.map(|value| value.as_str().unwrap().parse().unwrap()).collect();
                assert!(
                    given.iter().all(holds) && (0..97u8).map(BigUint::from).filter(holds).all(|x| given.contains(&x))
                );
                assert!(signal["wire"] != 2 || !given.is_empty(), "its first value repairs it");
                pairs += usize::from(given.len() == 2);
            }
        }
        assert!(pairs > 0);
    }
}

#[test]
fn a_bad_witness_does_not_hide_the_others() {
    let folder = Folder::new();
    let outcome = folder.run("check c.r1cs missing wrong.wtns c.sym right.wtns --json", b"");
    let lines: Vec<Value> = outcome.out.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let seen: Vec<_> = lines.iter().map(|line| (line["satisfied"].as_bool(), line["error"].is_string())).collect();
    assert_eq!(seen, [(None, true), (Some(false), false), (None, true), (Some(true), false)]);
    assert_eq!((outcome.status, outcome.complaints.lines().count()), (2, 2));
    assert!(folder.text("check c.r1cs wrong.wtns right.wtns", 1).ends_with("right.wtns: satisfied (3 constraints)\n"));
}

#[test]
fn long_constraints_and_lists_are_shortened_visibly() {
    let folder = Folder::new();
    let terms: Vec<_> = (1..40).map(|wire| (wire, 1)).collect();
    folder.write("long.r1cs", Container::r1cs(&system(40, &[[&[], &[], &terms[..]]; 130])).bytes());
    folder.write("ones", wtns(&[1; 40]).bytes());

    let short = folder.text("check long.r1cs ones", 1);
    assert_eq!(short.matches(" + w[12] + [27 more terms] = 0\n").count(), 10);
    assert!(
        short.ends_with("--full shows all]\n    left = 39, right = 0\n  [120 more violations; --limit shows more]\n")
    );
    let full = folder.text("check long.r1cs ones --full --limit all", 1);
    assert_eq!((full.matches("w[39] = 1").count(), full.contains("more")), (130, false));

    let report = folder.json("check long.r1cs ones", 1);
    let indices = report["violated"].as_array().unwrap().iter().map(|item| item["index"].as_u64().unwrap());
    assert!(indices.eq(0..100));
    assert_eq!(report["violated_count"], 130);
}

#[test]
fn a_long_path_that_all_names_share_is_written_once() {
    let (folder, scope) = (Folder::new(), "main.hasher[16].compression[0]");
    let names = ["sum.out", "sum.é", "sum.è", "spare"].map(|name| format!("{scope}.{name}"));
    folder.write("c.sym", circuits::sym(&names.each_ref().map(String::as_str)));
    let text = folder.text("check c.r1cs wrong.wtns", 1);
    assert!(
        text.contains(&format!("constraint 0 in {scope}.sum: (-é) * (è) = -out\n    {scope}.sum.é   = 3 ")),
        "{text}"
    );
}

#[test]
fn names_stay_inert() {
    let folder = Folder::new();
    folder.write("c.sym", circuits::sym(&["o", "x\x1b[2J", "y\u{202e}", "s\x1b]0;title\x07"]));
    for (arguments, status) in [("check c.r1cs wrong.wtns", 1), ("info c.r1cs", 0)] {
        let (text, json) = (folder.text(arguments, status), folder.text(&format!("{arguments} --json"), status));
        assert!(text.contains(r"\u{1b}") && json.contains(r"\u001b"));
        assert!((text + &json).chars().all(|character| matches!(character, ' '..='~' | '\n')));
    }
}

#[test]
fn the_status_stands_when_nobody_reads_the_report() {
    let (folder, (reader, writer)) = (Folder::new(), std::io::pipe().unwrap());
    drop(reader);
    let status = folder.command("check c.r1cs right.wtns wrong.wtns").stdout(writer).status().unwrap();
    assert_eq!(status.code(), Some(1));
}

#[test]
fn info_names_the_wires_that_no_constraint_mentions() {
    let folder = Folder::new();
    assert!(
        folder.text("info c.r1cs", 0).ends_with("No constraint mentions 1 wire:\n  main.spare (wire 4, private)\n")
    );
    let expected = json!({
        "circuit": "c.r1cs", "prime": prime().to_string(), "prime_name": "bn128", "constraints": 3, "terms": 9,
        "wires": 5, "public_outputs": 1, "public_inputs": 1, "private_inputs": 0, "labels": 5, "custom_gates": false,
        "unconstrained_count": 1, "unconstrained": [{"wire": 4, "name": "main.spare", "role": "private"}],
    });
    assert_eq!(folder.json("info c.r1cs", 0), expected);

    folder.write("none.r1cs", Container::r1cs(&system(200, &[])).bytes());
    let text = folder.text("info none.r1cs", 0);
    assert!(text.contains("199 wires:\n  wire 1 (output)\n  wire 2 (public input)\n  wire 3 (private)\n"));
    assert!(text.ends_with("[99 more wires; --limit shows more]\n"));
    assert_eq!(folder.json("info none.r1cs", 0)["unconstrained"][198]["wire"], 199);

    folder.write("gated.r1cs", r1cs().with_section(4, &[1; 20]).bytes());
    assert!(folder.text("info gated.r1cs", 0).contains("custom gates"));
}
