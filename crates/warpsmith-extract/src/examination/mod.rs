//! Takes one file apart: its samples, its container, and in turn whatever is found inside.

mod container;
mod describe;
mod nested;

use std::collections::{HashMap, HashSet};

use crate::carrier::{Carrier, DecodeError, Role};
use crate::evidence::Bar;
use crate::formats::{self, Format};
use crate::layout::{Depth, Layout, Source, swept_layouts};
use crate::search::{self, Suspect, tools};
use crate::sweep::Plan;
use crate::{Error, Extractor, Report, limits, parts, rate, writing};

type Decoded = Result<Option<Carrier>, DecodeError>;

pub(crate) fn examine(extractor: &Extractor, file: &[u8], decoded: Decoded) -> Result<Report, Error> {
    let mut examination = Examination {
        extractor,
        report: Report { complete: true, ..Report::default() },
        payloads: HashSet::new(),
        searched: HashMap::new(),
        bytes_left: limits::nested_bytes(file.len()),
        pixels_left: limits::PIXELS,
        files_left: limits::NESTED_FILES,
    };
    examination.report.stats.backend = "cpu";
    let format = examination.file(file, decoded, None, &Origin::default())?;
    let mut report = Report { format, ..examination.report };
    sort_best_first(&mut report);
    Ok(report)
}

struct Examination<'a> {
    extractor: &'a Extractor,
    report: Report,
    /// The hashes of the findings so far: a payload that is stored twice is one finding.
    payloads: HashSet<String>,
    /// The hashes of the nested files so far, and whether the search of each has ended.
    searched: HashMap<[u8; 32], bool>,
    /// What nested files may still take, all together.
    bytes_left: u64,
    pixels_left: u64,
    files_left: usize,
}

/// Where the file being examined came from.
#[derive(Clone, Default)]
struct Origin {
    depth: usize,
    parent: Option<usize>,
    member: Option<String>,
}

/// Which part of that file is being searched.
#[derive(Clone, Copy)]
struct Part<'a> {
    source: &'a Source<'a>,
    name: Option<&'a str>,
    place: Option<&'a str>,
    /// How many parts like it the file has.
    among: usize,
}

impl Examination<'_> {
    /// Examines a file, and returns its type. `known` is its format if it has been parsed already.
    fn file(
        &mut self,
        file: &[u8],
        decoded: Decoded,
        known: Option<Format>,
        origin: &Origin,
    ) -> Result<&'static str, Error> {
        let source = Source::of_bytes(file);
        let whole = Part { source: &source, name: Some(parts::FILE), place: None, among: 1 };
        let damage = match decoded {
            Ok(Some(carrier)) => return self.carrier(&carrier, origin).map(|()| carrier.format),
            Err(error @ DecodeError::OverLimit { .. }) => return Err(error.into()),
            Err(error) => Some(error),
            Ok(None) => None,
        };
        if let Some(damage) = damage {
            // Its samples are lost, but its bytes may still hold something.
            let before = self.report.findings.len();
            self.region(whole, Role::MetadataWithFiles, origin)?;
            if self.report.findings.len() == before {
                return Err(damage.into());
            }
            self.warn(origin, &damage.to_string());
            return Ok("data");
        }

        let parsed =
            || formats::identify(file).map(|(format, parsed)| (format, parsed.length, parsed.damage.is_some()));
        match known.map(|format| (format, file.len(), false)).or_else(parsed) {
            // A small file before a long tail is a payload in raw bytes, not a container with a trailer.
            Some((format, length, is_damaged)) if 2 * length >= file.len() || is_damaged => {
                self.other_format(whole, format, if is_damaged { file.len() } else { length }, origin)?;
                Ok(format.name())
            }
            _ if origin.depth > 0 || is_text_file(file) => {
                self.flags(whole, origin.depth == 0, origin)?;
                Ok("text")
            }
            _ => self.samples(Part { name: None, ..whole }, &[], origin).map(|()| "data"),
        }
    }

    fn carrier(&mut self, carrier: &Carrier, origin: &Origin) -> Result<(), Error> {
        carrier.warnings.iter().for_each(|warning| self.warn(origin, warning));
        self.report.complete &= !carrier.over_limit;
        for (index, surface) in carrier.surfaces.iter().enumerate() {
            let (source, name) = (Source::of(surface), parts::frame_name(index));
            let part = Part { source: &source, name: name.as_deref(), place: None, among: carrier.surfaces.len() };
            if origin.depth > 0 && !self.afford_pixels(&source, origin) {
                break;
            }
            let by_tools: Vec<_> = if index == 0 { tools::decode(&source).collect() } else { Vec::new() };
            let known: Vec<_> = by_tools.iter().flat_map(|decoded| decoded.footprint.clone()).collect();
            by_tools.into_iter().try_for_each(|decoded| self.add_decoded(decoded, origin))?;
            self.samples(part, &known, origin)?;
            if index == 0 && origin.depth == 0 {
                self.report.embedding_rates = rate::estimate(&source);
            }
        }
        for region in &carrier.regions {
            let source = Source::of_bytes(&region.bytes);
            let part = Part {
                source: &source,
                name: Some(&region.name),
                place: Some(&region.place),
                among: carrier.regions.len(),
            };
            self.region(part, region.role, origin)?;
            if origin.depth == 0 && region.role != Role::Stray {
                self.report.metadata.push(describe::metadata(region));
            }
        }
        Ok(())
    }

    fn samples(&mut self, part: Part, known: &[Suspect], origin: &Origin) -> Result<(), Error> {
        self.search(part, Depth::Full, known, origin)?
            .into_iter()
            .try_for_each(|suspect| self.add(part, suspect, origin))
    }

    fn search(&mut self, part: Part, depth: Depth, known: &[Suspect], origin: &Origin) -> Result<Vec<Suspect>, Error> {
        let plan = Plan::new(part.source, swept_layouts(part.source, depth));
        let (bar, wanted) = (Bar::new(plan.layouts(), part.among), &self.extractor.wanted);
        let mut gpu = self.extractor.stream_for(plan.offsets());
        let outcome = match search::search(&plan, bar, wanted, known, gpu.as_ref()) {
            Err(error) if self.extractor.may_fall_back() => {
                self.warn(origin, &format!("the CPU took over from the GPU: {error}"));
                gpu = None;
                search::search(&plan, bar, wanted, known, None)?
            }
            outcome => outcome?,
        };
        outcome.omissions.iter().for_each(|omission| self.refuse(origin, omission));
        let stats = &mut self.report.stats;
        stats.backend = if gpu.is_some() { "cuda" } else { stats.backend };
        stats.layouts += plan.layouts();
        stats.offsets += plan.offsets();
        stats.hits += outcome.hits;
        stats.sweep_ms += 1e3 * outcome.sweep_time.as_secs_f64();
        Ok(outcome.findings)
    }

    fn warn(&mut self, origin: &Origin, warning: &str) {
        const MOST: usize = 100;
        let inside = match (&origin.member, origin.parent) {
            (Some(member), _) => format!("in {member:?}: "),
            (None, Some(parent)) => format!("in the hidden {}: ", self.report.findings[parent].format),
            (None, None) => String::new(),
        };
        let warning = if self.report.warnings.len() < MOST {
            inside + warning
        } else {
            "further warnings are left out".to_owned()
        };
        if !self.report.warnings.contains(&warning) {
            self.report.warnings.push(warning);
        }
    }

    /// Says that a limit keeps something from being searched.
    fn refuse(&mut self, origin: &Origin, reason: &str) {
        self.report.complete = false;
        self.warn(origin, reason);
    }
}

/// Text that anyone can read is not hidden. Old code pages, UTF-16 and a stray control byte count, but raw samples that
/// happen to be printable do not: they have no spaces or line ends.
fn is_text_file(file: &[u8]) -> bool {
    let beginning = |bytes: &[u8]| bytes.len().min(1 << 16);
    let share = |test: fn(&u8) -> bool| file.iter().filter(|byte| test(byte)).count() as f64 / file.len() as f64;
    match file {
        [0xFF, 0xFE, rest @ ..] => writing::Encoding::Utf16Le.text(&rest[..beginning(rest)]).is_some(),
        [0xFE, 0xFF, rest @ ..] => writing::Encoding::Utf16Be.text(&rest[..beginning(rest)]).is_some(),
        _ => {
            share(|byte| byte.is_ascii_control() && !byte.is_ascii_whitespace()) <= 0.02
                && share(u8::is_ascii_whitespace) >= 0.005
                && (share(u8::is_ascii) >= 0.75 || str::from_utf8(file).is_ok())
        }
    }
}

fn sort_best_first(report: &mut Report) {
    let mut findings: Vec<_> = std::mem::take(&mut report.findings).into_iter().enumerate().collect();
    findings.sort_by(|(_, a), (_, b)| b.evidence_bits.total_cmp(&a.evidence_bits));
    let mut new_index = vec![0; findings.len()];
    findings.iter().enumerate().for_each(|(new, (old, _))| new_index[*old] = new);
    for (_, mut finding) in findings {
        finding.parent = finding.parent.map(|old| new_index[old]);
        report.findings.push(finding);
    }
}

impl Part<'_> {
    /// `layout` as the user must name it to read this part.
    fn name_in(self, layout: Layout) -> Layout {
        Layout { part: self.name.map(str::to_owned), ..layout }
    }
}
