//! The device-wide algorithms. Each checks its arguments, sizes a launch and queues it; none waits for the device.

mod histogram;
mod keep;
mod op;
mod reduce;
mod scan;
mod segmented;
mod select;
mod sort;
mod tiling;

pub use histogram::{Sample, histogram};
pub use keep::Keep;
pub use op::Op;
pub use reduce::reduce;
pub use scan::{exclusive_scan, inclusive_scan};
pub use segmented::{Offset, OffsetCheck, segmented_reduce};
pub use select::{partition, run_length_encode, select, unique};
pub use sort::{Order, sort, sort_pairs};
