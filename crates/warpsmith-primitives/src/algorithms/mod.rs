//! The device-wide algorithms. Each checks its arguments, sizes a launch and queues it; none waits for the device.

mod by_key;
mod complaint;
mod extreme;
mod heads;
mod histogram;
mod keep;
mod map;
mod merge;
mod moves;
mod op;
mod order;
mod reduce;
mod scan;
mod search;
mod segmented;
mod select;
mod sort;
mod tiling;
mod top;
mod unique;

pub use by_key::{
    Inclusion, reduce_by_key, reduce_by_key_with, scan_by_key, scan_by_key_with, segmented_scan, segmented_scan_with,
};
pub use complaint::{IndexCheck, OffsetCheck};
pub use extreme::{Found, arg_max, arg_min, arg_min_by};
pub use histogram::{Sample, histogram, histogram_by, histogram_by_edges};
pub use keep::Keep;
pub use map::{adjacent_difference, adjacent_difference_with, generate, sequence, transform, zip};
pub use merge::{merge, merge_by, segmented_sort, segmented_sort_by, sort_by};
pub use moves::{gather, scatter};
pub use op::Op;
pub use order::Order;
pub use reduce::{reduce, reduce_with, transform_reduce};
pub use scan::{exclusive_scan, exclusive_scan_with, inclusive_scan, inclusive_scan_with};
pub use search::{lower_bound, lower_bound_by, upper_bound, upper_bound_by};
pub use segmented::{Offset, segmented_reduce, segmented_reduce_with};
pub use select::{partition, partition_if, select, select_if};
pub use sort::{sort, sort_by_key, sort_pairs};
pub use top::{top_k, top_k_by_key};
pub use unique::{run_length_encode, unique, unique_by, unique_by_key};
