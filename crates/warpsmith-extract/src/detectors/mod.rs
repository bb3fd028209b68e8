//! The techniques. Each is one file here and one line in the list.

use crate::Error;
use crate::search::{Node, Proposals};
use crate::step::Family;

/// Declares each detector's module, and lists the detectors in the order in which they run.
macro_rules! detectors {
    ($($module:ident,)*) => {
        $(mod $module;)*
        static DETECTORS: &[&Detector] = &[$(&$module::DETECTOR),*];
    };
}

// Cheap ones come first. Where two would find the same, the one that says more about it comes first.
detectors! {
    open,
    metadata,
    repair,
    regions,
    hidden_text,
    enciphered_flags,
    flags,
    stack_strings,
    encodings,
    rewrites,
    enciphered_files,
    chains,
    invisible,
    symbols,
    selections,
    numbers,
    groups,
    channels,
    embedded,
    remains,
    pieces,
    pictures,
    plots,
    frames,
    films,
    thumbnail,
    siblings,
    outliers,
    barcodes,
    writing,
    pixels,
    sstv,
    spectrogram,
    morse,
    dtmf,
    modem,
    tones,
    passwords,
    encrypted,
    steghide,
    outguess,
    jphide,
    f5,
    jsteg,
    snow,
    openstego,
    tools,
    histogram,
    embedding_rate,
    coefficients,
    sweep,
    stegano,
    masked,
    wide,
    views,
}

mod sense;
mod unseen;

/// The detector without which the others see nothing.
pub(crate) const OPEN: &str = "open";
pub(crate) static OPENER: &Detector = &open::DETECTOR;
/// The one that guesses passwords for others.
pub(crate) const PASSWORDS: &str = "passwords";
pub(crate) const CHANNELS: &str = "channels";
pub(crate) const HIDDEN_TEXT: &str = "hidden-text";
pub(crate) const PIECES: &str = "pieces";
pub(crate) const SWEEP: &str = "sweep";

pub(crate) use embedded::is_worth_having_in_part;
pub(crate) use encrypted::unlocking;
#[cfg(test)]
pub(crate) use open::MEMBER;
pub(crate) use open::{PART, add_windows, hint_at_deleted, member_step, takes_a_member};
pub(crate) use pieces::{Piece, Pieces};
pub(crate) use siblings::{Sibling, Siblings};
pub(crate) use sweep::sweep_to;

type Run = fn(&Node, &mut Proposals) -> Result<(), Error>;

/// One technique of finding hidden data.
pub struct Detector {
    name: &'static str,
    manual: &'static str,
    pub(crate) accepts: fn(&Node) -> bool,
    pub(crate) run: Run,
    pub(crate) steps: &'static [&'static dyn Family],
    pub(crate) is_slow: bool,
    is_quick: bool,
}

impl std::fmt::Debug for Detector {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name)
    }
}

impl Detector {
    const fn new(name: &'static str, manual: &'static str, accepts: fn(&Node) -> bool, run: Run) -> Self {
        Self { name, manual, accepts, run, steps: &[], is_slow: false, is_quick: true }
    }

    /// For a detector that has steps of its own.
    const fn with_steps(self, steps: &'static [&'static dyn Family]) -> Self {
        Self { steps, ..self }
    }

    /// For a detector that waits until the cheap ones have seen all that is at hand.
    const fn slow(self) -> Self {
        Self { is_slow: true, ..self }
    }

    /// For a detector that triage can do without, and that takes long over some files.
    const fn thorough(self) -> Self {
        Self { is_quick: false, ..self }
    }

    /// Whether a [quick](crate::Extractor::quick) search runs it.
    pub fn is_quick(&self) -> bool {
        self.is_quick
    }

    /// Whether it looks at each of the many small pictures of an archive, unless the search is deep.
    pub(crate) fn serves_icons(&self) -> bool {
        [SWEEP, "barcodes", "siblings", "steghide"].contains(&self.name)
    }

    /// The name that [`Extractor::only`](crate::Extractor::only) and [`skip`](crate::Extractor::skip) take.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// What it does, in a sentence or two.
    pub fn description(&self) -> &'static str {
        self.manual
    }
}

/// All detectors, in the order in which they run.
pub fn detectors() -> impl Iterator<Item = &'static Detector> {
    DETECTORS.iter().copied()
}

/// The names as the detectors have them.
pub(crate) fn named(names: &[impl AsRef<str>]) -> Result<Vec<&'static str>, Error> {
    let own = |name: &str| detectors().map(Detector::name).find(|own| own.eq_ignore_ascii_case(name.trim()));
    names.iter().map(|name| own(name.as_ref()).ok_or_else(|| Error::Detector(name.as_ref().to_owned()))).collect()
}

#[cfg(test)]
pub(crate) mod testing {
    use warpsmith_media::image::Raster;

    use crate::{Backend, Extractor, Report, replay};

    /// Searches a file, and checks that each finding's steps lead to its bytes.
    #[track_caller]
    pub fn search(file: &[u8]) -> Report {
        let report = Extractor::new(Backend::Cpu).extract(file).unwrap();
        for finding in &report.findings {
            assert_eq!(replay(file, &finding.steps.join(" | ")).as_ref(), Ok(&finding.bytes), "{:?}", finding.steps);
        }
        report
    }

    fn summary(report: &Report) -> Vec<(&[String], &str)> {
        report.findings.iter().map(|finding| (&finding.steps[..], &*finding.preview)).collect()
    }

    /// Checks that a finding holds `expected`, and that the names of its steps end with `steps`.
    #[track_caller]
    pub fn assert_finds(file: &[u8], expected: impl AsRef<[u8]>, steps: &str) {
        let report = search(file);
        let holds = |finding: &&crate::Finding| memchr::memmem::find(&finding.bytes, expected.as_ref()).is_some();
        let Some(finding) = report.findings.iter().find(holds) else { panic!("{steps}: {:?}", summary(&report)) };
        let names = finding.steps.iter().filter_map(|step| step.split(':').next()).filter(|name| *name != "bytes");
        let names = names.collect::<Vec<_>>().join(" ");
        assert!(names.ends_with(steps), "{names} does not end with {steps}");
    }

    /// Checks that the one finding, but for what was read in it, is a picture whose steps begin with `steps`, and gives it.
    #[track_caller]
    pub fn assert_draws(file: &[u8], steps: &str) -> Raster {
        let mut report = search(file);
        report.findings.retain(|finding| finding.steps.iter().all(|step| step != "read"));
        let [finding] = &report.findings[..] else { panic!("{steps}: {:?} {:?}", summary(&report), report.hints) };
        assert!(finding.steps.join(" | ").starts_with(steps), "{:?}", finding.steps);
        let Ok(picture) = crate::value::Value::from(finding.bytes.clone()).picture() else { panic!("{steps}") };
        (*picture).clone()
    }

    #[track_caller]
    pub fn assert_quiet(file: &[u8]) {
        let report = search(file);
        assert!(report.findings.is_empty() && report.complete, "{:?} {:?}", summary(&report), report.warnings);
    }
}
