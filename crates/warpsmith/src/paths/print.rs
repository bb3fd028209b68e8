//! A search's outcome for people and for programs.

use std::io::{self, Write};
use std::path::Path;

use serde::Serialize;
use warpsmith_paths::settings::Verbosity;
use warpsmith_paths::{Candidate, Coordinate, Limit, Outcome, Settings};

use crate::terminal;

/// A candidate that one random file in a hundred would spell is called likely.
const LIKELY: f64 = 0.01;

/// The coordinates shown at each end of a long path.
const PATH_ENDS: usize = 4;

pub struct Report<'a> {
    pub file: &'a Path,
    pub bytes: usize,
    pub settings: &'a Settings,
    pub backend: &'static str,
    pub outcome: &'a Outcome,
}

impl Report<'_> {
    pub fn json(&self, out: &mut impl Write) -> io::Result<()> {
        #[derive(Serialize)]
        struct Line<'a> {
            file: &'a str,
            bytes: usize,
            mask: u8,
            backend: &'static str,
            #[serde(flatten)]
            outcome: &'a Outcome,
        }
        let Self { file, bytes, settings, backend, outcome } = *self;
        let line = Line { file: &file.to_string_lossy(), bytes, mask: settings.bit_pruning.mask(), backend, outcome };
        out.write_all(terminal::json_line(&line)?.as_bytes())
    }

    pub fn text(&self, out: &mut impl Write) -> io::Result<()> {
        let (name, candidates) = (terminal::inert(&self.file.to_string_lossy()), &self.outcome.candidates);
        writeln!(out, "{name}: {} bytes, bits {:#04x}", self.bytes, self.settings.bit_pruning.mask())?;
        for (rank, candidate) in (1..).zip(candidates) {
            write_candidate(out, &format!("{rank:>3}."), candidate)?;
        }
        if let Some(tightest) = self.outcome.tightest.as_ref().filter(|tightest| !candidates.contains(tightest)) {
            writeln!(out, "with a signature, and the fewest bytes skipped:")?;
            write_candidate(out, "    ", tightest)?;
        }
        if candidates.is_empty() {
            writeln!(out, "no candidates")?;
        } else if candidates.iter().all(|candidate| candidate.chance >= LIKELY) {
            writeln!(out, "a random file of this size is likely to spell these too, along some path")?;
        }
        for limit in &self.outcome.cut_short {
            let reason = match limit {
                Limit::Nodes => "the trie was full, and kept the most promising prefixes (--nodes)",
                Limit::Length => "paths go on beyond the longest candidate (--max-bytes)",
                Limit::Time => "the time ran out (--time-limit)",
                _ => "a limit was reached",
            };
            writeln!(out, "cut short: {reason}")?;
        }
        self.write_metrics(out)
    }

    fn write_metrics(&self, out: &mut impl Write) -> io::Result<()> {
        let (metrics, verbosity) = (&self.outcome.metrics, self.settings.output.metrics_verbosity);
        if verbosity >= Verbosity::Standard {
            let bound = if self.outcome.cut_short.is_empty() { "" } else { "at least " };
            writeln!(out, "paths covered: {bound}{} of {}", metrics.paths_covered, metrics.paths_total)?;
            let (prefixes, seconds) = (metrics.prefixes_evaluated, metrics.wall_seconds);
            writeln!(out, "prefixes evaluated: {prefixes} in {seconds:.3} s on {}", self.backend)?;
        }
        if verbosity >= Verbosity::Full {
            if let (Some(evaluated), Some(pruned)) = (metrics.paths_evaluated, metrics.paths_pruned) {
                writeln!(out, "paths evaluated: {evaluated}; pruned: {pruned}")?;
            }
            let ([first, second, third], dropped) = (metrics.prefixes_stopped, metrics.prefixes_dropped);
            writeln!(out, "prefixes stopped at each stage: {first}, {second}, {third}; dropped: {dropped}")?;
            let (nodes, depth, branching) =
                (metrics.trie_nodes, metrics.depth_bytes, metrics.effective_branching_factor);
            writeln!(out, "trie: {nodes} nodes, {depth} bytes deep, effective branching factor {branching:.1}")?;
            if let Some(share) = metrics.gpu_busy_share {
                writeln!(out, "GPU busy: {:.0}% of the time", 100.0 * share)?;
            }
        }
        Ok(())
    }
}

fn write_candidate(out: &mut impl Write, label: &str, candidate: &Candidate) -> io::Result<()> {
    let Candidate { bytes, assessment, .. } = candidate;
    let kind = match &assessment.signature {
        Some(found) => format!("{} (confidence {:.2})", terminal::inert(&found.format), found.confidence),
        None if assessment.heuristics.is_text => "text".into(),
        None => "data".into(),
    };
    let chance = match candidate.chance {
        LIKELY.. => format!("{:.2}", candidate.chance),
        _ => format!("10^{:.1}", candidate.chance_log10),
    };
    let partial = if candidate.partial { ", partial" } else { "" };
    writeln!(out, "{label} score {:.4}, {kind}, {} bytes, chance {chance}{partial}", assessment.score, bytes.len())?;
    writeln!(out, "     {}", bytes.escape_ascii())?;

    let show = |part: &[Coordinate]| part.iter().map(|at| format!(" {}.{}", at.byte, at.bit)).collect::<String>();
    let Some(last) = candidate.path.last() else { return Ok(()) };
    let coordinates = match &candidate.path[..] {
        path if path.len() <= 2 * PATH_ENDS => show(path),
        path => format!("{} ...{}", show(&path[..PATH_ENDS]), show(&path[path.len() - PATH_ENDS..])),
    };
    writeln!(out, "     path{coordinates}, skipping {} bytes", last.byte as usize + 1 - candidate.path.len())
}
