//! Has many files searched at once, and reports on each in order as soon as it is done.

use std::collections::{HashMap, VecDeque};
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::thread;

use anyhow::{Result, bail, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use warpsmith_extract::{MAX_FILE_BYTES, Page, Report};

use super::inputs::{self, Input};
use super::worker::{Job, Outcome, Searched, Worker};
use super::{Arguments, print, save};
use crate::output::{self, Output};
use crate::{Status, files, signals, terminal};

/// No further file is started while those in progress are this large together, which keeps memory flat.
const BYTES_IN_PROGRESS: u64 = 128 << 20;

/// How many files may wait for their turn to be reported, for each that is being searched.
const WAITING_PER_JOB: usize = 4;

/// A page on up to so many files has every view of each.
const SHOWN_IN_FULL: usize = 4;

struct Started {
    path: PathBuf,
    size: u64,
    job: Job,
}

struct Run<'a> {
    arguments: &'a Arguments,
    out: terminal::Output,
    progress: ProgressBar,
    page: Option<Page<Output>>,
    /// Whether a file of `--out` or `--report` could not be written.
    has_lost_output: bool,
    tally: print::Tally,
    worker: Worker,
    start_worker: &'a dyn Fn() -> Result<Worker>,
    /// The files that have yet to be reported on, in order.
    started: VecDeque<Started>,
    /// The outcomes that have come for them, by their jobs' numbers.
    done: HashMap<usize, Outcome>,
    /// Whether `--first` has its flag.
    is_over: bool,
}

pub fn run(arguments: &Arguments, inputs: Vec<Input>, start_worker: &dyn Fn() -> Result<Worker>) -> Result<Status> {
    arguments.out.as_deref().map(output::prepare_folder).transpose()?;
    let page = arguments.report.as_deref().map(|path| {
        let read = inputs.iter().map(|input| &*input.path).chain(arguments.keys.files());
        anyhow::Ok(Page::new(Output::new(path, save::REPORT, read)?)?)
    });
    let prints_page = arguments.report.as_deref().is_some_and(files::is_standard_stream);
    ensure!(!(prints_page && arguments.json), "--json and --report - would both write to standard output");
    let progress = if inputs.len() > 1 { ProgressBar::new(inputs.len() as u64) } else { ProgressBar::hidden() };
    let mut run = Run {
        arguments,
        out: if prints_page { terminal::Output::beside_data() } else { terminal::Output::default() },
        progress: progress.with_style(ProgressStyle::with_template("{wide_bar} {pos}/{len} files, {eta} left")?),
        page: page.transpose()?,
        has_lost_output: false,
        tally: print::Tally { files: inputs.len(), ..Default::default() },
        worker: start_worker()?,
        start_worker,
        started: VecDeque::new(),
        done: HashMap::new(),
        is_over: false,
    };

    let with_keys = if arguments.keys.are_searched() { run.prepare(&inputs)? } else { Vec::new() };

    // While some files wait for a GPU, others have the cores.
    let most_jobs = thread::available_parallelism().map_or(2, |cores| (cores.get() + cores.get() / 3).clamp(2, 24));
    for (number, input) in inputs.into_iter().enumerate() {
        let size = input.path.metadata().map_or(0, |metadata| metadata.len());
        let bytes_in_progress = |run: &Run| run.started.iter().map(|started| started.size).sum::<u64>();
        // A slow file holds up the reports after it, but only much later their searches.
        while run.started.len() == most_jobs * WAITING_PER_JOB
            || run.started.len() - run.done.len() == most_jobs
            || !run.started.is_empty() && bytes_in_progress(&run) + size > BYTES_IN_PROGRESS
        {
            run.advance()?;
        }
        if run.is_over {
            break;
        }
        // With nothing left to write the run stops, but it cannot speak for the files that remain.
        let is_wanted = !run.out.is_closed() || arguments.out.is_some() || arguments.report.is_some();
        ensure!(is_wanted, "standard output was closed before all files were searched");
        if signals::is_interrupted() && run.tally.files > 1 && !with_keys.contains(&number) {
            run.tally.failed += 1;
            continue;
        }
        run.start(number, input, size)?;
    }
    while !run.started.is_empty() {
        run.advance()?;
    }

    run.progress.finish_and_clear();
    run.worker.end()?;
    if !arguments.json && !arguments.flags {
        run.out.write_all(print::summary(&run.tally).as_bytes())?;
    }
    run.page.map(|page| page.finish()?.commit()).transpose()?;
    Ok(match run.tally {
        _ if run.has_lost_output => Status::Failure,
        print::Tally { failed: 1.., .. } => Status::Failure,
        print::Tally { with_findings: 0, .. } => Status::Negative,
        _ => Status::Success,
    })
}

/// Where the worker can read a file for itself.
fn for_worker(path: &Path) -> Option<PathBuf> {
    // A link keeps its own name, unless only this process can follow it, as with `/dev/stdin`.
    let is_own = |own: &PathBuf| !["/dev", "/proc"].iter().any(|start| own.starts_with(start));
    std::path::absolute(path)
        .ok()
        .filter(is_own)
        .or_else(|| path.canonicalize().ok())
        .filter(|own| own.is_file() && own.to_str().is_some() && path != Path::new(files::STANDARD_STREAM))
}

impl Run<'_> {
    /// Tries the keys on all files in one pass, and gives the numbers of those for which one was found. From here on,
    /// the first Ctrl-C only ends the long work, so that what has been found is still reported.
    fn prepare(&mut self, inputs: &[Input]) -> Result<Vec<usize>> {
        signals::put_off_interrupt()?;
        if inputs.len() == 1 {
            return Ok(Vec::new());
        }
        let files = inputs.iter().map(|input| (input.path.to_string_lossy().into_owned(), for_worker(&input.path)));
        match self.worker.prepare(files.collect()) {
            Some(found) => found.or_else(|reason| bail!("cannot use the GPU: {reason}")),
            // Some file is to blame, and searching them one by one will show which.
            None => std::mem::replace(&mut self.worker, (self.start_worker)()?).end().map(|_| Vec::new()),
        }
    }

    fn start(&mut self, number: usize, Input { path, problem, is_in_folder }: Input, size: u64) -> Result<()> {
        // A pipe can be read only once and only here, and a job may have to be given twice.
        let own = for_worker(&path);
        // It may also take any time to fill, and the files before it need not wait for that.
        while own.is_none() && !self.started.is_empty() {
            self.advance()?;
        }
        let read = || match own {
            Some(_) => Ok(Vec::new()),
            None => signals::interruptible(|| files::read(&path, MAX_FILE_BYTES)),
        };
        if self.is_over {
            return Ok(());
        }
        let (name, is_alone) = (path.to_string_lossy().into_owned(), self.tally.files == 1);
        let is_brief = self.tally.files > SHOWN_IN_FULL;
        let bytes = problem.map_or_else(read, Err);
        let columns = console::Term::stdout().size_checked().map(|(_, columns)| columns);
        let is_watched = is_alone && !self.arguments.flags && !self.arguments.quiet && io::stderr().is_terminal();
        let mut job =
            Job { number, name, path: own, is_in_folder, is_alone, is_brief, is_watched, columns, bytes: Vec::new() };
        match bytes {
            Ok(bytes) => {
                job.bytes = bytes;
                self.worker.give(&job);
            }
            Err(error) => _ = self.done.insert(number, Outcome::Failed(format!("{error:#}"))),
        }
        self.started.push_back(Started { path, size, job });
        Ok(())
    }

    /// Waits for some file, and reports on those whose turn has come.
    fn advance(&mut self) -> Result<()> {
        if !self.done.contains_key(&self.started[0].job.number) && !self.worker.wait(&mut self.done) {
            self.recover()?;
        }
        while let Some(outcome) = self.started.front().and_then(|first| self.done.remove(&first.job.number)) {
            self.finish_first(outcome)?;
        }
        Ok(())
    }

    /// A bad file is only counted; what no further file would survive is an error.
    fn finish_first(&mut self, outcome: Outcome) -> Result<()> {
        let Some(Started { path, job, .. }) = self.started.pop_front() else { return Ok(()) };
        self.progress.inc(1);
        let text = match outcome {
            Outcome::Searched(searched) => self.searched(&path, searched)?,
            Outcome::Failed(reason) => self.failed(&job.name, &reason)?,
            Outcome::DeviceFailed(reason) => bail!("cannot use the GPU: {reason}"),
        };
        if self.is_over {
            self.started.clear();
            self.done.clear();
            self.tally.stopped_after = Some(job.number + 1).filter(|&searched| searched < self.tally.files);
        }
        Ok(self.progress.suspend(|| self.out.write_all(text.as_bytes()))?)
    }

    /// The worker has died. If it had several files, each is tried alone, which shows the one that is to blame.
    fn recover(&mut self) -> Result<()> {
        let mut reason = std::mem::replace(&mut self.worker, (self.start_worker)()?).end()?;
        let lost: Vec<_> = self
            .started
            .iter()
            .map(|started| &started.job)
            .filter(|job| !self.done.contains_key(&job.number))
            .collect();
        for job in &lost {
            if lost.len() > 1 {
                self.worker.give(job);
                if self.worker.wait(&mut self.done) {
                    continue;
                }
                reason = std::mem::replace(&mut self.worker, (self.start_worker)()?).end()?;
            }
            self.done.insert(job.number, Outcome::Failed(reason.into()));
        }
        Ok(())
    }

    fn searched(&mut self, path: &Path, searched: Searched) -> Result<String> {
        let folder = self.arguments.out.as_ref().map(|out| out.join(inputs::folder_of(path, &self.arguments.paths)));
        let saved = folder.map(|folder| save::all(&folder, path, &searched)).transpose();
        let saved = saved.unwrap_or_else(|error| {
            self.lose_output(&error);
            None
        });
        self.add_to_page(|page| page.get_mut().write_all(searched.section.as_bytes()));
        self.is_over = self.arguments.first && searched.has_flag;
        self.tally.with_findings += usize::from(searched.has_answer);
        // "Nothing found" would claim too much of a file that was not searched in full.
        self.tally.failed += usize::from(!searched.has_answer && !searched.is_complete);
        if let print::Printed::Flags { remarks, .. } = &searched.printed {
            remarks.iter().for_each(|remark| self.progress.suspend(|| terminal::complain(remark)));
        }
        Ok(searched.printed.with_saved(&saved.unwrap_or_default())?)
    }

    /// What was found is still printed, since it may have taken hours.
    fn lose_output(&mut self, error: &anyhow::Error) {
        self.has_lost_output = true;
        self.progress.suspend(|| terminal::complain(&format!("{error:#}")));
    }

    fn add_to_page(&mut self, section: impl FnOnce(&mut Page<Output>) -> io::Result<()>) {
        if let Some(Err(error)) = self.page.as_mut().map(section) {
            self.page = None;
            self.lose_output(&error.into());
        }
    }

    fn failed(&mut self, name: &str, reason: &str) -> Result<String> {
        self.tally.failed += 1;
        self.progress.suspend(|| terminal::complain(&format!("{name}: {reason}")));
        self.add_to_page(|page| page.add_failure(&terminal::inert(name), reason));
        Ok(if self.arguments.json && !self.arguments.quiet {
            print::json(name, &Report::default(), Some(reason))?.with_saved(&save::Saved::default())?
        } else {
            String::new()
        })
    }
}
