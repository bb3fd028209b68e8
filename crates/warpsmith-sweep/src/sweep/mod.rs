//! Finds the few places in a source's streams that deserve a closer look.

mod cpu;
mod gpu;
mod plan;
mod rules;

pub use plan::Plan;
pub use rules::Magic;
pub(crate) use rules::Rules;
use warpsmith_runtime::Stream;
use warpsmith_types::sweep::Hit;

/// Takes hits in batches. Each batch is sorted, and holds all the hits of any stream that it holds one of.
pub(crate) type Sink<'a> = &'a mut dyn FnMut(Vec<Hit>);

/// Sweeps on `gpu` if there is one, else on the CPU. Both give the same hits.
pub(crate) fn sweep(plan: &Plan, rules: &Rules, gpu: Option<&Stream>, sink: Sink) -> warpsmith_runtime::Result<()> {
    match gpu {
        Some(stream) => gpu::sweep(stream, plan, rules, sink),
        None => {
            cpu::sweep(plan, rules, sink);
            Ok(())
        }
    }
}

pub use gpu::Capacity;
pub(crate) use gpu::sweep_within;
