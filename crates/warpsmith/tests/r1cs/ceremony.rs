//! `powersoftau`, `zkey`, and the commands of `groth16` that start from a circuit or an input.

use serde_json::json;

use crate::{Folder, inputs};

/// The harness's folder with `c.wasm`, prepared powers in `p.ptau`, and the keys `0.zkey` and `c.zkey`.
fn folder() -> Folder {
    let folder = inputs::folder(&[]);
    folder.text("powersoftau new bn128 3 0.ptau", 0);
    folder.text("powersoftau contribute 0.ptau 1.ptau", 0);
    folder.text("powersoftau prepare phase2 1.ptau p.ptau", 0);
    assert!(folder.text("setup c.r1cs p.ptau 0.zkey", 0).contains("This key needs a contribution"));
    folder.text("zkey contribute 0.zkey c.zkey --name=first -e=typed", 0);
    folder
}

fn drafts(folder: &Folder) -> usize {
    let names = std::fs::read_dir(&folder.0).unwrap().map(|entry| entry.unwrap().file_name());
    names.filter(|name| name.to_string_lossy().starts_with(".warpsmith")).count()
}

#[test]
fn a_contributor_finds_the_hash_again_and_a_name_stays_text() {
    let folder = folder();
    let told = folder.text("zkey beacon c.zkey last.zkey 0xC0FFEE 10 -n=a\x1b[2J", 0);
    let hash = told.trim_end().strip_prefix("contribution hash ").unwrap();
    let listed = folder.text("zkey verify c.r1cs p.ptau last.zkey", 0);
    let end =
        format!("contribution 2: a\\u{{1b}}[2J\n  hash {hash}\n  beacon c0ffee, hashed 2^10 times\nlast.zkey: valid\n");
    assert!(listed.starts_with("contribution 1: first\n") && listed.ends_with(&end), "{listed}");
    let audit = folder.json("zkey verify c.r1cs p.ptau last.zkey", 0);
    assert_eq!(
        audit["contributions"][1],
        json!({"name": "a\x1b[2J", "hash": hash, "beacon": {"value": "c0ffee", "exponent": 10}})
    );
    assert_eq!(folder.json("powersoftau verify p.ptau", 0)["valid"], true);
    assert_eq!(folder.text("powersoftau verify 0.ptau", 1), "0.ptau: invalid: it has had no contribution\n");
    assert!(folder.run("powersoftau prepare phase2 1.ptau p.ptau -v", b"").complaints.contains("transforming the"));
}

#[test]
fn a_key_without_a_contribution_is_exported_only_for_a_test() {
    let folder = folder();
    for export in ["verificationkey 0.zkey key.json", "solidityverifier 0.zkey key.sol"] {
        folder.assert_refused(&format!("zkey export {export}"), "give --allow-test-key");
        // The second replaces the first.
        (0..2).for_each(|_| drop(folder.text(&format!("zkey export {export} --allow-test-key"), 0)));
    }
    assert!(folder.text("zkey verify c.r1cs p.ptau 0.zkey", 1).contains("give --allow-test-key"));
    folder.text("zkey verify c.r1cs p.ptau 0.zkey --allow-test-key", 0);
}

#[test]
fn what_does_not_fit_is_named_and_leaves_no_file() {
    let folder = folder();
    folder.text("powersoftau new bn128 2 small.ptau", 0);
    folder.text("powersoftau new BLS12-381 3 bls.ptau", 0);
    folder.write("cut.ptau", &folder.read("p.ptau").unwrap()[..9000]);
    let long_name = format!("zkey contribute c.zkey new -n={}", "x".repeat(65));
    let refusals = [
        ("setup c.r1cs small.ptau new", "small.ptau: the powers of tau are too small: their power is 2"),
        ("setup c.r1cs 1.ptau new", "not prepared"),
        ("setup c.r1cs cut.ptau new", "cut.ptau: the file is cut off"),
        ("setup c.r1cs bls.ptau new", "for the curve bls12381"),
        ("setup p.ptau c.r1cs new", "are the files swapped?"),
        ("setup c.r1cs p.ptau right.json", "is not a proving key; it is kept"),
        ("zkey contribute c.zkey c.zkey", "another of the command's files"),
        ("zkey beacon c.zkey new abc 10", "two hexadecimal digits"),
        ("zkey beacon c.zkey new ab 63", "from 10 to 34"),
        ("powersoftau new bn128 29 new", "from 1 to 28"),
        (&long_name, "at most 64"),
    ];
    for (arguments, cause) in refusals {
        folder.assert_refused(arguments, cause);
        assert_eq!((folder.read("new"), drafts(&folder)), (None, 0));
    }
}

#[cfg(unix)]
#[test]
fn an_interrupted_step_leaves_no_file() {
    let folder = folder();
    let mut child = folder.command("zkey beacon c.zkey new ab 34").spawn().unwrap();
    while drafts(&folder) == 0 {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::yield_now();
    }
    assert!(std::process::Command::new("kill").args(["-TERM", &child.id().to_string()]).status().unwrap().success());
    assert!(!child.wait().unwrap().success());
    assert_eq!((folder.read("new"), drafts(&folder)), (None, 0));
}

#[test]
fn inputs_are_proved_alone_and_together() {
    let folder = folder();
    folder.text("zkey export verificationkey c.zkey key.json", 0);
    folder.text("fullprove right.json c.wasm c.zkey proof.json public.json", 0);
    folder.text("verify key.json public.json proof.json", 0);
    assert_eq!(folder.text("zkey export soliditycalldata public.json proof.json", 0).matches("\"0x").count(), 10);
    let failed = folder.run("fullprove wrong.json c.wasm c.zkey none.json public.json", b"");
    assert!(failed.status == 1 && failed.complaints.contains("Sum, line 7") && folder.read("none.json").is_none());

    folder.write("other.json", r#"{"x": 3, "pair": [-4, 1]}"#);
    assert_eq!(folder.run("batch c.wasm c.zkey wrong.json --out proofs", b"").status, 1);
    let outcome = folder.run("batch c.wasm c.zkey right.json wrong.json lost.json other.json --out proofs", b"");
    assert_eq!((outcome.status, outcome.out.lines().count()), (2, 2), "{}", outcome.complaints);
    for name in ["right", "other"] {
        folder.text(&format!("verify key.json proofs/{name}.public.json proofs/{name}.proof.json"), 0);
    }
    folder.assert_refused("batch c.wasm c.zkey right.json proofs/Right.json --out proofs", "have one name");
}
