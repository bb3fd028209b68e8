// The user's types and functions of tests/kernels/own-types.
#pragma once

#include <cstdint>

template <int N>
struct Affine {
    uint32_t numbers[N];
    __host__ __device__ uint32_t key() const { return numbers[N - 1]; }
};

struct Compose {
    template <int N>
    __device__ Affine<N> operator()(const Affine<N>& first, const Affine<N>& then) const {
        Affine<N> both;
        for (int at = 0; at < N; at++) both.numbers[at] = first.numbers[at] * then.numbers[0] + (at ? then.numbers[at] : 0);
        return both;
    }
};

struct KeyIsLess {
    template <int N>
    __device__ bool operator()(const Affine<N>& a, const Affine<N>& b) const { return a.key() < b.key(); }
};
