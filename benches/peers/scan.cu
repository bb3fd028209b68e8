#include <cub/device/device_scan.cuh>

#include "peer.cuh"

template <class T>
static cudaError_t inclusive_sum(Call& call, const T* input, T* output, uint32_t items) {
    return cub::DeviceScan::InclusiveSum(call.scratch, call.scratch_bytes, input, output, items, call.stream);
}

template <class T>
static cudaError_t exclusive_sum(Call& call, const T* input, T* output, uint32_t items) {
    return cub::DeviceScan::ExclusiveSum(call.scratch, call.scratch_bytes, input, output, items, call.stream);
}

PEER(inclusive_sum_u32, inclusive_sum<uint32_t>)
PEER(inclusive_sum_f32, inclusive_sum<float>)
PEER(inclusive_sum_u64, inclusive_sum<uint64_t>)
PEER(exclusive_sum_u32, exclusive_sum<uint32_t>)
