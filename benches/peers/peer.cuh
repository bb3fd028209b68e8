// The C interface that every peer has. Its other half is benches/src/bin/versus/peer.rs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include <cuda_runtime.h>

// As with CUB, a call whose scratch is null only sets scratch_bytes.
struct Call {
    void* scratch;
    size_t scratch_bytes;
    cudaStream_t stream;
    // Device addresses and integers, one for each of the peer's parameters after the first.
    const uint64_t* arguments;
    size_t argument_count;
};

template <class... Parameters, size_t... Index>
cudaError_t unpack(cudaError_t (*peer)(Call&, Parameters...), Call& call, std::index_sequence<Index...>) {
    return peer(call, (Parameters)call.arguments[Index]...);
}

// Returns null, or what went wrong.
template <class... Parameters>
const char* invoke(cudaError_t (*peer)(Call&, Parameters...), Call& call) {
    if (call.argument_count != sizeof...(Parameters)) return "wrong number of arguments";
    cudaError_t status = unpack(peer, call, std::index_sequence_for<Parameters...>{});
    return status == cudaSuccess ? nullptr : cudaGetErrorString(status);
}

// Exports `cudaError_t function(Call&, pointers and integers...)` under a name.
#define PEER(name, ...) \
    extern "C" const char* name(Call* call) { return invoke(__VA_ARGS__, *call); }
