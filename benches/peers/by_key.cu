#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_segmented_scan.cuh>
#include <cub/device/device_segmented_sort.cuh>
#include <cub/device/device_select.cuh>

#include "peer.cuh"

using Word = uint32_t;

static cudaError_t sum_by_key(Call& call, const Word* keys, const Word* values, Word* kept, Word* sums, int* count, int items) {
    return cub::DeviceReduce::ReduceByKey(
        call.scratch, call.scratch_bytes, keys, kept, values, sums, count, cuda::std::plus<>{}, items, call.stream);
}

static cudaError_t first_by_key(Call& call, const Word* keys, const Word* values, Word* kept, Word* firsts, int* count, int items) {
    return cub::DeviceSelect::UniqueByKey(call.scratch, call.scratch_bytes, keys, values, kept, firsts, count, items, call.stream);
}

static cudaError_t sums_by_key(Call& call, const Word* keys, const Word* values, Word* sums, uint32_t items) {
    return cub::DeviceScan::InclusiveSumByKey(
        call.scratch, call.scratch_bytes, keys, values, sums, items, cuda::std::equal_to<>{}, call.stream);
}

static cudaError_t sums_in_segments(Call& call, const Word* input, const int* offsets, Word* sums, int segments) {
    return cub::DeviceSegmentedScan::InclusiveSegmentedSum(
        call.scratch, call.scratch_bytes, input, sums, offsets, offsets + 1, segments, call.stream);
}

// The result is left in `sorted`, which saves the peer a copy.
static cudaError_t sort_segments(Call& call, const Word* keys, const int* offsets, Word* sorted, int segments, int items) {
    return cub::DeviceSegmentedSort::StableSortKeys(
        call.scratch, call.scratch_bytes, keys, sorted, items, segments, offsets, offsets + 1, call.stream);
}

PEER(reduce_by_key, sum_by_key)
PEER(unique_by_key, first_by_key)
PEER(scan_by_key, sums_by_key)
PEER(segmented_scan, sums_in_segments)
PEER(segmented_sort, sort_segments)
