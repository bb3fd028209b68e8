//! Witnesses from inputs.

use serde_json::json;
use warpsmith_tests::circuits::{self, Container};

use crate::{Folder, RIGHT, WRONG_REPORT, element, prime, system, wtns};

const IMPORTS: &str = r#"(import "runtime" "printErrorMessage" (func $print_error))
    (import "runtime" "writeBufferMessage" (func $log_text))"#;

/// How circom's code reports a failed assertion, since 2.0.7 and before.
const FAIL: &str = "call $print_error i32.const 4 return";
const OLD_FAIL: &str = "(call $exception (i32.const 4))";

const ASSERTION: &str = "  an assertion failed in Sum, line 7\n";

/// `generator.wat`, with `changes` made first.
fn module(changes: &[(&str, &str)]) -> Vec<u8> {
    let escaped =
        |number: num_bigint::BigUint| number.to_bytes_le().iter().map(|byte| format!("\\{byte:02x}")).collect();
    let [prime, out]: [String; 2] = [prime(), element(-12)].map(escaped);
    let defaults = [("IMPORTS", IMPORTS), ("FAIL", FAIL), ("LOG", ""), ("AFTER", ""), ("PRIME", &prime), ("OUT", &out)];
    let fill = |text: String, (word, filling): &(&str, &str)| text.replace(word, filling);
    wat::parse_str(changes.iter().chain(&defaults).fold(include_str!("generator.wat").into(), fill)).unwrap()
}

pub fn folder(changes: &[(&str, &str)]) -> Folder {
    let folder = Folder::new();
    folder.write("c.wasm", module(changes));
    folder.write("right.json", r#"{"x": 3, "pair": ["-4", "9"]}"#);
    folder.write("wrong.json", r#"{"x": 3, "pair": ["-5", "9"]}"#);
    folder
}

#[test]
fn the_witness_is_written_for_every_way_to_write_an_input() {
    let (folder, beyond) = (folder(&[]), prime() * 2u8 + 9u8);
    let inputs = [
        r#"{"pair": [[-4], [9.0]], "x": ["3"]}"#.into(),
        format!(r#"{{"x": "0b11", "pair": ["0x{:X}", " {beyond} "], "none": []}}"#, element(-4)),
        "\u{feff}{\r\n\"x\": \"0o3\",\r\n\"pair\": [\"-4\", 0.9e1]\r\n}\r\n".into(),
    ];
    for input in inputs {
        let outcome = folder.run("witness c.wasm - out.wtns", input.as_bytes());
        assert_eq!((outcome.status, outcome.out + &outcome.complaints), (0, String::new()), "{input}");
        assert_eq!(folder.read("out.wtns"), Some(wtns(&RIGHT).bytes()));
        folder.write("out.wtns", wtns(&[1]).bytes());
    }
}

#[test]
fn a_witness_replaces_no_other_file_and_a_dash_is_standard_output() {
    let folder = folder(&[]);
    let second_input = folder.read("wrong.json");
    folder.assert_refused("witness c.wasm right.json wrong.json", "exists and is not a witness");
    assert_eq!(folder.read("wrong.json"), second_input);
    assert_eq!(folder.command("witness c.wasm right.json -").output().unwrap().stdout, wtns(&RIGHT).bytes());
}

#[test]
#[cfg(unix)]
fn a_new_witness_is_private_and_a_replaced_one_keeps_its_permissions() {
    use std::os::unix::fs::PermissionsExt;
    let folder = folder(&[]);
    folder.text("witness c.wasm right.json new.wtns", 0);
    assert_eq!(folder.0.path().join("new.wtns").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    let path = folder.0.path().join("wrong.wtns");
    std::fs::set_permissions(&path, PermissionsExt::from_mode(0o640)).unwrap();
    folder.text("witness c.wasm right.json wrong.wtns", 0);
    assert_eq!(folder.read("wrong.wtns"), folder.read("right.wtns"));
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn the_check_goes_on_past_a_failed_assertion() {
    for changes in [&[][..], &[("IMPORTS", ""), ("FAIL", OLD_FAIL)]] {
        let folder = folder(changes);
        let report = WRONG_REPORT.replacen('\n', &format!("\n{ASSERTION}"), 1);
        let expected = format!("right.json: satisfied (3 constraints)\nwrong.json{report}");
        assert_eq!(folder.text("check c.r1cs --wasm c.wasm right.json wrong.json", 1), expected);
        let json = folder.json("check c.r1cs --wasm c.wasm wrong.json", 1);
        assert_eq!(json["failed_assertions"], json!([{"template": "Sum", "line": 7, "count": 1}]));
        assert_eq!(json["violated_count"], 2);
    }
}

#[test]
fn a_failed_assertion_counts_although_every_constraint_holds() {
    let folder = folder(&[]);
    folder.write("spare.json", r#"{"x": 3, "pair": [-4, false]}"#);
    let text = folder.text("check c.r1cs --wasm c.wasm spare.json", 1);
    assert!(text.contains("none of 3 constraints violated") && text.contains(ASSERTION));
    assert_eq!(folder.json("check c.r1cs --wasm c.wasm spare.json", 1)["satisfied"], false);

    let outcome = folder.run("witness c.wasm spare.json right.wtns", b"");
    assert_eq!((outcome.status, folder.read("right.wtns")), (1, Some(wtns(&RIGHT).bytes())));
    assert!(outcome.complaints.contains("spare.json: an assertion failed in Sum, line 7"));
}

#[test]
fn a_module_that_cannot_go_on_names_the_template_and_line() {
    let stops = [
        (("FAIL", "call $print_error (return (i32.add (i32.const 2) (i32.const 2)))"), "cannot go on"),
        (("AFTER", "unreachable"), "unreachable"),
        (("AFTER", "(loop (br 0))"), "time limit of 1 s"),
    ];
    for (change, reason) in stops {
        let (folder, command) = (folder(&[change]), "check c.r1cs --wasm c.wasm wrong.json --timeout 1");
        let text = folder.text(command, 1);
        assert!(
            text.starts_with("wrong.json: no witness\n  an assertion failed") && text.contains(" in Sum, line 7\n"),
            "{text}"
        );
        assert!(text.contains(reason), "{text}");
    }
    let folder = folder(&[("AFTER", "unreachable")]);
    assert!(folder.json("check c.r1cs --wasm c.wasm wrong.json", 1)["stopped"].is_string());
    folder.assert_refused("check c.r1cs --wasm c.wasm right.json", "the witness generator stopped");
}

#[test]
fn what_the_circuit_logs_stays_out_of_the_report() {
    let log = "(call $log_text) (call $get (i32.const 4)) (call $log_number) (call $log_text)";
    let outcome = folder(&[("LOG", log), ("y is", "\\1b is")]).run("check c.r1cs --wasm c.wasm right.json", b"");
    assert_eq!(
        (&*outcome.out, &*outcome.complaints),
        ("right.json: satisfied (3 constraints)\n", "warpsmith: log: \\u{1b} is 9\n")
    );
}

#[test]
fn a_bad_input_is_refused_by_its_fault() {
    let folder = folder(&[]);
    folder.write("c.sym", circuits::sym(&["main.out", "main.x", "main.pair[0]", "main.pair[1]"]));
    for (input, cause) in [
        (r#"{"x": 3}"#, "only 1 of the circuit's 3 input values; it lacks `pair`"),
        (r#"{"X": 3, "pair": [1, 2]}"#, "no input signal named `X`"),
        (r#"{"x": 3, "pair": [1]}"#, "`pair` takes 2 values, and the input gives it 1"),
        (r#"{"x": 3, "pair": [{"a": 1}]}"#, "no input signal named `pair[0].a`"),
        (r#"{"x": 3, "pair": [1, "two"]}"#, "`pair[1]` is not a whole number"),
        (r#"{"x": 0.5}"#, "`x` is not a whole number"),
        (r#"{"x": 3.0000000000000001}"#, "`x` is not a whole number"),
        (r#"{"x": "1_0"}"#, "`x` is not a whole number"),
        (r#"{"x": "-0x4"}"#, "`x` has a sign"),
        (r#"{"x": ""}"#, "`x` is not a whole number"),
        (r#"{"x": null}"#, "`x` is null"),
        (r#"{"x": 9007199254740993}"#, "write it in quotes"),
        (r#"["1", "2"]"#, "is this a witness?"),
        (r#"{"x": 3,"#, "an input file is JSON, and this is not"),
        (&format!(r#"{{"x": {}{}}}"#, "[".repeat(100_000), "]".repeat(100_000)), "more than 127 deep"),
    ] {
        folder.write("i.json", input);
        folder.assert_refused("check c.r1cs --wasm c.wasm i.json", cause);
    }
    folder.assert_refused("check c.r1cs right.json", "needs --wasm");
}

#[test]
fn a_bad_module_is_refused_by_its_fault() {
    let (folder, intact) = (folder(&[]), module(&[]));
    let host = r#"(import "wasi_snapshot_preview1" "fd_write" (func))"#;
    for (wasm, cause) in [
        (b"(module)".into(), "not a WebAssembly module"),
        (intact[..intact.len() - 40].into(), "cut off or damaged"),
        (wat::parse_str("(module)").unwrap(), "not a witness generator of circom 2"),
        (module(&[("IMPORTS", &format!("{IMPORTS} {host}"))]), "fd_write"),
        (module(&[("getInputSize", "getFrLen")]), "circom 1"),
        (module(&[("PRIME", "\\07")]), "for the prime 7, and the circuit for bn128"),
        (module(&[("(i32.const 5)", "(i32.const -1)")]), "more than its memory can list"),
        (module(&[("(i32.const 8)", "(i32.const 9)")]), "the limit is 8"),
    ] {
        folder.write("bad.wasm", wasm);
        folder.assert_refused("check c.r1cs --wasm bad.wasm right.json", cause);
    }
    folder.write("other.r1cs", Container::r1cs(&system(6, &[])).bytes());
    folder.assert_refused("check other.r1cs --wasm c.wasm right.json", "another --O level");
    folder.assert_refused("witness c.wasm right.json ./right.json", "another of the command's files");
}

#[test]
fn a_module_that_recurses_logs_or_fills_without_end_is_stopped() {
    let endless = [
        ("(drop (call $run))", "call stack exhausted"),
        ("(loop (call $log_number) (br 0))", "time limit"),
        ("(loop (memory.fill (i32.const 1024) (i32.const 0) (i32.const 60000)) (br 0))", "time limit"),
    ];
    for (change, reason) in endless {
        folder(&[("AFTER", change)]).assert_refused("witness c.wasm right.json out.wtns --timeout 1", reason);
    }
}

#[test]
fn many_inputs_are_reported_in_their_order_with_their_outputs() {
    let (folder, names) = (folder(&[]), ["wrong.json", "right.json", "right.json", "wrong.json", "right.json"]);
    let lines = folder.text(&format!("check c.r1cs --wasm c.wasm {} --json", names.join(" ")), 1);
    let lines = lines.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
    let found: Vec<_> = lines.map(|line| json!([line["witness"], line["satisfied"], line["outputs"]])).collect();
    assert_eq!(found, names.map(|name| json!([name, name == "right.json", [element(-12).to_string()]])));
}

#[cfg(target_os = "linux")]
#[test]
fn what_was_compiled_is_kept_and_a_cache_that_is_damaged_or_cannot_be_written_changes_nothing() {
    let folder = folder(&[]);
    let (cache, run) = (folder.0.path().join("cache"), || folder.text("witness c.wasm right.json out.wtns", 0));
    run();
    let kept = walkdir::WalkDir::new(&cache).into_iter().map(|entry| entry.unwrap().into_path());
    let kept: Vec<_> = kept.filter(|path| path.is_file() && path.metadata().unwrap().len() > 500).collect();
    assert_eq!(kept.len(), 1);
    let whole = std::fs::read(&kept[0]).unwrap();
    std::fs::write(&kept[0], &whole[..whole.len() / 2]).unwrap();
    run();
    std::fs::remove_dir_all(&cache).unwrap();
    folder.write("cache", "a file");
    run();
    assert_eq!(folder.read("out.wtns"), Some(wtns(&RIGHT).bytes()));
}
