//! Finds the few places in a source's streams that deserve a closer look.

mod cpu;
mod gpu;
mod lines;
mod plan;
mod planner;
mod rules;
mod sift;
mod together;

pub use gpu::Capacity;
use gpu::Resident;
pub(crate) use plan::Outline;
pub use plan::{Plan, Treatment};
pub use planner::Planner;
pub use rules::Magic;
pub(crate) use rules::Rules;
pub(crate) use sift::Question;
pub use together::Sharing;
use warpsmith_runtime::{Result, Stream};
use warpsmith_types::sweep::Hit;

/// Takes hits in batches. Each batch is sorted, and holds all the hits of any stream that it holds one of.
pub(crate) type Sink<'a> = &'a mut dyn FnMut(Vec<Hit>);

/// Is told of each further piece of a plan's [bits](Plan::swept_bits) that has been swept, and may end the sweep.
pub type Progress<'a> = &'a (dyn Fn(u64) -> std::ops::ControlFlow<()> + Sync);

/// A GPU, and how a sweep uses it.
#[derive(Clone, Copy)]
pub struct Gpu<'a> {
    pub stream: &'a Stream,
    pub capacity: Capacity,
    /// Where it meets the sweeps of other threads.
    pub sharing: Option<&'a Sharing>,
}

impl<'a> Gpu<'a> {
    pub fn new(stream: &'a Stream, sharing: Option<&'a Sharing>) -> Self {
        Self { stream, capacity: Capacity::default(), sharing }
    }
}

/// Where a source is swept. All give the same hits.
pub(crate) enum Place<'a> {
    Cpu,
    /// In one launch with other small pictures.
    Gathered(&'a Stream, &'a Sharing),
    Resident(Resident<'a>),
}

impl<'a> Place<'a> {
    pub fn of(plan: &Plan, gpu: Option<Gpu<'a>>) -> Result<Self> {
        Ok(match gpu.filter(|_| !plan.outline.sequences.is_empty()) {
            Some(Gpu { stream, sharing: Some(sharing), .. }) if Sharing::gathers(plan) => {
                Self::Gathered(stream, sharing)
            }
            Some(gpu) => Self::Resident(Resident::new(gpu, plan)?),
            None => Self::Cpu,
        })
    }

    pub fn sweep(&self, plan: &Plan, rules: &Rules, progress: Progress, sink: Sink) -> Result<()> {
        let mut joiner = lines::Joiner::new(&plan.outline.twins);
        let joining = &mut |hits| sink(joiner.join(hits));
        match self {
            Self::Gathered(stream, sharing) => joining(sharing.sweep(stream, plan, rules)?),
            Self::Resident(resident) => resident.sweep(&plan.outline.sequences, rules, progress, joining)?,
            Self::Cpu => cpu::sweep(plan, rules, progress, joining),
        }
        sink(joiner.finish());
        Ok(())
    }
}
