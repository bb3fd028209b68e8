//! The engine's one loop: each artifact goes to every detector that accepts it, and detectors make further artifacts.

mod arrange;
mod artifact;
mod context;
mod describe;
mod early;
mod step;

use std::panic::{self, AssertUnwindSafe};

pub(crate) use artifact::{Artifact, Kind, Label, Origin};
pub(crate) use context::{Claim, Context};
pub(crate) use describe::{content_of, shortened, text_start};
pub use early::Event;
pub(crate) use early::{Watcher, look_ahead};
pub(crate) use step::Step;
pub use step::replay;

use warpsmith_sweep::layout::Depth;

use crate::keyring::Errand;
use crate::{Detector, Error, Extractor, Report};

pub(crate) const STOPPED: &str = "the search was stopped before its end";

pub(crate) fn run(extractor: &Extractor, name: &str, file: &[u8], watcher: Option<Watcher>) -> Result<Report, Error> {
    let mut context = Context::new(extractor, file.len());
    context.watcher = watcher;
    examine(&extractor.detectors, vec![Artifact::input(name, file)], &mut context)?;
    crate::keyring::name_locked(&mut context);
    context.finish()
}

/// The locks of a file that no guess opens, as far as they show without a sweep.
pub(crate) fn errands(extractor: &Extractor, name: &str, file: &[u8]) -> Result<Vec<Errand>, Error> {
    let mut context = Context::new(extractor, file.len());
    (context.errands, context.is_aside) = (Some(Vec::new()), true);
    let quick: Vec<_> = extractor.detectors.iter().copied().filter(|detector| !detector.is_slow).collect();
    examine(&quick, vec![Artifact::input(name, file)], &mut context)?;
    Ok(context.errands.unwrap_or_default())
}

/// Artifacts are taken depth first and in the order in which they were made. So memory holds one branch at a time,
/// and the result does not depend on threads or timing.
fn examine<'f>(
    detectors: &[&Detector],
    mut waiting: Vec<Artifact<'f>>,
    context: &mut Context<'_, 'f>,
) -> Result<(), Error> {
    waiting.reverse();
    context.announce();
    while !waiting.is_empty() {
        while let Some(artifact) = waiting.pop() {
            for detector in detectors.iter().filter(|detector| (detector.accepts)(&artifact)) {
                guarded(detector, &artifact.origin, context, |context| {
                    let known = context.count_new();
                    (detector.run)(&artifact, context)?;
                    context.for_each_new(known, |new, context| look_ahead(new, Depth::Starts, context))
                })?;
            }
            waiting.extend(context.take_new().into_iter().rev());
        }
        for detector in detectors {
            guarded(detector, &Origin::default(), context, detector.finish)?;
        }
        waiting.extend(context.take_new().into_iter().rev());
    }
    Ok(())
}

/// Runs a detector, unless the search is over. If it fails or panics the others go on, unless it is the GPU that failed.
fn guarded<'a, 'f>(
    detector: &Detector,
    origin: &Origin,
    context: &mut Context<'a, 'f>,
    work: impl FnOnce(&mut Context<'a, 'f>) -> Result<(), Error>,
) -> Result<(), Error> {
    if context.is_over() {
        return Ok(());
    }
    if detector.is_slow && context.extractor.is_stopped() {
        context.leave_out(&Origin::default(), STOPPED);
        return Ok(());
    }
    context.detector = detector.name();
    context.tell(Event::Running(detector.name()));
    let defect = || Error::Defect(format!("the detector {:?} failed on this file", detector.name()));
    match panic::catch_unwind(AssertUnwindSafe(|| work(context))).unwrap_or_else(|_| Err(defect())) {
        Ok(()) => {}
        Err(error @ Error::Device(_)) => return Err(error),
        Err(error) => context.fail(origin, error),
    }
    context.announce();
    Ok(())
}
