//! `warpsmith paths` as a user runs it.

use std::io::Write;
use std::process::{Command, Output, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

const MESSAGE: &str = "flag{one_bit_a_byte}";

/// A folder with `carrier`, whose lowest bits spell the message.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.write("carrier", carrier());
        folder
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        let path = self.0.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, bytes).unwrap();
    }

    fn run(&self, arguments: &str, input: &[u8]) -> Output {
        let binary = std::env::var_os("WARPSMITH_BINARY").unwrap_or(env!("CARGO_BIN_EXE_warpsmith").into());
        let mut command = Command::new(binary);
        command.current_dir(self.0.path()).arg("paths").args(arguments.split(' '));
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input).unwrap();
        child.wait_with_output().unwrap()
    }

    fn text(&self, arguments: &str, status: i32) -> String {
        let output = self.run(arguments, b"");
        assert_eq!(output.status.code(), Some(status), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    fn json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.text(&format!("{arguments} --json"), 0)).unwrap()
    }

    fn assert_refused(&self, arguments: &str, cause: &str) {
        let output = self.run(arguments, b"");
        let message = String::from_utf8(output.stderr).unwrap();
        assert_eq!((output.status.code(), message.lines().count(), output.stdout.len()), (Some(2), 1, 0), "{message}");
        assert!(message.contains(cause), "`{cause}` is not in: {message}");
    }
}

fn carrier() -> Vec<u8> {
    MESSAGE.bytes().flat_map(|byte| (0..8).rev().map(move |bit| 0x40 | byte >> bit & 1)).collect()
}

#[test]
fn a_message_is_ranked_first_with_its_path_and_chance() {
    let folder = Folder::new();
    let report = folder.json("carrier --bits 0x01 --top 3 --nodes 2000");
    let best = &report["candidates"][0];
    assert_eq!(best["hex"], MESSAGE.bytes().map(|byte| format!("{byte:02x}")).collect::<String>());
    assert_eq!((&best["signature"]["format"], &best["path"][159]), (&json!("flag"), &json!([159, 0])));
    assert!((best["chance_log10"].as_f64().unwrap() + 160.0 * 2f64.log10()).abs() < 1e-9);
    assert_eq!((report["candidates"].as_array().unwrap().len(), &report["cut_short"]), (3, &json!(["nodes"])));

    let piped = folder.run("- --bits 1 --nodes 2000 --backend cpu", &carrier());
    assert_eq!(String::from_utf8(piped.stdout).unwrap().lines().nth(2).unwrap().trim(), MESSAGE);
}

#[test]
fn what_any_file_would_spell_is_called_that() {
    let folder = Folder::new();
    let text = folder.text("carrier --max-bytes 6 --nodes 500", 0);
    assert!(text.contains("likely to spell") && text.contains("--max-bytes") && text.contains("at least"), "{text}");
    assert_eq!(folder.json("carrier --time-limit 0")["cut_short"], json!(["time"]));
}

#[test]
fn a_small_search_is_complete_and_counted_exactly() {
    let folder = Folder::new();
    folder.write("small", "explode!");
    let report = folder.json("small --no-early-stopping");
    assert_eq!((&report["metrics"]["paths_covered"]["exact"], &report["cut_short"]), (&json!("43046720"), &json!([])));
    assert_eq!(report["metrics"]["prefixes_evaluated"], 256);
}

#[test]
fn no_candidates_is_status_1_unless_partials_are_wanted() {
    let folder = Folder::new();
    folder.write("empty", "");
    folder.write("zeros", vec![0; 1 << 20]);
    assert!(folder.text("empty", 1).contains("no candidates"));
    assert!(folder.text("zeros", 1).contains("paths covered: 10^1000595.8 of 10^1000595.8"));

    folder.write("settings", "output: {save_partials: true, include_paths: false, metrics_verbosity: minimal}");
    let text = folder.text("zeros --config settings", 0);
    assert!(text.contains(", partial") && !text.contains("skipping") && !text.contains("covered"), "{text}");
}

#[test]
fn settings_mean_the_same_however_they_are_saved() {
    let folder = Folder::new();
    let signature = r#"{"signatures": [{"format": "mine\u001b", "signatures": [{"magic": "66 6c 61 67"}]}]}"#;
    folder.write("etc/mine.json", signature);
    let yaml = "signature_dictionary_path: mine.json\nbit_pruning:\n  mode: CUSTOM\n  custom_mask: 0x01\n\
                memoization:\n  max_entries: 500\noutput:\n  top_n_results: 2\n";
    let json = "{\n\t\"signature_dictionary_path\":\"mine.json\",\n\t\"bit_pruning\":{\"custom_mask\":1},\n\
                \t\"memoization\":{\"max_entries\":500},\"output\":{\"top_n_results\":2}\n}";
    let mut results = Vec::new();
    for text in [yaml, json] {
        let windows = format!("\u{FEFF}{}", text.replace('\n', "\r\n"));
        for bytes in [text.into(), windows.encode_utf16().flat_map(u16::to_le_bytes).collect(), windows.into_bytes()] {
            folder.write("etc/settings.txt", bytes);
            results.push(folder.json("carrier --config etc/settings.txt")["candidates"].take());
        }
    }
    assert!(results.iter().all(|result| *result == results[0]));
    assert_eq!((results[0].as_array().unwrap().len(), &results[0][0]["signature"]["format"]), (2, &json!("mine\x1b")));

    let text = folder.text("carrier --config etc/settings.txt --top 3", 0);
    assert!(text.contains("  3. ") && !text.contains('\x1b'), "{text}");
}

#[test]
fn a_file_in_another_encoding_is_refused_and_not_garbled() {
    let (folder, text) = (Folder::new(), "signatures: [{format: Café, category: , signatures: [magic: '666C']}]");
    folder.write("signatures", text);
    let report = folder.json("carrier --bits 1 --nodes 2000 --signatures signatures");
    assert_eq!(report["tightest"]["signature"]["format"], "Café");

    let latin_1: Vec<u8> = text.chars().map(|character| character as u8).collect();
    for bytes in [latin_1, text.encode_utf16().flat_map(u16::to_le_bytes).collect()] {
        folder.write("signatures", bytes);
        folder.assert_refused("carrier --signatures signatures", "save it as UTF-8");
    }
}

#[test]
fn bad_input_gets_one_line_that_names_the_cause() {
    let folder = Folder::new();
    folder.write("long", vec![0; (1 << 20) + 1]);
    for (arguments, cause) in [
        ("absent", "absent"),
        ("long", "limit of 1 MiB"),
        ("carrier --bits 0", "--bits"),
        ("carrier --top 1025", "--top"),
        ("carrier --max-bytes 0", "--max-bytes"),
        ("carrier --time-limit nan", "--time-limit"),
        ("carrier --signatures absent", "signatures in absent"),
        ("- --config -", "only one"),
    ] {
        folder.assert_refused(arguments, cause);
    }
    for (settings, cause) in [
        ("output: {top_n: 3}", "unknown field `top_n`"),
        ("output: {top_n_results: many}", "output.top_n_results"),
        ("entropy_thresholds: {min: 5, max: 4}", "entropy_thresholds.max"),
        ("heuristics: {weights: {length: .nan}}", "heuristics.weights.length"),
        ("bit_pruning: {mode: msb_only, custom_mask: 3}", "would be ignored"),
        ("{\"output\": ", "line"),
        (&"[".repeat(1_000_000), "line 1"),
    ] {
        folder.write("settings", settings);
        folder.assert_refused("carrier --config settings", cause);
    }
    for (signature, cause) in [
        ("magic: ABC", "hexadecimal"),
        ("magic: ABCD, mask: FF", "its mask 1"),
        ("magic: AB, confidence: 2", "confidence is 2"),
        ("magic: AB, offset: 99999999999", "offset"),
        (&format!("magic: {}", "AB".repeat(33)), "33"),
    ] {
        folder.write("signatures", format!("signatures: [{{format: X, signatures: [{{{signature}}}]}}]"));
        folder.assert_refused("carrier --signatures signatures", cause);
    }
}
