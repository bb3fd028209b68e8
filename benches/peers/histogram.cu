#include <cub/device/device_histogram.cuh>

#include "peer.cuh"

// Equal bins over 0..end.
template <class Sample, class Level>
static cudaError_t histogram(Call& call, const Sample* input, uint32_t* counts, int items, int bins, Level end) {
    return cub::DeviceHistogram::HistogramEven(
        call.scratch, call.scratch_bytes, input, counts, bins + 1, Level{0}, end, items, call.stream);
}

static cudaError_t by_edges(Call& call, const uint32_t* input, uint32_t* counts, int items, int bins, const uint32_t* edges) {
    return cub::DeviceHistogram::HistogramRange(call.scratch, call.scratch_bytes, input, counts, bins + 1, edges, items, call.stream);
}

PEER(histogram_by_edges, by_edges)
PEER(histogram_u8, histogram<uint8_t, int>)
PEER(histogram_u32, histogram<uint32_t, uint32_t>)
