#include <cub/device/device_scan.cuh>

#include "peer.cuh"

constexpr uint32_t THREADS = 256;

static __global__ void count(const uint32_t* __restrict__ keys, uint32_t pairs, uint32_t* offsets) {
    uint32_t index = blockIdx.x * THREADS + threadIdx.x;
    if (index < pairs) atomicAdd(&offsets[keys[index]], 1);
}

// Each offset starts as its row's end and is counted down to its start, so no second array of cursors is needed.
static __global__ void fill(const uint32_t* __restrict__ keys, const uint32_t* __restrict__ values, uint32_t pairs,
                            uint32_t* offsets, uint32_t* __restrict__ contents) {
    uint32_t index = blockIdx.x * THREADS + threadIdx.x;
    if (index < pairs) contents[atomicSub(&offsets[keys[index]], 1) - 1] = values[index];
}

// Zero, count, scan, fill. It checks neither the keys nor the capacity.
static cudaError_t build(Call& call, const uint32_t* keys, const uint32_t* values, uint32_t pairs, uint32_t* offsets,
                         uint32_t key_count, uint32_t* contents) {
    auto scan = [&] {
        return cub::DeviceScan::InclusiveSum(call.scratch, call.scratch_bytes, offsets, key_count + 1, call.stream);
    };
    if (!call.scratch) return scan();

    uint32_t blocks = (pairs + THREADS - 1) / THREADS;
    if (auto failure = cudaMemsetAsync(offsets, 0, (key_count + 1) * sizeof *offsets, call.stream)) return failure;
    count<<<blocks, THREADS, 0, call.stream>>>(keys, pairs, offsets);
    if (auto failure = scan()) return failure;
    fill<<<blocks, THREADS, 0, call.stream>>>(keys, values, pairs, offsets, contents);
    return cudaGetLastError();
}

PEER(one_to_many, build)
