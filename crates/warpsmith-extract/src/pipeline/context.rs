//! What a detector can do: have more examined, report, hint and warn, all within the limits.

use std::any::{Any, TypeId};
use std::collections::{HashMap, HashSet};
use std::hash::BuildHasher;

use twox_hash::XxHash3_128;
use warpsmith_formats::{Gap, Options, Role};
use warpsmith_media::image::Raster;
use warpsmith_sweep::search::{Content, Wanted};
use warpsmith_text::charsets::Charset;
use warpsmith_text::flag;

use super::{Artifact, Event, Kind, Origin, Step, Watcher, arrange, describe};
use crate::keyring::Errand;
use crate::{Area, Error, Extractor, Finding, Hint, Layout, Report, layout, limits};

/// What a detector says of the bytes that it reports.
pub(crate) struct Claim {
    pub content: Content,
    pub evidence: f64,
    /// Where they are a stretch of a layout other than the plain one.
    pub layout: Option<Layout>,
    pub tool: Option<&'static str>,
    pub password: Option<String>,
    pub area: Option<Area>,
    /// A few words on what it shows, if its first bytes say nothing.
    pub preview: Option<String>,
}

impl Claim {
    pub fn new(content: Content, evidence: f64) -> Self {
        Self { content, evidence, layout: None, tool: None, password: None, area: None, preview: None }
    }

    pub fn text(evidence: f64) -> Self {
        Self::new(Content::Text(Charset::Utf8), evidence)
    }
}

/// The state of one file's search.
pub(crate) struct Context<'a, 'f> {
    pub extractor: &'a Extractor,
    pub report: Report,
    /// The name of the detector that is running.
    pub(super) detector: &'static str,
    new: Vec<Artifact<'f>>,
    /// The hashes of the artifacts so far.
    examined: HashSet<u128>,
    /// The index of each finding by its hash: a payload that is stored twice is one finding.
    payloads: HashMap<String, usize>,
    /// The findings that stand only if something is found in them.
    leads: HashSet<usize>,
    flags: HashSet<String>,
    /// Hints at views, each with its score.
    glimpses: Vec<(f64, Hint)>,
    notes: HashMap<TypeId, Box<dyn Any>>,
    /// If the file is only being prepared, the locks that are to wait for a pass over the lists.
    pub errands: Option<Vec<Errand>>,
    pub watcher: Option<Watcher<'a>>,
    /// Whether this is a look on the side, whose report is not the file's.
    pub is_aside: bool,
    /// The findings that stand and have yet to be told.
    untold: Vec<usize>,
    has_told_flag: bool,
    /// Why the file itself could not be opened.
    failure: Option<Error>,
    /// What nested files may still take, all together.
    pub bytes_left: u64,
    pixels_left: u64,
    files_left: usize,
}

impl<'a, 'f> Context<'a, 'f> {
    pub(super) fn new(extractor: &'a Extractor, file_bytes: usize) -> Self {
        let mut report = Report { format: "data", complete: true, ..Report::default() };
        report.stats.backend = "cpu";
        Self {
            extractor,
            report,
            detector: "",
            new: Vec::new(),
            examined: HashSet::new(),
            payloads: HashMap::new(),
            leads: HashSet::new(),
            flags: HashSet::new(),
            glimpses: Vec::new(),
            notes: HashMap::new(),
            errands: None,
            watcher: None,
            is_aside: false,
            untold: Vec::new(),
            has_told_flag: false,
            failure: None,
            bytes_left: limits::nested_bytes(file_bytes),
            pixels_left: warpsmith_formats::limits::PIXELS,
            files_left: limits::NESTED_FILES,
        }
    }

    pub fn wanted(&self) -> &'a Wanted {
        &self.extractor.wanted
    }

    /// How to open a file within what is left of the limits.
    pub fn options(&self) -> Options {
        Options { budget: self.bytes_left }
    }

    /// Whether the user has asked for the running detector by name.
    pub fn is_named(&self) -> bool {
        self.extractor.named.contains(&self.detector)
    }

    /// A number for an artifact's bytes that is the same in all of the extractor's searches.
    pub fn carrier(&self, artifact: &Artifact) -> u128 {
        let shape = artifact.surface().map(|surface| format!("{:?}", surface.samples));
        XxHash3_128::oneshot_with_seed(self.extractor.salt.hash_one(shape), artifact)
    }

    /// Whether there are artifacts that have yet to be handed to the detectors.
    pub fn has_new(&self) -> bool {
        !self.new.is_empty()
    }

    /// What a detector keeps from one artifact to the next, under a type of its own.
    pub fn notes<T: Default + 'static>(&mut self) -> &mut T {
        let notes = self.notes.entry(TypeId::of::<T>()).or_insert_with(|| Box::new(T::default()));
        notes.downcast_mut().expect("notes are kept under their own type")
    }

    /// Has an artifact examined, unless one like it has been or a limit forbids it.
    pub fn examine(&mut self, artifact: Artifact<'f>) {
        if !artifact.is_empty() && self.examined.insert(self.key(&artifact)) {
            match self.afford(&artifact) {
                Ok(()) => self.new.push(artifact),
                // What we only guessed at, or came upon by chance, is no part of the file that was left out.
                Err(_) if artifact.origin.is_incidental && artifact.origin.member.is_none() => {}
                Err(problem) => self.leave_out(&Origin::default(), &format!("{problem}; the rest is not searched")),
            }
        }
    }

    /// Whether these bytes have been met as a file of the ordinary kind, such as a member.
    pub fn has_examined_file(&self, bytes: &[u8]) -> bool {
        self.examined.contains(&self.key(&Artifact::new(bytes.to_vec(), Kind::File, Origin::default())))
    }

    fn key(&self, artifact: &Artifact) -> u128 {
        let shape = artifact.surface().map(|surface| format!("{:?}", surface.samples));
        let label = artifact.label.as_ref().map(|label| (label, &artifact.origin.steps));
        XxHash3_128::oneshot_with_seed(
            self.extractor.salt.hash_one((artifact.kind, artifact.origin.is_deliberate, label, shape)),
            artifact,
        )
    }

    fn afford(&mut self, artifact: &Artifact) -> Result<(), String> {
        let Origin { depth, steps, .. } = &artifact.origin;
        let nesting = self.extractor.nesting;
        if *depth > nesting {
            return Err(format!("nesting deeper than the limit of {nesting} levels, which --depth raises"));
        }
        if steps.len() > limits::STEPS_A_LEVEL * nesting.max(limits::NESTING) {
            return Err(format!("more layers than the limit of {} steps", steps.len() - 1));
        }
        if artifact.kind == Kind::File {
            let too_many = || format!("more nested files than the limit of {}", limits::NESTED_FILES);
            self.files_left = self.files_left.checked_sub(1).ok_or_else(too_many)?;
        }
        if artifact.kind == Kind::File || *depth > 0 && artifact.is_own() && artifact.source().picture().is_none() {
            let left = self.bytes_left.checked_sub(artifact.len() as u64);
            self.bytes_left = left.ok_or("more nested bytes than the limit for a file of this size")?;
        }
        let coded = artifact.coefficients.as_ref().map(|own| u64::from(own.width) * u64::from(own.height));
        if let Some(pixels) = artifact.source().picture().map(|own| own.pixels.cells()).or(coded).filter(|_| *depth > 0)
        {
            let too_many =
                || format!("nested pictures have more pixels than the limit of {}", warpsmith_formats::limits::PIXELS);
            self.pixels_left = self.pixels_left.checked_sub(pixels).ok_or_else(too_many)?;
        }
        Ok(())
    }

    /// Reports a finding, and has it examined in turn.
    pub fn report(&mut self, bytes: Vec<u8>, origin: &Origin, claim: Claim) {
        let content = claim.content.clone();
        let Some((index, is_new)) = self.record(bytes, origin, claim) else { return };
        let was_lead = self.leads.remove(&index);
        self.untold.extend((is_new || was_lead).then_some(index));
        self.confirm(origin.parent);
        if !is_new && !was_lead {
            return;
        }
        let (bytes, inside) = (self.report.findings[index].bytes.clone(), self.inside(index, origin));
        let inside = Origin { is_deliberate: true, is_incidental: false, ..inside };
        self.examine(match content {
            Content::File { .. } | Content::Data => {
                Artifact::new(bytes, Kind::File, Origin { depth: origin.depth + 1, ..inside })
            }
            Content::Text(Charset::Utf8) | Content::Match => Artifact::new(bytes, Kind::Region(Role::Text), inside),
            Content::Text(encoding) => {
                let origin = inside.derived(Step::with("charset", encoding.name()), 1, "as UTF-8");
                Artifact::new(encoding.lossy(&bytes).into(), Kind::Region(Role::Text), origin)
            }
        });
    }

    /// Reports a picture that a detector has drawn, and has it read in turn.
    pub fn report_view(&mut self, picture: Raster, origin: &Origin, claim: Claim) {
        let png = picture.png();
        let claim = Claim { content: describe::content_of(&png), ..claim };
        if let Some(index) = self.list(png.clone(), origin, claim) {
            self.examine(Artifact::view(png, picture, Origin { is_deliberate: true, ..self.inside(index, origin) }));
        }
    }

    /// Reports a finding that needs no examining, and gives its index if it is new.
    pub fn list(&mut self, bytes: Vec<u8>, origin: &Origin, claim: Claim) -> Option<usize> {
        let (index, is_new) = self.record(bytes, origin, claim)?;
        self.untold.extend(is_new.then_some(index));
        self.confirm(Some(index));
        self.confirm(origin.parent);
        is_new.then_some(index)
    }

    /// Notes bytes that become a finding only if something is found in them, and gives the origin of what lies in them.
    pub fn lead(&mut self, bytes: Vec<u8>, origin: &Origin, claim: Claim) -> Origin {
        let Some((index, is_new)) = self.record(bytes, origin, claim) else { return origin.clone() };
        if is_new {
            self.leads.insert(index);
        }
        self.inside(index, origin)
    }

    fn inside(&self, index: usize, origin: &Origin) -> Origin {
        let Origin { steps, depth, guess, cost, is_deliberate, is_incidental, .. } = origin.clone();
        Origin { steps, depth, guess, cost, is_deliberate, is_incidental, parent: Some(index), ..Origin::default() }
    }

    fn confirm(&mut self, mut finding: Option<usize>) {
        while let Some(index) = finding.filter(|index| self.leads.remove(index)) {
            self.untold.push(index);
            finding = self.report.findings[index].parent;
        }
    }

    /// The finding's index, and whether it is new. There is none past the limits.
    fn record(&mut self, bytes: Vec<u8>, origin: &Origin, claim: Claim) -> Option<(usize, bool)> {
        let part = origin.part.as_deref();
        let layout = claim.layout.unwrap_or_else(|| Layout::plain(part));
        let mut finding = Finding {
            bit_offset: origin.bit_offset.unwrap_or(0),
            tool: claim.tool,
            password: claim.password,
            place: origin.place.clone(),
            guess: origin.guess.clone(),
            parent: origin.parent,
            member: origin.member.clone(),
            area: claim.area,
            steps: origin.steps.clone(),
            detector: self.detector,
            ..describe::finding(layout, bytes, &claim.content, claim.evidence)
        };
        finding.preview = claim.preview.unwrap_or(finding.preview);
        if let Some(&index) = self.payloads.get(&finding.sha256) {
            return Some((index, false));
        }
        if let Some(text) = describe::text(&finding.bytes, &claim.content) {
            let flags = self.wanted().flags_in(text.as_bytes());
            let written =
                |flag: &flag::Flag| String::from_utf8_lossy(&text.as_bytes()[flag.start..flag.range.end]).into_owned();
            // Letters of a line or a member before it may have run into the name of a flag that is known.
            finding.flags = flags
                .iter()
                .map(written)
                .map(|flag| self.known_flag(&flag).map_or(flag.clone(), str::to_owned))
                .collect();
            describe::name_text(&mut finding, &text);
        }
        if finding.format == "flag" && finding.flags.iter().all(|flag| self.flags.contains(flag)) {
            return None;
        }
        let count = self.report.findings.len() - self.leads.len();
        if self.flags.len() >= limits::FLAGS || finding.flags.is_empty() && count >= limits::FINDINGS + self.flags.len()
        {
            let (findings, flags) = (limits::FINDINGS, limits::FLAGS);
            self.leave_out(
                &Origin::default(),
                &format!("no more than {findings} findings and {flags} flags are reported"),
            );
            // What it holds may still be a flag.
            self.examine(Artifact::new(finding.bytes, Kind::File, origin.clone()));
            return None;
        }
        self.flags.extend(finding.flags.iter().cloned());
        self.payloads.insert(finding.sha256.clone(), self.report.findings.len());
        self.report.findings.push(finding);
        Some((self.report.findings.len() - 1, true))
    }

    /// Whether a detector has found something one step from `origin`.
    pub fn has_found_in(&self, origin: &Origin, detector: &str) -> bool {
        let is_there = |steps: &[String]| steps.split_last().is_some_and(|(_, outer)| outer == origin.steps);
        self.report.findings.iter().any(|found| found.detector == detector && is_there(&found.steps))
    }

    /// Whether this flag has been reported. A member that is stored as it is shows in its archive's bytes too, with
    /// the member's name run into its own.
    pub fn has_flag(&self, flag: &str) -> bool {
        self.known_flag(flag).is_some()
    }

    fn known_flag<'t>(&self, flag: &'t str) -> Option<&'t str> {
        let name = flag.find('{').unwrap_or(0);
        (0..=name.saturating_sub(2)).find_map(|start| flag.get(start..).filter(|end| self.flags.contains(*end)))
    }

    /// Keeps what only looks like a flag from being reported as one.
    pub fn dismiss_flag(&mut self, flag: String) {
        self.flags.insert(flag);
    }

    /// Gives a finding that is an archive the names of its members as its preview.
    pub fn describe_members(&mut self, origin: &Origin, members: &[warpsmith_formats::Member]) {
        let own =
            origin.parent.map(|parent| &mut self.report.findings[parent]).filter(|parent| parent.steps == origin.steps);
        if let Some(finding) =
            own.filter(|finding| finding.format != "pdf" && finding.extension != "txt" && !members.is_empty())
        {
            finding.preview = describe::members(members);
        }
    }

    fn worded(&self, origin: &Origin, text: &str) -> Hint {
        Hint {
            detector: self.detector,
            text: self.inside_what(origin) + text,
            steps: origin.steps.clone(),
            is_view: false,
        }
    }

    /// Hints at the view that `origin` leads to, if it is among the few with the best scores.
    pub fn hint_at_view(&mut self, origin: &Origin, text: &str, score: f64) {
        let rank = self.glimpses.partition_point(|(other, _)| *other >= score);
        self.glimpses.insert(rank, (score, Hint { is_view: true, ..self.worded(origin, text) }));
        self.glimpses.truncate(limits::VIEW_HINTS);
    }

    pub fn hint(&mut self, origin: &Origin, text: &str) {
        let hint = self.worded(origin, text);
        if self.report.hints.len() < limits::REMARKS && self.report.hints.iter().all(|other| other.text != hint.text) {
            self.report.hints.push(hint);
        }
    }

    pub fn warn(&mut self, origin: &Origin, warning: &str) {
        let warning = match self.report.warnings.len() < limits::REMARKS {
            true => self.inside_what(origin) + warning,
            false => "further warnings are left out".to_owned(),
        };
        if !self.report.warnings.contains(&warning) {
            self.report.warnings.push(warning);
        }
    }

    fn inside_what(&self, origin: &Origin) -> String {
        match (&origin.member, origin.parent) {
            (Some(member), _) => format!("in {member:?}: "),
            (None, Some(parent)) if self.leads.contains(&parent) => {
                format!("in {}: ", self.report.findings[parent].format)
            }
            (None, Some(parent)) => format!("in the hidden {}: ", self.report.findings[parent].format),
            (None, None) => String::new(),
        }
    }

    /// Says that something is not opened or not searched.
    pub fn leave_out(&mut self, origin: &Origin, reason: &str) {
        self.report.complete = false;
        self.warn(origin, reason);
    }

    /// Passes on what a parser has said of a file.
    pub fn note_flaws(&mut self, origin: &Origin, warnings: &[String], gaps: &[Gap]) {
        warnings.iter().filter(|_| !origin.is_incidental).for_each(|warning| self.warn(origin, warning));
        for gap in gaps.iter().filter(|gap| !(gap.may_be_chance && origin.is_incidental)) {
            self.leave_out(origin, &gap.reason);
        }
    }

    /// A detector gave up. For the file itself that is an error, unless something is found all the same.
    pub(super) fn fail(&mut self, origin: &Origin, error: Error) {
        if origin.is_incidental && matches!(error, Error::Damaged(_)) {
            return;
        }
        self.leave_out(origin, &error.to_string());
        if origin.depth == 0
            && origin.parent.is_none()
            && origin.part.as_deref().is_none_or(|part| part == layout::FILE)
        {
            self.failure.get_or_insert(error);
        }
    }

    pub fn tell(&self, event: Event) {
        self.watcher.inspect(|watcher| watcher(event));
    }

    pub(super) fn announce(&mut self) {
        for index in std::mem::take(&mut self.untold) {
            let Finding { flags, guess, .. } = &self.report.findings[index];
            self.has_told_flag |= !flags.is_empty() && guess.is_none();
            self.tell(Event::Found(&self.report.findings[index]));
        }
    }

    /// Whether the search was to stop at the first flag, and has one.
    pub fn is_over(&self) -> bool {
        self.has_told_flag && self.extractor.stops_at_first_flag
    }

    /// A search of its own, within what is left of this one's limits.
    pub(super) fn aside(&self) -> Self {
        Self { watcher: self.watcher, is_aside: true, bytes_left: self.bytes_left, ..Self::new(self.extractor, 0) }
    }

    /// Takes over the findings of a look on the side that has ended the search.
    pub(super) fn adopt(&mut self, aside: Self) {
        let before = self.report.findings.len();
        let moved = |finding: Finding| Finding { parent: finding.parent.map(|parent| before + parent), ..finding };
        self.report.findings.extend(aside.report.findings.into_iter().map(moved));
        self.leads.extend(aside.leads.iter().map(|lead| before + lead));
        self.has_told_flag = true;
    }

    pub(super) fn count_new(&self) -> usize {
        self.new.len()
    }

    /// Shows the artifacts that are waiting, but for the first `known`.
    pub(super) fn for_each_new(
        &mut self,
        known: usize,
        mut visit: impl FnMut(&Artifact<'f>, &mut Self) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let new = self.take_new();
        let outcome = new.iter().skip(known).try_for_each(|new| if self.is_over() { Ok(()) } else { visit(new, self) });
        self.new = new;
        outcome
    }

    pub(super) fn take_new(&mut self) -> Vec<Artifact<'f>> {
        std::mem::take(&mut self.new)
    }

    pub(super) fn finish(mut self) -> Result<Report, Error> {
        self.report.complete &= !self.is_over();
        self.report.findings = arrange::arrange(self.report.findings, &self.leads);
        self.report.hints.splice(..0, self.glimpses.into_iter().map(|(_, hint)| hint));
        self.failure.filter(|_| self.report.findings.is_empty()).map_or(Ok(self.report), Err)
    }
}
