//! Searches many files at once, and reports on each in order as soon as it is done.

use std::collections::VecDeque;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use anyhow::{Context, Result, anyhow, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use warpsmith_extract::{Error, Extractor, MAX_FILE_BYTES, Report};

use super::inputs::Input;
use super::save::{self, ReportFile};
use super::{Arguments, print};
use crate::{Status, files, terminal};

/// No further file is started while those in progress are this large together, which keeps memory flat.
const BYTES_IN_PROGRESS: u64 = 128 << 20;

struct Job {
    path: PathBuf,
    size: u64,
    /// Gives the file's bytes and what was found in them.
    search: JoinHandle<Result<(Vec<u8>, Report)>>,
}

struct Run<'a> {
    arguments: &'a Arguments,
    out: terminal::Output,
    progress: ProgressBar,
    page: Option<ReportFile>,
    tally: print::Tally,
}

pub fn run(arguments: &Arguments, inputs: Vec<Input>, extractor: Extractor) -> Result<Status> {
    if let Some(folder) = &arguments.out {
        std::fs::create_dir_all(folder).with_context(|| format!("cannot make the folder {}", folder.display()))?;
    }
    let progress = if inputs.len() > 1 { ProgressBar::new(inputs.len() as u64) } else { ProgressBar::hidden() };
    let progress = progress.with_style(ProgressStyle::with_template("{wide_bar} {pos}/{len} files, {eta} left")?);
    let page = arguments.report.as_deref().map(ReportFile::create).transpose()?;
    let mut run = Run {
        arguments,
        out: terminal::Output::default(),
        progress,
        page,
        tally: print::Tally { files: inputs.len(), ..Default::default() },
    };

    // While one file is swept, others are read and decoded.
    let most_jobs = thread::available_parallelism().map_or(2, |cores| cores.get().clamp(2, 16));
    let (extractor, mut jobs) = (Arc::new(extractor), VecDeque::<Job>::new());
    for Input { path, problem } in inputs {
        let size = path.metadata().map_or(0, |metadata| metadata.len());
        while jobs.len() == most_jobs || jobs.iter().map(|job| job.size).sum::<u64>() + size > BYTES_IN_PROGRESS {
            let Some(job) = jobs.pop_front() else { break };
            run.finish(job)?;
        }
        // With nothing left to write the run stops, but it cannot speak for the files that remain.
        let is_wanted = !run.out.is_closed() || arguments.out.is_some() || arguments.report.is_some();
        ensure!(is_wanted, "standard output was closed before all files were searched");
        let (extractor, own_path) = (Arc::clone(&extractor), path.clone());
        let search = thread::Builder::new().spawn(move || {
            let file = problem.map_or_else(|| files::read(&own_path, MAX_FILE_BYTES), Err)?;
            let report = extractor.extract(&file)?;
            Ok((file, report))
        })?;
        jobs.push_back(Job { path, size, search });
    }
    jobs.into_iter().try_for_each(|job| run.finish(job))?;
    // Closing a GPU takes longer than letting the system do it at exit.
    std::mem::forget(extractor);

    run.progress.finish_and_clear();
    run.page.map(ReportFile::finish).transpose()?;
    if !arguments.json {
        run.out.write_all(print::summary(&run.tally).as_bytes())?;
    }
    Ok(match run.tally {
        print::Tally { failed: 1.., .. } => Status::Failure,
        print::Tally { with_findings: 0, .. } => Status::Negative,
        _ => Status::Success,
    })
}

impl Run<'_> {
    /// Waits for a job and reports on it. A bad file is only counted; what no further file would survive is an error.
    fn finish(&mut self, Job { path, search, .. }: Job) -> Result<()> {
        let outcome =
            search.join().unwrap_or_else(|_| Err(anyhow!("the search failed on a defect of warpsmith's own")));
        self.progress.inc(1);
        let text = match outcome {
            Ok((file, report)) => self.searched(&path, &file, &report)?,
            Err(error) if matches!(error.downcast_ref(), Some(Error::Device(_))) => {
                return Err(error.context("cannot use the GPU"));
            }
            Err(error) => self.failed(&path, &format!("{error:#}"))?,
        };
        Ok(self.progress.suspend(|| self.out.write_all(text.as_bytes()))?)
    }

    fn searched(&mut self, path: &Path, file: &[u8], report: &Report) -> Result<String> {
        let saved = self
            .arguments
            .out
            .as_ref()
            .map(|folder| save::findings(folder, path, report))
            .transpose()?
            .unwrap_or_default();
        if let Some(page) = &mut self.page {
            page.write(|page| page.add(&terminal::inert(&path.to_string_lossy()), file, report))?;
        }
        self.tally.with_findings += usize::from(!report.findings.is_empty());
        // "Nothing found" would claim too much of a file that a limit kept from being searched.
        self.tally.failed += usize::from(report.findings.is_empty() && !report.complete);
        if self.arguments.json {
            return Ok(print::json(path, report, &saved, None)?);
        }
        Ok(print::text(path, report, &saved, self.tally.files == 1))
    }

    fn failed(&mut self, path: &Path, reason: &str) -> Result<String> {
        self.tally.failed += 1;
        self.progress.suspend(|| terminal::complain(&format!("{}: {reason}", path.display())));
        if let Some(page) = &mut self.page {
            page.write(|page| page.add_failure(&terminal::inert(&path.to_string_lossy()), reason))?;
        }
        Ok(if self.arguments.json { print::json(path, &Report::default(), &[], Some(reason))? } else { String::new() })
    }
}
