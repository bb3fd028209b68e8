#include <cub/device/device_radix_sort.cuh>

#include "peer.cuh"

// An even number of passes, which whole keys take, leaves the result where it started and nothing to copy.
template <class T>
static cudaError_t bring_home(Call& call, cub::DoubleBuffer<T>& buffers, uint32_t items) {
    if (buffers.selector == 0) return cudaSuccess;
    return cudaMemcpyAsync(
        buffers.Alternate(), buffers.Current(), items * sizeof(T), cudaMemcpyDeviceToDevice, call.stream);
}

template <class Key>
static cudaError_t sort_keys(Call& call, Key* keys, Key* spare_keys, uint32_t items) {
    cub::DoubleBuffer<Key> key_buffers(keys, spare_keys);
    cudaError_t status = cub::DeviceRadixSort::SortKeys(
        call.scratch, call.scratch_bytes, key_buffers, items, 0, 8 * sizeof(Key), call.stream);
    return status ? status : bring_home(call, key_buffers, items);
}

template <class Key, class Value>
static cudaError_t sort_pairs(
    Call& call, Key* keys, Key* spare_keys, Value* values, Value* spare_values, uint32_t items) {
    cub::DoubleBuffer<Key> key_buffers(keys, spare_keys);
    cub::DoubleBuffer<Value> value_buffers(values, spare_values);
    cudaError_t status = cub::DeviceRadixSort::SortPairs(
        call.scratch, call.scratch_bytes, key_buffers, value_buffers, items, 0, 8 * sizeof(Key), call.stream);
    status = status ? status : bring_home(call, key_buffers, items);
    return status ? status : bring_home(call, value_buffers, items);
}

PEER(sort_u32, sort_keys<uint32_t>)
PEER(sort_f32, sort_keys<float>)
PEER(sort_u64, sort_keys<uint64_t>)
PEER(sort_pairs_u32, sort_pairs<uint32_t, uint32_t>)
