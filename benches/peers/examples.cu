// The softmax and n-body examples as one writes them in CUDA C++, with no checks of bounds, and cuBLAS for matmul.
#include <dlfcn.h>
#include <library_types.h>

#include <cub/block/block_reduce.cuh>

#include "peer.cuh"

constexpr int THREADS = 256;

static __global__ void __launch_bounds__(THREADS) softmax_kernel(const float* __restrict__ input, int width, float* __restrict__ output) {
    using Reduce = cub::BlockReduce<float, THREADS>;
    __shared__ Reduce::TempStorage storage;
    __shared__ float total;
    input += size_t(blockIdx.x) * width;
    output += size_t(blockIdx.x) * width;

    float greatest = -INFINITY;
    for (int column = threadIdx.x; column < width; column += THREADS) greatest = fmaxf(greatest, input[column]);
    greatest = Reduce(storage).Reduce(greatest, cuda::maximum<>{});
    if (threadIdx.x == 0) total = greatest;
    __syncthreads();
    greatest = total;

    float sum = 0;
    for (int column = threadIdx.x; column < width; column += THREADS) sum += expf(input[column] - greatest);
    sum = Reduce(storage).Sum(sum);
    if (threadIdx.x == 0) total = sum;
    __syncthreads();
    float scale = 1 / total;

    for (int column = threadIdx.x; column < width; column += THREADS) output[column] = expf(input[column] - greatest) * scale;
}

static __global__ void __launch_bounds__(THREADS) n_body_kernel(const float4* __restrict__ bodies, int count, float3* accelerations) {
    __shared__ float4 tile[THREADS];
    auto body = [&](int index) { return index < count ? bodies[index] : float4{}; };
    int index = blockIdx.x * THREADS + threadIdx.x;
    float4 own = body(index);
    float3 sum{};
    for (int first = 0; first < count; first += THREADS) {
        tile[threadIdx.x] = body(first + threadIdx.x);
        __syncthreads();
#pragma unroll 32
        for (int other = 0; other < THREADS; other++) {
            float x = tile[other].x - own.x, y = tile[other].y - own.y, z = tile[other].z - own.z, inverse;
            // This is `rsqrtf` under --use_fast_math, which the softmax must not be built with.
            asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(0.01f + x * x + y * y + z * z));
            float pull = tile[other].w * inverse * inverse * inverse;
            sum = {sum.x + x * pull, sum.y + y * pull, sum.z + z * pull};
        }
        __syncthreads();
    }
    if (index < count) accelerations[index] = sum;
}

static cudaError_t rows(Call& call, const float* input, float* output, int height, int width) {
    if (call.scratch) softmax_kernel<<<height, THREADS, 0, call.stream>>>(input, width, output);
    return cudaGetLastError();
}

static cudaError_t pulls(Call& call, const float4* bodies, float3* accelerations, int count) {
    if (call.scratch) n_body_kernel<<<(count + THREADS - 1) / THREADS, THREADS, 0, call.stream>>>(bodies, count, accelerations);
    return cudaGetLastError();
}

// cuBLAS is opened only here, so that the other peers build and run without it.
static cudaError_t product(Call& call, const void* left, const void* right, void* output, int side) {
    constexpr int PLAIN = 0, TRANSPOSED = 1, COMPUTE_32F = 68, ANY_ALGORITHM = -1;
    static void *library = dlopen("libcublas.so", RTLD_NOW), *handle;
    if (!library) return cudaErrorSharedObjectInitFailed;
    auto run = [](const char* name, auto... arguments) { return ((int (*)(decltype(arguments)...))dlsym(library, name))(arguments...) == 0; };
    float one = 1, zero = 0;
    bool is_done = !call.scratch || ((handle || run("cublasCreate_v2", &handle)) && run("cublasSetStream_v2", handle, call.stream) &&
        run("cublasGemmEx", handle, TRANSPOSED, PLAIN, side, side, side, &one, right, CUDA_R_16BF, side, left, CUDA_R_16BF, side, &zero,
            output, CUDA_R_16BF, side, COMPUTE_32F, ANY_ALGORITHM));
    return is_done ? cudaSuccess : cudaErrorUnknown;
}

PEER(matmul, product)
PEER(softmax, rows)
PEER(n_body, pulls)
