//! Searches run in a second process, so that a file which exhausts memory or the stack takes no other file with it.
//!
//! The worker is this program again, with the same arguments. It takes jobs on standard input, searches each on a
//! thread of its own, and answers on standard output. It writes no files, and ends when its input does.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ffi::OsString;
use std::io::{self, BufReader, Read, Write};
use std::ops::ControlFlow;
use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::process::{self, Child, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};
use std::{env, thread};

use anyhow::{Context, Result, bail};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use warpsmith_extract::{Error, Event, Extractor, KeyProgress, MAX_FILE_BYTES, Page, Report};

use super::progress::{self, News};
use super::{Arguments, print, save};
use crate::{Status, files, signals, terminal};

/// Set in the worker's environment, to the paths of the wordlists.
const MARK: &str = "WARPSMITH_EXTRACT_WORKER";

/// Parsers of nested formats recurse.
const STACK_BYTES: usize = 16 << 20;

/// Whether the worker is to try no more keys.
static IS_STOPPED: AtomicBool = AtomicBool::new(false);

/// What the worker is told. A job is followed by its bytes.
#[derive(Serialize, Deserialize)]
enum Request<J> {
    Search(J),
    /// The names and paths of all files, so that one pass over the keys serves them.
    Prepare(Vec<(String, Option<PathBuf>)>),
    Stop,
}

/// What the worker says. An outcome is followed by its payloads.
#[derive(Serialize, Deserialize)]
enum Answer<O> {
    Done(usize, O),
    /// The numbers of the files for which a key was found, or why the GPU failed.
    Prepared(Result<Vec<usize>, String>),
    Progress(News),
}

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
    /// Whether the run has so many files that each gets only a short section of the page.
    pub is_brief: bool,
    /// Whether a terminal is to show findings and progress as they come.
    pub is_watched: bool,
    /// The width of standard output, if it is a terminal.
    pub columns: Option<u16>,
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
    /// Whether it has a finding, or with `--flags` a flag.
    pub has_answer: bool,
    pub has_flag: bool,
    pub is_complete: bool,
    /// With `--report`, the file's part of the page.
    pub section: String,
    /// With `--out`, the extension of each finding, and then of what each hint points at.
    pub extensions: Vec<String>,
    /// The indices of those hints.
    pub hints: Vec<usize>,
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

fn request(pipe: &Mutex<Option<ChildStdin>>, request: &Request<&Job>, payloads: &[&[u8]]) -> io::Result<()> {
    let pipe = pipe.lock().unwrap_or_else(PoisonError::into_inner);
    send(pipe.as_ref().ok_or(io::ErrorKind::BrokenPipe)?, request, payloads)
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
    /// Shared with the handler of Ctrl-C. There is none once the worker is to end.
    requests: Arc<Mutex<Option<ChildStdin>>>,
    answers: BufReader<ChildStdout>,
    complaints: thread::JoinHandle<String>,
}

/// How this run was started.
pub struct Invocation {
    /// The program and its own arguments, if it is not the running executable.
    pub launcher: Option<Vec<OsString>>,
    pub words: Vec<OsString>,
}

impl Worker {
    pub fn start(Invocation { launcher, words }: &Invocation, lists: &[OsString]) -> Result<Self> {
        let launcher = launcher.clone().map_or_else(|| env::current_exe().map(|own| vec![own.into()]), Ok)?;
        let (program, own) = launcher.split_first().context("there is no program to start")?;
        let mut command = Command::new(program);
        command.args(own).args(words.iter().skip(1)).env(MARK, serde_json::to_string(lists)?);
        let started = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let mut process = started.context("cannot start the process that searches")?;
        let (answers, stderr) = process.stdout.take().zip(process.stderr.take()).expect("both are piped");
        let complaints = thread::Builder::new().spawn(|| io::read_to_string(stderr).unwrap_or_default())?;
        let requests = Arc::new(Mutex::new(process.stdin.take()));
        let shared = requests.clone();
        signals::on_interrupt(move || _ = request(&shared, &Request::Stop, &[]));
        Ok(Self { process, requests, answers: BufReader::new(answers), complaints })
    }

    /// A worker that cannot take the job has died, which waiting for its answer will show.
    pub fn give(&mut self, job: &Job) {
        _ = request(&self.requests, &Request::Search(job), &[&job.bytes]);
    }

    /// Has the keys tried on all files at once, and gives the numbers of those for which one was found. It gives
    /// nothing if the worker dies.
    pub fn prepare(&mut self, files: Vec<(String, Option<PathBuf>)>) -> Option<Result<Vec<usize>, String>> {
        request(&self.requests, &Request::Prepare(files), &[]).ok()?;
        if let Answer::Prepared(found) = self.next_answer().ok()? { Some(found) } else { None }
    }

    /// Adds the next outcome to those that are `done`, and says whether the worker lived to give it.
    pub fn wait(&mut self, done: &mut HashMap<usize, Outcome>) -> bool {
        let Ok(Answer::Done(number, mut outcome)) = self.next_answer() else { return false };
        if let Outcome::Searched(Searched { extensions, payloads, .. }) = &mut outcome {
            let Ok(own) = extensions.iter().map(|_| receive_piece(&mut self.answers)).collect() else { return false };
            *payloads = own;
        }
        done.insert(number, outcome);
        true
    }

    /// Shows progress until something else comes.
    fn next_answer(&mut self) -> io::Result<Answer<Outcome>> {
        let mut display = crate::progress::Display::default();
        loop {
            match receive(&mut self.answers)? {
                Answer::Progress(news) => news.show(&mut display),
                answer => return Ok(answer),
            }
        }
    }

    /// Ends the worker, and says what a file that it died of should be told. It is an error if no file is to blame.
    pub fn end(mut self) -> Result<&'static str> {
        drop(self.requests.lock().unwrap_or_else(PoisonError::into_inner).take());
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

const SHA256_OF_NOTHING: &str = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855";

const DEFECT: &str = "the search failed on a defect of warpsmith's own";

/// There are none unless this process is a worker.
pub fn lists_of_this_process() -> Option<Vec<OsString>> {
    serde_json::from_str(&env::var(MARK).ok()?).ok()
}

fn tell(news: News) {
    _ = send(io::stdout().lock(), &Answer::<()>::Progress(news), &[]);
}

pub fn tell_progress(progress: &KeyProgress) -> ControlFlow<()> {
    tell(News::of_keys(progress));
    if IS_STOPPED.load(Relaxed) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
}

/// The worker's own loop.
pub fn serve(arguments: &Arguments, extractor: &Extractor) -> Result<Status> {
    // A panic becomes its file's error.
    panic::set_hook(Box::new(|_| {}));
    if arguments.keys.are_searched() {
        // A terminal sends Ctrl-C to both processes, and the first decides what it means.
        signals::ignore_interrupt()?;
    }
    let mut pages = [Page::new(Vec::new())?.in_brief(), Page::new(Vec::new())?];
    pages.iter_mut().for_each(|page| page.get_mut().clear());
    let (pages, mut jobs) = (&pages.map(Mutex::new), io::stdin().lock());
    thread::scope(|scope| {
        while let Ok(request) = receive::<Request<Job>>(&mut jobs) {
            let job = match request {
                Request::Search(job) => job,
                Request::Prepare(files) => {
                    scope.spawn(move || prepare(&files, extractor));
                    continue;
                }
                Request::Stop => {
                    IS_STOPPED.store(true, Relaxed);
                    extractor.stop();
                    continue;
                }
            };
            let Ok(bytes) = receive_piece(&mut jobs) else { break };
            let answer = move || {
                let (number, page) = (job.number, &pages[usize::from(!job.is_brief)]);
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
                _ = send(
                    io::stdout().lock(),
                    &Answer::Done(number, &outcome),
                    &Vec::from_iter(payloads.iter().map(Vec::as_slice)),
                );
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

fn prepare(files: &[(String, Option<PathBuf>)], extractor: &Extractor) {
    let read = |number: usize| {
        let (name, path) = Some(&files[number]).filter(|_| !IS_STOPPED.load(Relaxed))?;
        Some((own_name(name).into_owned(), files::read(path.as_ref()?, MAX_FILE_BYTES).ok()?))
    };
    // After a panic, each file still gets a pass of its own.
    let found =
        panic::catch_unwind(AssertUnwindSafe(|| extractor.prepare(files.len(), read))).unwrap_or(Ok(Vec::new()));
    _ = send(io::stdout().lock(), &Answer::<()>::Prepared(found.map_err(|error| error.to_string())), &[]);
}

fn own_name(name: &str) -> Cow<'_, str> {
    Path::new(name).file_name().unwrap_or_default().to_string_lossy()
}

fn search(mut job: Job, arguments: &Arguments, extractor: &Extractor, page: &Mutex<Page<Vec<u8>>>) -> Result<Searched> {
    let name = own_name(&job.name);
    let size = job.path.as_ref().map(|path| path.metadata()).transpose()?.map_or(0, |own| own.len());
    // A page shows the file itself, and so needs all of it at hand. The files of `/proc` have no size.
    let file = match &job.path {
        Some(path) if size == 0 || arguments.report.is_some() && size <= MAX_FILE_BYTES => {
            files::read(path, MAX_FILE_BYTES)?
        }
        _ => std::mem::take(&mut job.bytes),
    };
    let extract = |watcher: Option<&(dyn Fn(Event) + Sync)>| match (job.path.as_ref().filter(|_| size > 0), watcher) {
        (Some(path), _) => extractor.extract_path(path, watcher),
        (None, Some(watcher)) => extractor.extract_watched(&name, &file, watcher),
        (None, None) => extractor.extract_named(&name, &file),
    };
    let searched =
        if job.is_watched { progress::watching(tell, |watcher| extract(Some(watcher))) } else { extract(None) };
    let report = match searched {
        // Folders are full of empty files, and nothing can be hidden in one.
        Err(Error::Empty) if job.is_in_folder => {
            let mut report = Report::default();
            (report.format, report.complete, report.stats.backend) = ("empty", true, "cpu");
            (report.version, report.sha256) = (env!("CARGO_PKG_VERSION"), Some(SHA256_OF_NOTHING.into()));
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
    let has_flag = report.findings.iter().any(|finding| !finding.flags.is_empty() && finding.guess.is_none());
    let printed = match arguments {
        Arguments { flags: true, .. } => print::flags(&job.name, &report),
        Arguments { quiet: true, .. } if report.findings.is_empty() => print::Printed::Text(Vec::new()),
        Arguments { json: true, .. } => print::json(&job.name, &report, None)?,
        _ => print::text(&job, &report, arguments),
    };
    let (has_answer, is_complete) =
        (if arguments.flags { has_flag } else { !report.findings.is_empty() }, report.complete);
    let saved = report.findings.into_iter().filter(|_| arguments.out.is_some());
    let saved = saved.map(|finding| (finding.extension.to_owned(), finding.bytes));
    let hinted = report.hints.iter().enumerate().filter(|_| arguments.out.is_some());
    let hinted = hinted.filter_map(|(index, hint)| {
        Some((index, save::pointed_at(hint, job.path.as_deref().filter(|_| size > 0), &file)?))
    });
    let (hints, hinted): (_, Vec<_>) = hinted.unzip();
    let (extensions, payloads) = saved.chain(hinted).unzip();
    Ok(Searched {
        printed,
        has_answer,
        has_flag,
        is_complete,
        section: String::from_utf8(section)?,
        extensions,
        hints,
        payloads,
    })
}
