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

// Every nonce starts from the same random rows and keys. `ramp` counts up from 0. `tables` has room for two sets of
// rows, and `words` for three of keys.
static cudaError_t sort_and_gather(Call& call, const ulonglong2* first_rows, const uint32_t* first_keys,
                                   const uint32_t* ramp, ulonglong2* tables, uint32_t* words, uint32_t nonces) {
    uint32_t *keys = words, *sorted_keys = words + ROWS, *order = words + 2 * ROWS;
    auto sort = [&](const uint32_t* unsorted) {
        return cub::DeviceRadixSort::SortPairs(
            call.scratch, call.scratch_bytes, unsorted, sorted_keys, ramp, order, ROWS, 0, DIGIT_BITS, call.stream);
    };
    if (!call.scratch) return sort(keys);

    for (uint32_t nonce = 0; nonce < nonces; nonce++) {
        const ulonglong2* rows = first_rows;
        for (uint32_t round = 0; round < ROUNDS; round++) {
            if (auto failure = sort(round == 0 ? first_keys : keys)) return failure;
            ulonglong2* merged = tables + round % 2 * 2 * ROWS;
            gather_xor<<<2 * ROWS / THREADS, THREADS, 0, call.stream>>>(rows, order, round, merged, keys);
            rows = merged;
        }
    }
    return cudaGetLastError();
}

PEER(equihash_sorts, sort_and_gather)
