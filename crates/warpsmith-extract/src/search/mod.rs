//! The search. Detectors look at nodes side by side and propose further nodes and findings. Their proposals are taken in a
//! fixed order, within the limits, until nothing is left to look at.

mod arrange;
mod describe;
mod ledger;
mod node;
mod origin;
mod proposals;
mod queue;
#[cfg(test)]
mod tests;
mod workers;

use std::collections::{HashMap, HashSet};

use warpsmith_formats::Blob;

pub(crate) use self::describe::{content_of, shortened, text_start};
pub(crate) use self::ledger::Holder;
use self::ledger::Ledger;
pub(crate) use self::node::{Kind, Label, Node};
pub(crate) use self::origin::{Intent, Order, Origin};
pub use self::proposals::Event;
pub(crate) use self::proposals::{Claim, Proposals, Scene, Unmade, Watcher};
use self::proposals::{Found, Proposal};
use self::queue::{Job, Queue, Stage, Subject};
use self::workers::{MOST_MADE, Workers};
use crate::detectors::{self, Pieces, Siblings};
use crate::keyring::{self, Keyring, PendingLock};
use crate::limits::{self, Allowance};
use crate::step::Step;
use crate::value::Value;
use crate::{Detector, Error, Finding, Report};

pub(crate) const STOPPED: &str = "the search was stopped before its end";

pub(crate) fn run(scene: Scene, name: &str, file: Blob, step: Option<Step>) -> Result<Report, Error> {
    let mut search = Search::new(scene, name, file, step);
    search.go_on()?;
    keyring::name_locked(&mut search)?;
    search.ledger.report.complete &= !search.is_over();
    search.ledger.finish()
}

/// The locks of a file that no guess opens, as far as they show without the slow detectors.
pub(crate) fn pending_locks(scene: Scene, name: &str, file: Blob) -> Result<Vec<PendingLock>, Error> {
    let mut search = Search::new(scene, name, file, None);
    search.go_on()?;
    Ok(search.keyring.pending)
}

/// The state of one file's search.
pub(crate) struct Search<'a> {
    pub scene: Scene<'a>,
    pub keyring: Keyring,
    ledger: Ledger<'a>,
    queue: Queue,
    allowance: Allowance,
    /// What the way to each node so far has cost, by its key.
    examined: HashMap<u128, f64>,
    /// The nodes in which each detector has found something.
    explained: HashSet<(Order, &'static str)>,
    /// How many nodes, and how many puzzles, there have been.
    nodes: u32,
    puzzles: usize,
    pieces: Pieces,
    siblings: Siblings,
}

impl<'a> Search<'a> {
    fn new(scene: Scene<'a>, name: &str, file: Blob, step: Option<Step>) -> Self {
        let mut search = Self {
            scene,
            keyring: Keyring::default(),
            ledger: Ledger::new(scene),
            queue: Queue::default(),
            allowance: Allowance::new(file.len(), scene.extractor.nesting),
            examined: HashMap::new(),
            explained: HashSet::new(),
            nodes: 0,
            puzzles: 0,
            pieces: Pieces::default(),
            siblings: Siblings::default(),
        };
        let origin = step.into_iter().fold(Origin::default(), |origin, step| origin.then(step));
        let root = Node::new(Value::Bytes(file), Origin { file_name: Some(name.to_owned()), ..origin });
        let key = scene.key(&root);
        search.examine(root, key);
        search
    }

    /// Whether the search was to stop at the first flag, and has one.
    fn is_over(&self) -> bool {
        self.ledger.has_sure_flag && self.scene.extractor.stops_at_first_flag
    }

    pub fn is_idle(&self) -> bool {
        self.queue.is_empty()
    }

    fn go_on(&mut self) -> Result<(), Error> {
        let is_hurried = self.scene.extractor.stops_at_first_flag;
        while !self.is_over() {
            if self.scene.is_out_of_time() {
                self.ledger.leave_out(&Origin::default(), "the time ran out before the search's end");
                break;
            }
            match self.queue.take_batch(is_hurried) {
                Some((Stage::Slow, _)) if self.scene.extractor.is_stopped() => {
                    self.ledger.leave_out(&Origin::default(), STOPPED);
                }
                Some((stage, jobs)) => {
                    self.work(stage, jobs)?;
                    keyring::try_keys_if_full(self)?;
                }
                None => {
                    // Whatever a key opens may hold a further piece, so the pieces come last.
                    keyring::try_keys(self)?;
                    if self.is_idle() {
                        let pieces = std::mem::take(&mut self.pieces);
                        self.act(detectors::PIECES, |out| pieces.join(out))?;
                    }
                    if self.is_idle() && !self.scene.is_out_of_time() {
                        break;
                    }
                }
            }
        }
        Ok(())
    }

    fn work(&mut self, stage: Stage, mut jobs: Vec<Job>) -> Result<(), Error> {
        let workers = Workers { scene: self.scene, stage, bytes_left: self.allowance.bytes };
        for task in jobs.iter_mut().flat_map(|job| &mut job.tasks) {
            // What was done ahead of its turn counts only if the limit that is now in force would have allowed it.
            let may_differ =
                |own: &queue::Outcome| own.bytes_left != workers.bytes_left && workers.bytes_left < 1 << 29;
            if task.outcome.get().is_some_and(may_differ) {
                task.outcome.take();
            }
        }
        workers.run(&jobs);
        let (mut made, mut count) = (0, 0);
        while count < jobs.len() && (count < 2 || made <= MOST_MADE) {
            made += jobs[count].tasks.iter().map(|task| workers.outcome(&jobs[count], task).size).sum::<usize>();
            count += 1;
        }
        self.queue.put_back(stage, jobs.split_off(count));
        for job in jobs {
            let order = job.origin().order;
            for task in job.tasks {
                let proposals = task.outcome.into_inner().map(|outcome| outcome.proposals).unwrap_or_default();
                match stage {
                    _ if self.is_over() => {}
                    Stage::Glance | Stage::Preview => self.take_preview(proposals)?,
                    _ => self.take(order, task.detector.name(), proposals)?,
                }
            }
        }
        Ok(())
    }

    /// Has something done outside of any batch, in a detector's name.
    pub fn act(&mut self, detector: &'static str, work: impl FnOnce(&mut Proposals)) -> Result<(), Error> {
        let mut out = Proposals::new(self.scene, detector, self.allowance.bytes);
        work(&mut out);
        self.take(Order::default(), detector, out.list)
    }

    /// Takes what a detector has proposed for the node at this place in the order.
    fn take(&mut self, order: Order, detector: &'static str, proposals: Vec<Proposal>) -> Result<(), Error> {
        let mut members = Vec::new();
        for proposal in proposals {
            match proposal {
                Proposal::Examine(node, key) => self.examine(node, key),
                Proposal::Make(mut unmade) => {
                    unmade.from.origin.order = self.next_order(unmade.from.origin.order);
                    members.push(Job::new(Subject::Unmade(unmade), [detectors::OPENER]));
                }
                Proposal::Report(found, is_to_examine) => self.report(order, found, is_to_examine)?,
                Proposal::Dismiss(flag) => self.ledger.dismiss_flag(flag),
                Proposal::Preview(origin, preview) => self.ledger.set_preview(&origin, preview),
                Proposal::Hint(origin, _) | Proposal::Warning(origin, _) if origin.is_in_plain_sight => {}
                // A misread letter is no damage to the file.
                Proposal::Gap(origin, _) | Proposal::Failure(origin, Error::Damaged(_))
                    if origin.is_in_plain_sight && origin.has_step("read") => {}
                Proposal::Hint(origin, text) => self.ledger.hint(&origin, detector, &text),
                // The bits of a payload make patterns, and a picture that is sent as sound shows in the spectrogram.
                Proposal::ViewHint(..)
                    if ["sweep", "sstv"].iter().any(|&own| self.explained.contains(&(order, own))) => {}
                Proposal::ViewHint(origin, text, score) => self.ledger.hint_at_view(&origin, detector, &text, score),
                Proposal::Warning(origin, text) => self.ledger.warn(&origin, &text),
                Proposal::Gap(origin, reason) => self.ledger.leave_out(&origin, &reason),
                Proposal::Failure(_, error @ Error::Device(_)) => return Err(error),
                Proposal::Failure(origin, error) => self.ledger.fail(&origin, error),
                Proposal::Format(format) => self.ledger.report.format = format,
                Proposal::File(file) => self.ledger.list_file(order, file),
                Proposal::Metadata(metadata) => self.ledger.list_metadata(order, metadata),
                Proposal::Rates(rates) => self.ledger.report.embedding_rates = rates,
                Proposal::Stats(stats) => self.ledger.count(&stats),
                Proposal::Spent(bytes) => {
                    if let Err(problem) = self.allowance.spend(bytes) {
                        self.queue.drop_members();
                        self.pass_limit(&problem);
                        return Ok(());
                    }
                }
                Proposal::Shallow => self.ledger.report.deep_tries_more = true,
                Proposal::Lock(locked) => self.keyring.add(*locked),
                Proposal::Guess(text, is_deliberate) => self.keyring.guesses.add(text, is_deliberate),
                Proposal::Piece(piece) => self.pieces.add(piece),
                Proposal::Sibling(sibling) => {
                    self.siblings.pairs_with(sibling).into_iter().for_each(|pair| self.examine(pair, None));
                }
            }
        }
        self.queue.push_members(members);
        Ok(())
    }

    fn report(&mut self, order: Order, found: Found, is_to_examine: bool) -> Result<(), Error> {
        if found.claim.yields_to.is_some_and(|other| self.explained.contains(&(order, other))) {
            return Ok(());
        }
        self.explained.insert((order, found.detector));
        let is_layer = found.node.origin.is_deep() && describe::is_container(&found.claim);
        let inside = match is_layer {
            true => Some(found.node.nested()),
            false => self.ledger.report(found)?,
        };
        if let Some(inside) = inside.filter(|_| is_to_examine) {
            let key = self.scene.key(&inside);
            self.examine(inside, key);
        }
        Ok(())
    }

    /// A preview leaves no trace in a report, unless it leads to the flag that ends the search.
    fn take_preview(&mut self, proposals: Vec<Proposal>) -> Result<(), Error> {
        for proposal in proposals {
            let Proposal::Report(found, _) = proposal else { continue };
            if self.scene.watcher.is_some() {
                let steps = found.node.origin.path.written();
                self.scene.tell(Event::Found(&Finding { steps, ..self.ledger.describe(&found)? }));
            }
            if self.scene.extractor.stops_at_first_flag {
                let content = found.claim.content.clone();
                let inside = ledger::inside(proposals::lead(found).with_intent(Intent::Deliberate), &content)?;
                let key = self.scene.key(&inside);
                self.examine(inside, key);
            }
        }
        Ok(())
    }

    fn next_order(&mut self, outer: Order) -> Order {
        self.nodes += 1;
        outer.inner(self.nodes)
    }

    fn pass_limit(&mut self, problem: &str) {
        self.ledger.leave_out(&Origin::default(), &format!("{problem}; the rest is not searched"));
    }

    /// Queues a node, unless one like it was reached at no greater cost, or a limit forbids it.
    fn examine(&mut self, mut node: Node, key: Option<u128>) {
        const WORTH_AGAIN: f64 = 8.0;
        let is_empty = matches!(&node.value, Value::Bytes(bytes) if bytes.is_empty());
        let cost_before = key.and_then(|key| self.examined.get(&key));
        if is_empty || cost_before.is_some_and(|before| node.origin.cost + WORTH_AGAIN > *before) {
            return;
        }
        self.examined.extend(key.map(|key| (key, node.origin.cost)));
        if let Err(problem) = self.afford(&node) {
            // What we only guessed at, or came upon by chance, is no part of the file that was left out.
            if !node.origin.is_incidental() || node.origin.member.is_some() {
                self.pass_limit(&problem);
            }
            return;
        }
        node.origin.order = self.next_order(node.origin.order);
        if let Kind::Puzzle(before) = &mut node.kind {
            *before = self.puzzles;
            self.puzzles += 1;
        }
        let extractor = self.scene.extractor;
        let accepting = extractor.detectors.iter().copied().filter(|detector| (detector.accepts)(&node));
        let is_hurried = node.is_icon() && !extractor.is_deep();
        let accepting =
            accepting.filter(|own| !is_hurried || own.serves_icons() || extractor.named.contains(&own.name()));
        let (slow, cheap): (Vec<&Detector>, _) =
            accepting.partition(|detector| detector.is_slow || matches!(node.kind, Kind::Puzzle(_)));
        let is_awaited =
            (extractor.stops_at_first_flag || self.scene.watcher.is_some()) && node.origin.parent.is_none();
        let sweep = slow.iter().copied().find(|own| own.name() == detectors::SWEEP);
        let sweep = sweep.filter(|_| is_awaited && node.surface().is_some() && !self.scene.is_preparing);
        let first = match node.kind {
            Kind::File => Stage::Open,
            _ if node.is_as_it_stands() => Stage::Raw,
            _ => Stage::Read,
        };
        let stages = [
            (Stage::Glance, Vec::from_iter(sweep)),
            (first, cheap),
            (Stage::Preview, Vec::from_iter(sweep.filter(|_| !extractor.is_quick()))),
            (Stage::Slow, if self.scene.is_preparing { Vec::new() } else { slow }),
        ];
        for (stage, detectors) in stages.into_iter().filter(|(_, detectors)| !detectors.is_empty()) {
            self.queue.push(stage, Job::new(Subject::Node(node.clone()), detectors));
        }
    }

    fn afford(&mut self, node: &Node) -> Result<(), String> {
        let Origin { depth, path, .. } = &node.origin;
        self.allowance.reach(*depth, path.len())?;
        if *depth == 0 {
            return Ok(());
        }
        if node.kind == Kind::File {
            self.allowance.count_file()?;
        }
        // What a member unpacks to has been paid for, and the other kinds share a file's bytes.
        let is_member = path.names_backwards().next().is_some_and(detectors::takes_a_member);
        if matches!(node.value, Value::Bytes(_)) && !is_member && node.window_on.is_none() {
            self.allowance.spend(node.value.size() as u64)?;
        }
        self.allowance.look_at(node.pixels().min(limits::PIXELS))
    }

    /// Takes back a hint that has been outdated.
    pub fn withdraw_hint(&mut self, origin: &Origin, words: &str) {
        let steps = origin.path.written();
        self.ledger.report.hints.retain(|hint| hint.steps != steps || !hint.text.contains(words));
    }
}
