/* The few helpers that every layer uses. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <time.h>

#include "base/half.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)

/* Sizes saturate instead of wrapping: SIZE_MAX is past every limit, so one check at the end of a
 * calculation covers all its steps. */
static inline size_t size_add(size_t a, size_t b) {
    size_t sum;
    return __builtin_add_overflow(a, b, &sum) ? SIZE_MAX : sum;
}

static inline size_t size_multiply(size_t a, size_t b) {
    size_t product;
    return __builtin_mul_overflow(a, b, &product) ? SIZE_MAX : product;
}

static inline size_t size_round_up(size_t size, size_t unit) {
    return size_add(size, (unit - size % unit) % unit);
}

/* How many units it takes to hold `count`. Kernels call it too. */
SHARED_FUNCTION int64_t divide_up(int64_t count, int64_t unit) {
    return (count + unit - 1) / unit;
}

/* Seconds on the monotonic clock. */
static inline double clock_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}
