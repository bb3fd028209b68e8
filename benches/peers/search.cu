#include <cub/device/device_find.cuh>
#include <cub/device/device_merge.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_topk.cuh>

#include "peer.cuh"

using Word = uint32_t;

static cudaError_t least(Call& call, const Word* input, Word* item, int64_t* index, int64_t items) {
    return cub::DeviceReduce::ArgMin(call.scratch, call.scratch_bytes, input, item, index, items, call.stream);
}

static cudaError_t greatest(Call& call, const Word* input, Word* best, uint32_t items, uint32_t k) {
    namespace execution = cuda::execution;
    auto any_order = execution::require(execution::determinism::not_guaranteed, execution::output_ordering::unsorted);
    auto environment = cuda::std::execution::env{cuda::stream_ref{call.stream}, any_order};
    return cub::DeviceTopK::MaxKeys(call.scratch, call.scratch_bytes, input, best, items, k, environment);
}

static cudaError_t merge_halves(Call& call, const Word* halves, Word* merged, int items) {
    return cub::DeviceMerge::MergeKeys(
        call.scratch, call.scratch_bytes, halves, items / 2, halves + items / 2, items / 2, merged, cuda::std::less<>{}, call.stream);
}

static cudaError_t search(Call& call, const Word* sorted, const Word* needles, uint64_t* places, uint32_t items) {
    return cub::DeviceFind::LowerBound(
        call.scratch, call.scratch_bytes, sorted, items, needles, items, places, cuda::std::less<>{}, call.stream);
}

PEER(arg_min, least)
PEER(top_k, greatest)
PEER(merge, merge_halves)
PEER(lower_bound, search)
