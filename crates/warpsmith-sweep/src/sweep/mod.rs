//! Finds the few places in a source's streams that deserve a closer look.

mod cpu;
mod gpu;
mod lines;
mod plan;
mod planner;
mod rules;
mod together;

pub use gpu::Capacity;
pub(crate) use plan::Outline;
pub use plan::{Plan, Treatment};
pub use planner::Planner;
pub use rules::Magic;
pub(crate) use rules::Rules;
pub use together::Gathering;
use warpsmith_runtime::Stream;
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
    /// Where a small picture meets those of other threads.
    pub gathering: Option<&'a Gathering>,
}

impl<'a> Gpu<'a> {
    pub fn new(stream: &'a Stream, gathering: Option<&'a Gathering>) -> Self {
        Self { stream, capacity: Capacity::default(), gathering }
    }
}

/// Sweeps on `gpu` if there is one, else on the CPU. Both give the same hits.
pub(crate) fn sweep(
    plan: &Plan,
    rules: &Rules,
    gpu: Option<Gpu>,
    progress: Progress,
    sink: Sink,
) -> warpsmith_runtime::Result<()> {
    if plan.outline.sequences.is_empty() {
        return Ok(());
    }
    let mut joiner = lines::Joiner::new(&plan.outline.twins);
    let joining = &mut |hits| sink(joiner.join(hits));
    match gpu {
        Some(Gpu { stream, gathering: Some(gathering), .. }) if Gathering::takes(plan) => {
            joining(gathering.sweep(stream, plan, rules)?)
        }
        Some(Gpu { stream, capacity, .. }) => {
            let work = gpu::Work {
                carrier: plan.source.bytes,
                primes: &plan.outline.primes,
                sequences: &plan.outline.sequences,
            };
            gpu::sweep(capacity, stream, work, rules, progress, joining)?;
        }
        None => cpu::sweep(plan, rules, progress, joining),
    }
    sink(joiner.finish());
    Ok(())
}
