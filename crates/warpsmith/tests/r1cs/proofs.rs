//! `warpsmith groth16`.

use fastrand::Rng;
use serde_json::{Value, json};
use warpsmith_tests::keys::Keys;

use crate::{Folder, element, system};

const VERIFY: &str = "verify key.json public.json proof.json";

/// The harness's folder, with keys for its first constraint and a proof.
fn folder() -> Folder {
    let (folder, system) = (Folder::new(), system(5, &[[&[(2, -1)], &[(3, 1)], &[(1, -1)]]]));
    let keys = Keys::new(&mut Rng::with_seed(0), &system, 2);
    folder.write("c.zkey", keys.proving.bytes());
    folder.write("key.json", keys.verifying);
    assert_eq!(folder.text("prove c.zkey right.wtns proof.json public.json", 0), "");
    folder
}

fn edit(folder: &Folder, from: &str, to: &str, change: impl FnOnce(&mut Value)) {
    let mut json = serde_json::from_slice(&folder.read(from).unwrap()).unwrap();
    change(&mut json);
    folder.write(to, json.to_string());
}

#[test]
fn a_proof_is_written_as_snarkjs_does_and_verifies() {
    let folder = folder();
    for backend in ["cpu"].into_iter().chain(warpsmith_tests::gpu().map(|_| "cuda")) {
        folder.text(&format!("prove c.zkey right.wtns proof.json public.json --backend {backend}"), 0);
        assert_eq!(folder.read("public.json").unwrap(), format!("[\n \"{}\",\n \"3\"\n]", element(-12)).as_bytes());
        let proof: Value = serde_json::from_slice(&folder.read("proof.json").unwrap()).unwrap();
        let fixed = [&proof["pi_a"][2], &proof["pi_b"][2], &proof["protocol"], &proof["curve"]];
        assert_eq!(json!(fixed), json!(["1", ["1", "0"], "groth16", "bn128"]));
        assert_eq!(folder.text(VERIFY, 0), "proof.json: valid\n");
    }
    assert_eq!(folder.json(VERIFY, 0), json!({"valid": true, "reason": null}));

    edit(&folder, "public.json", "public.json", |public| public[1] = "4".into());
    assert!(folder.text(VERIFY, 1).starts_with("proof.json: invalid: it does not hold"));
    assert_eq!(folder.json(VERIFY, 1)["valid"], false);
}

#[test]
fn files_as_other_programs_save_them_verify() {
    let folder = folder();
    edit(&folder, "proof.json", "proof.json", |proof| drop(proof.as_object_mut().unwrap().remove("curve")));
    edit(&folder, "key.json", "key.json", |key| key["curve"] = "BN254".into());
    folder.write("public.json", format!("[\"0x{:x}\", 3]", element(-12)));
    for name in ["key.json", "public.json", "proof.json"] {
        let text = format!("\u{feff}{}\r\n", String::from_utf8(folder.read(name).unwrap()).unwrap());
        folder.write(name, text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    }
    folder.text(VERIFY, 0);
    assert_eq!(folder.run("verify key.json public.json -", &folder.read("proof.json").unwrap()).status, 0);
}

#[test]
fn a_proof_that_cannot_be_made_leaves_the_files_as_they_were() {
    let folder = folder();
    let files = || {
        let paths = std::fs::read_dir(folder.0.path()).unwrap().map(|entry| entry.unwrap().path());
        paths.map(|path| (std::fs::read(&path).unwrap(), path)).collect::<std::collections::BTreeSet<_>>()
    };
    folder.write("other.zkey", folder.read("c.zkey").unwrap());
    folder.write("witness.json", r#"["1", "2", "3", "4", "5"]"#);
    let before = files();
    for (arguments, cause) in [
        ("c.zkey wrong.wtns proof.json public.json", "wrong.wtns: the witness does not satisfy"),
        ("right.wtns c.zkey proof.json public.json", "are the files swapped?"),
        ("c.r1cs right.wtns proof.json public.json", "`groth16 setup`"),
        ("c.zkey right.wtns proof.json missing/public.json", "cannot write missing/public.json"),
        ("c.zkey right.wtns proof.json .", "it is a folder"),
        ("c.zkey right.wtns c.zkey public.json", "another of the command's files"),
        ("c.zkey right.wtns other.zkey public.json", "other.zkey: a file of that name exists and is not a proof"),
        ("c.zkey right.wtns public.json proof.json", "is not a proof"),
        ("c.zkey right.wtns proof.json key.json", "is not a list of public values"),
        ("c.zkey right.wtns proof.json witness.json", "looks like a witness"),
        ("c.zkey right.wtns new.json ./new.json", "another of the command's files"),
    ] {
        folder.assert_refused(&format!("prove {arguments}"), cause);
        assert!(files() == before, "{arguments}");
    }
}

#[test]
fn a_key_with_no_contribution_is_taken_only_for_a_test() {
    let (folder, system) = (Folder::new(), system(5, &[[&[(2, -1)], &[(3, 1)], &[(1, -1)]]]));
    let keys = Keys::with_secrets([7919, 104_729, 1_299_709, 1, 1].map(element), &system, 2);
    folder.write("c.zkey", keys.proving.bytes());
    folder.write("key.json", keys.verifying);
    for command in ["prove c.zkey right.wtns proof.json public.json", VERIFY] {
        folder.assert_refused(command, "`zkey contribute`; for a test, give --allow-test-key");
        folder.text(&format!("{command} --allow-test-key"), 0);
    }
}

#[test]
fn files_that_cannot_be_verified_are_errors() {
    let folder = folder();
    edit(&folder, "proof.json", "plonk.json", |proof| proof["protocol"] = "plonk".into());
    edit(&folder, "proof.json", "bls.json", |proof| proof["curve"] = "bls12381".into());
    edit(&folder, "proof.json", "short.json", |proof| proof["pi_a"] = json!(["1"]));
    edit(&folder, "key.json", "count.json", |key| key["nPublic"] = 3.into());
    edit(&folder, "key.json", "gamma.json", |key| key["vk_gamma_2"] = json!([["0", "0"], ["1", "0"], ["0", "0"]]));
    edit(&folder, "key.json", "point.json", |key| key["IC"][1][0] = "5".into());
    folder.write("one.json", r#"["1"]"#);
    folder.write("rounded.json", r#"["1", 9007199254740993]"#);
    folder.write("negative.json", r#"["-12", "3"]"#);
    for (arguments, cause) in [
        ("key.json proof.json public.json", "this is a proof, where a list of public values is expected"),
        ("c.zkey public.json proof.json", "`zkey export verificationkey`"),
        ("key.json public.json plonk.json", "`plonk`, not Groth16"),
        ("key.json public.json bls.json", "the curve `bls12381`, and the key for bn128"),
        ("key.json public.json short.json", "a point must be three strings"),
        ("key.json one.json proof.json", "is 1, and the key takes 2"),
        ("key.json negative.json proof.json", "with no sign"),
        ("key.json rounded.json proof.json", "must be a string"),
        ("count.json public.json proof.json", "nPublic is 3"),
        ("gamma.json public.json proof.json", "gamma is the point at infinity"),
        ("point.json public.json proof.json", "IC[1] is wrong"),
        ("key.json - -", "only one file"),
    ] {
        folder.assert_refused(&format!("verify {arguments}"), cause);
    }
}
