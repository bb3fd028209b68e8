//! Scans and reductions over a warp. Every lane must call them and gets a result; a block's last warp may be partial.

use bytemuck::Pod;
use warpsmith_simt::warp::{SIZE, lane_id, shuffle_idx, shuffle_up, warp_id};
use warpsmith_simt::{Caller, thread, unrolled};

use crate::Operator;

/// This lane's value combined with those of all lanes before it.
#[inline(always)]
#[track_caller]
pub fn inclusive_scan<T: Pod>(operator: impl Operator<T>, mut value: T) -> T {
    let _caller = Caller::cite();
    unrolled::<{ SIZE.ilog2() as usize }>(|step| {
        let earlier = shuffle_up(value, 1 << step);
        if lane_id() >= 1 << step {
            value = operator.combine(earlier, value);
        }
    });
    value
}

/// The values of all lanes before this one, combined.
#[inline(always)]
#[track_caller]
pub fn exclusive_scan<T: Pod>(operator: impl Operator<T>, value: T) -> T {
    let _caller = Caller::cite();
    from_lane_before(operator, inclusive_scan(operator, value))
}

/// The values of all lanes, combined.
#[inline(always)]
#[track_caller]
pub fn reduce<T: Pod>(operator: impl Operator<T>, value: T) -> T {
    let _caller = Caller::cite();
    from_last_lane(inclusive_scan(operator, value))
}

#[inline(always)]
pub(crate) fn from_lane_before<T: Pod, O: Operator<T>>(_: O, value: T) -> T {
    let earlier = shuffle_up(value, 1);
    if lane_id() == 0 { O::IDENTITY } else { earlier }
}

#[inline(always)]
pub(crate) fn from_last_lane<T: Pod>(value: T) -> T {
    shuffle_idx(value, (thread::block_threads() - warp_id() * SIZE).min(SIZE) - 1)
}
