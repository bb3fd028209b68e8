// BN254's scalar field as a library for that one curve would write it: a constant modulus, whose spare bits save the
// carries out of the top word.
#include "peer.cuh"

struct __align__(16) Element { uint32_t word[8]; };

#define MODULUS {0xf0000001, 0x43e1f593, 0x79b97091, 0x2833e848, 0x8181585d, 0xb85045b6, 0xe131a029, 0x30644e72}
constexpr uint32_t NEGATIVE_INVERSE = 0xefffffff;
constexpr int THREADS = 256;

#define STEP(instruction, result, ...) asm volatile(instruction : "=r"(result) : __VA_ARGS__)

__device__ __forceinline__ Element plain_sum(Element a, const uint32_t* b) {
    STEP("add.cc.u32 %0, %1, %2;", a.word[0], "r"(a.word[0]), "r"(b[0]));
    for (int i = 1; i < 8; i++) STEP("addc.cc.u32 %0, %1, %2;", a.word[i], "r"(a.word[i]), "r"(b[i]));
    return a;
}

__device__ __forceinline__ Element reduce(Element a) {
    const uint32_t modulus[8] = MODULUS;
    Element less;
    uint32_t borrow;
    STEP("sub.cc.u32 %0, %1, %2;", less.word[0], "r"(a.word[0]), "r"(modulus[0]));
    for (int i = 1; i < 8; i++) STEP("subc.cc.u32 %0, %1, %2;", less.word[i], "r"(a.word[i]), "r"(modulus[i]));
    STEP("subc.u32 %0, %1, %1;", borrow, "n"(0));
    for (int i = 0; i < 8; i++) a.word[i] = borrow ? a.word[i] : less.word[i];
    return a;
}

// to = from + factor * every second word of `words`, as one chain of carries.
template <bool CarryIn>
__device__ __forceinline__ void chain(uint32_t* to, const uint32_t* from, const uint32_t* words, uint32_t factor) {
    for (int i = 0; i < 8; i += 2) {
        if (i == 0 && !CarryIn) STEP("mad.lo.cc.u32 %0, %1, %2, %3;", to[i], "r"(words[i]), "r"(factor), "r"(from[i]));
        else STEP("madc.lo.cc.u32 %0, %1, %2, %3;", to[i], "r"(words[i]), "r"(factor), "r"(from[i]));
        STEP("madc.hi.cc.u32 %0, %1, %2, %3;", to[i + 1], "r"(words[i]), "r"(factor), "r"(from[i + 1]));
    }
}

__device__ __forceinline__ Element multiply(Element a, Element b) {
    const uint32_t modulus[8] = MODULUS;
    // The sum is even + odd * 2^32. The two swap roles as each word is dropped.
    uint32_t sums[2][10] = {};
#pragma unroll
    for (int i = 0; i < 8; i++) {
        uint32_t *even = sums[i % 2], *odd = sums[1 - i % 2];
        STEP("add.cc.u32 %0, %1, %2;", even[0], "r"(even[0]), "r"(odd[1]));
        chain<true>(odd, odd + 2, a.word + 1, b.word[i]);
        chain<false>(even, even, a.word, b.word[i]);
        STEP("addc.u32 %0, %1, 0;", odd[7], "r"(odd[7]));
        uint32_t multiple = even[0] * NEGATIVE_INVERSE;
        chain<false>(odd, odd, modulus + 1, multiple);
        chain<false>(even, even, modulus, multiple);
        STEP("addc.u32 %0, %1, 0;", odd[7], "r"(odd[7]));
    }
    for (int i = 0; i < 8; i++) a.word[i] = sums[0][i];
    return reduce(plain_sum(a, sums[1] + 1));
}

__global__ void add_kernel(const Element* a, const Element* b, Element* sums, size_t len) {
    size_t index = size_t(blockIdx.x) * THREADS + threadIdx.x;
    if (index >= len) return;
    Element addend = b[index];
    sums[index] = reduce(plain_sum(a[index], addend.word));
}

__global__ void multiply_kernel(const Element* a, const Element* b, Element* products, uint32_t rounds) {
    size_t index = size_t(blockIdx.x) * THREADS + threadIdx.x;
    Element x = a[index], y = b[index];
#pragma unroll 1
    for (uint32_t round = 0; round < rounds; round++) {
        x = multiply(x, y);
        y = multiply(y, x);
    }
    products[index] = y;
}

// The card's limit: the 128 wide and 8 narrow multiply-adds of each product, with no carries and nothing else.
__global__ void limit_kernel(const Element* a, const Element* b, Element* junk, uint32_t rounds) {
    size_t index = size_t(blockIdx.x) * THREADS + threadIdx.x;
    Element x = a[index], y = b[index];
    uint64_t sums[8] = {};
#pragma unroll 1
    for (uint32_t round = 0; round < rounds; round++) {
#pragma unroll
        for (int step = 0; step < 2 * 16; step++) {
            // Each product takes a word of another sum, so that none can be worked out once and used again.
            for (int i = 0; i < 8; i++)
                asm volatile("{ .reg .u32 low, high; mov.b64 {low, high}, %0; mad.lo.cc.u32 low, %1, %2, low;"
                             "madc.hi.u32 high, %1, %2, high; mov.b64 %0, {low, high}; }"
                             : "+l"(sums[i]) : "r"(x.word[i]), "r"(i ? uint32_t(sums[(i + 3) % 8]) : y.word[0]));
            if (step % 2) STEP("mad.lo.u32 %0, %1, %1, %2;", y.word[0], "r"(y.word[0]), "r"(y.word[1]));
        }
    }
    for (int i = 0; i < 8; i++) x.word[i] = uint32_t(sums[i]) ^ uint32_t(sums[i] >> 32);
    junk[index] = x;
}

static cudaError_t add(Call& call, const Element* a, const Element* b, Element* sums, size_t len) {
    if (call.scratch) add_kernel<<<(len + THREADS - 1) / THREADS, THREADS, 0, call.stream>>>(a, b, sums, len);
    return cudaGetLastError();
}

// `len` is a multiple of the block's size.
template <void Kernel(const Element*, const Element*, Element*, uint32_t)>
static cudaError_t repeat(Call& call, const Element* a, const Element* b, Element* results, size_t len, uint32_t rounds) {
    if (call.scratch) Kernel<<<len / THREADS, THREADS, 0, call.stream>>>(a, b, results, rounds);
    return cudaGetLastError();
}

PEER(bn254_add, add)
PEER(bn254_multiply, repeat<multiply_kernel>)
PEER(bare_multiply_adds, repeat<limit_kernel>)
