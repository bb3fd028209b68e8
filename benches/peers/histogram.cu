#include <cub/device/device_histogram.cuh>

#include "peer.cuh"

// Equal bins over 0..end.
template <class Sample, class Level>
static cudaError_t histogram(Call& call, const Sample* input, uint32_t* counts, int items, int bins, Level end) {
    return cub::DeviceHistogram::HistogramEven(
        call.scratch, call.scratch_bytes, input, counts, bins + 1, Level{0}, end, items, call.stream);
}

PEER(histogram_u8, histogram<uint8_t, int>)
PEER(histogram_u32, histogram<uint32_t, uint32_t>)
