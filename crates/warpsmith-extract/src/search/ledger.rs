//! Builds the report: each finding once, with what it lies in, and the remarks, all within their limits.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, PoisonError};

use warpsmith_sweep::search::Content;
use warpsmith_text::charsets::Charset;
use warpsmith_text::transform::Transform;

use super::arrange::{self, Entry};
use super::proposals::{Found, lead};
use super::{Event, Intent, Kind, Node, Order, Origin, Scene, describe};
use crate::value::Value;
use crate::{Error, Finding, Hint, Metadata, NestedFile, Report, Stats, layout, limits};

/// A finding, as what lies in it knows it.
pub(crate) struct Holder {
    pub evidence: f64,
    /// How many steps lead to it.
    pub steps: usize,
    format: &'static str,
    state: Mutex<State>,
}

enum State {
    /// It stands only if something is found in it.
    Lead(Box<Found>),
    /// With its index, unless a limit kept it out.
    Entered(Option<usize>),
}

impl Holder {
    pub(super) fn lead(found: Found) -> Self {
        let (evidence, steps) = (found.claim.evidence, found.node.origin.path.len());
        Self {
            evidence,
            steps,
            format: describe::names(&found.claim.content).0,
            state: State::Lead(found.into()).into(),
        }
    }

    fn state(&self) -> std::sync::MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether it is a finding, and not only a lead.
    pub fn is_entered(&self) -> bool {
        matches!(*self.state(), State::Entered(_))
    }

    fn index(&self) -> Option<usize> {
        if let State::Entered(index) = *self.state() { index } else { None }
    }
}

pub(super) struct Ledger<'a> {
    scene: Scene<'a>,
    pub report: Report,
    entries: Vec<Entry>,
    /// What the entries count for against the limit. One with thousands of steps counts for many.
    weight: usize,
    /// The index of each finding by its hash: a payload that is stored twice is one finding.
    payloads: HashMap<String, usize>,
    flags: HashSet<String>,
    /// Hints at views, each with its score.
    view_hints: Vec<(f64, Hint)>,
    files: Vec<(Order, NestedFile)>,
    metadata: Vec<(Order, Metadata)>,
    /// Whether a flag has been found that is no guess.
    pub has_sure_flag: bool,
    /// Why the file itself could not be opened.
    failure: Option<Error>,
}

impl<'a> Ledger<'a> {
    pub fn new(scene: Scene<'a>) -> Self {
        let stats = Stats { backend: "cpu", ..Stats::default() };
        Self {
            scene,
            report: Report { format: "data", complete: true, stats, ..Report::default() },
            entries: Vec::new(),
            weight: 0,
            payloads: HashMap::new(),
            flags: HashSet::new(),
            view_hints: Vec::new(),
            files: Vec::new(),
            metadata: Vec::new(),
            has_sure_flag: false,
            failure: None,
        }
    }

    /// Enters a finding, and gives what is to be examined of it if it is new.
    pub fn report(&mut self, found: Found) -> Result<Option<Node>, Error> {
        let finding = self.describe(&found)?;
        if self.is_known_flag(&finding) {
            return Ok(None);
        }
        if found.node.origin.is_in_plain_sight && finding.flags.is_empty() && found.node.kind != Kind::View {
            let content = found.claim.content.clone();
            return inside(lead(found).with_intent(Intent::Deliberate), &content).map(Some);
        }
        let parent = self.confirm(found.node.origin.parent.as_deref())?;
        if self.is_known_flag(&finding) || self.improve(&finding, &found.node.origin, parent) {
            return Ok(None);
        }
        let (evidence, format) = (finding.evidence_bits, finding.format);
        let Found { mut node, claim, .. } = found;
        // What is past the limit may still hold a flag.
        if let Some(index) = self.enter(Finding { parent, ..finding }, &node.origin) {
            let state = State::Entered(Some(index)).into();
            node.origin =
                node.origin.inside(Arc::new(Holder { evidence, steps: node.origin.path.len(), format, state }));
            // A finding vouches for the choices that led to it.
            node.origin.cost = 0.0;
        }
        inside(node.with_intent(Intent::Deliberate), &claim.content).map(Some)
    }

    pub fn describe(&self, Found { node, claim, detector }: &Found) -> Result<Finding, Error> {
        let bytes = node.blob().read().map_err(warpsmith_formats::DecodeError::from)?.into_owned();
        let drawn = matches!(node.value, Value::Picture(_)).then(|| describe::content_of(&bytes));
        let content = drawn.as_ref().unwrap_or(&claim.content);
        let (claim, origin) = (claim.clone(), &node.origin);
        let layout = claim.layout.unwrap_or_else(|| crate::Layout::plain(origin.part.as_deref()));
        let mut finding = Finding {
            bit_offset: origin.bit_offset.unwrap_or(0),
            tool: claim.tool,
            password: claim.password,
            place: origin.place.clone(),
            guess: origin.guess.clone(),
            member: origin.member.clone(),
            area: claim.area,
            detector,
            ..describe::finding(layout, bytes, content, claim.evidence)
        };
        finding.preview = claim.preview.unwrap_or(finding.preview);
        if let Some(text) = describe::text(&finding.bytes, content) {
            // Letters of a line or a member before it may have run into the name of a flag that is known.
            let may_run_in = *detector != crate::detectors::SWEEP;
            let known =
                |flag: String| self.known_flag(&flag).filter(|_| may_run_in).map_or(flag.clone(), str::to_owned);
            finding.flags = describe::flags(&text, &self.scene.extractor.wanted).into_iter().map(known).collect();
            describe::name_text(&mut finding, &text);
        }
        Ok(finding)
    }

    /// Whether it is nothing but flags that have been reported, though not as these very bytes by a guess.
    fn is_known_flag(&self, finding: &Finding) -> bool {
        let is_surer = || {
            let same = self.payloads.get(&finding.sha256);
            finding.guess.is_none() && same.is_some_and(|&index| self.entries[index].finding.guess.is_some())
        };
        finding.format == "flag" && finding.flags.iter().all(|flag| self.flags.contains(flag)) && !is_surer()
    }

    fn known_flag<'t>(&self, flag: &'t str) -> Option<&'t str> {
        let name = flag.find('{').unwrap_or(0);
        (0..=name.saturating_sub(2)).find_map(|start| flag.get(start..).filter(|end| self.flags.contains(*end)))
    }

    /// Enters the leads that something has been found in, and gives the index of the innermost.
    fn confirm(&mut self, holder: Option<&Holder>) -> Result<Option<usize>, Error> {
        let Some(holder) = holder else { return Ok(None) };
        let state = std::mem::replace(&mut *holder.state(), State::Entered(None));
        let index = match state {
            State::Entered(index) => index,
            State::Lead(found) => {
                let parent = self.confirm(found.node.origin.parent.as_deref())?;
                let finding = Finding { parent, ..self.describe(&found)? };
                self.payloads.get(&finding.sha256).copied().or_else(|| self.enter(finding, &found.node.origin))
            }
        };
        *holder.state() = State::Entered(index);
        Ok(index)
    }

    /// Says whether these bytes have been entered. Of the routes to them, the surest and cheapest is kept.
    fn improve(&mut self, finding: &Finding, origin: &Origin, parent: Option<usize>) -> bool {
        let Some(&index) = self.payloads.get(&finding.sha256) else { return false };
        let known = &mut self.entries[index];
        // Detectors count the cost of their own choices in different ways.
        let is_cheaper = finding.detector == known.finding.detector && origin.cost + 4.0 < known.cost;
        let is_better = (finding.guess.is_some(), !is_cheaper) < (known.finding.guess.is_some(), true);
        // Something that was found in it cannot be what it lies in.
        if is_better && parent.is_none_or(|parent| parent < index) {
            *known = Entry::new(Finding { parent, ..finding.clone() }, origin);
            self.has_sure_flag |= !finding.flags.is_empty() && finding.guess.is_none();
        }
        true
    }

    fn enter(&mut self, finding: Finding, origin: &Origin) -> Option<usize> {
        let weight = 1 + origin.path.len() / 64;
        let has_room = match finding.flags.is_empty() {
            true => self.weight < limits::FINDINGS + self.flags.len(),
            false => self.weight < limits::FINDINGS + limits::FLAGS,
        };
        if !has_room || self.flags.len() >= limits::FLAGS {
            let (findings, flags) = (limits::FINDINGS, limits::FLAGS);
            self.leave_out(
                &Origin::default(),
                &format!("no more than {findings} findings and {flags} flags are reported"),
            );
            return None;
        }
        self.weight += weight;
        self.flags.extend(finding.flags.iter().cloned());
        self.has_sure_flag |= !finding.flags.is_empty() && finding.guess.is_none();
        self.payloads.insert(finding.sha256.clone(), self.entries.len());
        self.scene.tell(Event::Found(&self.entries.push_mut(Entry::new(finding, origin)).finding));
        Some(self.entries.len() - 1)
    }

    pub fn dismiss_flag(&mut self, flag: String) {
        self.flags.insert(flag);
    }

    pub fn set_preview(&mut self, origin: &Origin, preview: String) {
        let own =
            origin.parent.as_ref().and_then(|parent| parent.index()).map(|index| &mut self.entries[index].finding);
        if let Some(finding) = own.filter(|finding| finding.format != "pdf" && finding.extension != "txt") {
            finding.preview = preview;
        }
    }

    pub fn hint(&mut self, origin: &Origin, detector: &'static str, text: &str) {
        let (hints, text) = (&mut self.report.hints, inside_what(origin) + text);
        if hints.len() < limits::REMARKS && hints.iter().all(|other| other.text != text) {
            hints.push(Hint { detector, text, steps: origin.path.written(), is_view: false });
        }
    }

    pub fn hint_at_view(&mut self, origin: &Origin, detector: &'static str, text: &str, score: f64) {
        let hint = Hint { detector, text: inside_what(origin) + text, steps: origin.path.written(), is_view: true };
        self.view_hints.insert(self.view_hints.partition_point(|(other, _)| *other >= score), (score, hint));
        self.view_hints.truncate(limits::VIEW_HINTS);
    }

    pub fn warn(&mut self, origin: &Origin, warning: &str) {
        let warning = match self.report.warnings.len() < limits::REMARKS {
            true => inside_what(origin) + warning,
            false => "further warnings are left out".to_owned(),
        };
        if !self.report.warnings.contains(&warning) {
            self.report.warnings.push(warning);
        }
    }

    pub fn leave_out(&mut self, origin: &Origin, reason: &str) {
        self.report.complete = false;
        self.warn(origin, reason);
    }

    /// A detector gave up. For the file itself that is an error, unless something is found all the same.
    pub fn fail(&mut self, origin: &Origin, error: Error) {
        if origin.is_incidental() && matches!(error, Error::Damaged(_)) {
            return;
        }
        self.leave_out(origin, &error.to_string());
        let is_whole = origin.part.as_deref().is_none_or(|part| part == layout::FILE);
        if origin.depth == 0 && origin.parent.is_none() && is_whole {
            self.failure.get_or_insert(error);
        }
    }

    pub fn list_file(&mut self, order: Order, file: NestedFile) {
        self.files.extend((self.files.len() < limits::LISTED_FILES).then_some((order, file)));
    }

    pub fn list_metadata(&mut self, order: Order, metadata: Metadata) {
        if self.metadata.len() < limits::METADATA {
            return self.metadata.push((order, metadata));
        }
        self.warn(&Origin::default(), &format!("only the first {} pieces of metadata are listed", limits::METADATA));
    }

    pub fn count(&mut self, more: &Stats) {
        let stats = &mut self.report.stats;
        stats.backend = if more.backend == "cuda" { more.backend } else { stats.backend };
        stats.layouts += more.layouts;
        stats.offsets += more.offsets;
        stats.hits += more.hits;
        stats.sweep_ms += more.sweep_ms;
    }

    pub fn finish(mut self) -> Result<Report, Error> {
        fn in_order<T>(mut items: Vec<(Order, T)>) -> Vec<T> {
            items.sort_by_key(|(order, _)| *order);
            items.into_iter().map(|(_, item)| item).collect()
        }
        (self.report.files, self.report.metadata) = (in_order(self.files), in_order(self.metadata));
        self.report.findings = arrange::arrange(self.entries);
        self.report.hints.splice(..0, self.view_hints.into_iter().map(|(_, hint)| hint));
        self.failure.filter(|_| self.report.findings.is_empty()).map_or(Ok(self.report), Err)
    }
}

/// A finding as what is to be examined next.
pub(super) fn inside(node: Node, content: &Content) -> Result<Node, Error> {
    let node = Node::new(node.value, node.origin);
    Ok(match content {
        _ if node.kind == Kind::View => node,
        Content::File { .. } | Content::Data => node.nested(),
        Content::Text(Charset::Utf8) | Content::Match => node.taken_for(Kind::TEXT),
        Content::Text(charset) => node.transformed(&Transform::Charset(*charset))?.taken_for(Kind::TEXT),
    })
}

fn inside_what(origin: &Origin) -> String {
    match (&origin.member, &origin.parent) {
        (Some(member), _) => format!("in {member:?}: "),
        (None, Some(parent)) if parent.index().is_none() => format!("in {}: ", parent.format),
        (None, Some(parent)) => format!("in the hidden {}: ", parent.format),
        (None, None) => String::new(),
    }
}
