//! The engine's one loop: each artifact goes to every detector that accepts it, and detectors make further artifacts.

mod arrange;
mod artifact;
mod context;
mod describe;
mod step;

use std::panic::{self, AssertUnwindSafe};

pub(crate) use artifact::{Artifact, Kind, Label, Origin};
pub(crate) use context::{Claim, Context};
pub(crate) use describe::{content_of, shortened, text_start};
pub(crate) use step::Step;
pub use step::replay;

use crate::{Error, Extractor, Report};

/// Artifacts are taken depth first and in the order in which they were made. So memory holds one branch at a time,
/// and the result does not depend on threads or timing.
pub(crate) fn run(extractor: &Extractor, name: &str, file: &[u8]) -> Result<Report, Error> {
    let mut context = Context::new(extractor, file.len());
    let mut waiting = vec![Artifact::input(name, file)];
    while let Some(artifact) = waiting.pop() {
        for detector in extractor.detectors.iter().filter(|detector| (detector.accepts)(&artifact)) {
            context.detector = detector.name();
            let outcome = panic::catch_unwind(AssertUnwindSafe(|| (detector.run)(&artifact, &mut context)));
            let defect = || Error::Defect(format!("the detector {:?} failed on this file", detector.name()));
            match outcome.unwrap_or_else(|_| Err(defect())) {
                Ok(()) => {}
                Err(error @ Error::Device(_)) => return Err(error),
                Err(error) => context.fail(&artifact.origin, error),
            }
        }
        waiting.extend(context.take_new().into_iter().rev());
    }
    context.finish()
}
