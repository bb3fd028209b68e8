//! Searches run in a second process, so that a file which exhausts memory or the stack takes no other file with it.
//!
//! The worker is this program again, with the same arguments. It takes jobs on standard input, searches each on a
//! thread of its own, and answers on standard output. It writes no files, and ends when its input does.

use std::collections::HashMap;
use std::io::{self, BufReader, Read, Write};
use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::process::{self, Child, ChildStdout, Command, Stdio};
use std::sync::{Mutex, PoisonError};
use std::{env, thread};

use anyhow::{Context, Result, bail};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use warpsmith_extract::{Error, Extractor, MAX_FILE_BYTES, Page, Report};

use super::{Arguments, print};
use crate::{Status, files, terminal};

/// Set in the worker's environment.
const MARK: &str = "WARPSMITH_EXTRACT_WORKER";

/// Parsers of nested formats recurse.
const STACK_BYTES: usize = 16 << 20;

/// One file to search.
#[derive(Serialize, Deserialize)]
pub struct Job {
    pub number: usize,
    /// As it is shown.
    pub name: String,
    /// Where the worker reads it. With none, its bytes come with the job.
    pub path: Option<PathBuf>,
    pub is_in_folder: bool,
    /// Whether it is the run's only file.
    pub is_alone: bool,
    #[serde(skip)]
    pub bytes: Vec<u8>,
}

#[derive(Serialize, Deserialize)]
pub enum Outcome {
    Searched(Searched),
    Failed(String),
    /// No further file would fare better.
    DeviceFailed(String),
}

#[derive(Serialize, Deserialize)]
pub struct Searched {
    pub printed: print::Printed,
    pub findings: usize,
    pub is_complete: bool,
    /// With `--report`, the file's part of the page.
    pub section: String,
    /// With `--out`, each finding's extension.
    pub extensions: Vec<String>,
    #[serde(skip)]
    pub payloads: Vec<Vec<u8>>,
}

/// A message is JSON and then any number of payloads, each behind its length.
fn send(mut pipe: impl Write, message: &impl Serialize, payloads: &[&[u8]]) -> io::Result<()> {
    for piece in [&serde_json::to_vec(message)?[..]].iter().chain(payloads) {
        pipe.write_all(&(piece.len() as u64).to_le_bytes())?;
        pipe.write_all(piece)?;
    }
    pipe.flush()
}

fn receive_piece(pipe: &mut impl Read) -> io::Result<Vec<u8>> {
    let mut length = [0; 8];
    pipe.read_exact(&mut length)?;
    let mut piece = vec![0; u64::from_le_bytes(length) as usize];
    pipe.read_exact(&mut piece).map(|()| piece)
}

fn receive<T: DeserializeOwned>(pipe: &mut impl Read) -> io::Result<T> {
    Ok(serde_json::from_slice(&receive_piece(pipe)?)?)
}

/// The first process's handle on a worker.
pub struct Worker {
    process: Child,
    answers: BufReader<ChildStdout>,
    complaints: thread::JoinHandle<String>,
}

impl Worker {
    pub fn start() -> Result<Self> {
        let mut command = Command::new(env::current_exe()?);
        command.args(env::args_os().skip(1)).env(MARK, "1");
        let started = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let mut process = started.context("cannot start the process that searches")?;
        let (answers, stderr) = process.stdout.take().zip(process.stderr.take()).expect("both are piped");
        let complaints = thread::Builder::new().spawn(|| io::read_to_string(stderr).unwrap_or_default())?;
        Ok(Self { process, answers: BufReader::new(answers), complaints })
    }

    /// A worker that cannot take the job has died, which waiting for its answer will show.
    pub fn give(&mut self, job: &Job) {
        _ = self.process.stdin.as_ref().map(|stdin| send(stdin, job, &[&job.bytes]));
    }

    /// Adds the next outcome to those that are `done`, and says whether the worker lived to give it.
    pub fn wait(&mut self, done: &mut HashMap<usize, Outcome>) -> bool {
        let mut next = || {
            let (number, mut outcome) = receive(&mut self.answers)?;
            if let Outcome::Searched(Searched { extensions, payloads, .. }) = &mut outcome {
                *payloads = extensions.iter().map(|_| receive_piece(&mut self.answers)).collect::<io::Result<_>>()?;
            }
            io::Result::Ok(done.insert(number, outcome))
        };
        next().is_ok()
    }

    /// Ends the worker, and says what a file that it died of should be told. It is an error if no file is to blame.
    pub fn end(mut self) -> Result<&'static str> {
        let status = self.process.wait()?;
        let complaints = self.complaints.join().unwrap_or_default();
        if status.code() == Some(Status::Failure as i32) {
            bail!("{}", complaints.trim().trim_start_matches("warpsmith: "));
        }
        #[cfg(unix)]
        match std::os::unix::process::ExitStatusExt::signal(&status) {
            Some(libc::SIGINT | libc::SIGTERM | libc::SIGHUP) => bail!("the search was stopped by a signal"),
            Some(libc::SIGKILL) => return Ok("the system killed the search, as it does when memory runs out"),
            _ => {}
        }
        Ok(match complaints {
            _ if complaints.contains("memory allocation") => "there is not enough memory to search this file",
            _ if complaints.contains("overflowed its stack") => "the file is nested too deeply for one of the parsers",
            _ => DEFECT,
        })
    }
}

const DEFECT: &str = "the search failed on a defect of warpsmith's own";

pub fn is_this_process() -> bool {
    env::var_os(MARK).is_some()
}

/// The worker's own loop.
pub fn serve(arguments: &Arguments, extractor: &Extractor) -> Result<Status> {
    // A panic becomes its file's error.
    panic::set_hook(Box::new(|_| {}));
    let mut page = Page::new(Vec::new())?;
    page.get_mut().clear();
    let (page, mut jobs) = (&Mutex::new(page), io::stdin().lock());
    thread::scope(|scope| {
        while let Ok(job) = receive::<Job>(&mut jobs) {
            let Ok(bytes) = receive_piece(&mut jobs) else { break };
            let answer = move || {
                let number = job.number;
                let searched =
                    panic::catch_unwind(AssertUnwindSafe(|| search(Job { bytes, ..job }, arguments, extractor, page)));
                let outcome = match searched {
                    Ok(Ok(searched)) => Outcome::Searched(searched),
                    Ok(Err(error)) if matches!(error.downcast_ref(), Some(Error::Device(_))) => {
                        Outcome::DeviceFailed(format!("{error:#}"))
                    }
                    Ok(Err(error)) => Outcome::Failed(format!("{error:#}")),
                    Err(_) => Outcome::Failed(DEFECT.into()),
                };
                let payloads = if let Outcome::Searched(searched) = &outcome { &searched.payloads[..] } else { &[] };
                _ = send(io::stdout().lock(), &(number, &outcome), &Vec::from_iter(payloads.iter().map(Vec::as_slice)));
            };
            if thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, answer).is_err() {
                eprintln!("memory allocation for a thread failed");
                process::abort();
            }
        }
        // Nobody waits for what is still in progress, and closing a GPU takes longer than letting the system do it.
        process::exit(0)
    })
}

fn search(job: Job, arguments: &Arguments, extractor: &Extractor, page: &Mutex<Page<Vec<u8>>>) -> Result<Searched> {
    let file = job.path.map_or(Ok(job.bytes), |path| files::read(&path, MAX_FILE_BYTES))?;
    let own_name = Path::new(&job.name).file_name().unwrap_or_default().to_string_lossy();
    let report = match extractor.extract_named(&own_name, &file) {
        // Folders are full of empty files, and nothing can be hidden in one.
        Err(Error::Empty) if job.is_in_folder => {
            let mut report = Report::default();
            (report.format, report.complete, report.stats.backend) = ("empty", true, "cpu");
            report
        }
        report => report?,
    };
    let mut section = Vec::new();
    if arguments.report.is_some() {
        let mut page = page.lock().unwrap_or_else(PoisonError::into_inner);
        page.add(&terminal::inert(&job.name), &file, &report)?;
        section = std::mem::take(page.get_mut());
    }
    let printed = if arguments.json {
        print::json(&job.name, &report, None)?
    } else {
        print::text(&job.name, &report, job.is_alone)
    };
    let (findings, is_complete) = (report.findings.len(), report.complete);
    let saved = report.findings.into_iter().filter(|_| arguments.out.is_some());
    let (extensions, payloads) = saved.map(|finding| (finding.extension.to_owned(), finding.bytes)).unzip();
    Ok(Searched { printed, findings, is_complete, section: String::from_utf8(section)?, extensions, payloads })
}
