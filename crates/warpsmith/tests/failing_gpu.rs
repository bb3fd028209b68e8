//! What each command does when there is a GPU and it fails.

use std::ffi::OsString;
use std::process::Command;

use num_bigint::BigUint;
use tempfile::TempDir;
use warpsmith_reference::r1cs::System;
use warpsmith_tests::circuits::{self, Container};
use warpsmith_tests::keys::Keys;

/// A driver that loads, and then fails to start.
const DRIVER: &str = r#"
#[no_mangle] pub extern "C" fn cuInit(_: u32) -> u32 { 999 }
#[no_mangle] pub extern "C" fn cuGetErrorString(_: u32, text: &mut *const u8) -> u32 { *text = b"out of order\0".as_ptr(); 0 }
"#;

/// A folder of inputs, and the variables that make the GPU fail.
struct Machine(TempDir, Vec<(&'static str, OsString)>);

impl Machine {
    /// A real GPU is forbidden to compile kernels. With none, a false driver stands in.
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        if warpsmith_runtime::Device::list().is_ok() {
            return Self(folder, vec![("CUDA_DISABLE_PTX_JIT", "1".into()), ("CUDA_CACHE_DISABLE", "1".into())]);
        }
        std::fs::write(folder.path().join("cuda.rs"), DRIVER).unwrap();
        let built = Command::new("rustc").args(["--crate-type=cdylib", "cuda.rs"]).current_dir(&folder).status();
        assert!(built.unwrap().success());
        let path = folder.path().into();
        Self(folder, vec![("LD_LIBRARY_PATH", path)])
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        std::fs::write(self.0.path().join(name), bytes).unwrap();
    }

    fn run(&self, line: &str) -> (i32, String, String) {
        let binary = std::env::var_os("WARPSMITH_BINARY").unwrap_or(env!("CARGO_BIN_EXE_warpsmith").into());
        let output =
            Command::new(binary).args(line.split(' ')).current_dir(&self.0).envs(self.1.clone()).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
    }

    /// `auto` warns once and gives the CPU's result, of which `result` keeps what does not vary, while `cuda` fails.
    #[track_caller]
    fn assert_falls_back(&self, line: &str, result: fn(&str) -> &str) {
        let [auto, cpu, cuda] = ["auto", "cpu", "cuda"].map(|backend| self.run(&format!("{line} --backend {backend}")));
        assert_eq!((auto.0, result(&auto.1)), (cpu.0, result(&cpu.1)), "{}", auto.2);
        assert_eq!((auto.1 + &auto.2).lines().filter(|line| line.contains("GPU failed")).count(), 1, "{}", auto.2);
        assert!(cpu.0 < 2 && cuda.0 == 2, "{cpu:?} {cuda:?}");
    }
}

fn cores() -> usize {
    std::thread::available_parallelism().unwrap().get()
}

#[test]
#[cfg(target_os = "linux")]
fn every_engine_falls_back_to_the_cpu() {
    let machine = Machine::new();
    let (status, listing, _) = machine.run("devices --json");
    assert!(status == 0 && serde_json::from_str::<serde_json::Value>(&listing).unwrap()["devices"].is_array());

    machine.write("bits", b"some bytes to search");
    let line = format!("paths bits --json --nodes {}", (cores() + 1) << 16);
    machine.assert_falls_back(&line, |json| &json[json.find("\"candidates\"").unwrap()..][..200]);

    machine
        .assert_falls_back(&format!("equihash solve --json --input 00 --nonce 0000 --count {}", 5 * cores()), |json| {
            json
        });

    let (prime, terms) = (circuits::prime("bn128"), vec![(1, BigUint::from(1u8)); 1]);
    let system =
        System { prime: prime.clone(), wires: 2, constraints: vec![[terms.clone(), terms.clone(), terms]; 100_000] };
    machine.write("c.r1cs", Container::r1cs(&system).bytes());
    machine.write("w", Container::wtns(&prime, &[1u8.into(), 1u8.into()]).bytes());
    machine.assert_falls_back(&format!("r1cs check c.r1cs{}", " w".repeat(140 * cores())), |text| text);

    // A key is judged by its size, which a section of no known kind adds to.
    let system = System { constraints: system.constraints[..1].into(), ..system };
    let key = Keys::new(&mut fastrand::Rng::with_seed(0), &system, 1).proving.with_section(99, &vec![0; cores() << 24]);
    machine.write("c.zkey", key.bytes());
    machine.assert_falls_back("groth16 prove c.zkey w /dev/null /dev/stdout", |public| public);
}
