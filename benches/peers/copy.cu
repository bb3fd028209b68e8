#include "peer.cuh"

static cudaError_t copy(Call& call, const void* from, void* to, size_t bytes) {
    return call.scratch ? cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, call.stream) : cudaSuccess;
}

PEER(copy_bytes, copy)
