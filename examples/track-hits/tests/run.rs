//! Runs the program as a user would.

use std::process::Command;

#[test]
fn it_outgrows_its_map_and_then_matches_the_host() {
    let output = Command::new(env!("CARGO_BIN_EXE_track-hits")).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let report = String::from_utf8(output.stdout).unwrap();
    assert!(report.contains("values do not fit a capacity of"), "{report}");
    assert!(report.ends_with("match the host's result\n"), "{report}");
}
