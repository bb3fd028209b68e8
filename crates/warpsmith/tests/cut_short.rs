//! A closed pipe, a full disk or a signal leaves no half-written file, and an exit status that is true.
#![cfg(target_os = "linux")]

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, Stdio};

use libc::{SIGHUP, SIGINT, SIGTERM};
use warpsmith_reference::r1cs::System;
use warpsmith_tests::circuits::{self, Container};
use warpsmith_tests::payloads;

const OLD_REPORT: &str = "<meta content=\"style-src 'unsafe-inline'\"><title>warpsmith report</title>An earlier one";

/// More than a run starts at once.
const MANY_FILES: usize = 20;

/// Each command that prints, with its status.
fn commands() -> Vec<(String, i32)> {
    let with_json = [
        ("extract secret", 0),
        ("extract blank", 1),
        ("extract secret missing", 2),
        ("paths secret --nodes 100 --max-bytes 8", 0),
        ("paths empty --nodes 100 --max-bytes 8", 1),
        ("r1cs check c.r1cs right.json", 0),
        ("r1cs check c.r1cs right.json wrong.json", 1),
        ("r1cs info c.r1cs", 0),
        ("equihash solve --params 48,5 --input 00 --nonce 00 --count 50", 0),
        ("devices", 0),
    ];
    let others = [
        ("extract secret --layout @file".into(), 0),
        ("completions bash".into(), 0),
        (format!("equihash verify --params 48,5 --input 00 --nonce 00 --solution {}", "00".repeat(36)), 1),
    ];
    let both = |(command, status): (&str, i32)| [(command.into(), status), (format!("{command} --json"), status)];
    with_json.into_iter().flat_map(both).chain(others).collect()
}

/// A folder of inputs, with `out/report.html` from an earlier run.
struct Desk(tempfile::TempDir);

impl Desk {
    fn new() -> Self {
        let desk = Self(tempfile::tempdir().unwrap());
        let write = |name, bytes: &[u8]| fs::write(desk.0.path().join(name), bytes).unwrap();
        let (prime, one) = (circuits::prime("bn128"), vec![(1, 1u8.into())]);
        let is_bit = System { prime, wires: 2, constraints: vec![[one.clone(), one.clone(), one]] };
        write("c.r1cs", &Container::r1cs(&is_bit).bytes());
        write("right.json", br#"["1", "1"]"#);
        write("wrong.json", br#"["1", "2"]"#);
        write("empty", b"");
        write("blank", &blank());
        write("secret", &[blank(), secret()].concat());
        fs::create_dir(desk.0.path().join("out")).unwrap();
        write("out/report.html", OLD_REPORT.as_bytes());
        desk
    }

    fn command(&self, arguments: &str) -> Command {
        let binary = std::env::var_os("WARPSMITH_BINARY").unwrap_or(env!("CARGO_BIN_EXE_warpsmith").into());
        let mut command = Command::new(binary);
        command.current_dir(self.0.path()).args(arguments.split_whitespace());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// The status and the complaints.
    fn run_into(&self, out: impl Into<Stdio>, arguments: &str) -> (Option<i32>, String) {
        let output = self.command(arguments).stdout(out).output().unwrap();
        (output.status.code(), String::from_utf8(output.stderr).unwrap())
    }

    /// A run that has begun its report and waits for standard input, with `signal` set to `action` by its caller.
    fn waiting_run(&self, signal: i32, action: libc::sighandler_t) -> Child {
        // Standard input is read once the files before it have been reported on.
        let mut command = self.command("extract secret - --json --out out --report out/report.html");
        // SAFETY: `signal` may be called between fork and exec.
        unsafe { command.pre_exec(move || Ok(_ = libc::signal(signal, action))) };
        let mut child = command.spawn().unwrap();
        BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
        assert_eq!(self.written().len(), 3, "a payload, the old report, and the draft of the new");
        child
    }

    fn written(&self) -> Vec<Vec<u8>> {
        let entries = fs::read_dir(self.0.path().join("out")).unwrap();
        entries.map(|entry| fs::read(entry.unwrap().path()).unwrap()).collect()
    }

    /// That the output folder holds a report, this many whole payloads, and nothing else. Gives the report.
    #[track_caller]
    fn report_beside(&self, payloads: usize) -> String {
        let (whole, others): (Vec<_>, Vec<_>) = self.written().into_iter().partition(|file| *file == secret());
        assert_eq!((whole.len(), others.len()), (payloads, 1));
        fs::read_to_string(self.0.path().join("out/report.html")).unwrap()
    }
}

fn blank() -> Vec<u8> {
    [&b"P5 1 1 255\n"[..], &[0]].concat()
}

fn secret() -> Vec<u8> {
    payloads::sentence(300, 1)
}

fn closed_pipe() -> Stdio {
    std::io::pipe().unwrap().1.into()
}

fn full_disk() -> File {
    File::options().write(true).open("/dev/full").unwrap()
}

fn send(child: &Child, signal: i32) {
    // SAFETY: the call takes no memory, and the child has not been waited for, so the id is still its own.
    assert_eq!(unsafe { libc::kill(child.id() as i32, signal) }, 0);
}

#[test]
fn a_closed_pipe_changes_no_status() {
    let desk = Desk::new();
    for (command, status) in commands() {
        let (code, complaints) = desk.run_into(closed_pipe(), &command);
        assert_eq!(code, Some(status), "{command}: {complaints}");
        assert!(!complaints.contains("pipe"), "{command}: {complaints}");
        let unheard = desk.command(&command).stdout(closed_pipe()).stderr(closed_pipe()).status().unwrap();
        assert_eq!(unheard.code(), Some(status), "{command}");
    }
}

#[test]
fn a_closed_pipe_stops_work_that_nobody_would_see() {
    let desk = Desk::new();
    let endless = format!("equihash solve --params 48,5 --input 00 --nonce {} --count {}", "00".repeat(8), 1u64 << 40);
    assert_eq!(desk.run_into(closed_pipe(), &endless).0, Some(0));
    let (code, complaints) = desk.run_into(closed_pipe(), &format!("extract {}", "secret ".repeat(MANY_FILES)));
    assert!(code == Some(2) && complaints.contains("closed before all files were searched"), "{complaints}");
}

#[test]
fn files_are_still_written_after_the_pipe_has_closed() {
    let desk = Desk::new();
    let command = format!("extract {} --out out --report out/report.html", "secret ".repeat(MANY_FILES));
    assert_eq!(desk.run_into(closed_pipe(), &command), (Some(0), String::new()));
    assert!(desk.report_beside(MANY_FILES).trim_end().ends_with("</html>"));
}

#[test]
fn a_full_disk_under_standard_output_is_an_error() {
    let desk = Desk::new();
    let with_report = "extract secret --out out --report out/report.html".into();
    for command in commands().into_iter().map(|(command, _)| command).chain([with_report]) {
        let (code, complaints) = desk.run_into(full_disk(), &command);
        assert!(code == Some(2) && complaints.contains("cannot write to standard output"), "{command}: {complaints}");
    }
    assert_eq!(desk.report_beside(1), OLD_REPORT);
}

#[test]
fn a_file_that_does_not_fit_is_an_error_and_leaves_nothing() {
    let room = libc::rlimit { rlim_cur: 100, rlim_max: 100 };
    for arguments in ["extract secret --out out", "extract secret --report out/report.html", "man out"] {
        let desk = Desk::new();
        let mut command = desk.command(arguments);
        // SAFETY: `setrlimit` is a bare system call, which may be made between fork and exec.
        unsafe { command.pre_exec(move || Ok(_ = libc::setrlimit(libc::RLIMIT_FSIZE, &room))) };
        let output = command.output().unwrap();
        assert!(output.status.code() == Some(2) && output.stderr.starts_with(b"warpsmith: cannot write"), "{output:?}");
        assert_eq!(desk.report_beside(0), OLD_REPORT);
        // What was found is printed all the same.
        assert_eq!(output.stdout.starts_with(b"secret: 1 finding"), arguments.starts_with("extract"), "{output:?}");
    }
}

#[test]
fn a_signal_ends_the_run_and_leaves_only_whole_files() {
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        let desk = Desk::new();
        let mut child = desk.waiting_run(signal, libc::SIG_DFL);
        // `wait` would close it.
        let _input = child.stdin.take();
        send(&child, signal);
        assert_eq!(child.wait().unwrap().signal(), Some(signal));
        assert_eq!(desk.report_beside(1), OLD_REPORT);
    }
}

#[test]
fn a_signal_that_the_caller_ignores_stays_ignored() {
    let desk = Desk::new();
    let mut child = desk.waiting_run(SIGHUP, libc::SIG_IGN);
    send(&child, SIGHUP);
    child.stdin.take().unwrap().write_all(&blank()).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(0));
    assert_ne!(desk.report_beside(1), OLD_REPORT);
}

#[test]
fn an_interrupted_solver_leaves_whole_lines() {
    let desk = Desk::new();
    let endless = "equihash solve --params 48,5 --input 00 --nonce 0000000000 --count 4000000000 --json";
    let mut child = desk.command(endless).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    let first = lines.next().unwrap();
    send(&child, SIGTERM);
    assert!(lines.chain([first]).all(|line| serde_json::from_str::<serde_json::Value>(&line).is_ok()));
    assert_eq!(child.wait().unwrap().signal(), Some(SIGTERM));
}
