/* Batch arithmetic modulo any odd number of up to 256 bits, on an NVIDIA GPU or on the CPU.
 *
 * An element is four uint64_t, the least significant first, and must be below the modulus. It is not in Montgomery form
 * unless a function's name says so. `modulus` and `exponent` each point to one such number. `n` counts elements.
 *
 * All pointers are to host memory, at any alignment. An array may be null if `n` is 0. `out` may be an input or overlap
 * one, and a failed call then leaves it as it was; otherwise it holds nothing of use after a failure.
 *
 * Any thread may call any function at any time. A call returns when its work is done.
 */
#ifndef WARPSMITH_H
#define WARPSMITH_H

#include <stddef.h>
#include <stdint.h>

/* uint4 is CUDA's where its headers can be found. Define WARPSMITH_HAVE_UINT4 if you declare your own. */
#if !defined(WARPSMITH_HAVE_UINT4) && defined(__has_include)
#if __has_include(<vector_types.h>)
#include <vector_types.h>
#endif
#endif
#if !defined(WARPSMITH_HAVE_UINT4) && !defined(__VECTOR_TYPES_H__)
typedef struct uint4 {
    unsigned int x, y, z, w;
} uint4;
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* What a call returns. Each is the value of the cudaError_t beside it. */
enum warpsmith_status {
    WARPSMITH_SUCCESS = 0,       /* cudaSuccess */
    WARPSMITH_INVALID_VALUE = 1, /* cudaErrorInvalidValue: a bad argument or element */
    WARPSMITH_OUT_OF_MEMORY = 2, /* cudaErrorMemoryAllocation: on the host or the GPU */
    WARPSMITH_NO_DRIVER = 35,    /* cudaErrorInsufficientDriver: none, or one before CUDA 12 */
    WARPSMITH_NO_DEVICE = 100,   /* cudaErrorNoDevice */
    WARPSMITH_OLD_DEVICE = 209,  /* cudaErrorNoKernelImageForDevice: compute capability below 8.0 */
    WARPSMITH_INVALID_PTX = 218, /* cudaErrorInvalidPtx */
    WARPSMITH_UNKNOWN = 999      /* cudaErrorUnknown: any other failure of the driver, or a bug here */
};

/* Where a call runs. The results are the same. */
enum warpsmith_backend {
    WARPSMITH_BACKEND_AUTO = 0, /* the GPU if there is a usable one, and the CPU if not */
    WARPSMITH_BACKEND_CUDA = 1, /* the GPU; it is an error if there is none */
    WARPSMITH_BACKEND_CPU = 2   /* the CPU's threads; the driver is not loaded */
};

/* Why this thread's latest call failed, or "" if it did not. The text is valid until the thread's next call, not
 * counting these two. */
const char *warpsmith_last_error_message(void);
/* The index of the first element or gate at fault in that call, or -1 if the fault was not in one. */
int64_t warpsmith_last_error_index(void);

/* out[i] = a[i] + b[i], a[i] - b[i] or a[i] * b[i] */
int warpsmith_field_add(const uint64_t *a, const uint64_t *b, uint64_t *out, const uint64_t *modulus, size_t n,
                        int backend);
int warpsmith_field_subtract(const uint64_t *a, const uint64_t *b, uint64_t *out, const uint64_t *modulus, size_t n,
                             int backend);
int warpsmith_field_multiply(const uint64_t *a, const uint64_t *b, uint64_t *out, const uint64_t *modulus, size_t n,
                             int backend);

/* out[i] = -a[i] or a[i] * a[i] */
int warpsmith_field_negate(const uint64_t *a, uint64_t *out, const uint64_t *modulus, size_t n, int backend);
int warpsmith_field_square(const uint64_t *a, uint64_t *out, const uint64_t *modulus, size_t n, int backend);

/* out[i] = 1 / a[i]. An element that has no inverse, such as 0, is an error. */
int warpsmith_field_invert(const uint64_t *a, uint64_t *out, const uint64_t *modulus, size_t n, int backend);

/* out[i] = a[i] to the power of one exponent, which may be any 256-bit number */
int warpsmith_field_power(const uint64_t *a, const uint64_t *exponent, uint64_t *out, const uint64_t *modulus, size_t n,
                          int backend);

/* With R = 2^256, out[i] = a[i] * R, a[i] / R or a[i] * b[i] / R */
int warpsmith_field_to_montgomery(const uint64_t *a, uint64_t *out, const uint64_t *modulus, size_t n, int backend);
int warpsmith_field_from_montgomery(const uint64_t *a, uint64_t *out, const uint64_t *modulus, size_t n, int backend);
int warpsmith_field_montgomery_multiply(const uint64_t *a, const uint64_t *b, uint64_t *out, const uint64_t *modulus,
                                        size_t n, int backend);

enum warpsmith_gate {
    WARPSMITH_GATE_ADD = 0,     /* a[i] + b[i] = c[i] */
    WARPSMITH_GATE_MULTIPLY = 1 /* a[i] * b[i] = c[i] */
};

/* verdicts[i] = 1 if the gate that operations[i] names holds, and 0 if not. A gate that does not hold is no error. */
int warpsmith_check_gates(const uint64_t *a, const uint64_t *b, const uint64_t *c, const uint8_t *operations,
                          uint8_t *verdicts, const uint64_t *modulus, size_t n, int backend);

/* The rest is for callers of an earlier CUDA library. */

/* Opens the GPU, or says why there is no usable one. No other function needs this to be called first. */
int init_optimized_cuda_device(void);

/* All three are warpsmith_field_add with WARPSMITH_BACKEND_AUTO, so they work with no GPU too. */
int gpu_optimized_field_addition(const uint64_t *a, const uint64_t *b, uint64_t *out, const uint64_t *modulus, int n);
int gpu_shared_memory_field_addition(const uint64_t *a, const uint64_t *b, uint64_t *out, const uint64_t *modulus,
                                     int n);
/* n counts 256-bit elements here too, so each array holds 2 * n uint4. The earlier library read only n. */
int gpu_vectorized_field_addition(const uint4 *a, const uint4 *b, uint4 *out, const uint64_t *modulus, int n);

#ifdef __cplusplus
}
#endif

#endif
