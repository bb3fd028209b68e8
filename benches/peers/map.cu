#include <cub/device/device_adjacent_difference.cuh>
#include <thrust/execution_policy.h>
#include <thrust/gather.h>
#include <thrust/scatter.h>
#include <thrust/sequence.h>

#include "peer.cuh"

using Word = uint32_t;

static cudaError_t differences(Call& call, const Word* input, Word* output, uint32_t items) {
    return cub::DeviceAdjacentDifference::SubtractLeftCopy(
        call.scratch, call.scratch_bytes, input, output, items, cuda::std::minus<>{}, call.stream);
}

static cudaError_t count_up(Call& call, Word* output, uint32_t items) {
    if (call.scratch) thrust::sequence(thrust::cuda::par_nosync.on(call.stream), output, output + items, 5u, 3u);
    return cudaGetLastError();
}

static cudaError_t gather_words(Call& call, const Word* input, const Word* indices, Word* output, uint32_t items) {
    if (call.scratch) thrust::gather(thrust::cuda::par_nosync.on(call.stream), indices, indices + items, input, output);
    return cudaGetLastError();
}

static cudaError_t scatter_words(Call& call, const Word* input, const Word* indices, Word* output, uint32_t items) {
    if (call.scratch) thrust::scatter(thrust::cuda::par_nosync.on(call.stream), input, input + items, indices, output);
    return cudaGetLastError();
}

PEER(adjacent_difference, differences)
PEER(sequence, count_up)
PEER(gather, gather_words)
PEER(scatter, scatter_words)
