//! Answers before the search is over: for whoever watches, and for a search that stops at the first flag.

use warpsmith_sweep::layout::Depth;

use super::{Artifact, Context, Kind};
use crate::detectors::{self, Detector};
use crate::{Error, Finding};

/// What a search tells its watcher.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// Something has been found. It may be told twice, and the report may have it in a better form, or as part of more.
    Found(&'a Finding),
    /// The detector of this name starts on something.
    Running(&'static str),
    /// The sweep of a picture or a recording has come this far, from 0 to 1.
    Swept(f64),
}

pub(crate) type Watcher<'a> = &'a (dyn Fn(Event) + Sync);

/// Sweeps a part of the samples' layouts on the side, if anyone is waiting. Unless that ends the search it leaves no
/// trace, so a report is the same whether it was watched or not.
pub(crate) fn look_ahead(artifact: &Artifact, depth: Depth, context: &mut Context) -> Result<(), Error> {
    let extractor = context.extractor;
    let is_awaited = extractor.stops_at_first_flag || context.watcher.is_some();
    let is_swept = extractor.detectors.iter().any(|detector| detector.name() == detectors::SWEEP);
    if !(is_awaited && is_swept && artifact.kind == Kind::Samples && artifact.origin.parent.is_none())
        || context.is_aside
    {
        return Ok(());
    }
    let mut aside = context.aside();
    aside.detector = detectors::SWEEP;
    detectors::sweep_to(depth, artifact, &mut aside)?;
    let quick: Vec<&Detector> = extractor.detectors.iter().copied().filter(|detector| detector.is_quick()).collect();
    super::examine(&quick, aside.take_new(), &mut aside)?;
    if aside.is_over() {
        context.adopt(aside);
    }
    Ok(())
}
