// The least that a sort-based Equihash solver does at (200, 9): nine sorts, each followed by a gather and XOR of the
// rows. It hashes nothing, looks for no collisions, keeps no links and finds no solutions.
#include <cub/device/device_radix_sort.cuh>

#include "peer.cuh"

constexpr uint32_t ROWS = 1 << 21, ROUNDS = 9, DIGIT_BITS = 20, THREADS = 256;
constexpr uint32_t DIGITS_IN_WORD = 64 / DIGIT_BITS, DIGITS_IN_HALF = 2 * DIGITS_IN_WORD;

// XORs each row with the next in sorted order, and takes from the result a key that no round has used. A thread has
// half of a 32-byte row, so that a warp's stores are contiguous.
static __global__ void gather_xor(const ulonglong2* __restrict__ rows, const uint32_t* __restrict__ order,
                                  uint32_t digit, ulonglong2* __restrict__ merged, uint32_t* __restrict__ keys) {
    uint32_t thread = blockIdx.x * THREADS + threadIdx.x, row = thread / 2, half = thread % 2;
    ulonglong2 left = rows[2 * order[row] + half], right = rows[2 * order[(row + 1) % ROWS] + half];
    ulonglong2 both = {left.x ^ right.x, left.y ^ right.y};
    merged[thread] = both;
    if (half == digit / DIGITS_IN_HALF) {
        uint64_t word = digit % DIGITS_IN_HALF < DIGITS_IN_WORD ? both.x : both.y;
        keys[row] = word >> digit % DIGITS_IN_WORD * DIGIT_BITS;
    }
}

// As many as our solver uses.
constexpr uint32_t STREAMS = 4;

struct Side {
    cudaStream_t stream;
    cudaEvent_t mark;
    Side() {
        cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
        cudaEventCreateWithFlags(&mark, cudaEventDisableTiming);
    }
};

// Every nonce starts from the same random rows and keys. `ramp` counts up from 0. For each stream, `tables` has room for
// two sets of rows, and `words` for three of keys.
static cudaError_t sort_and_gather(Call& call, const ulonglong2* first_rows, const uint32_t* first_keys,
                                   const uint32_t* ramp, ulonglong2* tables, uint32_t* words, uint32_t nonces) {
    size_t share = call.scratch_bytes / STREAMS;
    if (!call.scratch) {
        auto status = cub::DeviceRadixSort::SortPairs(nullptr, share, first_keys, words, ramp, words, ROWS, 0, DIGIT_BITS);
        call.scratch_bytes = STREAMS * ((share + 255) / 256 * 256);
        return status;
    }

    static Side sides[STREAMS];
    for (Side& side : sides) {
        cudaEventRecord(side.mark, call.stream);
        cudaStreamWaitEvent(side.stream, side.mark);
    }
    for (uint32_t nonce = 0; nonce < nonces; nonce++) {
        uint32_t own = nonce % STREAMS, *keys = words + 3 * own * ROWS, *order = keys + 2 * ROWS;
        cudaStream_t stream = sides[own].stream;
        const ulonglong2* rows = first_rows;
        for (uint32_t round = 0; round < ROUNDS; round++) {
            auto failure = cub::DeviceRadixSort::SortPairs((char*)call.scratch + own * share, share,
                round == 0 ? first_keys : keys, keys + ROWS, ramp, order, ROWS, 0, DIGIT_BITS, stream);
            if (failure) return failure;
            ulonglong2* merged = tables + (2 * own + round % 2) * 2 * ROWS;
            gather_xor<<<2 * ROWS / THREADS, THREADS, 0, stream>>>(rows, order, round, merged, keys);
            rows = merged;
        }
    }
    for (Side& side : sides) {
        cudaEventRecord(side.mark, side.stream);
        cudaStreamWaitEvent(call.stream, side.mark);
    }
    return cudaGetLastError();
}

PEER(equihash_sorts, sort_and_gather)
