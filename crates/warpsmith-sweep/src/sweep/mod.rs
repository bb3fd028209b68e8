//! Finds the few places in a source's streams that deserve a closer look.

mod cpu;
mod gpu;
mod lines;
mod plan;
mod planner;
mod rules;

pub use gpu::Capacity;
pub(crate) use plan::Outline;
pub use plan::{Plan, Treatment};
pub use planner::Planner;
pub use rules::Magic;
pub(crate) use rules::Rules;
use warpsmith_runtime::Stream;
use warpsmith_types::sweep::Hit;

/// Takes hits in batches. Each batch is sorted, and holds all the hits of any stream that it holds one of.
pub(crate) type Sink<'a> = &'a mut dyn FnMut(Vec<Hit>);

/// Is told of each further piece of a plan's [bits](Plan::swept_bits) that has been swept.
pub type Progress<'a> = &'a (dyn Fn(u64) + Sync);

/// Sweeps on `gpu` if there is one, else on the CPU. Both give the same hits.
pub(crate) fn sweep(
    plan: &Plan,
    rules: &Rules,
    gpu: Option<(&Stream, Capacity)>,
    progress: Progress,
    sink: Sink,
) -> warpsmith_runtime::Result<()> {
    let mut joiner = lines::Joiner::new(&plan.outline.twins);
    let joining = &mut |hits| sink(joiner.join(hits));
    match gpu {
        Some((stream, capacity)) => gpu::sweep(capacity, stream, plan, rules, progress, joining)?,
        None => cpu::sweep(plan, rules, progress, joining),
    }
    sink(joiner.finish());
    Ok(())
}
