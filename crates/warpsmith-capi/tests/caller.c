/* A user of the library, in C99 that is also C++. Its argument, "gpu" or "no-gpu", says what the machine has. */
#include "warpsmith.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) check(condition, #condition, __LINE__)
#define FULL UINT64_MAX

enum { LIMBS = 4, THREADS = 4, LONG_BATCH = 300007 };

typedef uint64_t Element[LIMBS];

/* The answers are from Python's integers. */
static const Element BN254 = {0x43e1f593f0000001, 0x2833e84879b97091, 0xb85045b68181585d, 0x30644e72e131a029};
static const Element X = {0x0f1e2d3c4b5a6978, 0xfedcba9876543210, 0x0123456789abcdef, 0x1f2e3d4c5b6a7988};
static const Element Y = {0x1111111122222222, 0xeeeeeeeeffffffff, 0xccccccccdddddddd, 0x2aaaaaaabbbbbbbb};
static const Element SUM = {0xdc4d48b97d7c8b99, 0xc597c13efc9ac17d, 0x159fcc7de6085370, 0x1974998435f4951a};
static const Element DIFFERENCE = {0x41ef11bf19384757, 0x3821b3f1f00da2a2, 0xeca6be512d4f486f, 0x24e7e11480e05df5};
static const Element PRODUCT = {0xb6cecd3c6843dc19, 0x9ddf9c5f5cfe1347, 0xa9cb19bf6581a621, 0x125a0fe22c420084};
static const Element MINUS_X = {0x34c3c857a4a59689, 0x29572db003653e81, 0xb72d004ef7d58a6d, 0x1136112685c726a1};
static const Element X_SQUARED = {0x21fcc00438fc9eb3, 0x8f199e0b24e3ca67, 0x6253ae489f1d1684, 0x2951e06229b8dc4f};
static const Element X_INVERSE = {0x5d255c3dd2cc7963, 0xe2d1d0d69ce8b313, 0x3f6bd9a24053ef5e, 0x2698240c60eae978};
static const Element X_TO_THE_Y = {0x26c2c4ec8512bdc8, 0x5ab60cef0f05e012, 0x1ab4cec782f1896f, 0x21e359422be717ed};
static const Element X_TIMES_R = {0xc631bb11d338214f, 0xfc95c4bc5cd4c5db, 0xf6e64181964faf62, 0x20e27351bc800da0};
static const Element X_OVER_R = {0x84c286be7f9d0b4d, 0x34b70cf1534b5c13, 0xc670d41e8c310f90, 0x0d9eea45527c5504};
static const Element PRODUCT_OVER_R = {0xa5990e8052e4a401, 0xa311123e354a3313, 0x23575639f4c30f9e, 0x1d3b8dba9c75f6cf};
static const Element ZERO = {0};

static void check(int holds, const char *condition, int line) {
    if (!holds) {
        fprintf(stderr, "line %d: %s; the last error is \"%s\"\n", line, condition, warpsmith_last_error_message());
        exit(EXIT_FAILURE);
    }
}

static int gives(int status, const void *out, const Element expected) {
    return status == WARPSMITH_SUCCESS && memcmp(out, expected, sizeof(Element)) == 0;
}

static int refused(int status, const char *cause, int64_t index) {
    return status == WARPSMITH_INVALID_VALUE && strstr(warpsmith_last_error_message(), cause) &&
           warpsmith_last_error_index() == index;
}

static void known_answers(int backend) {
    Element out;
    CHECK(gives(warpsmith_field_add(X, Y, out, BN254, 1, backend), out, SUM));
    CHECK(gives(warpsmith_field_subtract(X, Y, out, BN254, 1, backend), out, DIFFERENCE));
    CHECK(gives(warpsmith_field_multiply(X, Y, out, BN254, 1, backend), out, PRODUCT));
    CHECK(gives(warpsmith_field_negate(X, out, BN254, 1, backend), out, MINUS_X));
    CHECK(gives(warpsmith_field_square(X, out, BN254, 1, backend), out, X_SQUARED));
    CHECK(gives(warpsmith_field_invert(X, out, BN254, 1, backend), out, X_INVERSE));
    CHECK(gives(warpsmith_field_power(X, Y, out, BN254, 1, backend), out, X_TO_THE_Y));
    CHECK(gives(warpsmith_field_to_montgomery(X, out, BN254, 1, backend), out, X_TIMES_R));
    CHECK(gives(warpsmith_field_from_montgomery(X, out, BN254, 1, backend), out, X_OVER_R));
    CHECK(gives(warpsmith_field_montgomery_multiply(X, Y, out, BN254, 1, backend), out, PRODUCT_OVER_R));
}

/* A carry out of each limb, a sum that is the modulus, and one that passes 2^256. */
static void earlier_additions(void) {
    enum { N = 5 };
    const Element modulus = {FULL - 188, FULL, FULL, FULL};
    const Element a[N] = {
        {FULL}, {FULL, FULL}, {FULL, FULL, FULL}, {FULL - 189, FULL, FULL, FULL}, {FULL - 189, FULL, FULL, FULL}};
    const Element b[N] = {{1}, {1}, {1}, {1}, {1000}};
    const Element sums[N] = {{0, 1}, {0, 0, 1}, {0, 0, 0, 1}, {0}, {999}};
    Element plain[N], shared[N];
    uint4 vectors[3][2 * N];

    CHECK(gpu_optimized_field_addition(a[0], b[0], plain[0], modulus, N) == WARPSMITH_SUCCESS);
    CHECK(memcmp(plain, sums, sizeof sums) == 0);
    CHECK(gpu_shared_memory_field_addition(a[0], b[0], shared[0], modulus, N) == WARPSMITH_SUCCESS);
    CHECK(memcmp(shared, sums, sizeof sums) == 0);
    memcpy(vectors[0], a, sizeof a);
    memcpy(vectors[1], b, sizeof b);
    CHECK(gpu_vectorized_field_addition(vectors[0], vectors[1], vectors[2], modulus, N) == WARPSMITH_SUCCESS);
    CHECK(memcmp(vectors[2], sums, sizeof sums) == 0);
    CHECK(refused(gpu_optimized_field_addition(a[0], b[0], plain[0], modulus, -1), "negative", -1));
}

static void gates(int backend) {
    enum { N = 4 };
    const Element modulus = {11}, a[N] = {{7}, {7}, {7}, {7}}, b[N] = {{5}, {5}, {5}, {5}}, c[N] = {{1}, {2}, {2}, {1}};
    uint8_t operations[N] = {WARPSMITH_GATE_ADD, WARPSMITH_GATE_ADD, WARPSMITH_GATE_MULTIPLY, WARPSMITH_GATE_MULTIPLY};
    const uint8_t expected[N] = {1, 0, 1, 0};
    uint8_t verdicts[N];

    CHECK(warpsmith_check_gates(a[0], b[0], c[0], operations, verdicts, modulus, N, backend) == WARPSMITH_SUCCESS);
    CHECK(memcmp(verdicts, expected, N) == 0);
    operations[3] = 2;
    CHECK(refused(warpsmith_check_gates(a[0], b[0], c[0], operations, verdicts, modulus, N, backend), "gate", 3));
    CHECK(refused(warpsmith_check_gates(a[0], b[0], c[0], NULL, verdicts, modulus, N, backend), "`operations`", -1));
}

static void bad_arguments(int backend) {
    const Element even = {10}, one = {1}, eleven = {11}, values[4] = {{3}, {0}, {11}, {12}};
    Element out[4];

    CHECK(refused(warpsmith_field_add(NULL, Y, out[0], BN254, 1, backend), "`a` is null", -1));
    CHECK(refused(warpsmith_field_add(X, NULL, out[0], BN254, 1, backend), "`b` is null", -1));
    CHECK(refused(warpsmith_field_add(X, Y, NULL, BN254, 1, backend), "`out` is null", -1));
    CHECK(refused(warpsmith_field_add(X, Y, out[0], NULL, 1, backend), "`modulus` is null", -1));
    CHECK(refused(warpsmith_field_power(X, NULL, out[0], BN254, 1, backend), "`exponent` is null", -1));
    CHECK(refused(warpsmith_field_add(X, Y, out[0], BN254, SIZE_MAX, backend), "more than", -1));
    CHECK(refused(warpsmith_field_add(X, Y, out[0], BN254, SIZE_MAX / sizeof(Element), backend), "more than", -1));
    CHECK(refused(warpsmith_field_add(X, Y, out[0], BN254, 1, 3), "back end", -1));
    CHECK(refused(warpsmith_field_negate(ZERO, out[0], ZERO, 1, backend), "modulus", -1));
    CHECK(refused(warpsmith_field_negate(ZERO, out[0], one, 1, backend), "modulus", -1));
    CHECK(refused(warpsmith_field_negate(ZERO, out[0], even, 1, backend), "modulus", -1));
    CHECK(refused(warpsmith_field_square(values[0], out[0], eleven, 4, backend), "below the modulus", 2));
    CHECK(refused(warpsmith_field_invert(values[0], out[0], eleven, 2, backend), "inverse", 1));

    CHECK(warpsmith_field_add(NULL, NULL, NULL, BN254, 0, backend) == WARPSMITH_SUCCESS);
    CHECK(*warpsmith_last_error_message() == '\0' && warpsmith_last_error_index() == -1);
}

static void overlapping_arrays(int backend) {
    const Element modulus = {101}, in_place[3] = {{4}, {9}, {200}}, shifted[3] = {{4}, {16}, {81}};
    Element values[3] = {{2}, {3}, {200}};

    CHECK(warpsmith_field_multiply(values[0], values[0], values[0], modulus, 2, backend) == WARPSMITH_SUCCESS);
    CHECK(memcmp(values, in_place, sizeof values) == 0);
    CHECK(refused(warpsmith_field_square(values[0], values[0], modulus, 3, backend), "below the modulus", 2));
    CHECK(memcmp(values, in_place, sizeof values) == 0);
    CHECK(warpsmith_field_square(values[0], values[1], modulus, 2, backend) == WARPSMITH_SUCCESS);
    CHECK(memcmp(values, shifted, sizeof values) == 0);
}

static void misaligned_arrays(int backend) {
    Element memory[4];
    for (size_t offset = 0; offset <= sizeof(uint4); offset++) {
        char *bytes = (char *)memory + offset;
        uint64_t *a = (uint64_t *)memcpy(bytes, X, sizeof X);
        uint64_t *modulus = (uint64_t *)memcpy(bytes + sizeof X, BN254, sizeof X);
        uint64_t *out = (uint64_t *)memset(bytes + 2 * sizeof X, 0, sizeof X);
        CHECK(gives(warpsmith_field_add(a, Y, out, modulus, 1, backend), out, SUM));
    }
}

typedef struct {
    pthread_t thread;
    int backend;
    uint64_t number;
} Worker;

/* Each thread has its own values, and its own fault to find. */
static void *work(void *argument) {
    const Worker *worker = (const Worker *)argument;
    Element *a = (Element *)calloc(LONG_BATCH, sizeof(Element)), *out = (Element *)calloc(LONG_BATCH, sizeof(Element));
    const int64_t fault = LONG_BATCH - 1 - (int64_t)worker->number;

    CHECK(a && out && *warpsmith_last_error_message() == '\0');
    for (uint64_t i = 0; i < LONG_BATCH; i++) a[i][1] = i + worker->number;
    CHECK(warpsmith_field_square(a[0], out[0], BN254, LONG_BATCH, worker->backend) == WARPSMITH_SUCCESS);
    for (uint64_t i = 0; i < LONG_BATCH; i++) {
        const Element square = {0, 0, a[i][1] * a[i][1]};
        CHECK(memcmp(out[i], square, sizeof square) == 0);
    }
    a[fault][LIMBS - 1] = FULL;
    CHECK(refused(warpsmith_field_negate(a[0], out[0], BN254, LONG_BATCH, worker->backend), "modulus", fault));
    free(a);
    free(out);
    return NULL;
}

static void many_threads(int backend) {
    Worker workers[THREADS];
    const int status = warpsmith_field_negate(NULL, NULL, NULL, 0, backend);
    for (int i = 0; i < THREADS; i++) {
        workers[i].backend = backend;
        workers[i].number = (uint64_t)i;
        CHECK(pthread_create(&workers[i].thread, NULL, work, &workers[i]) == 0);
    }
    for (int i = 0; i < THREADS; i++) CHECK(pthread_join(workers[i].thread, NULL) == 0);
    CHECK(refused(status, "`modulus` is null", -1));
}

static void try_backend(int backend, const char *name) {
    known_answers(backend);
    gates(backend);
    bad_arguments(backend);
    overlapping_arrays(backend);
    misaligned_arrays(backend);
    many_threads(backend);
    printf("%s: passed\n", name);
}

static void missing_gpu_is_reported(void) {
    Element out;
    const int status = init_optimized_cuda_device();
    CHECK(status != WARPSMITH_SUCCESS && *warpsmith_last_error_message() != '\0');
    if (strstr(warpsmith_last_error_message(), "no NVIDIA driver")) CHECK(status == WARPSMITH_NO_DRIVER);
    CHECK(warpsmith_field_add(X, Y, out, BN254, 1, WARPSMITH_BACKEND_CUDA) == status);
}

int main(int argc, char **argv) {
    CHECK(argc == 2);
    earlier_additions();
    try_backend(WARPSMITH_BACKEND_CPU, "cpu");
    try_backend(WARPSMITH_BACKEND_AUTO, "auto");
    if (strcmp(argv[1], "gpu") == 0) {
        CHECK(init_optimized_cuda_device() == WARPSMITH_SUCCESS);
        try_backend(WARPSMITH_BACKEND_CUDA, "cuda");
    } else {
        missing_gpu_is_reported();
    }
    return EXIT_SUCCESS;
}
