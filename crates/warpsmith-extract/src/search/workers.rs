//! Does the tasks of a batch on all cores.

use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;

use warpsmith_formats::DecodeError;
use warpsmith_sweep::layout::Depth;

use super::proposals::{Proposal, Unmade};
use super::queue::{Job, Outcome, Stage, Subject, Task};
use super::{Event, Kind, Node, Proposals, Scene};
use crate::step::Budget;
use crate::value::Value;
use crate::{Error, detectors, limits};

/// A batch ends early once it has made so many bytes. A small file may give many, so this cannot be known before.
pub(super) const MOST_MADE: usize = 24 << 20;

#[derive(Clone, Copy)]
pub(super) struct Workers<'a> {
    pub scene: Scene<'a>,
    pub stage: Stage,
    pub bytes_left: u64,
}

impl Workers<'_> {
    /// Does the tasks in order, until all are done or they have made enough.
    pub fn run(self, jobs: &[Job]) {
        /// Parsers of nested formats recurse.
        const STACK_BYTES: usize = 16 << 20;
        /// Less than this is read before a thread has started.
        const WORTH_SHARING: usize = 24 << 10;
        let tasks: Vec<_> = jobs.iter().flat_map(|job| job.tasks.iter().map(move |task| (job, task))).collect();
        let (next, made) = (AtomicUsize::new(0), AtomicUsize::new(0));
        let least = jobs.iter().take(2).map(|job| job.tasks.len()).sum();
        let work = || {
            let indices = std::iter::repeat_with(|| next.fetch_add(1, Relaxed));
            for index in
                indices.take_while(|&index| index < tasks.len() && (index < least || made.load(Relaxed) <= MOST_MADE))
            {
                made.fetch_add(self.outcome(tasks[index].0, tasks[index].1).size, Relaxed);
            }
        };
        let is_light = self.stage != Stage::Slow && jobs.iter().map(Job::size).sum::<usize>() < WORTH_SHARING;
        // These threads are not rayon's, since a task may wait for a GPU or for another task, and detectors use rayon
        // within. A caller that is one of rayon's threads must not wait for them.
        let is_alone = is_light || rayon::current_thread_index().is_some();
        let threads = if is_alone { 1 } else { self.scene.extractor.threads().min(tasks.len()) };
        thread::scope(|scope| {
            (1..threads).for_each(|_| _ = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work));
            work();
        });
    }

    /// Does a task unless it is done. If it fails or panics, the others go on.
    pub fn outcome<'t>(self, job: &Job, task: &'t Task) -> &'t Outcome {
        task.outcome.get_or_init(|| {
            let name = task.detector.name();
            let mut out = Proposals::new(self.scene, name, self.bytes_left);
            let work = AssertUnwindSafe(|| match (&job.subject, self.stage) {
                _ if self.scene.is_out_of_time() => Ok(()),
                (Subject::Unmade(unmade), _) => make(unmade, &mut out),
                (Subject::Node(node), Stage::Glance) => detectors::sweep_to(Depth::Starts, node, &mut out),
                (Subject::Node(node), Stage::Preview) => detectors::sweep_to(Depth::Common, node, &mut out),
                (Subject::Node(node), _) => {
                    self.scene.tell(Event::Running(name));
                    (task.detector.run)(node, &mut out)
                }
            });
            let defect = |_| Err(Error::Defect(format!("the detector {name:?} failed on this file")));
            if let Err(error) = panic::catch_unwind(work).unwrap_or_else(defect) {
                out.list.push(Proposal::Failure(job.origin().clone(), error));
            }
            let size = |proposal: &Proposal| match proposal {
                Proposal::Examine(node, _) => node.size(),
                Proposal::Report(found, _) => found.node.size(),
                Proposal::Lock(locked) => locked.size(),
                Proposal::Sibling(sibling) => sibling.size(),
                _ => 0,
            };
            Outcome { size: out.list.iter().map(size).sum(), proposals: out.list, bytes_left: self.bytes_left }
        })
    }
}

fn make(
    Unmade { from, step, kind, file_name, window_at, is_deleted, .. }: &Unmade,
    out: &mut Proposals,
) -> Result<(), Error> {
    let mut budget = Budget::new(out.bytes_left);
    let mut value = step.apply(&from.value, &mut budget)?;
    let mut origin = from.origin.then(step.clone());
    origin.file_name.clone_from(file_name);
    out.note_flaws(&origin, &budget.warnings, &budget.gaps);
    out.list.push(Proposal::Spent(budget.spent));
    if let Value::Bytes(bytes) = &mut value
        && bytes.len() <= limits::IN_MEMORY
    {
        *bytes = bytes.load().map_err(DecodeError::from)?;
    }
    let mut node = Node::new(value, origin).taken_for(*kind);
    node.window_on = window_at.map(|start| Arc::new((from.clone(), start)));
    if *is_deleted {
        detectors::hint_at_deleted(&node, out);
    }
    match node.blob().in_memory().map(warpsmith_formats::is_blank) {
        _ if *kind == Kind::File => out.examine(node),
        Some(true) => {}
        Some(false) => out.examine(node),
        None => detectors::add_windows(&node, *kind, out),
    }
    Ok(())
}
