//! The commands for circom circuits, as a user runs them.

mod bad_input;
mod ceremony;
mod inputs;
mod proofs;
mod reports;
mod saved_forms;

use std::io::Write;
use std::process::{Command, Stdio};

use num_bigint::BigUint;
use serde_json::Value;
use tempfile::TempDir;
use warpsmith_reference::r1cs::System;
use warpsmith_tests::circuits::{self, Container};

const NAMES: [&str; 4] = ["main.out", "main.x", "main.y", "main.spare"];
const RIGHT: [i64; 5] = [1, -12, 3, -4, 9];
const WRONG: [i64; 5] = [1, -12, 3, -5, 9];

/// What `check` prints for `WRONG`, after the file's name.
const WRONG_REPORT: &str = ": 2 of 3 constraints violated
  constraint 0: (-main.x) * (main.y) = -main.out
    main.x   = 3  (would hold with 12/5)
    main.y   = -5  (would hold with -4)
    main.out = -12  (would hold with -15)
    A = -3, B = -5, C = 12
  constraint 2: 2*main.x + 3*main.y + 6 = 0
    main.x = 3  (would hold with 9/2)
    main.y = -5  (would hold with -4)
    left = -3, right = 0
";

fn prime() -> BigUint {
    circuits::prime("bn128")
}

fn element(value: i64) -> BigUint {
    if value < 0 { prime() - value.unsigned_abs() } else { value.unsigned_abs().into() }
}

fn system(wires: u32, constraints: &[[&[(u32, i64)]; 3]]) -> System {
    let combination = |terms: &[(u32, i64)]| terms.iter().map(|&(wire, factor)| (wire, element(factor))).collect();
    System { prime: prime(), wires, constraints: constraints.iter().map(|sides| sides.map(combination)).collect() }
}

fn r1cs() -> Container {
    let product: [&[_]; 3] = [&[(2, -1)], &[(3, 1)], &[(1, -1)]];
    Container::r1cs(&system(5, &[product, [&[(2, 1), (0, -3)], &[(1, 1)], &[]], [&[], &[], &[(2, 2), (3, 3), (0, 6)]]]))
}

fn wtns(values: &[i64]) -> Container {
    Container::wtns(&prime(), &values.iter().copied().map(element).collect::<Vec<_>>())
}

/// A folder with `c.r1cs`, `c.sym`, `right.wtns` and `wrong.wtns`.
struct Folder(TempDir);

struct Outcome {
    status: i32,
    out: String,
    complaints: String,
}

impl Folder {
    fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.write("c.r1cs", r1cs().bytes());
        folder.write("c.sym", circuits::sym(&NAMES));
        folder.write("right.wtns", wtns(&RIGHT).bytes());
        folder.write("wrong.wtns", wtns(&WRONG).bytes());
        folder
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        std::fs::write(self.0.path().join(name), bytes).unwrap();
    }

    fn read(&self, name: &str) -> Option<Vec<u8>> {
        std::fs::read(self.0.path().join(name)).ok()
    }

    fn command(&self, arguments: &str) -> Command {
        let binary = std::env::var_os("WARPSMITH_BINARY").unwrap_or(env!("CARGO_BIN_EXE_warpsmith").into());
        let mut command = Command::new(binary);
        let engine = match arguments.split(' ').next() {
            Some("zkey" | "powersoftau") => None,
            Some("check" | "witness" | "info") => Some("r1cs"),
            _ => Some("groth16"),
        };
        command.current_dir(self.0.path()).args(engine).args(arguments.split(' '));
        command.env("XDG_CACHE_HOME", self.0.path().join("cache"));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    fn run(&self, arguments: &str, input: &[u8]) -> Outcome {
        let mut child = self.command(arguments).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input).unwrap();
        let output = child.wait_with_output().unwrap();
        let [out, complaints] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Outcome { status: output.status.code().unwrap(), out, complaints }
    }

    #[track_caller]
    fn text(&self, arguments: &str, status: i32) -> String {
        let outcome = self.run(arguments, b"");
        assert_eq!((outcome.status, &outcome.complaints[..]), (status, ""));
        outcome.out
    }

    #[track_caller]
    fn json(&self, arguments: &str, status: i32) -> Value {
        serde_json::from_str(&self.text(&format!("{arguments} --json"), status)).unwrap()
    }

    #[track_caller]
    fn assert_refused(&self, arguments: &str, cause: &str) {
        let Outcome { status, out, complaints } = self.run(arguments, b"");
        assert_eq!((status, complaints.lines().count(), &out[..]), (2, 1, ""), "for `{cause}`: {complaints}");
        assert!(complaints.contains(cause), "`{cause}` is not in: {complaints}");
    }
}
