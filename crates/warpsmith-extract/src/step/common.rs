//! The steps that cut and join, which any detector may take.

use super::{Argument, Budget, Family, Problem, Step, StepKind, apply_all, parse_all};
use crate::value::{Joint, Value};

pub(super) static STEPS: &[&dyn Family] = &[&BYTES, &JOIN, &LINES, &TAR];

pub(crate) static BYTES: StepKind<(usize, Option<usize>)> =
    StepKind::new("bytes:START:LENGTH, bytes:START", "a stretch of bytes", |&(start, length), value, _| {
        let bytes = value.blob();
        let end = length.map_or(Some(bytes.len()), |length| start.checked_add(length));
        let end = end.filter(|&end| start <= end && end <= bytes.len());
        let problem = || Problem::Unfit(format!("reaches past the {} bytes that there are", bytes.len()));
        Ok(Value::Bytes(bytes.slice(start..end.ok_or_else(problem)?)))
    });

static JOIN: StepKind<Chains> = StepKind::new(
    "join:A>B;C",
    "what several chains give, end to end. The chains are set apart by `;`, and their steps by `>`.",
    |chains, value, _| chains.apply(value, Joint::EndToEnd),
);
static LINES: StepKind<Chains> =
    StepKind::new("lines:A>B;C", "the same as lines", |chains, value, _| chains.apply(value, Joint::Lines));
static TAR: StepKind<Chains> =
    StepKind::new("tar:A>B;C", "the same as a tar archive", |chains, value, _| chains.apply(value, Joint::Tar));

pub(crate) fn joining(joint: Joint, chains: Vec<Vec<Step>>) -> Step {
    match joint {
        Joint::EndToEnd => &JOIN,
        Joint::Lines => &LINES,
        Joint::Tar => &TAR,
    }
    .with(Chains(chains))
}

/// Rows of steps that all start from one value.
pub(crate) struct Chains(Vec<Vec<Step>>);

impl Chains {
    /// Whether a step of this name holds chains. None of those holds another, which could fill the stack.
    pub fn are_held_by(name: &str) -> bool {
        [&JOIN, &LINES, &TAR].iter().any(|kind| kind.name() == name)
    }

    fn apply(&self, value: &Value, joint: Joint) -> Result<Value, Problem> {
        let mut room = Budget::new(crate::MAX_FILE_BYTES);
        let item = |chain: &Vec<Step>| {
            let item = apply_all(chain, value)?;
            room.spent += item.size() as u64;
            if room.left() == 0 { Err("gives more than a file may hold".into()) } else { Ok(item) }
        };
        Ok(Value::Group(self.0.iter().map(item).collect::<Result<_, Problem>>()?, joint))
    }
}

impl Argument for Chains {
    fn write(&self) -> String {
        let written = |chain: &Vec<Step>| Vec::from_iter(chain.iter().map(Step::to_string)).join(">");
        Vec::from_iter(self.0.iter().map(written)).join(";")
    }

    fn read(written: &str) -> Option<Self> {
        let mut names = written.split([';', '>']).filter_map(|step| step.trim().split(':').next());
        (!names.any(Self::are_held_by)).then_some(())?;
        written.split(';').map(|chain| parse_all(chain.split('>')).ok()).collect::<Option<_>>().map(Self)
    }
}
