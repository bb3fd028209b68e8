#include <cub/device/device_reduce.cuh>
#include <cub/device/device_segmented_reduce.cuh>

#include "peer.cuh"

template <class T>
static cudaError_t sum(Call& call, const T* input, T* total, uint32_t items) {
    return cub::DeviceReduce::Sum(call.scratch, call.scratch_bytes, input, total, items, call.stream);
}

static cudaError_t segmented_sum(Call& call, const uint32_t* input, const int* offsets, uint32_t* sums, int segments) {
    return cub::DeviceSegmentedReduce::Sum(
        call.scratch, call.scratch_bytes, input, sums, segments, offsets, offsets + 1, call.stream);
}

PEER(sum_u32, sum<uint32_t>)
PEER(sum_f32, sum<float>)
PEER(sum_u64, sum<uint64_t>)
PEER(segmented_sum_u32, segmented_sum)
