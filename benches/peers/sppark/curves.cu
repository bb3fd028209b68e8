// sppark's MSM and NTT for BN254, on memory that is on the GPU already. The caller is benches/src/bin/curves.rs.
#define FEATURE_BN254

#include <cuda.h>

#include <ff/alt_bn128.hpp>

#include <ec/jacobian_t.hpp>
#include <ec/xyzz_t.hpp>

using scalar_t = fr_t;
using point_t = jacobian_t<fp_t>;
using bucket_t = xyzz_t<fp_t>;
using affine_t = bucket_t::affine_t;

#include <msm/pippenger.cuh>
#include <ntt/ntt.cuh>

// Each call waits for its result, and returns 0 or an error's code.
extern "C" int sppark_msm(affine_t* points, fr_t* scalars, size_t len, affine_t* sum) {
    using Msm = msm_t<bucket_t, point_t, affine_t, fr_t>;
    // The buckets are allocated once for each length.
    static Msm* msm = nullptr;
    static size_t prepared = 0;
    if (len != prepared) {
        delete msm;
        msm = new Msm(nullptr, len);
        prepared = len;
    }
    point_t total;
    RustError status = msm->invoke(total, dev_ptr_t<affine_t>(points, len), len, dev_ptr_t<fr_t>(scalars, len), false);
#ifndef __CUDA_ARCH__
    *sum = total;
#endif
    return status.code;
}

extern "C" int sppark_ntt(fr_t* items, uint32_t bits, bool to_natural_order) {
    const gpu_t& gpu = select_gpu();
    auto order = to_natural_order ? NTT::InputOutputOrder::NN : NTT::InputOutputOrder::NR;
    NTT::Base_dev_ptr(gpu, items, bits, order, NTT::Direction::forward, NTT::Type::standard);
    return cudaStreamSynchronize(gpu);
}
