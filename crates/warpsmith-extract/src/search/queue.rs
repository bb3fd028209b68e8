//! What is waiting, and what is done next. Batches depend only on the file, so no result depends on threads or timing.

use std::collections::VecDeque;
use std::sync::OnceLock;

use super::proposals::{Proposal, Unmade};
use super::{Node, Origin};
use crate::Detector;

/// The kinds of work, from the most promising for its cost to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stage {
    /// A sweep of the starts of the commonest layouts, if anyone is waiting.
    Glance,
    /// The cheap detectors.
    Read,
    Open,
    /// Members are unpacked.
    Make,
    /// A file's bytes as they stand. These wait for its parts, so that what is in a part is said to be found there.
    Raw,
    /// A sweep of the common layouts, if anyone is waiting.
    Preview,
    Slow,
}

use Stage::{Glance, Make, Open, Preview, Raw, Read, Slow};

/// While the waiting nodes hold more memory than this, no more is opened or unpacked.
const MOST_HELD: usize = 40 << 20;

pub(super) enum Subject {
    Node(Node),
    Unmade(Unmade),
}

/// What one stage does to one node.
pub(super) struct Job {
    pub subject: Subject,
    pub tasks: Vec<Task>,
}

/// One detector's part of a job. It may be done before its job's turn has come.
pub(super) struct Task {
    pub detector: &'static Detector,
    pub outcome: OnceLock<Outcome>,
}

pub(super) struct Outcome {
    pub proposals: Vec<Proposal>,
    /// The memory that they hold.
    pub size: usize,
    /// The limit on bytes under which they were made.
    pub bytes_left: u64,
}

impl Job {
    pub fn new(subject: Subject, detectors: impl IntoIterator<Item = &'static Detector>) -> Self {
        Self {
            subject,
            tasks: detectors.into_iter().map(|detector| Task { detector, outcome: OnceLock::new() }).collect(),
        }
    }

    pub fn origin(&self) -> &Origin {
        match &self.subject {
            Subject::Node(node) | Subject::Unmade(Unmade { from: node, .. }) => &node.origin,
        }
    }

    pub fn size(&self) -> usize {
        match &self.subject {
            Subject::Node(node) => node.size(),
            Subject::Unmade(unmade) => unmade.size,
        }
    }

    fn work(&self) -> usize {
        if let Subject::Unmade(unmade) = &self.subject { unmade.work } else { 0 }
    }
}

#[derive(Default)]
pub(super) struct Queue {
    stages: [VecDeque<Job>; 7],
    /// By the jobs that are past being opened.
    held: usize,
}

impl Queue {
    fn is_held(stage: Stage) -> bool {
        !matches!(stage, Open | Make)
    }

    pub fn push(&mut self, stage: Stage, job: Job) {
        if stage == Raw {
            // An inner file comes before the one that holds it.
            self.put_back(stage, vec![job]);
        } else {
            self.held += if Self::is_held(stage) { job.size() } else { 0 };
            self.stages[stage as usize].push_back(job);
        }
    }

    /// The members of the newest archive come first, which keeps few archives open, and of those the least work.
    pub fn push_members(&mut self, mut jobs: Vec<Job>) {
        jobs.sort_by_key(Job::work);
        self.put_back(Make, jobs);
    }

    pub fn put_back(&mut self, stage: Stage, jobs: Vec<Job>) {
        for job in jobs.into_iter().rev() {
            self.held += if Self::is_held(stage) { job.size() } else { 0 };
            self.stages[stage as usize].push_front(job);
        }
    }

    pub fn drop_members(&mut self) {
        self.stages[Make as usize].clear();
    }

    pub fn is_empty(&self) -> bool {
        self.stages.iter().all(VecDeque::is_empty)
    }

    /// Some jobs of one stage. `is_hurried` keeps slow batches small, for a search that may end after any.
    pub fn take_batch(&mut self, is_hurried: bool) -> Option<(Stage, Vec<Job>)> {
        const MOST_BYTES: usize = 12 << 20;
        let order = match self.held > MOST_HELD {
            false => [Glance, Read, Open, Make, Raw, Preview, Slow],
            true => [Glance, Read, Raw, Preview, Slow, Open, Make],
        };
        let stage = order.into_iter().find(|&stage| !self.stages[stage as usize].is_empty())?;
        let most = match stage {
            Glance | Preview | Slow if is_hurried => 4,
            Glance | Preview | Slow => 64,
            _ => 1024,
        };
        let (waiting, mut batch, mut bytes) = (&mut self.stages[stage as usize], Vec::<Job>::new(), 0);
        // A note does not wait for the pictures beside it.
        let most_work = 16 * waiting[0].work().max(1024);
        while let Some(job) = waiting.pop_front_if(|job| {
            job.work() <= most_work && (batch.len() < 2 || batch.len() < most && bytes + job.size() <= MOST_BYTES)
        }) {
            bytes += job.size();
            batch.push(job);
        }
        self.held -= if Self::is_held(stage) { bytes } else { 0 };
        Some((stage, batch))
    }
}
