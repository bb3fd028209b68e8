#include <cub/device/device_merge_sort.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>
#include <cub/device/device_transform.cuh>

#include "affine.cuh"
#include "peer.cuh"

struct KeyOf {
    template <int N>
    __device__ uint32_t operator()(const Affine<N>& item) const { return item.key(); }
};

struct Decompose {
    template <int N>
    __host__ __device__ cuda::std::tuple<uint32_t&> operator()(Affine<N>& item) const { return {item.numbers[N - 1]}; }
};

struct KeyBelow {
    uint32_t limit;
    template <int N>
    __device__ bool operator()(const Affine<N>& item) const { return item.key() < limit; }
};

struct Rearrange {
    template <int N>
    __device__ Affine<N> operator()(const Affine<N>& item) const {
        Affine<N> turned;
        for (int at = 0; at < N; at++) turned.numbers[at] = item.numbers[N - 1 - at];
        return turned;
    }
};

// CUB's reduction needs an operator that commutes, so this one's result is not that of the items in order.
template <class T>
static cudaError_t reduce(Call& call, const T* input, T* total, uint32_t items) {
    return cub::DeviceReduce::Reduce(call.scratch, call.scratch_bytes, input, total, items, Compose{}, T{{1}}, call.stream);
}

template <class T>
static cudaError_t sum_keys(Call& call, const T* input, uint32_t* total, uint32_t items) {
    return cub::DeviceReduce::TransformReduce(
        call.scratch, call.scratch_bytes, input, total, items, cuda::std::plus<>{}, KeyOf{}, 0u, call.stream);
}

template <class T>
static cudaError_t scan(Call& call, const T* input, T* output, uint32_t items) {
    return cub::DeviceScan::InclusiveScan(call.scratch, call.scratch_bytes, input, output, Compose{}, items, call.stream);
}

template <class T>
static cudaError_t select_below(Call& call, const T* input, T* kept, int* count, int items, uint32_t limit) {
    return cub::DeviceSelect::If(call.scratch, call.scratch_bytes, input, kept, count, items, KeyBelow{limit}, call.stream);
}

template <class T>
static cudaError_t rearrange(Call& call, const T* input, T* output, uint32_t items) {
    return call.scratch ? cub::DeviceTransform::Transform(input, output, items, Rearrange{}, call.stream) : cudaSuccess;
}

// Four passes end where they began.
template <class T>
static cudaError_t radix_sort(Call& call, T* keys, T* spare, uint32_t items) {
    cub::DoubleBuffer<T> buffers(keys, spare);
    return cub::DeviceRadixSort::SortKeys(call.scratch, call.scratch_bytes, buffers, items, Decompose{}, call.stream);
}

template <class T>
static cudaError_t merge_sort(Call& call, T* keys, T*, uint32_t items) {
    return cub::DeviceMergeSort::StableSortKeys(call.scratch, call.scratch_bytes, keys, items, KeyIsLess{}, call.stream);
}

#define PEERS(bytes) \
    PEER(reduce_##bytes, reduce<Affine<bytes / 4>>) \
    PEER(sum_keys_##bytes, sum_keys<Affine<bytes / 4>>) \
    PEER(scan_##bytes, scan<Affine<bytes / 4>>) \
    PEER(select_##bytes, select_below<Affine<bytes / 4>>) \
    PEER(rearrange_##bytes, rearrange<Affine<bytes / 4>>) \
    PEER(radix_sort_##bytes, radix_sort<Affine<bytes / 4>>) \
    PEER(merge_sort_##bytes, merge_sort<Affine<bytes / 4>>)

PEERS(8)
PEERS(12)
