//! The example, run as a user runs it.

use std::process::Command;

#[test]
fn it_solves_the_mesh_that_is_asked_for_and_refuses_one_with_no_unknowns() {
    let run = |cells| Command::new(env!("CARGO_BIN_EXE_finite-elements")).arg(cells).output().unwrap();
    let (solved, refused) = (run("6"), run("1"));
    assert!(solved.status.success(), "{}", String::from_utf8_lossy(&solved.stderr));
    assert!(String::from_utf8_lossy(&solved.stdout).lines().any(|line| line.split_whitespace().eq(["unknowns", "25"])));
    assert!(!refused.status.success() && String::from_utf8_lossy(&refused.stderr).contains("not in 2..=2048"));
}
