#include <cub/device/device_partition.cuh>
#include <cub/device/device_run_length_encode.cuh>
#include <cub/device/device_select.cuh>

#include "peer.cuh"

struct Below {
    uint32_t limit;
    __device__ bool operator()(uint32_t item) const { return item < limit; }
};

static cudaError_t select_below(
    Call& call, const uint32_t* input, uint32_t* kept, int* count, int items, uint32_t limit) {
    return cub::DeviceSelect::If(
        call.scratch, call.scratch_bytes, input, kept, count, items, Below{limit}, call.stream);
}

// The rejected items follow the kept ones, in reverse.
static cudaError_t partition(Call& call, const uint32_t* input, uint32_t* both, int* count, int items, uint32_t limit) {
    return cub::DevicePartition::If(
        call.scratch, call.scratch_bytes, input, both, count, items, Below{limit}, call.stream);
}

static cudaError_t unique(Call& call, const uint32_t* input, uint32_t* values, int* count, int items) {
    return cub::DeviceSelect::Unique(call.scratch, call.scratch_bytes, input, values, count, items, call.stream);
}

static cudaError_t encode(Call& call, const uint32_t* input, uint32_t* values, int* lengths, int* count, int items) {
    return cub::DeviceRunLengthEncode::Encode(
        call.scratch, call.scratch_bytes, input, values, lengths, count, items, call.stream);
}

PEER(select_u32, select_below)
PEER(partition_u32, partition)
PEER(unique_u32, unique)
PEER(run_length_encode_u32, encode)
