//! Steps: the moves that lead from a file to what is in it. The search makes them, and `--steps` makes them again.

mod argument;
mod common;
mod path;
mod transforms;

use std::fmt;
use std::sync::Arc;

use warpsmith_formats::{DecodeError, Gap};

pub(crate) use self::argument::{Argument, Hex, Password};
pub(crate) use self::common::{BYTES, Chains, joining};
pub(crate) use self::path::Path;
pub(crate) use self::transforms::describe;
use crate::value::Value;
use crate::{Error, detectors, together};

/// One move, written as a name such as `base64`, or as a name and an argument such as `member:a.png`.
#[derive(Clone)]
pub(crate) struct Step(Arc<dyn Action>);

pub(crate) trait Action: Send + Sync + 'static {
    fn name(&self) -> &'static str;
    /// As it is written, with `%` escapes.
    fn argument(&self) -> String;
    fn apply(&self, value: &Value, budget: &mut Budget) -> Result<Value, Problem>;
}

/// What a step may unpack, and what it has to say of that.
#[derive(Default)]
pub(crate) struct Budget {
    limit: u64,
    pub spent: u64,
    pub warnings: Vec<String>,
    pub gaps: Vec<Gap>,
}

impl Budget {
    pub fn new(limit: u64) -> Self {
        Self { limit, ..Self::default() }
    }

    /// For a step that is made by itself.
    pub fn whole() -> Self {
        Self::new(warpsmith_formats::limits::UNPACKED_BYTES)
    }

    pub fn left(&self) -> u64 {
        self.limit.saturating_sub(self.spent)
    }
}

/// Why a step gives nothing.
pub(crate) enum Problem {
    /// In words that follow the step's name.
    Unfit(String),
    Failed(Error),
}

impl From<&str> for Problem {
    fn from(problem: &str) -> Self {
        Self::Unfit(problem.into())
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl From<DecodeError> for Problem {
    fn from(error: DecodeError) -> Self {
        Self::Failed(error.into())
    }
}

impl<A: Action> From<A> for Step {
    fn from(action: A) -> Self {
        Self(Arc::new(action))
    }
}

impl Step {
    pub fn name(&self) -> &'static str {
        self.0.name()
    }

    pub fn apply(&self, value: &Value, budget: &mut Budget) -> Result<Value, Error> {
        self.0.apply(value, budget).map_err(|problem| match problem {
            Problem::Unfit(problem) => Error::Step { step: self.to_string(), problem },
            Problem::Failed(error) => error,
        })
    }

    pub fn parse(text: &str) -> Result<Self, Error> {
        let (name, written) = text.trim().split_once(':').unwrap_or((text.trim(), ""));
        let refuse = |problem| Error::Step { step: text.trim().into(), problem };
        let family = families()
            .find(|family| family.manual().forms(name).next().is_some())
            .ok_or_else(|| refuse("is not known".into()))?;
        family.parse(name, written).ok_or_else(|| {
            refuse(format!("is not written as {}", Vec::from_iter(family.manual().forms(name)).join(" or ")))
        })
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, written) = (self.name(), self.0.argument());
        if written.is_empty() { f.write_str(name) } else { write!(f, "{name}:{written}") }
    }
}

/// What the manual says of one or more steps.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct StepManual {
    /// How they are written, with commas and spaces between them.
    pub usage: &'static str,
    /// What they give.
    pub gives: &'static str,
}

impl StepManual {
    /// The ways in which the step of this name is written.
    fn forms(self, name: &str) -> impl Iterator<Item = &'static str> {
        self.usage.split(", ").filter(move |form| form.split(':').next() == Some(name))
    }
}

/// Steps that have one entry in the manual.
pub(crate) trait Family: Sync {
    fn manual(&self) -> StepManual;
    fn parse(&'static self, name: &str, written: &str) -> Option<Step>;
}

fn families() -> impl Iterator<Item = &'static dyn Family> {
    let own = detectors::detectors().flat_map(|detector| detector.steps);
    common::STEPS.iter().chain(transforms::STEPS).chain(own).copied()
}

/// All steps that [`replay`] takes.
pub fn steps() -> impl Iterator<Item = StepManual> {
    families().map(Family::manual)
}

type Apply<A> = fn(&A, &Value, &mut Budget) -> Result<Value, Problem>;

/// The steps of one name, which take an argument of type `A`.
pub(crate) struct StepKind<A> {
    manual: StepManual,
    apply: Apply<A>,
}

impl<A: Argument> StepKind<A> {
    /// `usage` starts with the name.
    pub const fn new(usage: &'static str, gives: &'static str, apply: Apply<A>) -> Self {
        Self { manual: StepManual { usage, gives }, apply }
    }

    pub fn with(&'static self, argument: A) -> Step {
        Bound(self, argument).into()
    }

    pub fn name(&self) -> &'static str {
        self.manual.usage.split([':', ',']).next().unwrap_or_default()
    }
}

impl StepKind<()> {
    pub fn step(&'static self) -> Step {
        self.with(())
    }
}

impl<A: Argument> Family for StepKind<A> {
    fn manual(&self) -> StepManual {
        self.manual
    }

    fn parse(&'static self, _: &str, written: &str) -> Option<Step> {
        A::read(written).map(|argument| self.with(argument))
    }
}

struct Bound<A: 'static>(&'static StepKind<A>, A);

impl<A: Argument> Action for Bound<A> {
    fn name(&self) -> &'static str {
        self.0.name()
    }

    fn argument(&self) -> String {
        self.1.write()
    }

    fn apply(&self, value: &Value, budget: &mut Budget) -> Result<Value, Problem> {
        (self.0.apply)(&self.1, value, budget)
    }
}

/// Steps of several names, which one function reads.
pub(crate) struct Several {
    manual: StepManual,
    parse: fn(&str, &str) -> Option<Step>,
}

impl Several {
    pub const fn new(usage: &'static str, gives: &'static str, parse: fn(&str, &str) -> Option<Step>) -> Self {
        Self { manual: StepManual { usage, gives }, parse }
    }
}

impl Family for Several {
    fn manual(&self) -> StepManual {
        self.manual
    }

    fn parse(&'static self, name: &str, written: &str) -> Option<Step> {
        (self.parse)(name, written)
    }
}

/// Makes the `steps` of a finding, a hint or a piece of metadata again, with no search. They are joined by `|`, as in
/// `member:a.png | layout:b1,rgb,lsb,xy:0:40 | base64`.
///
/// # Errors
/// If a step is not known, or does not fit what the steps before it gave.
pub fn replay(file: &[u8], steps: &str) -> Result<Vec<u8>, Error> {
    Error::check_size(file.len())?;
    let made = apply_all(&parse_all(steps.split('|'))?, &Value::Bytes(file.into()))?.blob();
    Ok(made.read().map_err(DecodeError::from)?.into_owned())
}

/// As [`replay`], for a plain file that is read only as far as the steps ask. It gives a reader of the result.
///
/// # Errors
/// As for [`replay`], and if the file cannot be read.
pub fn replay_path(path: &std::path::Path, steps: &str) -> Result<impl std::io::Read + use<>, Error> {
    let mut steps = parse_all(steps.split('|'))?;
    let is_together = steps.first().is_some_and(|first| first.to_string() == together::STEP.name());
    let (file, taken) = if is_together { together::of_path(path)? } else { (together::alone(path)?, None) };
    Error::check_size_on_disk(file.len())?;
    if is_together {
        let (step, problem) = (steps.remove(0).to_string(), "finds nothing beside the file that belongs to it".into());
        taken.ok_or(Error::Step { step, problem })?;
    }
    Ok(apply_all(&steps, &at_hand(Value::Bytes(file))?)?.blob().reader())
}

/// What a step unpacks may go to a temporary file, and most steps want it in memory.
fn at_hand(value: Value) -> Result<Value, Error> {
    match value {
        Value::Bytes(bytes) if bytes.fits_in_memory() => Ok(Value::Bytes(bytes.load().map_err(DecodeError::from)?)),
        value => Ok(value),
    }
}

fn parse_all<'s>(steps: impl Iterator<Item = &'s str>) -> Result<Vec<Step>, Error> {
    steps.filter(|step| !step.trim().is_empty()).map(Step::parse).collect()
}

fn apply_all(steps: &[Step], value: &Value) -> Result<Value, Error> {
    steps.iter().try_fold(value.clone(), |value, step| at_hand(step.apply(&value, &mut Budget::whole())?))
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::{Step, steps};

    #[test]
    fn each_name_stands_once() {
        let names =
            |usage: &'static str| usage.split(", ").filter_map(|own| own.split(':').next()).collect::<HashSet<_>>();
        let mut seen = HashSet::new();
        steps().flat_map(|manual| names(manual.usage)).for_each(|name| assert!(seen.insert(name), "{name}"));
        assert!(warpsmith_text::codes::CODES.iter().all(|code| seen.contains(code.name)));
    }

    #[test]
    fn any_argument_comes_back_and_stays_one_quiet_word() {
        for argument in ["a b.png", "x|y;z>%41'", " edges ", "\x1b[2J\u{202e}é", "c:\\a"] {
            let written = crate::detectors::MEMBER.with(argument.into()).to_string();
            assert_eq!(Step::parse(&format!(" {written} ")).unwrap().to_string(), written);
            assert!(written.bytes().all(|byte| matches!(byte, b' '..=b'~') && !b"|;>'".contains(&byte)), "{written}");
        }
    }

    #[test]
    fn a_wrong_argument_is_told_the_right_form() {
        let problem = |step| Step::parse(step).err().unwrap().to_string();
        assert_eq!(problem("bytes:a"), "the step \"bytes:a\" is not written as bytes:START:LENGTH or bytes:START");
        assert!(problem("rot13:5").ends_with("as rot13") && problem("rot14").ends_with("is not known"));
    }
}
